/* Products in which a factor is stored in a narrow type. */
#ifndef EG_LOWER_STORED_PRODUCT_H
#define EG_LOWER_STORED_PRODUCT_H

#include "lower/product.h"

/* As lower_product, where one factor's buffer is narrow, or both. */
eg_status lower_stored_product(struct stream *stream, const struct product *product,
                               const eg_shape *result, void *out);

/* `rows` dense rows of x, rounded to 8 bits, times the transpose of all of a q8 or q4 buffer. None
 * of the three is empty. */
eg_status lower_integer_product(struct stream *stream, struct operand x, int64_t rows,
                                const struct buffer *weights, struct epilogue_offer *epilogue,
                                void *out);

/* As product_as_matvec, for the two functions above. */
bool stored_product_as_matvec(const eg_device *device, const struct product *product,
                              const eg_shape *result, struct command *command);
bool integer_product_as_matvec(const eg_device *device, struct operand x, int64_t rows,
                               const struct buffer *weights, struct command *command);

#endif
