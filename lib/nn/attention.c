/* Multi-head attention.
 *
 * In a product, a weight of 0 times an infinity is NaN. A masked row could thus corrupt outputs
 * that cannot see it, and outputs that the loss never reads could corrupt gradients. So
 * non-finite values are zeroed before they meet such weights, and tracked apart as a "taint": a
 * NaN that is added to only the rows that see them. */
#include "ops/attention.h"
#include "nn/layer.h"
#include "ops/product.h"
#include "ops/reductions.h"

#include <math.h>

enum { QUERY, KEY, VALUE, OUTPUT, PROJECTIONS };

struct eg_attention {
    struct layer_base base; /* `inputs` is the memory's width */
    const eg_layer *projections[PROJECTIONS];
    int64_t heads;
    float scale, dropout;
    bool is_causal;
};

static eg_status check_heads(int64_t width, int64_t heads)
{
    TRY(check_size("width", width));
    TRY(check_size("heads", heads));
    if (width % heads != 0)
        return FAIL(EG_INVALID_ARGUMENT, "%" PRId64 " heads do not divide a width of %" PRId64,
                    heads, width);
    return EG_OK;
}

eg_attention *eg_model_add_attention(eg_model *model, const char *name, int64_t width,
                                     int64_t heads, const eg_attention_options *options)
{
    static const char call[] = "model_add_attention";
    static const char *const names[PROJECTIONS] = {"query", "key", "value", "output"};
    eg_attention_options chosen = {0};
    if (!model)
        return NULL;
    REQUIRE_OF_LAYER(model, call, READ_OPTIONS(options, &chosen, memory_width));
    const int64_t memory_width = chosen.memory_width ? chosen.memory_width : width;
    REQUIRE_OF_LAYER(model, call, check_heads(width, heads));
    REQUIRE_OF_LAYER(model, call, check_size("options.memory_width", memory_width));
    REQUIRE_OF_LAYER(model, call, check_probability("options.dropout", chosen.dropout));

    eg_attention *attention = add_layer(model, name, sizeof *attention, memory_width, width);
    if (!attention)
        return NULL;
    attention->heads = heads;
    attention->scale = default_attention_scale(width / heads);
    attention->dropout = chosen.dropout;
    attention->is_causal = chosen.causal;
    const eg_layer_options linear = {sizeof linear, .no_bias = chosen.no_bias};
    for (int i = 0; i < PROJECTIONS; i++) {
        const int64_t inputs = i == KEY || i == VALUE ? memory_width : width;
        attention->projections[i] =
            eg_model_add_linear(attention->base.model, names[i], inputs, width, &linear);
        if (!attention->projections[i])
            return NULL;
    }
    const bool is_recorded = record_option(&attention->base, "heads", (float)heads) &&
                             record_option(&attention->base, "causal", chosen.causal);
    return is_recorded ? attention : NULL;
}

/* The value of a times the transpose of b, with the gradient of the same product of `finite_a`
 * and `finite_b`. */
static eg_expr product_as(eg_expr a, eg_expr b, eg_expr finite_a, eg_expr finite_b)
{
    static const struct op op = CUSTOM_GRADIENT_OP("matmul", unchanged_gradient);
    eg_expr value = matmul_transposed(a, false, b, true);
    eg_expr of_finite = matmul_transposed(finite_a, false, finite_b, true);
    return custom_gradient(&op, value, of_finite, 0, 0);
}

static eg_expr projected(const eg_attention *attention, int which, eg_expr x)
{
    const eg_layer *layer = attention->projections[which];
    eg_expr weight = use_in_graph_of(x, layer->weight);
    return plus_bias(product_as(x, weight, finite_part(x), weight), layer->bias);
}

/* Gives a NaN gradient to a non-finite output that the loss reads, so that the fault is not
 * hidden. */
static eg_expr output_gradient(const struct backward_step *step)
{
    return mul_no_nan(step->upstream, eg_add_const(taint_of(step->result), 1));
}

/* Projects x from {length, inputs} to {length, heads, width / heads}. */
static eg_expr split_heads(const eg_attention *attention, int which, eg_expr x)
{
    const eg_shape *own = expr_shape(x);
    const eg_shape split = eg_batched(
        EG_SHAPE(own->sizes[0], attention->heads, attention->base.outputs / attention->heads),
        own->batch);
    return eg_reshape(projected(attention, which, x), split);
}

/* Swaps the axes of the tokens and the heads. */
static eg_expr turned(eg_expr x)
{
    return eg_transpose(x, EG_AXES(1, 0, 2));
}

static eg_expr masked_scores(eg_expr mask, eg_expr scores)
{
    return scores.graph_ ? eg_where(mask, scores, eg_constant(scores.graph_, EG_SCALAR, -INFINITY))
                         : scores;
}

