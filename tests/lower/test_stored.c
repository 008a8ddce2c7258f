/* Stored types: their roundings and layouts, and that whatever reads one has the bits of float32 on
 * the widened values. */
#include "support.h"

static const eg_type narrow_types[] = {EG_BFLOAT16, EG_FLOAT16, EG_Q8, EG_Q4};

#define EACH_TYPE(type)                                                                           \
    for (const eg_type *type##_at = narrow_types; type##_at < narrow_types + COUNT(narrow_types); \
         type##_at++)                                                                             \
        for (eg_type type = *type##_at; type; (type) = EG_NO_TYPE)

static size_t count_of(eg_expr x)
{
    return (size_t)eg_shape_count(eg_shape_of(x));
}

static eg_expr random_input(eg_shape shape)
{
    return eg_input(graph, shape, random_floats((size_t)eg_shape_count(shape), -2, 2));
}

/* A narrow tensor of the graph, and a float32 input with its values. */
struct twins {
    eg_expr narrow, wide;
};

static struct twins twins_of(eg_expr x, eg_type type)
{
    eg_tensor *tensor = NULL;
    float *values = new_floats(count_of(x));
    CHECK_OK(eg_tensor_of(eg_convert(x, type), &tensor));
    CHECK(eg_tensor_type(tensor) == type);
    CHECK_OK(eg_tensor_read(tensor, values, count_of(x)));
    const struct twins twins = {eg_use_tensor(graph, tensor),
                                eg_input(graph, eg_shape_of(x), values)};
    eg_tensor_free(tensor);
    return twins;
}

static bool are_same(eg_expr got, eg_expr want)
{
    return has_value(got, value_of(want), count_of(want));
}

static eg_expr flipped(eg_expr x)
{
    return eg_transpose(x, EG_AXES(1, 0));
}

static eg_expr wrapped(eg_type type, eg_shape shape, const void *bytes)
{
    const eg_memory memory = {sizeof memory, EG_HOST_MEMORY, type, (void *)bytes,
                              .bytes = eg_type_bytes(type, shape)};
    eg_tensor *tensor = NULL;
    CHECK_OK(eg_tensor_wrap(device, shape, &memory, NULL, NULL, &tensor));
    const eg_expr x = eg_use_tensor(graph, tensor);
    eg_tensor_free(tensor);
    return x;
}

static float half_value(eg_type type, unsigned bits)
{
    const int fraction_bits = type == EG_FLOAT16 ? 10 : 7, bias = type == EG_FLOAT16 ? 15 : 127;
    const int exponent = (int)(bits & 0x7fff) >> fraction_bits, one = 1 << fraction_bits;
    const int fraction = (int)bits & (one - 1);
    const float size = exponent > 2 * bias ? (fraction ? NAN : INFINITY)
                       : exponent ? ldexpf((float)(one + fraction), exponent - bias - fraction_bits)
                                  : ldexpf((float)fraction, 1 - bias - fraction_bits);
    return bits & 0x8000 ? -size : size;
}

static void every_half_widens_exactly_and_every_midpoint_rounds_to_even(void)
{
    enum { HALVES = 1 << 16 };
    static _Alignas(4) uint16_t halves[HALVES];
    for (eg_type type = EG_BFLOAT16; type <= EG_FLOAT16; type++) {
        float *values = new_floats(HALVES), *near = new_floats(3 * (size_t)HALVES);
        float *rounded = new_floats(3 * (size_t)HALVES);
        for (size_t i = 0; i < HALVES; i++) {
            halves[i] = (uint16_t)i;
            const float low = values[i] = half_value(type, (unsigned)i);
            const float high = isfinite(low) ? half_value(type, (unsigned)i + 1) : low;
            const float step = isinf(high) ? low - half_value(type, (unsigned)i - 1) : high - low;
            const float middle = isfinite(low) ? low + step / 2 : low;
            const float tried[] = {isfinite(low) ? nextafterf(middle, 0) : low, middle,
                                   nextafterf(middle, 2 * middle)};
            memcpy(near + 3 * i, tried, sizeof tried);
            memcpy(rounded + 3 * i, FLOATS(low, i % 2 ? high : low, high), sizeof tried);
        }
        CHECK(has_value(wrapped(type, EG_SHAPE(HALVES), halves), values, HALVES));
        CHECK(has_value(eg_convert(eg_input(graph, EG_SHAPE(HALVES, 3), near), type), rounded,
                        3 * (size_t)HALVES));
        CHECK(
            has_value(eg_convert(eg_input(graph, EG_SHAPE(HALVES), values), type), values, HALVES));
    }
}

static void rows_have_the_documented_bytes(void)
{
    static const _Alignas(4) uint8_t q8[4 + 64] = {0x00, 0x38, 0x00, 0xc0, 3, 0x80, [4 + 32] = 127};
    static const _Alignas(4) uint8_t q4[4 + 16] = {0x00, 0x40, 0, 0, 0x0f, 0x98};
    CHECK(eg_type_bytes(EG_Q8, EG_SHAPE(33)) == sizeof q8);
    CHECK(eg_type_bytes(EG_Q4, EG_SHAPE(5, 18)) == 5 * sizeof q4);
    CHECK(eg_type_bytes(EG_BFLOAT16, EG_SHAPE(3, 3)) == 18 &&
          eg_type_bytes(EG_NO_TYPE, EG_SHAPE(3)) == 0);
    CHECK(
        has_value(wrapped(EG_Q8, EG_SHAPE(33), q8), (const float[33]){1.5F, -64, [32] = -254}, 33));
    const float *values = value_of(wrapped(EG_Q4, EG_SHAPE(18), q4));
    CHECK(same_floats(values, FLOATS(14, 0, -16), 3) &&
          same_floats(values + 16, FLOATS(-16, 2), 2));
    CHECK_TEXT(eg_type_name(EG_Q4), "q4");
    CHECK(!eg_type_name((eg_type)99));
}

static void blocks_round_within_their_bounds_at_every_scale(void)
{
    enum { LENGTH = 32, ROWS = 50 };
    float *x = random_floats((size_t)ROWS * LENGTH, -1, 1);
    for (int i = 0; i < ROWS * LENGTH; i++)
        x[i] = ldexpf(x[i], i / LENGTH - 32);
    const eg_expr input = eg_input(graph, EG_SHAPE(ROWS, LENGTH), x);
    const float *q8 = value_of(eg_convert(input, EG_Q8)), *q4 = value_of(eg_convert(input, EG_Q4));
    bool is_within = true;
    for (int i = 0; i < ROWS * LENGTH; i++) {
        const float size = ldexpf(1, i / LENGTH - 32);
        is_within &= fabsf(q8[i] - x[i]) <= size / 253 + 0x1p-25F;
        is_within &= fabsf(q4[i] - x[i]) <= size / 4 + 0x1p-21F;
    }
    CHECK(is_within);
    CHECK_VALUE(eg_convert(VECTOR(-127, 0.5F, 1.5F, -0.0F, 3), EG_Q8), -127, 0, 2, 0, 3);
    CHECK_VALUE(eg_convert(VECTOR(4, -3.5F, 0.5F, 0), EG_Q4), 4, -3.5F, 0.5F, 0);
    for (eg_type type = EG_Q8; type <= EG_Q4; type++)
        CHECK_VALUE(eg_convert(INPUT(EG_SHAPE(4, 2), 1, NAN, INFINITY, 1, 1e7F, 1, 0, 0), type),
                    NAN, NAN, NAN, NAN, NAN, NAN, 0, 0);
}

static void rounding_has_the_bytes_of_the_reference(void)
{
    eg_graph *other = graph_on("reference", NULL, NULL);
    const eg_shape shape = EG_SHAPE(7, 549);
    const size_t count = (size_t)eg_shape_count(shape);
    float *x = random_floats(count, -1, 1);
    for (size_t i = 0; i < count; i++)
        x[i] = ldexpf(x[i] * x[i] * x[i], (int)(i / 100) - 24);
    EACH_TYPE (type) {
        eg_tensor *want = NULL, *got = NULL;
        CHECK_OK(eg_tensor_of(eg_convert(eg_input(other, shape, x), type), &want));
        CHECK_OK(eg_tensor_of(eg_convert(eg_input(graph, shape, x), type), &got));
        CHECK(are_same(eg_use_tensor(graph, got), eg_use_tensor(other, want)));
        const eg_memory *memory = eg_tensor_memory(got);
        CHECK(memory->bytes == eg_type_bytes(type, shape));
        CHECK(memory->kind != EG_HOST_MEMORY ||
              !memcmp(memory->handle, eg_tensor_memory(want)->handle, memory->bytes));
        eg_tensor_free(got);
        eg_tensor_free(want);
    }
}

static void products_have_the_bits_of_the_widened_matrix(void)
{
    static const int64_t sizes[][3] = {{1, 32, 1},     {1, 288, 77},  {1, 544, 256}, {2, 64, 33},
                                       {4, 320, 64},   {3, 96, 1120}, {7, 288, 47},  {9, 288, 47},
                                       {20, 544, 160}, {70, 64, 288}, {2, 37, 5}};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        const int64_t rows = sizes[i][0], length = sizes[i][1], height = sizes[i][2];
        EACH_TYPE (type) {
            const struct twins w = twins_of(random_input(EG_SHAPE(height, length)), type);
            const eg_expr x = random_input(EG_SHAPE(rows, length)),
                          y = random_input(EG_SHAPE(rows, height));
            const eg_expr columns = random_input(EG_SHAPE(length, rows));
            CHECK(are_same(eg_matmul(x, flipped(w.narrow)), eg_matmul(x, flipped(w.wide))));
            CHECK(are_same(eg_matmul(y, w.narrow), eg_matmul(y, w.wide)));
            CHECK(are_same(eg_matmul(w.narrow, columns), eg_matmul(w.wide, columns)));
            eg_graph_clear(graph);
        }
    }
}

static void a_deep_product_is_cut_as_any_other(void)
{
    enum { DEPTH = 65536 + 300 };
    const struct twins w = twins_of(random_input(EG_SHAPE(DEPTH, 32)), EG_BFLOAT16);
    const eg_expr x = random_input(EG_SHAPE(DEPTH));
    CHECK(are_same(eg_matmul(x, w.narrow), eg_matmul(x, w.wide)));
}

static void odd_scales_reach_a_product_as_they_do_a_copy(void)
{
    enum { ROWS = 32, BYTES = 4 + 32 };
    static const uint16_t scales[] = {0x7c00, 0xfe00, 0x8000, 0x0001, 0x83ff, 0x7bff, 0xbc00};
    static _Alignas(4) uint16_t bytes[ROWS * BYTES / 2];
    for (size_t i = 0; i < COUNT(bytes); i++)
        bytes[i] = (uint16_t)(i % 5 ? i * 40503 : 0x8000);
    for (eg_type type = EG_Q8; type <= EG_Q4; type++) {
        for (size_t row = 0; row < ROWS; row++)
            bytes[row * eg_type_bytes(type, EG_SHAPE(32)) / 2] = scales[row % COUNT(scales)];
        const eg_shape shape = EG_SHAPE(ROWS, 32);
        const eg_expr wide = eg_input(graph, shape, value_of(wrapped(type, shape, bytes)));
        for (int64_t rows = 1; rows < 10; rows += 4) {
            const eg_expr x = random_input(EG_SHAPE(rows, 32));
            CHECK(are_same(eg_matmul(x, flipped(wrapped(type, shape, bytes))),
                           eg_matmul(x, flipped(wide))));
        }
        eg_graph_clear(graph);
    }
}

static eg_expr read_in_way(int way, eg_expr w)
{
    const eg_expr x =
        eg_input(graph, EG_SHAPE(2, 64),
                 value_of(eg_sin(eg_cumsum(eg_constant(graph, EG_SHAPE(128), 1), 0))));
    const eg_expr middle = eg_slice(w, 0, 1, 5, 1);
    const eg_expr ways[] = {eg_take(w, 0, INDEX_LIST(5, 0, 5)),
                            eg_take(w, 1, INDEX_LIST(63, 2)),
                            eg_take(eg_reshape(w, EG_SHAPE(3, 2, 64)), 0, INDEX_LIST(2, 1)),
                            eg_take(eg_reshape(w, EG_SHAPE(12, 32)), 0, INDEX_LIST(11, 1)),
                            eg_take(middle, 0, INDEX_LIST(3)),
                            eg_slice(w, 1, 60, 3, -7),
                            flipped(w),
                            eg_matmul(x, flipped(middle)),
                            eg_matmul(x, flipped(eg_slice(w, 0, 0, 6, 2))),
                            eg_matmul(w, flipped(w)),
                            eg_matmul(eg_reshape(w, EG_SHAPE(3, 2, 64)), flipped(x)),
                            eg_concat((eg_expr[]){w, x, middle}, 3, 0),
                            eg_add(w, w),
                            eg_sum(w, EG_AXES(1)),
                            eg_convert(w, EG_FLOAT16),
                            eg_convert(w, EG_FLOAT32)};
    return (size_t)way < COUNT(ways) ? ways[way] : (eg_expr){0};
}

static void views_lookups_and_other_ops_see_the_widened_values(void)
{
    enum { WAYS = 16 };
    EACH_TYPE (type) {
        for (int way = 0; way < WAYS; way++) {
            const struct twins w = twins_of(random_input(EG_SHAPE(6, 64)), type);
            CHECK(are_same(read_in_way(way, w.narrow), read_in_way(way, w.wide)));
            eg_graph_clear(graph);
        }
    }
}

static eg_parameter *new_parameter(eg_model *model, eg_shape shape, eg_type type)
{
    eg_parameter *parameter = eg_model_add_table(model, NULL, shape.sizes[0],
                                                 EG_SHAPE(shape.sizes[1]), eg_init_normal(0, 1));
    CHECK_OK(eg_parameter_convert(parameter, type));
    CHECK(eg_parameter_type(parameter) == type);
    return parameter;
}

static void products_and_lookups_make_no_wide_copy(void)
{
    const eg_shape shape = EG_SHAPE(1024, 1024);
    EACH_TYPE (type) {
        eg_device_trim(device);
        const uint64_t before = eg_device_counter(device, EG_BYTES_HELD);
        eg_parameter *w = new_parameter(empty_model(), shape, type);
        eg_device_trim(device);
        const eg_expr x = eg_lookup(w, INDEX_LIST(3, 1000));
        value_of(eg_matmul(eg_matmul(x, flipped(eg_use(graph, w))), eg_use(graph, w)));
        CHECK(eg_device_counter(device, EG_BYTES_HELD) <=
              before + eg_type_bytes(type, shape) + (256 << 10));
    }
}

/* The order of docs/numerics.md, for weights that all have one scale. */
static float model_integer_product(const float *x, const float *w, int64_t depth,
                                   float weight_scale)
{
    float sum = 0;
    for (int64_t first = 0; first < depth; first += 32) {
        const int64_t end = first + 32 < depth ? first + 32 : depth;
        float size = 0;
        for (int64_t k = first; k < end; k++)
            size = fmaxf(size, fabsf(x[k]));
        const float scale = size / 127;
        long dot = 0;
        for (int64_t k = first; k < end; k++)
            dot += lrint((double)x[k] * (1 / scale)) * lrintf(w[k] / weight_scale);
        sum = fmaf((float)dot, scale * weight_scale, sum);
    }
    return sum;
}

/* Random bytes, so that -128 occurs, and a first row of nothing else. */
static eg_expr random_integers(eg_type type, eg_shape shape, uint16_t scale)
{
    const size_t bytes = eg_type_bytes(type, shape), row_bytes = bytes / (size_t)shape.sizes[0];
    const float *random = random_floats(bytes, 0, 255.9F);
    uint8_t *rows = (uint8_t *)new_floats(bytes / sizeof(float));
    for (size_t i = 0; i < bytes; i++)
        rows[i] = i < row_bytes ? 0x80 : (uint8_t)random[i];
    for (size_t row = 0; row < bytes; row += row_bytes)
        for (int64_t block = 0; block * 32 < shape.sizes[1]; block++)
            memcpy(rows + row + 2 * block, &scale, sizeof scale);
    return wrapped(type, shape, rows);
}

static void integer_products_follow_their_order(void)
{
    static const int64_t sizes[][3] = {{1, 5, 3},    {1, 288, 77},  {1, 576, 256}, {2, 70, 33},
                                       {7, 288, 50}, {10, 800, 40}, {13, 64, 160}, {400, 32, 9}};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        const int64_t rows = sizes[i][0], depth = sizes[i][1], columns = sizes[i][2];
        for (eg_type type = EG_Q8; type <= EG_Q4; type++) {
            const eg_expr weights = random_integers(type, EG_SHAPE(columns, depth), 0x3555);
            float *x = random_floats((size_t)(rows * depth), -3, 3),
                  *want = new_floats((size_t)(rows * columns));
            for (int64_t k = 0; k < depth && k < 32; k++)
                x[k] = -1;
            const float *w = value_of(weights);
            for (int64_t at = 0; at < rows * columns; at++)
                want[at] = model_integer_product(x + at / columns * depth, w + at % columns * depth,
                                                 depth, half_value(EG_FLOAT16, 0x3555));
            CHECK(has_value(eg_integer_product(eg_input(graph, EG_SHAPE(rows, depth), x), weights),
                            want, (size_t)(rows * columns)));
            eg_graph_clear(graph);
        }
    }
}

