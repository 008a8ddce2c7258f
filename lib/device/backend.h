/* The contract between the library and a backend, and the one header of lib/ that backends use.
 *
 * The library validates, so a backend trusts its commands: none is empty, and no output overlaps
 * an input, except as map.h says. Calls may come from several threads at once, always in the
 * default floating-point environment. Work takes effect in the order of the calls, so memory is
 * reused without waiting. */
#ifndef EG_DEVICE_BACKEND_H
#define EG_DEVICE_BACKEND_H

#include "command_table.h"

#include "base/message.h"
#include "base/setting.h"
#include "strips.h"

#include <equigrad/device.h>

#include <math.h>
#include <stdatomic.h>

/* Raised with every change to this file or to those it includes. */
enum { BACKEND_CONTRACT = 26 };

enum { MAX_DEVICES = 32, DEVICE_NAME_SIZE = 160 };

/* A backend's devices, the preferred one first. */
struct device_list {
    int count;
    struct device_entry {
        char name[DEVICE_NAME_SIZE];
        bool is_gpu;
    } entries[MAX_DEVICES];
};

/* What opening a device tells the library, and what the backend keeps up to date. */
struct device_traits {
    eg_type type;
    bool host_memory; /* a memory handle is a host pointer, and any aligned one will do */
    bool never_fuses; /* `fuses` declines every map, however often it runs */
    /* Launches are dear, so neighbouring nodes join in one command: the backend runs MATVEC and
     * APPEND. */
    bool joins;
    int epilogue_stages; /* the most that a command may have */
    size_t max_buffer_bytes;
    size_t part_alignment; /* in bytes, of the offset that `carve` takes */
    _Atomic uint64_t compilations, launches, transfers, waits;
    eg_native native;

    /* The library's. While it is not 0, a primitive gets the kernel that it would once frequent. */
    atomic_int wants_own_kernels;

    /* Optional, with host memory: a loop for each primitive, which spares tiny tensors a command.
     */
    map_loop *const *map_loops;
};

/* What the library's probe runs: a chain, and all its operands and the results that it wants. */
struct probe_case {
    const struct chain *chain;
    const void *values;
    size_t size;
};

/* Memory of the caller's, of which commands will read the bytes from `first` up to `bytes`. */
struct import {
    void *handle;
    size_t first, bytes;

    /* The backend's answer: a handle that is aligned as a buffer is, and that starts `shift` bytes
     * after the caller's, at or before `first`. */
    void *memory;
    int64_t shift;
};

/* Commands that will run many times. The array stays in place until `end_replay`. */
struct replay {
    const struct command *commands;
    size_t count;

    /* The commands that differ from the last run's, or from those that `prepare_replay` saw: in
     * their memory, offsets, sizes or constants, but not in their kind or chain. A map changes only
     * in its memory. */
    const uint32_t *changed;
    size_t changed_count;

    /* For each command, the last that may read what it writes; `count` if that outlasts a run. */
    const uint32_t *last_readers;

    /* Runs of the commands that are to go in strips, in order, for a backend that has those. */
    const struct strips *strips;
    size_t strip_count;

    void *prepared; /* the backend's own */
};

struct backend {
    int contract;

    /* Lists at least one device, or says why there is none. */
    eg_status (*list)(struct device_list *list, struct message *why);
    eg_status (*open)(int index, void **state, struct device_traits *traits, struct message *why);
    void (*close)(void *state);

    eg_status (*allocate)(void *state, size_t bytes, void **memory, struct message *why);
    void (*release)(void *state, void *memory);

    /* Returns the block length that suits a command of this kind: a power of two from 2 up, or
     * anything from `lines->length` up, which leaves the lines uncut. The partials for a SCAN or an
     * ARGMAX come from a SUM or a MAX with the same block. For a MAP, the lines are the rows of a
     * result to be summed, and 0 declines that. For a GATHER or a SCATTER, the result is the most
     * elements that a task should have. */
    int64_t (*choose_block)(void *state, enum command_kind kind, const struct axis_shape *lines);

