/* Attention, from the ops that exporters write it with: MatMul(Softmax(scores), V), where the
 * scores are MatMul(Q, K') after any scaling, masking and regrouping of the leading axes. */
#include "onnx/ops/heads.h"
#include "onnx/rules/match.h"

#include <float.h>
#include <math.h>

enum { MOST_STEPS = 8 }; /* before the softmax, and after it */

/* scale Q K' + bias. */
struct scores {
    struct edge q, k;
    bool has_key_rows; /* k is K, and not yet transposed */
    double scale;
    eg_shape product, shape; /* of the MatMul, and after any Reshape */

    bool has_bias;
    eg_expr bias;
    eg_shape grid; /* the shape that the bias broadcasts to */

    /* A Where has put a finite number in place of some scores. A row that keeps none is even. */
    bool is_filled;
    eg_expr keeps_any; /* in `grid` too */
};

static bool has_same_item(eg_shape a, eg_shape b)
{
    return eg_shape_equal(eg_batched(a, 1), eg_batched(b, 1));
}

/* Whether two shapes are lists of the same matrices. */
static bool has_same_matrices(eg_shape a, eg_shape b)
{
    return a.rank >= 3 && b.rank >= 3 && a.sizes[a.rank - 1] == b.sizes[b.rank - 1] &&
           a.sizes[a.rank - 2] == b.sizes[b.rank - 2] &&
           size_between(a, 0, a.rank - 2) == size_between(b, 0, b.rank - 2);
}

/* The leading axes of `grid`, with the matrices of `like`. */
static eg_shape with_matrices(eg_shape grid, eg_shape like)
{
    for (int back = 1; back <= 2; back++)
        grid.sizes[grid.rank - back] = like.rank >= back ? like.sizes[like.rank - back] : 1;
    return grid;
}

/* Gives x, whose leading axes broadcast to those of `from`, those of `to`. */
static eg_expr regrouped(eg_expr x, eg_shape from, eg_shape to)
{
    if (has_same_item(from, to))
        return x;
    const eg_shape own = eg_shape_of(x);
    return reshape_item(broadcast_item(x, with_matrices(from, own)), with_matrices(to, own));
}

/* Makes ready for a term that broadcasts to the scores as they now are. */
static void move_to_shape(struct scores *scores)
{
    if (scores->has_bias)
        scores->bias = regrouped(scores->bias, scores->grid, scores->shape);
    if (scores->is_filled)
        scores->keeps_any = regrouped(scores->keeps_any, scores->grid, scores->shape);
    scores->grid = scores->shape;
}

static bool add_bias(struct scores *scores, struct edge term)
{
    if (!stretches_to(edge_shape(term), scores->shape))
        return false;
    move_to_shape(scores);
    scores->bias = scores->has_bias ? eg_add(scores->bias, edge_expr(term)) : edge_expr(term);
    return scores->has_bias = true;
}

static bool rescale(struct scores *scores, double factor)
{
    if (scores->is_filled || fabs(factor) > FLT_MAX)
        return false;
    scores->scale *= factor;
    if (scores->has_bias)
        scores->bias = eg_mul_const(scores->bias, (float)factor);
    return true;
}

/* A fill of -1e9 or less gets no weight beside any score that still has a fraction, so it may be a
 * bias. A smaller one, such as -10000, could. */
static bool add_fill(struct scores *scores, struct call *where, size_t side)
{
    float fill;
    if (!is_number(edge_of(where, 3 - side), &fill) || !(fill <= -1e9F) ||
        !stretches_to(input_shape(where, 0), scores->shape))
        return false;
    move_to_shape(scores);
    const eg_expr condition = with_rank(input(where, 0), 1);
    const eg_expr keeps = side == 1 ? condition : eg_bitwise_not(condition);
    const eg_expr filling = eg_constant(where->graph, EG_SCALAR, fill);
    scores->bias =
        eg_where(keeps, scores->has_bias ? scores->bias : scalar_like(filling, 0), filling);
    scores->has_bias = true;
    if (isfinite(fill) && eg_count_of(keeps) > 0) {
        const eg_expr any = eg_max(keeps, eg_kept_axes(EG_AXES(-1)));
        scores->keeps_any = scores->is_filled ? eg_bitwise_and(scores->keeps_any, any) : any;
        scores->is_filled = true;
    }
    return true;
}

/* Max with the lowest float, as in OPT and BART, undoes the overflow of two masks' sum. */
static bool add_floor(struct scores *scores, struct edge floor)
{
    if (!scores->has_bias || !is_exactly(floor, -FLT_MAX))
        return false;
    scores->bias = eg_maximum(scores->bias, scalar_like(scores->bias, -FLT_MAX));
    return true;
}

