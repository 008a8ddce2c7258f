/* What composite ops share. */
#include "ops/compose.h"

eg_expr reject_listed(const char *call, int count, const eg_expr *xs, const char *names)
{
    enum { MOST_LISTED = 8 };
    char text[128], *rest = text;
    const char *list[MOST_LISTED];
    (void)snprintf(text, sizeof text, "%s", names);
    for (int i = 0; i < count; i++) {
        const char *name = strsep(&rest, ",");
        list[i] = name + strspn(name, " *");
    }
    return expr_reject(call, count, xs, list);
}

eg_expr reject_list(const char *call, const eg_expr *xs, size_t n, bool admits_indices)
{
    if (n == 0)
        return REFUSE("%s: n is 0, but the list must not be empty", call);
    for (size_t i = 0; xs && n <= INT32_MAX && i < n; i++)
        if (expr_is_error(xs[i]))
            return REJECT_X(call, xs[i]);
    return error_expr(admits_indices ? tensors_check(xs, n, call) : exprs_check(xs, n, call));
}

bool list_is_live(const char *call, const eg_expr *xs, size_t n, eg_expr *error)
{
    if (n > 0 && exprs_check(xs, n, call) == EG_OK)
        return true;
    *error = reject_list(call, xs, n, false);
    return false;
}

eg_expr named(const char *call, eg_expr result)
{
    if (result.graph_)
        return result;
    eg_status status = error_recall(result);
    size_t length = strlen(call);
    if (strncmp(eg_last_error(), call, length) == 0 && eg_last_error()[length] == ':')
        return result;
    return error_expr(FAIL_IN(status, "%s", call));
}

eg_expr leaf_with_value(eg_graph *graph, eg_expr leaf, struct buffer *value)
{
    if (!expr_is_live(leaf) || !buffer_is_narrow(value))
        return graph_set_value(graph, leaf, value);
    const eg_status status = node_set_value(graph, node_of(leaf), value);
    if (status != EG_OK) {
        graph_truncate(graph, leaf.node_);
        return error_expr(status);
    }
    node_of(leaf)->kept = true;
    return leaf;
}

eg_expr custom_gradient(const struct op *op, eg_expr value, eg_expr x, dim_set dims, float constant)
{
    if (!expr_is_live(value) || !expr_is_live(x))
        return expr_is_live(value) ? x : value;
    return graph_add_like(value, &(struct node){.op = op,
                                                .arguments = {value.node_, x.node_},
                                                .constant = constant,
                                                .dims = dims,
                                                .zero_gradient = true});
}
