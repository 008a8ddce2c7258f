/* Closing and querying devices, and running one command. */
#include "device/device.h"

#include "base/float_mode.h"
#include "base/lock.h"
#include "device/loan.h"
#include "device/profile.h"

#include <stdlib.h>

eg_status device_set_blas(eg_device *device, eg_blas blas)
{
    if (!device->backend->start_blas)
        return EG_OK;
    if (blas == EG_BLAS_VENDOR)
        TRY(device->backend->start_blas(device->state, last_error()));
    device->blas = blas;
    return EG_OK;
}

eg_device *device_retain(eg_device *device)
{
    atomic_fetch_add(&device->users, 1);
    return device;
}

void eg_device_trim(eg_device *device)
{
    if (!device)
        return;
    pool_trim(device);
    pool_tidy(device);
}

/* Whatever closes a device has let go of its buffers, and may have ended a loan. */
void eg_device_close(eg_device *device)
{
    if (!device)
        return;
    pool_tidy(device);
    if (atomic_fetch_sub(&device->users, 1) > 1)
        return;
    if (device->default_gradients)
        device->free_gradients(device->default_gradients);
    eg_device_trim(device);
    device->backend->close(device->state);
    free(device);
}

const char *eg_device_name(const eg_device *device)
{
    return device ? device->name : "";
}

eg_type eg_device_type(const eg_device *device)
{
    return device ? device->traits.type : EG_NO_TYPE;
}

eg_status eg_device_set_blas(eg_device *device, eg_blas blas)
{
    if (!device)
        return FAIL(EG_INVALID_ARGUMENT, "device_set_blas: device is NULL");
    if (blas != EG_BLAS_EXACT && blas != EG_BLAS_VENDOR)
        return FAIL(EG_INVALID_ARGUMENT, "device_set_blas: blas is %d, which is no eg_blas",
                    (int)blas);
    float_mode callers = float_mode_enter();
    eg_status status = device_set_blas(device, blas);
    float_mode_leave(&callers);
    return status == EG_OK ? EG_OK : FAIL_IN(status, "device_set_blas");
}

eg_blas eg_device_blas(const eg_device *device)
{
    return device ? device->blas : EG_BLAS_EXACT;
}

static eg_status run_once(eg_device *device, const struct command *command)
{
    if (command->kind != COMMAND_PRODUCT || device->blas == EG_BLAS_EXACT)
        return device->backend->run(device->state, command, last_error());
    TRY(device->backend->run_blas(device->state, command, last_error()));
    atomic_fetch_add_explicit(&device->vendor_products, 1, memory_order_relaxed);
    return EG_OK;
}

/* Some drivers find a buffer's memory only when a command first uses it, so this too may need the
 * pool's idle buffers back. */
eg_status device_run(eg_device *device, const struct command *command)
{
    atomic_fetch_add_explicit(&device->commands, 1, memory_order_relaxed);
    struct span span = profile_begin(device);
    eg_status status = run_once(device, command);
    if (status == EG_OUT_OF_MEMORY) {
        pool_trim(device);
        status = run_once(device, command);
    }
    return status == EG_OK && device->is_profiled ? profile_command(device, span, command) : status;
}

eg_status eg_device_wait(eg_device *device)
{
    if (!device)
        return FAIL(EG_INVALID_ARGUMENT, "device_wait: device is NULL");
    if (device->traits.host_memory)
        return EG_OK;
    float_mode callers = float_mode_enter();
    eg_status status = device->backend->wait(device->state, last_error());
    float_mode_leave(&callers);
    return status == EG_OK ? EG_OK : FAIL_IN(status, "device_wait");
}

uint64_t eg_device_counter(const eg_device *device, eg_counter counter)
{
    if (!device)
        return 0;
    shared_lock();
    const uint64_t counts[] = {[EG_COMMANDS] = device->commands,
                               [EG_ALLOCATIONS] = device->pool.allocations,
                               [EG_COMPILATIONS] = device->traits.compilations,
                               [EG_BYTES_HELD] = device->pool.held_bytes,
                               [EG_VENDOR_PRODUCTS] = device->vendor_products,
                               [EG_BATCHING_FALLBACKS] = device->batching_fallbacks,
                               [EG_LAUNCHES] = device->traits.launches,
                               [EG_TRANSFERS] = device->traits.transfers,
                               [EG_WAITS] = device->traits.waits};
    shared_unlock();
    return (size_t)counter < sizeof counts / sizeof *counts ? counts[counter] : 0;
}
