/* The list of the rules. */
#include "onnx/rules/rules.h"

#include "onnx/rules/match.h"

#include <string.h>

static const struct rule rules[] = {
    {"Reshape", match_group_norm},
    {"Add", match_norm_add},
    {"Add", match_biased_product},
    {"Conv", match_dequantized_conv},
    {"Div", match_norm_div},
    {"Gather", match_dequantized_gather},
    {"Gemm", match_dequantized_gemm},
    {"MatMul", match_dequantized_matmul},
    {"MatMul", match_attention_matmul},
    {"Mul", match_gelu_mul},
    {"Mul", match_norm_mul},
    {"Mul", match_scaled_product},
    {"Mul", match_silu_mul},
    {0},
};

bool apply_rules(struct call *call, eg_expr *result)
{
    for (const struct rule *rule = rules; rule->op; rule++)
        if (strcmp(rule->op, call->importer->name) == 0 && rule->match(call, result))
            return true;
    return false;
}
