/* Turning a file's elements into floats. Only F64 needs rounding. */
#include "io/dtypes.h"

#include "base/error.h"
#include "base/float_mode.h"

#include <math.h>

static bool from_f16(const void *elements, size_t count, float *out)
{
    const uint16_t *halves = elements;
    for (size_t i = 0; i < count; i++) {
        uint32_t size = halves[i] & 0x7fffU, bits;
        if (size < 0x400) {
            float subnormal = (float)size * 0x1p-24F;
            memcpy(&bits, &subnormal, sizeof bits);
        } else {
            uint32_t rebias = size < 0x7c00 ? 127 - 15 : 255 - 31;
            bits = (size << 13) + (rebias << 23);
        }
        bits |= (halves[i] & 0x8000U) << 16;
        memcpy(&out[i], &bits, sizeof bits);
    }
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

const struct dtype *dtype_named(const char *name)
{
    static const struct dtype dtypes[] = {
        {"F32", 32, false, from_f32},    {"F16", 16, false, from_f16},
        {"BF16", 16, false, from_bf16},  {"F64", 64, false, from_f64},
        {"BOOL", 8, true, NULL},         {"C64", 64, false, NULL},
        {"I8", 8, true, NULL},           {"U8", 8, true, NULL},
        {"I16", 16, true, NULL},         {"U16", 16, true, NULL},
        {"I32", 32, true, NULL},         {"U32", 32, true, NULL},
        {"I64", 64, true, NULL},         {"U64", 64, true, NULL},
        {"F8_E4M3", 8, false, NULL},     {"F8_E5M2", 8, false, NULL},
        {"F8_E4M3FNUZ", 8, false, NULL}, {"F8_E5M2FNUZ", 8, false, NULL},
        {"F8_E8M0", 8, false, NULL},     {"F4", 4, false, NULL},
        {"F6_E2M3", 6, false, NULL},     {"F6_E3M2", 6, false, NULL},
    };
    for (size_t i = 0; i < sizeof dtypes / sizeof *dtypes; i++)
        if (strcmp(name, dtypes[i].name) == 0)
            return &dtypes[i];
    return NULL;
}

eg_status dtype_read(const struct dtype *dtype, const struct source *source, uint64_t offset,
                     float *out, size_t count)
{
    if (dtype->convert == from_f32)
        return source_read(source, offset, out, count * sizeof *out);
    union {
        double doubles[2048];
        uint16_t halves[8192];
    } chunk;
    size_t width = dtype->bits / 8, most = sizeof chunk / width;
    for (size_t done = 0; done < count; done += most) {
        size_t length = count - done < most ? count - done : most;
        TRY(source_read(source, offset + done * width, &chunk, length * width));
        float_mode callers = float_mode_enter();
        bool fits = dtype->convert(&chunk, length, out + done);
        float_mode_leave(&callers);
        if (!fits)
            return FAIL(EG_BAD_FILE, "a value is too large for a float");
    }
    return EG_OK;
}
