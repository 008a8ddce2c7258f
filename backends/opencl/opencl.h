/* The state of an open OpenCL device, and the parts of the backend. */
#ifndef EG_OPENCL_H
#define EG_OPENCL_H

#include "gpu/kernel_table.h"
#include "gpu/process.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <pthread.h>

/* A property that cannot be read is left as it was. */
#define QUERY(device, property, value) \
    (void)clGetDeviceInfo(device, property, sizeof(value), &(value), NULL)

struct tuning {
    struct kernel_shape shape;
    bool ends_long_loops; /* as llvmpipe does */
    bool on_host;         /* the device is the CPU, whatever the shape of its kernels */
    char build_options[128];
};

/* A copy of the caller's data, which the queue may not have read yet. */
struct staged_upload {
    struct staged_upload *next;
    unsigned char data[];
};

struct opencl {
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
    struct tuning tuning;
    struct device_traits *traits;
    bool uses_clblast;

    pthread_mutex_t mutex; /* guards the fields below, and a kernel's arguments */
    struct kernel_table kernels;
    void *scratch; /* for products */
    struct staged_upload *staged;
    size_t staged_bytes;
    uint64_t enqueued, finished; /* counts of commands, to tell whether the queue is idle */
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

/* program.c: finds or builds a kernel. Its group size is the shape's, or less if the device cannot
 * run it so wide. The caller holds the mutex. */
eg_status opencl_build(void *state, const struct kernel_key *key, struct kernel **built,
                       struct message *why);

/* memory.c */
eg_status opencl_allocate(void *state, size_t bytes, void **memory, struct message *why);
void opencl_release(void *state, void *memory);
eg_status opencl_upload(void *state, void *memory, size_t offset, const void *data, size_t bytes,
                        struct message *why);
eg_status opencl_download(void *state, void *memory, size_t first_byte, void *data, size_t bytes,
                          struct message *why);
void opencl_free_staged(struct staged_upload *upload);
cl_int opencl_finish(const struct opencl *opencl);
eg_status opencl_wait(void *state, struct message *why);

/* sharing.c */
eg_status opencl_import(void *state, struct import *import, struct message *why);
void opencl_end_import(void *state, void *memory, bool waits);
eg_status opencl_order(void *state, void *queue, bool ours_first, struct message *why);

/* launch.c */
int64_t opencl_choose_block(void *state, enum command_kind kind, const struct axis_shape *lines);
bool opencl_fuses(void *state, const struct map *map);
eg_status opencl_run(void *state, const struct command *command, struct message *why);
eg_status opencl_run_blas(void *state, const struct command *command, struct message *why);

#endif
