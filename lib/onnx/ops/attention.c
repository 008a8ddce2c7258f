/* Attention, FlexAttention and RotaryEmbedding. */
#include "onnx/builder.h"
#include "onnx/ops/heads.h"

#include <math.h>

/* Returns an input as {B, tokens, heads, size}. One of rank 3 has its heads side by side. */
static eg_expr by_token(struct call *call, size_t number, const char *heads_name)
{
    const eg_shape shape = input_shape(call, number);
    if (shape.rank == 4)
        return input_in_order(call, number, tokens_first(4));
    if (shape.rank != 3)
        return refuse(call, "input %zu has rank %d, but must have 3 or 4", number, shape.rank);
    const int64_t heads = integer_attribute(call, heads_name, 0);
    if (heads <= 0 || shape.sizes[2] % heads != 0)
        return refuse(call,
                      "%s is %" PRId64 ", which does not divide the last axis of input %zu, %s",
                      heads_name, heads, number, eg_shape_text(shape).chars);
    return reshape_item(input(call, number),
                        EG_SHAPE(shape.sizes[0], shape.sizes[1], heads, shape.sizes[2] / heads));
}

/* The int64 vector 0, 1 ... count - 1, which takes no memory unless it is needed. */
static eg_expr positions(struct call *call, int64_t count)
{
    const eg_expr ones = eg_constant_integer(call->graph, EG_SHAPE(count), EG_INT64, 1);
    return eg_sub(eg_cumsum(ones, 0), ones);
}

static eg_expr plus(eg_expr integers, int64_t number)
{
    return eg_add(integers,
                  eg_constant_integer(eg_graph_of(integers), EG_SCALAR, EG_INT64, number));
}

/* An int64 for each row of ONNX's batch, as the first of `rank` axes. */
static eg_expr row_numbers(struct call *call, size_t number, int64_t rows, int rank)
{
    const eg_shape shape = input_shape(call, number);
    if (shape.rank != 1 || shape.sizes[0] != rows || !is_integer(input(call, number)))
        return refuse(call, "input %zu must hold %" PRId64 " integers", number, rows);
    const int64_t sizes[EG_MAX_RANK] = {rows, 1, 1, 1, 1, 1, 1, 1};
    return reshape_item(eg_cast(input(call, number), EG_INT64), eg_shape_from(rank, sizes));
}

enum { QUERIES, KEYS, VALUES, MASK, PAST_KEYS, PAST_VALUES, LENGTHS };
enum { PRESENT_KEYS = 1, PRESENT_VALUES, SCORES };

struct attention {
    eg_expr q, k, v; /* {B, heads, tokens, size} */
    eg_shape scores; /* {B, H, T, S} */
    int64_t past;
    int64_t left, right; /* how far a query sees to each side, or -1 */
    float scale, cap;
    bool has_bias;
    eg_expr bias;
};

static eg_expr with_past(struct call *call, size_t number)
{
    eg_expr x = eg_transpose(by_token(call, number, "kv_num_heads"), tokens_first(4));
    const size_t past = number - KEYS + PAST_KEYS;
    if (has_input(call, past))
        x = eg_concat((eg_expr[]){input(call, past), x}, 2, 2);
    const eg_type type = call->float_type;
    call->float_type = input_type(call, number);
    set_output(call, number - KEYS + PRESENT_KEYS, x);
    call->float_type = type;
    (void)succeeded(call, eg_expr_status(x));
    return x;
}

static bool read_operands(struct call *call, struct attention *own)
{
    if (has_input(call, PAST_KEYS) != has_input(call, PAST_VALUES) ||
        (has_input(call, PAST_KEYS) && has_input(call, LENGTHS)))
        (void)refuse(call, "past_key and past_value go together, and without nonpad_kv_seqlen");
    own->q = eg_transpose(by_token(call, QUERIES, "q_num_heads"), tokens_first(4));
    own->k = with_past(call, KEYS);
    own->v = with_past(call, VALUES);
    if (!succeeded(call, eg_expr_status(own->q)) || has_failed(call))
        return false;
    const eg_shape q = eg_shape_of(own->q), k = eg_shape_of(own->k), v = eg_shape_of(own->v);
    if (q.sizes[0] != k.sizes[0] || q.sizes[3] != k.sizes[3] || k.sizes[0] != v.sizes[0] ||
        k.sizes[1] != v.sizes[1] || k.sizes[2] != v.sizes[2] || k.sizes[1] == 0 ||
        q.sizes[1] % k.sizes[1] != 0)
        (void)refuse(call, "Q, K and V have shapes %s, %s and %s by head, which do not fit",
                     eg_shape_text(q).chars, eg_shape_text(k).chars, eg_shape_text(v).chars);
    own->scores = EG_SHAPE(q.sizes[0], q.sizes[1], q.sizes[2], k.sizes[2]);
    own->past = has_input(call, PAST_KEYS) ? input_shape(call, PAST_KEYS).sizes[2] : 0;
    own->scale =
        float_attribute(call, "scale", 1 / sqrtf((float)(q.sizes[3] > 0 ? q.sizes[3] : 1)));
    own->cap = float_attribute(call, "softcap", 0);
    own->left = integer_attribute(call, "left_window_size", -1);
    own->right = integer_attribute(call, "right_window_size", -1);
    if (own->left < -1 || own->right < -1)
        (void)refuse(call, "a window's size must be -1 or more");
    if (integer_attribute(call, "is_causal", 0))
        own->right = 0;
    return !has_failed(call);
}

