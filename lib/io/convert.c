/* From DyNet's text to safetensors, without a device. */
#include "base/error.h"
#include "base/quote.h"
#include "io/file.h"
#include "io/format.h"
#include "io/writer.h"

#include <sys/stat.h>

static bool is_same_file(const struct source *source, const char *path)
{
    struct stat a, b;
    return fstat(source->descriptor, &a) == 0 && stat(path, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

static eg_status check_input(const eg_file *file, const char *path)
{
    if (file->format != DYNET_TEXT)
        return FAIL(EG_BAD_FILE, "it is safetensors already");
    if (is_same_file(&file->source, path))
        return FAIL(EG_INVALID_ARGUMENT, "the output would replace it");
    for (size_t i = 0; i < file->tensors.count; i++)
        if (file->tensors.items[i].is_duplicate)
            return FAIL(EG_BAD_FILE, "tensor %s is given twice, which safetensors cannot hold",
                        QUOTED(file->tensors.items[i].about.name));
    return EG_OK;
}

static eg_status save(const eg_file *file, const char *path)
{
    struct writer writer;
    writer_start(&writer, WEIGHTS_VERSION);
    for (size_t i = 0; i < file->tensors.count; i++) {
        const struct stored_tensor *tensor = &file->tensors.items[i];
        writer_add_weights(
            &writer, tensor->about.name, tensor->about.is_table,
            (struct tensor_source){.values = tensor->values, .shape = tensor->about.shape});
    }
    return writer_save(&writer, path);
}

eg_status eg_file_convert(const char *dynet_path, const char *path)
{
    if (!dynet_path || !path)
        return FAIL(EG_INVALID_ARGUMENT, "file_convert: %s is NULL", path ? "dynet_path" : "path");
    eg_file *file;
    eg_status status = file_open((struct location){.path = dynet_path}, &file);
    if (status == EG_OK)
        status = check_input(file, path);
    status = status == EG_OK ? with_file_context(save(file, path), "file_convert", path)
                             : with_file_context(status, "file_convert", dynet_path);
    eg_file_close(file);
    return status;
}
