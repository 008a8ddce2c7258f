/* The functions and activations, against values from mpmath and from C's Annex F. */
#include "support.h"

static eg_expr elu_of_half(eg_expr x)
{
    return eg_elu(x, 0.5F);
}

static eg_expr silu_of_1(eg_expr x)
{
    return eg_silu(x, 1);
}

static eg_expr silu_of_1_7(eg_expr x)
{
    return eg_silu(x, 1.7F);
}

static const struct sample {
    eg_expr (*function)(eg_expr x);
    float x;
    double derivatives[3]; /* the value comes first */
} samples[] = {
    {eg_exp, -100, {3.720075976e-44, 3.720075976e-44, 3.720075976e-44}},
    {eg_exp, -1, {0.3678794412, 0.3678794412, 0.3678794412}},
    {eg_exp, 0.3F, {1.349858824, 1.349858824, 1.349858824}},
    {eg_exp, 88.5F, {2.723087825e+38, 2.723087825e+38, 2.723087825e+38}},
    {eg_log, 1e-18F, {-41.44653163, 9.999999542e+17, -9.999999084e+35}},
    {eg_log, 0.999F, {-0.001000487446, 1.001000988, -1.002002978}},
    {eg_log, 7, {1.945910149, 0.1428571429, -0.02040816327}},
    {eg_log, 1e18F, {41.44653166, 1.000000016e-18, -1.000000031e-36}},
    {eg_sqrt, 1e-20F, {9.999999841e-11, 5000000079, -2.500000119e+29}},
    {eg_sqrt, 2, {1.414213562, 0.3535533906, -0.08838834765}},
    {eg_sqrt, 1e20F, {1.00000001e+10, 4.99999995e-11, -2.499999925e-31}},
    {eg_erf, 1e-30F, {1.128379171e-30, 1.128379167, -2.256758341e-30}},
    {eg_erf, -0.5F, {-0.5204998778, 0.8787825789, 0.8787825789}},
    {eg_erf, 0.9F, {0.7969082005, 0.5019685958, -0.9035434485}},
    {eg_erf, -3, {-0.9999779095, 0.0001392530519, 0.0008355183117}},
    {eg_erf, 9, {1, 7.492073428e-36, -1.348573217e-34}},
    {eg_lgamma, 1e-10F, {23.02585092, -9999999867, 9.999999733e+19}},
    {eg_lgamma, 0.999F, {0.0005780310803, -0.5788617809, 1.647341401}},
    {eg_lgamma, 1.4616321F, {-0.1214862905, -1.203605255e-08, 0.9676722565}},
    {eg_lgamma, 2.001F, {0.000423076045, 0.4234290205, 0.6445302291}},
    {eg_lgamma, 3.5F, {1.200973602, 1.103156641, 0.3303577561}},
    {eg_lgamma, 1e30F, {6.807755383e+31, 69.0775528, 9.99999985e-31}},
    {eg_lgamma, -0.25F, {1.589575313, 2.91413912, 18.54187965}},
    {eg_lgamma, -7.3F, {-7.779102457, 4.337304454, 14.95137005}},
    {eg_sigmoid, -100, {3.720075976e-44, 3.720075976e-44, 3.720075976e-44}},
    {eg_sigmoid, -17, {4.139937547e-08, 4.139937376e-08, 4.139937033e-08}},
    {eg_sigmoid, 0.5F, {0.6224593312, 0.2350037122, -0.05755679485}},
    {eg_sigmoid, 20, {0.9999999979, 2.061153614e-09, -2.061153605e-09}},
    {eg_log_sigmoid, -100, {-100, 1, -3.720075976e-44}},
    {eg_log_sigmoid, -1, {-1.313261688, 0.7310585786, -0.1966119332}},
    {eg_log_sigmoid, 2, {-0.126928011, 0.119202922, -0.1049935854}},
    {eg_log_sigmoid, 100, {-3.720075976e-44, 3.720075976e-44, -3.720075976e-44}},
    {elu_of_half, -80, {-0.5, 9.024256939e-36, 9.024256939e-36}},
    {elu_of_half, -0.4F, {-0.164839979, 0.335160021, 0.335160021}},
    {elu_of_half, -1e-10F, {-5.000000067e-11, 0.4999999999, 0.4999999999}},
    {elu_of_half, 3, {3, 1, 0}},
    {eg_gelu, -8, {-4.976768459e-15, -3.979607261e-14, -3.132408072e-13}},
    {eg_gelu, -0.7517915F, {-0.1699712075, 2.049173485e-08, 0.4314940292}},
    {eg_gelu, 1e-30F, {5.000000016e-31, 0.5, 0.7978845608}},
    {eg_gelu, 0.5F, {0.3457312306, 0.8674951247, 0.6161143218}},
    {eg_gelu, 3, {2.995950306, 1.011945647, -0.03102293888}},
    {eg_gelu_tanh, -3.5F, {-0.0006161976554, -0.00242264376, -0.008549459161}},
    {eg_gelu_tanh, -0.7524614F, {-0.1700407506, 2.07732684e-08, 0.4304001284}},
    {eg_gelu_tanh, 1e-30F, {5.000000016e-31, 0.5, 0.7978845608}},
    {eg_gelu_tanh, 0.5F, {0.3457140098, 0.8673699035, 0.6155068951}},
    {eg_gelu_tanh, 3, {2.996362608, 1.011584167, -0.03176765889}},
    {eg_selu, -2, {-1.520166469, 0.2379328723, 0.2379328723}},
    {eg_selu, -1e-10F, {-1.758099364e-10, 1.758099341, 1.758099341}},
    {eg_selu, 3, {3.152102962, 1.050700987, 0}},
    {silu_of_1, -1.2784646F, {-0.2784645428, -2.827039668e-09, 0.2178117019}},
    {silu_of_1, 0.5F, {0.3112296656, 0.7399611873, 0.441229027}},
    {silu_of_1, 30, {30, 1, -2.620134431e-12}},
    {silu_of_1_7, -0.75F, {-0.1638018975, 0.0007563711589, 0.3720084849}},
    {silu_of_1_7, 0.5F, {0.3502835737, 0.8788740489, 0.59163508}},
    {eg_softsign, -3, {-0.75, 0.0625, 0.03125}},
    {eg_softsign, 1e-10F, {1.000000013e-10, 0.9999999998, -1.999999999}},
    {eg_softsign, 1e20F, {1, 9.999999599e-41, -1.99999988e-60}},
    {eg_square, -1.1F, {1.210000052, -2.200000048, 2}},
    {eg_cube, -1.1F, {-1.331000087, 3.630000157, -6.600000143}},
};

