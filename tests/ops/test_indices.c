/* Index tensors, and the ops that take or give them. */
#include "support.h"

#define CHECK_INDICES(x, ...) CHECK_VALUE(eg_to_float(x), __VA_ARGS__)

static void indices_are_a_type_of_their_own(void)
{
    eg_expr indices = INDEX_LIST(INT32_MAX, -1, 16777217), x = VECTOR(1, 2, 3);
    int32_t out[3];
    CHECK(eg_type_of(indices) == EG_INT32 && eg_graph_of(indices) == graph);
    CHECK_OK(eg_read_indices(eg_take(indices, 0, INDEX_LIST(2, 1, 0)), out, 3));
    CHECK(out[0] == 16777217 && out[1] == -1 && out[2] == INT32_MAX);
    CHECK_OK(eg_eval((eg_expr[]){indices, x}, 2));
    CHECK(strstr(eg_graph_text(graph), "input_indices() : indices {3}") != NULL);

    CHECK_ERROR(eg_sin(indices), EG_INVALID_ARGUMENT, "sin: x holds indices");
    CHECK_ERROR(eg_add(indices, x), EG_INVALID_ARGUMENT, "add: a holds indices");
    CHECK_ERROR(eg_vjp(x, indices, x), EG_INVALID_ARGUMENT, "vjp: x holds indices");
    CHECK_ERROR(eg_take(x, 0, x), EG_INVALID_ARGUMENT, "take: indices holds numbers");
    CHECK_ERROR(eg_concat((eg_expr[]){x, indices}, 2, 0), EG_INVALID_ARGUMENT, "only one of");
    CHECK_FAILS(eg_read(indices, new_floats(3), 3), EG_INVALID_ARGUMENT, "holds indices");
    CHECK_FAILS(eg_read_indices(x, out, 3), EG_INVALID_ARGUMENT, "holds numbers");
    eg_graph_clear(graph);
    CHECK_ERROR(eg_take(VECTOR(1), 0, indices), EG_STALE, "take: indices is stale");
}

static void indices_can_be_moved(void)
{
    eg_expr indices = INDICES(EG_SHAPE(2, 2), 1, 2, 3, 4);
    CHECK_INDICES(eg_transpose(indices, EG_AXES(1, 0)), 1, 3, 2, 4);
    CHECK_INDICES(eg_slice(eg_reshape(indices, EG_SHAPE(4)), 0, 1, 3, 1), 2, 3);
    CHECK_INDICES(eg_broadcast(INDICES(EG_SHAPE(2, 1), 5, 6), EG_SHAPE(2, 2)), 5, 5, 6, 6);
    eg_expr batch = INDICES(eg_batched(EG_SCALAR, 2), 8, 9);
    CHECK_INDICES(eg_stack((eg_expr[]){eg_index(graph, 7), batch}, 2, 0), 7, 8, 7, 9);
}

static void take_puts_the_indices_axes_in_place(void)
{
    eg_expr table = INPUT(EG_SHAPE(3, 2), 0, 1, 10, 11, 20, 21);
    eg_expr words = INDICES(eg_batched(EG_SHAPE(2), 2), 2, 0, 2, 2);
    eg_expr rows = eg_take(table, 0, words);
    CHECK_SHAPE(rows, "{2,2} batch 2");
    CHECK_VALUE(rows, 20, 21, 0, 1, 20, 21, 20, 21);
    CHECK_VALUE(eg_vjp(rows, table, rows), 0, 1, 0, 0, 60, 63);
    CHECK_VALUE(eg_take(table, 1, INDEX_LIST(1, 1, 0)), 1, 1, 0, 11, 11, 10, 21, 21, 20);
    CHECK_SHAPE(eg_take(table, 0, eg_index(graph, 1)), "{2}");
    CHECK_VALUE(eg_take(rows, EG_BATCH_AXIS, INDEX_LIST(1, 0)), 20, 21, 20, 21, 20, 21, 0, 1);
    CHECK_SHAPE(eg_take(table, 0, eg_input_indices(graph, EG_SHAPE(0), NULL)), "{0,2}");
    CHECK_ERROR(eg_take(rows, EG_BATCH_AXIS, INDICES(EG_SHAPE(1, 1), 0)), EG_INVALID_ARGUMENT,
                "one list");
}

