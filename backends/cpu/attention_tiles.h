/* Tiles of queries and blocks of keys: finding, packing and multiplying them. */
#ifndef EG_CPU_ATTENTION_TILES_H
#define EG_CPU_ATTENTION_TILES_H

#include "attention.h"
#include "attention_products.h"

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
    struct fetch fetches[FETCHES];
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
    /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): a tile has a row */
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
                /* NOLINTNEXTLINE(clang-analyzer-core.*): places fill whole vectors */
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
            check = v_fma(x[i], 0.0F, check);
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
    /* {count, QUERY_BLOCK} to add to the scores, with -inf for a hidden pair; NULL if all are 0 */
    const float *terms;
};

/* What elements of the mask add to their scores. */
MATH_FUNCTION vfloat terms_of(const struct head *head, vfloat mask)
{
    return has_bias(head->layout) ? scaled_bias(mask) : v_keep(mask == 0, -INFINITY);
}

/* Whether the mask changes any of a block's scores in one of its rows. */
MATH_FUNCTION bool changes_row(const struct head *head, struct block block, int64_t mask_offset)
{
    const float *row = head->mask + mask_offset + mask_column(head, block.first);
    const int64_t count = head->layout->mask_form & MASK_HAS_KEYS ? block.count : 1;
    const bool is_bias = has_bias(head->layout);
    vmask any = {0};
    for (int64_t key = 0; key < count; key += LANES) {
        const vfloat x = load_up_to(row + key, count - key, is_bias ? 0 : 1);
        any |= is_bias ? x != 0 : x == 0;
    }
    return v_any(any);
}

/* Most blocks of a padding mask or a causal one change nothing. */
static bool changes_tile(const struct head *head, const struct tile *tile, struct block block)
{
    for (int64_t row = 0; head->layout->items_per_mask && row < tile->rows; row++) {
        const int64_t offset = tile->queries[row].mask_offset;
        if ((row == 0 || offset != tile->queries[row - 1].mask_offset) &&
            changes_row(head, block, offset))
            return true;
    }
    return false;
}

/* Packs a block of the mask as {count, QUERY_BLOCK}. */
static void pack_mask(const struct head *head, const struct tile *tile, struct block block,
                      float *to)
{
    int64_t offsets[QUERY_BLOCK];
    bool is_one_row = true;
    for (int64_t row = 0; row < tile->vectors * LANES; row++) {
        offsets[row] = tile->queries[row].mask_offset;
        is_one_row &= offsets[row] == offsets[0];
    }
    if (!(head->layout->mask_form & MASK_HAS_KEYS)) {
        for (int64_t key = 0; key < block.count; key++)
            for (int64_t row = 0; row < tile->vectors * LANES; row++)
                to[key * QUERY_BLOCK + row] = head->mask[offsets[row]];
    } else if (is_one_row) {
        const float *mask = head->mask + tile->queries[0].mask_offset + block.first;
        for (int64_t key = 0; key < block.count; key++)
            for (int64_t row = 0; row < tile->rows; row += LANES)
                v_store(to + key * QUERY_BLOCK + row, v_splat(mask[key]));
    } else {
        pack_columns(tile, head->mask + block.first, offsets, 1, block.count, 1, to);
    }
}

/* Fills in a block's terms. Returns whether any pair is seen. */
static bool find_terms(const struct head *head, const struct tile *tile, struct block block,
                       bool reads_mask, float *terms)
{
    float firsts[QUERY_BLOCK], ends[QUERY_BLOCK];
    for (int64_t row = 0; row < tile->vectors * LANES; row++) {
        firsts[row] = (float)clamped(tile->queries[row].first - block.first, KEY_BLOCK);
        ends[row] = (float)clamped(tile->queries[row].end - block.first, KEY_BLOCK);
    }
    if (reads_mask)
        pack_mask(head, tile, block, terms);

    vmask any = {0};
    for (int64_t row = 0; row < tile->rows; row += LANES) {
        const vfloat first = v_load(firsts + row), end = v_load(ends + row);
        vfloat key = v_splat(0.0F);
        for (float *at = terms + row; at < terms + block.count * QUERY_BLOCK; at += QUERY_BLOCK) {
            const vfloat own = reads_mask ? terms_of(head, v_load(at)) : v_splat(0.0F);
            const vfloat x = v_select((key >= first) & (key < end), own, -INFINITY);
            v_store(at, x);
            any |= x != -INFINITY;
            key += 1;
        }
    }
    return v_any(any);
}

/* Finds the part of the block of keys from `start` on that the tile may see, and its terms. Returns
 * false if all its pairs are hidden. */
static bool find_block(const struct head *head, const struct tile *tile, int64_t start,
                       float *terms, struct block *block)
{
    const int64_t first = tile->first_key > start ? tile->first_key & -TALLEST_TILE : start;
    const int64_t end = lesser(lesser(start + KEY_BLOCK, head->layout->keys),
                               (tile->end_key + TALLEST_TILE - 1) & -TALLEST_TILE);
    *block = (struct block){first, end - first, NULL};
    const bool reads_mask = changes_tile(head, tile, *block);
    if (!reads_mask && tile->queries[tile->rows - 1].first <= first && tile->queries[0].end >= end)
        return true;
    block->terms = terms;
    return find_terms(head, tile, *block, reads_mask, terms);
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
                               head->layout->key_step * rows->format.length, rows->format.length};
}