/* Whether a value is another with its matrices transposed, perhaps between two Reshapes. */
static bool is_transposed(struct edge edge, struct edge *of)
{
    struct call node;
    const eg_shape shape = edge_shape(edge);
    const bool is_regrouped =
        made_by(edge, "Reshape", &node) && has_same_matrices(input_shape(&node, 0), shape);
    if (!made_by(is_regrouped ? edge_of(&node, 0) : edge, "Transpose", &node))
        return false;
    const struct integers perm = integers_attribute(&node, "perm");
    const eg_shape inner = input_shape(&node, 0);
    const eg_axes swapped = last_two_swapped(inner.rank);
    bool swaps = perm.count == (size_t)inner.rank;
    for (size_t i = 0; swaps && i < perm.count; i++)
        swaps = perm.items[i] == swapped.list[i];
    *of = edge_of(&node, 0);
    if (is_regrouped && made_by(*of, "Reshape", &node) &&
        has_same_matrices(input_shape(&node, 0), inner))
        *of = edge_of(&node, 0);
    return swaps && has_same_item(edge_shape(*of), with_matrices(shape, inner));
}

static void take_factor(struct edge *operand, struct scores *scores)
{
    struct edge unscaled;
    double factor;
    if (is_multiple(*operand, &unscaled, &factor)) {
        *operand = unscaled;
        scores->scale *= factor;
    }
}

static bool start_scores(struct call *matmul, eg_shape shape, struct scores *scores)
{
    *scores = (struct scores){edge_of(matmul, 0), edge_of(matmul, 1), .scale = 1,
                              .product = shape,   .shape = shape,     .grid = shape};
    take_factor(&scores->q, scores);
    take_factor(&scores->k, scores);
    if (shape.rank < 3 || edge_shape(scores->q).rank != shape.rank ||
        edge_shape(scores->k).rank != shape.rank || eg_type_is_integer(input_type(matmul, 0)))
        return false;
    struct edge keys;
    scores->has_key_rows = is_transposed(scores->k, &keys);
    if (scores->has_key_rows) {
        scores->k = keys;
        take_factor(&scores->k, scores);
    }
    return true;
}

