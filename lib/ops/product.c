/* Matrix products. One kind of node serves for products and for their gradients of every order: its
 * `dims` hold an enum product_form, and its shape says which leading dimensions it sums over. A sum
 * of products lists pairs of factors, and has their forms as its attributes. */
#include "ops/product.h"

#include "graph/shape_cache.h"
#include "lower/stored_product.h"
#include "ops/compose.h"

static const struct op thin_product_op;

struct pair pair_of(const eg_graph *graph, const struct node *node, int number)
{
    if (node->op != &product_sum_op)
        return (struct pair){node->arguments[0], node->arguments[1], node->dims};
    const int64_t *forms = node_attributes(graph, node);
    return (struct pair){argument_id(graph, node, 2 * number),
                         argument_id(graph, node, 2 * number + 1), (unsigned)forms[number]};
}

static struct product product_of(eg_graph *graph, struct pair pair)
{
    const struct node *a = &graph->nodes.items[pair.a], *b = &graph->nodes.items[pair.b];
    return (struct product){pair.form,
                            {node_shape(graph, a), node_shape(graph, b)},
                            {node_view(graph, a), node_view(graph, b)},
                            NULL};
}

static bool has_narrow_factor(const struct product *product)
{
    return buffer_is_narrow(product->factors[0].buffer) ||
           buffer_is_narrow(product->factors[1].buffer);
}

/* Returns the stored weights of an integer product, or NULL if they are empty. */
static const struct buffer *integer_weights(const eg_graph *graph, const struct node *node)
{
    const struct node *weights = node_argument(graph, node, 1);
    return node_count(graph, weights) > 0 ? narrow_form(weights->value) : NULL;
}

eg_status lower_product_with(eg_graph *graph, const struct node *node,
                             struct epilogue_offer *epilogue, void *out)
{
    if (node->op->flags & NEEDS_INTEGERS) {
        const struct buffer *weights = integer_weights(graph, node);
        const int64_t count = node_count(graph, node);
        return weights
                   ? lower_integer_product(&graph->stream, argument_operand(graph, node, 0),
                                           count / weights->storage.rows, weights, epilogue, out)
                   : lower_fill(&graph->stream, 0, out, count);
    }
    struct product product = product_of(graph, pair_of(graph, node, 0));
    product.epilogue = epilogue;
    return (has_narrow_factor(&product) ? lower_stored_product : lower_product)(
        &graph->stream, &product, node_shape(graph, node), out);
}

eg_status lower_product_node(eg_graph *graph, const struct node *node, void *out)
{
    return lower_product_with(graph, node, NULL, out);
}

bool product_node_as_matvec(eg_graph *graph, const struct node *node, struct command *command)
{
    const eg_device *device = graph->stream.device;
    if (node->op->flags & NEEDS_INTEGERS) {
        const struct buffer *weights = integer_weights(graph, node);
        return weights && integer_product_as_matvec(device, argument_operand(graph, node, 0),
                                                    node_count(graph, node) / weights->storage.rows,
                                                    weights, command);
    }
    const struct product product = product_of(graph, pair_of(graph, node, 0));
    return (has_narrow_factor(&product) ? stored_product_as_matvec : product_as_matvec)(
        device, &product, node_shape(graph, node), command);
}

static struct product product_in_sum(const void *context, int number)
{
    const eg_expr *sum = context;
    return product_of(sum->graph_, pair_of(sum->graph_, node_of(*sum), number));
}

static eg_status lower_product_sum_node(eg_graph *graph, const struct node *node, void *out)
{
    const eg_expr sum = expr_at(graph, (node_id)(node - graph->nodes.items));
    const struct product_list list = {node_arity(node) / 2, product_in_sum, &sum};
    return lower_product_sum(&graph->stream, &list, node_shape(graph, node), out);
}

int64_t product_node_depth(eg_graph *graph, const struct node *node)
{
    int64_t depth = 0;
    for (int i = 0; i < node_arity(node) / 2; i++) {
        const struct product product = product_of(graph, pair_of(graph, node, i));
        depth += product_depth(&product, node_shape(graph, node));
    }
    return depth;
}

struct node node_of_pair(const struct op *op, struct pair pair)
{
    return (struct node){.op = op, .arguments = {pair.a, pair.b}, .dims = (dim_set)pair.form};
}

static unsigned flag_if(unsigned condition, enum product_form flag)
{
    return condition ? flag : 0;
}

