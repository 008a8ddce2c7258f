/* What all loops of attention share: where one head's rows lie, which keys a query sees, and the
 * weight of a score.
 *
 * A head here is one head of the keys and values of one item. Its rows are the queries that read
 * it: those of the first token's group of heads, then the second token's, and so on. */
#ifndef EG_LOOPS_ATTENTION_HEAD_H
#define EG_LOOPS_ATTENTION_HEAD_H

#include "stored_rows.h"

/* A command's layout and arrays. */
struct attention {
    struct attention_layout layout;
    const GLOBAL float *queries, *keys, *values, *mask, *results, *upstream;
    GLOBAL float *out;
};

/* An array of rows, each of which is multiplied by `factor` as it is read. */
struct rows {
    const GLOBAL stored_byte *memory;
    struct row_format format;
    float factor;
};

/* The rows from number `first` on. A layout has no room for whole formats. */
MATH_FUNCTION struct rows stored_rows(const GLOBAL float *memory, int type, int64_t length,
                                      int64_t first)
{
    const int64_t blocks = (length + Q_BLOCK - 1) / Q_BLOCK;
    const bool has_scales = type == ROWS_OF_Q8 || type == ROWS_OF_Q4;
    struct rows rows;
    rows.format.type = type;
    rows.format.length = length;
    rows.format.scale_bytes = has_scales ? (blocks + 1) / 2 * 4 : 0;
    rows.format.bytes = has_scales ? blocks * (type == ROWS_OF_Q8 ? Q_BLOCK : Q_BLOCK / 2)
                                   : length * (type == ROWS_OF_FLOAT32 ? 4 : 2);
    rows.format.bytes += rows.format.scale_bytes;
    rows.memory = stored_row(rows.format, memory, first);
    rows.factor = 1.0f;
    return rows;
}

MATH_FUNCTION struct rows float_rows(const GLOBAL float *memory, int64_t length, float factor)
{
    struct rows rows = stored_rows(memory, ROWS_OF_FLOAT32, length, 0);
    rows.factor = factor;
    return rows;
}

/* Where a head's item starts in each array. */
struct head {
    const struct attention_layout *layout;
    int64_t number, group, rows;
    int64_t mask_start; /* not part of `mask`, so that a GPU need not keep that in registers */
    float factor;       /* of the queries, which gives the scores as powers of 2 */
    struct rows keys, values;
    const GLOBAL float *queries, *mask, *results, *upstream;
    GLOBAL float *out, *to_keys, *to_values; /* for gradients, `out` gets those of the queries */
};

/* The highest score of no keys. */
#define LOWEST_PEAK (-0x1.fffffep127f)

MATH_FUNCTION bool has_bias(const struct attention_layout *layout)
{
    return (layout->mask_form & MASK_IS_BIAS) != 0;
}

/* Where a row starts in an item's mask. */
MATH_FUNCTION int64_t mask_row_at(const struct attention_layout *layout, int64_t head,
                                  int64_t token)
{
    const int64_t row =
        layout->mask_form & MASK_HAS_QUERIES ? head * layout->queries + token : head;
    return layout->mask_form & MASK_HAS_KEYS ? row * layout->keys : row;
}

MATH_FUNCTION struct head head_at(const struct attention *all, int64_t number, bool for_gradients)
{
    const struct attention_layout *layout = &all->layout;
    struct head head;
    head.layout = layout;
    head.number = take_digit(&number, layout->key_heads);
    head.group = layout->heads / layout->key_heads;
    head.rows = layout->queries * head.group;
    head.factor = layout->scale * ONE_OVER_LN2;

    const int64_t queries = layout->queries * layout->heads;
    const int64_t keys = layout->keys * layout->key_heads;
    const int64_t results = queries * (layout->value_size + 2);
    const int64_t gradients = (queries + keys) * layout->key_size + keys * layout->value_size;
    head.queries = all->queries + number * queries * layout->key_size;
    const int64_t first_key = number * layout->item_step;
    head.keys = stored_rows(all->keys, layout->key_type, layout->key_size, first_key);
    head.values = stored_rows(all->values, layout->value_type, layout->value_size, first_key);
    head.mask = all->mask;
    head.mask_start = 0;
    if (layout->items_per_mask)
        head.mask_start =
            number / layout->items_per_mask *
            mask_row_at(layout, layout->mask_form & MASK_HAS_HEADS ? layout->heads : 1, 0);
    head.out = all->out + number * (for_gradients ? gradients : results);
    head.results = for_gradients ? all->results + number * results : head.out;
    head.upstream = for_gradients ? all->upstream + number * results : head.out;
    head.to_keys = head.out + (for_gradients ? queries * layout->key_size : 0);
    head.to_values = head.to_keys + (for_gradients ? keys * layout->key_size : 0);
    return head;
}

