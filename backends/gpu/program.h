/* Generating a kernel's source. Each kernel is a program of its own, so a user waits only for those
 * in use. Neither sizes nor constants appear in it. */
#ifndef EG_GPU_PROGRAM_H
#define EG_GPU_PROGRAM_H

#include "launch.h"

/* The build embeds these in each module, in the module's own dialect. */
extern const char common_source[], map_source[], lines_source[];

struct program {
    char kernel[32];
    char *source; /* which the caller frees; NULL if memory ran out */
};

/* Whether launches can have this kernel number. */
bool is_kernel(int number);

struct program generate_program(const struct kernel_shape *shape, int number);

#endif