static eg_expr hidden_unless(eg_expr is_seen, eg_expr bias)
{
    return eg_where(is_seen, bias, scalar_like(bias, -INFINITY));
}

static void hide_unless(struct attention *own, eg_expr is_seen)
{
    own->bias = hidden_unless(is_seen, own->bias);
    own->has_bias = true;
}

/* A mask that is short of the last keys hides them. */
static void read_mask(struct call *call, struct attention *own)
{
    own->bias = scalar_like(own->q, 0);
    own->has_bias = has_input(call, MASK);
    if (!own->has_bias)
        return;
    const eg_expr mask = input(call, MASK);
    own->bias = input_type(call, MASK) == EG_BOOL ? hidden_unless(mask, own->bias)
                                                  : cast_like(mask, own->q);
    eg_shape shape = input_shape(call, MASK);
    if (shape.rank > 0 && shape.sizes[shape.rank - 1] < own->scores.sizes[3]) {
        shape.sizes[shape.rank - 1] = own->scores.sizes[3] - shape.sizes[shape.rank - 1];
        const eg_expr parts[] = {own->bias, eg_constant(call->graph, shape, -INFINITY)};
        own->bias = eg_concat(parts, 2, -1);
        shape.sizes[shape.rank - 1] = own->scores.sizes[3];
    }
    if (!stretches_to(shape, own->scores))
        (void)refuse(call, "attn_mask has shape %s, which does not broadcast to %s",
                     eg_shape_text(shape).chars, eg_shape_text(own->scores).chars);
}

static void hide_by_position(struct call *call, struct attention *own)
{
    const int64_t *sizes = own->scores.sizes;
    const eg_expr keys = positions(call, sizes[3]);
    eg_expr queries =
        plus(reshape_item(positions(call, sizes[2]), EG_SHAPE(sizes[2], 1)), own->past);
    if (has_input(call, LENGTHS)) {
        const eg_expr lengths = row_numbers(call, LENGTHS, sizes[0], 4);
        hide_unless(own, eg_less(keys, lengths));
        queries = eg_add(queries, plus(lengths, -sizes[2]));
    }
    const eg_expr ahead = eg_sub(keys, queries), zero = scalar_like(keys, 0);
    if (own->right >= 0)
        hide_unless(own, eg_less_equal(ahead, plus(zero, own->right)));
    if (own->left >= 0)
        hide_unless(own, eg_greater_equal(ahead, plus(zero, -own->left)));
}

static eg_expr scores_of(const struct attention *own)
{
    return eg_mul_const(grouped_product(own->q, eg_transpose(own->k, EG_AXES(0, 1, 3, 2))),
                        own->scale);
}

/* Stores every score, for a cap or for the fourth output. Returns the weights. */
static eg_expr compose_weights(struct call *call, const struct attention *own)
{
    eg_expr stages[4];
    stages[0] = scores_of(own);
    stages[1] =
        own->cap > 0
            ? eg_mul_const(eg_tanh(eg_div(stages[0], scalar_like(own->q, own->cap))), own->cap)
            : stages[0];
    stages[2] = own->has_bias
                    ? hidden_unless(eg_not_equal(own->bias, scalar_like(own->q, -INFINITY)),
                                    eg_add(stages[1], own->bias))
                    : stages[1];
    stages[3] = eg_softmax(stages[2], -1);
    set_output(call, SCORES, stages[integer_attribute(call, "qk_matmul_output_mode", 0) & 3]);
    return stages[3];
}

