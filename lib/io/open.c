/* Opening a model file: finding it in a folder, scanning it, and adding the aliases of tied
 * weights. */
#include "base/error.h"
#include "base/quote.h"
#include "io/file.h"
#include "io/format.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

static eg_status scan(eg_file *file, struct location where)
{
    TRY(file_identify(file, where));
    return file->format == SHARD_INDEX   ? index_scan(file, where.path)
           : file->format == SAFETENSORS ? safetensors_scan(file)
                                         : dynet_scan(file);
}

/* The single file comes first, as in Hugging Face's transformers. */
static eg_status scan_folder(eg_file *file, const char *folder)
{
    static const char *const names[] = {USUAL_FILE, USUAL_INDEX};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        char path[PATH_MAX + sizeof USUAL_INDEX + 1];
        (void)snprintf(path, sizeof path, "%s/%s", folder, names[i]);
        if (lstat(path, &(struct stat){0}) != 0) {
            if (errno == ENOENT)
                continue;
            return system_failure("look into it");
        }
        const eg_status status = scan(file, (struct location){.path = path});
        return status == EG_OK ? EG_OK : FAIL_IN(status, "%s", names[i]);
    }
    return FAIL(EG_FILE_FAILED, "it is a directory, without " USUAL_FILE " or " USUAL_INDEX);
}

static bool is_folder(struct location where)
{
    struct stat entry;
    return !where.bytes && stat(where.path, &entry) == 0 && S_ISDIR(entry.st_mode);
}

/* safetensors.torch.save_model drops all names of a tensor but one, and for each leaves a note
 * from that name to the one that it kept. */
static const struct stored_tensor *original_of(const eg_file *file, const eg_file_note *note)
{
    if (has_prefix(note->key, OUR_PREFIX))
        return NULL;
    const struct stored_tensor *tensor = file_find(file, note->value);
    return tensor && !tensor->is_duplicate && !file_find(file, note->key) ? tensor : NULL;
}

static eg_status add_aliases(eg_file *file)
{
    size_t count = 0;
    for (size_t i = 0; i < file->notes.count; i++)
        count += original_of(file, &file->notes.items[i]) != NULL;
    if (count == 0)
        return EG_OK;
    TRY(ARRAY_RESERVE(&file->tensors, file->tensors.count + count));
    TRY(file_index_paths(file)); /* the tensors may have moved */

    struct stored_tensor *tensors = file->tensors.items;
    for (size_t i = 0; i < file->notes.count; i++) {
        const struct stored_tensor *original = original_of(file, &file->notes.items[i]);
        if (!original)
            continue;
        struct stored_tensor *alias = &tensors[file->tensors.count++];
        *alias = *original;
        alias->about.name = file->notes.items[i].key;
        alias->position = NO_INDEX;
        alias->original = original;
        tensors[original - tensors].next_alias = alias;
    }
    file->alias_count = count;
    return file_index_paths(file);
}

eg_status file_open(struct location where, eg_file **opened)
{
    eg_file *file = *opened = allocate_zeroed(1, sizeof *file);
    if (!file)
        return EG_OUT_OF_MEMORY;
    file->quoted_path = quote(where.path, strlen(where.path));
    file->source.descriptor = -1;
    TRY(is_folder(where) ? scan_folder(file, where.path) : scan(file, where));
    TRY(file_index_paths(file));
    return add_aliases(file);
}

eg_status eg_file_open(const char *path, eg_file **file)
{
    if (file)
        *file = NULL;
    if (!path || !file)
        return FAIL(EG_INVALID_ARGUMENT, "file_open: %s is NULL", path ? "file" : "path");
    eg_status status = file_open((struct location){.path = path}, file);
    if (status != EG_OK) {
        eg_file_close(*file);
        *file = NULL;
    }
    return with_file_context(status, "file_open", path);
}

static void free_file(eg_file *file)
{
    source_close(&file->source);
    for (size_t i = 0; i < file->tensors.count; i++)
        free(file->tensors.items[i].values);
    free(file->shards.items);
    free(file->tensors.items);
    free(file->notes.items);
    free(file->by_path.items);
    free(file->checksums.items);
    free(file->header);
    free(file);
}

void eg_file_close(eg_file *file)
{
    if (!file)
        return;
    for (size_t i = 0; i < file->shards.count; i++)
        free_file(file->shards.items[i]);
    free_file(file);
}
