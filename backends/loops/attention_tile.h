/* The two products of a tile of attention on a GPU: the dot products of its pairs, and the sums of
 * rows by the pairs' weights.
 *
 * A group owns OWN_ROWS rows of the output, queries' or keys', and pairs them with one block of the
 * other kind at a time. Both factors pass through local memory a slice at a time. A thread keeps a
 * patch of 4 x 4 chains in registers: 4 own rows, by 4 other rows or 4 columns. A patch's rows and
 * columns are a quarter of the tile apart, so that neighbouring threads touch neighbouring
 * addresses. The running sums stay in the output, where an element always has the same thread. */

enum {
    OWN_ROWS = ATTENTION_TILE_ROWS(GROUP_SIZE),
    DOWN = OWN_ROWS / 4,                  /* the patches along the own rows */
    ACROSS = KEY_BLOCK / 4,               /* and along the other rows, or the columns */
    PATCHES = DOWN * ACROSS / GROUP_SIZE, /* of a thread; over 1 only in groups of under 16 */
    SLICE = ATTENTION_TILE_SLICE(GROUP_SIZE)
};

struct __attribute__((aligned(16))) four {
    float at[4];
};

/* across[j].at[i] is of own row `down + i * DOWN`, and of other row or column `across + j *
 * ACROSS`. */
struct patch {
    struct four across[4];
};

/* A spare four in each line of `pairs` and `panel` spreads a column over the banks. */
struct tile_memory {
    struct four pairs[KEY_BLOCK * (DOWN + 1)]; /* by other row; at first, a panel of own rows */
    struct four panel[SLICE * (ACROSS + 1)];
    int64_t own[KEY_BLOCK], others[KEY_BLOCK]; /* the rows' places; the last one is repeated */
    struct query queries[KEY_BLOCK];
    int64_t first_key;                         /* of the pairs */
    float peaks[KEY_BLOCK], totals[KEY_BLOCK]; /* of the queries */
    float earlier[OWN_ROWS], latest[OWN_ROWS]; /* the factors that join a block to the sums */
    float of_block[KEY_BLOCK];                 /* each query's peak, or its expected slope */
    int is_read[KEY_BLOCK];
    struct poll poll;
    int zero;
};

/* A thread's view of its group's tile. */
struct tile {
    LOCAL struct tile_memory *memory;
    int thread, down, across; /* of its first patch; further ones are GROUP_SIZE further across */
    bool owns_keys;
    int own_count, other_count;
};

MATH_FUNCTION struct tile tile_of(LOCAL struct tile_memory *memory, int thread, bool owns_keys,
                                  int64_t rows_left)
{
    if (thread == 0)
        memory->zero = 0;
    const struct tile tile = {memory,
                              thread,
                              thread / ACROSS,
                              thread % ACROSS,
                              owns_keys,
                              (int)lesser(rows_left, OWN_ROWS),
                              0};
    return tile;
}

/* The same tile, by way of a zero that a compiler cannot know. A loop that starts with this keeps
 * its many offsets from being computed ahead of it, where they would spill. */
MATH_FUNCTION struct tile afresh(struct tile tile)
{
    tile.thread = (tile.thread + tile.memory->zero) & (GROUP_SIZE - 1);
    tile.down = tile.thread / ACROSS;
    tile.across = tile.thread % ACROSS;
    return tile;
}

/* The other row or the column that is number `j` of patch `p`. */
MATH_FUNCTION int across_at(struct tile tile, int p, int j)
{
    return tile.across + p * GROUP_SIZE + j * ACROSS;
}

/* The four own rows' pairs with one other row. */
MATH_FUNCTION LOCAL struct four *pairs_at(struct tile tile, int p, int j)
{
    return &tile.memory->pairs[across_at(tile, p, j) * (DOWN + 1) + tile.down];
}

