/* A product's innermost loops: one block's chains of FMAs, for a few rows and a few vectors. */
#ifndef EG_CPU_PRODUCT_TILES_H
#define EG_CPU_PRODUCT_TILES_H

#include "lanes.h"
#include "lookahead.h"
#include "transposing.h"

enum { PANEL = PANEL_VECTORS * LANES, MOST_VECTORS = 8 };

/* Few rows need more vectors to keep the FMAs from waiting on each other. */
/* clang-format off */
#define TILES_OF_ONE_PANEL(X) \
    X(1, 1) X(1, 2) X(2, 1) X(2, 2) X(3, 1) X(3, 2) X(4, 1) X(4, 2) X(5, 1) X(5, 2) X(6, 1) X(6, 2)
#define TILES_FOR_16_REGISTERS(X) TILES_OF_ONE_PANEL(X) \
    X(1, 3) X(1, 4) X(1, 5) X(1, 6) X(1, 7) X(1, 8) X(2, 3) X(2, 4) X(3, 3) X(3, 4)
#define TILES_FOR_32_REGISTERS(X) TILES_FOR_16_REGISTERS(X) \
    X(4, 3) X(4, 4) X(5, 3) X(5, 4) X(6, 3) X(6, 4)
/* clang-format on */

/* The widest tile for each number of rows is a power of two. */
#if defined(VECTOR_AVX512) || defined(VECTOR_NEON)
#define TILES TILES_FOR_32_REGISTERS
static const int widest_tile[1 + TILE_ROWS] = {0, 8, 4, 4, 4, 4, 4};
#elif defined(VECTOR_AVX2)
#define TILES TILES_FOR_16_REGISTERS
static const int widest_tile[1 + TILE_ROWS] = {0, 8, 4, 4, 2, 2, 2};
#else
#define TILES TILES_OF_ONE_PANEL
static const int widest_tile[1 + TILE_ROWS] = {0, 2, 2, 2, 2, 2, 2};
#endif

/* Tiles side by side, over one block of the depth. */
struct tile_row {
    struct factor a;
    const float *b;
    int64_t b_along, b_panel; /* b's strides between terms, and between panels */
    float *out;
    int64_t out_stride, depth, columns;
    bool adds;           /* to what the blocks before have left */
    const float *chains; /* if not NULL, the tiles continue these rather than start from +0 */
    int64_t chains_stride;
    struct lookahead *ahead; /* may be NULL */
    const struct finisher
        *finisher; /* NULL unless these tiles complete sums that have an epilogue */
};

MATH_FUNCTION void store_sums(float *to, vfloat sums, bool adds)
{
    v_store(to, adds ? v_load(to) + sums : sums);
}

MATH_FUNCTION void store_first_sums(float *to, vfloat sums, bool adds, int count)
{
    v_store_first(to, adds ? v_load_first(to, count, 0) + sums : sums, count);
}

/* Out of line, since it would be most of each tile's code. */
__attribute__((noinline)) static void store_last_sums(float *to, int64_t stride, const vfloat *sums,
                                                      int rows, bool adds, int count)
{
    for (int row = 0; row < rows; row++)
        store_first_sums(to + row * stride, sums[row], adds, count);
}

typedef vfloat tile_sums[TILE_ROWS][MOST_VECTORS];

MATH_FUNCTION void begin_tile(const struct tile_row *tile_row, int64_t column, int rows,
                              int64_t vectors, tile_sums sums)
{
    const bool continues = tile_row->chains != NULL;
    const float *from = (continues ? tile_row->chains : tile_row->out) + column;
    if (continues) {
        UNROLLED
        for (int row = 0; row < rows; row++, from += tile_row->chains_stride) {
            HIDE_ORIGIN(from);
            UNROLLED
            for (int64_t v = 0; v < vectors; v++)
                sums[row][v] = v_load(from + v * LANES);
        }
        return;
    }
    UNROLLED
    for (int row = 0; row < rows; row++, from += tile_row->out_stride) {
        HIDE_ORIGIN(from);
        if (rows > 3)
            __builtin_prefetch(from + vectors * LANES - 1);
        UNROLLED
        for (int64_t v = 0; v < vectors; v++)
            sums[row][v] = (vfloat){0};
    }
}

/* v_fma, in the sum's own register. Left to itself, GCC interleaves the terms of an unrolled loop,
 * and moves the sums about until it runs out of registers. */
