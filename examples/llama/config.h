/* A model's config.json. */
#ifndef LLAMA_CONFIG_H
#define LLAMA_CONFIG_H

#include <equigrad/equigrad.h>

enum { MAX_VOCABULARY = 1 << 24, MAX_LENGTH = 1 << 24, MAX_END_TOKENS = 64 };

enum activation { SILU, GELU, GELU_TANH, RELU };

/* How the rotary frequencies are stretched for a longer context than that of the first training. */
struct rope {
    enum { ROPE_PLAIN, ROPE_LINEAR, ROPE_LLAMA3, ROPE_YARN } kind;
    double base, factor, first_context;
    double low, high; /* the turns in that context between which the stretching fades */
    double attention_factor, mscale, mscale_all; /* YaRN's; 0 if not given */
    bool truncates;
};

struct config {
    int64_t vocabulary, width, inner_width, layers, heads, kv_heads, head_size, context;
    enum activation activation;
    float epsilon;
    bool is_tied, has_attention_bias, has_mlp_bias, has_dropout;
    struct rope rope;
    eg_type type;        /* of random weights */
    float deviation;     /* likewise */
    int32_t start_token; /* what comes before a text that has nothing before it */
    int32_t end_tokens[2 * MAX_END_TOKENS];
    size_t end_token_count;
};

/* Missing keys have the defaults of Hugging Face's transformers. */
struct config read_config(const char *folder);

#endif
