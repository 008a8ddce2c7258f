/* The steps of an LSTM cell. */
#include "ops/compose.h"
#include "ops/layout.h"
#include "ops/masks.h"
#include "ops/product.h"

enum block { INPUT, FORGET, OUTPUT, CANDIDATE, BLOCKS };

/* The size of the last axis, or -1 for a scalar. */
static int64_t width_of(eg_expr x)
{
    const eg_shape *shape = expr_shape(x);
    return shape->rank > 0 ? shape->sizes[shape->rank - 1] : -1;
}

static eg_status check_weights(eg_expr weights, const char *name, eg_expr x, eg_expr h)
{
    const eg_shape *shape = expr_shape(weights);
    if (shape->rank == 2 && shape->sizes[0] == BLOCKS * width_of(h) &&
        shape->sizes[1] == width_of(x))
        return EG_OK;
    return FAIL(EG_INVALID_ARGUMENT, "%s has shape %s, but must have {%" PRId64 ",%" PRId64 "}",
                name, SHAPE_TEXT(shape), BLOCKS * width_of(h), width_of(x));
}

/* Every block takes both functions and keeps one. That fuses with its neighbours, where slicing and
 * joining would take eight more commands in each direction. */
static eg_expr activate(eg_expr sums)
{
    static const float shifts[BLOCKS] = {[FORGET] = 1, [CANDIDATE] = -1};
    if (!expr_is_live(sums) || shape_count(expr_shape(sums)) == 0)
        return sums;
    const eg_shape shape = *expr_shape(sums);
    const int64_t width = width_of(sums);
    const eg_shape blocks = EG_SHAPE(shape_count(&shape) / width, BLOCKS, width / BLOCKS);

    eg_expr shift = eg_input(sums.graph_, EG_SHAPE(BLOCKS, 1), shifts);
    eg_expr is_candidate = compare_const(MAP_LESS, shift, 0);
    sums = reshape_to(sums, &blocks);
    eg_expr gates = eg_sigmoid(eg_add(sums, shift));
    return reshape_to(eg_where(is_candidate, eg_tanh(sums), gates), &shape);
}

eg_expr eg_lstm_gates(eg_expr x, eg_expr h, eg_expr input_weights, eg_expr state_weights,
                      eg_expr bias)
{
    REQUIRE_LIVE("lstm_gates", x, h, input_weights, state_weights, bias);
    if (width_of(x) < 0 || width_of(h) < 0)
        return REFUSE("lstm_gates: %s is a scalar", width_of(x) < 0 ? "x" : "h");
    REQUIRE("lstm_gates", check_weights(input_weights, "input_weights", x, h));
    REQUIRE("lstm_gates", check_weights(state_weights, "state_weights", h, h));
    if (width_of(bias) != BLOCKS * width_of(h))
        return REFUSE("lstm_gates: bias has shape %s, but must have {%" PRId64 "}",
                      SHAPE_TEXT(expr_shape(bias)), BLOCKS * width_of(h));
    eg_expr from_x = matmul_transposed(x, false, input_weights, true);
    eg_expr from_h = matmul_transposed(h, false, state_weights, true);
    return named("lstm_gates", activate(eg_add(eg_add(bias, from_x), from_h)));
}

static eg_status check_gates(eg_expr cell, eg_expr gates)
{
    if (width_of(gates) == BLOCKS * width_of(cell))
        return EG_OK;
    return FAIL(EG_INVALID_ARGUMENT,
                "cell has shape %s and gates has %s, whose last axis must be 4 times as long",
                SHAPE_TEXT(expr_shape(cell)), SHAPE_TEXT(expr_shape(gates)));
}

static eg_expr block_of(eg_expr gates, enum block block)
{
    const int64_t size = width_of(gates) / BLOCKS;
    return slice_of(gates, dim_bit(expr_shape(gates)->rank), block * size, size, 1);
}

eg_expr eg_lstm_cell(eg_expr cell, eg_expr gates)
{
    REQUIRE_LIVE("lstm_cell", cell, gates);
    REQUIRE("lstm_cell", check_gates(cell, gates));
    eg_expr input = block_of(gates, INPUT), forget = block_of(gates, FORGET);
    eg_expr added = eg_mul(input, block_of(gates, CANDIDATE));
    return named("lstm_cell", eg_add(added, eg_mul(forget, cell)));
}

eg_expr eg_lstm_output(eg_expr cell, eg_expr gates)
{
    REQUIRE_LIVE("lstm_output", cell, gates);
    REQUIRE("lstm_output", check_gates(cell, gates));
    eg_expr output = block_of(gates, OUTPUT);
    return named("lstm_output", eg_mul(output, eg_tanh(cell)));
}
