/* Matrix products, bit for bit against a plain model of their order. */
#include "support.h"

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
    static const size_t sizes[][3] = {{100, 300, 290}, {400, 70, 20}, {9, 5000, 21}, {3, 520, 600}};
    static const char *const threads[] = {"1", "3", "8"};
    eg_graph *own = graph;
    for (size_t i = 0; i < COUNT(threads); i++) {
        graph = graph_on("cpu", "EQUIGRAD_THREADS", threads[i]);
        for (size_t j = i == 1 ? 0 : 1; j < COUNT(sizes); j++)
            check_with_gradients(sizes[j][0], sizes[j][1], sizes[j][2]);
    }
    graph = own;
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
                             TEST(vectors_stand_for_rows_and_columns),
                             TEST(a_batch_of_vectors_is_one_product_and_so_is_each_gradient),
                             TEST(the_batch_and_leading_axes_broadcast_in_every_pattern),
                             TEST(empty_factors_give_zeros_or_nothing),
                             TEST(affine_adds_its_terms_in_order),
                             TEST(bad_arguments_are_errors),
                             {0}};
