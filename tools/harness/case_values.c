/* Numbers, tensors and tolerances in case files. */
#include "case_values.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

static const struct tolerance default_tolerance = {1e-5, 1e-5};

void complain(struct reader *reader, const char *format, ...)
{
    char cause[1200];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    reader->problem = must_format("%s: %s%s%s", reader->path, reader->place, reader->step, cause);
}

bool has_only(struct reader *reader, json_t *object, const char *what, const char *keys)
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

bool is_word(const json_t *json, const char *text)
{
    return json_is_string(json) && strcmp(json_string_value(json), text) == 0;
}

bool to_number(const json_t *json, double *number)
{
    *number = json_is_number(json)    ? json_number_value(json)
              : is_word(json, "inf")  ? INFINITY
              : is_word(json, "-inf") ? -INFINITY
                                      : NAN;
    return !isnan(*number) || is_word(json, "nan");
}

bool to_integer(const json_t *json, double low, double high, int64_t *integer)
{
    double number = json_number_value(json);
    if (!json_is_number(json) || number != floor(number) || number < low || number > high)
        return false;
    *integer = (int64_t)number;
    return true;
}

bool read_data(struct reader *reader, const json_t *json, const char *what, eg_shape shape,
               struct tensor *tensor)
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

bool read_tensor(struct reader *reader, json_t *json, const char *what, struct tensor *tensor)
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

bool read_tolerance(struct reader *reader, json_t *json, struct tolerance *tolerance)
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
