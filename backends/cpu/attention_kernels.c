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

#include "attention_few.h"
#include "attention_gradients.h"
#include "attention_tiles.h"
#include "loops/attention.h"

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

/* Each lane has a row. Tiles are taken from the last to the first. */
static void attend_tile(const struct head *head, struct tile *tile, float *scratch)
{
    const struct attention_layout *layout = head->layout;
    float *queries = take_array(head, QUERY_BLOCK, &scratch);
    float *sums = take_array(head, QUERY_BLOCK, &scratch);
    float *scores = take_array(head, QUERY_BLOCK, &scratch);
    float *terms = take_array(head, QUERY_BLOCK, &scratch);
    float *copy = take_array(head, KEY_BLOCK, &scratch);
    pack_columns(tile, head->queries, tile->places, layout->key_size, layout->key_size,
                 head->factor, queries);
    memset(sums, 0, (size_t)count_vectors(layout->value_size) * QUERY_BLOCK * sizeof(vfloat));
    struct softmax softmaxes[QUERY_BLOCK / LANES];
    for (int64_t i = 0; i < tile->vectors; i++)
        softmaxes[i] = empty_softmax();
    tile->fetches[1] = fetch_tile(head, tile->first_row, head->out, layout->value_size);
    tile->fetches[2] =
        fetch_tile(head, tile->first_row - QUERY_BLOCK, head->queries, layout->key_size);

    for (int64_t key = tile->first_key & -KEY_BLOCK; key < tile->end_key; key += KEY_BLOCK) {
        struct block block;
        if (!find_block(head, tile, key, terms, &block))
            continue;
        tile->fetches[0] = fetch_block(head, &head->values, key, tile->end_key);
        multiply_keys(tile, block, widened(head, block, &head->keys, BY_ROWS, copy), queries,
                      scores);
        add_terms(tile, block, scores);
        for (int64_t i = 0; i < tile->vectors; i++)
            softmaxes[i] = weigh_column(softmaxes[i], scores + i * LANES, block.count);
        tile->fetches[0] = fetch_block(head, &head->keys, key + KEY_BLOCK, tile->end_key);
        add_to_columns(tile, block, widened(head, block, &head->values, BY_COLUMNS, copy), scores,
                       softmaxes, sums);
    }

    for (int64_t row = 0; row < tile->rows; row++)
        store_softmax(head, tile->places[row], softmaxes[row / LANES], (int)(row % LANES));
    for (int64_t row = 0; row < tile->rows; row += LANES)
        if (!unpack_columns(tile, row, sums, layout->value_size,
                            share_of(softmaxes[row / LANES].total), head->out))
            attend_plainly(head, tile->first_row + row);
}

/* Copies a head's keys or values to neighbouring rows of float32. */
static struct rows packed_rows(const struct head *head, const struct rows *rows, float *to)
{
    const struct row_format format = rows->format;
    FOR_TYPE_OF(rows, widen_block, format, first_row_of(head, (struct block){0}, rows),
                head->layout->key_step * format.bytes, head->layout->keys, to, format.length)
    return float_rows(to, format.length, 1);
}

static void attend(const struct command *command, int64_t number, int64_t first_row,
                   int64_t end_row, float *packed, float *scratch)
{
    struct attention all = arrays_of(command);
    struct head head = head_at(&all, number, false);
    if (packed) {
        head.keys = packed_rows(&head, &head.keys, packed);
        head.values = packed_rows(&head, &head.values,
                                  packed + packed_size(&all.layout, all.layout.key_size));
        all.layout.key_step = 1;
        all.layout.head_step = 0;
    }
    for (int64_t row = (end_row - 1) / QUERY_BLOCK * QUERY_BLOCK; row >= first_row;
         row -= QUERY_BLOCK) {
        struct tile tile;
        find_tile(&head, row, &tile);
        attend_tile(&head, &tile, scratch);
    }
}

const struct attention_kernels ATTENTION = {attend, record_blocks, join_records, find_gradients};
