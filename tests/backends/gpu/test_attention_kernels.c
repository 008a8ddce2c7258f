/* Each path of the GPU-shaped kernels of attention, against the CPU's bits. A simulator sets
 * MOST_PAIRS, which leaves out the cases with more pairs of a query and a key. */
#include "support.h"

struct attention_case {
    int64_t queries, keys, heads, key_heads, key_size, value_size;
    bool causal, has_bias;
    int64_t window;
    int64_t padding; /* a mask hides this many of the first keys, and every seventh */
};

enum { VALUE, TO_Q, TO_K, TO_V, RESULTS };

/* Hidden keys and values hold NaNs. The first two tokens' upstream is zero. */
struct operands {
    float *q, *k, *v, *mask, *upstream, *bias;
};

static struct operands new_operands(const struct attention_case *n)
{
    const size_t key = (size_t)(n->key_heads * n->key_size);
    const size_t value = (size_t)(n->key_heads * n->value_size);
    const size_t token = (size_t)(n->heads * n->value_size), keys = (size_t)n->keys;
    const struct operands x = {random_floats((size_t)(n->queries * n->heads * n->key_size), -2, 2),
                               random_floats(keys * key, -2, 2),
                               random_floats(keys * value, -2, 2),
                               new_floats(keys),
                               random_floats((size_t)n->queries * token, -1, 1),
                               random_floats(n->has_bias ? (size_t)n->queries * keys : 1, -3, 3)};
    for (size_t i = 0; n->padding && i < keys; i++) {
        x.mask[i] = i >= (size_t)n->padding && i % 7 != 0 ? 1 : 0;
        if (x.mask[i] == 0)
            x.k[i * key] = x.v[i * value] = NAN;
    }
    if (n->queries > 2)
        memset(x.upstream, 0, 2 * token * sizeof(float));
    return x;
}

static void build(eg_graph *on, const struct attention_case *n, const struct operands *x,
                  eg_type type, eg_expr *results)
{
    const eg_expr in[] = {eg_input(on, EG_SHAPE(n->queries, n->heads, n->key_size), x->q),
                          eg_input(on, EG_SHAPE(n->keys, n->key_heads, n->key_size), x->k),
                          eg_input(on, EG_SHAPE(n->keys, n->key_heads, n->value_size), x->v)};
    const eg_expr mask = eg_input(on, EG_SHAPE(n->padding ? n->keys : 0), x->mask);
    const eg_expr bias = eg_input(on, EG_SHAPE(n->has_bias ? n->queries : 0, n->keys), x->bias);
    const eg_attend_options options = {sizeof options,
                                       0,
                                       n->causal,
                                       n->window,
                                       n->padding ? &mask : NULL,
                                       n->has_bias ? &bias : NULL};
    results[VALUE] = eg_attend(in[0], eg_convert(in[1], type), eg_convert(in[2], type), &options);
    const eg_expr upstream =
        eg_input(on, EG_SHAPE(n->queries, n->heads, n->value_size), x->upstream);
    for (int i = 0; i < 3; i++)
        results[TO_Q + i] = eg_vjp(results[VALUE], in[i], upstream);
}

static void check_case(const struct attention_case *n, eg_type type, int results)
{
    const char *most = getenv("MOST_PAIRS");
    if (most && n->queries * n->heads * n->keys > strtoll(most, NULL, 10))
        return;
    const struct operands x = new_operands(n);
    eg_expr got[RESULTS], want[RESULTS];
    build(graph, n, &x, type, got);
    build(graph_on("cpu", NULL, NULL), n, &x, type, want);
    for (int i = 0; i < results; i++)
        CHECK(has_value(got[i], value_of(want[i]), eg_count_of(want[i])));
}

static void rows_cross_steps_slices_and_columns(void)
{
    static const struct attention_case cases[] = {
        {1, 300, 2, 1, 17, 67, .causal = true},
        {2, 400, 1, 1, 3, 2, .window = 270},
        {1, 600, 1, 1, 2, 2, .padding = 520},
        {3, 2, 1, 1, 2, 2, .causal = true},
        {2, 270, 1, 1, 2, 2, .padding = 3, .has_bias = true},
        {1, 5, 1, 1, 0, 2, .causal = false}};
    for (size_t i = 0; i < COUNT(cases); i++)
        check_case(&cases[i], EG_FLOAT32, 1);
}

