/* Measuring a model. Updates differ in size, so the contenders go through the same ones in turn. */
#include "learner.h"

#include "bench/support.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { FEWEST_ROUNDS = 5, MOST_ROUNDS = 1001, SHORT_UPDATE_IN_NS = 30000000 };

struct runner {
    struct rival rival;
    void *state;
    double times[MOST_ROUNDS]; /* for a unit of work */
};

static float *add_array(struct array *array, eg_shape shape)
{
    const size_t count = eg_shape_count(shape);
    *array = (struct array){shape, count, allocate(count, sizeof(float))};
    return array->data;
}

static void lay_out_for_peers(struct problem *problem, const eg_model *model)
{
    const struct dataset *dataset = problem->dataset;
    float *to =
        add_array(&problem->inputs[problem->input_count++], EG_SHAPE(dataset->token_count, 3));
    for (size_t i = 0; i < dataset->token_count; i++) {
        *to++ = (float)dataset->tokens[i].word;
        *to++ = (float)dataset->tokens[i].label;
        *to++ = (float)dataset->tokens[i].children;
    }
    to = add_array(&problem->inputs[problem->input_count++], EG_SHAPE(dataset->count, 2));
    for (size_t i = 0; i < dataset->count; i++) {
        *to++ = (float)(dataset->sentences[i].tokens - dataset->tokens);
        *to++ = (float)dataset->sentences[i].length;
    }
    const float sizes[] = {(float)dataset->words, (float)dataset->labels,
                           (float)problem->setup.sizes[0]};
    memcpy(add_array(&problem->inputs[problem->input_count++], EG_SHAPE(COUNT(sizes))), sizes,
           sizeof sizes);
    to = add_array(&problem->inputs[problem->input_count++],
                   EG_SHAPE(eg_model_element_count(model)));
    for (size_t i = 0; i < eg_model_parameter_count(model); i++) {
        const size_t count = eg_shape_count(eg_parameter_shape(eg_model_parameter(model, i)));
        must(eg_parameter_read(eg_model_parameter(model, i), to, count));
        to += count;
    }
}

/* What is expected is the CPU's losses without batching. */
static void prepare(struct problem *problem)
{
    struct problem plain = *problem;
    plain.spec = "cpu";
    (void)add_array(&problem->outputs[0], EG_SHAPE(CHECKED_UPDATES));
    (void)add_array(&problem->expected[0], EG_SHAPE(CHECKED_UPDATES));
    problem->output_count = 1;
    plain.outputs[0] = problem->expected[0];
    void *state = unbatched_learner.open(&plain);
    lay_out_for_peers(problem, learner_model(state));
    unbatched_learner.fetch(state);
    unbatched_learner.close(state);
}

/* Returns its state, or NULL if it is missing or wrong. */
static void *enter(const struct contender *who, const struct problem *problem)
{
    void *state = who->open(problem);
    if (!state)
        return NULL;
    problem_poison(problem);
    who->fetch(state);
    if (who == &usual_learner || problem_is_solved(problem, who->name))
        return state;
    who->close(state);
    return NULL;
}

static double units_in(const struct problem *problem, int first_update, int updates)
{
    const size_t batch = (size_t)problem->setup.sizes[0];
    size_t units = 0;
    for (size_t i = (size_t)first_update * batch; i < (size_t)(first_update + updates) * batch; i++)
        units += problem->model == &tree_model ? 1 : sentence_at(problem->dataset, i).length;
    return (double)units;
}

/* Short updates would notice the caches that others leave, so a turn then has several. */
static int take_turns(const struct problem *problem, struct runner *runners, int count,
                      double seconds)
{
    const double deadline = now_in_ns() + seconds * 1e9;
    int round = 0;
    for (int done = CHECKED_UPDATES, updates = 1;
         round < FEWEST_ROUNDS || (round < MOST_ROUNDS && now_in_ns() < deadline); round++) {
        const double units = units_in(problem, done, updates);
        for (struct runner *runner = runners; runner < runners + count; runner++)
            runner->times[round] = runner->rival.who->time(runner->state, updates) / units;
        done += updates;
        updates = runners->times[round] * units / updates < SHORT_UPDATE_IN_NS ? 4 : 1;
    }
    return round;
}

static double commands_in_next_update(const struct runner *runner)
{
    const eg_device *device = learner_device(runner->state);
    const uint64_t before = eg_device_counter(device, EG_COMMANDS);
    (void)runner->rival.who->time(runner->state, 1);
    return (double)(eg_device_counter(device, EG_COMMANDS) - before);
}

static void count_commands(const struct runner *runners, int count, struct result *result)
{
    const double commands = commands_in_next_update(runners);
    result->counts[result->count_count++] =
        (struct count){"commands", "commands in an update", commands, NAN};
    for (int i = 1; i < count; i++)
        if (runners[i].rival.who == &unbatched_learner && result->workload->promises & FEW_COMMANDS)
            result->counts[result->count_count++] =
                (struct count){"share_of_commands", "share of the commands with no batching",
                               commands / commands_in_next_update(&runners[i]), 0.1};
}

static void race(const struct problem *problem, void *ours_state, double seconds,
                 struct result *result)
{
    struct runner *runners = allocate(1 + MAX_RIVALS, sizeof *runners);
    runners[0].rival.who = &our_learner;
    runners[0].state = ours_state;
    int count = 1;
    for (const struct rival *rival = *result->workload->rivals; rival->who; rival++) {
        runners[count].rival =
            starts_with(result->device, "cpu") ? *rival : (struct rival){.who = rival->who};
        count += (runners[count].state = enter(rival->who, problem)) != NULL;
    }
    result->rounds = take_turns(problem, runners, count, seconds);
    count_commands(runners, count, result);
    result->ns = median(runners[0].times, (size_t)result->rounds);
    for (struct runner *runner = runners + 1; runner < runners + count; runner++) {
        const double time = median(runner->times, (size_t)result->rounds);
        result->comparisons[result->comparison_count++] =
            (struct comparison){runner->rival, time, time / result->ns};
        runner->rival.who->close(runner->state);
    }
    free(runners);
}

struct result measure_model(const struct workload *workload, const struct conditions *conditions)
{
    const struct model *model = workload->model;
    struct dataset dataset = model->dataset(conditions->data);
    const struct formula formula = {.name = model->name};
    struct problem problem = {&formula, workload->setup, conditions->spec, .model = model,
                              .dataset = &dataset};
    if (problem.setup.threads == 0)
        problem.setup.threads = conditions->default_threads;
    prepare(&problem);

    struct result result = {workload, .shape = EG_SHAPE(problem.setup.sizes[0]),
                            .threads = problem.setup.threads, .unit = model->unit};
    void *state = our_learner.open(&problem);
    (void)snprintf(result.device, sizeof result.device, "%s",
                   eg_device_name(learner_device(state)));
    our_learner.fetch(state);
    result.is_right = problem_is_solved(&problem, our_learner.name);
    if (result.is_right)
        race(&problem, state, conditions->seconds, &result);
    our_learner.close(state);
    problem_free(&problem);
    dataset_free(&dataset);
    return result;
}
