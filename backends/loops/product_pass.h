/* One launch of a product's kernel, and the tile of the result that each of its groups takes.
 *
 * Kernels take the struct as it is, so this file is also kernel source. */
#ifndef EG_LOOPS_PRODUCT_PASS_H
#define EG_LOOPS_PRODUCT_PASS_H

/* The largest tile of a CPU-shaped kernel, and the one that it keeps in registers. */
enum { CORE_TILE_ROWS = 128, CORE_TILE_COLUMNS = 1024 };
enum { CORE_STRIP_ROWS = 4, CORE_STRIP_COLUMNS = 16 };

struct product_pass {
    int64_t first_block, blocks; /* of the depth; the result already holds the earlier ones */
    int64_t spreads; /* nonzero if a group takes one block, and each block has its own result */
    int64_t first_group;
    int64_t tile_rows, tile_columns;
    int64_t row_stride, column_stride; /* in the result */
};

#endif
