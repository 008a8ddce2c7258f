/* The loop of epochs and batches that the examples share, with its progress and checkpoints:
 *
 *     do {
 *         while (next_batch(&run))
 *             learn(&run, loss_of(run.batch, run.batch_size), count);
 *         evaluate();
 *     } while (has_epochs_left(&run));
 *
 * The number of updates so far says which batch is next, so a checkpoint needs nothing else. */
#ifndef EXAMPLES_TRAINING_H
#define EXAMPLES_TRAINING_H

#include "program.h"
#include "treebank.h"

struct plan {
    int64_t seed, epochs, steps, batch;
    double rate;
    const char *save, *resume;
    bool anneals; /* the rate falls in a straight line, to 0 after the last epoch */
};

/* clang-format off */
#define PLAN_SETTINGS(plan)                                                                     \
    {"seed", "decides all that is random", .integer = &(plan).seed, .most = 1e15 - 1,           \
     .may_change = true /* a checkpoint brings its own */},                                     \
    {"epochs", "passes over the data", .integer = &(plan).epochs, .least = 1, .most = 1e6,      \
     .may_change = !(plan).anneals},                                                            \
    {"steps", "stop early, after N updates in all", .integer = &(plan).steps, .least = 1,       \
     .most = 1e12, .may_change = true},                                                         \
    {"batch", "examples for each update", .integer = &(plan).batch, .least = 1, .most = 1e6},   \
    {"rate", "Adam's learning rate", .real = &(plan).rate, .least = 1e-9, .most = 10},          \
    {"save", "write a checkpoint after each epoch, and at the end", .path = &(plan).save,       \
     .is_saved_to = true},                                                                      \
    {"resume", "go on from a checkpoint of the same data and options", .path = &(plan).resume}
/* clang-format on */

struct run {
    eg_graph *graph;
    eg_model *model;
    eg_trainer *trainer;
    eg_random random; /* for dropout */

    /* The numbers of the examples that are to be learnt now. */
    const size_t *batch;
    size_t batch_size;

    /* Private. */
    struct plan plan;
    bool owns_model;
    const char *unit;
    uint64_t data_hash;
    size_t examples, *order;
    uint64_t steps_per_epoch, last_step;
    struct {
        uint64_t number, end;
        double started, reported, loss, units;
        bool is_open;
    } epoch;
};

/* Opens the device, and makes an empty model and a trainer for it. */
struct run open_run(const struct plan *plan);

/* The same for a model that exists already. The caller frees it, after close_run. */
struct run open_run_of(const struct plan *plan, eg_device *device, eg_model *model);

/* Each of these hashes a part of the training data. A checkpoint records the hash, and a run on
 * other data cannot resume from it. */
void note_data(struct run *run, const void *items, size_t count, size_t item_size);
void note_words(struct run *run, const struct numbering *words, size_t count);
void note_treebank(struct run *run, const struct treebank *bank);

/* Call once the model is complete. Loads the checkpoint, if there is one. Loss and speed are
 * reported by `unit`: "words", say. */
void begin_training(struct run *run, size_t examples, const char *unit);

/* Clears the graph, and chooses the next batch. At the end of an epoch, reports, saves, and returns
 * false. */
bool next_batch(struct run *run);

/* Updates the model from a loss that is a sum over so many units. */
void learn(struct run *run, eg_expr loss, size_t units);

/* Reports on a step that the caller has taken itself. */
void note_loss(struct run *run, float mean, size_t units);

bool has_epochs_left(const struct run *run);

/* Prints the hash of the weights, and frees everything. */
void close_run(struct run *run);

/* How many of the lines of `scores` have their maximum at their label. */
size_t count_correct(eg_expr scores, const int32_t *labels);

#endif
