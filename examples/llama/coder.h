/* An arithmetic coder, in integers alone. Encoding and decoding are one call, so that a program
 * that does both has one path through its model. */
#ifndef LLAMA_CODER_H
#define LLAMA_CODER_H

#include "files.h"

struct coder {
    uint64_t low, high; /* the interval that the symbols so far have left, both ends included */
    uint64_t bits;      /* written or read so far */

    struct output *output; /* NULL in a decoder */
    uint64_t undecided;    /* bits that will be the opposite of the next */
    uint8_t byte;

    struct text input;
    uint64_t code; /* the input's bits at the interval's scale */
};

struct coder new_encoder(struct output *output);
struct coder new_decoder(struct text input);

/* Codes one of `count` symbols, at most 2^25, each as likely as its weight, which is at least 1.
 * An encoder writes `symbol`, and a decoder ignores it. Both return the symbol. */
size_t code_symbol(struct coder *coder, const uint32_t *weights, size_t count, size_t symbol);

void finish_encoding(struct coder *coder);

/* Whether a decoder has used more than its input, which one that follows its encoder never does. */
bool has_overrun(const struct coder *coder);

#endif