static void an_integer_product_keeps_each_row_to_itself(void)
{
    const eg_expr w = eg_convert(INPUT(EG_SHAPE(1, 2), 127, -2), EG_Q8);
    CHECK_VALUE(eg_integer_product(
                    INPUT(EG_SHAPE(5, 2), 127, 1.25F, NAN, 1, 1, -INFINITY, 0, 0, 1e-38F, 0), w),
                127 * 127 - 2, NAN, NAN, 0, 0);
    CHECK_VALUE(eg_integer_product(eg_input(graph, EG_SHAPE(0), NULL),
                                   eg_convert(eg_input(graph, EG_SHAPE(2, 0), NULL), EG_Q4)),
                0, 0);
}

/* Each item also reads the weights as floats, before or after its product. */
static eg_expr loss_of_items(eg_parameter *const *weights, const float *x, bool rounds)
{
    enum { ITEMS = 12 };
    eg_expr terms[ITEMS];
    for (size_t i = 0; i < ITEMS; i++) {
        const eg_expr w = eg_use(graph, weights[i % 2]),
                      item = eg_input(graph, EG_SHAPE(64), x + 64 * i);
        const eg_expr scaled = eg_mul(item, eg_sum(w, EG_AXES(0)));
        const eg_expr y = rounds ? eg_integer_product(scaled, w) : eg_matmul(w, scaled);
        terms[i] = eg_sum(eg_square(y), EG_AXES(0));
    }
    return eg_add_n(terms, ITEMS);
}

