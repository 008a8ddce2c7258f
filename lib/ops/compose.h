/* Helpers for composite ops, which are functions of other ops. Like ops, the helpers pass error
 * expressions on. */
#ifndef EG_OPS_COMPOSE_H
#define EG_OPS_COMPOSE_H

#include "ops/gradient_helpers.h"

#include <inttypes.h>

/* Returns from the op unless its arguments are live numbers of one graph:
 * REQUIRE_LIVE("dot", a, b). */
#define REQUIRE_LIVE(call, ...)                                                          \
    do {                                                                                 \
        const eg_expr required[] = {__VA_ARGS__};                                        \
        for (size_t which = 0; which < sizeof required / sizeof *required; which++)      \
            if (!exprs_are_live(required[0], required[which]))                           \
                return reject_listed(call, sizeof required / sizeof *required, required, \
                                     #__VA_ARGS__);                                      \
    } while (0)

/* Returns the error expression for REQUIRE_LIVE. `names` has commas between the arguments'
 * names. */
eg_expr reject_listed(const char *call, int count, const eg_expr *xs, const char *names);

/* Returns an error expression from the op if `check`, which gives a status, fails. */
#define REQUIRE(call, check)                                 \
    do {                                                     \
        eg_status checked = (check);                         \
        if (checked != EG_OK)                                \
            return error_expr(FAIL_IN(checked, "%s", call)); \
    } while (0)

/* An error expression for a bad argument: REFUSE("dropout: p is %g", p). */
#define REFUSE(...) error_expr(FAIL(EG_INVALID_ARGUMENT, __VA_ARGS__))

/* Checks that `xs` holds one or more live expressions of one graph. Otherwise `*error` is what the
 * op returns. */
bool list_is_live(const char *call, const eg_expr *xs, size_t n, eg_expr *error);

eg_expr reject_list(const char *call, const eg_expr *xs, size_t n, bool admits_indices);

/* Returns `result`. If that is an error, puts the op's name before its message. */
eg_expr named(const char *call, eg_expr result);

/* Checks that `indices` is a live index tensor in the graph of `x`, which is live, and that all its
 * values lie below `size`. Returns the indices untagged, as only internal functions take them. */
eg_expr indices_below(const char *call, eg_expr x, eg_expr indices, int64_t size);

/* eg_sum and eg_max, for dimensions that are known to be valid. The maximum of nothing is -inf. */
eg_expr sum_over(eg_expr x, dim_set dims);
eg_expr max_over(eg_expr x, dim_set dims);

/* Broadcasts a reduction over `dims` back to the shape of `like`, which is live. The broadcast
 * costs nothing where it fuses. */
eg_expr repeat_over(eg_expr reduced, dim_set dims, eg_expr like);

/* A custom gradient: a node with the value of its first argument, a composition of ops, and a rule
 * of its own that sends the gradient straight to its second argument. Define the op as
 * CUSTOM_GRADIENT_OP("softmax", softmax_gradient). The rule must give the true derivative. */
#define CUSTOM_GRADIENT_OP(name, rule)                                                \
    {                                                                                 \
        name, 2, IS_MAP | HAS_CUSTOM_GRADIENT | IS_VIEW, MAP_COPY, .gradient = (rule) \
    }
eg_expr custom_gradient(const struct op *op, eg_expr value, eg_expr x, dim_set dims,
                        float constant);

/* As graph_set_value, for the graph's newest node and a buffer that may be narrow. */
eg_expr leaf_with_value(eg_graph *graph, eg_expr leaf, struct buffer *value);

#endif
