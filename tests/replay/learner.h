/* A small classifier with a table, which takes its steps plainly or from a plan. */
#ifndef EG_TESTS_REPLAY_LEARNER_H
#define EG_TESTS_REPLAY_LEARNER_H

#include "plans.h"

enum { WORDS = 11, WIDTH = 8, CLASSES = 5, BATCH = 6 };

struct examples {
    float features[BATCH * WIDTH];
    int32_t words[BATCH], labels[BATCH];
};

struct step_plan {
    eg_plan *plan;
    eg_expr features, words, labels, loss, scores;
};

struct learner {
    eg_model *model;
    eg_parameter *table, *weight, *bias;
    eg_trainer *trainer;
    eg_random random;
};

static inline struct examples examples_of(int step)
{
    struct examples examples;
    for (int i = 0; i < BATCH * WIDTH; i++)
        examples.features[i] = (float)((i * 7 + step * 5) % 13 - 6) / 4;
    for (int i = 0; i < BATCH; i++) {
        examples.words[i] = (i * i + step) % WORDS;
        examples.labels[i] = (i + step) % CLASSES;
    }
    return examples;
}

static inline void open_learner(struct learner *learner, eg_method method)
{
    CHECK_OK(eg_model_new(device, 7, &learner->model));
    learner->table =
        eg_model_add_table(learner->model, "table", WORDS, EG_SHAPE(WIDTH), eg_init_normal(0, 1));
    learner->weight =
        eg_model_add(learner->model, "weight", EG_SHAPE(CLASSES, WIDTH), eg_init_glorot(1));
    learner->bias =
        eg_model_add(learner->model, "bias", EG_SHAPE(CLASSES), eg_init_constant(0.25F));
    CHECK_OK(eg_trainer_new(learner->model, method, &learner->trainer));
    learner->random = (eg_random){.seed = 5};
}

static inline void close_learner(const struct learner *learner)
{
    eg_trainer_free(learner->trainer);
    eg_model_free(learner->model);
}

static inline void build_step(const struct learner *learner, struct step_plan *step,
                              eg_random *random)
{
    eg_graph *in = eg_graph_of(step->features);
    const eg_expr x = eg_mul(eg_lookup(learner->table, step->words), step->features);
    step->scores = eg_affine((eg_expr[]){eg_use(in, learner->bias), eg_use(in, learner->weight),
                                         eg_dropout(x, 0.25F, EG_NO_AXES, random)},
                             3);
    step->loss = eg_sum(eg_cross_entropy(step->scores, step->labels), EG_ALL_AXES);
}

static inline struct step_plan unrecorded_step(struct learner *learner)
{
    struct step_plan step = {.plan = new_plan()};
    step.features = eg_plan_input(step.plan, eg_batched(EG_SHAPE(WIDTH), BATCH));
    step.words = eg_plan_input_indices(step.plan, eg_batched(EG_SCALAR, BATCH));
    step.labels = eg_plan_input_indices(step.plan, eg_batched(EG_SCALAR, BATCH));
    build_step(learner, &step, eg_plan_random(step.plan, &learner->random, 1));
    return step;
}

static inline struct step_plan recorded_step(struct learner *learner)
{
    const struct step_plan step = unrecorded_step(learner);
    CHECK_OK(eg_plan_record_training(step.plan, learner->trainer, step.loss, &step.scores, 1));
    return step;
}

static inline eg_status replay_step(const struct step_plan *step, struct examples examples)
{
    eg_status status =
        eg_plan_set(step->plan, step->features, examples.features, COUNT(examples.features));
    if (status == EG_OK)
        status = eg_plan_set_indices(step->plan, step->words, examples.words, BATCH);
    if (status == EG_OK)
        status = eg_plan_set_indices(step->plan, step->labels, examples.labels, BATCH);
    return status == EG_OK ? eg_plan_run(step->plan) : status;
}

#endif
