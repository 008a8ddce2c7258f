/* One launch of a product's kernel, and the tile of the result that each of its groups takes.
 *
 * Kernels take the struct as it is, so this file is also kernel source. */
#ifndef EG_LOOPS_PRODUCT_PASS_H
#define EG_LOOPS_PRODUCT_PASS_H

/* On a CPU device: a work-item's largest tile, and the micro-tile that it keeps in registers. */
enum { CORE_TILE_ROWS = 128, CORE_TILE_COLUMNS = 1024 };
enum { CORE_MICRO_ROWS = 4, CORE_MICRO_COLUMNS = 16 };

/* On a GPU: the floats in one access, and those that pad a panel, which is one for each bank. */
enum { RUN = 4, PANEL_PADDING = 32 };

struct product_pass {
    int64_t first_block, blocks; /* of the depth; the result already holds the earlier ones */
    int64_t is_split_k; /* nonzero if each block of the depth has its own groups and result */
    int64_t first_group;
    int64_t tile_rows, tile_columns;
    int64_t row_stride, column_stride; /* in the result */
    /* On a GPU, the bytes from a panel of a factor to the next. NVIDIA's assembler would work them
     * out again in each turn of the inner loop. */
    int64_t a_step, b_step;
    int64_t is_transposed;    /* nonzero if the layout's rows are the result's columns */
    struct epilogue epilogue; /* only in the launch that completes the sums */
};

#endif
