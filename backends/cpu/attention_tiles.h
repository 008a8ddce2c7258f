/* The small matrix products and transposes that attention is made of, in registers. */
#ifndef EG_CPU_ATTENTION_TILES_H
#define EG_CPU_ATTENTION_TILES_H

#include "attention.h"
#include "loops/attention_head.h"

#if defined(VECTOR_AVX512) || defined(VECTOR_NEON)
enum { TALLEST_TILE = 8, WIDEST_TILE = 4 };
#else
enum { TALLEST_TILE = 4, WIDEST_TILE = 3 };
#endif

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
};

MATH_FUNCTION void multiply_tile(const struct small_product *product, int64_t row, int64_t vector,
                                 int height, int width)
{
    const int64_t next = product->a_next, along = product->a_along, b_stride = product->b_stride;
    const float *a = product->a + row * next, *b = product->b + vector * LANES;
    vfloat sums[TALLEST_TILE][WIDEST_TILE];
    UNROLLED
    for (int j = 0; j < height; j++) {
        UNROLLED
        for (int i = 0; i < width; i++)
            sums[j][i] = v_splat(0.0F);
    }
    for (int64_t k = product->depth; k > 0; k--, a += along, b += b_stride) {
        vfloat terms[WIDEST_TILE];
        UNROLLED
        for (int i = 0; i < width; i++)
            terms[i] = v_load(b + (ptrdiff_t)i * LANES);
        UNROLLED
        for (int j = 0; j < height; j++) {
            UNROLLED
            for (int i = 0; i < width; i++)
                sums[j][i] = v_fma(a[j * next], terms[i], sums[j][i]);
        }
    }

    const int64_t stride = product->out_stride;
    float *out = product->out + row * stride + vector * LANES;
    const struct softmax *joins = product->joins;
#define EACH_SUM(result)                                         \
    UNROLLED                                                     \
    for (int i = 0; i < width; i++) {                            \
        UNROLLED                                                 \
        for (int j = 0; j < height; j++) {                       \
            float *to = out + j * stride + (ptrdiff_t)i * LANES; \
            v_store(to, result);                                 \
        }                                                        \
    }
    if (joins) {
        EACH_SUM(
            v_fma(sums[j][i], joins[vector + i].latest, v_load(to) * joins[vector + i].earlier))
    } else if (product->adds) {
        EACH_SUM(v_load(to) + sums[j][i])
    } else {
        EACH_SUM(sums[j][i])
    }
}

typedef void tile_function(const struct small_product *product, int64_t row, int64_t vector);

