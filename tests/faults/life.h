/* A program's whole life, from opening a device to loading a checkpoint, in which something fails.
 */
#ifndef EG_TESTS_LIFE_H
#define EG_TESTS_LIFE_H

#include "support.h"

struct outage {
    eg_device *device; /* or NULL, to open one */
    bool is_thorough;  /* more kinds of layer and op, and checks */

    /* Suspends the failures, or lets them go on. */
    void (*pause)(bool is_paused);

    /* After a stage has failed, and before it is tried again. */
    void (*end)(void);
    eg_status status;
};

/* The first life must have no failure. In each later one, this checks that a stage which fails has
 * that status and leaves the weights alone, and that all end with the same weights. Returns the
 * number of failures. */
int live_through(const struct outage *outage);

/* The same for a short life with a published checkpoint. Every call of a life is failed in a life
 * of its own, so two lives cost less than one that joins them. */
int live_with_published(const struct outage *outage);

#endif
