/* Turns a model's predictions into the weights of an arithmetic coder. */
#include "codec.h"

#include "bpe.h"
#include "decoder.h"
#include "support/program.h"

#include <stdlib.h>
#include <string.h>

enum kind { TOKEN, BYTE, END, KINDS };

struct codec {
    const struct llama *llama;
    struct coder *coder;
    uint32_t kinds[KINDS], bytes[256]; /* weights that follow what has been seen */

    eg_kv_cache *cache;
    int32_t *window; /* the start token, then the latest others */
    int64_t length, context;

    struct decoder decoder; /* for decoding, where each token is a step */
    eg_expr states;         /* of an encoder's last pass, whose rows before `row` have been used */
    int64_t row, rows;
    float *probabilities;
    uint32_t *weights;
};

static size_t take_probabilities(eg_expr logits, eg_random *random, const void *context,
                                 eg_expr *results)
{
    (void)random, (void)context;
    *results = eg_softmax(logits, -1);
    return 1;
}

struct codec *new_codec(const struct llama *llama, struct coder *coder, int64_t context)
{
    const size_t width = (size_t)llama->config.vocabulary;
    const size_t rows = coder->output ? (size_t)llama->logit_rows : 1;
    struct codec *codec = resize(NULL, 1, sizeof *codec);
    *codec = (struct codec){.llama = llama,
                            .coder = coder,
                            .kinds = {[TOKEN] = 16, [BYTE] = 1, [END] = 1},
                            .cache = new_cache(llama, context),
                            .window = resize(NULL, (size_t)context + 1, sizeof(int32_t)),
                            .length = 1,
                            .context = context,
                            .probabilities = resize(NULL, rows * width, sizeof(float)),
                            .weights = resize(NULL, width, sizeof(uint32_t))};
    codec->decoder = (struct decoder){llama, codec->cache, .read_logits = take_probabilities};
    codec->window[0] = llama->config.start_token;
    for (int i = 0; i < 256; i++)
        codec->bytes[i] = 4;
    return codec;
}

void free_codec(struct codec *codec)
{
    close_decoder(&codec->decoder);
    eg_kv_cache_free(codec->cache);
    free(codec->window);
    free(codec->probabilities);
    free(codec->weights);
    free(codec);
}

/* Codes a symbol, and makes it likelier. */
static size_t code_and_learn(struct coder *coder, uint32_t *weights, size_t count, size_t symbol)
{
    symbol = code_symbol(coder, weights, count, symbol);
    weights[symbol] += 4;
    if (weights[symbol] > 1 << 13)
        for (size_t i = 0; i < count; i++)
            weights[i] -= weights[i] / 2;
    return symbol;
}

/* Starts a full window again, from its last eighth. */
static void slide(struct codec *codec)
{
    const int64_t kept = (codec->context + 7) / 8;
    memmove(codec->window + 1, codec->window + codec->length - kept,
            (size_t)kept * sizeof(int32_t));
    codec->length = 1 + kept;
    must(eg_kv_cache_cut(codec->cache, 0));
    (void)feed(codec->llama, codec->cache, codec->window, kept);
}

/* Runs the pass that predicts the next token, and as many more of those `coming` as fit. */
static void predict(struct codec *codec, const int32_t *coming, size_t count)
{
    if (codec->length > codec->context)
        slide(codec);
    const int64_t start = codec->length - 1;
    const int64_t most = smaller(codec->llama->options.step, codec->context - start);
    int64_t known = 0;
    for (size_t i = 0; i < count && known < most; i++)
        if (coming[i] >= 0)
            codec->window[codec->length + known++] = coming[i];
    const eg_kv_span span = {codec->cache, start, known};
    codec->states = states_of(codec->llama, codec->window + start, &span, 1, 0);
    codec->rows = span.count;
    codec->row = 0;
}

static const float *probabilities_to_encode(struct codec *codec, const int32_t *coming,
                                            size_t count)
{
    const struct llama *llama = codec->llama;
    if (codec->row == codec->rows)
        predict(codec, coming, count);
    if (codec->row % llama->logit_rows == 0) {
        eg_expr rows = eg_softmax(some_logits_of(llama, codec->states, codec->row), -1);
        must(eg_read(rows, codec->probabilities, eg_count_of(rows)));
    }
    return codec->probabilities + codec->row++ % llama->logit_rows * llama->config.vocabulary;
}

static const float *probabilities_to_decode(struct codec *codec)
{
    if (codec->length > codec->context)
        slide(codec);
    decode(&codec->decoder, &codec->window[codec->length - 1], 1);
    read_result(&codec->decoder, 0, codec->probabilities, (size_t)codec->llama->config.vocabulary);
    return codec->probabilities;
}

static int32_t code_token(struct codec *codec, const int32_t *coming, size_t count)
{
    const float *p =
        count ? probabilities_to_encode(codec, coming, count) : probabilities_to_decode(codec);

    /* Every token can be coded, even if its probability is 0 or NaN. */
    const int64_t width = codec->llama->config.vocabulary;
    for (int64_t i = 0; i < width; i++)
        codec->weights[i] = (uint32_t)(1 + (int32_t)(p[i] > 0 ? p[i] * 0x1p30F : 0));
    const size_t token =
        code_symbol(codec->coder, codec->weights, (size_t)width, count ? (size_t)*coming : 0);
    return codec->window[codec->length++] = (int32_t)token;
}

/* The model never sees an escaped byte. A decoder has no symbols coming. */
static int32_t code(struct codec *codec, const int32_t *coming, size_t count)
{
    const int32_t given = count ? *coming : 0;
    const enum kind given_kind = given == END_OF_STREAM ? END : given < 0 ? BYTE : TOKEN;
    const size_t kind = code_and_learn(codec->coder, codec->kinds, KINDS, given_kind);
    if (kind == BYTE)
        return escaped(
            (int32_t)code_and_learn(codec->coder, codec->bytes, 256, (uint8_t)escaped(given)));
    return kind == END ? END_OF_STREAM : code_token(codec, coming, count);
}

void encode_symbol(struct codec *codec, const int32_t *symbols, size_t count)
{
    (void)code(codec, symbols, count);
}

int32_t decode_symbol(struct codec *codec)
{
    return code(codec, NULL, 0);
}
