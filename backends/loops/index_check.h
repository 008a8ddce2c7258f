/* Checking a replay's indices on the device, where the host would have to wait for them. */
#ifndef EG_LOOPS_INDEX_CHECK_H
#define EG_LOOPS_INDEX_CHECK_H

#include "task.h"

MATH_FUNCTION void check_task(struct check_layout layout, int64_t number, const GLOBAL int *indices,
                              GLOBAL int *notes, const GLOBAL int *high, GLOBAL int *out)
{
    int64_t note = 0;
    const int64_t end = lesser((number + 1) * NOTED_INDICES, layout.count);
    for (int64_t i = number * NOTED_INDICES; i < end; i++) {
        const int low = indices[i];
        const int64_t index = high ? high[i] * ((int64_t)1 << 32) + (unsigned)low : low;
        const bool is_ignored = index == low && low == layout.ignored;
        const bool is_bad = !is_ignored && (index < 0 || index >= layout.size);
        note = note == 0 && is_bad ? index : note;
        out[i] = layout.gives_mask ? (int)is_ignored : is_ignored || is_bad ? 0 : low;
    }
    notes[NOTE_WORDS * number] = (int)note;
    notes[NOTE_WORDS * number + 1] = (int)(note >> 32);
}

MATH_FUNCTION void verdict_task(struct verdict_layout layout, const GLOBAL int *notes,
                                GLOBAL int *fault)
{
    if (fault[FAULT_KIND] != NO_FAULT)
        return;
    fault[FAULT_STEP] = (int)layout.step;
    /* A loop with no early end lets its loads overlap. */
    int64_t culprit = layout.end;
    for (int64_t i = layout.end - 1; i >= layout.first; i--)
        culprit = (notes[NOTE_WORDS * i] | notes[NOTE_WORDS * i + 1]) != 0 ? i : culprit;
    if (culprit == layout.end)
        return;
    fault[FAULT_KIND] = BAD_INDEX;
    fault[FAULT_CULPRIT] = (int)culprit;
    fault[FAULT_DETAIL] = notes[NOTE_WORDS * culprit];
    fault[FAULT_DETAIL_HIGH] = notes[NOTE_WORDS * culprit + 1];
}

#endif
