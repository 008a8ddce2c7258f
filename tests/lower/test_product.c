/* Matrix products, bit for bit against a plain model of their order. */
#include "support.h"

#include <pthread.h>

enum { BLOCK = 256 };

struct matrix {
    const float *data;
    size_t row_stride, column_stride;
};

static struct matrix dense(const float *data, size_t columns)
{
    return (struct matrix){data, columns, 1};
}

static struct matrix transposed(struct matrix m)
{
    return (struct matrix){m.data, m.column_stride, m.row_stride};
}

static float model_element(struct matrix a, struct matrix b, size_t row, size_t column,
                           size_t depth)
{
    float sum = 0;
    for (size_t first = 0; first < depth; first += BLOCK) {
        float chain = 0;
        for (size_t k = first; k < depth && k < first + BLOCK; k++)
            chain = fmaf(a.data[row * a.row_stride + k * a.column_stride],
                         b.data[k * b.row_stride + column * b.column_stride], chain);
        sum = first ? sum + chain : chain;
    }
    return sum;
}

static void model_into(float *out, struct matrix a, struct matrix b, size_t rows, size_t depth,
                       size_t columns)
{
    for (size_t i = 0; i < rows * columns; i++)
        out[i] = model_element(a, b, i / columns, i % columns, depth);
}

static float *model(struct matrix a, struct matrix b, size_t rows, size_t depth, size_t columns)
{
    float *out = new_floats(rows * columns);
    model_into(out, a, b, rows, depth, columns);
    return out;
}

static eg_expr random_input(eg_shape shape, float **data)
{
    *data = random_floats(eg_shape_count(shape), -1, 1);
    return eg_input(graph, shape, *data);
}

/* The two gradients read one operand or the other transposed. */
static void check_with_gradients(size_t rows, size_t depth, size_t columns)
{
    float *a_data, *b_data, *g_data;
    eg_expr a = random_input(EG_SHAPE(rows, depth), &a_data);
    eg_expr b = random_input(EG_SHAPE(depth, columns), &b_data);
    eg_expr g = random_input(EG_SHAPE(rows, columns), &g_data), y = eg_matmul(a, b);
    struct matrix am = dense(a_data, depth), bm = dense(b_data, columns);
    struct matrix gm = dense(g_data, columns);
    CHECK(has_value(y, model(am, bm, rows, depth, columns), rows * columns));
    CHECK(
        has_value(eg_vjp(y, a, g), model(gm, transposed(bm), rows, columns, depth), rows * depth));
    CHECK(has_value(eg_vjp(y, b, g), model(transposed(am), gm, depth, rows, columns),
                    depth * columns));
}

static void products_follow_the_order_at_every_edge(void)
{
    static const size_t sizes[][3] = {{1, 1, 1},    {1, 700, 1},  {2, 3, 4},    {5, 1, 17},
                                      {1, 257, 67}, {67, 513, 1}, {6, 256, 16}, {7, 255, 33},
                                      {13, 600, 9}, {3, 40, 130}, {4, 290, 49}, {70, 31, 2},
                                      {33, 258, 65}};
    for (size_t i = 0; i < COUNT(sizes); i++)
        check_with_gradients(sizes[i][0], sizes[i][1], sizes[i][2]);
}

/* Large enough for threads, with each of the dimensions cut, and for more than one packed block. */
static void threads_change_no_bit(void)
{
    static const size_t sizes[][3] = {{130, 50, 290}, {400, 70, 20}, {250, 650, 110},
                                      {9, 5000, 21},  {3, 270, 601}, {1, 270, 601}};
    static const char *const threads[] = {"1", "3", "8"};
    eg_graph *own = graph;
    for (size_t i = 0; i < COUNT(threads); i++) {
        graph = graph_on("cpu", "EQUIGRAD_THREADS", threads[i]);
        for (size_t j = 0; j < COUNT(sizes); j++)
            check_with_gradients(sizes[j][0], sizes[j][1], sizes[j][2]);
    }
    graph = own;
}

/* The CPU scales such factors, unless a large element of a or a small one of b rules that out. The
 * first rows have only tiny terms, so their sums round as subnormals. */
