/* How much a GPU's group sorts at once. The host and the kernel both read this. */
#ifndef EG_LOOPS_TOP_GRID_H
#define EG_LOOPS_TOP_GRID_H

enum { THREAD_ENTRIES = 8 };

#endif
