/* Affine quantisation and products of bytes, against plain loops. */
#include "support.h"

enum { MOST = 1 << 17 };

#define BYTES(type, shape, ...) eg_cast(INDICES(shape, __VA_ARGS__), type)

/* Bytes from the whole of their range, and the expression that holds them. */
struct bytes {
    eg_expr x;
    const float *values;
};

static struct bytes draw_bytes(eg_type type, eg_shape shape)
{
    static uint8_t raw[MOST];
    const size_t count = eg_shape_count(shape);
    float *values = random_floats(count, 0, 255.9F);
    for (size_t i = 0; i < count; i++) {
        raw[i] = (uint8_t)values[i];
        values[i] = (float)(type == EG_INT8 && raw[i] > INT8_MAX ? raw[i] - 256 : raw[i]);
    }
    return (struct bytes){eg_input_typed(graph, shape, type, raw), values};
}

static eg_expr numbers(eg_expr x)
{
    return eg_cast(x, EG_FLOAT32);
}

static bool are_same(eg_expr got, eg_expr want)
{
    return eg_shape_equal(eg_shape_of(got), eg_shape_of(want)) &&
           has_value(numbers(got), value_of(numbers(want)), eg_count_of(want));
}

static void quantising_rounds_to_even_and_saturates(void)
{
    const eg_expr x = VECTOR(-5, -3, -1, 1, 3, 5, 1e30F, -INFINITY, NAN);
    const eg_expr one = INPUT(EG_SCALAR, 2), each = eg_broadcast(one, EG_SHAPE(9));
    for (int i = 0; i < 2; i++) {
        const eg_expr scale = i ? each : one;
        CHECK_VALUE(numbers(eg_quantize(x, scale, BYTES(EG_UINT8, EG_SCALAR, 1))), 0, 0, 1, 1, 3, 3,
                    255, 0, 0);
        CHECK_VALUE(numbers(eg_quantize(x, scale, BYTES(EG_INT8, EG_SCALAR, -7))), -9, -9, -7, -7,
                    -5, -5, 127, -128, 0);
    }
    CHECK_VALUE(numbers(eg_quantize(x, one, BYTES(EG_INT16, EG_SCALAR, 300))), 298, 298, 300, 300,
                302, 302, 32767, -32768, 0);
    CHECK_VALUE(eg_dequantize(INDEX_LIST(INT32_MIN, 7), one, INDICES(EG_SCALAR, 1)), -0x1p32F, 12);
}

static void a_fit_spans_each_item_and_zero(void)
{
    const eg_shape items = eg_batched(EG_SHAPE(2), 4);
    CHECK_VALUE(eg_fit_quantization(INPUT(items, 255, 510, -255, -1, -10, 245, 0, -0.0F)), 2, 0, 1,
                255, 1, 10, 1, 0);
    CHECK_VALUE(eg_fit_quantization(VECTOR(1, NAN, -1)), NAN, 0);
    CHECK_VALUE(eg_fit_quantization(eg_constant(graph, EG_SHAPE(0), 0)), 1, 0);

    enum { LONG = 3 * 4096 + 5 };
    for (size_t place = 0; place < LONG; place += LONG / 4) {
        float *values = random_floats(LONG, -1, 1);
        values[place] = -20;
        values[(place + 4100) % LONG] = 490;
        CHECK_VALUE(eg_fit_quantization(eg_input(graph, EG_SHAPE(LONG), values)), 2, 10);
    }
}

static void check_product(eg_type a_type, eg_type b_type, bool is_transposed, const int64_t *sizes)
{
    const int64_t rows = sizes[0], depth = sizes[1], columns = sizes[2];
    const struct bytes a = draw_bytes(a_type, EG_SHAPE(rows, depth));
    const struct bytes b =
        draw_bytes(b_type, is_transposed ? EG_SHAPE(columns, depth) : EG_SHAPE(depth, columns));
    const struct bytes y = draw_bytes(a_type, EG_SHAPE(rows, 1));
    const struct bytes z = draw_bytes(b_type, EG_SHAPE(columns));
    static int32_t got[MOST];
    CHECK_OK(eg_read_indices(
        eg_integer_matmul(a.x, y.x, is_transposed ? eg_transpose(b.x, EG_AXES(1, 0)) : b.x, z.x),
        got, (size_t)(rows * columns)));
    int wrong = 0;
    for (int64_t i = 0; i < rows * columns; i++) {
        const int64_t row = i / columns, column = i % columns;
        int32_t want = 0;
        for (int64_t k = 0; k < depth; k++)
            want += (int32_t)(a.values[row * depth + k] - y.values[row]) *
                    (int32_t)(b.values[is_transposed ? column * depth + k : k * columns + column] -
                              z.values[column]);
        wrong += got[i] != want;
    }
    CHECK(wrong == 0);
}

