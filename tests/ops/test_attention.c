/* eg_attend: its order of operations, what it hides, its derivatives and its memory. */
#include "support.h"

#include <float.h>

enum { KEY_BLOCK = 64, QUERY_BLOCK = 48 };

struct sizes {
    int queries, keys, heads, key_heads, key_size, value_size;
    bool causal;
    bool is_bias; /* the mask is given as a bias, with -inf for its zeros */
    int window;
    int mask[3]; /* the sizes of the mask, or zeros */
};

/* The operands of one item, and an upstream. */
struct problem {
    struct sizes n;
    float scale;
    float *q, *k, *v, *mask, *upstream;
};

enum { VALUE, TO_Q, TO_K, TO_V, RESULTS };

static size_t count_of(struct sizes n, int result)
{
    const int rows = result <= TO_Q ? n.queries * n.heads : n.keys * n.key_heads;
    return (size_t)rows * (size_t)(result == TO_Q || result == TO_K ? n.key_size : n.value_size);
}

static struct problem new_problem(struct sizes n)
{
    const size_t masked = (size_t)n.mask[0] * (size_t)n.mask[1] * (size_t)n.mask[2];
    struct problem p = {n,
                        0.3F,
                        random_floats(count_of(n, TO_Q), -2, 2),
                        random_floats(count_of(n, TO_K), -2, 2),
                        random_floats(count_of(n, TO_V), -2, 2),
                        masked ? random_floats(masked, -1, 2) : NULL,
                        random_floats(count_of(n, VALUE), -1, 1)};
    for (size_t i = 0; i < masked; i++)
        p.mask[i] = fmaxf(p.mask[i], 0);
    return p;
}

static void build(eg_graph *on, const struct problem *p, eg_expr *results)
{
    const struct sizes n = p->n;
    const eg_expr x[] = {eg_input(on, EG_SHAPE(n.queries, n.heads, n.key_size), p->q),
                         eg_input(on, EG_SHAPE(n.keys, n.key_heads, n.key_size), p->k),
                         eg_input(on, EG_SHAPE(n.keys, n.key_heads, n.value_size), p->v)};
    const eg_expr mask = eg_input(on, EG_SHAPE(n.mask[0], n.mask[1], n.mask[2]), p->mask);
    const eg_expr bias = eg_where(mask, mask, eg_constant(on, EG_SHAPE(1), -INFINITY));
    const eg_attend_options options = {
        sizeof options,          p->scale, n.causal, n.window, p->mask && !n.is_bias ? &mask : NULL,
        n.is_bias ? &bias : NULL};
    results[VALUE] = eg_attend(x[0], x[1], x[2], &options);
    const eg_expr upstream = eg_input(on, EG_SHAPE(n.queries, n.heads, n.value_size), p->upstream);
    for (int i = 0; i < 3; i++)
        results[TO_Q + i] = eg_vjp(results[VALUE], x[i], upstream);
}

/* What docs/numerics.md says, in plain C. A row is a token's head. */

static float mask_of(const struct problem *p, int row, int key)
{
    const struct sizes n = p->n;
    const int own = row % n.heads % n.mask[0] * n.mask[1] + row / n.heads % n.mask[1];
    return p->mask[own * n.mask[2] + key % n.mask[2]];
}

static bool sees(const struct problem *p, int row, int key)
{
    const struct sizes n = p->n;
    const int token = row / n.heads, age = token + n.keys - n.queries - key;
    if (((n.causal || n.window) && age < 0) || (n.window && age >= n.window))
        return false;
    return !p->mask || mask_of(p, row, key) != 0;
}

static int key_row(struct sizes n, int row, int key)
{
    return key * n.key_heads + row % n.heads / (n.heads / n.key_heads);
}

static float chain(const float *a, int a_row, float factor, const float *b, int b_row, int length)
{
    float sum = 0;
    for (int i = 0; i < length; i++)
        sum = fmaf(a[a_row * length + i] * factor, b[b_row * length + i], sum);
    return sum;
}

static float score(const struct problem *p, int row, int key)
{
    return chain(p->q, row, p->scale * (float)M_LOG2E, p->k, key_row(p->n, row, key),
                 p->n.key_size) +
           (p->n.is_bias ? mask_of(p, row, key) * (float)M_LOG2E : 0);
}