/* A full vector of any width and a remainder, since DyNet's log_sigmoid differs between them. */
enum { COPIES = 17 };

static eg_expr copies_of(float value)
{
    float *values = new_floats(COPIES);
    for (int i = 0; i < COPIES; i++)
        values[i] = value;
    return eg_input(graph, EG_SHAPE(COPIES), values);
}

static eg_expr derivative(eg_expr y, eg_expr x)
{
    return eg_grad(eg_sum(y, EG_ALL_AXES), x);
}

static bool is_near(eg_expr y, double want, double ulps)
{
    const float *got = value_of(y);
    double unit = fmax(ldexp(1, want == 0 ? -149 : ilogb(want) - 23), 0x1p-149);
    for (int i = 0; i < COPIES; i++) {
        if (!(fabs(got[i] - want) <= ulps * unit)) {
            printf("\n    element %d is %.9g, not %.9g", i, (double)got[i], want);
            return false;
        }
    }
    return true;
}

static void values_and_two_derivatives(void)
{
    static const double bounds[] = {2, 8, 16};
    for (const struct sample *sample = samples; sample < samples + COUNT(samples); sample++) {
        eg_expr x = copies_of(sample->x), y = sample->function(x);
        for (int order = 0; order < 3; order++, y = derivative(y, x))
            CHECK(is_near(y, sample->derivatives[order], bounds[order]));
    }
}