static void batching_changes_no_bit(void)
{
    enum { WEIGHTS = 40 * 64 };
    eg_model *model = empty_model();
    eg_parameter *weights[] = {new_parameter(model, EG_SHAPE(40, 64), EG_Q4),
                               new_parameter(model, EG_SHAPE(40, 64), EG_Q4)};
    const float *x = random_floats(WEIGHTS, -1, 1);
    for (int rounds = 0; rounds < 2; rounds++) {
        float *results[2];
        for (int batches = 0; batches < 2; batches++) {
            eg_graph_clear(graph);
            CHECK_OK(
                eg_graph_set_autobatch(graph, batches ? EG_AUTOBATCH_ALWAYS : EG_AUTOBATCH_OFF));
            const eg_expr loss = loss_of_items(weights, x, rounds);
            results[batches] = new_floats(WEIGHTS + 1);
            CHECK_OK(eg_backward(loss));
            CHECK_OK(eg_gradients_read(eg_default_gradients(device), weights[1], results[batches],
                                       WEIGHTS));
            CHECK_OK(eg_read(loss, results[batches] + WEIGHTS, 1));
            eg_gradients_clear(eg_default_gradients(device));
        }
        CHECK(same_floats(results[0], results[1], WEIGHTS + 1));
    }
}

static void gradients_go_straight_through(void)
{
    const eg_expr x = random_input(EG_SHAPE(3, 64)), w = random_input(EG_SHAPE(5, 64));
    const eg_expr upstream = random_input(EG_SHAPE(3, 5)), stored = eg_convert(w, EG_Q8);
    const eg_expr loss = eg_sum(eg_mul(eg_integer_product(x, stored), upstream), EG_AXES(0, 1));
    CHECK(are_same(eg_grad(loss, w), eg_matmul(flipped(upstream), x)));
    CHECK(are_same(eg_grad(loss, x), eg_matmul(upstream, twins_of(w, EG_Q8).wide)));
}

