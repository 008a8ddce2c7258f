/* What goes wrong on one rank is the same error on all, and none is left waiting. */
#include "ranks.h"

#include <unistd.h>

/* Every rank checks the whole message. */
#define CHECK_ALL_FAIL(call, status, message) \
    CHECK(fails_with(call, status, message) && is_text(eg_last_error(), message))

struct rig {
    eg_model *model;
    eg_parameter *table, *w;
    eg_trainer *trainer;
    eg_mpi_job *job;
};

static struct rig new_rig(void)
{
    struct rig rig = {.model = empty_model()};
    const eg_init own = eg_init_constant((float)rank + 1);
    rig.table = eg_model_add_table(rig.model, "table", 9, EG_SHAPE(2), own);
    rig.w = eg_model_add(rig.model, "w", EG_SHAPE(2), own);
    CHECK_OK(eg_trainer_new(rig.model, EG_ADAM, &rig.trainer));
    CHECK_OK(eg_mpi_new(MPI_COMM_WORLD, rig.model, RANKS, &rig.job));
    return rig;
}

static uint64_t hash_of(struct rig rig)
{
    uint64_t hash = 0;
    CHECK_OK(eg_model_hash(rig.model, &hash));
    return hash;
}

static uint64_t retire(struct rig rig)
{
    eg_mpi_free(rig.job);
    eg_trainer_free(rig.trainer);
    return hash_of(rig);
}

static eg_expr loss_of(struct rig rig, float of_table, float of_w)
{
    const eg_expr row = eg_mul_const(eg_lookup(rig.table, eg_index(graph, rank / 2)), of_table);
    return eg_sum(eg_add(row, eg_mul_const(eg_square(eg_use(graph, rig.w)), of_w)), EG_ALL_AXES);
}

static void take_step(struct rig rig)
{
    CHECK_OK(eg_mpi_backward(rig.job, rank, loss_of(rig, 1, 1)));
    CHECK_OK(eg_mpi_combine(rig.job, NULL));
    CHECK_OK(eg_mpi_update(rig.job, rig.trainer));
}

/* The rig has lost nothing if its next step is that of a new one. */
static void check_recovery(struct rig rig)
{
    const struct rig fresh = new_rig();
    take_step(fresh);
    take_step(rig);
    CHECK(retire(rig) == retire(fresh));
}

static void weights_come_from_rank_0(void)
{
    const struct rig rig = new_rig();
    CHECK_VALUE(eg_use(graph, rig.w), 1, 1);
    eg_parameter *later = eg_model_add(rig.model, NULL, EG_SCALAR, eg_init_constant((float)rank));
    CHECK_OK(eg_parameter_write(rig.w, FLOATS(5, (float)rank), 2));
    CHECK_OK(eg_mpi_broadcast(rig.job));
    CHECK_VALUE(eg_add(eg_use(graph, rig.w), eg_use(graph, later)), 5, 0);
    (void)retire(rig);
}

static void types_come_from_rank_0(void)
{
    enum { WEIGHTS = 40 * 64 };
    const struct rig rig = new_rig();
    float *values = new_floats(WEIGHTS), *got = new_floats(WEIGHTS);
    for (int i = 0; i < WEIGHTS; i++)
        values[i] = (float)(i * i % 1009 - 500);
    const eg_shape shape = EG_SHAPE(40, 64);
    eg_parameter *frozen = eg_model_add(rig.model, "frozen", shape, eg_init_constant(0));
    eg_parameter *empty = eg_model_add(rig.model, "empty", EG_SHAPE(0), eg_init_constant(0));
    for (eg_type type = EG_BFLOAT16; type <= EG_Q4; type++) {
        const eg_expr stored = eg_convert(eg_input(graph, shape, values), type);
        CHECK(rank > 0 || eg_parameter_assign(frozen, stored) == EG_OK);
        CHECK_OK(eg_parameter_convert(empty, rank > 0 ? EG_FLOAT32 : type));
        CHECK_OK(eg_parameter_convert(rig.w, rank > 0 ? type : EG_FLOAT32));
        CHECK_OK(eg_mpi_broadcast(rig.job));
        CHECK(eg_parameter_type(frozen) == type && eg_parameter_type(empty) == type);
        CHECK(eg_parameter_type(rig.w) == EG_FLOAT32);
        CHECK_OK(eg_parameter_read(frozen, got, WEIGHTS));
        CHECK(has_value(stored, got, WEIGHTS));
    }
    (void)retire(rig);
}

