/* Key/value caches: the bits of one pass over the whole sequence, whatever happens to the cache. */
#include "support.h"

#include <pthread.h>

enum { TOKENS = 150, HEADS = 4, KEY_HEADS = 2, KEY_SIZE = 35, VALUE_SIZE = 7 };
enum { QUERY = HEADS * KEY_SIZE, KEY = KEY_HEADS * KEY_SIZE, VALUE = KEY_HEADS * VALUE_SIZE };
enum { OUTPUT = HEADS * VALUE_SIZE };

static const eg_type types[] = {EG_FLOAT32, EG_BFLOAT16, EG_FLOAT16, EG_Q8, EG_Q4};

/* A sequence's operands, and its outputs without a cache. */
struct text {
    eg_type type;
    eg_attend_options options;
    float *q, *k, *v, *want;
};

struct operands {
    eg_expr q, k, v;
};

static struct operands operands_of(eg_graph *on, const struct text *text, int64_t start,
                                   int64_t count)
{
    return (struct operands){
        eg_input(on, EG_SHAPE(count, HEADS, KEY_SIZE), text->q + start * QUERY),
        eg_input(on, EG_SHAPE(count, KEY_HEADS, KEY_SIZE), text->k + start * KEY),
        eg_input(on, EG_SHAPE(count, KEY_HEADS, VALUE_SIZE), text->v + start * VALUE)};
}

static eg_expr uncached(const struct text *text, struct operands x)
{
    /* A product by 1 has floats, so no kernel reads these in their narrow type. */
    return eg_attend(x.q, eg_mul_const(eg_convert(x.k, text->type), 1),
                     eg_mul_const(eg_convert(x.v, text->type), 1), &text->options);
}

/* The text starts with the first `shared` tokens of `other`. */
static struct text text_after(const struct text *other, size_t shared)
{
    struct text text = *other;
    text.q = random_floats((size_t)TOKENS * QUERY, -1, 1);
    text.k = random_floats((size_t)TOKENS * KEY, -1, 1);
    text.v = random_floats((size_t)TOKENS * VALUE, -1, 1);
    if (shared > 0) {
        memcpy(text.q, other->q, shared * QUERY * sizeof(float));
        memcpy(text.k, other->k, shared * KEY * sizeof(float));
        memcpy(text.v, other->v, shared * VALUE * sizeof(float));
    }
    text.want = value_of(uncached(&text, operands_of(graph, &text, 0, TOKENS)));
    return text;
}

static struct text new_text(eg_type type, int64_t window)
{
    const eg_attend_options options = {sizeof options, .causal = true, .window = window};
    return text_after(&(struct text){type, .options = options}, 0);
}

static eg_kv_cache *new_cache(const struct text *text, int64_t layers, int64_t capacity)
{
    eg_kv_cache *cache;
    CHECK_OK(eg_kv_cache_new(device, layers, text->type, capacity, &cache));
    return cache;
}

static eg_expr step_in(eg_graph *on, const struct text *text, eg_kv_span span, int64_t layer)
{
    const struct operands x = operands_of(on, text, span.start, span.count);
    return eg_attend_cached(x.q, x.k, x.v, &span, 1, layer, &text->options);
}

static eg_expr step(const struct text *text, eg_kv_cache *cache, int64_t start, int64_t count)
{
    return step_in(graph, text, (eg_kv_span){cache, start, count}, 0);
}

static bool is_right(eg_expr y, const struct text *text, int64_t start)
{
    return is_ok(eg_expr_status(y)) && has_value(y, text->want + start * OUTPUT, eg_count_of(y));
}

static void run(const struct text *text, eg_kv_cache *cache, int64_t start, int64_t end,
                int64_t size)
{
    for (; start < end; start += size) {
        CHECK(is_right(step(text, cache, start, size < end - start ? size : end - start), text,
                       start));
        eg_graph_clear(graph);
    }
}

