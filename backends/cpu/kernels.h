/* The CPU's kernels, which are compiled once for each instruction set. */
#ifndef EG_CPU_KERNELS_H
#define EG_CPU_KERNELS_H

#include "device/command.h"

/* Runs a command's elements, if it is a map, or else its units, from `begin` up to `end`. */
typedef void cpu_kernel(const struct command *command, int64_t begin, int64_t end);

struct cpu_kernels {
    cpu_kernel *run;
    map_loop *const *map_loops;
};

extern const struct cpu_kernels portable_kernels, avx2_kernels, avx512_kernels, neon_kernels;

/* A map passes through the cache this many elements at a time. */
enum { MAP_TILE = 512 };

/* An output this large would not stay in the cache, so it goes straight to memory, and is not read
 * from there first. */
enum { STREAMED_ELEMENTS = 1 << 22 };

#endif
