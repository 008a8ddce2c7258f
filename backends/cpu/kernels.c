/* Every command at one instruction set's vector width. The build names them, as KERNELS. */
#include "kernels.h"

#include "lanes.h"
#include "loops/partition.h"
#include "math/functions.h"
#include "narrow_lanes.h"

#define TILE CORE_TILE
#define LEVELS CORE_LEVELS

#include "layer_norm.h"
#include "loops/argmax.h"
#include "loops/conversion.h"
#include "loops/index_check.h"
#include "loops/join.h"
#include "loops/lstm.h"
#include "loops/move.h"
#include "loops/philox.h"
#include "loops/positions.h"
#include "loops/quantize.h"
#include "loops/rms_norm.h"
#include "loops/rotary.h"
#include "loops/rows.h"
#include "loops/scan.h"
#include "loops/top.h"
#include "loops/windows.h"
#include "map_bands.h"
#include "map_tiles.h"
#include "short_lines.h"
#include "strips.h"
#include "tape_loop.h"

/* Whole lines follow one another at a fixed distance, which spares short ones the divisions. */
MATH_FUNCTION struct line_task task_after(struct line_layout layout, struct line_task task,
                                          int64_t number)
{
    if (layout.block < layout.lines.length || layout.lines.inner > TILE)
        return line_task_at(layout, number + 1);
    task.start += task.length * task.stride;
    task.partial += task.stride;
    return task;
}

#define EACH_TASK(name)                                                    \
    for (struct line_task name = line_task_at(layout, begin); begin < end; \
         (name) = task_after(layout, name, begin++))

/* Out of line, so that short lines do not pay for the large stack frame. */
__attribute__((noinline)) static void run_lines(const struct command *command, int64_t begin,
                                                int64_t end)
{
    struct line_layout layout = command->line;
    layout.streams = count_elements(command) >= STREAMED_ELEMENTS;
    float *out = command->out;
    if (command->kind == COMMAND_TREE) {
        for (int64_t number = begin; number < end; number++)
            tree_task(layout, number, out);
        return;
    }
    const float *in = input_of(command, 0);
    const float *partials = command_types[command->kind].inputs > 1 ? input_of(command, 1) : NULL;
    if (command->kind == COMMAND_SUM) {
        EACH_TASK (task)
            sum_task(task, in, out);
    } else if (command->kind == COMMAND_MAX) {
        EACH_TASK (task)
            max_task(task, in, out);
    } else if (command->kind == COMMAND_SCAN) {
        EACH_TASK (task)
            scan_task(task, in, partials, out);
    } else {
        EACH_TASK (task)
            argmax_task(task, in, partials, out);
    }
    if (layout.streams)
        v_finish_streams();
}

static int *indices_of(const struct command *command, int which)
{
    return operand_address(command->in[which], sizeof(int));
}

/* Returns false, and copies nothing, if the task is too small to be transposed in vectors. */
static bool transpose_task(const struct command *command, int64_t number)
{
    const struct move *move = &command->move;
    const struct move_task task = move_task_at(move, number);
    if (task.width < LANES || task.height < 4)
        return false;
    for (int64_t next = 0; next < task.width; next += LANES) {
        const struct place at =
            place_after(&task, task.corner, 0, lesser(next, task.width - LANES));
        transpose_columns(input_of(command, 0) + at.whole, move->whole.steps[0], task.height,
                          (float *)command->out + at.part, move->part.steps[1]);
    }
    return true;
}

/* The compiler makes shuffles of this loop, once `lines` is a constant. */
MATH_FUNCTION void interleave(const float *restrict from, int64_t stride, int lines, int64_t length,
                              float *restrict to)
{
    for (int64_t i = 0; i < length; i++)
        for (int line = 0; line < lines; line++)
            to[i * lines + line] = from[line * stride + i];
}

/* Two or three lines, as in a shuffle of channels, or an image's colours on their way to the last
 * axis. */
static void run_interleaving(const struct command *command, int64_t begin, int64_t end)
{
    const struct move *move = &command->move;
    for (; begin < end; begin++) {
        const struct move_task task = move_task_at(move, begin);
        const float *from = input_of(command, 0) + task.corner.whole;
        float *to = (float *)command->out + task.corner.part;
        if (task.width == 2)
            interleave(from, move->whole.steps[0], 2, task.height, to);
        else
            interleave(from, move->whole.steps[0], 3, task.height, to);
    }
}

static void run_gather(const struct command *command, int64_t begin, int64_t end)
{
    const struct move *move = &command->move;
    const int64_t lines = move->layout.sizes[0];
    if ((lines == 2 || lines == 3) && move->layout.width >= lines && !command->in[1].memory &&
        move->part.steps[0] == 1 && move->part.steps[1] == lines && move->whole.steps[1] == 1) {
        run_interleaving(command, begin, end);
        return;
    }
    const bool transposes = move->layout.width >= LANES && !command->in[1].memory &&
                            move->part.steps[0] == 1 && move->whole.steps[1] == 1;
    for (; begin < end; begin++)
        if (!transposes || !transpose_task(command, begin))
            gather_task(move, begin, input_of(command, 0), indices_of(command, 1), command->out);
}

