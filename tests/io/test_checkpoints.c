/* Stopping a run, and going on from its checkpoint. */
#include "scratch.h"

#include <pthread.h>

enum { WORDS = 5, WIDTH = 2 };

struct run {
    eg_model *model;
    eg_trainer *trainer;
    eg_graph *graph;
    eg_random random;
    bool has_no_dropout;
};

/* Its weights are positive, for the sake of the exponentiated gradient. */
static struct run start(eg_device *on, eg_method method, uint64_t seed)
{
    struct run run = {.random = {.seed = seed, .stream = UINT64_MAX}};
    CHECK_OK(eg_model_new(on, seed, &run.model));
    eg_model_add_table(run.model, "words", WORDS, EG_SHAPE(WIDTH), eg_init_uniform(0.5F, 1));
    eg_model_add(eg_model_nest(run.model, "trainer"), "gain", EG_SHAPE(WIDTH),
                 eg_init_uniform(0.5F, 1));
    CHECK_OK(eg_trainer_new(run.model, method, &run.trainer));
    CHECK_OK(eg_graph_new(on, &run.graph));
    return run;
}

static void configure(struct run *run)
{
    CHECK_OK(eg_trainer_set(run->trainer, EG_WEIGHT_DECAY, 0.01 / 3));
    CHECK_OK(eg_trainer_set(run->trainer, EG_AVERAGE_PERIOD, 2));
    CHECK_OK(eg_trainer_set(run->trainer, EG_AVERAGE_DECAY, 0.9));
}

static eg_expr loss_of(struct run *run)
{
    eg_graph_clear(run->graph);
    int32_t step = (int32_t)eg_trainer_steps(run->trainer);
    eg_expr ids = eg_input_indices(run->graph, EG_SHAPE(2), INTS(step % WORDS, step % 2));
    eg_expr x = eg_lookup(eg_model_parameter(run->model, 0), ids);
    x = run->has_no_dropout ? x : eg_dropout(x, 0.25F, EG_NO_AXES, &run->random);
    x = eg_mul(x, eg_use(run->graph, eg_model_parameter(run->model, 1)));
    return eg_sum(eg_mul(x, x), EG_ALL_AXES);
}

static void train(struct run *run, int steps)
{
    for (int i = 0; i < steps; i++) {
        CHECK_OK(eg_backward(loss_of(run)));
        CHECK_OK(eg_trainer_update(run->trainer));
    }
}

static const char *save(struct run *run, const char *name)
{
    CHECK_OK(eg_trainer_save(run->trainer, &run->random, scratch(name)));
    return scratch(name);
}

static uint64_t hash_of_average(struct run *run)
{
    CHECK_OK(eg_trainer_use_average(run->trainer, true));
    uint64_t hash = hash_of(run->model);
    CHECK_OK(eg_trainer_use_average(run->trainer, false));
    return hash;
}

static void end(struct run *run)
{
    eg_graph_free(run->graph);
    eg_trainer_free(run->trainer);
    eg_model_free(run->model);
}

static void check_relay(eg_method method, eg_device *first, eg_device *second)
{
    struct run unbroken = start(first, method, 1), resumed = start(second, method, 2);
    configure(&unbroken);
    train(&unbroken, 5);
    CHECK_OK(eg_trainer_load(resumed.trainer, &resumed.random, save(&unbroken, "halfway")));
    CHECK(eg_trainer_norm(resumed.trainer) == eg_trainer_norm(unbroken.trainer));
    uint64_t halfway = hash_of(resumed.model);
    train(&unbroken, 4);
    train(&resumed, 4);
    CHECK(hash_of(resumed.model) == hash_of(unbroken.model) && hash_of(resumed.model) != halfway);
    CHECK(hash_of_average(&resumed) == hash_of_average(&unbroken));
    CHECK(same_bytes(read_bytes(save(&resumed, "resumed")), read_bytes(save(&unbroken, "whole"))));
    end(&unbroken);
    end(&resumed);
}

static void a_run_resumes_on_another_backend(void)
{
    eg_device *cpu;
    CHECK_OK(eg_device_open("cpu:portable", &cpu));
    check_relay(EG_ADAM, device, cpu);
    check_relay(EG_ADAM, cpu, device);
    for (eg_method method = EG_SGD; method <= EG_ADAMW; method++)
        check_relay(method, cpu, cpu);
    eg_device_close(cpu);
}

