/* A graph that is never cleared. tests/python has random programs, and every op. */
#include "support.h"

static void collection_keeps_what_is_listed(void)
{
    const eg_expr dead = eg_transpose(INPUT(EG_SHAPE(1, 2), 7, 8), EG_AXES(1, 0));
    const eg_mark mark = eg_graph_checkpoint(graph);
    eg_expr xs[] = {VECTOR(1, 2, 3), {0}, INDEX_LIST(2, 2, 0)};
    xs[1] = eg_sum(eg_square(eg_take(xs[0], 0, xs[2])), EG_ALL_AXES);
    const eg_expr before = xs[1];
    const size_t size = eg_graph_size(graph);
    CHECK_OK(eg_graph_collect(graph, xs, 3, 3));
    CHECK(eg_graph_size(graph) == size - 3);
    CHECK_VALUE(eg_grad(xs[1], xs[0]), 2, 0, 12);
    CHECK(eg_type_of(xs[2]) == EG_INT32);
    CHECK_ERROR(dead, EG_STALE, "stale");
    CHECK_ERROR(before, EG_STALE, "stale");
    CHECK_FAILS(eg_graph_revert(graph, mark), EG_STALE, "stale");
    CHECK_OK(eg_graph_collect(graph, NULL, 0, 0));
    CHECK(eg_graph_size(graph) == 0);
}

static void history_is_cut_where_no_gradient_can_pass(void)
{
    eg_expr xs[] = {VECTOR(2), VECTOR(0)};
    for (int i = 0; i < 100; i++)
        xs[1] = eg_add_const(xs[1], 1);
    xs[0] = eg_mul(xs[0], eg_detach(xs[1]));
    CHECK_OK(eg_graph_collect(graph, xs, 2, 1));
    CHECK(eg_graph_size(graph) == 4);
    CHECK_VALUE(xs[0], 200);
}

static void gradients_still_share_their_nodes(void)
{
    eg_expr xs[] = {VECTOR(1, 2), {0}};
    xs[1] = eg_sum(eg_sin(eg_sin(xs[0])), EG_ALL_AXES);
    (void)eg_grad(xs[1], xs[0]);
    CHECK_OK(eg_graph_collect(graph, xs, 2, 2));
    const size_t size = eg_graph_size(graph);
    CHECK_OK(eg_expr_status(eg_grad(xs[1], xs[0])));
    CHECK(eg_graph_size(graph) == size);
}

static eg_expr doubled(const eg_rule_step *step, void *context)
{
    (void)context;
    return eg_mul_const(step->upstream, 2);
}

static void count_release(void *releases)
{
    ++*(int *)releases;
}

static void a_rule_is_released_once(void)
{
    const eg_rule rule = {sizeof rule, "doubled", doubled, 0};
    int releases[3] = {0};
    eg_expr xs[] = {VECTOR(1), {0}};
    (void)eg_with_owned_gradient(xs[0], xs, 1, &rule, &releases[0], count_release);
    xs[1] = eg_with_owned_gradient(xs[0], (eg_expr[]){xs[0], xs[0]}, 2, &rule, &releases[1],
                                   count_release);
    CHECK_OK(eg_graph_collect(graph, xs, 2, 2));
    const eg_mark mark = eg_graph_checkpoint(graph);
    (void)eg_with_owned_gradient(xs[0], xs, 1, &rule, &releases[2], count_release);
    CHECK_OK(eg_graph_revert(graph, mark));
    CHECK(releases[0] == 1 && releases[1] == 0 && releases[2] == 1);
    CHECK_VALUE(eg_grad(xs[1], xs[0]), 4);
    CHECK(strstr(eg_expr_text(xs[1]), "doubled"));
    eg_graph_clear(graph);
    CHECK(releases[0] == 1 && releases[1] == 1 && releases[2] == 1);
}

static void a_materialized_value_outlasts_its_parameter(void)
{
    eg_parameter *weights;
    CHECK_OK(eg_parameter_new(device, "weights", EG_SHAPE(1), FLOATS(-1), &weights));
    const eg_expr lost = eg_neg(eg_use(graph, weights));
    CHECK_OK(eg_parameter_write(weights, FLOATS(20), 1));
    const eg_expr w = eg_use(graph, weights);
    const eg_expr xs[] = {lost, eg_sigmoid(eg_mul_const(w, 2)),
                          eg_cast(eg_greater(w, VECTOR(0)), EG_BOOL)};
    CHECK_OK(eg_graph_materialize(graph, xs, 3));
    CHECK_OK(eg_parameter_write(weights, FLOATS(0), 1));
    CHECK_VALUE(eg_binary_log_loss(xs[1], VECTOR(0)), 40);
    CHECK_VALUE(eg_to_float(xs[2]), 1);
    CHECK_FAILS(eg_eval(&lost, 1), EG_STALE, "overwritten");
    eg_parameter_free(weights);
}

