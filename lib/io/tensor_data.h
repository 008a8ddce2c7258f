/* Reading a tensor's values piece by piece, so that a large one needs no copy on the host. */
#ifndef EG_IO_TENSOR_DATA_H
#define EG_IO_TENSOR_DATA_H

#include "io/checksum.h"

/* The read that reaches the tensor's end verifies its checksum. */
struct tensor_reader {
    running_checksum checksum;
    const struct stored_tensor *tensor;
    uint64_t done; /* bytes of the file, or elements of a DyNet model */
    bool verifies;
};

void reader_start(struct tensor_reader *reader, const struct stored_tensor *tensor, bool verifies);

/* Reads the next bytes of a tensor in safetensors, as they are. */
eg_status reader_next_bytes(struct tensor_reader *reader, void *out, size_t length);

/* The same for bytes that the caller has already, in a mapping of the file. */
eg_status reader_pass(struct tensor_reader *reader, const void *bytes, size_t length);

/* Reads the next elements of a tensor of real numbers. For q8 and q4 they are whole rows. */
eg_status reader_next(struct tensor_reader *reader, float *out, size_t count);

#endif
