/* Checking and querying expressions. */
#include "graph/indices.h"

eg_status expr_check(eg_expr x, const char *call, const char *name)
{
    if (expr_is_live(x))
        return EG_OK;
    if (expr_is_error(x))
        return error_recall(x);
    if (!x.graph_)
        return FAIL(EG_INVALID_ARGUMENT, "%s: %s is a NULL expression: it was never set", call,
                    name);
    if (expr_is_live(untagged(x)))
        return FAIL(EG_INVALID_ARGUMENT, "%s: %s holds %s, where numbers are needed", call, name,
                    integers_name(integer_type_of(x)));
    bool was_dropped =
        x.graph_->stamp - untagged(x).stamp_ <= x.graph_->stamp - x.graph_->first_stamp;
    return FAIL(EG_STALE, "%s: %s is stale: its graph has been %s", call, name,
                was_dropped ? "reverted to before it" : "cleared or freed");
}

static eg_status check_list(const eg_expr *xs, size_t n, bool admits_indices, const char *call)
{
    if (!xs)
        return FAIL(EG_INVALID_ARGUMENT, "%s: xs is NULL", call);
    if (n > INT32_MAX)
        return FAIL(EG_INVALID_ARGUMENT, "%s: n is %zu, but the limit is %d", call, n, INT32_MAX);
    for (size_t i = 0; i < n; i++) {
        eg_expr x = admits_indices ? untagged(xs[i]) : xs[i];
        if (expr_is_live(x) && x.graph_ == xs[0].graph_)
            continue;
        char name[32];
        (void)snprintf(name, sizeof name, "xs[%zu]", i);
        TRY(expr_check(x, call, name));
        return FAIL(EG_INVALID_ARGUMENT, "%s: xs[0] and %s belong to different graphs", call, name);
    }
    return EG_OK;
}

eg_status exprs_check(const eg_expr *xs, size_t n, const char *call)
{
    return check_list(xs, n, false, call);
}

eg_status tensors_check(const eg_expr *xs, size_t n, const char *call)
{
    return check_list(xs, n, true, call);
}

eg_expr expr_reject(const char *call, int count, const eg_expr *xs, const char *const *names)
{
    const eg_expr *first = NULL;
    for (int i = 0; i < count; i++)
        if (expr_is_error(xs[i]) && (!first || error_precedes(xs[i], *first)))
            first = &xs[i];
    if (first) {
        (void)error_recall(*first);
        return *first;
    }
    for (int i = 0; i < count; i++) {
        eg_status status = expr_check(xs[i], call, names[i]);
        if (status != EG_OK)
            return error_expr(status);
    }
    int foreign = count - 1;
    while (foreign > 0 && xs[foreign].graph_ == xs[0].graph_)
        foreign--;
    return error_expr(FAIL(EG_INVALID_ARGUMENT, "%s: %s %s and %s %s belong to different graphs",
                           call, names[0], SHAPE_TEXT(expr_shape(xs[0])), names[foreign],
                           SHAPE_TEXT(expr_shape(xs[foreign]))));
}

eg_status eg_expr_status(eg_expr x)
{
    return expr_check(untagged(x), "expr_status", "x");
}

eg_shape eg_shape_of(eg_expr x)
{
    return expr_check(untagged(x), "shape_of", "x") == EG_OK ? *expr_shape(x)
                                                             : (eg_shape){.rank = -1};
}

size_t eg_count_of(eg_expr x)
{
    return expr_check(untagged(x), "count_of", "x") == EG_OK
               ? (size_t)node_count(x.graph_, node_of(x))
               : 0;
}

eg_type eg_type_of(eg_expr x)
{
    if (expr_check(untagged(x), "type_of", "x") != EG_OK)
        return EG_NO_TYPE;
    return node_of(x)->holds_indices ? integer_type_of(x) : eg_device_type(x.graph_->stream.device);
}

eg_graph *eg_graph_of(eg_expr x)
{
    return expr_check(untagged(x), "graph_of", "x") == EG_OK ? x.graph_ : NULL;
}