/* Loads `from`'s checkpoint into a new run, and takes both three steps on. */
static void check_resumption(struct run *from)
{
    struct run resumed = start(device, eg_trainer_method(from->trainer), 2);
    eg_model_freeze(resumed.model, true);
    CHECK_OK(eg_trainer_load(resumed.trainer, &resumed.random, save(from, "halfway")));
    train(from, 3);
    train(&resumed, 3);
    CHECK(same_bytes(read_bytes(save(&resumed, "resumed")), read_bytes(save(from, "whole"))));
    end(from);
    end(&resumed);
}

static void frozen_parameters_stay_frozen(void)
{
    struct run run = start(device, EG_ADAM, 1);
    train(&run, 2);
    eg_parameter_freeze(eg_model_parameter(run.model, 1), true);
    check_resumption(&run);
}

static void remainders_and_owed_decay_are_kept(void)
{
    struct run run = start(device, EG_AMSGRAD, 1);
    CHECK_OK(eg_trainer_set(run.trainer, EG_EPSILON, 0));
    CHECK_OK(eg_trainer_set(run.trainer, EG_WEIGHT_DECAY, 1e-8));
    train(&run, 2);
    check_resumption(&run);
}

/* Entry 1 gets enough rows for a compensated sum, and the second table has a dense part too. */
static void pending_gradients_are_kept(void)
{
    enum { ROWS = 300 };
    int32_t entries[ROWS];
    for (int i = 0; i < ROWS; i++)
        entries[i] = i % 50 ? 1 : 4;
    for (int has_dense_part = 0; has_dense_part < 2; has_dense_part++) {
        struct run run = start(device, EG_ADAM, 1);
        eg_parameter *words = eg_model_parameter(run.model, 0);
        train(&run, 1);
        CHECK_OK(eg_backward(loss_of(&run)));
        const size_t count = (size_t)ROWS * WIDTH;
        CHECK_OK(eg_gradients_add_rows(eg_default_gradients(device), words, entries, ROWS,
                                       random_floats(count, -1, 2), count));
        if (has_dense_part)
            CHECK_OK(eg_backward(eg_sum(eg_use(run.graph, words), EG_ALL_AXES)));
        check_resumption(&run);
    }
}

static void add_passes(struct run *run, int count)
{
    for (int i = 0; i < count; i++)
        CHECK_OK(eg_backward(loss_of(run)));
}

/* Saved while the sum is plain, at its last plain term, and once it has an excess. */
static void a_long_dense_sum_resumes_to_the_bit(void)
{
    static const int stops[] = {2, 254, 1, 20};
    struct run unbroken = start(device, EG_SGD, 1), relay = start(device, EG_SGD, 1);
    for (size_t i = 0; i < COUNT(stops); i++) {
        add_passes(&unbroken, stops[i]);
        add_passes(&relay, stops[i]);
        CHECK_OK(eg_trainer_load(relay.trainer, &relay.random, save(&relay, "halfway")));
    }
    add_passes(&unbroken, 20);
    add_passes(&relay, 20);
    CHECK(same_bytes(read_bytes(save(&relay, "resumed")), read_bytes(save(&unbroken, "whole"))));
    end(&unbroken);
    end(&relay);
}

static void bad_dense_sums_are_refused(void)
{
    struct run run = start(device, EG_SGD, 1);
    add_passes(&run, 257);
    const char *path = save(&run, "long");
    CHECK_FAILS(eg_trainer_load(run.trainer, NULL,
                                edited(path, "\"I32\",\"shape\":[1]", "\"U32\",\"shape\":[1]")),
                EG_BAD_FILE, "not I32");
    /* The file ends with the gain's count of terms. */
    const struct bytes file = read_bytes(edited(path, "I32", "I32"));
    static const int32_t counts[] = {0, 257, -1, 255};
    for (size_t i = 0; i < COUNT(counts); i++) {
        memcpy(file.start + file.length - sizeof *counts, &counts[i], sizeof *counts);
        CHECK_FAILS(eg_trainer_load_bytes(run.trainer, NULL, file.start, file.length, NULL),
                    EG_BAD_FILE, counts[i] == 255 ? "is incomplete" : "one I32 from 1 to 256");
    }
    end(&run);
}

