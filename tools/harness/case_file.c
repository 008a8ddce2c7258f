/* The reader of case files. It is strict: a misspelt key would otherwise switch a check off. */
#include "case_file.h"

#include <errno.h>
#include <jansson.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct tolerance default_tolerance = {1e-5, 1e-5};

struct reader {
    const char *path;
    char place[200]; /* 'case 3 ("two rows"): ', or empty */
};

__attribute__((format(printf, 2, 3))) static void complain(const struct reader *reader,
                                                           const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)fprintf(stderr, "equigrad: %s: %s", reader->path, reader->place);
    (void)vfprintf(stderr, format, arguments);
    (void)fputc('\n', stderr);
    va_end(arguments);
}

#define REFUSE(...) (complain(reader, __VA_ARGS__), false)

/* `keys` has a space before and after each. */
static bool has_only(const struct reader *reader, json_t *object, const char *what,
                     const char *keys)
{
    if (!json_is_object(object))
        return REFUSE("%s must be an object", what);
    const char *key;
    json_t *value;
    json_object_foreach (object, key, value) {
        char word[40];
        (void)snprintf(word, sizeof word, " %s ", key);
        if (strchr(key, ' ') || !strstr(keys, word))
            return REFUSE("unknown key \"%s\" in %s, which takes:%s", key, what,
                          keys[1] ? keys : " none");
    }
    return true;
}

static bool is_text(const json_t *json, const char *text)
{
    return json_is_string(json) && strcmp(json_string_value(json), text) == 0;
}

static bool to_number(const json_t *json, double *number)
{
    *number = json_is_number(json)    ? json_number_value(json)
              : is_text(json, "inf")  ? INFINITY
              : is_text(json, "-inf") ? -INFINITY
                                      : NAN;
    return !isnan(*number) || is_text(json, "nan");
}

static bool to_integer(const json_t *json, double low, double high, int64_t *integer)
{
    double number = json_number_value(json);
    if (!json_is_number(json) || number != floor(number) || number < low || number > high)
        return false;
    *integer = (int64_t)number;
    return true;
}

static bool read_data(const struct reader *reader, const json_t *json, const char *what,
                      eg_shape shape, struct tensor *tensor)
{
    if (!json_is_array(json))
        return REFUSE("%s must be a list of numbers", what);
    if (json_array_size(json) != eg_shape_count(shape))
        return REFUSE("%s has %zu numbers, but shape %s holds %zu", what, json_array_size(json),
                      eg_shape_text(shape).chars, eg_shape_count(shape));
    tensor_resize(tensor, shape);
    for (size_t i = 0; i < tensor->count; i++)
        if (!to_number(json_array_get(json, i), &tensor->data[i]))
            return REFUSE("element %zu of %s must be a number, \"nan\", \"inf\" or \"-inf\"", i,
                          what);
    return true;
}

static bool read_tensor(const struct reader *reader, json_t *json, const char *what,
                        struct tensor *tensor)
{
    if (!has_only(reader, json, what, " shape batch data "))
        return false;
    const json_t *sizes = json_object_get(json, "shape"), *batch = json_object_get(json, "batch");
    if (!json_is_array(sizes) || json_array_size(sizes) > EG_MAX_RANK)
        return REFUSE("the \"shape\" of %s must be a list of up to %d sizes", what, EG_MAX_RANK);
    eg_shape shape = {.rank = (int)json_array_size(sizes), .batch = 1};
    if (batch && !to_integer(batch, 0, 0x1p53, &shape.batch))
        return REFUSE("the \"batch\" of %s must be a whole number, not negative", what);
    double bound = fmax(1, (double)shape.batch);
    for (int axis = 0; axis < shape.rank; axis++) {
        if (!to_integer(json_array_get(sizes, (size_t)axis), 0, 0x1p53, &shape.sizes[axis]))
            return REFUSE("the \"shape\" of %s must hold whole numbers, not negative", what);
        bound *= fmax(1, (double)shape.sizes[axis]);
    }
    if (bound > 0x1p53)
        return REFUSE("the shape %s of %s is too large", eg_shape_text(shape).chars, what);
    char data_name[64];
    (void)snprintf(data_name, sizeof data_name, "the \"data\" of %s", what);
    return read_data(reader, json_object_get(json, "data"), data_name, shape, tensor);
}

static bool read_axis(const struct reader *reader, const json_t *json, int *axis)
{
    int64_t number = EG_BATCH_AXIS;
    if (!is_text(json, "batch") && !to_integer(json, -INT_MAX, INT_MAX, &number))
        return REFUSE("an \"axis\" must be given, as a whole number or \"batch\"");
    *axis = (int)number;
    return true;
}