static float power_of_two(float x)
{
    if (x < -126.5F)
        return 0;
    const float whole = rintf(x), r = x - whole;
    const float terms = fmaf(fmaf(0x1.5bfd58p-10F, r, 0x1.3ceaf8p-7F), r * r,
                             fmaf(0x1.c6b69ap-5F, r, 0x1.ebf9bap-3F));
    return ldexpf(fmaf(r, fmaf(terms, r, 0x1.62e42ap-1F), 1), (int)whole);
}

struct softmax {
    float peak, total;
};

static struct softmax model_row(const struct problem *p, int row, float *out)
{
    const struct sizes n = p->n;
    struct softmax all = {-FLT_MAX, 0};
    for (int first = 0; first < n.keys; first += KEY_BLOCK) {
        const int end = first + KEY_BLOCK < n.keys ? first + KEY_BLOCK : n.keys;
        struct softmax block = {-FLT_MAX, 0};
        float sums[128] = {0};
        for (int key = first; key < end; key++)
            block.peak = sees(p, row, key) ? fmaxf(block.peak, score(p, row, key)) : block.peak;
        for (int key = first; key < end; key++) {
            if (!sees(p, row, key))
                continue;
            const float weight = power_of_two(score(p, row, key) - block.peak);
            block.total += weight;
            for (int i = 0; i < n.value_size; i++)
                sums[i] = fmaf(weight, p->v[key_row(n, row, key) * n.value_size + i], sums[i]);
        }
        const float peak = fmaxf(all.peak, block.peak);
        const float earlier = power_of_two(all.peak - peak),
                    latest = power_of_two(block.peak - peak);
        all = (struct softmax){peak, fmaf(block.total, latest, all.total * earlier)};
        for (int i = 0; i < n.value_size; i++)
            out[i] = fmaf(sums[i], latest, out[i] * earlier);
    }
    for (int i = 0; i < n.value_size; i++)
        out[i] = fmaf(out[i], all.total == 0 ? 0 : 1 / all.total, 0);
    return all;
}

/* Rows of sums, each with the chain of its current block. */
struct blocked {
    float *sums, *chains;
    int *blocks;
    int length;
};

static struct blocked new_blocked(size_t count, int length)
{
    return (struct blocked){memset(new_floats(count), 0, count * sizeof(float)),
                            memset(new_floats(count), 0, count * sizeof(float)),
                            memset(new_floats(count), 0, count * sizeof(int)), length};
}

static void add_term(struct blocked to, int row, int block, float weight, const float *from,
                     int from_row)
{
    for (int i = 0, at = row * to.length; i < to.length; i++, at++) {
        if (to.blocks[at] != block) {
            to.sums[at] += to.chains[at];
            to.chains[at] = 0;
            to.blocks[at] = block;
        }
        to.chains[at] = fmaf(weight, from[from_row * to.length + i], to.chains[at]);
    }
}

static void model(const struct problem *p, float **want)
{
    const struct sizes n = p->n;
    const int group = n.heads / n.key_heads;
    struct blocked to[RESULTS];
    for (int i = 0; i < RESULTS; i++) {
        to[i] = new_blocked(count_of(n, i), i == TO_Q || i == TO_K ? n.key_size : n.value_size);
        want[i] = to[i].sums;
    }
    for (int row = 0; row < n.queries * n.heads; row++) {
        const struct softmax all = model_row(p, row, want[VALUE] + (ptrdiff_t)row * n.value_size);
        const float expected = chain(p->upstream, row, 1, want[VALUE], row, n.value_size);
        const int block = (row / n.heads * group + row % group) / QUERY_BLOCK;
        for (int key = 0; key < n.keys; key++) {
            if (!sees(p, row, key))
                continue;
            const int other = key_row(n, row, key);
            const float weight = power_of_two(score(p, row, key) - all.peak) * (1 / all.total);
            const float slope =
                weight * (chain(p->upstream, row, 1, p->v, other, n.value_size) - expected);
            add_term(to[TO_Q], row, key / KEY_BLOCK, slope, p->k, other);
            add_term(to[TO_K], other, block, slope, p->q, row);
            add_term(to[TO_V], other, block, weight, p->upstream, row);
        }
    }
    for (int i = TO_Q; i < RESULTS; i++)
        for (size_t at = 0; at < count_of(n, i); at++)
            want[i][at] = fmaf(want[i][at] + to[i].chains[at], i == TO_V ? 1 : p->scale, 0);
}

