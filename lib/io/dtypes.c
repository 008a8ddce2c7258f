/* Turning a file's elements into floats or indices. Only F64 needs rounding. */
#include "io/dtypes.h"

#include "base/error.h"
#include "base/float_mode.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static bool from_f16(const void *elements, size_t count, float *out)
{
    const uint16_t *halves = elements;
    for (size_t i = 0; i < count; i++)
        out[i] = widen_float16(halves[i]);
    return true;
}

static bool from_bf16(const void *elements, size_t count, float *out)
{
    const uint16_t *halves = elements;
    for (size_t i = 0; i < count; i++) {
        uint32_t bits = (uint32_t)halves[i] << 16;
        memcpy(&out[i], &bits, sizeof bits);
    }
    return true;
}

static bool from_f32(const void *elements, size_t count, float *out)
{
    memcpy(out, elements, count * sizeof *out);
    return true;
}

static bool from_f64(const void *elements, size_t count, float *out)
{
    const double *doubles = elements;
    for (size_t i = 0; i < count; i++) {
        out[i] = (float)doubles[i];
        if (isinf(out[i]) && !isinf(doubles[i]))
            return false;
    }
    return true;
}

/* Decodes an 8-bit float as if every bit pattern were finite. */
static float finite_float8(unsigned byte, int fraction_bits, int bias)
{
    const unsigned one = 1U << fraction_bits, fraction = byte & (one - 1);
    const int exponent = (int)(byte & 0x7f) >> fraction_bits;
    const float size = exponent ? ldexpf((float)(one + fraction), exponent - bias - fraction_bits)
                                : ldexpf((float)fraction, 1 - bias - fraction_bits);
    return byte & 0x80 ? -size : size;
}

/* E4M3 has no infinity, and one NaN of each sign. */
static float from_e4m3(unsigned byte)
{
    return (byte & 0x7f) == 0x7f ? NAN : finite_float8(byte, 3, 7);
}

static float from_e5m2(unsigned byte)
{
    return widen_float16((uint16_t)(byte << 8));
}

/* The FNUZ types have no infinity, and their one NaN takes the place of -0. */
static float from_e4m3_fnuz(unsigned byte)
{
    return byte == 0x80 ? NAN : finite_float8(byte, 3, 8);
}

static float from_e5m2_fnuz(unsigned byte)
{
    return byte == 0x80 ? NAN : finite_float8(byte, 2, 16);
}

/* E8M0 is an exponent alone, with no sign and no zero. */
static float from_e8m0(unsigned byte)
{
    return byte == 0xff ? NAN : ldexpf(1, (int)byte - 127);
}

static bool widen_bytes(float (*widen)(unsigned), const uint8_t *bytes, size_t count, float *out)
{
    float table[256];
    for (unsigned byte = 0; byte < 256; byte++)
        table[byte] = widen(byte);
    for (size_t i = 0; i < count; i++)
        out[i] = table[bytes[i]];
    return true;
}

const struct dtype *dtype_named(const char *name)
{
    static const struct dtype dtypes[] = {
        {"F32", 32, EG_FLOAT32, .convert = from_f32},
        {"F16", 16, EG_FLOAT16, .convert = from_f16},
        {"BF16", 16, EG_BFLOAT16, .convert = from_bf16},
        {"F64", 64, EG_FLOAT32, .convert = from_f64},
        {"F8_E4M3", 8, EG_FLOAT32, .widen = from_e4m3},
        {"F8_E5M2", 8, EG_FLOAT32, .widen = from_e5m2},
        {"F8_E4M3FNUZ", 8, EG_FLOAT32, .widen = from_e4m3_fnuz},
        {"F8_E5M2FNUZ", 8, EG_FLOAT32, .widen = from_e5m2_fnuz},
        {"F8_E8M0", 8, EG_FLOAT32, .widen = from_e8m0},
        {"BOOL", 8, .loads_as = EG_INT32},
        {"I8", 8, EG_INT32, .is_signed = true},
        {"U8", 8, .loads_as = EG_INT32},
        {"I16", 16, EG_INT32, .is_signed = true},
        {"U16", 16, .loads_as = EG_INT32},
        {"I32", 32, EG_INT32, .is_signed = true},
        {"U32", 32, .loads_as = EG_INT32},
        {"I64", 64, EG_INT32, .is_signed = true},
        {"U64", 64, .loads_as = EG_INT32},
        {"C64", .bits = 64},
        {"F4", .bits = 4},
        {"F6_E2M3", .bits = 6},
        {"F6_E3M2", .bits = 6},
    };
    for (size_t i = 0; i < sizeof dtypes / sizeof *dtypes; i++)
        if (strcmp(name, dtypes[i].name) == 0)
            return &dtypes[i];
    return NULL;
}

const char *file_type_name(eg_type type)
{
    static const char *const names[] = {
        [EG_FLOAT32] = "F32", [EG_INT32] = "I32", [EG_BFLOAT16] = "BF16", [EG_FLOAT16] = "F16",
        [EG_Q8] = "Q8",       [EG_Q4] = "Q4",     [EG_BOOL] = "BOOL",     [EG_INT8] = "I8",
        [EG_UINT8] = "U8",    [EG_INT16] = "I16", [EG_UINT16] = "U16",    [EG_UINT32] = "U32",
        [EG_INT64] = "I64",   [EG_UINT64] = "U64"};
    return names[type];
}

eg_status dtype_to_floats(const struct dtype *dtype, const void *elements, size_t count, float *out)
{
    float_mode callers = float_mode_enter();
    const bool fits = dtype->widen ? widen_bytes(dtype->widen, elements, count, out)
                                   : dtype->convert(elements, count, out);
    float_mode_leave(&callers);
    return fits ? EG_OK : FAIL(EG_BAD_FILE, "a value is too large for a float");
}

eg_status dtype_to_indices(const struct dtype *dtype, const void *elements, size_t count,
                           int32_t *out)
{
    const size_t width = dtype->bits / 8;
    const uint64_t sign = dtype->is_signed ? UINT64_C(1) << (dtype->bits - 1) : 0;
    const bool is_bool = strcmp(dtype->name, "BOOL") == 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, (const char *)elements + i * width, width);
        const bool is_negative = bits & sign;
        const uint64_t size = is_negative ? 2 * sign - bits : bits;
        if (size > (uint64_t)INT32_MAX + is_negative)
            return FAIL(EG_BAD_FILE, "it holds %s%" PRIu64 ", which does not fit int32",
                        is_negative ? "-" : "", size);
        out[i] = is_bool ? size != 0 : (int32_t)(is_negative ? -(int64_t)size : (int64_t)size);
    }
    return EG_OK;
}