    /* Whether a map of several steps, or with a sum, is worth running as one command. If not, the
     * library runs its steps in turn. NULL means always. */
    bool (*fuses)(void *state, const struct map *map);

    /* Where this is NULL, a product needs nothing. A STORED_PRODUCT gets only scratch. A backend
     * without this has no quick one of many rows, so the library may widen the matrix first. */
    struct product_needs (*product_needs)(void *state, const struct command *command);

    /* Optional: the elements of scratch space that a command of attention needs. */
    int64_t (*attention_scratch)(void *state, const struct command *command);

    /* EG_OUT_OF_MEMORY means that none of the command was done. */
    eg_status (*run)(void *state, const struct command *command, struct message *why);

    /* Optional, with host memory: has the effect of running the commands in turn. A backend that
     * has this never fails to run a map, a sum or a maximum. */
    void (*run_strips)(void *state, const struct strips *strips);

    /* NULL without a vendor's BLAS. `start_blas` loads it, and may be called again. After that,
     * `run_blas` can stand in for `run` on a product, and may add the terms in any order. */
    eg_status (*start_blas)(void *state, struct message *why);
    eg_status (*run_blas)(void *state, const struct command *command, struct message *why);

    /* Optional: a record of the probe's verdict that outlives the process, and that lapses with
     * any change to the case, the kernel, the device or the driver. If in doubt, it has not passed.
     */
    bool (*has_passed)(void *state, const struct probe_case *probe);
    void (*record_verdict)(void *state, const struct probe_case *probe, bool has_passed);

    /* The rest is NULL with host memory, where commands are done when `run` returns, except that
     * such a backend may have replays. `upload` is done with `data` when it returns, and `download`
     * waits. */
    eg_status (*upload)(void *state, void *memory, size_t offset, const void *data, size_t bytes,
                        struct message *why);
    eg_status (*download)(void *state, void *memory, size_t first_byte, void *data, size_t bytes,
                          struct message *why);
    eg_status (*wait)(void *state, struct message *why);

    /* Optional: builds, in parallel, the kernels that these commands are sure to need. Their memory
     * is not real, and the array is spoilt. */
    void (*build_ahead)(void *state, struct command *commands, size_t count);

    /* Makes a handle for a part of some allocated memory. Parts may overlap, and are released
     * before their whole. */
    eg_status (*carve)(void *state, void *whole, size_t offset, size_t bytes, void **part,
                       struct message *why);
    void (*release_part)(void *state, void *part);

    /* `prepare_replay` builds the kernels of one or more commands, and runs none. `replay` has the
     * effect of running them in turn, and does not wait. It allocates only if a changed command
     * needs other kernels. After a failure the replay can be run again, with the same `changed` or
     * more, and EG_OUT_OF_MEMORY means that no command was run. `end_replay` may come while the
     * last run is under way. */
    eg_status (*prepare_replay)(void *state, struct replay *replay, struct message *why);
    eg_status (*replay)(void *state, struct replay *replay, struct message *why);
    void (*end_replay)(void *state, struct replay *replay);

    /* Checks that commands can read the caller's memory. `end_import` follows the last of them, and
     * with `waits` returns only once the device is done. */
    eg_status (*import)(void *state, struct import *import, struct message *why);
    void (*end_import)(void *state, void *memory, bool waits);

    /* Makes the caller's queue wait for the work in ours, or the reverse. The host does not wait.
     */
    eg_status (*order)(void *state, void *queue, bool ours_first, struct message *why);
};

/* The backends that are linked in. */
extern const struct backend cpu_backend, reference_backend;

/* Any other is a module, libequigrad-backend-NAME.so, that defines this. */
EG_API extern const struct backend eg_backend_module;

/* Any NaN counts as equal to any other. */
static inline bool have_same_bits(float a, float b)
{
    return a == b ? !signbit(a) == !signbit(b) : isnan(a) && isnan(b);
}

#endif
