/* In attention, a row reaches only the outputs that see it, and only the gradients of those. */
#include "expect.h"

enum { LENGTH = 5, WIDTH = 4, HEADS = 2, SEEN = 3, ELEMENTS = LENGTH * WIDTH };

static const float spoilers[] = {NAN, INFINITY, -INFINITY, FLT_MAX};

struct setup {
    eg_model *model;
    const eg_attention *attention;
    const eg_expr *mask;
    bool drops;
};

static struct setup new_setup(bool is_causal, const eg_expr *mask)
{
    eg_model *model = empty_model();
    const eg_attention_options options = {sizeof options, .dropout = 0.25F, .causal = is_causal};
    return (struct setup){model, eg_model_add_attention(model, "a", WIDTH, HEADS, &options), mask,
                          false};
}

static eg_expr flat(eg_expr x)
{
    return eg_reshape(x, EG_SHAPE(eg_count_of(x)));
}

/* The first outputs of self-attention and their gradients, in one vector. Second derivatives
 * come last. */
static eg_expr all_that_is_read(struct setup setup, const float *rows)
{
    eg_expr x = eg_input(graph, EG_SHAPE(LENGTH, WIDTH), rows), parts[16];
    eg_expr y = eg_attention_apply(setup.attention, x, x, setup.mask,
                                   setup.drops ? &(eg_random){.seed = 1} : NULL);
    eg_expr read = eg_slice(y, 0, 0, SEEN, 1), loss = total(eg_square(read));
    size_t count = 0;
    parts[count++] = flat(read);
    parts[count++] = flat(eg_grad(loss, x));
    for (size_t i = 0; i < eg_model_parameter_count(setup.model); i++)
        parts[count++] = flat(eg_grad(loss, eg_use(graph, eg_model_parameter(setup.model, i))));
    parts[count++] = flat(eg_grad(total(eg_square(eg_grad(loss, x))), x));
    return eg_concat(parts, count, 0);
}

static void check_spoilt_rows(struct setup setup)
{
    float *rows = random_floats(ELEMENTS, -1, 1);
    eg_expr clean = all_that_is_read(setup, rows);
    const float *want = value_of(clean);
    CHECK_VALUE(total(eg_sub(clean, clean)), 0);
    for (size_t i = 0; i < COUNT(spoilers); i++) {
        for (int j = SEEN * WIDTH + 2; j < ELEMENTS; j++)
            rows[j] = spoilers[i];
        /* The products of second derivatives may overflow on huge finite rows. */
        const size_t count = eg_count_of(clean) - (isfinite(spoilers[i]) ? ELEMENTS : 0);
        eg_expr got = eg_slice(all_that_is_read(setup, rows), 0, 0, (int64_t)count, 1);
        CHECK(is_close(got, want, count, 0, 0));
    }
}

static void check_last_rows_are_hidden(struct setup setup)
{
    check_spoilt_rows(setup);
    setup.drops = true;
    check_spoilt_rows(setup);
}

static void the_future_is_hidden(void)
{
    check_last_rows_are_hidden(new_setup(true, NULL));
}

static void padding_is_hidden(void)
{
    const eg_expr mask = VECTOR(1, 1, 1, 0, 0);
    check_last_rows_are_hidden(new_setup(false, &mask));
}

static void packed_sequences_are_apart(void)
{
    eg_expr owners = VECTOR(0, 0, 0, 1, 1);
    const eg_expr mask = eg_equal(owners, eg_reshape(owners, EG_SHAPE(LENGTH, 1)));
    check_last_rows_are_hidden(new_setup(false, &mask));
}

/* With keys of zero, only the row's value overflows. */
static void a_row_that_is_seen_is_not_hushed_up(void)
{
    const struct setup setup = new_setup(true, NULL);
    float weights[WIDTH * WIDTH] = {0}, rows[ELEMENTS] = {0};
    CHECK_OK(
        eg_parameter_write(eg_model_find(setup.model, "a.key.weight"), weights, COUNT(weights)));
    CHECK_OK(
        eg_parameter_write(eg_model_find(setup.model, "a.query.weight"), weights, COUNT(weights)));
    weights[0] = 2;
    CHECK_OK(
        eg_parameter_write(eg_model_find(setup.model, "a.value.weight"), weights, COUNT(weights)));
    for (size_t i = 0; i < COUNT(spoilers); i++) {
        rows[(size_t)SEEN * WIDTH] = spoilers[i];
        eg_expr x = eg_input(graph, EG_SHAPE(LENGTH, WIDTH), rows);
        eg_expr y = eg_attention_apply(setup.attention, x, x, NULL, NULL);
        CHECK_VALUE(eg_sum(eg_sub(y, y), EG_AXES(1)), 0, 0, 0, NAN, NAN);
        CHECK_VALUE(total(eg_grad(total(y), x)), NAN);
    }
}

static void a_query_that_sees_nothing_gets_the_bias(void)
{
    const struct setup setup = new_setup(false, NULL);
    CHECK_OK(
        eg_parameter_write(eg_model_find(setup.model, "a.output.bias"), FLOATS(1, 2, 3, 4), 4));
    eg_expr x = eg_constant(graph, EG_SHAPE(1, WIDTH), NAN), mask = VECTOR(0);
    CHECK_VALUE(eg_attention_apply(setup.attention, x, x, &mask, NULL), 1, 2, 3, 4);
}

const struct test tests[] = {
    TEST(the_future_is_hidden),
    TEST(padding_is_hidden),
    TEST(packed_sequences_are_apart),
    TEST(a_row_that_is_seen_is_not_hushed_up),
    TEST(a_query_that_sees_nothing_gets_the_bias),
    {0},
};