static void subnormal_terms_follow_the_order(void)
{
    enum { ROWS = 27, DEPTH = 300, COLUMNS = 70 };
    for (int obstacle = 0; obstacle < 3; obstacle++) {
        float *a = random_floats((size_t)ROWS * DEPTH, -1, 1);
        float *b = random_floats((size_t)DEPTH * COLUMNS, -1, 1);
        for (int i = 0; i < ROWS * DEPTH; i++)
            a[i] = i < 2 * DEPTH || i % 11 == 0 ? ldexpf(a[i], -120 - i % 31) : a[i];
        a[14 * DEPTH + 1] = obstacle == 1 ? 0x1p110F : 1;
        for (int k = 0; obstacle == 2 && k < DEPTH; k++)
            b[k * COLUMNS + 3] *= 0x1p-110F;
        const eg_expr y = eg_matmul(eg_input(graph, EG_SHAPE(ROWS, DEPTH), a),
                                    eg_input(graph, EG_SHAPE(DEPTH, COLUMNS), b));
        CHECK(has_value(y, model(dense(a, DEPTH), dense(b, COLUMNS), ROWS, DEPTH, COLUMNS),
                        (size_t)ROWS * COLUMNS));
    }
}

static void vectors_stand_for_rows_and_columns(void)
{
    eg_expr m = INPUT(EG_SHAPE(2, 3), 1, 2, 3, 4, 5, 6);
    eg_expr u = VECTOR(1, -1), v = VECTOR(1, 10, 100);
    CHECK_SHAPE(eg_matmul(m, v), "{2}");
    CHECK_VALUE(eg_matmul(m, v), 321, 654);
    CHECK_SHAPE(eg_matmul(u, m), "{3}");
    CHECK_VALUE(eg_matmul(u, m), -3, -3, -3);
    CHECK_SHAPE(eg_matmul(v, v), "{}");
    CHECK_VALUE(eg_matmul(v, v), 10101);

    eg_expr form = eg_matmul(eg_matmul(u, m), v);
    CHECK_VALUE(eg_grad(form, m), 1, 10, 100, -1, -10, -100);
    CHECK_VALUE(eg_grad(form, u), 321, 654);
    CHECK_VALUE(eg_grad(form, v), -3, -3, -3);
    CHECK_VALUE(eg_grad(eg_matmul(eg_grad(form, u), u), m), 1, 10, 100, -1, -10, -100);
}

static uint64_t commands_to_compute(eg_expr x)
{
    uint64_t before = eg_device_counter(device, EG_COMMANDS);
    CHECK_OK(eg_eval(&x, 1));
    return eg_device_counter(device, EG_COMMANDS) - before;
}

static void a_batch_of_vectors_is_one_product_and_so_is_each_gradient(void)
{
    enum { M = 19, K = 21, BATCH = 300 };
    float *w_data, *x_data, *g_data;
    eg_expr w = random_input(EG_SHAPE(M, K), &w_data);
    eg_expr x = random_input(eg_batched(EG_SHAPE(K), BATCH), &x_data);
    eg_expr g = random_input(eg_batched(EG_SHAPE(M), BATCH), &g_data), y = eg_matmul(w, x);
    eg_expr dw = eg_vjp(y, w, g), dx = eg_vjp(y, x, g);
    CHECK(commands_to_compute(y) == 1);
    CHECK(commands_to_compute(dw) == 1);
    CHECK(commands_to_compute(dx) == 1);
    struct matrix wm = dense(w_data, K), xm = dense(x_data, K), gm = dense(g_data, M);
    CHECK(has_value(y, model(xm, transposed(wm), BATCH, K, M), (size_t)BATCH * M));
    CHECK(has_value(dw, model(transposed(gm), xm, M, BATCH, K), (size_t)M * K));
    CHECK(has_value(dx, model(gm, wm, BATCH, M, K), (size_t)BATCH * K));
}

/* Whole numbers, so that every order of addition is exact. */
static eg_expr whole_input(eg_shape shape, float **data)
{
    *data = random_floats(eg_shape_count(shape), -4, 4);
    for (size_t i = 0; i < eg_shape_count(shape); i++)
        (*data)[i] = floorf((*data)[i]);
    return eg_input(graph, shape, *data);
}

