/* A byte-level BPE tokenizer, from a folder's tokenizer.json. */
#ifndef LLAMA_TOKENIZER_H
#define LLAMA_TOKENIZER_H

#include "splitter.h"

/* Tokens that are found in the text before it is cut into words, sorted by their bytes. */
struct added_tokens {
    struct added_token {
        char *bytes;
        size_t size;
        int32_t id;
        bool strips_left, strips_right;
    } * items;
    size_t count;
};

struct tokenizer {
    struct bpe *bpe;
    struct splitter *splitter;
    bool normalizes;
    struct added_tokens added, added_after_normalizing;
    struct tokens prefix, suffix; /* what the post-processor puts around a text */
};

struct tokenizer read_tokenizer(const char *folder);
void free_tokenizer(struct tokenizer *tokenizer);

/* The ids that Hugging Face's tokenizers gives. The text must be UTF-8; `name` is for the error. */
struct tokens encode(const struct tokenizer *tokenizer, struct text text, const char *name);

/* The same for a file of prose, without a byte-order mark, and with CRLF read as LF. */
struct tokens encode_document(const struct tokenizer *tokenizer, const char *path);

/* Ids below `limit` and escaped bytes, whose bytes together are exactly the text, of any kind. */
struct tokens encode_exactly(const struct tokenizer *tokenizer, struct text text, int64_t limit);

#endif
