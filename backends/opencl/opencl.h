/* The state of an open OpenCL device, and the parts of the backend. */
#ifndef EG_OPENCL_H
#define EG_OPENCL_H

#include "gpu/gpu.h"
#include "gpu/process.h"
#include "loader.h"

/* A property that cannot be read is left as it was. */
#define QUERY(device, property, value) \
    (void)loader.clGetDeviceInfo(device, property, sizeof(value), &(value), NULL)

/* Kernels load whole vectors, so memory is aligned to the widest. */
enum { VECTOR_BYTES = sizeof(cl_float16) };

struct tuning {
    struct kernel_shape shape;
    bool ends_long_loops; /* as llvmpipe does */
    bool on_host;         /* the device is the CPU, whatever the shape of its kernels */
    char build_options[128];
};

/* Each queued launch holds host memory, so a program that never reads must wait at times. A marker
 * follows every so many launches, and the host stays within a few markers of the device. */
enum { MARKED_LAUNCHES = 1024, MARKERS = 4 };

struct opencl {
    struct gpu gpu;
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
    struct tuning tuning;
    bool uses_clblast;

    /* The mutex guards the fields below, and a kernel's arguments. */
    uint64_t enqueued, finished; /* counts of launches, to tell whether the queue is idle */
    uint64_t marked;             /* and the count at the newest marker */
    cl_event markers[MARKERS];   /* from the oldest, or NULL */
};

/* cache_key.c: the key covers all that decides a binary, but for its source. */
uint64_t opencl_cache_key(const struct opencl *opencl);
bool opencl_has_passed(void *state, const struct probe_case *probe);
void opencl_record_verdict(void *state, const struct probe_case *probe, bool has_passed);

/* clblast.c: the caller of opencl_enqueue_blas holds the mutex. */
eg_status opencl_start_blas(void *state, struct message *why);
eg_status opencl_enqueue_blas(struct opencl *opencl, const struct command *command,
                              struct message *why);
void opencl_stop_blas(const struct opencl *opencl);

/* devices.c */
eg_status opencl_list(struct device_list *list, struct message *why);
eg_status opencl_find_device(int index, cl_device_id *device, struct message *why);
eg_status opencl_check(cl_int code, const char *call, struct message *why);
eg_status opencl_check_allocation(cl_int code, struct message *why);

/* trial.c: which built-ins are right under the build options that the device has now. */
struct built_ins {
    bool fma, divide_and_sqrt;
};

eg_status opencl_try_built_ins(struct opencl *opencl, struct built_ins *found, struct message *why);

/* tuning.c: needs the queue. */
eg_status opencl_tune(struct opencl *opencl, struct message *why);

/* program.c: builds a kernel from source, and caches its binary unless `key` is NULL. */
eg_status opencl_compile(struct opencl *opencl, const char *name, const char *source,
                         const uint64_t *key, cl_kernel *kernel, struct message *why);

/* program.c: for struct gpu_calls. */
eg_status opencl_build(void *state, struct kernel *kernel, struct message *why);

/* memory.c */
extern const struct staging_calls opencl_staging;
eg_status opencl_allocate(void *state, size_t bytes, void **memory, struct message *why);
void opencl_release(void *state, void *memory);
eg_status opencl_carve(void *state, void *whole, size_t offset, size_t bytes, void **part,
                       struct message *why);
eg_status opencl_upload(void *state, void *memory, size_t offset, const void *data, size_t bytes,
                        struct message *why);
eg_status opencl_download(void *state, void *memory, size_t first_byte, void *data, size_t bytes,
                          struct message *why);
void opencl_free_stages(struct opencl *opencl);
cl_int opencl_finish(const struct opencl *opencl);
eg_status opencl_wait(void *state, struct message *why);

/* memory.c: follows new launches, and waits if the host is far ahead. */
eg_status opencl_keep_pace(struct opencl *opencl, struct message *why);

/* sharing.c */
eg_status opencl_import(void *state, struct import *import, struct message *why);
void opencl_end_import(void *state, void *memory, bool waits);
eg_status opencl_order(void *state, void *queue, bool ours_first, struct message *why);

/* launch.c */
extern const struct gpu_calls opencl_calls;
int64_t opencl_choose_block(void *state, enum command_kind kind, const struct axis_shape *lines);
eg_status opencl_run(void *state, const struct command *command, struct message *why);
eg_status opencl_run_blas(void *state, const struct command *command, struct message *why);
eg_status opencl_replay(void *state, struct replay *replay, struct message *why);

#endif