/* Bit d of `has` says whether a tensor has the batch or one of two leading axes, each of size 2. */
static eg_shape stacked(unsigned has, size_t rows, size_t columns)
{
    return eg_batched(EG_SHAPE(has & 2 ? 2 : 1, has & 1 ? 2 : 1, rows, columns), has & 4 ? 2 : 1);
}

static size_t matrix_number(unsigned has, unsigned position)
{
    size_t number = 0;
    for (unsigned bit = 4; bit > 0; bit /= 2)
        if (has & bit)
            number = 2 * number + !!(position & bit);
    return number;
}

static void check_broadcast(unsigned in_a, unsigned in_b, size_t m, size_t k, size_t n)
{
    float *a, *b, *g, y[8 * 16] = {0}, da[8 * 16] = {0}, db[8 * 16] = {0};
    unsigned in_y = in_a | in_b;
    eg_expr a_expr = whole_input(stacked(in_a, m, k), &a);
    eg_expr b_expr = whole_input(stacked(in_b, k, n), &b);
    eg_expr g_expr = whole_input(stacked(in_y, m, n), &g), y_expr = eg_matmul(a_expr, b_expr);
    for (unsigned at = 0; at < 8; at++) {
        for (size_t i = 0; (at & in_y) == at && i < m * k * n; i++) {
            size_t row = i / n / k, term = i / n % k, column = i % n;
            size_t in_first = (matrix_number(in_a, at) * m + row) * k + term;
            size_t in_second = (matrix_number(in_b, at) * k + term) * n + column;
            size_t in_result = (matrix_number(in_y, at) * m + row) * n + column;
            y[in_result] += a[in_first] * b[in_second];
            da[in_first] += g[in_result] * b[in_second];
            db[in_second] += g[in_result] * a[in_first];
        }
    }
    CHECK(eg_shape_equal(eg_shape_of(y_expr), stacked(in_y, m, n)));
    CHECK(has_value(y_expr, y, eg_count_of(y_expr)));
    CHECK(has_value(eg_vjp(y_expr, a_expr, g_expr), da, eg_count_of(a_expr)));
    CHECK(has_value(eg_vjp(y_expr, b_expr, g_expr), db, eg_count_of(b_expr)));
}

static void the_batch_and_leading_axes_broadcast_in_every_pattern(void)
{
    for (unsigned pattern = 0; pattern < 64; pattern++) {
        check_broadcast(pattern / 8, pattern % 8, 2, 3, 4);
        check_broadcast(pattern / 8, pattern % 8, 3, 2, 1);
        check_broadcast(pattern / 8, pattern % 8, 1, 1, 3);
    }
}

static eg_expr flipped(eg_expr x)
{
    return eg_transpose(x, EG_AXES(1, 0));
}

static void a_transpose_is_read_in_place_and_keeps_its_own_gradient(void)
{
    enum { M = 37, K = 41, N = 43 };
    float *a_data, *b_data, *g_data;
    eg_expr a = random_input(EG_SHAPE(K, M), &a_data), b = random_input(EG_SHAPE(N, K), &b_data);
    eg_expr g = random_input(EG_SHAPE(M, N), &g_data), left = flipped(a), right = flipped(b);
    eg_expr y = eg_matmul(left, right), da = eg_vjp(y, a, g), db = eg_vjp(y, b, g);
    CHECK(commands_to_compute(y) == 1);
    CHECK(commands_to_compute(da) == 1);
    CHECK(commands_to_compute(db) == 1);
    struct matrix am = dense(a_data, M), bm = dense(b_data, K), gm = dense(g_data, N);
    CHECK(has_value(y, model(transposed(am), transposed(bm), M, K, N), (size_t)M * N));
    CHECK(has_value(da, model(transposed(bm), transposed(gm), K, N, M), (size_t)K * M));
    CHECK(has_value(db, model(transposed(gm), transposed(am), N, M, K), (size_t)N * K));
    CHECK(has_value(eg_vjp(y, left, g), model(gm, bm, M, N, K), (size_t)M * K));
}

