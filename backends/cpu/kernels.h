/* The CPU's kernels, which are compiled once for each instruction set. */
#ifndef EG_CPU_KERNELS_H
#define EG_CPU_KERNELS_H

#include "device/command.h"

/* Runs a command's elements, if it is a map, or else its units, from `begin` up to `end`. */
typedef void cpu_kernel(const struct command *command, int64_t begin, int64_t end);

cpu_kernel run_portable, run_avx2, run_avx512, run_neon;

#endif
