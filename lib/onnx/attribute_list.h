/* Reading the attributes that an importer's row lists; see struct importer. */
#ifndef EG_ONNX_ATTRIBUTE_LIST_H
#define EG_ONNX_ATTRIBUTE_LIST_H

#include "onnx/importer.h"

#include <string.h>

/* Returns what follows the attribute's name in the row, or NULL if it is not listed. */
static inline const char *find_listed(const struct importer *importer, const char *name)
{
    const size_t length = strlen(name);
    for (const char *entry = importer->attributes; entry && *entry; entry += strspn(entry, " ")) {
        if (strcspn(entry, "=: ") == length && memcmp(entry, name, length) == 0)
            return entry + length;
        entry += strcspn(entry, " ");
    }
    return NULL;
}

/* The place of a value in "=a|b|c", or -1. */
static inline int find_choice(const char *choices, const void *value, size_t length)
{
    for (int place = 0; choices && (*choices == '=' || *choices == '|'); place++) {
        const size_t own = strcspn(++choices, "| ");
        if (own == length && length > 0 && memcmp(choices, value, length) == 0)
            return place;
        choices += own;
    }
    return -1;
}

#endif
