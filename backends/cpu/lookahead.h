/* Prefetching what a product will read next, four cache lines at a time from within its tiles. A
 * longer burst would take all of a core's buffers for misses, and stall the arithmetic. */
#ifndef EG_CPU_LOOKAHEAD_H
#define EG_CPU_LOOKAHEAD_H

#include "lanes.h"
#include "product.h"

/* A tile offers a turn at prefetching after this many terms. */
enum { TURN_TERMS = 8, LINE_BYTES = 64, BURST_BYTES = 4 * LINE_BYTES };

/* The regions are a stack, with room for a's, b's, the result's, and those of the epilogue. */
struct lookahead {
    int64_t wait, interval; /* in turns: until the next burst, and between two */
    int64_t bursts, at;     /* how many are expected; where the next starts in its run */
    struct region *top;     /* the first is never used */
    struct region regions[4 + EPILOGUE_STAGES];
};

static inline void expect_nothing(struct lookahead *ahead)
{
    ahead->bursts = ahead->at = 0;
    ahead->top = ahead->regions;
}

/* The region is not empty. */
static inline void expect(struct lookahead *ahead, struct region region)
{
    ahead->bursts += region.runs * divide_up(region.length, BURST_BYTES);
    *++ahead->top = region;
}

/* Spreads what is expected over so many turns. */
static inline void set_pace(struct lookahead *ahead, int64_t turns)
{
    ahead->wait = ahead->bursts > 0 ? 1 : INT64_MAX;
    ahead->interval = ahead->bursts > 0 && turns > ahead->bursts ? turns / ahead->bursts : 1;
}

/* A run that starts within a line mostly shares that line with one that has been used. */
MATH_FUNCTION void take_turn(struct lookahead *ahead)
{
    if (--ahead->wait > 0)
        return;
    struct region *region = ahead->top;
    UNROLLED
    for (int byte = LINE_BYTES - 1; byte < BURST_BYTES; byte += LINE_BYTES)
        __builtin_prefetch(region->first + ahead->at + byte, 0, 2);
    ahead->wait = ahead->interval;
    if ((ahead->at += BURST_BYTES) < region->length)
        return;
    ahead->at = 0;
    region->first += region->stride;
    if (--region->runs == 0 && --ahead->top == ahead->regions)
        ahead->wait = INT64_MAX;
}

/* For a tile whose loop offers no turns. */
__attribute__((noinline)) static void take_turns(struct lookahead *ahead, int64_t turns)
{
    while (turns >= ahead->wait) {
        turns -= ahead->wait;
        ahead->wait = 1;
        take_turn(ahead);
    }
    ahead->wait -= turns;
}

#endif
