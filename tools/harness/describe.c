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
        fprintf(out, "%sbatch", before);
    else
        fprintf(out, "%s%d", before, axis);
}

static void print_attributes(FILE *out, const struct op_record *op, const struct attributes *with)
{
    if (op_takes(op, TAKES_C))
        fprintf(out, ", c=%.9g", with->c);
    if (op_takes(op, TAKES_AXIS))
        print_axis(out, ", axis=", with->axis);
    if (op_takes(op, TAKES_AXES)) {
        fputs(", axes={", out);
        for (int i = 0; i < with->axes.count; i++)
            print_axis(out, i ? "," : "", with->axes.list[i]);
        fputs("}", out);
    }
    if (op_takes(op, TAKES_GRADIENT))
        fputs(with->gradient == EG_STRAIGHT_THROUGH ? ", straight_through" : ", zero", out);
}

static void print_call(FILE *out, const struct step *step, char letter)
{
    fprintf(out, "%s(", step_name(step));
    for (int i = 0; i < step_arity(step); i++)
        fprintf(out, "%s%c%d", i ? ", " : "", letter, step->arguments[i]);
    if (step->kind == CALL)
        print_attributes(out, step->op, &step->attributes);
    fputs(")", out);
}

static void print_input(FILE *out, const struct tensor *tensor)
{
    fprintf(out, "input %s:", eg_shape_text(tensor->shape).chars);
    for (size_t i = 0; i < tensor->count && i < VALUES_SHOWN; i++)
        fprintf(out, " %.9g", tensor->data[i]);
    fputs(tensor->count > VALUES_SHOWN ? " ..." : "", out);
}

static void print_program(FILE *out, const struct trial *trial)
{
    fprintf(out, "a graph of %d steps", trial->count);
    for (int i = 0; i < trial->count; i++) {
        const struct step *step = &trial->steps[i];
        fprintf(out, "\n        t%d = ", i);
        if (step->kind == INPUT)
            print_input(out, &step->tensor);
        else
            print_call(out, step, 't');
        fputs(step->is_read ? ", read" : "", out);
    }
}

char *describe_trial(const struct trial *trial)
{
    struct text text;
    FILE *out = text_begin(&text);
    if (trial->op) {
        print_call(out, trial_call(trial), 'v');
        for (int i = 0; i < op_arity(trial->op); i++)
            fprintf(out, " %s %s", i ? "and" : "of",
                    eg_shape_text(trial->steps[i].tensor.shape).chars);
    } else {
        print_program(out, trial);
    }
    return text_end(&text);
}
