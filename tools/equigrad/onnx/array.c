/* Host arrays: reading them from devices, hashing them and comparing them. */
#include "array.h"

#include "base/hash.h"
#include "base/utf8.h"
#include "harness/escape.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

size_t element_size(eg_type type)
{
    return eg_type_bytes(type, EG_SCALAR);
}

struct array array_new(const char *name, eg_type type, eg_shape shape)
{
    const size_t count = eg_shape_count(shape);
    return (struct array){must_format("%s", name), type, shape, count,
                          must_resize(NULL, count, element_size(type))};
}

void array_free(struct array *array)
{
    free(array->name);
    free(array->data);
    *array = (struct array){0};
}

void arrays_add(struct arrays *arrays, struct array array)
{
    arrays->items = must_resize(arrays->items, arrays->count + 1, sizeof array);
    arrays->items[arrays->count++] = array;
}

const struct array *arrays_find(const struct arrays *arrays, const char *name)
{
    for (size_t i = 0; i < arrays->count; i++)
        if (strcmp(arrays->items[i].name, name) == 0)
            return &arrays->items[i];
    return NULL;
}

void arrays_free(struct arrays *arrays)
{
    for (size_t i = 0; i < arrays->count; i++)
        array_free(&arrays->items[i]);
    free(arrays->items);
    *arrays = (struct arrays){0};
}

static bool is_narrow(eg_type type)
{
    return type == EG_FLOAT16 || type == EG_BFLOAT16;
}

static eg_type type_to_read(eg_type held, eg_type declared)
{
    if (eg_type_is_integer(held))
        return held;
    if (is_narrow(declared) || declared == EG_FLOAT32)
        return declared;
    return is_narrow(held) ? held : EG_FLOAT32;
}

eg_status array_of_tensor(eg_tensor *tensor, const char *name, eg_type declared,
                          struct array *array)
{
    *array =
        array_new(name, type_to_read(eg_tensor_type(tensor), declared), eg_tensor_shape(tensor));
    return eg_tensor_read_typed(tensor, array->type, array->data, array->count);
}

eg_status array_of_expr(eg_expr x, const char *name, struct array *array)
{
    *array = array_new(name, type_to_read(eg_type_of(x), EG_FLOAT32), eg_shape_of(x));
    return eg_read_typed(x, array->type, array->data, array->count);
}

eg_status array_wrap(const struct array *array, eg_device *device, eg_tensor **tensor)
{
    const eg_memory memory = {sizeof memory, EG_HOST_MEMORY, array->type, array->data,
                              .bytes = array->count * element_size(array->type)};
    return eg_tensor_wrap(device, array->shape, &memory, NULL, NULL, tensor);
}

static double of_float16(uint16_t bits)
{
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    const double size = exponent == 31  ? (fraction ? NAN : INFINITY)
                        : exponent == 0 ? ldexp(fraction, -24)
                                        : ldexp(1024 + fraction, exponent - 25);
    return bits >> 15 ? -size : size;
}

static double of_bfloat16(uint16_t bits)
{
    const uint32_t wide = (uint32_t)bits << 16;
    float number;
    memcpy(&number, &wide, sizeof number);
    return number;
}

double array_number(const struct array *array, size_t index)
{
    const void *data = array->data;
    switch (array->type) {
    case EG_FLOAT32:
        return ((const float *)data)[index];
    case EG_FLOAT16:
        return of_float16(((const uint16_t *)data)[index]);
    case EG_BFLOAT16:
        return of_bfloat16(((const uint16_t *)data)[index]);
    case EG_INT8:
        return ((const int8_t *)data)[index];
    case EG_INT16:
        return ((const int16_t *)data)[index];
    case EG_UINT16:
        return ((const uint16_t *)data)[index];
    case EG_INT32:
        return ((const int32_t *)data)[index];
    case EG_UINT32:
        return ((const uint32_t *)data)[index];
    case EG_INT64:
        return (double)((const int64_t *)data)[index];
    case EG_UINT64:
        return (double)((const uint64_t *)data)[index];
    default:
        return ((const uint8_t *)data)[index];
    }
}

