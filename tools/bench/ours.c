/* Equigrad as an implementation. A call is all that a user does in a step: clearing the graph,
 * building the expression and computing it. On the CPU, inputs are views and results are read into
 * the user's arrays. Elsewhere both stay on the device. */
#include "implementation.h"
#include "support.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

enum { SMALL_GRAPH_OPS = 1000 };

struct session {
    struct problem problem; /* a copy, whose setup may differ; the arrays are shared */
    int steps_per_call;
    bool is_resident;
    eg_device *device;
    eg_graph *graph;
    eg_parameter *residents[MAX_ARRAYS];
    eg_plan *plan; /* if the setup replays */
    eg_expr inputs[MAX_ARRAYS], results[MAX_ARRAYS];
};

static int resident_inputs(const struct session *session)
{
    return session->is_resident ? session->problem.input_count : session->problem.parameter_count;
}

static void upload_inputs(struct session *session)
{
    for (int i = 0; i < resident_inputs(session); i++) {
        const struct array *input = &session->problem.inputs[i];
        eg_parameter_free(session->residents[i]);
        must(eg_parameter_new(session->device, "input", input->shape, input->data,
                              &session->residents[i]));
    }
}

/* Each session has a device of its own, so that its counters and its pool start empty. */
static struct session *session_open(const struct problem *problem, const char *spec, int threads,
                                    bool is_resident)
{
    struct session *session = allocate(1, sizeof *session);
    *session = (struct session){*problem, .steps_per_call = 1};
    session->device = open_with_threads(spec, threads);
    must(eg_graph_new(session->device, &session->graph));
    session->is_resident = is_resident || !starts_with(eg_device_name(session->device), "cpu");
    upload_inputs(session);
    return session;
}

static void session_close(void *state)
{
    struct session *session = state;
    eg_plan_free(session->plan);
    eg_graph_free(session->graph);
    for (int i = 0; i < MAX_ARRAYS; i++)
        eg_parameter_free(session->residents[i]);
    eg_device_close(session->device);
    free(session);
}

static void read_results(const struct session *session)
{
    float *places[MAX_ARRAYS];
    size_t counts[MAX_ARRAYS];
    for (int i = 0; i < MAX_ARRAYS; i++) {
        places[i] = session->problem.outputs[i].data;
        counts[i] = session->problem.outputs[i].count;
    }
    must(eg_read_many(session->results, places, counts, (size_t)session->problem.output_count));
}

static void build_results(struct session *session)
{
    const struct problem *problem = &session->problem;
    const eg_expr *inputs = session->inputs;
    session->results[0] = problem->formula->build(problem, inputs);
    for (int i = 0; i < problem->setup.gradients; i++)
        session->results[1 + i] =
            eg_vjp(session->results[0], inputs[i], inputs[problem->input_count - 1]);
}

static void record(struct session *session)
{
    const struct problem *problem = &session->problem;
    must(eg_plan_new(session->device, &session->plan));
    for (int i = 0; i < problem->input_count; i++)
        session->inputs[i] = eg_plan_input(session->plan, problem->inputs[i].shape);
    build_results(session);
    must(eg_plan_record(session->plan, session->results, (size_t)problem->output_count));
}

/* Inputs and results cross to and from the host in every call. */
static void replay(struct session *session)
{
    const struct problem *problem = &session->problem;
    if (!session->plan)
        record(session);
    for (int i = 0; i < problem->input_count; i++)
        must(eg_plan_set(session->plan, session->inputs[i], problem->inputs[i].data,
                         problem->inputs[i].count));
    must(eg_plan_run(session->plan));
    for (int i = 0; i < problem->output_count; i++)
        must(eg_plan_read(session->plan, session->results[i], problem->outputs[i].data,
                          problem->outputs[i].count));
}

static void step(struct session *session)
{
    const struct problem *problem = &session->problem;
    eg_graph_clear(session->graph);
    for (int i = 0; i < problem->input_count; i++)
        session->inputs[i] =
            i < resident_inputs(session)
                ? eg_use(session->graph, session->residents[i])
                : eg_input_view(session->graph, problem->inputs[i].shape, problem->inputs[i].data);
    build_results(session);

    if (session->is_resident)
        must(eg_eval(session->results, (size_t)problem->output_count));
    else
        read_results(session);
}