/* Out of line, so that the usual scatter's loop has no carries to keep in registers. */
__attribute__((noinline)) static void run_scatter_with_carries(const struct command *command,
                                                               int64_t begin, int64_t end)
{
    const struct scatter_target target = {command->out, input_of(command, 2),
                                          command->move.whole_count};
    for (; begin < end; begin++)
        scatter_task(&command->move, begin, input_of(command, 0), indices_of(command, 1), target);
}

static void run_scatter(const struct command *command, int64_t begin, int64_t end)
{
    if (command->in[2].memory) {
        run_scatter_with_carries(command, begin, end);
        return;
    }
    for (; begin < end; begin++)
        scatter_task(&command->move, begin, input_of(command, 0), indices_of(command, 1),
                     (struct scatter_target){.sums = command->out});
}

static const float *stack_source(const struct command *command, const int *row)
{
    const struct operand *in = &command->in[row[STACK_INPUT]];
    return (const float *)in->memory + in->offset + row[STACK_FROM];
}

/* A stack's rows lie anywhere, and mostly beyond the core's own caches. Short ones, which are a
 * task each, are prefetched. */
static void run_stack(const struct command *command, int64_t begin, int64_t end)
{
    enum { TASKS_AHEAD = 4, LINE = 16, MOST_PREFETCHED = 16 * LINE };
    const struct stack_layout layout = command->stack;
    const int *table = indices_of(command, 0);
    float *out = command->out;
    if (layout.length > TILE) {
        for (; begin < end; begin++) {
            const struct stack_task task = stack_task_at(layout, begin, table);
            copy_stack_task(task, input_of(command, task.input), out);
        }
        return;
    }

    const int64_t prefetched = lesser(layout.length, MOST_PREFETCHED);
    for (const int *row = table + begin * STACK_ENTRIES; begin < end;
         begin++, row += STACK_ENTRIES) {
        if (begin + TASKS_AHEAD < end) {
            const int *next = row + (ptrdiff_t)TASKS_AHEAD * STACK_ENTRIES;
            const float *from = stack_source(command, next);
            for (int64_t at = 0; at < prefetched; at += LINE) {
                __builtin_prefetch(from + at);
                __builtin_prefetch(out + next[STACK_TO] + at, 1);
            }
        }
        memcpy(out + row[STACK_TO], stack_source(command, row),
               (size_t)layout.length * sizeof *out);
    }
}

static void run_join(const struct command *command, int64_t begin, int64_t end)
{
    const struct join_layout *layout = &command->join;
    for (; begin < end; begin++) {
        struct join_task task = join_task_at(layout, begin);
        for (int i = 0; task.column < task.end; i++)
            if (task.column < layout->parts[i].end)
                task.column = join_columns(layout, task, layout->parts[i], input_of(command, i),
                                           command->out);
    }
}

static void run_merge(const struct command *command, int64_t begin, int64_t end)
{
    for (; begin < end; begin++)
        merge_task(command->line, begin, indices_of(command, 0), indices_of(command, 1),
                   command->out);
}

static void run_top(const struct command *command, int64_t begin, int64_t end)
{
    for (; begin < end; begin++)
        top_task(command->top, begin, indices_of(command, 0), indices_of(command, 1), command->out);
}

static void run_locate(const struct command *command, int64_t begin, int64_t end)
{
    for (; begin < end; begin++)
        locate_task(command->line.lines, begin, input_of(command, 0), command->out);
}

static void run_random(const struct command *command, int64_t begin, int64_t end)
{
    for (; begin < end; begin++)
        random_task(command->random, begin, command->out);
}

static void run_unfold(const struct command *command, int64_t begin, int64_t end)
{
    for (; begin < end; begin++)
        unfold_task(command->windows, begin, input_of(command, 0), command->out);
}

static void run_fold(const struct command *command, int64_t begin, int64_t end)
{
    for (; begin < end; begin++)
        fold_task(command->windows, begin, input_of(command, 0), command->out);
}

static void run_lstm(const struct command *command, int64_t begin, int64_t end)
{
    const struct lstm_layout layout = command->lstm;
    const float *cell = input_of(command, 0), *sums = input_of(command, 1),
                *upstream = input_of(command, 2), *cell_upstream = input_of(command, 3);
    for (; begin < end; begin++)
        lstm_task(layout, begin, cell, sums, upstream, cell_upstream, command->out);
}

static void run_narrow(const struct command *command, int64_t begin, int64_t end)
{
    for (; begin < end; begin++)
        narrow_task(command->conversion, begin, input_of(command, 0), command->out);
}

static void run_widen(const struct command *command, int64_t begin, int64_t end)
{
    for (; begin < end; begin++)
        widen_task(command->conversion, begin, input_of(command, 0), indices_of(command, 1),
                   command->out);
}

