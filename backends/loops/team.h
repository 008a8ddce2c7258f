/* Teams: the neighbouring threads of a GPU's group that share a row. On a CPU core, where TILE is
 * above 1, a team is one thread. */
#ifndef EG_LOOPS_TEAM_H
#define EG_LOOPS_TEAM_H

#include "task.h"

struct team {
    int64_t row;
    bool has_row; /* teams past the last row repeat its number, and only keep the barriers whole */
    int size;     /* a power of two */
    int rank;     /* of this thread in the team */
#if TILE == 1
    LOCAL float *shared; /* the group's */
#endif
};

#if TILE == 1

/* `threads` is the number of rows times the size of a team. */
MATH_FUNCTION struct team own_team(int64_t rows, int64_t threads, LOCAL float *shared)
{
    int shift = 0;
    UNROLLED
    for (int size = 1; size < GROUP_SIZE; size *= 2)
        shift += rows * size < threads;
    const int64_t row = (group_number() * GROUP_SIZE + thread_in_group()) >> shift;
    const struct team team = {lesser(row, rows - 1), row < rows, 1 << shift,
                              thread_in_group() & ((1 << shift) - 1), shared};
    return team;
}

#else

MATH_FUNCTION struct team lone_team(int64_t row)
{
    const struct team team = {row, true, 1, 0};
    return team;
}

#endif
#endif
