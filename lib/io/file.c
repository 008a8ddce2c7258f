/* Looking up an open file's tensors and metadata. */
#include "io/file.h"

#include "base/decimal.h"
#include "base/error.h"
#include "base/quote.h"
#include "io/format.h"

#include <stdlib.h>

eg_status with_tensor_context(eg_status status, const char *name)
{
    return status == EG_OK ? EG_OK : FAIL_IN(status, "tensor %s", QUOTED(name));
}

eg_status with_file_context(eg_status status, const char *call, const char *path)
{
    return status == EG_OK ? EG_OK : FAIL_IN(status, "%s: %s", call, QUOTED(path));
}

void text_set_path(struct text *text, const char *name)
{
    text_reset(text);
    text_add(text, "%s", path_start(name));
    for (size_t i = 0; i < text->chars.count; i++)
        text->chars.items[i] = path_char(text->chars.items[i]);
}

static int compare_paths(const char *a, const char *b)
{
    for (a = path_start(a), b = path_start(b); *a && path_char(*a) == path_char(*b); a++)
        b++;
    return path_char(*a) - path_char(*b);
}

static int name_to_tensor(const void *name, const void *tensor)
{
    return compare_paths(name, (*(struct stored_tensor *const *)tensor)->about.name);
}

static int by_path(const void *a, const void *b)
{
    return name_to_tensor((*(struct stored_tensor *const *)a)->about.name, b);
}

eg_status file_index_paths(eg_file *file)
{
    TRY(ARRAY_RESERVE(&file->by_path, file->tensors.count));
    struct stored_tensor **sorted = file->by_path.items;
    file->by_path.count = 0;
    for (size_t i = 0; i < file->tensors.count; i++)
        if (!file->tensors.items[i].about.is_state)
            sorted[file->by_path.count++] = &file->tensors.items[i];
    ARRAY_SORT(&file->by_path, by_path);
    for (size_t i = 1; i < file->by_path.count; i++)
        if (by_path(&sorted[i - 1], &sorted[i]) == 0)
            sorted[i - 1]->is_duplicate = sorted[i]->is_duplicate = true;
    return EG_OK;
}

const struct stored_tensor *file_find(const eg_file *file, const char *name)
{
    struct stored_tensor **found = ARRAY_SEARCH(&file->by_path, name, name_to_tensor);
    return found ? *found : NULL;
}

int compare_notes(const void *a, const void *b)
{
    return strcmp(((const eg_file_note *)a)->key, ((const eg_file_note *)b)->key);
}

const char *file_note(const eg_file *file, const char *key)
{
    const eg_file_note *note =
        ARRAY_SEARCH(&file->notes, &(eg_file_note){.key = key}, compare_notes);
    return note ? note->value : NULL;
}

eg_status file_note_count(const eg_file *file, const char *key, uint64_t *count)
{
    const char *text = file_note(file, key), *end = text;
    if (!text)
        return FAIL(EG_BAD_FILE, "its metadata lacks %s", key);
    if (!scan_unsigned(&end, count) || *end)
        return FAIL(EG_BAD_FILE, "%s is %s, not a whole number", key, QUOTED(text));
    return EG_OK;
}

const char *eg_file_format(const eg_file *file)
{
    static const char *const names[] = {[DYNET_TEXT] = "DyNet text",
                                        [SAFETENSORS] = "safetensors",
                                        [SHARD_INDEX] = "sharded safetensors"};
    return file ? names[file->format] : "";
}

eg_status file_listed_tensor(const eg_file *file, size_t number,
                             const struct stored_tensor **tensor)
{
    if (number == NO_INDEX)
        return FAIL(EG_INVALID_ARGUMENT, "number is SIZE_MAX: eg_file_find found no such tensor");
    if (number >= file_listed_count(file))
        return FAIL(EG_INVALID_ARGUMENT, "number is %zu, but it has %zu tensors", number,
                    file_listed_count(file));
    *tensor = &file->tensors.items[number];
    return EG_OK;
}

const eg_file_tensor *eg_file_tensor_at(const eg_file *file, size_t number)
{
    return file && number < file_listed_count(file) ? &file->tensors.items[number].about : NULL;
}

const eg_file_note *eg_file_note_at(const eg_file *file, size_t number)
{
    return file && number < file->notes.count ? &file->notes.items[number] : NULL;
}

size_t eg_file_find(const eg_file *file, const char *name)
{
    if (!file || !name)
        return NO_INDEX;
    const struct stored_tensor *tensor = file_find(file, name);
    if (tensor && !tensor->is_duplicate)
        return (size_t)((tensor->original ? tensor->original : tensor) - file->tensors.items);
    if (!tensor && !has_prefix(name, STATE_PREFIX))
        return NO_INDEX;
    /* A trainer's state has no path, and tensors that share one are told apart by their names. */
    for (size_t i = 0; i < file_listed_count(file); i++)
        if (strcmp(file->tensors.items[i].about.name, name) == 0)
            return i;
    return NO_INDEX;
}

const char *eg_file_find_note(const eg_file *file, const char *key)
{
    return file && key ? file_note(file, key) : NULL;
}
