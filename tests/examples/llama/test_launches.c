/* test_launches FOLDER: a decoded token of the model in FOLDER, with random weights of each type,
 * takes no more than 300 launches, its draw included. */
#include "model.h"

#include "support/program.h"

#include <inttypes.h>
#include <stdio.h>

enum { MOST_LAUNCHES = 300, TOKENS = 3 };

/* Returns the most launches of any token. The first, which is the prompt, does not count. */
static uint64_t count_launches(const char *folder, struct options options)
{
    struct llama llama = open_llama(folder, options);
    eg_kv_cache *cache = new_cache(&llama, 1 + TOKENS);
    eg_random random = {.seed = 1};
    int32_t token = 1;
    uint64_t most = 0;
    for (int i = 0; i <= TOKENS; i++) {
        const uint64_t before = eg_device_counter(llama.device, EG_LAUNCHES);
        const eg_expr logits = logits_of(&llama, feed(&llama, cache, &token, 1));
        must(eg_read_indices(eg_sample(logits, 0.8F, 40, 0.95F, &random, 1), &token, 1));
        const uint64_t launches = eg_device_counter(llama.device, EG_LAUNCHES) - before;
        most = i > 0 && launches > most ? launches : most;
    }
    eg_kv_cache_free(cache);
    close_llama(&llama);
    return most;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        int64_t weights, activations, cache;
    } cases[] = {{"float32", F32_WEIGHTS, F32_ACTIVATIONS, 0},
                 {"bfloat16", STORED_WEIGHTS, F32_ACTIVATIONS, 0},
                 {"q8, with a bfloat16 cache", Q8_WEIGHTS, F32_ACTIVATIONS, 1},
                 {"q4", Q4_WEIGHTS, F32_ACTIVATIONS, 0},
                 {"q8 in integers", Q8_WEIGHTS, INT8_ACTIVATIONS, 0},
                 {"q4 in integers", Q4_WEIGHTS, INT8_ACTIVATIONS, 0}};
    bool has_failed = argc != 2;
    for (size_t i = 0; argc == 2 && i < sizeof cases / sizeof *cases; i++) {
        const uint64_t launches =
            count_launches(argv[1], (struct options){cases[i].weights, cases[i].activations,
                                                     cases[i].cache, 1, true});
        printf("%s: %" PRIu64 " launches\n", cases[i].name, launches);
        has_failed |= launches == 0 || launches > MOST_LAUNCHES;
    }
    return has_failed;
}
