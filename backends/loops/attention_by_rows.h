/* Attention on a GPU where a head has few rows, as in decoding. A group takes one row through its
 * keys, in steps of several blocks.
 *
 * A step's keys pass through local memory a slice at a time, and each thread chains one key's
 * score. Each thread then chains one column of one block's values, and the blocks are joined in
 * order. The running sums stay in the output. */

enum {
    STEP_KEYS = GROUP_SIZE > KEY_BLOCK ? GROUP_SIZE : KEY_BLOCK,
    STEP_BLOCKS = STEP_KEYS / KEY_BLOCK,
    STEP_COLUMNS = KEY_BLOCK, /* so that a step has as many chains of values as scores */
    FETCHED = 16,             /* the loads that a thread has in flight */
    KEY_SLICE = GROUP_SIZE < FETCHED ? GROUP_SIZE : FETCHED,
    TERMS_STRIDE = FETCHED + 1 /* odd, which spreads the threads over the banks */
};

struct row_memory {
    float terms[STEP_KEYS * TERMS_STRIDE]; /* the next of each chain, packed */
    float query[KEY_SLICE];
    float scores[STEP_KEYS], weights[STEP_KEYS], sums[STEP_BLOCKS][STEP_COLUMNS];
    float peaks[STEP_BLOCKS], totals[STEP_BLOCKS];
    struct poll poll;
};

/* A head's keys or values in one step. */
struct step_rows {
    struct row_format format;
    const GLOBAL stored_byte *first;
    int64_t stride;
    int count;
};

MATH_FUNCTION struct step_rows step_rows_of(const struct head *head, struct rows rows, int64_t key,
                                            int count)
{
    const struct step_rows step = {rows.format,
                                   rows.memory + place_of_key(head, key) * rows.format.bytes,
                                   head->layout->key_step * rows.format.bytes, count};
    return step;
}

/* Copies a column of FETCHED rows that are `apart` from each other. Earlier rows stand in for
 * those past the last. */
MATH_FUNCTION void fetch_column(int bytes, struct step_rows rows, int first, int apart, int64_t at,
                                LOCAL float *to, int stride)
{
    const struct stored_column column = stored_column_at(bytes, rows.format, at);
    const GLOBAL stored_byte *element =
        rows.first + (first < rows.count ? first : 0) * rows.stride + column.offset;
    float packed[FETCHED];
    UNROLLED
    for (int i = 0; i < FETCHED; i++) {
        packed[i] = load_packed(bytes, rows.format, column, element);
        if ((i + 1) * apart < rows.count - first)
            element += apart * rows.stride;
    }
    UNROLLED
    for (int i = 0; i < FETCHED; i++)
        to[i * stride] = packed[i];
}

/* Clears the scores, and marks the weights of hidden keys. Returns whether the query sees any. */
MATH_FUNCTION bool start_step(LOCAL struct row_memory *memory, int thread, const struct head *head,
                              struct query query, int64_t first)
{
    int sees_any = 0;
    ROLLED
    for (int key = thread; key < STEP_KEYS; key += GROUP_SIZE) {
        const bool is_seen = sees(head, query, first + key);
        memory->scores[key] = 0.0f;
        memory->weights[key] = weight_or_hidden(is_seen, 0.0f);
        sees_any |= is_seen;
    }
    return any_in_group(&memory->poll, thread, sees_any);
}

/* Adds each key's chain to its score, which only the key's own thread touches. */
MATH_FUNCTION void score_step(LOCAL struct row_memory *memory, int thread, struct step_rows keys,
                              const GLOBAL float *query, float factor)
{
    const int apart = GROUP_SIZE / KEY_SLICE, own = thread % KEY_SLICE;
    int64_t first = 0;
    do {
        const int terms = (int)lesser(KEY_SLICE, keys.format.length - first);
        const int64_t column = first + (own < terms ? own : 0);
        const float element = terms > 0 ? query[column] * factor : 0.0f;
        ROLLED
        for (int key = thread / KEY_SLICE; key < (terms > 0 ? STEP_KEYS : 0);
             key += FETCHED * apart)
            WITH_ELEMENT_BYTES(keys.format, fetch_column, keys, key, apart, column,
                               memory->terms + key * TERMS_STRIDE + own, apart * TERMS_STRIDE);
        if (thread < KEY_SLICE)
            memory->query[thread] = element;
        group_barrier();
        ROLLED
        for (int key = thread; key < STEP_KEYS; key += GROUP_SIZE) {
            float score = memory->scores[key];
            UNROLLED_BY_4
            for (int i = 0; i < terms; i++)
                score =
                    v_fma(memory->query[i],
                          widen_packed(keys.format, memory->terms[key * TERMS_STRIDE + i]), score);
            memory->scores[key] = score;
        }
        group_barrier();
        first += KEY_SLICE;
    } while (first < keys.format.length);
}

/* Turns the scores into weights, and finds each block's peak. On entry a weight is HIDDEN_BITS or
 * +0. */
