/* Matrix products, for the ops that are built on them. */
#ifndef EG_OPS_PRODUCT_H
#define EG_OPS_PRODUCT_H

#include "lower/epilogue.h"
#include "ops/gradient_helpers.h"

/* eg_matmul, with the last two axes of either operand swapped in place. A vector has none to swap.
 */
eg_expr matmul_transposed(eg_expr a, bool transpose_a, eg_expr b, bool transpose_b);

/* Whether x, which is live, is a product whose last two axes are its rows and columns. Its
 * transpose, which has the shape of `like`, is then another product, and needs no copy. */
bool is_product_of_matrices(eg_expr x);
eg_expr transposed_product(eg_expr x, eg_expr like);

/* Counts the last axes of a, b and the result that do not broadcast, for a product of one pair. */
void count_matrix_axes(const struct node *node, int axes[3]);

/* Returns how many terms each element of a product node adds up. */
int64_t product_node_depth(eg_graph *graph, const struct node *node);

/* A product of one pair of factors, and a sum of such products. */
extern const struct op product_op, product_sum_op;

/* The two factors of a product. `form` is an enum product_form. */
struct pair {
    node_id a, b;
    unsigned form;
};

struct pair pair_of(const eg_graph *graph, const struct node *node, int number);
struct node node_of_pair(const struct op *op, struct pair pair);

/* Starts a node for a sum of `count` products. Set each pair before adding anything to the
 * graph. */
eg_status begin_product_sum(eg_graph *graph, size_t count, struct node *node, node_id **factors);
void set_pair(eg_graph *graph, const struct node *sum, node_id *factors, size_t number,
              struct pair pair);

/* The rule of any node whose arguments and `dims` are a pair. */
eg_expr product_gradient(const struct backward_step *step);

/* These are for a node that is the product of one pair, in floats or in integers, and is not empty.
 * See lower/epilogue.h, and product_as_matvec in lower/product.h. */
eg_status lower_product_node(eg_graph *graph, const struct node *node, void *out);
eg_status lower_product_with(eg_graph *graph, const struct node *node,
                             struct epilogue_offer *epilogue, void *out);
bool product_node_as_matvec(eg_graph *graph, const struct node *node, struct command *command);

#endif
