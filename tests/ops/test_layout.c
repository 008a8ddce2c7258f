/* Reshaping, transposing, slicing and joining. */
#include "support.h"

static eg_expr counting(eg_shape shape)
{
    float *values = new_floats(eg_shape_count(shape));
    for (size_t i = 0; i < eg_shape_count(shape); i++)
        values[i] = (float)i;
    return eg_input(graph, shape, values);
}

static void reshape_keeps_the_batch_of_items(void)
{
    eg_expr x = counting(eg_batched(EG_SHAPE(2, 3), 2));
    CHECK_SHAPE(eg_reshape(x, EG_SHAPE(6)), "{6} batch 2");
    CHECK_SHAPE(eg_reshape(x, EG_SHAPE(12)), "{12}");
    CHECK_SHAPE(eg_reshape(x, eg_batched(EG_SHAPE(3), 4)), "{3} batch 4");
    CHECK_ERROR(eg_reshape(x, EG_SHAPE(5)), EG_INVALID_ARGUMENT,
                "reshape: shape {5} holds neither");
}

/* DyNet gives zeros here, and cannot read a reshape's own gradient. */
static void a_reshape_can_be_the_loss(void)
{
    eg_expr x = VECTOR(3), loss = eg_reshape(eg_mul(x, x), EG_SHAPE(1, 1));
    CHECK_VALUE(eg_grad(loss, x), 6);
    CHECK_VALUE(eg_grad(eg_mul_const(loss, 2), loss), 2);
}

static void reshape_copies_nothing(void)
{
    eg_expr flat = eg_reshape(counting(EG_SHAPE(50, 50)), EG_SHAPE(2500));
    uint64_t before = eg_device_counter(device, EG_COMMANDS);
    CHECK_OK(eg_eval(&flat, 1));
    CHECK(eg_device_counter(device, EG_COMMANDS) == before);
    CHECK(value_of(flat)[2499] == 2499);
}

static void a_reshape_outlives_the_array_that_its_argument_was_read_into(void)
{
    eg_expr y = eg_add_const(counting(EG_SHAPE(50, 50)), 1), flat = eg_reshape(y, EG_SHAPE(2500));
    CHECK(value_of(flat)[7] == 8);
    float *outs[] = {new_floats(2500), new_floats(2500)};
    eg_expr doubled = eg_mul_const(flat, 2);
    CHECK_OK(eg_read_many((eg_expr[]){y, doubled}, outs, (size_t[]){2500, 2500}, 2));
    memset(outs[0], 0, 2500 * sizeof(float));
    CHECK(value_of(flat)[7] == 8 && outs[1][7] == 16);
}

static void transposes_move_each_element(void)
{
    const int64_t sizes[] = {3, 37, 2, 70};
    eg_expr x = counting(eg_batched(eg_shape_from(3, sizes + 1), sizes[0]));
    for (int code = 0; code < 256; code++) {
        int order[4], axes[4], seen = 0;
        for (int i = 0; i < 4; i++) {
            seen |= 1 << (order[i] = code >> 2 * i & 3);
            axes[i] = order[i] ? order[i] - 1 : EG_BATCH_AXIS;
        }
        if (seen != 15)
            continue;
        eg_expr y = eg_transpose(x, eg_axes_from(4, axes));
        const float *got = value_of(y);
        size_t wrong = 0;
        for (size_t i = 0; i < eg_count_of(x); i++) {
            int64_t at[4], rest = (int64_t)i;
            for (int dim = 3; dim >= 0; rest /= sizes[order[dim--]])
                at[order[dim]] = rest % sizes[order[dim]];
            wrong += got[i] != (float)(((at[0] * 37 + at[1]) * 2 + at[2]) * 70 + at[3]);
        }
        CHECK(wrong == 0);
        CHECK(has_value(eg_vjp(y, x, y), value_of(x), eg_count_of(x)));
    }
    CHECK_SHAPE(eg_transpose(x, EG_AXES(-1, 0, 1)), "{70,37,2} batch 3");
    CHECK_ERROR(eg_transpose(x, EG_AXES(1, 0)), EG_INVALID_ARGUMENT, "must list every axis");
    CHECK_ERROR(eg_transpose(x, EG_AXES(1, 0, 1)), EG_INVALID_ARGUMENT, "listed twice");
    CHECK_ERROR(eg_transpose(x, EG_ITEM_AXES), EG_INVALID_ARGUMENT, "must list every axis");
}

static void slices_step_along_any_axis(void)
{
    eg_expr x = counting(eg_batched(EG_SHAPE(5), 3)), y = eg_slice(x, 0, 1, 5, 3);
    CHECK_VALUE(y, 1, 4, 6, 9, 11, 14);
    CHECK_VALUE(eg_vjp(y, x, y), 0, 1, 0, 0, 4, 0, 6, 0, 0, 9, 0, 11, 0, 0, 14);
    CHECK_VALUE(eg_slice(x, EG_BATCH_AXIS, 2, 3, INT64_MAX), 10, 11, 12, 13, 14);
    CHECK_SHAPE(eg_slice(x, -1, 5, 5, 1), "{0} batch 3");
    CHECK_VALUE(eg_sum(eg_grad(eg_sum(eg_slice(x, 0, 2, 2, 1), EG_ALL_AXES), x), EG_ALL_AXES), 0);
    CHECK_ERROR(eg_slice(x, 0, 2, 6, 1), EG_INVALID_ARGUMENT, "slice: start 2 and stop 6 are out");
    CHECK_ERROR(eg_slice(x, 0, -1, 2, 1), EG_INVALID_ARGUMENT, "start -1");
    CHECK_ERROR(eg_slice(x, 0, 0, 2, 0), EG_INVALID_ARGUMENT, "step is 0");
}

