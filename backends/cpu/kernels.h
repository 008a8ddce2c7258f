/* The CPU's kernels, which are compiled once for each instruction set. */
#ifndef EG_CPU_KERNELS_H
#define EG_CPU_KERNELS_H

#include "device/strips.h"
#include "loops/partition.h"

/* Runs a command's elements, if it is a map, or else its units, from `begin` up to `end`. */
typedef void cpu_kernel(const struct command *command, int64_t begin, int64_t end);

static inline int64_t count_shares(const struct command *command)
{
    return command->kind == COMMAND_MAP ? command->map.layout.count
                                        : count_units(command, CORE_TILE);
}

static inline int chain_cost(const struct chain *chain)
{
    int cost = 0;
    for (int i = 0; i < chain->step_count; i++)
        cost += map_op_cost(chain->steps[i].op);
    return cost;
}

struct cpu_kernels {
    cpu_kernel *run;
    void (*run_strips)(const struct strips *strips, int64_t first_row, int64_t end_row);
    map_loop *const *map_loops;
};

extern const struct cpu_kernels portable_kernels, avx2_kernels, avx512_kernels, neon_kernels;

/* A map passes through the cache this many elements at a time, or more if they are whole rows. */
enum { MAP_TILE = 512, LARGEST_TILE = 2048 };

/* An output this large would not stay in the cache, so it goes straight to memory, and is not read
 * from there first. */
enum { STREAMED_ELEMENTS = 1 << 22 };

#endif
