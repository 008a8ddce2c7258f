/* A row for each element type. */
#include "base/types.h"
#include "base/error.h"

#include <math.h>
#include <string.h>

static void load_float32(const void *from, double *to, size_t count)
{
    for (size_t i = 0; i < count; i++)
        to[i] = ((const float *)from)[i];
}

static void store_float32(const double *from, void *to, size_t count)
{
    for (size_t i = 0; i < count; i++)
        ((float *)to)[i] = (float)from[i];
}

static void load_float64(const void *from, double *to, size_t count)
{
    for (size_t i = 0; i < count; i++)
        to[i] = ((const double *)from)[i];
}

static void store_float64(const double *from, void *to, size_t count)
{
    for (size_t i = 0; i < count; i++)
        ((double *)to)[i] = from[i];
}

static void load_int32(const void *from, double *to, size_t count)
{
    for (size_t i = 0; i < count; i++)
        to[i] = ((const int32_t *)from)[i];
}

static void store_int32(const double *from, void *to, size_t count)
{
    for (size_t i = 0; i < count; i++)
        ((int32_t *)to)[i] = (int32_t)from[i];
}

static float float_from_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

float widen_float16(uint16_t bits)
{
    const uint32_t size = bits & 0x7fffU, rebias = size < 0x7c00 ? 127 - 15 : 255 - 31;
    const float magnitude =
        size < 0x400 ? (float)size * 0x1p-24F : float_from_bits((size << 13) + (rebias << 23));
    return bits & 0x8000 ? -magnitude : magnitude;
}

/* A zero is always +0, and a scale that is not finite gives NaN. */
double load_element(eg_type type, const void *row, int64_t length, int64_t at)
{
    enum { HALF = SCALED_ELEMENTS / 2 };
    const uint16_t *halves = row;
    if (!type_traits[type].has_scales)
        return type == EG_FLOAT16 ? widen_float16(halves[at])
                                  : float_from_bits((uint32_t)halves[at] << 16);
    const uint8_t *bytes = (const uint8_t *)row + scale_bytes(type, length);
    const double scale = widen_float16(halves[at / SCALED_ELEMENTS]);
    const int integer =
        type == EG_Q8
            ? (bytes[at] ^ 128) - 128
            : (bytes[at / SCALED_ELEMENTS * HALF + at % HALF] >> (at / HALF % 2 * 4) & 15) - 8;
    return scale * integer + (isfinite(scale) ? 0 : NAN);
}

#define DEFINE_LOAD(name, type)                                           \
    static void name(const void *from, double *to, size_t count)          \
    {                                                                     \
        for (size_t i = 0; i < count; i++)                                \
            to[i] = load_element(type, from, (int64_t)count, (int64_t)i); \
    }
DEFINE_LOAD(load_bfloat16, EG_BFLOAT16)
DEFINE_LOAD(load_float16, EG_FLOAT16)
DEFINE_LOAD(load_q8, EG_Q8)
DEFINE_LOAD(load_q4, EG_Q4)

const struct type_traits type_traits[] = {
    [EG_FLOAT32] = {"float32", sizeof(float), false, load_float32, store_float32},
    [EG_FLOAT64] = {"float64", sizeof(double), false, load_float64, store_float64},
    [EG_INT32] = {"int32", sizeof(int32_t), false, load_int32, store_int32},
    [EG_BFLOAT16] = {"bfloat16", sizeof(uint16_t), false, load_bfloat16, NULL},
    [EG_FLOAT16] = {"float16", sizeof(uint16_t), false, load_float16, NULL},
    [EG_Q8] = {"q8", SCALED_ELEMENTS, true, load_q8, NULL},
    [EG_Q4] = {"q4", SCALED_ELEMENTS / 2, true, load_q4, NULL},
    [EG_BOOL] = {"bool", .size = 1},
    [EG_INT8] = {"int8", .size = 1},
    [EG_UINT8] = {"uint8", .size = 1},
    [EG_INT16] = {"int16", .size = 2},
    [EG_UINT16] = {"uint16", .size = 2},
    [EG_UINT32] = {"uint32", .size = 4},
    [EG_INT64] = {"int64", .size = 8},
    [EG_UINT64] = {"uint64", .size = 8},
};

#define LOAD(type)                                                                  \
    {                                                                               \
        type element;                                                               \
        memcpy(&element, (const char *)array + i * sizeof element, sizeof element); \
        return element;                                                             \
    }

int64_t load_integer(eg_type type, const void *array, size_t i)
{
    switch (type) {
    case EG_BOOL:
        return ((const uint8_t *)array)[i] != 0;
    case EG_INT8:
        LOAD(int8_t)
    case EG_UINT8:
        LOAD(uint8_t)
    case EG_INT16:
        LOAD(int16_t)
    case EG_UINT16:
        LOAD(uint16_t)
    case EG_INT32:
        LOAD(int32_t)
    case EG_UINT32:
        LOAD(uint32_t)
    default:
        LOAD(int64_t)
    }
}

/* Every host is little-endian. */
void store_integer(eg_type type, void *array, size_t i, int64_t value)
{
    if (type_size(type) == 1)
        ((uint8_t *)array)[i] = (uint8_t)value;
    else
        memcpy((char *)array + i * type_size(type), &value, type_size(type));
}

static size_t count_blocks(int64_t length)
{
    return ((size_t)length + SCALED_ELEMENTS - 1) / SCALED_ELEMENTS;
}

size_t scale_bytes(eg_type type, int64_t length)
{
    return type_traits[type].has_scales ? (count_blocks(length) + 1) / 2 * sizeof(uint32_t) : 0;
}

size_t row_bytes(eg_type type, int64_t length)
{
    const struct type_traits *traits = &type_traits[type];
    return scale_bytes(type, length) +
           traits->size * (traits->has_scales ? count_blocks(length) : (size_t)length);
}

void convert_elements(void *to, eg_type to_type, const void *from, eg_type from_type, size_t count)
{
    enum { CHUNK = 512 };
    if (to_type == from_type) {
        memcpy(to, from, count * type_size(to_type));
        return;
    }
    double wide[CHUNK];
    for (size_t done = 0; done < count; done += CHUNK) {
        const size_t chunk = count - done < CHUNK ? count - done : CHUNK;
        type_traits[from_type].load((const char *)from + done * type_size(from_type), wide, chunk);
        type_traits[to_type].store(wide, (char *)to + done * type_size(to_type), chunk);
    }
}

eg_status check_element_type(eg_type type)
{
    if (is_integer(type) || type == EG_FLOAT32 || type == EG_FLOAT16 || type == EG_BFLOAT16)
        return EG_OK;
    return FAIL(EG_INVALID_ARGUMENT,
                "type is %d, but must be an integer type, EG_FLOAT32, EG_FLOAT16 or EG_BFLOAT16",
                (int)type);
}
