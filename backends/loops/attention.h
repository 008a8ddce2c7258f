/* Attention and its gradients as plain loops, which define every result, for special values too.
 * CPUs run these; a GPU has attention_by_rows.h and attention_by_tiles.h.
 *
 * Each lane owns one row of the output: a query's, or a key's. The lanes go through the rows of the
 * other kind a block at a time, and keep their running sums in the output. Lanes past the last row
 * repeat it, and so write the same values. */
#ifndef EG_LOOPS_ATTENTION_H
#define EG_LOOPS_ATTENTION_H

#include "attention_head.h"

/* The elements of a row that are taken at a time. */
enum { PIECE = (LANES + 7) / 8 * 8 };

/* Starts a function that is kept out of line, so that kernels compile sooner. */
#ifndef MATH_LONG_FUNCTION
#define MATH_LONG_FUNCTION MATH_RARE_FUNCTION
#endif

/* The lanes' own rows, a block of the other rows, and which of those pairs count. */
struct pairs {
    int64_t own[LANES], others[KEY_BLOCK];
    int64_t own_in_mask[LANES], others_in_mask[KEY_BLOCK]; /* a pair's offset is their sum */
    int count;
    vmask seen[KEY_BLOCK];
};

/* Reads a piece of a row. What lies past the row's end is finite, unless the row is not. */
MATH_FUNCTION void read_piece(struct rows rows, int64_t place, int64_t first, float *piece)
{
    const GLOBAL stored_byte *from = rows.memory + place * rows.format.bytes;
    UNROLLED
    for (int i = 0; i < PIECE; i += LANES) {
        vfloat x = v_splat(0.0f);
        if (first + i < rows.format.length)
            x = load_stored_up_to(rows.format.type, rows.format, from, first + i) * rows.factor;
        v_store(piece + i, x);
    }
}

/* Reads one element of each lane's own row. */
MATH_FUNCTION vfloat gather_own(const struct pairs *pairs, const GLOBAL float *from, int64_t length)
{
    float lanes[LANES];
    UNROLLED
    for (int lane = 0; lane < LANES; lane++)
        lanes[lane] = from[pairs->own[lane] * length];
    return v_load(lanes);
}

MATH_FUNCTION void scatter_own(const struct pairs *pairs, GLOBAL float *to, int64_t length,
                               vfloat x)
{
    float lanes[LANES];
    v_store(lanes, x);
    UNROLLED
    for (int lane = 0; lane < LANES; lane++)
        to[pairs->own[lane] * length] = lanes[lane];
}

MATH_LONG_FUNCTION void clear_own(const struct pairs *pairs, GLOBAL float *out, int64_t length)
{
    for (int64_t i = 0; i < length; i++)
        scatter_own(pairs, out + i, length, v_splat(0.0f));
}

/* Adding +0 gives a sum of zero one sign, whichever zero terms were skipped. */
MATH_LONG_FUNCTION void scale_own(const struct pairs *pairs, GLOBAL float *out, int64_t length,
                                  const vfloat *factor)
{
    for (int64_t i = 0; i < length; i++)
        scatter_own(pairs, out + i, length,
                    v_fma(gather_own(pairs, out + i, length), *factor, 0.0f));
}

/* The dot product of each pair. The lanes' own rows are float32. */
MATH_LONG_FUNCTION void multiply_pairs(const struct pairs *pairs, struct rows own,
                                       struct rows others, vfloat *products)
{
    for (int other = 0; other < pairs->count; other++)
        products[other] = v_splat(0.0f);
    for (int64_t first = 0; first < own.format.length; first += PIECE) {
        vfloat terms[PIECE];
        for (int i = 0; i < PIECE; i++)
            terms[i] = first + i < own.format.length
                           ? gather_own(pairs, (const GLOBAL float *)own.memory + first + i,
                                        own.format.length) *
                                 own.factor
                           : v_splat(0.0f);
        for (int other = 0; other < pairs->count; other++) {
            float piece[PIECE];
            read_piece(others, pairs->others[other], first, piece);
            vfloat sum = products[other];
            UNROLLED
            for (int i = 0; i < PIECE; i++)
                sum = v_fma(terms[i], piece[i], sum);
            products[other] = sum;
        }
    }
}

