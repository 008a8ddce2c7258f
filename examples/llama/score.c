/* The commands that look at given tokens: `score` and `perplexity`. */
#include "commands.h"
#include "tokenizer.h"

#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct sequence {
    struct tokens tokens;
    eg_kv_cache *cache;
    int64_t first_row, done; /* its place in the output, and how many of its rows are there */
    uint64_t hash;
};

struct scoring {
    struct output output;
    int64_t next_row; /* at which the output stands */
    struct llama llama;
    struct sequence *sequences;
    size_t count;
};

static struct tokens read_ids(const char *list)
{
    struct tokens tokens = {0};
    for (char *end = NULL; !end || *end; list = end + 1) {
        list += strspn(list, " ");
        const long long id = strtoll(list, &end, 10);
        end += strspn(end, " \r\n");
        if (!isdigit((unsigned char)*list) || id > INT32_MAX || (*end && *end != ','))
            fail("--tokens needs ids separated by commas, such as 1,2,3, but has \"%.20s\"", list);
        add_token(&tokens, (int32_t)id);
    }
    return tokens;
}

static void record_row(struct scoring *scoring, struct sequence *sequence, const float *logits)
{
    const int64_t row = sequence->first_row + sequence->done++;
    const size_t size = (size_t)scoring->llama.config.vocabulary * sizeof *logits;
    sequence->hash = XXH3_64bits_withSeed(logits, size, sequence->hash);
    struct output *output = &scoring->output;
    if (!output->file)
        return;
    const off_t gap = (row - scoring->next_row) * (off_t)size;
    if (gap != 0 && (fcntl(fileno(output->file), F_GETFL) & O_APPEND ||
                     fseeko(output->file, gap, SEEK_CUR) != 0))
        fail("sequences that take several passes are written out of order, which %s does not allow",
             output->path.chars);
    write_output(output, logits, size);
    scoring->next_row = row + 1;
}

/* Takes the next step of each sequence that has tokens left, in one pass. Returns its tokens. */
static int64_t score_step(struct scoring *scoring)
{
    const struct llama *llama = &scoring->llama;
    eg_kv_span *spans = resize(NULL, scoring->count, sizeof *spans);
    struct tokens tokens = {0}, owners = {0};
    size_t span_count = 0;
    for (size_t i = 0; i < scoring->count; i++) {
        const struct sequence *s = &scoring->sequences[i];
        const int64_t count = smaller(llama->options.step, (int64_t)s->tokens.count - s->done);
        if (count > 0)
            spans[span_count++] = (eg_kv_span){s->cache, s->done, count};
        for (int64_t j = 0; j < count; j++) {
            add_token(&tokens, s->tokens.ids[s->done + j]);
            add_token(&owners, (int32_t)i);
        }
    }

    eg_expr states = states_of(llama, tokens.ids, spans, span_count, 0);
    const int64_t width = llama->config.vocabulary, rows = (int64_t)owners.count;
    float *logits =
        resize(NULL, (size_t)(smaller(rows, llama->logit_rows) * width), sizeof *logits);
    for (int64_t row = 0; row < rows; row++) {
        if (row % llama->logit_rows == 0) {
            eg_expr part = some_logits_of(llama, states, row);
            must(eg_read(part, logits, eg_count_of(part)));
        }
        record_row(scoring, &scoring->sequences[owners.ids[row]],
                   logits + row % llama->logit_rows * width);
    }
    free(logits);
    free(owners.ids);
    free(tokens.ids);
    free(spans);
    return rows;
}

