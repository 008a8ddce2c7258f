/* Convolutions at one instruction set's vector width; the build names the result, as CONVOLVE.
 *
 * A task is a chunk of tiles and a band of channels. The task goes through the terms a block at a
 * time, so that block of weights serves all its tiles from the cache, while they prefetch the next.
 * No choice made here changes a bit. */
#include "convolution_tiles.h"
#include "threads.h"

/* A chunk's sums and a block of its source stay in a small second-level cache. */
enum { CHUNK_TILES = 40, WIDEST_BAND = 512 };

/* Up to this many weights stay in the first-level cache. A band then has all their channels, so
 * that the result is written in order. */
enum { FEW_WEIGHTS = 6 << 10 };

/* In multiply-adds: what pays for a thread, and for several pieces each in case one is held up. */
enum { THREAD_WORK = 1 << 19, BALANCED_WORK = 1 << 27 };

struct plan {
    vint lanes; /* as in tile_call */
    const struct command *command;
    enum reading reading;
    int64_t width; /* of the channels that bands divide: a group's, or all */
    int64_t band, bands_of_group, bands;
    int64_t tile_width; /* unless the groups are narrow */
    int64_t chunk_rows, chunks;
    struct step_operand steps[FINISH_STEPS];
    const float *residual; /* an operand with an element for each sum, or NULL */
    float numbers[FINISH_STEPS][PANEL];
};

struct chunk {
    int64_t number;
    struct sweep sweep;
    int count;
    struct window_tile tiles[CHUNK_TILES];
    bool repeats_runs[CHUNK_TILES]; /* of the tile before */
    struct run runs[PRODUCT_BLOCK]; /* of the current tile and block */
};

struct band {
    int64_t column, end, source_column;
};

/* The size of the fewest equal pieces of up to `most`, in whole grains. */
static int64_t even_share(int64_t count, int64_t most, int64_t grain)
{
    return divide_up(count, divide_up(count, most) * grain) * grain;
}

static void choose_reading(struct plan *plan, const struct convolution_layout *layout)
{
    const bool are_narrow = layout->groups > 1 && layout->group_out < LANES &&
                            LANES % layout->group_out == 0 && layout->group_in <= layout->group_out;
    plan->reading = !are_narrow ? ONE_CHANNEL : layout->group_out == 1 ? OWN_CHANNELS : OWN_GROUPS;
    plan->width = (are_narrow ? layout->groups : 1) * layout->group_out;
    plan->tile_width = even_share(plan->width, PANEL, LANES);
    plan->band = are_narrow ? even_share(plan->width, WIDEST_BAND, PANEL)
                 : layout->part_terms <= FEW_WEIGHTS / plan->width &&
                         layout->panel == layout->groups * layout->group_out
                     ? plan->width
                     : plan->tile_width;
    plan->bands_of_group = divide_up(plan->width, plan->band);
    plan->bands = (are_narrow ? 1 : layout->groups) * plan->bands_of_group;
    plan->lanes = (vint){0};
    for (int lane = 0; plan->reading == OWN_GROUPS && lane < LANES; lane++)
        plan->lanes[lane] = (int)(lane / layout->group_out * layout->group_in);
}

static void find_steps(struct plan *plan, const struct convolution_layout *layout)
{
    plan->residual = NULL;
    for (int step = 0; step < FINISH_STEPS; step++) {
        const int kind = layout->steps[step];
        const float *values = input_of(plan->command, CONVOLUTION_OPERANDS + step);
        if (kind == BY_CONSTANT || kind == BY_SCALAR) {
            for (int i = 0; i < PANEL; i++)
                plan->numbers[step][i] = kind == BY_SCALAR ? *values : layout->constants[step];
            values = plan->numbers[step];
        }
        plan->residual = kind == BY_ELEMENT ? values : plan->residual;
        plan->steps[step] = (struct step_operand){
            values, kind == BY_ELEMENT ? -1 : 0, kind == BY_ELEMENT || kind == BY_CHANNEL ? -1 : 0};
    }
}

/* Cuts the rows into more chunks than the cache needs, if that evens out the threads' shares. */
static void cut_into_chunks(struct plan *plan, int64_t rows, int64_t threads)
{
    enum { MANY_TASKS = 16 };
    const int64_t tiles = divide_up(rows, ROWS);
    const int64_t each = count_sweeps(&plan->command->convolution) * plan->bands;
    int64_t chunks = divide_up(tiles, CHUNK_TILES);
    while (chunks * each % threads != 0 && chunks * each < MANY_TASKS * threads && chunks < tiles)
        chunks++;
    plan->chunk_rows = divide_up(tiles, chunks) * ROWS;
    plan->chunks = divide_up(rows, plan->chunk_rows);
}

static bool has_all_taps_across(const struct convolution_layout *layout, struct sweep_axis across,
                                int64_t position)
{
    const struct reach reach =
        reach_from(across, layout->columns.size, across.origin + position * across.stride);
    return reach.first == 0 && reach.end == across.span;
}

