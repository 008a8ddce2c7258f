/* Bringing a file's tensors into buffers on a device, in the type that the caller wants. The host
 * holds one piece at a time, or nothing where the device works in host memory. */
#ifndef EG_IO_PLACING_H
#define EG_IO_PLACING_H

#include "device/device.h"
#include "io/file.h"

struct placer {
    eg_device *device;
    bool maps, skips_checksums; /* as in eg_model_file_options */

    bool has_waited;
    size_t room; /* that the expected tensors still need in the arena */
    struct arena *arena, *mapping;
    const eg_file *mapped; /* the file or shard that `mapping` shows */
    ARRAY(float) piece;
};

/* Announces a call of placer_make, before the first. Tensors so announced share huge pages. */
void placer_expect(struct placer *placer, const struct stored_tensor *tensor, eg_type type);

/* A new buffer with a tensor of real numbers, as float32 or a narrow type. The storage has the
 * tensor's count of elements, and its rows too if that is q8 or q4. */
eg_status placer_make(struct placer *placer, const struct stored_tensor *tensor,
                      const struct storage *storage, struct buffer **value);

/* Reads the tensor into a buffer that nothing else uses. With no buffer, only verifies it. */
eg_status placer_fill(struct placer *placer, const struct stored_tensor *tensor,
                      struct buffer *value);

void placer_end(struct placer *placer);

#endif
