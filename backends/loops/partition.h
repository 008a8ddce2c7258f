/* Chooses the size of a task on CPU cores, for the cpu backend and for OpenCL's CPU devices. */
#ifndef EG_LOOPS_PARTITION_H
#define EG_LOOPS_PARTITION_H

#include "device/command_table.h"

/* TILE and LEVELS on CPU cores. A task's subtotals then take 32 KiB of its thread's stack. */
#define CORE_TILE 512
#define CORE_LEVELS 16

/* Below this many copied elements, waking a second core costs more than it saves. */
enum { PARALLEL_WORK = 1 << 18 };

/* The same threshold for a scan, which reads its input twice if it is cut into blocks. */
enum { CUT_SCAN_WORK = 1 << 22 };

/* The elements in a move's task on a CPU core. */
enum { CORE_MOVE = 4096 };

/* Implements `choose_block` of backend.h. Lines stay uncut if they keep all cores busy as they are,
 * since blocks cost a second pass. */
static inline int64_t block_for_cores(enum command_kind kind, const struct axis_shape *lines,
                                      int cores)
{
    if (has_trait(kind, COPIES_IN_TASKS))
        return CORE_MOVE;
    if (kind == COMMAND_TOP)
        return lines->length;
    int64_t block = INT64_C(1) << (lines->inner == 1 ? 2 * CORE_LEVELS - 2 : CORE_LEVELS - 1);
    /* Argmax reads its winning block twice, and the others once. */
    if (kind == COMMAND_ARGMAX && lines->inner == 1 && lines->length > 4096)
        return 2048;

    int64_t whole_tasks = lines->outer * divide_up(lines->inner, CORE_TILE);
    int64_t least_work = kind == COMMAND_SCAN ? CUT_SCAN_WORK : PARALLEL_WORK;
    if (cores == 1 || lines->outer * lines->length * lines->inner < least_work ||
        whole_tasks % cores == 0 || whole_tasks >= INT64_C(2) * cores)
        return block;
    while (block > 64 && whole_tasks * divide_up(lines->length, block) < INT64_C(8) * cores)
        block /= 2;
    return block;
}

#endif
