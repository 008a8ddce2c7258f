/* BERT's tokenizer. Words are split at spaces and punctuation, and then into the longest pieces
 * that the vocabulary has. A special token's name in the text, such as [SEP], is ordinary text. */
#ifndef EMBED_WORDPIECE_H
#define EMBED_WORDPIECE_H

#include "json.h"

struct wordpiece {
    json_t *ids; /* an object that maps each piece to its id */
    int32_t unknown, first, last;
    bool lowers_case, strips_accents, splits_ideographs;
};

/* Reads the folder's tokenizer.json, or else its vocab.txt and tokenizer_config.json. */
struct wordpiece read_wordpiece(const char *folder);
void free_wordpiece(struct wordpiece *tokenizer);

struct sentence {
    int32_t *ids;
    size_t count;
};

/* Gives [CLS], the pieces and [SEP], with the pieces cut short to make `most` ids in all, which is
 * 2 or more. The caller frees the ids, which are NULL if the text is not UTF-8. */
struct sentence encode_sentence(const struct wordpiece *tokenizer, struct text text, size_t most);

#endif
