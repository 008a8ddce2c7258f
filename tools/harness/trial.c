/* Putting trials together. */
#include "trial.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void tensor_resize(struct tensor *tensor, eg_shape shape)
{
    tensor->shape = shape;
    tensor->count = eg_shape_count(shape);
    tensor->data = must_resize(tensor->data, tensor->count, sizeof *tensor->data);
}

void tensor_copy(struct tensor *to, const struct tensor *from)
{
    tensor_resize(to, from->shape);
    memcpy(to->data, from->data, from->count * sizeof *from->data);
}

const char *step_name(const struct step *step)
{
    static const char *const names[] = {
        [INPUT] = "input", [VJP] = "vjp", [BACKWARD_TWICE] = "backward_twice"};
    return step->kind == CALL ? step->op->name : names[step->kind];
}

int step_arity(const struct step *step)
{
    return step->kind == INPUT ? 0 : step->kind == CALL ? op_arity(step->op) : MAX_ARGUMENTS;
}

int trial_add(struct trial *trial, struct step step)
{
    trial->steps = must_resize(trial->steps, (size_t)trial->count + 1, sizeof step);
    trial->steps[trial->count] = step;
    return trial->count++;
}

int trial_add_input(struct trial *trial)
{
    return trial_add(trial, (struct step){.kind = INPUT});
}

int trial_add_gradient(struct trial *trial, enum step_kind kind, int y, int x, int upstream)
{
    return trial_add(trial, (struct step){kind, .arguments = {y, x, upstream}, .is_read = true});
}

void trial_truncate(struct trial *trial, int count)
{
    while (trial->count > count)
        free(trial->steps[--trial->count].tensor.data);
}

struct trial trial_of_op(const struct op_record *op)
{
    struct trial trial = {.op = op};
    struct step call = {CALL, op, .is_read = true};
    for (int i = 0; i < op_arity(op); i++)
        call.arguments[i] = trial_add_input(&trial);
    int y = trial_add(&trial, call), upstream = trial_add_input(&trial);
    for (int i = 0; i < op_arity(op); i++)
        trial_add_gradient(&trial, VJP, y, i, upstream);
    return trial;
}

struct step *trial_call(const struct trial *trial)
{
    return &trial->steps[op_arity(trial->op)];
}

struct tensor *trial_upstream(const struct trial *trial)
{
    int index = op_arity(trial->op) + 1;
    return index < trial->count ? &trial->steps[index].tensor : NULL;
}

struct trial trial_copy(const struct trial *trial)
{
    struct trial copy = *trial;
    copy.steps = must_resize(NULL, (size_t)trial->count, sizeof *copy.steps);
    for (int i = 0; i < trial->count; i++) {
        copy.steps[i] = trial->steps[i];
        copy.steps[i].tensor.data = NULL;
        if (trial->steps[i].tensor.data)
            tensor_copy(&copy.steps[i].tensor, &trial->steps[i].tensor);
    }
    return copy;
}

void trial_free(struct trial *trial)
{
    trial_truncate(trial, 0);
    free(trial->steps);
    trial->steps = NULL;
}

bool trial_has_subnormals(const struct trial *trial)
{
    for (const struct step *step = trial->steps; step < trial->steps + trial->count; step++)
        for (size_t i = 0; step->kind == INPUT && i < step->tensor.count; i++)
            if (fpclassify((float)step->tensor.data[i]) == FP_SUBNORMAL)
                return true;
    return false;
}
