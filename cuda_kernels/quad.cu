/* Four neighbouring elements, moved in one 16-byte access where they are whole and aligned. Buffers
 * are aligned, so that depends on the offset alone. `count` is how many exist, and may be any
 * number. */
enum { QUAD = 4 };

struct quad {
    float at[QUAD];
};

MATH_FUNCTION struct quad quad_of(float x)
{
    return {{x, x, x, x}};
}

/* In reverse, the elements lie at `offset` and below. */
MATH_FUNCTION struct quad load_quad(const float *from, int64_t offset, int64_t count, bool reverse,
                                    float padding)
{
    int64_t lowest = reverse ? offset - (QUAD - 1) : offset;
    if (count >= QUAD && (lowest & (QUAD - 1)) == 0) {
        float4 x = *(const float4 *)(from + lowest);
        return reverse ? quad{{x.w, x.z, x.y, x.x}} : quad{{x.x, x.y, x.z, x.w}};
    }
    struct quad x;
    UNROLLED
    for (int i = 0; i < QUAD; i++)
        x.at[i] = i < count ? from[reverse ? offset - i : offset + i] : padding;
    return x;
}

MATH_FUNCTION void store_quad(float *to, int64_t offset, int64_t count, bool reverse, struct quad x)
{
    int64_t lowest = reverse ? offset - (QUAD - 1) : offset;
    if (count >= QUAD && (lowest & (QUAD - 1)) == 0) {
        *(float4 *)(to + lowest) = reverse ? make_float4(x.at[3], x.at[2], x.at[1], x.at[0])
                                           : make_float4(x.at[0], x.at[1], x.at[2], x.at[3]);
        return;
    }
    UNROLLED
    for (int i = 0; i < QUAD; i++) {
        if (i < count)
            to[reverse ? offset - i : offset + i] = x.at[i];
    }
}
