/* LinearAttention, a token at a time, and the product of a mixture of experts, GroupedMatMul. */
#include "onnx/builder.h"

#include <math.h>

enum { QUERIES, KEYS, VALUES, PAST, DECAY, RATES };
enum { GATED_DELTA, GATED, DELTA, LINEAR };

/* The sequences are {B, T, state heads, rows, columns}, shaped to meet a state {d_k, d_v}. */
struct recurrence {
    int64_t rows, tokens, heads, group, key_size, value_size;
    bool is_gated, is_delta;
    eg_expr q, k, v, decay, rates;
};

/* Returns the size of each of an input's heads, or 0 after a failure. */
static int64_t head_size(struct call *call, size_t number, int64_t heads)
{
    const eg_shape shape = input_shape(call, number), first = input_shape(call, QUERIES);
    if (shape.rank == 3 && shape.sizes[0] == first.sizes[0] && shape.sizes[1] == first.sizes[1] &&
        heads > 0 && shape.sizes[2] > 0 && shape.sizes[2] % heads == 0)
        return shape.sizes[2] / heads;
    (void)refuse(call, "input %zu has shape %s, which is not the tokens' %" PRId64 " heads", number,
                 eg_shape_text(shape).chars, heads);
    return 0;
}

/* Gives each state its own copy of an input that has fewer heads. */
static eg_expr for_each_state(struct call *call, const struct recurrence *own, size_t number,
                              int64_t heads, int64_t rows, int64_t columns)
{
    eg_shape shape = EG_SHAPE(own->rows, own->tokens, heads, 1, rows, columns);
    const eg_expr x = reshape_item(input(call, number), shape);
    shape.sizes[3] = own->heads / heads;
    return reshape_item(broadcast_item(x, shape),
                        EG_SHAPE(own->rows, own->tokens, own->heads, rows, columns));
}

static bool read_sequences(struct call *call, struct recurrence *own)
{
    const int64_t query_heads = integer_attribute(call, "q_num_heads", 0),
                  key_heads = integer_attribute(call, "kv_num_heads", 0),
                  value_heads = integer_attribute(call, "v_num_heads", 0);
    const int rule = choice_attribute(call, "update_rule");
    own->is_gated = rule == GATED || rule == GATED_DELTA;
    own->is_delta = rule == DELTA || rule == GATED_DELTA;
    own->heads = value_heads ? value_heads : key_heads;
    own->key_size = head_size(call, KEYS, key_heads);
    own->value_size = head_size(call, VALUES, own->heads);
    if (head_size(call, QUERIES, query_heads) != own->key_size || has_failed(call) ||
        query_heads % key_heads != 0 || own->heads % key_heads != 0 ||
        (value_heads && query_heads != key_heads) || own->value_size > INT64_MAX / query_heads)
        (void)refuse(call, "the heads of its queries, keys and values do not fit together");
    if (has_input(call, DECAY) != own->is_gated || has_input(call, RATES) != own->is_delta)
        (void)refuse(call, "just the gated rules take decay, and just the delta rules beta");
    if (has_failed(call))
        return false;
    own->rows = input_shape(call, QUERIES).sizes[0];
    own->tokens = input_shape(call, QUERIES).sizes[1];
    own->group = query_heads / key_heads;
    own->q = for_each_state(call, own, QUERIES, key_heads, own->group, own->key_size);
    own->k = for_each_state(call, own, KEYS, key_heads, 1, own->key_size);
    own->v = for_each_state(call, own, VALUES, own->heads, 1, own->value_size);
    if (own->is_gated) {
        const int64_t size = head_size(call, DECAY, own->heads);
        own->decay = size == 1 || size == own->key_size
                         ? eg_exp(for_each_state(call, own, DECAY, own->heads, size, 1))
                         : refuse(call, "decay is neither for each head nor for each key element");
    }
    if (own->is_delta) {
        const int64_t heads = head_size(call, RATES, 1);
        own->rates = heads == 1 || heads == own->heads
                         ? for_each_state(call, own, RATES, heads, 1, 1)
                         : refuse(call, "beta is neither for each head nor for all");
    }
    return !has_failed(call);
}

static eg_expr at_token(eg_expr x, int64_t token)
{
    return eg_slice(x, 1, token, token + 1, 1);
}

static eg_expr next_state(const struct recurrence *own, eg_expr state, int64_t token)
{
    const eg_expr k = at_token(own->k, token);
    eg_expr update = at_token(own->v, token);
    if (own->is_gated)
        state = eg_mul(state, at_token(own->decay, token));
    if (own->is_delta)
        update = eg_mul(at_token(own->rates, token), eg_sub(update, eg_matmul(k, state)));
    return eg_add(state, eg_mul(eg_transpose(k, EG_AXES(0, 1, 2, 4, 3)), update));
}

