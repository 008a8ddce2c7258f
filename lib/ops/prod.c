/* Products over axes, and running products. Both are trees of elementwise multiplications, so they
 * divide by nothing, and derivatives of every order are right at zeros. */
#include "graph/indices.h"
#include "lower/lines.h"
#include "ops/reductions.h"

/* Lines lie along the middle of three axes, which hold the batch too. */
enum { ALONG = 1 };

static bool holds_integers(eg_expr x)
{
    return eg_type_is_integer(eg_type_of(x));
}

/* Unlike eg_reshape, takes the batch from `shape` alone. */
static eg_expr regrouped(eg_expr x, eg_shape shape)
{
    return tagged(reshape_to(untagged(x), &shape));
}

static eg_expr ones(eg_expr like, eg_shape shape)
{
    return holds_integers(like) ? eg_constant_integer(like.graph_, shape, eg_type_of(like), 1)
                                : eg_constant(like.graph_, shape, 1);
}

/* A zero beats a partial product that has overflowed. See with_nans_restored. */
static eg_expr times(eg_expr a, eg_expr b)
{
    return holds_integers(a) || holds_integers(b) ? eg_mul(a, b) : weigh(a, b);
}

static eg_expr is_not_finite(eg_expr x)
{
    return eg_const_sub(1, compare_const(MAP_LESS, eg_abs(x), INFINITY));
}

/* A product of 0 becomes NaN if any of its own factors was infinite or NaN. */
static eg_expr with_nans_restored(eg_expr products, eg_expr not_finite_counts)
{
    eg_expr is_undefined = keep_if(not_finite_counts, compare_const(MAP_EQUAL, products, 0));
    return eg_add(products, keep_if(is_undefined, eg_constant(products.graph_, EG_SCALAR, NAN)));
}

static eg_expr product_of_lines(eg_expr x, struct axis_shape lines)
{
    x = regrouped(x, EG_SHAPE(lines.outer, lines.length, lines.inner));
    for (int64_t length = lines.length; length > 1; length = divide_up(length, 2)) {
        const int64_t paired = length - length % 2;
        eg_expr parts[2];
        parts[0] = times(eg_slice(x, ALONG, 0, paired, 2), eg_slice(x, ALONG, 1, paired, 2));
        if (paired < length)
            parts[1] = eg_slice(x, ALONG, paired, length, 1);
        x = eg_concat(parts, paired < length ? 2 : 1, ALONG);
    }
    return x;
}

eg_expr eg_prod(eg_expr x, eg_axes axes)
{
    x = untagged(x);
    REQUIRE_LIVE("prod", x);
    eg_shape shape = *expr_shape(x);
    dim_set dims;
    REQUIRE("prod", shape_find_reduced_axes(&shape, &axes, &dims));
    const eg_shape result =
        axes_are_kept(&axes) ? shape_flattened(&shape, dims) : shape_without(&shape, dims);
    x = tagged(x);
    if (shape_count(&shape) == 0)
        return named("prod", ones(x, result));

    eg_expr y = x;
    for (dim_set run; (run = innermost_run(&shape, dims)); shape = shape_flattened(&shape, run))
        y = product_of_lines(y, lines_along(&shape, run));
    y = regrouped(y, result);
    if (!holds_integers(x))
        y = with_nans_restored(y, regrouped(sum_over(is_not_finite(x), dims), result));
    return named("prod", y);
}

/* A level of Sklansky's scan: in each block of 2 * half, the upper half takes the lower's last. */
static eg_expr scan_level(eg_expr x, struct axis_shape lines, int64_t half)
{
    const int64_t blocks = lines.length / (2 * half), whole = blocks * 2 * half;
    const int64_t middle = whole + half < lines.length ? whole + half : lines.length;
    eg_expr parts[3];
    size_t count = 0;
    if (blocks > 0) {
        eg_expr body = regrouped(eg_slice(x, ALONG, 0, whole, 1),
                                 EG_SHAPE(lines.outer * blocks, 2 * half, lines.inner));
        eg_expr halves[2];
        halves[0] = eg_slice(body, ALONG, 0, half, 1);
        halves[1] = times(eg_slice(body, ALONG, half - 1, half, 1),
                          eg_slice(body, ALONG, half, 2 * half, 1));
        parts[count++] =
            regrouped(eg_concat(halves, 2, ALONG), EG_SHAPE(lines.outer, whole, lines.inner));
    }
    if (middle > whole)
        parts[count++] = eg_slice(x, ALONG, whole, middle, 1);
    if (lines.length > middle)
        parts[count++] = times(eg_slice(x, ALONG, middle - 1, middle, 1),
                               eg_slice(x, ALONG, middle, lines.length, 1));
    return eg_concat(parts, count, ALONG);
}

eg_expr eg_cumprod(eg_expr x, int axis)
{
    x = untagged(x);
    REQUIRE_LIVE("cumprod", x);
    const eg_shape shape = *expr_shape(x);
    dim_set dim;
    REQUIRE("cumprod", shape_find_axis(&shape, axis, &dim));
    x = tagged(x);
    if (shape_count(&shape) == 0)
        return x;

    const struct axis_shape lines = lines_along(&shape, dim);
    eg_expr y = regrouped(x, EG_SHAPE(lines.outer, lines.length, lines.inner));
    for (int64_t half = 1; half < lines.length; half *= 2)
        y = scan_level(y, lines, half);
    y = regrouped(y, shape);
    if (!holds_integers(x))
        y = with_nans_restored(y, eg_cumsum(is_not_finite(x), axis));
    return named("cumprod", y);
}
