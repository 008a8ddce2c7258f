/* A user's own gradient rule for an expression. */
#ifndef EQUIGRAD_RULE_H
#define EQUIGRAD_RULE_H

#include <equigrad/graph.h>

/* The arguments of a rule, valid during that call. Later versions may add fields at the end. */
typedef struct eg_rule_step {
    eg_graph *graph;
    const eg_expr *inputs;
    size_t input_count;
    size_t which;     /* the input whose gradient is wanted */
    eg_expr upstream; /* the gradient of the result */
    eg_expr result;   /* what eg_with_gradient returned */
    eg_expr original; /* the same value, without the rule */
} eg_rule_step;

typedef enum eg_rule_flag {
    /* The rule departs from the derivative on purpose, as a clipped or reversed gradient does,
     * so checks assume that it is right. */
    EG_RULE_IS_ESTIMATE = 1 << 0
} eg_rule_flag;

/* Later versions may add fields at the end: `eg_rule rule = {sizeof rule, ...};` stays right. */
typedef struct eg_rule {
    size_t size;      /* of this struct */
    const char *name; /* for messages and printed graphs; may be NULL */

    /* Builds the gradient for `inputs[which]`, in that input's shape or in one that the input
     * broadcasts to, which is then summed. It may call eg_vjp or eg_grad, and except in a plan read
     * values. While it runs, the graph refuses eg_backward, and ignores being cleared or freed. */
    eg_expr (*gradient)(const eg_rule_step *step, void *context);

    unsigned flags; /* a union of eg_rule_flag */
} eg_rule;

/* Returns y's value, with a gradient that goes to the `n` inputs by the rule, and not back
 * through y. Copies `inputs`, `rule` and its name; `context` must last until the graph is
 * cleared. */
EG_API eg_expr eg_with_gradient(eg_expr y, const eg_expr *inputs, size_t n, const eg_rule *rule,
                                void *context);

#endif
