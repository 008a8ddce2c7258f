/* An imported model in sessions, in training, and saved again. */
#include "models.h"

#include <pthread.h>

static eg_status run_on(eg_onnx_session *session, eg_expr x, eg_expr *y)
{
    eg_onnx_tensor input = {.name = "x"}, output = {.name = "y"};
    CHECK_OK(eg_tensor_of(x, &input.tensor));
    const eg_status status = eg_onnx_run(session, &input, 1, &output, 1);
    CHECK((status == EG_OK) == (output.tensor != NULL));
    if (status == EG_OK)
        *y = eg_use_tensor(graph, output.tensor);
    eg_tensor_free(input.tensor);
    eg_tensor_free(output.tensor);
    return status;
}

static eg_expr ran(eg_onnx_session *session, eg_expr x)
{
    eg_expr y = {0};
    CHECK_OK(run_on(session, x, &y));
    return y;
}

static eg_onnx_session *session_of(eg_onnx *onnx, size_t plans)
{
    eg_onnx_session *session;
    const eg_onnx_session_options options = {sizeof options, plans, .seed = 7};
    CHECK_OK(eg_onnx_session_new(onnx, &options, &session));
    return session;
}

static void a_session_keeps_a_bounded_set_of_plans(void)
{
    eg_onnx *onnx = loaded("network");
    eg_onnx_session *session = session_of(onnx, 2);
    const struct {
        int64_t rows;
        size_t plans;
    } runs[] = {{1, 0}, {2, 0}, {1, 1}, {1, 1}, {3, 1}, {2, 2}, {3, 2}, {1, 2}, {0, 2}, {0, 2}};
    eg_expr xs[COUNT(runs)], ys[COUNT(runs)];
    for (size_t i = 0; i < COUNT(runs); i++) {
        ys[i] = ran(session, xs[i] = random_input(EG_SHAPE(runs[i].rows, 4)));
        CHECK(eg_onnx_session_plans(session) == runs[i].plans);
    }
    for (int64_t rows = 4; rows < 24; rows++)
        (void)ran(session, random_input(EG_SHAPE(rows, 4)));
    CHECK(eg_onnx_session_plans(session) == 0);
    eg_onnx_session_free(session);
    for (size_t i = 0; i < COUNT(runs); i++)
        CHECK(have_one_value(ys[i], applied(onnx, xs[i])));
    eg_onnx_free(onnx);
}

static void what_no_plan_can_replay_still_runs(void)
{
    eg_onnx *branch = loaded("branch"), *determinant = loaded("determinant");
    eg_onnx_session *branches = session_of(branch, 0), *determinants = session_of(determinant, 0);
    eg_onnx_free(branch);
    eg_onnx_free(determinant);
    for (int i = 0; i < 3; i++) {
        CHECK_VALUE(ran(branches, VECTOR(2, -1)), 2, -1);
        CHECK_VALUE(ran(branches, VECTOR(-2, 1)), 2, -1);
        const eg_expr y = ran(determinants, INPUT(EG_SHAPE(2, 2), (float)i + 1, 0, 0, 2));
        CHECK(is_close(y, FLOATS(2.0F * (float)i + 2), 1, 1e-6, 0));
    }
    CHECK(eg_onnx_session_plans(branches) == 0);
    eg_onnx_session_free(branches);
    eg_onnx_session_free(determinants);
}

static void draws_go_on_from_run_to_run(void)
{
    eg_onnx *onnx = loaded("draws");
    eg_onnx_session *session = session_of(onnx, 0);
    const eg_onnx_expr x = {"x", VECTOR(0, 0, 0)};
    eg_random random = {.seed = 7};
    const eg_onnx_options options = {sizeof options, .random = &random};
    eg_onnx_expr y = {"y", x.expr};
    for (int i = 0; i < 4; i++) {
        const eg_expr earlier = y.expr;
        CHECK_OK(eg_onnx_apply(onnx, graph, &x, 1, &y, 1, &options));
        CHECK(have_one_value(ran(session, x.expr), y.expr) &&
              value_of(earlier)[0] != value_of(y.expr)[0]);
    }
    eg_onnx_session_free(session);
    eg_onnx_free(onnx);
}

