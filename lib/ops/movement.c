/* Broadcasting and slicing. */
#include "ops/movement.h"

#include "graph/shape_cache.h"
#include "ops/gather.h"
#include "ops/integer_nodes.h"

eg_expr eg_broadcast(eg_expr x, eg_shape shape)
{
    x = untagged(x);
    REQUIRE_LIVE("broadcast", x);
    REQUIRE("broadcast", shape_check_given(&shape));
    eg_shape both;
    if (shape_broadcast(expr_shape(x), &shape, &both) != EG_OK || !eg_shape_equal(both, shape))
        return REFUSE("broadcast: x has shape %s, which does not stretch to %s",
                      SHAPE_TEXT(expr_shape(x)), SHAPE_TEXT(&shape));
    if (shape_count(&shape) == shape_count(expr_shape(x)))
        return tagged(reshape_to(x, &shape));
    return node_of(x)->holds_indices ? tagged(broadcast_integers(x, &shape))
                                     : broadcast_to(x, &shape);
}

eg_expr slice_of(eg_expr x, dim_set dim, int64_t start, int64_t count, int64_t step)
{
    static const struct op ops[] = {SLICE_OP("slice", HAS_AXIS),
                                    SLICE_OP("slice", HAS_AXIS | IS_RANGE)};
    const struct shape_key key = {ops,
                                  {both_shapes(x, 2U * dim + node_of(x)->holds_indices),
                                   (uint64_t)start, (uint64_t)count, (uint64_t)step}};
    struct shape_cache_entry *cached = shape_cache_slot(x.graph_, &key);
    if (shape_cache_hit(x.graph_, cached, &key))
        return add_like_cached(x.graph_, cached, x.node_, NO_NODE);

    eg_shape shape = *expr_shape(x);
    struct pattern pattern = pattern_of(&shape);
    struct pattern_dim *sliced = &pattern.dims[only_dim(dim)];
    const bool is_range = count > 0 && (step == 1 || count == 1) && sliced->whole > 0 &&
                          sliced->size * sliced->whole == node_count(x.graph_, node_of(x));
    pattern.start = start * sliced->whole;
    *sliced = (struct pattern_dim){count, count > 1 ? step * sliced->whole : 0, 0};
    set_dim_size(&shape, only_dim(dim), count);
    return shape_cache_store(
        cached, &key,
        gather(&ops[is_range], x, (struct placement){&pattern, NO_NODE}, &shape, dim));
}

eg_expr eg_slice(eg_expr x, int axis, int64_t start, int64_t stop, int64_t step)
{
    x = untagged(x);
    REQUIRE_LIVE("slice", x);
    dim_set dim;
    REQUIRE("slice", shape_find_axis(expr_shape(x), axis, &dim));
    const int64_t size = dim_size(expr_shape(x), only_dim(dim));
    if (step == 0)
        return REFUSE("slice: step is 0, but must be positive or negative");
    if (step > 0 ? start < 0 || start > stop || stop > size
                 : stop < -1 || stop > start || start >= size)
        return REFUSE("slice: start %" PRId64 " and stop %" PRId64
                      " are out of range or out of order for size %" PRId64 "%s",
                      start, stop, size, step > 0 ? "" : " and a negative step");
    const int64_t count = stop == start ? 0 : (stop - start + (step > 0 ? -1 : 1)) / step + 1;
    return tagged(slice_of(x, dim, count > 0 ? start : 0, count, step));
}
