/* The CPU's kernels, which are compiled once for each instruction set. */
#ifndef EG_CPU_KERNELS_H
#define EG_CPU_KERNELS_H

#include "device/strips.h"
#include "loops/partition.h"

/* Runs a command's tasks from `begin` up to `end`. A map's are its elements. */
typedef void cpu_kernel(const struct command *command, int64_t begin, int64_t end);

static inline float *input_of(const struct command *command, int which)
{
    return operand_address(command->in[which], sizeof(float));
}

struct tape;
struct thread_pool;

/* Runs a whole convolution, on up to `threads` of the pool. */
typedef void convolution_kernel(const struct command *command, int threads,
                                struct thread_pool *pool);

struct cpu_kernels {
    cpu_kernel *run;
    void (*run_strips)(const struct strips *strips, int64_t first_row, int64_t end_row);
    void (*run_tape)(const struct tape *tape);
    int lanes;
    map_loop *const *map_loops;
    convolution_kernel *convolve;
};

/* Each instruction set's update_kernels.c and convolution_kernels.c, under the names that the build
 * gives them. */
#ifdef UPDATES
cpu_kernel UPDATES;
convolution_kernel CONVOLVE;
#endif

/* Likewise for spatial_kernels.c. */
#ifdef SPATIAL
cpu_kernel SPATIAL;
#endif

/* Serves every instruction set. */
cpu_kernel run_integers;

extern const struct cpu_kernels portable_kernels, avx2_kernels, avx512_kernels, neon_kernels;

/* A map passes through the cache this many elements at a time, or more if they are whole rows. */
enum { MAP_TILE = 512, LARGEST_TILE = 2048 };

/* An output this large would not stay in the cache, so it is written with non-temporal stores. */
enum { STREAMED_ELEMENTS = 1 << 22 };

#endif