/* eg_attend with dropout, which has a number for each weight, so the weights are stored too. */
static eg_expr attend_with_dropout(const eg_attention *attention, eg_expr q, eg_expr k, eg_expr v,
                                   const eg_expr *mask, eg_random *random)
{
    REQUIRE_LIVE("attention_apply", q, k, v);
    const int64_t queries = expr_shape(q)->sizes[0], keys = expr_shape(k)->sizes[0];
    const struct attention_layout causal = {
        .queries = queries, .keys = keys, .first_seen = -queries, .end_seen = keys - queries + 1};
    eg_expr scaled = eg_mul_const(turned(q), attention->scale), by_head = turned(k);
    eg_expr scores = product_as(scaled, by_head, finite_part(scaled), finite_part(by_head));
    if (attention->is_causal)
        scores = masked_scores(seen_by_position(q.graph_, &causal), scores);
    if (mask)
        scores = masked_scores(*mask, scores);

    /* The maximum of a query's scores is NaN if any that it sees is. */
    const dim_set row = dim_bit(3);
    eg_expr peaks = with_kept_dims(max_over(scores, row), row, scores);
    eg_expr taint = eg_stop_gradient(gap(peaks, peaks));
    eg_expr weights = eg_softmax(untainted(scores, taint), -1);
    weights = eg_dropout(weights, attention->dropout, EG_NO_AXES, random);
    return turned(eg_sub(eg_matmul(weights, finite_part(turned(v))), taint));
}

static eg_expr apply(const eg_attention *attention, eg_expr queries, eg_expr memory,
                     const eg_expr *mask, eg_random *random)
{
    static const struct op output_op = CUSTOM_GRADIENT_OP("attention", output_gradient);
    const dim_set row = dim_bit(3);
    eg_expr q = split_heads(attention, QUERY, queries), v = split_heads(attention, VALUE, memory);
    /* A key inherits the taint of its value. */
    eg_expr k = eg_sub(split_heads(attention, KEY, memory),
                       with_kept_dims(sum_over(taint_of(v), row), row, v));
    const eg_attend_options options = {sizeof options, .causal = attention->is_causal,
                                       .mask = mask};
    eg_expr mixed = random && attention->dropout > 0
                        ? attend_with_dropout(attention, q, k, v, mask, random)
                        : eg_attend(q, k, v, &options);
    if (!mixed.graph_)
        return mixed;
    const eg_shape *own = expr_shape(mixed);
    const eg_shape joined =
        eg_batched(EG_SHAPE(own->sizes[0], attention->base.outputs), own->batch);
    eg_expr output = projected(attention, OUTPUT, eg_reshape(mixed, joined));
    return custom_gradient(&output_op, output, output, 0, 0);
}

static eg_status check_sequence(const char *name, eg_expr x, int64_t width, eg_expr like)
{
    TRY(check_vectors(name, x, width, like));
    if (expr_shape(x)->rank != 2)
        return FAIL(EG_INVALID_ARGUMENT, "%s has shape %s, but must be {length,%" PRId64 "}", name,
                    SHAPE_TEXT(expr_shape(x)), width);
    return EG_OK;
}

static eg_status check_operands(const eg_attention *attention, eg_expr queries, eg_expr memory,
                                const eg_expr *mask)
{
    TRY(check_sequence("queries", queries, attention->base.outputs, queries));
    TRY(check_sequence("memory", memory, attention->base.inputs, queries));
    const eg_shape *of_queries = expr_shape(queries), *of_memory = expr_shape(memory);
    if (of_queries->batch != of_memory->batch && of_queries->batch != 1 && of_memory->batch != 1)
        return FAIL(EG_INVALID_ARGUMENT, "queries has shape %s and memory has %s, another batch",
                    SHAPE_TEXT(of_queries), SHAPE_TEXT(of_memory));
    if (!mask)
        return EG_OK;

    TRY(check_operand("mask", *mask, queries));
    const eg_shape scores =
        eg_batched(EG_SHAPE(attention->heads, of_queries->sizes[0], of_memory->sizes[0]),
                   of_queries->batch == 1 ? of_memory->batch : of_queries->batch);
    eg_shape both;
    if (shape_broadcast(expr_shape(*mask), &scores, &both) != EG_OK ||
        !eg_shape_equal(eg_batched(both, scores.batch), scores))
        return FAIL(EG_INVALID_ARGUMENT, "mask has shape %s, which does not stretch to %s",
                    SHAPE_TEXT(expr_shape(*mask)), SHAPE_TEXT(&scores));
    return EG_OK;
}

eg_expr eg_attention_apply(const eg_attention *attention, eg_expr queries, eg_expr memory,
                           const eg_expr *mask, eg_random *random)
{
    static const char call[] = "attention_apply";
    const eg_expr operands[] = {queries, memory, mask ? *mask : queries};
    if (expr_is_error(queries) || expr_is_error(memory) || expr_is_error(operands[2]))
        return reject_listed(call, 3, operands, "queries, memory, mask");
    if (!attention)
        return reject_no_layer(call);
    eg_status status = check_operands(attention, queries, memory, mask);
    if (status != EG_OK)
        return reject_in(call, &attention->base, status);
    return layer_result(call, &attention->base, apply(attention, queries, memory, mask, random));
}
