/* Scratch files. */
#include "scratch.h"

#include <ftw.h>
#include <unistd.h>

static char folder[1024], usual_file[sizeof folder + 8];

static int remove_entry(const char *path, const struct stat *entry, int type, struct FTW *walk)
{
    (void)entry;
    (void)type;
    (void)walk;
    return remove(path);
}

static void remove_folder(void)
{
    (void)nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void make_folder(void)
{
    if (*folder)
        return;
    const char *parent = getenv("TMPDIR");
    (void)snprintf(folder, sizeof folder, "%s/equigrad-XXXXXX", parent ? parent : P_tmpdir);
    if (!mkdtemp(folder) || atexit(remove_folder) != 0)
        abort();
    (void)snprintf(usual_file, sizeof usual_file, "%s/file", folder);
}

static char *new_chars(size_t count)
{
    return (char *)new_floats(count / sizeof(float) + 1);
}

const char *scratch(const char *name)
{
    make_folder();
    size_t size = strlen(folder) + strlen(name) + 2;
    char *path = new_chars(size);
    (void)snprintf(path, size, "%s/%s", folder, name);
    return path;
}

struct bytes read_bytes(const char *path)
{
    FILE *file = fopen(path, "rb");
    if (!file || fseek(file, 0, SEEK_END) != 0)
        abort();
    struct bytes bytes = {.length = (size_t)ftell(file)};
    bytes.start = new_chars(bytes.length);
    bytes.start[bytes.length] = '\0';
    if (fseek(file, 0, SEEK_SET) != 0 || fread(bytes.start, 1, bytes.length, file) != bytes.length)
        abort();
    (void)fclose(file);
    return bytes;
}

bool same_bytes(struct bytes a, struct bytes b)
{
    return a.length == b.length && memcmp(a.start, b.start, a.length) == 0;
}

const char *file_of(const void *bytes, size_t length)
{
    make_folder();
    (void)unlink(usual_file); /* some file systems flush a file that is overwritten */
    FILE *file = fopen(usual_file, "wb");
    if (!file || fwrite(bytes, 1, length, file) != length || fclose(file) != 0)
        abort();
    return usual_file;
}

const char *text_file(const char *text)
{
    return file_of(text, strlen(text));
}

const char *safetensors_file(const char *header, size_t data_bytes)
{
    uint64_t length = strlen(header);
    char *bytes = new_chars(sizeof length + length + data_bytes);
    char *end = mempcpy(bytes, &length, sizeof length);
    for (; *header; header++)
        *end++ = (char)(*header == '\'' ? '"' : *header);
    memset(end, 0, data_bytes);
    return file_of(bytes, sizeof length + length + data_bytes);
}

const char *safetensors_with(const char *header, const void *data, size_t size)
{
    const struct bytes file = read_bytes(safetensors_file(header, size));
    memcpy(file.start + file.length - size, data, size);
    return file_of(file.start, file.length);
}

const char *edited(const char *path, const char *old, const char *new)
{
    struct bytes bytes = read_bytes(path);
    size_t length = strlen(old);
    char *place = memmem(bytes.start, bytes.length, old, length);
    if (!place || strlen(new) != length)
        abort();
    memcpy(place, new, length);
    char *checksum = memmem(bytes.start, bytes.length, CHECKSUM_KEY, strlen(CHECKSUM_KEY));
    if (checksum)
        *checksum = '_';
    return file_of(bytes.start, bytes.length);
}

eg_status read_through(const char *path)
{
    eg_file *file;
    eg_status status = eg_file_open(path, &file);
    const eg_file_tensor *tensor;
    for (size_t i = 0; status == EG_OK && (tensor = eg_file_tensor_at(file, i)); i++) {
        if (tensor->loads_as == EG_NO_TYPE || tensor->loads_as == EG_INT32)
            continue;
        float *values = malloc(tensor->count * sizeof *values + 1);
        status = values ? eg_file_read(file, i, values, tensor->count) : EG_OUT_OF_MEMORY;
        free(values);
    }
    eg_file_close(file);
    return status;
}

eg_status model_of_path(const char *path, const eg_model_file_options *options, eg_model **model)
{
    eg_file *file;
    eg_status status = eg_file_open(path, &file);
    *model = NULL;
    if (status == EG_OK)
        status = eg_model_of_file(device, file, options, model);
    eg_file_close(file);
    return status;
}

uint64_t hash_of(const eg_model *model)
{
    uint64_t hash = 0;
    CHECK_OK(eg_model_hash(model, &hash));
    return hash;
}
