/* Running a product's command, with the scratch and the packed factor that its backend asks for. */
#ifndef EG_LOWER_PRODUCT_COMMAND_H
#define EG_LOWER_PRODUCT_COMMAND_H

#include "lower/epilogue.h"
#include "lower/lines.h"

eg_status submit_product(struct stream *stream, const struct product_layout *layout,
                         const struct view *a, const struct view *b,
                         struct epilogue_offer *epilogue, void *out);

/* The greatest depth of one command, which adds its blocks in order, so that its error grows with
 * the depth. */
enum { DEEPEST_COMMAND = PRODUCT_BLOCK * PRODUCT_BLOCK };

/* Submits a PRODUCT or a STORED_PRODUCT with no packed form, in as many parts as its depth takes.
 * Transposed stored rows cannot be cut. */
eg_status submit_in_parts(struct stream *stream, const struct command *command);

#endif