static eg_status join_with(const char *name, int64_t size)
{
    eg_model *model = empty_model();
    eg_mpi_job *job;
    eg_model_add(model, "first", EG_SCALAR, eg_init_constant(0));
    if (name)
        eg_model_add(model, name, EG_SHAPE(size), eg_init_constant(0));
    const eg_status status = eg_mpi_new(MPI_COMM_WORLD, model, 8, &job);
    CHECK(!job);
    return status;
}

static void models_that_differ_are_refused(void)
{
    CHECK_ALL_FAIL(join_with("w", rank == 2 ? 4 : 3), EG_INVALID_ARGUMENT,
                   "mpi_new: rank 2: the models differ: parameter 1 is the tensor \"w\" of shape "
                   "{4} here, but the tensor \"w\" of shape {3} on rank 0");
    CHECK_FAILS(join_with(rank % 2 ? "v" : "w", 3), EG_INVALID_ARGUMENT,
                "rank 1: the models differ: parameter 1 is the tensor \"v\"");
    CHECK_FAILS(join_with(rank == 3 ? NULL : "w", 3), EG_INVALID_ARGUMENT,
                "rank 3: the models differ: parameter 1 is missing here");
    CHECK_FAILS(join_with(rank == 0 ? NULL : "w", 3), EG_INVALID_ARGUMENT, "but missing on rank 0");
    CHECK_FAILS(join_with("w", rank == 1 ? -1 : 3), EG_INVALID_ARGUMENT, "mpi_new: rank 1: model");

    const struct rig rig = new_rig();
    eg_parameter_freeze(rig.w, rank == 1);
    CHECK_OK(eg_mpi_backward(rig.job, rank, loss_of(rig, 1, 1)));
    CHECK_FAILS(eg_mpi_combine(rig.job, NULL), EG_INVALID_ARGUMENT,
                "mpi_combine: rank 1: the models differ: parameter 1 is the frozen tensor");
    eg_parameter_freeze(rig.w, false);
    check_recovery(rig);
}

static void bad_arguments_on_one_rank_fail_all(void)
{
    eg_model *model = empty_model();
    eg_mpi_job *job;
    CHECK_ALL_FAIL(eg_mpi_new(MPI_COMM_WORLD, rank == 3 ? NULL : model, 4, &job),
                   EG_INVALID_ARGUMENT, "mpi_new: rank 3: model is NULL");
    CHECK_ALL_FAIL(eg_mpi_new(MPI_COMM_WORLD, model, 4, rank == 1 ? NULL : &job),
                   EG_INVALID_ARGUMENT, "mpi_new: rank 1: job is NULL");
    CHECK_ALL_FAIL(eg_mpi_new(MPI_COMM_WORLD, model, rank == 1 ? 5 : 4, &job), EG_INVALID_ARGUMENT,
                   "mpi_new: the ranks differ in their number of shards");
    CHECK_FAILS(eg_mpi_new(MPI_COMM_WORLD, model, 3, &job), EG_INVALID_ARGUMENT,
                "shards is 3, but must be from the number of ranks, 4, to 65536");
    CHECK_FAILS(eg_mpi_new(MPI_COMM_NULL, model, 4, &job), EG_INVALID_ARGUMENT, "MPI_COMM_NULL");
    CHECK_FAILS(eg_mpi_combine(NULL, NULL), EG_INVALID_ARGUMENT, "job is NULL");
    CHECK_FAILS(eg_mpi_save(NULL, NULL, NULL, NULL), EG_INVALID_ARGUMENT, "job is NULL");

    CHECK_OK(eg_mpi_new(MPI_COMM_WORLD, model, 8, &job));
    const eg_expr loss = VECTOR(1);
    CHECK_OK(eg_mpi_backward(job, 2 * rank + 1, loss));
    CHECK_FAILS(eg_mpi_backward(job, 2 * rank, loss), EG_INVALID_ARGUMENT, "they must rise");
    CHECK_FAILS(eg_mpi_combine(job, NULL), EG_INVALID_ARGUMENT, "rank 0: mpi_backward: shard 0");
    (void)eg_mpi_backward(job, rank < 3 ? 2 * rank : 0, loss);
    CHECK_ALL_FAIL(eg_mpi_combine(job, NULL), EG_INVALID_ARGUMENT,
                   "mpi_combine: rank 3: mpi_backward: shard 0: this rank has the shards from 6 "
                   "to 7");
    eg_mpi_free(job);
}

