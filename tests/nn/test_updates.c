/* An update's commands: many parameters to a launch, sparse gradients on the device, and the norm.
 */
#include "scratch.h"
#include "support.h"

/* More parameters and tables than one command holds, of sizes around its tasks. */
enum { PARAMETERS = 48, ENTRIES = 5, LOOKUPS = 4, STEPS = 3 };
static const int64_t sizes[] = {1, 700, 8200, 300, 2049, 64, 17};

static bool is_table(int i)
{
    return i % 3 == 1;
}

static int64_t size_of(int i)
{
    return i < (int)COUNT(sizes) ? sizes[i] : i;
}

/* Each parameter is in a nested model of its own. */
static eg_model *new_model(eg_device *on, eg_model **parts)
{
    eg_model *model;
    CHECK_OK(eg_model_new(on, 1, &model));
    for (int i = 0; i < PARAMETERS; i++) {
        eg_model *part = parts[i] = eg_model_nest(model, NULL);
        const eg_shape shape = EG_SHAPE(size_of(i));
        (void)(is_table(i) ? eg_model_add_table(part, "w", ENTRIES, shape, eg_init_constant(1))
                           : eg_model_add(part, "w", shape, eg_init_constant(1)));
    }
    CHECK_OK(eg_model_status(model));
    return model;
}

/* Every fifth parameter goes without a gradient. */
static void add_gradients(eg_model *model, int step)
{
    static float values[LOOKUPS * 8200];
    eg_device *on = eg_model_device(model);
    eg_graph *own;
    CHECK_OK(eg_graph_new(on, &own));
    for (int i = 0; i < PARAMETERS; i++) {
        eg_parameter *parameter = eg_model_parameter(model, (size_t)i);
        const size_t count = (size_t)size_of(i) * (is_table(i) ? LOOKUPS : 1);
        int32_t entries[LOOKUPS];
        for (int k = 0; k < LOOKUPS; k++)
            entries[k] = (k * k + step * 7 + i) % ENTRIES;
        for (size_t k = 0; k < count; k++)
            values[k] = (float)((int)(k * 37 % 101) - 50 + step + i) / 77;
        if ((i + step) % 5 == 0)
            continue;
        CHECK_OK(is_table(i) ? eg_gradients_add_rows(eg_default_gradients(on), parameter, entries,
                                                     LOOKUPS, values, count)
                             : eg_gradients_assign(eg_default_gradients(on), parameter,
                                                   eg_input(own, EG_SHAPE(count), values)));
    }
    eg_graph_free(own);
}

enum way { AT_ONCE, PIECEWISE, ONE_BY_ONE };

struct recipe {
    eg_method method;
    double clip_norm, weight_decay, average_period;
};

/* Returns a hash of the weights, and of their averages if it takes those. */
static uint64_t train(eg_device *on, struct recipe recipe, enum way way)
{
    eg_model *parts[PARAMETERS], *model = new_model(on, parts);
    eg_trainer *trainers[PARAMETERS];
    const int count = way == ONE_BY_ONE ? PARAMETERS : 1;
    for (int i = 0; i < count; i++) {
        CHECK_OK(eg_trainer_new(way == ONE_BY_ONE ? parts[i] : model, recipe.method, &trainers[i]));
        CHECK_OK(eg_trainer_set(trainers[i], EG_CLIP_NORM, recipe.clip_norm));
        CHECK_OK(eg_trainer_set(trainers[i], EG_WEIGHT_DECAY, recipe.weight_decay));
        CHECK_OK(eg_trainer_set(trainers[i], EG_AVERAGE_PERIOD, recipe.average_period));
        CHECK_OK(eg_trainer_set_piecewise(trainers[i], way == PIECEWISE));
    }
    for (int step = 0; step < STEPS; step++) {
        add_gradients(model, step);
        eg_parameter_freeze(eg_model_parameter(model, 2), step > 0);
        for (int i = 0; i < count; i++)
            CHECK_OK(eg_trainer_update(trainers[i]));
    }
    eg_gradients_clear(eg_default_gradients(on));
    const uint64_t weights = hash_of(model);
    for (int i = 0; i < count && recipe.average_period > 0; i++)
        CHECK_OK(eg_trainer_use_average(trainers[i], true));
    const uint64_t averages = hash_of(model);
    for (int i = 0; i < count; i++)
        eg_trainer_free(trainers[i]);
    eg_model_free(model);
    return weights + 2 * averages;
}