eg_short_text array_element_text(const struct array *array, size_t index)
{
    eg_short_text text;
    const size_t room = sizeof text.chars;
    if (array->type == EG_INT64)
        (void)snprintf(text.chars, room, "%" PRId64, ((const int64_t *)array->data)[index]);
    else if (array->type == EG_UINT64)
        (void)snprintf(text.chars, room, "%" PRIu64, ((const uint64_t *)array->data)[index]);
    else
        (void)snprintf(text.chars, room, eg_type_is_integer(array->type) ? "%.0f" : "%.9g",
                       array_number(array, index));
    return text;
}

eg_short_text array_form_text(const struct array *array)
{
    eg_short_text text;
    (void)snprintf(text.chars, sizeof text.chars, "%s %.220s", eg_type_name(array->type),
                   eg_shape_text(array->shape).chars);
    return text;
}

/* Gives every NaN the bits of the quiet NaN with no sign and no payload. */
static void unify_nans(eg_type type, void *elements, size_t count)
{
    uint32_t *wide = elements;
    for (size_t i = 0; type == EG_FLOAT32 && i < count; i++)
        wide[i] = (wide[i] & 0x7fffffff) > 0x7f800000 ? 0x7fc00000 : wide[i];
    uint16_t *narrow = elements;
    const uint16_t infinity = type == EG_FLOAT16 ? 0x7c00 : 0x7f80,
                   nan = type == EG_FLOAT16 ? 0x7e00 : 0x7fc0;
    for (size_t i = 0; is_narrow(type) && i < count; i++)
        narrow[i] = (narrow[i] & 0x7fff) > infinity ? nan : narrow[i];
}

uint64_t array_hash(const struct array *array)
{
    enum { CHUNK = 4096 };
    const size_t size = element_size(array->type);
    uint64_t hash = XXH3_64bits_withSeed(
        array->shape.sizes, (size_t)array->shape.rank * sizeof(int64_t), (uint64_t)array->type);
    void *chunk = must_resize(NULL, CHUNK, size);
    for (size_t done = 0; done < array->count; done += CHUNK) {
        const size_t count = array->count - done < CHUNK ? array->count - done : CHUNK;
        memcpy(chunk, (const char *)array->data + done * size, count * size);
        unify_nans(array->type, chunk, count);
        hash = XXH3_64bits_withSeed(chunk, count * size, hash);
    }
    free(chunk);
    return hash;
}

uint64_t arrays_hash(const struct arrays *arrays)
{
    uint64_t hash = arrays->count;
    for (size_t i = 0; i < arrays->count; i++)
        hash = splitmix64_mix(hash ^ array_hash(&arrays->items[i]));
    return hash;
}

bool have_same_form(const struct array *a, const struct array *b)
{
    return a->type == b->type && eg_shape_equal(a->shape, b->shape);
}

struct difference array_compare(const struct array *got, const struct array *want,
                                const struct tolerance *tolerance)
{
    struct difference difference = {0};
    const size_t size = element_size(got->type);
    const bool is_integer = eg_type_is_integer(got->type);
    for (size_t i = 0; i < got->count; i++) {
        if (memcmp((const char *)got->data + i * size, (const char *)want->data + i * size, size) ==
            0)
            continue;
        const double a = array_number(got, i), b = array_number(want, i);
        if (!is_integer &&
            (tolerance ? a == b || is_within(a, b, *tolerance) : isnan(a) && isnan(b)))
            continue;
        if (difference.count++ == 0)
            difference.first = i;
        difference.largest = fmax(difference.largest, isnan(a - b) ? INFINITY : fabs(a - b));
    }
    return difference;
}

eg_short_text printable(const char *name)
{
    struct text text;
    write_terminal_text(text_begin(&text), name);
    char *whole = text_end(&text);
    eg_short_text cut;
    const char *end = whole;
    while (*end && (size_t)(end - whole) < sizeof cut.chars - sizeof "1234...")
        (void)utf8_next(&end);
    (void)snprintf(cut.chars, sizeof cut.chars, "%.*s%s", (int)(end - whole), whole,
                   *end ? "..." : "");
    free(whole);
    return cut;
}
