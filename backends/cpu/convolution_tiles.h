/* A convolution's innermost loops: one block's chains of FMAs for a tile, and the steps that finish
 * its sums while they are in registers. The weights are read where they lie, since a filter's rows
 * already run along the result's channels. */
#ifndef EG_CPU_CONVOLUTION_TILES_H
#define EG_CPU_CONVOLUTION_TILES_H

#include "kernels.h"
#include "lanes.h"
#include "loops/partition.h"
#include "math/functions.h"

#define TILE CORE_TILE
#define CONVOLUTION_ROWS CONVOLUTION_CORE_ROWS

#include "loops/convolution_runs.h"

#if defined(VECTOR_AVX512) || defined(VECTOR_NEON)
#define MOST_VECTORS 4
#else
#define MOST_VECTORS 2
#endif

enum { ROWS = CONVOLUTION_ROWS, PANEL = MOST_VECTORS * LANES, LINE = 16 };

/* What a vector of weights is multiplied by. */
enum reading {
    ONE_CHANNEL,  /* an element of the source, in every lane */
    OWN_CHANNELS, /* the source's channels of the same numbers, as in a depthwise convolution */
    OWN_GROUPS /* in each lane, a channel of that lane's group, for groups narrower than a vector */
};

/* A step's operand for a vector lies at its row's and its column's offsets, where the masks keep
 * them. A number is repeated to fill a panel. */
struct step_operand {
    const float *values; /* NULL without the step */
    int64_t row_mask, column_mask;
};

/* Tiles side by side, over one block of the terms. */
struct tile_call {
    /* For OWN_GROUPS: each lane's channel in the source, from the first lane's. */
    vint lanes;
    int64_t group_in, group_out;

    const struct window_tile *tile;
    const struct run *runs, *end_of_runs;
    const float *source, *weights;
    float *out;
    int64_t source_step, weight_step;
    int64_t weight_shift;             /* from a column of the result to its weights */
    bool adds;                        /* to what the blocks before have left */
    const struct step_operand *steps; /* NULL unless the block is the last */
    int swapped;

    /* The next line of weights to prefetch. Each tile moves it on. */
    uintptr_t ahead, ahead_step;
};

struct chains {
    vfloat of[ROWS][MOST_VECTORS];
};

/* A tile's constant traits, and where it lies. */
struct tile_form {
    enum reading reading;
    int vectors;
    bool is_ragged; /* the last vector has only `last_lanes` */
    int last_lanes, source_lanes;
    int64_t column, source_column, weight_column;
};

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define EACH_TILE_ROW(row) UNROLLED for (int row = 0; row < ROWS; row++)
#define EACH_TILE_VECTOR(v) UNROLLED for (int64_t v = 0; v < form.vectors; v++)
/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

MATH_FUNCTION vfloat load_vector(struct tile_form form, const float *from, int64_t v)
{
    return form.is_ragged && v == form.vectors - 1
               ? v_load_first(from + v * LANES, form.last_lanes, 0)
               : v_load(from + v * LANES);
}

MATH_FUNCTION void store_vector(struct tile_form form, float *to, int64_t v, vfloat x)
{
    if (!form.is_ragged || v < form.vectors - 1)
        v_store(to + v * LANES, x);
    else
#ifdef __AVX512F__
        _mm512_mask_storeu_ps(to + v * LANES, (__mmask16)((1U << form.last_lanes) - 1), x);
#else
        v_store_first(to + v * LANES, x, form.last_lanes);
#endif
}

MATH_FUNCTION vfloat load_groups(struct tile_form form, const float *from, vint lanes)
{
    const vfloat channels = load_up_to(from, form.source_lanes, 0);
#ifdef __clang__
    vfloat chosen = channels;
    UNROLLED
    for (int i = 0; i < LANES; i++)
        chosen[i] = channels[lanes[i]];
    return chosen;
#else
    return __builtin_shuffle(channels, lanes);
#endif
}

/* An FMA that leaves a chain in its register. GCC would otherwise write over a factor and copy the
 * sum back, and those copies take the FMAs' own ports. */
