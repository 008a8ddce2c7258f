/* The pre-tokenizer, which cuts a text into the words within which tokens merge. */
#ifndef LLAMA_SPLITTER_H
#define LLAMA_SPLITTER_H

#include "bpe.h"

struct splitter;

/* From the "pre_tokenizer" of a tokenizer.json. */
struct splitter *read_splitter(struct json description);
void free_splitter(struct splitter *splitter);

/* Calls encode_word for each word of valid UTF-8. If `is_exact`, no byte is added or dropped. */
void encode_words(struct splitter *splitter, const struct bpe *bpe, struct text text, bool is_exact,
                  struct tokens *tokens);

#endif
