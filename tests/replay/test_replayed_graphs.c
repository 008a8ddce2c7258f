/* A replay has the bits of the plain pass, on the harness's random graphs. */
#include "plans.h"

#include "harness/basics.h"
#include "harness/fuzz.h"

struct replica {
    eg_plan *plan;
    struct runner runner; /* only its graph and its expressions */
    eg_parameter *parameters[MAX_STEPS];
};

static bool has_backward_passes(const struct trial *trial)
{
    for (int i = 0; i < trial->count; i++)
        if (trial->steps[i].kind == BACKWARD_TWICE)
            return true;
    return false;
}

/* Every third input is a parameter. */
static void build(struct replica *replica, const struct trial *trial)
{
    replica->plan = new_plan();
    replica->runner.graph = eg_plan_graph(replica->plan);
    for (int i = 0, inputs = 0; i < trial->count; i++) {
        const eg_shape shape = trial->steps[i].tensor.shape;
        if (trial->steps[i].kind != INPUT) {
            CHECK_OK(runner_build_step(&replica->runner, trial, i));
        } else if (++inputs % 3 == 0 && shape.batch == 1) {
            CHECK_OK(eg_parameter_new(device, NULL, shape, NULL, &replica->parameters[i]));
            replica->runner.exprs[i] = eg_use(replica->runner.graph, replica->parameters[i]);
        } else {
            replica->runner.exprs[i] = eg_plan_input(replica->plan, shape);
        }
    }
}

/* Gives each input new values, by turning its elements round by one place. */
static void set_inputs(struct replica *replica, struct trial *trial)
{
    for (int i = 0; i < trial->count; i++) {
        const struct tensor *tensor = &trial->steps[i].tensor;
        if (trial->steps[i].kind != INPUT)
            continue;
        float *values = must_resize(NULL, tensor->count, sizeof *values);
        for (size_t j = 0; j < tensor->count; j++)
            values[j] = (float)tensor->data[(j + 1) % tensor->count];
        for (size_t j = 0; j < tensor->count; j++)
            tensor->data[j] = values[j];
        CHECK_OK(replica->parameters[i]
                     ? eg_parameter_write(replica->parameters[i], values, tensor->count)
                     : eg_plan_set(replica->plan, replica->runner.exprs[i], values, tensor->count));
        free(values);
    }
}

static bool has_bits_of(struct replica *replica, const struct trial *trial,
                        const struct outcome *plain)
{
    for (int i = 0; i < trial->count; i++) {
        const struct tensor *want = &plain->results[i];
        if (!trial->steps[i].is_read)
            continue;
        float *got = must_resize(NULL, 2 * want->count, sizeof *got), *wanted = got + want->count;
        for (size_t j = 0; j < want->count; j++)
            wanted[j] = (float)want->data[j];
        const bool is_same =
            is_ok(eg_plan_read(replica->plan, replica->runner.exprs[i], got, want->count)) &&
            same_floats(got, wanted, want->count);
        free(got);
        if (!is_same)
            return false;
    }
    return true;
}

/* Returns whether the graph could be recorded. The CPU's plain pass has every backend's bits. */
static bool check_replays(struct trial *trial, struct runner *plain, size_t number)
{
    struct replica replica = {0};
    eg_expr outputs[MAX_STEPS];
    build(&replica, trial);
    CHECK_OK(eg_graph_set_autobatch(replica.runner.graph,
                                    number % 4 ? EG_AUTOBATCH_ON : EG_AUTOBATCH_ALWAYS));
    const eg_status status =
        eg_plan_record(replica.plan, outputs, runner_reads(&replica.runner, trial, outputs));
    if (status != EG_OK)
        CHECK(status == EG_UNAVAILABLE &&
              (strstr(eg_last_error(), "random") || strstr(eg_last_error(), "inverse") ||
               strstr(eg_last_error(), "det (") || is_ok(status)));
    for (int run = 0; status == EG_OK && run < 3; run++) {
        set_inputs(&replica, trial);
        if (!runner_run(plain, trial, 0))
            break;
        const uint64_t allocations = counted(EG_ALLOCATIONS), waits = counted(EG_WAITS);
        CHECK_OK(eg_plan_run(replica.plan));
        CHECK(run == 0 || (counted(EG_ALLOCATIONS) == allocations && counted(EG_WAITS) == waits));
        const bool is_same = has_bits_of(&replica, trial, &plain->outcome);
        if (!is_same)
            printf("graph %zu differs in run %d\n", number, run);
        CHECK(is_same);
    }
    eg_plan_free(replica.plan);
    for (int i = 0; i < trial->count; i++)
        eg_parameter_free(replica.parameters[i]);
    return status == EG_OK;
}

/* Elsewhere than on the CPU, each graph costs several compilations. REPLAYED_GRAPHS asks for more.
 */
static void random_graphs_replay_with_the_same_bits(void)
{
    static struct runner oracle, plain;
    const char *asked = getenv("REPLAYED_GRAPHS");
    const size_t wanted = asked ? strtoul(asked, NULL, 10) : is_on("cpu") ? 1000 : 8;
    bool selected[MAX_OPS];
    memset(selected, true, sizeof selected);
    CHECK_OK(runner_open(&oracle, "cpu"));
    CHECK_OK(runner_open(&plain, "cpu"));
    size_t replayed = 0;
    for (size_t number = 1; replayed < wanted && number <= 4 * wanted + 16; number++) {
        struct trial trial = fuzz_trial(19, number, selected, &oracle);
        replayed += !has_backward_passes(&trial) && check_replays(&trial, &plain, number);
        trial_free(&trial);
    }
    CHECK(replayed == wanted);
    runner_close(&oracle);
    runner_close(&plain);
}

const struct test tests[] = {TEST(random_graphs_replay_with_the_same_bits), {0}};
