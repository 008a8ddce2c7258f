/* The fuzzer knows of an op only what its record says. It proposes steps at random, and keeps those
 * that the library accepts and, in an ordinary graph, whose values stay moderate. */
#include "fuzz.h"

#include "draw.h"
#include "samples.h"
#include "view_draws.h"

#include <math.h>
#include <stdlib.h>

enum {
    MAX_ELEMENTS = 1 << 19,
    MAX_COMPOSED = 1 << 13, /* for an op that has only small samples */
    MAX_GRAPH_STEPS = 64,
    GRADIENT_STEPS = 12, /* the steps that are reserved for gradients */
    LONGEST_VIEW_CHAIN = 4,
    MODERATE = 1000,

    /* A call, with its new inputs, may be added to a graph of up to this many steps. */
    ROOM = MAX_GRAPH_STEPS - GRADIENT_STEPS - MAX_DRAWN - 1
};

struct fuzzer {
    struct random random;
    struct runner *oracle;
    struct trial trial;
    const struct op_record *ops[MAX_OPS];
    size_t op_count;
    enum view_kind views[VIEW_KINDS]; /* the selected ones, if operands are to be views of views */
    int view_count;
    bool is_ordinary; /* otherwise the inputs hold special values */
    bool is_chain;    /* long and elementwise, to exercise fusion */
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

/* Shapes are mostly small. Some have an axis at a kernel's boundary, and a few are large enough to
 * be shared between cores. */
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
        *size = MAX_ELEMENTS / 2 / others + 1 + pick(fuzzer, 64);
    else
        *size = random_boundary(&fuzzer->random, MAX_ELEMENTS / 16 / others);
    return shape;
}

static bool is_special(struct fuzzer *fuzzer)
{
    return !fuzzer->is_ordinary && by_chance(fuzzer, 8);
}

static int add_input(struct fuzzer *fuzzer, const struct draw *draw, int which)
{
    int index = trial_add_input(&fuzzer->trial);
    struct tensor *tensor = &fuzzer->trial.steps[index].tensor;
    bool has_ties = by_chance(fuzzer, 5);
    draw_values(draw, which, tensor);
    for (size_t i = 0; i < tensor->count; i++) {
        float value = is_special(fuzzer) ? random_special(&fuzzer->random) : (float)tensor->data[i];
        tensor->data[i] = has_ties ? truncf(2 * value) / 2 : value;
    }
    (void)runner_build_step(fuzzer->oracle, &fuzzer->trial, index);
    return index;
}

static enum view_kind random_view(struct fuzzer *fuzzer)
{
    return fuzzer->views[pick(fuzzer, fuzzer->view_count)];
}

/* How many views an operand is to go through. */
static int view_chain_length(struct fuzzer *fuzzer)
{
    if (fuzzer->view_count == 0 || fuzzer->trial.count + LONGEST_VIEW_CHAIN > ROOM ||
        (fuzzer->is_chain && by_chance(fuzzer, 2)))
        return 0;
    return pick(fuzzer, LONGEST_VIEW_CHAIN + 1);
}

/* Returns the view's step, or `source` if the view is refused or too large. */
static int add_view(struct fuzzer *fuzzer, struct step view, int source)
{
    view.arguments[0] = source;
    const int index = trial_add(&fuzzer->trial, view);
    if (runner_build_step(fuzzer->oracle, &fuzzer->trial, index) == EG_OK &&
        eg_count_of(fuzzer->oracle->exprs[index]) <= MAX_ELEMENTS)
        return index;
    trial_truncate(&fuzzer->trial, index);
    return source;
}

static int add_views_of(struct fuzzer *fuzzer, int step)
{
    for (int left = view_chain_length(fuzzer); left > 0; left--)
        step = add_view(fuzzer,
                        draw_view_of(random_view(fuzzer), shape_of(fuzzer, step), &fuzzer->random),
                        step);
    return step;
}

/* Other views would spoil a matrix's dominant diagonal, so it is only transposed. */
static int add_transposes_of(struct fuzzer *fuzzer, int step)
{
    const bool has_every_view = fuzzer->view_count == VIEW_KINDS;
    for (int left = has_every_view ? view_chain_length(fuzzer) : 0; left > 0; left--) {
        const eg_shape shape = shape_of(fuzzer, step);
        struct step view = draw_view_of(TRANSPOSE_VIEW, shape, &fuzzer->random);
        eg_axes *order = &view.attributes.axes;
        for (order->count = 0; order->count < shape.rank; order->count++)
            order->list[order->count] = order->count;
        order->list[shape.rank - 2] = shape.rank - 1;
        order->list[shape.rank - 1] = shape.rank - 2;
        step = add_view(fuzzer, view, step);
    }
    return step;
}

