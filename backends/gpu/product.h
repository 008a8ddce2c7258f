/* Running a matrix product, which may take several launches. */
#ifndef EG_GPU_PRODUCT_H
#define EG_GPU_PRODUCT_H

#include "device/backend.h"
#include "kernel_table.h"

/* What a product needs of a backend. */
struct launcher {
    void *state;
    const struct kernel_shape *shape;
    void **scratch; /* allocated on first need, and released by the backend when it closes */

    eg_status (*allocate)(void *state, size_t bytes, void **memory, struct message *why);
    eg_status (*build)(void *state, const struct kernel_key *key, struct kernel **built,
                       struct message *why);
    eg_status (*launch)(void *state, const struct kernel *kernel, int64_t groups,
                        const struct argument *arguments, int count, struct message *why);
};

/* The caller holds the device's mutex, so that no other product comes between the launches, unless
 * a `build` does. After a failure, the command may be run again. */
eg_status run_product(const struct launcher *launcher, const struct command *command,
                      struct message *why);

#endif