/* The factors are thin, so the two contributions to x become one product. */
static eg_expr gradient_through(eg_expr x, eg_expr first, eg_expr second)
{
    const eg_expr y = eg_mul(eg_matmul(x, flipped(first)), eg_matmul(x, flipped(second)));
    return eg_grad(eg_sum(y, EG_ALL_AXES), x);
}

static void a_sum_of_products_takes_narrow_factors(void)
{
    const eg_expr x = random_input(EG_SHAPE(9, 64));
    const struct twins a = twins_of(random_input(EG_SHAPE(5, 64)), EG_Q4),
                       b = twins_of(random_input(EG_SHAPE(5, 64)), EG_BFLOAT16);
    CHECK(are_same(gradient_through(x, a.narrow, b.narrow), gradient_through(x, a.wide, b.wide)));
}

static void a_narrow_parameter_trains_as_its_widened_copy(void)
{
    enum { WEIGHTS = 40 * 64 };
    for (int is_sparse = 0; is_sparse < 2; is_sparse++) {
        float *results[2];
        for (int is_narrow = 0; is_narrow < 2; is_narrow++) {
            eg_model *model = empty_model();
            eg_parameter *w = new_parameter(model, EG_SHAPE(40, 64), EG_BFLOAT16);
            CHECK_OK(eg_parameter_convert(w, is_narrow ? EG_BFLOAT16 : EG_FLOAT32));
            eg_trainer *trainer = NULL;
            CHECK_OK(eg_trainer_new(model, EG_ADAM, &trainer));
            const eg_expr x = eg_lookup(w, INDEX_LIST(3, 7));
            CHECK_OK(eg_backward(
                eg_sum(eg_square(is_sparse ? x : eg_matmul(x, flipped(eg_use(graph, w)))),
                       EG_AXES(0, 1))));
            CHECK_OK(eg_trainer_update(trainer));
            CHECK(eg_parameter_type(w) == EG_FLOAT32);
            CHECK_OK(eg_parameter_read(w, results[is_narrow] = new_floats(WEIGHTS), WEIGHTS));
            eg_trainer_free(trainer);
        }
        CHECK(same_floats(results[0], results[1], WEIGHTS));
    }
}