/* Most tiles are the one before, moved along its line. Their reach is then left unset. */
static bool slide_tile(const struct convolution_layout *layout, const struct sweep *sweep,
                       struct place *next, struct window_tile *tile)
{
    if (sweep->row_channels > 1 || next->across < ROWS ||
        next->across + ROWS > sweep->across.count ||
        !has_all_taps_across(layout, sweep->across, next->across - ROWS) ||
        !has_all_taps_across(layout, sweep->across, next->across + ROWS - 1))
        return false;
    const int64_t source = ROWS * sweep->across.stride * layout->groups * layout->group_in;
    const int64_t out = ROWS * layout->columns.phases * layout->groups * layout->group_out;
    EACH_TILE_ROW (row) {
        tile->source[row] = tile[-1].source[row] + source;
        tile->out[row] = tile[-1].out[row] + out;
    }
    tile->height = ROWS;
    move_across(next, next->across + ROWS, sweep->down.count, sweep->across.count);
    return true;
}

/* The phases of some rows follow one another, since they read the same part of the source. */
static void describe_chunk(const struct plan *plan, int64_t number, struct chunk *chunk)
{
    const struct convolution_layout layout = plan->command->convolution;
    const int64_t phases = layout.rows.phases * layout.columns.phases;
    chunk->number = number;
    const int64_t phase = take_digit(&number, phases);
    const int64_t first = take_digit(&number, plan->chunks) * plan->chunk_rows;
    const struct sweep sweep = chunk->sweep = sweep_at(&layout, number * phases + phase);
    struct place next = place_of_row(&sweep, first);
    const struct window_tile *described = NULL;
    chunk->count = 0;
    for (int64_t left = lesser(sweep.rows - first, plan->chunk_rows); left > 0; left -= ROWS) {
        struct window_tile *tile = &chunk->tiles[chunk->count];
        bool repeats = described && slide_tile(&layout, &sweep, &next, tile);
        if (!repeats) {
            take_tile(&layout, &sweep, &next, left, tile);
            repeats = described && have_same_reach(tile, described);
            described = tile;
        }
        chunk->repeats_runs[chunk->count++] = repeats;
    }
}

static struct band band_at(const struct plan *plan, int64_t number)
{
    const struct convolution_layout *layout = &plan->command->convolution;
    const int64_t first = take_digit(&number, plan->bands_of_group) * plan->band;
    const int64_t column = number * plan->width + first;
    return (struct band){column, column + lesser(plan->band, plan->width - first),
                         column / layout->group_out * layout->group_in};
}

/* Returns the end of the list. */
static struct run *list_runs(const struct convolution_layout *layout, const struct sweep *sweep,
                             const struct window_tile *tile, struct place next, int64_t terms,
                             struct run *runs)
{
    while (terms > 0) {
        *runs = take_run(layout, sweep, tile, &next, terms);
        terms -= runs->length;
        runs += runs->rows != 0;
    }
    return runs;
}

static void convolve_depthwise(struct tile_call *call, struct band band)
{
    static const struct {
        tile_loop *run;
        int width;
    } loops[] = {
        {depthwise_panels, PANEL}, {depthwise_pairs, 2 * LANES}, {depthwise_vectors, LANES}};
    for (size_t i = 0; i < sizeof loops / sizeof *loops; i++) {
        const int64_t end = band.column + ((band.end - band.column) & -loops[i].width);
        if (end > band.column)
            loops[i].run(call, band.column, end, band.column);
        band.column = end;
    }
    if (band.column < band.end)
        depthwise_ragged(call, band.column, band.end, band.column);
}

static void convolve_narrow_groups(struct tile_call *call, struct band band)
{
    const int64_t end = band.column + ((band.end - band.column) & -LANES);
    if (end > band.column)
        grouped_vectors(call, band.column, end, band.source_column);
    if (end < band.end)
        grouped_ragged(call, end, band.end, end / call->group_out * call->group_in);
}

static void convolve_dense(const struct plan *plan, struct tile_call *call, struct band band)
{
    for (int64_t column = band.column; column < band.end; column += plan->tile_width) {
        const uint64_t width = (uint64_t)lesser(plan->tile_width, band.end - column);
        dense_tiles[width % LANES != 0][(width - 1) / LANES](call, column, column + (int64_t)width,
                                                             band.source_column);
    }
}

/* An operand as large as the result is far away by now, and a tile would wait for it at its end. */
static void prefetch_operand(const float *operand, const struct window_tile *tile, struct band band)
{
    for (int row = 0; row < ROWS; row++)
        for (int64_t column = band.column; column < band.end; column += LINE)
            __builtin_prefetch(operand + tile->out[row] + column, 0, 2);
}

/* Weights to prefetch, as `columns` runs of lines that lie a line apart. */
struct lookahead {
    uintptr_t start, bytes;
    int64_t columns;
};

