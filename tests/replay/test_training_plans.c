/* Plans of training steps: the plain step's bits, and what a failed step leaves. */
#include "learner.h"
#include "scratch.h"

static struct step_plan plain_step(struct learner *learner, struct examples examples)
{
    eg_graph_clear(graph);
    struct step_plan step = {
        .features = eg_input(graph, eg_batched(EG_SHAPE(WIDTH), BATCH), examples.features),
        eg_input_indices(graph, eg_batched(EG_SCALAR, BATCH), examples.words),
        eg_input_indices(graph, eg_batched(EG_SCALAR, BATCH), examples.labels)};
    build_step(learner, &step, &learner->random);
    CHECK_OK(eg_eval(&step.scores, 1));
    CHECK_OK(eg_backward(step.loss));
    CHECK_OK(eg_trainer_update(learner->trainer));
    return step;
}

static bool are_alike(const struct learner *a, const struct learner *b)
{
    return eg_trainer_steps(a->trainer) == eg_trainer_steps(b->trainer) &&
           a->random.counter == b->random.counter &&
           eg_trainer_norm(a->trainer) == eg_trainer_norm(b->trainer) &&
           eg_parameter_version(a->weight) == eg_parameter_version(b->weight) &&
           hash_of(a->model) == hash_of(b->model);
}

/* One learner replays, and the other takes the same steps plainly. */
struct pair {
    struct learner replayed, plain;
    struct step_plan step;
    int steps;
};

static void open_pair(struct pair *pair, eg_method method)
{
    open_learner(&pair->replayed, method);
    open_learner(&pair->plain, method);
    pair->step = recorded_step(&pair->replayed);
    pair->steps = 0;
}

static void close_pair(const struct pair *pair)
{
    close_learner(&pair->replayed);
    close_learner(&pair->plain);
    eg_plan_free(pair->step.plan);
}

static void set_both(const struct pair *pair, eg_setting setting, double value)
{
    CHECK_OK(eg_trainer_set(pair->replayed.trainer, setting, value));
    CHECK_OK(eg_trainer_set(pair->plain.trainer, setting, value));
}

static bool stay_alike(struct pair *pair, int steps)
{
    struct step_plan plain = {0};
    for (int i = 0; i < steps; i++, pair->steps++) {
        CHECK_OK(replay_step(&pair->step, examples_of(pair->steps)));
        plain = plain_step(&pair->plain, examples_of(pair->steps));
    }
    return replays_as(pair->step.plan, pair->step.loss, plain.loss) &&
           replays_as(pair->step.plan, pair->step.scores, plain.scores) &&
           are_alike(&pair->replayed, &pair->plain);
}

static void every_method_has_the_plain_bits(void)
{
    for (eg_method method = EG_SGD; method <= EG_ADAMW; method++) {
        if (method == EG_EXPONENTIATED_GRADIENT)
            continue;
        struct pair pair;
        open_pair(&pair, method);
        CHECK(are_alike(&pair.replayed, &pair.plain));
        CHECK(stay_alike(&pair, 4));
        close_pair(&pair);
    }
}

static void settings_may_change_between_runs(void)
{
    static const struct {
        eg_setting setting;
        double value;
    } changes[] = {{EG_RATE, 0.03},         {EG_CLIP_NORM, 0.5},    {EG_BETA2, 0.99999},
                   {EG_WEIGHT_DECAY, 1e-7}, {EG_SPARSE_UPDATES, 0}, {EG_WEIGHT_DECAY, 0.1},
                   {EG_SPARSE_UPDATES, 1},  {EG_AVERAGE_PERIOD, 2}, {EG_CLIP_NORM, 0},
                   {EG_AVERAGE_DECAY, 1},   {EG_AVERAGE_PERIOD, 1}};
    struct pair pair;
    open_pair(&pair, EG_ADAM);
    for (size_t i = 0; i < COUNT(changes); i++) {
        set_both(&pair, changes[i].setting, changes[i].value);
        CHECK(stay_alike(&pair, 3));
    }
    /* A long average gains a remainder. */
    CHECK(stay_alike(&pair, is_on("cuda") ? 1 : 270));
    CHECK_OK(eg_trainer_use_average(pair.replayed.trainer, true));
    CHECK_OK(eg_trainer_use_average(pair.plain.trainer, true));
    CHECK(hash_of(pair.replayed.model) == hash_of(pair.plain.model));
    CHECK_FAILS(replay_step(&pair.step, examples_of(0)), EG_INVALID_ARGUMENT, "average is in use");
    CHECK_OK(eg_trainer_use_average(pair.replayed.trainer, false));
    CHECK_OK(eg_trainer_use_average(pair.plain.trainer, false));
    CHECK(stay_alike(&pair, 2));
    close_pair(&pair);
}