static bool read_axes(const struct reader *reader, const json_t *json, eg_axes *axes)
{
    if (!json_is_array(json) || json_array_size(json) > EG_MAX_RANK + 1)
        return REFUSE("\"axes\" must be a list of up to %d axes", EG_MAX_RANK + 1);
    for (axes->count = 0; (size_t)axes->count < json_array_size(json); axes->count++)
        if (!read_axis(reader, json_array_get(json, (size_t)axes->count), &axes->list[axes->count]))
            return false;
    return true;
}

static bool read_attributes(const struct reader *reader, json_t *json, struct trial *trial)
{
    static const char *const keys[] = {
        [FUNCTION] = " ", [WITH_CONSTANT] = " c ",      [ROUNDING] = " gradient ", [BINARY] = " ",
        [SUM] = " axes ", [ARGMAX] = " axis gradient ", [CUMSUM] = " axis "};
    const char *own = keys[trial->op->family];
    if (json && !has_only(reader, json, "\"attrs\"", own))
        return false;

    struct attributes *attributes = &trial->attributes;
    double c = 0;
    if (strstr(own, " c ") && !to_number(json_object_get(json, "c"), &c))
        return REFUSE("\"attrs\" must give the number \"c\"");
    attributes->c = (float)c;
    const json_t *mode = json_object_get(json, "gradient");
    attributes->gradient =
        is_text(mode, "straight_through") ? EG_STRAIGHT_THROUGH : EG_ZERO_GRADIENT;
    if (mode && !attributes->gradient && !is_text(mode, "zero"))
        return REFUSE("\"gradient\" must be \"zero\" or \"straight_through\"");
    if (strstr(own, " axis "))
        return read_axis(reader, json_object_get(json, "axis"), &attributes->axis);
    return !strstr(own, " axes ") ||
           read_axes(reader, json_object_get(json, "axes"), &attributes->axes);
}

static bool read_tolerance(const struct reader *reader, json_t *json, struct tolerance *tolerance)
{
    *tolerance = default_tolerance;
    if (!json)
        return true;
    if (!has_only(reader, json, "a tolerance", " rel abs "))
        return false;
    const json_t *relative = json_object_get(json, "rel"), *absolute = json_object_get(json, "abs");
    *tolerance = (struct tolerance){json_number_value(relative), json_number_value(absolute)};
    if ((relative && !json_is_number(relative)) || (absolute && !json_is_number(absolute)) ||
        tolerance->relative < 0 || tolerance->absolute < 0)
        return REFUSE("a tolerance's \"rel\" and \"abs\" must be numbers, not negative");
    return true;
}

static void round_to_float32(struct trial *trial, struct tensor *tensor)
{
    for (size_t i = 0; i < tensor->count; i++) {
        tensor->data[i] = (float)tensor->data[i];
        trial->has_subnormals |= fpclassify((float)tensor->data[i]) == FP_SUBNORMAL;
    }
}

static bool read_inputs(const struct reader *reader, const json_t *json, struct trial *trial)
{
    int arity = op_arity(trial->op);
    if (!json_is_array(json) || json_array_size(json) != (size_t)arity)
        return REFUSE("\"inputs\" must be a list of %d for %s", arity, trial->op->name);
    for (int i = 0; i < arity; i++) {
        if (!read_tensor(reader, json_array_get(json, (size_t)i), i ? "input 1" : "input 0",
                         &trial->inputs[i]))
            return false;
        round_to_float32(trial, &trial->inputs[i]);
    }
    return true;
}

static bool read_gradients(const struct reader *reader, const json_t *json, struct test_case *test)
{
    const json_t *upstream = json_object_get(json, "upstream");
    const json_t *gradients = json_object_get(json, "gradients");
    if (!upstream && !gradients)
        return true;
    struct trial *trial = &test->trial;
    struct tensor *results = test->expected.outcome.results;
    int arity = op_arity(trial->op);
    if (!upstream || json_array_size(gradients) != (size_t)arity)
        return REFUSE("\"upstream\" goes with \"gradients\", which has a list for each input");
    if (!read_data(reader, upstream, "\"upstream\"", results[VALUE].shape, &trial->upstream))
        return false;
    round_to_float32(trial, &trial->upstream);
    trial->wants_gradients = true;
    for (int i = 0; i < arity; i++)
        if (!read_data(reader, json_array_get(gradients, (size_t)i),
                       i ? "gradient 1" : "gradient 0", trial->inputs[i].shape,
                       &results[FIRST_GRADIENT + i]))
            return false;
    return true;
}

