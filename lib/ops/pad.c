/* Padding and cropping: an axis at a time, a slice of x between two margins. */
#include "graph/indices.h"
#include "lower/lines.h"
#include "ops/compose.h"
#include "ops/movement.h"

#include <sys/param.h>

/* The helpers take and give tensors {outer, length, inner}, tagged if they hold integers. */
enum { ALONG = 1 };

static int64_t length_of(eg_expr lines)
{
    return eg_shape_of(lines).sizes[ALONG];
}

/* `count` positions of `period` repeated without end: the last before it, or the first from it on.
 */
static eg_expr repeated(eg_expr period, int64_t count, bool is_before)
{
    if (eg_expr_status(period) != EG_OK)
        return period;
    const eg_shape shape = eg_shape_of(period);
    const int64_t outer = shape.sizes[0], length = shape.sizes[ALONG], inner = shape.sizes[2];
    const int64_t times = divide_up(count, length), start = is_before ? times * length - count : 0;
    if (times > 1) {
        period = eg_reshape(period, EG_SHAPE(outer, 1, length * inner));
        period = eg_broadcast(period, EG_SHAPE(outer, times, length * inner));
        period = eg_reshape(period, EG_SHAPE(outer, times * length, inner));
    }
    return eg_slice(period, ALONG, start, start + count, 1);
}

static eg_expr reflected(eg_expr lines, int64_t count, bool is_before)
{
    const int64_t last = length_of(lines) - 1;
    if (count <= last)
        return is_before ? eg_slice(lines, ALONG, count, 0, -1)
                         : eg_slice(lines, ALONG, last - 1, last - 1 - count, -1);
    /* A period ends just before the first position, or starts just after the last. */
    const int64_t shift = !is_before;
    eg_expr halves[2];
    halves[shift] = eg_slice(lines, ALONG, shift, last + shift, 1);
    halves[1 - shift] = eg_slice(lines, ALONG, last - shift, -shift, -1);
    return repeated(eg_concat(halves, 2, ALONG), count, is_before);
}

static eg_expr margin(eg_expr lines, int64_t count, bool is_before, eg_pad_mode mode, eg_expr value)
{
    eg_shape shape = eg_shape_of(lines);
    const int64_t length = shape.sizes[ALONG], edge = is_before ? 0 : length - 1;
    shape.sizes[ALONG] = count;
    if (mode == EG_PAD_WRAP)
        return repeated(lines, count, is_before);
    if (mode == EG_PAD_REFLECT && length > 1)
        return reflected(lines, count, is_before);
    return eg_broadcast(mode == EG_PAD_CONSTANT ? value : eg_slice(lines, ALONG, edge, edge + 1, 1),
                        shape);
}

/* Pads a dimension of x, which is live and tagged. The result is not empty. */
static eg_expr pad_along(eg_expr x, int dim, int64_t before, int64_t after, eg_pad_mode mode,
                         eg_expr value)
{
    eg_shape shape = eg_shape_of(x);
    const struct axis_shape axis = lines_along(&shape, dim_bit(dim));
    const eg_shape of_lines = EG_SHAPE(axis.outer, axis.length, axis.inner);
    const eg_expr lines = tagged(reshape_to(untagged(x), &of_lines));
    if (eg_expr_status(lines) != EG_OK)
        return lines;
    eg_expr parts[3];
    size_t count = 0;
    if (before > 0)
        parts[count++] = margin(lines, before, true, mode, value);
    parts[count++] = lines;
    if (after > 0)
        parts[count++] = margin(lines, after, false, mode, value);
    set_dim_size(&shape, dim, before + axis.length + after);
    return tagged(reshape_to(untagged(eg_concat(parts, count, ALONG)), &shape));
}

/* What happens to one dimension: `kept` positions from `first` on, between two margins. */
struct margins {
    int64_t first, kept, before, after;
};

static eg_status find_margins(int64_t size, int64_t before, int64_t after, eg_pad_mode mode,
                              struct margins *margins)
{
    const int64_t limit = INT64_C(1) << 56;
    if (MAX(before, after) > limit || MIN(before, after) < -limit || before + size + after < 0)
        return FAIL(EG_INVALID_ARGUMENT,
                    "an axis of %" PRId64 " cannot be padded by %" PRId64 " and %" PRId64, size,
                    before, after);
    const int64_t kept = size + MIN(before, 0) + MIN(after, 0), result = before + size + after;
    *margins = kept > 0 ? (struct margins){-MIN(before, 0), kept, MAX(before, 0), MAX(after, 0)}
                        : (struct margins){.after = result};
    if (kept <= 0 && result > 0 && mode != EG_PAD_CONSTANT)
        return FAIL(EG_INVALID_ARGUMENT,
                    "nothing is left of an axis of %" PRId64 ", so only a constant can pad it",
                    size);
    return EG_OK;
}

