/* Writing safetensors. The bytes depend on the contents alone. */
#include "io/writer.h"

#include "base/atomic_file.h"
#include "base/error.h"
#include "base/float_mode.h"
#include "base/quote.h"
#include "base/utf8.h"
#include "device/transfer.h"
#include "io/checksum.h"
#include "io/file.h"
#include "io/format.h"
#include "io/json.h"
#include "io/stored_notes.h"
#include "store/parameter.h"

#include <equigrad/stored.h>

#include <inttypes.h>
#include <stdlib.h>

/* In bytes. Values pass through the host a piece at a time. */
enum { PIECE = 1 << 20, CACHE_LINE = 64 };

/* Returns the text, or "" after recording that memory ran out for it. */
static const char *result_of(struct writer *writer, const struct text *text)
{
    if (text->failed)
        writer->status = EG_OUT_OF_MEMORY;
    return text->failed || text->chars.count == 0 ? "" : text->chars.items;
}

void writer_start(struct writer *writer, int version)
{
    *writer = (struct writer){.version = version};
    text_add(&writer->notes, "{\"" METADATA "\":{");
    writer_note_count(writer, NOTE_FORMAT, (uint64_t)version);
    writer_note_count(writer, NOTE_NUMERICS, EG_NUMERICS_VERSION);
}

void writer_note(struct writer *writer, const char *key, const char *value)
{
    text_add_json(&writer->notes, key);
    text_add(&writer->notes, ":");
    text_add_json(&writer->notes, value);
    text_add(&writer->notes, ",");
    writer->header_checksum += checksum_of_note(key, value);
}

void writer_note_count(struct writer *writer, const char *key, uint64_t count)
{
    char digits[24];
    (void)snprintf(digits, sizeof digits, "%" PRIu64, count);
    writer_note(writer, key, digits);
}

bool is_utf8(const char *text)
{
    while (*text)
        if (!utf8_next(&text).is_valid)
            return false;
    return true;
}

static eg_status check_name(const char *name)
{
    if (!*name || strcmp(name, METADATA) == 0)
        return FAIL(EG_INVALID_ARGUMENT, "a tensor cannot be named %s", QUOTED(name));
    return is_utf8(name) ? EG_OK
                         : FAIL(EG_BAD_FILE, "the name of tensor %s is not UTF-8", QUOTED(name));
}

/* Takes the tensor's name from the scratch text. */
static void add_tensor(struct writer *writer, struct tensor_source tensor)
{
    const eg_type held = tensor.parameter ? tensor.parameter->value->storage.type : EG_NO_TYPE;
    if (tensor.type == EG_NO_TYPE)
        tensor.type = is_narrow(held) ? held : EG_FLOAT32;
    tensor.bytes = eg_type_bytes(tensor.type, tensor.shape);
    tensor.name = writer->names.chars.count;
    const char *name = result_of(writer, &writer->name);
    text_add_bytes(&writer->names, name, strlen(name) + 1);
    if (writer->status == EG_OK)
        writer->status = writer->names.failed ? EG_OUT_OF_MEMORY : check_name(name);
    if (writer->status == EG_OK)
        writer->status = ARRAY_APPEND(&writer->tensors, tensor);
}

void writer_add_weights(struct writer *writer, const char *name, bool is_table,
                        struct tensor_source tensor)
{
    text_set_path(&writer->name, name);
    name = result_of(writer, &writer->name);
    text_add(&writer->order, "%s/", name);
    writer->has_integers |= is_integer(tensor.type);
    if (is_table)
        text_add(&writer->tables, "%s/", name);
    add_tensor(writer, tensor);
}

void writer_add_state(struct writer *writer, const char *slot, const char *name,
                      struct tensor_source tensor)
{
    text_reset(&writer->name);
    text_add(&writer->name, STATE_PREFIX "%s/%s", slot, name);
    add_tensor(writer, tensor);
}

