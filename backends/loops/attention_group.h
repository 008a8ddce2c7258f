/* What the GPU-shaped kernels of attention share. Each gives the bits of attention.h.
 *
 * No barrier is under a condition, and every loop that holds one runs at least once. Otherwise PoCL
 * copies all the code that follows, and takes many times longer to compile. Those loops
 * take no ROLLED, since rusticl 22.3 fails on a `do` that has one. */

/* For the loops along a chain. Software FMA and calls gain nothing by being repeated. */
#if defined(SOFTWARE_FMA) || defined(NO_INLINING)
#define UNROLLED_BY_4 ROLLED
#else
#define UNROLLED_BY_4 _Pragma("unroll 4")
#endif

/* The bits of a hidden pair's weight, whose term is left out. As a float it is -0, which changes no
 * total. No weight of a seen pair has these bits. */
#define HIDDEN_BITS 0x80000000u

MATH_FUNCTION float weight_or_hidden(bool is_seen, float weight)
{
    const vuint bits = v_bits(weight);
    return v_from_bits(!is_seen ? HIDDEN_BITS : bits == HIDDEN_BITS ? 0u : bits);
}

MATH_FUNCTION float add_if_seen(float weight, float x, float sum)
{
    const float added = v_fma(weight, x, sum);
    return v_bits(weight) == HIDDEN_BITS ? sum : added;
}

/* Where a column lies in a stored row, in bytes. `bytes` is the constant that WITH_ELEMENT_BYTES
 * gives, and `shift` is that of a q4 integer in its byte. */
struct stored_column {
    int64_t offset, back_to_scale;
    int shift;
};

MATH_FUNCTION struct stored_column stored_column_at(int bytes, struct row_format format, int64_t at)
{
    struct stored_column column = {at * bytes, 0, (int)(at & 16) >> 2};
    if (bytes == 1) {
        column.offset = format.scale_bytes +
                        (format.type == ROWS_OF_Q8 ? at : (at >> 5) * (Q_BLOCK / 2) + (at & 15));
        column.back_to_scale = (at >> 5) * 2 - column.offset;
    }
    return column;
}

/* Stored elements are loaded in unrolled loops, so that many are in flight, and widened later in
 * plain ones, which compile sooner. In between, an element is packed in the bits of a float: a
 * 16-bit number or a block's scale in the low half, and a block's integer in the next byte. The
 * top byte makes the float normal, since a device may alter a NaN or a subnormal that it selects.
 */
MATH_FUNCTION float load_packed(int bytes, struct row_format format, struct stored_column column,
                                const GLOBAL stored_byte *element)
{
    if (bytes == 4)
        return *(const GLOBAL float *)element;
    const vuint low = 0x40000000u | *(const GLOBAL stored_half *)(element + column.back_to_scale);
    if (bytes == 2)
        return v_from_bits(low);
    const int integer =
        format.type == ROWS_OF_Q8 ? signed_byte(*element, 0) : nibble_at(*element, column.shift);
    return v_from_bits((v_unsigned(integer) & 0xffu) << 16 | low);
}

/* Gives what load_stored would have. */
MATH_FUNCTION float widen_packed(struct row_format format, float packed)
{
    const vuint bits = v_bits(packed);
    if (format.type == ROWS_OF_FLOAT32)
        return packed;
    if (format.type == ROWS_OF_BFLOAT16)
        return widen_halves(ROWS_OF_BFLOAT16, bits);
    const float low = v_from_float16(bits);
    return format.type == ROWS_OF_FLOAT16 ? low : widen_integers(signed_byte(bits, 2), low);
}

/* Calls a function with a constant first argument for load_packed, so that no branch lies between
 * its loads. */
#define WITH_ELEMENT_BYTES(format, function, ...)                \
    ((format).type == ROWS_OF_FLOAT32 ? function(4, __VA_ARGS__) \
     : (format).scale_bytes == 0      ? function(2, __VA_ARGS__) \
                                      : function(1, __VA_ARGS__))

enum { POLLSTERS = GROUP_SIZE < 16 ? GROUP_SIZE : 16 };

struct poll {
    int answers[GROUP_SIZE], parts[POLLSTERS];
};

/* Whether any thread of the group gives a nonzero answer. All must call this. */
MATH_FUNCTION bool any_in_group(LOCAL struct poll *poll, int thread, int answer)
{
    poll->answers[thread] = answer;
    group_barrier();
    if (thread < POLLSTERS) {
        for (int i = POLLSTERS; i < GROUP_SIZE; i += POLLSTERS)
            answer |= poll->answers[thread + i];
        poll->parts[thread] = answer;
    }
    group_barrier();
    int any = 0;
    for (int i = 0; i < POLLSTERS; i++)
        any |= poll->parts[i];
    return any != 0;
}
