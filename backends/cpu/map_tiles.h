/* A chain runs a tile at a time, each step as its primitive's loop, so that intermediate results
 * stay in the first-level cache and nothing is compiled at run time. Part of kernels.c. */
#ifndef EG_CPU_MAP_TILES_H
#define EG_CPU_MAP_TILES_H

#include "kernels.h"
#include "loops/cursor.h"
#include "loops/sum.h"
#include "map_loops.h"

#include <stdalign.h>

enum { SLOTS = MAP_STEPS + MAP_STRETCHED_INPUTS };

/* Room for a tile. What follows it takes the overhang of a vector store. */
struct slot {
    alignas(64) float at[MAP_TILE + 16];
};

struct tiling {
    const struct map *map;

    /* Each value in the tile in hand: an array, or NULL and a constant. */
    const float *arrays[MAP_VALUES];
    float constants[MAP_VALUES];

    /* Where a result goes, unless straight to its array; or where a broadcast input is spread. */
    float *scratch[MAP_VALUES];
    struct cursor cursors[MAP_INPUTS];
    bool has_streams;
};

static bool is_streamed(const struct map *map, int step)
{
    bool replaces_input = false;
    for (int input = 0; input < map->chain.input_count; input++)
        replaces_input |= map->in[input] == map->out[step];
    /* One long function does better to overlap its stores with its arithmetic. */
    bool is_lone_function = map->chain.step_count == 1 && map_op_cost(map->chain.steps[0].op) > 1;
    return map->layout.count >= STREAMED_ELEMENTS && !replaces_input && !is_lone_function;
}

/* A slot is free again after the last step that reads it. */
static void assign_slots(struct tiling *tiling, struct slot *slots)
{
    const struct chain *chain = &tiling->map->chain;
    float *idle[SLOTS];
    int idle_count = 0, last_readers[MAP_VALUES];
    for (int input = 0; input < chain->input_count; input++)
        tiling->scratch[input] = is_stretched(chain, input) ? slots++->at : NULL;
    for (int i = 0; i < chain->step_count; i++)
        last_readers[chain->steps[i].operands[0]] = last_readers[chain->steps[i].operands[1]] = i;

    for (int i = 0; i < chain->step_count; i++) {
        const struct map_step *step = &chain->steps[i];
        for (int which = 0; which < MAX_OPERANDS; which++) {
            int value = step->operands[which];
            if (value >= FIRST_RESULT && last_readers[value] == i && tiling->scratch[value]) {
                idle[idle_count++] = tiling->scratch[value];
                last_readers[value] = -1;
            }
        }
        bool streams = step->fate & STORED && is_streamed(tiling->map, i);
        tiling->has_streams |= streams;
        tiling->scratch[FIRST_RESULT + i] = step->fate & STORED && !streams ? NULL
                                            : idle_count > 0                ? idle[--idle_count]
                                                                            : slots++->at;
    }
}

/* Runs shorter than a vector, as far as they follow one another. Returns how many elements. */
static int64_t spread_short_runs(const struct stretch *stretch, struct cursor *cursor,
                                 const float *in, int64_t count, float *to)
{
    const int64_t size = stretch->sizes[0], runs = lesser(cursor->runs_ahead, count / size);
    if (stretch->first_moves) {
        vfloat pattern = load_up_to(in + cursor->offset - size, size, 0.0f);
        for (int64_t i = 0; i < runs; i++)
            v_store(to + i * size, pattern);
    } else {
        for (int64_t i = 0; i < runs; i++)
            v_store(to + i * size, v_splat(in[cursor->offset + 1 + i]));
        cursor->offset += runs;
    }
    cursor->runs_ahead -= runs;
    return runs * size;
}

static void spread_runs(const struct stretch *stretch, struct cursor *at, const float *in,
                        int64_t position, int64_t count, float *to)
{
    struct cursor cursor = *at;
    for (int64_t done = 0; done < count;) {
        if (cursor.run == 0)
            cursor = cursor_next_run(stretch, cursor, position + done);
        int64_t length = lesser(cursor.run, count - done);
        const float *from = in + cursor.offset;
        for (int64_t i = 0; i < length; i += LANES)
            v_store(to + done + i,
                    stretch->first_moves ? load_up_to(from + i, length - i, 0.0f) : v_splat(*from));
        cursor = cursor_advance(stretch, cursor, length);
        done += length;
        if (stretch->sizes[0] <= LANES && cursor.run == 0 && cursor.runs_ahead > 1)
            done += spread_short_runs(stretch, &cursor, in, count - done, to + done);
    }
    *at = cursor;
}