static const struct recipe recipes[] = {{EG_ADAM, 0, 0, 0},
                                        {EG_MOMENTUM, 0, 0.01, 0},
                                        {EG_AMSGRAD, 0, 1e-7, 2},
                                        {EG_ADAGRAD, 0, 0, 2},
                                        {EG_ADADELTA, 0, 1e-3, 0}};

static void a_parameter_has_the_same_bits_in_any_company_and_in_place(void)
{
    for (size_t i = 0; i < COUNT(recipes); i++) {
        const uint64_t want = train(device, recipes[i], AT_ONCE);
        CHECK(train(device, recipes[i], PIECEWISE) == want);
        CHECK(i > 0 || train(device, recipes[i], ONE_BY_ONE) == want);
    }
}

static void clipped_updates_have_the_bits_of_the_portable_cpu(void)
{
    eg_device *cpu;
    if (eg_device_type(device) != EG_FLOAT32 || eg_device_open("cpu:portable", &cpu) != EG_OK)
        CHECK_OK(eg_device_open(NULL, &cpu));
    for (size_t i = 0; i < COUNT(recipes); i++) {
        struct recipe recipe = recipes[i];
        recipe.clip_norm = 3;
        CHECK(train(device, recipe, AT_ONCE) == train(cpu, recipe, AT_ONCE));
    }
    eg_device_close(cpu);
}

static void an_update_takes_few_launches_and_one_wait(void)
{
    eg_model *model = empty_model();
    eg_trainer *trainer;
    CHECK_OK(eg_trainer_new(model, EG_ADAM, &trainer));
    eg_parameter *table = eg_model_add_table(model, NULL, 1000, EG_SHAPE(2), eg_init_constant(1));
    for (int i = 0; i < 6; i++)
        (void)eg_model_add(model, NULL, EG_SHAPE(2), eg_init_constant(1));
    const eg_counter counters[] = {EG_COMMANDS, EG_TRANSFERS, EG_WAITS};
    uint64_t counts[COUNT(counters)];
    for (int step = 0; step < 2; step++) {
        eg_graph_clear(graph);
        CHECK_OK(eg_gradients_add_rows(eg_default_gradients(device), table, INTS(7, 7), 2,
                                       FLOATS(1, 2, 3, 4), 4));
        for (size_t i = 1; i < eg_model_parameter_count(model); i++)
            CHECK_OK(eg_gradients_assign(eg_default_gradients(device), eg_model_parameter(model, i),
                                         VECTOR(1, 2)));
        for (size_t i = 0; i < COUNT(counters); i++)
            counts[i] = eg_device_counter(device, counters[i]);
        CHECK_OK(eg_trainer_update(trainer));
        for (size_t i = 0; i < COUNT(counters); i++)
            counts[i] = eg_device_counter(device, counters[i]) - counts[i];
    }
    /* A sort, the entries' sums, the squares, the norm and the update. */
    CHECK(counts[0] == 5 && counts[1] <= 1 && counts[2] <= 1);
    eg_trainer_free(trainer);
}

/* The host's way of coalescing is the oracle. A few passes leave their lookups as they are, and
 * many leave sums and carries. */
static void long_sums_of_rows_keep_their_order_and_their_compensation(void)
{
    enum { ROWS = 3, WIDTH = 19, TERMS = 1400 };
    for (size_t passes = 2; passes < 100; passes += 68) {
        eg_model *model = empty_model();
        eg_gradients *set = eg_default_gradients(device);
        eg_parameter *table =
            eg_model_add_table(model, NULL, ROWS, EG_SHAPE(WIDTH), eg_init_constant(0));
        const size_t each = TERMS / passes;
        int32_t entries[TERMS];
        for (size_t i = 0; i < each; i++)
            entries[i] = i < ROWS ? (int32_t)i : i % 4 ? 2 : 1;
        for (size_t pass = 0; pass < passes; pass++)
            CHECK_OK(eg_gradients_add_rows(set, table, entries, each,
                                           random_floats(each * WIDTH, 0, 1), each * WIDTH));
        eg_expr read;
        const eg_expr rows = eg_use_gradient_rows(graph, set, table, &read);
        const float *want = value_of(eg_neg(rows));
        CHECK(has_value(eg_neg(eg_use_gradient(graph, set, table)), want, (size_t)ROWS * WIDTH));

        eg_trainer *trainer;
        CHECK_OK(eg_trainer_new(model, EG_SGD, &trainer));
        CHECK_OK(eg_trainer_set(trainer, EG_RATE, 1));
        CHECK_OK(eg_trainer_set(trainer, EG_CLIP_NORM, 0));
        CHECK_OK(eg_trainer_update(trainer));
        CHECK(has_value(eg_use(graph, table), want, (size_t)ROWS * WIDTH));
        eg_trainer_free(trainer);
    }
}