static void a_bad_index_spoils_only_its_own_run(void)
{
    eg_onnx *onnx = loaded("table");
    eg_onnx_session *session = session_of(onnx, 0);
    for (int i = 0; i < 3; i++) {
        eg_expr y;
        const eg_expr huge = eg_constant_integer(graph, EG_SHAPE(1), EG_INT64, INT64_C(1) << 32);
        CHECK_FAILS(run_on(session, huge, &y), EG_INVALID_ARGUMENT, "out of range");
        const eg_expr last = eg_constant_integer(graph, EG_SHAPE(1), EG_INT64, -1);
        CHECK(have_one_value(ran(session, last), applied(onnx, INDEX_LIST(4))));
    }
    eg_onnx_session_free(session);
    eg_onnx_free(onnx);
}

static void train_a_step(eg_onnx *onnx, eg_expr x)
{
    eg_trainer *trainer;
    CHECK_OK(eg_trainer_new(eg_onnx_model(onnx), EG_SGD, &trainer));
    CHECK_OK(eg_backward(eg_mean(eg_square(applied(onnx, x)), EG_ALL_AXES)));
    CHECK_OK(eg_trainer_update(trainer));
    eg_trainer_free(trainer);
}

static void tuned_weights_reach_sessions_and_files(void)
{
    const char *const names[] = {"network", "images"};
    const eg_shape shapes[] = {EG_SHAPE(5, 4), EG_SHAPE(1, 3, 5, 5)};
    for (size_t i = 0; i < COUNT(names); i++) {
        eg_onnx *onnx = loaded(names[i]), *again;
        eg_onnx_session *session = session_of(onnx, 0);
        const eg_expr x = random_input(shapes[i]), before = ran(session, x);
        CHECK(have_one_value(ran(session, x), before));
        train_a_step(onnx, x);
        const eg_expr after = ran(session, x);
        CHECK(value_of(after)[0] != value_of(before)[0] && have_one_value(after, applied(onnx, x)));

        CHECK_OK(eg_onnx_save(onnx, scratch("tuned.onnx")));
        CHECK_OK(eg_onnx_load(device, scratch("tuned.onnx"), &again));
        CHECK(hash_of(eg_onnx_model(again)) == hash_of(eg_onnx_model(onnx)));
        CHECK(have_one_value(applied(again, x), after));
        eg_onnx_session_free(session);
        eg_onnx_free(again);
        eg_onnx_free(onnx);
    }
}

static void an_untouched_model_is_saved_as_it_was(void)
{
    const char *const names[] = {"network", "images", "half", "branch", "float64"};
    for (size_t i = 0; i < COUNT(names); i++) {
        eg_onnx *onnx = loaded(names[i]);
        CHECK_FAILS(eg_onnx_save(onnx, scratch("no/such/folder.onnx")), EG_FILE_FAILED, "folder");
        CHECK_OK(eg_onnx_save(onnx, scratch("copy.onnx")));
        CHECK(same_bytes(read_bytes(scratch("copy.onnx")), read_bytes(model_path(names[i]))));
        eg_onnx_free(onnx);
    }
}

static void a_half_model_trains_in_float32_and_is_saved_narrow(void)
{
    eg_onnx *onnx = loaded("half"), *again;
    eg_parameter *weight = eg_onnx_parameter(onnx, "w");
    CHECK(eg_parameter_type(weight) == EG_FLOAT16);
    train_a_step(onnx, random_input(EG_SHAPE(3, 4)));
    CHECK(eg_parameter_type(weight) == EG_FLOAT32);
    CHECK_OK(eg_onnx_save(onnx, scratch("half.onnx")));
    CHECK_OK(eg_onnx_load(device, scratch("half.onnx"), &again));
    CHECK(have_one_value(eg_use(graph, eg_onnx_parameter(again, "w")),
                         eg_convert(eg_use(graph, weight), EG_FLOAT16)));
    eg_onnx_free(again);
    eg_onnx_free(onnx);
}

