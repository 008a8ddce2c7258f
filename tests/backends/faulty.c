/* A test-only backend: the CPU's kernels on one thread, with the fault that EQUIGRAD_TEST_FAULT
 * names, if any. It cuts lines into small blocks, so short ones reach every level of partials. */
#include "cpu/attention.h"
#include "cpu/host_memory.h"
#include "cpu/kernels.h"
#include "cpu/stored_product.h"
#include "loops/partition.h"

#include <math.h>

extern const struct cpu_kernels KERNELS;
static const struct product_resources resources = {&PRODUCTS, 1, NULL, &STORED_KERNELS,
                                                   &portable_integers};

enum fault {
    NONE,
    ULP,          /* cosh is one ULP off in the last element of a tail */
    SIGN,         /* tanh's gradient has the wrong sign */
    OVERWRITE,    /* adding a gradient to an equal one replaces it */
    TIE,          /* argmax marks the last maximum */
    CARRY,        /* a scan loses the carries that skip a block */
    OVERRUN,      /* asinh writes one element too many */
    STRAY,        /* the same, but only into an unaligned array, which is the caller's */
    UNWRITTEN,    /* acos leaves out its last element */
    NOT_A_NUMBER, /* atan's third element is a NaN */
    FUSED,        /* in a chain of three steps or more, the last element of a tail is one ULP off */
    LATE,         /* the same, but like a GPU it does not fuse a chain at first sight */
    DRIFT,        /* the first exponential of a softmax is 128 ULP off */
    LOST_TERM,    /* a product's first element lacks its last term, if that starts a block */
    UNBLOCKED,    /* a product's first element is one chain, however deep */
    REPLACE,      /* a scatter through indices overwrites where it should add */
    STUCK,        /* a gather that should run backwards stays in place */
    /* The rest are flaws, which the probe sees. */
    CONTRACT, /* a product that only the next step's addition reads is not rounded */
    FLUSH,    /* subnormal results are zero */
    FLUSH_AND_FUSED,
    FAULT_COUNT
};

static const char *const fault_names[FAULT_COUNT] = {
    "",          "ulp",       "sign",  "overwrite", "tie",   "carry",          "overrun",
    "stray",     "unwritten", "nan",   "fused",     "late",  "drift",          "term",
    "unblocked", "replace",   "stuck", "contract",  "flush", "flush and fused"};

static eg_status faulty_list(struct device_list *list, struct message *why)
{
    (void)why;
    list->entries[list->count++] = (struct device_entry){DEVICE_NAME, false};
    return EG_OK;
}

static eg_status faulty_open(int index, void **state, struct device_traits *traits,
                             struct message *why)
{
    (void)index;
    *traits = (struct device_traits){EG_FLOAT32, true, .max_buffer_bytes = host_memory_limit()};
    for (int i = 0; i < FAULT_COUNT; i++) {
        *state = (void *)&fault_names[i];
        if (strcmp(read_setting("EQUIGRAD_TEST_FAULT").text, fault_names[i]) == 0)
            return EG_OK;
    }
    return EXPLAIN(why, EG_INVALID_ARGUMENT, "unknown fault");
}

static void faulty_close(void *state)
{
    (void)state;
}

static int64_t small_blocks(void *state, enum command_kind kind, const struct axis_shape *lines)
{
    (void)state, (void)kind;
    return lines->length < 100 ? 2 : 256;
}

static enum fault fault_of(void *state)
{
    return (enum fault)((const char *const *)state - fault_names);
}

/* The other faults are planted in single steps. */
static bool faulty_fuses(void *state, const struct map *map)
{
    (void)map;
    return fault_of(state) == NONE || fault_of(state) == FUSED || fault_of(state) == CONTRACT ||
           fault_of(state) == FLUSH_AND_FUSED;
}

/* With room for an overrun, so that it harms nothing where nobody is watching. */
static eg_status roomy_allocate(void *state, size_t bytes, void **memory, struct message *why)
{
    return host_allocate(state, bytes + sizeof(float), memory, why);
}

static bool computes(const struct command *command, enum map_op op)
{
    return command->map.chain.steps[0].op == op;
}

/* Whether the command adds two equal arrays: a backend cannot tell accumulation from any other sum,
 * but random samples never do that. */
static bool adds_a_repeated_term(const struct command *command)
{
    const struct map *map = &command->map;
    const uint8_t *operands = map->chain.steps[0].operands;
    return computes(command, MAP_ADD) && !map->chain.constant_count && !map->chain.strided &&
           !memcmp(map->in[operands[0]], map->in[operands[1]],
                   (size_t)map->layout.count * sizeof(float));
}

static void flush(float *out, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        if (fpclassify(out[i]) == FP_SUBNORMAL)
            out[i] = copysignf(0, out[i]);
}

/* Only where all three operands are dense inputs. */
static void contract(const struct map *map, int step)
{
    const struct map_step *sum = &map->chain.steps[step], *product = sum - (step > 0);
    if (sum->op != MAP_ADD || product->op != MAP_MUL || product->flags || map->chain.strided ||
        sum->operands[0] != FIRST_RESULT + step - 1 ||
        (product->operands[0] | product->operands[1] | sum->operands[1]) >= MAP_INPUTS)
        return;
    const float *a = map->in[product->operands[0]], *b = map->in[product->operands[1]];
    const float *c = map->in[sum->operands[1]];
    for (int64_t i = 0; i < map->layout.count; i++)
        ((float *)map->out[step])[i] = fmaf(a[i], b[i], c[i]);
}