/* The sigmoid is subnormal in the first, and would magnify the rounding of beta x in the second. */
static void silu_keeps_its_digits_in_the_tail(void)
{
    eg_expr x = copies_of(-100), y = silu_of_1(x);
    CHECK(is_near(y, -3.720075976e-42, 1) && is_near(derivative(y, x), -3.682875216e-42, 1));
    x = copies_of(-50), y = silu_of_1_7(x);
    CHECK(is_near(y, -6.080481999e-36, 2) && is_near(derivative(y, x), -1.021521005e-35, 8));
}

static void lgamma_has_derivatives_of_every_order(void)
{
    static const float points[] = {0.3F, 4, -2.3F};
    static const double third_to_sixth[][4] = {
        {-75.27252773, 743.1416468, -9883.466593, 164634.8069},
        {-0.08003973225, 0.04486532819, -0.03750069134, 0.04155838464},
        {68.71382919, 768.935529, 9738.679636, 165660.2102}};
    for (size_t i = 0; i < COUNT(points); i++) {
        eg_expr x = copies_of(points[i]), y = derivative(derivative(eg_lgamma(x), x), x);
        for (int order = 0; order < 4; order++) {
            y = derivative(y, x);
            CHECK(is_near(y, third_to_sixth[i][order], 16));
        }
    }
}

#define INF INFINITY
#define SPECIALS VECTOR(-INF, -0.0F, 0, INF, NAN)
#define CHECK_SLOPE(y, x, ...) CHECK_VALUE(derivative(y, x), __VA_ARGS__)

static void functions_at_special_values(void)
{
    eg_expr x = SPECIALS;
    CHECK_VALUE(eg_exp(x), 0, 1, 1, INF, NAN);
    CHECK_VALUE(eg_log(x), NAN, -INF, -INF, INF, NAN);
    CHECK_VALUE(eg_sqrt(x), NAN, -0.0F, 0, INF, NAN);
    CHECK_VALUE(eg_erf(x), -1, -0.0F, 0, 1, NAN);
    CHECK_VALUE(eg_lgamma(x), INF, INF, INF, INF, NAN);
    CHECK_SLOPE(eg_log(x), x, NAN, -INF, INF, 0, NAN);
    CHECK_SLOPE(eg_sqrt(x), x, NAN, -INF, INF, 0, NAN);
    CHECK_SLOPE(eg_lgamma(x), x, NAN, INF, -INF, INF, NAN);

    x = VECTOR(-1, 1, 2, -1e30F);
    CHECK_VALUE(eg_lgamma(x), INF, 0, 0, INF);
    CHECK_SLOPE(eg_log(x), x, NAN, 1, 0.5F, NAN);
    CHECK_VALUE(eg_exp(VECTOR(88.73F, -103.98F, -103.97F, 1e30F)), INF, 0, 0x1p-149F, INF);
    CHECK(is_near(eg_log(copies_of(0x1p-149F)), -103.2789299, 1));
}

