/* Reaches each of an update's kernels with so little work that a simulator can run it. */
#include "scratch.h"
#include "support.h"

enum { LENGTH = 300, WIDTH = 3 };

/* The first update takes an average, and so covers the table. The second writes only its rows. */
static uint64_t train(eg_device *on, const float *values)
{
    eg_model *model;
    eg_trainer *trainer;
    eg_graph *own;
    eg_gradients *set = eg_default_gradients(on);
    CHECK_OK(eg_model_new(on, 1, &model));
    CHECK_OK(eg_graph_new(on, &own));
    eg_parameter *dense = eg_model_add(model, "dense", EG_SHAPE(LENGTH), eg_init_values(values));
    eg_parameter *table =
        eg_model_add_table(model, "t", 5, EG_SHAPE(WIDTH), eg_init_values(values));
    CHECK_OK(eg_trainer_new(model, EG_ADAM, &trainer));
    CHECK_OK(eg_trainer_set(trainer, EG_AVERAGE_PERIOD, 2));
    for (int step = 0; step < 2; step++) {
        CHECK_OK(eg_gradients_assign(set, dense, eg_input(own, EG_SHAPE(LENGTH), values + step)));
        CHECK_OK(eg_gradients_add_rows(set, table, INTS(3, step, 3), 3, values, (size_t)3 * WIDTH));
        CHECK_OK(eg_trainer_update(trainer));
    }
    CHECK(eg_trainer_norm(trainer) > eg_trainer_get(trainer, EG_CLIP_NORM));
    CHECK_OK(eg_gradients_add_rows(set, table, INTS(0), 1, FLOATS(1, NAN, 1), WIDTH));
    CHECK_FAILS(eg_trainer_update(trainer), EG_NOT_FINITE, "\"t\" holds a NaN");
    const uint64_t hash = hash_of(model);
    eg_graph_free(own);
    eg_trainer_free(trainer);
    eg_model_free(model);
    return hash;
}

static void a_clipped_update_has_the_bits_of_the_cpu(void)
{
    eg_device *cpu;
    CHECK_OK(eg_device_open(eg_device_type(device) == EG_FLOAT32 ? "cpu" : NULL, &cpu));
    const float *values = random_floats(LENGTH + 1, -2, 2);
    CHECK(train(device, values) == train(cpu, values));
    eg_device_close(cpu);
}

const struct test tests[] = {TEST(a_clipped_update_has_the_bits_of_the_cpu), {0}};