static void steps_and_capacity_change_no_bit(void)
{
    static const int64_t steps[] = {1, 5, 64, TOKENS}, capacities[] = {0, 1000, 70, TOKENS};
    for (size_t i = 0; i < COUNT(types); i++) {
        const struct text text = new_text(types[i], i % 2 ? 70 : 0);
        for (size_t j = 0; j < COUNT(steps); j++) {
            eg_kv_cache *cache = new_cache(&text, 1, capacities[j]);
            run(&text, cache, 0, TOKENS, steps[j]);
            CHECK(eg_kv_cache_length(cache) == TOKENS);
            eg_kv_cache_free(cache);
        }
    }
}

static void sequences_join_and_leave(void)
{
    enum { SEQUENCES = 3 };
    static const int64_t counts[][SEQUENCES] = {{70, 0, 0}, {1, 9, 0}, {1, 1, 12}, {1, 1, 1},
                                                {0, 2, 1},  {0, 0, 0}, {3, 0, 1}};
    CHECK_OK(eg_graph_set_autobatch(graph, EG_AUTOBATCH_ALWAYS));
    struct text texts[SEQUENCES];
    eg_kv_span spans[SEQUENCES];
    for (size_t i = 0; i < SEQUENCES; i++) {
        texts[i] = new_text(types[i % COUNT(types)], 0);
        spans[i] = (eg_kv_span){.cache = new_cache(&texts[i], 1, 0)};
    }
    for (size_t round = 0; round < COUNT(counts); round++) {
        eg_expr q[SEQUENCES], k[SEQUENCES], v[SEQUENCES];
        for (int i = 0; i < SEQUENCES; i++) {
            spans[i].start += spans[i].count;
            spans[i].count = counts[round][i];
            const struct operands x = operands_of(graph, &texts[i], spans[i].start, spans[i].count);
            q[i] = x.q, k[i] = x.k, v[i] = x.v;
        }
        const eg_expr y = eg_attend_cached(eg_concat(q, SEQUENCES, 0), eg_concat(k, SEQUENCES, 0),
                                           eg_concat(v, SEQUENCES, 0), spans, SEQUENCES, 0, NULL);
        for (int64_t i = 0, first = 0; i < SEQUENCES; first += spans[i++].count)
            CHECK(is_right(eg_slice(y, 0, first, first + spans[i].count, 1), &texts[i],
                           spans[i].start));
    }
    for (int i = 0; i < SEQUENCES; i++)
        eg_kv_cache_free(spans[i].cache);
}

/* Each expression is built, then the cache is changed under it, and all are read at the end. */
static void expressions_keep_their_values(void)
{
    for (size_t i = 0; i < 2 * COUNT(types); i++) {
        const struct text first = new_text(types[i / 2], 0), second = text_after(&first, 20);
        const struct text third = text_after(&first, 30);
        eg_kv_cache *cache = new_cache(&first, 1, TOKENS), *branch;
        const eg_expr prompt = step(&first, cache, 0, 30);
        if (i % 2)
            CHECK(is_right(prompt, &first, 0));
        CHECK_OK(eg_kv_cache_branch(cache, &branch));
        const eg_expr onward = step(&first, cache, 30, 5), aside = step(&third, branch, 30, 9);
        CHECK_OK(eg_kv_cache_cut(cache, 20));
        CHECK(eg_kv_cache_length(cache) == 20 && eg_kv_cache_length(branch) == 39);
        const eg_expr anew = step(&second, cache, 20, 15), later = step(&third, branch, 39, 1);
        eg_kv_cache_free(cache);
        eg_kv_cache_free(branch);
        for (int again = 0; again < 2; again++) {
            CHECK(is_right(anew, &second, 20) && is_right(later, &third, 39));
            CHECK(is_right(onward, &first, 30) && is_right(aside, &third, 30));
            CHECK(is_right(prompt, &first, 0));
        }
    }
}

struct decoder {
    struct text text;
    eg_kv_cache *cache;
    float *out;
    eg_status status;
};

enum { PROMPT = 30, DECODED = 8 };

static void *decode(void *context)
{
    struct decoder *decoder = context;
    eg_graph *own;
    decoder->status = eg_graph_new(device, &own);
    for (int64_t i = 0; decoder->status == EG_OK && i < DECODED; i++) {
        const eg_expr y =
            step_in(own, &decoder->text, (eg_kv_span){decoder->cache, PROMPT + i, 1}, 0);
        decoder->status = eg_read(y, decoder->out + i * OUTPUT, OUTPUT);
        eg_graph_clear(own);
    }
    eg_graph_free(own);
    eg_kv_cache_free(decoder->cache);
    return NULL;
}

