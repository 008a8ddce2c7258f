/* A chain runs a tile at a time, each step as its primitive's loop, so that intermediate results
 * stay in the first-level cache and nothing is compiled at run time. Part of kernels.c. */
#ifndef EG_CPU_MAP_TILES_H
#define EG_CPU_MAP_TILES_H

#include "fetcher.h"
#include "map_loops.h"
#include "product_steps.h"
#include "row_sums.h"
#include "tile_inputs.h"

#include <stdalign.h>

/* A loop takes one constant, so of two the first is written out. */
MATH_FUNCTION void run_loop(enum map_op op, const float *a, const float *b, float a_constant,
                            float b_constant, float *out, int64_t count)
{
    if (!a && !b && op != MAP_COPY) {
        map_copy(NULL, NULL, a_constant, out, count);
        a = out;
    }
    map_loops[op](a, b, a ? b_constant : a_constant, out, count);
}

static bool is_dense(const struct tiling *tiling, int value)
{
    return tiling->arrays[value] && tiling->spacings[value] == DENSE;
}

/* An operand as it moves from row to row. */
struct row_operand {
    const float *array, *constant;
    int64_t array_step, constant_step;
};

MATH_FUNCTION struct row_operand first_row(const struct tiling *tiling, int value)
{
    const float *array = tiling->arrays[value];
    if (tiling->spacings[value] == ONE_A_ROW)
        return (struct row_operand){NULL, array, 0, 1};
    return (struct row_operand){array, &tiling->constants[value],
                                is_dense(tiling, value) ? tiling->width : 0, 0};
}

MATH_FUNCTION void next_row(struct row_operand *operand)
{
    if (operand->array)
        operand->array += operand->array_step;
    operand->constant += operand->constant_step;
}

static void run_step(const struct tiling *tiling, const struct map_step *step, float *out,
                     int64_t count)
{
    const int first = step->operands[0], second = step->operands[1];
    if (tiling->spacings[first] == DENSE && tiling->spacings[second] == DENSE) {
        run_loop(step->op, tiling->arrays[first], tiling->arrays[second], tiling->constants[first],
                 tiling->constants[second], out, count);
        return;
    }
    struct row_operand a = first_row(tiling, first), b = first_row(tiling, second);
    const int64_t width = tiling->width;
    for (float *row = out; row < out + count; row += width, next_row(&a), next_row(&b))
        run_loop(step->op, a.array, b.array, *a.constant, *b.constant, row, width);
}

/* Runs a product and the addition after it as one, if their operands suit. */
static bool run_added_product(const struct tiling *tiling, const struct map_step *step, int product,
                              float *out, int64_t count)
{
    const int first = step->operands[0], second = step->operands[1];
    const int addend = step[1].operands[step[1].operands[0] == product];
    struct row_operand a = first_row(tiling, first), b = first_row(tiling, second),
                       c = first_row(tiling, addend);
    const int64_t width = tiling->width ? tiling->width : count;
    if (width % ROW_CHUNK != 0 || !c.array || (!a.array && !b.array))
        return false;
    for (float *row = out; row < out + count;
         row += width, next_row(&a), next_row(&b), next_row(&c))
        add_products(step->op, a.array, b.array, a.array ? *b.constant : *a.constant, c.array, row,
                     width);
    return true;
}

/* A tile with a sum is one block of a row, or whole rows. Here it has been shrunk by a factor. */
MATH_FUNCTION void sum_tile(struct tiling *tiling, const float *tile, int64_t count, int shrunk)
{
    const struct map *map = tiling->map;
    tiling->next_sum = sum_rows(tile, count / shrunk, lesser(map->row_length, count) / shrunk,
                                map->block / shrunk, tiling->next_sum);
    tiling->column = tiling->column + count < map->row_length ? tiling->column + count : 0;
}

/* Runs a product and its sum as one, if its operands suit. */
static bool run_summed_product(struct tiling *tiling, const struct map_step *step, float *scratch,
                               int64_t count)
{
    const int first = step->operands[0], second = step->operands[1];
    if (count % ROW_CHUNK != 0 || tiling->map->row_length % CHUNK != 0 ||
        tiling->map->block < CHUNK || !is_dense(tiling, first) || !is_dense(tiling, second))
        return false;
    sum_octets_of_products(step->op, tiling->arrays[first], tiling->arrays[second], scratch, count);
    sum_tile(tiling, scratch, count, CHUNK);
    return true;
}

static void stream_tile(const float *tile, float *out, int64_t count)
{
    int64_t done = 0;
    for (; done < count && !v_can_stream(out + done); done++)
        out[done] = tile[done];
    for (; done < count; done += LANES)
        store_or_stream(out + done, v_load(tile + done), count - done, true);
}

static float *place_of(const struct tiling *tiling, int step, int64_t position)
{
    float *scratch = tiling->scratch[FIRST_RESULT + step];
    return scratch ? scratch : tiling->out[step] + position;
}

