/* A map with a transposed input. Taken in order, that input would use one element of each cache
 * line that it loads. So the map runs in bands of rows that are neighbours in the input, a block of
 * columns at a time, and reads a transposed copy of that block. Part of kernels.c. */
#ifndef EG_CPU_MAP_BANDS_H
#define EG_CPU_MAP_BANDS_H

#include "map_tiles.h"
#include "transposing.h"

enum {
    BAND_INPUTS = 2,
    BAND_HEIGHT = 16,
    BAND_PITCH = MAP_TILE + OVERHANG,
    BAND_ELEMENTS = BAND_HEIGHT * BAND_PITCH
};

struct bands {
    int64_t width; /* of a row: the elements between two that are neighbours in the inputs */
    int count;
    int inputs[BAND_INPUTS];
};

/* Whether each block of a band can begin and end with a block of the map's sum. */
static bool suits_sum(const struct map *map, int64_t width)
{
    if (!map->sums || width == map->row_length)
        return true;
    if (width <= MAP_TILE && width % map->row_length == 0)
        return true;
    return width % MAP_TILE == 0 && map->row_length % MAP_TILE == 0;
}

static struct bands find_bands(const struct map *map)
{
    struct bands bands = {0};
    for (int input = 0; map->chain.strided >> input && bands.count < BAND_INPUTS; input++) {
        const int dim = is_strided(&map->chain, input) ? transposed_dim(&map->strides[input]) : 0;
        int64_t width = 1;
        for (int i = 0; i < dim; i++)
            width *= map->strides[input].dims[i].size;
        if (dim > 0 && (bands.count == 0 || width == bands.width) && suits_sum(map, width)) {
            bands.width = width;
            bands.inputs[bands.count++] = input;
        }
    }
    return bands;
}

/* How many rows, from the one at `position` on, are neighbours in every input, and fit a block. */
static int64_t band_height(const struct map *map, const struct bands *bands, int64_t position,
                           int64_t end)
{
    if (position % bands->width != 0 || end - position < bands->width)
        return 1;
    int64_t height = lesser(
        (end - position) / bands->width,
        bands->width > MAP_TILE ? BAND_HEIGHT : (int64_t)BAND_HEIGHT * MAP_TILE / bands->width);
    for (int i = 0; i < bands->count; i++) {
        const struct strides *strides = &map->strides[bands->inputs[i]];
        const int64_t rows = strides->dims[transposed_dim(strides)].size;
        height = lesser(height, rows - position / bands->width % rows);
    }
    return height;
}

struct block {
    int64_t position, columns, height, pitch;
};

static void transpose_block(const struct strides *strides, const float *in, struct block block,
                            float *to)
{
    enum { COLUMNS_AHEAD = 16 };
    const int64_t step = strides->dims[0].step;
    struct cursor cursor = cursor_at(strides, block.position);
    for (int64_t column = 0, width; column < block.columns; column += width) {
        if (cursor.run == 0)
            cursor = cursor_next_run(strides, cursor, block.position + column);
        const float *from = in + cursor.offset;
        width =
            block.height >= 4 && lesser(cursor.run, block.columns - column) >= LANES ? LANES : 1;
        for (int64_t i = COLUMNS_AHEAD; i < lesser(COLUMNS_AHEAD + width, cursor.run); i++)
            __builtin_prefetch(from + i * step + block.height - 1);
        if (width == LANES)
            transpose_columns(from, step, block.height, to + column, block.pitch);
        else
            for (int64_t row = 0; row < block.height; row++)
                to[row * block.pitch + column] = from[row];
        cursor = cursor_advance(strides, cursor, width);
    }
}

/* `on_copies` is the map that the tiling runs. Its banded inputs are contiguous, at an offset that
 * brings the position in hand to its place in the copy. */
static void run_block(struct tiling *tiling, const struct map *map, struct map *on_copies,
                      const struct bands *bands, struct block block)
{
    for (int i = 0; i < bands->count; i++) {
        const int input = bands->inputs[i];
        transpose_block(&map->strides[input], map->in[input], block, on_copies->in[input]);
    }

    const int64_t rows_at_once =
        block.pitch == bands->width && block.columns == bands->width ? block.height : 1;
    for (int64_t row = 0; row < block.height; row += rows_at_once) {
        const int64_t position = block.position + row * bands->width;
        for (int i = 0; i < bands->count; i++)
            on_copies->strides[bands->inputs[i]].offset = row * block.pitch - position;
        run_tiles(tiling, position, position + rows_at_once * block.columns, NULL);
    }
}

/* Out of line, so that other maps do not pay for its stack frame. */
__attribute__((noinline)) static void run_bands(const struct map *map, const struct bands *bands,
                                                int64_t begin, int64_t end)
{
    alignas(64) float workspace[WORKSPACE], copies[BAND_INPUTS][BAND_ELEMENTS];
    struct map on_copies = *map;
    for (int i = 0; i < bands->count; i++) {
        on_copies.in[bands->inputs[i]] = copies[i];
        on_copies.strides[bands->inputs[i]] = (struct strides){0, 1, {{map->layout.count, 1}}};
    }
    struct tiling tiling;
    begin_tiling(&tiling, &on_copies, 0);
    assign_slots(&tiling, workspace, 1, 1); /* a block need not be whole rows of the other inputs */

    const int64_t pitch = bands->width > MAP_TILE ? BAND_PITCH : bands->width;
    end = align_to_block(map, end);
    for (int64_t position = align_to_block(map, begin); position < end;) {
        const int64_t height = band_height(map, bands, position, end);
        const int64_t row_end = lesser(position - position % bands->width + bands->width, end);
        for (int64_t at = position; at < row_end; at += MAP_TILE)
            run_block(&tiling, map, &on_copies, bands,
                      (struct block){at, lesser(MAP_TILE, row_end - at), height, pitch});
        position = row_end + (height - 1) * bands->width;
    }
    if (tiling.has_streams)
        v_finish_streams();
}

#endif
