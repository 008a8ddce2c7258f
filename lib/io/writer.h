/* Building a safetensors file. A failure is remembered, and returned by writer_save. */
#ifndef EG_IO_WRITER_H
#define EG_IO_WRITER_H

#include "base/text.h"

#include <equigrad/parameter.h>

/* Where a tensor's values are: in a parameter, or else in an array of floats or integers. */
struct tensor_source {
    eg_parameter *parameter;
    const float *values;
    const void *integers;
    eg_shape shape;
    eg_type type; /* is given only for integers */

    /* Filled in when it is added. */
    size_t name; /* where that starts in the writer's `names` */
    uint64_t bytes, entry_checksum;
};

struct writer {
    struct text notes, entries; /* the two parts of the header */
    struct text order, tables;
    struct text names;       /* of all the tensors, each with its terminator */
    struct text name, value; /* scratch */
    ARRAY(struct tensor_source) tensors;
    int version;
    bool has_integers; /* among the weights, and so of any width */
    uint64_t header_checksum;
    size_t checksums_start; /* within the notes */
    eg_status status;
};

bool is_utf8(const char *text);

void writer_start(struct writer *writer, int version);
void writer_note(struct writer *writer, const char *key, const char *value);
void writer_note_count(struct writer *writer, const char *key, uint64_t count);

/* The name may have dots, or slashes as in DyNet. */
void writer_add_weights(struct writer *writer, const char *name, bool is_table,
                        struct tensor_source tensor);
void writer_add_state(struct writer *writer, const char *slot, const char *name,
                      struct tensor_source tensor);

/* Writes the file, and frees the writer. */
eg_status writer_save(struct writer *writer, const char *path);

#endif