static void a_gradient_that_is_not_finite_fails_all(void)
{
    const struct rig rig = new_rig();
    CHECK_OK(eg_mpi_backward(rig.job, rank, loss_of(rig, 1, rank == 2 ? NAN : 1)));
    CHECK_ALL_FAIL(eg_mpi_combine(rig.job, NULL), EG_NOT_FINITE,
                   "mpi_combine: rank 2: the gradient of \"w\" holds a NaN");
    CHECK_FAILS(eg_mpi_update(rig.job, rig.trainer), EG_INVALID_ARGUMENT, "there is no sum");
    CHECK_OK(eg_mpi_backward(rig.job, rank, loss_of(rig, rank == 3 ? -INFINITY : 1, 1)));
    CHECK_ALL_FAIL(eg_mpi_combine(rig.job, NULL), EG_NOT_FINITE,
                   "mpi_combine: rank 3: the gradient of \"table\" holds an infinity");

    /* Only the sum overflows. */
    CHECK_OK(eg_mpi_backward(rig.job, rank, loss_of(rig, 1, 1e38F)));
    CHECK_FAILS(eg_mpi_combine(rig.job, NULL), EG_NOT_FINITE, "\"w\" holds an infinity");
    CHECK_OK(eg_mpi_backward(rig.job, rank, loss_of(rig, 3e38F, 1)));
    CHECK_FAILS(eg_mpi_combine(rig.job, NULL), EG_NOT_FINITE, "\"table\" holds an infinity");
    check_recovery(rig);
}

static void a_failure_of_the_callers_fails_all(void)
{
    const struct rig rig = new_rig();
    const eg_expr loss = loss_of(rig, 1, 1);
    (void)eg_mpi_backward(rig.job, rank, rank == 1 ? eg_cumsum(loss, 2) : loss);
    CHECK_FAILS(eg_mpi_combine(rig.job, NULL), EG_INVALID_ARGUMENT,
                "mpi_combine: rank 1: mpi_backward: shard 1: cumsum: axis 2 is out of range");

    CHECK_OK(eg_mpi_agree(rig.job, EG_OK));
    eg_set_last_error("no data in %s", "part 2");
    CHECK_ALL_FAIL(rank == 2 ? eg_mpi_agree(rig.job, EG_FILE_FAILED) : eg_mpi_broadcast(rig.job),
                   EG_FILE_FAILED, "mpi_agree: rank 2: no data in part 2");
    CHECK_ALL_FAIL(rank == 0 ? eg_mpi_save(rig.job, rig.trainer, NULL, "never written")
                             : eg_mpi_combine(rig.job, NULL),
                   EG_INVALID_ARGUMENT,
                   "the ranks are out of step: one called mpi_combine, and another mpi_save");

    /* The step that the others were combining is dropped on this rank too. */
    CHECK_OK(eg_mpi_backward(rig.job, rank, loss_of(rig, 7, -3)));
    CHECK(EG_BAD_FILE ==
          (rank == 1 ? eg_mpi_agree(rig.job, EG_BAD_FILE) : eg_mpi_combine(rig.job, NULL)));
    check_recovery(rig);
}

static void trainers_that_differ_are_refused(void)
{
    const struct rig rig = new_rig();
    const uint64_t before = hash_of(rig);
    CHECK_OK(eg_trainer_set(rig.trainer, EG_RATE, rank == 3 ? 0.5 : 0.001));
    CHECK_OK(eg_mpi_backward(rig.job, rank, loss_of(rig, 1, 1)));
    CHECK_OK(eg_mpi_combine(rig.job, NULL));
    CHECK_ALL_FAIL(
        eg_mpi_update(rig.job, rig.trainer), EG_INVALID_ARGUMENT,
        "mpi_update: the ranks differ in their trainers' methods, settings or parameters");
    CHECK_OK(eg_trainer_set(rig.trainer, EG_RATE, 0.001));
    eg_parameter_freeze(rig.w, rank == 1);
    CHECK_FAILS(eg_mpi_update(rig.job, rig.trainer), EG_INVALID_ARGUMENT, "or parameters");
    const struct rig other = new_rig();
    CHECK_FAILS(eg_mpi_update(rig.job, rank == 2 ? other.trainer : rig.trainer),
                EG_INVALID_ARGUMENT, "rank 2: the trainer is for another model");
    (void)retire(other);
    CHECK(hash_of(rig) == before);
    if (rank == 3)
        CHECK_OK(eg_trainer_update(rig.trainer));
    CHECK_FAILS(eg_mpi_update(rig.job, rig.trainer), EG_INVALID_ARGUMENT, "numbers of updates");
    (void)retire(rig);
}

static void no_rank_updates_while_one_uses_the_average(void)
{
    const struct rig rig = new_rig();
    CHECK_OK(eg_trainer_set(rig.trainer, EG_AVERAGE_PERIOD, 1));
    take_step(rig);
    CHECK_OK(eg_mpi_combine(rig.job, NULL));
    CHECK_OK(eg_trainer_use_average(rig.trainer, rank == 0));
    CHECK_FAILS(eg_mpi_update(rig.job, rig.trainer), EG_INVALID_ARGUMENT, "average is in use");
    CHECK(eg_trainer_steps(rig.trainer) == 1);
    (void)retire(rig);
}

