/* Results that fit a float, though a step of their textbook formulas does not. */
#include "expect.h"

enum { SAMPLES = 4000 };

/* Of either sign, and spread evenly over those exponents. */
static float *across_exponents(float least, float most)
{
    float *x = random_floats(SAMPLES, least, most);
    const float *signs = random_floats(SAMPLES, -1, 1);
    for (int i = 0; i < SAMPLES; i++)
        x[i] = copysignf((float)exp2((double)x[i]), signs[i]);
    return x;
}

static eg_expr samples(const float *values)
{
    return eg_input(graph, EG_SHAPE(SAMPLES), values);
}

static void slopes_of_div(void)
{
    const float *a = across_exponents(-149, 127), *b = across_exponents(-149, 127);
    const float *upstream = across_exponents(-126, 127);
    static double by_a[SAMPLES], by_b[SAMPLES];
    for (int i = 0; i < SAMPLES; i++) {
        by_a[i] = (double)upstream[i] / b[i];
        by_b[i] = -by_a[i] * a[i] / b[i];
    }
    eg_expr x = samples(a), y = samples(b), quotient = eg_div(x, y);
    CHECK(is_near(eg_vjp(quotient, x, samples(upstream)), by_a, SAMPLES, 1e-6));
    CHECK(is_near(eg_vjp(quotient, y, samples(upstream)), by_b, SAMPLES, 1e-6));
}

static void slopes_of_pow(void)
{
    float *a = across_exponents(-149, 127), *b = across_exponents(-3, 3);
    const float *upstream = across_exponents(-126, 127);
    static double by_a[SAMPLES], by_b[SAMPLES];
    for (int i = 0; i < SAMPLES; i++) {
        a[i] = fabsf(a[i]);
        b[i] *= i % 8 == 0 ? 1e-35F : 1;
        const double weighted = upstream[i] * pow((double)a[i], (double)b[i]);
        by_a[i] = weighted * b[i] / a[i];
        by_b[i] = weighted * log((double)a[i]);
    }
    eg_expr x = samples(a), y = samples(b), power = eg_pow(x, y);
    CHECK(is_near(eg_vjp(power, x, samples(upstream)), by_a, SAMPLES, 1e-6));
    CHECK(is_near(eg_vjp(power, y, samples(upstream)), by_b, SAMPLES, 1e-6));
}

static void logarithms_of_quotients_and_powers(void)
{
    eg_expr x = VECTOR(1e-20F, 2, 1e25F), one = eg_constant(graph, EG_SCALAR, 1);
    CHECK_NEAR(eg_grad(total(eg_log(eg_div(one, x))), x), 1e-6, -1e20, -0.5, -1e-25);
    CHECK_NEAR(eg_grad(total(eg_log(eg_pow(x, eg_neg(one)))), x), 1e-6, -1e20, -0.5, -1e-25);
}

/* The slopes' own derivatives allow for their scales. */
static void curvatures_past_the_ordinary_range(void)
{
    eg_expr a = VECTOR(0x1p100F), b = VECTOR(0x1p-4F), small = VECTOR(0x1p-20F);
    eg_expr slope = eg_vjp(eg_div(a, b), b, small);
    CHECK_NEAR(eg_grad(slope, b), 1e-6, 0x1p93);
    CHECK_NEAR(eg_grad(slope, a), 1e-6, -0x1p-12);

    eg_expr x = VECTOR(0x1p40F), n = VECTOR(4), power = eg_pow(x, n);
    eg_expr by_x = eg_vjp(power, x, small), by_n = eg_vjp(power, n, VECTOR(0x1p-60F));
    CHECK_NEAR(eg_grad(by_x, x), 1e-6, 12 * 0x1p60);
    CHECK_NEAR(eg_grad(by_x, n), 1e-6, 0x1p100 * (1 + 4 * log(0x1p40)));
    CHECK_NEAR(eg_grad(by_n, n), 1e-6, 0x1p100 * pow(log(0x1p40), 2));
}

enum { WIDTH = 4 };

