/* Sessions. The first run of a signature is a plain pass, and the second records a plan, so that
 * shapes that never return, as a decoder's, cost no recording. */
#include "onnx/apply.h"

#include "base/options.h"
#include "onnx/scope.h"

#include <equigrad/binding.h>
#include <equigrad/plan.h>

#include <stdlib.h>

enum { DEFAULT_PLANS = 8, MAX_PLANS = 1024, SIGNATURES_PER_PLAN = 8 };

/* The names, types and shapes of a run's inputs, and the names of its outputs. */
typedef ARRAY(int64_t) signature;

struct entry {
    signature signature;
    uint64_t latest_run;
    enum { UNTRIED, WORTH_A_PLAN, UNPLANNABLE } state;
    eg_plan *plan;
    ARRAY(eg_onnx_expr) ports; /* the inputs and then the outputs, in the latest graph */
};

struct eg_onnx_session {
    eg_onnx *onnx;
    eg_graph *graph;
    eg_random random;
    uint64_t runs;
    size_t plans, max_plans;
    signature signature;
    ARRAY(eg_expr) results;
    size_t entry_count;
    struct entry entries[];
};

struct run {
    const eg_onnx_tensor *inputs;
    size_t input_count;
    eg_onnx_tensor *outputs;
    size_t output_count;
};

static eg_device *device_of(const eg_onnx_session *session)
{
    return eg_model_device(session->onnx->parameters);
}

static eg_status new_session(eg_onnx *onnx, const eg_onnx_session_options *given,
                             eg_onnx_session **made)
{
    eg_onnx_session_options options = {0};
    TRY(model_check(onnx));
    TRY(READ_OPTIONS(given, &options, seed));
    if (options.plans > MAX_PLANS)
        return FAIL(EG_INVALID_ARGUMENT, "a session may keep at most %d plans", MAX_PLANS);
    const size_t plans = options.plans ? options.plans : DEFAULT_PLANS,
                 entries = plans * SIGNATURES_PER_PLAN;
    eg_onnx_session *session = *made =
        allocate_zeroed(1, sizeof *session + entries * sizeof *session->entries);
    if (!session)
        return EG_OUT_OF_MEMORY;
    session->onnx = model_retain(onnx);
    session->random.seed = options.seed;
    session->max_plans = plans;
    session->entry_count = entries;
    TRY(eg_graph_new(device_of(session), &session->graph));
    const eg_binding_options binding = {sizeof binding, .is_interrupted = options.is_interrupted,
                                        .context = options.context};
    TRY(eg_graph_bind(session->graph, &binding));
    return eg_graph_set_autobatch(session->graph, EG_AUTOBATCH_OFF);
}

eg_status eg_onnx_session_new(eg_onnx *onnx, const eg_onnx_session_options *options,
                              eg_onnx_session **session)
{
    if (!session)
        return FAIL(EG_INVALID_ARGUMENT, "onnx_session_new: session is NULL");
    *session = NULL;
    const eg_status status = new_session(onnx, options, session);
    if (status == EG_OK)
        return EG_OK;
    eg_onnx_session_free(*session);
    *session = NULL;
    return FAIL_IN(status, "onnx_session_new");
}

void eg_onnx_session_free(eg_onnx_session *session)
{
    if (!session)
        return;
    for (size_t i = 0; i < session->entry_count; i++) {
        eg_plan_free(session->entries[i].plan);
        free(session->entries[i].signature.items);
        free(session->entries[i].ports.items);
    }
    eg_graph_free(session->graph);
    eg_onnx_free(session->onnx);
    free(session->signature.items);
    free(session->results.items);
    free(session);
}

size_t eg_onnx_session_plans(const eg_onnx_session *session)
{
    return session ? session->plans : 0;
}

/* A plan's inputs of numbers take any stored type. */
static eg_type input_type_of(const eg_tensor *tensor)
{
    return eg_type_is_integer(eg_tensor_type(tensor)) ? eg_tensor_type(tensor) : EG_FLOAT32;
}

