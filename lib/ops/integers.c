/* The public ops of ops/integers.h: constants, casts, remainders and ops on bits. */
#include "ops/integer_nodes.h"
#include "ops/reductions.h"
#include "ops/to_float.h"
#include <equigrad/stored.h>

static eg_status check_integer_type(eg_type type)
{
    return is_integer(type)
               ? EG_OK
               : FAIL(EG_INVALID_ARGUMENT, "type is %d, which is no integer type", (int)type);
}

eg_expr eg_constant_integer(eg_graph *graph, eg_shape shape, eg_type type, int64_t value)
{
    static const char call[] = "constant_integer";
    const eg_status status = graph_check(graph, call);
    if (status != EG_OK)
        return error_expr(status);
    REQUIRE(call, check_integer_type(type));
    REQUIRE(call, shape_check_given(&shape));
    int64_t element;
    store_integer(type, &element, 0, type == EG_BOOL ? value != 0 : value);
    return named(call, eg_broadcast(eg_input_typed(graph, EG_SCALAR, type, &element), shape));
}

eg_expr eg_cast(eg_expr x, eg_type type)
{
    x = untagged(x);
    REQUIRE_LIVE("cast", x);
    const bool is_of_integers = node_of(x)->holds_indices;
    if (is_integer(type))
        return tagged(is_of_integers ? integer_cast(x, type) : integers_of_numbers(x, type));
    REQUIRE("cast", check_element_type(type));
    if (is_of_integers)
        x = eg_to_float(x);
    return type == EG_FLOAT32 && is_of_integers ? x : eg_convert(x, type);
}

eg_expr eg_bit_cast(eg_expr x, eg_type type)
{
    x = untagged(x);
    REQUIRE_LIVE("bit_cast", x);
    const eg_type own = node_of(x)->holds_indices ? integer_type_of(x) : EG_FLOAT32;
    if (type != EG_FLOAT32)
        REQUIRE("bit_cast", check_integer_type(type));
    if (type_size(type) != type_size(own))
        return REFUSE("bit_cast: %s and %s differ in size", eg_type_name(own), eg_type_name(type));
    if (type == own)
        return tagged(x);
    if (type != EG_FLOAT32 && own != EG_FLOAT32)
        return tagged(integer_cast(x, type));
    const eg_shape shape = *expr_shape(x);
    const struct integer_step step = integer_step_of(
        own == EG_FLOAT32 ? INTEGER_BITS_OF_FLOAT : INTEGER_BITS_TO_FLOAT, EG_INT32, x);
    return own == EG_FLOAT32 ? tagged(add_step_of_integers(x.graph_, &shape, type, &step))
                             : add_step_of_numbers(x.graph_, &shape, &step);
}

/* The result is a - q b, for an integer q that does not change with a or b. */
static eg_expr remainder_gradient(const struct backward_step *step)
{
    if (step->which == 0)
        return sum_like(step->upstream, step->arguments[0]);
    eg_graph *graph = step->result.graph_;
    const eg_expr a = expr_at(graph, argument_id(graph, node_of(step->result), 0));
    const eg_expr b = step->arguments[1];
    const eg_expr of_result = eg_div(step->result, b);
    const eg_expr less_q = eg_round(eg_sub(of_result, eg_div(a, b)), EG_ZERO_GRADIENT);
    return sum_like(mul_no_nan(step->upstream, less_q), b);
}

static eg_expr as_operand(eg_expr x, const eg_shape *shape)
{
    return eg_count_of(x) == 1 ? x : eg_broadcast(x, *shape);
}

static eg_expr remainder_of_numbers(const struct op *op, enum integer_op kind, eg_expr a, eg_expr b)
{
    REQUIRE_PAIR(op->name, a, b);
    eg_shape shape;
    (void)shape_broadcast(expr_shape(a), expr_shape(b), &shape);
    a = as_operand(a, &shape);
    b = as_operand(b, &shape);
    REQUIRE_LIVE(op->name, a, b);
    struct integer_step step = integer_step_of(kind, EG_INT32, a);
    step.op = op;
    step.inputs[INTEGER_B_LOW] = b.node_;
    return add_step_of_numbers(a.graph_, &shape, &step);
}

#define REMAINDER(name, of_integers, of_numbers)                                               \
    eg_expr eg_##name(eg_expr a, eg_expr b)                                                    \
    {                                                                                          \
        static const struct op op = {#name, VARIADIC, RUNS_ALONE, .lower = lower_integer_node, \
                                     remainder_gradient};                                      \
        return is_tagged(a) ? integer_binary(#name, of_integers, a, b, false)                  \
                            : remainder_of_numbers(&op, of_numbers, a, b);                     \
    }

REMAINDER(fmod, INTEGER_FMOD, INTEGER_FLOAT_FMOD)
REMAINDER(remainder, INTEGER_REMAINDER, INTEGER_FLOAT_REMAINDER)

#define ON_BITS(name, op)                              \
    eg_expr eg_##name(eg_expr a, eg_expr b)            \
    {                                                  \
        return integer_binary(#name, op, a, b, false); \
    }

ON_BITS(bitwise_and, INTEGER_AND)
ON_BITS(bitwise_or, INTEGER_OR)
ON_BITS(bitwise_xor, INTEGER_XOR)

eg_expr eg_bitwise_not(eg_expr x)
{
    return integer_unary("bitwise_not", INTEGER_NOT, x);
}

eg_expr eg_shift_left(eg_expr x, eg_expr count)
{
    return integer_binary("shift_left", INTEGER_SHIFT_LEFT, x, count, false);
}

eg_expr eg_shift_right(eg_expr x, eg_expr count)
{
    return integer_binary("shift_right", INTEGER_SHIFT_RIGHT, x, count, false);
}