MATH_LONG_FUNCTION void add_biases(const struct pairs *pairs, const GLOBAL float *bias,
                                   vfloat *scores)
{
    for (int other = 0; other < pairs->count; other++) {
        float lanes[LANES];
        for (int lane = 0; lane < LANES; lane++)
            lanes[lane] = bias[pairs->own_in_mask[lane] + pairs->others_in_mask[other]];
        scores[other] += scaled_bias(v_load(lanes));
    }
}

/* Adds up the other rows that each lane sees, by their weights, and joins that to its sums. */
MATH_LONG_FUNCTION void add_weighted(const struct pairs *pairs, const vfloat *weights,
                                     struct rows others, const struct softmax *join,
                                     GLOBAL float *out)
{
    for (int64_t first = 0; first < others.format.length; first += PIECE) {
        vfloat sums[PIECE];
        UNROLLED
        for (int i = 0; i < PIECE; i++)
            sums[i] = v_splat(0.0f);
        for (int other = 0; other < pairs->count; other++) {
            float piece[PIECE];
            read_piece(others, pairs->others[other], first, piece);
            UNROLLED
            for (int i = 0; i < PIECE; i++)
                sums[i] =
                    v_select(pairs->seen[other], v_fma(weights[other], piece[i], sums[i]), sums[i]);
        }
        for (int i = 0; i < PIECE && first + i < others.format.length; i++) {
            const vfloat before = gather_own(pairs, out + first + i, others.format.length);
            scatter_own(pairs, out + first + i, others.format.length,
                        v_fma(sums[i], join->latest, before * join->earlier));
        }
    }
}

MATH_FUNCTION void own_queries(const struct head *head, int64_t row, struct query *queries,
                               struct pairs *pairs)
{
    for (int lane = 0; lane < LANES; lane++) {
        queries[lane] = query_at(head, lesser(row + lane, head->rows - 1));
        pairs->own[lane] = queries[lane].place;
        pairs->own_in_mask[lane] = queries[lane].mask_offset;
    }
}

/* Pairs the lanes' queries with a block of keys. Returns whether any of them sees any. */
MATH_FUNCTION bool pair_with_keys(const struct head *head, const struct query *queries,
                                  int64_t first_key, struct pairs *pairs)
{
    bool is_any_seen = false;
    pairs->count = (int)lesser(KEY_BLOCK, queries[LANES - 1].end - first_key);
    float firsts[LANES], ends[LANES];
    for (int lane = 0; lane < LANES; lane++) {
        firsts[lane] = (float)clamped(queries[lane].first - first_key, KEY_BLOCK);
        ends[lane] = (float)clamped(queries[lane].end - first_key, KEY_BLOCK);
    }
    for (int other = 0; other < pairs->count; other++) {
        pairs->others[other] = place_of_key(head, first_key + other);
        pairs->others_in_mask[other] = mask_column(head, first_key + other);
        pairs->seen[other] = (v_load(firsts) <= (float)other) & (v_load(ends) > (float)other);
        if (head->layout->items_per_mask) {
            float seen[LANES];
            for (int lane = 0; lane < LANES; lane++)
                seen[lane] = sees(head, queries[lane], first_key + other) ? 1.0f : 0.0f;
            pairs->seen[other] = v_load(seen) != 0.0f;
        }
        is_any_seen |= v_any(pairs->seen[other]);
    }
    return is_any_seen;
}