/* Returns the pair whose product is the transpose of this pair's, with the same bits. */
static struct pair transposed_pair(struct pair pair)
{
    const unsigned form = pair.form;
    return (struct pair){pair.b, pair.a,
                         flag_if(!(form & TRANSPOSED_B), TRANSPOSED_A) |
                             flag_if(!(form & TRANSPOSED_A), TRANSPOSED_B) | (form & NO_DEPTH) |
                             flag_if(form & NO_COLUMNS, NO_ROWS) |
                             flag_if(form & NO_ROWS, NO_COLUMNS)};
}

/* The upstream times b's transpose, in the orientation in which a is stored. */
static struct pair gradient_of_a(struct pair pair, node_id upstream)
{
    const unsigned form = pair.form;
    const struct pair gradient = {upstream, pair.b,
                                  flag_if(!(form & TRANSPOSED_B), TRANSPOSED_B) | (form & NO_ROWS) |
                                      flag_if(form & NO_COLUMNS, NO_DEPTH) |
                                      flag_if(form & NO_DEPTH, NO_COLUMNS)};
    return form & TRANSPOSED_A ? transposed_pair(gradient) : gradient;
}

static struct pair gradient_of_b(struct pair pair, node_id upstream)
{
    const unsigned form = pair.form;
    const struct pair gradient = {pair.a, upstream,
                                  flag_if(!(form & TRANSPOSED_A), TRANSPOSED_A) |
                                      (form & NO_COLUMNS) | flag_if(form & NO_ROWS, NO_DEPTH) |
                                      flag_if(form & NO_DEPTH, NO_ROWS)};
    return form & TRANSPOSED_B ? transposed_pair(gradient) : gradient;
}

/* Whether the result is a matrix with no side shorter than the depth, so that copying the factors
 * costs less than adding the result. The batch size is ignored, since it must not decide an item's
 * bits. */
static bool is_thin(eg_graph *graph, struct pair pair, const eg_shape *result)
{
    if (pair.form & (NO_ROWS | NO_COLUMNS))
        return false;
    const eg_shape *a = expr_shape(expr_at(graph, pair.a));
    const int64_t depth =
        pair.form & NO_DEPTH ? 1 : a->sizes[a->rank - (pair.form & TRANSPOSED_A ? 2 : 1)];
    return depth <= result->sizes[result->rank - 2] && depth <= result->sizes[result->rank - 1];
}

eg_expr product_gradient(const struct backward_step *step)
{
    eg_graph *graph = step->result.graph_;
    const bool is_b = step->which % 2;
    const eg_expr factor = step->arguments[is_b];
    const struct pair pair = (is_b ? gradient_of_b : gradient_of_a)(
        pair_of(graph, node_of(step->result), step->which / 2), step->upstream.node_);
    const struct node node = node_of_pair(
        is_thin(graph, pair, expr_shape(factor)) ? &thin_product_op : &product_op, pair);
    return graph_add_like(factor, &node);
}

eg_status begin_product_sum(eg_graph *graph, size_t count, struct node *node, node_id **factors)
{
    *node = (struct node){.op = &product_sum_op};
    TRY(graph_add_attributes(graph, NULL, count * sizeof(int64_t), node));
    return graph_add_list(graph, 2 * count, node, factors);
}

void set_pair(eg_graph *graph, const struct node *sum, node_id *factors, size_t number,
              struct pair pair)
{
    factors[2 * number] = pair.a;
    factors[2 * number + 1] = pair.b;
    graph->attributes.items[sum->index + number] = pair.form;
}

static eg_expr combine_products(eg_graph *graph, const node_id *terms, size_t count)
{
    struct node sum;
    node_id *factors;
    REQUIRE("matmul", begin_product_sum(graph, count, &sum, &factors));
    for (size_t i = 0; i < count; i++)
        set_pair(graph, &sum, factors, i, pair_of(graph, &graph->nodes.items[terms[i]], 0));
    return graph_add_like(expr_at(graph, terms[0]), &sum);
}

void count_matrix_axes(const struct node *node, int axes[3])
{
    const int rows = !(node->dims & NO_ROWS), columns = !(node->dims & NO_COLUMNS);
    const int depth = !(node->dims & NO_DEPTH);
    axes[0] = rows + depth;
    axes[1] = depth + columns;
    axes[2] = rows + columns;
}

const struct op product_op = {"matmul",
                              2,
                              IS_PRODUCT | READS_STRIDES | READS_NARROW,
                              .lower = lower_product_node,
                              product_gradient,
                              .lower_with = lower_product_with};
static const struct op thin_product_op = {"matmul",
                                          2,
                                          IS_PRODUCT | READS_STRIDES | READS_NARROW,
                                          .lower = lower_product_node,
                                          product_gradient,
                                          combine_products,
                                          .lower_with = lower_product_with};
