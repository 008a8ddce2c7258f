/* Writing safetensors. The bytes depend on the contents alone. */
#include "io/contents.h"

#include "base/error.h"
#include "io/draft.h"
#include "io/file.h"
#include "io/format.h"
#include "io/json.h"
#include "io/quote.h"

#include <inttypes.h>
#include <stdlib.h>

/* Passes on a text's failure. */
static const char *result_of(struct contents *contents, const struct text *text)
{
    if (text->failed)
        contents->status = EG_OUT_OF_MEMORY;
    return text->failed || text->chars.count == 0 ? "" : text->chars.items;
}

void contents_start(struct contents *contents)
{
    *contents = (struct contents){0};
    text_add(&contents->notes, "{\"" METADATA "\":{\"" NOTE_FORMAT "\":\"%d\"", FORMAT_VERSION);
    contents_note_count(contents, NOTE_NUMERICS, EG_NUMERICS_VERSION);
}

void contents_note(struct contents *contents, const char *key, const char *value)
{
    text_add(&contents->notes, ",\"%s\":", key);
    text_add_json(&contents->notes, value);
}

void contents_note_count(struct contents *contents, const char *key, uint64_t count)
{
    text_add(&contents->notes, ",\"%s\":\"%" PRIu64 "\"", key, count);
}

static eg_status check_name(const char *name)
{
    if (!*name || strcmp(name, METADATA) == 0)
        return FAIL(EG_INVALID_ARGUMENT, "a tensor cannot be named %s", QUOTED(name));
    for (size_t done = 0, length = strlen(name), width; done < length; done += width) {
        width = utf8_width(name + done, length - done);
        if (width == 0)
            return FAIL(EG_BAD_FILE, "the name of tensor %s is not UTF-8", QUOTED(name));
    }
    return EG_OK;
}

static void add_entry(struct contents *contents, const char *name, struct outgoing tensor)
{
    if (contents->status == EG_OK)
        contents->status = check_name(name);
    if (contents->status == EG_OK)
        contents->status = ARRAY_APPEND(&contents->tensors, tensor);
    struct text *entries = &contents->entries;
    text_add(entries, ",");
    text_add_json(entries, name);
    text_add(entries, ":{\"dtype\":\"F32\",\"shape\":[");
    for (int axis = 0; axis < tensor.shape.rank; axis++)
        text_add(entries, "%s%" PRId64, axis > 0 ? "," : "", tensor.shape.sizes[axis]);
    uint64_t begin = contents->data_bytes;
    contents->data_bytes += eg_shape_count(tensor.shape) * sizeof(float);
    text_add(entries, "],\"data_offsets\":[%" PRIu64 ",%" PRIu64 "]}", begin, contents->data_bytes);
}

void contents_add_weights(struct contents *contents, const char *name, bool is_table,
                          struct outgoing tensor)
{
    text_reset(&contents->name);
    text_add(&contents->name, "%s", path_start(name));
    for (size_t i = 0; i < contents->name.chars.count; i++)
        contents->name.chars.items[i] = path_char(contents->name.chars.items[i]);
    name = result_of(contents, &contents->name);
    text_add(&contents->order, "%s/", name);
    if (is_table)
        text_add(&contents->tables, "%s/", name);
    add_entry(contents, name, tensor);
}

void contents_add_state(struct contents *contents, const char *slot, const char *name,
                        eg_parameter *state)
{
    text_reset(&contents->name);
    text_add(&contents->name, STATE_PREFIX "%s/%s", slot, name);
    add_entry(contents, result_of(contents, &contents->name),
              (struct outgoing){.parameter = state, .shape = eg_parameter_shape(state)});
}

/* Padded with spaces, so that the data is aligned for those who map it. */
static eg_status write_header(struct draft *draft, struct contents *contents)
{
    const struct text *parts[] = {&contents->notes, &contents->entries};
    uint64_t length = parts[0]->chars.count + parts[1]->chars.count, padding = -length % 8;
    length += padding;
    if (length > MOST_HEADER_BYTES)
        return FAIL(EG_INVALID_ARGUMENT, "the header needs %" PRIu64 " bytes, but the limit is %d",
                    length, MOST_HEADER_BYTES);
    TRY(draft_add(draft, &length, sizeof length));
    for (size_t i = 0; i < 2; i++)
        TRY(draft_add(draft, parts[i]->chars.items, parts[i]->chars.count));
    return draft_add(draft, "       ", padding);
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

static eg_status write_tensor(struct draft *draft, const struct outgoing *tensor, float *scratch)
{
    size_t count = eg_shape_count(tensor->shape);
    if (tensor->parameter)
        TRY(eg_parameter_read(tensor->parameter, scratch, count));
    else
        copy_items(scratch, tensor->values, count * sizeof *scratch);
    unify_nans(scratch, count);
    return draft_add(draft, scratch, count * sizeof *scratch);
}

static eg_status write_file(struct draft *draft, void *context)
{
    struct contents *contents = context;
    size_t largest = 0;
    for (size_t i = 0; i < contents->tensors.count; i++) {
        size_t count = eg_shape_count(contents->tensors.items[i].shape);
        largest = count > largest ? count : largest;
    }
    float *scratch = allocate_zeroed(largest, sizeof *scratch);
    eg_status status = scratch ? write_header(draft, contents) : EG_OUT_OF_MEMORY;
    for (size_t i = 0; status == EG_OK && i < contents->tensors.count; i++)
        status = write_tensor(draft, &contents->tensors.items[i], scratch);
    free(scratch);
    return status;
}

eg_status contents_save(struct contents *contents, const char *path)
{
    contents_note(contents, NOTE_ORDER, result_of(contents, &contents->order));
    contents_note(contents, NOTE_TABLES, result_of(contents, &contents->tables));
    text_add(&contents->notes, "}");
    text_add(&contents->entries, "}");
    if (contents->notes.failed || contents->entries.failed)
        contents->status = EG_OUT_OF_MEMORY;
    eg_status status = contents->status;
    if (status == EG_OK)
        status = draft_save(path, write_file, contents);
    free(contents->notes.chars.items);
    free(contents->entries.chars.items);
    free(contents->order.chars.items);
    free(contents->tables.chars.items);
    free(contents->name.chars.items);
    free(contents->tensors.items);
    return status;
}