static void products_are_exact_in_every_form(void)
{
    static const int64_t sizes[][3] = {{1, 1, 1}, {9, 789, 81}, {390, 18, 3}, {130, 132, 130}};
    for (size_t i = 0; i < COUNT(sizes); i++)
        for (unsigned form = 0; form < 8; form += i < 2 ? 1 : 3)
            check_product(form & 1 ? EG_INT8 : EG_UINT8, form & 2 ? EG_INT8 : EG_UINT8, form & 4,
                          sizes[i]);
}

static void the_largest_terms_neither_saturate_nor_trap(void)
{
    enum { DEPTH = 40000 };
    const eg_expr highest = eg_constant_integer(graph, EG_SHAPE(DEPTH), EG_UINT8, 255);
    const eg_expr lowest = eg_constant_integer(graph, EG_SHAPE(DEPTH), EG_INT8, -128);
    const eg_expr none = BYTES(EG_UINT8, EG_SCALAR, 0), zero = BYTES(EG_INT8, EG_SCALAR, 0);
    const eg_expr sums[] = {eg_integer_matmul(highest, none, lowest, zero),
                            eg_integer_matmul(lowest, zero, lowest, zero),
                            eg_integer_matmul(highest, none, highest, none)};
    int32_t got[3];
    CHECK_OK(eg_read_indices(eg_stack(sums, 3, 0), got, 3));
    CHECK(got[0] == -255 * 128 * DEPTH && got[1] == 128 * 128 * DEPTH);
    CHECK(got[2] == INT64_C(255) * 255 * DEPTH - (INT64_C(1) << 32));
}

static void products_broadcast_as_those_of_numbers_do(void)
{
    const eg_shape shapes[][4] = {
        {EG_SHAPE(2, 1, 3, 5), EG_SHAPE(2, 1, 3, 1), EG_SHAPE(4, 5, 2), EG_SHAPE(4, 1, 2)},
        {eg_batched(EG_SHAPE(2, 3, 5), 2), eg_batched(EG_SCALAR, 2), EG_SHAPE(5, 2), EG_SCALAR},
        {EG_SHAPE(2, 3, 5), EG_SHAPE(3, 1), EG_SHAPE(5, 2), EG_SHAPE(2)},
        {eg_batched(EG_SHAPE(5), 3), eg_batched(EG_SCALAR, 3), EG_SHAPE(5, 2), EG_SHAPE(2)},
        {EG_SHAPE(2, 3, 5), EG_SCALAR, EG_SHAPE(5), eg_batched(EG_SCALAR, 2)},
        {EG_SHAPE(3, 0), EG_SCALAR, EG_SHAPE(0, 2), EG_SCALAR},
        {EG_SHAPE(0, 5), EG_SCALAR, EG_SHAPE(5, 2), EG_SCALAR}};
    for (size_t i = 0; i < COUNT(shapes); i++) {
        eg_expr x[4];
        for (int which = 0; which < 4; which++)
            x[which] = draw_bytes(which < 2 ? EG_UINT8 : EG_INT8, shapes[i][which]).x;
        const eg_expr sums = eg_integer_matmul(x[0], x[1], x[2], x[3]);
        CHECK(are_same(sums, eg_matmul(eg_sub(numbers(x[0]), numbers(x[1])),
                                       eg_sub(numbers(x[2]), numbers(x[3])))));
        const eg_shape shape = eg_shape_of(sums), last = EG_SHAPE(shape.sizes[shape.rank - 1]);
        const eg_expr bias = eg_input(graph, last, random_floats(eg_shape_count(last), -9, 9));
        const eg_shape scales[] = {EG_SCALAR, eg_batched(last, shape.batch), shape};
        for (size_t j = 0; j < COUNT(scales); j++) {
            const eg_expr scale =
                eg_input(graph, scales[j], random_floats(eg_shape_count(scales[j]), -1, 1));
            const eg_expr want = eg_mul(numbers(sums), scale);
            CHECK(are_same(eg_scaled_integer_matmul(x[0], x[1], x[2], x[3], scale, NULL), want));
            CHECK(are_same(eg_scaled_integer_matmul(x[0], x[1], x[2], x[3], scale, &bias),
                           eg_add(want, bias)));
        }
    }
}

