/* An open safetensors or DyNet file, whose structure has been checked. */
#ifndef EG_IO_FILE_H
#define EG_IO_FILE_H

#include "base/source.h"
#include "base/text.h"
#include "io/dtypes.h"

#include <equigrad/files.h>

#define NO_INDEX SIZE_MAX

struct stored_tensor {
    eg_file_tensor about;
    const struct dtype *dtype; /* as the header has it, so U8 for q8 and q4; NULL if unknown */
    size_t position;           /* in the order of creation, or NO_INDEX */
    bool is_duplicate;

    /* Tied weights are stored once. Each further name is an alias, which has no data of its own. */
    const struct stored_tensor *original;   /* NULL but for an alias */
    const struct stored_tensor *next_alias; /* a chain from the original through all its aliases */

    const eg_file *holder; /* safetensors: the file or shard that has its bytes */
    uint64_t begin, end;   /* from the holder's data_start */
    float *values;         /* DyNet: row-major, in one block with the name */
};

enum file_format { DYNET_TEXT, SAFETENSORS, SHARD_INDEX };

struct eg_file {
    enum file_format format;
    struct source source;
    eg_short_text quoted_path;
    ARRAY(struct stored_tensor) tensors; /* the aliases come last */
    size_t alias_count;
    ARRAY(eg_file_note) notes;             /* sorted by key */
    ARRAY(struct stored_tensor *) by_path; /* sorted, and without a trainer's state */

    ARRAY(eg_file *) shards; /* of an index, which has copies of their tensors and notes */

    char *header; /* the JSON of safetensors or of an index; the strings point into it */
    uint64_t data_start;
    ARRAY(uint64_t) checksums; /* of the tensors' data, sorted */
};

/* Opens the file's source, and tells its format from its first bytes. */
eg_status file_identify(eg_file *file, struct location where);

/* The scanners of the formats, which fill in the tensors and the notes. */
eg_status index_scan(eg_file *file, const char *path);
eg_status safetensors_scan(eg_file *file);
eg_status dynet_scan(eg_file *file);

/* Sorts the weights into `by_path`, and marks those whose path is not unique. */
eg_status file_index_paths(eg_file *file);

/* Call eg_file_close even if this fails. */
eg_status file_open(struct location where, eg_file **opened);

/* The number of tensors that the public API lists. It leaves out aliases, since a note cannot be
 * told from an alias until a parameter asks for it. */
static inline size_t file_listed_count(const eg_file *file)
{
    return file->tensors.count - file->alias_count;
}

/* Checks a tensor's number from the caller. */
eg_status file_listed_tensor(const eg_file *file, size_t number,
                             const struct stored_tensor **tensor);

/* Orders notes by key, for ARRAY_SORT. */
int compare_notes(const void *a, const void *b);

/* A note is an entry of the file's metadata. Returns its value, or NULL. */
const char *file_note(const eg_file *file, const char *key);

/* Reads a note that must hold a whole number. */
eg_status file_note_count(const eg_file *file, const char *key, uint64_t *count);

/* Finds weights by name, treating slashes as dots. Returns NULL if there are none. */
const struct stored_tensor *file_find(const eg_file *file, const char *name);

/* Whether the tensor's bytes in the file are what a device holds for this type. */
static inline bool stored_is_as(const struct stored_tensor *tensor, eg_type type)
{
    return tensor->holder && strcmp(tensor->about.type, file_type_name(type)) == 0;
}

/* Fails unless the tensor holds real numbers of a type that loads. */
eg_status stored_check_type(const struct stored_tensor *tensor);
eg_status stored_read(const struct stored_tensor *tensor, float *out);

/* The first takes integers of any type, and the second only I32. */
eg_status stored_read_integers(const struct stored_tensor *tensor, int32_t *out);
eg_status stored_read_indices(const struct stored_tensor *tensor, int32_t *out);

/* Both return `status`. After a failure they put the tensor's name, or the call and the path,
 * before the error message. */
eg_status with_tensor_context(eg_status status, const char *name);
eg_status with_file_context(eg_status status, const char *call, const char *path);

/* "/a/b" and "a.b" are one path: the first slash is dropped, and the others are dots. */
static inline const char *path_start(const char *name)
{
    return name + (*name == '/');
}

static inline char path_char(char c)
{
    return (char)(c == '/' ? '.' : c);
}

/* Makes the text that path, with dots. */
void text_set_path(struct text *text, const char *name);

static inline bool has_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* qsort and bsearch for an ARRAY, whose items may be NULL while it is empty. */
#define ARRAY_SORT(array, compare)                                                         \
    ((array)->count > 1 ? qsort((array)->items, (array)->count, ITEM_SIZE(array), compare) \
                        : (void)0)
#define ARRAY_SEARCH(array, key, compare)                                                     \
    ((array)->count ? bsearch(key, (array)->items, (array)->count, ITEM_SIZE(array), compare) \
                    : NULL)

#endif
