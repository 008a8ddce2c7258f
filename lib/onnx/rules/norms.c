/* Layer norm and RMS norm, from the ops that exporters write them with:
 *
 *     d = x - ReduceMean(x), or just x
 *     d / Sqrt(ReduceMean(d^2) + epsilon) * gain + bias
 *
 * A rule fires at the quotient, and again at the gain and at the bias if the model has them. */
#include "onnx/ops/norms.h"
#include "onnx/rules/match.h"

#include <math.h>

struct found {
    struct edge x;
    struct norm norm;
    eg_expr gain, bias;
};

/* Whether a value is a mean that keeps its axes, which are listed by constants. */
static bool is_mean(struct edge edge, struct edge *of, unsigned *axes)
{
    struct call mean;
    if (!made_by(edge, "ReduceMean", &mean) || !integer_attribute(&mean, "keepdims", 1) ||
        (has_input(&mean, 1) && !is_constant(&mean, 1)))
        return false;
    *of = edge_of(&mean, 0);
    const int rank = edge_shape(*of).rank;
    const struct integers listed = integers_either(&mean, "axes", 1);
    *axes = 0;
    for (size_t i = 0; i < listed.count; i++)
        *axes |= 1U << checked_axis(&mean, listed.items[i], rank);
    return *axes != 0 && !eg_type_is_integer(input_type(&mean, 0));
}

static bool is_square(struct edge edge, struct edge *of)
{
    struct call node;
    if (!(made_by(edge, "Pow", &node) && is_exactly(edge_of(&node, 1), 2)) &&
        !(made_by(edge, "Mul", &node) && is_same_edge(edge_of(&node, 0), edge_of(&node, 1))))
        return false;
    *of = edge_of(&node, 0);
    return true;
}

/* Whether a value is x less its mean over these axes. */
static bool is_deviation(struct edge edge, unsigned axes, struct edge *x)
{
    struct call sub;
    unsigned own;
    return made_by(edge, "Sub", &sub) && is_mean(edge_of(&sub, 1), x, &own) && own == axes &&
           is_same_edge(*x, edge_of(&sub, 0));
}

/* Whether `sum` is the mean square of `d` plus epsilon. Some exporters subtract the mean twice. */
static bool find_norm(struct edge d, struct edge sum, struct found *found)
{
    struct call add;
    struct edge mean, squares, squared, again;
    struct norm *norm = &found->norm;
    *norm = (struct norm){0};
    if (!made_by(sum, "Add", &add) || !has_number(&add, &mean, &norm->epsilon) ||
        !(norm->epsilon > 0 && isfinite(norm->epsilon)) || !is_mean(mean, &squares, &norm->axes) ||
        !is_square(squares, &squared))
        return false;
    norm->is_centred = is_deviation(d, norm->axes, &found->x);
    if (!norm->is_centred)
        found->x = d;
    return is_same_edge(d, squared) ||
           (norm->is_centred && is_deviation(squared, norm->axes, &again) &&
            is_same_edge(found->x, again));
}

static bool is_root(struct edge edge, struct edge *of)
{
    struct call node;
    if (!made_by(edge, "Sqrt", &node) &&
        !(made_by(edge, "Pow", &node) && is_exactly(edge_of(&node, 1), 0.5F)))
        return false;
    *of = edge_of(&node, 0);
    return true;
}

static bool is_inverse_root(struct edge edge, struct edge *of)
{
    struct call node;
    if (made_by(edge, "Reciprocal", &node))
        return is_root(edge_of(&node, 0), of);
    if (made_by(edge, "Div", &node))
        return is_exactly(edge_of(&node, 0), 1) && is_root(edge_of(&node, 1), of);
    if (!made_by(edge, "Pow", &node) || !is_exactly(edge_of(&node, 1), -0.5F))
        return false;
    *of = edge_of(&node, 0);
    return true;
}

static bool find_quotient(const struct call *div, struct found *found)
{
    struct edge sum;
    return is_root(edge_of(div, 1), &sum) && find_norm(edge_of(div, 0), sum, found);
}

static bool find_product(const struct call *mul, struct found *found)
{
    struct edge sum;
    for (size_t side = 0; side < 2; side++)
        if (is_inverse_root(edge_of(mul, side), &sum) && find_norm(edge_of(mul, !side), sum, found))
            return true;
    return false;
}

static bool find_normalized(struct edge edge, struct found *found)
{
    struct call node;
    return (made_by(edge, "Div", &node) && find_quotient(&node, found)) ||
           (made_by(edge, "Mul", &node) && find_product(&node, found));
}

/* Whether a gain or a bias varies along the normalised axes alone. The bits are the same whether
 * or not it joins the norm, so this may depend on sizes. */
static bool take_row(struct edge edge, const struct found *found, eg_expr *row)
{
    const eg_shape shape = edge_shape(edge), whole = edge_shape(found->x);
    if (shape.rank > whole.rank)
        return false;
    for (int axis = 0, own = shape.rank - whole.rank; axis < whole.rank; axis++, own++)
        if ((own < 0 ? 1 : shape.sizes[own]) !=
            (found->norm.axes >> axis & 1 ? whole.sizes[axis] : 1))
            return false;
    *row = edge_expr(edge);
    return true;
}

static bool find_gain(const struct call *mul, struct found *found)
{
    for (size_t side = 0; side < 2; side++) {
        if (find_normalized(edge_of(mul, side), found) &&
            take_row(edge_of(mul, !side), found, &found->gain)) {
            found->norm.gain = &found->gain;
            return true;
        }
    }
    return false;
}

static bool build(struct call *call, struct found *found, eg_expr *result)
{
    *result = normalize(call, &found->x.reader, found->x.number, found->norm);
    return true;
}

bool match_norm_div(struct call *call, eg_expr *result)
{
    struct found found;
    return find_quotient(call, &found) && build(call, &found, result);
}

bool match_norm_mul(struct call *call, eg_expr *result)
{
    struct found found;
    return (find_product(call, &found) || find_gain(call, &found)) && build(call, &found, result);
}

bool match_norm_add(struct call *call, eg_expr *result)
{
    for (size_t side = 0; side < 2; side++) {
        struct call mul;
        struct found found;
        if (made_by(edge_of(call, side), "Mul", &mul) && find_gain(&mul, &found) &&
            found.norm.is_centred && take_row(edge_of(call, !side), &found, &found.bias)) {
            found.norm.bias = &found.bias;
            return build(call, &found, result);
        }
    }
    return false;
}