static void add_entry(struct writer *writer, struct tensor_source *tensor, uint64_t begin)
{
    const char *name = writer->names.chars.items + tensor->name;
    const char *type = file_type_name(tensor->type);
    eg_shape shape = tensor->shape;
    if (has_scales(tensor->type)) {
        text_reset(&writer->name);
        text_add(&writer->name, STORED_PREFIX "%s", name);
        text_set_stored_note(&writer->value, tensor->type, &shape);
        writer_note(writer, result_of(writer, &writer->name), result_of(writer, &writer->value));
        type = "U8";
        shape = shape_in_bytes(tensor->type, shape);
    }
    tensor->entry_checksum = checksum_of_entry(name, type, &shape);
    writer->header_checksum += tensor->entry_checksum;
    struct text *entries = &writer->entries;
    text_add(entries, ",");
    text_add_json(entries, name);
    text_add(entries, ":{\"dtype\":\"%s\",\"shape\":", type);
    text_add_sizes(entries, &shape);
    text_add(entries, ",\"data_offsets\":[%" PRIu64 ",%" PRIu64 "]}", begin, begin + tensor->bytes);
}

/* Tensors that would misalign the next come last: first by a cache line, then by a float. */
static int by_alignment(const void *first, const void *second)
{
    const struct tensor_source *a = first, *b = second;
    const int order = (a->bytes % CACHE_LINE != 0) + (a->bytes % sizeof(float) != 0) -
                      (b->bytes % CACHE_LINE != 0) - (b->bytes % sizeof(float) != 0);
    return order != 0 ? order : (a->name > b->name) - (a->name < b->name);
}

/* Integers have widths of 1 to 8 bytes, so every power of 2 up to a cache line counts. */
static int by_finer_alignment(const void *first, const void *second)
{
    const struct tensor_source *a = first, *b = second;
    const int order =
        __builtin_ctzll(b->bytes | CACHE_LINE) - __builtin_ctzll(a->bytes | CACHE_LINE);
    return order != 0 ? order : by_alignment(a, b);
}

static void add_entries(struct writer *writer)
{
    if (writer->has_integers)
        ARRAY_SORT(&writer->tensors, by_finer_alignment);
    else if (writer->version >= NARROW_VERSION)
        ARRAY_SORT(&writer->tensors, by_alignment);
    uint64_t begin = 0;
    for (size_t i = 0; i < writer->tensors.count; begin += writer->tensors.items[i++].bytes)
        add_entry(writer, &writer->tensors.items[i], begin);
    text_add(&writer->entries, "}");
}

static eg_status write_bytes(struct atomic_file *file, const void *bytes, size_t length)
{
    return atomic_file_write(file, bytes, length) ? EG_OK : system_failure(file->failed_action);
}

/* The header is padded with spaces, so that the data is aligned for readers that map it. */
static eg_status write_header(struct atomic_file *file, struct writer *writer)
{
    const struct text *parts[] = {&writer->notes, &writer->entries};
    uint64_t length = parts[0]->chars.count + parts[1]->chars.count;
    const uint64_t padding =
        -(sizeof length + length) % (writer->version >= NARROW_VERSION ? CACHE_LINE : 8);
    length += padding;
    if (length > MAX_HEADER_BYTES)
        return FAIL(EG_INVALID_ARGUMENT, "the header needs %" PRIu64 " bytes, but the limit is %d",
                    length, MAX_HEADER_BYTES);
    TRY(write_bytes(file, &length, sizeof length));
    for (size_t i = 0; i < 2; i++)
        TRY(write_bytes(file, parts[i]->chars.items, parts[i]->chars.count));
    char spaces[CACHE_LINE];
    return write_bytes(file, memset(spaces, ' ', sizeof spaces), padding);
}

/* Backends differ in the bits of their NaNs. */
static void unify_nans(float *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t bits;
        memcpy(&bits, &values[i], sizeof bits);
        bits = (bits & 0x7fffffff) > 0x7f800000 ? 0x7fc00000 : bits;
        memcpy(&values[i], &bits, sizeof bits);
    }
}

/* `first` and `length` are in bytes. */
static eg_status fetch_piece(const struct tensor_source *tensor, uint64_t first, size_t length,
                             float *out)
{
    const size_t start = first / sizeof *out, count = length / sizeof *out;
    const eg_parameter *copy = tensor->parameter;
    if (copy && is_narrow(tensor->type)) {
        float_mode callers = float_mode_enter();
        const eg_status status =
            memory_read_bytes(copy->device, copy->value->memory, first, out, length);
        float_mode_leave(&callers);
        return status;
    }
    if (copy)
        TRY(transfer_from(copy->device, (struct operand){copy->value->memory, (int64_t)start}, out,
                          EG_FLOAT32, (int64_t)count));
    else
        memcpy(out, (const char *)(tensor->values ? tensor->values : tensor->integers) + first,
               length);
    if (tensor->type == EG_FLOAT32)
        unify_nans(out, count);
    return EG_OK;
}

