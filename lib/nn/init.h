/* Initialisers. */
#ifndef EG_NN_INIT_H
#define EG_NN_INIT_H

#include "parameter/parameter.h"

#include <equigrad/model.h>
#include <equigrad/ops.h>

struct initialiser {
    eg_init init;
    eg_random random;
};

/* Fills a new parameter. If that is large, and its values follow from the initialiser alone, it
 * keeps a copy of the initialiser. */
eg_status initialise(eg_parameter *parameter, const struct initialiser *initialiser);

/* Computes version 0 of such a parameter again, into a buffer that the caller has claimed. */
eg_status initialise_again(const eg_parameter *parameter, struct buffer *value);

#endif