/* Computes the results of LANES rows. */
MATH_FUNCTION void attend_rows(const struct head *head, int64_t row)
{
    const struct attention_layout *layout = head->layout;
    struct query queries[LANES];
    struct pairs pairs;
    struct softmax softmax = empty_softmax();
    own_queries(head, row, queries, &pairs);
    clear_own(&pairs, head->out, layout->value_size);
    for (int64_t key = queries[0].first / KEY_BLOCK * KEY_BLOCK; key < queries[LANES - 1].end;
         key += KEY_BLOCK) {
        if (!pair_with_keys(head, queries, key, &pairs))
            continue;
        vfloat weights[KEY_BLOCK], peak = v_splat(LOWEST_PEAK), total = v_splat(0.0f);
        multiply_pairs(&pairs, float_rows(head->queries, layout->key_size, head->factor),
                       head->keys, weights);
        if (has_bias(layout))
            add_biases(&pairs, head->mask, weights);
        for (int i = 0; i < pairs.count; i++) {
            weights[i] = v_select(pairs.seen[i], weights[i], -INFINITY);
            peak = v_max(weights[i], peak);
        }
        for (int i = 0; i < pairs.count; i++) {
            weights[i] = weight_of_gap(math_gap(weights[i], peak));
            total += weights[i];
        }
        softmax = join_block(softmax, peak, total);
        add_weighted(&pairs, weights, head->values, &softmax, head->out);
    }
    const vfloat share = share_of(softmax.total);
    scale_own(&pairs, head->out, layout->value_size, &share);
    scatter_own(&pairs, head->out + place_of_peak(head, 0), 2, softmax.peak);
    scatter_own(&pairs, head->out + place_of_peak(head, 0) + 1, 2, softmax.total);
}

MATH_FUNCTION void attend_task(const struct attention *all, int64_t number)
{
    const int64_t rows = all->layout.queries * (all->layout.heads / all->layout.key_heads);
    const int64_t first =
        take_digit(&number, (rows + ATTENTION_TASK - 1) / ATTENTION_TASK) * ATTENTION_TASK;
    const struct head head = head_at(all, number, false);
    for (int64_t row = first; row < lesser(first + ATTENTION_TASK, rows); row += LANES)
        attend_rows(&head, row);
}

/* The dot product of a row's output and its upstream. A row whose upstream is all zero is unread,
 * and then sees no key. */
MATH_FUNCTION float expected_slope(const struct head *head, struct query *query)
{
    const int64_t length = head->layout->value_size;
    vfloat sum = v_splat(0.0f);
    bool is_read = false;
    for (int64_t i = query->place * length; i < (query->place + 1) * length; i++) {
        sum = v_fma(head->upstream[i], head->results[i], sum);
        is_read |= head->upstream[i] != 0.0f;
    }
    query->first = is_read ? query->first : query->end;
    return v_first(sum);
}

MATH_FUNCTION struct softmax plain_sum(void)
{
    struct softmax join = empty_softmax();
    join.earlier = join.latest = v_splat(1.0f);
    return join;
}

/* Computes the gradients of LANES rows of queries. */
MATH_FUNCTION void query_gradients(const struct head *head, int64_t row)
{
    const struct attention_layout *layout = head->layout;
    const struct rows keys = head->keys;
    const struct softmax join = plain_sum();
    struct query queries[LANES];
    struct pairs pairs;
    own_queries(head, row, queries, &pairs);
    const int64_t first_key = queries[0].first / KEY_BLOCK * KEY_BLOCK;
    float expected[LANES];
    for (int lane = 0; lane < LANES; lane++)
        expected[lane] = expected_slope(head, &queries[lane]);
    const vfloat peak = gather_own(&pairs, head->results + place_of_peak(head, 0), 2);
    const vfloat share =
        share_of(gather_own(&pairs, head->results + place_of_peak(head, 0) + 1, 2));

    clear_own(&pairs, head->out, layout->key_size);
    for (int64_t key = first_key; key < queries[LANES - 1].end; key += KEY_BLOCK) {
        if (!pair_with_keys(head, queries, key, &pairs))
            continue;
        vfloat scores[KEY_BLOCK], slopes[KEY_BLOCK];
        multiply_pairs(&pairs, float_rows(head->queries, layout->key_size, head->factor), keys,
                       scores);
        if (has_bias(layout))
            add_biases(&pairs, head->mask, scores);
        multiply_pairs(&pairs, float_rows(head->upstream, layout->value_size, 1.0f), head->values,
                       slopes);
        for (int i = 0; i < pairs.count; i++)
            slopes[i] =
                weight_of_gap(math_gap(scores[i], peak)) * share * (slopes[i] - v_load(expected));
        add_weighted(&pairs, slopes, keys, &join, head->out);
    }
    const vfloat scale = v_splat(layout->scale);
    scale_own(&pairs, head->out, layout->key_size, &scale);
}

