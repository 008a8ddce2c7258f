/* The gradients of attention, for attention_kernels.c. Each tile of rows computes its weights
 * again, a block of keys at a time. */
#ifndef EG_CPU_ATTENTION_GRADIENTS_H
#define EG_CPU_ATTENTION_GRADIENTS_H

#include "attention.h"
#include "attention_tiles.h"
#include "loops/attention.h"

/* A tile's arrays. All but the last three have a column for each row. */
struct gradient_arrays {
    float *queries, *upstream, *to_queries, *weights, *slopes, *terms;
    float *query_rows, *upstream_rows, *padded;
    float peaks[QUERY_BLOCK], totals[QUERY_BLOCK], expected[QUERY_BLOCK];
};

static void pack_for_gradients(const struct head *head, const struct tile *tile,
                               struct gradient_arrays *arrays)
{
    const int64_t key_size = head->layout->key_size, value_size = head->layout->value_size;
    pack_columns(tile, head->queries, tile->places, key_size, key_size, head->factor,
                 arrays->queries);
    pack_columns(tile, head->upstream, tile->places, value_size, value_size, 1, arrays->upstream);
    pack_columns(tile, head->results, tile->places, value_size, value_size, 1, arrays->padded);
    pack_rows(tile, head->queries, key_size, 1, arrays->query_rows);
    pack_rows(tile, head->upstream, value_size, 1, arrays->upstream_rows);
    for (int64_t row = 0; row < tile->rows; row += LANES) {
        vfloat sum = v_splat(0.0F);
        for (int64_t at = row; at < value_size * QUERY_BLOCK; at += QUERY_BLOCK)
            sum = v_fma(v_load(arrays->upstream + at), v_load(arrays->padded + at), sum);
        v_store(arrays->expected + row, sum);
    }
    for (int64_t row = 0; row < tile->vectors * LANES; row++) {
        arrays->peaks[row] = head->results[place_of_peak(head, tile->places[row])];
        arrays->totals[row] = head->results[place_of_peak(head, tile->places[row]) + 1];
    }
    memset(arrays->to_queries, 0, (size_t)count_vectors(key_size) * QUERY_BLOCK * sizeof(vfloat));
}

/* Sets the block's weights, which now sum to 1 over all blocks, and the slopes by its scores. */
static void find_slopes(const struct head *head, struct tile *tile, struct block block,
                        const struct gradient_arrays *arrays)
{
    float *weights = arrays->weights, *slopes = arrays->slopes;
    multiply_keys(tile, block, rows_in_place(head, block, &head->keys), arrays->queries, weights);
    add_terms(tile, block, weights);
    multiply_keys(tile, block, rows_in_place(head, block, &head->values), arrays->upstream, slopes);
    for (int64_t row = 0; row < tile->rows; row += LANES) {
        const vfloat peak = v_load(arrays->peaks + row), expected = v_load(arrays->expected + row);
        const vfloat share = share_of(v_load(arrays->totals + row));
        UNROLLED_TWICE
        for (int64_t at = row; at < block.count * QUERY_BLOCK; at += QUERY_BLOCK) {
            const vfloat weight = weight_of_gap(v_load(weights + at) - peak) * share;
            v_store(weights + at, weight);
            v_store(slopes + at, weight * (v_load(slopes + at) - expected));
        }
    }
}

/* Adds a tile's packed rows to the block's rows of `out`, by `weights` {keys, QUERY_BLOCK}. */
static void add_to_keys(const struct head *head, struct tile *tile, struct block block,
                        const float *weights, const float *rows, int64_t length, float *padded,
                        float *out)
{
    const int64_t width = count_vectors(length) * LANES, stride = head->layout->key_heads * length;
    const bool is_whole = width == length;
    out += place_of_key(head, block.first) * length;
    multiply(&(struct small_product){weights, QUERY_BLOCK, 1, rows, width, is_whole ? out : padded,
                                     is_whole ? stride : width, block.count, width / LANES,
                                     tile->rows, is_whole, .fetches = tile->fetches});
    for (int64_t key = 0; !is_whole && key < block.count; key++)
        for (int64_t i = 0; i < length; i++)
            out[key * stride + i] += padded[key * width + i];
}

__attribute__((noinline)) static void query_gradients_plainly(const struct head *head, int64_t row)
{
    query_gradients(head, row);
}