static void a_parameter_takes_its_type_from_its_value(void)
{
    enum { WEIGHTS = 9000 * 33 };
    eg_parameter *w = new_parameter(empty_model(), EG_SHAPE(9000, 33), EG_FLOAT16), *other = NULL;
    const float *want = value_of(eg_convert(eg_use(graph, w), EG_Q8));
    float *got = new_floats(WEIGHTS);
    CHECK_OK(eg_parameter_convert(w, EG_Q8));
    CHECK_OK(eg_parameter_clone(w, device, &other));
    CHECK_OK(eg_parameter_read(other, got, WEIGHTS));
    CHECK(eg_parameter_type(other) == EG_Q8 && same_floats(got, want, WEIGHTS));
    CHECK_OK(eg_parameter_assign(other, eg_convert(eg_use(graph, w), EG_Q4)));
    CHECK(eg_parameter_type(other) == EG_Q4);
    CHECK_OK(eg_parameter_assign(other, flipped(flipped(eg_use(graph, w)))));
    CHECK(eg_parameter_type(other) == EG_FLOAT32);
    eg_parameter_free(other);

    CHECK_OK(eg_parameter_write_entry(w, 0, got + 33, 33));
    CHECK_OK(eg_parameter_read(w, got, WEIGHTS));
    CHECK(eg_parameter_type(w) == EG_FLOAT32 && same_floats(got, want + 33, 33) &&
          same_floats(got + 33, want + 33, WEIGHTS - 33));
}

