/* Attention at one instruction set's vector width. The build names the kernels, as ATTENTION.
 *
 * These give a hidden pair a weight of 0, where the plain loops of loops/attention.h skip it. The
 * two agree wherever the result is finite. Any other rows are computed again by the plain loops. */
#include "attention.h"
#include "narrow_lanes.h"

#include "math/exp_log.h"
#include "math/selection.h"

#define TILE LANES
#define MATH_LONG_FUNCTION static __attribute__((noinline))

#include "attention_gradients.h"
#include "attention_tiles.h"
#include "loops/attention.h"

__attribute__((noinline)) static void attend_plainly(const struct head *head, int64_t row)
{
    attend_rows(head, row);
}

static void store_softmax(const struct head *head, int64_t place, struct softmax softmax, int lane)
{
    head->out[place_of_peak(head, place)] = softmax.peak[lane];
    head->out[place_of_peak(head, place) + 1] = softmax.total[lane];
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

MATH_FUNCTION void widen_block(int type, struct row_format format, const stored_byte *from,
                               int64_t stride, int64_t count, float *to)
{
    for (; count > 0; count--, from += stride) {
        int64_t first = 0;
        for (; first + LANES <= format.length; first += LANES, to += LANES)
            v_store(to, load_stored(type, format, from, first));
        if (first < format.length) {
            v_store(to, load_stored_up_to(type, format, from, first));
            to += LANES;
        }
    }
}

/* Returns a block's rows as float32, and as whole vectors if `pads`. Any copy goes to `to`. */
static struct block_rows widened(const struct head *head, struct block block,
                                 const struct rows *rows, bool pads, float *to)
{
    const struct row_format format = rows->format;
    if (format.type == ROWS_OF_FLOAT32 && (!pads || format.length % LANES == 0))
        return rows_in_place(head, block, rows);
    FOR_TYPE_OF(rows, widen_block, format, first_row_of(head, block, rows),
                head->layout->key_heads * format.bytes, block.count, to)
    return (struct block_rows){to, count_vectors(format.length) * LANES, format.length};
}

/* Turns one vector's column of scores into weights. */
static struct softmax weigh_column(struct softmax before, float *scores, int64_t count)
{
    enum { CHAINS = 4 };
    vfloat peak = v_splat(LOWEST_PEAK), total = v_splat(0.0F);
    int64_t key = 0;
    for (; key + CHAINS <= count; key += CHAINS) {
        const float *at = scores + key * QUERY_BLOCK, *later = at + (ptrdiff_t)2 * QUERY_BLOCK;
        peak = v_max(v_max(v_max(v_load(at), v_load(at + QUERY_BLOCK)),
                           v_max(v_load(later), v_load(later + QUERY_BLOCK))),
                     peak);
    }
    for (; key < count; key++)
        peak = v_max(v_load(scores + key * QUERY_BLOCK), peak);
    UNROLLED_TWICE
    for (float *at = scores; at < scores + count * QUERY_BLOCK; at += QUERY_BLOCK) {
        const vfloat weight = weight_of_gap(v_load(at) - peak);
        v_store(at, weight);
        total += weight;
    }
    return join_block(before, peak, total);
}

/* Many rows: each lane has a row. */
static void attend_tile(const struct head *head, const struct tile *tile, float *scratch)
{
    const struct attention_layout *layout = head->layout;
    float *queries = take_array(head, QUERY_BLOCK, &scratch);
    float *sums = take_array(head, QUERY_BLOCK, &scratch);
    float *scores = take_array(head, QUERY_BLOCK, &scratch);
    float *seen = take_array(head, QUERY_BLOCK, &scratch);
    float *copy = take_array(head, KEY_BLOCK, &scratch);
    pack_columns(tile, head->queries, tile->places, layout->key_size, layout->key_size,
                 head->factor, queries);
    memset(sums, 0, (size_t)count_vectors(layout->value_size) * QUERY_BLOCK * sizeof(vfloat));
    struct softmax softmaxes[QUERY_BLOCK / LANES];
    for (int64_t i = 0; i < tile->vectors; i++)
        softmaxes[i] = empty_softmax();

    for (int64_t key = tile->first_key & -KEY_BLOCK; key < tile->end_key; key += KEY_BLOCK) {
        struct block block;
        if (!find_block(head, tile, key, seen, &block))
            continue;
        multiply_keys(tile, block, widened(head, block, &head->keys, false, copy), queries, scores);
        hide_scores(tile, block, scores);
        for (int64_t i = 0; i < tile->vectors; i++)
            softmaxes[i] = weigh_column(softmaxes[i], scores + i * LANES, block.count);
        add_to_columns(tile, block, widened(head, block, &head->values, false, copy), scores,
                       softmaxes, sums);
    }

    for (int64_t row = 0; row < tile->rows; row++)
        store_softmax(head, tile->places[row], softmaxes[row / LANES], (int)(row % LANES));
    for (int64_t row = 0; row < tile->rows; row += LANES)
        if (!unpack_columns(tile, row, sums, layout->value_size,
                            share_of(softmaxes[row / LANES].total), head->out))
            attend_plainly(head, tile->first_row + row);
}

/* Packs the whole vectors of a block's keys. Meanwhile the same keys' values are fetched,
 * and the next block's keys. */
MATH_FUNCTION void pack_stored_keys(int type, const struct head *head, struct block block,
                                    float *to)
{
    const struct row_format format = head->keys.format;
    const int64_t stride = head->layout->key_heads * format.bytes;
    const int64_t value_stride = head->layout->key_heads * head->values.format.bytes;
    const int64_t vectors = format.length / LANES;
    const int64_t step = format.bytes / vectors, value_step = head->values.format.bytes / vectors;
    const stored_byte *keys = first_row_of(head, block, &head->keys);
    const stored_byte *values = first_row_of(head, block, &head->values);
    for (int64_t key = 0; key < block.count; key += LANES) {
        const int64_t last = lesser(block.count - key, LANES) - 1;
        for (int64_t vector = 0; vector < vectors; vector++) {
            vfloat x[LANES];
            const stored_byte *from = keys + key * stride;
            const stored_byte *value = values + key * value_stride + vector * value_step;
            UNROLLED
            for (int i = 0; i < LANES; i++) {
                x[i] = load_stored(type, format, from, vector * LANES);
                __builtin_prefetch(value, 0, 2);
                __builtin_prefetch(from + KEY_BLOCK * stride + vector * step, 0, 2);
                from += i < last ? stride : 0;
                value += value_stride;
            }
            transpose_vectors(x);
            UNROLLED
            for (int i = 0; i < LANES; i++)
                v_store(to + (vector * LANES + i) * KEY_BLOCK + key, x[i]);
        }
    }
}

/* Packs a block's keys as {key_size, KEY_BLOCK}. */
static void pack_keys(const struct head *head, struct block block, float *to)
{
    const struct row_format format = head->keys.format;
    const int64_t whole = format.length / LANES * LANES;
    if (whole > 0)
        FOR_TYPE_OF(&head->keys, pack_stored_keys, head, block, to)
    for (int64_t key = 0; whole < format.length && key < count_vectors(block.count) * LANES;
         key++) {
        const struct block own = {block.first + lesser(key, block.count - 1), 1, NULL};
        const vfloat rest =
            load_stored_up_to(format.type, format, first_row_of(head, own, &head->keys), whole);
        for (int64_t i = whole; i < format.length; i++)
            to[i * KEY_BLOCK + key] = rest[i - whole];
    }
}

/* Turns one row of scores into weights, and returns their peak. */
static float weigh_row(const struct head *head, struct query query, struct block block,
                       float *scores)
{
    const bool is_all_seen = !head->layout->items_per_mask && query.first <= block.first &&
                             query.end >= block.first + block.count;
    const int64_t padded = count_vectors(block.count) * LANES;
    for (int64_t key = is_all_seen ? block.count : 0; key < padded; key++)
        if (!sees(head, query, block.first + key))
            scores[key] = -INFINITY;
    vfloat peaks = v_splat(LOWEST_PEAK);
    for (int64_t key = 0; key < padded; key += LANES)
        peaks = v_max(v_load(scores + key), peaks);
    const float peak = highest_lane(peaks);
    for (int64_t key = 0; key < padded; key += LANES)
        v_store(scores + key, weight_of_gap(v_load(scores + key) - peak));
    return peak;
}

/* Adds up the weights of each row, in order. Several rows at once hide the additions' latency. */
static vfloat total_rows(const float *weights, int64_t rows, int64_t count)
{
    enum { CHAINS = 4 };
    float totals[LANES + CHAINS] = {0};
    for (int64_t row = 0; row < rows; row += CHAINS) {
        float sums[CHAINS] = {0};
        for (int64_t key = 0; key < count; key++) {
            UNROLLED
            for (int i = 0; i < CHAINS; i++)
                sums[i] += weights[lesser(row + i, rows - 1) * KEY_BLOCK + key];
        }
        memcpy(totals + row, sums, sizeof sums);
    }
    return v_load(totals);
}

/* Too few rows to fill a vector, as in decoding: the lanes have keys, and then columns. */
static void attend_few(const struct head *head, const struct tile *tile, float *scratch)
{
    const struct attention_layout *layout = head->layout;
    const int64_t rows = tile->rows, width = count_vectors(layout->value_size) * LANES;
    float *queries = take_array(head, rows, &scratch), *scores = take_array(head, rows, &scratch);
    float *sums = take_array(head, rows, &scratch), *latest = take_array(head, rows, &scratch);
    float *packed = take_array(head, KEY_BLOCK, &scratch);
    pack_rows(tile, head->queries, layout->key_size, head->factor, queries);
    memset(sums, 0, (size_t)(rows * width) * sizeof *sums);
    struct softmax softmax = empty_softmax();

    for (int64_t key = tile->first_key & -KEY_BLOCK; key < tile->end_key; key += KEY_BLOCK) {
        const int64_t first = key > tile->first_key ? key : tile->first_key;
        const struct block block = {first, lesser(key + KEY_BLOCK, tile->end_key) - first, NULL};
        pack_keys(head, block, packed);
        multiply(&(struct small_product){queries, count_vectors(layout->key_size) * LANES, 1,
                                         packed, KEY_BLOCK, scores, KEY_BLOCK, rows,
                                         count_vectors(block.count), .depth = layout->key_size});
        float peaks[LANES] = {0};
        for (int64_t row = 0; row < rows; row++)
            peaks[row] = weigh_row(head, tile->queries[row], block, scores + row * KEY_BLOCK);
        softmax = join_block(softmax, v_load(peaks), total_rows(scores, rows, block.count));
        const struct block_rows values = widened(head, block, &head->values, true, packed);
        multiply(&(struct small_product){scores, KEY_BLOCK, 1, values.first, values.stride, latest,
                                         width, rows, width / LANES, .depth = block.count});
        for (int64_t row = 0; row < rows; row++)
            for (int64_t at = row * width; at < (row + 1) * width; at += LANES)
                v_store(sums + at, v_fma(v_load(latest + at), softmax.latest[row],
                                         v_load(sums + at) * softmax.earlier[row]));
    }

    const vfloat shares = share_of(softmax.total);
    vfloat check = v_splat(0.0F);
    for (int64_t row = 0; row < rows; row++) {
        store_softmax(head, tile->places[row], softmax, (int)row);
        for (int64_t i = 0; i < layout->value_size; i += LANES) {
            const vfloat x = v_fma(v_load(sums + row * width + i), shares[row], 0.0F);
            store_up_to(head->out + tile->places[row] * layout->value_size + i, x,
                        layout->value_size - i);
            check += x - x;
        }
    }
    if (v_any(check != 0))
        attend_plainly(head, tile->first_row);
}

static void attend(const struct command *command, int64_t number, int64_t first_row, float *scratch)
{
    const struct attention all = arrays_of(command);
    const struct head head = head_at(&all, number, false);
    struct tile tile;
    find_tile(&head, first_row, &tile);
    (tile.rows <= LANES * 3 / 4 ? attend_few : attend_tile)(&head, &tile, scratch);
}

const struct attention_kernels ATTENTION = {attend, find_gradients};
