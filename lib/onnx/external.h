/* External data: the bytes of tensors that lie in other files of the model's folder. */
#ifndef EG_ONNX_EXTERNAL_H
#define EG_ONNX_EXTERNAL_H

#include "onnx/parse.h"

struct external_files {
    const char *model_path; /* NULL for a model that came as bytes */
    void *allowances;       /* a tsearch tree, with an entry for each file that was read */
};

/* Reads the tensor's `bytes` into a new block. */
eg_status external_read(struct external_files *files, const Onnx__TensorProto *tensor, size_t bytes,
                        struct block_pool *pool, void **block);

void external_close(struct external_files *files);

#endif
