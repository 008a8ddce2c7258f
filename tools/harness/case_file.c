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
    put(out, "[");
    for (size_t i = 0; i < step->tensor.count; i++) {
        put(out, "%s", i ? ", " : "");
        if (is_rounded || !isfinite(step->tensor.data[i]))
            write_json_number(out, step->tensor.data[i]);
        else
            put(out, "%.17g", step->tensor.data[i]);
    }
    put(out, "]");
}

static void write_tensor(FILE *out, const struct step *step)
{
    const eg_shape *shape = &step->tensor.shape;
    put(out, "{\"shape\": [");
    for (int axis = 0; axis < shape->rank; axis++)
        put(out, "%s%" PRId64, axis ? ", " : "", shape->sizes[axis]);
    put(out, "], \"batch\": %" PRId64 ", \"data\": ", shape->batch);
    write_data(out, step);
    put(out, "}");
}

static void write_axis(FILE *out, const char *before, int axis)
{
    if (axis == EG_BATCH_AXIS)
        put(out, "%s\"batch\"", before);
    else
        put(out, "%s%d", before, axis);
}

static void write_attributes(FILE *out, const struct op_record *op, const struct attributes *with)
{
    const char *comma = "";
    put(out, ", \"attrs\": {");
    if (op_takes(op, TAKES_C)) {
        put(out, "\"c\": ");
        write_json_number(out, with->c);
        comma = ", ";
    }
    if (op_takes(op, TAKES_AXIS)) {
        put(out, "%s", comma);
        write_axis(out, "\"axis\": ", with->axis);
        comma = ", ";
    }
    if (op_takes(op, TAKES_AXES)) {
        put(out, "%s\"axes\": [", comma);
        for (int i = 0; i < with->axes.count; i++)
            write_axis(out, i ? ", " : "", with->axes.list[i]);
        put(out, "]");
        comma = ", ";
    }
    if (op_takes(op, TAKES_GRADIENT))
        put(out, "%s\"gradient\": \"%s\"", comma,
            with->gradient == EG_STRAIGHT_THROUGH ? "straight_through" : "zero");
    put(out, "}");
}

static void write_op(FILE *out, const struct step *step)
{
    put(out, "\"op\": \"%s\"", step_name(step));
    if (step->kind == CALL && op_takes(step->op, ~0U))
        write_attributes(out, step->op, &step->attributes);
}

static void write_output(FILE *out, const struct trial *trial, const struct step *step)
{
    put(out, "\"output\": ");
    if (trial->standard == AS_EXPECTED)
        write_tensor(out, step);
    else
        put(out, "\"reference\"");
}

static void write_one_op(FILE *out, const struct trial *trial)
{
    int arity = op_arity(trial->op);
    const struct step *call = trial_call(trial);
    write_op(out, call);
    for (int i = 0; i < arity; i++) {
        put(out, "%s", i ? ", " : ",\n   \"inputs\": [");
        write_tensor(out, &trial->steps[i]);
    }
    put(out, "],\n   ");
    write_output(out, trial, call);
    if (!trial_upstream(trial))
        return;
    put(out, ",\n   \"upstream\": ");
    write_data(out, call + 1);
    for (int i = 0; trial->standard == AS_EXPECTED && i < arity; i++) {
        put(out, "%s", i ? ", " : ",\n   \"gradients\": [");
        write_data(out, call + 2 + i);
        put(out, "%s", i + 1 == arity ? "]" : "");
    }
}

static void write_steps(FILE *out, const struct trial *trial)
{
    put(out, "\"steps\": [");
    for (const struct step *step = trial->steps; step < trial->steps + trial->count; step++) {
        put(out, "%s", step == trial->steps ? "\n    " : ",\n    ");
        if (step->kind == INPUT) {
            write_tensor(out, step);
            continue;
        }
        put(out, "{");
        write_op(out, step);
        for (int i = 0; i < step_arity(step); i++)
            put(out, "%s%d", i ? ", " : ", \"args\": [", step->arguments[i]);
        put(out, "%s", step->is_read ? "], " : "]");
        if (step->is_read)
            write_output(out, trial, step);
        put(out, "}");
    }
    put(out, "]");
}

static void write_tolerances(FILE *out, const struct trial *trial)
{
    struct tolerance output = {0}, gradients = {0};
    for (const struct step *step = trial->steps; step < trial->steps + trial->count; step++)
        if (step->is_read)
            *(step->kind == CALL ? &output : &gradients) = step->tolerance;
    put(out,
        ",\n   \"tolerance\": {\"output\": {\"rel\": %.17g, \"abs\": %.17g}, "
        "\"gradients\": {\"rel\": %.17g, \"abs\": %.17g}}",
        output.relative, output.absolute, gradients.relative, gradients.absolute);
}

void case_list_write(FILE *out, const struct case_list *list)
{
    put(out, "{\"format\": 1, \"source\": \"equigrad %s, numerics version %d\", \"cases\": [",
        eg_version(), eg_numerics_version());
    for (size_t i = 0; i < list->count; i++) {
        const struct trial *trial = &list->cases[i].trial;
        put(out, "%s", i ? ",\n  {\"name\": " : "\n  {\"name\": ");
        write_json_string(out, list->cases[i].name);
        put(out, ",\n   ");
        (trial->op ? write_one_op : write_steps)(out, trial);
        if (trial->standard == AS_EXPECTED)
            write_tolerances(out, trial);
        put(out, "%s", trial->checks_derivative ? ", \"derivative\": true}" : "}");
    }
    put(out, "\n]}\n");
}