MATH_FUNCTION vfloat accumulate(vfloat sum, float a, vfloat b)
{
#if defined(VECTOR_AVX2) || (defined(VECTOR_AVX512) && defined(__AVX512F__))
    __asm__ volatile("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(v_splat(a)), "v"(b));
#elif defined(VECTOR_NEON)
    __asm__ volatile("fmla %0.4s, %2.4s, %1.s[0]" : "+w"(sum) : "w"(a), "w"(b));
#else
    sum = v_fma(a, b, sum);
#endif
    return sum;
}

/* `a` and `b` are at the term. */
MATH_FUNCTION void add_term(const float *a, int64_t a_across, const float *b, int64_t b_panel,
                            int rows, int64_t vectors, tile_sums sums)
{
    UNROLLED
    for (int row = 0; row < rows; row++) {
        const float term = a[row * a_across];
        UNROLLED
        for (int64_t v = 0; v < vectors; v++) {
            const vfloat other =
                v_load(b + v / PANEL_VECTORS * b_panel + v % PANEL_VECTORS * LANES);
            sums[row][v] =
                rows > 3 ? accumulate(sums[row][v], term, other) : v_fma(term, other, sums[row][v]);
        }
    }
}

/* The last vector may be only partly inside the result. */
MATH_FUNCTION void store_tile(const struct tile_row *tile_row, bool adds, int64_t column,
                              int64_t columns, int rows, int64_t vectors, tile_sums sums)
{
    const int64_t stride = tile_row->out_stride, last_column = (vectors - 1) * LANES;
    const bool is_ragged = columns < vectors * LANES;
    float *const first = tile_row->out + column, *out = first;
    vfloat last[TILE_ROWS];
    UNROLLED
    for (int row = 0; row < rows; row++, out += stride) {
        HIDE_ORIGIN(out);
        UNROLLED
        for (int64_t v = 0; v < vectors - 1; v++)
            store_sums(out + v * LANES, sums[row][v], adds);
        if (is_ragged)
            last[row] = sums[row][vectors - 1];
        else
            store_sums(out + last_column, sums[row][vectors - 1], adds);
    }
    if (is_ragged)
        store_last_sums(first + last_column, stride, last, rows, adds, (int)(columns % LANES));
}

/* Most work is done by large tiles, with a packed b and rows of a in place. Their loop has constant
 * strides, so that it needs next to no instructions but loads and FMAs. */
MATH_FUNCTION void multiply_tile(const struct tile_row *tile_row, const float *b, int64_t column,
                                 int64_t columns, int rows, int64_t vectors)
{
    const struct factor a = tile_row->a;
    const int64_t b_panel = tile_row->b_panel;
    struct lookahead *ahead = tile_row->ahead;
    const bool is_usual = rows > 3 && vectors == widest_tile[rows] && a.along == 1 &&
                          tile_row->b_along == PANEL && tile_row->depth > INT64_C(2) * TURN_TERMS;
    if (rows > 3 && ahead && !is_usual)
        take_turns(ahead, tile_row->depth / TURN_TERMS);

    tile_sums sums;
    begin_tile(tile_row, column, rows, vectors, sums);
    const float *term = a.data;
    int64_t left = tile_row->depth;
    for (; is_usual && left >= TURN_TERMS; left -= TURN_TERMS) {
        if (ahead)
            take_turn(ahead);
        UNROLLED
        for (int k = 0; k < TURN_TERMS; k++, term++, b += PANEL)
            add_term(term, a.across, b, b_panel, rows, vectors, sums);
    }
    UNROLLED_TWICE
    for (; left > 0; left--, term += a.along, b += tile_row->b_along)
        add_term(term, a.across, b, b_panel, rows, vectors, sums);

    if (tile_row->adds)
        store_tile(tile_row, true, column, columns, rows, vectors, sums);
    else
        store_tile(tile_row, false, column, columns, rows, vectors, sums);
}

/* Runs the tiles from column `begin` up to `end`. */
typedef void tile_loop(const struct tile_row *tile_row, int64_t begin, int64_t end);

MATH_FUNCTION void multiply_tiles(struct tile_row tile_row, int64_t begin, int64_t end, int rows,
                                  int64_t vectors)
{
    const float *b = tile_row.b + begin / PANEL * tile_row.b_panel;
    for (int64_t passed = 0; begin < end; begin += vectors * LANES, passed += vectors / 2)
        multiply_tile(&tile_row, b + passed * tile_row.b_panel, begin, end - begin, rows, vectors);
}

#define DEFINE_TILES(rows, vectors)                                                         \
    static void tiles_##rows##_by_##vectors(const struct tile_row *tile_row, int64_t begin, \
                                            int64_t end)                                    \
    {                                                                                       \
        multiply_tiles(*tile_row, begin, end, rows, vectors);                               \
    }
TILES(DEFINE_TILES)

#define NAME_TILES(rows, vectors) [rows][vectors] = tiles_##rows##_by_##vectors,
static tile_loop *const tile_loops[1 + TILE_ROWS][1 + MOST_VECTORS] = {TILES(NAME_TILES)};

static inline void multiply_tile_row(const struct tile_row *tile_row, int rows)
{
    int64_t widest = widest_tile[rows], vectors = divide_up(tile_row->columns, LANES);
    int64_t done = vectors & -widest, left = vectors - done;

    /* A narrow last tile would take as long as a wide one, so it shares with the one before. */
    bool shares = done > 0 && left > 0 && 2 * left < widest;
    done -= shares ? widest : 0;
    if (done > 0)
        tile_loops[rows][widest](tile_row, 0, left ? done * LANES : tile_row->columns);
    if (shares) {
        tile_loops[rows][widest / 2](tile_row, done * LANES, (done + widest / 2) * LANES);
        done += widest / 2;
    }
    if (left > 0)
        tile_loops[rows][vectors - done](tile_row, done * LANES, tile_row->columns);
}

#endif