static void pick_broadcasts_its_indices(void)
{
    eg_expr x = INPUT(EG_SHAPE(2, 3), 0, 1, 2, 10, 11, 12);
    CHECK_VALUE(eg_pick(x, 1, eg_index(graph, 2)), 2, 12);
    CHECK_VALUE(eg_pick(x, 0, INDEX_LIST(1, 0, 1)), 10, 1, 12);
    eg_expr picked = eg_pick(x, 0, INDICES(eg_batched(EG_SCALAR, 3), 1, 0, 1));
    CHECK_SHAPE(picked, "{3} batch 3");
    CHECK_VALUE(eg_vjp(picked, x, picked), 0, 1, 2, 20, 22, 24);
    CHECK_VALUE(eg_take_along(x, 1, INDICES(EG_SHAPE(2, 2), 2, 2, 0, 1)), 2, 2, 10, 11);
    CHECK_ERROR(eg_pick(x, 0, INDEX_LIST(1, 0)), EG_INVALID_ARGUMENT, "3 and 2 do not broadcast");
}

static void a_scatter_adds_in_the_order_of_the_indices(void)
{
    enum { ROWS = 7, LOOKUPS = 800 }; /* too few for any sum to need carries */
    for (int width = 1; width < 40; width += 18) {
        static int32_t words[LOOKUPS];
        const float *upstream = random_floats((size_t)LOOKUPS * (size_t)width, -1, 1);
        float want[ROWS * 40] = {0};
        for (int i = 0; i < LOOKUPS * width; i++) {
            words[i / width] = i / width * (i / width) % ROWS;
            want[words[i / width] * width + i % width] += upstream[i];
        }
        eg_expr table = eg_constant(graph, EG_SHAPE(ROWS, width), 0);
        eg_expr rows = eg_take(table, 0, eg_input_indices(graph, EG_SHAPE(LOOKUPS), words));
        CHECK(has_value(eg_vjp(rows, table, eg_input(graph, eg_shape_of(rows), upstream)), want,
                        (size_t)ROWS * (size_t)width));
    }
}

static void a_listed_index_out_of_range_fails_at_once(void)
{
    eg_expr x = VECTOR(1, 2, 3);
    CHECK_ERROR(eg_take(x, 0, INDEX_LIST(0, 3)), EG_INVALID_ARGUMENT,
                "take: index 3 is out of range for size 3");
    CHECK_ERROR(eg_pick(x, 0, eg_index(graph, -1)), EG_INVALID_ARGUMENT, "pick: index -1 is out");
    CHECK_ERROR(eg_take_along(x, 0, INDEX_LIST(INT32_MIN)), EG_INVALID_ARGUMENT,
                "take_along: index -2147483648");
    CHECK_ERROR(eg_one_hot(eg_index(graph, 4), 4), EG_INVALID_ARGUMENT, "one_hot: index 4");
    CHECK_ERROR(eg_sparse(EG_SHAPE(2), INDEX_LIST(0, 1, 2), x, 0), EG_INVALID_ARGUMENT,
                "sparse: index 2");
    eg_expr joined = eg_concat((eg_expr[]){INDEX_LIST(1), INDEX_LIST(9)}, 2, 0);
    CHECK_ERROR(eg_take(x, 0, joined), EG_INVALID_ARGUMENT, "take: index 9");
}

