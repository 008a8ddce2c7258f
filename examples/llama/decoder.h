/* Decoding. The step for one token is recorded once, as a plan, and then replayed. */
#ifndef LLAMA_DECODER_H
#define LLAMA_DECODER_H

#include "model.h"

enum { MOST_RESULTS = 2 };

/* Builds what a caller wants of a token's logits, and returns the number of results. */
typedef size_t logit_reader(eg_expr logits, eg_random *random, const void *context,
                            eg_expr *results);

/* The caller sets the first five fields, and zeroes the others. */
struct decoder {
    const struct llama *llama;
    eg_kv_cache *cache;
    logit_reader *read_logits;
    const void *context;
    eg_random random;

    eg_plan *plan;
    bool has_recorded, has_replayed; /* the second is about the last step */
    eg_expr token, position, replayed[MOST_RESULTS], plain[MOST_RESULTS];
};

/* Adds tokens to the cache, and computes the last one's results. */
void decode(struct decoder *decoder, const int32_t *tokens, int64_t count);

void read_result(const struct decoder *decoder, size_t which, float *out, size_t count);
int32_t read_index_result(const struct decoder *decoder, size_t which);

void close_decoder(const struct decoder *decoder);

#endif
