/* A unit of a line command: one block of one row, or of up to TILE neighbouring columns.
 *
 * The includer defines TILE, a multiple of LANES, and LEVELS: a block is at most 2^(LEVELS - 1)
 * long if it is columns', and 2^(2 * LEVELS - 2) if it is a row's. */
#ifndef EG_LOOPS_UNIT_H
#define EG_LOOPS_UNIT_H

/* Loops take this many vectors at a time while they last, and then single ones. */
enum { CHUNK = 8, TILE_VECTORS = TILE / LANES };

struct unit {
    int64_t start;   /* the offset of the first column's lowest element */
    int64_t length;  /* of this block */
    int64_t stride;  /* between a line's elements, in the lines and in a summary */
    int64_t block;   /* this block's number in its line */
    int64_t summary; /* the offset of the first column's element in a summary */
    int width;       /* the number of columns */
    bool reverse, streams;
};

/* A kernel that is compiled at run time serves rows or columns alone, which halves the wait. */
MATH_FUNCTION bool is_of_row(struct unit unit)
{
#ifdef OF_ROWS
    return OF_ROWS;
#else
    return unit.stride == 1;
#endif
}

MATH_FUNCTION int64_t lesser(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

/* Splits the fastest digit off `*number`. Short lines have a radix of 1 and no time to divide. */
MATH_FUNCTION int64_t take_digit(int64_t *number, int64_t radix)
{
    if (radix == 1)
        return 0;
    int64_t digit = *number % radix;
    *number /= radix;
    return digit;
}

MATH_FUNCTION struct unit unit_at(struct line_layout layout, int64_t number)
{
    struct lines lines = layout.lines;
    int64_t blocks = layout.block >= lines.length ? 1 : (lines.length - 1) / layout.block + 1;
    int64_t column = take_digit(&number, (lines.inner + TILE - 1) / TILE) * TILE;

    struct unit unit;
    unit.block = take_digit(&number, blocks);
    int64_t before = unit.block * layout.block;
    unit.length = lesser(layout.block, lines.length - before);
    unit.reverse = layout.reverse != 0;
    unit.streams = layout.streams != 0;
    int64_t below = unit.reverse ? lines.length - before - unit.length : before;
    unit.start = (number * lines.length + below) * lines.inner + column;
    unit.stride = lines.inner;
    unit.summary = (number * blocks + unit.block) * lines.inner + column;
    unit.width = (int)lesser(TILE, lines.inner - column);
    return unit;
}

/* These two take `count` elements, or a whole vector if there are more. */
MATH_FUNCTION vfloat load_up_to(const GLOBAL float *from, int64_t count, float padding)
{
    return count >= LANES ? v_load(from) : v_load_first(from, (int)count, padding);
}

MATH_FUNCTION void store_up_to(GLOBAL float *to, vfloat x, int64_t count)
{
    if (count >= LANES)
        v_store(to, x);
    else
        v_store_first(to, x, (int)count);
}

MATH_FUNCTION void store_or_stream(GLOBAL float *to, vfloat x, int64_t count, bool streams)
{
    if (streams && count >= LANES)
        v_stream(to, x);
    else
        store_up_to(to, x, count);
}

#endif