static void a_batched_backward_pass_keeps_what_it_is_asked_to(void)
{
    eg_parameter *weights;
    CHECK_OK(eg_parameter_new(device, "weights", EG_SHAPE(2), FLOATS(1, 2), &weights));
    CHECK_OK(eg_graph_set_autobatch(graph, EG_AUTOBATCH_ALWAYS));
    eg_expr inner[4], losses[4];
    for (int i = 0; i < 4; i++) {
        const eg_expr data = eg_mul_const(VECTOR(0.5F * (float)i, 0.5F), 2);
        CHECK_OK(eg_eval(&data, 1));
        inner[i] = eg_mul(eg_use(graph, weights), data);
        losses[i] = eg_sum(eg_square(inner[i]), EG_ALL_AXES);
    }
    const uint64_t fallbacks = eg_device_counter(device, EG_BATCHING_FALLBACKS);
    CHECK_OK(eg_keep(inner + 2, 2));
    CHECK_OK(eg_backward(eg_add_n(losses, 4)));
    CHECK(eg_device_counter(device, EG_BATCHING_FALLBACKS) == fallbacks);
    CHECK_VALUE(eg_use_gradient(graph, eg_default_gradients(device), weights), 28, 16);
    CHECK_OK(eg_parameter_write(weights, FLOATS(0, 0), 2));
    CHECK_VALUE(inner[3], 3, 2);
    CHECK_FAILS(eg_eval(inner, 1), EG_STALE, "overwritten");
    eg_parameter_free(weights);
}

static void tokens_are_written_before_their_nodes_go(void)
{
    eg_kv_cache *cache;
    CHECK_OK(eg_kv_cache_new(device, 1, EG_FLOAT32, 0, &cache));
    eg_expr mean;
    for (int i = 0; i < 3; i++) {
        CHECK_OK(eg_graph_collect(graph, NULL, 0, 0));
        const eg_expr k = INPUT(EG_SHAPE(1, 1, 1), 0), v = INPUT(EG_SHAPE(1, 1, 1), (float)i);
        mean = eg_attend_cached(k, k, v, &(eg_kv_span){cache, i, 1}, 1, 0, NULL);
    }
    eg_kv_cache_free(cache);
    CHECK_OK(eg_graph_collect(graph, &mean, 1, 1));
    CHECK_VALUE(mean, 1);
}

static void computed_indices_are_checked_on_request(void)
{
    const eg_expr x = VECTOR(1, 2), indices = eg_cast(x, EG_INT32);
    (void)eg_take(VECTOR(1, 2, 3), 0, indices);
    CHECK_OK(eg_graph_check_indices(graph));
    (void)eg_take(x, 0, indices);
    CHECK_FAILS(eg_graph_check_indices(graph), EG_INVALID_ARGUMENT, "index 2 is out of range");
    CHECK_OK(eg_graph_check_indices(graph));
}

static bool depends(eg_expr y, eg_expr x)
{
    bool found;
    CHECK_OK(eg_depends_on(y, x, &found));
    return found;
}

static void dependence_follows_gradients(void)
{
    const eg_expr x = VECTOR(1), other = VECTOR(2), y = eg_mul(eg_sin(x), eg_detach(other));
    CHECK(depends(y, x) && depends(x, x));
    CHECK(!depends(y, other) && !depends(x, y) && !depends(eg_cast(x, EG_INT32), x));
    CHECK_FAILS(eg_depends_on(y, x, NULL), EG_INVALID_ARGUMENT, "NULL");
}

static bool runs_out(void *polls)
{
    return --*(int *)polls < 0;
}

static void an_interrupted_pass_can_run_again(void)
{
    int polls = 2;
    CHECK_OK(eg_graph_bind(
        graph, &(eg_binding_options){sizeof(eg_binding_options), false, runs_out, &polls}));
    eg_expr x = VECTOR(1, 1);
    for (int i = 0; i < 9; i++)
        x = eg_cumsum(x, 0);
    CHECK_FAILS(eg_eval(&x, 1), EG_INTERRUPTED, "interrupted");
    CHECK_FAILS(eg_graph_materialize(graph, &x, 1), EG_INTERRUPTED, "interrupted");
    CHECK_OK(eg_graph_bind(graph, NULL));
    CHECK_VALUE(x, 1, 10);
}

static void bad_calls_change_nothing(void)
{
    eg_expr x = VECTOR(1), unset = {0};
    eg_plan *plan;
    CHECK_OK(eg_plan_new(device, &plan));
    CHECK_FAILS(eg_graph_collect(NULL, &x, 1, 1), EG_INVALID_ARGUMENT, "graph is NULL");
    CHECK_FAILS(eg_graph_collect(graph, &x, 1, 2), EG_INVALID_ARGUMENT, "n is only 1");
    CHECK_FAILS(eg_graph_collect(graph, &unset, 1, 1), EG_INVALID_ARGUMENT, "never set");
    CHECK_FAILS(eg_graph_collect(eg_plan_graph(plan), NULL, 0, 0), EG_INVALID_ARGUMENT, "a plan");
    CHECK_FAILS(eg_graph_materialize(graph_on("cpu", NULL, NULL), &x, 1), EG_INVALID_ARGUMENT,
                "another graph");
    CHECK_FAILS(eg_keep(NULL, 1), EG_INVALID_ARGUMENT, "xs is NULL");
    CHECK_VALUE(x, 1);
    eg_plan_free(plan);
}

const struct test tests[] = {TEST(collection_keeps_what_is_listed),
                             TEST(history_is_cut_where_no_gradient_can_pass),
                             TEST(gradients_still_share_their_nodes),
                             TEST(a_rule_is_released_once),
                             TEST(a_materialized_value_outlasts_its_parameter),
                             TEST(a_batched_backward_pass_keeps_what_it_is_asked_to),
                             TEST(tokens_are_written_before_their_nodes_go),
                             TEST(computed_indices_are_checked_on_request),
                             TEST(dependence_follows_gradients),
                             TEST(an_interrupted_pass_can_run_again),
                             TEST(bad_calls_change_nothing),
                             {0}};