static bool read_case(const struct reader *reader, json_t *json, eg_graph *graph,
                      struct test_case *test)
{
    json_t *tolerance = json_object_get(json, "tolerance");
    struct expectation *expected = &test->expected;
    if (!has_only(reader, json, "a case",
                  " name op attrs inputs output upstream gradients tolerance ") ||
        !read_attributes(reader, json_object_get(json, "attrs"), &test->trial) ||
        !read_inputs(reader, json_object_get(json, "inputs"), &test->trial) ||
        !read_tensor(reader, json_object_get(json, "output"), "\"output\"",
                     &expected->outcome.results[VALUE]) ||
        !read_gradients(reader, json, test) ||
        (tolerance && !has_only(reader, tolerance, "\"tolerance\"", " output gradients ")) ||
        !read_tolerance(reader, json_object_get(tolerance, "output"), &expected->value_tolerance) ||
        !read_tolerance(reader, json_object_get(tolerance, "gradients"),
                        &expected->gradient_tolerance))
        return false;
    eg_expr inputs[MAX_INPUTS];
    return eg_expr_status(trial_build(&test->trial, graph, inputs)) == EG_OK ||
           REFUSE("%s", eg_last_error());
}

static bool read_cases(struct reader *reader, json_t *root, const bool *selected, eg_graph *graph,
                       struct case_list *list)
{
    if (!has_only(reader, root, "the file", " format source cases "))
        return false;
    if (json_number_value(json_object_get(root, "format")) != 1)
        return REFUSE("\"format\" must be 1, the only format that this version reads");
    const json_t *cases = json_object_get(root, "cases");
    if (json_array_size(cases) == 0)
        return REFUSE("\"cases\" must be a list of one case or more");

    list->cases =
        must_resize(list->cases, list->count + json_array_size(cases), sizeof *list->cases);
    for (size_t i = 0; i < json_array_size(cases); i++) {
        json_t *json = json_array_get(cases, i);
        const char *name = json_string_value(json_object_get(json, "name"));
        const char *op_name = json_string_value(json_object_get(json, "op"));
        (void)snprintf(reader->place, sizeof reader->place, "case %zu (\"%.120s\"): ", i + 1,
                       name ? name : "");
        if (!op_name)
            return REFUSE("a case must be an object that names its \"op\"");
        const struct op_record *op = op_named(op_name);
        if (selected && (!op || !selected[op - op_records]))
            continue;
        if (!op)
            return REFUSE("unknown op \"%s\"", op_name);

        struct test_case *test = &list->cases[list->count++];
        *test = (struct test_case){.trial.op = op};
        (void)snprintf(test->trial.name, sizeof test->trial.name, "%s: case %zu (\"%s\")",
                       basename(reader->path), i + 1, name ? name : "");
        if (!read_case(reader, json, graph, test))
            return false;
    }
    return true;
}

static json_t *load_json(const struct reader *reader)
{
    FILE *file = fopen(reader->path, "rb");
    if (!file) {
        complain(reader, "%s", strerror(errno));
        return NULL;
    }
    /* JSON cannot start with this byte, so it can only be a byte-order mark's. */
    int first = getc(file);
    if (first != 0xef || getc(file) != 0xbb || getc(file) != 0xbf)
        (void)ungetc(first, file);

    /* Integers are read as reals, or -0 would lose its sign. */
    json_error_t error;
    json_t *root = json_loadf(file, JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, &error);
    if (!root && ferror(file))
        complain(reader, "%s", strerror(errno));
    else if (!root && first >= 0xfe)
        complain(reader, "the file is in UTF-16; save it as UTF-8");
    else if (!root)
        complain(reader, "line %d, column %d: %s%s", error.line, error.column, error.text,
                 strcasestr(error.text, "'nan") || strcasestr(error.text, "'inf")
                     ? "; write \"nan\", \"inf\" or \"-inf\", in quotes"
                     : "");
    (void)fclose(file);
    return root;
}

bool case_list_read(struct case_list *list, const char *path, const bool *selected, eg_graph *graph)
{
    struct reader reader = {path, ""};
    json_t *root = load_json(&reader);
    bool is_sound = root && read_cases(&reader, root, selected, graph, list);
    json_decref(root);
    return is_sound;
}

void case_list_free(struct case_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        trial_free(&list->cases[i].trial);
        outcome_free(&list->cases[i].expected.outcome);
    }
    free(list->cases);
}