static void the_model_may_change_between_runs(void)
{
    struct pair pair;
    open_pair(&pair, EG_ADAM);
    const char *path = scratch("checkpoint.safetensors");
    for (int change = 0; change < 7; change++) {
        struct learner *both[] = {&pair.replayed, &pair.plain};
        for (size_t i = 0; i < COUNT(both); i++) {
            struct learner *learner = both[i];
            if (change <= 1)
                eg_parameter_freeze(learner->bias, change == 0);
            else if (change == 2)
                (void)plain_step(learner, examples_of(99));
            else if (change == 3)
                CHECK_OK(eg_trainer_restart(learner->trainer));
            else if (change == 4)
                CHECK_OK(eg_parameter_convert(learner->weight, EG_BFLOAT16));
            else if (change == 5)
                CHECK(eg_model_add(learner->model, "late", EG_SHAPE(3), eg_init_constant(1)) !=
                      NULL);
            else
                CHECK(is_ok(eg_trainer_save(learner->trainer, &learner->random, path)) &&
                      is_ok(eg_trainer_load(learner->trainer, &learner->random, path)));
        }
        CHECK(stay_alike(&pair, 2));
    }
    close_pair(&pair);
}

static void a_run_leaves_kept_values_alone(void)
{
    struct learner learner;
    open_learner(&learner, EG_SGD);
    const struct step_plan step = recorded_step(&learner);
    const eg_expr kept = eg_use(graph, learner.weight);
    CHECK_OK(eg_eval(&kept, 1));
    const float *before = value_of(kept);
    const eg_expr stale = eg_neg(eg_use(graph, learner.bias));

    eg_plan *reader = new_plan();
    const eg_expr seen = eg_neg(eg_use(eg_plan_graph(reader), learner.weight));
    CHECK_OK(eg_plan_record(reader, &seen, 1));
    for (int run = 0; run < 2; run++) {
        CHECK_OK(replay_step(&step, examples_of(run)));
        CHECK_OK(eg_plan_run(reader));
        CHECK(replays_as(reader, seen, eg_neg(eg_use(graph, learner.weight))));
    }
    CHECK(has_value(kept, before, eg_count_of(kept)));
    CHECK(*value_of(eg_use(graph, learner.weight)) != *before);
    CHECK_FAILS(eg_eval(&stale, 1), EG_STALE, "overwritten");
    eg_plan_free(reader);
    eg_plan_free(step.plan);
    close_learner(&learner);
}

enum flaw { BAD_WORD, BAD_LABEL, NOT_A_NUMBER };

static struct examples flawed_examples(enum flaw flaw)
{
    struct examples examples = examples_of(0);
    if (flaw == BAD_WORD)
        examples.words[3] = WORDS;
    else if (flaw == BAD_LABEL)
        examples.labels[0] = -1;
    for (int i = 0; flaw == NOT_A_NUMBER && i < WIDTH; i++)
        examples.features[i] = NAN;
    return examples;
}

static void a_failed_step_and_later_ones_change_nothing(void)
{
    static const char *const messages[] = {"lookup: index 11 is out of range for size 11",
                                           "index -1 is out of range for size 5",
                                           "the gradient of \"table\" holds a NaN"};
    struct pair pair;
    open_pair(&pair, EG_ADAM);
    set_both(&pair, EG_AVERAGE_PERIOD, 1);
    const struct step_plan second = recorded_step(&pair.replayed);
    for (enum flaw flaw = BAD_WORD; flaw <= NOT_A_NUMBER; flaw++) {
        CHECK_OK(replay_step(&pair.step, examples_of(50)));
        (void)plain_step(&pair.plain, examples_of(50));
        CHECK_OK(replay_step(&pair.step, flawed_examples(flaw)));
        CHECK_OK(replay_step(&second, examples_of(51)));
        CHECK_OK(replay_step(&pair.step, flawed_examples((flaw + 1) % 3)));
        CHECK(are_alike(&pair.replayed, &pair.plain));

        const eg_status status = flaw == BAD_WORD    ? eg_plan_wait(second.plan)
                                 : flaw == BAD_LABEL ? replay_step(&pair.step, examples_of(0))
                                                     : eg_trainer_update(pair.replayed.trainer);
        CHECK_FAILS(status, flaw == NOT_A_NUMBER ? EG_NOT_FINITE : EG_INVALID_ARGUMENT,
                    messages[flaw]);
        CHECK(strstr(eg_last_error(), "the last 3 runs changed nothing") != NULL);
        CHECK(stay_alike(&pair, 2));
    }
    eg_plan_free(second.plan);
    close_pair(&pair);
}

static void a_checkpoint_has_no_trace_of_failed_steps(void)
{
    struct pair pair;
    open_pair(&pair, EG_ADAM);
    CHECK(stay_alike(&pair, 2));
    CHECK_OK(replay_step(&pair.step, flawed_examples(NOT_A_NUMBER)));
    const char *path = scratch("checkpoint.safetensors");
    CHECK_OK(eg_trainer_save(pair.replayed.trainer, &pair.replayed.random, path));
    CHECK_FAILS(eg_plan_wait(pair.step.plan), EG_NOT_FINITE, "NaN");
    CHECK_OK(eg_trainer_load(pair.plain.trainer, &pair.plain.random, path));
    for (int step = 0; step < 2; step++) {
        CHECK_OK(replay_step(&pair.step, examples_of(step)));
        (void)plain_step(&pair.plain, examples_of(step));
    }
    CHECK(hash_of(pair.replayed.model) == hash_of(pair.plain.model));
    close_pair(&pair);
}

