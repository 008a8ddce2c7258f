/* The small matrix products and transposes that attention is made of, in registers. */
#ifndef EG_CPU_ATTENTION_PRODUCTS_H
#define EG_CPU_ATTENTION_PRODUCTS_H

#include "loops/attention_head.h"

#if defined(VECTOR_AVX512) || defined(VECTOR_NEON)
enum { TALLEST_TILE = 8, WIDEST_TILE = 4 };
#else
enum { TALLEST_TILE = 4, WIDEST_TILE = 3 };
#endif

/* GCC would otherwise load a vector again for each of a short tile's rows. */
#if (defined(VECTOR_AVX512) && defined(__AVX512F__)) || defined(VECTOR_AVX2)
#define KEEP_IN_REGISTER(x) __asm__("" : "+v"(x))
#else
#define KEEP_IN_REGISTER(x) (void)(x)
#endif

enum { LINE_BYTES = 64, FETCHES = 3 };

/* Memory that will soon be needed, which products fetch as they run: a cache line for each term. A
 * tile takes one run of `length` lines that lie `stride` bytes apart, and the next run starts
 * `advance` bytes on. */
struct fetch {
    const stored_byte *from;
    int64_t runs, advance, length, stride;
};

/* Fetches `rows` rows of `bytes` each. */
MATH_FUNCTION struct fetch fetch_rows(const void *from, int64_t rows, int64_t bytes, int64_t stride)
{
    const int64_t lead = (int64_t)((uintptr_t)from % LINE_BYTES);
    return (struct fetch){from, rows > 0 ? divide_up(lead + bytes, LINE_BYTES) : 0, LINE_BYTES,
                          rows, stride};
}

/* Row j of the result is the sum over k of a[j * a_next + k * a_along] times row k of b. The rows
 * of b and of the result are whole vectors. */
struct small_product {
    const float *a;
    int64_t a_next, a_along;
    const float *b;
    int64_t b_stride;
    float *out;
    int64_t out_stride;
    int64_t height, vectors, depth;
    bool adds;
    const struct softmax *joins; /* if not NULL, how each vector joins what `out` holds */
    struct fetch *fetches;       /* FETCHES of them, the most urgent first */
};

MATH_FUNCTION void add_term(vfloat sums[][WIDEST_TILE], const float *a, int64_t next,
                            const float *b, int height, int width)
{
    vfloat terms[WIDEST_TILE];
    UNROLLED
    for (int i = 0; i < width; i++) {
        terms[i] = v_load(b + (ptrdiff_t)i * LANES);
        KEEP_IN_REGISTER(terms[i]);
    }
    UNROLLED
    for (int j = 0; j < height; j++) {
        UNROLLED
        for (int i = 0; i < width; i++)
            sums[j][i] = v_fma(a[j * next], terms[i], sums[j][i]);
    }
}

MATH_FUNCTION void multiply_tile(const struct small_product *product, int64_t row, int64_t vector,
                                 const struct fetch *fetch, int height, int width)
{
    const int64_t next = product->a_next, along = product->a_along, b_stride = product->b_stride;
    const float *a = product->a + row * next, *b = product->b + vector * LANES;
    const int64_t ahead_stride = fetch->stride;
    vfloat sums[TALLEST_TILE][WIDEST_TILE];
    UNROLLED
    for (int j = 0; j < height; j++) {
        UNROLLED
        for (int i = 0; i < width; i++)
            sums[j][i] = v_splat(0.0F);
    }
    int64_t left = product->depth;
    const stored_byte *ahead = fetch->from;
    UNROLLED_TWICE
    for (int64_t k = fetch->runs > 0 ? lesser(fetch->length, left) : 0; k > 0; k--, left--) {
        __builtin_prefetch(ahead, 0, 2);
        add_term(sums, a, next, b, height, width);
        a += along, b += b_stride, ahead += ahead_stride;
    }
    UNROLLED_TWICE
    for (; left > 0; left--, a += along, b += b_stride)
        add_term(sums, a, next, b, height, width);

    const int64_t stride = product->out_stride;
    float *out = product->out + row * stride + vector * LANES;
    const struct softmax *joins = product->joins;
#define STORE_SUMS(result)                                       \
    UNROLLED                                                     \
    for (int i = 0; i < width; i++) {                            \
        UNROLLED                                                 \
        for (int j = 0; j < height; j++) {                       \
            float *to = out + j * stride + (ptrdiff_t)i * LANES; \
            v_store(to, result);                                 \
        }                                                        \
    }
    if (joins) {
        STORE_SUMS(
            v_fma(sums[j][i], joins[vector + i].latest, v_load(to) * joins[vector + i].earlier))
    } else if (product->adds) {
        STORE_SUMS(v_load(to) + sums[j][i])
    } else {
        STORE_SUMS(sums[j][i])
    }
}

