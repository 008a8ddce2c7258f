/* A parameter. Its buffer is never written again: a new version is a new buffer, so a pass that
 * holds the old one is safe from other threads. */
#ifndef EG_PARAMETER_H
#define EG_PARAMETER_H

#include "graph/graph.h"

struct eg_parameter {
    eg_device *device;
    atomic_size_t users;
    eg_shape shape;

    /* Under the shared lock. */
    struct buffer *value;
    _Atomic uint64_t version;
    struct gradient *gradients;
    eg_parameter *next, **link; /* in the device's list */

    char name[];
};

eg_parameter *parameter_retain(eg_parameter *parameter);

/* Checks that there is a parameter, and that it lives on `device`. `owner` names what has that. */
eg_status parameter_check(const eg_parameter *parameter, const eg_device *device, const char *call,
                          const char *owner);

/* Puts the call and the parameter's name before the message of a failure. */
eg_status parameter_outcome(eg_status status, const char *call, const eg_parameter *parameter);

#endif