static void recording_changes_nothing(void)
{
    struct learner learner;
    open_learner(&learner, EG_ADAM);
    CHECK_OK(eg_trainer_set(learner.trainer, EG_BETA2, 0.999999));
    CHECK_OK(eg_parameter_convert(learner.weight, EG_Q8));
    const char *path = scratch("checkpoint.safetensors");
    CHECK_OK(eg_trainer_save(learner.trainer, &learner.random, path));
    const struct bytes before = read_bytes(path);

    const struct step_plan step = recorded_step(&learner), refused = unrecorded_step(&learner);
    const eg_expr rounded =
        eg_integer_product(refused.features, eg_use(eg_plan_graph(refused.plan), learner.weight));
    CHECK_FAILS(eg_plan_record_training(refused.plan, learner.trainer, refused.loss, &rounded, 1),
                EG_UNAVAILABLE, "integer_product: its weights are trained");
    CHECK_OK(eg_trainer_save(learner.trainer, &learner.random, path));
    CHECK(same_bytes(read_bytes(path), before) && eg_parameter_type(learner.weight) == EG_Q8);
    eg_plan_free(refused.plan);
    eg_plan_free(step.plan);
    close_learner(&learner);
}

struct rule_context {
    enum { GIVES_A_PARAMETER, READS, DRAWS, COUNTS_STEPS, RULES } deed;
    struct learner *learner;
    eg_random *random;
};

static eg_expr wayward_rule(const eg_rule_step *step, void *context)
{
    const struct rule_context *own = context;
    float values[CLASSES];
    if (own->deed == READS)
        (void)eg_read(step->upstream, values, CLASSES);
    if (own->deed == DRAWS)
        return eg_noise(step->upstream, 1, own->random);
    if (own->deed == COUNTS_STEPS)
        return eg_mul_const(step->upstream, (float)eg_trainer_steps(own->learner->trainer));
    return eg_use(eg_graph_of(step->upstream), own->learner->bias);
}

static void a_rule_must_build_on_the_graph_alone(void)
{
    static const char *const causes[] = {NULL, "reads a value", "draws random", "uses the trainer"};
    for (struct rule_context context = {0}; context.deed < RULES; context.deed++) {
        struct learner learner;
        open_learner(&learner, EG_SGD);
        CHECK_OK(eg_trainer_set(learner.trainer, EG_RATE, 0.5));
        eg_plan *plan = new_plan();
        context.learner = &learner;
        context.random = eg_plan_random(plan, &learner.random, 1);
        const eg_expr bias = eg_use(eg_plan_graph(plan), learner.bias);
        const eg_rule rule = {sizeof rule, .name = "wayward", .gradient = wayward_rule};
        const eg_expr loss = eg_sum(eg_with_gradient(bias, &bias, 1, &rule, &context), EG_ALL_AXES);
        for (int try = 0; causes[context.deed] && try < 2; try++)
            CHECK_FAILS(eg_plan_record_training(plan, learner.trainer, loss, NULL, 0),
                        EG_UNAVAILABLE, causes[context.deed]);
        if (!causes[context.deed]) {
            CHECK_OK(eg_plan_record_training(plan, learner.trainer, loss, NULL, 0));
            CHECK(is_ok(eg_plan_run(plan)) && is_ok(eg_plan_run(plan)));
            CHECK_WEIGHTS(learner.bias, 0.0625F, 0.0625F, 0.0625F, 0.0625F, 0.0625F);
        }
        eg_plan_free(plan);
        close_learner(&learner);
    }
}

static void a_method_that_needs_the_host_is_refused(void)
{
    struct learner learner;
    open_learner(&learner, EG_EXPONENTIATED_GRADIENT);
    const struct step_plan step = unrecorded_step(&learner);
    CHECK_FAILS(eg_plan_record_training(step.plan, learner.trainer, step.scores, NULL, 0),
                EG_INVALID_ARGUMENT, "loss");
    CHECK_FAILS(eg_plan_record_training(step.plan, learner.trainer, step.loss, NULL, 0),
                EG_UNAVAILABLE, "exponentiated");
    eg_plan_free(step.plan);
    close_learner(&learner);
}

const struct test tests[] = {TEST(every_method_has_the_plain_bits),
                             TEST(settings_may_change_between_runs),
                             TEST(the_model_may_change_between_runs),
                             TEST(a_run_leaves_kept_values_alone),
                             TEST(a_failed_step_and_later_ones_change_nothing),
                             TEST(a_checkpoint_has_no_trace_of_failed_steps),
                             TEST(recording_changes_nothing),
                             TEST(a_rule_must_build_on_the_graph_alone),
                             TEST(a_method_that_needs_the_host_is_refused),
                             {0}};