MATH_FUNCTION void weigh_step(LOCAL struct row_memory *memory, int thread, const struct head *head,
                              struct query query, int64_t first)
{
    ROLLED
    for (int key = thread; key < STEP_KEYS; key += GROUP_SIZE) {
        if (v_bits(memory->weights[key]) == HIDDEN_BITS)
            memory->scores[key] = -INFINITY;
        else if (has_bias(head->layout))
            memory->scores[key] +=
                scaled_bias(head->mask[query.mask_offset + mask_column(head, first + key)]);
    }
    group_barrier();
    const int block = thread / KEY_BLOCK;
    float peak = LOWEST_PEAK;
    UNROLLED_BY_4
    for (int i = 0; i < KEY_BLOCK; i++)
        peak = v_max(memory->scores[block * KEY_BLOCK + i], peak);
    if (thread % KEY_BLOCK == 0)
        memory->peaks[block] = peak;
    ROLLED
    for (int key = thread; key < STEP_KEYS; key += GROUP_SIZE)
        memory->weights[key] = weight_or_hidden(v_bits(memory->weights[key]) != HIDDEN_BITS,
                                                weight_of_gap(math_gap(memory->scores[key], peak)));
    group_barrier();
}

/* Finds each block's total, and its sums in the columns from `first_column` on. */
MATH_FUNCTION void sum_step(LOCAL struct row_memory *memory, int thread, struct step_rows values,
                            int64_t first_column)
{
    const int block = thread / STEP_COLUMNS,
              end = (int)lesser((block + 1) * KEY_BLOCK, values.count);
    const int columns = (int)lesser(STEP_COLUMNS, values.format.length - first_column);
    LOCAL float *terms = memory->terms + thread * TERMS_STRIDE;
    ROLLED
    for (int column = thread % STEP_COLUMNS; column < columns; column += GROUP_SIZE) {
        float sum = 0.0f, total = 0.0f;
        ROLLED
        for (int key = block * KEY_BLOCK; key < end; key += FETCHED) {
            WITH_ELEMENT_BYTES(values.format, fetch_column, values, key, 1, first_column + column,
                               terms, 1);
            UNROLLED_BY_4
            for (int i = 0; i < (int)lesser(FETCHED, end - key); i++) {
                sum = add_if_seen(memory->weights[key + i], widen_packed(values.format, terms[i]),
                                  sum);
                total += memory->weights[key + i];
            }
        }
        memory->sums[block][column] = sum;
        if (column == 0)
            memory->totals[block] = total;
    }
}

/* Joins a step's blocks to the running sums. Returns the new softmax to the threads that own a
 * column of them. */
MATH_FUNCTION struct softmax join_step(LOCAL struct row_memory *memory, int thread,
                                       struct step_rows values, struct softmax before,
                                       GLOBAL float *out)
{
    struct softmax after = before;
    int64_t first = 0;
    do {
        sum_step(memory, thread, values, first);
        group_barrier();
        ROLLED
        for (int column = thread; column < lesser(STEP_COLUMNS, values.format.length - first);
             column += GROUP_SIZE) {
            float sum = out[first + column];
            after = before;
            ROLLED
            for (int block = 0; block * KEY_BLOCK < values.count; block++) {
                after = join_block(after, memory->peaks[block], memory->totals[block]);
                sum = v_fma(memory->sums[block][column], after.latest, sum * after.earlier);
            }
            out[first + column] = sum;
        }
        group_barrier();
        first += STEP_COLUMNS;
    } while (first < values.format.length);
    return after;
}

MATH_FUNCTION void attend_by_row(const struct attention *all, int64_t number, int thread,
                                 LOCAL struct row_memory *memory)
{
    const struct attention_layout *layout = &all->layout;
    const int64_t row = take_digit(&number, layout->queries * (layout->heads / layout->key_heads));
    const struct head head = head_at(all, number, false);
    const struct query query = query_at(&head, row);
    GLOBAL float *out = head.out + query.place * layout->value_size;
    /* A column always has the same thread, so the output needs no fence. */
    const int owners = GROUP_SIZE < STEP_COLUMNS ? GROUP_SIZE : STEP_COLUMNS;
    const int64_t own_end = thread < owners ? layout->value_size : 0;
    ROLLED
    for (int64_t column = thread; column < own_end; column += owners)
        out[column] = 0.0f;

    struct softmax softmax = empty_softmax();
    int64_t next = query.first / KEY_BLOCK * KEY_BLOCK;
    do {
        int64_t first;
        do {
            first = next;
            next += STEP_KEYS;
        } while (!start_step(memory, thread, &head, query, first) && next < query.end);
        const int count = first < query.end ? (int)lesser(STEP_KEYS, query.end - first) : 1;
        score_step(memory, thread, step_rows_of(&head, head.keys, first, count),
                   head.queries + query.place * layout->key_size, head.factor);
        weigh_step(memory, thread, &head, query, first);
        softmax =
            join_step(memory, thread, step_rows_of(&head, head.values, first, count), softmax, out);
    } while (next < query.end);

    const float share = share_of(softmax.total);
    ROLLED
    for (int64_t column = thread; column < own_end; column += owners)
        out[column] = v_fma(out[column], share, 0.0f);
    if (thread == 0) {
        head.out[place_of_peak(&head, query.place)] = softmax.peak;
        head.out[place_of_peak(&head, query.place) + 1] = softmax.total;
    }
}