MATH_FUNCTION vfloat extend_chain(vfloat chain, vfloat a, vfloat b)
{
#if defined(__AVX512F__) || (defined(VECTOR_AVX2) && defined(__FMA__))
    __asm__("vfmadd231ps %2, %1, %0" : "+v"(chain) : "v"(a), "v"(b));
    return chain;
#else
    return v_fma(a, b, chain);
#endif
}

MATH_FUNCTION void add_term(struct tile_form form, const float *const *pixels, int64_t at,
                            const float *weights, int rows, vint lanes, struct chains *chains)
{
    vfloat factors[MOST_VECTORS];
    EACH_TILE_VECTOR (v)
        factors[v] = load_vector(form, weights, v);
    EACH_TILE_ROW (row) {
        if (__builtin_expect(!(rows >> row & 1), 0))
            continue;
        const float *pixel = pixels[row] + at;
        EACH_TILE_VECTOR (v) {
            const vfloat x = form.reading == ONE_CHANNEL    ? v_splat(*pixel)
                             : form.reading == OWN_CHANNELS ? load_vector(form, pixel, v)
                                                            : load_groups(form, pixel, lanes);
            chains->of[row][v] = extend_chain(chains->of[row][v], x, factors[v]);
        }
    }
}

/* Hides a number from the compiler, which would otherwise derive a variable from it for each row,
 * or load all rows ahead of a branch, and run out of registers. */
#define KEEP_WHOLE(number) __asm__ volatile("" : "+r"(number))

/* A line of the next block's weights is prefetched for every two terms, which is no faster than
 * memory can deliver them. */
MATH_FUNCTION void add_terms(struct tile_form form, const struct tile_call *call,
                             const float *const *pixels, const struct run *run, bool is_whole,
                             uintptr_t *ahead, struct chains *chains)
{
    const int64_t source_step = call->source_step, weight_step = call->weight_step;
    const int64_t together = form.reading == ONE_CHANNEL ? 2 : 1;
    const float *weights = call->weights + form.weight_column + run->weights;
    int64_t at = run->source;
    int rows = is_whole ? ALL_ROWS : run->rows;
    for (int64_t left = run->length / together; left > 0; left--) {
        if (form.reading == ONE_CHANNEL) {
            __builtin_prefetch((const void *)*ahead, 0, 2); /* NOLINT(performance-no-int-to-ptr) */
            *ahead += call->ahead_step;
        }
        UNROLLED
        for (int i = 0; i < together; i++, at += source_step, weights += weight_step) {
            KEEP_WHOLE(at);
            if (!is_whole)
                KEEP_WHOLE(rows);
            add_term(form, pixels, at, weights, rows, call->lanes, chains);
        }
    }
    if (run->length % together != 0)
        add_term(form, pixels, at, weights, rows, call->lanes, chains);
}

/* AVX-512 keeps a NaN with a mask, in half the instructions of the math's selection. */
MATH_FUNCTION vfloat finish_vector(int step, vfloat a, vfloat b)
{
#ifdef __AVX512F__
    if (step == FINISH_MAXIMUM)
        return _mm512_mask_max_ps(a, _mm512_cmp_ps_mask(a, a, _CMP_ORD_Q), a, b);
    if (step == FINISH_MINIMUM)
        return _mm512_mask_min_ps(a, _mm512_cmp_ps_mask(a, a, _CMP_ORD_Q), a, b);
#endif
    return finish_step(step, a, b);
}

MATH_FUNCTION void apply_step(struct tile_form form, const struct tile_call *call, int step,
                              bool swaps, struct chains *sums)
{
    const struct step_operand operand = call->steps[step];
    const float *values = operand.values + (form.column & operand.column_mask);
    KEEP_WHOLE(values);
    EACH_TILE_ROW (row) {
        const float *from = values + (call->tile->out[row] & operand.row_mask);
        EACH_TILE_VECTOR (v) {
            const vfloat sum = sums->of[row][v], other = load_vector(form, from, v);
            sums->of[row][v] = finish_vector(step, swaps ? other : sum, swaps ? sum : other);
        }
    }
}

