/* Scatters and product reductions: their orders, their integers, and derivatives at zeros. */
#include "support.h"

static float combined(eg_scatter_mode mode, float a, float b)
{
    const float results[] = {b, a + b, a * b, fmaxf(a, b), fminf(a, b)};
    return results[mode];
}

/* Powers of two keep every order exact. The count is past a GPU's sort and a command's length. */
static void long_scatters_match_a_plain_loop(void)
{
    enum { LENGTH = 300, UPDATES = 4500 };
    static int32_t indices[UPDATES];
    const float *draws = random_floats((size_t)2 * UPDATES, 0, LENGTH - 20);
    float *updates = new_floats(UPDATES), *want = new_floats(LENGTH);
    for (int i = 0; i < UPDATES; i++) {
        indices[i] = (int32_t)draws[i];
        updates[i] = ldexpf(i % 3 ? 1 : -1, (int)draws[UPDATES + i] % 5 - 2);
    }
    eg_expr at = eg_input_indices(graph, EG_SHAPE(UPDATES), indices);
    eg_expr u = eg_input(graph, EG_SHAPE(UPDATES), updates);
    for (eg_scatter_mode mode = EG_SCATTER_REPLACE; mode <= EG_SCATTER_MIN; mode++) {
        for (int i = 0; i < LENGTH; i++)
            want[i] = (float)(i % 7 + 1);
        eg_expr y = eg_scatter(eg_input(graph, EG_SHAPE(LENGTH), want), 0, at, u, mode);
        for (int i = 0; i < UPDATES; i++)
            want[indices[i]] = combined(mode, want[indices[i]], updates[i]);
        CHECK(has_value(y, want, LENGTH));
    }
}

static void the_last_update_wins_and_gets_the_gradient(void)
{
    eg_expr x = VECTOR(1, -0.0F, 3), u = VECTOR(NAN, 5, 6), at = INDEX_LIST(2, 0, 2);
    eg_expr y = eg_scatter(x, 0, at, u, EG_SCATTER_REPLACE), upstream = VECTOR(7, 8, INFINITY);
    CHECK_VALUE(y, 5, -0.0F, 6);
    CHECK_VALUE(eg_vjp(y, x, upstream), 0, 8, 0);
    CHECK_VALUE(eg_vjp(y, u, upstream), 0, 7, INFINITY);
    eg_expr ties = VECTOR(3, 1, 3);
    CHECK_VALUE(eg_vjp(eg_scatter(x, 0, at, ties, EG_SCATTER_MAX), ties, VECTOR(1)), 0, 1, 1);
}

static void a_product_of_updates_ignores_other_indices(void)
{
    const float *u = random_floats(13, 0.5F, 2);
    const float want = ((u[0] * (u[1] * u[2])) * ((u[3] * u[4]) * (u[5] * u[6])));
    for (int count = 7; count <= 13; count++) {
        eg_expr at = INDICES(EG_SHAPE(count), 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1);
        eg_expr y = eg_scatter(VECTOR(1, 1), 0, at, eg_input(graph, EG_SHAPE(count), u),
                               EG_SCATTER_MULTIPLY);
        CHECK(value_of(y)[0] == want);
    }
}

static eg_expr wide(eg_shape shape, const int64_t *values)
{
    return eg_input_typed(graph, shape, EG_INT64, values);
}

static bool has_integers(eg_expr x, const int64_t *want, size_t count)
{
    int64_t got[8];
    return is_ok(eg_read_typed(x, EG_INT64, got, count)) &&
           memcmp(got, want, count * sizeof *got) == 0;
}