static void loading_drops_earlier_gradients(void)
{
    struct run run = start(device, EG_ADAM, 1), bystander = start(device, EG_SGD, 1);
    eg_gradients *sets[2] = {eg_default_gradients(device)};
    CHECK_OK(eg_gradients_new(device, &sets[1]));
    const char *path = save(&run, "fresh");
    CHECK_OK(eg_backward(loss_of(&bystander)));
    for (int weights_only = 0; weights_only < 2; weights_only++) {
        for (int i = 0; i < 2; i++)
            CHECK_OK(eg_backward_into(loss_of(&run), sets[i]));
        CHECK_OK(weights_only ? eg_model_load(run.model, path, NULL, EG_BY_NAME)
                              : eg_trainer_load(run.trainer, NULL, path));
        for (size_t i = 0; i < 4; i++)
            CHECK(!eg_gradients_form(sets[i / 2], eg_model_parameter(run.model, i % 2)));
    }
    CHECK(eg_gradients_form(sets[0], eg_model_parameter(bystander.model, 1)));
    eg_gradients_free(sets[1]);
    end(&run);
    end(&bystander);
}

static void *begin_step(void *run)
{
    return eg_backward(loss_of(run)) == EG_OK ? run : NULL;
}

static void gradients_that_cannot_be_kept_are_refused(void)
{
    struct run run = start(device, EG_SGD, 1);
    eg_gradients *set;
    CHECK_OK(eg_gradients_new(device, &set));
    CHECK_OK(eg_backward_into(loss_of(&run), set));
    CHECK_FAILS(eg_trainer_save(run.trainer, NULL, scratch("a")), EG_INVALID_ARGUMENT,
                "\"words\" awaits an update in a set other than the default");
    train(&run, 1); /* which leaves that set's gradients behind */
    save(&run, "a");

    pthread_t thread;
    void *outcome;
    CHECK(pthread_create(&thread, NULL, begin_step, &run) == 0);
    CHECK(pthread_join(thread, &outcome) == 0 && outcome);
    CHECK_FAILS(eg_trainer_save(run.trainer, NULL, scratch("a")), EG_INVALID_ARGUMENT,
                "another thread is in the middle of a step");
    eg_gradients_free(set);
    end(&run);
}

static void notes_must_agree(void)
{
    struct run run = start(device, EG_SGD, 1);
    const char *plain = save(&run, "plain");
    CHECK_OK(eg_trainer_set_note(run.trainer, "data", "news"));
    const char *noted = save(&run, "noted");
    CHECK_OK(eg_trainer_load(run.trainer, NULL, noted));
    CHECK_OK(eg_trainer_set_note(run.trainer, "data", "poems"));
    CHECK_FAILS(eg_trainer_load(run.trainer, NULL, noted), EG_BAD_FILE,
                "saved with data \"news\", but this run has \"poems\"");
    CHECK_OK(eg_trainer_load(run.trainer, NULL, plain));
    CHECK_OK(eg_trainer_set_note(run.trainer, "data", NULL));
    CHECK_OK(eg_trainer_load(run.trainer, NULL, noted));
    CHECK_FAILS(eg_trainer_set_note(run.trainer, "a b", ""), EG_INVALID_ARGUMENT, "a key must");
    CHECK_FAILS(eg_trainer_set_note(run.trainer, "a", "\xff"), EG_INVALID_ARGUMENT, "UTF-8");
    end(&run);
}

static void loading_forgets_later_state(void)
{
    struct run run = start(device, EG_ADAM, 1);
    const char *fresh = save(&run, "fresh");
    configure(&run);
    train(&run, 2);
    CHECK_OK(eg_trainer_load(run.trainer, &run.random, fresh));
    CHECK(same_bytes(read_bytes(save(&run, "again")), read_bytes(fresh)));
    end(&run);
}

static void a_checkpoint_loads_from_memory(void)
{
    struct run run = start(device, EG_ADAM, 1);
    train(&run, 2);
    const struct bytes file = read_bytes(save(&run, "before"));
    train(&run, 1);
    CHECK_FAILS(eg_trainer_load_bytes(run.trainer, NULL, file.start, file.length - 1, "mail"),
                EG_BAD_FILE, "trainer_load_bytes: \"mail\": ");
    CHECK_FAILS(eg_trainer_load_bytes(run.trainer, NULL, NULL, 0, NULL), EG_BAD_FILE, "is empty");
    CHECK_OK(eg_trainer_load_bytes(run.trainer, &run.random, file.start, file.length, NULL));
    CHECK(same_bytes(read_bytes(save(&run, "after")), file));
    end(&run);
}

