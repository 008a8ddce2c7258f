/* Settings in JSON files. */
#include "json.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct json read_json(const char *path)
{
    size_t size;
    char *bytes = read_file(path, &size);
    const size_t mark = strncmp(bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    if (strncmp(bytes, "\xff\xfe", 2) == 0 || strncmp(bytes, "\xfe\xff", 2) == 0)
        fail("%s is in UTF-16; convert it to UTF-8", path);
    if (strncmp(bytes, "version https://git-lfs", 23) == 0)
        fail("%s is a Git LFS pointer, and not the file itself", path);
    json_error_t error;
    json_t *value = json_loadb(bytes + mark, size - mark, JSON_ALLOW_NUL, &error);
    free(bytes);
    if (!value)
        fail("%s, line %d: %s", path, error.line, error.text);
    if (!json_is_object(value))
        fail("%s does not hold a JSON object", path);
    return (struct json){value, path, ""};
}

struct json member(struct json object, const char *name)
{
    if (object.value && !json_is_object(object.value))
        reject(object, "an object");
    json_t *value = json_object_get(object.value, name);
    return (struct json){json_is_null(value) ? NULL : value, object.file, name};
}

struct json item(struct json list, size_t number)
{
    return (struct json){json_array_get(list.value, number), list.file, list.name};
}

size_t item_count(struct json list)
{
    if (list.value && !json_is_array(list.value))
        reject(list, "a list");
    return json_array_size(list.value);
}

int64_t as_integer(struct json json, int64_t fallback, int64_t least, int64_t most)
{
    const double value = json.value ? json_number_value(json.value) : (double)fallback;
    if ((json.value && !json_is_number(json.value)) || value < (double)least ||
        value > (double)most || value != (double)(int64_t)value) {
        char wanted[80];
        (void)snprintf(wanted, sizeof wanted, "a whole number from %" PRId64 " to %" PRId64, least,
                       most);
        reject(json, wanted);
    }
    return (int64_t)value;
}

double as_number(struct json json, double fallback, double least)
{
    const double value = json.value ? json_number_value(json.value) : fallback;
    if ((json.value && !json_is_number(json.value)) || value < least || value > 1e30) {
        char wanted[80];
        (void)snprintf(wanted, sizeof wanted, "a number from %g to 1e30", least);
        reject(json, wanted);
    }
    return value;
}

bool as_flag(struct json json, bool fallback)
{
    if (json.value && !json_is_boolean(json.value))
        reject(json, "true or false");
    return json.value ? json_is_true(json.value) : fallback;
}

struct text as_text(struct json json)
{
    if (!json_is_string(json.value))
        reject(json, "a string");
    return (struct text){json_string_value(json.value), json_string_length(json.value)};
}

bool is_text(struct json json, const char *text)
{
    return json_is_string(json.value) && strcmp(json_string_value(json.value), text) == 0;
}

static _Noreturn void complain(struct json json, const char *complaint, const char *wanted)
{
    enum { SHOWN = 160 };
    const char *text =
        json_dumps(json.value, JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    fail("%s: %s is %.*s%s, %s%s", json.file, json.name, SHOWN, text ? text : "missing",
         text && strlen(text) > SHOWN ? "..." : "", complaint, wanted);
}

void reject(struct json json, const char *wanted)
{
    complain(json, "but must be ", wanted);
}

void refuse(struct json json)
{
    complain(json, "which is not implemented", "");
}

void refuse_if_set(struct json object, const char *const *names)
{
    for (; *names; names++) {
        const struct json json = member(object, *names);
        const bool is_zero = json_is_number(json.value) && json_number_value(json.value) == 0;
        if (json.value && !json_is_false(json.value) && !is_zero && !is_text(json, ""))
            refuse(json);
    }
}
