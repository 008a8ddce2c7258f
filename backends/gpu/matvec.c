/* Cutting a MATVEC, an INTEGER_PRODUCT or a BYTE_PRODUCT into the shares of groups. */
#include "matvec.h"

#include "loops/matvec_grid.h"

/* The length of each of the fewest equal rounds of at most `most`. */
static int64_t even_round(int64_t blocks, int64_t most)
{
    return divide_up(blocks, divide_up(blocks, most));
}

/* A round of more blocks makes more groups. Up to 16, a warp's threads still share their loads of
 * the vector, and read 128 bytes or more from each row of a float32 matrix that is not transposed.
 */
static int64_t choose_width(enum matvec_kernel kernel, int64_t depth, int group_size)
{
    enum { LONGEST_ROUND = 16 };
    if (kernel == MATVEC_INTEGERS)
        return group_size / even_round(divide_up(depth, Q_BLOCK), group_size) *
               MATVEC_INTEGER_COLUMNS;
    const int64_t most = group_size < LONGEST_ROUND ? group_size : LONGEST_ROUND;
    return group_size / even_round(divide_up(depth, PRODUCT_BLOCK), most) *
           (kernel == MATVEC_PLAIN ? MATVEC_QUAD : 1);
}

struct launch plan_matvec(const struct kernel_shape *shape, const struct command *command)
{
    const struct matvec_layout *layout = &command->matvec;
    const enum matvec_kernel kernel = layout->rounds          ? MATVEC_INTEGERS
                                      : layout->is_transposed ? MATVEC_TRANSPOSED
                                                              : MATVEC_PLAIN;
    struct launch launch = {.key = {.kind = COMMAND_MATVEC, .variant = (uint8_t)kernel}};
    const int group_size = group_size_of(shape, &launch.key);
    /* Without vectors, a CPU device runs a GPU's kernel in groups of one. */
    const bool has_lanes = shape->cores && shape->map_lanes > 1;
    const int64_t width = !has_lanes               ? choose_width(kernel, layout->depth, group_size)
                          : kernel == MATVEC_PLAIN ? MATVEC_CORE_COLUMNS
                                                   : MATVEC_CORE_ROWS;
    int64_t tiles = 0;
    for (int part = 0; part < (layout->is_gated ? 1 : MATVEC_PARTS); part++)
        tiles += divide_up(layout->columns[part], width);
    launch.groups =
        tiles * divide_up(layout->rows, kernel == MATVEC_TRANSPOSED ? MATVEC_VECTORS_OF_GROUP : 1);
    launch.work = width;
    for (int input = 0; input < MATVEC_INPUTS; input++)
        launch.offsets.of[input] = command->in[input].offset;
    return launch;
}

static int64_t count_tiles(int64_t rows, int64_t columns, int group_size, int lanes)
{
    const int64_t across = group_size < INTEGER_GROUP_WIDTH ? group_size : INTEGER_GROUP_WIDTH;
    return divide_up(rows, group_size / across * INTEGER_SQUARE) *
           divide_up(columns, across * INTEGER_SQUARE * lanes);
}

int64_t count_integer_tiles(const struct stored_product_layout *layout, int group_size)
{
    return count_tiles(layout->rows, layout->columns, group_size, 1);
}

struct launch plan_byte_product(const struct kernel_shape *shape, const struct command *command)
{
    const struct byte_product_layout *layout = &command->bytes;
    const int lanes = shape->map_lanes == 1 ? 1 : shape->line_lanes;
    struct launch launch = {.key = {.kind = COMMAND_BYTE_PRODUCT}};
    launch.groups =
        layout->count * count_tiles(layout->rows, layout->columns, shape->group_size, lanes);
    for (int input = 0; input < BYTES_INPUTS; input++)
        launch.offsets.of[input] = command->in[input].offset;
    return launch;
}
