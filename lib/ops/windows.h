/* Checking the windows of images, and copying them out. */
#ifndef EG_OPS_WINDOWS_H
#define EG_OPS_WINDOWS_H

#include "ops/compose.h"

/* Windows one position apart, all of which lie within the axis. */
static inline struct window_axis sliding(int64_t size, int64_t span)
{
    return (struct window_axis){size, size - span + 1, span, .stride = 1};
}

/* Fails if the windows have too many elements to count. */
eg_status windows_check(const struct window_layout *layout);

/* Checks the rows (axis 0) or the columns of a window of eg_conv2d or eg_max_pool2d. */
eg_status named_padding_check(int axis, int64_t size, int64_t span, int64_t stride,
                              eg_padding padding);

/* Copies out x's windows. The layout has passed windows_check, and `shape` has the windows' count.
 * An error expression passes on. */
eg_expr unfold(eg_expr x, const struct window_layout *layout, const eg_shape *shape);

/* The adjoint of `unfold`: adds the windows up into images of this shape. */
eg_expr fold(eg_expr windows, const struct window_layout *layout, const eg_shape *shape);

#endif