static void the_debug_modes_take_narrow_values(void)
{
    eg_parameter *w = new_parameter(empty_model(), EG_SHAPE(40, 64), EG_Q4);
    const float *x = random_floats(64, -1, 1), *want = NULL;
    for (unsigned watches = 0; watches <= (EG_WATCH_NAN | EG_WATCH_MEMORY); watches++) {
        eg_graph_clear(graph);
        CHECK_OK(eg_graph_watch(graph, watches));
        const eg_expr item = eg_convert(eg_input(graph, EG_SHAPE(64), x), EG_FLOAT16);
        const eg_expr y =
            eg_add(eg_integer_product(item, eg_use(graph, w)), eg_matmul(eg_use(graph, w), item));
        want = want ? want : value_of(y);
        CHECK(has_value(y, want, 40));
    }
}

static void the_checks_take_narrow_values(void)
{
    eg_parameter *w = new_parameter(empty_model(), EG_SHAPE(3, 32), EG_Q8);
    const eg_expr x = random_input(EG_SHAPE(2, 32)),
                  own = eg_convert(random_input(EG_SHAPE(3, 32)), EG_Q4);
    const eg_expr terms[] = {eg_integer_product(x, eg_use(graph, w)), eg_integer_product(x, own),
                             eg_matmul(x, flipped(eg_use(graph, w)))};
    const eg_expr loss = eg_sum(eg_square(eg_add_n(terms, COUNT(terms))), EG_ALL_AXES);
    CHECK_OK(eg_check_gradients(loss, NULL));
    eg_device *other = NULL;
    CHECK_OK(eg_device_open("cpu", &other));
    CHECK_OK(eg_check_device(&loss, 1, other, NULL));
    eg_device_close(other);
}

