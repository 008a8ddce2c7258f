/* The state of an open OpenCL device, and the parts of the backend. */
#ifndef EG_OPENCL_H
#define EG_OPENCL_H

#include "device/backend.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <pthread.h>

/* A kernel for each map op, then one for each line command by units, then the same by teams. */
enum {
    FIRST_UNIT_KERNEL = MAP_OP_COUNT,
    FIRST_TEAM_KERNEL = FIRST_UNIT_KERNEL + COMMAND_KIND_COUNT,
    KERNEL_COUNT = FIRST_TEAM_KERNEL + COMMAND_KIND_COUNT
};

/* How kernels are shaped for a device. */
struct tuning {
    bool for_gpu;
    bool on_host; /* the device is the CPU, whatever the shape of its kernels */
    bool software_divide;
    int cores;
    int group_size;
};

/* Elements of a vector in a map; also a work-item's share of a map on a GPU. */
enum { GPU_LANES = 4, CORE_LANES = 8 };

/* On a GPU, blocks of columns are this long, and a team member has this many elements of a row. */
enum { GPU_LEVELS = 7, GPU_COLUMN_BLOCK = 1 << (GPU_LEVELS - 1), MEMBER_ELEMENTS = 8 };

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

    pthread_mutex_t mutex; /* over the rest, and over setting a kernel's arguments */
    cl_kernel kernels[KERNEL_COUNT];
    struct staged_upload *staged;
    size_t staged_bytes;
    uint64_t enqueued, finished; /* counts of commands, to tell whether the queue is idle */
};

/* devices.c */
eg_status opencl_list(struct device_list *list, struct message *why);
eg_status opencl_find_device(int index, cl_device_id *device, struct message *why);
eg_status opencl_tune(cl_device_id device, struct tuning *tuning, struct message *why);
bool opencl_is_forked(void);
eg_status opencl_check_process(struct message *why);
eg_status opencl_check(cl_int code, const char *call, struct message *why);

/* program.c: builds the kernel on first use. The caller holds the mutex. */
eg_status opencl_kernel(struct opencl *opencl, int number, cl_kernel *kernel, struct message *why);

/* launch.c */
int64_t opencl_choose_block(void *state, enum command_kind kind, const struct lines *lines);
eg_status opencl_run(void *state, const struct command *command, struct message *why);

/* The embedded sources. */
extern const char opencl_common_source[], opencl_map_source[], opencl_lines_source[];

#endif
