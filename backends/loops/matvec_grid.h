/* What the host must know of the kernels of MATVEC and INTEGER_PRODUCT to plan their launches. This
 * file is also kernel source. */
#ifndef EG_LOOPS_MATVEC_GRID_H
#define EG_LOOPS_MATVEC_GRID_H

/* A group takes some columns of one part. With transposed matrices it takes this many vectors, and
 * otherwise one. */
enum { MATVEC_VECTORS_OF_GROUP = 8 };

/* On a GPU, the columns of a thread: with matrices that are not transposed, and with integers. */
enum { MATVEC_QUAD = 4, MATVEC_INTEGER_COLUMNS = 8 };

/* The columns of a group on a CPU device, which reads that many rows at once if they are
 * transposed. */
enum { MATVEC_CORE_ROWS = 32, MATVEC_CORE_COLUMNS = 256 };

/* A group of an INTEGER_PRODUCT is up to so many threads wide, and each has a square of sums. */
enum { INTEGER_GROUP_WIDTH = 16, INTEGER_SQUARE = 4 };

#endif