static void a_model_takes_its_weights_from_a_checkpoint(void)
{
    struct run run = start(device, EG_ADAM, 1);
    configure(&run);
    train(&run, 1);
    for (eg_matching matching = EG_BY_NAME; matching <= EG_BY_POSITION; matching++) {
        struct run other = start(device, EG_SGD, 2);
        CHECK_OK(eg_model_load(other.model, save(&run, "checkpoint"), NULL, matching));
        CHECK(hash_of(other.model) == hash_of(run.model));
        end(&other);
    }
    end(&run);
}

#define VERSION_1 DATA("version1.safetensors")

static void version_1_loads_for_ever(void)
{
    struct run run = start(device, EG_ADAM, 2);
    CHECK_OK(eg_trainer_load(run.trainer, &run.random, VERSION_1));
    CHECK(hash_of(run.model) == UINT64_C(0xc4312f5c8187818e));
    CHECK(hash_of_average(&run) == UINT64_C(0x629dc1a6e9dd9765));
    CHECK(eg_trainer_steps(run.trainer) == 5);
    CHECK(eg_trainer_get(run.trainer, EG_WEIGHT_DECAY) == 0.01 / 3);
    CHECK(run.random.seed == 1 && run.random.stream == UINT64_MAX && run.random.counter == 80);
    CHECK_OK(
        eg_trainer_load(run.trainer, NULL, edited(VERSION_1, "numerics\":\"1", "numerics\":\"9")));
    end(&run);
}

/* The file holds five steps of this run, which then goes on to within rounding. */
static void check_old_file(eg_method method, const char *path, bool has_pending_step)
{
    struct run old = start(device, method, 2), unbroken = start(device, method, 1);
    old.has_no_dropout = unbroken.has_no_dropout = true;
    CHECK_OK(eg_trainer_load(old.trainer, NULL, path));
    train(&unbroken, 5);
    if (has_pending_step) {
        CHECK_OK(eg_backward(loss_of(&unbroken)));
        eg_parameter_freeze(eg_model_parameter(unbroken.model, 1), true);
    }
    train(&old, 4);
    train(&unbroken, 4);
    for (size_t i = 0; i < 2; i++) {
        eg_expr want = eg_use(graph, eg_model_parameter(unbroken.model, i));
        CHECK(is_close(eg_use(graph, eg_model_parameter(old.model, i)), value_of(want),
                       eg_count_of(want), 0, 1e-6));
    }
    end(&old);
    end(&unbroken);
}

static void each_version_continues_its_run(void)
{
    check_old_file(EG_MOMENTUM, DATA("version1_momentum.safetensors"), false);
    check_old_file(EG_ADAGRAD, DATA("version1_adagrad.safetensors"), false);
    check_old_file(EG_ADADELTA, DATA("version1_adadelta.safetensors"), false);
    check_old_file(EG_AMSGRAD, DATA("version1_amsgrad.safetensors"), false);
    check_old_file(EG_ADAGRAD, DATA("version2.safetensors"), true);
}

static void bad_pending_rows_are_refused(void)
{
    static const char *const edits[][3] = {
        {"gradient_rows/words", "gradient_rows/birds", "the state of no parameter"},
        {"\"I32\"", "\"U32\"", "not I32"},
        {"gradient_rows/words\":{\"dtype\":\"F32\",\"shape\":[2,2]",
         "gradient_rows/words\":{\"dtype\":\"F32\",\"shape\":[4,1]", "must have shape {2,2}"},
        {"frozen\":\"trainer.gain", "frozen\":\"trainer.loss", "frozen, which is no parameter"},
        {"tables\":\"words", "tables\":\"birds", "\"words\" is no table, but its parameter is one"},
    };
    struct run run = start(device, EG_ADAGRAD, 2);
    for (size_t i = 0; i < COUNT(edits); i++) {
        const char *path = edited(DATA("version2.safetensors"), edits[i][0], edits[i][1]);
        CHECK_FAILS(eg_trainer_load(run.trainer, NULL, path), EG_BAD_FILE, edits[i][2]);
    }
    /* The last of the two entries lies before the carries, and the gain's gradient. */
    const struct bytes file = read_bytes(edited(DATA("version2.safetensors"), "I32", "I32"));
    char *last_entry = file.start + file.length - (1 + 4 * WIDTH + WIDTH) * sizeof(float);
    for (int entry = 0; entry <= WORDS; entry += WORDS) {
        *last_entry = (char)entry;
        CHECK_FAILS(eg_trainer_load_bytes(run.trainer, NULL, file.start, file.length, NULL),
                    EG_BAD_FILE, entry ? "out of range" : "entry 0 is given twice");
    }
    end(&run);
}