/* Element `i` of a line of `fours`, whose neighbours lie in different fours. */
MATH_FUNCTION float dealt_at(const LOCAL struct four *line, int fours, int i)
{
    return line[i % fours].at[i / fours];
}

/* Lists `count` keys or queries from `first` on, as the own rows or the others. */
MATH_FUNCTION void list_rows(struct tile tile, const struct head *head, bool are_own, int64_t first,
                             int count)
{
    LOCAL int64_t *places = are_own ? tile.memory->own : tile.memory->others;
    ROLLED
    for (int i = tile.thread; i < KEY_BLOCK; i += GROUP_SIZE) {
        const int64_t row = first + (i < count ? i : count - 1);
        if (are_own == tile.owns_keys) {
            places[i] = place_of_key(head, row);
            continue;
        }
        const struct query query = query_at(head, row);
        places[i] = query.place;
        tile.memory->queries[i].first = query.first;
        tile.memory->queries[i].end = i < count ? query.end : query.first;
        tile.memory->queries[i].mask_offset = query.mask_offset;
    }
    group_barrier();
}

/* Sets bit 4 j + i of a patch's `seen` if that pair counts. Returns whether any in the tile does.
 */
MATH_FUNCTION bool find_seen(struct tile tile, const struct head *head, int64_t first_key,
                             int *seen)
{
    const int query_step = tile.owns_keys ? ACROSS : DOWN,
              key_step = tile.owns_keys ? DOWN : ACROSS;
    const int query_shift = tile.owns_keys ? 4 : 1, key_shift = tile.owns_keys ? 1 : 4;
    int any = 0;
    if (tile.thread == 0)
        tile.memory->first_key = first_key;
    UNROLLED
    for (int p = 0; p < PATCHES; p++) {
        const int across = across_at(tile, p, 0), own_key = tile.owns_keys ? tile.down : across;
        const LOCAL struct query *listed =
            tile.memory->queries + (tile.owns_keys ? across : tile.down);
        seen[p] = 0;
        ROLLED
        for (int a = 0; a < 4; a++, listed += query_step) {
            const struct query query = {0, listed->first, listed->end, listed->mask_offset};
            const int64_t key = first_key + own_key;
            int bits = 0;
            if (!head->layout->items_per_mask && query.first <= key &&
                key + 3 * key_step < query.end) {
                bits = tile.owns_keys ? 0xf : 0x1111;
            } else {
                ROLLED
                for (int b = 0; b < 4; b++)
                    bits |= (int)sees(head, query, key + b * key_step) << b * key_shift;
            }
            seen[p] |= bits << a * query_shift;
        }
        any |= seen[p];
    }
    return any_in_group(&tile.memory->poll, tile.thread, any);
}

/* A panel has SLICE lines of `fours`. For dot products, a line is one column of all the rows. For
 * weighted sums, it is one row, in 4 * ACROSS columns. */
struct panel {
    LOCAL struct four *lines;
    int fours;
    bool has_rows_as_lines;
};

/* The line of a panel, and the four in it, that is number `n` in the order of loading. Neighbouring
 * threads read neighbouring columns. */
MATH_FUNCTION int line_at(struct panel panel, int n)
{
    return panel.has_rows_as_lines ? n / ACROSS : n % SLICE;
}

MATH_FUNCTION int four_at(struct panel panel, int n)
{
    return panel.has_rows_as_lines ? n % ACROSS : n / SLICE;
}

MATH_FUNCTION LOCAL struct four *slot_at(struct panel panel, int n)
{
    return &panel.lines[line_at(panel, n) * (panel.fours + 1) + four_at(panel, n)];
}

/* A thread's part of a panel, on its way from global memory. */
struct fetched {
    struct four fours[SLICE * ACROSS / GROUP_SIZE];
};