static void many_applications_are_batched(void)
{
    eg_onnx *onnx = loaded("network");
    const eg_expr x = random_input(EG_SHAPE(8, 4));
    CHECK_OK(eg_graph_set_autobatch(graph, EG_AUTOBATCH_ALWAYS));
    eg_expr rows[8];
    for (int i = 0; i < 8; i++)
        rows[i] = applied(onnx, eg_slice(x, 0, i, i + 1, 1));
    CHECK(have_one_value(eg_concat(rows, COUNT(rows), 0), applied(onnx, x)));
    eg_onnx_free(onnx);
}

static void a_row_has_its_bits_however_values_lie(void)
{
    eg_onnx *onnx = loaded("moved_images");
    const eg_expr x = random_input(EG_SHAPE(2, 7, 6, 9));
    CHECK(have_one_value(applied(onnx, eg_slice(x, 0, 0, 1, 1)),
                         eg_slice(applied(onnx, x), 0, 0, 1, 1)));
    eg_onnx_free(onnx);
}

struct worker {
    eg_onnx *onnx;
    eg_tensor *x;
    const float *want;
    bool agrees;
};

enum { IMAGE_RESULTS = 700 * 3 * 3 };

static void *run_in_own_session(void *context)
{
    struct worker *worker = context;
    eg_onnx_session *session;
    float got[IMAGE_RESULTS];
    worker->agrees = eg_onnx_session_new(worker->onnx, NULL, &session) == EG_OK;
    for (int run = 0; run < 10 && worker->agrees; run++) {
        eg_onnx_tensor y = {.name = "y"};
        worker->agrees =
            eg_onnx_run(session, &(eg_onnx_tensor){"x", worker->x}, 1, &y, 1) == EG_OK &&
            eg_tensor_read(y.tensor, got, IMAGE_RESULTS) == EG_OK &&
            same_floats(got, worker->want, IMAGE_RESULTS);
        eg_tensor_free(y.tensor);
    }
    eg_onnx_session_free(session);
    return NULL;
}

static void threads_may_share_a_model(void)
{
    const eg_expr x = random_input(EG_SHAPE(1, 3, 5, 5));
    struct worker workers[3] = {{.onnx = loaded("images")}};
    workers->want = value_of(applied(workers->onnx, x));
    CHECK_OK(eg_tensor_of(x, &workers->x));
    workers[1] = workers[2] = workers[0];
    pthread_t threads[COUNT(workers)];
    for (size_t i = 0; i < COUNT(workers); i++)
        CHECK(pthread_create(&threads[i], NULL, run_in_own_session, &workers[i]) == 0);
    CHECK_OK(eg_onnx_save(workers->onnx, scratch("shared.onnx")));
    for (size_t i = 0; i < COUNT(workers); i++)
        CHECK(pthread_join(threads[i], NULL) == 0 && workers[i].agrees);
    eg_tensor_free(workers->x);
    eg_onnx_free(workers->onnx);
}

const struct test tests[] = {TEST(a_session_keeps_a_bounded_set_of_plans),
                             TEST(what_no_plan_can_replay_still_runs),
                             TEST(draws_go_on_from_run_to_run),
                             TEST(a_bad_index_spoils_only_its_own_run),
                             TEST(tuned_weights_reach_sessions_and_files),
                             TEST(an_untouched_model_is_saved_as_it_was),
                             TEST(a_half_model_trains_in_float32_and_is_saved_narrow),
                             TEST(many_applications_are_batched),
                             TEST(threads_may_share_a_model),
                             TEST(a_row_has_its_bits_however_values_lie),
                             {0}};
