/* The fuzzer knows of an op only what its record says. It proposes steps at random, and keeps those
 * that the library accepts and, in an ordinary graph, whose values stay moderate. */
#include "fuzz.h"

#include "samples.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_ELEMENTS = 1 << 19,
    GRADIENT_STEPS = 12, /* room for them */
    MODERATE = 1000
};

struct fuzzer {
    struct random random;
    struct subject *oracle;
    struct trial trial;
    const struct op_record *ops[OP_COUNT];
    size_t op_count;
    bool is_ordinary; /* else special values are strewn about */
    bool is_chain;    /* long and elementwise, as fusion likes it */
};

static int pick(struct fuzzer *fuzzer, int count)
{
    return (int)random_below(&fuzzer->random, (size_t)count);
}

static bool by_chance(struct fuzzer *fuzzer, size_t odds)
{
    return one_in(&fuzzer->random, odds);
}

static eg_shape shape_of(const struct fuzzer *fuzzer, int step)
{
    return eg_shape_of(fuzzer->oracle->exprs[step]);
}

/* Mostly small. Some have an axis at a boundary, and a few are shared between cores. */
static eg_shape random_shape(struct fuzzer *fuzzer)
{
    eg_shape shape = {.rank = pick(fuzzer, by_chance(fuzzer, 8) ? EG_MAX_RANK + 1 : 4), .batch = 1};
    if (by_chance(fuzzer, 3))
        shape.batch = by_chance(fuzzer, 20) ? 0 : 2 + pick(fuzzer, 3);
    for (int axis = 0; axis < shape.rank; axis++)
        shape.sizes[axis] = by_chance(fuzzer, 60) ? 0 : 1 + pick(fuzzer, shape.rank > 3 ? 2 : 5);
    if (shape.rank == 0 || eg_shape_count(shape) == 0 || !by_chance(fuzzer, 3))
        return shape;

    int64_t *size = &shape.sizes[pick(fuzzer, shape.rank)];
    *size = 1;
    int64_t others = (int64_t)eg_shape_count(shape);
    if (by_chance(fuzzer, 16))
        *size = MOST_ELEMENTS / 2 / others + 1 + pick(fuzzer, 64);
    else
        *size = random_boundary(&fuzzer->random, MOST_ELEMENTS / 16 / others);
    return shape;
}

/* One that stretches to `shape`, or now and then one to which it stretches. */
static eg_shape related_shape(struct fuzzer *fuzzer, eg_shape shape)
{
    if (by_chance(fuzzer, 2))
        return shape;
    int dropped = by_chance(fuzzer, 2) ? pick(fuzzer, shape.rank + 1) : 0;
    eg_shape related = eg_shape_from(shape.rank - dropped, shape.sizes + dropped);
    for (int axis = -1; axis < related.rank; axis++) {
        int64_t *size = axis < 0 ? &related.batch : &related.sizes[axis];
        int64_t whole = axis < 0 ? shape.batch : *size;
        *size = !by_chance(fuzzer, 3) ? whole : whole == 1 ? 2 + pick(fuzzer, 2) : 1;
    }
    return related;
}

static float random_value(struct fuzzer *fuzzer, float low, float high)
{
    if (!fuzzer->is_ordinary && by_chance(fuzzer, 8))
        return random_special(&fuzzer->random);
    return random_between(&fuzzer->random, low, high);
}

static int add_input(struct fuzzer *fuzzer, eg_shape shape, float low, float high)
{
    int index = trial_add_input(&fuzzer->trial);
    struct tensor *tensor = &fuzzer->trial.steps[index].tensor;
    bool has_ties = by_chance(fuzzer, 5);
    tensor_resize(tensor, shape);
    for (size_t i = 0; i < tensor->count; i++) {
        float value = random_value(fuzzer, low, high);
        tensor->data[i] = has_ties ? truncf(2 * value) / 2 : value;
    }
    (void)subject_build_step(fuzzer->oracle, &fuzzer->trial, index);
    return index;
}

static int random_axis(struct fuzzer *fuzzer, int dim, int rank)
{
    return dim == rank ? EG_BATCH_AXIS : by_chance(fuzzer, 2) ? dim : dim - rank;
}

static struct attributes random_attributes(struct fuzzer *fuzzer, int rank)
{
    struct attributes attributes = {.c = random_value(fuzzer, -2, 2)};
    attributes.gradient = by_chance(fuzzer, 4) ? EG_ZERO_GRADIENT : EG_STRAIGHT_THROUGH;
    attributes.axis = random_axis(fuzzer, pick(fuzzer, rank + 1), rank);
    for (int dim = 0; dim <= rank; dim++)
        if (by_chance(fuzzer, 2))
            attributes.axes.list[attributes.axes.count++] = random_axis(fuzzer, dim, rank);
    return attributes;
}

static bool is_moderate(eg_expr x)
{
    size_t count = eg_count_of(x);
    double *values = must_resize(NULL, count, sizeof *values);
    bool is_so = eg_eval(&x, 1) == EG_OK && eg_read_double(x, values, count) == EG_OK;
    for (size_t i = 0; i < count && is_so; i++)
        is_so = fabs(values[i]) <= MODERATE;
    free(values);
    return is_so;
}

/* The first argument tends to be the latest step, which makes chains. Any other tends to be an
 * earlier one, which makes diamonds and shared operands. */