static void a_transpose_has_its_value_for_all_other_readers(void)
{
    eg_expr m = flipped(INPUT(EG_SHAPE(2, 2), 1, 2, 3, 4)), v = VECTOR(1, 10);
    CHECK_VALUE(eg_add(eg_matmul(m, v), m), 32, 45, 33, 46);
    for (int pass = 0; pass < 8; pass++) {
        m = pass % 6 ? m : flipped(INPUT(EG_SHAPE(2, 2), 1, 2, 3, 4));
        CHECK_VALUE(eg_matmul(m, v), 31, 42);
    }
    float product[2], own[4];
    CHECK_OK(eg_read_many((eg_expr[]){eg_matmul(m, v), m}, (float *[]){product, own},
                          (size_t[]){2, 4}, 2));
    CHECK(same_floats(product, FLOATS(31, 42), 2) && same_floats(own, FLOATS(1, 3, 2, 4), 4));
}

static void a_transposed_upstream_may_be_a_stack_of_vectors(void)
{
    eg_expr a = INPUT(EG_SHAPE(2, 3, 1), 1, 2, 3, 4, 5, 6), v = VECTOR(10);
    eg_expr y = eg_matmul(a, v), g = flipped(INPUT(EG_SHAPE(3, 2), 1, 2, 3, 4, 5, 6));
    CHECK_VALUE(eg_matmul(g, VECTOR(1, 0, 0)), 1, 2);
    CHECK_VALUE(eg_vjp(y, a, g), 10, 30, 50, 20, 40, 60);
    CHECK_VALUE(eg_vjp(y, v, g), 86);
}

/* The steps have batches of different sizes, and use the weight in each of the ways. */
static void a_weights_gradient_from_many_steps_is_one_product(void)
{
    enum { M = 9, K = 7, STEPS = 12, DEPTH = 45 * STEPS };
    float *w_data, *xs = random_floats((size_t)DEPTH * K, -1, 1);
    float *gs = random_floats((size_t)DEPTH * M, -1, 1);
    eg_expr w = random_input(EG_SHAPE(M, K), &w_data), loss = INPUT(EG_SCALAR, 0);
    size_t depth = 0;
    for (size_t step = 0; step < STEPS; step++) {
        size_t batch = step == 5 ? 0 : step + 30;
        eg_expr x = eg_input(graph, eg_batched(EG_SHAPE(K), (int64_t)batch), xs + depth * K);
        eg_expr g = eg_input(graph, eg_batched(EG_SHAPE(M), (int64_t)batch), gs + depth * M);
        eg_expr y = step % 3 == 0   ? eg_matmul(w, x)
                    : step % 3 == 1 ? eg_matmul(x, flipped(w))
                                    : eg_matmul(w, eg_reshape(x, EG_SHAPE(K, 1)));
        y = eg_reshape(y, eg_shape_of(g));
        loss = eg_add(loss, eg_sum(eg_mul(y, g), EG_ALL_AXES));
        depth += batch;
    }
    CHECK(has_value(eg_grad(loss, w), model(transposed(dense(gs, M)), dense(xs, K), M, depth, K),
                    (size_t)M * K));
}

/* Of f = sum((W x)^2) + sum((W z)^2), where W has a batch that x lacks. */
static void a_sum_of_products_stretches_factors_and_has_gradients(void)
{
    eg_expr w = INPUT(eg_batched(EG_SHAPE(2, 2), 2), 1, 2, 3, 4, 0, 1, 1, 0), x = VECTOR(1, -1);
    eg_expr z = INPUT(eg_batched(EG_SHAPE(2, 2), 2), 1, 0, 0, 2, 1, 1, 0, 1);
    eg_expr wx = eg_matmul(w, x), wz = eg_matmul(w, z);
    eg_expr first = eg_sum(eg_mul(wx, wx), EG_ALL_AXES);
    eg_expr dw = eg_grad(eg_add(first, eg_sum(eg_mul(wz, wz), EG_ALL_AXES)), w);
    CHECK(strncmp(eg_expr_text(dw), "matmul_sum(", 11) == 0);
    CHECK_VALUE(dw, 0, 18, 4, 34, 0, 4, 6, 0);
    CHECK_VALUE(eg_vjp(dw, w, INPUT(EG_SHAPE(2, 2), 1, 0, 0, 1)), 4, -2, -2, 10, 6, 0, 0, 4);
}