static double session_time(void *state, int calls)
{
    struct session *session = state;
    double start = now_in_ns();
    for (int i = 0; i < calls * session->steps_per_call; i++)
        (session->problem.setup.replays ? replay : step)(session);
    must(eg_device_wait(session->device));
    return now_in_ns() - start;
}

static void session_fetch(void *state)
{
    const struct session *session = state;
    if (session->is_resident && !session->plan)
        read_results(session);
}

eg_device *ours_device(void *state)
{
    return ((struct session *)state)->device;
}

/* Counts the kernels that new sizes and constants compile. Those come from the clock, since the
 * counter would miss a kernel that an earlier run left in the disk cache. */
uint64_t ours_count_recompilations(void *state)
{
    struct session *session = state;
    struct problem *problem = &session->problem;
    uint64_t before = eg_device_counter(session->device, EG_COMPILATIONS);
    for (int variation = 0; variation < 4; variation++) {
        size_t chance = (size_t)now_in_ns() % 65521 + 1;
        size_t count = problem->inputs[0].count - problem->inputs[0].count / 4 - chance;
        problem->constant = 1 + (float)chance / 65536;
        for (int i = 0; i < problem->input_count; i++)
            problem->inputs[i] = (struct array){EG_SHAPE(count), count, problem->inputs[i].data};
        upload_inputs(session);
        (void)session_time(session, 4);
    }
    return eg_device_counter(session->device, EG_COMPILATIONS) - before;
}

static void *open_usual(const struct problem *problem)
{
    return session_open(problem, problem->spec, problem->setup.threads, false);
}

static void *open_resident(const struct problem *problem)
{
    return session_open(problem, problem->spec, problem->setup.threads, true);
}

static void *open_on_cpu(const struct problem *problem)
{
    return session_open(problem, "cpu", problem->setup.threads, true);
}

static void *open_on_one_thread(const struct problem *problem)
{
    bool has_threads = starts_with(problem->device_name, "cpu");
    return has_threads ? session_open(problem, problem->spec, 1, false) : NULL;
}

static void *open_small_graphs(const struct problem *problem)
{
    struct session *session = open_usual(problem);
    session->problem.setup.ops = SMALL_GRAPH_OPS;
    session->steps_per_call = problem->setup.ops / SMALL_GRAPH_OPS;
    return session;
}

static void *open_unrecorded(const struct problem *problem)
{
    struct session *session = open_usual(problem);
    session->problem.setup.replays = false;
    return session;
}

/* EQUIGRAD_BLAS is read when a device opens, so it is set for that moment only. */
static void *open_with_clblast(const struct problem *problem)
{
    const char *chosen = getenv("EQUIGRAD_BLAS");
    if (chosen && *chosen)
        return NULL;
    (void)setenv("EQUIGRAD_BLAS", "vendor", 1);
    eg_device *trial;
    void *session = eg_device_open(problem->spec, &trial) == EG_OK ? open_usual(problem) : NULL;
    if (!session)
        remark("CLBlast is left out: %s", eg_last_error());
    eg_device_close(trial);
    (void)unsetenv("EQUIGRAD_BLAS");
    return session;
}

#define SESSION .time = session_time, .fetch = session_fetch, .close = session_close

const struct implementation ours = {"equigrad", open_usual, SESSION};
const struct implementation ours_resident = {"equigrad", open_resident, SESSION};
const struct implementation ours_on_cpu = {"our cpu", open_on_cpu, SESSION};
const struct implementation ours_on_one_thread = {"1 thread", open_on_one_thread, SESSION};
const struct implementation ours_in_small_graphs = {"1,000 ops", open_small_graphs, SESSION};
const struct implementation ours_unrecorded = {"unrecorded", open_unrecorded, SESSION};
const struct implementation ours_with_clblast = {"CLBlast", open_with_clblast, SESSION};
