/* Higher derivatives of eg_attend, which are composed of other ops. */
#include "support.h"

/* A check of a gradient's square is one of the next derivative. */
static void check_higher_derivatives(bool has_bias)
{
    eg_graph *exact = graph_on("reference", NULL, NULL);
    const eg_shape shapes[] = {eg_batched(EG_SHAPE(3, 4, 2), 2), EG_SHAPE(4, 2, 2),
                               eg_batched(EG_SHAPE(4, 2, 3), 2), EG_SHAPE(4, 1, 4)};
    float *values[COUNT(shapes)];
    for (size_t i = 0; i < COUNT(shapes); i++)
        values[i] = random_floats(eg_shape_count(shapes[i]), -1, 1);
    eg_expr ys[2];
    for (int on = 0; on < 2; on++) {
        eg_expr x[COUNT(shapes)], squares[COUNT(shapes)];
        for (size_t i = 0; i < COUNT(shapes); i++)
            x[i] = eg_input(on ? exact : graph, shapes[i], values[i]);
        const eg_expr mask =
            eg_input(eg_graph_of(*x), eg_batched(EG_SHAPE(4), 2), FLOATS(1, 0, 1, 1, 0, 0, 1, 1));
        const eg_attend_options options = {sizeof options, .window = 3, .mask = &mask,
                                           .bias = has_bias ? &x[3] : NULL};
        ys[on] = eg_sum(eg_sin(eg_attend(x[0], x[1], x[2], &options)), EG_ALL_AXES);
        for (int order = 1; order < 3; order++) {
            for (size_t i = 0; i < COUNT(shapes); i++)
                squares[i] = eg_sum(eg_square(eg_grad(ys[on], x[i])), EG_ALL_AXES);
            ys[on] = eg_add_n(squares, COUNT(squares));
            if (on)
                CHECK_OK(eg_check_gradients(ys[on], NULL));
        }
    }
    CHECK(is_close(ys[0], value_of(ys[1]), 1, 1e-4, 0));
}

static void higher_derivatives_are_right(void)
{
    check_higher_derivatives(false);
    check_higher_derivatives(true);
}

/* Two like calls, each with a batch and a mask of its own, in a loss that has their gradients. */
static void check_batching(bool has_bias)
{
    const eg_shape shape = eg_batched(EG_SHAPE(5, 2, 3), 2);
    eg_parameter *weights = eg_model_add(empty_model(), "w", EG_SHAPE(3), eg_init_normal(0, 1));
    const float *data = random_floats(2 * eg_shape_count(shape), -1, 1);
    float gradients[2][3];
    for (int batches = 0; batches < 2; batches++) {
        CHECK_OK(eg_graph_set_autobatch(graph, batches ? EG_AUTOBATCH_ALWAYS : EG_AUTOBATCH_OFF));
        eg_expr losses[2];
        for (size_t i = 0; i < 2; i++) {
            const eg_expr x = eg_mul(eg_input(graph, shape, data + i * eg_shape_count(shape)),
                                     eg_use(graph, weights));
            const eg_expr mask = VECTOR(1, (float)i, 1, 0, 1);
            const eg_expr bias = eg_mul(eg_sum(eg_use(graph, weights), EG_ALL_AXES),
                                        eg_input(graph, EG_SHAPE(2, 1, 5), data + i));
            const eg_attend_options options = {sizeof options, .causal = true, .mask = &mask,
                                               .bias = has_bias ? &bias : NULL};
            const eg_expr y = eg_attend(x, x, x, &options);
            losses[i] = eg_sum(eg_mul(y, eg_vjp(y, x, x)), EG_ALL_AXES);
        }
        eg_gradients *set;
        CHECK_OK(eg_gradients_new(device, &set));
        CHECK_OK(eg_backward_into(eg_add_n(losses, 2), set));
        CHECK_OK(eg_gradients_read(set, weights, gradients[batches], 3));
        eg_gradients_free(set);
        eg_graph_clear(graph);
    }
    CHECK(gradients[0][0] != 0 && same_floats(gradients[0], gradients[1], 3));
}

static void batching_changes_no_gradient(void)
{
    check_batching(false);
    check_batching(true);
}

const struct test tests[] = {
    TEST(higher_derivatives_are_right),
    TEST(batching_changes_no_gradient),
    {0},
};
