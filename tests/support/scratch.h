/* What the tests of files share: a scratch folder, and whole files in memory. */
#ifndef EG_TESTS_SCRATCH_H
#define EG_TESTS_SCRATCH_H

#include "support.h"

#define DATA(name) DATA_FOLDER "/" name
#define CHECKSUM_KEY "equigrad.checksum"

/* A path in a folder that is removed at exit. It lasts until the end of the test. */
const char *scratch(const char *name);

/* A NUL follows the bytes, which last until the end of the test. */
struct bytes {
    char *start;
    size_t length;
};

struct bytes read_bytes(const char *path);
bool same_bytes(struct bytes a, struct bytes b);

/* These write the same scratch file each time, and return its path. */
const char *file_of(const void *bytes, size_t length);
const char *text_file(const char *text);

/* The header's single quotes become double ones. The first function's data is zeros. */
const char *safetensors_file(const char *header, size_t data_bytes);
const char *safetensors_with(const char *header, const void *data, size_t size);

/* A copy of the file, with the first `old` replaced by text of the same length, and no checksum. */
const char *edited(const char *path, const char *old, const char *new);

/* Opens the file, reads each tensor of floats, and closes it. */
eg_status read_through(const char *path);

/* eg_model_of_file on the suite's device, with the file open only meanwhile. */
eg_status model_of_path(const char *path, const eg_model_file_options *options, eg_model **model);

#define FILE_OPTIONS(...) ((eg_model_file_options){sizeof(eg_model_file_options), __VA_ARGS__})

uint64_t hash_of(const eg_model *model);

#define CHECK_WEIGHTS(parameter, ...) \
    CHECK(has_value(eg_use(graph, parameter), FLOATS(__VA_ARGS__), COUNT(FLOATS(__VA_ARGS__))))

#endif
