/* Reading and checking the header of a safetensors file. The data stays on disk until wanted. */
#include "base/error.h"
#include "base/quote.h"
#include "io/checksum.h"
#include "io/file.h"
#include "io/format.h"
#include "io/json.h"
#include "io/stored_notes.h"

#include <inttypes.h>
#include <stdlib.h>

enum field { DTYPE, SHAPE, OFFSETS, FIELD_COUNT };

static const char *const field_names[FIELD_COUNT] = {"dtype", "shape", "data_offsets"};

struct entry {
    struct stored_tensor tensor;
    bool has[FIELD_COUNT];
    size_t offsets;
};

struct header {
    eg_file *file;
    bool has_metadata;
};

static eg_status read_size(struct json *json, const char *key, void *context)
{
    (void)key;
    eg_file_tensor *about = context;
    uint64_t size;
    TRY(json_size(json, &size));
    if (about->shape.rank < EG_MAX_RANK)
        about->shape.sizes[about->shape.rank] = (int64_t)size;
    about->shape.rank++;
    if (__builtin_mul_overflow(about->count, size, &about->count))
        return FAIL(EG_BAD_FILE, "its shape has over 2^64 elements");
    return EG_OK;
}

static eg_status read_offset(struct json *json, const char *key, void *context)
{
    (void)key;
    struct entry *entry = context;
    return json_size(json, entry->offsets++ == 0 ? &entry->tensor.begin : &entry->tensor.end);
}

static eg_status read_field(struct json *json, const char *key, void *context)
{
    struct entry *entry = context;
    enum field field = DTYPE;
    while (field < FIELD_COUNT && strcmp(key, field_names[field]) != 0)
        field++;
    if (field == FIELD_COUNT)
        return json_skip(json);
    if (entry->has[field])
        return FAIL(EG_BAD_FILE, "%s is given twice", key);
    entry->has[field] = true;
    return field == DTYPE   ? json_string(json, &entry->tensor.about.type)
           : field == SHAPE ? json_array(json, read_size, &entry->tensor.about)
                            : json_array(json, read_offset, entry);
}

static eg_status check_length(const struct stored_tensor *tensor)
{
    if (tensor->end < tensor->begin)
        return FAIL(EG_BAD_FILE, "its data ends before it begins");
    const struct dtype *dtype = tensor->dtype;
    uint64_t bytes = tensor->end - tensor->begin, bits;
    if (dtype && (__builtin_mul_overflow(tensor->about.count, dtype->bits, &bits) ||
                  bits % 8 != 0 || bits / 8 != bytes))
        return FAIL(EG_BAD_FILE, "it has %" PRIu64 " elements of %s, but %" PRIu64 " bytes of data",
                    tensor->about.count, dtype->name, bytes);
    return EG_OK;
}

static eg_status read_tensor(struct json *json, const char *name, eg_file *file)
{
    struct entry entry = {.tensor = {.about = {.name = name, .shape = EG_SCALAR, .count = 1},
                                     .position = NO_INDEX,
                                     .holder = file}};
    TRY(json_object(json, read_field, &entry));
    for (enum field field = DTYPE; field < FIELD_COUNT; field++)
        if (!entry.has[field])
            return FAIL(EG_BAD_FILE, "it has no %s", field_names[field]);
    if (entry.offsets != 2)
        return FAIL(EG_BAD_FILE, "it has %zu data_offsets, not 2", entry.offsets);
    entry.tensor.dtype = dtype_named(entry.tensor.about.type);
    if (entry.tensor.dtype)
        entry.tensor.about.loads_as = entry.tensor.dtype->loads_as;
    TRY(check_length(&entry.tensor));
    return ARRAY_APPEND(&file->tensors, entry.tensor);
}

static eg_status read_note(struct json *json, const char *key, void *context)
{
    eg_file *file = context;
    eg_file_note note = {.key = key};
    eg_status status = json_string(json, &note.value);
    if (status != EG_OK)
        return FAIL_IN(status, "metadata %s", QUOTED(key));
    return ARRAY_APPEND(&file->notes, note);
}

static eg_status read_member(struct json *json, const char *key, void *context)
{
    struct header *header = context;
    if (strcmp(key, METADATA) != 0)
        return with_tensor_context(read_tensor(json, key, header->file), key);
    if (header->has_metadata)
        return FAIL(EG_BAD_FILE, METADATA " is given twice");
    header->has_metadata = true;
    return json_accept(json, "null") ? EG_OK : json_object(json, read_note, header->file);
}

static eg_status read_header(eg_file *file)
{
    uint64_t length, size = file->source.size;
    TRY(source_read(&file->source, 0, &length, sizeof length));
    if (length > MAX_HEADER_BYTES)
        return FAIL(EG_BAD_FILE, "its header claims %" PRIu64 " bytes, but the limit is %d", length,
                    MAX_HEADER_BYTES);
    file->data_start = sizeof length + length;
    if (file->data_start > size)
        return FAIL(EG_BAD_FILE,
                    "it is truncated: its header ends at byte %" PRIu64
                    ", but the file at %" PRIu64,
                    file->data_start, size);
    file->header = allocate_zeroed(length + 1, 1);
    if (!file->header)
        return EG_OUT_OF_MEMORY;
    TRY(source_read(&file->source, sizeof length, file->header, length));
    struct json json = {"header", .start = file->header, .end = file->header + length,
                        .next = file->header};
    TRY(json_object(&json, read_member, &(struct header){.file = file}));
    return json_finish(&json);
}

