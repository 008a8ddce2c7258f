/* Fitting a product's kernels to a group of any power of two up to 256. */
#include "product_kernels.h"

#include <stdio.h>

/* A smaller tile does less for each slab, so its slabs are deeper, to keep as many loads in flight.
 * None needs more than 22 KiB of local memory. */
struct group_tiling tile_group(enum product_kernel kernel, int group_size)
{
    static const struct group_tiling shares[] = {
        [PRODUCT_THIN] = {.own_rows = 1, .own_columns = 4, .slab = 32},
        [PRODUCT_MEDIUM] = {.own_rows = 4, .own_columns = 4, .slab = 16},
        [PRODUCT_LARGE] = {.own_rows = 8, .own_columns = 8, .slab = 8}};
    struct group_tiling tiling = shares[kernel];
    if (tiling.slab > group_size)
        tiling.slab = group_size;
    tiling.group_columns = 1;
    while (tiling.group_columns * tiling.group_columns < group_size)
        tiling.group_columns *= 2;
    tiling.tile_rows = group_size / tiling.group_columns * tiling.own_rows;
    tiling.tile_columns = tiling.group_columns * tiling.own_columns;
    return tiling;
}

struct program generate_product(enum product_kernel kernel, int group_size)
{
    struct program program;
    (void)snprintf(program.kernel, sizeof program.kernel, "product_%s",
                   kernel == PRODUCT_BLOCKS  ? "blocks"
                   : kernel == PRODUCT_CORES ? "cores"
                                             : "groups");
    struct group_tiling tiling = {0};
    if (kernel <= PRODUCT_LARGE)
        tiling = tile_group(kernel, group_size);
    if (asprintf(&program.source,
                 "#define BUILD_%s\n#define LANES %d\n#define TILE LANES\n#define GROUP_SIZE %d\n"
                 "#define GROUP_COLUMNS %d\n#define OWN_ROWS %d\n#define OWN_COLUMNS %d\n"
                 "#define SLAB %d\n%s%s",
                 program.kernel, kernel == PRODUCT_CORES ? 8 : 1, group_size, tiling.group_columns,
                 tiling.own_rows, tiling.own_columns, tiling.slab, common_source,
                 product_source) < 0)
        program.source = NULL;
    return program;
}
