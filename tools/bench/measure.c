/* Measuring a workload. The contenders take turns, so that a machine whose speed drifts treats
 * them alike, and each figure is the median of its turns. */
#include "measure.h"

#include "support.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FEWEST_ROUNDS = 5, MOST_ROUNDS = 1001, TURN_IN_NS = 500000 };

struct entrant {
    struct rival rival;
    void *state;
    int calls; /* in a turn */
    double times[MOST_ROUNDS];
};

bool solves(const struct contender *who, void *state, const struct problem *problem)
{
    problem_poison(problem);
    (void)who->time(state, 1);
    if (who->fetch)
        who->fetch(state);
    return problem_is_solved(problem, who->name);
}

/* In bytes, from a line of /proc/self/status; 0 if that cannot be read. */
static double process_memory(const char *field)
{
    double kilobytes = 0;
    FILE *status = fopen("/proc/self/status", "r");
    if (!status)
        return 0;
    for (char line[256]; fgets(line, sizeof line, status);)
        if (starts_with(line, field))
            kilobytes = strtod(line + strlen(field), NULL);
    (void)fclose(status);
    return kilobytes * 1024;
}

static bool forget_peak_memory(void)
{
    FILE *control = fopen("/proc/self/clear_refs", "w");
    if (!control)
        return false;
    bool is_written = fputs("5", control) >= 0;
    return fclose(control) == 0 && is_written;
}

/* Over a CPU device's first steps. The process's resident set also shows scratch memory that the
 * device does not count; where Linux will not reset its peak, the device's count has to do. */
static double peak_memory_ratio(void *session, const struct problem *problem)
{
    bool is_reset = forget_peak_memory();
    double before = process_memory("VmRSS:");
    (void)ours.time(session, 2);
    double growth = is_reset ? process_memory("VmHWM:") - before : 0;
    double held = (double)eg_device_counter(ours_device(session), EG_BYTES_HELD);
    return 1 + fmax(growth, held) / (double)problem_bytes(problem);
}

static void add_count(struct result *result, struct count count)
{
    result->counts[result->count_count++] = count;
}

static void count_steady_step(void *session, struct result *result)
{
    const eg_device *device = ours_device(session);
    uint64_t commands = eg_device_counter(device, EG_COMMANDS);
    uint64_t allocations = eg_device_counter(device, EG_ALLOCATIONS);
    (void)ours.time(session, 1);
    commands = eg_device_counter(device, EG_COMMANDS) - commands;
    allocations = eg_device_counter(device, EG_ALLOCATIONS) - allocations;
    add_count(result, (struct count){"commands", "commands in a step", (double)commands, NAN});
    add_count(result,
              (struct count){"allocations", "buffers allocated in a step", (double)allocations,
                             result->workload->promises & NO_ALLOCATIONS ? 0 : NAN});
}

/* Opens the rivals that are there and right, and returns their number. */
static int enter_rivals(const struct workload *workload, const struct problem *problem,
                        struct entrant *entrants)
{
    /* A group's targets hold for the backend that it was made for. */
    bool has_targets = workload->group->on_opencl || starts_with(problem->device_name, "cpu");
    int count = 0;
    for (int i = 0; i < MAX_RIVALS && (*workload->rivals)[i].who; i++) {
        struct rival rival = (*workload->rivals)[i];
        void *state = rival.who->open(problem);
        if (!state)
            continue;
        if (rival.who->is_limit || solves(rival.who, state, problem)) {
            entrants[count].rival = has_targets ? rival : (struct rival){.who = rival.who};
            entrants[count++].state = state;
        } else {
            rival.who->close(state);
        }
    }
    return count;
}

static double time_calls(const struct entrant *entrant, int calls)
{
    return entrant->rival.who->time(entrant->state, calls) / calls;
}

static int calls_to_fill_turn(double time_of_one)
{
    return 1 + (int)(TURN_IN_NS / fmax(time_of_one, 0.1));
}

/* In a few estimates, since a short timing is mostly overhead, and any one may be interrupted. */
static int calls_in_a_turn(const struct entrant *entrant)
{
    double time = time_calls(entrant, 1);
    for (int estimate = 0; estimate < 3 && time < 20 * TURN_IN_NS; estimate++)
        time = fmin(time, time_calls(entrant, calls_to_fill_turn(time)));
    return calls_to_fill_turn(time);
}