static void load_stretched(struct tiling *tiling, int input, int64_t position, int64_t count)
{
    const struct stretch *stretch = &tiling->map->stretches[input];
    const float *in = tiling->map->in[input];
    struct cursor *cursor = &tiling->cursors[input];
    if (cursor->run == 0)
        *cursor = cursor_next_run(stretch, *cursor, position);
    if (cursor->run < count) {
        spread_runs(stretch, cursor, in, position, count, tiling->scratch[input]);
        tiling->arrays[input] = tiling->scratch[input];
        return;
    }
    tiling->arrays[input] = stretch->first_moves ? in + cursor->offset : NULL;
    tiling->constants[input] = in[cursor->offset];
    *cursor = cursor_advance(stretch, *cursor, count);
}

static void run_step(const struct tiling *tiling, const struct map_step *step, float *out,
                     int64_t count)
{
    const uint8_t *operands = step->operands;
    const float *a = tiling->arrays[operands[0]], *b = tiling->arrays[operands[1]];
    if (!a && !b && step->op != MAP_COPY) {
        map_copy(NULL, NULL, tiling->constants[operands[0]], out, count);
        a = out;
    }
    map_loops[step->op](a, b, a && b ? 0 : tiling->constants[operands[a != NULL]], out, count);
}

/* A tile with a sum is one block of a row, or several whole rows. */
static void sum_tile(const struct map *map, const float *tile, int64_t position, int64_t count)
{
    int64_t blocks = divide_up(map->row_length, map->block), row = position / map->row_length;
    float *sums =
        (float *)map->sums + row * blocks + (position - row * map->row_length) / map->block;
    for (int64_t done = 0; done < count; done += map->row_length)
        *sums++ = sum_row(tile + done, lesser(map->row_length, count));
}

static void stream_tile(const float *tile, float *out, int64_t count)
{
    int64_t done = 0;
    for (; done < count && !v_can_stream(out + done); done++)
        out[done] = tile[done];
    for (; done < count; done += LANES)
        store_or_stream(out + done, v_load(tile + done), count - done, true);
}

static void run_tile(struct tiling *tiling, int64_t position, int64_t count)
{
    const struct map *map = tiling->map;
    for (int input = 0; input < map->chain.input_count; input++) {
        if (is_stretched(&map->chain, input))
            load_stretched(tiling, input, position, count);
        else
            tiling->arrays[input] = (const float *)map->in[input] + position;
    }
    for (int i = 0; i < map->chain.step_count; i++) {
        const struct map_step *step = &map->chain.steps[i];
        float *out = tiling->scratch[FIRST_RESULT + i];
        out = out ? out : (float *)map->out[i] + position;
        run_step(tiling, step, out, count);
        tiling->arrays[FIRST_RESULT + i] = out;
        if (step->fate & STORED && tiling->scratch[FIRST_RESULT + i])
            stream_tile(out, (float *)map->out[i] + position, count);
        if (step->fate & SUMMED)
            sum_tile(map, out, position, count);
    }
}

/* The first position from this one on where a tile may begin. */
static int64_t align_to_block(const struct map *map, int64_t position)
{
    if (!map->sums)
        return position;
    int64_t column = position % map->row_length;
    return position - column + lesser(divide_up(column, map->block) * map->block, map->row_length);
}

static int64_t tile_length(const struct tiling *tiling, int64_t position)
{
    const struct map *map = tiling->map;
    if (!map->sums)
        return map->chain.step_count == 1 && !map->chain.stretched && !tiling->has_streams
                   ? INT64_MAX
                   : MAP_TILE;
    if (map->row_length <= map->block)
        return MAP_TILE - MAP_TILE % map->row_length;
    return lesser(map->block, map->row_length - position % map->row_length);
}

static void run_map(const struct map *map, int64_t begin, int64_t end)
{
    begin = align_to_block(map, begin);
    end = align_to_block(map, end);
    struct slot slots[SLOTS];
    struct tiling tiling;
    tiling.map = map;
    tiling.has_streams = false;
    assign_slots(&tiling, slots);
    for (int i = 0; i < map->chain.constant_count; i++) {
        tiling.arrays[FIRST_CONSTANT + i] = NULL;
        tiling.constants[FIRST_CONSTANT + i] = map->layout.constants[i];
    }
    for (int input = 0; input < map->chain.input_count; input++)
        if (is_stretched(&map->chain, input))
            tiling.cursors[input] = cursor_at(&map->stretches[input], begin);

    for (int64_t position = begin, count; position < end; position += count) {
        count = lesser(tile_length(&tiling, position), end - position);
        run_tile(&tiling, position, count);
    }
    if (tiling.has_streams)
        v_finish_streams();
}

#endif
