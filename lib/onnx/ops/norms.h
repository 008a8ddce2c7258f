/* Layer norm and RMS norm over any of an input's axes, for their importers and their rules. */
#ifndef EG_ONNX_OPS_NORMS_H
#define EG_ONNX_OPS_NORMS_H

#include "onnx/importer.h"

struct norm {
    unsigned axes; /* a bit for each; at least one */
    bool is_centred;
    float epsilon;
    const eg_expr *gain, *bias; /* NULL, or in ONNX's view; they broadcast to the input */
};

/* Normalises an input of `reader`, as the result of `call`. */
eg_expr normalize(struct call *call, struct call *reader, size_t number, struct norm norm);

#endif
