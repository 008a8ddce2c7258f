/* The commands between text and tokens: `generate` and `tokenize`. */
#include "commands.h"
#include "decoder.h"
#include "tokenizer.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

/* The first bytes of a character whose others are in the next token. */
struct printer {
    uint8_t bytes[4];
    ssize_t count;
};

static void drop_unfinished(struct printer *printer)
{
    if (printer->count > 0)
        (void)fputs("\uFFFD", stdout);
    printer->count = 0;
}

/* Prints whole characters, and U+FFFD for bytes that make none. */
static void print_token(struct printer *printer, struct text token)
{
    for (size_t i = 0; i < token.size; i++) {
        const uint8_t byte = (uint8_t)token.bytes[i];
        if ((byte & 0xc0) != 0x80 || printer->count == sizeof printer->bytes)
            drop_unfinished(printer);
        printer->bytes[printer->count++] = byte;
        int32_t character;
        if (utf8proc_iterate(printer->bytes, printer->count, &character) > 0) {
            (void)fwrite(printer->bytes, 1, (size_t)printer->count, stdout);
            printer->count = 0;
        }
    }
    if (fflush(stdout) != 0)
        fail("cannot write the output");
}

static bool ends_text(const struct config *config, int32_t token)
{
    for (size_t i = 0; i < config->end_token_count; i++)
        if (config->end_tokens[i] == token)
            return true;
    return false;
}

/* Feeds all of the prompt but its last step, and returns how many tokens that is. */
static int64_t read_ahead(const struct llama *llama, eg_kv_cache *cache, struct tokens prompt)
{
    const int64_t count = (int64_t)prompt.count, step = llama->options.step;
    int64_t done = 0;
    for (; count - done > step; done += step) {
        set_progress("reading the prompt", (double)done, (double)count);
        (void)feed(llama, cache, prompt.ids + done, step);
    }
    set_progress(NULL, 0, 0);
    return done;
}

struct sampling {
    int64_t top_k;
    double temperature, top_p;
};

enum { DRAWN_TOKEN, MEAN_LOGIT };

static size_t draw_token(eg_expr logits, eg_random *random, const void *context, eg_expr *results)
{
    const struct sampling *sampling = context;
    results[DRAWN_TOKEN] = eg_sample(logits, (float)sampling->temperature,
                                     smaller(sampling->top_k, (int64_t)eg_count_of(logits)),
                                     (float)sampling->top_p, random, 1);
    results[MEAN_LOGIT] = eg_mean(logits, EG_ALL_AXES);
    return 2;
}

void generate(void)
{
    int64_t count = 128, seed = 1;
    struct sampling sampling = {.top_k = 40, .temperature = 0.8, .top_p = 0.95};
    const struct setting settings[] = {
        {"count", "the most tokens to add", &count, .most = MAX_LENGTH},
        {"seed", "of the random draws", &seed, .most = 0x1p63},
        {"temperature", "0 always takes the likeliest token", .real = &sampling.temperature,
         .most = 1e6},
        {"top-k", "draw from so many of the likeliest tokens; 0 for all", &sampling.top_k,
         .most = 1e9},
        {"top-p", "and from the fewest of those that have this share", .real = &sampling.top_p,
         .most = 1},
        {0}};
    struct options options;
    char **operands = read_arguments(&options, settings);
    struct tokenizer tokenizer = read_tokenizer(operands[0]);
    const struct text text = {operands[1], strlen(operands[1])};
    struct tokens prompt = encode(&tokenizer, text, "the prompt");
    struct llama llama = open_llama(operands[0], options);
    if (prompt.count == 0)
        add_token(&prompt, llama.config.start_token);
    check_tokens(&llama, prompt.ids, prompt.count);
    const int64_t length = (int64_t)prompt.count;
    check_length(&llama, length + count - 1);

    eg_kv_cache *cache = new_cache(&llama, length + smaller(count, 4096));
    const int64_t ahead = read_ahead(&llama, cache, prompt);
    struct decoder decoder = {&llama, cache, draw_token, &sampling,
                              .random = {.seed = (uint64_t)seed}};
    struct printer printer = {0};
    print_token(&printer, text);
    int32_t token;
    for (int64_t i = 0; i < count; i++) {
        decode(&decoder, i == 0 ? prompt.ids + ahead : &token, i == 0 ? length - ahead : 1);
        token = read_index_result(&decoder, DRAWN_TOKEN);
        float mean;
        read_result(&decoder, MEAN_LOGIT, &mean, 1);
        if (!isfinite(mean))
            fail("the logits are not finite: the weights are damaged, or a narrow type overflows");
        if (ends_text(&llama.config, token))
            break;
        print_token(&printer, bytes_of_token(tokenizer.bpe, token));
    }
    print_token(&printer, (struct text){"\n", 1});

    close_decoder(&decoder);
    eg_kv_cache_free(cache);
    close_llama(&llama);
    free(prompt.ids);
    free_tokenizer(&tokenizer);
}

void tokenize(void)
{
    struct options options;
    char **operands = read_arguments(&options, NULL);
    struct tokenizer tokenizer = read_tokenizer(operands[0]);
    size_t size;
    char *bytes = read_file(operands[1], &size);
    const struct tokens tokens = encode(&tokenizer, (struct text){bytes, size}, operands[1]);
    for (size_t i = 0; i < tokens.count; i++)
        printf("%s%" PRId32, i ? "," : "", tokens.ids[i]);
    printf("\n");
    free(tokens.ids);
    free(bytes);
    free_tokenizer(&tokenizer);
}