/* Scores and weights stay in float32, whatever the model rounds them to. */
static bool is_float_cast(struct edge edge, struct call *cast)
{
    return made_by(edge, "Cast", cast) && !eg_type_is_integer(input_type(cast, 0)) &&
           !eg_type_is_integer(input_type(&edge.reader, edge.number));
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth is small */
static bool find_scores(struct edge edge, int steps, struct scores *scores)
{
    struct call node;
    struct edge unscaled;
    double factor;
    const eg_shape shape = edge_shape(edge);
    if (made_by(edge, "MatMul", &node))
        return start_scores(&node, shape, scores);
    if (steps-- == 0)
        return false;
    if (is_multiple(edge, &unscaled, &factor))
        return find_scores(unscaled, steps, scores) && rescale(scores, factor);
    if (is_float_cast(edge, &node))
        return find_scores(edge_of(&node, 0), steps, scores);
    if (made_by(edge, "Reshape", &node)) {
        if (!has_same_matrices(input_shape(&node, 0), shape) ||
            !find_scores(edge_of(&node, 0), steps, scores))
            return false;
        scores->shape = shape;
        return true;
    }
    const bool adds = made_by(edge, "Add", &node), selects = made_by(edge, "Where", &node);
    if (!adds && !selects && !(made_by(edge, "Max", &node) && node.input_count == 2))
        return false;
    for (size_t side = 0; side < 2; side++) {
        if (find_scores(edge_of(&node, side + selects), steps, scores) &&
            (adds      ? add_bias(scores, edge_of(&node, !side))
             : selects ? add_fill(scores, &node, side + 1)
                       : add_floor(scores, edge_of(&node, !side))))
            return true;
    }
    return false;
}

static bool is_idle_dropout(struct edge edge, struct call *dropout)
{
    return made_by(edge, "Dropout", dropout) &&
           (!has_input(dropout, 2) || is_exactly(edge_of(dropout, 2), 0));
}

/* Where(IsNaN(x), 0, x), which PyTorch writes so that a row that sees nothing gets zeros. */
static bool is_guard(struct edge edge, struct call *test)
{
    struct call where;
    return made_by(edge, "Where", &where) && made_by(edge_of(&where, 0), "IsNaN", test) &&
           is_exactly(edge_of(&where, 1), 0) && is_same_edge(edge_of(test, 0), edge_of(&where, 2));
}

static bool find_weights(struct edge edge, struct scores *scores)
{
    struct call node;
    for (int step = 0; !made_by(edge, "Softmax", &node); step++) {
        const bool regroups = made_by(edge, "Reshape", &node) &&
                              has_same_matrices(input_shape(&node, 0), edge_shape(edge));
        if (step == MOST_STEPS || !(regroups || is_float_cast(edge, &node) ||
                                    is_idle_dropout(edge, &node) || is_guard(edge, &node)))
            return false;
        edge = edge_of(&node, 0);
    }
    const int64_t axis = integer_attribute(&node, "axis", node.opset < 13 ? 1 : -1);
    return (axis == -1 || axis == edge_shape(edge).rank - 1) &&
           find_scores(edge_of(&node, 0), MOST_STEPS, scores);
}

/* Whether {B, H, S, D} is {B, G, 1, S, D} with each head repeated, as for grouped queries. */
static bool is_repeated(struct edge edge, struct edge *heads)
{
    struct call reshape, expand;
    if (!made_by(edge, "Reshape", &reshape) || !made_by(edge_of(&reshape, 0), "Expand", &expand))
        return false;
    *heads = edge_of(&expand, 0);
    const eg_shape all = edge_shape(edge), own = edge_shape(*heads),
                   expanded = input_shape(&reshape, 0);
    return all.rank == 4 && own.rank == 5 && expanded.rank == 5 && own.sizes[1] > 0 &&
           has_same_item(own,
                         EG_SHAPE(all.sizes[0], own.sizes[1], 1, all.sizes[2], all.sizes[3])) &&
           has_same_item(expanded, EG_SHAPE(all.sizes[0], own.sizes[1], all.sizes[1] / own.sizes[1],
                                            all.sizes[2], all.sizes[3]));
}

static eg_expr without_repeats(struct edge heads)
{
    const eg_shape own = edge_shape(heads);
    return reshape_item(edge_expr(heads),
                        EG_SHAPE(own.sizes[0], own.sizes[1], own.sizes[3], own.sizes[4]));
}

/* Broadcasts the leading axes to the grid's, but for the heads if `keeps_heads`. */
static eg_expr spread(eg_expr x, eg_shape grid, bool keeps_heads)
{
    const eg_shape own = eg_shape_of(x);
    grid = with_matrices(grid, own);
    if (keeps_heads && own.rank == grid.rank)
        grid.sizes[grid.rank - 3] = own.sizes[own.rank - 3];
    return broadcast_item(x, grid);
}

static eg_expr build(struct call *call, const struct scores *scores, struct edge values)
{
    const eg_shape grid = scores->grid, weights = input_shape(call, 0);
    struct edge key_heads, value_heads;
    eg_expr k, v;
    if (has_same_item(scores->product, grid) && has_same_item(weights, grid) &&
        scores->has_key_rows && is_repeated(scores->k, &key_heads) &&
        is_repeated(values, &value_heads) && edge_shape(scores->k).sizes[1] == grid.sizes[1] &&
        edge_shape(values).sizes[1] == grid.sizes[1] &&
        edge_shape(key_heads).sizes[1] == edge_shape(value_heads).sizes[1]) {
        k = without_repeats(key_heads);
        v = without_repeats(value_heads);
    } else {
        k = edge_expr(scores->k);
        if (!scores->has_key_rows)
            k = eg_transpose(k, last_two_swapped(scores->product.rank));
        k = regrouped(k, scores->product, grid);
        v = regrouped(edge_expr(values), weights, grid);
        const int heads = grid.rank - 3;
        const bool are_alike = eg_shape_of(k).sizes[heads] == eg_shape_of(v).sizes[heads];
        k = spread(k, grid, are_alike);
        v = spread(v, grid, are_alike);
    }
    eg_expr q = spread(regrouped(edge_expr(scores->q), scores->product, grid), grid, false);
    if (scores->is_filled)
        q = eg_where(scores->keeps_any, q, scalar_like(q, 0));
    const eg_attend_options options = {.scale = (float)scores->scale,
                                       .bias = scores->has_bias ? &scores->bias : NULL};
    return regrouped(attend_by_head(call, q, k, v, options), grid, weights);
}

bool match_attention_matmul(struct call *call, eg_expr *result)
{
    struct scores scores;
    if (!has_input(call, 1) || !find_weights(edge_of(call, 0), &scores) ||
        !(fabs(scores.scale) >= 0x1p-64 && fabs(scores.scale) <= 0x1p64))
        return false;
    const struct edge values = edge_of(call, 1);
    const eg_shape weights = input_shape(call, 0), own = edge_shape(values);
    if (own.rank != weights.rank || own.sizes[own.rank - 2] != weights.sizes[own.rank - 1] ||
        !stretches_to(own, with_matrices(weights, own)))
        return false;
    *result = build(call, &scores, values);
    return true;
}
