/* The GPU-shaped kernels of attention, and their grids. */
#ifndef EG_GPU_ATTENTION_H
#define EG_GPU_ATTENTION_H

#include "launch.h"

/* A kernel_key's variant. Gradients go only by tiles. */
enum { ATTENTION_BY_TILES, ATTENTION_BY_ROWS, ATTENTION_KERNEL_COUNT };

/* The value's kernel and grid do not depend on the keys, so a replay may change those. */
int attention_variant(const struct command *command);
int64_t count_attention_groups(const struct command *command, int group_size);

/* The other rows that a group must visit, and the most that it can if a thread's loops may take
 * `iterations` in all. */
struct attention_reach {
    int64_t needed, most;
};

struct attention_reach attention_reach(const struct command *command, int group_size,
                                       int64_t iterations);

#endif
