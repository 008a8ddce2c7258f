/* The rules, which are part of the numerics version; docs/numerics.md lists them. */
#ifndef EG_ONNX_RULES_RULES_H
#define EG_ONNX_RULES_RULES_H

#include "onnx/importer.h"

/* Returns whether a rule has built the node's first output. The first that matches wins. */
bool apply_rules(struct call *call, eg_expr *result);

bool match_group_norm(struct call *call, eg_expr *result);

/* In quantized.c. */
bool match_scaled_product(struct call *call, eg_expr *result);
bool match_biased_product(struct call *call, eg_expr *result);
bool match_dequantized_matmul(struct call *call, eg_expr *result);
bool match_dequantized_gather(struct call *call, eg_expr *result);
bool match_dequantized_gemm(struct call *call, eg_expr *result);
bool match_dequantized_conv(struct call *call, eg_expr *result);

#endif