/* Returns the number of rounds. */
static int take_turns(struct entrant *entrants, int count, double seconds)
{
    for (int i = 0; i < count; i++)
        entrants[i].calls = calls_in_a_turn(&entrants[i]);
    double deadline = now_in_ns() + seconds * 1e9;
    int round = 0;
    for (; round < FEWEST_ROUNDS || (round < MOST_ROUNDS && now_in_ns() < deadline); round++) {
        for (struct entrant *entrant = entrants; entrant < entrants + count; entrant++) {
            /* Short work would notice the caches and the sleeping threads that others leave. */
            if (entrant->calls > 1)
                (void)time_calls(entrant, 1);
            entrant->times[round] = time_calls(entrant, entrant->calls);
        }
    }
    return round;
}

static void race(void *session, const struct problem *problem, double seconds,
                 struct result *result)
{
    struct entrant entrants[1 + MAX_RIVALS] = {{{.who = &ours}, .state = session}};
    int count = 1 + enter_rivals(result->workload, problem, entrants + 1);
    result->rounds = take_turns(entrants, count, seconds);

    double flops = 2 * (double)problem_multiply_adds(problem);
    double units = problem->multiply_adds ? flops / 1000
                   : problem->setup.ops   ? problem->setup.ops
                                          : (double)problem->inputs[0].count;
    result->ns = median(entrants[0].times, (size_t)result->rounds) / units;
    for (struct entrant *entrant = entrants + 1; entrant < entrants + count; entrant++) {
        double time = median(entrant->times, (size_t)result->rounds);
        result->comparisons[result->comparison_count++] =
            (struct comparison){entrant->rival, time / units, time / units / result->ns};
        if (entrant->rival.who == &arithmetic_limit)
            result->gigaflops = flops / time;
        entrant->rival.who->close(entrant->state);
    }
}

struct result measure(const struct workload *workload, const struct conditions *conditions)
{
    struct setup setup = workload->setup;
    if (setup.threads == 0)
        setup.threads = conditions->default_threads;
    struct problem problem = problem_new(workload->name, setup, conditions->spec);
    problem_prepare_outputs(&problem);
    struct result result = {workload, .shape = problem.inputs[0].shape, .threads = setup.threads,
                            .unit = problem.multiply_adds ? "kFLOP"
                                    : setup.ops           ? "op"
                                                          : "element"};
    void *session = ours.open(&problem);
    problem.device_name = eg_device_name(ours_device(session));
    (void)snprintf(result.device, sizeof result.device, "%s", problem.device_name);

    if (workload->promises & LITTLE_MEMORY && starts_with(result.device, "cpu"))
        add_count(&result, (struct count){"peak_memory", "peak memory / inputs and outputs",
                                          peak_memory_ratio(session, &problem), 1.25});
    /* Checked again afterwards, since work that is repeated may take another path. */
    result.is_right = solves(&ours, session, &problem);
    if (result.is_right) {
        race(session, &problem, conditions->seconds, &result);
        count_steady_step(session, &result);
        result.is_right = solves(&ours, session, &problem);
    }
    if (workload->promises & NO_RECOMPILATIONS)
        add_count(&result, (struct count){"recompilations", "compilations for new sizes, constants",
                                          (double)ours_count_recompilations(session), 0});
    ours.close(session);
    problem_free(&problem);
    return result;
}

double least_ratio(const struct rival *rival)
{
    return rival->speed > 0 ? rival->speed : rival->time > 0 ? 1 / rival->time : NAN;
}

struct summary summarise(const struct result *results, size_t count)
{
    const struct group *group = results->workload->group;
    struct summary summary = {group, .mean = {.rival = group->mean}, .worst = INFINITY};
    double log_sum = 0;
    for (const struct result *result = results; result < results + count; result++) {
        for (int i = 0; result->is_right && i < result->comparison_count; i++) {
            const struct comparison *comparison = &result->comparisons[i];
            if (comparison->rival.who != group->mean.who)
                continue;
            summary.workloads++;
            log_sum += log(comparison->ratio);
            if (comparison->ratio < summary.worst) {
                summary.worst = comparison->ratio;
                summary.worst_name = result->workload->name;
            }
        }
    }
    summary.mean.ratio = exp(log_sum / summary.workloads);

    int members = 0;
    for (size_t i = 0; i < workload_count; i++)
        members += workloads[i].group == group;
    if (summary.workloads < members || !starts_with(results->device, "cpu"))
        summary.mean.rival = (struct rival){.who = group->mean.who};
    return summary;
}
