/* Printing trials. A step is called t3, since v3 is the library's name for a node, and a VJP is one
 * step of many nodes. */
#include "describe.h"

enum { VALUES_SHOWN = 8 };

eg_short_text result_name(const struct trial *trial, int step)
{
    eg_short_text name = {"value"};
    if (!trial->op)
        (void)snprintf(name.chars, sizeof name.chars, "t%d", step);
    else if (trial->steps[step].kind == VJP)
        (void)snprintf(name.chars, sizeof name.chars, "gradient of input %d",
                       trial->steps[step].arguments[X_ARGUMENT]);
    return name;
}

static void print_axis(FILE *out, const char *before, int axis)
{
    if (axis == EG_BATCH_AXIS)
        put(out, "%sbatch", before);
    else
        put(out, "%s%d", before, axis);
}

static void print_attributes(FILE *out, const struct op_record *op, const struct attributes *with)
{
    if (op_takes(op, TAKES_C))
        put(out, ", c=%.9g", with->c);
    if (op_takes(op, TAKES_AXIS))
        print_axis(out, ", axis=", with->axis);
    if (op_takes(op, TAKES_AXES)) {
        put(out, ", axes={");
        for (int i = 0; i < with->axes.count; i++)
            print_axis(out, i ? "," : "", with->axes.list[i]);
        put(out, "}");
    }
    if (op_takes(op, TAKES_GRADIENT))
        put(out, "%s", with->gradient == EG_STRAIGHT_THROUGH ? ", straight_through" : ", zero");
}

static void print_call(FILE *out, const struct step *step, char letter)
{
    put(out, "%s(", step_name(step));
    for (int i = 0; i < step_arity(step); i++)
        put(out, "%s%c%d", i ? ", " : "", letter, step->arguments[i]);
    if (step->kind == CALL)
        print_attributes(out, step->op, &step->attributes);
    put(out, ")");
}

static void print_input(FILE *out, const struct tensor *tensor)
{
    put(out, "input %s:", eg_shape_text(tensor->shape).chars);
    for (size_t i = 0; i < tensor->count && i < VALUES_SHOWN; i++)
        put(out, " %.9g", tensor->data[i]);
    put(out, "%s", tensor->count > VALUES_SHOWN ? " ..." : "");
}

static void print_program(FILE *out, const struct trial *trial)
{
    put(out, "a graph of %d steps", trial->count);
    for (int i = 0; i < trial->count; i++) {
        const struct step *step = &trial->steps[i];
        put(out, "\n        t%d = ", i);
        if (step->kind == INPUT)
            print_input(out, &step->tensor);
        else
            print_call(out, step, 't');
        put(out, "%s", step->is_read ? ", read" : "");
    }
}

char *describe_trial(const struct trial *trial)
{
    struct text text;
    FILE *out = text_begin(&text);
    if (trial->op) {
        print_call(out, trial_call(trial), 'v');
        for (int i = 0; i < op_arity(trial->op); i++)
            put(out, " %s %s", i ? "and" : "of", eg_shape_text(trial->steps[i].tensor.shape).chars);
    } else {
        print_program(out, trial);
    }
    return text_end(&text);
}
