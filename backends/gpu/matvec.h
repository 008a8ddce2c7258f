/* The kernels of a MATVEC and of the products of integers, and their grids. */
#ifndef EG_GPU_MATVEC_H
#define EG_GPU_MATVEC_H

#include "launch.h"

/* The variant of a MATVEC's key. */
enum matvec_kernel { MATVEC_TRANSPOSED, MATVEC_PLAIN, MATVEC_INTEGERS, MATVEC_KERNEL_COUNT };

struct launch plan_matvec(const struct kernel_shape *shape, const struct command *command);

struct launch plan_byte_product(const struct kernel_shape *shape, const struct command *command);

/* The groups of an INTEGER_PRODUCT on a GPU. */
int64_t count_integer_tiles(const struct stored_product_layout *layout, int group_size);

#endif