static void a_shared_matrixs_gradient_runs_through_the_batch(void)
{
    enum { M = 5, K = 3, N = 100, BATCH = 4, DEPTH = N * BATCH };
    float *w_data, *x_data, *g_data;
    eg_expr w = random_input(EG_SHAPE(M, K), &w_data);
    eg_expr x = random_input(eg_batched(EG_SHAPE(N, K), BATCH), &x_data);
    eg_expr g = random_input(eg_batched(EG_SHAPE(N, M), BATCH), &g_data);
    const float *want = model(transposed(dense(g_data, M)), dense(x_data, K), M, DEPTH, K);
    x = flipped(x);
    g = flipped(g);
    CHECK(has_value(eg_vjp(eg_matmul(w, x), w, g), want, (size_t)M * K));
    CHECK_OK(eg_eval((eg_expr[]){x, g}, 2));
    CHECK(has_value(eg_vjp(eg_matmul(w, x), w, g), want, (size_t)M * K));
}

enum { WEIGHT_ROWS = 70, WEIGHT_COLUMNS = 300, WEIGHT_COUNT = WEIGHT_ROWS * WEIGHT_COLUMNS };

static eg_parameter *new_weight(eg_device *on, const float *data)
{
    eg_parameter *weight;
    CHECK_OK(eg_parameter_new(on, "w", EG_SHAPE(WEIGHT_ROWS, WEIGHT_COLUMNS), data, &weight));
    return weight;
}

/* A matrix times some vectors, and other vectors times it, in a new graph each time. */
static void check_weight(eg_parameter *weight, const float *data, size_t rows, size_t batch)
{
    size_t columns = WEIGHT_COUNT / rows;
    float *x_data, *g_data;
    eg_graph_clear(graph);
    eg_expr w = eg_reshape(eg_use(graph, weight), EG_SHAPE(rows, columns));
    eg_expr y = eg_matmul(w, random_input(eg_batched(EG_SHAPE(columns), (int64_t)batch), &x_data));
    eg_expr z = eg_matmul(random_input(eg_batched(EG_SHAPE(rows), (int64_t)batch), &g_data), w);
    struct matrix wm = dense(data, columns);
    CHECK(has_value(y, model(dense(x_data, columns), transposed(wm), batch, columns, rows),
                    batch * rows));
    CHECK(has_value(z, model(dense(g_data, rows), wm, batch, rows, columns), batch * columns));
}

static void a_packed_weight_is_never_stale(void)
{
    static const size_t batches[] = {1, 1, 2, 7};
    float *data = random_floats(WEIGHT_COUNT, -1, 1);
    eg_parameter *weight = new_weight(device, data);
    for (int version = 0; version < 4; version++) {
        for (size_t i = 0; i < COUNT(batches); i++)
            check_weight(weight, data, WEIGHT_ROWS, batches[i]);
        check_weight(weight, data, WEIGHT_COLUMNS, 1);
        data = random_floats(WEIGHT_COUNT, -1, 1);
        CHECK_OK(version % 2 ? eg_parameter_write(weight, data, WEIGHT_COUNT)
                             : eg_parameter_assign(
                                   weight, eg_input(graph, eg_parameter_shape(weight), data)));
    }
    eg_parameter_free(weight);
}

/* Such a product runs from either end in turn. */
static void a_large_weight_gives_the_same_bits_every_time(void)
{
    enum { M = 293, K = 259 };
    float *w_data, *x_data;
    eg_expr w = random_input(EG_SHAPE(M, K), &w_data), x = random_input(EG_SHAPE(K), &x_data);
    const float *want = model(dense(w_data, K), dense(x_data, 1), M, K, 1);
    for (int use = 0; use < 4; use++)
        CHECK(has_value(eg_matmul(w, x), want, M));
}

