/* Rounding floats to stored rows and to 8-bit activations, and widening stored rows. docs/types.md
 * defines each rounding. */
#ifndef EG_LOOPS_CONVERSION_H
#define EG_LOOPS_CONVERSION_H

#include "stored_rows.h"

enum { BLOCK_VECTORS = Q_BLOCK / LANES, FLOAT16_NAN = 0x7e00 };

/* Both round to the nearest, and to even on a tie. */
MATH_FUNCTION vuint bfloat16_of(vfloat x)
{
    const vuint bits = v_bits(x);
    return v_select_bits(is_beyond(x, INFINITY), 0x7fc0u,
                         (bits + 0x7fffu + (bits >> 16 & 1u)) >> 16);
}

MATH_FUNCTION vuint float16_of(vfloat x)
{
    const vfloat size = v_min(v_abs(x), 65520.0f);
    const vuint bits = v_bits(size);
    /* Adding 1/2 leaves the multiples of 2^-24 in the low bits. */
    const vuint rounded = v_select_bits(size < 0x1p-14f, v_bits(size + 0.5f) - v_bits(0.5f),
                                        (bits - (112u << 23) + 0xfffu + (bits >> 13 & 1u)) >> 13);
    return v_select_bits(is_beyond(x, INFINITY), (unsigned)FLOAT16_NAN, rounded | v_sign(x) >> 16);
}

/* x times `inverse`, rounded once to the nearest integer. */
MATH_FUNCTION vfloat nearest_multiple(vfloat x, vfloat inverse)
{
    return v_fma(x, inverse, INTEGER_SHIFT) - INTEGER_SHIFT;
}

MATH_FUNCTION vuint low_bits_of(vfloat integer)
{
    return v_bits(integer + INTEGER_SHIFT);
}

/* Loads what is left of a row, and zeros after it. */
MATH_FUNCTION vfloat load_padded(const GLOBAL float *from, int64_t left)
{
    return left > 0 ? load_up_to(from, left, 0.0f) : v_splat(0.0f);
}

MATH_FUNCTION vfloat greatest_lane(vfloat x)
{
    UNROLLED
    for (int lanes = LANES; lanes > 1; lanes /= 2)
        x = v_max(v_evens(x, x), v_odds(x, x));
    return x;
}

MATH_FUNCTION vfloat inverse_or_zero(vfloat scale)
{
    return v_keep(v_abs(scale) > 0.0f, v_div(1.0f, scale));
}

MATH_FUNCTION vfloat q4_integers(vfloat x, vfloat inverse)
{
    return v_min(v_max(nearest_multiple(x, inverse), -8.0f), 7.0f);
}

/* The least float16 that brings the block's largest size within 127. */
MATH_FUNCTION vfloat q8_scale(vfloat size)
{
    const vfloat exact = v_div(size, 127.0f);
    const vuint nearest = float16_of(exact);
    return v_from_float16(v_select_bits(v_from_float16(nearest) < exact, nearest + 1u, nearest));
}

enum { Q4_CANDIDATES = 16, Q4_NEGATIVE_CANDIDATES = 12 };

/* Each lane rounds the block so that `extreme` lands at its own place near an end of the integers,
 * and fits a scale to them by least squares. The first best fit wins. Large elements weigh more,
 * since they matter most to a product. */
MATH_FUNCTION vfloat q4_scale(const float *block, float extreme)
{
    if (extreme == 0.0f)
        return v_splat(0.0f);
    float shares[Q_BLOCK], scales[Q4_CANDIDATES], fits[Q4_CANDIDATES], mean_square = 0.0f;
    for (int at = 0; at < Q_BLOCK; at += LANES)
        v_store(shares + at, v_div(v_load(block + at), extreme));
    for (int i = 0; i < Q_BLOCK; i++)
        mean_square += shares[i] * shares[i];
    mean_square *= 0x1p-5f;
    for (int i = 0; i < Q4_CANDIDATES; i++)
        scales[i] = i < Q4_NEGATIVE_CANDIDATES ? -6.5f - 0.25f * (float)i : 3.5f + 0.25f * (float)i;

    for (int first = 0; first < Q4_CANDIDATES; first += LANES) {
        const vfloat places = v_load(scales + first);
        vfloat products = v_splat(0.0f), squares = products;
        for (int i = 0; i < Q_BLOCK; i++) {
            const vfloat integers = q4_integers(v_splat(shares[i]), places);
            const vfloat weighted = integers * (shares[i] * shares[i] + mean_square);
            products = v_fma(weighted, shares[i], products);
            squares = v_fma(weighted, integers, squares);
        }
        const vfloat scale = v_div(products, squares);
        v_store(scales + first, scale);
        v_store(fits + first, scale * products);
    }
    int best = 0;
    for (int i = 1; i < Q4_CANDIDATES; i++)
        best = fits[i] > fits[best] ? i : best;
    return v_from_float16(float16_of(v_splat(scales[best] * extreme)));
}