/* Where a checksum's digits go. The header's checksum is number 0, and the tensors' follow. */
static char *checksum_place(const struct writer *writer, size_t number)
{
    return writer->notes.chars.items + writer->checksums_start + number * CHECKSUM_DIGITS;
}

/* Fills in the tensors' checksums, and writes their values unless `file` is NULL. */
static eg_status pass_over_tensors(struct atomic_file *file, struct writer *writer, float *scratch)
{
    for (size_t i = 0; i < writer->tensors.count; i++) {
        const struct tensor_source *tensor = &writer->tensors.items[i];
        running_checksum checksum;
        checksum_start(&checksum, tensor->entry_checksum);
        for (uint64_t first = 0; first < tensor->bytes; first += PIECE) {
            const size_t length = tensor->bytes - first < PIECE ? tensor->bytes - first : PIECE;
            TRY(fetch_piece(tensor, first, length, scratch));
            checksum_add(&checksum, scratch, length);
            if (file)
                TRY(write_bytes(file, scratch, length));
        }
        checksum_format(checksum_result(&checksum), checksum_place(writer, 1 + i));
    }
    return EG_OK;
}

/* The checksums come before the values. A file is patched afterwards; a pipe takes two passes. */
static eg_status write_parts(struct atomic_file *file, struct writer *writer, float *scratch)
{
    checksum_format(writer->header_checksum, checksum_place(writer, 0));
    if (!atomic_file_can_seek(file))
        TRY(pass_over_tensors(NULL, writer, scratch));
    TRY(write_header(file, writer));
    TRY(pass_over_tensors(file, writer, scratch));
    if (atomic_file_can_seek(file) &&
        !atomic_file_write_at(file, sizeof(uint64_t) + writer->checksums_start,
                              checksum_place(writer, 0),
                              (1 + writer->tensors.count) * CHECKSUM_DIGITS))
        return system_failure(file->failed_action);
    return atomic_file_commit(file) ? EG_OK : system_failure(file->failed_action);
}

static eg_status write_file(struct writer *writer, const char *path)
{
    uint64_t largest = 0;
    for (size_t i = 0; i < writer->tensors.count; i++)
        largest =
            writer->tensors.items[i].bytes > largest ? writer->tensors.items[i].bytes : largest;
    float *scratch = allocate_zeroed(largest < PIECE ? largest : PIECE, 1);
    struct atomic_file *file = scratch ? allocate_zeroed(1, sizeof *file) : NULL;
    eg_status status = EG_OUT_OF_MEMORY;
    if (file) {
        status = atomic_file_open(file, path, ATOMIC_USER_FILE)
                     ? write_parts(file, writer, scratch)
                     : system_failure(file->failed_action);
        atomic_file_close(file);
    }
    free(file);
    free(scratch);
    return status;
}

/* Ends the metadata with a note of blanks, which the checksums later overwrite. */
static void end_notes(struct writer *writer)
{
    writer_note(writer, NOTE_ORDER, result_of(writer, &writer->order));
    writer_note(writer, NOTE_TABLES, result_of(writer, &writer->tables));
    text_add(&writer->notes, "\"" NOTE_CHECKSUM "\":\"");
    writer->checksums_start = writer->notes.chars.count;
    for (size_t i = 0; i <= writer->tensors.count; i++)
        text_add(&writer->notes, "%*s", CHECKSUM_DIGITS, "");
    text_add(&writer->notes, "\"}");
}

eg_status writer_save(struct writer *writer, const char *path)
{
    add_entries(writer);
    end_notes(writer);
    if (writer->notes.failed || writer->entries.failed)
        writer->status = EG_OUT_OF_MEMORY;
    eg_status status = writer->status;
    if (status == EG_OK)
        status = write_file(writer, path);
    free(writer->notes.chars.items);
    free(writer->entries.chars.items);
    free(writer->order.chars.items);
    free(writer->tables.chars.items);
    free(writer->names.chars.items);
    free(writer->name.chars.items);
    free(writer->value.chars.items);
    free(writer->tensors.items);
    return status;
}