static void bad_arguments_are_errors(void)
{
    const eg_expr x = random_input(EG_SHAPE(2, 4)), w = eg_convert(x, EG_Q8);
    CHECK_ERROR(eg_convert(x, EG_INT32), EG_INVALID_ARGUMENT, "convert: type is 3");
    CHECK_ERROR(eg_convert(INDEX_LIST(1), EG_Q8), EG_INVALID_ARGUMENT, "convert: ");
    CHECK_ERROR(eg_integer_product(x, x), EG_INVALID_ARGUMENT, "q8 or q4, but are float32");
    CHECK_ERROR(eg_integer_product(x, eg_convert(x, EG_FLOAT16)), EG_INVALID_ARGUMENT,
                "are float16");
    CHECK_ERROR(eg_integer_product(VECTOR(1, 2), w), EG_INVALID_ARGUMENT, "x has shape {2}");
    CHECK_FAILS(eg_parameter_convert(NULL, EG_Q8), EG_INVALID_ARGUMENT, "parameter is NULL");

    static float words[9];
    eg_memory memory = {sizeof memory, EG_HOST_MEMORY, EG_Q8, words, .bytes = sizeof words};
    eg_tensor *tensor;
    CHECK_FAILS(eg_tensor_wrap(device, EG_SHAPE(33), &memory, NULL, NULL, &tensor),
                EG_INVALID_ARGUMENT, "36 bytes are too few");
    memory.offset = 1;
    CHECK_FAILS(eg_tensor_wrap(device, EG_SHAPE(3), &memory, NULL, NULL, &tensor),
                EG_INVALID_ARGUMENT, "row-major");
}

const struct test tests[] = {TEST(every_half_widens_exactly_and_every_midpoint_rounds_to_even),
                             TEST(rows_have_the_documented_bytes),
                             TEST(blocks_round_within_their_bounds_at_every_scale),
                             TEST(rounding_has_the_bytes_of_the_reference),
                             TEST(products_have_the_bits_of_the_widened_matrix),
                             TEST(a_deep_product_is_cut_as_any_other),
                             TEST(odd_scales_reach_a_product_as_they_do_a_copy),
                             TEST(views_lookups_and_other_ops_see_the_widened_values),
                             TEST(products_and_lookups_make_no_wide_copy),
                             TEST(integer_products_follow_their_order),
                             TEST(an_integer_product_keeps_each_row_to_itself),
                             TEST(batching_changes_no_bit),
                             TEST(gradients_go_straight_through),
                             TEST(a_sum_of_products_takes_narrow_factors),
                             TEST(a_narrow_parameter_trains_as_its_widened_copy),
                             TEST(a_parameter_takes_its_type_from_its_value),
                             TEST(the_debug_modes_take_narrow_values),
                             TEST(the_checks_take_narrow_values),
                             TEST(bad_arguments_are_errors),
                             {0}};