static void branches_may_go_to_other_threads(void)
{
    const struct text text = new_text(EG_FLOAT32, 0);
    eg_kv_cache *cache = new_cache(&text, 1, TOKENS);
    run(&text, cache, 0, PROMPT, PROMPT);
    struct decoder decoders[3];
    pthread_t threads[COUNT(decoders)];
    for (size_t i = 0; i < COUNT(decoders); i++) {
        decoders[i] = (struct decoder){text_after(&text, PROMPT),
                                       .out = new_floats((size_t)DECODED * OUTPUT)};
        CHECK_OK(eg_kv_cache_branch(cache, &decoders[i].cache));
    }
    eg_kv_cache_free(cache);
    for (size_t i = 0; i < COUNT(decoders); i++)
        CHECK(pthread_create(&threads[i], NULL, decode, &decoders[i]) == 0);
    for (size_t i = 0; i < COUNT(decoders); i++) {
        CHECK(pthread_join(threads[i], NULL) == 0 && decoders[i].status == EG_OK);
        CHECK(same_floats(decoders[i].out, decoders[i].text.want + (size_t)PROMPT * OUTPUT,
                          (size_t)DECODED * OUTPUT));
    }
}

static uint64_t bytes_in_use(void)
{
    eg_graph_clear(graph);
    eg_device_trim(device);
    return eg_device_counter(device, EG_BYTES_HELD);
}

/* Rows of NaN are cut, and others take their place without a copy. */
static void cut_rows_are_written_over(void)
{
    const struct text text = new_text(EG_FLOAT32, 0);
    struct text spoilt = text_after(&text, 60);
    for (int i = 60 * VALUE; i < TOKENS * VALUE; i++)
        spoilt.v[i] = spoilt.k[i] = NAN;
    eg_kv_cache *cache = new_cache(&text, 1, TOKENS);
    run(&text, cache, 0, 61, 60);
    const eg_expr y = step(&spoilt, cache, 60, 20);
    CHECK_OK(eg_eval(&y, 1));
    eg_graph_clear(graph);
    const uint64_t allocations = eg_device_counter(device, EG_ALLOCATIONS);
    run(&text, cache, 60, 70, 1);
    CHECK(eg_device_counter(device, EG_ALLOCATIONS) == allocations);
    eg_kv_cache_free(cache);
}

static void memory_follows_the_rows(void)
{
    enum { LAYERS = 40, TOKEN_BYTES = LAYERS * sizeof(float) * (KEY + VALUE) };
    const struct text text = new_text(EG_FLOAT32, 0);
    eg_kv_cache *cache = new_cache(&text, LAYERS, 0), *branch;
    const uint64_t empty = bytes_in_use();
    for (int64_t start = 0; start < TOKENS; start += 50) {
        for (int layer = 0; layer < LAYERS; layer++) {
            CHECK(is_right(step_in(graph, &text, (eg_kv_span){cache, start, 50}, layer), &text,
                           start));
            eg_graph_clear(graph);
        }
    }
    const uint64_t full = bytes_in_use();
    CHECK(full - empty < (uint64_t)TOKENS * TOKEN_BYTES * 7 / 4);
    CHECK_OK(eg_kv_cache_branch(cache, &branch));
    CHECK_OK(eg_kv_cache_cut(cache, 0));
    CHECK(bytes_in_use() == full);
    eg_kv_cache_free(branch);
    CHECK(bytes_in_use() - empty < (full - empty) / 10);
    eg_kv_cache_free(cache);
}