/* Random terms cancel, so these sums are exact in floats too. */
static void deep_convolutions_match_those_of_numbers(void)
{
    for (int64_t i = 0; i < 4; i++) {
        const int64_t groups = 1 + i / 2, inputs = 44 + i % 2;
        const eg_conv_options options = {sizeof options, {2, 1}, {1, 2},
                                         {1, -1},        {2, 3}, .groups = groups};
        const eg_expr x = draw_bytes(EG_UINT8, eg_batched(EG_SHAPE(2, 5, 4, groups * inputs), 2)).x;
        const eg_expr filter = draw_bytes(EG_INT8, EG_SHAPE(3, 2, inputs, 6)).x;
        const eg_expr x_zero = BYTES(EG_UINT8, eg_batched(EG_SCALAR, 2), 120, 131);
        const eg_expr zeros = BYTES(EG_INT8, EG_SHAPE(6), 0, 1, -2, 3, -4, 5);
        CHECK(are_same(eg_integer_conv(x, x_zero, filter, zeros, &options),
                       eg_conv(eg_sub(numbers(x), numbers(x_zero)),
                               eg_sub(numbers(filter), numbers(zeros)), NULL, &options)));
    }
}

static void a_packed_table_gives_its_rows(void)
{
    const eg_expr picks = INDICES(eg_batched(EG_SHAPE(2), 2), 3, 0, 1, 3);
    for (int64_t length = 30; length <= 32; length++) {
        const eg_expr table = draw_bytes(EG_INT8, EG_SHAPE(5, 4, length)).x;
        for (int axis = -3; axis < 3; axis++)
            CHECK(are_same(eg_take(table, axis, picks), eg_take(numbers(table), axis, picks)));
    }
}

static void bad_arguments_are_named(void)
{
    const eg_expr x = VECTOR(1, 2), u = eg_cast(x, EG_UINT8), s = eg_cast(x, EG_INT8);
    const eg_expr zero = BYTES(EG_UINT8, EG_SCALAR, 0),
                  three = BYTES(EG_UINT8, EG_SHAPE(3), 1, 2, 3);
    CHECK_ERROR(eg_quantize(x, x, x), EG_INVALID_ARGUMENT, "8 or 16 bits");
    CHECK_ERROR(eg_quantize(x, x, three), EG_INVALID_ARGUMENT, "quantize");
    CHECK_ERROR(eg_dequantize(u, x, s), EG_INVALID_ARGUMENT, "so must zero_point");
    CHECK_ERROR(eg_fit_quantization(u), EG_INVALID_ARGUMENT, "numbers are needed");
    CHECK_ERROR(eg_integer_matmul(x, zero, u, zero), EG_INVALID_ARGUMENT, "a must hold int8");
    CHECK_ERROR(eg_integer_matmul(u, zero, s, zero), EG_INVALID_ARGUMENT, "so must b_zero");
    CHECK_ERROR(eg_integer_matmul(u, u, u, zero), EG_INVALID_ARGUMENT, "a_zero has shape {2}");
    CHECK_ERROR(eg_integer_matmul(u, zero, three, zero), EG_INVALID_ARGUMENT, "inner sizes");
    CHECK_ERROR(eg_scaled_integer_matmul(u, zero, u, zero, u, NULL), EG_INVALID_ARGUMENT,
                "scaled_integer_matmul");
    CHECK_ERROR(eg_integer_conv(u, u, u, zero, NULL), EG_INVALID_ARGUMENT, "x_zero has shape");
    CHECK_ERROR(eg_integer_conv(u, zero, u, zero, NULL), EG_INVALID_ARGUMENT, "integer_conv");
}

const struct test tests[] = {
    TEST(quantising_rounds_to_even_and_saturates),
    TEST(a_fit_spans_each_item_and_zero),
    TEST(products_are_exact_in_every_form),
    TEST(the_largest_terms_neither_saturate_nor_trap),
    TEST(products_broadcast_as_those_of_numbers_do),
    TEST(deep_convolutions_match_those_of_numbers),
    TEST(a_packed_table_gives_its_rows),
    TEST(bad_arguments_are_named),
    {0},
};
