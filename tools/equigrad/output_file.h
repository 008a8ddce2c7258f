/* Saving a file so that a failure leaves the old one whole. */
#ifndef EG_TOOL_OUTPUT_FILE_H
#define EG_TOOL_OUTPUT_FILE_H

#include <stdbool.h>
#include <stddef.h>

/* These two return 0, or an errno. The first changes nothing, and foresees most failures. */
int output_try(const char *path);
int output_save(const char *path, const char *text, size_t length);

/* Whether saving to one would replace the other. */
bool is_same_file(const char *a, const char *b);

#endif
