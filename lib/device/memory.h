/* Copying between the host and a backend's memory, for a caller in the default float mode. */
#ifndef EG_DEVICE_MEMORY_H
#define EG_DEVICE_MEMORY_H

#include "device/device.h"

/* NULL data is zeros. */
eg_status memory_write(eg_device *device, struct operand to, const void *data, eg_type type,
                       size_t count);
eg_status memory_read(eg_device *device, struct operand from, void *out, eg_type type,
                      size_t count);

/* Bytes as they are, such as a narrow type's rows. */
eg_status memory_write_bytes(eg_device *device, void *memory, size_t offset, const void *data,
                             size_t bytes);
eg_status memory_read_bytes(eg_device *device, void *memory, size_t offset, void *out,
                            size_t bytes);

#endif
