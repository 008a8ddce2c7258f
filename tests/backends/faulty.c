/* A test-only backend: the CPU's kernels on one thread, with the fault that EQUIGRAD_TEST_FAULT
 * names, if any. It cuts lines into small blocks, so short ones reach every level of summary. */
#include "cpu/host_memory.h"
#include "cpu/kernels.h"
#include "loops/partition.h"

#include <math.h>

cpu_kernel RUN;

enum fault { NONE, ULP, FLUSH, CARRY, UNWRITTEN, FAULT_COUNT };
static const char *const fault_names[FAULT_COUNT] = {"", "ulp", "flush", "carry", "unwritten"};

static eg_status faulty_list(struct device_list *list, struct message *why)
{
    (void)why;
    list->entries[list->count++] = (struct device_entry){DEVICE_NAME, false};
    return EG_OK;
}

static eg_status faulty_open(int index, void **state, struct device_traits *traits,
                             struct message *why)
{
    static enum fault faults[FAULT_COUNT] = {NONE, ULP, FLUSH, CARRY, UNWRITTEN};
    (void)index;
    *traits = (struct device_traits){EG_FLOAT32, true, .max_buffer_bytes = host_memory_limit()};
    for (int i = 0; i < FAULT_COUNT; i++) {
        *state = &faults[i];
        if (strcmp(read_setting("EQUIGRAD_TEST_FAULT").text, fault_names[i]) == 0)
            return EG_OK;
    }
    return EXPLAIN(why, EG_INVALID_ARGUMENT, "unknown fault");
}

static void faulty_close(void *state)
{
    (void)state;
}

static int64_t small_blocks(void *state, enum command_kind kind, const struct lines *lines)
{
    (void)state, (void)kind;
    return lines->length < 100 ? 2 : 256;
}

static eg_status faulty_run(void *state, const struct command *command, struct message *why)
{
    (void)why;
    enum fault fault = *(enum fault *)state;
    bool is_map = command->kind == COMMAND_MAP, is_cosh = is_map && command->op == MAP_COSH;
    int64_t count = is_map ? command->map.count : count_units(command, CORE_TILE);
    if (fault != CARRY || command->kind != COMMAND_TREE)
        RUN(command, 0, fault == UNWRITTEN && is_cosh ? count - 1 : count);

    float *out = command->out;
    if (fault == ULP && is_cosh && count == 17)
        out[count - 1] = nextafterf(out[count - 1], 0);
    for (int64_t i = 0; fault == FLUSH && is_map && i < count; i++)
        if (fpclassify(out[i]) == FP_SUBNORMAL)
            out[i] = copysignf(0, out[i]);
    return EG_OK;
}

const struct backend eg_backend_module = {
    .contract = BACKEND_CONTRACT,
    .list = faulty_list,
    .open = faulty_open,
    .close = faulty_close,
    .allocate = host_allocate,
    .release = host_release,
    .choose_block = small_blocks,
    .run = faulty_run,
};
