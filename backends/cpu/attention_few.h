/* Attention for too few rows to fill a vector, as in decoding, for attention_kernels.c. The lanes
 * have keys, and then columns.
 *
 * Memory sets the pace, so a task goes through neighbouring blocks of keys with all the heads, in
 * the order in which they lie. Each block leaves a record for each row, and those are joined
 * afterwards. */
#ifndef EG_CPU_ATTENTION_FEW_H
#define EG_CPU_ATTENTION_FEW_H

#include "attention_tiles.h"
#include "loops/attention.h"

__attribute__((noinline)) static void attend_plainly(const struct head *head, int64_t row)
{
    attend_rows(head, row);
}

/* Packs the whole vectors of a block's keys, and fetches as many bytes from `ahead` on. */
MATH_FUNCTION void pack_stored_keys(int type, const struct head *head, struct block block,
                                    const stored_byte *ahead, float *to)
{
    const struct row_format format = head->keys.format;
    const int64_t stride = head->layout->key_step * format.bytes;
    const int64_t vectors = format.length / LANES, step = format.bytes / vectors;
    const int spacing = type == ROWS_OF_FLOAT32 ? 16 / LANES : 32 / LANES;
    const stored_byte *keys = first_row_of(head, block, &head->keys);
    for (int64_t key = 0; key < block.count; key += LANES) {
        const int64_t last = lesser(block.count - key, LANES) - 1;
        for (int64_t vector = 0; vector < vectors; vector++) {
            vfloat x[LANES];
            const stored_byte *from = keys + key * stride;
            UNROLLED
            for (int i = 0; i < LANES; i++) {
                x[i] = load_stored(type, format, from, vector * LANES);
                from += i < last ? stride : 0;
                if (i % spacing == 0) {
                    __builtin_prefetch(ahead, 0, 2);
                    ahead += spacing * step;
                }
            }
            transpose_vectors(x);
            UNROLLED
            for (int i = 0; i < LANES; i++)
                v_store(to + (vector * LANES + i) * KEY_BLOCK + key, x[i]);
        }
    }
}

/* Packs a block's keys as {key_size, KEY_BLOCK}. */
static void pack_keys(const struct head *head, struct block block, const stored_byte *ahead,
                      float *to)
{
    const struct row_format format = head->keys.format;
    const int64_t whole = format.length / LANES * LANES;
    if (whole > 0)
        FOR_TYPE_OF(&head->keys, pack_stored_keys, head, block, ahead, to)
    for (int64_t key = 0; whole < format.length && key < count_vectors(block.count) * LANES;
         key++) {
        const struct block own = {block.first + lesser(key, block.count - 1), 1, NULL};
        const vfloat rest =
            load_stored_up_to(format.type, format, first_row_of(head, own, &head->keys), whole);
        for (int64_t i = whole; i < format.length; i++)
            to[i * KEY_BLOCK + key] = rest[i - whole];
    }
}

/* Adds the mask's terms to one row of scores. */
static void mask_row(const struct head *head, struct query query, struct block block, float *scores)
{
    const float *row = head->mask + query.mask_offset + mask_column(head, block.first);
    for (int64_t key = 0; key < block.count; key += LANES) {
        const vfloat term = terms_of(head, head->layout->mask_form & MASK_HAS_KEYS
                                               ? load_up_to(row + key, block.count - key, 0)
                                               : v_splat(*row));
        v_store(scores + key, v_select(term != -INFINITY, v_load(scores + key) + term, term));
    }
}

