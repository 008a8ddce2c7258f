/* How a chain is cut into tiles, and where its values lie. Part of kernels.c. */
#ifndef EG_CPU_TILING_H
#define EG_CPU_TILING_H

#include "kernels.h"
#include "loops/cursor.h"

/* Room for a tile. What follows it takes the overhang of a vector store. */
enum {
    SLOTS = MAP_STEPS + MAP_STRETCHED_INPUTS,
    OVERHANG = 16,
    ROOM = SLOTS * (MAP_TILE + OVERHANG)
};

/* How a value lies over a tile of whole rows. */
enum spacing { DENSE, SAME_ROW, ONE_A_ROW };

struct tiling {
    const struct map *map;
    float *in[MAP_INPUTS], *out[MAP_STEPS], *sums; /* the map's, which strips may move */
    uint32_t reread_steps; /* a bit for each result that must not bypass the cache */

    /* Each value in the tile in hand: an array, or NULL and a constant. */
    const float *arrays[MAP_VALUES];
    float constants[MAP_VALUES];
    uint8_t spacings[MAP_VALUES];

    /* Where a result goes, unless straight to its array; or where a broadcast input is spread. */
    float *scratch[MAP_VALUES];
    struct cursor cursors[MAP_INPUTS];
    bool has_streams;
    uint32_t added_products, summed_products; /* a bit for each step of product_steps.h */

    /* Where the next sum goes, where in its row the next tile begins, and how many sums a row has.
     */
    float *next_sum;
    int64_t column, row_sums;

    int64_t width;      /* of a row, if every tile is whole rows; else 0 */
    int64_t whole_rows; /* as many as fit a tile, in elements */
};

static bool is_streamed(const struct tiling *tiling, int step)
{
    const struct map *map = tiling->map;
    if (map->layout.count < STREAMED_ELEMENTS || tiling->reread_steps >> step & 1)
        return false;
    for (int input = 0; input < map->chain.input_count; input++)
        if (map->in[input] == map->out[step])
            return false;
    /* One long function does better to overlap its stores with its arithmetic. */
    return map->chain.step_count > 1 || map_op_cost(map->chain.steps[0].op) == 1;
}

/* Numbers each step's slot, or gives -1, and returns how many there are. A slot is free again after
 * the last step that reads it. */
static int number_slots(struct tiling *tiling, int *slots)
{
    const struct chain *chain = &tiling->map->chain;
    int idle[SLOTS], idle_count = 0, slot_count = 0, last_readers[MAP_VALUES];
    for (int i = 0; i < chain->step_count; i++)
        last_readers[chain->steps[i].operands[0]] = last_readers[chain->steps[i].operands[1]] = i;

    for (int i = 0; i < chain->step_count; i++) {
        const struct map_step *step = &chain->steps[i];
        for (int which = 0; which < MAX_OPERANDS; which++) {
            int value = step->operands[which];
            if (value >= FIRST_RESULT && last_readers[value] == i &&
                slots[value - FIRST_RESULT] >= 0) {
                idle[idle_count++] = slots[value - FIRST_RESULT];
                last_readers[value] = -1;
            }
        }
        bool streams = step->fate & STORED && is_streamed(tiling, i);
        tiling->has_streams |= streams;
        slots[i] = step->fate & STORED && !streams ? -1
                   : idle_count > 0                ? idle[--idle_count]
                                                   : slot_count++;
    }
    return slot_count;
}

/* The length of the rows along which every broadcast input is dense or fixed, and any sum runs; or
 * 0. Shorter rows than these would cost more in calls than spreading does. */
static int64_t find_width(const struct map *map)
{
    enum { NARROWEST = 32 };
    int64_t width = map->sums ? map->row_length : 0;
    for (int input = 0; map->chain.stretched >> input; input++) {
        const struct stretch *stretch = &map->stretches[input];
        if (!is_stretched(&map->chain, input) || stretch->rank == 1)
            continue;
        if (stretch->rank > 2 || stretch->sizes[0] < NARROWEST ||
            (width && stretch->sizes[0] != width))
            return 0;
        width = stretch->sizes[0];
    }
    return width;
}

/* Tiles are whole rows where they can be, and then no broadcast input needs a slot. */
static void share_room(struct tiling *tiling, float *room, int64_t begin, int64_t end)
{
    const struct chain *chain = &tiling->map->chain;
    int slots[MAP_STEPS];
    const int slot_count = number_slots(tiling, slots);
    int64_t size = LARGEST_TILE, width = find_width(tiling->map);
    while (slot_count * (size + OVERHANG) > ROOM)
        size /= 2;
    if (width > 0 && width <= size && begin % width == 0 && end % width == 0) {
        tiling->width = width;
        tiling->whole_rows = size - size % width;
    } else {
        size = MAP_TILE;
        for (int input = 0, used = slot_count; input < chain->input_count; input++)
            if (is_stretched(chain, input))
                tiling->scratch[input] = room + used++ * (size + OVERHANG);
    }
    for (int i = 0; i < chain->step_count; i++)
        tiling->scratch[FIRST_RESULT + i] =
            slots[i] < 0 ? NULL : room + slots[i] * (size + OVERHANG);
}

static void find_product_steps(struct tiling *tiling)
{
    const struct chain *chain = &tiling->map->chain;
    uint8_t reads[MAP_VALUES] = {0};
    tiling->added_products = tiling->summed_products = 0;
    for (int i = chain->step_count; i-- > 0;) {
        const struct map_step *step = &chain->steps[i];
        const int result = FIRST_RESULT + i;
        reads[step->operands[0]]++;
        reads[step->operands[1]]++;
        if (step->op != MAP_MUL && step->op != MAP_WEIGH)
            continue;
        if (step->fate == SUMMED && reads[result] == 0)
            tiling->summed_products |= UINT32_C(1) << i;
        if (!step->fate && reads[result] == 1 && step[1].op == MAP_ADD &&
            (step[1].operands[0] == result || step[1].operands[1] == result))
            tiling->added_products |= UINT32_C(1) << i;
    }
}

static void begin_tiling(struct tiling *tiling, const struct map *map, uint32_t reread_steps)
{
    tiling->map = map;
    tiling->reread_steps = reread_steps;
    tiling->has_streams = false;
    tiling->sums = map->sums;
    tiling->width = 0;
    tiling->whole_rows = map->sums ? MAP_TILE - MAP_TILE % map->row_length : 0;
    tiling->row_sums = map->sums ? divide_up(map->row_length, map->block) : 0;
    find_product_steps(tiling);
    memset(tiling->spacings, DENSE, sizeof tiling->spacings);
    for (int input = 0; input < map->chain.input_count; input++) {
        tiling->in[input] = map->in[input];
        tiling->constants[input] = 0;
    }
    for (int i = 0; i < map->chain.constant_count; i++) {
        tiling->arrays[FIRST_CONSTANT + i] = NULL;
        tiling->constants[FIRST_CONSTANT + i] = map->layout.constants[i];
    }
    for (int i = 0; i < map->chain.step_count; i++) {
        tiling->out[i] = map->chain.steps[i].fate & STORED ? map->out[i] : NULL;
        tiling->constants[FIRST_RESULT + i] = 0;
    }
}

#endif