static void activations_at_special_values(void)
{
    eg_expr x = SPECIALS;
    CHECK_VALUE(eg_sigmoid(x), 0, 0.5F, 0.5F, 1, NAN);
    CHECK_VALUE(eg_log_sigmoid(VECTOR(-INF, INF, NAN)), -INF, -0.0F, NAN);
    CHECK_VALUE(eg_elu(x, 2), -2, -0.0F, 0, INF, NAN);
    CHECK_VALUE(eg_silu(x, 2), -0.0F, -0.0F, 0, INF, NAN);
    CHECK_VALUE(eg_silu(x, -2), -INF, -0.0F, 0, 0, NAN);
    CHECK_VALUE(eg_softsign(x), -1, -0.0F, 0, 1, NAN);
    CHECK_SLOPE(eg_sigmoid(x), x, 0, 0.25F, 0.25F, 0, NAN);
    CHECK_SLOPE(eg_log_sigmoid(x), x, 1, 0.5F, 0.5F, 0, NAN);
    CHECK_SLOPE(eg_elu(x, 2), x, 0, 2, 2, 1, NAN);
    CHECK_SLOPE(eg_silu(x, 2), x, -0.0F, 0.5F, 0.5F, 1, NAN);
    CHECK_SLOPE(eg_softsign(x), x, 0, 1, 1, 0, NAN);
    CHECK_SLOPE(derivative(eg_silu(x, 2), x), x, 0, 1, 1, 0, NAN);
}

/* g / x is finite here, though 1 / x is not. */
static void the_gradient_of_log_divides(void)
{
    eg_expr x = VECTOR(0x1p-140F);
    CHECK_VALUE(eg_vjp(eg_log(x), x, x), 1);
}

static void pow_follows_annex_f(void)
{
    static const float exponents[] = {-INF, -3, -2, -0.5F, -0.0F, 0.5F, 2, 3, 0x1p100F, INF, NAN};
    static const struct {
        float base, powers[COUNT(exponents)];
    } rows[] = {
        {-INF, {0, -0.0F, 0, 0, 1, INF, INF, -INF, INF, INF, NAN}},
        {-4, {0, -0x1p-6F, 0x1p-4F, NAN, 1, NAN, 16, -64, INF, INF, NAN}},
        {-1, {1, -1, 1, NAN, 1, NAN, 1, -1, 1, 1, NAN}},
        {-0.25F, {INF, -64, 16, NAN, 1, NAN, 0x1p-4F, -0x1p-6F, 0, 0, NAN}},
        {-0.0F, {INF, -INF, INF, INF, 1, 0, 0, -0.0F, 0, 0, NAN}},
        {0, {INF, INF, INF, INF, 1, 0, 0, 0, 0, 0, NAN}},
        {0x1p-140F, {INF, INF, INF, 0x1p70F, 1, 0x1p-70F, 0, 0, 0, 0, NAN}},
        {1, {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1}},
        {4, {0, 0x1p-6F, 0x1p-4F, 0.5F, 1, 2, 16, 64, INF, INF, NAN}},
        {INF, {0, 0, 0, 0, 1, INF, INF, INF, INF, INF, NAN}},
        {NAN, {NAN, NAN, NAN, NAN, 1, NAN, NAN, NAN, NAN, NAN, NAN}},
    };
    eg_expr b = eg_input(graph, EG_SHAPE(COUNT(exponents)), exponents);
    for (size_t i = 0; i < COUNT(rows); i++)
        CHECK(has_value(eg_pow(VECTOR(rows[i].base), b), rows[i].powers, COUNT(exponents)));
}

static void pow_and_two_derivatives(void)
{
    static const struct {
        float a, b;
        double value, by_a, by_b, by_a_a, by_a_b, by_b_b;
    } rows[] = {
        {1.5F, 2.5F, 2.755675961, 4.592793268, 1.117330451, 4.592793268, 3.699334726, 0.4530385122},
        {1e30F, 0.1F, 1000.000104, 1.000000104e-28, 69077.56002, 0, 7.90775609e-27, 4771708.8},
        {0.99F, 5000, 1.499663791e-22, 7.574059478e-19, -1.507211032e-24, 3.824517471e-15,
         -7.460695667e-21, 1.514796256e-26},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        eg_expr a = copies_of(rows[i].a), b = copies_of(rows[i].b), y = eg_pow(a, b);
        eg_expr by_a = derivative(y, a), by_b = derivative(y, b);
        CHECK(is_near(y, rows[i].value, 1));
        CHECK(is_near(by_a, rows[i].by_a, 1));
        CHECK(is_near(by_b, rows[i].by_b, 8));
        CHECK(is_near(derivative(by_a, a), rows[i].by_a_a, 8));
        CHECK(is_near(derivative(by_a, b), rows[i].by_a_b, 16));
        CHECK(is_near(derivative(by_b, a), rows[i].by_a_b, 8));
        CHECK(is_near(derivative(by_b, b), rows[i].by_b_b, 8));
    }
}