static void add_tile_gradients(const struct head *head, struct gradient_part part,
                               int64_t first_row, struct gradient_arrays *arrays)
{
    const struct attention_layout *layout = head->layout;
    const bool wants_rows = part.end_row > part.first_row;
    struct tile tile;
    find_tile(head, first_row, &tile);
    pack_for_gradients(head, &tile, arrays);
    const struct rows to_keys = float_rows(head->to_keys, layout->key_size, 1);
    const struct rows to_values = float_rows(head->to_values, layout->value_size, 1);
    tile.fetches[2] = fetch_tile(head, wants_rows ? first_row : -1, head->out, layout->key_size);
    for (int64_t key = tile.first_key & -KEY_BLOCK; key < tile.end_key; key += KEY_BLOCK) {
        const bool wants_keys = key >= part.first_key && key < part.end_key;
        struct block block;
        if (!(wants_rows || wants_keys) || !find_block(head, &tile, key, arrays->terms, &block))
            continue;
        const int64_t end = wants_keys ? tile.end_key : key;
        const int64_t next_end = wants_rows ? tile.end_key : lesser(tile.end_key, part.end_key);
        tile.fetches[0] = fetch_block(head, &to_values, key, end);
        tile.fetches[1] = fetch_block(head, &to_keys, key, end);
        find_slopes(head, &tile, block, arrays);
        tile.fetches[0] = fetch_block(head, &head->keys, key + KEY_BLOCK, next_end);
        tile.fetches[1] = fetch_block(head, &head->values, key + KEY_BLOCK, next_end);
        if (wants_keys) {
            add_to_keys(head, &tile, block, arrays->weights, arrays->upstream_rows,
                        layout->value_size, arrays->padded, head->to_values);
            add_to_keys(head, &tile, block, arrays->slopes, arrays->query_rows, layout->key_size,
                        arrays->padded, head->to_keys);
        }
        if (wants_rows)
            add_to_columns(&tile, block,
                           widened(head, block, &head->keys, BY_COLUMNS, arrays->padded),
                           arrays->slopes, NULL, arrays->to_queries);
    }
    for (int64_t row = 0; wants_rows && row < tile.rows; row += LANES)
        if (!unpack_columns(&tile, row, arrays->to_queries, layout->key_size,
                            v_splat(layout->scale), head->out))
            query_gradients_plainly(head, first_row + row);
}

/* Multiplies a row by `factor`, and returns 0 if it is then finite, or else NaN. */
static vfloat scale_row(float *row, int64_t length, float factor)
{
    vfloat check = v_splat(0.0F);
    for (int64_t i = 0; i < length; i += LANES) {
        const vfloat x = v_fma(load_up_to(row + i, length - i, 0), factor, 0.0F);
        store_up_to(row + i, x, length - i);
        check = v_fma(x, 0.0F, check);
    }
    return check;
}

__attribute__((noinline)) static void finish_keys(const struct head *head, int64_t first_key)
{
    const struct attention_layout *layout = head->layout;
    vfloat check = v_splat(0.0F);
    for (int64_t key = first_key; key < lesser(first_key + LANES, layout->keys); key++) {
        const int64_t place = place_of_key(head, key);
        check +=
            scale_row(head->to_keys + place * layout->key_size, layout->key_size, layout->scale);
        check += scale_row(head->to_values + place * layout->value_size, layout->value_size, 1);
    }
    if (v_any(check != 0))
        key_gradients(head, first_key);
}

static void find_gradients(const struct command *command, struct gradient_part part, float *scratch)
{
    const struct attention all = arrays_of(command);
    const struct head head = head_at(&all, part.head, true);
    const int64_t key_size = all.layout.key_size, value_size = all.layout.value_size;
    struct gradient_arrays arrays;
    float **each[] = {&arrays.queries, &arrays.upstream, &arrays.to_queries, &arrays.weights,
                      &arrays.slopes,  &arrays.terms,    &arrays.query_rows, &arrays.upstream_rows};
    for (size_t i = 0; i < sizeof each / sizeof *each; i++)
        *each[i] = take_array(&head, QUERY_BLOCK, &scratch);
    arrays.padded = take_array(&head, KEY_BLOCK, &scratch);

    for (int64_t key = part.first_key; key < part.end_key; key++) {
        const int64_t place = place_of_key(&head, key);
        memset(head.to_keys + place * key_size, 0, (size_t)key_size * sizeof(float));
        memset(head.to_values + place * value_size, 0, (size_t)value_size * sizeof(float));
    }
    int64_t first_row = part.first_row, end_row = part.end_row;
    if (first_row == end_row && part.first_key < part.end_key) {
        first_row = first_row_for(&head, part.first_key) / QUERY_BLOCK * QUERY_BLOCK;
        end_row = end_row_for(&head, part.end_key - 1);
    }
    for (int64_t row = first_row; row < end_row; row += QUERY_BLOCK)
        add_tile_gradients(&head, part, row, &arrays);
    for (int64_t key = part.first_key; key < part.end_key; key += LANES)
        finish_keys(&head, key);
}

#endif
