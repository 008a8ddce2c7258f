/* The list of the rules. */
#include "onnx/rules/rules.h"

#include <string.h>

static const struct rule rules[] = {
    {"Reshape", match_group_norm},
    {0},
};

bool apply_rules(struct call *call, eg_expr *result)
{
    for (const struct rule *rule = rules; rule->op; rule++)
        if (strcmp(rule->op, call->importer->name) == 0 && rule->match(call, result))
            return true;
    return false;
}
