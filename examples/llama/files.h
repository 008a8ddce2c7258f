/* Reading whole files, and writing files that appear whole or not at all. */
#ifndef LLAMA_FILES_H
#define LLAMA_FILES_H

#include "support/memory.h"

#include <limits.h>
#include <stdio.h>

#define XXH_FORCE_MEMORY_ACCESS \
    0 /* on Arm, the default of xxHash 0.8.1 breaks the aliasing rules */
#define XXH_INLINE_ALL
#include <xxhash.h>

/* Bytes that need not end with a NUL, and may hold some. */
struct text {
    const char *bytes;
    size_t size;
};

static inline struct text part_of(struct text text, size_t start, size_t end)
{
    return (struct text){text.bytes + start, end - start};
}

struct path {
    char chars[PATH_MAX];
};

struct path path_in(const char *folder, const char *name);
bool exists(const char *path);
bool is_same_file(const char *a, const char *b);

/* For all of these, the path "-" is the standard input or output. */
FILE *open_input(const char *path);

/* Returns how many bytes were read, which is fewer than `size` only at the end. */
size_t read_input(FILE *file, const char *path, void *bytes, size_t size);

/* The caller frees the bytes, after which comes a NUL. */
char *read_file(const char *path, size_t *size);

/* Adds to the few `bytes` that have been read already, and closes the file. */
char *read_rest(FILE *file, const char *path, char *bytes, size_t *size);

/* Fails if the output is, under any name, a file of the model or the input, which may be NULL. */
void protect_inputs(const char *output, const char *folder, const char *input);

/* A file's place is taken only by finish_output. Should the program fail or be interrupted before,
 * it leaves nothing behind. A pipe or a device is written directly. One may be open at a time. */
struct output {
    XXH3_state_t hash; /* of all that was written */
    FILE *file;
    struct path path;
};

void open_output(struct output *output, const char *path);
void write_output(struct output *output, const void *bytes, size_t size);
void finish_output(struct output *output);

#endif