/* Pairs the lanes' keys with a block of rows. Returns whether any of those sees any. */
MATH_FUNCTION bool pair_with_queries(const struct head *head, int64_t key, int64_t first_row,
                                     struct pairs *pairs, float *expected)
{
    bool is_any_seen = false;
    pairs->count = (int)lesser(QUERY_BLOCK, head->rows - first_row);
    for (int other = 0; other < pairs->count; other++) {
        struct query query = query_at(head, first_row + other);
        expected[other] = expected_slope(head, &query);
        float seen[LANES];
        for (int lane = 0; lane < LANES; lane++)
            seen[lane] =
                sees(head, query, lesser(key + lane, head->layout->keys - 1)) ? 1.0f : 0.0f;
        pairs->others[other] = query.place;
        pairs->others_in_mask[other] = query.mask_offset;
        pairs->seen[other] = v_load(seen) != 0.0f;
        is_any_seen |= v_any(pairs->seen[other]);
    }
    return is_any_seen;
}

/* Computes the gradients of LANES keys, and of their values. */
MATH_FUNCTION void key_gradients(const struct head *head, int64_t key)
{
    const struct attention_layout *layout = head->layout;
    const struct rows upstream = float_rows(head->upstream, layout->value_size, 1.0f);
    const struct softmax join = plain_sum();
    struct pairs pairs;
    for (int lane = 0; lane < LANES; lane++) {
        const int64_t own = lesser(key + lane, layout->keys - 1);
        pairs.own[lane] = place_of_key(head, own);
        pairs.own_in_mask[lane] = mask_column(head, own);
    }
    clear_own(&pairs, head->to_keys, layout->key_size);
    clear_own(&pairs, head->to_values, layout->value_size);
    for (int64_t row = first_row_for(head, key) / QUERY_BLOCK * QUERY_BLOCK;
         row < end_row_for(head, key + LANES - 1); row += QUERY_BLOCK) {
        float expected[QUERY_BLOCK];
        if (!pair_with_queries(head, key, row, &pairs, expected))
            continue;
        vfloat weights[QUERY_BLOCK], slopes[QUERY_BLOCK];
        multiply_pairs(&pairs, head->keys,
                       float_rows(head->queries, layout->key_size, head->factor), weights);
        if (has_bias(layout))
            add_biases(&pairs, head->mask, weights);
        multiply_pairs(&pairs, head->values, upstream, slopes);
        for (int i = 0; i < pairs.count; i++) {
            const GLOBAL float *peak = head->results + place_of_peak(head, pairs.others[i]);
            weights[i] =
                weight_of_gap(math_gap(weights[i], v_splat(peak[0]))) * share_of(v_splat(peak[1]));
            slopes[i] = weights[i] * (slopes[i] - expected[i]);
        }
        add_weighted(&pairs, slopes, float_rows(head->queries, layout->key_size, 1.0f), &join,
                     head->to_keys);
        add_weighted(&pairs, weights, upstream, &join, head->to_values);
    }
    const vfloat scale = v_splat(layout->scale);
    scale_own(&pairs, head->to_keys, layout->key_size, &scale);
}

/* A head's tasks are those of its rows, and then those of its keys. */
MATH_FUNCTION void attend_gradients_task(const struct attention *all, int64_t number)
{
    const int64_t rows = all->layout.queries * (all->layout.heads / all->layout.key_heads);
    const int64_t row_tasks = (rows + ATTENTION_TASK - 1) / ATTENTION_TASK;
    const int64_t task =
        take_digit(&number, row_tasks + (all->layout.keys + ATTENTION_TASK - 1) / ATTENTION_TASK);
    const struct head head = head_at(all, number, true);
    const int64_t first = (task < row_tasks ? task : task - row_tasks) * ATTENTION_TASK;
    const int64_t end = lesser(first + ATTENTION_TASK, task < row_tasks ? rows : all->layout.keys);
    for (int64_t i = first; i < end; i += LANES) {
        if (task < row_tasks)
            query_gradients(&head, i);
        else
            key_gradients(&head, i);
    }
}

#endif
