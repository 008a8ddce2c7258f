/* Devices: where graphs run and parameters live. Threads may share a device. */
#ifndef EQUIGRAD_DEVICE_H
#define EQUIGRAD_DEVICE_H

#include <equigrad/base.h>

typedef struct eg_device eg_device;

typedef enum eg_type {
    EG_NO_TYPE = 0,
    EG_FLOAT32 = 1,
    EG_FLOAT64 = 2,
    EG_INT32 = 3,
    /* The narrow types, in which numbers are only stored; see stored.h. */
    EG_BFLOAT16 = 4,
    EG_FLOAT16 = 5,
    EG_Q8 = 6,
    EG_Q4 = 7,
    /* The other integer types; see ops/integers.h. A bool is one byte, 0 or 1. */
    EG_BOOL = 8,
    EG_INT8 = 9,
    EG_UINT8 = 10,
    EG_INT16 = 11,
    EG_UINT16 = 12,
    EG_UINT32 = 13,
    EG_INT64 = 14,
    EG_UINT64 = 15
} eg_type;

/* `spec` is BACKEND, BACKEND:INDEX, BACKEND:part of a name, or "auto", in any case. NULL reads
 * EQUIGRAD_BACKEND, and an empty spec means "cpu". A missing device is an error that says why and
 * lists what exists. Each call makes a device of its own, which shares no graphs or parameters with
 * another of that name. Without an index or a name, the ranks of an MPI job on one machine take its
 * GPUs in turn.
 *
 * A device in which eg_device_probe finds a flaw is EG_UNAVAILABLE, and "auto" passes it over,
 * unless EQUIGRAD_ALLOW_INEXACT is 1. `reference` always opens. */
EG_API eg_status eg_device_open(const char *spec, eg_device **device);

/* As eg_device_open, but the device that `spec` names opens even if its bits are not the CPU's. */
EG_API eg_status eg_device_open_inexact(const char *spec, eg_device **device);

/* Gives up the caller's handle. The device lives on while graphs, tensors, parameters or gradient
 * sets use it. NULL is ignored. */
EG_API void eg_device_close(eg_device *device);

/* The device's name, which starts with its spec: "opencl:0 ...". */
EG_API const char *eg_device_name(const eg_device *device);

/* The type of the device's values: EG_FLOAT64 on `reference`, else EG_FLOAT32. */
EG_API eg_type eg_device_type(const eg_device *device);

/* Returns when all work sent to the device is done. */
EG_API eg_status eg_device_wait(eg_device *device);

/* Gives the memory that the device keeps for reuse back to the system. A live graph still keeps its
 * idle buffers of up to 64 KiB. NULL is ignored. */
EG_API void eg_device_trim(eg_device *device);

typedef enum eg_memory_kind {
    EG_HOST_MEMORY = 0,
    EG_OPENCL_MEMORY = 1,
    EG_CUDA_MEMORY = 2
} eg_memory_kind;

/* The driver's objects behind a device, for code that shares memory with it (see tensor.h). They
 * are lent for the device's life. Later versions may add fields at the end. */
typedef struct eg_native {
    eg_memory_kind kind;
    void *context; /* a cl_context, or the primary CUcontext */
    void *queue;   /* the in-order cl_command_queue or the CUstream that all its work goes to */
    void *device;  /* a cl_device_id */
    int ordinal;   /* CUDA's number for the device */
} eg_native;

EG_API const eg_native *eg_device_native(const eg_device *device);

/* These order the device's work against the caller's `queue`, a cl_command_queue or a CUstream of
 * the device's context, and do not wait. After the first, work that the device gets from now on
 * runs after all that is in `queue` now. After the second, all that the device has got runs before
 * what goes into `queue` from now on. With host memory there are no queues: pass NULL. */
EG_API eg_status eg_device_run_after(eg_device *device, void *queue);
EG_API eg_status eg_device_run_before(eg_device *device, void *queue);

/* Which kernels compute a device's matrix products. Later versions may add choices. */
typedef enum eg_blas {
    EG_BLAS_EXACT = 0, /* our own kernels, with the same bits on every device */
    EG_BLAS_VENDOR = 1 /* CLBlast on `opencl` and cuBLAS on `cuda`, in float32 but in any order */
} eg_blas;

/* Holds for products that are computed from now on, so set it before building graphs. A new device
 * takes it from EQUIGRAD_BLAS: "exact", the default, or "vendor". A missing library is an error,
 * and changes nothing. `cpu` and `reference` have no vendor: they accept either, and stay exact. */
EG_API eg_status eg_device_set_blas(eg_device *device, eg_blas blas);

/* The choice that is in effect. */
EG_API eg_blas eg_device_blas(const eg_device *device);

/* Runs edge-case inputs on the device and on the CPU. Sets `*flaw` to NULL if the bits agree, else
 * to a static text that says where the device departs, such as "flushes subnormals". The choice of
 * BLAS has no part in it. Opening a device may rely on an earlier verdict, but this never does. */
EG_API eg_status eg_device_probe(eg_device *device, const char **flaw);

typedef enum eg_counter {
    EG_COMMANDS = 0,           /* commands run; on a GPU, most are one launch */
    EG_ALLOCATIONS = 1,        /* buffers taken from the backend rather than from the pool */
    EG_COMPILATIONS = 2,       /* programs built from source rather than from the cache */
    EG_BYTES_HELD = 3,         /* the size of all buffers now, pooled ones included */
    EG_VENDOR_PRODUCTS = 4,    /* commands that went to CLBlast or cuBLAS */
    EG_BATCHING_FALLBACKS = 5, /* backward passes that batching left to the slower, general way */

    /* These are 0 on `cpu` and `reference`. */
    EG_LAUNCHES = 6,  /* kernels and CUDA graphs given to the driver */
    EG_TRANSFERS = 7, /* copies between the host and the device */
    EG_WAITS = 8      /* times that the host waited for the device, as it does for a download */
} eg_counter;

/* Counts run from when eg_device_open returned. */
EG_API uint64_t eg_device_counter(const eg_device *device, eg_counter counter);

/* A device, or a backend that has none. Later versions may add fields at the end. */
typedef struct eg_device_info {
    const char *spec;    /* for eg_device_open */
    const char *name;    /* NULL if the backend is missing */
    const char *problem; /* why it is missing, or NULL */
} eg_device_info;

/* Calls `visit` for each device and each missing backend. `info` lasts for that call. */
EG_API eg_status eg_device_list(void (*visit)(const eg_device_info *info, void *context),
                                void *context);

#endif
