/* The ops that take an entry for each of several axes: convolution, pooling, padding and resizing.
 */
#include "python/core/call.h"

enum { MOST_SPATIAL_AXES = 3 };

static bool has_entries(const struct call *call, const struct argument *list, size_t count)
{
    return !list->is_given || list->count == count ||
           PyErr_Format(PyExc_ValueError, "%s: %R must have an entry for each of %zu axes",
                        call->function->name, list->object, count);
}

/* Copies `n` lists of one length into the options' arrays. */
static bool copy_lists(const struct call *call, const struct argument *lists, size_t n,
                       int64_t *const *arrays)
{
    if (lists[0].count > MOST_SPATIAL_AXES)
        return PyErr_Format(PyExc_ValueError,
                            "%s: there are %zu axes of space, but the limit is %d",
                            call->function->name, lists[0].count, MOST_SPATIAL_AXES);
    for (size_t i = 0; i < n; i++) {
        if (!has_entries(call, &lists[i], lists[0].count))
            return false;
        memcpy(arrays[i], lists[i].ns, lists[i].count * sizeof(int64_t));
    }
    return true;
}

#define CONV_OPTIONS "kkkkkn"

static bool read_conv_options(const struct call *call, const struct argument *a,
                              eg_conv_options *options)
{
    *options = (eg_conv_options){sizeof *options, .groups = a[5].n};
    return copy_lists(call, a, 5,
                      (int64_t *[]){options->strides, options->dilations, options->padding_before,
                                    options->padding_after, options->output_padding});
}

CALL(conv, "ff?fb" CONV_OPTIONS)
{
    eg_conv_options options;
    if (!read_conv_options(call, a + 4, &options))
        return NULL;
    return op_result(
        call, (a[3].b ? eg_conv_transpose : eg_conv)(a[0].x, a[1].x, optional(&a[2]), &options));
}

CALL(integer_conv, "xxxx" CONV_OPTIONS)
{
    eg_conv_options options;
    if (!read_conv_options(call, a + 4, &options))
        return NULL;
    return op_result(call, eg_integer_conv(a[0].x, a[1].x, a[2].x, a[3].x, &options));
}

static PyObject *pool(struct call *call, const struct argument *a,
                      eg_expr (*op)(eg_expr x, const eg_pool_options *options))
{
    eg_pool_options options = {sizeof options, (int)a[1].count, .ceil_mode = a[6].b,
                               .exclude_padding = a[7].b};
    int64_t *const arrays[] = {options.window, options.stride, options.dilation, options.before,
                               options.after};
    return copy_lists(call, a + 1, 5, arrays) ? op_result(call, op(a[0].x, &options)) : NULL;
}

#define POOL(name)                       \
    CALL(name, "fkkkkkbb")               \
    {                                    \
        return pool(call, a, eg_##name); \
    }

POOL(max_pool)
POOL(max_pool_indices)
POOL(sum_pool)
POOL(average_pool)

static size_t count_axes(eg_expr x, eg_axes axes)
{
    return (size_t)(axes.count < 0 ? eg_shape_of(x).rank : axes.count);
}

CALL(pad, "pakkip")
{
    const size_t axes = count_axes(a[0].x, a[1].axes);
    if (!has_entries(call, &a[2], axes) || !has_entries(call, &a[3], axes))
        return NULL;
    return op_result(call,
                     eg_pad(a[0].x, a[1].axes, a[2].ns, a[3].ns, (eg_pad_mode)a[4].i, &a[5].x));
}

CALL(resize, "pakiidbb?e?e?ep")
{
    const size_t axes = count_axes(a[0].x, a[1].axes);
    if (!has_entries(call, &a[2], axes) || !has_entries(call, &a[8], axes) ||
        !has_entries(call, &a[9], axes) || !has_entries(call, &a[10], axes))
        return NULL;
    const float cubic_a = (float)a[5].d;
    const eg_resize_options options = {.size = sizeof options,
                                       .interpolation = (eg_interpolation)a[3].i,
                                       .coordinates = (eg_coordinates)a[4].i,
                                       .cubic_a = &cubic_a,
                                       .antialias = a[6].b,
                                       .exclude_outside = a[7].b,
                                       .scales = a[8].ds,
                                       .starts = a[9].ds,
                                       .ends = a[10].ds,
                                       .fill = &a[11].x};
    return op_result(call, eg_resize(a[0].x, a[1].axes, a[2].ns, &options));
}