static eg_status find_signature(eg_onnx_session *session, const struct run *run)
{
    enum { WORDS_PER_INPUT = 4 + EG_MAX_RANK };
    signature *words = &session->signature;
    TRY(ARRAY_RESERVE(words, 1 + run->input_count * WORDS_PER_INPUT + run->output_count));
    int64_t *word = words->items;
    *word++ = (int64_t)run->input_count;
    for (size_t i = 0; i < run->input_count; i++) {
        const char *name = text_of(run->inputs[i].name);
        const eg_tensor *tensor = run->inputs[i].tensor;
        if (eg_tensor_device(tensor) != device_of(session))
            return FAIL(EG_INVALID_ARGUMENT, "input %s is %s", QUOTED(name),
                        tensor ? "on another device than the model" : "NULL");
        const eg_shape shape = eg_tensor_shape(tensor);
        *word++ = find_value(&session->onnx->names, name);
        *word++ = input_type_of(tensor);
        *word++ = shape.batch;
        *word++ = shape.rank;
        word = mempcpy(word, shape.sizes, (size_t)shape.rank * sizeof *word);
    }
    for (size_t i = 0; i < run->output_count; i++)
        *word++ = find_value(&session->onnx->names, text_of(run->outputs[i].name));
    words->count = (size_t)(word - words->items);
    return EG_OK;
}

static void drop_plan(eg_onnx_session *session, struct entry *entry)
{
    session->plans -= entry->plan != NULL;
    eg_plan_free(entry->plan);
    entry->plan = NULL;
    entry->state = UNTRIED;
}

static struct entry *least_recent(eg_onnx_session *session, bool needs_plan)
{
    struct entry *oldest = session->entries;
    for (size_t i = 1; i < session->entry_count; i++) {
        struct entry *entry = &session->entries[i];
        if ((needs_plan && !oldest->plan) ||
            ((entry->plan || !needs_plan) && entry->latest_run < oldest->latest_run))
            oldest = entry;
    }
    return oldest;
}

static eg_status find_entry(eg_onnx_session *session, struct entry **found)
{
    const signature *wanted = &session->signature;
    for (size_t i = 0; i < session->entry_count; i++) {
        *found = &session->entries[i];
        if ((*found)->signature.count == wanted->count &&
            memcmp((*found)->signature.items, wanted->items, wanted->count * sizeof(int64_t)) == 0)
            return EG_OK;
    }
    *found = least_recent(session, false);
    drop_plan(session, *found);
    return ARRAY_COPY(&(*found)->signature, wanted);
}

/* Applies the model in the entry's plan if it has one, and else in the session's graph. */
static eg_status build(eg_onnx_session *session, struct entry *entry, const struct run *run)
{
    eg_plan *plan = entry->plan;
    eg_graph *graph = plan ? eg_plan_graph(plan) : session->graph;
    TRY(ARRAY_RESERVE(&entry->ports, run->input_count + run->output_count));
    TRY(ARRAY_RESERVE(&session->results, run->output_count));
    eg_onnx_expr *inputs = entry->ports.items, *outputs = inputs + run->input_count;
    for (size_t i = 0; i < run->input_count; i++) {
        eg_tensor *tensor = run->inputs[i].tensor;
        inputs[i] = (eg_onnx_expr){
            run->inputs[i].name,
            plan ? eg_plan_input_typed(plan, eg_tensor_shape(tensor), input_type_of(tensor))
                 : eg_use_tensor(graph, tensor)};
    }
    for (size_t i = 0; i < run->output_count; i++)
        outputs[i].name = run->outputs[i].name;

    struct application application = {inputs, run->input_count, outputs,
                                      .output_count = run->output_count};
    application.options.random =
        plan ? eg_plan_random(plan, &session->random, 1) : &session->random;
    if (!application.options.random)
        return EG_OUT_OF_MEMORY;
    TRY(apply_model(session->onnx, graph, &application));
    for (size_t i = 0; i < run->output_count; i++)
        session->results.items[i] = outputs[i].expr;
    if (entry->state == UNTRIED)
        entry->state = application.has_read_data ? UNPLANNABLE : WORTH_A_PLAN;
    return EG_OK;
}