static void a_bad_checkpoint_changes_nothing(void)
{
    static const char *const edits[][3] = {
        {"\"adam\"", "\"sgd\" ", "its method is \"sgd\", but the trainer's is \"adam\""},
        {"format\":\"1", "format\":\"4", "format version 4"},
        {"trainer.method", "trainer.xxxxxx", "holds no trainer's state"},
        {"random.seed", "random.xxxx", "holds no random state"},
        {"setting.beta1", "setting.xxxxx", "lacks equigrad.setting.beta1"},
        {"beta1\":\"0.9", "beta1\":\"1.9", "beta1 is 1.9, but must be"},
        {"beta1\":\"0.9", "beta1\":\"nan", "not a number"},
        {"steps\":\"5", "steps\":\"-", "not a whole number"},
        {"weight\":\"2.71", "weight\":\"-2.5", "the weight -2.5"},
        {"tensors\":\"6", "tensors\":\"7", "6 tensors of state, but was saved with 7"},
        {"moment2/words", "moment9/words",
         "\"trainer/moment9/words\" is the state of no parameter"},
        {"moment2/words", "moment2/birds", "the state of no parameter"},
        {"average/words\":{\"dtype\":\"F32\",\"shape\":[5,2]",
         "average/words\":{\"dtype\":\"F32\",\"shape\":[2,5]",
         "tensor \"trainer/average/words\" has shape {2,5}"},
    };
    struct run run = start(device, EG_ADAM, 2);
    configure(&run);
    train(&run, 1);
    struct bytes before = read_bytes(save(&run, "before"));
    for (size_t i = 0; i < COUNT(edits); i++) {
        const char *path = edited(VERSION_1, edits[i][0], edits[i][1]);
        CHECK_FAILS(eg_trainer_load(run.trainer, &run.random, path), EG_BAD_FILE, edits[i][2]);
    }
    CHECK(same_bytes(read_bytes(save(&run, "after")), before));
    end(&run);
}

static void the_average_must_not_be_in_use(void)
{
    struct run run = start(device, EG_ADAM, 2);
    CHECK_OK(eg_trainer_load(run.trainer, NULL, VERSION_1));
    CHECK_OK(eg_trainer_use_average(run.trainer, true));
    CHECK_FAILS(eg_trainer_save(run.trainer, NULL, scratch("a")), EG_INVALID_ARGUMENT, "in use");
    CHECK_FAILS(eg_trainer_load(run.trainer, NULL, VERSION_1), EG_INVALID_ARGUMENT, "in use");
    CHECK_OK(eg_model_save(run.model, scratch("a")));
    end(&run);
}

const struct test tests[] = {
    TEST(a_run_resumes_on_another_backend),
    TEST(frozen_parameters_stay_frozen),
    TEST(remainders_and_owed_decay_are_kept),
    TEST(pending_gradients_are_kept),
    TEST(a_long_dense_sum_resumes_to_the_bit),
    TEST(bad_dense_sums_are_refused),
    TEST(loading_drops_earlier_gradients),
    TEST(gradients_that_cannot_be_kept_are_refused),
    TEST(notes_must_agree),
    TEST(loading_forgets_later_state),
    TEST(a_checkpoint_loads_from_memory),
    TEST(a_model_takes_its_weights_from_a_checkpoint),
    TEST(version_1_loads_for_ever),
    TEST(each_version_continues_its_run),
    TEST(bad_pending_rows_are_refused),
    TEST(a_bad_checkpoint_changes_nothing),
    TEST(the_average_must_not_be_in_use),
    {0},
};