static eg_status plan_padding(eg_shape *shape, const eg_axes *axes, const int64_t *before,
                              const int64_t *after, eg_pad_mode mode, struct margins *margins)
{
    int dims[MAX_DIMS], count;
    TRY(shape_list_axes(shape, axes, dims, &count));
    if (count > 0 && (!before || !after))
        return FAIL(EG_INVALID_ARGUMENT, "before or after is NULL");
    if ((unsigned)mode > EG_PAD_WRAP)
        return FAIL(EG_INVALID_ARGUMENT, "mode is %d, which is no eg_pad_mode", (int)mode);
    for (int dim = 0; dim <= shape->rank; dim++)
        margins[dim] = (struct margins){.kept = dim_size(shape, dim)};
    for (int i = 0; i < count; i++) {
        const int64_t size = dim_size(shape, dims[i]);
        TRY(find_margins(size, before[i], after[i], mode, &margins[dims[i]]));
        set_dim_size(shape, dims[i], before[i] + size + after[i]);
    }
    shape_mark(shape);
    return shape_check(shape);
}

/* Returns the caller's value, or a zero of x's type. */
static eg_expr value_for(eg_expr x, const eg_expr *value)
{
    if (!value)
        return node_of(x)->holds_indices
                   ? eg_constant_integer(x.graph_, EG_SCALAR, integer_type_of(x), 0)
                   : eg_constant(x.graph_, EG_SCALAR, 0);
    REQUIRE_LIVE("pad", x, untagged(*value));
    if (expr_shape(*value)->rank != 0 || integer_type_of(x) != integer_type_of(*value))
        return REFUSE("pad: value has shape %s, and must be a scalar of x's type",
                      SHAPE_TEXT(expr_shape(*value)));
    return *value;
}

/* x is live, and the result has this shape. The filler has no batch. */
static eg_expr apply_margins(eg_expr x, const struct margins *margins, const eg_shape *shape,
                             eg_pad_mode mode, eg_expr filler)
{
    for (int dim = 0; dim <= shape->rank && expr_is_live(x); dim++)
        if (margins[dim].kept < dim_size(expr_shape(x), dim))
            x = slice_of(x, dim_bit(dim), margins[dim].first, margins[dim].kept, 1);
    if (shape_count(shape) == 0)
        return tagged(reshape_to(x, shape));
    if (expr_is_live(x) && shape_count(expr_shape(x)) == 0)
        return eg_broadcast(filler, *shape);
    x = tagged(x);
    for (int dim = shape->rank; dim >= 0 && x.graph_; dim--)
        if (margins[dim].before > 0 || margins[dim].after > 0)
            x = pad_along(x, dim, margins[dim].before, margins[dim].after, mode, filler);
    return x;
}

eg_expr eg_pad(eg_expr x, eg_axes axes, const int64_t *before, const int64_t *after,
               eg_pad_mode mode, const eg_expr *value)
{
    x = untagged(x);
    REQUIRE_LIVE("pad", x);
    eg_shape shape = *expr_shape(x);
    struct margins margins[MAX_DIMS] = {0};
    REQUIRE("pad", plan_padding(&shape, &axes, before, after, mode, margins));
    const eg_expr filler = value_for(x, mode == EG_PAD_CONSTANT ? value : NULL);
    if (eg_expr_status(filler) != EG_OK)
        return named("pad", filler);
    if (expr_shape(filler)->batch == 1)
        return named("pad", apply_margins(x, margins, &shape, mode, filler));

    /* A batch of values goes where a padded tensor of ones has its zeros. */
    const eg_expr ones = eg_constant(x.graph_, *expr_shape(x), 1);
    if (!expr_is_live(ones))
        return named("pad", ones);
    const eg_expr is_inside = apply_margins(ones, margins, &shape, mode, value_for(ones, NULL));
    const eg_expr with_zeros = apply_margins(x, margins, &shape, mode, value_for(x, NULL));
    return named("pad", eg_where(is_inside, with_zeros, filler));
}
