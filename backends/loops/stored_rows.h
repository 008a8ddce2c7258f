/* Reading the rows of a stored type, whose layouts docs/types.md gives. A dialect provides:
 *
 *   v_load_halves(from), v_load_bytes(from)   LANES unsigned 16-bit or 8-bit integers, as a vuint
 *   v_store_halves(to, x), v_store_bytes      the low bits of each lane
 *   NATIVE_FLOAT16                            if it has a v_from_float16 of its own */
#ifndef EG_LOOPS_STORED_ROWS_H
#define EG_LOOPS_STORED_ROWS_H

#include "task.h"

typedef unsigned char stored_byte;
typedef unsigned short stored_half;

#ifndef NATIVE_FLOAT16
/* Widens the low 16 bits of each lane. */
MATH_FUNCTION vfloat v_from_float16(vuint bits)
{
    const vuint size = bits & 0x7fffu;
    const vuint rebias = v_select_bits(v_signed(size) < 0x7c00, 112u << 23, 224u << 23);
    const vuint magnitude =
        v_select_bits(v_signed(size) < 0x400, v_bits(v_to_float(v_signed(size)) * 0x1p-24f),
                      (size << 13) + rebias);
    return v_from_bits(magnitude | (bits & 0x8000u) << 16);
}
#endif

/* Widens the low 16 bits of each lane, for either 16-bit type. */
MATH_FUNCTION vfloat widen_halves(int64_t type, vuint bits)
{
    return type == ROWS_OF_BFLOAT16 ? v_from_bits(bits << 16) : v_from_float16(bits);
}

/* Tests the bits, since some compilers take x - x and x * 0 to be 0. */
MATH_FUNCTION vmask is_infinite_or_nan(vfloat x)
{
    return v_signed(v_bits(x) & 0x7fffffffu) >= 0x7f800000;
}

/* The product is exact. A zero is always +0, and a scale that is not finite gives NaN. */
MATH_FUNCTION vfloat widen_integers(vint integers, vfloat scale)
{
    return v_fma(v_to_float(integers), scale, v_keep(is_infinite_or_nan(scale), NAN));
}

MATH_FUNCTION vint signed_byte(vuint words, int number)
{
    return v_signed(words << (24 - 8 * number)) >> 24;
}

MATH_FUNCTION vint nibble_at(vuint words, int shift)
{
    return v_signed(words >> shift & 15u) - (int)Q4_ZERO;
}

MATH_FUNCTION const GLOBAL stored_byte *stored_row(struct row_format format,
                                                   const GLOBAL float *memory, int64_t number)
{
    return (const GLOBAL stored_byte *)memory + number * format.bytes;
}

/* The scale of the block that holds element `at`, in every lane. */
MATH_FUNCTION vfloat scale_at(const GLOBAL stored_byte *row, int64_t at)
{
    return v_from_float16(v_splat_bits((unsigned)((const GLOBAL stored_half *)row)[at >> 5]));
}

/* Widens LANES neighbours from element `at` on, which is a multiple of LANES. All of them exist, or
 * else pad a block. `type` is the format's, and may be a constant where that is not. */
MATH_FUNCTION vfloat load_stored(int64_t type, struct row_format format,
                                 const GLOBAL stored_byte *row, int64_t at)
{
    if (type == ROWS_OF_FLOAT32)
        return v_load((const GLOBAL float *)row + at);
    if (type == ROWS_OF_BFLOAT16 || type == ROWS_OF_FLOAT16)
        return widen_halves(type, v_load_halves((const GLOBAL stored_half *)row + at));
    const GLOBAL stored_byte *integers = row + format.scale_bytes;
    if (type == ROWS_OF_Q8)
        return widen_integers(signed_byte(v_load_bytes(integers + at), 0), scale_at(row, at));
    const vuint pairs = v_load_bytes(integers + (at >> 5) * (Q_BLOCK / 2) + (at & 15));
    return widen_integers(nibble_at(pairs, (int)(at & 16) >> 2), scale_at(row, at));
}

/* As load_stored, where the row may end within the vector. The lanes past its end are unspecified.
 */
MATH_FUNCTION vfloat load_stored_up_to(int64_t type, struct row_format format,
                                       const GLOBAL stored_byte *row, int64_t at)
{
    const int64_t count = format.length - at;
    if (count >= LANES || type == ROWS_OF_Q8 || type == ROWS_OF_Q4)
        return load_stored(type, format, row, at);
    if (type == ROWS_OF_FLOAT32)
        return v_load_first((const GLOBAL float *)row + at, (int)count, 0.0f);
    stored_half halves[LANES];
    for (int lane = 0; lane < LANES; lane++)
        halves[lane] = lane < count ? ((const GLOBAL stored_half *)row)[at + lane] : 0;
    return widen_halves(type, v_load_halves(halves));
}

#endif
