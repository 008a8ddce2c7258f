/* Reading DyNet's text models. A record is a line like `#Parameter# /W {3,2} 97 ZERO_GRAD`, a line
 * of values, and a line of gradients unless the flag is ZERO_GRAD. The oldest have no flag.
 *
 * The 97 counts the bytes after the first line. An inf, or another system's line ends, make it
 * wrong, so records are found by counting words. */
#include "base/decimal.h"
#include "base/error.h"
#include "base/quote.h"
#include "base/shape.h"
#include "base/words.h"
#include "io/file.h"

#include <inttypes.h>
#include <stdlib.h>

struct record {
    char name[LONGEST_WORD + 1];
    eg_shape shape; /* as written: column-major, with a table's entries last */
    bool is_table, has_gradient;
    uint64_t count, bytes;
    uint64_t bytes_seen; /* as DyNet would have counted them */
};

/* A cursor that visits a row-major array in DyNet's column-major order. */
struct cursor {
    int64_t strides[EG_MAX_RANK], indices[EG_MAX_RANK], offset;
};

static eg_shape our_shape(const struct record *record)
{
    eg_shape shape = record->shape;
    for (int axis = 0; record->is_table && axis < shape.rank; axis++)
        shape.sizes[(axis + 1) % shape.rank] = record->shape.sizes[axis];
    return shape;
}

static struct cursor cursor_start(const struct record *record)
{
    struct cursor cursor = {0};
    int item_rank = record->shape.rank - record->is_table;
    int64_t stride = 1;
    for (int axis = item_rank - 1; axis >= 0; axis--) {
        cursor.strides[axis] = stride;
        stride *= record->shape.sizes[axis];
    }
    if (record->is_table)
        cursor.strides[item_rank] = stride;
    return cursor;
}

static void cursor_next(struct cursor *cursor, const eg_shape *shape)
{
    for (int axis = 0; axis < shape->rank; axis++) {
        cursor->offset += cursor->strides[axis];
        if (++cursor->indices[axis] < shape->sizes[axis])
            return;
        cursor->offset -= cursor->strides[axis] * shape->sizes[axis];
        cursor->indices[axis] = 0;
    }
}

static bool at_tag(const struct words *words)
{
    return word_is(words, "#Parameter#") || word_is(words, "#LookupParameter#");
}

static eg_status expected(const struct words *words, const char *what)
{
    if (words->length == 0)
        return FAIL(EG_BAD_FILE, "the file is truncated before %s", what);
    return FAIL(EG_BAD_FILE, "expected %s, but found %s%s", what,
                quote(words->word, words->length).chars,
                words_left(words) == words->length ? ", where the file ends" : "");
}

static bool parse_shape(const struct words *words, eg_shape *shape)
{
    const char *text = words->word;
    *shape = EG_SCALAR;
    while (shape->rank < EG_MAX_RANK && *text == (shape->rank == 0 ? '{' : ',')) {
        uint64_t size;
        text++;
        if (!scan_unsigned(&text, &size) || size > UINT32_MAX)
            return false;
        shape->sizes[shape->rank++] = (int64_t)size;
    }
    return shape->rank > 0 && *text == '}' && text + 1 == words->word + words->length;
}

/* Reads the rest of a record's first line, from its name up to its first value. */
static eg_status read_heading(struct words *words, struct record *record)
{
    TRY(words_next(words));
    if (!parse_shape(words, &record->shape))
        return expected(words, "a shape like {3,2}");
    if (shape_check(&record->shape) != EG_OK)
        return EG_BAD_FILE;
    record->count = (uint64_t)shape_count(&record->shape);

    TRY(words_next(words));
    const char *end = words->word;
    if (!scan_unsigned(&end, &record->bytes) || end != words->word + words->length)
        return expected(words, "a count of bytes");

    TRY(words_next(words));
    record->has_gradient = !word_is(words, "ZERO_GRAD");
    if (!record->has_gradient || word_is(words, "FULL_GRAD"))
        return words_next(words);
    return words->starts_line ? EG_OK : expected(words, "ZERO_GRAD or FULL_GRAD");
}

