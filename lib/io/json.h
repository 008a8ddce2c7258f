/* A pull parser for the JSON of a safetensors header or index: the caller says what it expects
 * next. Strings are decoded in place, with U+0000 as the bytes C0 80.
 *
 * Jansson, which the tools use, does not fit here. It builds a tree of the whole text, up to 75
 * times its size, so a hostile header of the format's 100 MB would take gigabytes; this parser
 * allocates nothing. And the library must build with a compiler alone, as on a GPU machine without
 * a network, or for another architecture. */
#ifndef EG_IO_JSON_H
#define EG_IO_JSON_H

#include "base/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct json {
    const char *name;        /* of the text, for messages */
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

/* The first byte of what comes next. */
char json_peek(struct json *json);

/* Consumes `token`, if it comes next. */
bool json_accept(struct json *json, const char *token);

/* Appends UTF-8 text as a JSON string. */
void text_add_json(struct text *text, const char *string);

#endif