static void run_tile(struct tiling *tiling, int64_t position, int64_t count,
                     struct fetcher *fetcher)
{
    const struct chain *chain = &tiling->map->chain;
    for (int input = 0; input < chain->input_count; input++) {
        if (!is_stretched(chain, input))
            tiling->arrays[input] = tiling->in[input] + position;
        else if (tiling->width)
            load_rows(tiling, input, position);
        else
            load_stretched(tiling, input, position, count);
    }
    for (int i = 0; i < chain->step_count; i++) {
        const struct map_step *step = &chain->steps[i];
        float *out = place_of(tiling, i, position);
        if (fetcher)
            fetch_for_work(fetcher, count * map_op_cost(step->op));
        if (tiling->summed_products >> i & 1 && run_summed_product(tiling, step, out, count))
            continue;
        if (tiling->added_products >> i & 1 &&
            run_added_product(tiling, step, FIRST_RESULT + i, place_of(tiling, i + 1, position),
                              count)) {
            out = place_of(tiling, ++i, position);
            if (fetcher)
                fetch_for_work(fetcher, count);
        } else {
            run_step(tiling, step, out, count);
        }
        tiling->arrays[FIRST_RESULT + i] = out;
        if (chain->steps[i].fate & STORED && tiling->scratch[FIRST_RESULT + i])
            stream_tile(out, tiling->out[i] + position, count);
        if (chain->steps[i].fate & SUMMED)
            sum_tile(tiling, out, count, 1);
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

/* A tile that ends with a broadcast input's run reads it in place. Shorter runs are spread out. */
static int64_t length_within_runs(const struct tiling *tiling)
{
    enum { LONG_RUN = 128 };
    const struct map *map = tiling->map;
    int64_t length = MAP_TILE;
    for (int input = 0; map->chain.stretched >> input; input++) {
        if (is_stretched(&map->chain, input) && map->stretches[input].sizes[0] >= LONG_RUN) {
            const int64_t left = tiling->cursors[input].run;
            length = lesser(length, left > 0 ? left : map->stretches[input].sizes[0]);
        }
    }
    return length;
}

static int64_t tile_length(const struct tiling *tiling)
{
    const struct map *map = tiling->map;
    if (tiling->width)
        return tiling->whole_rows;
    if (!map->sums)
        return map->chain.step_count == 1 && !map->chain.stretched && !tiling->has_streams
                   ? INT64_MAX
                   : length_within_runs(tiling);
    if (map->row_length <= map->block)
        return tiling->whole_rows;
    return lesser(map->block, map->row_length - tiling->column);
}

/* A step touches each of its arrays for only a tile, so where a chain has many, as an update of
 * weights does, the processor finds no stream to follow. Nor does it read while a tile streams out.
 */
static bool begin_tile_fetcher(struct fetcher *fetcher, const struct tiling *tiling)
{
    enum { MANY_INPUTS = 3 };
    const struct chain *chain = &tiling->map->chain;
    fetcher->array_count = 0;
    for (int i = 0; i < chain->input_count; i++)
        if (!is_stretched(chain, i))
            fetcher->arrays[fetcher->array_count++] = tiling->in[i];
    if (fetcher->array_count < MANY_INPUTS && !tiling->has_streams)
        return false;
    for (int i = 0; i < chain->step_count && fetcher->array_count < MOST_FETCHED; i++)
        if (!tiling->scratch[FIRST_RESULT + i])
            fetcher->arrays[fetcher->array_count++] = tiling->out[i];
    fetcher->pace = divide_up(INT64_C(1) << PACE_BITS, chain_cost(chain));
    return true;
}

static void run_tiles(struct tiling *tiling, int64_t begin, int64_t end, struct fetcher *fetcher)
{
    const struct map *map = tiling->map;
    if (map->sums) {
        tiling->next_sum = tiling->sums + begin / map->row_length * tiling->row_sums;
        tiling->column = begin % map->row_length;
        if (tiling->column > 0)
            tiling->next_sum += tiling->column / map->block;
    }
    for (int input = 0; !tiling->width && map->chain.stretched >> input; input++)
        if (is_stretched(&map->chain, input))
            tiling->cursors[input] = cursor_at(&map->stretches[input], begin);

    struct fetcher own;
    if (end - begin > INT64_C(2) * MAP_TILE && begin_tile_fetcher(&own, tiling))
        fetcher = &own;
    for (int64_t position = begin, count; position < end; position += count) {
        count = lesser(tile_length(tiling), end - position);
        if (fetcher == &own)
            fetch_between(&own, position + count, lesser(position + 2 * count, map->layout.count));
        run_tile(tiling, position, count, fetcher);
    }
}

static void run_map(const struct map *map, int64_t begin, int64_t end)
{
    begin = align_to_block(map, begin);
    end = align_to_block(map, end);
    alignas(64) float room[ROOM];
    struct tiling tiling;
    begin_tiling(&tiling, map, 0);
    share_room(&tiling, room, begin, end);
    run_tiles(&tiling, begin, end, NULL);
    if (tiling.has_streams)
        v_finish_streams();
}

#endif
