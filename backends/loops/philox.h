/* Uniform numbers from Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). A lane computes a
 * block, and a unit TILE of them. */
#ifndef EG_LOOPS_PHILOX_H
#define EG_LOOPS_PHILOX_H

#include "unit.h"

MATH_FUNCTION void philox(vuint *words, unsigned low_key, unsigned high_key)
{
    const vuint first_factor = v_splat_bits(0xd2511f53u), second_factor = v_splat_bits(0xcd9e8d57u);
    UNROLLED
    for (int round = 0; round < 10; round++) {
        const vuint first = words[0], second = words[2];
        words[0] = v_mul_high(second, second_factor) ^ words[1] ^ low_key;
        words[1] = second * second_factor;
        words[2] = v_mul_high(first, first_factor) ^ words[3] ^ high_key;
        words[3] = first * first_factor;
        low_key += 0x9e3779b9u;
        high_key += 0xbb67ae85u;
    }
}

MATH_FUNCTION vuint lane_numbers(void)
{
    float numbers[LANES];
    UNROLLED
    for (int lane = 0; lane < LANES; lane++)
        numbers[lane] = 0x1p23f + (float)lane;
    return v_bits(v_load(numbers)) & 0xffu;
}

/* The middle of one of 2^23 equal parts of (0, 1), which is exact. */
MATH_FUNCTION vfloat to_uniform(vuint word)
{
    return v_to_float(v_signed(word >> 8 | 1u)) * 0x1p-24f;
}

MATH_FUNCTION void random_unit(struct random_layout layout, int64_t number, GLOBAL float *out)
{
    for (int64_t block = number * TILE; block < (number + 1) * TILE; block += LANES) {
        const int64_t in_group = block % RANDOM_GROUP;
        const int64_t first = (block - in_group) * RANDOM_WORDS + in_group;
        if (first >= layout.count)
            return;
        const vuint offset = lane_numbers() + (unsigned)block;
        const vuint low = offset + (unsigned)layout.counter;
        const vuint high = v_splat_bits((unsigned)(block >> 32) + (unsigned)(layout.counter >> 32));
        vuint words[RANDOM_WORDS] = {low, v_select_bits(low < offset, high + 1u, high),
                                     v_splat_bits((unsigned)layout.stream),
                                     v_splat_bits((unsigned)(layout.stream >> 32))};
        philox(words, (unsigned)layout.seed, (unsigned)(layout.seed >> 32));
        UNROLLED
        for (int64_t word = 0; word < RANDOM_WORDS; word++) {
            const int64_t at = first + word * RANDOM_GROUP;
            if (at < layout.count)
                store_up_to(out + at, to_uniform(words[word]), layout.count - at);
        }
    }
}

#endif