static void a_weight_is_packed_at_its_second_use_and_the_memory_is_reused(void)
{
    eg_device *cpu;
    eg_graph *own = graph;
    CHECK_OK(eg_device_open("cpu", &cpu));
    CHECK_OK(eg_graph_new(cpu, &graph));
    const float *data = random_floats(WEIGHT_COUNT, -1, 1);
    eg_parameter *weight = new_weight(cpu, data);
    CHECK_OK(eg_parameter_write(weight, data, WEIGHT_COUNT)); /* a first version is not pooled */
    uint64_t held[9];
    for (size_t use = 0; use < COUNT(held); use++) {
        if (use > 0 && use % 3 == 0)
            CHECK_OK(eg_parameter_write(weight, data, WEIGHT_COUNT));
        check_weight(weight, data, WEIGHT_ROWS, 1);
        held[use] = eg_device_counter(cpu, EG_BYTES_HELD);
    }
    CHECK(held[1] - held[0] >= 2 * sizeof *data * WEIGHT_COUNT);
    CHECK(held[2] == held[1] && held[8] == held[5]);
    eg_parameter_free(weight);
    eg_graph_free(graph);
    eg_device_close(cpu);
    graph = own;
}

struct reader {
    eg_parameter *weight;
    const float *x, *want;
    pthread_barrier_t *start;
    bool is_right;
};

static void *read_products(void *argument)
{
    struct reader *reader = argument;
    eg_graph *own;
    reader->is_right = is_ok(eg_graph_new(device, &own));
    pthread_barrier_wait(reader->start);
    for (int step = 0; step < 4; step++) {
        eg_expr w = eg_use(own, reader->weight);
        eg_expr y = eg_matmul(w, eg_input(own, EG_SHAPE(WEIGHT_COLUMNS), reader->x));
        reader->is_right &= has_value(y, reader->want, WEIGHT_ROWS);
    }
    eg_graph_free(own);
    return NULL;
}

static void threads_share_a_weight_as_it_is_packed(void)
{
    pthread_barrier_t start;
    pthread_barrier_init(&start, NULL, 2);
    for (int round = 0; round < 10; round++) {
        const float *data = random_floats(WEIGHT_COUNT, -1, 1);
        const float *x = random_floats(WEIGHT_COLUMNS, -1, 1);
        const float *want =
            model(dense(data, WEIGHT_COLUMNS), dense(x, 1), WEIGHT_ROWS, WEIGHT_COLUMNS, 1);
        struct reader first = {new_weight(device, data), x, want, &start, false}, second = first;
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, read_products, &second) == 0);
        read_products(&first);
        pthread_join(thread, NULL);
        CHECK(first.is_right && second.is_right);
        eg_parameter_free(first.weight);
    }
    pthread_barrier_destroy(&start);
}

/* A term that pads a block would turn this chain's -0 into +0, or meet an infinity. */
static void nothing_but_the_terms_reaches_a_result(void)
{
    eg_expr a = INPUT(EG_SHAPE(2, 1), -0x1p-100F, INFINITY),
            b = INPUT(EG_SHAPE(1, 3), 0x1p-100F, 0, -1);
    CHECK_VALUE(eg_matmul(a, b), -0.0F, 0, 0x1p-100F, INFINITY, NAN, -INFINITY);
}

static void stacks_of_matrices_follow_the_order(void)
{
    static const size_t sizes[][4] = {
        {19, 1, 300, 1}, {1, 1, 2400, 1}, {5, 7, 9, 11}, {70, 16, 30, 17}, {3, 40, 20, 2}};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        size_t count = sizes[i][0], m = sizes[i][1], k = sizes[i][2], n = sizes[i][3];
        float *a_data, *b_data, *want = new_floats(count * m * n);
        eg_expr a = random_input(EG_SHAPE(count, m, k), &a_data);
        eg_expr b = random_input(EG_SHAPE(count, k, n), &b_data);
        for (size_t j = 0; j < count; j++)
            model_into(want + j * m * n, dense(a_data + j * m * k, k), dense(b_data + j * k * n, n),
                       m, k, n);
        CHECK(has_value(eg_matmul(a, b), want, count * m * n));
    }
}

static void empty_factors_give_zeros_or_nothing(void)
{
    eg_expr a = eg_input(graph, EG_SHAPE(2, 0), NULL), b = eg_input(graph, EG_SHAPE(0, 2), NULL);
    CHECK_VALUE(eg_matmul(a, b), 0, 0, 0, 0);
    CHECK_SHAPE(eg_matmul(b, a), "{0,0}");
    eg_expr w = INPUT(EG_SHAPE(1, 2), 1, 2), x = eg_input(graph, eg_batched(EG_SHAPE(2), 0), NULL);
    eg_expr y = eg_matmul(w, x);
    CHECK_SHAPE(y, "{1} batch 0");
    CHECK_VALUE(eg_grad(eg_sum(y, EG_ALL_AXES), w), 0, 0);
}

