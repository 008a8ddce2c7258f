/* Attention's higher derivatives and its bias's gradient, composed of other ops, with every score
 * stored.
 *
 * With scores S = Q K', weights P = softmax(S), an upstream U and R = U V' less its mean under P,
 * the first derivatives are (P R) K, (P R)' Q and P' U, where P R is elementwise. Their own
 * upstreams are a direction (A, B, C) in which the queries, the keys and the values move. The
 * scores then move by A K' + Q B'; call that M, less its mean under P. */
#include "base/float_mode.h"
#include "ops/attention.h"
#include "ops/attention_nodes.h"
#include "ops/product.h"
#include "ops/reductions.h"

#include <math.h>

/* Every tensor here is {items, key_heads, group, tokens, size}, with the masks as its batch. */
enum { GROUP_DIM = 3, LAST_DIM = 5 };

eg_expr taint_of(eg_expr x)
{
    return eg_stop_gradient(eg_sub(x, x));
}

eg_expr untainted(eg_expr x, eg_expr taint)
{
    static const struct op op = CUSTOM_GRADIENT_OP("untainted", unchanged_gradient);
    return custom_gradient(&op, keep_unless(taint, x), x, 0, 0);
}

eg_expr finite_part(eg_expr x)
{
    return untainted(x, taint_of(x));
}

eg_expr seen_by_position(eg_graph *graph, const struct attention_layout *layout)
{
    const eg_expr queries = eg_cumsum(eg_constant(graph, EG_SHAPE(layout->queries, 1), 1), 0);
    const eg_expr ahead =
        eg_sub(eg_cumsum(eg_constant(graph, EG_SHAPE(layout->keys), 1), 0), queries);
    return eg_mul(const_compare(MAP_LESS_EQUAL, host_float(layout->first_seen), ahead),
                  compare_const(MAP_LESS, ahead, host_float(layout->end_seen)));
}

static int64_t count_masks(const struct attention_layout *layout)
{
    return layout->items_per_mask ? layout->items / layout->items_per_mask : 1;
}

static eg_expr by_head(const struct attention_layout *layout, eg_expr x, int which)
{
    const bool is_of_keys = which == ATTENTION_KEYS || which == ATTENTION_VALUES;
    const eg_shape shape = eg_batched(
        EG_SHAPE(layout->items / count_masks(layout), is_of_keys ? layout->keys : layout->queries,
                 layout->key_heads, is_of_keys ? 1 : layout->heads / layout->key_heads,
                 which <= ATTENTION_KEYS ? layout->key_size : layout->value_size),
        count_masks(layout));
    return eg_transpose(reshape_to(x, &shape), EG_AXES(0, 2, 3, 1, 4));
}

static eg_expr by_token(eg_expr x, eg_shape shape)
{
    return reshape_to(eg_transpose(x, EG_AXES(0, 3, 1, 2, 4)), &shape);
}

static eg_expr own_argument(const struct backward_step *step, int which)
{
    eg_graph *graph = step->result.graph_;
    return expr_at(graph, listed_id(graph, node_of(step->result), which));
}

static eg_expr flat_part(eg_expr flat, int64_t start, int64_t count)
{
    return slice_of(flat, dim_bit(expr_shape(flat)->rank), start, count, 1);
}

static eg_expr operand_of(const struct backward_step *step, int which)
{
    return own_argument(step, place_of_queries(node_of(step->result)) + which);
}

static eg_expr mask_by_head(const struct backward_step *step, const struct attention_layout *layout)
{
    const int64_t *sizes = sizes_of(step->result.graph_, node_of(step->result), ATTENTION_MASK);
    const int64_t key_heads = sizes[0] > 1 ? layout->key_heads : 1;
    const eg_shape shape = eg_batched(
        EG_SHAPE(1, key_heads, sizes[0] / key_heads, sizes[1], sizes[2]), count_masks(layout));
    return reshape_to(operand_of(step, ATTENTION_MASK), &shape);
}

static eg_expr weights_of(const struct backward_step *step, const struct attention_layout *layout,
                          eg_expr scores)
{
    eg_expr seen = seen_by_position(step->result.graph_, layout);
    if (layout->mask_form & MASK_IS_BIAS) {
        const eg_expr bias = mask_by_head(step, layout);
        scores = eg_add(scores, bias);
        seen = keep_if(compare_const(MAP_NOT_EQUAL, bias, -INFINITY), seen);
    } else if (layout->items_per_mask) {
        seen = keep_if(mask_by_head(step, layout), seen);
    }
    return eg_softmax(masked(compare_const(MAP_EQUAL, seen, 0), scores), -1);
}

/* From a gradient of the scores to that of the bias. */
static eg_expr to_bias(const struct backward_step *step, const struct attention_layout *layout,
                       eg_expr to_scores)
{
    const eg_shape shape = *expr_shape(step->arguments[0]);
    const eg_expr bias = mask_by_head(step, layout);
    return expr_is_live(bias) ? reshape_to(sum_like(to_scores, bias), &shape) : bias;
}

static eg_expr less_mean(eg_expr x, eg_expr weights)
{
    const dim_set keys = dim_bit(LAST_DIM);
    const eg_expr terms = weigh(weights, x);
    return expr_is_live(terms) ? eg_sub(x, with_kept_dims(sum_over(terms, keys), keys, terms))
                               : terms;
}

static eg_expr dots(eg_expr of_queries, eg_expr of_keys)
{
    return matmul_transposed(of_queries, false, of_keys, true);
}

