/* Generating a kernel's source. Each kernel is a program of its own, so a user waits only for those
 * in use. Neither sizes nor constants appear in the source.
 *
 * A map's source is given CHAIN, which computes `result0` and onwards from `input0` and onwards and
 * from `layout`. EACH_INPUT(X), EACH_DENSE(X) and EACH_STRIDED(X) apply X to the numbers of those
 * inputs; EACH_NARROW(X) and EACH_WIDE(X) to the inputs whose strides take one slot or two (see
 * device/map.h); and EACH_STORED(X) and EACH_SUMMED(X) to the numbers of those results. */
#ifndef EG_GPU_PROGRAM_H
#define EG_GPU_PROGRAM_H

#include "launch.h"

/* The build embeds these in each module, in the module's own dialect. */
extern const char affine_source[]; /* of QUANTIZE and BYTE_PRODUCT */
extern const char joined_source[]; /* of MATVEC, INTEGER_PRODUCT and APPEND */
extern const char common_source[], math_source[], map_source[], lines_source[];
extern const char math_loops_source[], attention_source[], product_source[], update_source[];
extern const char attention_groups_source[], convolution_source[];

struct program {
    char kernel[32];
    char *source; /* which the caller frees; NULL if memory ran out */
};

struct program generate_program(const struct kernel_shape *shape, const struct kernel_key *key);

#endif