/* clang-format off */
static const struct sizes cases[] = {
    {1, 1, 1, 1, 1, 1, .causal = false},
    {1, 200, 9, 3, 64, 64, .causal = true},
    {2, 131, 10, 2, 19, 35, .window = 70},
    {70, 70, 6, 2, 32, 16, .causal = true},
    {131, 150, 1, 1, 7, 80, .causal = false},
    {150, 140, 3, 3, 5, 3, .window = 33},
    {37, 140, 4, 2, 72, 9, .causal = true, .mask = {4, 37, 140}},
    {50, 130, 2, 1, 8, 8, .mask = {1, 1, 130}},
    {50, 66, 2, 2, 3, 17, .mask = {2, 50, 1}},
    {1, 1100, 4, 4, 3, 5, .causal = true},
    {20, 80, 4, 4, 64, 64, .causal = true},
    {3, 67, 1, 1, 16, 4, .mask = {1, 3, 67}},
    {37, 70, 4, 2, 6, 9, .causal = true, .mask = {4, 37, 70}, .is_bias = true},
    {50, 130, 1, 1, 8, 8, .mask = {1, 1, 130}, .is_bias = true},
    {20, 66, 2, 2, 3, 5, .mask = {2, 20, 1}, .is_bias = true},
    {2, 270, 2, 1, 16, 4, .window = 200, .mask = {2, 2, 270}, .is_bias = true},
};
/* clang-format on */

static void check_against(eg_graph *on, const struct problem *p, float *const *want)
{
    eg_expr got[RESULTS];
    build(on, p, got);
    for (int i = 0; i < RESULTS; i++)
        CHECK(has_value(got[i], want[i], count_of(p->n, i)));
}

static bool is_on_cpu(void)
{
    return strncmp(eg_device_name(device), "cpu", 3) == 0;
}

static void the_order_is_as_documented(void)
{
    eg_graph *graphs[8] = {graph};
    size_t count = 1;
    if (is_on_cpu()) {
        graphs[count++] = graph_on("cpu", "EQUIGRAD_THREADS", "1");
        graphs[count++] = graph_on("cpu", "EQUIGRAD_THREADS", "5");
        graphs[count++] = graph_on("cpu", "EQUIGRAD_ISA", "portable");
#ifdef __x86_64__
        if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
            graphs[count++] = graph_on("cpu", "EQUIGRAD_ISA", "avx2");
#endif
    }
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct problem p = new_problem(cases[i]);
        p.scale = i % 3 == 2 ? -7 : p.scale; /* so that most weights are 0 */
        float *want[RESULTS];
        model(&p, want);
        for (size_t j = 0; j < count; j++)
            check_against(graphs[j], &p, want);
    }
}

static void results_are_near_float64(void)
{
    eg_graph *exact = graph_on("reference", NULL, NULL);
    for (size_t i = 0; i < COUNT(cases); i++) {
        const struct problem p = new_problem(cases[i]);
        eg_expr got[RESULTS], want[RESULTS];
        build(graph, &p, got);
        build(exact, &p, want);
        for (int j = 0; j < RESULTS; j++)
            CHECK(is_close(got[j], value_of(want[j]), count_of(p.n, j), 1e-5, 2e-5));
    }
}

static void fill_rows(float *rows, int first, int end, int length, float value)
{
    for (int i = first * length; i < end * length; i++)
        rows[i] = value;
}

/* Only the middle queries are read. The keys that they cannot see, and all other queries, are
 * spoilt. */
static void hidden_and_unread_rows_may_hold_anything(void)
{
    enum { TOKENS = 100, HEADS = 4, SIZE = 8, FIRST = 70, END = 81, WINDOW = 20, PADDING = 66 };
    enum { QUERY = HEADS * SIZE, KEY = 2 * SIZE };
    static const float spoilers[] = {NAN, INFINITY, -INFINITY, FLT_MAX};
    struct problem p =
        new_problem((struct sizes){TOKENS, TOKENS, HEADS, 2, SIZE, SIZE, .causal = true,
                                   .window = WINDOW, .mask = {1, 1, TOKENS}});
    p.mask[PADDING] = 0;
    fill_rows(p.upstream, 0, FIRST, QUERY, 0);
    fill_rows(p.upstream, END, TOKENS, QUERY, 0);
    float *want[RESULTS];
    model(&p, want);
    for (size_t i = 0; i < COUNT(spoilers); i++) {
        fill_rows(p.q, 0, FIRST, QUERY, spoilers[i]);
        fill_rows(p.q, END, TOKENS, QUERY, spoilers[i]);
        for (int key = 0; key < TOKENS; key++) {
            if (key <= FIRST - WINDOW || key >= END || key == PADDING) {
                fill_rows(p.k, key, key + 1, KEY, spoilers[i]);
                fill_rows(p.v, key, key + 1, KEY, spoilers[i]);
            }
        }
        eg_expr got[RESULTS];
        build(graph, &p, got);
        CHECK(has_value(eg_slice(got[VALUE], 0, FIRST, END, 1), want[VALUE] + (size_t)FIRST * QUERY,
                        (size_t)(END - FIRST) * QUERY));
        for (int j = TO_Q; j < RESULTS; j++)
            CHECK(has_value(got[j], want[j], count_of(p.n, j)));
    }
}

