/* eg_attend with ONNX's axes, for the importer of Attention and the rule that finds it. */
#ifndef EG_ONNX_OPS_ATTENTION_H
#define EG_ONNX_OPS_ATTENTION_H

#include "onnx/importer.h"

/* Queries {..., H, T, D}, keys {..., G, S, D} and values {..., G, S, E} give {..., H, T, E}. The
 * leading axes of the others broadcast to those of the queries, and so do a mask's and a bias's. */
eg_expr attend_by_head(struct call *call, eg_expr q, eg_expr k, eg_expr v,
                       eg_attend_options options);

#endif
