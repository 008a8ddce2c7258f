/* Bringing a broadcast input into a tile. Part of kernels.c. */
#ifndef EG_CPU_TILE_INPUTS_H
#define EG_CPU_TILE_INPUTS_H

#include "lanes.h"
#include "tiling.h"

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
    const float *in = tiling->in[input];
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

static void load_rows(struct tiling *tiling, int input, int64_t position)
{
    const struct stretch *stretch = &tiling->map->stretches[input];
    const float *in = tiling->in[input];
    if (stretch->rank == 1) {
        tiling->constants[input] = *in;
        tiling->arrays[input] = NULL;
    } else {
        tiling->arrays[input] = stretch->first_moves ? in : in + position / tiling->width;
        tiling->spacings[input] = stretch->first_moves ? SAME_ROW : ONE_A_ROW;
    }
}

#endif
