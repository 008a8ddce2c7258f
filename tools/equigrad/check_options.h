/* The options of `equigrad check`. */
#ifndef EG_TOOL_CHECK_OPTIONS_H
#define EG_TOOL_CHECK_OPTIONS_H

#include "commands.h"
#include "harness/checker.h"

/* The strings are the program's arguments. */
struct check_options {
    const char *backends[MAX_SUBJECTS];
    int backend_count;
    bool demands_exact;
    bool has_ops, ops[OP_COUNT];
    const char **files; /* which the caller frees */
    int file_count;
    uint32_t stride;     /* 0 for no sweep */
    size_t max_elements; /* 0 for no limit */
};

enum exit_code check_options_read(int count, char **arguments, struct check_options *options);

#endif
