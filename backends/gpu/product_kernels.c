/* Fitting a product's kernels to a group of any power of two up to 256. */
#include "product_kernels.h"

#include "loops/product_pass.h"

#include <stdio.h>
#include <sys/param.h>

/* The thin tile does little for each panel, so its panels are deeper, to keep more loads in flight.
 * Only the large tile needs more than 21 KiB of local memory. */
struct group_tiling tile_group(enum product_kernel kernel, int group_size)
{
    static const struct group_tiling shares[] = {
        [PRODUCT_THIN] = {.thread_rows = 1, .thread_columns = 4, .panel_depth = 32},
        [PRODUCT_MEDIUM] = {.thread_rows = 4, .thread_columns = 4, .panel_depth = 16},
        [PRODUCT_LARGE] = {.thread_rows = 8, .thread_columns = 8, .panel_depth = 16}};
    struct group_tiling tiling = shares[kernel];
    tiling.panel_depth = MIN(tiling.panel_depth, MAX(group_size, RUN));
    tiling.group_columns = 1;
    while (tiling.group_columns * tiling.group_columns < group_size)
        tiling.group_columns *= 2;
    tiling.tile_rows = group_size / tiling.group_columns * tiling.thread_rows;
    tiling.tile_columns = tiling.group_columns * tiling.thread_columns;
    const int lines = MAX(tiling.tile_rows, RUN) + tiling.tile_columns;
    tiling.local_bytes = 2 * (lines * tiling.panel_depth + 2 * PANEL_PADDING) * (int)sizeof(float);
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
                 "#define GROUP_COLUMNS %d\n#define THREAD_ROWS %d\n#define THREAD_COLUMNS %d\n"
                 "#define PANEL_DEPTH %d\n%s%s%s",
                 program.kernel, kernel == PRODUCT_CORES ? 8 : 1, group_size, tiling.group_columns,
                 tiling.thread_rows, tiling.thread_columns, tiling.panel_depth, common_source,
                 math_source, product_source) < 0)
        program.source = NULL;
    return program;
}