MATH_FUNCTION void convolve_tile(struct tile_form form, struct tile_call *call)
{
    const struct window_tile *tile = call->tile;
    struct chains chains;
    const float *pixels[ROWS];
    EACH_TILE_ROW (row) {
        pixels[row] = call->source + (tile->source[row] + form.source_column);
        EACH_TILE_VECTOR (v)
            chains.of[row][v] = (vfloat){0};
    }
    uintptr_t ahead = call->ahead;
    for (const struct run *run = call->runs; run < call->end_of_runs; run++) {
        if (run->rows == ALL_ROWS)
            add_terms(form, call, pixels, run, true, &ahead, &chains);
        else
            add_terms(form, call, pixels, run, false, &ahead, &chains);
    }
    call->ahead = ahead;

    float *out = call->out + form.column;
    if (call->adds) {
        EACH_TILE_ROW (row) {
            EACH_TILE_VECTOR (v)
                chains.of[row][v] = load_vector(form, out + tile->out[row], v) + chains.of[row][v];
        }
    }
    if (call->steps) {
        UNROLLED
        for (int step = 0; step < FINISH_STEPS; step++) {
            if (call->steps[step].values && is_swapped(call->swapped, step))
                apply_step(form, call, step, true, &chains);
            else if (call->steps[step].values)
                apply_step(form, call, step, false, &chains);
        }
    }
    const int height = tile->height;
    EACH_TILE_ROW (row) {
        if (row >= height)
            break;
        float *to = out + tile->out[row];
        EACH_TILE_VECTOR (v)
            store_vector(form, to, v, chains.of[row][v]);
    }
}

/* Runs the tiles of the result's channels from `column` up to `end`. The first reads the source's
 * from `source_column` on. */
typedef void tile_loop(struct tile_call *call, int64_t column, int64_t end, int64_t source_column);

MATH_FUNCTION void convolve_tiles(struct tile_form form, struct tile_call *call, int64_t end)
{
    const int64_t width = (int64_t)form.vectors * LANES;
    const int64_t source_width =
        form.reading == OWN_GROUPS ? LANES / call->group_out * call->group_in : width;
    form.last_lanes = (int)((end - form.column) % LANES);
    do {
        if (form.reading == OWN_GROUPS)
            form.source_lanes = call->lanes[form.is_ragged ? form.last_lanes - 1 : LANES - 1] + 1;
        form.weight_column = form.column + call->weight_shift;
        convolve_tile(form, call);
        form.column += width;
        form.source_column += source_width;
    } while (form.reading != ONE_CHANNEL && form.column < end);
}

#define DEFINE_TILES(name, ...)                                                                  \
    static void name(struct tile_call *call, int64_t column, int64_t end, int64_t source_column) \
    {                                                                                            \
        convolve_tiles(                                                                          \
            (struct tile_form){__VA_ARGS__, .column = column, .source_column = source_column},   \
            call, end);                                                                          \
    }

DEFINE_TILES(dense_1, ONE_CHANNEL, 1, false)
DEFINE_TILES(dense_2, ONE_CHANNEL, 2, false)
DEFINE_TILES(ragged_1, ONE_CHANNEL, 1, true)
DEFINE_TILES(ragged_2, ONE_CHANNEL, 2, true)
#if MOST_VECTORS == 4
DEFINE_TILES(dense_3, ONE_CHANNEL, 3, false)
DEFINE_TILES(dense_4, ONE_CHANNEL, 4, false)
DEFINE_TILES(ragged_3, ONE_CHANNEL, 3, true)
DEFINE_TILES(ragged_4, ONE_CHANNEL, 4, true)
static tile_loop *const dense_tiles[2][MOST_VECTORS] = {{dense_1, dense_2, dense_3, dense_4},
                                                        {ragged_1, ragged_2, ragged_3, ragged_4}};
#else
static tile_loop *const dense_tiles[2][MOST_VECTORS] = {{dense_1, dense_2}, {ragged_1, ragged_2}};
#endif

DEFINE_TILES(depthwise_panels, OWN_CHANNELS, MOST_VECTORS, false)
DEFINE_TILES(depthwise_pairs, OWN_CHANNELS, 2, false)
DEFINE_TILES(depthwise_vectors, OWN_CHANNELS, 1, false)
DEFINE_TILES(depthwise_ragged, OWN_CHANNELS, 1, true)
DEFINE_TILES(grouped_vectors, OWN_GROUPS, 1, false)
DEFINE_TILES(grouped_ragged, OWN_GROUPS, 1, true)

#endif
