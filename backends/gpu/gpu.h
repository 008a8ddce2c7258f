/* What the CUDA and OpenCL backends share: part of a device's state, and the work that differs
 * between them only in the driver's calls. */
#ifndef EG_GPU_GPU_H
#define EG_GPU_GPU_H

#include "product.h"

#include <pthread.h>

/* A replay's launches, in order. The driver's objects hold their arguments. */
struct launch_list {
    struct kept_launch {
        const struct kernel *kernel;
        int64_t groups;
        void *handle; /* the backend's: a graph's node, or a kernel object for this launch alone */
    } * launches;
    size_t count, capacity;
    void *graph, *executable; /* CUDA's */
    size_t starts[];          /* each command's first launch, and then the count */
};

/* Sets a launch's arguments. If the launch has no handle, it is the list's last, and gets one. */
typedef eg_status launch_setter(void *state, struct launch_list *list, struct kept_launch *launch,
                                const struct argument *arguments, int count, struct message *why);

/* A backend's part. The mutex is held, except in `compile` and in those that free. */
struct gpu_calls {
    eg_status (*allocate)(void *state, size_t bytes, void **memory, struct message *why);

    /* Fills in a kernel from its key. The group size is the shape's, or less if the device cannot
     * run the kernel so wide. A module that a failure leaves is kept for the next try. */
    eg_status (*compile)(void *state, struct kernel *kernel, struct message *why);

    /* Optional: refuses a command that the device would get wrong. */
    eg_status (*check)(void *state, const struct command *command, struct message *why);
    eg_status (*launch)(void *state, const struct kernel *kernel, int64_t groups,
                        const struct argument *arguments, int count, struct message *why);

    /* `finish_list` is optional, and follows the last new launch. */
    launch_setter *set_launch;
    eg_status (*finish_list)(void *state, struct launch_list *list, struct message *why);
    eg_status (*run_list)(void *state, const struct launch_list *list, struct message *why);
    void (*free_list)(void *state, const struct launch_list *list);

    const struct staging_calls *staging;
};

/* Host memory that uploads pass through, so that they need not wait for the device. */
struct staging {
    struct stage {
        unsigned char *memory;
        void *drained;      /* an event that follows the last copy out of the memory */
        struct stage *next; /* in a ring, from the oldest to the newest */
    } * newest;
    size_t count, used; /* stages, and bytes of the newest */
    uint64_t copies;    /* so far */
};

struct staging_calls {
    eg_status (*allocate)(size_t bytes, void **memory, struct message *why);
    eg_status (*copy)(void *state, void *memory, size_t offset, const void *staged, size_t bytes,
                      struct message *why);

    /* Makes `*event`, which may be NULL, follow the work that is queued. */
    eg_status (*record)(void *state, void **event, struct message *why);
    eg_status (*query)(void *event, bool *is_done, struct message *why);
    eg_status (*await)(void *event, struct message *why);
};

/* The first member of a backend's state. */
struct gpu {
    const struct gpu_calls *calls;
    const struct kernel_shape *shape;
    struct device_traits *traits;
    bool compiles_alone; /* the driver's compiler must not run beside its other calls */

    pthread_mutex_t mutex; /* guards the fields below, and the order of launches */
    pthread_cond_t has_built;
    struct kernel_table kernels;
    void *scratch; /* for products */
    struct staging staging;
};

#define GPU_INITIALIZER(calls, shape, traits)                       \
    {                                                               \
        calls, shape, traits, .mutex = PTHREAD_MUTEX_INITIALIZER,   \
                              .has_built = PTHREAD_COND_INITIALIZER \
    }

/* build.c and parallel_build.c: the caller holds the mutex, which these let go of while they
 * compile. */
eg_status gpu_build(void *state, const struct kernel_key *key, struct kernel **built,
                    struct message *why);
eg_status gpu_build_in_parallel(struct gpu *gpu, const struct command *commands, size_t count,
                                struct message *why);

/* dispatch.c: the caller holds the mutex. `gpu_dispatch` hands the launches of a replay's command
 * to the launcher, and `gpu_enqueue` hands an ordinary one's to the driver. */
eg_status gpu_dispatch(struct gpu *gpu, const struct launcher *launcher,
                       const struct command *command, struct message *why);
eg_status gpu_enqueue(struct gpu *gpu, const struct command *command, struct message *why);

/* Whether an ordinary pass that meets this command for the first time takes a replay's kernels. */
bool gpu_runs_as_in_replay(const struct gpu *gpu, const struct command *command);

/* dispatch.c, parallel_build.c and replay.c: as in struct backend. */
void gpu_build_ahead(void *state, struct command *commands, size_t count);
bool gpu_fuses(void *state, const struct map *map);
eg_status gpu_prepare_replay(void *state, struct replay *replay, struct message *why);
eg_status gpu_replay(void *state, struct replay *replay, struct message *why);
void gpu_end_replay(void *state, struct replay *replay);

/* staging.c: an upload waits only when the device is this far behind. */
enum { STAGE_BYTES = 4 << 20, MOST_STAGES = 64 };

/* The caller holds the mutex. */
eg_status staging_upload(struct gpu *gpu, void *memory, size_t offset, const void *data,
                         size_t bytes, struct message *why);

/* Follows a wait that began after so many copies. The caller holds the mutex. */
void staging_rewind(struct staging *staging, uint64_t copies);

/* Frees the ring, but not its stages' memory and events. */
void staging_free(struct staging *staging);

#endif