static void run_round(const struct command *command, int64_t begin, int64_t end)
{
    for (; begin < end; begin++)
        round_task(command->conversion, begin, input_of(command, 0), command->out);
}

static void run_quantize(const struct command *command, int64_t begin, int64_t end)
{
    for (; begin < end; begin++)
        quantize_alone(command->quantize, begin, input_of(command, 0), input_of(command, 1),
                       input_of(command, 2), command->out);
}

static void run_rms_norm(const struct command *command, int64_t begin, int64_t end)
{
    const struct rms_layout layout = command->rms;
    for (; begin < end; begin++)
        rms_norm_task(layout, begin, input_of(command, 0), input_of(command, 1), command->out);
}

static void run_row_tasks(const struct command *command, int64_t begin, int64_t end)
{
    if (is_layer_norm(command)) {
        run_layer_norm(command, begin, end);
        return;
    }
    for (; begin < end; begin++)
        row_task(command->row, lone_team(begin), input_of(command, 0), input_of(command, 1),
                 input_of(command, 2), command->out);
}

static void run_rotary(const struct command *command, int64_t begin, int64_t end)
{
    const struct rotary_layout layout = command->rotary;
    for (; begin < end; begin++)
        rotary_task(layout, begin, input_of(command, 0), input_of(command, 1), command->out);
}

static void run_check(const struct command *command, int64_t begin, int64_t end)
{
    for (; begin < end; begin++)
        check_task(command->check, begin, indices_of(command, 0), indices_of(command, 1),
                   indices_of(command, 2), command->out);
}

static void run_verdict(const struct command *command, int64_t begin, int64_t end)
{
    (void)begin, (void)end;
    verdict_task(command->verdict, indices_of(command, 0), command->out);
}

static bool sums_whole_rows(const struct command *command)
{
    const struct line_layout *line = &command->line;
    return command->kind == COMMAND_SUM && line->lines.inner == 1 && !line->reverse &&
           line->lines.length <= lesser(line->block, LARGEST_TILE / 2);
}

static void run_row_sums(const struct command *command, int64_t begin, int64_t end)
{
    const int64_t length = command->line.lines.length, height = LARGEST_TILE / length;
    for (int64_t row = begin; row < end; row += height)
        (void)sum_rows(input_of(command, 0) + row * length, lesser(height, end - row) * length,
                       length, length, (float *)command->out + row);
}

static void run_blocks(const struct command *command, int64_t begin, int64_t end)
{
    if (is_short(command))
        run_short_lines(command, begin, end);
    else if (sums_whole_rows(command))
        run_row_sums(command, begin, end);
    else
        run_lines(command, begin, end);
}

static void run_chain(const struct command *command, int64_t begin, int64_t end)
{
    const struct bands bands = find_bands(&command->map);
    if (bands.count > 0)
        run_bands(&command->map, &bands, begin, end);
    else
        run_map(&command->map, begin, end);
}

static void run(const struct command *command, int64_t begin, int64_t end)
{
    static cpu_kernel *const loops[COMMAND_KIND_COUNT] = {
        [COMMAND_MAP] = run_chain,         [COMMAND_SUM] = run_blocks,
        [COMMAND_MAX] = run_blocks,        [COMMAND_TREE] = run_blocks,
        [COMMAND_SCAN] = run_blocks,       [COMMAND_ARGMAX] = run_blocks,
        [COMMAND_GATHER] = run_gather,     [COMMAND_SCATTER] = run_scatter,
        [COMMAND_STACK] = run_stack,       [COMMAND_MERGE] = run_merge,
        [COMMAND_LOCATE] = run_locate,     [COMMAND_RANDOM] = run_random,
        [COMMAND_UNFOLD] = run_unfold,     [COMMAND_FOLD] = run_fold,
        [COMMAND_LSTM] = run_lstm,         [COMMAND_NARROW] = run_narrow,
        [COMMAND_WIDEN] = run_widen,       [COMMAND_ROUND] = run_round,
        [COMMAND_QUANTIZE] = run_quantize, [COMMAND_RMS_NORM] = run_rms_norm,
        [COMMAND_ROTARY] = run_rotary,     [COMMAND_TOP] = run_top,
        [COMMAND_ENTRY_SUMS] = UPDATES,    [COMMAND_SQUARES] = UPDATES,
        [COMMAND_NORM] = UPDATES,          [COMMAND_UPDATE] = UPDATES,
        [COMMAND_JOIN] = run_join,         [COMMAND_ROWS] = run_row_tasks,
        [COMMAND_CHECK] = run_check,       [COMMAND_VERDICT] = run_verdict,
        [COMMAND_POOL] = SPATIAL,          [COMMAND_RESAMPLE] = SPATIAL,
        [COMMAND_INTEGER] = run_integers,
    };
    loops[command->kind](command, begin, end);
}

const struct cpu_kernels KERNELS = {run, run_strips, run_tape, LANES, map_loops, CONVOLVE};