/* Adds an input, and views of it that end in the argument's shape. They are drawn last first. */
static int add_viewed_input(struct fuzzer *fuzzer, const struct draw *draw, int which)
{
    if (draw->diagonal != 0)
        return add_transposes_of(fuzzer, add_input(fuzzer, draw, which));
    struct step views[LONGEST_VIEW_CHAIN];
    struct draw source = *draw;
    int count = 0;
    for (int left = view_chain_length(fuzzer); left > 0; left--) {
        eg_shape shape = source.shapes[which];
        views[count] = draw_view_giving(random_view(fuzzer), &shape, &fuzzer->random);
        if (eg_shape_count(shape) <= MAX_ELEMENTS) {
            source.shapes[which] = shape;
            count++;
        }
    }
    int step = add_input(fuzzer, &source, which);
    while (count > 0)
        step = add_view(fuzzer, views[--count], step);
    return step;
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

/* Chooses the step that becomes a call's first argument: usually the latest, which makes chains.
 * Returns -1 for none. */
static int choose_start(struct fuzzer *fuzzer, int known)
{
    if (known == 0 || by_chance(fuzzer, 16))
        return -1;
    return by_chance(fuzzer, fuzzer->is_chain ? 8 : 3) ? pick(fuzzer, known) : known - 1;
}

/* Prefers an earlier step of the right shape to a new input, which makes diamonds and shared
 * operands. */
static int choose_argument(struct fuzzer *fuzzer, const struct draw *draw, int which, int known)
{
    for (int tries = by_chance(fuzzer, 3) ? 0 : known; tries > 0; tries--) {
        int step = pick(fuzzer, known);
        if (eg_shape_equal(shape_of(fuzzer, step), draw->shapes[which]))
            return step;
    }
    return add_viewed_input(fuzzer, draw, which);
}

/* Outside a chain, favours the ops that are not pointwise, since those give a graph its structure.
 */
static const struct op_record *choose_op(struct fuzzer *fuzzer)
{
    const struct op_record *op;
    int draws = fuzzer->is_chain ? 16 : 2;
    do
        op = fuzzer->ops[random_below(&fuzzer->random, fuzzer->op_count)];
    while ((fuzzer->is_chain ? !op->is_elementwise : op_is_pointwise(op)) && --draws > 0);
    return op;
}

/* An op that needs another shape than the start has gets a new input. */
static struct step make_call(struct fuzzer *fuzzer, const struct op_record *op)
{
    int known = fuzzer->trial.count, start = choose_start(fuzzer, known);
    if (start >= 0)
        start = add_views_of(fuzzer, start);
    eg_shape proposal =
        known ? shape_of(fuzzer, start < 0 ? known - 1 : start) : random_shape(fuzzer);
    if (!op->sample && eg_shape_count(proposal) > MAX_COMPOSED)
        proposal = EG_SHAPE(3, 4);
    struct draw draw = draw_call(op, proposal, &fuzzer->random);
    if (fuzzer->view_count == VIEW_KINDS)
        draw_index_views(&draw.with, &fuzzer->random);
    struct step call = {CALL, draw.count, op, draw.with,
                        .is_read = by_chance(fuzzer, fuzzer->is_chain ? 16 : 5)};
    for (int i = 0; i < draw.count; i++)
        call.arguments[i] = i == 0 && start >= 0 && eg_shape_equal(proposal, draw.shapes[0]) &&
                                    eg_shape_equal(proposal, shape_of(fuzzer, start))
                                ? start
                                : choose_argument(fuzzer, &draw, i, known);
    if (op->is_elementwise && draw.count > 1 && by_chance(fuzzer, 2)) {
        int first = call.arguments[0];
        call.arguments[0] = call.arguments[1];
        call.arguments[1] = first;
    }
    if (op->attributes[0] == WITH_C && is_special(fuzzer))
        call.attributes.c = random_special(&fuzzer->random);
    return call;
}

static bool try_call(struct fuzzer *fuzzer)
{
    struct trial *trial = &fuzzer->trial;
    int known = trial->count;
    const struct op_record *op = choose_op(fuzzer);
    if (fuzzer->is_chain && known > 0 && !op->is_elementwise)
        return false;
    int index = trial_add(trial, make_call(fuzzer, op));
    bool is_kept = runner_build_step(fuzzer->oracle, trial, index) == EG_OK &&
                   eg_count_of(fuzzer->oracle->exprs[index]) <= MAX_ELEMENTS &&
                   (!fuzzer->is_ordinary || is_moderate(fuzzer->oracle->exprs[index]));
    if (!is_kept)
        trial_truncate(trial, known);
    return is_kept;
}

static void add_calls(struct fuzzer *fuzzer)
{
    int wanted = fuzzer->is_chain ? 8 + pick(fuzzer, 32) : 1 + pick(fuzzer, 10);
    for (int tries = 4 * wanted; tries > 0 && wanted > 0 && fuzzer->trial.count <= ROOM; tries--)
        wanted -= try_call(fuzzer);
}

/* Marks each call that no other step uses as read, so that every step is computed. */
static void read_loose_ends(struct trial *trial)
{
    bool is_used[MAX_STEPS] = {0};
    for (int i = trial->count; i-- > 0;) {
        struct step *step = &trial->steps[i];
        step->is_read |= !is_used[i] && step->kind != INPUT;
        for (int which = 0; which < step->arity; which++)
            is_used[step->arguments[which]] = true;
    }
}

/* Picks an input among the steps before `before`. A graph that starts with a random tensor may have
 * none, and then this gives step 0. */
static int random_input(struct fuzzer *fuzzer, int before)
{
    int index = pick(fuzzer, before);
    while (index > 0 && fuzzer->trial.steps[index].kind != INPUT)
        index--;
    return index;
}

/* Adds one to three gradients of `y`, and returns the index of the last. */
static int add_gradients(struct fuzzer *fuzzer, int y, int forward_count)
{
    eg_shape shape = by_chance(fuzzer, 6) ? EG_SCALAR : shape_of(fuzzer, y);
    struct draw draw = {&fuzzer->random, 1, {shape}, .ranges = {{-2, 2}}};
    int upstream = add_input(fuzzer, &draw, 0), index = y;
    for (int left = 1 + pick(fuzzer, 3); left > 0; left--) {
        int x = by_chance(fuzzer, 4) ? pick(fuzzer, forward_count)
                                     : random_input(fuzzer, forward_count);
        index = trial_add_gradient(&fuzzer->trial, VJP, y, x, upstream);
        (void)runner_build_step(fuzzer->oracle, &fuzzer->trial, index);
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
    int x = random_input(fuzzer, count);
    if (fuzzer->trial.steps[x].kind == INPUT && by_chance(fuzzer, 8)) {
        int upstream = fuzzer->trial.steps[gradient].arguments[UPSTREAM_ARGUMENT];
        trial_add_gradient(&fuzzer->trial, BACKWARD_TWICE, y, x, upstream);
    }
}

struct trial fuzz_trial(uint64_t seed, size_t number, const bool selected[MAX_OPS],
                        struct runner *oracle)
{
    struct fuzzer fuzzer = {random_stream(seed, "fuzz", number), .oracle = oracle};
    for (int i = 0; i < op_count(); i++)
        if (selected[i])
            fuzzer.ops[fuzzer.op_count++] = op_at(i);
    if (fuzzer.op_count == 0)
        return fuzzer.trial;
    struct random for_views = random_stream(seed, "views", number);
    if (one_in(&for_views, 2))
        for (size_t i = 0; i < fuzzer.op_count; i++)
            if (view_kind_of(fuzzer.ops[i]) != VIEW_KINDS)
                fuzzer.views[fuzzer.view_count++] = view_kind_of(fuzzer.ops[i]);
    (void)runner_build(oracle, &fuzzer.trial);
    while (fuzzer.trial.count == 0) {
        fuzzer.is_ordinary = !by_chance(&fuzzer, 3);
        fuzzer.is_chain = by_chance(&fuzzer, 3);
        add_calls(&fuzzer);
    }
    read_loose_ends(&fuzzer.trial);
    fuzzer.trial.checks_derivative =
        fuzzer.is_ordinary && runner_largest_count(oracle, &fuzzer.trial) <= MAX_DIFFERENCED;
    add_backward_passes(&fuzzer);
    return fuzzer.trial;
}