static eg_expr attend_to(eg_expr scores, eg_expr values)
{
    const eg_shape shape = EG_SHAPE(eg_count_of(scores), 1, 1);
    return eg_attend(INPUT(EG_SHAPE(1, 1, 1), 1), eg_reshape(scores, shape),
                     eg_reshape(values, shape), NULL);
}

static void special_values_follow_softmax(void)
{
    CHECK_VALUE(attend_to(VECTOR(INFINITY, 3, INFINITY), VECTOR(1, 50, 2)), 1.5F);
    CHECK_VALUE(attend_to(VECTOR(-INFINITY, 3), VECTOR(1, 50)), 50);
    CHECK_VALUE(attend_to(VECTOR(-INFINITY, -INFINITY), VECTOR(1, 50)), 0);
    CHECK_VALUE(attend_to(VECTOR(NAN, 3), VECTOR(1, 50)), NAN);
    CHECK_VALUE(attend_to(VECTOR(-1000, 3), VECTOR(NAN, 50)), NAN);
    CHECK_VALUE(attend_to(VECTOR(1, 3), VECTOR(-INFINITY, 50)), -INFINITY);

    const eg_expr q = eg_constant(graph, EG_SHAPE(2, 1, 1), 1);
    const eg_expr none = eg_constant(graph, EG_SHAPE(0, 1, 1), 1);
    const eg_expr flat = eg_constant(graph, EG_SHAPE(2, 1, 0), 1);
    CHECK_VALUE(eg_attend(q, none, none, NULL), 0, 0);
    CHECK_SHAPE(eg_attend(none, q, q, NULL), "{0,1,1}");
    CHECK_VALUE(eg_attend(flat, flat, INPUT(EG_SHAPE(2, 1, 1), 1, 2), NULL), 1.5F, 1.5F);
}

static eg_expr random_input(eg_shape shape)
{
    return eg_input(graph, shape, random_floats(eg_shape_count(shape), -1, 1));
}

static void items_are_apart(void)
{
    enum { ITEMS = 3 };
    const eg_expr q = random_input(eg_batched(EG_SHAPE(20, 4, 6), ITEMS));
    const eg_expr k = random_input(EG_SHAPE(70, 2, 6));
    const eg_expr v = random_input(eg_batched(EG_SHAPE(70, 2, 5), ITEMS));
    const eg_expr masks = eg_relu(random_input(eg_batched(EG_SHAPE(70), ITEMS)));
    eg_attend_options options = {sizeof options, .causal = true, .mask = &masks};
    const eg_expr all = eg_attend(q, k, v, &options);
    eg_expr each[ITEMS];
    for (int i = 0; i < ITEMS; i++) {
        const eg_expr mask = eg_slice(masks, EG_BATCH_AXIS, i, i + 1, 1);
        options.mask = &mask;
        each[i] = eg_attend(eg_slice(q, EG_BATCH_AXIS, i, i + 1, 1), k,
                            eg_slice(v, EG_BATCH_AXIS, i, i + 1, 1), &options);
    }
    CHECK_OK(eg_graph_set_autobatch(graph, EG_AUTOBATCH_ALWAYS));
    const eg_expr joined = eg_concat(each, ITEMS, EG_BATCH_AXIS);
    CHECK(has_value(joined, value_of(all), eg_count_of(all)));
    const eg_expr want = eg_vjp(all, q, eg_square(all));
    CHECK(has_value(eg_vjp(joined, q, eg_square(all)), value_of(want), eg_count_of(q)));
}

