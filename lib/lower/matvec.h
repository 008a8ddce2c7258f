/* Describing products of a few vectors as MATVEC commands, for a backend that joins. */
#ifndef EG_LOWER_MATVEC_H
#define EG_LOWER_MATVEC_H

#include "device/device.h"
#include "lower/epilogue.h"

/* The next two functions fill in a command of one part, with no epilogue and no output. The first
 * returns false if the product is better left to a PRODUCT. */
bool matvec_of_floats(const eg_device *device, const struct product_layout *layout,
                      struct operand a, struct operand b, struct command *command);
void matvec_of_stored(const struct stored_product_layout *layout, struct operand vectors,
                      void *matrix, struct command *command);

/* Whether a MATVEC can read these vectors in place, as the left factor of stored rows. */
bool are_vectors_aligned(const struct stored_product_layout *layout, struct operand vectors);

/* As take_epilogue, for the command's first part. */
void matvec_take_epilogue(struct command *command, struct epilogue_offer *offer);

/* Makes `other`, which has one part, the command's part of that number, if they have the same
 * vectors and format. */
bool matvec_add_part(struct command *command, int part, const struct command *other);

#endif