static void a_rank_that_leaves_early_fails_the_others(void)
{
    const struct rig rig = new_rig();
    eg_set_last_error("my own");
    if (rank == 1)
        CHECK_FAILS(eg_mpi_agree(rig.job, EG_BAD_FILE), EG_BAD_FILE, "rank 1: my own");
    if (rank == 1)
        CHECK_FAILS(eg_mpi_combine(rig.job, NULL), EG_INVALID_ARGUMENT, "and another mpi_free");
    (void)retire(rig);
    CHECK(rank == 1 || is_text(eg_last_error(), "my own"));
}

static void only_rank_0_needs_the_checkpoint(void)
{
    char name[] = "/tmp/equigrad-checkpoint-XXXXXX";
    const char *path = rank == 0 && close(mkstemp(name)) == 0 ? name : NULL;
    const struct rig saved = new_rig(), loaded = new_rig();
    CHECK_FAILS(eg_mpi_load(loaded.job, loaded.trainer, NULL, path), EG_BAD_FILE, "it is empty");
    take_step(saved);
    CHECK_OK(eg_mpi_save(saved.job, saved.trainer, &(eg_random){.counter = 77}, path));
    take_step(saved);
    const uint64_t want = hash_of(saved);

    CHECK_OK(eg_parameter_write(saved.w, FLOATS(1, rank == 2), 2));
    CHECK_FAILS(eg_mpi_save(saved.job, saved.trainer, NULL, path), EG_CHECK_FAILED,
                "the ranks differ in their weights, so nothing was saved");
    eg_random random = {0};
    CHECK_OK(eg_mpi_backward(loaded.job, rank, loss_of(loaded, -9, 4))); /* which the load drops */
    CHECK_OK(eg_mpi_load(loaded.job, loaded.trainer, &random, path));
    take_step(loaded);
    CHECK(hash_of(loaded) == want && random.counter == 77);

    CHECK(rank > 0 || remove(name) == 0);
    CHECK_FAILS(eg_mpi_load(loaded.job, loaded.trainer, NULL, path), EG_FILE_FAILED,
                "No such file");
    CHECK_FAILS(eg_mpi_save(loaded.job, loaded.trainer, NULL, "/dev/null/checkpoint"),
                EG_FILE_FAILED, "mpi_save: rank 0: ");
    CHECK(retire(loaded) == want);
    (void)retire(saved);
}

static void a_checkpoint_needs_its_shards_and_a_whole_step(void)
{
    char name[] = "/tmp/equigrad-checkpoint-XXXXXX";
    const char *path = rank == 0 && close(mkstemp(name)) == 0 ? name : NULL;
    const struct rig rig = new_rig();
    CHECK_OK(eg_mpi_save(rig.job, rig.trainer, NULL, path));
    eg_mpi_job *wider;
    CHECK_OK(eg_mpi_new(MPI_COMM_WORLD, rig.model, 8, &wider));
    CHECK_FAILS(eg_mpi_load(wider, rig.trainer, NULL, path), EG_BAD_FILE,
                "saved with mpi_shards \"4\", but this run has \"8\"");
    CHECK(rank > 0 || eg_trainer_load(rig.trainer, NULL, path) == EG_OK);
    eg_mpi_free(wider);

    CHECK(rank != 1 || eg_mpi_backward(rig.job, rank, loss_of(rig, 1, 4)) == EG_OK);
    CHECK_ALL_FAIL(eg_mpi_save(rig.job, rig.trainer, NULL, path), EG_INVALID_ARGUMENT,
                   "mpi_save: rank 1: a step's gradients await eg_mpi_update; save after that");
    CHECK(rank > 0 || remove(name) == 0);
    (void)retire(rig);
}

const struct test tests[] = {TEST(mpi_starts),
                             TEST(weights_come_from_rank_0),
                             TEST(types_come_from_rank_0),
                             TEST(models_that_differ_are_refused),
                             TEST(bad_arguments_on_one_rank_fail_all),
                             TEST(a_gradient_that_is_not_finite_fails_all),
                             TEST(a_failure_of_the_callers_fails_all),
                             TEST(trainers_that_differ_are_refused),
                             TEST(no_rank_updates_while_one_uses_the_average),
                             TEST(a_rank_that_leaves_early_fails_the_others),
                             TEST(only_rank_0_needs_the_checkpoint),
                             TEST(a_checkpoint_needs_its_shards_and_a_whole_step),
                             TEST(mpi_ends),
                             {0}};
