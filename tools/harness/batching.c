/* Compares automatic batching with none. A trial is built several times in one graph, as if for
 * several examples, whose gradients come from one loss. */
#include "describe.h"
#include "judge.h"

#include <stdlib.h>

enum { MOST_EXAMPLES = 9, MOST_ELEMENTS = 1 << 16 };

struct examples {
    const struct trial *trial;
    struct subject *subject;
    size_t count;
    eg_expr exprs[MAX_STEPS][MOST_EXAMPLES];
    eg_parameter *parameters[MAX_STEPS];
};

/* Of the inputs, some are parameters, some are shared, and the others are turned round by one more
 * element for each example. */
static eg_status build_input(struct examples *all, int index, size_t example)
{
    const struct tensor *tensor = &all->trial->steps[index].tensor;
    const size_t role = ((size_t)index * 7 + (size_t)all->trial->count + tensor->count) % 5;
    const bool is_parameter = role == 0 || trial_has_parameter(all->trial, index);
    eg_expr *exprs = all->exprs[index];
    if (example > 0 && (is_parameter || role == 1))
        return eg_expr_status(exprs[example] = exprs[0]);

    float *values = must_resize(NULL, tensor->count, sizeof *values);
    for (size_t i = 0; i < tensor->count; i++)
        values[i] = (float)tensor->data[(i + example) % tensor->count];
    eg_status status = is_parameter ? eg_parameter_new(all->subject->device, NULL, tensor->shape,
                                                       values, &all->parameters[index])
                                    : EG_OK;
    exprs[example] = is_parameter ? eg_use(all->subject->graph, all->parameters[index])
                                  : eg_input(all->subject->graph, tensor->shape, values);
    free(values);
    return status == EG_OK ? eg_expr_status(exprs[example]) : status;
}

static eg_status build_forward(struct examples *all, int index, size_t example)
{
    const struct step *step = &all->trial->steps[index];
    if (step->kind == INPUT)
        return build_input(all, index, example);
    for (int i = 0; i < step->arity; i++)
        all->subject->exprs[step->arguments[i]] = all->exprs[step->arguments[i]][example];
    const eg_status status = subject_build_step(all->subject, all->trial, index);
    all->exprs[index][example] = all->subject->exprs[index];
    return status;
}

static eg_status build_gradients(struct examples *all, int index)
{
    const struct step *step = &all->trial->steps[index];
    const int x = step->arguments[X_ARGUMENT];
    eg_expr losses[MOST_EXAMPLES], *gradients = all->exprs[index];
    for (size_t i = 0; i < all->count; i++)
        losses[i] = eg_sum(eg_mul(all->exprs[step->arguments[Y_ARGUMENT]][i],
                                  all->exprs[step->arguments[UPSTREAM_ARGUMENT]][i]),
                           EG_ALL_AXES);
    const eg_expr loss = eg_add_n(losses, all->count);
    eg_status status = EG_OK;
    for (size_t i = 0; i < all->count && status == EG_OK; i++) {
        if (step->kind == VJP)
            status = eg_expr_status(gradients[i] = eg_grad(loss, all->exprs[x][i]));
        else if (i == 0)
            status = subject_backward_twice(all->subject, loss, all->parameters[x], gradients);
        else
            gradients[i] = gradients[0];
    }
    return status;
}

/* Each example's steps up to the next gradient come before the next example's. */
static eg_status build_examples(struct examples *all)
{
    const struct trial *trial = all->trial;
    eg_status status = EG_OK;
    for (int first = 0, end; first < trial->count && status == EG_OK; first = end + 1) {
        for (end = first; end < trial->count && trial->steps[end].kind <= CALL;)
            end++;
        for (size_t example = 0; example < all->count; example++)
            for (int index = first; index < end && status == EG_OK; index++)
                status = build_forward(all, index, example);
        if (end < trial->count && status == EG_OK)
            status = build_gradients(all, end);
    }
    return status;
}

/* A step's result holds those of all the examples. */
static eg_status read_examples(struct examples *all, struct outcome *outcome)
{
    eg_expr reads[MAX_STEPS * MOST_EXAMPLES];
    size_t count = 0;
    for (int index = 0; index < all->trial->count; index++)
        for (size_t i = 0; all->trial->steps[index].is_read && i < all->count; i++)
            reads[count++] = all->exprs[index][i];
    eg_status status = eg_eval(reads, count);
    for (int index = 0; index < all->trial->count; index++) {
        const size_t each = eg_count_of(all->exprs[index][0]);
        struct tensor *result = &outcome->results[index];
        tensor_resize(result, EG_SHAPE(all->trial->steps[index].is_read ? all->count : 0, each));
        for (size_t i = 0; status == EG_OK && i * each < result->count; i++)
            status = eg_read_double(all->exprs[index][i], result->data + i * each, each);
    }
    return status;
}

static eg_status run_examples(struct subject *subject, const struct trial *trial, size_t count,
                              eg_autobatch mode, struct outcome *outcome)
{
    struct examples all = {trial, subject, .count = count};
    const eg_autobatch usual = eg_graph_autobatch(subject->graph);
    eg_graph_clear(subject->graph);
    (void)eg_graph_set_autobatch(subject->graph, mode);
    eg_status status = build_examples(&all);
    if (status == EG_OK)
        status = read_examples(&all, outcome);
    (void)eg_graph_set_autobatch(subject->graph, usual);
    for (int i = 0; i < trial->count; i++)
        eg_parameter_free(all.parameters[i]);
    return status;
}

void compare_batching(const struct trial *trial, struct subject *subject)
{
    const size_t elements = subject_largest_count(subject, trial);
    const size_t count = elements > MOST_ELEMENTS / MOST_EXAMPLES ? 2
                         : trial->count % 3                       ? 3
                                                                  : MOST_EXAMPLES;
    struct outcome off = {0}, on = {0};
    struct discrepancy at;
    /* Turned inputs may break an op's rules, as constrained_softmax's bounds can. */
    if (elements <= MOST_ELEMENTS &&
        run_examples(subject, trial, count, EG_AUTOBATCH_OFF, &off) == EG_OK) {
        const eg_status status = run_examples(subject, trial, count, EG_AUTOBATCH_ALWAYS, &on);
        if (status != EG_OK) {
            fault_set_from_library(&subject->fault, status);
        } else if (outcomes_differ(trial, &on, &off, &at)) {
            const size_t each = on.results[at.step].count / count, example = at.element / each;
            at.element %= each;
            fault_set_at(&subject->fault, BATCHING_DIFFERS, trial, at,
                         "in example %zu of %zu the bits are %a, but %a without batching",
                         example + 1, count, at.got, at.want);
        }
    }
    outcome_free(&off);
    outcome_free(&on);
}
