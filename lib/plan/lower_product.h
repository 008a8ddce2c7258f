/* Products of tensors, as one command. */
#ifndef EG_LOWER_PRODUCT_H
#define EG_LOWER_PRODUCT_H

#include "plan/lower.h"

/* The operands end in the axes {rows, depth} and {depth, columns}, and the result in {rows,
 * columns}, unless these flags swap a pair or leave an axis out. */
enum product_form {
    TRANSPOSED_A = 1 << 0,
    TRANSPOSED_B = 1 << 1,
    NO_ROWS = 1 << 2,
    NO_DEPTH = 1 << 3,
    NO_COLUMNS = 1 << 4
};

/* The batch and the axes before those broadcast, and two of the three tensors have each. One that
 * the result lacks is summed over, as a slower part of the depth. */
struct product {
    const eg_shape *a, *b, *result;
    unsigned form;
};

/* Whether one command can read both operands where they are, and its layout if so. `*swapped` says
 * that it takes them in the other order. */
bool describe_product(const struct product *product, struct product_layout *layout, bool *swapped);

eg_status lower_product(struct allocator *allocator, const struct product *product,
                        struct buffer *a, struct buffer *b, void *out);

#endif