static void integers_are_exact(void)
{
    const int64_t big = (INT64_C(1) << 40) + 1;
    const int64_t wants[][3] = {
        {-5, 2, 3}, {big - 5, 2, big + 10}, {-5 * big, 2, 21 * big}, {big, 2, big}, {-5, 2, 3}};
    eg_expr x = wide(EG_SHAPE(3), (int64_t[]){big, 2, 7});
    eg_expr u = wide(EG_SHAPE(3), (int64_t[]){big, -5, 3});
    for (eg_scatter_mode mode = EG_SCATTER_REPLACE; mode <= EG_SCATTER_MIN; mode++)
        CHECK(has_integers(eg_scatter_slices(x, 0, INDEX_LIST(2, 0, 2), u, mode), wants[mode], 3));
    CHECK(has_integers(eg_prod(u, EG_ALL_AXES), (int64_t[]){-15 * big}, 1));
    CHECK(has_integers(eg_cumprod(u, 0), (int64_t[]){big, -5 * big, -15 * big}, 3));
    CHECK(has_integers(eg_prod(wide(EG_SHAPE(0), NULL), EG_ALL_AXES), (int64_t[]){1}, 1));
}

static void bad_scatters_are_refused(void)
{
    eg_expr x = VECTOR(1, 2, 3), at = INDEX_LIST(0, 1);
    CHECK_ERROR(eg_scatter(x, 0, INDEX_LIST(3), VECTOR(1), 0), EG_INVALID_ARGUMENT, "scatter");
    CHECK_ERROR(eg_scatter(x, 0, at, x, 0), EG_INVALID_ARGUMENT, "updates has {3}");
    CHECK_ERROR(eg_scatter_slices(x, 0, at, x, 0), EG_INVALID_ARGUMENT, "updates");
    CHECK_ERROR(eg_scatter(x, 0, at, at, 0), EG_INVALID_ARGUMENT, "different types");
    CHECK_ERROR(eg_scatter(x, 0, at, VECTOR(1), 5), EG_INVALID_ARGUMENT, "mode is 5");
}

static void products_follow_sklansky_whatever_the_padding(void)
{
    enum { LENGTH = 37, PADDED = 70 };
    float *x = random_floats(PADDED, 0.5F, 1.7F), *want = new_floats(PADDED);
    for (int i = 0; i < PADDED; i++)
        want[i] = x[i] = i < LENGTH ? x[i] : 1;
    for (int half = 1; half < PADDED; half *= 2)
        for (int i = 0; i < PADDED; i++)
            want[i] *= i & half ? want[(i & ~(half - 1)) - 1] : 1;
    for (int length = LENGTH; length <= PADDED; length += 11) {
        eg_expr line = eg_input(graph, EG_SHAPE(length), x);
        CHECK(has_value(eg_cumprod(line, 0), want, (size_t)length));
        CHECK_VALUE(eg_prod(line, EG_ALL_AXES), want[LENGTH - 1]);
    }
}

static void a_zero_beats_an_overflow_but_not_an_infinity(void)
{
    eg_expr x = VECTOR(0, 1, 1e30F, 1e30F, INFINITY);
    CHECK_VALUE(eg_cumprod(x, 0), 0, 0, 0, 0, NAN);
    CHECK_VALUE(eg_prod(eg_slice(x, 0, 0, 4, 1), EG_ALL_AXES), 0);
    CHECK_VALUE(eg_prod(x, EG_ALL_AXES), NAN);
    CHECK_VALUE(eg_prod(VECTOR(-2, INFINITY), EG_ALL_AXES), -INFINITY);
}

static void second_derivatives_are_right_at_two_zeros(void)
{
    eg_expr x = VECTOR(0, 3, 0, 5, 2), slopes = eg_grad(eg_prod(x, EG_ALL_AXES), x);
    CHECK_VALUE(slopes, 0, 0, 0, 0, 0);
    CHECK_VALUE(eg_vjp(slopes, x, VECTOR(1, 0, 0, 0, 0)), 0, 0, 30, 0, 0);
}

const struct test tests[] = {
    TEST(long_scatters_match_a_plain_loop),
    TEST(the_last_update_wins_and_gets_the_gradient),
    TEST(a_product_of_updates_ignores_other_indices),
    TEST(integers_are_exact),
    TEST(bad_scatters_are_refused),
    TEST(products_follow_sklansky_whatever_the_padding),
    TEST(a_zero_beats_an_overflow_but_not_an_infinity),
    TEST(second_derivatives_are_right_at_two_zeros),
    {0},
};
