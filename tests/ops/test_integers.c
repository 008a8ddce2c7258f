/* Integer and bool tensors, against C's own arithmetic in 128 bits. */
#include "support.h"

#include <float.h>

__extension__ typedef __int128 exact;

enum { MOST = 600 };

static const eg_type types[] = {EG_BOOL,  EG_INT8,   EG_UINT8, EG_INT16, EG_UINT16,
                                EG_INT32, EG_UINT32, EG_INT64, EG_UINT64};

static eg_type type_after(eg_type type)
{
    size_t next = 1;
    while (types[next - 1] != type)
        next++;
    return next < COUNT(types) ? types[next] : EG_NO_TYPE;
}

#define EACH_TYPE(type) \
    for (eg_type type = EG_BOOL; (type) != EG_NO_TYPE; (type) = type_after(type))

/* An expression, and the values that it should have. */
struct known {
    eg_expr x;
    eg_type type;
    size_t count;
    exact values[MOST];
};

static size_t size_of(eg_type type)
{
    return eg_type_bytes(type, EG_SCALAR);
}

static exact end_of(eg_type type)
{
    return type == EG_BOOL ? 2 : (exact)1 << (8 * size_of(type) - (eg_type_name(type)[0] == 'i'));
}

static exact lowest_of(eg_type type)
{
    return eg_type_name(type)[0] == 'i' ? -end_of(type) : 0;
}

static exact wrapped(eg_type type, exact x)
{
    return ((x - lowest_of(type)) & (end_of(type) - lowest_of(type) - 1)) + lowest_of(type);
}

static uint64_t draw(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return state ^ state >> 29;
}

/* Values of up to `bits` bits, most of them next to a power of two. */
static exact draw_value(eg_type type, unsigned bits)
{
    const exact power = (exact)1 << (draw() % 3 ? draw() % (bits + 1) : bits - draw() % 2);
    const exact size = draw() % 3 ? power - (exact)(draw() % 3) : (exact)draw() % power;
    return wrapped(type, lowest_of(type) < 0 || bits == 64 ? (draw() % 2 ? size : -size) : size);
}

static void *bytes_of(const struct known *known)
{
    char *bytes = (char *)new_floats(2 * known->count + 1);
    for (size_t i = 0; i < known->count; i++)
        memcpy(bytes + i * size_of(known->type), &known->values[i], size_of(known->type));
    return bytes;
}

static struct known random_input(eg_type type, eg_shape shape, unsigned bits)
{
    struct known known = {.type = type, .count = eg_shape_count(shape)};
    for (size_t i = 0; i < known.count; i++)
        known.values[i] = draw_value(type, bits);
    known.x = eg_input_typed(graph, shape, type, bytes_of(&known));
    return known;
}

static bool holds(const struct known *known, const char *what)
{
    const size_t size = size_of(known->type);
    char *got = (char *)new_floats(2 * known->count + 1);
    if (!is_ok(eg_read_typed(known->x, known->type, got, known->count)))
        return false;
    for (size_t i = 0; i < known->count; i++) {
        if (memcmp(got + i * size, &known->values[i], size) != 0) {
            printf("%s of %s: element %zu is not %lld\n", what, eg_type_name(known->type), i,
                   (long long)known->values[i]);
            return false;
        }
    }
    return true;
}

/* A cast to 64 bits shows a word that lies outside its type or its supposed range. */
static bool is_right(struct known known, const char *what)
{
    if (!holds(&known, what))
        return false;
    known.x = eg_cast(known.x, known.type = EG_INT64);
    return holds(&known, what);
}

static exact times(exact a, exact b)
{
    return (uint64_t)((uint64_t)a * (uint64_t)b);
}

static exact power(exact a, exact b)
{
    if (b < 0)
        return a == 1 || a == -1 ? (b % 2 ? a : 1) : 0;
    exact result = 1;
    for (; b > 0; b /= 2, a = times(a, a))
        result = b % 2 ? times(result, a) : result;
    return result;
}

/* X(name, formula, whether bools have it) */
#define BINARY_OPS(X)                                                \
    X(add, a + b, false)                                             \
    X(sub, a - b, false)                                             \
    X(mul, times(a, b), true)                                        \
    X(div, b ? a / b : 0, false)                                     \
    X(fmod, b ? a % b : 0, false)                                    \
    X(remainder, b ? (a % b + b) % b : 0, false)                     \
    X(pow, power(a, b), false)                                       \
    X(minimum, a < b ? a : b, true)                                  \
    X(maximum, a > b ? a : b, true)                                  \
    X(bitwise_and, (a & b), true)                                    \
    X(bitwise_or, a | b, true)                                       \
    X(bitwise_xor, a ^ b, true)                                      \
    X(shift_left, b<0 || b> 63 ? 0 : times(a, (exact)1 << b), false) \
    X(shift_right, a >> (b < 0 || b > 64 ? 64 : b), false)           \
    X(less, a < b, true)                                             \
    X(less_equal, a <= b, true)                                      \
    X(greater, a > b, true)                                          \
    X(greater_equal, a >= b, true)                                   \
    X(equal, a == b, true)                                           \
    X(not_equal, a != b, true)

