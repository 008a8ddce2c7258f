/* A model of the Llama architecture: its weights (weights.c), and its passes (model.c). */
#ifndef LLAMA_MODEL_H
#define LLAMA_MODEL_H

#include "config.h"

#define WEIGHT_CHOICES "stored|f32|q8|q4"
#define ACTIVATION_CHOICES "f32|int8"
#define CACHE_CHOICES "f32|bf16|f16|q8|q4"

enum { STORED_WEIGHTS, F32_WEIGHTS, Q8_WEIGHTS, Q4_WEIGHTS };
enum { F32_ACTIVATIONS, INT8_ACTIVATIONS };

struct options {
    int64_t weights, activations, cache; /* places in the lists above */
    int64_t step;                        /* the most tokens of a sequence in one pass */
    bool is_random;                      /* seeded random weights take the place of the folder's */
};

/* x W^T + bias + x A^T B^T, where A and B are a LoRA adapter. All but W may be NULL. */
struct linear {
    eg_parameter *weight, *bias, *a, *b;
};

enum projection { QUERY, KEY, VALUE, MIX, GATE, UP, DOWN, PROJECTIONS };

struct layer {
    eg_parameter *attention_norm, *mlp_norm;
    struct linear linears[PROJECTIONS];
};

struct llama {
    struct config config;
    struct options options;
    eg_device *device;
    eg_graph *graph; /* holds one pass at a time */
    eg_model *weights, *adapters;
    eg_parameter *embedding, *norm;
    struct linear output;
    struct layer *layers;
    float *frequencies, rotary_scale;
    int64_t logit_rows; /* the most tokens whose logits are held at once */
    bool recomputes;    /* each layer's activations, in the backward pass */
};

struct llama open_llama(const char *folder, struct options options);
void close_llama(struct llama *llama);

/* Gives new adapters to the projections whose bits, 1 << QUERY and so on, are set. */
void add_adapters(struct llama *llama, int64_t rank, unsigned projections, uint64_t seed);

/* A hash of the architecture and the weights' values, whatever their types and files. */
uint64_t identity_of(const struct llama *llama);

/* Sets the rotary frequencies and their scale. */
void find_frequencies(struct llama *llama);

/* f(x), where f is an op such as eg_log. The C library's functions differ between machines. */
float apply(const struct llama *llama, eg_expr (*f)(eg_expr), double x);

/* Fails if a token is not in the vocabulary. */
void check_tokens(const struct llama *llama, const int32_t *tokens, size_t count);

/* Warns of a sequence that is longer than those on which the model was trained. */
void check_length(const struct llama *llama, int64_t length);

eg_kv_cache *new_cache(const struct llama *llama, int64_t capacity);

/* Starts a new pass, over the tokens of `n` spans, which lie one after another. Returns the final
 * states, {tokens, width}, of the tokens from number `first` on. Spans without a cache are whole
 * sequences of one length. */
eg_expr states_of(const struct llama *llama, const int32_t *tokens, const eg_kv_span *spans,
                  size_t n, int64_t first);

/* Builds those states from indices that are in the graph, and computes nothing. */
eg_expr build_states(const struct llama *llama, eg_expr tokens, eg_expr positions,
                     const eg_kv_span *spans, size_t n, int64_t first);

/* Adds at least one token to a sequence, a step at a time. Returns the last one's state. */
eg_expr feed(const struct llama *llama, eg_kv_cache *cache, const int32_t *tokens, int64_t count);

/* The logits, {tokens, vocabulary}, of all the states; or of the next `logit_rows` of them. */
eg_expr logits_of(const struct llama *llama, eg_expr states);
eg_expr some_logits_of(const struct llama *llama, eg_expr states, int64_t first);

static inline int64_t rows_of(eg_expr x)
{
    return eg_shape_of(x).sizes[0];
}

static inline int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

#endif