static void a_computed_index_out_of_range_fails_the_pass(void)
{
    eg_parameter *table;
    CHECK_OK(eg_parameter_new(device, "table", EG_SHAPE(2), FLOATS(5, 6), &table));
    eg_expr good = eg_argmax_index(VECTOR(0, 9, 0, 0), 0),
            bad = eg_argmax_index(VECTOR(0, 0, 0, 9), 0);
    CHECK_VALUE(eg_pick(eg_use(graph, table), 0, good), 6);
    eg_expr stray = eg_pick(eg_use(graph, table), 0, bad);
    CHECK_FAILS(eg_read(stray, new_floats(1), 1), EG_INVALID_ARGUMENT,
                "pick: index 3 is out of range for size 2");
    CHECK_FAILS(eg_backward(stray), EG_INVALID_ARGUMENT, "pick: index 3");
    CHECK_VALUE(eg_use_gradient(graph, eg_default_gradients(device), table), 0, 0);

    eg_expr mixed = INDEX_LIST(-100, 1, 0, 100);
    CHECK_VALUE(eg_take(eg_use(graph, table), 0, eg_slice(mixed, 0, 1, 3, 1)), 6, 5);
    CHECK_FAILS(eg_read(eg_one_hot(eg_slice(mixed, 0, 0, 1, 1), 2), new_floats(2), 2),
                EG_INVALID_ARGUMENT, "one_hot: index -100");
    eg_parameter_free(table);
}

static void one_hot_and_sparse_tensors(void)
{
    CHECK_VALUE(eg_one_hot(INDICES(eg_batched(EG_SCALAR, 2), 2, 0), 3), 0, 0, 1, 1, 0, 0);
    eg_expr values = VECTOR(1, 2, 0, 4);
    eg_expr sparse = eg_sparse(eg_batched(EG_SHAPE(3), 2), INDEX_LIST(4, 0, 1, 4), values, -7);
    CHECK_VALUE(sparse, 2, 0, -7, -7, 5, -7);
    CHECK_VALUE(eg_vjp(sparse, values, sparse), 5, 2, 0, 5);
}

static void argmax_gives_indices(void)
{
    eg_expr x = INPUT(EG_SHAPE(2, 3), 1, 7, 7, 2, NAN, NAN);
    CHECK_INDICES(eg_argmax_index(x, 1), 1, 1);
    CHECK_INDICES(eg_argmax_index(x, 0), 1, 1, 1);
    CHECK_INDICES(eg_argmax_index(VECTOR(-INFINITY, -0x1.fffffep127F), 0), 1);
    float *long_line = random_floats(70001, 0, 1);
    long_line[66000] = long_line[70000] = 2;
    CHECK_INDICES(eg_argmax_index(eg_input(graph, EG_SHAPE(70001), long_line), 0), 66000);
}

static bool is_sorted(const float *keys, const float *order, int64_t length, int64_t stride)
{
    for (int64_t i = 1; i < length; i++) {
        float before = order[(i - 1) * stride], after = order[i * stride];
        float a = keys[(int64_t)before * stride], b = keys[(int64_t)after * stride];
        bool is_tie = a == b || (isnan(a) && isnan(b));
        if (is_tie ? before >= after : isnan(b) || a < b)
            return false;
    }
    return true;
}

static void top_indices_are_a_stable_sort(void)
{
    const int64_t lengths[] = {1, 2, 3, 64, 511, 513, 1300};
    for (size_t i = 0; i < COUNT(lengths); i++) {
        const int64_t length = lengths[i];
        float *keys = random_floats((size_t)length * 4, -20, 20);
        for (int64_t j = 0; j < length * 4; j++)
            keys[j] = j % 97 == 5 ? -NAN : j % 89 == 3 ? -INFINITY : truncf(keys[j]);
        const float *order = value_of(
            eg_to_float(eg_top_indices(eg_input(graph, EG_SHAPE(2, length, 2), keys), 1, length)));
        for (int64_t line = 0; line < 4; line++) {
            int64_t start = line / 2 * 2 * length + line % 2;
            CHECK(is_sorted(keys + start, order + start, length, 2));
        }
    }
    CHECK_ERROR(eg_top_indices(VECTOR(1, 2), 0, 3), EG_INVALID_ARGUMENT, "top_indices: k is 3");
}

/* A GPU takes a long line in parts, and a part in batches. In rising keys each batch displaces all
 * of the best so far. */
