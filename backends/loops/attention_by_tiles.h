/* Attention and its gradients on a GPU, by the tiles of attention_tile.h. */

/* One own row's pair with an other row. */
MATH_FUNCTION float pair_at(struct tile tile, int row, int other)
{
    return dealt_at(&tile.memory->pairs[other * (DOWN + 1)], DOWN, row);
}

/* The number that belongs to the query of pair `j`, `i` of a patch. Reading both candidates keeps
 * their offsets constant, which spares registers. */
MATH_FUNCTION float of_query(struct tile tile, const LOCAL float *numbers, int p, int j, int i)
{
    const float of_other = numbers[across_at(tile, p, j)], of_own = numbers[tile.down + i * DOWN];
    return tile.owns_keys ? of_other : of_own;
}

/* Puts the scores in `pairs`, with -inf for the hidden ones. */
MATH_FUNCTION void put_scores(struct tile tile, const struct patch *scores, const int *seen)
{
    UNROLLED
    for (int j = 0; j < 4 * PATCHES; j++) {
        struct four x;
        UNROLLED
        for (int i = 0; i < 4; i++)
            x.at[i] =
                seen[j / 4] >> (j % 4 * 4 + i) & 1 ? scores[j / 4].across[j % 4].at[i] : -INFINITY;
        *pairs_at(tile, j / 4, j % 4) = x;
    }
}

/* Adds the bias, if there is one, to a thread's own scores in `pairs`. */
MATH_FUNCTION void add_biases(struct tile tile, const struct head *head, const int *seen)
{
    UNROLLED
    for (int p = 0; p < PATCHES; p++) {
        ROLLED
        for (int n = 0; n < (has_bias(head->layout) ? 16 : 0); n++) {
            const int own = tile.down + n % 4 * DOWN, other = across_at(tile, p, n / 4);
            const int64_t key = tile.memory->first_key + (tile.owns_keys ? own : other);
            const int64_t row = tile.memory->queries[tile.owns_keys ? other : own].mask_offset;
            if (seen[p] >> n & 1)
                pairs_at(tile, p, n / 4)->at[n % 4] +=
                    scaled_bias(head->mask[row + mask_column(head, key)]);
        }
    }
}

/* Turns a thread's own scores in `pairs` into weights below their queries' peaks, or with `shares`
 * into probabilities. */
MATH_FUNCTION void weigh_scores(struct tile tile, const int *seen, const LOCAL float *peaks,
                                const LOCAL float *shares, bool has_shares)
{
    UNROLLED
    for (int p = 0; p < PATCHES; p++) {
        ROLLED
        for (int j = 0; j < 4; j++) {
            struct four x = *pairs_at(tile, p, j);
            UNROLLED
            for (int i = 0; i < 4; i++) {
                const float weight =
                    weight_of_gap(math_gap(x.at[i], of_query(tile, peaks, p, j, i)));
                x.at[i] = weight_or_hidden(seen[p] >> (4 * j + i) & 1,
                                           has_shares ? weight * of_query(tile, shares, p, j, i)
                                                      : weight);
            }
            *pairs_at(tile, p, j) = x;
        }
    }
}

/* Turns a block's scores into weights, and joins its softmax to the running one. A row's thread is
 * always the same. */
