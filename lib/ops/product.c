/* Matrix products. One kind of node serves for them and for their gradients of every order: its
 * `dims` hold an enum product_form, and its shape says which leading dimensions it sums over. */
#include "ops/product.h"

#include "ops/compose.h"
#include "plan/lower_product.h"

static eg_status compute_product(eg_graph *graph, const struct node *node, void *out)
{
    const struct node *a = node_argument(graph, node, 0), *b = node_argument(graph, node, 1);
    if (node_count(graph, a) == 0)
        return lower_primitive(&graph->allocator, MAP_COPY, NULL, NULL, out,
                               node_count(graph, node));
    const struct product product = {node_shape(graph, a), node_shape(graph, b),
                                    node_shape(graph, node), node->dims};
    return lower_product(&graph->allocator, &product, a->value, b->value, out);
}

static unsigned flag_if(unsigned condition, enum product_form flag)
{
    return condition ? flag : 0;
}

/* The batch and the axes before the matrix, whose own two are absent if `lacking` has their flags.
 */
static eg_shape leading_shape(const eg_shape *shape, unsigned lacking)
{
    eg_shape leading = *shape;
    leading.rank -= 2 - __builtin_popcount(lacking);
    return leading;
}

static eg_shape with_matrix_of(eg_shape leading, const eg_shape *shape, unsigned lacking)
{
    for (int axis = leading_shape(shape, lacking).rank; axis < shape->rank; axis++)
        leading.sizes[leading.rank++] = shape->sizes[axis];
    return leading;
}

static eg_expr add_node(eg_expr a, eg_expr b, unsigned form, const eg_shape *shape)
{
    return graph_add(
        a.graph_, shape,
        &(struct node){.op = &product_op, .arguments = {a.node_, b.node_}, .dims = (dim_set)form});
}

static eg_expr stretch_to(eg_expr x, eg_shape shape)
{
    eg_expr like = graph_add(x.graph_, &shape, &(struct node){.op = &fill_op});
    return expr_is_live(like) ? stretch_like(x, like) : like;
}

/* Where no one command can do it, every pair of matrices gets a product of its own. */
static eg_expr add_product(eg_expr a, eg_expr b, unsigned form, eg_shape shape)
{
    struct product_layout layout;
    bool swapped;
    if (shape_count(&shape) == 0 || shape_count(expr_shape(a)) == 0 ||
        describe_product(&(struct product){expr_shape(a), expr_shape(b), &shape, form}, &layout,
                         &swapped))
        return add_node(a, b, form, &shape);

    unsigned a_lacks = form & (NO_ROWS | NO_DEPTH), b_lacks = form & (NO_DEPTH | NO_COLUMNS);
    eg_shape of_a = leading_shape(expr_shape(a), a_lacks);
    eg_shape of_b = leading_shape(expr_shape(b), b_lacks), both;
    REQUIRE("matmul", shape_broadcast(&of_a, &of_b, &both));
    a = stretch_to(a, with_matrix_of(both, expr_shape(a), a_lacks));
    b = stretch_to(b, with_matrix_of(both, expr_shape(b), b_lacks));
    if (!exprs_are_live(a, b))
        return expr_is_live(a) ? b : a;
    both = with_matrix_of(both, &shape, form & (NO_ROWS | NO_COLUMNS));
    eg_expr each = add_node(a, b, form, &both);
    eg_expr like = graph_add(a.graph_, &shape, &(struct node){.op = &fill_op});
    return expr_is_live(like) ? sum_like(each, like) : like;
}

/* The flags of a product whose rows, depth and columns are these axes of `form`. */
static unsigned with_axes(unsigned form, unsigned rows, unsigned depth, unsigned columns)
{
    return flag_if(form & rows, NO_ROWS) | flag_if(form & depth, NO_DEPTH) |
           flag_if(form & columns, NO_COLUMNS);
}

static eg_expr product_gradient(const struct backward_step *step)
{
    eg_expr a = step->arguments[0], b = step->arguments[1], g = step->upstream;
    eg_shape shape = *expr_shape(step->arguments[step->which]);
    unsigned form = step->dims;
    bool a_is_transposed = form & TRANSPOSED_A, b_is_transposed = form & TRANSPOSED_B;
    if (step->which == 0 && !a_is_transposed)
        return add_product(g, b,
                           with_axes(form, NO_ROWS, NO_COLUMNS, NO_DEPTH) |
                               flag_if(!b_is_transposed, TRANSPOSED_B),
                           shape);
    if (step->which == 0)
        return add_product(b, g,
                           with_axes(form, NO_DEPTH, NO_COLUMNS, NO_ROWS) |
                               flag_if(b_is_transposed, TRANSPOSED_A) | TRANSPOSED_B,
                           shape);
    if (!b_is_transposed)
        return add_product(a, g,
                           with_axes(form, NO_DEPTH, NO_ROWS, NO_COLUMNS) |
                               flag_if(!a_is_transposed, TRANSPOSED_A),
                           shape);
    return add_product(g, a,
                       with_axes(form, NO_COLUMNS, NO_ROWS, NO_DEPTH) | TRANSPOSED_A |
                           flag_if(a_is_transposed, TRANSPOSED_B),
                       shape);
}

const struct op product_op = {"matmul", 2, .compute = compute_product,
                              .gradient = product_gradient};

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
    eg_shape of_a = leading_shape(a, form & NO_ROWS), of_b = leading_shape(b, form & NO_COLUMNS);
    TRY(shape_broadcast(&of_a, &of_b, result));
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
    eg_shape shape;
    eg_status status = find_result_shape(expr_shape(a), expr_shape(b), form, &shape);
    if (status != EG_OK)
        return error_expr(FAIL_IN(status, "matmul: a has shape %s and b has shape %s",
                                  SHAPE_TEXT(expr_shape(a)), SHAPE_TEXT(expr_shape(b))));
    return add_product(a, b, form, shape);
}

eg_expr eg_matmul(eg_expr a, eg_expr b)
{
    return matmul_transposed(a, false, b, false);
}

eg_expr eg_affine(const eg_expr *terms, size_t n)
{
    if (n % 2 == 0)
        return REFUSE("affine: n is %zu, but a bias and pairs of factors make an odd number", n);
    eg_status status = exprs_check(terms, n, "affine");
    if (status != EG_OK)
        return error_expr(status);
    eg_expr sum = terms[0];
    for (size_t i = 1; i < n; i += 2) {
        sum = eg_add(sum, eg_matmul(terms[i], terms[i + 1]));
        if (!expr_is_live(sum)) {
            status = error_recall(sum);
            return error_expr(FAIL_IN(status, "affine: terms %zu and %zu", i, i + 1));
        }
    }
    return sum;
}
