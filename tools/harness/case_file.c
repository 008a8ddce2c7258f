/* Lists of cases, and writing them. That needs no Jansson, so a bare machine can save a failure. */
#include "case_file.h"

#include "escape.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

struct test_case *case_list_add(struct case_list *list, struct trial trial, char *name)
{
    list->cases = must_resize(list->cases, list->count + 1, sizeof *list->cases);
    struct test_case *test = &list->cases[list->count++];
    *test = (struct test_case){.trial = trial};
    test->name = name;
    return test;
}

void case_list_free(struct case_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        trial_free(&list->cases[i].trial);
        free(list->cases[i].name);
    }
    free(list->cases);
}

/* Nine digits name a float32, but beside a tolerance the digits after them count too. */
static void write_data(FILE *out, const struct step *step)
{
    bool is_rounded = step->tolerance.relative == 0 && step->tolerance.absolute == 0;
    fputs("[", out);
    for (size_t i = 0; i < step->tensor.count; i++) {
        fputs(i ? ", " : "", out);
        if (is_rounded || !isfinite(step->tensor.data[i]))
            write_json_number(out, step->tensor.data[i]);
        else
            fprintf(out, "%.17g", step->tensor.data[i]);
    }
    fputs("]", out);
}

static void write_tensor(FILE *out, const struct step *step)
{
    const eg_shape *shape = &step->tensor.shape;
    fputs("{\"shape\": [", out);
    for (int axis = 0; axis < shape->rank; axis++)
        fprintf(out, "%s%" PRId64, axis ? ", " : "", shape->sizes[axis]);
    fprintf(out, "], \"batch\": %" PRId64 ", \"data\": ", shape->batch);
    write_data(out, step);
    fputs("}", out);
}

static void write_axis(FILE *out, const char *before, int axis)
{
    if (axis == EG_BATCH_AXIS)
        fprintf(out, "%s\"batch\"", before);
    else
        fprintf(out, "%s%d", before, axis);
}

static void write_attributes(FILE *out, const struct op_record *op, const struct attributes *with)
{
    const char *comma = "";
    fputs(", \"attrs\": {", out);
    if (op_takes(op, TAKES_C)) {
        fputs("\"c\": ", out);
        write_json_number(out, with->c);
        comma = ", ";
    }
    if (op_takes(op, TAKES_AXIS)) {
        fputs(comma, out);
        write_axis(out, "\"axis\": ", with->axis);
        comma = ", ";
    }
    if (op_takes(op, TAKES_AXES)) {
        fprintf(out, "%s\"axes\": [", comma);
        for (int i = 0; i < with->axes.count; i++)
            write_axis(out, i ? ", " : "", with->axes.list[i]);
        fputs("]", out);
        comma = ", ";
    }
    if (op_takes(op, TAKES_GRADIENT))
        fprintf(out, "%s\"gradient\": \"%s\"", comma,
                with->gradient == EG_STRAIGHT_THROUGH ? "straight_through" : "zero");
    fputs("}", out);
}

static void write_op(FILE *out, const struct step *step)
{
    fprintf(out, "\"op\": \"%s\"", step_name(step));
    if (step->kind == CALL && op_takes(step->op, ~0U))
        write_attributes(out, step->op, &step->attributes);
}

static void write_output(FILE *out, const struct trial *trial, const struct step *step)
{
    fputs("\"output\": ", out);
    if (trial->standard == AS_EXPECTED)
        write_tensor(out, step);
    else
        fputs("\"reference\"", out);
}

static void write_one_op(FILE *out, const struct trial *trial)
{
    int arity = op_arity(trial->op);
    const struct step *call = trial_call(trial);
    write_op(out, call);
    for (int i = 0; i < arity; i++) {
        fputs(i ? ", " : ",\n   \"inputs\": [", out);
        write_tensor(out, &trial->steps[i]);
    }
    fputs("],\n   ", out);
    write_output(out, trial, call);
    if (!trial_upstream(trial))
        return;
    fputs(",\n   \"upstream\": ", out);
    write_data(out, call + 1);
    for (int i = 0; trial->standard == AS_EXPECTED && i < arity; i++) {
        fputs(i ? ", " : ",\n   \"gradients\": [", out);
        write_data(out, call + 2 + i);
        fputs(i + 1 == arity ? "]" : "", out);
    }
}

static void write_steps(FILE *out, const struct trial *trial)
{
    fputs("\"steps\": [", out);
    for (const struct step *step = trial->steps; step < trial->steps + trial->count; step++) {
        fputs(step == trial->steps ? "\n    " : ",\n    ", out);
        if (step->kind == INPUT) {
            write_tensor(out, step);
            continue;
        }
        fputs("{", out);
        write_op(out, step);
        for (int i = 0; i < step_arity(step); i++)
            fprintf(out, "%s%d", i ? ", " : ", \"args\": [", step->arguments[i]);
        fputs(step->is_read ? "], " : "]", out);
        if (step->is_read)
            write_output(out, trial, step);
        fputs("}", out);
    }
    fputs("]", out);
}

static void write_tolerances(FILE *out, const struct trial *trial)
{
    struct tolerance output = {0}, gradients = {0};
    for (const struct step *step = trial->steps; step < trial->steps + trial->count; step++)
        if (step->is_read)
            *(step->kind == CALL ? &output : &gradients) = step->tolerance;
    fprintf(out,
            ",\n   \"tolerance\": {\"output\": {\"rel\": %.17g, \"abs\": %.17g}, "
            "\"gradients\": {\"rel\": %.17g, \"abs\": %.17g}}",
            output.relative, output.absolute, gradients.relative, gradients.absolute);
}

void case_list_write(FILE *out, const struct case_list *list)
{
    fprintf(out, "{\"format\": 1, \"source\": \"equigrad %s, numerics version %d\", \"cases\": [",
            eg_version(), eg_numerics_version());
    for (size_t i = 0; i < list->count; i++) {
        const struct trial *trial = &list->cases[i].trial;
        fputs(i ? ",\n  {\"name\": " : "\n  {\"name\": ", out);
        write_json_string(out, list->cases[i].name);
        fputs(",\n   ", out);
        (trial->op ? write_one_op : write_steps)(out, trial);
        if (trial->standard == AS_EXPECTED)
            write_tolerances(out, trial);
        fputs(trial->checks_derivative ? ", \"derivative\": true}" : "}", out);
    }
    fputs("\n]}\n", out);
}