/* Returns the block's scale, which is not finite if the block cannot be stored. */
MATH_FUNCTION vfloat choose_scale(int64_t type, const float *block)
{
    vfloat highest = v_splat(0.0f), lowest = highest;
    for (int at = 0; at < Q_BLOCK; at += LANES) {
        const vfloat x = v_load(block + at);
        highest = v_max(x, highest);
        lowest = v_min(x, lowest);
        if (v_any(is_infinite_or_nan(x)))
            return v_splat(NAN);
    }
    const float above = v_first(greatest_lane(highest)),
                below = v_first(greatest_lane(0.0f - lowest));
    if (type == ROWS_OF_Q8)
        return q8_scale(v_splat(above > below ? above : below));
    return q4_scale(block, above > below ? above : -below);
}

MATH_FUNCTION void narrow_block(struct row_format format, const GLOBAL float *in,
                                GLOBAL stored_byte *row, int64_t first)
{
    float block[Q_BLOCK];
    for (int at = 0; at < Q_BLOCK; at += LANES)
        v_store(block + at, load_padded(in + first + at, format.length - first - at));
    const vfloat scale = choose_scale(format.type, block), inverse = inverse_or_zero(scale);
    const vmask is_stored = v_abs(scale) < INFINITY;

    stored_half bits[LANES];
    v_store_halves(bits, v_select_bits(is_stored, float16_of(scale), (unsigned)FLOAT16_NAN));
    const int64_t number = first / Q_BLOCK;
    ((GLOBAL stored_half *)row)[number] = bits[0];
    if (number % 2 == 0 && first + Q_BLOCK >= format.length)
        ((GLOBAL stored_half *)row)[number + 1] = 0;

    GLOBAL stored_byte *integers = row + format.scale_bytes;
    if (format.type == ROWS_OF_Q8) {
        for (int at = 0; at < Q_BLOCK; at += LANES)
            v_store_bytes(
                integers + first + at,
                low_bits_of(v_keep(is_stored, nearest_multiple(v_load(block + at), inverse))));
        return;
    }
    for (int at = 0; at < Q_BLOCK / 2; at += LANES) {
        const vfloat low = q4_integers(v_load(block + at), inverse);
        const vfloat high = q4_integers(v_load(block + Q_BLOCK / 2 + at), inverse);
        v_store_bytes(
            integers + first / 2 + at,
            low_bits_of(v_keep(is_stored, v_fma(high, 16.0f, low)) + 17.0f * (float)Q4_ZERO));
    }
}

MATH_FUNCTION void narrow_halves(struct row_format format, const GLOBAL float *in,
                                 GLOBAL stored_half *row, int64_t at)
{
    const int64_t count = format.length - at;
    const vfloat x = load_up_to(in + at, count, 0.0f);
    const vuint bits = format.type == ROWS_OF_BFLOAT16 ? bfloat16_of(x) : float16_of(x);
    if (count >= LANES) {
        v_store_halves(row + at, bits);
        return;
    }
    stored_half halves[LANES];
    v_store_halves(halves, bits);
    for (int lane = 0; lane < count; lane++)
        row[at + lane] = halves[lane];
}

/* A task is up to TILE elements of one row, and at least a block. */
MATH_FUNCTION void narrow_task(struct conversion_layout layout, int64_t number,
                               const GLOBAL float *in, GLOBAL float *out)
{
    const struct row_format format = layout.format;
    const int64_t tile = TILE < Q_BLOCK ? Q_BLOCK : TILE;
    const int64_t first = take_digit(&number, (format.length + tile - 1) / tile) * tile;
    const int64_t end = lesser(first + tile, format.length);
    GLOBAL stored_byte *row = (GLOBAL stored_byte *)out + (layout.first + number) * format.bytes;
    in += number * format.length;
    if (format.scale_bytes > 0) {
        for (int64_t at = first; at < end; at += Q_BLOCK)
            narrow_block(format, in, row, at);
    } else {
        for (int64_t at = first; at < end; at += LANES)
            narrow_halves(format, in, (GLOBAL stored_half *)row, at);
    }
}

