/* An open device: a backend's state, with a buffer pool and a count of its users. */
#ifndef EG_DEVICE_DEVICE_H
#define EG_DEVICE_DEVICE_H

#include "base/error.h"
#include "base/types.h"
#include "device/buffer.h"
#include <equigrad/parameter.h>

enum fusion { FUSE_NEVER, FUSE_WHERE_IT_PAYS, FUSE_ALWAYS };

struct eg_device {
    const struct backend *backend;
    void *state;
    struct device_traits traits;
    char name[DEVICE_NAME_SIZE + 48];
    enum fusion fusion;
    atomic_int fusing_checks; /* running checks, for which a chain need not first prove frequent */
    _Atomic eg_blas blas;
    bool is_profiled;
    bool may_be_inexact; /* the user or the program accepts inexact results */
    atomic_size_t users;
    _Atomic uint64_t commands, vendor_products, batching_fallbacks;
    _Atomic uint64_t rehearsed_at; /* the count of compilations then, plus 1; see run/rehearsal.h */
    struct buffer_pool pool;
    eg_parameter *parameters; /* a list, under the shared lock */
    /* Set by the floors above, which know what these are. */
    eg_gradients *default_gradients;
    void (*free_gradients)(eg_gradients *set);
    void (*forget_gradients)(eg_parameter *parameter);
};

eg_device *device_retain(eg_device *device);

eg_status device_set_blas(eg_device *device, eg_blas blas);

/* Returns the type in the device's memory. A float64 device stores indices as numbers. */
static inline eg_type stored_type(const eg_device *device, eg_type type)
{
    return type == EG_INT32 && device->traits.type == EG_FLOAT32 ? EG_INT32 : device->traits.type;
}

/* Whether commands can work on a caller's array of this type in place. */
static inline bool device_can_borrow(const eg_device *device, eg_type type)
{
    return device->traits.host_memory && device->traits.type == type;
}

/* Runs one command. The caller has entered the default float mode. */
eg_status device_run(eg_device *device, const struct command *command);

#endif
