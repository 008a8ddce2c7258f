/* Building nodes that compute on integers; graph/indices.h says how those are held. Unless a
 * comment says otherwise, arguments are live, tagged or not, and results are untagged or errors. */
#ifndef EG_OPS_INTEGER_NODES_H
#define EG_OPS_INTEGER_NODES_H

#include "graph/indices.h"
#include "ops/compose.h"

/* A node of COMMAND_INTEGER, before it is added. An operand is low words and high words, which may
 * be NO_NODE. Each operand has the result's number of elements, or only one. */
struct integer_step {
    const struct op *op;
    struct integer_layout layout; /* without its steps and outputs */
    node_id inputs[INTEGER_INPUTS];
};

/* An elementwise step of this type, with a's words. Numbers count as low words. */
struct integer_step integer_step_of(enum integer_op op, eg_type type, eg_expr a);

/* Adds the step as a node of numbers. */
eg_expr add_step_of_numbers(eg_graph *graph, const eg_shape *shape,
                            const struct integer_step *step);

/* Adds the step as integers of this type, about which nothing else is known. */
eg_expr add_step_of_integers(eg_graph *graph, const eg_shape *shape, eg_type type,
                             const struct integer_step *step);

/* For ops of other files whose nodes are steps. */
eg_status lower_integer_node(eg_graph *graph, const struct node *node, void *out);

/* These two are the public ops: they check any arguments, and tag the result. */
eg_expr integer_unary(const char *call, enum integer_op op, eg_expr x);
eg_expr integer_binary(const char *call, enum integer_op op, eg_expr a, eg_expr b, bool is_swapped);

/* `condition` holds integers. The three broadcast to `shape`, and a and b have one type. */
eg_expr integer_where(eg_expr condition, eg_expr a, eg_expr b, const eg_shape *shape);

/* eg_cast, between integer types. Passes an error on. */
eg_expr integer_cast(eg_expr x, eg_type type);

/* The high words of x as a 64-bit type has them, even if x is no pair. An op that only moves
 * elements runs on low_words(x), and for a pair on these too; graph_add_pair joins the results. */
eg_expr high_words(eg_expr x);

/* Broadcasts by a gather, which unlike a repeat keeps the type and the range. */
eg_expr broadcast_integers(eg_expr x, const eg_shape *shape);

/* The op is INTEGER_ADD, INTEGER_MUL, INTEGER_MINIMUM or INTEGER_MAXIMUM, and the last two need
 * elements. A reduction removes `dims`, and a scan runs along one dimension. */
eg_expr integer_reduce(enum integer_op op, eg_expr x, dim_set dims);
eg_expr integer_scan(enum integer_op op, eg_expr x, dim_set dim);

/* Packed words: a vector of int32 that holds the bytes of x's elements in row-major order.
 *
 * Tensors, large inputs and plans' inputs are stored so, and their nodes unpack them. For such an
 * x, or a reshape of it, this adds nothing and returns the stored words, so x is never widened. An
 * op that wants bytes makes these its argument, and its lowering reads them at argument_operand,
 * whose offset counts words. On `reference` each word is a double that holds an int32. */
eg_expr packed_words_of(eg_expr x);
bool is_stored_packed(eg_expr x); /* whether x is such an x */
bool is_kept_packed(eg_expr x);   /* and its words need no computing */

/* `range` is NULL if nothing is known. Passes an error on. */
eg_expr unpack_words(eg_expr words, eg_type type, const eg_shape *shape,
                     const struct index_range *range);

#endif
