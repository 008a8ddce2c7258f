/* How attention is dealt out to a GPU's groups. The host and the kernels both read this. */
#ifndef EG_LOOPS_ATTENTION_GRID_H
#define EG_LOOPS_ATTENTION_GRID_H

/* The queries or keys that a group owns in a kernel of tiles: 4 for each 16 threads. */
#define ATTENTION_TILE_ROWS(group_size) ((group_size) < 16 ? 4 : (group_size) / 4)

/* The terms of each chain that are in local memory at a time. */
#define ATTENTION_TILE_SLICE(group_size) ((group_size) < 32 ? 4 : (group_size) / 8)

#endif