typedef void tile_function(const struct small_product *product, int64_t row, int64_t vector,
                           const struct fetch *fetch);

#define DEFINE_TILE(height, width)                                                           \
    static void tile_##height##_by_##width(const struct small_product *product, int64_t row, \
                                           int64_t vector, const struct fetch *fetch)        \
    {                                                                                        \
        multiply_tile(product, row, vector, fetch, height, width);                           \
    }
#define NAME_TILE(height, width) [height][width] = tile_##height##_by_##width,
#define NARROW_TILES(X, height) X(height, 1) X(height, 2) X(height, 3)
#define SHORT_TILES(X) NARROW_TILES(X, 1) NARROW_TILES(X, 2) NARROW_TILES(X, 3) NARROW_TILES(X, 4)
#if defined(VECTOR_AVX512) || defined(VECTOR_NEON)
#define EACH_TILE(X) SHORT_TILES(X) NARROW_TILES(X, 8) X(1, 4) X(2, 4) X(3, 4) X(4, 4)
#else
#define EACH_TILE(X) SHORT_TILES(X)
#endif

EACH_TILE(DEFINE_TILE)

MATH_FUNCTION struct fetch *most_urgent(const struct small_product *product, struct fetch *fetch)
{
    while (fetch->runs <= 0 && fetch < product->fetches + FETCHES - 1)
        fetch++;
    return fetch;
}

MATH_FUNCTION void end_run(struct fetch *fetch)
{
    if (fetch->runs-- > 0)
        fetch->from += fetch->advance;
}

/* Most of the work is in two products whose `b` and `out` have a column for each query: scores, by
 * the rows of `a`, and sums, by its columns. */
MATH_FUNCTION bool is_of_columns(const struct small_product *product)
{
    return product->b_stride == QUERY_BLOCK && product->out_stride == QUERY_BLOCK &&
           (product->adds ? product->a_next == 1 : product->a_along == 1 && !product->joins);
}

/* Computes such a product's tallest tiles, and returns the rows that they cover. With constant
 * strides, and no call between them, these short tiles start sooner. */
MATH_FUNCTION int64_t multiply_columns(struct small_product product, int64_t vector, bool adds,
                                       int width)
{
    product.b_stride = product.out_stride = QUERY_BLOCK;
    product.adds = adds;
    product.joins = adds ? product.joins : NULL;
    *(adds ? &product.a_next : &product.a_along) = 1;
    struct fetch *fetch = product.fetches;
    int64_t row = 0;
    for (; row + TALLEST_TILE <= product.height; row += TALLEST_TILE) {
        fetch = most_urgent(&product, fetch);
        multiply_tile(&product, row, vector, fetch, TALLEST_TILE, width);
        end_run(fetch);
    }
    return row;
}

__attribute__((noinline)) static int64_t multiply_3_vectors(const struct small_product *product,
                                                            int64_t vector)
{
    return product->adds ? multiply_columns(*product, vector, true, 3)
                         : multiply_columns(*product, vector, false, 3);
}

static void multiply(const struct small_product *product)
{
    static tile_function *const tiles[TALLEST_TILE + 1][WIDEST_TILE + 1] = {EACH_TILE(NAME_TILE)};
    struct fetch *fetch = product->fetches;
    const int64_t widest = product->height < TALLEST_TILE ? WIDEST_TILE : 3;
    for (int64_t vector = 0, width; vector < product->vectors; vector += width) {
        const int64_t left = product->vectors - vector;
        width = left == widest + 1 ? widest - 1 : lesser(left, widest);
        int64_t row =
            width == 3 && is_of_columns(product) ? multiply_3_vectors(product, vector) : 0;
        for (int64_t height; row < product->height; row += height) {
            height = product->height - row;
            height = height >= TALLEST_TILE ? TALLEST_TILE : lesser(height, 4);
            fetch = most_urgent(product, fetch);
            tiles[height][width](product, row, vector, fetch);
            end_run(fetch);
        }
    }
}

MATH_FUNCTION int64_t count_vectors(int64_t elements)
{
    return (elements + LANES - 1) / LANES;
}

MATH_FUNCTION void transpose_vectors(vfloat *x)
{
    UNROLLED
    for (int round = 0; round < __builtin_ctz(LANES); round++) {
        vfloat turned[LANES];
        UNROLLED
        for (ptrdiff_t i = 0; i < LANES / 2; i++) {
            turned[i] = v_evens(x[2 * i], x[2 * i + 1]);
            turned[i + LANES / 2] = v_odds(x[2 * i], x[2 * i + 1]);
        }
        UNROLLED
        for (int i = 0; i < LANES; i++)
            x[i] = turned[i];
    }
}

MATH_FUNCTION float highest_lane(vfloat x)
{
    UNROLLED
    for (int round = 0; round < __builtin_ctz(LANES); round++)
        x = v_max(v_evens(x, x), v_odds(x, x));
    return v_first(x);
}

#endif
