/* The tasks of COMMAND_INTEGER. They are scalar, and need only MATH_FUNCTION, GLOBAL and TILE. */
#ifndef EG_LOOPS_INTEGERS_H
#define EG_LOOPS_INTEGERS_H

#include "integer_math.h"

struct integer_operand {
    const GLOBAL int *low, *high;
};

/* A word stands for its sign extension, unless the type is uint32. */
MATH_FUNCTION int64_t integer_at(struct integer_layout layout, struct integer_operand x, int64_t i)
{
    const int low = x.low[i];
    if (x.high)
        return x.high[i] * ((int64_t)1 << 32) + (unsigned)low;
    return layout.is_unsigned && layout.width == 32 ? (int64_t)(unsigned)low : low;
}

MATH_FUNCTION int stored_word(struct integer_layout layout, int64_t x)
{
    return (int)(cut_to_width(x, layout.width, layout.is_unsigned) >> (layout.gives_high ? 32 : 0));
}

/* The bits that an element takes among packed words. */
MATH_FUNCTION int packed_width(struct integer_layout layout)
{
    return layout.width < 8 ? 8 : layout.width;
}

MATH_FUNCTION int pack_word(struct integer_layout layout, struct integer_operand a, int64_t word)
{
    const int width = packed_width(layout);
    if (width == 64)
        return (int)(integer_at(layout, a, word >> 1) >> (word & 1) * 32);
    const int in_word = width == 8 ? 4 : width == 16 ? 2 : 1;
    int64_t bits = 0;
    for (int i = 0; i < in_word && word * in_word + i < layout.lines.length; i++)
        bits |= cut_to_width(a.low[word * in_word + i], width, true) << i * width;
    return (int)bits;
}

MATH_FUNCTION int unpack_word(struct integer_layout layout, const GLOBAL int *words, int64_t i)
{
    const int64_t bit = i * packed_width(layout) + (layout.gives_high ? 32 : 0);
    const int bits = words[bit >> 5] >> (int)(bit & 31);
    return layout.width == 1 ? (bits & 0xff) != 0
                             : (int)cut_to_width(bits, layout.width, layout.is_unsigned);
}

/* Reduces or scans one block of one line. Only a sum or a product may be of nothing. */
MATH_FUNCTION void integer_block(struct integer_layout layout, int64_t number,
                                 struct integer_operand a, struct integer_operand b,
                                 GLOBAL int *out)
{
    const struct axis_shape lines = layout.lines;
    const int64_t blocks = lines.length > 0 ? (lines.length - 1) / INTEGER_BLOCK + 1 : 1;
    const int64_t row = number / lines.inner, first = row % blocks * INTEGER_BLOCK;
    const int64_t left = lines.length - first;
    const bool scans = layout.form == INTEGER_SCAN, has_carry = scans && first > 0;
    int64_t at = (row / blocks * lines.length + first) * lines.inner + number % lines.inner;
    int64_t total = has_carry ? integer_at(layout, b, number - lines.inner)
                              : (int64_t)(layout.op == INTEGER_MUL);
    for (int i = 0; i < INTEGER_BLOCK && i < left; i++, at += lines.inner) {
        const int64_t x = integer_at(layout, a, at);
        total = i > 0 || has_carry ? integer_combine(layout.op, total, x, layout.is_unsigned) : x;
        if (scans)
            out[at] = stored_word(layout, total);
    }
    if (!scans)
        out[number] = stored_word(layout, total);
}

MATH_FUNCTION int integer_element(struct integer_layout layout, int64_t i, struct integer_operand a,
                                  struct integer_operand b)
{
    if (layout.form == INTEGER_PACK)
        return pack_word(layout, a, i);
    if (layout.form == INTEGER_UNPACK)
        return unpack_word(layout, a.low, i);
    const int64_t second = b.low ? integer_at(layout, b, layout.b_step ? i : 0) : 0;
    const int64_t result = integer_apply(layout.op, integer_at(layout, a, layout.a_step ? i : 0),
                                         second, layout.width, layout.is_unsigned);
    return layout.op >= INTEGER_FLOAT_FMOD ? (int)result : stored_word(layout, result);
}

MATH_FUNCTION void integer_task(struct integer_layout layout, int64_t number,
                                struct integer_operand a, struct integer_operand b, GLOBAL int *out)
{
    if (layout.form >= INTEGER_REDUCE) {
        integer_block(layout, number, a, b, out);
        return;
    }
    const int64_t end = (number + 1) * TILE < layout.outputs ? (number + 1) * TILE : layout.outputs;
    for (int64_t i = number * TILE; i < end; i++)
        out[i] = integer_element(layout, i, a, b);
}

#endif
