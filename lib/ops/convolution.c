/* Convolution of images: a product over their unfolded windows. */
#include "ops/movement.h"
#include "ops/windows.h"

enum { HEIGHT = -3, WIDTH = -2, CHANNELS = -1 };

/* Counts the windows along an axis and finds their padding, from its size, span and stride. */
static eg_status place_windows(struct window_axis *axis, const char *name, eg_padding padding)
{
    if (axis->span < 1 || axis->stride < 1)
        return FAIL(EG_INVALID_ARGUMENT,
                    "a window of %" PRId64 " %s with a stride of %" PRId64
                    ": both must be positive",
                    axis->span, name, axis->stride);
    if (padding == EG_VALID_PADDING && axis->span > axis->size)
        return FAIL(EG_INVALID_ARGUMENT,
                    "a window of %" PRId64 " %s does not fit in an image of %" PRId64, axis->span,
                    name, axis->size);

    /* All longer strides give the same one window, but could overflow. */
    if (axis->stride > axis->size)
        axis->stride = axis->size + 1;
    axis->count =
        divide_up(axis->size - (padding == EG_VALID_PADDING ? axis->span - 1 : 0), axis->stride);
    const int64_t excess = (axis->count - 1) * axis->stride - axis->size + axis->span;
    axis->before = excess > 0 ? excess / 2 : 0;
    return EG_OK;
}

/* Completes a layout that has its spans and strides. `grid` becomes x's shape, with a pixel for
 * each window and always an axis of channels. */
static eg_status lay_windows(eg_expr x, eg_padding padding, struct window_layout *layout,
                             eg_shape *grid)
{
    *grid = *expr_shape(x);
    if (grid->rank < 2)
        return FAIL(EG_INVALID_ARGUMENT, "x has shape %s, but an image has a height and a width",
                    SHAPE_TEXT(grid));
    if (padding != EG_VALID_PADDING && padding != EG_SAME_PADDING)
        return FAIL(EG_INVALID_ARGUMENT,
                    "padding is %d, neither EG_VALID_PADDING nor EG_SAME_PADDING", (int)padding);
    if (grid->rank == 2)
        grid->sizes[grid->rank++] = 1;
    int64_t *end = grid->sizes + grid->rank;
    layout->images = grid->batch;
    for (int axis = 0; axis < grid->rank + HEIGHT; axis++)
        layout->images *= grid->sizes[axis];
    layout->rows.size = end[HEIGHT];
    layout->columns.size = end[WIDTH];
    layout->channels = end[CHANNELS];
    TRY(place_windows(&layout->rows, "rows", padding));
    TRY(place_windows(&layout->columns, "columns", padding));
    end[HEIGHT] = layout->rows.count;
    end[WIDTH] = layout->columns.count;
    return EG_OK;
}

eg_expr eg_conv2d(eg_expr x, eg_expr filter, const eg_expr *bias, int64_t row_stride,
                  int64_t column_stride, eg_padding padding)
{
    REQUIRE_LIVE("conv2d", x, filter);
    if (bias)
        REQUIRE_LIVE("conv2d", x, *bias);
    const eg_shape taps = *expr_shape(filter);
    if (taps.rank != 4)
        return REFUSE("conv2d: filter has shape %s, not {height,width,channels in,channels out}",
                      SHAPE_TEXT(&taps));
    if (bias && (expr_shape(*bias)->rank != 1 || expr_shape(*bias)->sizes[0] != taps.sizes[3]))
        return REFUSE("conv2d: bias has shape %s, but filter %s has %" PRId64 " channels out",
                      SHAPE_TEXT(expr_shape(*bias)), SHAPE_TEXT(&taps), taps.sizes[3]);

    struct window_layout layout = {.rows = {.span = taps.sizes[0], .stride = row_stride},
                                   .columns = {.span = taps.sizes[1], .stride = column_stride}};
    eg_shape unfolded;
    REQUIRE("conv2d", lay_windows(x, padding, &layout, &unfolded));
    if (layout.channels != taps.sizes[2])
        return REFUSE("conv2d: x has shape %s, but filter %s has %" PRId64 " channels in",
                      SHAPE_TEXT(expr_shape(x)), SHAPE_TEXT(&taps), taps.sizes[2]);
    REQUIRE("conv2d", windows_check(&layout));

    const int64_t depth = taps.sizes[0] * taps.sizes[1] * taps.sizes[2];
    const eg_shape matrix = eg_batched(EG_SHAPE(depth, taps.sizes[3]), taps.batch);
    unfolded.sizes[unfolded.rank + CHANNELS] = depth;
    eg_expr windows = unfold(x, &layout, &unfolded);
    eg_expr y = eg_matmul(windows, reshape_to(filter, &matrix));
    return named("conv2d", bias ? eg_add(y, *bias) : y);
}
