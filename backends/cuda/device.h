/* The state of an open CUDA device, and the parts of the backend. */
#ifndef EG_CUDA_DEVICE_H
#define EG_CUDA_DEVICE_H

#include "driver.h"
#include "gpu/gpu.h"

struct cuda {
    struct gpu gpu;
    CUdevice device;
    CUcontext context;
    CUstream stream;
    int target;
    struct kernel_shape shape;
    char name[DEVICE_NAME_SIZE];

    /* The mutex guards the fields below. */
    void *cublas; /* a handle, once vendor products are asked for */

    /* The failure of a call that could not report it; the next read or wait does. */
    eg_status deferred_status;
    struct message deferred_problem;
};

/* Driver calls go between these two, which leave the caller's own current context as it was. The
 * second returns the first failure. */
eg_status cuda_enter(const struct cuda *cuda, struct message *why);
eg_status cuda_leave(eg_status status, struct message *why);

/* cublas.c */
eg_status cuda_start_blas(void *state, struct message *why);
eg_status cuda_run_blas(void *state, const struct command *command, struct message *why);
eg_status cuda_stop_blas(const struct cuda *cuda, struct message *why); /* in the context */

/* graph.c: the first four are for struct gpu_calls. */
launch_setter cuda_set_launch;
eg_status cuda_finish_list(void *state, struct launch_list *list, struct message *why);
eg_status cuda_run_list(void *state, const struct launch_list *list, struct message *why);
void cuda_free_list(void *state, const struct launch_list *list);
void cuda_build_ahead(void *state, struct command *commands, size_t count);
eg_status cuda_prepare_replay(void *state, struct replay *replay, struct message *why);
eg_status cuda_replay(void *state, struct replay *replay, struct message *why);

/* launch.c */
extern const struct gpu_calls cuda_calls;
int64_t cuda_choose_block(void *state, enum command_kind kind, const struct axis_shape *lines);
bool cuda_has_passed(void *state, const struct probe_case *probe);
void cuda_record_verdict(void *state, const struct probe_case *probe, bool has_passed);
eg_status cuda_run(void *state, const struct command *command, struct message *why);

/* sharing.c */
eg_status cuda_import(void *state, struct import *import, struct message *why);
void cuda_end_import(void *state, void *memory, bool waits);
eg_status cuda_order(void *state, void *queue, bool ours_first, struct message *why);

/* memory.c */
extern const struct staging_calls cuda_staging;
eg_status cuda_allocate(void *state, size_t bytes, void **memory, struct message *why);
void cuda_release(void *state, void *memory);
eg_status cuda_carve(void *state, void *whole, size_t offset, size_t bytes, void **part,
                     struct message *why);
void cuda_release_part(void *state, void *part);
eg_status cuda_upload(void *state, void *memory, size_t offset, const void *data, size_t bytes,
                      struct message *why);
eg_status cuda_download(void *state, void *memory, size_t first_byte, void *data, size_t bytes,
                        struct message *why);
eg_status cuda_wait(void *state, struct message *why);

/* The context is current, and the stream idle. */
eg_status cuda_free_stages(struct cuda *cuda, struct message *why);

#endif
