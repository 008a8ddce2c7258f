/* The `bench` command, which measures what llama-bench does. */
#include "commands.h"
#include "decoder.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct bench {
    struct llama llama;
    struct decoder decoder;
    int32_t *tokens;
    float *logits;
};

static size_t take_logits(eg_expr logits, eg_random *random, const void *context, eg_expr *results)
{
    (void)random, (void)context;
    *results = logits;
    return 1;
}

/* The seconds for `count` tokens, from an empty cache. Each group's last logits are read. */
static double time_tokens(struct bench *bench, int64_t count, int64_t group)
{
    must(eg_kv_cache_cut(bench->decoder.cache, 0));
    const double start = seconds_now();
    for (int64_t done = 0; done < count; done += group) {
        decode(&bench->decoder, bench->tokens + done, group);
        read_result(&bench->decoder, 0, bench->logits, (size_t)bench->llama.config.vocabulary);
    }
    return seconds_now() - start;
}

static int compare_times(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The median of the runs' rates, after a warm-up of one group. */
static double measure(struct bench *bench, const char *task, int64_t count, int64_t group,
                      int64_t runs)
{
    if (count == 0)
        return 0;
    double *times = resize(NULL, (size_t)runs, sizeof *times);
    set_progress(task, 0, (double)runs);
    (void)time_tokens(bench, group, group);
    for (int64_t i = 0; i < runs; i++) {
        set_progress(task, (double)i, (double)runs);
        times[i] = time_tokens(bench, count, group);
    }
    qsort(times, (size_t)runs, sizeof *times, compare_times);
    const double median = (times[(runs - 1) / 2] + times[runs / 2]) / 2;
    free(times);
    return (double)count / median;
}

static size_t bytes_of(const eg_model *model)
{
    size_t bytes = 0;
    for (size_t i = 0; i < eg_model_parameter_count(model); i++) {
        const eg_parameter *parameter = eg_model_parameter(model, i);
        bytes += eg_type_bytes(eg_parameter_type(parameter), eg_parameter_shape(parameter));
    }
    return bytes;
}

void bench(void)
{
    int64_t prompt = 512, count = 128, runs = 3, capacity = 0;
    bool prints_json = false;
    const struct setting settings[] = {
        {"prompt", "tokens in the prompt; 0 for none", &prompt, .most = MAX_LENGTH},
        {"count", "tokens to generate; 0 for none", &count, .most = MAX_LENGTH},
        {"runs", "of each, whose median is printed", &runs, .least = 1, .most = 1e6},
        {"capacity", "of the cache, if more than is needed", &capacity, .least = 1,
         .most = MAX_LENGTH},
        {"json", "print a JSON object", .flag = &prints_json},
        {0}};
    struct options options;
    char **operands = read_arguments(&options, settings);
    struct bench bench = {.llama = open_llama(operands[0], options)};
    const int64_t length = prompt > count ? prompt : count, width = bench.llama.config.vocabulary;
    bench.decoder = (struct decoder){&bench.llama,
                                     new_cache(&bench.llama, capacity > length ? capacity : length),
                                     .read_logits = take_logits};
    bench.logits = resize(NULL, (size_t)width, sizeof *bench.logits);
    bench.tokens = resize(NULL, (size_t)length, sizeof *bench.tokens);
    for (int64_t i = 0; i < length; i++)
        bench.tokens[i] = (int32_t)(i * 2654435761 % width);

    const double prompt_rate = measure(&bench, "timing the prompt", prompt, prompt, runs);
    const double generate_rate = measure(&bench, "timing generation", count, 1, runs);
    const size_t bytes = bytes_of(bench.llama.weights);
    if (prints_json)
        printf("{\"prompt\": %" PRId64 ", \"prompt_rate\": %.6g, \"count\": %" PRId64
               ", \"generate_rate\": %.6g, \"weight_bytes\": %zu}\n",
               prompt, prompt_rate, count, generate_rate, bytes);
    else
        printf("device: %s\nweights: %.1f MiB\nprompt of %" PRId64 ": %.1f tokens/s\n"
               "generating %" PRId64 ": %.1f tokens/s, which reads the weights at %.1f GB/s\n",
               eg_device_name(bench.llama.device), (double)bytes / 0x1p20, prompt, prompt_rate,
               count, generate_rate, generate_rate * (double)bytes / 1e9);

    close_decoder(&bench.decoder);
    eg_kv_cache_free(bench.decoder.cache);
    close_llama(&bench.llama);
    free(bench.logits);
    free(bench.tokens);
}