void score(void)
{
    struct texts lists = {0};
    const char *path = NULL;
    const struct setting settings[] = {
        {"tokens", "a sequence; several of these run as one batch", .texts = &lists,
         .value = "1,2,3"},
        {"logits", "write raw float32, {tokens, vocabulary}, rather than print hashes",
         .path = &path},
        {0}};
    struct options options;
    char **operands = read_arguments(&options, settings);
    if (lists.count == 0)
        fail("--tokens is missing");
    struct scoring scoring = {.sequences = resize(NULL, lists.count, sizeof(struct sequence)),
                              .count = lists.count};
    struct sequence *sequences = scoring.sequences, *end = sequences + lists.count;
    int64_t total = 0;
    for (size_t i = 0; i < lists.count; i++) {
        sequences[i] = (struct sequence){.tokens = read_ids(lists.items[i]), .first_row = total};
        total += (int64_t)sequences[i].tokens.count;
    }
    if (path) {
        protect_inputs(path, operands[0], NULL);
        open_output(&scoring.output, path);
    }

    scoring.llama = open_llama(operands[0], options);
    for (struct sequence *s = sequences; s < end; s++) {
        check_tokens(&scoring.llama, s->tokens.ids, s->tokens.count);
        check_length(&scoring.llama, (int64_t)s->tokens.count);
        s->cache = new_cache(&scoring.llama, (int64_t)s->tokens.count);
    }
    for (int64_t done = 0; done < total; done += score_step(&scoring))
        set_progress("scoring", (double)done, (double)total);
    if (path)
        finish_output(&scoring.output);

    for (struct sequence *s = sequences; s < end; s++) {
        if (!path)
            printf("logits: %016" PRIx64 "\n", s->hash);
        eg_kv_cache_free(s->cache);
        free(s->tokens.ids);
    }
    close_llama(&scoring.llama);
    free(sequences);
    free(lists.items);
}

/* The summed loss of the tokens that follow those from number `first` on. */
static double loss_of(const struct llama *llama, eg_kv_cache *cache, const int32_t *tokens,
                      int64_t count, int64_t first)
{
    double total = 0;
    float *losses = resize(NULL, (size_t)llama->logit_rows, sizeof *losses);
    must(eg_kv_cache_cut(cache, 0));
    if (first > 0)
        (void)feed(llama, cache, tokens, first);
    for (int64_t at = first; at < count - 1; at += llama->options.step) {
        const eg_kv_span span = {cache, at, smaller(llama->options.step, count - 1 - at)};
        eg_expr states = states_of(llama, tokens + at, &span, 1, 0);
        for (int64_t row = 0; row < span.count; row += llama->logit_rows) {
            eg_expr logits = some_logits_of(llama, states, row);
            const int64_t rows = rows_of(logits);
            eg_expr next = eg_input_indices(llama->graph, EG_SHAPE(rows), tokens + at + row + 1);
            must(eg_read(eg_cross_entropy(logits, next), losses, (size_t)rows));
            for (int64_t i = 0; i < rows; i++)
                total += losses[i];
        }
    }
    free(losses);
    return total;
}

void perplexity(void)
{
    int64_t window = 512, windows = 0;
    bool scores_all = false;
    const struct setting settings[] = {
        {"window", "the text is cut into whole windows of so many tokens", &window, .least = 3,
         .most = MAX_LENGTH},
        {"windows", "score only the first so many", &windows, .least = 1, .most = 1e18},
        {"all", "score all of each window, and not only its second half", .flag = &scores_all},
        {0}};
    struct options options;
    char **operands = read_arguments(&options, settings);
    struct tokenizer tokenizer = read_tokenizer(operands[0]);
    const struct tokens text = encode_document(&tokenizer, operands[1]);
    if (text.count < 3)
        fail("%s has fewer than 3 tokens", operands[1]);
    struct llama llama = open_llama(operands[0], options);
    check_tokens(&llama, text.ids, text.count);
    window = smaller(window, (int64_t)text.count);
    windows = smaller(windows ? windows : INT64_MAX, (int64_t)text.count / window);
    check_length(&llama, window);

    eg_kv_cache *cache = new_cache(&llama, window);
    const int64_t first = scores_all ? 0 : window / 2, scored = windows * (window - 1 - first);
    double total = 0;
    for (int64_t i = 0; i < windows; i++) {
        set_progress("scoring", (double)i, (double)windows);
        int32_t *tokens = text.ids + i * window;
        if (tokenizer.prefix.count > 0) /* as in llama-perplexity, each starts like a text */
            tokens[0] = tokenizer.prefix.ids[0];
        total += loss_of(&llama, cache, tokens, window, first);
    }
    printf("scored: %" PRId64 " tokens, in %" PRId64 " windows of %" PRId64 "\nperplexity: %.4f\n",
           scored, windows, window, apply(&llama, eg_exp, total / (double)scored));

    eg_kv_cache_free(cache);
    close_llama(&llama);
    free(text.ids);
    free_tokenizer(&tokenizer);
}