#define FORMULA(name, formula, of_bools)     \
    static exact name##_of(exact a, exact b) \
    {                                        \
        return formula;                      \
    }
BINARY_OPS(FORMULA)

#define ROW(name, formula, of_bools) {#name, eg_##name, name##_of, of_bools},
static const struct binary_op {
    const char *name;
    eg_expr (*build)(eg_expr, eg_expr);
    exact (*formula)(exact, exact);
    bool takes_bools;
} binary_ops[] = {BINARY_OPS(ROW)};

enum { COMPARISONS = 6 };

/* b has a's shape, or is its last axis. */
static struct known applied(const struct binary_op *op, const struct known *a,
                            const struct known *b)
{
    const bool compares = op >= binary_ops + COUNT(binary_ops) - COMPARISONS;
    struct known result = {op->build(a->x, b->x), compares ? EG_BOOL : a->type, .count = a->count};
    for (size_t i = 0; i < a->count; i++)
        result.values[i] = wrapped(result.type, op->formula(a->values[i], b->values[i % b->count]));
    return result;
}

static void binary_ops_are_exact(void)
{
    EACH_TYPE (type) {
        const struct known a = random_input(type, eg_batched(EG_SHAPE(150), 2), 64);
        const struct known b = random_input(type, EG_SHAPE(150), 64);
        struct known words = random_input(EG_INT32, EG_SHAPE(MOST), 32),
                     word = random_input(type, EG_SCALAR, 16);
        words.x = eg_cast(words.x, words.type = type);
        for (size_t i = 0; i < MOST; i++)
            words.values[i] =
                type == EG_BOOL ? words.values[i] != 0 : wrapped(type, words.values[i]);
        struct known edges = {.type = type, .count = 36}, others = edges;
        const exact list[] = {lowest_of(type),         end_of(type) - 1, -1, 0, 1,
                              (exact)size_of(type) * 8};
        for (size_t i = 0; i < edges.count; i++) {
            edges.values[i] = wrapped(type, list[i / 6]);
            others.values[i] = wrapped(type, list[i % 6]);
        }
        edges.x = eg_input_typed(graph, EG_SHAPE(36), type, bytes_of(&edges));
        others.x = eg_input_typed(graph, EG_SHAPE(36), type, bytes_of(&others));
        for (const struct binary_op *op = binary_ops; op < binary_ops + COUNT(binary_ops); op++) {
            if (type == EG_BOOL && !op->takes_bools) {
                CHECK_ERROR(op->build(a.x, b.x), EG_INVALID_ARGUMENT, "bools have no");
                continue;
            }
            CHECK(is_right(applied(op, &a, &b), op->name));
            CHECK(is_right(applied(op, &edges, &others), op->name));
            CHECK(is_right(applied(op, &words, &word), op->name));
        }
    }
}

/* Few values have tight ranges, which decide whether a result keeps its high words. */
static void ranges_hold_through_chains(void)
{
    for (int trial = 0; trial < 300; trial++) {
        const eg_type type = trial % 2 ? EG_INT64 : types[1 + draw() % (COUNT(types) - 1)];
        struct known a = random_input(type, EG_SHAPE(2), 8U << draw() % 3);
        for (int step = 0; step < 3; step++) {
            const struct known b = random_input(type, EG_SHAPE(1 + step % 2), 8U << draw() % 4);
            a = applied(&binary_ops[draw() % (COUNT(binary_ops) - COMPARISONS)], &a, &b);
        }
        CHECK(is_right(a, "a chain"));
        eg_graph_clear(graph);
    }
}