/* The second query sees all nine keys, and the first only eight. */
static void a_hidden_row_is_hidden_in_decoding(void)
{
    const eg_expr q = eg_constant(graph, EG_SHAPE(2, 1, 1), 0);
    const eg_expr v = INPUT(EG_SHAPE(9, 1, 1), 1, 2, 1, 2, 1, 2, 1, 2, NAN);
    const eg_attend_options options = {sizeof options, .causal = true};
    CHECK_VALUE(eg_attend(q, v, v, &options), 1.5F, NAN);
}

/* Keys and values are read as they are stored. Narrow queries and slices are widened first. */
static void narrow_operands_count_as_their_values(void)
{
    const eg_expr x = eg_convert(random_input(eg_batched(EG_SHAPE(20, 1, 33), 2)), EG_FLOAT16);
    const eg_expr v = eg_convert(random_input(eg_batched(EG_SHAPE(20, 1, 40), 2)), EG_Q4);
    const eg_expr second = eg_slice(v, EG_BATCH_AXIS, 1, 2, 1);
    const eg_expr first = eg_slice(x, EG_BATCH_AXIS, 0, 1, 1);
    const float *got[] = {value_of(eg_attend(x, x, v, NULL)),
                          value_of(eg_attend(first, first, second, NULL))};
    const eg_expr wide = eg_mul_const(x, 1), wide_first = eg_mul_const(first, 1);
    CHECK(has_value(eg_attend(wide, wide, eg_mul_const(v, 1), NULL), got[0], eg_count_of(v)));
    CHECK(has_value(eg_attend(wide_first, wide_first, eg_mul_const(second, 1), NULL), got[1],
                    eg_count_of(second)));
}

static void memory_is_linear(void)
{
    enum { TOKENS = 1500, SIZE = 4 };
    const eg_expr x = random_input(EG_SHAPE(TOKENS, 1, SIZE));
    const eg_attend_options options = {sizeof options, .window = is_on_cpu() ? 0 : 8};
    const eg_expr gradient = eg_vjp(eg_attend(x, x, x, &options), x, x);
    const uint64_t before = eg_device_counter(device, EG_BYTES_HELD);
    CHECK_OK(eg_eval(&gradient, 1));
    CHECK(eg_device_counter(device, EG_BYTES_HELD) < before + (size_t)TOKENS * TOKENS);
}

static void bad_calls_are_refused(void)
{
    const eg_expr q = random_input(EG_SHAPE(2, 4, 3)), k = random_input(EG_SHAPE(5, 2, 3));
    const eg_expr mask = VECTOR(1, 1), indices = INDEX_LIST(1);
    const size_t size = sizeof(eg_attend_options);
    CHECK_ERROR(eg_attend(q, k, q, NULL), EG_INVALID_ARGUMENT, "must be {T,H,D}, {S,G,D}");
    CHECK_ERROR(eg_attend(mask, k, k, NULL), EG_INVALID_ARGUMENT, "shapes {2}, {5,2,3}");
    CHECK_ERROR(eg_attend(k, q, q, NULL), EG_INVALID_ARGUMENT, "4 heads of k and v do not divide");
    CHECK_ERROR(eg_attend(q, k, k, &(eg_attend_options){size, .mask = &mask}), EG_INVALID_ARGUMENT,
                "mask has shape {2}, which does not stretch to {4,2,5}");
    CHECK_ERROR(eg_attend(q, k, k, &(eg_attend_options){size, .mask = &indices}),
                EG_INVALID_ARGUMENT, "indices");
    CHECK_ERROR(eg_attend(q, k, k, &(eg_attend_options){size, .window = -1}), EG_INVALID_ARGUMENT,
                "options.window is -1");
    CHECK_ERROR(eg_attend(q, k, k, &(eg_attend_options){size, .scale = NAN}), EG_INVALID_ARGUMENT,
                "options.scale");
    CHECK_ERROR(eg_attend(random_input(eg_batched(EG_SHAPE(2, 4, 3), 2)), k,
                          random_input(eg_batched(EG_SHAPE(5, 2, 3), 3)), NULL),
                EG_INVALID_ARGUMENT, "v has a batch of 3");
}

const struct test tests[] = {
    TEST(the_order_is_as_documented),
    TEST(results_are_near_float64),
    TEST(hidden_and_unread_rows_may_hold_anything),
    TEST(special_values_follow_softmax),
    TEST(items_are_apart),
    TEST(a_hidden_row_is_hidden_in_decoding),
    TEST(narrow_operands_count_as_their_values),
    TEST(memory_is_linear),
    TEST(bad_calls_are_refused),
    {0},
};
