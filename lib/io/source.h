/* A file to read from. Its size is known from the start, and bounds what readers allocate. */
#ifndef EG_IO_SOURCE_H
#define EG_IO_SOURCE_H

#include "base/array.h"

struct source {
    int descriptor;
    uint64_t size;
    const char *bytes; /* all of them, if they are in memory */
    ARRAY(char) piped;
};

/* A path; or bytes that outlast the source, and what to call them in messages. */
struct whereabouts {
    const char *path;
    const void *bytes;
    size_t size;
};

/* Close it even if this fails. */
eg_status source_open(struct whereabouts where, struct source *source);
void source_close(struct source *source);

/* The bytes must lie within its size. */
eg_status source_read(const struct source *source, uint64_t offset, void *out, size_t length);

/* EG_FILE_FAILED, with the message "cannot ACTION: " and the cause that errno holds. */
eg_status system_failure(const char *action);

#endif