/* A task is up to TILE elements of one row. */
MATH_FUNCTION void widen_task(struct conversion_layout layout, int64_t number,
                              const GLOBAL float *in, const GLOBAL int *indices, GLOBAL float *out)
{
    const struct row_format format = layout.format;
    const int64_t first = take_digit(&number, (format.length + TILE - 1) / TILE) * TILE;
    const int64_t end = lesser(first + TILE, format.length);
    out += number * format.length;
    if (indices) {
        const int64_t within_entry = take_digit(&number, layout.rows_per_index);
        number = indices[number] * layout.rows_per_index + within_entry;
    }
    const GLOBAL stored_byte *row = stored_row(format, in, layout.first + number);
    for (int64_t at = first; at < end; at += LANES)
        store_up_to(out + at, load_stored_up_to(format.type, format, row, at), end - at);
}

/* Reduces LANES vectors to one, with a lane for each: their greatest lanes, or their sums. */
MATH_FUNCTION vfloat reduce_each(vfloat *x, bool adds)
{
    UNROLLED
    for (int count = LANES / 2; count > 0; count /= 2) {
        UNROLLED
        for (int64_t i = 0; i < count; i++) {
            const vfloat evens = v_evens(x[2 * i], x[2 * i + 1]),
                         odds = v_odds(x[2 * i], x[2 * i + 1]);
            x[i] = adds ? evens + odds : v_max(evens, odds);
        }
    }
    return x[0];
}

/* The scale of a block of activations whose largest size is this. */
MATH_FUNCTION vfloat scale_of_activations(vfloat size)
{
    return v_keep(size >= 0x1p-100f, v_div(size, 127.0f));
}

/* Rounds `count` blocks from number `first` on, which is a vector's worth or less, so that a lane
 * does each block's scalar arithmetic. */
MATH_FUNCTION void round_blocks(struct row_format format, int64_t first, int count,
                                const GLOBAL float *in, GLOBAL float *out)
{
    const int64_t length = format.length;
    const int excess = format.type == ROWS_OF_Q8 ? -Q8_ZERO : -Q4_ZERO;
    vfloat x[LANES][BLOCK_VECTORS], totals[LANES];
    int64_t row = first, at = take_digit(&row, (length + Q_BLOCK - 1) / Q_BLOCK) * Q_BLOCK;
    in += row * length;
    for (int block = 0; block < LANES; block++) {
        const int64_t left = block < count ? length - at : 0;
        vfloat size = v_splat(0.0f);
        UNROLLED
        for (int64_t i = 0; i < BLOCK_VECTORS; i++) {
            x[block][i] = load_padded(in + at + i * LANES, left - i * LANES);
            size = v_max(v_abs(x[block][i]), size);
        }
        totals[block] = size;
        at += Q_BLOCK;
        in += at >= length && block + 1 < count ? length : 0;
        at = at >= length ? 0 : at;
    }
    const vfloat size = reduce_each(totals, false);
    const vfloat scale = scale_of_activations(size);
    float scales[LANES], sums[LANES];
    v_store(scales, inverse_or_zero(scale));

    out += first * ROUNDED_WORDS;
    for (int64_t block = 0; block < LANES; block++) {
        vfloat sum = v_splat(0.0f);
        UNROLLED
        for (int64_t i = 0; i < BLOCK_VECTORS; i++) {
            const vfloat shifted = v_fma(x[block][i], scales[block], INTEGER_SHIFT);
            if (block < count)
                v_store_bytes((GLOBAL stored_byte *)(out + block * ROUNDED_WORDS) + i * LANES,
                              v_bits(shifted));
            sum += shifted - INTEGER_SHIFT;
        }
        totals[block] = sum;
    }
    /* A block that is not finite has a NaN among its integers, and gets it as its scale. */
    const vfloat sum = reduce_each(totals, true);
    const vmask is_finite = v_abs(sum) < INFINITY;
    v_store(scales, v_select(is_finite, scale, NAN));
    v_store(sums, v_keep(is_finite, sum));
    for (int64_t block = 0; block < count; block++) {
        out[block * ROUNDED_WORDS + ROUNDED_SCALE] = scales[block];
        ((GLOBAL int *)out)[block * ROUNDED_WORDS + ROUNDED_CORRECTION] = (int)sums[block] * excess;
    }
}

MATH_FUNCTION void round_task(struct conversion_layout layout, int64_t number,
                              const GLOBAL float *in, GLOBAL float *out)
{
    const int64_t length = layout.format.length, each = TILE > 1 ? ROUNDED_BLOCKS : 1;
    const int64_t end =
        lesser((number + 1) * each, layout.rows * ((length + Q_BLOCK - 1) / Q_BLOCK));
    for (int64_t first = number * each; first < end; first += LANES)
        round_blocks(layout.format, first, (int)lesser(end - first, LANES), in, out);
}

#endif
