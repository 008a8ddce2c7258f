/* An open device: a backend's state, with a buffer pool and a count of its users. */
#ifndef EG_DEVICE_H
#define EG_DEVICE_H

#include "base/error.h"
#include "device/buffer.h"
#include "parameter/gradients.h"

struct eg_device {
    const struct backend *backend;
    void *state;
    struct device_traits traits;
    char name[DEVICE_NAME_SIZE + 48];
    atomic_size_t users;
    _Atomic uint64_t commands;
    struct buffer_pool pool;
    eg_parameter *parameters; /* a list, under the shared lock */
    eg_gradients default_gradients;
};

eg_device *device_retain(eg_device *device);

static inline size_t type_size(eg_type type)
{
    return type == EG_FLOAT64 ? sizeof(double) : sizeof(float);
}

/* Whether commands can work on a caller's array of this type in place. */
static inline bool device_can_borrow(const eg_device *device, eg_type type)
{
    return device->traits.host_memory && device->traits.type == type;
}

/* The caller has entered the default float mode. Some drivers find a buffer's memory only when a
 * command first uses it, so this too may need the pool's idle buffers back. */
static inline eg_status device_run(eg_device *device, const struct command *command)
{
    atomic_fetch_add_explicit(&device->commands, 1, memory_order_relaxed);
    eg_status status = device->backend->run(device->state, command, last_error());
    if (status != EG_OUT_OF_MEMORY)
        return status;
    pool_trim(device);
    return device->backend->run(device->state, command, last_error());
}

#endif
