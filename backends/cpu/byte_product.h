/* Products of 8-bit integers with zero points, on the CPU. */
#ifndef EG_CPU_BYTE_PRODUCT_H
#define EG_CPU_BYTE_PRODUCT_H

#include "device/command.h"

/* Some rows and columns of one matrix of a BYTE_PRODUCT's result. */
struct byte_piece {
    int64_t matrix, first_row, rows, first_column, columns;
};

/* The most rows of a piece. Their factor stays in the second-level cache while the panels pass. */
enum { BYTE_PIECE_ROWS = 384 };

struct byte_kernels {
    void (*multiply)(const struct command *command, const struct byte_piece *piece);
    int64_t panel; /* the columns that are computed together */
};

/* Each byte_kernels.c, under the name that the build gives it. */
#ifdef BYTES
extern const struct byte_kernels BYTES;
#endif

struct thread_pool;

void byte_product_run(const struct byte_kernels *kernels, int threads, struct thread_pool *pool,
                      const struct command *command);

#endif
