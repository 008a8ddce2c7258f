/* Looking back from a node. */
#include "onnx/rules/match.h"

#include <math.h>

static bool is_copy(struct call *call, struct edge output)
{
    return made_by(output, "Cast", call) && !eg_type_is_integer(input_type(call, 0)) &&
           input_type(&output.reader, output.number) == EG_FLOAT32;
}

/* The limit keeps a long chain of copies from costing time at each of its readers. */
struct edge edge_of(const struct call *call, size_t number)
{
    enum { MOST_COPIES = 4 };
    struct edge edge = {*call, number};
    struct call source;
    for (int i = 0; i < MOST_COPIES && is_copy(&source, edge); i++)
        edge = (struct edge){source, 0};
    return edge;
}

bool made_by(struct edge edge, const char *op, struct call *source)
{
    return producer(&edge.reader, edge.number, op, source);
}

bool is_same_edge(struct edge a, struct edge b)
{
    return is_same_input(&a.reader, a.number, &b.reader, b.number);
}

eg_shape edge_shape(struct edge edge)
{
    return input_shape(&edge.reader, edge.number);
}

eg_expr edge_expr(struct edge edge)
{
    return input(&edge.reader, edge.number);
}

bool is_number(struct edge edge, float *number)
{
    return is_constant(&edge.reader, edge.number) && edge_shape(edge).rank <= 1 &&
           is_constant_scalar(&edge.reader, edge.number, number);
}

bool is_exactly(struct edge edge, float number)
{
    float value;
    return is_number(edge, &value) && value == number;
}

bool has_number(const struct call *call, struct edge *other, float *number)
{
    for (size_t side = 0; side < 2; side++) {
        if (is_number(edge_of(call, !side), number)) {
            *other = edge_of(call, side);
            return true;
        }
    }
    return false;
}

bool is_multiple(struct edge edge, struct edge *other, double *factor)
{
    struct call source;
    float number;
    if (made_by(edge, "Mul", &source) && has_number(&source, other, &number)) {
        *factor = number;
    } else if (made_by(edge, "Div", &source) && is_number(edge_of(&source, 1), &number)) {
        *other = edge_of(&source, 0);
        *factor = 1 / (double)number;
    } else {
        return false;
    }
    return isfinite(number) && number != 0 &&
           !eg_type_is_integer(input_type(&other->reader, other->number));
}