static void check_layer_norm(const float *line, float epsilon)
{
    static const float upstream[WIDTH] = {1e-6F, -3e-6F, 0, 7e-6F};
    double mean = 0, variance = epsilon, z[WIDTH], slopes[WIDTH], pull = 0, work = 0;
    for (int i = 0; i < WIDTH; i++)
        mean += line[i] / (double)WIDTH;
    for (int i = 0; i < WIDTH; i++)
        variance += pow(line[i] - mean, 2) / WIDTH;
    for (int i = 0; i < WIDTH; i++) {
        z[i] = (line[i] - mean) / sqrt(variance);
        pull += upstream[i] / (double)WIDTH;
        work += upstream[i] * z[i] / WIDTH;
    }
    for (int i = 0; i < WIDTH; i++)
        slopes[i] = (upstream[i] - pull - z[i] * work) / sqrt(variance);

    eg_expr x = eg_input(graph, EG_SHAPE(WIDTH), line);
    eg_expr y = eg_layer_norm(x, VECTOR(1, 1, 1, 1), VECTOR(0), epsilon);
    CHECK(is_near(y, z, WIDTH, 1e-5));
    CHECK(is_near(eg_vjp(y, x, eg_input(graph, EG_SHAPE(WIDTH), upstream)), slopes, WIDTH, 1e-5));
}

static void layer_norm_at_every_scale(void)
{
    for (int exponent = -146; exponent <= 126; exponent += 8) {
        const float unit = ldexpf(1, exponent), step = unit * 0x1p-23F;
        check_layer_norm(FLOATS(-3 * unit, -unit, unit, 3.5F * unit), 0);
        check_layer_norm(FLOATS(-3 * unit, -unit, unit, 3.5F * unit), 1e-5F);
        check_layer_norm(FLOATS(-3 * unit, -unit, unit, 3.5F * unit), 1e-40F);
        check_layer_norm(FLOATS(unit, unit, unit, unit), 1e-5F);
        if (exponent > -120)
            check_layer_norm(FLOATS(unit, unit + step, unit + 3 * step, unit + 7 * step), 0);
    }
    check_layer_norm(FLOATS(FLT_MAX, FLT_MAX, -FLT_MAX, FLT_MAX), 1e-5F);
}

static void means_of_tiny_and_huge_numbers(void)
{
    static const float values[] = {1.2345e-38F, 3e38F};
    for (size_t i = 0; i < COUNT(values); i++) {
        eg_expr x = eg_constant(graph, EG_SHAPE(1 << 16), values[i]), list[64];
        for (size_t j = 0; j < COUNT(list); j++)
            list[j] = eg_constant(graph, EG_SCALAR, values[i]);
        CHECK_VALUE(eg_mean(x, EG_ALL_AXES), values[i]);
        CHECK_VALUE(eg_mean_n(list, COUNT(list)), values[i]);
        CHECK_VALUE(eg_grad(eg_mean_n(list, COUNT(list)), list[3]), 1.0F / 64);
    }
}

static void powers_and_lengths_beyond_the_range(void)
{
    CHECK_NEAR(eg_moment(VECTOR(3e19F, 1, 1, 1), EG_ALL_AXES, 2), 1e-6, 2.25e38);
    CHECK_NEAR(eg_moment(VECTOR(-1e13F, 1, 1, 1), EG_ALL_AXES, 3), 1e-6, -2.5e38);
    eg_expr x = VECTOR(1e-25F, 1e25F);
    CHECK_NEAR(eg_vjp(eg_cube(x), x, VECTOR(1e30F, 1e-30F)), 1e-6, 3e-20, 3e20);
    const eg_expr lines[] = {VECTOR(3e38F, -3e38F), VECTOR(1e-45F, -1e-45F)};
    for (size_t i = 0; i < COUNT(lines); i++)
        CHECK_NEAR(eg_grad(eg_l2_norm(lines[i]), lines[i]), 1e-6, sqrt(0.5), -sqrt(0.5));
}

static void rms_norm_keeps_small_elements_and_small_epsilons(void)
{
    const eg_expr ones = VECTOR(1, 1);
    CHECK_NEAR(eg_rms_norm(VECTOR(0x1p60F, 0x1.234568p-60F), ones, 1), 1e-6, sqrt(2),
               sqrt(2) * 0x1.234568p-120);
    CHECK_NEAR(eg_rms_norm(VECTOR(0x1p-70F, 0x1p-70F), ones, 0x3p-140F), 1e-6, 0.5, 0.5);
    CHECK_NEAR(eg_rms_norm(VECTOR(0x1p-100F, 0), ones, 0x1p-20F), 1e-6, 0x1p-90, 0);
    CHECK_NEAR(eg_rms_norm(VECTOR(0x1p63F, 0x1p63F), ones, 0x3p126F), 1e-6, 0.5, 0.5);
}

const struct test tests[] = {
    TEST(powers_and_lengths_beyond_the_range),
    TEST(slopes_of_div),
    TEST(slopes_of_pow),
    TEST(logarithms_of_quotients_and_powers),
    TEST(curvatures_past_the_ordinary_range),
    TEST(layer_norm_at_every_scale),
    TEST(rms_norm_keeps_small_elements_and_small_epsilons),
    TEST(means_of_tiny_and_huge_numbers),
    {0},
};
