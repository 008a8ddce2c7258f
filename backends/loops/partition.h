/* The host's side of unit.h: how many units a command has, and how to cut lines for CPU cores. */
#ifndef EG_LOOPS_PARTITION_H
#define EG_LOOPS_PARTITION_H

#include "device/command.h"

/* TILE and LEVELS on CPU cores. A unit's subtotals then take 32 KiB of its thread's stack. */
#define CORE_TILE 512
#define CORE_LEVELS 16

/* Below this many copied elements, waking a second core costs more than it saves. */
enum { PARALLEL_WORK = 1 << 18 };

/* The same for cutting a scan, whose second reading must be paid for too. */
enum { CUT_SCAN_WORK = 1 << 22 };

/* The elements in a move's unit on a CPU core. */
enum { CORE_MOVE = 4096 };

static inline int64_t count_move_units(const struct move_layout *layout)
{
    int64_t units = divide_up(layout->sizes[0], layout->width) *
                    divide_up(layout->sizes[1], layout->height) * layout->shares;
    for (int dim = 2; dim < layout->owned; dim++)
        units *= layout->sizes[dim];
    return units;
}

static inline int64_t count_window_units(const struct window_layout *layout, bool folds, int tile)
{
    if (tile == 1)
        return folds ? count_folded(layout) : count_unfolded(layout);
    return layout->images * (folds ? layout->rows.size * divide_up(layout->columns.size, tile)
                                   : layout->rows.count * divide_up(layout->columns.count, tile));
}

static inline int64_t count_units(const struct command *command, int tile)
{
    const struct lines *lines = &command->line.lines;
    if (is_of_windows(command->kind))
        return count_window_units(&command->windows, command->kind == COMMAND_FOLD, tile);
    if (is_move(command->kind))
        return count_move_units(&command->move.layout);
    if (command->kind == COMMAND_RANDOM)
        return divide_up(count_random_blocks(command->random.count), tile);
    if (command->kind == COMMAND_LSTM)
        return command->lstm.count / command->lstm.width * divide_up(command->lstm.width, tile);
    if (command->kind == COMMAND_LOCATE)
        return divide_up(count_elements(command), tile);
    if (command->kind == COMMAND_MERGE)
        return lines->outer * divide_up(lines->length, tile) * lines->inner;
    if (command->kind == COMMAND_TREE)
        return lines->outer * divide_up(lines->length, command->line.block * TREE_RADIX) *
               lines->inner;
    return lines->outer * divide_up(lines->length, command->line.block) *
           divide_up(lines->inner, tile);
}

/* A cut costs a scan a second reading of its input, so lines stay whole if they fill the cores. */
static inline int64_t block_for_cores(enum command_kind kind, const struct lines *lines, int cores)
{
    if (is_move(kind))
        return CORE_MOVE;
    int64_t block = INT64_C(1) << (lines->inner == 1 ? 2 * CORE_LEVELS - 2 : CORE_LEVELS - 1);
    /* Argmax reads its winning block twice, and the others once. */
    if (kind == COMMAND_ARGMAX && lines->inner == 1 && lines->length > 4096)
        return 2048;

    int64_t whole_units = lines->outer * divide_up(lines->inner, CORE_TILE);
    int64_t least_work = kind == COMMAND_SCAN ? CUT_SCAN_WORK : PARALLEL_WORK;
    if (cores == 1 || lines->outer * lines->length * lines->inner < least_work ||
        whole_units % cores == 0 || whole_units >= INT64_C(2) * cores)
        return block;
    while (block > 64 && whole_units * divide_up(lines->length, block) < INT64_C(8) * cores)
        block /= 2;
    return block;
}

#endif
