/* Printing trials. A step is called t3, since v3 is the library's name for a node, and a VJP is one
 * step of many nodes. */
#include "describe.h"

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

static void print_call(FILE *out, const struct step *step, char letter)
{
    const char *comma = "";
    put(out, "%s(", step_name(step));
    for (int i = 0; i < step->arity; i++, comma = ", ")
        put(out, "%s%c%d", comma, letter, step->arguments[i]);
    for (int i = 0; step->kind == CALL && step->op->attributes[i]; i++, comma = ", ") {
        if (op_reads(step->op, step->op->attributes[i], step->arity)) {
            put(out, "%s", comma);
            attribute_print(out, step->op->attributes[i], &step->attributes, false);
        }
    }
    put(out, ")");
}

static void print_program(FILE *out, const struct trial *trial)
{
    put(out, "a graph of %d steps", trial->count);
    for (int i = 0; i < trial->count; i++) {
        const struct step *step = &trial->steps[i];
        put(out, "\n        t%d = %s", i, step->kind == INPUT ? "input " : "");
        if (step->kind == INPUT)
            tensor_describe(out, &step->tensor);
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
        for (int i = 0; i < trial->input_count; i++)
            put(out, " %s %s", i ? "and" : "of", eg_shape_text(trial->steps[i].tensor.shape).chars);
    } else {
        print_program(out, trial);
    }
    return text_end(&text);
}
