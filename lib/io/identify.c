/* Telling a model file's format from its first bytes. */
#include "base/error.h"
#include "io/file.h"
#include "io/json.h"

#include <inttypes.h>

/* Recognises a format that people mistake for ours, and says what to do. NULL for any other. */
static const char *advice_for(const char *head)
{
    static const char boost[] = "a Boost archive, as DyNet 1 wrote; only the text format of "
                                "DyNet 2 loads";
    static const char pickle[] = "a Python pickle; of DyNet's pair of files, use the .data one, "
                                 "and from PyTorch, save with safetensors";
    static const struct {
        size_t offset;
        const char *bytes, *advice;
    } kinds[] = {
        {3, "serialization::archive", boost},
        {8, "serialization::archive", boost},
        {0, "\x80\x02", pickle},
        {0, "\x80\x03", pickle},
        {0, "\x80\x04", pickle},
        {0, "\x80\x05", pickle},
        {0, "(dp", pickle},
        {0, "(lp", pickle},
        {0, "c_dynet\n", pickle},
        {0, "PK\x03\x04",
         "a zip archive, as torch.save and numpy.savez write; save with safetensors"},
        {0, "\x1f\x8b\x08", "compressed with gzip; unpack it first"},
        {0, "GGUF", "a GGUF file, as llama.cpp reads; use the model's safetensors"},
        {0, "\xff\xfe{", "JSON in UTF-16; save it as UTF-8"},
        {0, "version https://git-lfs", "a Git LFS pointer; fetch the file with git lfs pull"},
    };
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (memcmp(head + kinds[i].offset, kinds[i].bytes, strlen(kinds[i].bytes)) == 0)
            return kinds[i].advice;
    return NULL;
}

/* Safetensors has no magic number: it starts with a header's length, in 8 bytes, and the header.
 * The length's high bytes are zeros, which no text has. */
eg_status file_identify(eg_file *file, struct location where)
{
    TRY(source_open(where, &file->source));
    char head[1024] = {0};
    const uint64_t size = file->source.size;
    if (size == 0)
        return FAIL(EG_BAD_FILE, "it is empty");
    if (size <= 8)
        return FAIL(EG_BAD_FILE, "it is truncated, or no model: it ends at byte %" PRIu64, size);
    TRY(source_read(&file->source, 0, head, size < sizeof head ? size : sizeof head - 1));
    struct json json = {.next = head};
    (void)json_accept(&json, BYTE_ORDER_MARK);
    if (strlen(head) >= 8 && json_accept(&json, "{")) {
        file->format = SHARD_INDEX;
        return EG_OK;
    }
    const char *advice = head[8] == '{' ? NULL : advice_for(head);
    if (advice)
        return FAIL(EG_BAD_FILE, "it is %s", advice);
    const bool has_length = head[8] == '{' || memcmp(head + 4, "\0\0\0\0", 4) == 0;
    file->format = has_length ? SAFETENSORS : DYNET_TEXT;
    return EG_OK;
}