MATH_FUNCTION void weigh_block(struct tile tile, const struct head *head,
                               const struct patch *scores, const int *seen)
{
    LOCAL struct tile_memory *memory = tile.memory;
    put_scores(tile, scores, seen);
    add_biases(tile, head, seen);
    group_barrier();
    ROLLED
    for (int row = tile.thread; row < OWN_ROWS; row += GROUP_SIZE) {
        float peak = LOWEST_PEAK;
        UNROLLED_BY_4
        for (int key = 0; key < KEY_BLOCK; key++)
            peak = v_max(pair_at(tile, row, key), peak);
        memory->of_block[row] = peak;
    }
    group_barrier();
    weigh_scores(tile, seen, memory->of_block, memory->totals, false);
    group_barrier();
    ROLLED
    for (int row = tile.thread; row < OWN_ROWS; row += GROUP_SIZE) {
        float total = 0.0f;
        UNROLLED_BY_4
        for (int key = 0; key < KEY_BLOCK; key++)
            total += pair_at(tile, row, key);
        const struct softmax before = {memory->peaks[row], memory->totals[row], 0.0f, 0.0f};
        const struct softmax after = join_block(before, memory->of_block[row], total);
        memory->peaks[row] = after.peak;
        memory->totals[row] = after.total;
        memory->earlier[row] = after.earlier;
        memory->latest[row] = after.latest;
    }
}

/* The other rows that a tile must visit, from the start of a block. There is at least one. */
struct reach {
    int64_t first, end;
};

MATH_FUNCTION struct reach reach_of(struct tile tile, const struct head *head, int64_t first)
{
    const int64_t last = first + tile.own_count - 1;
    struct reach reach;
    reach.first = tile.owns_keys ? first_row_for(head, first) / QUERY_BLOCK * QUERY_BLOCK
                                 : query_at(head, first).first / KEY_BLOCK * KEY_BLOCK;
    reach.end = tile.owns_keys ? end_row_for(head, last) : query_at(head, last).end;
    reach.end += reach.end == reach.first;
    return reach;
}

MATH_FUNCTION int64_t count_tiles(int64_t rows)
{
    return (rows + OWN_ROWS - 1) / OWN_ROWS;
}

MATH_FUNCTION void attend_by_tile(const struct attention *all, int64_t number, int thread,
                                  LOCAL struct tile_memory *memory)
{
    const struct attention_layout *layout = &all->layout;
    const int64_t tiles = count_tiles(layout->queries * (layout->heads / layout->key_heads));
    /* Later rows see more keys, so their groups start first. */
    const int64_t first_row = (tiles - 1 - take_digit(&number, tiles)) * OWN_ROWS;
    const struct head head = head_at(all, number, false);
    struct tile tile = tile_of(memory, thread, false, head.rows - first_row);
    ROLLED
    for (int row = thread; row < OWN_ROWS; row += GROUP_SIZE) {
        memory->peaks[row] = LOWEST_PEAK;
        memory->totals[row] = 0.0f;
    }
    list_rows(tile, &head, true, first_row, tile.own_count);
    rescale_sums(tile, head.out, layout->value_size, true);

    const struct reach reach = reach_of(tile, &head, first_row);
    int64_t next = reach.first;
    do {
        int seen[PATCHES];
        struct patch scores[PATCHES];
        bool sees_any;
        tile = afresh(tile);
        do {
            tile.other_count = (int)lesser(KEY_BLOCK, reach.end - next);
            list_rows(tile, &head, false, next, tile.other_count);
            sees_any = find_seen(tile, &head, next, seen);
            next += KEY_BLOCK;
        } while (!sees_any && next < reach.end);
        multiply_tile_pairs(tile, float_rows(head.queries, layout->key_size, head.factor),
                            head.keys, scores);
        weigh_block(tile, &head, scores, seen);
        add_weighted_rows(tile, head.values, head.out);
    } while (next < reach.end);

    group_barrier();
    ROLLED
    for (int row = thread; row < tile.own_count; row += GROUP_SIZE) {
        GLOBAL float *peak = head.out + place_of_peak(&head, memory->own[row]);
        peak[0] = memory->peaks[row];
        peak[1] = memory->totals[row];
        memory->latest[row] = share_of(memory->totals[row]);
    }
    group_barrier();
    rescale_sums(tile, head.out, layout->value_size, false);
}

/* Finds the listed queries' peaks, their shares (in `totals`), and the dot products of their
 * outputs and upstreams (in `of_block`). A query whose upstream is all zero then sees no key. */