#define DEFINE_TILE(height, width)                                                           \
    static void tile_##height##_by_##width(const struct small_product *product, int64_t row, \
                                           int64_t vector)                                   \
    {                                                                                        \
        multiply_tile(product, row, vector, height, width);                                  \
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

static void multiply(const struct small_product *product)
{
    static tile_function *const tiles[TALLEST_TILE + 1][WIDEST_TILE + 1] = {EACH_TILE(NAME_TILE)};
    const int64_t widest = product->height < TALLEST_TILE ? WIDEST_TILE : 3;
    for (int64_t vector = 0, width; vector < product->vectors; vector += width) {
        const int64_t left = product->vectors - vector;
        width = left == widest + 1 ? widest - 1 : lesser(left, widest);
        for (int64_t row = 0, height; row < product->height; row += height) {
            height = product->height - row;
            height = height >= TALLEST_TILE ? TALLEST_TILE : lesser(height, 4);
            tiles[height][width](product, row, vector);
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

static struct attention arrays_of(const struct command *command)
{
    return (struct attention){command->attention,
                              input_of(command, ATTENTION_QUERIES),
                              input_of(command, ATTENTION_KEYS),
                              input_of(command, ATTENTION_VALUES),
                              input_of(command, ATTENTION_MASK),
                              input_of(command, ATTENTION_RESULTS),
                              input_of(command, ATTENTION_UPSTREAM),
                              command->out};
}

/* Takes an array of `rows` by scratch_width from the scratch. */
static float *take_array(const struct head *head, int64_t rows, float **scratch)
{
    float *array = *scratch;
    *scratch += rows * scratch_width(head->layout);
    return array;
}

/* Up to QUERY_BLOCK rows of a head. The last row repeats to the end of its vector. */
struct tile {
    int64_t first_row, rows, vectors;
    int64_t first_key, end_key; /* of those that any row's position lets it see */
    struct query queries[QUERY_BLOCK];
    int64_t places[QUERY_BLOCK];
};

static void find_tile(const struct head *head, int64_t first_row, struct tile *tile)
{
    tile->first_row = first_row;
    tile->rows = lesser(QUERY_BLOCK, head->rows - first_row);
    tile->vectors = count_vectors(tile->rows);
    int64_t token = first_row, member = take_digit(&token, head->group);
    for (int64_t row = 0; row < tile->vectors * LANES; row++) {
        tile->queries[row] = query_of(head, token, member);
        tile->places[row] = tile->queries[row].place;
        if (row + 1 < tile->rows && ++member == head->group) {
            member = 0;
            token++;
        }
    }
    tile->first_key = tile->queries[0].first;
    tile->end_key = tile->queries[tile->rows - 1].end;
}

/* Packs `length` elements from each of `from + places[row] * stride`, times `factor`, as
 * {length, QUERY_BLOCK}. */
static void pack_columns(const struct tile *tile, const float *from, const int64_t *places,
                         int64_t stride, int64_t length, float factor, float *to)
{
    for (int64_t row = 0; row < tile->rows; row += LANES) {
        for (int64_t first = 0; first < length; first += LANES) {
            vfloat x[LANES];
            UNROLLED
            for (int i = 0; i < LANES; i++)
                x[i] = load_up_to(from + places[row + i] * stride + first, length - first, 0);
            transpose_vectors(x);
            UNROLLED
            for (int i = 0; i < LANES; i++)
                v_store(to + (first + i) * QUERY_BLOCK + row, x[i] * factor);
        }
    }
}

/* Stores the LANES rows from `row` on of such columns, times `factor`. Returns whether all of them
 * are finite. */
static bool unpack_columns(const struct tile *tile, int64_t row, const float *from, int64_t length,
                           vfloat factor, float *to)
{
    vfloat check = v_splat(0.0F);
    for (int64_t first = 0; first < length; first += LANES) {
        vfloat x[LANES];
        UNROLLED
        for (int i = 0; i < LANES; i++) {
            x[i] = v_fma(v_load(from + (first + i) * QUERY_BLOCK + row), factor, 0.0F);
            check += x[i] - x[i];
        }
        transpose_vectors(x);
        float lanes[LANES][LANES];
        memcpy(lanes, x, sizeof lanes);
        for (int64_t i = 0; i < lesser(LANES, tile->rows - row); i++)
            store_up_to(to + tile->places[row + i] * length + first, v_load(lanes[i]),
                        length - first);
    }
    return !v_any(check != 0);
}

/* Packs the tile's rows, times `factor`, each padded with zeros to whole vectors. */
static void pack_rows(const struct tile *tile, const float *from, int64_t length, float factor,
                      float *to)
{
    for (int64_t row = 0; row < tile->rows; row++)
        for (int64_t first = 0; first < length; first += LANES, to += LANES)
            v_store(to, load_up_to(from + tile->places[row] * length + first, length - first, 0) *
                            factor);
}

/* The keys of one block that a tile works on. */
struct block {
    int64_t first, count;
    const float *seen; /* {count, QUERY_BLOCK}, with 0 for a hidden pair; NULL if there is none */
};

static bool find_seen(const struct head *head, const struct tile *tile, struct block block,
                      float *seen)
{
    const bool reads_mask = head->layout->items_per_mask && head->layout->mask_keys > 1;
    int64_t offsets[QUERY_BLOCK];
    float firsts[QUERY_BLOCK], ends[QUERY_BLOCK];
    for (int64_t row = 0; row < tile->vectors * LANES; row++) {
        const struct query query = tile->queries[row];
        const bool is_blind =
            head->layout->items_per_mask && !reads_mask && head->mask[query.mask_offset] == 0;
        offsets[row] = query.mask_offset;
        firsts[row] = (float)clamped(query.first - block.first, KEY_BLOCK);
        ends[row] = is_blind ? 0 : (float)clamped(query.end - block.first, KEY_BLOCK);
    }
    if (reads_mask)
        pack_columns(tile, head->mask + block.first, offsets, 1, block.count, 1, seen);

    vmask any = {0};
    for (int64_t row = 0; row < tile->rows; row += LANES) {
        const vfloat first = v_load(firsts + row), end = v_load(ends + row);
        vfloat key = v_splat(0.0F);
        for (float *at = seen + row; at < seen + block.count * QUERY_BLOCK; at += QUERY_BLOCK) {
            const vfloat x =
                v_keep((key >= first) & (key < end), reads_mask ? v_load(at) : key + 1);
            v_store(at, x);
            any |= x != 0;
            key += 1;
        }
    }
    return v_any(any);
}

/* Finds the part of the block of keys from `start` on that the tile may see, and which pairs are
 * hidden. Returns false if all are. */
static bool find_block(const struct head *head, const struct tile *tile, int64_t start, float *seen,
                       struct block *block)
{
    const int64_t first = tile->first_key > start ? tile->first_key & -TALLEST_TILE : start;
    const int64_t end = lesser(lesser(start + KEY_BLOCK, head->layout->keys),
                               (tile->end_key + TALLEST_TILE - 1) & -TALLEST_TILE);
    const bool is_all_seen = !head->layout->items_per_mask &&
                             tile->queries[tile->rows - 1].first <= first &&
                             tile->queries[0].end >= end;
    *block = (struct block){first, end - first, is_all_seen ? NULL : seen};
    return is_all_seen || find_seen(head, tile, *block, seen);
}

/* The keys or the values of a block, as float32 rows. */
struct block_rows {
    const float *first;
    int64_t stride, length;
};

MATH_FUNCTION const stored_byte *first_row_of(const struct head *head, struct block block,
                                              const struct rows *rows)
{
    return rows->memory + place_of_key(head, block.first) * rows->format.bytes;
}

/* For rows that are stored as float32. */
MATH_FUNCTION struct block_rows rows_in_place(const struct head *head, struct block block,
                                              const struct rows *rows)
{
    return (struct block_rows){(const float *)first_row_of(head, block, rows),
                               head->layout->key_heads * rows->format.length, rows->format.length};
}

/* Sets `out` {keys, QUERY_BLOCK} to the dot products of a block's rows and a tile's columns. Hidden
 * pairs are not left out. */
static void multiply_keys(const struct tile *tile, struct block block, struct block_rows rows,
                          const float *columns, float *out)
{
    multiply(&(struct small_product){rows.first, rows.stride, 1, columns, QUERY_BLOCK, out,
                                     QUERY_BLOCK, block.count, tile->vectors,
                                     .depth = rows.length});
}

/* Adds a block's rows to a tile's columns, by `weights` {keys, QUERY_BLOCK}. */
static void add_to_columns(const struct tile *tile, struct block block, struct block_rows rows,
                           const float *weights, const struct softmax *joins, float *columns)
{
    multiply(&(struct small_product){rows.first, 1, rows.stride, weights, QUERY_BLOCK, columns,
                                     QUERY_BLOCK, rows.length, tile->vectors, block.count, true,
                                     joins});
}

static void hide_scores(const struct tile *tile, struct block block, float *scores)
{
    for (int64_t key = 0; block.seen && key < block.count; key++)
        for (int64_t at = key * QUERY_BLOCK; at < key * QUERY_BLOCK + tile->rows; at += LANES)
            v_store(scores + at,
                    v_select(v_load(block.seen + at) != 0, v_load(scores + at), -INFINITY));
}

#endif