/* Aims at the block from `term` on, or after the last at the next band's first. */
static struct lookahead look_ahead(const struct plan *plan, const struct chunk *chunk, int64_t term,
                                   struct band band, struct tile_call *call)
{
    const struct convolution_layout *layout = &plan->command->convolution;
    if (term >= chunk->sweep.end_term) {
        term = chunk->sweep.first_term;
        band.column = band.end < layout->groups * layout->group_out ? band.end : 0;
    }
    const int64_t rows = lesser(chunk->sweep.end_term - term, PRODUCT_BLOCK);
    if (rows == 0)
        return (struct lookahead){0};
    struct place place = place_of_term(&chunk->sweep, term);
    const float *first = call->weights + weight_column(layout, band.column) +
                         take_run(layout, &chunk->sweep, chunk->tiles, &place, 1).weights;
    const bool is_dense = layout->panel <= plan->band;
    call->ahead = (uintptr_t)first;
    call->ahead_step = (uintptr_t)(is_dense ? LINE : layout->panel) * sizeof(float);
    return (struct lookahead){call->ahead, (uintptr_t)(rows * layout->panel) * sizeof(float),
                              is_dense ? 1 : divide_up(plan->band, LINE)};
}

/* With nothing left to fetch, the prefetches stay on a line that is in the cache. */
static void steer_prefetches(struct lookahead *ahead, struct tile_call *call)
{
    if (ahead->columns > 0 && call->ahead - ahead->start >= ahead->bytes) {
        call->ahead = ahead->start += LINE * sizeof(float);
        ahead->columns--;
    }
    if (ahead->columns == 0) {
        call->ahead = (uintptr_t)call;
        call->ahead_step = 0;
    }
}

static void convolve_block(const struct plan *plan, struct chunk *chunk, struct band band,
                           int64_t term, struct tile_call *call)
{
    const struct sweep *sweep = &chunk->sweep;
    const int64_t terms = lesser(sweep->end_term - term, PRODUCT_BLOCK);
    const struct place first = place_of_term(sweep, term);
    struct lookahead ahead = look_ahead(plan, chunk, term + terms, band, call);
    call->runs = call->end_of_runs = chunk->runs;
    call->adds = term > sweep->first_term;
    call->steps = term + terms == sweep->end_term ? plan->steps : NULL;
    for (int i = 0; i < chunk->count; i++) {
        call->tile = &chunk->tiles[i];
        if (!chunk->repeats_runs[i])
            call->end_of_runs = list_runs(&plan->command->convolution, sweep, call->tile, first,
                                          terms, chunk->runs);
        if (plan->reading == OWN_CHANNELS) {
            convolve_depthwise(call, band);
        } else if (plan->reading == OWN_GROUPS) {
            convolve_narrow_groups(call, band);
        } else {
            steer_prefetches(&ahead, call);
            if (call->steps && plan->residual)
                prefetch_operand(plan->residual, call->tile, band);
            convolve_dense(plan, call, band);
        }
    }
}

static void run_tasks(void *context, int64_t begin, int64_t end)
{
    const struct plan *plan = context;
    const struct command *command = plan->command;
    struct tile_call call = {.source = input_of(command, CONVOLUTION_SOURCE),
                             .weights = input_of(command, CONVOLUTION_WEIGHTS),
                             .out = command->out,
                             .swapped = command->convolution.swapped,
                             .lanes = plan->lanes,
                             .group_in = command->convolution.group_in,
                             .group_out = command->convolution.group_out};
    struct chunk chunk;
    for (int64_t task = begin; task < end; task++) {
        int64_t number = task;
        const struct band band = band_at(plan, take_digit(&number, plan->bands));
        if (task == begin || number != chunk.number)
            describe_chunk(plan, number, &chunk);
        if (chunk.count == 0)
            continue;
        call.source_step = chunk.sweep.source_step;
        call.weight_step = chunk.sweep.weight_step;
        call.weight_shift = weight_column(&command->convolution, band.column) - band.column;
        int64_t term = chunk.sweep.first_term;
        do
            convolve_block(plan, &chunk, band, term, &call);
        while ((term += PRODUCT_BLOCK) < chunk.sweep.end_term);
    }
}

/* Writing a sum counts as a few terms, and a term that loads its own vector as two. */
static double estimate_work(const struct plan *plan, const struct sweep *first)
{
    return (double)count_sweeps(&plan->command->convolution) * (double)(first->rows + 3) *
           (double)(plan->bands * plan->band) * (double)(first->end_term + 8) *
           (plan->reading == ONE_CHANNEL ? 1 : 2);
}

void CONVOLVE(const struct command *command, int threads, struct thread_pool *pool)
{
    const struct convolution_layout *layout = &command->convolution;
    const struct sweep first = sweep_at(layout, 0);
    struct plan plan;
    plan.command = command;
    choose_reading(&plan, layout);
    find_steps(&plan, layout);
    const double work = estimate_work(&plan, &first);
    if (work < (double)threads * THREAD_WORK)
        threads = work < THREAD_WORK ? 1 : (int)(work / THREAD_WORK);
    cut_into_chunks(&plan, first.rows, threads);

    const int64_t tasks = count_sweeps(layout) * plan.chunks * plan.bands;
    const int64_t pieces = work < (double)threads * BALANCED_WORK ? threads : 8 * threads;
    if (threads == 1)
        run_tasks(&plan, 0, tasks);
    else
        thread_pool_run(pool,
                        &(struct job){run_tasks, &plan, tasks, .piece = divide_up(tasks, pieces)});
}