/* A row of queries. */
struct query {
    int64_t place;       /* among the item's rows, in memory */
    int64_t first, end;  /* of the keys that its position lets it see; never decreasing by row */
    int64_t mask_offset; /* of its row of the mask */
};

MATH_FUNCTION int64_t clamped(int64_t x, int64_t highest)
{
    return x < 0 ? 0 : lesser(x, highest);
}

MATH_FUNCTION struct query query_of(const struct head *head, int64_t token, int64_t member)
{
    const struct attention_layout *layout = head->layout;
    const int64_t own_head = head->number * head->group + member;
    struct query query;
    query.place = token * layout->heads + own_head;
    query.first = clamped(token + layout->first_seen, layout->keys);
    query.end = clamped(token + layout->end_seen, layout->keys);
    query.mask_offset =
        head->mask_start +
        mask_row_at(layout, layout->mask_form & MASK_HAS_HEADS ? own_head : 0, token);
    return query;
}

MATH_FUNCTION struct query query_at(const struct head *head, int64_t row)
{
    const int64_t member = take_digit(&row, head->group);
    return query_of(head, row, member);
}

MATH_FUNCTION int64_t place_of_key(const struct head *head, int64_t key)
{
    return key * head->layout->key_step + head->number * head->layout->head_step;
}

/* Where a row's highest score lies among the item's results. Its total weight follows. */
MATH_FUNCTION int64_t place_of_peak(const struct head *head, int64_t place)
{
    return head->layout->queries * head->layout->heads * head->layout->value_size + 2 * place;
}

/* Where a key lies in a row of the mask. */
MATH_FUNCTION int64_t mask_column(const struct head *head, int64_t key)
{
    return head->layout->mask_form & MASK_HAS_KEYS ? key : 0;
}

/* The element of a mask that hides its pair. */
MATH_FUNCTION float hiding_value(const struct head *head)
{
    return has_bias(head->layout) ? -INFINITY : 0.0f;
}

MATH_FUNCTION bool sees(const struct head *head, struct query query, int64_t key)
{
    return key >= query.first && key < query.end &&
           (!head->layout->items_per_mask ||
            head->mask[query.mask_offset + mask_column(head, key)] != hiding_value(head));
}

/* What a bias adds to a score, which is a power of 2. Near the ends of the range the slope falls
 * from log2(e) to 1/4, so that finite biases stay finite, and in order. */
MATH_FUNCTION vfloat scaled_bias(vfloat bias)
{
    const vfloat lowest = v_fma(bias, 0.25f, -0x1.7ffffep127f);
    const vfloat highest = v_fma(bias, 0.25f, 0x1.7ffffep127f);
    return v_min(highest, v_max(lowest, bias * ONE_OVER_LN2));
}

/* The first row that sees this key or a later one, and the end of those that see it or an earlier
 * one, by their positions. */
MATH_FUNCTION int64_t first_row_for(const struct head *head, int64_t key)
{
    return clamped(key + 1 - head->layout->end_seen, head->layout->queries) * head->group;
}

MATH_FUNCTION int64_t end_row_for(const struct head *head, int64_t key)
{
    return clamped(key + 1 - head->layout->first_seen, head->layout->queries) * head->group;
}

/* 2^x, for x up to 0. It is 1 at 0, and 0 below -126.5. */
MATH_FUNCTION vfloat weight_of_gap(vfloat x)
{
    const vfloat bounded = v_max(-127.0f, x);
    const vfloat shifted = bounded + EXPONENT_SHIFT;
    const vfloat r = bounded - (shifted - EXPONENT_SHIFT);
    return v_fma(r, exp2_polynomial(r), 1.0f) * power_of_two(shifted);
}

/* What a row's weights are multiplied by. Only a row that sees no finite score has no weight. */
MATH_FUNCTION vfloat share_of(vfloat total)
{
    return v_keep(total != 0.0f, v_div(1.0f, total));
}

/* A row's highest score and total weight so far, and the factors that joined the latest block's
 * sums to the earlier ones. */
struct softmax {
    vfloat peak, total, earlier, latest;
};

MATH_FUNCTION struct softmax empty_softmax(void)
{
    struct softmax empty;
    empty.peak = v_splat(LOWEST_PEAK);
    empty.total = empty.earlier = empty.latest = v_splat(0.0f);
    return empty;
}

MATH_FUNCTION struct softmax join_block(struct softmax before, vfloat peak, vfloat total)
{
    struct softmax after;
    after.peak = v_max(peak, before.peak) + 0.0f;
    after.earlier = weight_of_gap(math_gap(before.peak, after.peak));
    after.latest = weight_of_gap(math_gap(peak, after.peak));
    after.total = v_fma(total, after.latest, before.total * after.earlier);
    return after;
}

#endif
