/* Checking and querying expressions. */
#include "graph/graph.h"

static bool is_error(eg_expr x)
{
    return !x.graph_ && x.node_ != EG_OK;
}

eg_status expr_check(eg_expr x, const char *call, const char *name)
{
    if (expr_is_live(x))
        return EG_OK;
    if (is_error(x))
        return error_recall(x);
    if (!x.graph_)
        return FAIL(EG_INVALID_ARGUMENT, "%s: %s is a NULL expression: it was never set", call,
                    name);
    return FAIL(EG_STALE, "%s: %s is stale: its graph has been cleared or freed", call, name);
}

eg_status exprs_check(const eg_expr *xs, size_t n, const char *call)
{
    if (!xs)
        return FAIL(EG_INVALID_ARGUMENT, "%s: xs is NULL", call);
    for (size_t i = 0; i < n; i++) {
        if (exprs_are_live(xs[0], xs[i]))
            continue;
        char name[32];
        (void)snprintf(name, sizeof name, "xs[%zu]", i);
        TRY(expr_check(xs[i], call, name));
        return FAIL(EG_INVALID_ARGUMENT, "%s: xs[0] and %s belong to different graphs", call, name);
    }
    return EG_OK;
}

eg_expr expr_reject(const char *call, int count, const eg_expr *xs, const char *const *names)
{
    const eg_expr *first = NULL;
    for (int i = 0; i < count; i++)
        if (is_error(xs[i]) && (!first || error_precedes(xs[i], *first)))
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
    return expr_check(x, "expr_status", "x");
}

eg_shape eg_shape_of(eg_expr x)
{
    return expr_check(x, "shape_of", "x") == EG_OK ? *expr_shape(x) : (eg_shape){.rank = -1};
}

size_t eg_count_of(eg_expr x)
{
    return expr_check(x, "count_of", "x") == EG_OK ? (size_t)node_count(x.graph_, node_of(x)) : 0;
}

eg_type eg_type_of(eg_expr x)
{
    return expr_check(x, "type_of", "x") == EG_OK ? eg_device_type(x.graph_->allocator.device)
                                                  : EG_NO_TYPE;
}
