/* The forward pass. */
#include "model.h"

#include "support/program.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct pass {
    const struct llama *llama;
    const eg_kv_span *spans;
    size_t span_count;
    eg_expr rotations;
};

static eg_expr times_transposed(eg_expr x, eg_parameter *matrix)
{
    return eg_matmul(x, eg_transpose(eg_use(eg_graph_of(x), matrix), EG_AXES(1, 0)));
}

static eg_expr project(const struct llama *llama, const struct linear *linear, eg_expr x)
{
    eg_expr y = llama->options.activations == INT8_ACTIVATIONS
                    ? eg_integer_product(x, eg_use(llama->graph, linear->weight))
                    : times_transposed(x, linear->weight);
    if (linear->bias)
        y = eg_add(y, eg_use(llama->graph, linear->bias));
    if (linear->a)
        y = eg_add(y, times_transposed(times_transposed(x, linear->a), linear->b));
    return y;
}

static eg_expr normalize(const struct llama *llama, eg_parameter *gain, eg_expr x)
{
    return eg_rms_norm(x, eg_use(llama->graph, gain), llama->config.epsilon);
}

static eg_expr heads_of(const struct pass *pass, const struct linear *linear, eg_expr x)
{
    const eg_shape shape = EG_SHAPE(rows_of(x), -1, pass->llama->config.head_size);
    return eg_reshape(project(pass->llama, linear, x), shape);
}

/* {tokens, heads, size} as a batch of sequences of one length. */
static eg_expr as_batch(const struct pass *pass, eg_expr x)
{
    eg_shape shape = eg_shape_of(x);
    shape.sizes[0] = pass->spans->count;
    return eg_reshape(x, eg_batched(shape, (int64_t)pass->span_count));
}

static eg_expr attend(const struct pass *pass, int64_t number, eg_expr x)
{
    const struct config *config = &pass->llama->config;
    const struct linear *linears = pass->llama->layers[number].linears;
    const eg_attend_options causal = {.size = sizeof causal, .causal = true};
    eg_expr q = eg_rotary(heads_of(pass, &linears[QUERY], x), pass->rotations, EG_ROTARY_HALVES);
    eg_expr k = eg_rotary(heads_of(pass, &linears[KEY], x), pass->rotations, EG_ROTARY_HALVES);
    eg_expr v = heads_of(pass, &linears[VALUE], x);
    eg_expr y = pass->spans->cache
                    ? eg_attend_cached(q, k, v, pass->spans, pass->span_count, number, NULL)
                    : eg_attend(as_batch(pass, q), as_batch(pass, k), as_batch(pass, v), &causal);
    return eg_reshape(y, EG_SHAPE(rows_of(x), config->heads * config->head_size));
}

static eg_expr activate(enum activation activation, eg_expr x)
{
    return activation == SILU        ? eg_silu(x, 1)
           : activation == GELU      ? eg_gelu(x)
           : activation == GELU_TANH ? eg_gelu_tanh(x)
                                     : eg_relu(x);
}

static eg_expr rows_from(eg_expr x, int64_t first)
{
    return first == 0 ? x : eg_slice(x, 0, first, rows_of(x), 1);
}

/* The tokens before number `first` go no further than the attention. */
static eg_expr apply_layer(const struct pass *pass, int64_t number, eg_expr x, int64_t first)
{
    const struct llama *llama = pass->llama;
    const struct layer *layer = &llama->layers[number];
    eg_expr heard = attend(pass, number, normalize(llama, layer->attention_norm, x));
    x = eg_add(rows_from(x, first), project(llama, &layer->linears[MIX], rows_from(heard, first)));

    eg_expr normal = normalize(llama, layer->mlp_norm, x);
    eg_expr gate = project(llama, &layer->linears[GATE], normal);
    eg_expr up = project(llama, &layer->linears[UP], normal);
    eg_expr inner = eg_mul(activate(llama->config.activation, gate), up);
    return eg_add(x, project(llama, &layer->linears[DOWN], inner));
}