static eg_expr import_linear_attention(struct call *call)
{
    enum { STEPS_PER_TOKEN = 4 };
    struct recurrence own = {0};
    if (!read_sequences(call, &own) || !has_room_for_steps(call, own.tokens) ||
        !take_steps(call, STEPS_PER_TOKEN * own.tokens))
        return (eg_expr){0};
    const eg_shape shape = EG_SHAPE(own.rows, own.heads, own.key_size, own.value_size);
    eg_shape sequence = EG_SHAPE(own.rows, 1, own.heads, own.key_size, own.value_size);
    if (has_input(call, PAST) && !eg_shape_equal(eg_batched(input_shape(call, PAST), 1), shape))
        return refuse(call, "past_state must have shape %s", eg_shape_text(shape).chars);
    eg_expr state = has_input(call, PAST) ? reshape_item(input(call, PAST), sequence)
                                          : eg_constant(call->graph, sequence, 0);
    eg_expr *outputs = scratch(call, 2 * own.tokens, sizeof *outputs);
    if (!outputs)
        return (eg_expr){0};
    eg_expr *states = outputs + own.tokens;
    for (int64_t token = 0; token < own.tokens; token++) {
        states[token] = state = next_state(&own, state, token);
        outputs[token] = eg_matmul(at_token(own.q, token), state);
    }

    const eg_type type = call->float_type;
    call->float_type = has_input(call, PAST) ? input_type(call, PAST) : type;
    set_output(call, 1, reshape_item(state, shape));
    if (wants_output(call, 2))
        set_output(call, 2,
                   own.tokens > 0 ? eg_concat(states, (size_t)own.tokens, 1)
                                  : eg_slice(state, 1, 0, 0, 1));
    call->float_type = type;

    const float scale = float_attribute(call, "scale", 0);
    const eg_shape packed = EG_SHAPE(
        own.rows, own.tokens, size_between(EG_SHAPE(own.heads, own.group, own.value_size), 0, 3));
    if (own.tokens == 0)
        return eg_constant(call->graph, packed, 0);
    return eg_mul_const(reshape_item(eg_concat(outputs, (size_t)own.tokens, 1), packed),
                        scale != 0 ? scale : 1 / sqrtf((float)own.key_size));
}

/* Few selections copy their matrices. Many take theirs from the products with every matrix, which
 * have the same bits. */
static eg_expr import_grouped_matmul(struct call *call)
{
    enum { ROWS, WEIGHTS, GROUPS, BIAS };
    const eg_shape rows = input_shape(call, ROWS), groups = input_shape(call, GROUPS);
    if (rows.rank != 2 || input_shape(call, WEIGHTS).rank != 3 || groups.rank != 2 ||
        groups.sizes[0] != rows.sizes[0])
        return refuse(call, "its inputs must have shapes {M,K}, {G,K,N} and {M,S}");
    const bool is_transposed = integer_attribute(call, "transB", 0);
    const eg_expr x = input(call, ROWS), weights = input(call, WEIGHTS),
                  chosen = input(call, GROUPS);
    const int64_t count = input_shape(call, WEIGHTS).sizes[0],
                  columns = input_shape(call, WEIGHTS).sizes[is_transposed ? 1 : 2];
    eg_expr y;
    if (size_between(groups, 0, 2) < count) {
        const eg_expr own = eg_take(weights, 0, chosen);
        y = eg_matmul(reshape_item(x, EG_SHAPE(rows.sizes[0], 1, 1, rows.sizes[1])),
                      is_transposed ? eg_transpose(own, EG_AXES(0, 1, 3, 2)) : own);
        y = reshape_item(y, EG_SHAPE(groups.sizes[0], groups.sizes[1], columns));
    } else {
        y = eg_matmul(x, is_transposed ? eg_transpose(weights, EG_AXES(0, 2, 1)) : weights);
        y = eg_take_along(eg_transpose(y, EG_AXES(1, 0, 2)), 1,
                          reshape_item(chosen, EG_SHAPE(groups.sizes[0], groups.sizes[1], 1)));
    }
    if (!has_input(call, BIAS))
        return y;
    return eg_shape_equal(eg_batched(input_shape(call, BIAS), 1), EG_SHAPE(count, columns))
               ? eg_add(y, eg_take(input(call, BIAS), 0, chosen))
               : refuse(call, "bias must have shape {G,N}");
}

const struct importer linear_attention_importers[] = {
    {"GroupedMatMul", 29, import_grouped_matmul, "transB", .flags = TAKES_WEIGHTS},
    {"LinearAttention", 27, import_linear_attention,
     .attributes = "chunk_size kv_num_heads q_num_heads scale "
                   "update_rule=gated_delta|gated|delta|linear v_num_heads"},
    {0},
};