static void run_map(enum fault fault, const struct command *command, int64_t count)
{
    const struct chain *chain = &command->map.chain;
    float *out = command->map.out[chain->step_count - 1];
    if (fault == OVERWRITE && adds_a_repeated_term(command)) {
        memmove(out, command->map.in[0], (size_t)count * sizeof *out);
        return;
    }
    KERNELS.run(command, 0, fault == UNWRITTEN && computes(command, MAP_ACOS) ? count - 1 : count);
    if (!(chain->steps[chain->step_count - 1].flags & STORED))
        return;
    if ((fault == FUSED || fault == LATE || fault == FLUSH_AND_FUSED) && chain->step_count > 2 &&
        count % 8 != 0)
        out[count - 1] = nextafterf(out[count - 1], 0);
    if (fault == ULP && computes(command, MAP_COSH) && count > 8 && count % 8 != 0)
        out[count - 1] = nextafterf(out[count - 1], 0);
    if (fault == DRIFT && computes(command, MAP_EXP_GAP))
        out[0] *= 1 + 0x1p-16F;
    if (fault == NOT_A_NUMBER && computes(command, MAP_ATAN) && count > 2)
        out[2] = NAN;
    if ((fault == OVERRUN || (fault == STRAY && (uintptr_t)out % 16 != 0)) &&
        computes(command, MAP_ASINH))
        out[count] = 0;

    for (int64_t i = 0; fault == SIGN && computes(command, MAP_TANH_SLOPE) && i < count; i++)
        out[i] = -out[i];
    for (int step = 0; step < chain->step_count; step++) {
        if (chain->steps[step].flags & STORED && fault >= FLUSH)
            flush(command->map.out[step], count);
        if (chain->steps[step].flags & STORED && fault == CONTRACT)
            contract(&command->map, step);
    }
}

static void move_marks_to_last_tie(const struct axis_shape *lines, const float *in, float *out)
{
    for (int64_t line = 0; line < lines->outer * lines->inner; line++) {
        int64_t at = line / lines->inner * lines->length * lines->inner + line % lines->inner;
        for (int64_t i = 0, mark = -1; i < lines->length; i++, at += lines->inner) {
            if (mark >= 0 && in[at] == in[mark]) {
                out[mark] = 0;
                out[at] = 1;
            }
            mark = out[at] == 1 ? at : mark;
        }
    }
}

static struct product_needs faulty_product_needs(void *state, const struct command *command)
{
    (void)state;
    return product_needs(&resources, command);
}

static int64_t faulty_attention_scratch(void *state, const struct command *command)
{
    (void)state;
    return attention_scratch(1, command);
}

static void spoil_product(enum fault fault, const struct command *command)
{
    const struct product_layout *layout = &command->product;
    const float *a = input_of(command, 0), *b = input_of(command, 1);
    bool loses_term = fault == LOST_TERM && layout->depth % PRODUCT_BLOCK == 1;
    if (layout->depth <= PRODUCT_BLOCK || (!loses_term && fault != UNBLOCKED))
        return;
    float sum = 0;
    for (int64_t k = 0; k < layout->depth - loses_term; k++)
        sum = fmaf(a[k * layout->a.along], b[k * layout->b.along], sum);
    *(float *)command->out = sum;
}

static eg_status faulty_run(void *state, const struct command *command, struct message *why)
{
    (void)why;
    enum fault fault = fault_of(state);
    struct command replacing;
    if (fault == REPLACE && command->kind == COMMAND_SCATTER && command->in[1].memory) {
        replacing = *command;
        replacing.move.layout.adds = 0;
        command = &replacing;
    }
    if (fault == STUCK && command->kind == COMMAND_GATHER && command->move.whole.steps[0] < 0) {
        replacing = *command;
        replacing.move.whole.steps[0] = 0;
        command = &replacing;
    }
    if (command->kind == COMMAND_MAP)
        run_map(fault, command, command->map.layout.count);
    else if (is_product(command))
        product_run(&resources, command);
    else if (command->kind == COMMAND_CONVOLVE)
        KERNELS.convolve(command, 1, NULL);
    else if (is_attention(command->kind))
        attention_run(&ATTENTION, 1, NULL, command);
    else if (fault != CARRY || command->kind != COMMAND_TREE)
        KERNELS.run(command, 0, count_tasks(command, CORE_TILE));
    if (command->kind == COMMAND_PRODUCT)
        spoil_product(fault, command);
    if (fault == TIE && command->kind == COMMAND_ARGMAX)
        move_marks_to_last_tie(&command->line.lines, input_of(command, 0), command->out);
    return EG_OK;
}

const struct backend eg_backend_module = {
    .contract = BACKEND_CONTRACT,
    .list = faulty_list,
    .open = faulty_open,
    .close = faulty_close,
    .allocate = roomy_allocate,
    .release = host_release,
    .choose_block = small_blocks,
    .fuses = faulty_fuses,
    .product_needs = faulty_product_needs,
    .attention_scratch = faulty_attention_scratch,
    .run = faulty_run,
};
