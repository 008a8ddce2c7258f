/* The workers that share one task of an update: a group's threads on a GPU, and one core elsewhere.
 */
#ifndef EG_LOOPS_WORKERS_H
#define EG_LOOPS_WORKERS_H

#include "task.h"

#if TILE == 1
#define WORKERS GROUP_SIZE
#define workers_meet() group_barrier()
#else
#define WORKERS 1
#define workers_meet() ((void)0)
#endif

/* rusticl 22.3 gets `lesser` wrong for an int and a constant. */
MATH_FUNCTION int lesser_int(int a, int b)
{
    return a < b ? a : b;
}

/* An item of a command's list of arrays. */
typedef GLOBAL void *listed_array;

#endif