const struct op product_sum_op = {"matmul_sum", VARIADIC,
                                  IS_PRODUCT | READS_STRIDES | READS_NARROW | RUNS_ALONE,
                                  .lower = lower_product_sum_node, product_gradient};

bool is_product_of_matrices(eg_expr x)
{
    const struct node *node = node_of(x);
    return (node->op->flags & (IS_PRODUCT | NEEDS_INTEGERS)) == IS_PRODUCT &&
           !(node->dims & (NO_ROWS | NO_COLUMNS));
}

eg_expr transposed_product(eg_expr x, eg_expr like)
{
    eg_graph *graph = x.graph_;
    if (node_of(x)->op != &product_sum_op) {
        const struct node node =
            node_of_pair(node_of(x)->op, transposed_pair(pair_of(graph, node_of(x), 0)));
        return graph_add_like(like, &node);
    }
    const int count = node_arity(node_of(x)) / 2;
    struct node sum;
    node_id *factors;
    REQUIRE("matmul", begin_product_sum(graph, (size_t)count, &sum, &factors));
    for (int i = 0; i < count; i++)
        set_pair(graph, &sum, factors, (size_t)i, transposed_pair(pair_of(graph, node_of(x), i)));
    return graph_add_like(like, &sum);
}

/* The batch and the axes before the matrix or the vector. */
static eg_shape leading_shape(const eg_shape *shape)
{
    eg_shape leading = *shape;
    leading.rank = shape->rank > 2 ? shape->rank - 2 : 0;
    return leading;
}

static eg_status broadcast_leading(const eg_shape *a, const eg_shape *b, eg_shape *result)
{
    if (a->rank <= 2 && b->rank <= 2 && (a->batch == 1 || b->batch == 1)) {
        *result = (eg_shape){.batch = a->batch * b->batch};
        return EG_OK;
    }
    const eg_shape of_a = leading_shape(a), of_b = leading_shape(b);
    return shape_broadcast(&of_a, &of_b, result);
}

static eg_status find_result_shape(const eg_shape *a, const eg_shape *b, unsigned form,
                                   eg_shape *result)
{
    if (a->rank == 0 || b->rank == 0)
        return FAIL(EG_INVALID_ARGUMENT, "a scalar has no axis to multiply along");
    int a_depth = a->rank - (form & TRANSPOSED_A ? 2 : 1);
    int b_depth = b->rank - (form & (TRANSPOSED_B | NO_COLUMNS) ? 1 : 2);
    if (a->sizes[a_depth] != b->sizes[b_depth])
        return FAIL(EG_INVALID_ARGUMENT, "inner sizes %" PRId64 " and %" PRId64 " differ",
                    a->sizes[a_depth], b->sizes[b_depth]);
    TRY(broadcast_leading(a, b, result));
    if (!(form & NO_ROWS))
        result->sizes[result->rank++] = a->sizes[a->rank - (form & TRANSPOSED_A ? 1 : 2)];
    if (!(form & NO_COLUMNS))
        result->sizes[result->rank++] = b->sizes[b->rank - (form & TRANSPOSED_B ? 2 : 1)];
    return shape_check(result);
}

eg_expr matmul_transposed(eg_expr a, bool transpose_a, eg_expr b, bool transpose_b)
{
    if (!exprs_are_live(a, b))
        return expr_reject("matmul", 2, (eg_expr[]){a, b}, (const char *[]){"a", "b"});
    unsigned form = (expr_shape(a)->rank == 1 ? NO_ROWS : flag_if(transpose_a, TRANSPOSED_A)) |
                    (expr_shape(b)->rank == 1 ? NO_COLUMNS : flag_if(transpose_b, TRANSPOSED_B));

    const struct shape_key key = {&product_op, {both_shapes(a, node_of(b)->shape), form}};
    struct shape_cache_entry *cached = shape_cache_slot(a.graph_, &key);
    if (shape_cache_hit(a.graph_, cached, &key))
        return add_like_cached(a.graph_, cached, a.node_, b.node_);

    eg_shape shape;
    eg_status status = find_result_shape(expr_shape(a), expr_shape(b), form, &shape);
    if (status != EG_OK)
        return error_expr(FAIL_IN(status, "matmul: a has shape %s and b has shape %s",
                                  SHAPE_TEXT(expr_shape(a)), SHAPE_TEXT(expr_shape(b))));
    const struct node node = node_of_pair(&product_op, (struct pair){a.node_, b.node_, form});
    return shape_cache_store(cached, &key, graph_add(a.graph_, &shape, &node));
}

eg_expr eg_matmul(eg_expr a, eg_expr b)
{
    return matmul_transposed(a, false, b, false);
}