static eg_expr positions_of(eg_graph *graph, const eg_kv_span *spans, size_t n)
{
    int32_t *positions = NULL;
    size_t count = 0;
    for (const eg_kv_span *span = spans; span < spans + n; span++) {
        positions = resize(positions, count + (size_t)span->count, sizeof *positions);
        for (int64_t i = 0; i < span->count; i++)
            positions[count++] = (int32_t)(span->start + i);
    }
    eg_expr result = eg_input_indices(graph, EG_SHAPE(count), positions);
    free(positions);
    return result;
}

eg_expr build_states(const struct llama *llama, eg_expr tokens, eg_expr positions,
                     const eg_kv_span *spans, size_t n, int64_t first)
{
    const struct config *config = &llama->config;
    eg_graph *graph = llama->graph;
    eg_expr frequencies = eg_input(graph, EG_SHAPE(config->head_size / 2), llama->frequencies);
    struct pass pass = {llama, spans, n, eg_rotary_table(positions, frequencies)};
    if (llama->rotary_scale != 1)
        pass.rotations = eg_mul_const(pass.rotations, llama->rotary_scale);

    eg_expr x = eg_lookup(llama->embedding, tokens);
    for (int64_t i = 0; i < config->layers; i++) {
        const eg_mark start = eg_graph_checkpoint(graph);
        x = apply_layer(&pass, i, x, i == config->layers - 1 ? first : 0);
        if (llama->recomputes)
            x = eg_recompute(start, x);
    }
    return normalize(llama, llama->norm, x);
}

eg_expr states_of(const struct llama *llama, const int32_t *tokens, const eg_kv_span *spans,
                  size_t n, int64_t first)
{
    eg_graph_clear(llama->graph);
    eg_expr positions = positions_of(llama->graph, spans, n);
    eg_expr ids = eg_input_indices(llama->graph, eg_shape_of(positions), tokens);
    eg_expr x = build_states(llama, ids, positions, spans, n, first);
    must(spans->cache ? eg_eval(&x, 1) : eg_expr_status(x)); /* which fills the caches */
    return x;
}

eg_expr feed(const struct llama *llama, eg_kv_cache *cache, const int32_t *tokens, int64_t count)
{
    const int64_t start = eg_kv_cache_length(cache), step = llama->options.step;
    eg_expr last = {0};
    for (int64_t done = 0; done < count; done += step) {
        const eg_kv_span span = {cache, start + done, smaller(step, count - done)};
        last = states_of(llama, tokens + done, &span, 1, span.count - 1);
    }
    return last;
}

eg_expr logits_of(const struct llama *llama, eg_expr states)
{
    return project(llama, &llama->output, states);
}

eg_expr some_logits_of(const struct llama *llama, eg_expr states, int64_t first)
{
    const int64_t end = smaller(first + llama->logit_rows, rows_of(states));
    return logits_of(llama, eg_slice(states, 0, first, end, 1));
}

eg_kv_cache *new_cache(const struct llama *llama, int64_t capacity)
{
    static const eg_type types[] = {EG_FLOAT32, EG_BFLOAT16, EG_FLOAT16, EG_Q8, EG_Q4};
    eg_kv_cache *cache;
    must(eg_kv_cache_new(llama->device, llama->config.layers, types[llama->options.cache], capacity,
                         &cache));
    return cache;
}

void check_tokens(const struct llama *llama, const int32_t *tokens, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (tokens[i] >= llama->config.vocabulary)
            fail("token %" PRId32 " is not in the model's vocabulary: vocab_size is %" PRId64,
                 tokens[i], llama->config.vocabulary);
}

void check_length(const struct llama *llama, int64_t length)
{
    if (length > llama->config.context)
        (void)fprintf(stderr,
                      "warning: the sequence is longer than max_position_embeddings, %" PRId64
                      ", so the model may predict badly\n",
                      llama->config.context);
}