/* Turns one row of scores into weights, and returns their peak. */
static float weigh_row(const struct head *head, struct query query, struct block block,
                       float *scores)
{
    const int64_t padded = count_vectors(block.count) * LANES;
    if (head->layout->items_per_mask)
        mask_row(head, query, block, scores);
    for (int64_t key = 0; key < clamped(query.first - block.first, block.count); key++)
        scores[key] = -INFINITY;
    for (int64_t key = clamped(query.end - block.first, block.count); key < padded; key++)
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
static void total_rows(const float *weights, int64_t rows, int64_t count, float *totals,
                       int64_t stride)
{
    enum { CHAINS = 4 };
    for (int64_t row = 0; row < rows; row += CHAINS) {
        float sums[CHAINS] = {0};
        for (int64_t key = 0; key < count; key++) {
            UNROLLED
            for (int i = 0; i < CHAINS; i++)
                sums[i] += weights[lesser(row + i, rows - 1) * KEY_BLOCK + key];
        }
        UNROLLED
        for (int i = 0; i < CHAINS; i++)
            totals[lesser(row + i, rows - 1) * stride] = sums[i];
    }
}

/* The head's equal share of all the heads' rows, in the block of keys from `first` on: its own, if
 * those follow one another. */
MATH_FUNCTION const stored_byte *share_of_block(const struct head *head, const struct rows *rows,
                                                int64_t first)
{
    const struct attention_layout *layout = head->layout;
    const int64_t share = layout->key_step == 1 ? layout->head_step : KEY_BLOCK;
    const int64_t last =
        (layout->keys - 1) * layout->key_step + (layout->key_heads - 1) * layout->head_step;
    return rows->memory +
           lesser(first * layout->key_step + head->number * share, last) * rows->format.bytes;
}

/* Writes the head's records for a block, and fetches part of the block from `next` on. The
 * processor fetches the neighbour of each line that is asked for. */
static void record_block(const struct head *head, struct block block, int64_t next, float *records,
                         float *scratch)
{
    const struct attention_layout *layout = head->layout;
    const int64_t rows = head->rows, size = record_size(layout);
    const int64_t width = count_vectors(layout->key_size) * LANES;
    float *queries = take_array(head, rows, &scratch), *scores = take_array(head, rows, &scratch);
    float *packed = take_array(head, KEY_BLOCK, &scratch);
    struct query own[FEW_ROWS];
    for (int64_t row = 0; row < rows; row++) {
        own[row] = query_at(head, row);
        const float *query = head->queries + own[row].place * layout->key_size;
        for (int64_t i = 0; i < width; i += LANES)
            v_store(queries + row * width + i,
                    load_up_to(query + i, layout->key_size - i, 0) * head->factor);
    }
    const int64_t length = KEY_BLOCK, stride = INT64_C(2) * LINE_BYTES;
    struct fetch fetches[FETCHES] = {
        {share_of_block(head, &head->values, next),
         divide_up(KEY_BLOCK * head->values.format.bytes, length * stride), length * stride, length,
         stride}};

    pack_keys(head, block, share_of_block(head, &head->keys, next), packed);
    multiply(&(struct small_product){queries, width, 1, packed, KEY_BLOCK, scores, KEY_BLOCK, rows,
                                     count_vectors(block.count), layout->key_size,
                                     .fetches = fetches});
    for (int64_t row = 0; row < rows; row++)
        records[row * size + RECORD_PEAK] =
            weigh_row(head, own[row], block, scores + row * KEY_BLOCK);
    total_rows(scores, rows, block.count, records + RECORD_TOTAL, size);
    const struct block_rows values = widened(head, block, &head->values, BY_VECTORS, packed);
    multiply(&(struct small_product){
        scores, KEY_BLOCK, 1, values.first, values.stride, records + RECORD_SUMS, size, rows,
        count_vectors(layout->value_size), block.count, .fetches = fetches});
}

static float *records_of(const struct command *command, const struct head *head, int64_t number,
                         int64_t block)
{
    return input_of(command, ATTENTION_SCRATCH) +
           (number * count_seen_blocks(head->layout) + block) * head->rows *
               record_size(head->layout);
}

static void record_blocks(const struct command *command, int64_t item, int64_t first, int64_t end,
                          float *scratch)
{
    const struct attention all = arrays_of(command);
    const int64_t heads = all.layout.key_heads, first_key = first_seen_key(&all.layout);
    struct head head = head_at(&all, item * heads, false);
    for (int64_t number = first; number < end; number++) {
        const int64_t start = (first_key & -KEY_BLOCK) + number * KEY_BLOCK;
        const int64_t from = number == 0 ? first_key : start;
        const struct block block = {from, lesser(start + KEY_BLOCK, all.layout.keys) - from, NULL};
        for (head.number = 0; head.number < heads; head.number++)
            record_block(&head, block, number + 1 < end ? start + KEY_BLOCK : start,
                         records_of(command, &head, item * heads + head.number, number), scratch);
    }
}

/* Joins a row's records in its first. Returns whether the results are finite. */
static bool join_row(const struct head *head, int64_t row, float *records)
{
    const int64_t size = record_size(head->layout), length = head->layout->value_size;
    const int64_t place = query_at(head, row).place;
    float *sums = records + row * size + RECORD_SUMS;
    struct softmax softmax = empty_softmax();
    for (int64_t block = 0; block < count_seen_blocks(head->layout); block++) {
        const float *record = records + (block * head->rows + row) * size;
        softmax = join_block(softmax, v_splat(record[RECORD_PEAK]), v_splat(record[RECORD_TOTAL]));
        for (int64_t i = 0; block > 0 && i < length; i += LANES)
            v_store(sums + i, v_fma(v_load(record + RECORD_SUMS + i), softmax.latest,
                                    v_load(sums + i) * softmax.earlier));
    }
    store_softmax(head, place, softmax, 0);
    const vfloat share = share_of(softmax.total);
    vfloat check = v_splat(0.0F);
    for (int64_t i = 0; i < length; i += LANES) {
        const vfloat x = v_fma(v_load(sums + i), share, 0.0F);
        store_up_to(head->out + place * length + i, x, length - i);
        check = v_fma(x, 0.0F, check);
    }
    return !v_any(check != 0);
}

static void join_records(const struct command *command, int64_t number)
{
    const struct attention all = arrays_of(command);
    const struct head head = head_at(&all, number, false);
    bool is_finite = true;
    for (int64_t row = 0; row < head.rows; row++)
        is_finite &= join_row(&head, row, records_of(command, &head, number, 0));
    for (int64_t row = 0; !is_finite && row < head.rows; row += LANES)
        attend_plainly(&head, row);
}

#endif
