/* The kernels of a matrix product, and the sizes that are compiled into each. */
#ifndef EG_GPU_PRODUCT_KERNELS_H
#define EG_GPU_PRODUCT_KERNELS_H

#include "program.h"

/* A kernel key's variant. */
enum product_kernel {
    PRODUCT_THIN,   /* in a group of 256, a tile of 16 by 64 */
    PRODUCT_MEDIUM, /* 64 by 64 */
    PRODUCT_LARGE,  /* 128 by 128 */
    PRODUCT_CORES,  /* for a CPU device */
    PRODUCT_BLOCKS, /* adds up the blocks of a split-K pass */
    PRODUCT_KERNEL_COUNT
};

/* See loops/product_group.h. */
struct group_tiling {
    int thread_rows, thread_columns, panel_depth;
    int group_columns;
    int tile_rows, tile_columns;
    int local_bytes;
};

struct group_tiling tile_group(enum product_kernel kernel, int group_size);

struct program generate_product(enum product_kernel kernel, int group_size);

#endif
