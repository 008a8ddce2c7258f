/* Plans that add to key/value caches. */
#include "plans.h"

enum { HEADS = 4, KEY_HEADS = 2, SIZE = 32, WIDTH = HEADS * SIZE, WORDS = 7, LAYERS = 2 };

struct decoder {
    const float *embeddings;
    eg_attend_options options;
    eg_kv_cache *cache, *plain;
    eg_plan *plan;
    int64_t tokens; /* in a step */
    eg_expr input, output;
};

static eg_expr decode(const struct decoder *decoder, eg_expr tokens, eg_kv_span span)
{
    const eg_expr table =
        eg_input(eg_graph_of(tokens), EG_SHAPE(WORDS, HEADS, SIZE), decoder->embeddings);
    eg_expr x = eg_take(table, 0, tokens);
    for (int layer = 0; layer < LAYERS; layer++) {
        const eg_expr k = eg_neg(eg_slice(x, 1, 0, KEY_HEADS, 1));
        const eg_expr v = eg_neg(eg_slice(x, 1, HEADS - KEY_HEADS, HEADS, 1));
        x = eg_attend_cached(x, k, v, &span, 1, layer, &decoder->options);
    }
    return x;
}

static struct decoder open_decoder(eg_type type, int64_t window, int64_t tokens)
{
    struct decoder decoder = {random_floats((size_t)WORDS * WIDTH, -1, 1),
                              {.size = sizeof decoder.options, .window = window},
                              .plan = new_plan(),
                              tokens};
    CHECK_OK(eg_kv_cache_new(device, LAYERS, type, 0, &decoder.cache));
    CHECK_OK(eg_kv_cache_new(device, LAYERS, type, 0, &decoder.plain));
    decoder.input = eg_plan_input_indices(decoder.plan, EG_SHAPE(tokens));
    decoder.output = decode(&decoder, decoder.input,
                            (eg_kv_span){eg_plan_cache(decoder.plan, decoder.cache), 0, tokens});
    CHECK_OK(eg_plan_record(decoder.plan, &decoder.output, 1));
    CHECK(eg_kv_cache_length(decoder.cache) == 0);
    return decoder;
}

static void close_decoder(const struct decoder *decoder)
{
    eg_kv_cache_free(decoder->cache);
    eg_kv_cache_free(decoder->plain);
    eg_plan_free(decoder->plan);
}

static eg_expr plain_step(const struct decoder *decoder, eg_kv_cache *cache, const int32_t *tokens,
                          int64_t count)
{
    eg_graph_clear(graph);
    const eg_expr y = decode(decoder, eg_input_indices(graph, EG_SHAPE(count), tokens),
                             (eg_kv_span){cache, eg_kv_cache_length(cache), count});
    CHECK_OK(eg_eval(&y, 1));
    return y;
}

static eg_status run_with(const struct decoder *decoder, const int32_t *tokens)
{
    CHECK_OK(eg_plan_set_indices(decoder->plan, decoder->input, tokens, (size_t)decoder->tokens));
    return eg_plan_run(decoder->plan);
}

static bool steps_agree(const struct decoder *decoder, int steps)
{
    bool agree = true;
    for (int step = 0; step < steps && agree; step++) {
        const int32_t tokens[] = {step * step % WORDS, step % 5, step % 3};
        agree = is_ok(run_with(decoder, tokens)) &&
                replays_as(decoder->plan, decoder->output,
                           plain_step(decoder, decoder->plain, tokens, decoder->tokens));
    }
    return agree && eg_kv_cache_length(decoder->cache) == eg_kv_cache_length(decoder->plain);
}

/* The caches outgrow their buffers, and a block of keys. */
static void decoding_has_the_plain_bits(void)
{
    static const struct {
        eg_type type;
        int64_t window, tokens;
    } kinds[] = {{EG_FLOAT32, 0, 1}, {EG_FLOAT32, 9, 3}, {EG_BFLOAT16, 0, 3}, {EG_Q8, 70, 3}};
    for (size_t i = 0; i < COUNT(kinds); i++) {
        const struct decoder decoder =
            open_decoder(kinds[i].type, kinds[i].window, kinds[i].tokens);
        CHECK(steps_agree(&decoder, (is_on("cpu") ? 600 : 75) / (int)kinds[i].tokens));
        close_decoder(&decoder);
    }
}

static void plain_steps_cuts_and_branches_mix_with_runs(void)
{
    const struct decoder decoder = open_decoder(EG_FLOAT32, 0, 1);
    const int32_t prompt[] = {1, 2, 3, 4, 5};
    (void)plain_step(&decoder, decoder.cache, prompt, 5);
    (void)plain_step(&decoder, decoder.plain, prompt, 5);
    CHECK(steps_agree(&decoder, 3));

    eg_kv_cache *branch, *plain_branch;
    CHECK_OK(eg_kv_cache_branch(decoder.cache, &branch));
    CHECK_OK(eg_kv_cache_branch(decoder.plain, &plain_branch));
    for (int64_t length = 4; length >= 0; length -= 4) {
        CHECK_OK(eg_kv_cache_cut(decoder.cache, length));
        CHECK_OK(eg_kv_cache_cut(decoder.plain, length));
        CHECK(steps_agree(&decoder, 5));
    }
    const float *want = value_of(plain_step(&decoder, plain_branch, prompt, 1));
    CHECK(has_value(plain_step(&decoder, branch, prompt, 1), want, WIDTH));
    eg_kv_cache_free(branch);
    eg_kv_cache_free(plain_branch);
    close_decoder(&decoder);
}

