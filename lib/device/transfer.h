/* Moving values between the host and a device, converting where their types differ. */
#ifndef EG_DEVICE_TRANSFER_H
#define EG_DEVICE_TRANSFER_H

#include "device/memory.h"
#include "device/stream.h"
#include "device/view.h"

/* Makes a buffer that holds `count` elements of `data`, or zeros if that is NULL. */
eg_status transfer_in(struct stream *stream, const void *data, eg_type type, int64_t count,
                      struct buffer **buffer);

/* Uploads into memory that nothing else uses. */
eg_status transfer_to(eg_device *device, struct operand to, const void *data, eg_type type,
                      int64_t count);

/* Downloads a whole buffer, which may be narrow. */
eg_status transfer_out(eg_device *device, const struct buffer *buffer, void *out, eg_type type,
                       int64_t count);

/* Downloads a contiguous view, as transfer_out does a whole buffer. */
eg_status transfer_from(eg_device *device, struct operand from, void *out, eg_type type,
                        int64_t count);

/* Downloads into a new array of doubles. The caller frees `*values`, even on failure. */
eg_status transfer_to_doubles(eg_device *device, const struct buffer *buffer, int64_t count,
                              double **values);

/* Downloads and widens one or more rows of a narrow buffer. */
eg_status transfer_rows(eg_device *device, const struct buffer *buffer, int64_t first, int64_t rows,
                        void *out, eg_type type);

/* Downloads the first bytes of memory as they are. */
eg_status transfer_bytes_out(eg_device *device, void *memory, void *out, size_t bytes);

/* These make a narrow buffer from its bytes, and from one on another device. */
eg_status transfer_narrow_in(eg_device *device, const void *bytes, const struct storage *storage,
                             struct buffer **buffer);
eg_status transfer_narrow(eg_device *from, const struct buffer *source, eg_device *to,
                          struct buffer **copy);

#endif