static int name_to_tensor(const void *name, const void *tensor)
{
    return strcmp(name, ((const struct stored_tensor *)tensor)->about.name);
}

static int by_name(const void *a, const void *b)
{
    return name_to_tensor(((const struct stored_tensor *)a)->about.name, b);
}

static int compare(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int by_offset(const void *first, const void *second)
{
    const struct stored_tensor *a = first, *b = second;
    return a->begin != b->begin ? compare(a->begin, b->begin)
           : a->end != b->end   ? compare(a->end, b->end)
                                : by_name(a, b);
}

static int by_position(const void *first, const void *second)
{
    const struct stored_tensor *a = first, *b = second;
    return a->position != b->position ? compare(a->position, b->position) : by_offset(a, b);
}

/* Leaves the notes and the tensors sorted by name. */
static eg_status check_names(eg_file *file)
{
    ARRAY_SORT(&file->notes, compare_notes);
    for (size_t i = 1; i < file->notes.count; i++)
        if (compare_notes(&file->notes.items[i - 1], &file->notes.items[i]) == 0)
            return FAIL(EG_BAD_FILE, "metadata %s is given twice",
                        QUOTED(file->notes.items[i].key));
    ARRAY_SORT(&file->tensors, by_name);
    for (size_t i = 1; i < file->tensors.count; i++)
        if (by_name(&file->tensors.items[i - 1], &file->tensors.items[i]) == 0)
            return FAIL(EG_BAD_FILE, "tensor %s is given twice",
                        QUOTED(file->tensors.items[i].about.name));
    return EG_OK;
}

/* A listed name may be missing, since other tools drop tensors and keep the metadata. */
static eg_status mark_listed(eg_file *file, const char *key, bool are_tables)
{
    const char *list = file_note(file, key);
    if (!list)
        return EG_OK;
    char *names = allocate_zeroed(strlen(list) + 1, 1), *rest;
    if (!names)
        return EG_OUT_OF_MEMORY;
    memcpy(names, list, strlen(list) + 1);
    for (char *name = strtok_r(names, "/", &rest); name; name = strtok_r(NULL, "/", &rest)) {
        struct stored_tensor *tensor = ARRAY_SEARCH(&file->tensors, name, name_to_tensor);
        if (tensor && are_tables)
            tensor->about.is_table = true;
        else if (tensor)
            tensor->position = (size_t)(name - names);
    }
    free(names);
    return EG_OK;
}

static eg_status apply_stored_notes(eg_file *file)
{
    for (size_t i = 0; i < file->notes.count; i++) {
        const eg_file_note *note = &file->notes.items[i];
        if (!has_prefix(note->key, STORED_PREFIX))
            continue;
        const char *name = note->key + strlen(STORED_PREFIX);
        struct stored_tensor *tensor = ARRAY_SEARCH(&file->tensors, name, name_to_tensor);
        if (tensor)
            TRY(with_tensor_context(apply_stored_note(tensor, note->value), name));
    }
    return EG_OK;
}

static eg_status apply_our_notes(eg_file *file)
{
    uint64_t version;
    TRY(file_note_count(file, NOTE_FORMAT, &version));
    if (version > FORMAT_VERSION)
        return FAIL(EG_BAD_FILE,
                    "it has format version %" PRIu64 ", from a newer Equigrad; this one, %s, "
                    "reads up to version %d",
                    version, EG_VERSION, FORMAT_VERSION);
    bool is_checkpoint = file_note(file, NOTE_METHOD) != NULL;
    for (size_t i = 0; is_checkpoint && i < file->tensors.count; i++) {
        eg_file_tensor *about = &file->tensors.items[i].about;
        about->is_state = has_prefix(about->name, STATE_PREFIX);
    }
    TRY(apply_stored_notes(file));
    TRY(mark_listed(file, NOTE_ORDER, false));
    return mark_listed(file, NOTE_TABLES, true);
}

/* The tensors must tile the data, so together they are no larger than the file. */
static eg_status check_offsets(eg_file *file)
{
    ARRAY_SORT(&file->tensors, by_offset);
    uint64_t covered = 0, size = file->source.size - file->data_start;
    for (size_t i = 0; i < file->tensors.count; i++) {
        const struct stored_tensor *tensor = &file->tensors.items[i];
        const char *name = tensor->about.name;
        if (tensor->begin < covered)
            return FAIL(EG_BAD_FILE, "tensor %s overlaps tensor %s", QUOTED(name),
                        QUOTED(tensor[-1].about.name));
        if (tensor->begin > covered)
            return FAIL(EG_BAD_FILE, "tensor %s follows a gap of %" PRIu64 " bytes", QUOTED(name),
                        tensor->begin - covered);
        if (tensor->end > size)
            return FAIL(EG_BAD_FILE,
                        "it is truncated: tensor %s ends at byte %" PRIu64
                        ", but the file at %" PRIu64,
                        QUOTED(name), file->data_start + tensor->end, file->source.size);
        covered = tensor->end;
    }
    if (covered < size)
        return FAIL(EG_BAD_FILE, "its last %" PRIu64 " bytes belong to no tensor", size - covered);
    return EG_OK;
}

eg_status safetensors_scan(eg_file *file)
{
    TRY(read_header(file));
    TRY(check_names(file));
    if (file_note(file, NOTE_FORMAT))
        TRY(apply_our_notes(file));
    TRY(check_offsets(file));
    TRY(checksum_verify_header(file));
    ARRAY_SORT(&file->tensors, by_position);
    return EG_OK;
}