MATH_FUNCTION void prepare_queries(struct tile tile, const struct head *head, bool are_new)
{
    LOCAL struct tile_memory *memory = tile.memory;
    const LOCAL int64_t *places = tile.owns_keys ? memory->others : memory->own;
    const int64_t length = are_new ? head->layout->value_size : 0;
    const int count = are_new ? KEY_BLOCK : 0;
    const struct rows results = float_rows(head->results, length, 1.0f);
    const struct rows upstream = float_rows(head->upstream, length, 1.0f);
    const struct panel of_results = {memory->pairs, ACROSS, false};
    const struct panel of_upstream = {memory->panel, ACROSS, false};
    ROLLED
    for (int query = tile.thread; query < count; query += GROUP_SIZE) {
        const GLOBAL float *peak = head->results + place_of_peak(head, places[query]);
        memory->peaks[query] = peak[0];
        memory->totals[query] = share_of(peak[1]);
        memory->of_block[query] = 0.0f;
        memory->is_read[query] = 0;
    }
    int64_t first = 0;
    do {
        struct fetched parts[2];
        fetch_part(of_results, tile.thread, results, places, first, &parts[0]);
        fetch_part(of_upstream, tile.thread, upstream, places, first, &parts[1]);
        store_part(of_results, tile.thread, results, &parts[0]);
        store_part(of_upstream, tile.thread, upstream, &parts[1]);
        group_barrier();
        ROLLED
        for (int query = tile.thread; query < count; query += GROUP_SIZE) {
            float sum = memory->of_block[query];
            int is_read = memory->is_read[query];
            UNROLLED_BY_4
            for (int line = 0; line < (int)lesser(SLICE, length - first); line++) {
                const float x = dealt_at(memory->panel + line * (ACROSS + 1), ACROSS, query);
                sum = v_fma(x, dealt_at(memory->pairs + line * (ACROSS + 1), ACROSS, query), sum);
                is_read |= x != 0.0f;
            }
            memory->of_block[query] = sum;
            memory->is_read[query] = is_read;
            if (!is_read && first + SLICE >= length)
                memory->queries[query].end = memory->queries[query].first;
        }
        group_barrier();
        first += SLICE;
    } while (first < length);
}

/* Turns a thread's own probabilities in `pairs` into the slopes of their scores. */
MATH_FUNCTION void put_slopes(struct tile tile, const struct patch *dots, const int *seen)
{
    UNROLLED
    for (int n = 0; n < 4 * PATCHES; n++) {
        const int p = n / 4, j = n % 4;
        struct four x = *pairs_at(tile, p, j);
        UNROLLED
        for (int i = 0; i < 4; i++) {
            x.at[i] = weight_or_hidden(seen[p] >> (4 * j + i) & 1,
                                       x.at[i] * (dots[p].across[j].at[i] -
                                                  of_query(tile, tile.memory->of_block, p, j, i)));
        }
        *pairs_at(tile, p, j) = x;
    }
}

/* The arrays that a group reads and writes for gradients, as wide as a key and then as a value: the
 * queries or the keys, whose dot products are the scores, and then the upstream or the values.
 * Registers have no room for these. */
struct gradient_memory {
    struct tile_memory tile;
    const GLOBAL float *own[2], *others[2];
    GLOBAL float *sums[2];
};

MATH_FUNCTION void list_arrays(LOCAL struct gradient_memory *memory, const struct head *head,
                               bool owns_keys)
{
    const GLOBAL float *keys = (const GLOBAL float *)head->keys.memory;
    const GLOBAL float *values = (const GLOBAL float *)head->values.memory;
    memory->own[0] = owns_keys ? keys : head->queries;
    memory->own[1] = owns_keys ? values : head->upstream;
    memory->others[0] = owns_keys ? head->queries : keys;
    memory->others[1] = owns_keys ? head->upstream : values;
    memory->sums[0] = owns_keys ? head->to_keys : head->out;
    memory->sums[1] = head->to_values;
}

