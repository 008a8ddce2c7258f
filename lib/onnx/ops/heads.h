/* eg_attend with ONNX's axes, for the importers of attention and the rule that finds it. */
#ifndef EG_ONNX_OPS_HEADS_H
#define EG_ONNX_OPS_HEADS_H

#include "onnx/importer.h"

/* The order that exchanges the two axes before the last. */
eg_axes tokens_first(int rank);

/* {B, H, m, k} times {B, G, k, n}, where each group of heads shares a matrix. */
eg_expr grouped_product(eg_expr x, eg_expr matrices);

/* Queries {..., H, T, D}, keys {..., G, S, D} and values {..., G, S, E} give {..., H, T, E}. The
 * leading axes of the others broadcast to those of the queries, and so do a mask's and a bias's. */
eg_expr attend_by_head(struct call *call, eg_expr q, eg_expr k, eg_expr v,
                       eg_attend_options options);

#endif