static void many_slices_cost_one_dense_gradient(void)
{
    enum { ROWS = 40, COLUMNS = 2000 };
    eg_expr x = counting(EG_SHAPE(ROWS, COLUMNS)), rows[ROWS];
    for (int i = 0; i < ROWS; i++)
        rows[i] = eg_slice(x, 0, ROWS - 1 - i, ROWS - i, 1);
    eg_expr flipped = eg_concat(rows, ROWS, 0), gradient = eg_vjp(flipped, x, flipped);
    CHECK(strncmp(eg_expr_text(gradient), "scatter_add(", 12) == 0);
    CHECK(value_of(flipped)[1] == (ROWS - 1) * COLUMNS + 1);
    CHECK(has_value(gradient, value_of(x), (size_t)ROWS * COLUMNS));
    CHECK(has_value(eg_vjp(gradient, x, x), value_of(x), (size_t)ROWS * COLUMNS));
}

static void concat_stretches_a_batch_of_one(void)
{
    eg_expr a = INPUT(EG_SHAPE(2, 1), 7, 8), b = counting(eg_batched(EG_SHAPE(2, 2), 2));
    eg_expr empty = eg_constant(graph, EG_SHAPE(2, 0), 1);
    eg_expr y = eg_concat((eg_expr[]){a, empty, b, a}, 4, -1);
    CHECK_VALUE(y, 7, 0, 1, 7, 8, 2, 3, 8, 7, 4, 5, 7, 8, 6, 7, 8);
    CHECK_VALUE(eg_vjp(y, a, y), 28, 32);
    CHECK_VALUE(eg_vjp(y, b, y), 0, 1, 2, 3, 4, 5, 6, 7);
    CHECK_SHAPE(eg_concat((eg_expr[]){b, b}, 2, EG_BATCH_AXIS), "{2,2} batch 4");
    CHECK_VALUE(eg_stack((eg_expr[]){VECTOR(1, 2), VECTOR(3, 4)}, 2, -1), 1, 3, 2, 4);
    CHECK_SHAPE(eg_stack(&a, 1, 0), "{1,2,1}");

    eg_expr three = eg_constant(graph, eg_batched(EG_SHAPE(2, 1), 3), 0);
    CHECK_ERROR(eg_concat((eg_expr[]){a, b, three}, 3, 1), EG_INVALID_ARGUMENT, "xs[2] has shape");
    CHECK_ERROR(eg_concat((eg_expr[]){a, b}, 2, 0), EG_INVALID_ARGUMENT, "concat: xs[1]");
    CHECK_ERROR(eg_stack((eg_expr[]){a, VECTOR(1, 2)}, 2, 2), EG_INVALID_ARGUMENT, "stack: xs[1]");
    CHECK_ERROR(eg_concat(NULL, 2, 0), EG_INVALID_ARGUMENT, "xs is NULL");
    CHECK_ERROR(eg_concat(&a, 0, 0), EG_INVALID_ARGUMENT, "n is 0");
    CHECK_ERROR(eg_concat((eg_expr[]){a, eg_cumsum(a, 5)}, 2, 0), EG_INVALID_ARGUMENT, "cumsum");
}

static void broadcast_has_a_sum_for_its_gradient(void)
{
    eg_expr x = VECTOR(1, 2), y = eg_broadcast(x, eg_batched(EG_SHAPE(2, 2), 2));
    CHECK_VALUE(y, 1, 2, 1, 2, 1, 2, 1, 2);
    CHECK_VALUE(eg_vjp(y, x, y), 4, 8);
    CHECK_ERROR(eg_broadcast(x, EG_SHAPE(3)), EG_INVALID_ARGUMENT, "does not stretch to {3}");
}

static void the_first_extreme_gets_the_gradient(void)
{
    eg_expr x = INPUT(EG_SHAPE(2, 2, 2), 0, 5, 1, 1, 5, 0, 1, 9);
    eg_expr high = eg_max(x, EG_AXES(0, 2)), low = eg_min(x, EG_AXES(2, 0));
    CHECK_VALUE(high, 5, 9);
    CHECK_VALUE(low, 0, 1);
    CHECK_VALUE(eg_vjp(high, x, VECTOR(INFINITY, -2)), 0, INFINITY, 0, 0, 0, 0, 0, -2);
    CHECK_VALUE(eg_vjp(low, x, VECTOR(3, -2)), 3, 0, -2, 0, 0, 0, 0, 0);
    CHECK_VALUE(eg_max(VECTOR(-0.0F, -1), EG_ALL_AXES), 0);
    CHECK_VALUE(eg_min(VECTOR(1, NAN, -INFINITY), EG_ALL_AXES), NAN);
    CHECK_VALUE(eg_max(x, EG_NO_AXES), 0, 5, 1, 1, 5, 0, 1, 9);
    CHECK_VALUE(eg_max(counting(EG_SHAPE(3, 100000)), EG_AXES(1)), 99999, 199999, 299999);
    CHECK_ERROR(eg_max(eg_constant(graph, EG_SHAPE(0, 2), 0), EG_AXES(0)), EG_INVALID_ARGUMENT,
                "max: an empty axis");
}

const struct test tests[] = {
    TEST(reshape_keeps_the_batch_of_items),
    TEST(a_reshape_can_be_the_loss),
    TEST(reshape_copies_nothing),
    TEST(a_reshape_outlives_the_array_that_its_argument_was_read_into),
    TEST(transposes_move_each_element),
    TEST(slices_step_along_any_axis),
    TEST(many_slices_cost_one_dense_gradient),
    TEST(concat_stretches_a_batch_of_one),
    TEST(broadcast_has_a_sum_for_its_gradient),
    TEST(the_first_extreme_gets_the_gradient),
    {0},
};