/* With keys of zero, each output is the mean of the values so far. */
static void a_step_may_use_only_some_layers(void)
{
    eg_kv_cache *cache;
    CHECK_OK(eg_kv_cache_new(device, 3, EG_FLOAT32, 0, &cache));
    eg_plan *plan = new_plan();
    const eg_expr v = eg_plan_input(plan, EG_SHAPE(1, 1, 1)),
                  k = eg_constant(eg_plan_graph(plan), EG_SHAPE(1, 1, 1), 0);
    const eg_kv_span span = {eg_plan_cache(plan, cache), 0, 1};
    const eg_expr mean = eg_attend_cached(k, k, v, &span, 1, 1, NULL);
    CHECK_OK(eg_expr_status(eg_attend_cached(k, k, mean, &span, 1, 2, NULL)));
    CHECK_OK(eg_plan_record(plan, &mean, 1));
    for (int run = 0; run < 2; run++) {
        CHECK_OK(eg_plan_set(plan, v, FLOATS(run ? 6 : 2), 1));
        CHECK_OK(eg_plan_run(plan));
    }
    CHECK(replays_as(plan, mean, VECTOR(4)));
    eg_plan_free(plan);
    eg_kv_cache_free(cache);
}

static void a_bad_token_adds_nothing(void)
{
    const struct decoder decoder = open_decoder(EG_FLOAT32, 0, 1);
    CHECK(steps_agree(&decoder, 4));
    CHECK_OK(run_with(&decoder, INTS(WORDS)));
    for (int run = 0; run < 40; run++)
        CHECK_OK(run_with(&decoder, INTS(1)));
    CHECK(eg_kv_cache_length(decoder.cache) == 4);
    CHECK_FAILS(run_with(&decoder, INTS(1)), EG_INVALID_ARGUMENT, "index 7 is out of range");
    CHECK(steps_agree(&decoder, 4));
    close_decoder(&decoder);
}

static void caches_that_cannot_serve_are_refused(void)
{
    struct decoder decoder = open_decoder(EG_FLOAT32, 0, 1);
    const eg_expr token = INDEX_LIST(1), small = eg_constant(graph, EG_SHAPE(1, 1, SIZE), 1);
    const eg_expr pending = decode(&decoder, token, (eg_kv_span){decoder.cache, 0, 1});
    CHECK_FAILS(run_with(&decoder, INTS(1)), EG_INVALID_ARGUMENT, "has yet to compute");
    CHECK_OK(eg_eval(&pending, 1));
    CHECK_OK(run_with(&decoder, INTS(1)));
    CHECK_OK(eg_kv_cache_cut(decoder.cache, 0));
    for (int layer = 0; layer < LAYERS; layer++)
        (void)value_of(eg_attend_cached(small, small, small, &(eg_kv_span){decoder.cache, 0, 1}, 1,
                                        layer, NULL));
    CHECK_FAILS(run_with(&decoder, INTS(1)), EG_INVALID_ARGUMENT, "the cache's are {1,32}");

    eg_plan *plan = new_plan();
    const eg_expr x = eg_plan_input(plan, EG_SHAPE(1, 1, SIZE));
    eg_kv_span span = {decoder.plain, 0, 1};
    CHECK_ERROR(eg_attend_cached(x, x, x, &span, 1, 0, NULL), EG_INVALID_ARGUMENT, "eg_plan_cache");
    span.cache = eg_plan_cache(plan, decoder.plain);
    eg_kv_cache_free(span.cache);
    CHECK_ERROR(eg_attend_cached(small, small, small, &span, 1, 0, NULL), EG_INVALID_ARGUMENT,
                "eg_plan_cache");
    const eg_expr y = eg_attend_cached(x, x, x, &span, 1, 0, NULL), gradient = eg_vjp(y, x, x);
    CHECK_FAILS(eg_plan_record(plan, &gradient, 1), EG_UNAVAILABLE,
                "attend_cached: the size of its gradient");
    span.start = 1;
    CHECK_ERROR(eg_attend_cached(y, y, y, &span, 1, 0, NULL), EG_UNAVAILABLE,
                "adds to one layer twice");
    CHECK_FAILS(eg_kv_cache_cut(span.cache, 0), EG_INVALID_ARGUMENT, "stand-in");
    CHECK_OK(eg_plan_record(plan, &y, 1));
    eg_plan_free(plan);
    close_decoder(&decoder);
}

const struct test tests[] = {
    TEST(decoding_has_the_plain_bits),          TEST(plain_steps_cuts_and_branches_mix_with_runs),
    TEST(a_step_may_use_only_some_layers),      TEST(a_bad_token_adds_nothing),
    TEST(caches_that_cannot_serve_are_refused), {0}};
