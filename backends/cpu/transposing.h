/* Loading a matrix so that each of its rows is a lane. */
#ifndef EG_CPU_TRANSPOSING_H
#define EG_CPU_TRANSPOSING_H

#include "lanes.h"

typedef float quad __attribute__((vector_size(4 * sizeof(float))));

/* Hides a pointer's origin. GCC would otherwise keep each of an unrolled loop's addresses in a
 * variable of its own, and so on the stack. */
#define HIDE_ORIGIN(pointer) __asm__("" : "+r"(pointer))

MATH_FUNCTION quad load_quad(const char *from)
{
    quad x;
    memcpy(&x, from, sizeof x);
    return x;
}

/* Four words from each of LANES / 4 places, which are four rows apart. */
MATH_FUNCTION vfloat load_quads(const char *from, int64_t stride)
{
#ifdef VECTOR_AVX2
    return _mm256_set_m128(load_quad(from + 4 * stride), load_quad(from));
#elif defined(VECTOR_AVX512)
    vfloat x = _mm512_castps128_ps512(load_quad(from));
    x = _mm512_insertf32x4(x, load_quad(from + 4 * stride), 1);
    x = _mm512_insertf32x4(x, load_quad(from + 8 * stride), 2);
    return _mm512_insertf32x4(x, load_quad(from + 12 * stride), 3);
#else
    (void)stride;
    return load_quad(from);
#endif
}

/* Within each quad: two lanes of the first vector, then the same two of the second. */
#define QUAD_LANE(i, first, second) \
    (((i) & ~3) + ((i)&1 ? (second) : (first)) + ((i)&2 ? LANES : 0))
#define LOW_PAIRS(i) QUAD_LANE(i, 0, 1)
#define HIGH_PAIRS(i) QUAD_LANE(i, 2, 3)
#define EVEN_PAIRS(i) QUAD_LANE(i, 0, 2)
#define ODD_PAIRS(i) QUAD_LANE(i, 1, 3)

struct quads {
    vfloat terms[4];
};

/* Four neighbouring words of LANES rows, which lie `stride` bytes apart. Each row gets a lane. */
MATH_FUNCTION struct quads transpose_words(const char *from, int64_t stride)
{
    vfloat rows[4];
    UNROLLED
    for (int i = 0; i < 4; i++, from += stride) {
        HIDE_ORIGIN(from);
        rows[i] = load_quads(from, stride);
    }
    const vfloat a = rows[0], b = rows[1], c = rows[2], d = rows[3];
    vfloat low_ab = SHUFFLE(a, b, LOW_PAIRS), low_cd = SHUFFLE(c, d, LOW_PAIRS);
    vfloat high_ab = SHUFFLE(a, b, HIGH_PAIRS), high_cd = SHUFFLE(c, d, HIGH_PAIRS);
    return (struct quads){{SHUFFLE(low_ab, low_cd, EVEN_PAIRS), SHUFFLE(low_ab, low_cd, ODD_PAIRS),
                           SHUFFLE(high_ab, high_cd, EVEN_PAIRS),
                           SHUFFLE(high_ab, high_cd, ODD_PAIRS)}};
}

/* Four terms of LANES columns, whose terms are neighbours. */
MATH_FUNCTION struct quads transpose_quads(const float *from, int64_t stride)
{
    return transpose_words((const char *)from, stride * (int64_t)sizeof *from);
}

/* Copies LANES columns of at least 4 rows, whose rows are neighbours in `from`, so that their
 * columns are neighbours in `to`. The last four rows may overlap those before. */
MATH_FUNCTION void transpose_columns(const float *from, int64_t column_stride, int64_t rows,
                                     float *to, int64_t row_stride)
{
    for (int64_t next = 0; next < rows; next += 4) {
        const int64_t row = next + 4 <= rows ? next : rows - 4;
        const struct quads quads = transpose_quads(from + row, column_stride);
        UNROLLED
        for (int64_t i = 0; i < 4; i++)
            v_store(to + (row + i) * row_stride, quads.terms[i]);
    }
}

#endif