static eg_status compute(eg_onnx_session *session, struct entry *entry, const struct run *run)
{
    TRY(build(session, entry, run));
    TRY(eg_eval(session->results.items, run->output_count));
    for (size_t i = 0; i < run->output_count; i++)
        TRY(eg_tensor_of(session->results.items[i], &run->outputs[i].tensor));
    return EG_OK;
}

static eg_status record(eg_onnx_session *session, struct entry *entry, const struct run *run)
{
    if (session->plans == session->max_plans)
        drop_plan(session, least_recent(session, true));
    /* The plan's arena takes the place of the buffers that the plain pass left in the pool. */
    eg_device_trim(device_of(session));
    TRY(eg_plan_new(device_of(session), &entry->plan));
    session->plans++;
    TRY(eg_graph_set_autobatch(eg_plan_graph(entry->plan), EG_AUTOBATCH_OFF));
    TRY(build(session, entry, run));
    return eg_plan_record(entry->plan, session->results.items, run->output_count);
}

static eg_status replay(const struct entry *entry, const struct run *run)
{
    const eg_onnx_expr *inputs = entry->ports.items, *outputs = inputs + run->input_count;
    for (size_t i = 0; i < run->input_count; i++)
        TRY(eg_plan_set_tensor(entry->plan, inputs[i].expr, run->inputs[i].tensor));
    TRY(eg_plan_run(entry->plan));
    for (size_t i = 0; i < run->output_count; i++)
        TRY(eg_plan_read_tensor(entry->plan, outputs[i].expr, &run->outputs[i].tensor));
    return EG_OK;
}

/* What plans refuse, such as a determinant or a debug mode, goes on in plain passes. */
static eg_status try_recording(eg_onnx_session *session, struct entry *entry, const struct run *run)
{
    const eg_status status = record(session, entry, run);
    if (status != EG_OK)
        drop_plan(session, entry);
    if (status != EG_UNAVAILABLE)
        return status;
    entry->state = UNPLANNABLE;
    return EG_OK;
}

static eg_status run_session(eg_onnx_session *session, const struct run *run)
{
    if (!session || (run->input_count && !run->inputs) || !run->outputs)
        return FAIL(EG_INVALID_ARGUMENT, "session, inputs or outputs is NULL");
    if (run->output_count == 0)
        return FAIL(EG_INVALID_ARGUMENT, "no output is asked for");
    struct entry *entry;
    TRY(find_signature(session, run));
    TRY(find_entry(session, &entry));
    entry->latest_run = ++session->runs;
    if (entry->state == WORTH_A_PLAN && !entry->plan)
        TRY(try_recording(session, entry, run));
    if (entry->plan)
        return replay(entry, run);
    const eg_random before = session->random;
    const eg_status status = compute(session, entry, run);
    if (status == EG_INTERRUPTED)
        session->random = before;
    eg_graph_clear(session->graph);
    return status;
}

eg_status eg_onnx_run(eg_onnx_session *session, const eg_onnx_tensor *inputs, size_t input_count,
                      eg_onnx_tensor *outputs, size_t output_count)
{
    for (size_t i = 0; outputs && i < output_count; i++)
        outputs[i].tensor = NULL;
    const eg_status status =
        run_session(session, &(struct run){inputs, input_count, outputs, output_count});
    for (size_t i = 0; status != EG_OK && outputs && i < output_count; i++) {
        eg_tensor_free(outputs[i].tensor);
        outputs[i].tensor = NULL;
    }
    return status == EG_OK ? EG_OK : FAIL_IN(status, "onnx_run");
}