/* Adds one block's part to the gradients of the own queries, or of the own keys and their values.
 * Loops in place of pairs of calls halve the code. */
MATH_FUNCTION void add_gradients(struct tile tile, const struct head *head, const int *seen,
                                 const LOCAL struct gradient_memory *arrays)
{
    const int64_t key_size = head->layout->key_size, value_size = head->layout->value_size;
    struct patch scores[PATCHES], dots[PATCHES];
    clear_patches(dots);
    ROLLED
    for (int i = 0; i < 2; i++) {
        const int64_t length = i == 0 ? key_size : value_size;
        const float factor = i == 0 ? head->factor : 1.0f;
        UNROLLED
        for (int p = 0; p < PATCHES; p++)
            scores[p] = dots[p];
        multiply_tile_pairs(
            tile, float_rows(arrays->own[i], length, tile.owns_keys ? 1.0f : factor),
            float_rows(arrays->others[i], length, tile.owns_keys ? factor : 1.0f), dots);
    }
    put_scores(tile, scores, seen);
    add_biases(tile, head, seen);
    weigh_scores(tile, seen, tile.memory->peaks, tile.memory->totals, true);
    int i = tile.owns_keys;
    do {
        if (i == 0)
            put_slopes(tile, dots, seen);
        add_weighted_rows(tile, float_rows(arrays->others[i], i == 0 ? key_size : value_size, 1.0f),
                          arrays->sums[i]);
        i--;
    } while (i >= 0);
}

/* A head's groups are those of its rows, and then those of its keys. */
MATH_FUNCTION void attend_gradients_by_tile(const struct attention *all, int64_t number, int thread,
                                            LOCAL struct gradient_memory *arrays)
{
    LOCAL struct tile_memory *memory = &arrays->tile;
    const struct attention_layout *layout = &all->layout;
    const int64_t row_tiles = count_tiles(layout->queries * (layout->heads / layout->key_heads));
    const int64_t own = take_digit(&number, row_tiles + count_tiles(layout->keys));
    const bool owns_keys = own >= row_tiles;
    const int64_t first = (owns_keys ? own - row_tiles : row_tiles - 1 - own) * OWN_ROWS;
    const struct head head = head_at(all, number, true);
    struct tile tile =
        tile_of(memory, thread, owns_keys, (owns_keys ? layout->keys : head.rows) - first);
    if (thread == 0)
        list_arrays(arrays, &head, owns_keys);
    ROLLED
    for (int row = thread; row < OWN_ROWS; row += GROUP_SIZE)
        memory->earlier[row] = memory->latest[row] = 1.0f;
    list_rows(tile, &head, true, first, tile.own_count);
    rescale_sums(tile, arrays->sums[0], layout->key_size, true);
    rescale_sums(tile, arrays->sums[1], owns_keys ? layout->value_size : 0, true);

    const struct reach reach = reach_of(tile, &head, first);
    const int block = owns_keys ? QUERY_BLOCK : KEY_BLOCK;
    int64_t next = reach.first;
    do {
        int seen[PATCHES];
        bool sees_any;
        do {
            tile = afresh(tile);
            tile.other_count = (int)lesser(block, reach.end - next);
            list_rows(tile, &head, false, next, tile.other_count);
            prepare_queries(tile, &head, owns_keys || next == reach.first);
            sees_any = find_seen(tile, &head, owns_keys ? first : next, seen);
            next += block;
        } while (!sees_any && next < reach.end);
        add_gradients(tile, &head, seen, arrays);
        group_barrier();
    } while (next < reach.end);

    ROLLED
    for (int row = thread; row < OWN_ROWS; row += GROUP_SIZE)
        memory->latest[row] = layout->scale;
    group_barrier();
    rescale_sums(tile, arrays->sums[0], layout->key_size, false);
}