/* Calls an inlined function, with the type of some rows as a constant. */
#define FOR_TYPE_OF(rows, function, ...)         \
    switch ((rows)->format.type) {               \
    case ROWS_OF_FLOAT32:                        \
        function(ROWS_OF_FLOAT32, __VA_ARGS__);  \
        break;                                   \
    case ROWS_OF_BFLOAT16:                       \
        function(ROWS_OF_BFLOAT16, __VA_ARGS__); \
        break;                                   \
    case ROWS_OF_FLOAT16:                        \
        function(ROWS_OF_FLOAT16, __VA_ARGS__);  \
        break;                                   \
    case ROWS_OF_Q8:                             \
        function(ROWS_OF_Q8, __VA_ARGS__);       \
        break;                                   \
    default:                                     \
        function(ROWS_OF_Q4, __VA_ARGS__);       \
    }

/* The distance between copied rows: whole vectors, in an odd number of cache lines. */
MATH_FUNCTION int64_t copy_stride(int64_t length)
{
    return (divide_up(length, 16) | 1) * 16;
}

MATH_FUNCTION void widen_block(int type, struct row_format format, const stored_byte *from,
                               int64_t stride, int64_t count, float *to, int64_t to_stride)
{
    for (; count > 0; count--, from += stride, to += to_stride) {
        int64_t first = 0;
        for (; first + LANES <= format.length; first += LANES)
            v_store(to + first, load_stored(type, format, from, first));
        if (first < format.length)
            v_store(to + first, load_stored_up_to(type, format, from, first));
    }
}

/* How a product reads a block's rows. */
enum reading { BY_ROWS, BY_COLUMNS, BY_VECTORS };

/* Returns a block's rows as float32, in place if that suits the reading, and else copied to `to`. A
 * column of rows that lie whole KiB apart would fall in too few sets of the cache. */
static struct block_rows widened(const struct head *head, struct block block,
                                 const struct rows *rows, enum reading reading, float *to)
{
    const struct row_format format = rows->format;
    const int64_t stride = head->layout->key_step * format.bytes;
    if (format.type == ROWS_OF_FLOAT32 && (reading != BY_VECTORS || format.length % LANES == 0) &&
        (reading != BY_COLUMNS || stride % 1024 != 0))
        return rows_in_place(head, block, rows);
    FOR_TYPE_OF(rows, widen_block, format, first_row_of(head, block, rows), stride, block.count, to,
                copy_stride(format.length))
    return (struct block_rows){to, copy_stride(format.length), format.length};
}

/* Fetches the rows of the block of keys that starts at `first`, up to `end`. */
MATH_FUNCTION struct fetch fetch_block(const struct head *head, const struct rows *rows,
                                       int64_t first, int64_t end)
{
    const struct block block = {first < end ? first : 0, lesser(KEY_BLOCK, end - first), NULL};
    return fetch_rows(first_row_of(head, block, rows), block.count, rows->format.bytes,
                      head->layout->key_step * rows->format.bytes);
}

/* Fetches the tokens that have some of the QUERY_BLOCK rows from `row` on, if those exist. */
static struct fetch fetch_tile(const struct head *head, int64_t row, const float *from,
                               int64_t length)
{
    if (row < 0 || row >= head->rows)
        return (struct fetch){0};
    const int64_t first = row / head->group, size = length * (int64_t)sizeof *from;
    const int64_t end = divide_up(lesser(row + QUERY_BLOCK, head->rows), head->group);
    return fetch_rows(from + query_of(head, first, 0).place * length, end - first,
                      head->group * size, head->layout->heads * size);
}

/* Sets `out` {keys, QUERY_BLOCK} to the dot products of a block's rows and a tile's columns. Hidden
 * pairs are not left out. */
static void multiply_keys(struct tile *tile, struct block block, struct block_rows rows,
                          const float *columns, float *out)
{
    multiply(&(struct small_product){rows.first, rows.stride, 1, columns, QUERY_BLOCK, out,
                                     QUERY_BLOCK, block.count, tile->vectors, .depth = rows.length,
                                     .fetches = tile->fetches});
}

/* Adds a block's rows to a tile's columns, by `weights` {keys, QUERY_BLOCK}. */
static void add_to_columns(struct tile *tile, struct block block, struct block_rows rows,
                           const float *weights, const struct softmax *joins, float *columns)
{
    multiply(&(struct small_product){rows.first, 1, rows.stride, weights, QUERY_BLOCK, columns,
                                     QUERY_BLOCK, rows.length, tile->vectors, block.count, true,
                                     joins, tile->fetches});
}

static void store_softmax(const struct head *head, int64_t place, struct softmax softmax, int lane)
{
    head->out[place_of_peak(head, place)] = softmax.peak[lane];
    head->out[place_of_peak(head, place) + 1] = softmax.total[lane];
}

static void add_terms(const struct tile *tile, struct block block, float *scores)
{
    for (int64_t key = 0; block.terms && key < block.count; key++) {
        for (int64_t at = key * QUERY_BLOCK; at < key * QUERY_BLOCK + tile->rows; at += LANES) {
            const vfloat term = v_load(block.terms + at);
            v_store(scores + at, v_select(term != -INFINITY, v_load(scores + at) + term, term));
        }
    }
}

#endif
