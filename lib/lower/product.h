/* Products of tensors, and sums of them, as one command. */
#ifndef EG_LOWER_PRODUCT_H
#define EG_LOWER_PRODUCT_H

#include "lower/epilogue.h"
#include "lower/lines.h"

/* The factors end in the axes {rows, depth} and {depth, columns}, and the result in {rows,
 * columns}, unless these flags swap a pair or leave an axis out. */
enum product_form {
    TRANSPOSED_A = 1 << 0,
    TRANSPOSED_B = 1 << 1,
    NO_ROWS = 1 << 2,
    NO_DEPTH = 1 << 3,
    NO_COLUMNS = 1 << 4
};

/* A product's factors. The batch and the leading axes broadcast, and at least two of the three
 * tensors have each. An axis that the result lacks is summed over, as a slower part of the
 * depth. */
struct product {
    unsigned form;
    const eg_shape *shapes[2];
    struct view factors[2];          /* whose strides have a step for each dimension of the shape */
    struct epilogue_offer *epilogue; /* or NULL; a sum of products takes none */
};

/* In the functions below the result is not empty, but the factors may be. */
int64_t product_depth(const struct product *product, const eg_shape *result);
eg_status lower_product(struct stream *stream, const struct product *product,
                        const eg_shape *result, void *out);

/* Returns whether the product is one MATVEC, with no copy, and if so fills in all but its output.
 */
bool product_as_matvec(const eg_device *device, const struct product *product,
                       const eg_shape *result, struct command *command);

/* Products that all have the result's rows and columns. Their depths follow one another. */
struct product_list {
    int count;
    struct product (*product_at)(const void *context, int number);
    const void *context;
};

eg_status lower_product_sum(struct stream *stream, const struct product_list *list,
                            const eg_shape *result, void *out);

#endif
