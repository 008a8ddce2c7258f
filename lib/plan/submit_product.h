/* Running a product's command, with the scratch and the packed factor that its backend asks for. */
#ifndef EG_SUBMIT_PRODUCT_H
#define EG_SUBMIT_PRODUCT_H

#include "plan/lower.h"

eg_status submit_product(struct allocator *allocator, const struct product_layout *layout,
                         struct buffer *a, struct buffer *b, void *out);

#endif
