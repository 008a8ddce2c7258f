/* Versions and errors. The library never prints, aborts or exits. */
#ifndef EQUIGRAD_BASE_H
#define EQUIGRAD_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EG_VERSION "0.1.0"

/* Two builds with the same numerics version compute the same bits. */
#define EG_NUMERICS_VERSION 2

#ifdef __cplusplus
#define EG_API extern "C" __attribute__((visibility("default")))
#else
#define EG_API __attribute__((visibility("default")))
#endif

typedef enum eg_status {
    EG_OK = 0,
    EG_INVALID_ARGUMENT = 1, /* NULL, a bad shape, axis or count, another graph's expression */
    EG_STALE = 2,            /* a cleared graph's expression, or an overwritten parameter version */
    EG_OUT_OF_MEMORY = 3,    /* on the host or on the device */
    EG_UNAVAILABLE = 4,      /* the backend or device that was asked for is not there */
    EG_DEVICE_FAILED = 5,    /* the driver reported an error */
    EG_CHECK_FAILED = 6,     /* a check or a watch found a fault: see check.h */
    EG_NOT_FINITE = 7,       /* a trainer met an infinite or NaN gradient */
    EG_FILE_FAILED = 8,      /* the system could not open, read or write a file */
    EG_BAD_FILE = 9,         /* a file is truncated or malformed, or does not fit the model */
    EG_MPI_FAILED = 10,      /* MPI reported an error */
    EG_INTERRUPTED = 11      /* the caller asked a pass to stop: see binding.h */
} eg_status;

/* The cause of this thread's latest failure, or "". Valid until the thread's next failure. */
EG_API const char *eg_last_error(void);

/* Sets that message, as printf would, for code that reports its own failures in the same way. An
 * argument may be eg_last_error(). A message is cut at 1,023 bytes. */
EG_API void eg_set_last_error(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* EG_VERSION and EG_NUMERICS_VERSION of the library that is running. */
EG_API const char *eg_version(void);
EG_API int eg_numerics_version(void);

#endif
