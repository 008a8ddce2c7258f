/* Finding and reading external data. A model may come from anyone, so it can name no file outside
 * its own folder. */
#include "onnx/external.h"

#include "base/error.h"
#include "base/integer.h"
#include "base/quote.h"

#include <inttypes.h>
#include <libgen.h>
#include <search.h>
#include <sys/stat.h>

/* Tied weights may share their bytes, but a small model must not fill the memory so. */
enum { READS_OF_A_FILE = 8 };

struct allowance {
    struct {
        uint64_t device, inode;
    } file;
    uint64_t bytes;
};

static const char *find_entry(const Onnx__TensorProto *tensor, const char *key)
{
    for (size_t i = 0; i < tensor->n_external_data; i++)
        if (strcmp(text_of(tensor->external_data[i]->key), key) == 0)
            return text_of(tensor->external_data[i]->value);
    return NULL;
}

static eg_status read_number(const Onnx__TensorProto *tensor, const char *key, uint64_t *number)
{
    const char *text = find_entry(tensor, key);
    return !text || parse_unsigned(text, 0, INT64_MAX, number)
               ? EG_OK
               : FAIL(EG_BAD_FILE, "its %s is %s", key, QUOTED(text));
}

static bool lies_in(const char *path, const char *folder)
{
    const size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    return strncmp(path, folder, length) == 0 && path[length] == '/';
}

static bool climbs(const char *location)
{
    for (const char *part = location; *part; part += strspn(part, "/")) {
        const size_t length = strcspn(part, "/");
        if (length == 2 && strncmp(part, "..", 2) == 0)
            return true;
        part += length;
    }
    return false;
}

/* In a hub's cache the model and its data are both links into another folder, so the folder in
 * which the model really lies counts too. */
static eg_status resolve(const char *model_path, const char *location, char path[PATH_MAX])
{
    if (!*location || *location == '/' || climbs(location))
        return FAIL(EG_BAD_FILE, "it must be a path within the model's folder");
    char joined[PATH_MAX], folder[PATH_MAX], model[PATH_MAX];
    (void)snprintf(joined, sizeof joined, "%s", model_path);
    if (!realpath(dirname(joined), folder) || !realpath(model_path, model))
        return system_failure("find the model's folder");
    if (snprintf(joined, sizeof joined, "%s/%s", folder, location) >= PATH_MAX)
        return FAIL(EG_BAD_FILE, "its path is too long");
    if (!realpath(joined, path))
        return system_failure("open it");
    if (!lies_in(path, folder) && !lies_in(path, dirname(model)))
        return FAIL(EG_BAD_FILE, "it is a link that leads out of the model's folder");
    return EG_OK;
}

static int compare_files(const void *a, const void *b)
{
    return memcmp(a, b, sizeof((struct allowance *)0)->file);
}

static eg_status charge(struct external_files *files, const struct stat *file, uint64_t bytes)
{
    struct allowance *fresh = allocate_zeroed(1, sizeof *fresh);
    if (!fresh)
        return EG_OUT_OF_MEMORY;
    *fresh =
        (struct allowance){{file->st_dev, file->st_ino}, READS_OF_A_FILE * (uint64_t)file->st_size};
    struct allowance **found = tsearch(fresh, &files->allowances, compare_files);
    if (!found || *found != fresh)
        free(fresh);
    if (!found)
        return FAIL(EG_OUT_OF_MEMORY, "out of host memory");
    if (bytes > (*found)->bytes)
        return FAIL(EG_BAD_FILE, "the tensors in it overlap more than %d times over",
                    READS_OF_A_FILE);
    (*found)->bytes -= bytes;
    return EG_OK;
}

static eg_status read_part(const char *path, uint64_t offset, size_t bytes, void *block)
{
    struct source source;
    eg_status status = source_open((struct location){.path = path}, &source);
    if (status == EG_OK)
        status = source_read(&source, offset, block, bytes);
    source_close(&source);
    return status;
}

static eg_status read_at(struct external_files *files, const Onnx__TensorProto *tensor,
                         const char *location, size_t bytes, struct block_pool *pool, void **block)
{
    if (!files->model_path)
        return FAIL(EG_BAD_FILE, "a model that is given as bytes has no folder");
    uint64_t offset = 0, length = bytes;
    TRY(read_number(tensor, "offset", &offset));
    TRY(read_number(tensor, "length", &length));
    if (length != bytes)
        return FAIL(EG_BAD_FILE, "its length is %" PRIu64 ", but the shape needs %zu bytes", length,
                    bytes);
    char path[PATH_MAX];
    TRY(resolve(files->model_path, location, path));
    struct stat file;
    if (stat(path, &file) != 0)
        return system_failure("open it");
    if (!S_ISREG(file.st_mode))
        return FAIL(EG_BAD_FILE, "it is not a regular file");
    if (offset + length > (uint64_t)file.st_size)
        return FAIL(EG_BAD_FILE, "it has %" PRId64 " bytes, but the tensor ends at %" PRIu64,
                    (int64_t)file.st_size, offset + length);
    TRY(charge(files, &file, length));
    if (!(*block = block_new(pool, bytes)))
        return EG_OUT_OF_MEMORY;
    const eg_status status = read_part(path, offset, bytes, *block);
    if (status != EG_OK)
        block_free(*block);
    return status;
}

eg_status external_read(struct external_files *files, const Onnx__TensorProto *tensor, size_t bytes,
                        struct block_pool *pool, void **block)
{
    const char *location = text_of(find_entry(tensor, "location"));
    const eg_status status = read_at(files, tensor, location, bytes, pool, block);
    return status == EG_OK ? EG_OK : FAIL_IN(status, "external data %s", QUOTED(location));
}

void external_close(struct external_files *files)
{
    tdestroy(files->allowances, free);
}
