/* Byte-pair encoding: a vocabulary, and the merges that turn a word's bytes into its tokens. */
#ifndef LLAMA_BPE_H
#define LLAMA_BPE_H

#include "json.h"

/* A list of ids. In an exact encoding, an id below 0 is a byte that has no token. */
struct tokens {
    int32_t *ids;
    size_t count;
};

void add_token(struct tokens *tokens, int32_t id);

/* A byte's id, and such an id's byte. */
static inline int32_t escaped(int32_t byte)
{
    return -1 - byte;
}

struct bpe;

/* From the "model" of a tokenizer.json. */
struct bpe *read_bpe(struct json model);
void free_bpe(struct bpe *bpe);

/* Gives an id its bytes, unless it has some. Encoding never gives such a token. */
void define_token(struct bpe *bpe, int32_t id, struct text bytes);

/* Empty for an id that has none. */
struct text bytes_of_token(const struct bpe *bpe, int32_t id);

/* Adds a word's tokens. A byte that has none is escaped if `is_exact`; otherwise it becomes the
 * unknown token, or is dropped if there is none. */
void encode_word(const struct bpe *bpe, struct text text, bool is_exact, struct tokens *tokens);

#endif
