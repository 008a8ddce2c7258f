/* Whole training runs: their bits, and their memory. */
#include "support.h"

enum { WORDS = 50, CLASSES = 7, BATCH = 8 };

struct run {
    eg_graph *graph;
    eg_model *model;
    eg_trainer *trainer;
    eg_parameter *words, *hidden, *output;
    eg_random random;
    float loss;
};

static struct run start(eg_graph *on, eg_device *its_device, int64_t width)
{
    struct run run = {on, .random = {.seed = 3}};
    CHECK_OK(eg_model_new(its_device, 11, &run.model));
    run.words =
        eg_model_add_table(run.model, "words", WORDS, EG_SHAPE(width), eg_init_normal(0, 1));
    run.hidden = eg_model_add(run.model, "hidden", EG_SHAPE(width, width), eg_init_glorot(1));
    run.output = eg_model_add(run.model, "output", EG_SHAPE(CLASSES, width), eg_init_glorot(1));
    CHECK_OK(eg_trainer_new(run.model, EG_ADAM, &run.trainer));
    return run;
}

/* Learns each word's remainder. */
static bool train(struct run *run, int steps)
{
    for (; steps > 0; steps--) {
        int32_t words[BATCH], labels[BATCH];
        for (int i = 0; i < BATCH; i++) {
            words[i] = (int32_t)((eg_trainer_steps(run->trainer) * 31 + (uint64_t)(i * i)) % WORDS);
            labels[i] = words[i] % CLASSES;
        }
        eg_graph *on = run->graph;
        const eg_shape batch = eg_batched(EG_SCALAR, BATCH);
        eg_graph_clear(on);
        eg_expr x = eg_lookup(run->words, eg_input_indices(on, batch, words));
        x = eg_tanh(eg_matmul(eg_use(on, run->hidden), x));
        x = eg_dropout(x, 0.25F, EG_NO_AXES, &run->random);
        x = eg_matmul(eg_use(on, run->output), x);
        eg_expr loss =
            eg_mean(eg_cross_entropy(x, eg_input_indices(on, batch, labels)), EG_ALL_AXES);
        if (!is_ok(eg_backward(loss)) || !is_ok(eg_trainer_update(run->trainer)) ||
            (steps == 1 && !is_ok(eg_read(loss, &run->loss, 1))))
            return false;
    }
    return true;
}

static uint64_t finish(struct run *run)
{
    uint64_t hash = 0;
    CHECK_OK(eg_model_hash(run->model, &hash));
    eg_trainer_free(run->trainer);
    eg_model_free(run->model);
    return hash;
}

static bool is_emulated(void)
{
    return strstr(eg_device_name(device), "emulator") != NULL;
}

/* Wide enough for a second thread to join in. */
static void training_gives_the_same_weights_everywhere(void)
{
    const int steps = is_emulated() ? 10 : 200, width = is_emulated() ? 24 : 260;
    struct run own = start(graph, device, width);
    CHECK(train(&own, steps));
    CHECK(is_emulated() || own.loss < 0.1F);
    const uint64_t hash = finish(&own);
    for (int threads = 1; threads <= 2; threads++) {
        eg_device *cpu;
        eg_graph *on;
        CHECK_OK(open_with("EQUIGRAD_THREADS", threads == 1 ? "1" : "2", "cpu", &cpu));
        CHECK_OK(eg_graph_new(cpu, &on));
        struct run other = start(on, cpu, width);
        CHECK(train(&other, steps));
        CHECK(finish(&other) == hash);
        eg_graph_free(on);
        eg_device_close(cpu);
    }
}

static void memory_stays_flat(void)
{
    const bool is_cpu = strncmp(eg_device_name(device), "cpu", 3) == 0;
    struct run run = start(graph, device, 24);
    CHECK(train(&run, 100)); /* by when a GPU has compiled the chains that it fuses */
    const uint64_t held = eg_device_counter(device, EG_BYTES_HELD);
    CHECK(train(&run, is_cpu ? 10000 : 50));
    CHECK(eg_device_counter(device, EG_BYTES_HELD) == held);
    (void)finish(&run);
}

static void a_piecewise_update_has_the_same_bits_in_less_memory(void)
{
    enum { PARAMETERS = 6, SIZE = 1 << 16 };
    uint64_t hashes[2], held[2];
    for (int is_piecewise = 0; is_piecewise < 2; is_piecewise++) {
        eg_device *fresh;
        eg_graph *on;
        CHECK_OK(eg_device_open("cpu", &fresh));
        CHECK_OK(eg_graph_new(fresh, &on));
        struct run run = start(on, fresh, 24);
        for (int i = 0; i < PARAMETERS; i++)
            eg_model_add(run.model, NULL, EG_SHAPE(SIZE), eg_init_normal(0, 1));
        CHECK_OK(eg_trainer_set(run.trainer, EG_WEIGHT_DECAY, 0.01));
        CHECK_OK(eg_trainer_set(run.trainer, EG_AVERAGE_PERIOD, 1));
        CHECK_OK(eg_trainer_set_piecewise(run.trainer, is_piecewise));
        CHECK(train(&run, 2));
        eg_parameter_freeze(run.hidden, true);
        CHECK(train(&run, 2));
        held[is_piecewise] = eg_device_counter(fresh, EG_BYTES_HELD);
        CHECK_OK(eg_trainer_use_average(run.trainer, true));
        hashes[is_piecewise] = finish(&run);
        eg_graph_free(on);
        eg_device_close(fresh);
    }
    CHECK(hashes[1] == hashes[0]);
    /* Each parameter has two moments and an average, and only a whole update copies its weights. */
    const size_t weights = sizeof(float) * PARAMETERS * SIZE;
    CHECK(held[1] < 4 * weights + weights / 4 && held[0] > 5 * weights);
}

static void inference_frees_intermediates_as_it_goes(void)
{
    enum { WIDTH = 16, ITEMS = 256, LAYERS = 40, BYTES = sizeof(float) * WIDTH * ITEMS };
    eg_device *fresh;
    eg_graph *on;
    CHECK_OK(eg_device_open(NULL, &fresh));
    CHECK_OK(eg_graph_new(fresh, &on));
    eg_expr w = eg_constant(on, EG_SHAPE(WIDTH, WIDTH), 1.0F / WIDTH);
    eg_expr x = eg_constant(on, eg_batched(EG_SHAPE(WIDTH), ITEMS), 1);
    for (int layer = 0; layer < LAYERS; layer++)
        x = eg_relu(eg_matmul(w, x));
    CHECK(*value_of(x) == 1);
    CHECK(eg_device_counter(fresh, EG_BYTES_HELD) < UINT64_C(8) * BYTES);
    eg_graph_free(on);
    eg_device_close(fresh);
}

const struct test tests[] = {TEST(training_gives_the_same_weights_everywhere),
                             TEST(memory_stays_flat),
                             TEST(a_piecewise_update_has_the_same_bits_in_less_memory),
                             TEST(inference_frees_intermediates_as_it_goes),
                             {0}};