MATH_FUNCTION void load_part(int bytes, struct panel panel, int thread, struct rows rows,
                             const LOCAL int64_t *places, int64_t first_column,
                             struct fetched *part)
{
    const int columns = (int)lesser(4 * ACROSS, rows.format.length - first_column);
    UNROLLED
    for (int done = 0; done < SLICE * panel.fours; done += GROUP_SIZE) {
        const int n = done + thread, line = line_at(panel, n);
        UNROLLED
        for (int i = 0; i < 4; i++) {
            const int along = four_at(panel, n) + i * panel.fours;
            const int at = panel.has_rows_as_lines ? along : line;
            const struct stored_column column =
                stored_column_at(bytes, rows.format, first_column + at);
            const GLOBAL stored_byte *row =
                rows.memory + places[panel.has_rows_as_lines ? line : along] * rows.format.bytes;
            part->fours[done / GROUP_SIZE].at[i] =
                at < columns ? load_packed(bytes, rows.format, column, row + column.offset) : 0.0f;
        }
    }
}

/* Starts the loads of a panel from these rows, from `first_column` on. */
MATH_FUNCTION void fetch_part(struct panel panel, int thread, struct rows rows,
                              const LOCAL int64_t *places, int64_t first_column,
                              struct fetched *part)
{
    WITH_ELEMENT_BYTES(rows.format, load_part, panel, thread, rows, places, first_column, part);
}

/* Only rows of float32 have a factor. */
MATH_FUNCTION void store_part(struct panel panel, int thread, struct rows rows,
                              const struct fetched *part)
{
    UNROLLED
    for (int done = 0; done < SLICE * panel.fours; done += GROUP_SIZE) {
        struct four x = part->fours[done / GROUP_SIZE];
        UNROLLED
        for (int i = 0; i < 4; i++)
            x.at[i] = rows.format.type == ROWS_OF_FLOAT32 ? x.at[i] * rows.factor : x.at[i];
        if (SLICE * panel.fours >= GROUP_SIZE || thread < SLICE * panel.fours)
            *slot_at(panel, done + thread) = x;
    }
    if (rows.format.type == ROWS_OF_FLOAT32)
        return;
    ROLLED
    for (int n = thread; n < SLICE * panel.fours; n += GROUP_SIZE) {
        struct four x = *slot_at(panel, n);
        UNROLLED
        for (int i = 0; i < 4; i++)
            x.at[i] = widen_packed(rows.format, x.at[i]);
        *slot_at(panel, n) = x;
    }
}

MATH_FUNCTION float chain_one(float own, float other, float sum, bool may_be_hidden)
{
    return may_be_hidden ? add_if_seen(own, other, sum) : v_fma(own, other, sum);
}

/* These terms are written out, since llvmpipe counts the iterations of loops. */
MATH_FUNCTION void chain_four(const struct four *own, float other, struct four *sums,
                              bool may_be_hidden)
{
    sums->at[0] = chain_one(own->at[0], other, sums->at[0], may_be_hidden);
    sums->at[1] = chain_one(own->at[1], other, sums->at[1], may_be_hidden);
    sums->at[2] = chain_one(own->at[2], other, sums->at[2], may_be_hidden);
    sums->at[3] = chain_one(own->at[3], other, sums->at[3], may_be_hidden);
}

/* Goes on with the chains through `count` lines of the panel, and of `pairs` from `first` on. */
MATH_FUNCTION void add_lines(struct tile tile, int first, int count, bool may_be_hidden,
                             struct patch *sums)
{
    UNROLLED
    for (int p = 0; p < PATCHES; p++) {
        UNROLLED_BY_4
        for (int line = 0; line < count; line++) {
            const struct four own = tile.memory->pairs[(first + line) * (DOWN + 1) + tile.down];
            const struct four other =
                tile.memory->panel[line * (ACROSS + 1) + across_at(tile, p, 0)];
            chain_four(&own, other.at[0], &sums[p].across[0], may_be_hidden);
            chain_four(&own, other.at[1], &sums[p].across[1], may_be_hidden);
            chain_four(&own, other.at[2], &sums[p].across[2], may_be_hidden);
            chain_four(&own, other.at[3], &sums[p].across[3], may_be_hidden);
        }
    }
}

