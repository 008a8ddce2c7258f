/* Progress on the standard error. A thread of its own reports, since one call of the library may
 * compile kernels for a long time. Work that ends within two seconds prints nothing. */
#ifndef LLAMA_PROGRESS_H
#define LLAMA_PROGRESS_H

#include <equigrad/equigrad.h>

/* Reports the kernels that this device compiles. Pass NULL before the device is closed. */
void watch_device(const eg_device *device);

/* Says what is being done, in a string that lasts, or NULL for nothing. `total` is 0 if unknown. */
void set_progress(const char *task, double done, double total);

#endif