static void pow_has_slopes_at_zero_and_below(void)
{
    eg_expr a = VECTOR(0, 0, 0, 0, 0, 1e-30F, -1.5F, -1.5F, -1, -1.5F);
    eg_expr b = VECTOR(0, 0.5F, 1, 2, -1, 0, 3, 2, 0x1p30F, 0.5F);
    eg_expr by_a = derivative(eg_pow(a, b), a);
    CHECK_VALUE(by_a, 0, INF, 1, 0, -INF, 0, 6.75F, -3, -0x1p30F, NAN);

    a = VECTOR(0, 0, 0, 0, 1e-30F, -1.5F), b = VECTOR(0, 1, 2, 3, 0, 3);
    CHECK_SLOPE(derivative(eg_pow(a, b), a), a, 0, 0, 2, 0, -0.0F, -9);

    a = VECTOR(0, 0, 0, -2), b = VECTOR(0, 2, -1, 2);
    CHECK_SLOPE(eg_pow(a, b), b, 0, 0, -INF, NAN);
}

/* DyNet multiplies by 1/c, negates x - c, and leaves a divisor's extra axes out. */
static void arithmetic_is_what_it_says(void)
{
    eg_expr x = VECTOR(5, 1);
    CHECK_VALUE(eg_div_const(x, 3), 5.0F / 3, 1.0F / 3);
    CHECK_VALUE(eg_vjp(eg_div_const(x, 3), x, x), 5.0F / 3, 1.0F / 3);
    CHECK_VALUE(eg_div_const(VECTOR(0x1p-140F), 0x1p-141F), 2);
    CHECK_VALUE(eg_const_sub(1, x), -4, 0);
    CHECK_VALUE(eg_neg(VECTOR(0, -2)), -0.0F, 2);
    CHECK_VALUE(eg_div(x, INPUT(EG_SHAPE(2, 2), 1, 2, 4, 8)), 5, 0.5F, 1.25F, 0.125F);
}

static void errors_name_the_op(void)
{
    eg_expr x = VECTOR(1, 2);
    CHECK_ERROR(eg_elu(x, NAN), EG_INVALID_ARGUMENT, "elu: alpha is nan, but must be finite");
    CHECK_ERROR(eg_silu(x, INF), EG_INVALID_ARGUMENT, "silu: beta is inf, but must be finite");
    CHECK_ERROR(eg_pow(x, VECTOR(1, 2, 3)), EG_INVALID_ARGUMENT, "pow: a has shape {2} and b");
    eg_graph_clear(graph);
    CHECK_ERROR(eg_square(x), EG_STALE, "square: x is stale");
    CHECK_ERROR(eg_cube(x), EG_STALE, "cube: x is stale");
    CHECK_ERROR(eg_relu(x), EG_STALE, "relu: x is stale");
}

const struct test tests[] = {
    TEST(values_and_two_derivatives),
    TEST(silu_keeps_its_digits_in_the_tail),
    TEST(lgamma_has_derivatives_of_every_order),
    TEST(functions_at_special_values),
    TEST(activations_at_special_values),
    TEST(the_gradient_of_log_divides),
    TEST(pow_follows_annex_f),
    TEST(pow_and_two_derivatives),
    TEST(pow_has_slopes_at_zero_and_below),
    TEST(arithmetic_is_what_it_says),
    TEST(errors_name_the_op),
    {0},
};
