/* The loop of epochs and batches. */
#include "training.h"

#define XXH_FORCE_MEMORY_ACCESS \
    0 /* on Arm, the default of xxHash 0.8.1 breaks the aliasing rules */
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { SECONDS_BETWEEN_REPORTS = 3 };

struct run open_run_of(const struct plan *plan, eg_device *device, eg_model *model)
{
    struct run run = {
        .model = model, .random = {.seed = (uint64_t)plan->seed, .stream = 1}, .plan = *plan};
    printf("device: %s\n", eg_device_name(device));
    must(eg_graph_new(device, &run.graph));
    must(eg_trainer_new(model, EG_ADAM, &run.trainer));
    return run;
}

struct run open_run(const struct plan *plan)
{
    eg_device *device;
    eg_model *model;
    must(eg_device_open(NULL, &device));
    must(eg_model_new(device, (uint64_t)plan->seed, &model));
    struct run run = open_run_of(plan, device, model);
    run.owns_model = true;
    eg_device_close(device);
    return run;
}

void note_data(struct run *run, const void *items, size_t count, size_t item_size)
{
    if (run->plan.save || run->plan.resume)
        run->data_hash = XXH3_64bits_withSeed(items, count * item_size, run->data_hash);
}

void note_words(struct run *run, const struct numbering *words, size_t count)
{
    note_data(run, words->numbers, count, sizeof *words->numbers);
    for (size_t i = 0; i < words->vocabulary.count; i++)
        note_data(run, words->vocabulary.items[i].start, words->vocabulary.items[i].length, 1);
}

void note_treebank(struct run *run, const struct treebank *bank)
{
    const size_t sentences = bank->corpus.training, items = bank->starts[sentences];
    note_words(run, &bank->words, items);
    note_data(run, bank->starts, sentences, sizeof *bank->starts);
    note_data(run, bank->labels, items, sizeof *bank->labels);
    note_data(run, bank->children, items, sizeof *bank->children);
}

void begin_training(struct run *run, size_t examples, const char *unit)
{
    const struct plan *plan = &run->plan;
    must(eg_model_status(run->model));
    printf("model: %zu weights\n", eg_model_element_count(run->model));
    char hash[17];
    (void)snprintf(hash, sizeof hash, "%016" PRIx64, run->data_hash);
    note_settings(run->trainer);
    must(eg_trainer_set_note(run->trainer, "data", hash));
    if (plan->resume) {
        must(eg_trainer_load(run->trainer, &run->random, plan->resume));
        printf("resumed after %" PRIu64 " updates\n", eg_trainer_steps(run->trainer));
    }
    must(eg_trainer_set(run->trainer, EG_RATE, plan->rate));
    run->unit = unit;
    run->examples = examples;
    run->order = resize(NULL, examples, sizeof *run->order);
    run->steps_per_epoch = (examples - 1) / (size_t)plan->batch + 1;
    run->last_step = run->steps_per_epoch * (uint64_t)plan->epochs;
    if (plan->steps > 0 && (uint64_t)plan->steps < run->last_step)
        run->last_step = (uint64_t)plan->steps;
}

/* The SplitMix64 generator, since the C library's differs between systems. The examples keep their
 * own copy so that they build against an installed Equigrad alone. */
static uint64_t next_random(uint64_t *state)
{
    uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

static void open_epoch(struct run *run, uint64_t step)
{
    const uint64_t number = step / run->steps_per_epoch + 1, end = number * run->steps_per_epoch;
    run->epoch.number = number;
    run->epoch.end = end < run->last_step ? end : run->last_step;
    run->epoch.started = run->epoch.reported = seconds_now();
    run->epoch.loss = run->epoch.units = 0;
    run->epoch.is_open = true;

    uint64_t seed = run->random.seed, state = next_random(&seed) ^ number;
    for (size_t i = 0; i < run->examples; i++) {
        const size_t place = (size_t)(next_random(&state) % (i + 1));
        run->order[i] = place < i ? run->order[place] : i;
        run->order[place] = i;
    }
}

static void close_epoch(struct run *run)
{
    const double seconds = seconds_now() - run->epoch.started, units = run->epoch.units;
    if (units > 0)
        printf("epoch %" PRIu64 ": loss %.4f, %.2f s, %.0f %s/s\n", run->epoch.number,
               run->epoch.loss / units, seconds, units / seconds, run->unit);
    if (run->plan.save)
        must(eg_trainer_save(run->trainer, &run->random, run->plan.save));
    run->epoch.is_open = false;
}

bool next_batch(struct run *run)
{
    const struct plan *plan = &run->plan;
    const uint64_t step = eg_trainer_steps(run->trainer);
    eg_graph_clear(run->graph);
    if (!run->epoch.is_open)
        open_epoch(run, step);
    if (step >= run->epoch.end) {
        close_epoch(run);
        return false;
    }
    const size_t size = (size_t)plan->batch, first = step % run->steps_per_epoch * size;
    run->batch = run->order + first;
    run->batch_size = size < run->examples - first ? size : run->examples - first;
    if (plan->anneals) {
        const double done = (double)step / (double)(run->steps_per_epoch * (uint64_t)plan->epochs);
        must(eg_trainer_set(run->trainer, EG_RATE, plan->rate * (1 - done)));
    }
    return true;
}

void learn(struct run *run, eg_expr loss, size_t units)
{
    eg_expr mean = eg_div_const(loss, (float)units);
    float value;
    must(eg_backward(mean));
    must(eg_trainer_update(run->trainer));
    must(eg_read(mean, &value, 1));
    note_loss(run, value, units);
}

void note_loss(struct run *run, float mean, size_t units)
{
    run->epoch.loss += mean * (double)units;
    run->epoch.units += (double)units;
    if (seconds_now() - run->epoch.reported >= SECONDS_BETWEEN_REPORTS) {
        run->epoch.reported = seconds_now();
        (void)fprintf(stderr, "  %zu of %zu: loss %.4f\n",
                      (size_t)(run->batch - run->order) + run->batch_size, run->examples,
                      run->epoch.loss / run->epoch.units);
    }
}

bool has_epochs_left(const struct run *run)
{
    return eg_trainer_steps(run->trainer) < run->last_step;
}

void close_run(struct run *run)
{
    print_hash(run->model);
    free(run->order);
    eg_trainer_free(run->trainer);
    if (run->owns_model)
        eg_model_free(run->model);
    eg_graph_free(run->graph);
}

size_t count_correct(eg_expr scores, const int32_t *labels)
{
    eg_expr best = eg_argmax_index(scores, -1);
    size_t count = eg_count_of(best), correct = 0;
    int32_t *guesses = resize(NULL, count, sizeof *guesses);
    must(eg_read_indices(best, guesses, count));
    for (size_t i = 0; i < count; i++)
        correct += guesses[i] == labels[i];
    free(guesses);
    return correct;
}