/* eg_attend's own causal window has the bits of the same mask, and skips what it hides. */
static eg_expr import_attention(struct call *call)
{
    struct attention own = {0};
    if (!read_operands(call, &own))
        return (eg_expr){0};
    read_mask(call, &own);
    const int64_t *sizes = own.scores.sizes;
    const bool is_capped = own.cap > 0, stores_scores = is_capped || wants_output(call, SCORES);
    eg_attend_options options = {.scale = own.scale};
    if (own.right == 0 && own.past == sizes[3] - sizes[2] && !has_input(call, LENGTHS) &&
        !stores_scores) {
        options.causal = true;
        options.window = own.left < sizes[3] ? own.left + 1 : 0;
    } else {
        hide_by_position(call, &own);
    }
    if (!succeeded(call, eg_expr_status(own.bias)) || has_failed(call))
        return (eg_expr){0};
    options.bias = own.has_bias ? &own.bias : NULL;

    const eg_expr weights = stores_scores ? compose_weights(call, &own) : own.q;
    const eg_expr q = own.scale == 0 ? eg_mul_const(own.q, 0) : own.q; /* 0 would be the default */
    const eg_expr y = is_capped ? grouped_product(weights, own.v)
                                : attend_by_head(call, q, own.k, own.v, options);
    if (input_shape(call, QUERIES).rank == 4 || eg_expr_status(y) != EG_OK)
        return y;
    const eg_shape shape = eg_shape_of(y);
    return reshape_item(
        eg_transpose(y, tokens_first(4)),
        EG_SHAPE(sizes[0], sizes[2], size_between(EG_SHAPE(sizes[1], shape.sizes[3]), 0, 2)));
}

/* Passes scores or weights through a subgraph, if the node has it. */
static eg_expr modified(struct call *call, const char *name, eg_expr x)
{
    const struct attribute *attribute = find_attribute(call->node->attributes, name);
    if (!attribute || !succeeded(call, eg_expr_status(x)))
        return x;
    const struct body *body = attribute->body;
    if (!body || body->inputs.count != 1 || body->outputs.count != 1)
        return refuse(call, "%s must be a graph of one input and one output", name);
    call->builder->values[body->inputs.items[0]] = plain_value(call->builder, x, EG_FLOAT32);
    if (!run_body(call->builder, body))
        return (eg_expr){0};
    const eg_expr y = value_expr(call, value_at(call->builder, body->outputs.items[0]));
    return eg_shape_equal(eg_batched(eg_shape_of(y), 1), eg_batched(eg_shape_of(x), 1))
               ? y
               : refuse(call, "%s changes the shape of its input", name);
}

static eg_expr import_flex_attention(struct call *call)
{
    struct attention own = {0};
    if (call->input_count != 3)
        return refuse(call, "it must have three inputs");
    if (!read_operands(call, &own))
        return (eg_expr){0};
    if (!has_attribute(call, "score_mod") && !has_attribute(call, "prob_mod") && own.scale != 0)
        return attend_by_head(call, own.q, own.k, own.v, (eg_attend_options){.scale = own.scale});
    const eg_expr weights = eg_softmax(modified(call, "score_mod", scores_of(&own)), -1);
    return grouped_product(modified(call, "prob_mod", weights), own.v);
}

static eg_expr import_rotary(struct call *call)
{
    enum { COSINES = 1, SINES, POSITIONS };
    const eg_expr x = by_token(call, 0, "num_heads");
    eg_expr halves[] = {input(call, COSINES), input(call, SINES)};
    for (int i = 0; i < 2 && has_input(call, POSITIONS); i++)
        halves[i] = eg_take(halves[i], 0, input(call, POSITIONS));
    const eg_expr table = eg_stack(halves, 2, -2);
    if (!succeeded(call, eg_expr_status(x)) || !succeeded(call, eg_expr_status(table)))
        return (eg_expr){0};
    const int64_t given = integer_attribute(call, "rotary_embedding_dim", 0);
    const int64_t turned = given ? given : eg_shape_of(x).sizes[3];
    if (rank_of(table) != 4 || turned % 2 != 0 || eg_shape_of(table).sizes[3] != turned / 2)
        return refuse(call, "its tokens' cosines have shape %s, but %" PRId64 " elements turn",
                      eg_shape_text(eg_shape_of(halves[0])).chars, turned);
    const bool is_interleaved = integer_attribute(call, "interleaved", 0);
    eg_shape shape = eg_shape_of(x);
    shape.batch = shape.batch == 1 ? eg_shape_of(table).batch : shape.batch;
    const eg_expr y = eg_rotary(eg_broadcast(x, shape), table,
                                is_interleaved ? EG_ROTARY_INTERLEAVED : EG_ROTARY_HALVES);
    return input_shape(call, 0).rank == 4 ? from_order(call, y, tokens_first(4))
                                          : reshape_item(y, input_shape(call, 0));
}

const struct importer attention_importers[] = {
    {"Attention", 23, import_attention,
     .attributes =
         "is_causal kv_num_heads left_window_size q_num_heads qk_matmul_output_mode=0|1|2|3 "
         "right_window_size scale softcap softmax_precision"},
    {"RotaryEmbedding", 23, import_rotary, "interleaved num_heads rotary_embedding_dim",
     .fixed_inputs = INPUT(1) | INPUT(2)},
    {"ai.onnx.preview.FlexAttention", 1, import_flex_attention,
     "prob_mod scale score_mod softmax_precision", .flags = NEVER_FOLDED},
    {0},
};