static int choose_argument(struct fuzzer *fuzzer, const struct op_record *op, int which, int known)
{
    if (fuzzer->trial.count == 0)
        return add_input(fuzzer, random_shape(fuzzer), op->low, op->high);
    if (known == 0 || by_chance(fuzzer, which == 0 ? 16 : 3))
        return add_input(fuzzer, related_shape(fuzzer, shape_of(fuzzer, known ? known - 1 : 0)),
                         op->low, op->high);
    return which == 0 && !by_chance(fuzzer, fuzzer->is_chain ? 8 : 3) ? known - 1
                                                                      : pick(fuzzer, known);
}

/* Most ops are pointwise, but the others give a graph its shape, so they get more turns. */
static const struct op_record *choose_op(struct fuzzer *fuzzer)
{
    const struct op_record *op;
    int draws = 2 + !fuzzer->is_chain;
    do
        op = fuzzer->ops[random_below(&fuzzer->random, fuzzer->op_count)];
    while (op_is_pointwise(op) && --draws > 0);
    return op;
}

static bool try_call(struct fuzzer *fuzzer)
{
    struct trial *trial = &fuzzer->trial;
    int known = trial->count;
    struct step call = {CALL, .op = choose_op(fuzzer)};
    if (fuzzer->is_chain && known > 0 && op_takes(call.op, TAKES_AXIS | TAKES_AXES))
        return false;
    for (int i = 0; i < op_arity(call.op); i++)
        call.arguments[i] = choose_argument(fuzzer, call.op, i, known);
    if (op_arity(call.op) == 2 && by_chance(fuzzer, 2)) {
        int first = call.arguments[0];
        call.arguments[0] = call.arguments[1];
        call.arguments[1] = first;
    }
    call.attributes = random_attributes(fuzzer, shape_of(fuzzer, call.arguments[0]).rank);
    call.is_read = by_chance(fuzzer, fuzzer->is_chain ? 16 : 5);

    int index = trial_add(trial, call);
    bool is_kept = subject_build_step(fuzzer->oracle, trial, index) == EG_OK &&
                   eg_count_of(fuzzer->oracle->exprs[index]) <= MOST_ELEMENTS &&
                   (!fuzzer->is_ordinary || is_moderate(fuzzer->oracle->exprs[index]));
    if (!is_kept)
        trial_truncate(trial, known);
    return is_kept;
}

static void add_calls(struct fuzzer *fuzzer)
{
    int wanted = fuzzer->is_chain ? 8 + pick(fuzzer, 32) : 1 + pick(fuzzer, 10);
    int room = MAX_STEPS - GRADIENT_STEPS - MAX_INPUTS - 1;
    for (int tries = 4 * wanted; tries > 0 && wanted > 0 && fuzzer->trial.count <= room; tries--)
        wanted -= try_call(fuzzer);
}

/* Nothing is left dangling: a call that no other uses is read. */
static void read_loose_ends(struct trial *trial)
{
    bool is_used[MAX_STEPS] = {0};
    for (int i = trial->count; i-- > 0;) {
        struct step *step = &trial->steps[i];
        step->is_read |= !is_used[i] && step->kind != INPUT;
        for (int which = 0; which < step_arity(step); which++)
            is_used[step->arguments[which]] = true;
    }
}

static int random_input(struct fuzzer *fuzzer, int before)
{
    int index = pick(fuzzer, before);
    while (fuzzer->trial.steps[index].kind != INPUT)
        index--;
    return index;
}

/* Returns the last of them. */
static int add_gradients(struct fuzzer *fuzzer, int y, int forward_count)
{
    eg_shape shape = by_chance(fuzzer, 6) ? EG_SCALAR : shape_of(fuzzer, y);
    int upstream = add_input(fuzzer, shape, -2, 2), index = y;
    for (int left = 1 + pick(fuzzer, 3); left > 0; left--) {
        int x = by_chance(fuzzer, 4) ? pick(fuzzer, forward_count)
                                     : random_input(fuzzer, forward_count);
        index = trial_add_gradient(&fuzzer->trial, VJP, y, x, upstream);
        (void)subject_build_step(fuzzer->oracle, &fuzzer->trial, index);
    }
    return index;
}

static void add_backward_passes(struct fuzzer *fuzzer)
{
    int count = fuzzer->trial.count, y = count - 1;
    if (by_chance(fuzzer, 6))
        return;
    int gradient = add_gradients(fuzzer, y, count);
    if (by_chance(fuzzer, 3))
        add_gradients(fuzzer, gradient, count);
    if (by_chance(fuzzer, 8)) {
        int x = random_input(fuzzer, count);
        int upstream = fuzzer->trial.steps[gradient].arguments[UPSTREAM_ARGUMENT];
        trial_add_gradient(&fuzzer->trial, BACKWARD_TWICE, y, x, upstream);
    }
}

struct trial fuzz_trial(uint64_t seed, size_t number, const bool selected[OP_COUNT],
                        struct subject *oracle)
{
    struct fuzzer fuzzer = {random_stream(seed, "fuzz", number), .oracle = oracle};
    for (int i = 0; i < OP_COUNT; i++)
        if (selected[i])
            fuzzer.ops[fuzzer.op_count++] = &op_records[i];
    (void)subject_build(oracle, &fuzzer.trial);
    while (fuzzer.trial.count == 0) {
        fuzzer.is_ordinary = !by_chance(&fuzzer, 3);
        fuzzer.is_chain = by_chance(&fuzzer, 3);
        add_calls(&fuzzer);
    }
    read_loose_ends(&fuzzer.trial);
    fuzzer.trial.checks_derivative =
        fuzzer.is_ordinary && subject_largest_count(oracle, &fuzzer.trial) <= MOST_DIFFERENCED;
    add_backward_passes(&fuzzer);
    return fuzzer.trial;
}
