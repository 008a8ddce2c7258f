/* Choosing a GPU-shaped kernel for attention, and counting its groups and its loops. */
#include "attention.h"

#include "loops/attention_grid.h"

#include <sys/param.h>

static int64_t rows_of_head(const struct attention_layout *layout)
{
    return layout->queries * (layout->heads / layout->key_heads);
}

/* A group for each row reads the keys once for each, but a tile would leave most threads idle. */
int attention_variant(const struct command *command)
{
    enum { FEW_ROWS = 16 };
    const struct attention_layout *layout = &command->attention;
    const bool has_few = layout->queries == 1 || rows_of_head(layout) <= FEW_ROWS;
    return command->kind == COMMAND_ATTEND && has_few ? ATTENTION_BY_ROWS : ATTENTION_BY_TILES;
}

int64_t count_attention_groups(const struct command *command, int group_size)
{
    const struct attention_layout *layout = &command->attention;
    const int64_t keys = command->kind == COMMAND_ATTEND ? 0 : layout->keys;
    const int each =
        attention_variant(command) == ATTENTION_BY_ROWS ? 1 : ATTENTION_TILE_ROWS(group_size);
    return layout->items * layout->key_heads *
           (divide_up(rows_of_head(layout), each) + divide_up(keys, each));
}

/* These two bound the iterations of a thread's loops for one step or block, were none unrolled.
 * A loop's last test counts as an iteration. */
static int64_t iterations_by_rows(const struct attention_layout *layout, int group_size)
{
    const int64_t turns = divide_up(KEY_BLOCK, group_size), slice = MIN(group_size, 16);
    const int64_t for_slice = MIN(turns, 4) * 35 + turns * (slice + 2) + 3;
    const int64_t columns = divide_up(layout->value_size, MIN(group_size, KEY_BLOCK));
    return 110 + 3 * turns + divide_up(layout->key_size, slice) * for_slice + columns * 230;
}

static int64_t iterations_by_tiles(const struct command *command, int group_size)
{
    const struct attention_layout *layout = &command->attention;
    const int64_t turns = divide_up(KEY_BLOCK, group_size), patches = divide_up(16, group_size);
    const int64_t slice = ATTENTION_TILE_SLICE(group_size);
    const int64_t for_panel = 19 * slice * 16 / group_size + 3;
    const int64_t for_dots = 2 * for_panel + patches * (slice + 2) + 2;
    const int64_t for_sums = KEY_BLOCK / slice * (for_dots - for_panel) + 50 * patches + 20;
    const int64_t of_keys = divide_up(layout->key_size, slice) * for_dots;
    const int64_t value_slices = divide_up(layout->value_size, slice);
    const int64_t value_sums = divide_up(layout->value_size, KEY_BLOCK) * for_sums;
    const int64_t for_pairs =
        50 + 2 * turns + (layout->mask_form & MASK_IS_BIAS ? 197 : 173) * patches;
    if (command->kind == COMMAND_ATTEND)
        return for_pairs + 134 * divide_up(4, group_size) + of_keys + value_sums;
    return for_pairs + of_keys + value_slices * (2 * for_dots + turns * (slice + 2)) +
           divide_up(layout->key_size, KEY_BLOCK) * for_sums + value_sums;
}

struct attention_reach attention_reach(const struct command *command, int group_size,
                                       int64_t iterations)
{
    const struct attention_layout *layout = &command->attention;
    const bool by_rows = attention_variant(command) == ATTENTION_BY_ROWS;
    const int64_t own = by_rows ? 1 : ATTENTION_TILE_ROWS(group_size);
    /* A window's first block may start before it. */
    const int64_t span = layout->end_seen - layout->first_seen + own;
    const int64_t keys = MIN(layout->keys, span + KEY_BLOCK);
    const int64_t rows =
        MIN(rows_of_head(layout), span * (layout->heads / layout->key_heads) + QUERY_BLOCK);

    /* The output is cleared first, and scaled last. */
    const int64_t columns = divide_up(layout->key_size + layout->value_size, MIN(group_size, 16));
    const int64_t left = MAX(0, iterations - 8 * columns - 200);
    if (by_rows)
        return (struct attention_reach){keys, left / iterations_by_rows(layout, group_size) *
                                                  MAX(group_size, KEY_BLOCK)};
    const int64_t blocks = left / iterations_by_tiles(command, group_size);
    if (command->kind == COMMAND_ATTEND || keys * QUERY_BLOCK >= rows * KEY_BLOCK)
        return (struct attention_reach){keys, blocks * KEY_BLOCK};
    return (struct attention_reach){rows, blocks * QUERY_BLOCK};
}