static void tiles_cross_blocks_slices_and_columns(void)
{
    static const struct attention_case cases[] = {
        {9, 2, 2, 1, 67, 66, .causal = false},
        {34, 140, 2, 1, 2, 3, .window = 5},
        {17, 140, 1, 1, 2, 3, .padding = 130},
        {17, 65, 1, 1, 2, 1, .causal = true},
        {17, 2, 1, 1, 2, 3, .padding = 2},
        {50, 3, 1, 1, 1, 1, .causal = false},
        {21, 3, 1, 1, 1, 1, .causal = true},
        {17, 5, 1, 1, 0, 2, .causal = false},
        {17, 66, 1, 1, 2, 1, .padding = 2, .has_bias = true}};
    for (size_t i = 0; i < COUNT(cases); i++)
        check_case(&cases[i], EG_FLOAT32, RESULTS);
}

static void both_read_every_stored_type(void)
{
    for (eg_type type = EG_BFLOAT16; type <= EG_Q4; type++) {
        check_case(&(struct attention_case){1, 9, 2, 2, 35, 67, .padding = 1}, type, 1);
        check_case(&(struct attention_case){17, 3, 1, 1, 35, 67, .padding = 1}, type, 1);
    }
}

/* Returns the limit that a refusal names, or 0 if the result has the CPU's bits. */
static int64_t limit_if_refused(const struct attention_case *n, int result)
{
    const struct operands x = new_operands(n);
    eg_expr got[RESULTS], want[RESULTS];
    build(graph, n, &x, EG_FLOAT32, got);
    const size_t count = eg_count_of(got[result]);
    float *values = new_floats(count);
    const eg_status status = eg_read(got[result], values, count);
    if (status == EG_OK) {
        build(graph_on("cpu", NULL, NULL), n, &x, EG_FLOAT32, want);
        CHECK(has_value(want[result], values, count));
        return 0;
    }
    const char *limit = strstr(eg_last_error(), "takes only ");
    const int64_t most = limit ? strtoll(limit + strlen("takes only "), NULL, 10) : 0;
    CHECK_FAILS(status, EG_DEVICE_FAILED, "this device ends long loops");
    return most;
}

/* llvmpipe silently ends long loops. */
static void the_longest_reach_on_llvmpipe_is_right(void)
{
    enum { TOO_MANY = 100000 };
    static const struct {
        struct attention_case sizes;
        int result;
    } cases[] = {{{1, TOO_MANY, 1, 1, 1, 1, .causal = false}, VALUE},
                 {{1, TOO_MANY, 1, 1, 64, 64, .causal = false}, VALUE},
                 {{17, TOO_MANY, 1, 1, 1, 1, .causal = false}, VALUE},
                 {{17, TOO_MANY, 1, 1, 1, 1, .has_bias = true}, VALUE},
                 {{17, TOO_MANY, 1, 1, 64, 64, .causal = false}, VALUE},
                 {{TOO_MANY, 3, 1, 1, 1, 1, .causal = false}, TO_K},
                 {{TOO_MANY / 20, 3, 1, 1, 64, 64, .causal = false}, TO_K}};
    for (size_t i = 0; strstr(eg_device_name(device), "llvmpipe") && i < COUNT(cases); i++) {
        struct attention_case n = cases[i].sizes;
        const int64_t limit = limit_if_refused(&n, cases[i].result);
        printf("(%lld) ", (long long)limit);
        CHECK(limit >= 128);
        *(cases[i].result == VALUE ? &n.keys : &n.queries) = limit;
        CHECK(limit_if_refused(&n, cases[i].result) == 0);
    }
}

const struct test tests[] = {
    TEST(rows_cross_steps_slices_and_columns),
    TEST(tiles_cross_blocks_slices_and_columns),
    TEST(both_read_every_stored_type),
    TEST(the_longest_reach_on_llvmpipe_is_right),
    {0},
};