static void the_norm_joins_blocks_of_any_size_and_names_the_first_culprit(void)
{
    enum { LENGTH = 20000 };
    eg_model *model = empty_model();
    eg_gradients *set = eg_default_gradients(device);
    eg_parameter *table = eg_model_add_table(model, "table", 9, EG_SHAPE(1), eg_init_constant(0));
    eg_parameter *dense = eg_model_add(model, "dense", EG_SHAPE(LENGTH), eg_init_constant(0));
    eg_trainer *trainer;
    CHECK_OK(eg_trainer_new(model, EG_SGD, &trainer));
    const float scales[] = {1e-41F, 3e-16F, 1, 2e17F, 1e36F};
    float *values = NULL;
    for (size_t s = 0; s < COUNT(scales); s++) {
        values = random_floats(LENGTH, 0, 1);
        const float row = 70 * scales[s];
        double squares = 4.0 * row * row;
        for (int i = 0; i < LENGTH; i++) {
            values[i] *= scales[s] * (i < LENGTH / 2 ? 0.01F : 1);
            squares += (double)values[i] * values[i];
        }
        CHECK_OK(eg_gradients_add_rows(set, table, INTS(4, 4), 2, FLOATS(row, row), 2));
        CHECK_OK(eg_gradients_assign(set, dense, eg_input(graph, EG_SHAPE(LENGTH), values)));
        CHECK_OK(eg_trainer_update(trainer));
        CHECK(fabs(eg_trainer_norm(trainer) / sqrt(squares) - 1) < 2e-7);
    }

    values[0] = INFINITY;
    values[LENGTH - 1] = NAN;
    CHECK_OK(eg_gradients_assign(set, dense, eg_input(graph, EG_SHAPE(LENGTH), values)));
    CHECK_FAILS(eg_trainer_update(trainer), EG_NOT_FINITE, "\"dense\" holds a NaN");
    CHECK_OK(eg_gradients_add_rows(set, table, INTS(4), 1, FLOATS(-INFINITY), 1));
    CHECK_FAILS(eg_trainer_update(trainer), EG_NOT_FINITE, "\"table\" holds an infinity");
    eg_gradients_clear(set);
    eg_trainer_free(trainer);
}

static void a_piecewise_update_takes_no_second_copy(void)
{
    enum { LENGTH = 1 << 16 };
    eg_model *model = empty_model();
    eg_parameter *weights = eg_model_add(model, NULL, EG_SHAPE(LENGTH), eg_init_constant(1));
    eg_trainer *trainer;
    CHECK_OK(eg_trainer_new(model, EG_SGD, &trainer));
    CHECK_OK(eg_trainer_set(trainer, EG_WEIGHT_DECAY, 0.5));
    CHECK_OK(eg_trainer_set_piecewise(trainer, true));
    eg_device_trim(device);
    const uint64_t before = eg_device_counter(device, EG_BYTES_HELD);
    CHECK_OK(eg_trainer_update(trainer));
    CHECK(eg_device_counter(device, EG_BYTES_HELD) < before + LENGTH);

    eg_expr held = eg_use(graph, weights);
    CHECK_OK(eg_eval(&held, 1));
    CHECK_OK(eg_trainer_update(trainer));
    CHECK(value_of(held)[0] == 0.5F && value_of(eg_use(graph, weights))[LENGTH - 1] == 0.25F);
    eg_trainer_free(trainer);
}

const struct test tests[] = {
    TEST(a_parameter_has_the_same_bits_in_any_company_and_in_place),
    TEST(clipped_updates_have_the_bits_of_the_portable_cpu),
    TEST(an_update_takes_few_launches_and_one_wait),
    TEST(long_sums_of_rows_keep_their_order_and_their_compensation),
    TEST(the_norm_joins_blocks_of_any_size_and_names_the_first_culprit),
    TEST(a_piecewise_update_takes_no_second_copy),
    {0},
};
