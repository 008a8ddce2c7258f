/* The kernel that the cheap primitives share has the CPU's bits, and gives way to their own. */
#include "device/device.h"

#include "gpu/any_op.h"
#include "support.h"

static const float edges[] = {0.0F,  -0.0F,   1,        -1,        2.5F, -0.75F, 0x1p-140F,
                              3e38F, -1e-30F, INFINITY, -INFINITY, NAN,  7};
enum { EDGES = COUNT(edges), PAIRS = EDGES * EDGES };

enum form { DENSE, BROADCAST, CONSTANT_FIRST, CONSTANT_SECOND, REPEATED, FORMS };

/* The first input has every edge EDGES times in a row, and the second has them in turn. */
static struct command describe(enum map_op op, enum form form, void *const memory[3])
{
    struct command command = {COMMAND_MAP,
                              .map = {{2, 0, 1, .steps = {{(uint8_t)op, {0, 1}, STORED}}},
                                      {PAIRS, {-0.75F}},
                                      {memory[0], memory[1]},
                                      .out = {memory[2]}}};
    struct chain *chain = &command.map.chain;
    if (form == BROADCAST) {
        chain->strided = 3;
        command.map.strides[0] = (struct strides){0, 2, {{EDGES, 0}, {EDGES, EDGES}}};
        command.map.strides[1] = (struct strides){EDGES - 1, 2, {{EDGES, -1}, {EDGES, 0}}};
    }
    if (form >= CONSTANT_FIRST || map_op_operands(op) == 1) {
        chain->input_count = 1;
        chain->strided &= 1;
        chain->steps[0].operands[1] = 0;
    }
    if ((form == CONSTANT_FIRST || form == CONSTANT_SECOND) && map_op_operands(op) == 2) {
        chain->constant_count = 1;
        chain->steps[0].operands[form == CONSTANT_SECOND] = FIRST_CONSTANT;
    }
    return command;
}

static void every_op_has_the_bits_of_the_cpu_in_every_form(void)
{
    _Alignas(64) float first[PAIRS], second[PAIRS], want[PAIRS], got[PAIRS];
    for (int i = 0; i < PAIRS; i++) {
        first[i] = edges[i / EDGES];
        second[i] = edges[i % EDGES];
    }
    eg_device *cpu;
    const struct backend *backend = device->backend;
    void *host[] = {first, second, want}, *memory[3], *state = device->state;
    struct message why;
    CHECK_OK(eg_device_open("cpu", &cpu));
    for (int i = 0; i < 3; i++)
        CHECK(backend->allocate(state, sizeof got, &memory[i], &why) == EG_OK &&
              (i == 2 || backend->upload(state, memory[i], 0, host[i], sizeof got, &why) == EG_OK));

    const uint64_t compilations = eg_device_counter(device, EG_COMPILATIONS);
    for (enum map_op op = 0; op < MAP_OP_COUNT; op++) {
        for (enum form form = 0; form < FORMS && is_shared_op(op); form++) {
            const struct command ours = describe(op, form, memory), its = describe(op, form, host);
            const bool is_right =
                cpu->backend->run(cpu->state, &its, &why) == EG_OK &&
                backend->run(state, &ours, &why) == EG_OK &&
                backend->download(state, memory[2], 0, got, sizeof got, &why) == EG_OK &&
                same_floats(got, want, PAIRS);
            CHECK_TEXT(is_right ? "" : map_op_name(op), "");
        }
    }
    CHECK(eg_device_counter(device, EG_COMPILATIONS) - compilations <= 1);
    for (int i = 0; i < 3; i++)
        backend->release(state, memory[i]);
    eg_device_close(cpu);
}

static uint64_t compilations_after_negating(eg_device *of, eg_graph *on, int count)
{
    const eg_expr ones = eg_input(on, EG_SHAPE(count), random_floats((size_t)count, 1, 1));
    CHECK(value_of(eg_neg(ones))[count - 1] == -1);
    return eg_device_counter(of, EG_COMPILATIONS);
}

static void a_primitive_earns_a_kernel_of_its_own(void)
{
    CHECK(setenv("EQUIGRAD_CACHE_DIR", "/dev/null/cache", 1) == 0);
    eg_device *fresh;
    eg_graph *own;
    CHECK_OK(eg_device_open(NULL, &fresh));
    CHECK_OK(eg_graph_new(fresh, &own));
    CHECK(compilations_after_negating(fresh, own, 1) == 1);
    CHECK(value_of(eg_abs(eg_input(own, EG_SCALAR, FLOATS(-2))))[0] == 2);
    CHECK(compilations_after_negating(fresh, own, 1 << 21) == 1);
    CHECK(compilations_after_negating(fresh, own, 1 << 21) == 2);
    CHECK(compilations_after_negating(fresh, own, 1) == 2);
    eg_graph_free(own);
    eg_device_close(fresh);
}

const struct test tests[] = {TEST(every_op_has_the_bits_of_the_cpu_in_every_form),
                             TEST(a_primitive_earns_a_kernel_of_its_own),
                             {0}};
