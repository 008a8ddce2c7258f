/* Products with stored rows on the CPU. */
#ifndef EG_CPU_STORED_PRODUCT_H
#define EG_CPU_STORED_PRODUCT_H

#include "product.h"

/* The right factor of a STORED_PRODUCT or an INTEGER_PRODUCT. */
struct stored_factor {
    const char *rows; /* the first that the product reads */
    struct row_format format;
    bool is_transposed;
};

static inline struct stored_factor stored_factor_of(const struct command *command)
{
    const struct stored_product_layout *layout = &command->stored;
    return (struct stored_factor){(const char *)command->in[1].memory +
                                      layout->first * layout->format.bytes,
                                  layout->format, layout->is_transposed};
}

/* Where some terms of some columns lie, but for their scales. */
static inline struct region stored_region(const struct stored_factor *b, int64_t term,
                                          int64_t column, int64_t depth, int64_t columns)
{
    const struct row_format *format = &b->format;
    const int64_t bits = format->type == ROWS_OF_Q4 ? 4 : format->type == ROWS_OF_Q8 ? 8 : 16;
    const int64_t row = b->is_transposed ? column : term, first = b->is_transposed ? term : column;
    return (struct region){b->rows + row * format->bytes + format->scale_bytes + first * bits / 8,
                           (b->is_transposed ? depth : columns) * bits / 8, format->bytes,
                           b->is_transposed ? columns : depth};
}

/* Up to this many rows, a product is bound by memory, and packing cannot pay. */
enum { FEW_STORED_ROWS = 2 * STORED_ROWS };

/* Computes the columns from `begin` up to `end` of all the rows. `begin` is a multiple of
 * STORED_COLUMNS. */
typedef void column_kernel(const struct command *command, int64_t begin, int64_t end);

struct stored_kernels {
    /* For up to FEW_STORED_ROWS rows, and at least STORED_COLUMNS columns. */
    column_kernel *multiply_few_rows;

    /* Widens one block into panels, as `pack` of product.h does floats. */
    void (*pack)(const struct stored_factor *b, int64_t term, int64_t column, int64_t depth,
                 int64_t columns, float *packed);
};

extern const struct stored_kernels portable_stored, avx2_stored, avx512_stored, neon_stored;

/* Integer products depend on more of the processor's features than the rest does. */
struct integer_kernels {
    column_kernel *multiply;
    const struct byte_kernels *bytes;
};

extern const struct integer_kernels portable_integers, avx2_integers, avx2_vnni_integers,
    avx512_vnni_integers, neon_integers, neon_dot_integers;

#endif