/* With nothing after the last number, the file may have lost its end or only its last line break.
 * The number is whole if it has the fixed width, or if the count of bytes works out. */
static bool is_whole(const struct words *words, const struct record *record)
{
    static const char fixed[] = "+1.23456789e+01";
    const char *word = words->word;
    size_t length = words->length;
    return (length == strlen(fixed) && word[2] == '.' && word[11] == 'e') ||
           word[length - 1] == 'f' || word[length - 1] == 'n' ||
           record->bytes_seen == record->bytes;
}

/* Checks the numbers, and keeps them unless `values` is NULL. */
static eg_status read_numbers(struct words *words, struct record *record, const char *what,
                              float *values)
{
    struct cursor cursor = cursor_start(record);
    record->bytes_seen++;
    for (uint64_t i = 0; i < record->count; i++) {
        record->bytes_seen += words->length + 1;
        if (words->length == 0 || (words_left(words) == words->length && !is_whole(words, record)))
            return FAIL(EG_BAD_FILE,
                        "the file is truncated after %" PRIu64 " of its %" PRIu64 " %s", i,
                        record->count, what);
        if (at_tag(words))
            return FAIL(EG_BAD_FILE, "it has %" PRIu64 " %s, but its shape %s needs %" PRIu64, i,
                        what, SHAPE_TEXT(&record->shape), record->count);
        float value;
        TRY(parse_float(words->word, words->length, &value));
        if (values) {
            values[cursor.offset] = value;
            cursor_next(&cursor, &record->shape);
        }
        TRY(words_next(words));
    }
    if (words->length > 0 && !words->starts_line && !at_tag(words))
        return FAIL(EG_BAD_FILE, "it has more than the %" PRIu64 " %s of its shape %s",
                    record->count, what, SHAPE_TEXT(&record->shape));
    return EG_OK;
}

static eg_status add_tensor(eg_file *file, const struct record *record, float **values)
{
    TRY(ARRAY_MAKE_ROOM(&file->tensors));
    size_t name_size = strlen(record->name) + 1;
    *values = allocate_zeroed(record->count * sizeof(float) + name_size, 1);
    if (!*values)
        return EG_OUT_OF_MEMORY;
    size_t position = file->tensors.count++;
    file->tensors.items[position] = (struct stored_tensor){
        .about = {.name = memcpy(*values + record->count, record->name, name_size),
                  .type = "F32",
                  .shape = our_shape(record),
                  .count = record->count,
                  .is_table = record->is_table,
                  .loads_as = EG_FLOAT32},
        .dtype = dtype_named("F32"),
        .position = position,
        .values = *values};
    return EG_OK;
}

static eg_status read_record(struct words *words, struct record *record, eg_file *file)
{
    TRY(read_heading(words, record));

    /* A number and its space take two bytes. If there are too few, reading will say where. */
    float *values = NULL;
    if (record->count <= (words_left(words) + 1) / 2)
        TRY(add_tensor(file, record, &values));
    record->bytes_seen = 0;
    TRY(read_numbers(words, record, "values", values));
    if (record->has_gradient)
        TRY(read_numbers(words, record, "gradients", NULL));
    if (words->length > 0 && !at_tag(words))
        return expected(words, "the next #Parameter# or #LookupParameter#");
    return EG_OK;
}

static eg_status read_records(struct words *words, void *file)
{
    if (!at_tag(words))
        return FAIL(EG_BAD_FILE,
                    "it is neither safetensors nor a DyNet text model: it starts with %s",
                    quote(words->word, words->length < 40 ? words->length : 40).chars);
    struct record record;
    while (words->length > 0) {
        record.is_table = word_is(words, "#LookupParameter#");
        TRY(words_next(words));
        if (words->length == 0 || memchr(words->word, '\0', words->length))
            return expected(words, "a name");
        *(char *)mempcpy(record.name, words->word, words->length) = '\0';
        TRY(with_tensor_context(read_record(words, &record, file), record.name));
    }
    return EG_OK;
}

eg_status dynet_scan(eg_file *file)
{
    return words_read(&file->source, read_records, file);
}
