/* Settings in JSON files. A value knows its file and its name, so that an error can give both. */
#ifndef LLAMA_JSON_H
#define LLAMA_JSON_H

#include "files.h"

#include <jansson.h>

struct json {
    json_t *value; /* NULL if it is missing or null */
    const char *file, *name;
};

/* The object in a file. The caller keeps `path`, and calls json_decref on the value. */
struct json read_json(const char *path);

struct json member(struct json object, const char *name);
struct json item(struct json list, size_t number);
size_t item_count(struct json list); /* 0 if it is missing */

/* Each gives `fallback` for a missing value, and fails if that is itself out of range. */
int64_t as_integer(struct json json, int64_t fallback, int64_t least, int64_t most);
double as_number(struct json json, double fallback, double least);
bool as_flag(struct json json, bool fallback);

struct text as_text(struct json json);
bool is_text(struct json json, const char *text);

/* Fails, saying that the value is not `wanted`; or that it is not implemented. */
_Noreturn void reject(struct json json, const char *wanted);
_Noreturn void refuse(struct json json);

/* Refuses any of these members, a list that ends with NULL, unless it is false, 0 or "". */
void refuse_if_set(struct json object, const char *const *names);

#endif