/* Adds up a group's rows for each key, by their weights. */
static eg_expr to_keys(eg_expr weights, eg_expr of_queries)
{
    const eg_expr each = matmul_transposed(weights, true, of_queries, false);
    return expr_is_live(each)
               ? with_kept_dims(sum_over(each, dim_bit(GROUP_DIM)), dim_bit(GROUP_DIM), each)
               : each;
}

/* The gradient of the first node's upstream, whose last elements have no effect. */
static eg_expr padded(const struct attention_layout *layout, eg_expr outputs, eg_shape shape)
{
    eg_shape rest = shape;
    rest.sizes[rest.rank - 1] = 2 * layout->queries * layout->heads;
    shape.sizes[shape.rank - 1] -= rest.sizes[rest.rank - 1];
    if (!expr_is_live(outputs))
        return outputs;
    const eg_expr parts[] = {by_token(outputs, shape), eg_constant(outputs.graph_, rest, 0)};
    return eg_concat(parts, 2, -1);
}

/* A query whose upstream is all zero adds nothing, even if its scores have overflowed. */
static eg_expr finite_where_unread(eg_expr x, eg_expr upstream)
{
    const eg_expr is_read = eg_sum(compare_const(MAP_NOT_EQUAL, upstream, 0), EG_AXES(-1));
    return expr_is_live(is_read)
               ? eg_where(with_kept_dims(is_read, dim_bit(LAST_DIM), upstream), x, finite_part(x))
               : is_read;
}

/* The mean of U V' under P is the dot product of the upstream and the result, which is NaN where a
 * row that is seen is not finite. */
eg_expr attention_bias_gradient(const struct backward_step *step)
{
    const struct attention_layout layout =
        attention_layout_of(step->result.graph_, node_of(step->result));
    if (!(layout.mask_form & MASK_IS_BIAS))
        return fill_like(step->arguments[0], 0);
    eg_expr x[ATTENTION_MASK];
    for (int i = 0; i < ATTENTION_MASK; i++)
        x[i] = by_head(&layout, finite_part(operand_of(step, i)), i);
    const int64_t outputs = layout.queries * layout.heads * layout.value_size;
    const eg_expr u = by_head(&layout, flat_part(step->upstream, 0, outputs), ATTENTION_UPSTREAM);
    const eg_expr terms =
        weigh(u, by_head(&layout, flat_part(step->result, 0, outputs), ATTENTION_RESULTS));
    if (!expr_is_live(terms))
        return terms;
    const dim_set last = dim_bit(LAST_DIM);
    const eg_expr r =
        eg_sub(dots(u, x[ATTENTION_VALUES]), with_kept_dims(sum_over(terms, last), last, terms));
    const eg_expr q = eg_mul_const(x[ATTENTION_QUERIES], layout.scale);
    const eg_expr p = weights_of(step, &layout, dots(q, x[ATTENTION_KEYS]));
    return to_bias(step, &layout, weigh(finite_where_unread(p, u), r));
}

/* A weight of 0 times an infinity would be NaN, so the rows are first made finite. A row that is
 * seen and is not finite has already made the first derivatives NaN. */
eg_expr attention_second_gradient(const struct backward_step *step)
{
    const struct attention_layout layout =
        attention_layout_of(step->result.graph_, node_of(step->result));
    const eg_shape shape = *expr_shape(step->arguments[0]);
    const int which = step->which - BEFORE_QUERIES;
    if (which == ATTENTION_MASK && !(layout.mask_form & MASK_IS_BIAS))
        return fill_like(step->arguments[0], 0);

    eg_expr x[ATTENTION_MASK], direction[ATTENTION_MASK];
    int64_t start = 0;
    for (int i = 0; i < ATTENTION_MASK; i++) {
        const eg_expr own = operand_of(step, i);
        const int64_t count = shape_count(expr_shape(own)) / layout.items;
        x[i] = by_head(&layout, finite_part(own), i);
        direction[i] = by_head(&layout, flat_part(step->upstream, start, count), i);
        start += count;
    }
    const eg_expr q = eg_mul_const(x[ATTENTION_QUERIES], layout.scale), k = x[ATTENTION_KEYS],
                  v = x[ATTENTION_VALUES];
    const eg_expr a = eg_mul_const(direction[ATTENTION_QUERIES], layout.scale),
                  b = direction[ATTENTION_KEYS], c = direction[ATTENTION_VALUES];
    eg_expr p = weights_of(step, &layout, dots(q, k));
    eg_expr m = less_mean(eg_add(dots(a, k), dots(q, b)), p);
    if (step->which == OWN_UPSTREAM)
        return padded(&layout, eg_add(eg_matmul(weigh(p, m), v), eg_matmul(p, c)), shape);

    const int64_t outputs = layout.queries * layout.heads * layout.value_size;
    const eg_expr u = by_head(&layout, flat_part(own_argument(step, OWN_UPSTREAM), 0, outputs),
                              ATTENTION_UPSTREAM);
    p = finite_where_unread(p, u);
    m = finite_where_unread(m, u);
    if (which == ATTENTION_VALUES)
        return by_token(to_keys(weigh(p, m), u), shape);

    const eg_expr r = less_mean(dots(u, v), p), slopes = weigh(p, r);
    const eg_expr to_scores = weigh(p, less_mean(eg_add(weigh(r, m), dots(u, c)), p));
    if (which == ATTENTION_MASK)
        return to_bias(step, &layout, to_scores);
    if (which == ATTENTION_KEYS)
        return by_token(eg_add(to_keys(to_scores, finite_where_unread(q, u)), to_keys(slopes, a)),
                        shape);
    return by_token(
        eg_mul_const(eg_add(eg_matmul(to_scores, k), eg_matmul(slopes, b)), layout.scale), shape);
}