static void affine_adds_its_terms_in_order(void)
{
    eg_expr big = INPUT(EG_SHAPE(2, 1), 0x1p30F, 1), one = VECTOR(1), minus_one = VECTOR(-1);
    eg_expr bias = INPUT(eg_batched(EG_SHAPE(2), 2), 1, 2, 128, 4);
    CHECK_VALUE(eg_affine((eg_expr[]){bias, big, one, big, minus_one}, 5), 0, 2, 128, 4);
    CHECK_VALUE(eg_affine(&bias, 1), 1, 2, 128, 4);
}

static void bad_arguments_are_errors(void)
{
    eg_expr m = INPUT(EG_SHAPE(2, 1), 1, 2), v = VECTOR(1, 2), scalar = INPUT(EG_SCALAR, 1);
    eg_expr two = INPUT(eg_batched(EG_SHAPE(1), 2), 1, 2);
    eg_expr three = INPUT(eg_batched(EG_SHAPE(1), 3), 1, 2, 3);
    CHECK_ERROR(eg_matmul(m, v), EG_INVALID_ARGUMENT,
                "matmul: a has shape {2,1} and b has shape {2}: inner sizes 1 and 2 differ");
    CHECK_ERROR(eg_matmul(two, three), EG_INVALID_ARGUMENT, "batches 2 and 3 do not broadcast");
    CHECK_ERROR(eg_matmul(scalar, v), EG_INVALID_ARGUMENT, "a scalar has no axis");
    CHECK_ERROR(eg_matmul(v, (eg_expr){0}), EG_INVALID_ARGUMENT, "matmul: b is a NULL expression");
    eg_expr tall = eg_input(graph, EG_SHAPE(INT64_C(1) << 40, 0), NULL);
    eg_expr wide = eg_input(graph, EG_SHAPE(0, INT64_C(1) << 40), NULL);
    CHECK_ERROR(eg_matmul(tall, wide), EG_INVALID_ARGUMENT, "too large");

    CHECK_ERROR(eg_affine((eg_expr[]){v, m}, 2), EG_INVALID_ARGUMENT, "affine: n is 2");
    CHECK_ERROR(eg_affine(NULL, 3), EG_INVALID_ARGUMENT, "affine: ");
    CHECK_ERROR(eg_affine((eg_expr[]){v, m, v}, 3), EG_INVALID_ARGUMENT, "affine: terms 1 and 2");
    CHECK_ERROR(eg_affine((eg_expr[]){three, m, two}, 3), EG_INVALID_ARGUMENT, "batches 3 and 2");
}

const struct test tests[] = {TEST(products_follow_the_order_at_every_edge),
                             TEST(threads_change_no_bit),
                             TEST(subnormal_terms_follow_the_order),
                             TEST(vectors_stand_for_rows_and_columns),
                             TEST(a_batch_of_vectors_is_one_product_and_so_is_each_gradient),
                             TEST(the_batch_and_leading_axes_broadcast_in_every_pattern),
                             TEST(a_transpose_is_read_in_place_and_keeps_its_own_gradient),
                             TEST(a_transpose_has_its_value_for_all_other_readers),
                             TEST(a_transposed_upstream_may_be_a_stack_of_vectors),
                             TEST(a_weights_gradient_from_many_steps_is_one_product),
                             TEST(a_sum_of_products_stretches_factors_and_has_gradients),
                             TEST(a_shared_matrixs_gradient_runs_through_the_batch),
                             TEST(a_packed_weight_is_never_stale),
                             TEST(a_large_weight_gives_the_same_bits_every_time),
                             TEST(a_weight_is_packed_at_its_second_use_and_the_memory_is_reused),
                             TEST(threads_share_a_weight_as_it_is_packed),
                             TEST(nothing_but_the_terms_reaches_a_result),
                             TEST(stacks_of_matrices_follow_the_order),
                             TEST(empty_factors_give_zeros_or_nothing),
                             TEST(affine_adds_its_terms_in_order),
                             TEST(bad_arguments_are_errors),
                             {0}};
