/* Gelu, by Erf and by Tanh, and silu, from the ops that exporters write them with. */
#include "onnx/rules/match.h"

#include <math.h>

enum { TERMS = 4 };

/* Coefficients, from that of x^0 on. */
struct cubic {
    double of[TERMS];
};

static bool multiply(struct cubic a, struct cubic b, struct cubic *product)
{
    *product = (struct cubic){0};
    for (int i = 0; i < TERMS; i++) {
        for (int j = 0; j < TERMS; j++) {
            if (i + j < TERMS)
                product->of[i + j] += a.of[i] * b.of[j];
            else if (a.of[i] != 0 && b.of[j] != 0)
                return false;
        }
    }
    return true;
}

/* Whether a value is a cubic in x, by at most `depth` levels of Add, Mul, Div and Pow. Exporters
 * arrange the argument of gelu's Tanh in many ways. */
/* NOLINTNEXTLINE(misc-no-recursion): the depth is small */
static bool find_cubic(struct edge edge, struct edge x, int depth, struct cubic *cubic)
{
    struct call source;
    struct cubic a, b;
    float number;
    *cubic = (struct cubic){{0, 1}};
    if (is_same_edge(edge, x))
        return true;
    if (is_number(edge, &number)) {
        *cubic = (struct cubic){{number}};
        return true;
    }
    const bool adds = made_by(edge, "Add", &source), multiplies = made_by(edge, "Mul", &source),
               divides = made_by(edge, "Div", &source), raises = made_by(edge, "Pow", &source);
    if (depth == 0 || !(adds || multiplies || divides || raises) ||
        eg_type_is_integer(input_type(&source, 0)) ||
        !find_cubic(edge_of(&source, 0), x, depth - 1, &a))
        return false;
    const struct edge right = edge_of(&source, 1);
    if (divides)
        return is_number(right, &number) &&
               multiply(a, (struct cubic){{1 / (double)number}}, cubic);
    if (raises)
        return multiply(a, a, cubic) &&
               (is_exactly(right, 2) || (is_exactly(right, 3) && multiply(*cubic, a, cubic)));
    if (!find_cubic(right, x, depth - 1, &b))
        return false;
    for (int i = 0; i < TERMS; i++)
        cubic->of[i] = a.of[i] + b.of[i];
    return adds || multiply(a, b, cubic);
}

/* Whether the input of a node is linear x + cubic x^3, as nearly as constants of its type can say.
 * Six digits are enough in float32, since models are often written with no more. */
static bool has_argument(struct call *node, struct edge x, double linear, double cubic)
{
    enum { DEPTH = 6 };
    const eg_type type = input_type(node, 0);
    const double tolerance = type == EG_BFLOAT16 ? 0x1p-7 : type == EG_FLOAT16 ? 0x1p-10 : 0x1p-18;
    struct cubic found;
    return find_cubic(edge_of(node, 0), x, DEPTH, &found) && found.of[0] == 0 && found.of[2] == 0 &&
           fabs(found.of[1] - linear) <= tolerance * linear &&
           fabs(found.of[3] - cubic) <= tolerance * cubic;
}

typedef eg_expr activation(eg_expr x);

/* Returns the gelu that is x / 2 times the gate, or NULL. */
static activation *gelu_with(struct edge gate, struct edge x)
{
    const double root = M_2_SQRTPI * M_SQRT1_2; /* of 2 / pi */
    struct call node;
    struct edge curve;
    float one;
    if (!made_by(gate, "Add", &node) || !has_number(&node, &curve, &one) || one != 1)
        return NULL;
    if (made_by(curve, "Erf", &node))
        return has_argument(&node, x, M_SQRT1_2, 0) ? eg_gelu : NULL;
    return made_by(curve, "Tanh", &node) && has_argument(&node, x, root, root * 0.044715)
               ? eg_gelu_tanh
               : NULL;
}

/* A constant of rank 1 would give a scalar an axis, and integers are not ours to match. */
static bool is_tensor_of_numbers(struct edge x)
{
    return edge_shape(x).rank > 0 && !eg_type_is_integer(input_type(&x.reader, x.number));
}

/* The three factors may come in any order, with either pair multiplied first. */
bool match_gelu_mul(struct call *call, eg_expr *result)
{
    for (size_t side = 0; side < 2; side++) {
        struct call inner;
        if (!made_by(edge_of(call, side), "Mul", &inner))
            continue;
        struct edge factors[] = {edge_of(call, !side), edge_of(&inner, 0), edge_of(&inner, 1)};
        for (int turn = 0; turn < 6; turn++) {
            const int half = turn / 2, own = (half + 1 + turn % 2) % 3;
            struct edge *x = &factors[own];
            activation *gelu = gelu_with(factors[3 - half - own], *x);
            if (!gelu || !is_exactly(factors[half], 0.5F) || !is_tensor_of_numbers(*x))
                continue;
            const eg_axes order = input_order(&x->reader, x->number);
            *result = from_order(call, gelu(input_in_order(&x->reader, x->number, order)), order);
            return true;
        }
    }
    return false;
}

/* x Sigmoid(beta x). A beta of 1.702 is CLIP's "quick gelu". */
bool match_silu_mul(struct call *call, eg_expr *result)
{
    for (size_t side = 0; side < 2; side++) {
        struct call sigmoid;
        struct edge x = edge_of(call, side), scaled;
        double beta = 1;
        if (!made_by(edge_of(call, !side), "Sigmoid", &sigmoid) || !is_tensor_of_numbers(x))
            continue;
        const struct edge argument = edge_of(&sigmoid, 0);
        if (!is_same_edge(argument, x) &&
            !(is_multiple(argument, &scaled, &beta) && is_same_edge(scaled, x) &&
              fabs(beta) >= 0x1p-64 && fabs(beta) <= 0x1p64))
            continue;
        const eg_axes order = input_order(&x.reader, x.number);
        *result = from_order(call, eg_silu(input_in_order(&x.reader, x.number, order), (float)beta),
                             order);
        return true;
    }
    return false;
}