static void uncomputed_tokens_are_lost(void)
{
    const struct text text = new_text(EG_FLOAT32, 0);
    eg_kv_cache *cache = new_cache(&text, 1, 0);
    const eg_expr first = step(&text, cache, 0, 10);
    const eg_mark mark = eg_graph_checkpoint(graph);
    CHECK_OK(eg_expr_status(step(&text, cache, 10, 90)));
    CHECK(eg_kv_cache_length(cache) == 100);
    CHECK_OK(eg_graph_revert(graph, mark));
    CHECK(eg_kv_cache_length(cache) == 10);

    eg_graph *other;
    CHECK_OK(eg_graph_new(device, &other));
    const eg_kv_span next = {cache, 10, 2};
    CHECK_ERROR(step_in(other, &text, next, 0), EG_INVALID_ARGUMENT, "another graph has yet");
    CHECK(is_right(first, &text, 0));
    CHECK_OK(eg_expr_status(step_in(other, &text, next, 0)));
    eg_graph_free(other);
    CHECK_ERROR(step(&text, cache, 12, 1), EG_INVALID_ARGUMENT,
                "start is 12, but the layer holds 10");
    run(&text, cache, 10, 14, 1);
    eg_kv_cache_free(cache);
}

/* The second layer's values are NaN, so a watch fails the pass after the first layer. */
static void a_failed_pass_can_be_tried_again(void)
{
    const struct text text = new_text(types[COUNT(types) - 1], 0);
    eg_kv_cache *cache = new_cache(&text, 2, 0);
    CHECK_OK(eg_graph_watch(graph, EG_WATCH_NAN | EG_WATCH_MEMORY));
    for (int64_t attempt = 0; attempt < 3; attempt++) {
        const eg_kv_span span = {cache, attempt > 0 ? 5 : 0, 5};
        const eg_expr first = step_in(graph, &text, span, 0);
        const struct operands x = operands_of(graph, &text, span.start, span.count);
        const eg_expr v = attempt == 1 ? eg_sqrt(x.v) : x.v;
        const eg_expr both[] = {first, eg_attend_cached(x.q, x.k, v, &span, 1, 1, NULL)};
        if (attempt == 1)
            CHECK_FAILS(eg_eval(both, 2), EG_CHECK_FAILED, "sqrt");
        else
            CHECK(is_right(both[0], &text, span.start) && is_right(both[1], &text, span.start));
        eg_graph_clear(graph);
        CHECK(eg_kv_cache_length(cache) == (attempt < 2 ? 5 : 10));
    }
    eg_kv_cache_free(cache);
}

static void gradients_reach_the_new_tokens(void)
{
    enum { EARLIER = 66, NEW = 4 };
    for (size_t i = 0; i < COUNT(types); i++) {
        const struct text text = new_text(types[i], 0);
        eg_kv_cache *cache = new_cache(&text, 1, 0);
        run(&text, cache, 0, EARLIER, EARLIER);
        const struct operands x = operands_of(graph, &text, EARLIER, NEW);
        const struct operands old = operands_of(graph, &text, 0, EARLIER);
        const struct operands all = {x.q, eg_concat((eg_expr[]){old.k, x.k}, 2, 0),
                                     eg_concat((eg_expr[]){old.v, x.v}, 2, 0)};
        const eg_expr want = eg_sum(eg_square(uncached(&text, all)), EG_ALL_AXES);
        const eg_expr y =
            eg_attend_cached(x.q, x.k, x.v, &(eg_kv_span){cache, EARLIER, NEW}, 1, 0, NULL);
        const eg_expr got = eg_sum(eg_square(y), EG_ALL_AXES), inputs[] = {x.q, x.k, x.v};
        for (size_t j = 0; j < COUNT(inputs); j++)
            CHECK(has_value(eg_grad(got, inputs[j]), value_of(eg_grad(want, inputs[j])),
                            eg_count_of(inputs[j])));
        if (text.type == EG_FLOAT32)
            CHECK_OK(eg_check_gradients(got, NULL));
        eg_device *other;
        CHECK_OK(eg_device_open("cpu", &other));
        CHECK_OK(eg_check_device(&y, 1, other, NULL));
        eg_device_close(other);
        run(&text, cache, EARLIER + NEW, EARLIER + NEW + 1, 1);
        eg_kv_cache_free(cache);
    }
}