MATH_FUNCTION void clear_patches(struct patch *sums)
{
    UNROLLED
    for (int i = 0; i < 16 * PATCHES; i++)
        sums[i / 16].across[i / 4 % 4].at[i % 4] = 0.0f;
}

/* The dot product of each pair. The own rows are float32. This overwrites `pairs`. */
MATH_FUNCTION void multiply_tile_pairs(struct tile tile, struct rows own, struct rows others,
                                       struct patch *products)
{
    const struct panel own_panel = {tile.memory->pairs, DOWN, false};
    const struct panel other_panel = {tile.memory->panel, ACROSS, false};
    clear_patches(products);
    int64_t first = 0;
    do {
        struct fetched own_part, other_part;
        fetch_part(own_panel, tile.thread, own, tile.memory->own, first, &own_part);
        fetch_part(other_panel, tile.thread, others, tile.memory->others, first, &other_part);
        store_part(own_panel, tile.thread, own, &own_part);
        store_part(other_panel, tile.thread, others, &other_part);
        group_barrier();
        add_lines(tile, 0, (int)lesser(SLICE, own.format.length - first), false, products);
        group_barrier();
        first += SLICE;
    } while (first < own.format.length);
}

/* Joins a block's sums to the running ones, in the columns from `first` on. All the loads come
 * first, since none could pass a store. */
MATH_FUNCTION void join_patches(struct tile tile, struct patch *sums, GLOBAL float *out,
                                int64_t length, int64_t first)
{
    const int columns = (int)lesser(4 * ACROSS, length - first);
    UNROLLED
    for (int n = 0; n < 8; n++) {
        const int i = n % 4, row = tile.down + i * DOWN, end = row < tile.own_count ? columns : 0;
        const float earlier = tile.memory->earlier[row], latest = tile.memory->latest[row];
        GLOBAL float *to = out + tile.memory->own[row] * length + first;
        UNROLLED
        for (int j = 0; j < 4 * PATCHES; j++) {
            const int column = across_at(tile, j / 4, j % 4);
            float *sum = &sums[j / 4].across[j % 4].at[i];
            if (n < 4)
                *sum = v_fma(*sum, latest, (column < end ? to[column] : 0.0f) * earlier);
            else if (column < end)
                to[column] = *sum;
        }
    }
}

/* Adds up the other rows by the weights in `pairs`, and joins that to the running sums. */
MATH_FUNCTION void add_weighted_rows(struct tile tile, struct rows others, GLOBAL float *out)
{
    const struct panel panel = {tile.memory->panel, ACROSS, true};
    int64_t column = 0;
    do {
        struct patch sums[PATCHES];
        clear_patches(sums);
        int first = 0;
        do {
            struct fetched part;
            fetch_part(panel, tile.thread, others, tile.memory->others + first, column, &part);
            store_part(panel, tile.thread, others, &part);
            group_barrier();
            add_lines(tile, first, (int)lesser(SLICE, tile.other_count - first), true, sums);
            group_barrier();
            first += SLICE;
        } while (first < tile.other_count);
        join_patches(tile, sums, out, others.format.length, column);
        column += 4 * ACROSS;
    } while (column < others.format.length);
}

/* Clears the running sums, or multiplies them by `latest`. Adding +0 gives a sum of zero one sign,
 * whichever zero terms were skipped. */
MATH_FUNCTION void rescale_sums(struct tile tile, GLOBAL float *out, int64_t length, bool clears)
{
    ROLLED
    for (int row = tile.down; row < tile.own_count; row += DOWN) {
        GLOBAL float *to = out + tile.memory->own[row] * length;
        ROLLED
        for (int64_t column = tile.across; column < length; column += ACROSS / PATCHES)
            to[column] = clears ? 0.0f : v_fma(to[column], tile.memory->latest[row], 0.0f);
    }
}
