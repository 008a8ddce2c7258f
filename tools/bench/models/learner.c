/* Sparse Adam with no clipping, as in the benchmark that the models come from. */
#include "learner.h"

#include "bench/support.h"

#include <stdlib.h>

enum style { AUTOMATIC, UNBATCHED, BY_HAND };

struct learner {
    const struct problem *problem;
    enum style style;
    size_t batch, next;
    eg_device *device;
    eg_model *model;
    eg_trainer *trainer;
    struct network network;
    struct sentence *sentences;
    eg_expr *losses;
    float first_losses[CHECKED_UPDATES];
};

static eg_expr loss_by_hand(const struct learner *learner, size_t first)
{
    struct sentence *sorted = learner->sentences;
    for (size_t i = 0, place; i < learner->batch; i++) {
        const struct sentence sentence = sentence_at(learner->problem->dataset, first + i);
        for (place = i; place > 0 && sorted[place - 1].length < sentence.length; place--)
            sorted[place] = sorted[place - 1];
        sorted[place] = sentence;
    }
    return learner->problem->model->by_hand(&learner->network, sorted, learner->batch);
}

static eg_expr loss_by_example(const struct learner *learner, size_t first)
{
    size_t count = 0;
    for (size_t i = 0; i < learner->batch; i++) {
        const struct sentence sentence = sentence_at(learner->problem->dataset, first + i);
        learner->problem->model->losses(&learner->network, sentence, learner->losses + count);
        count += sentence.length;
    }
    return eg_add_n(learner->losses, count);
}

static void update(struct learner *learner)
{
    eg_graph_clear(learner->network.graph);
    const eg_expr loss =
        (learner->style == BY_HAND ? loss_by_hand : loss_by_example)(learner, learner->next);
    learner->next += learner->batch;
    const uint64_t step = eg_trainer_steps(learner->trainer);
    float value;
    must(eg_backward(loss));
    must(eg_trainer_update(learner->trainer));
    must(eg_read(loss, step < CHECKED_UPDATES ? &learner->first_losses[step] : &value, 1));
}

/* A smaller batch takes more updates, to keep step with the others. */
static double learner_time(void *state, int calls)
{
    struct learner *learner = state;
    const size_t end = learner->next + (size_t)(calls * learner->problem->setup.sizes[0]);
    const double start = now_in_ns();
    while (learner->next < end)
        update(learner);
    must(eg_device_wait(learner->device));
    return now_in_ns() - start;
}

static struct learner *learner_open(const struct problem *problem, enum style style, size_t batch)
{
    const struct dataset *dataset = problem->dataset;
    struct learner *learner = allocate(1, sizeof *learner);
    *learner = (struct learner){problem, style, batch,
                                .device = open_with_threads(problem->spec, problem->setup.threads)};
    struct network *network = &learner->network;
    must(eg_graph_new(learner->device, &network->graph));
    if (style != AUTOMATIC)
        must(eg_graph_set_autobatch(network->graph, EG_AUTOBATCH_OFF));
    must(eg_model_new(learner->device, 1, &learner->model));
    network->table = eg_model_add_table(learner->model, NULL, dataset->words, EG_SHAPE(EMBEDDING),
                                        eg_init_glorot(1));
    problem->model->add(network, learner->model, dataset);
    must(eg_model_status(learner->model));
    must(eg_trainer_new(learner->model, EG_ADAM, &learner->trainer));
    must(eg_trainer_set(learner->trainer, EG_CLIP_NORM, 0));
    network->room = allocate(3 * dataset->longest, sizeof(eg_expr));
    learner->losses = allocate(batch * dataset->longest, sizeof(eg_expr));
    learner->sentences = allocate(batch, sizeof(struct sentence));
    return learner;
}

static void learner_fetch(void *state)
{
    struct learner *learner = state;
    (void)learner_time(learner, CHECKED_UPDATES);
    for (int i = 0; i < CHECKED_UPDATES; i++)
        learner->problem->outputs[0].data[i] = learner->first_losses[i];
}

static void learner_close(void *state)
{
    struct learner *learner = state;
    eg_graph_free(learner->network.graph);
    eg_trainer_free(learner->trainer);
    eg_model_free(learner->model);
    eg_device_close(learner->device);
    free(learner->network.room);
    free(learner->losses);
    free(learner->sentences);
    free(learner);
}

eg_device *learner_device(void *state)
{
    return ((struct learner *)state)->device;
}

eg_model *learner_model(void *state)
{
    return ((struct learner *)state)->model;
}

static void *open_automatic(const struct problem *problem)
{
    return learner_open(problem, AUTOMATIC, (size_t)problem->setup.sizes[0]);
}

static void *open_unbatched(const struct problem *problem)
{
    return learner_open(problem, UNBATCHED, (size_t)problem->setup.sizes[0]);
}

static void *open_by_hand(const struct problem *problem)
{
    return learner_open(problem, BY_HAND, (size_t)problem->setup.sizes[0]);
}

static void *open_usual(const struct problem *problem)
{
    return learner_open(problem, AUTOMATIC, USUAL_BATCH);
}

#define LEARNER .time = learner_time, .fetch = learner_fetch, .close = learner_close

const struct contender our_learner = {"equigrad", open_automatic, LEARNER};
const struct contender unbatched_learner = {"no batching", open_unbatched, LEARNER};
const struct contender learner_by_hand = {"by hand", open_by_hand, LEARNER};
const struct contender usual_learner = {"16 examples", open_usual, LEARNER};
