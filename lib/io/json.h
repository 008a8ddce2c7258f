/* Enough JSON for a safetensors header. The reader builds nothing: its caller says what it expects
 * next. It decodes strings in place, with U+0000 as the bytes C0 80. */
#ifndef EG_IO_JSON_H
#define EG_IO_JSON_H

#include "base/text.h"

struct json {
    const char *start, *end; /* a NUL is at the end */
    char *next;
    int depth;
};

/* Reads one value. In an array, `key` is NULL. */
typedef eg_status json_reader(struct json *json, const char *key, void *context);

eg_status json_object(struct json *json, json_reader *read_member, void *context);
eg_status json_array(struct json *json, json_reader *read_item, void *context);
eg_status json_string(struct json *json, const char **string);
eg_status json_size(struct json *json, uint64_t *size); /* a whole number, below 2^63 */
eg_status json_skip(struct json *json);
eg_status json_finish(struct json *json);

/* Passes over `token`, if it comes next. */
bool json_accept(struct json *json, const char *token);

/* Adds UTF-8 as a string, in quotes. */
void text_add_json(struct text *text, const char *string);

#endif