/* Its elements are twice as large, and its narrow rows are not. */
static void the_reference_agrees(void)
{
    eg_device *exact;
    eg_graph *on;
    CHECK_OK(eg_device_open("reference", &exact));
    CHECK_OK(eg_graph_new(exact, &on));
    for (size_t i = 0; i < COUNT(types); i++) {
        const struct text text = new_text(types[i], 0);
        eg_kv_cache *cache;
        CHECK_OK(eg_kv_cache_new(exact, 1, text.type, 3, &cache));
        for (int64_t start = 0; start < 9; start += 3)
            CHECK(is_close(step_in(on, &text, (eg_kv_span){cache, start, 3}, 0),
                           text.want + start * OUTPUT, (size_t)3 * OUTPUT, 0, 1e-6));
        eg_kv_cache_free(cache);
    }
    eg_graph_free(on);
    eg_device_close(exact);
}

static void bad_calls_change_nothing(void)
{
    const struct text text = new_text(EG_FLOAT32, 0);
    eg_kv_cache *cache = new_cache(&text, 1, 0), *other = new_cache(&text, 1, 0), *none;
    run(&text, cache, 0, 3, 3);
    const struct operands x = operands_of(graph, &text, 0, 2);
#define CHECK_REFUSED(v, layer, part, ...)                                           \
    CHECK_ERROR(eg_attend_cached(x.q, x.k, v, (eg_kv_span[]){__VA_ARGS__},           \
                                 COUNT(((eg_kv_span[]){__VA_ARGS__})), layer, NULL), \
                EG_INVALID_ARGUMENT, part)
    CHECK_REFUSED(x.v, 0, "spans[1]: an earlier span has the same", {cache, 0, 1}, {cache, 1, 1});
    CHECK_REFUSED(x.v, 0, "spans[1]: start is 1", {cache, 0, 1}, {other, 1, 1});
    CHECK_REFUSED(x.v, 0, "spans[1]: cache is NULL", {cache, 0, 1}, {NULL, 0, 1});
    CHECK_REFUSED(x.v, 0, "the spans have fewer", {cache, 0, 1});
    CHECK_REFUSED(x.v, 0, "the spans have more", {cache, 0, 1}, {other, 0, 2});
    CHECK_REFUSED(x.v, 0, "count is -1", {cache, 0, -1});
    CHECK_REFUSED(x.v, 1, "layer is 1, but the cache has 1", {cache, 0, 2});
    CHECK_REFUSED(x.k, 0, "the layer's tokens are {2,7}", {cache, 0, 2});
    CHECK_ERROR(step_in(graph_on("reference", NULL, NULL), &text, (eg_kv_span){cache, 0, 1}, 0),
                EG_INVALID_ARGUMENT, "lives on one device");
    CHECK_FAILS(eg_kv_cache_cut(cache, 4), EG_INVALID_ARGUMENT, "holds 3 tokens");
    CHECK_FAILS(eg_kv_cache_new(device, 0, EG_FLOAT32, 0, &none), EG_INVALID_ARGUMENT, "layers");
    CHECK_FAILS(eg_kv_cache_new(device, 1, EG_INT32, 0, &none), EG_INVALID_ARGUMENT, "type");

    eg_kv_cache *huge = new_cache(&text, 1, INT64_C(1) << 44);
    CHECK_ERROR(
        eg_attend_cached(x.q, x.k, x.v, (eg_kv_span[]){{cache, 0, 1}, {huge, 0, 1}}, 2, 0, NULL),
        EG_OUT_OF_MEMORY, "too large");
    run(&text, cache, 3, 5, 1);
    eg_kv_cache_free(huge);
    eg_kv_cache_free(other);
    eg_kv_cache_free(cache);
}

const struct test tests[] = {
    TEST(steps_and_capacity_change_no_bit), TEST(sequences_join_and_leave),
    TEST(expressions_keep_their_values),    TEST(branches_may_go_to_other_threads),
    TEST(cut_rows_are_written_over),        TEST(memory_follows_the_rows),
    TEST(uncomputed_tokens_are_lost),       TEST(a_failed_pass_can_be_tried_again),
    TEST(gradients_reach_the_new_tokens),   TEST(the_reference_agrees),
    TEST(bad_calls_change_nothing),         {0},
};