static void unary_ops_and_casts_are_exact(void)
{
    for (unsigned bits = 8; bits <= 64; bits *= 8) {
        EACH_TYPE (type) {
            const struct known a = random_input(type, EG_SHAPE(5 * bits), bits);
            struct known result = a;
#define CHECK_UNARY(name, formula)                        \
    for (size_t i = 0; i < a.count; i++) {                \
        const exact x = a.values[i];                      \
        result.values[i] = wrapped(result.type, formula); \
    }                                                     \
    result.x = name;                                      \
    CHECK(is_right(result, #name))
            CHECK_UNARY(eg_abs(a.x), x < 0 ? -x : x);
            CHECK_UNARY(eg_sign(a.x), (x > 0) - (x < 0));
            CHECK_UNARY(eg_bitwise_not(a.x), ~x);
            if (type != EG_BOOL) {
                CHECK_UNARY(eg_neg(a.x), -x);
            }
            EACH_TYPE (to) {
                result.type = to;
                CHECK_UNARY(eg_cast(a.x, to), to == EG_BOOL ? x != 0 : x);
            }
            float *nearest = new_floats(a.count);
            for (size_t i = 0; i < a.count; i++)
                nearest[i] = (float)a.values[i];
            CHECK(has_value(eg_cast(a.x, EG_FLOAT32), nearest, a.count));
        }
    }
    /* Rounding to a double first, or dropping the lowest bit, would make this a tie. */
    const int64_t past_a_tie = (INT64_C(1) << 62) + (INT64_C(1) << 38) + 1;
    CHECK_VALUE(eg_to_float(eg_constant_integer(graph, EG_SCALAR, EG_INT64, past_a_tie)),
                0x1.000002p62F);
}

static void numbers_truncate_and_saturate(void)
{
    const float numbers[] = {NAN,     INFINITY, -INFINITY,      -0.0F,    0x1p-149F, 0.99F,
                             -0.99F,  -1.5F,    127.9F,         128,      -129,      255.5F,
                             256,     65536,    0x1p31F,        -0x1p31F, 0x1p32F,   0x1.fffffep62F,
                             0x1p63F, -0x1p63F, 0x1.fffffep63F, 0x1p64F,  -FLT_MAX};
    const eg_expr x = eg_input(graph, EG_SHAPE(COUNT(numbers)), numbers);
    EACH_TYPE (type) {
        struct known result = {eg_cast(x, type), type, .count = COUNT(numbers)};
        for (size_t i = 0; i < result.count; i++) {
            const exact whole =
                isnan(numbers[i]) ? 0 : (exact)fmaxf(fminf(numbers[i], 0x1p70F), -0x1p70F);
            result.values[i] =
                type == EG_BOOL ? numbers[i] != 0
                                : maximum_of(minimum_of(whole, end_of(type) - 1), lowest_of(type));
        }
        CHECK(is_right(result, "cast"));
    }
    const eg_expr bits = eg_bit_cast(VECTOR(-2, 0x1p-149F), EG_UINT32);
    CHECK(is_right((struct known){bits, EG_UINT32, 2, {0xc0000000, 1}}, "bit_cast"));
    CHECK_VALUE(eg_bit_cast(bits, EG_FLOAT32), -2, 0x1p-149F);
    CHECK(is_right((struct known){eg_bit_cast(bits, EG_INT32), EG_INT32, 2, {-0x40000000, 1}},
                   "bit_cast"));
}

static void remainders_of_numbers_are_exact(void)
{
    enum { EDGES = 8, PAIRS = 2000 };
    const float edges[EDGES] = {0.0F, -0.0F, INFINITY, -INFINITY, NAN, -0x1p-149F, 3, -FLT_MAX};
    float *a = new_floats(PAIRS), *b = new_floats(PAIRS), *c = new_floats(PAIRS),
          *python = new_floats(PAIRS);
    for (size_t i = 0; i < PAIRS; i++) {
        const uint32_t first = (uint32_t)draw(), second = (uint32_t)draw() >> (i % 4 ? 0 : 8);
        memcpy(&a[i], &first, sizeof first);
        memcpy(&b[i], &second, sizeof second);
        a[i] = i / EDGES < EDGES ? edges[i / EDGES] : a[i];
        b[i] = i / EDGES < EDGES ? edges[i % EDGES] : b[i];
        c[i] = fmodf(a[i], b[i]);
        python[i] = c[i] == 0 ? copysignf(0, b[i]) : (c[i] < 0) != (b[i] < 0) ? c[i] + b[i] : c[i];
    }
    const eg_expr x = eg_input(graph, EG_SHAPE(PAIRS), a), y = eg_input(graph, EG_SHAPE(PAIRS), b);
    CHECK(has_value(eg_fmod(x, y), c, PAIRS));
    CHECK(has_value(eg_remainder(x, y), python, PAIRS));

    const eg_expr top = VECTOR(7, -7), bottom = VECTOR(2), rest = eg_remainder(top, bottom);
    CHECK_VALUE(eg_vjp(rest, top, VECTOR(1, 10)), 1, 10);
    CHECK_VALUE(eg_vjp(rest, bottom, VECTOR(1, 10)), -3 + 40);
    CHECK_VALUE(
        eg_round_even(VECTOR(-0.5F, 0.5F, 1.5F, 2.5F, -3.5F, 2.6F, 8388607.5F), EG_ZERO_GRADIENT),
        -0.0F, 0, 2, 2, -4, 3, 8388608);
}

static void check_lines(const struct known *a, int axis, size_t length, size_t inner)
{
    const size_t lines = a->count / length;
    struct known sums = {eg_sum(a->x, EG_AXES(axis)), a->type, .count = lines}, highest = sums,
                 lowest = sums;
    struct known running = *a, peaks = {eg_argmax_index(a->x, axis), EG_INT32, .count = lines};
    struct known order = {eg_top_indices(a->x, axis, (int64_t)length), EG_INT32, .count = a->count};
    for (size_t line = 0; line < lines; line++) {
        const size_t start = line / inner * length * inner + line % inner;
        lowest.values[line] = a->values[start];
        for (size_t i = 0, at = start; i < length; i++, at += inner) {
            running.values[at] = sums.values[line] =
                wrapped(a->type, sums.values[line] + a->values[at]);
            lowest.values[line] = minimum_of(lowest.values[line], a->values[at]);
            size_t place = 0;
            for (size_t j = 0; j < length; j++)
                place += a->values[start + j * inner] + (j < i) > a->values[at];
            order.values[start + place * inner] = i;
        }
        peaks.values[line] = order.values[start];
        highest.values[line] = a->values[start + (size_t)peaks.values[line] * inner];
    }
    highest.x = eg_max(a->x, EG_AXES(axis));
    lowest.x = eg_min(a->x, EG_AXES(axis));
    CHECK(is_right(highest, "max") && is_right(lowest, "min"));
    CHECK(holds(&peaks, "argmax_index") && holds(&order, "top_indices"));
    if (a->type == EG_BOOL)
        return;
    running.x = eg_cumsum(a->x, axis);
    CHECK(is_right(sums, "sum") && is_right(running, "cumsum"));
}

static void lines_are_reduced_scanned_and_sorted(void)
{
    EACH_TYPE (type) {
        const struct known a = random_input(type, EG_SHAPE(300, 2), 64);
        const struct known b = random_input(type, eg_batched(EG_SHAPE(5, 7), 2), 16);
        check_lines(&a, 0, 300, 2);
        check_lines(&b, -1, 7, 1);
    }
    const int64_t large = INT64_C(1) << 40, count = 70000;
    const eg_expr many = eg_constant_integer(graph, EG_SHAPE(count), EG_INT64, large);
    CHECK(holds(&(struct known){eg_slice(eg_cumsum(many, 0), 0, count - 1, count, 1),
                                EG_INT64,
                                1,
                                {(exact)large * count}},
                "cumsum"));
    const eg_expr none = eg_constant_integer(graph, EG_SHAPE(2, 0), EG_INT64, 1);
    CHECK(holds(&(struct known){eg_sum(none, EG_AXES(1)), EG_INT64, 2, {0}}, "sum"));
}

static void layout_ops_move_every_type(void)
{
    EACH_TYPE (type) {
        const struct known a = random_input(type, EG_SHAPE(2, 3), 64),
                           b = random_input(type, EG_SHAPE(3), 8);
        const exact *x = a.values, *y = b.values;
        const eg_expr picks = eg_cast(INDEX_LIST(1, 0), type),
                      mask = eg_cast(INDEX_LIST(1, 0, 1), type);
#define CHECK_MOVED(moved, ...)                                                                 \
    CHECK(is_right((struct known){moved, type, COUNT(((exact[]){__VA_ARGS__})), {__VA_ARGS__}}, \
                   #moved))
        CHECK_MOVED(eg_transpose(a.x, EG_AXES(1, 0)), x[0], x[3], x[1], x[4], x[2], x[5]);
        for (int again = 0; again < 2; again++) {
            CHECK_MOVED(eg_slice(a.x, 1, 2, -1, -2), x[2], x[0], x[5], x[3]);
            CHECK_MOVED(eg_take(a.x, 1, picks), x[1], x[0], x[4], x[3]);
        }
        CHECK_MOVED(eg_pick(a.x, 1, picks), x[1], x[3]);
        CHECK_MOVED(eg_stack((eg_expr[]){b.x, eg_pick(a.x, 0, eg_index(graph, 1))}, 2, 1), y[0],
                    x[3], y[1], x[4], y[2], x[5]);
        CHECK_MOVED(eg_where(mask, a.x, b.x), x[0], y[1], x[2], x[3], y[1], x[5]);
        CHECK_MOVED(
            eg_where(VECTOR(0, NAN, 0), eg_constant_integer(graph, EG_SCALAR, type, 1), b.x), y[0],
            1, y[2]);
        CHECK_VALUE(eg_where(mask, VECTOR(1, 2, 3), VECTOR(9)), 1, 9, 3);
    }
}

/* As floats, these words are signalling NaNs, other NaNs, subnormals and -0, which any arithmetic
 * on the way might change. Lengths reach the scalar, the vector and the ragged loops. */
static void moves_keep_words_that_look_like_nans(void)
{
    static const int32_t words[] = {0x7f800001, -0x7fffff, -0x400001, -1, 1, INT32_MIN, 0x7fa00000};
    for (int64_t n = 1; n < 300; n = 4 * n + 1) {
        int32_t *given = (int32_t *)new_floats(2 * (size_t)n),
                *got = (int32_t *)new_floats(2 * (size_t)n);
        for (size_t i = 0; i < 2 * (size_t)n; i++)
            given[i] = words[i % COUNT(words)];
        const eg_expr x = eg_input_indices(graph, EG_SHAPE(2, n), given);
        const eg_expr turned = eg_transpose(x, EG_AXES(1, 0));
        const eg_expr rows[] = {eg_pick(turned, 1, eg_index(graph, 0)),
                                eg_pick(turned, 1, eg_index(graph, 1))};
        const eg_expr columns[] = {eg_slice(x, 1, 0, n / 2, 1), eg_slice(x, 1, n / 2, n, 1)};
        const eg_expr padded =
            eg_pad(x, EG_AXES(1), (int64_t[]){3}, (int64_t[]){2}, EG_PAD_EDGE, NULL);
        const eg_expr same[] = {
            eg_stack(rows, 2, 0),
            eg_concat(columns, 2, 1),
            eg_transpose(eg_stack(rows, 2, 1), EG_AXES(1, 0)),
            eg_slice(padded, 1, 3, 3 + n, 1),
            eg_slice(eg_concat((eg_expr[]){turned, turned}, 2, 1), 1, 1, 2, 1),
            eg_max(eg_broadcast(x, EG_SHAPE(3, 2, n)), EG_AXES(0)),
            eg_scatter_slices(eg_neg(x), 0, INDEX_LIST(0, 1), x, EG_SCATTER_REPLACE)};
        for (size_t i = 0; i < COUNT(same); i++) {
            const size_t count = eg_count_of(same[i]);
            CHECK_OK(eg_read_indices(same[i], got, count));
            CHECK(memcmp(got, given + 2 * (size_t)n - count, count * sizeof *got) == 0);
        }
    }
}

static void a_wide_index_is_never_truncated(void)
{
    const eg_expr table = VECTOR(1, 2, 3);
    const eg_expr wide =
        eg_input_typed(graph, EG_SHAPE(2), EG_INT64, (int64_t[]){1, (INT64_C(1) << 32) + 1});
    CHECK_FAILS(eg_eval((eg_expr[]){eg_take(table, 0, wide)}, 1), EG_INVALID_ARGUMENT,
                "take: index 4294967297 is out of range for size 3");
    CHECK_VALUE(eg_take(table, 0, eg_slice(wide, 0, 0, 1, 1)), 2);
    CHECK_FAILS(eg_eval((eg_expr[]){eg_take(table, 0,
                                            eg_constant_integer(graph, EG_SCALAR, EG_UINT64, -1))},
                        1),
                EG_INVALID_ARGUMENT, "index 18446744073709551615 is");
    CHECK_FAILS(eg_eval((eg_expr[]){eg_take(table, 0,
                                            eg_constant_integer(graph, EG_SCALAR, EG_UINT32, -1))},
                        1),
                EG_INVALID_ARGUMENT, "index 4294967295 is");
    CHECK_FAILS(
        eg_eval((eg_expr[]){eg_cross_entropy_ignoring(INPUT(EG_SHAPE(2, 2), 1, 2, 3, 4), wide, 1)},
                1),
        EG_INVALID_ARGUMENT, "label 4294967297 is");

    const eg_expr ids = eg_input_typed(graph, EG_SHAPE(2), EG_INT64, (int64_t[]){1, 0});
    eg_graph_clear(graph);
    CHECK_ERROR(eg_add(ids, ids), EG_STALE, "add: a is stale");
    const eg_expr next = eg_add(eg_input_typed(graph, EG_SHAPE(2), EG_INT64, (int64_t[]){1, 0}),
                                eg_constant_integer(graph, EG_SCALAR, EG_INT64, 1));
    CHECK_VALUE(eg_take(VECTOR(1, 2, 3), 0, next), 3, 2);
    CHECK(!strstr(eg_graph_text(graph), "check") && strstr(eg_graph_text(graph), ") : int64 {2}"));
}

static void types_must_match(void)
{
    const eg_expr a = eg_constant_integer(graph, EG_SHAPE(2), EG_INT64, 1), b = INDEX_LIST(1, 2),
                  x = VECTOR(1, 2);
    CHECK(eg_type_of(a) == EG_INT64 && eg_type_of(eg_less(a, a)) == EG_BOOL);
    CHECK_ERROR(eg_add(a, b), EG_INVALID_ARGUMENT, "add: a holds int64 and b holds int32");
    CHECK_ERROR(eg_add(x, a), EG_INVALID_ARGUMENT, "add: b holds int64");
    CHECK_ERROR(eg_add(a, x), EG_INVALID_ARGUMENT, "add: a holds int64");
    CHECK_ERROR(eg_where(x, a, b), EG_INVALID_ARGUMENT, "a holds int64 and b holds int32");
    CHECK_ERROR(eg_where(x, x, a), EG_INVALID_ARGUMENT, "b holds int64");
    CHECK_ERROR(eg_concat((eg_expr[]){a, b}, 2, 0), EG_INVALID_ARGUMENT, "xs[1] holds int32");
    CHECK_ERROR(eg_bitwise_or(x, x), EG_INVALID_ARGUMENT, "integers are needed");
    CHECK_ERROR(eg_cast(a, EG_Q8), EG_INVALID_ARGUMENT, "cast: type is 6");
    CHECK_ERROR(eg_bit_cast(a, EG_FLOAT32), EG_INVALID_ARGUMENT, "differ in size");
    CHECK_ERROR(eg_input_typed(graph, EG_SCALAR, EG_INT8, NULL), EG_INVALID_ARGUMENT, "data");
    CHECK_ERROR(eg_constant_integer(graph, EG_SCALAR, EG_FLOAT32, 1), EG_INVALID_ARGUMENT,
                "no integer type");
    CHECK_FAILS(eg_read_indices(a, (int32_t[2]){0}, 2), EG_INVALID_ARGUMENT, "holds int64");
}

static void sixteen_bit_numbers_come_and_go(void)
{
    uint16_t out[2];
    const eg_expr x = eg_input_typed(graph, EG_SHAPE(2), EG_FLOAT16, (uint16_t[]){0x3c00, 0xc100});
    CHECK_VALUE(x, 1, -2.5F);
    CHECK_OK(eg_read_typed(x, EG_FLOAT16, out, 2));
    CHECK(out[0] == 0x3c00 && out[1] == 0xc100);
    CHECK_OK(eg_read_typed(eg_neg(x), EG_BFLOAT16, out, 2));
    CHECK(out[0] == 0xbf80 && out[1] == 0x4020);
}

static eg_tensor *wrapped_tensor(const struct known *known, size_t misalignment)
{
    const size_t bytes = known->count * size_of(known->type);
    char *memory = (char *)new_floats(bytes) + misalignment;
    memcpy(memory, bytes_of(known), bytes);
    eg_tensor *tensor;
    CHECK_OK(eg_tensor_wrap(
        device, eg_shape_of(known->x),
        &(eg_memory){sizeof(eg_memory), EG_HOST_MEMORY, known->type, memory, .bytes = bytes}, NULL,
        NULL, &tensor));
    return tensor;
}

static bool tensor_holds(eg_tensor *tensor, struct known known)
{
    const eg_memory *memory = eg_tensor_memory(tensor);
    const size_t bytes = known.count * size_of(known.type);
    void *got = new_floats(bytes);
    known.x = eg_use_tensor(graph, tensor);
    return is_right(known, "a tensor") && eg_tensor_type(tensor) == known.type &&
           is_ok(eg_tensor_read_typed(tensor, known.type, got, known.count)) &&
           memcmp(got, bytes_of(&known), bytes) == 0 &&
           (known.type == EG_INT32 ||
            (memory->type == known.type && memory->bytes == bytes &&
             (memory->kind != EG_HOST_MEMORY || memcmp(memory->handle, got, bytes) == 0)));
}

static void tensors_hold_every_type(void)
{
    for (unsigned odd = 0; odd < 2; odd++) {
        EACH_TYPE (type) {
            const struct known a = random_input(type, EG_SHAPE(300 + odd), odd ? 64 : 16);
            eg_tensor *wrap = wrapped_tensor(&a, type == EG_INT32 ? 0 : odd), *computed;
            CHECK_OK(eg_tensor_of(eg_maximum(a.x, a.x), &computed));
            CHECK(tensor_holds(wrap, a) && tensor_holds(computed, a));
            eg_tensor_free(wrap);
            eg_tensor_free(computed);
        }
    }
    eg_graph_clear(graph);
}

static void plans_take_and_give_tensors(void)
{
    EACH_TYPE (type) {
        eg_plan *plan;
        CHECK_OK(eg_plan_new(device, &plan));
        const eg_expr x = eg_plan_input_typed(plan, EG_SHAPE(7), type),
                      outputs[] = {eg_bitwise_not(x), x};
        CHECK_OK(eg_plan_record(plan, outputs, 2));
        struct known inputs[3];
        eg_tensor *results[3][2];
        for (int run = 0; run < 3; run++) {
            inputs[run] = random_input(type, EG_SHAPE(7), 64);
            eg_tensor *tensor = wrapped_tensor(&inputs[run], 0);
            CHECK_OK(eg_plan_set_tensor(plan, x, tensor));
            eg_tensor_free(tensor);
            CHECK_OK(eg_plan_run(plan));
            for (int i = 0; i < 2; i++)
                CHECK_OK(eg_plan_read_tensor(plan, outputs[i], &results[run][i]));
        }
        eg_plan_free(plan);
        for (int run = 0; run < 3; run++) {
            CHECK(tensor_holds(results[run][1], inputs[run]));
            for (size_t i = 0; i < 7; i++)
                inputs[run].values[i] = wrapped(type, ~inputs[run].values[i]);
            CHECK(tensor_holds(results[run][0], inputs[run]));
            eg_tensor_free(results[run][0]);
            eg_tensor_free(results[run][1]);
        }
    }
}

/* Each result outlasts the next run, but for one that is freed, so that its buffer comes back. */
static void large_outputs_stay_as_they_were(void)
{
    enum { LENGTH = 40000, RUNS = 5 };
    eg_plan *plan;
    CHECK_OK(eg_plan_new(device, &plan));
    const eg_expr x = eg_plan_input(plan, EG_SHAPE(2, LENGTH / 2)), y = eg_mul_const(eg_neg(x), 2);
    const eg_expr outputs[] = {y, eg_reshape(y, EG_SHAPE(LENGTH)), eg_max(y, EG_AXES(1)), y};
    CHECK_OK(eg_plan_record(plan, outputs, 4));
    eg_tensor *results[RUNS][2];
    float *got = new_floats(LENGTH);
    for (int run = 0; run < RUNS; run++) {
        eg_tensor *strided;
        CHECK_OK(eg_tensor_of(eg_broadcast(VECTOR((float)run + 1), eg_shape_of(x)), &strided));
        CHECK_OK(eg_plan_set_tensor(plan, x, strided));
        CHECK_FAILS(eg_plan_set_tensor(plan, y, strided), EG_INVALID_ARGUMENT, "did not come from");
        eg_tensor_free(strided);
        CHECK_OK(eg_plan_run(plan));
        for (int i = 0; i < 2; i++)
            CHECK_OK(eg_plan_read_tensor(plan, outputs[i], &results[run][i]));
        eg_tensor *again;
        CHECK_OK(eg_plan_read_tensor(plan, y, &again));
        CHECK(eg_tensor_memory(again)->handle == eg_tensor_memory(results[run][0])->handle);
        eg_tensor_free(again);
        CHECK_OK(eg_plan_read(plan, outputs[2], got, 2));
        CHECK(got[1] == -2 * ((float)run + 1));
        CHECK_OK(eg_plan_read(plan, y, got, LENGTH));
        CHECK(got[LENGTH - 1] == -2 * ((float)run + 1));
        for (int i = 0; i < 2 && run == 2; i++)
            eg_tensor_free(results[run][i]);
    }
    CHECK_FAILS(eg_plan_set_tensor(plan, x, results[0][1]), EG_INVALID_ARGUMENT,
                "{40000}, but the input is");
    eg_plan_free(plan);
    for (int run = 0; run < RUNS; run++) {
        for (int i = 0; i < 2 && run != 2; i++) {
            CHECK_OK(eg_tensor_read(results[run][i], got, LENGTH));
            CHECK(got[0] == -2 * ((float)run + 1) && got[LENGTH - 1] == got[0]);
            eg_tensor_free(results[run][i]);
        }
    }
}

static void a_plan_names_a_wide_index(void)
{
    eg_plan *plan;
    CHECK_OK(eg_plan_new(device, &plan));
    const eg_expr ids = eg_plan_input_typed(plan, EG_SHAPE(2), EG_INT64);
    const eg_expr y = eg_take(eg_input(eg_plan_graph(plan), EG_SHAPE(3), FLOATS(1, 2, 3)), 0, ids);
    CHECK_OK(eg_plan_record(plan, &y, 1));
    const int64_t lists[][2] = {{0, -(INT64_C(1) << 32)}, {2, 1}};
    float out[2];
    for (int run = 0; run < 2; run++) {
        eg_tensor *tensor;
        CHECK_OK(eg_tensor_of(eg_input_typed(graph, EG_SHAPE(2), EG_INT64, lists[run]), &tensor));
        CHECK_OK(eg_plan_set_tensor(plan, ids, tensor));
        eg_tensor_free(tensor);
        CHECK_OK(eg_plan_run(plan));
        if (run == 0)
            CHECK_FAILS(eg_plan_wait(plan), EG_INVALID_ARGUMENT, "take: index -4294967296 is out");
    }
    CHECK_OK(eg_plan_read(plan, y, out, 2));
    CHECK(out[0] == 3 && out[1] == 2);
    eg_plan_free(plan);
}

/* Examples that gather by computed 64-bit indices, and mask by a comparison. */
static eg_expr masked_lookups(eg_expr table)
{
    eg_expr terms[6];
    for (int64_t i = 0; i < 6; i++) {
        const eg_expr wide =
            eg_input_typed(graph, EG_SHAPE(2), EG_INT64, (int64_t[]){INT64_MAX - i, -i});
        const eg_expr three = eg_constant_integer(graph, EG_SCALAR, EG_INT64, 3);
        const eg_expr ids = eg_sub(eg_add(eg_remainder(wide, three), wide), wide);
        const eg_expr rows = eg_fmod(eg_tanh(eg_take(table, 0, ids)), VECTOR(0.3F));
        terms[i] = eg_where(eg_less(ids, eg_cast(VECTOR(2), EG_INT64)), eg_exp(rows), rows);
    }
    return eg_sum(eg_stack(terms, 6, 0), EG_AXES(0, 1));
}

static void integers_pass_through_batching_and_the_checks(void)
{
    eg_parameter *weights;
    eg_tensor *values;
    CHECK_OK(eg_tensor_of(VECTOR(0.1F, 0.5F, -0.8F), &values));
    CHECK_OK(eg_parameter_of_tensor(values, "w", &weights));
    float results[2][4];
    for (int batches = 0; batches < 2; batches++) {
        CHECK_OK(eg_graph_set_autobatch(graph, batches ? EG_AUTOBATCH_ALWAYS : EG_AUTOBATCH_OFF));
        const eg_expr table = eg_use(graph, weights), loss = masked_lookups(table);
        CHECK_OK(eg_read(loss, results[batches], 1));
        CHECK_OK(eg_read(eg_grad(loss, table), results[batches] + 1, 3));
        CHECK_OK(eg_backward(masked_lookups(table)));
    }
    CHECK(same_floats(results[0], results[1], 4));

    CHECK_OK(eg_graph_watch(graph, EG_WATCH_NAN | EG_WATCH_MEMORY));
    const eg_expr loss = masked_lookups(eg_use(graph, weights));
    const eg_expr roots[] = {loss, eg_neg(random_input(EG_INT64, EG_SHAPE(99), 64).x)};
    CHECK_OK(eg_check_gradients(loss, NULL));
    eg_device *cpu;
    CHECK_OK(eg_device_open("cpu:portable", &cpu));
    CHECK_OK(eg_check_device(roots, 2, cpu, NULL));
    CHECK_OK(eg_eval(roots, 2));
    eg_device_close(cpu);
    eg_graph_clear(graph);
    eg_parameter_free(weights);
    eg_tensor_free(values);
}

const struct test tests[] = {
    TEST(binary_ops_are_exact),
    TEST(ranges_hold_through_chains),
    TEST(unary_ops_and_casts_are_exact),
    TEST(numbers_truncate_and_saturate),
    TEST(remainders_of_numbers_are_exact),
    TEST(lines_are_reduced_scanned_and_sorted),
    TEST(layout_ops_move_every_type),
    TEST(moves_keep_words_that_look_like_nans),
    TEST(a_wide_index_is_never_truncated),
    TEST(types_must_match),
    TEST(sixteen_bit_numbers_come_and_go),
    TEST(tensors_hold_every_type),
    TEST(plans_take_and_give_tensors),
    TEST(large_outputs_stay_as_they_were),
    TEST(a_plan_names_a_wide_index),
    TEST(integers_pass_through_batching_and_the_checks),
    {0},
};
