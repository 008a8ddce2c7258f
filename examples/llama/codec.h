/* Codes a stream of tokens and escaped bytes with a model's predictions. An encoder knows the
 * tokens to come, and predicts them in whole passes; a decoder goes token by token. That works
 * because both get the same bits. */
#ifndef LLAMA_CODEC_H
#define LLAMA_CODEC_H

#include "coder.h"
#include "model.h"

enum { END_OF_STREAM = INT32_MAX };

struct codec;

/* The model sees up to `context` tokens, which is at least 2. */
struct codec *new_codec(const struct llama *llama, struct coder *coder, int64_t context);
void free_codec(struct codec *codec);

/* A symbol is a token, an escaped byte or END_OF_STREAM. */
void encode_symbol(struct codec *codec, const int32_t *symbols, size_t count); /* the first */
int32_t decode_symbol(struct codec *codec);

#endif