static void the_top_of_a_long_line_starts_its_sort(void)
{
    enum { LENGTH = 9001, LINES = 4 };
    const int64_t ks[] = {1, 50, 300, 1024};
    float *keys = random_floats((size_t)LENGTH * LINES, -300, 300);
    for (int i = 0; i < LENGTH * LINES; i++)
        keys[i] = i >= LENGTH * 2 ? (i % 2 ? (float)i : -INFINITY)
                  : i % 997 == 5  ? NAN
                                  : truncf(keys[i]);
    const eg_shape shape = EG_SHAPE(2, LENGTH, 2);
    const eg_expr x = eg_input(graph, shape, keys);
    const eg_expr all =
        eg_top_indices(eg_input(graph_on("reference", NULL, NULL), shape, keys), 1, LENGTH);
    CHECK_OK(eg_eval(&x, 1));
    for (size_t i = 0; i < COUNT(ks); i++) {
        const eg_expr top = eg_top_indices(x, 1, ks[i]);
        const uint64_t before = eg_device_counter(device, EG_LAUNCHES);
        CHECK_OK(eg_eval(&top, 1));
        CHECK(eg_device_counter(device, EG_LAUNCHES) - before <= 2);
        CHECK(has_value(eg_to_float(top), value_of(eg_to_float(eg_slice(all, 1, 0, ks[i], 1))),
                        (size_t)ks[i] * LINES));
    }
}

/* DyNet's ties push out the 5. */
static void kmax_pool_keeps_the_maximum_among_ties(void)
{
    eg_expr x = VECTOR(1, 1, 5, 0), y = eg_kmax_pool(x, 0, 2);
    CHECK_VALUE(y, 1, 5);
    CHECK_VALUE(eg_vjp(y, x, VECTOR(3, 4)), 3, 0, 4, 0);
    CHECK_SHAPE(eg_kmax_pool(x, 0, 0), "{0}");
}

static eg_expr moving_model(eg_graph *on, void *context)
{
    (void)context;
    eg_expr table = eg_input(on, EG_SHAPE(4, 3), random_floats(12, -1, 1));
    eg_expr rows = eg_take(table, 0, eg_input_indices(on, EG_SHAPE(3), INTS(3, 1, 3)));
    eg_expr parts[] = {eg_slice(table, 0, 1, 3, 1), eg_sin(rows), eg_kmax_pool(table, 0, 2)};
    eg_expr all = eg_transpose(eg_concat(parts, 3, 0), EG_AXES(1, 0));
    eg_expr best = eg_pick(all, 1, eg_argmax_index(eg_cos(all), 1));
    return eg_dropout(eg_mul(best, eg_min(all, EG_AXES(1))), 0.1F, EG_NO_AXES, &(eg_random){0});
}

static void a_model_with_indices_can_be_checked(void)
{
    CHECK_OK(eg_check_gradients(moving_model(graph, NULL), NULL));
    CHECK_OK(eg_graph_watch(graph, EG_WATCH_NAN | EG_WATCH_MEMORY));
    eg_device *cpu;
    CHECK_OK(eg_device_open("cpu", &cpu));
    eg_expr y = moving_model(graph, NULL);
    CHECK_OK(eg_check_device(&y, 1, cpu, NULL));
    CHECK_OK(eg_eval(&y, 1));
    eg_device_close(cpu);
}

const struct test tests[] = {
    TEST(indices_are_a_type_of_their_own),
    TEST(indices_can_be_moved),
    TEST(take_puts_the_indices_axes_in_place),
    TEST(pick_broadcasts_its_indices),
    TEST(a_scatter_adds_in_the_order_of_the_indices),
    TEST(a_listed_index_out_of_range_fails_at_once),
    TEST(a_computed_index_out_of_range_fails_the_pass),
    TEST(one_hot_and_sparse_tensors),
    TEST(argmax_gives_indices),
    TEST(top_indices_are_a_stable_sort),
    TEST(the_top_of_a_long_line_starts_its_sort),
    TEST(kmax_pool_keeps_the_maximum_among_ties),
    TEST(a_model_with_indices_can_be_checked),
    {0},
};
