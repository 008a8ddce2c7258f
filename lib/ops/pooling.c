/* Pooling of images: a maximum over their unfolded windows. */
#include "ops/movement.h"
#include "ops/windows.h"

#include <math.h>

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

/* Padding that comes last loses every tie. Cells that are padding in all windows are dropped. */
static void suit_to_pooling(struct window_axis *axis)
{
    const int64_t after = axis->span - axis->before;
    axis->before = axis->before < axis->size ? axis->before : axis->size;
    axis->span = axis->before + (after <= axis->size ? after : axis->size + 1);
    axis->pads_last = true;
}

eg_expr eg_max_pool2d(eg_expr x, int64_t rows, int64_t columns, int64_t row_stride,
                      int64_t column_stride, eg_padding padding)
{
    REQUIRE_LIVE("max_pool2d", x);
    struct window_layout layout = {.rows = {.span = rows, .stride = row_stride},
                                   .columns = {.span = columns, .stride = column_stride},
                                   .padding = -INFINITY};
    eg_shape result;
    REQUIRE("max_pool2d", lay_windows(x, padding, &layout, &result));
    suit_to_pooling(&layout.rows);
    suit_to_pooling(&layout.columns);
    REQUIRE("max_pool2d", windows_check(&layout));

    const eg_shape unfolded = EG_SHAPE(layout.images * layout.rows.count * layout.columns.count,
                                       layout.rows.span * layout.columns.span, layout.channels);
    eg_expr maxima = max_over(unfold(x, &layout, &unfolded), dim_bit(2));
    result.rank = expr_shape(x)->rank;
    return named("max_pool2d", reshape_to(maxima, &result));
}
