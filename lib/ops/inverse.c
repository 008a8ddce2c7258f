/* Inverses and determinants, which the host computes in float64 for every backend. */
#include "base/elimination.h"
#include "device/memory.h"
#include "ops/compose.h"
#include "ops/product.h"

static const struct op inverse_op, det_op, logdet_op;

static void load(double *to, const void *from, eg_type type, size_t first, size_t count)
{
    for (size_t i = 0; i < count; i++)
        to[i] = type == EG_FLOAT64 ? ((const double *)from)[first + i]
                                   : ((const float *)from)[first + i];
}

static void store(void *to, eg_type type, size_t first, const double *from, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (type == EG_FLOAT64)
            ((double *)to)[first + i] = from[i];
        else
            ((float *)to)[first + i] = (float)from[i];
    }
}

/* Downloads the matrices, replaces them by their results, and uploads those. The host's copy has
 * the device's type, since a transfer that converts would allocate. */
static eg_status compute_on_host(eg_graph *graph, const struct node *node, void *out)
{
    eg_device *device = graph->stream.device;
    const eg_type type = device->traits.type;
    const struct node *a = node_argument(graph, node, 0);
    const eg_shape *shape = node_shape(graph, a);
    const size_t n = (size_t)shape->sizes[shape->rank - 1], area = n * n;
    const size_t inputs = (size_t)node_count(graph, a), outputs = (size_t)node_count(graph, node);
    const size_t each = node->op == &inverse_op ? area : 1;

    TRY(ARRAY_RESERVE(&graph->workspace, area + each + elimination_scratch(n) +
                                             (inputs > outputs ? inputs : outputs)));
    double *matrix = graph->workspace.items, *result = matrix + area, *scratch = result + each;
    void *tensor = scratch + elimination_scratch(n);
    TRY(stream_finish(&graph->stream));
    if (inputs > 0)
        TRY(memory_read(device, node_operand(graph, a), tensor, type, inputs));
    for (size_t i = 0; i < outputs / each; i++) {
        load(matrix, tensor, type, i * area, area);
        TRY((node->op == &inverse_op ? invert
             : node->op == &det_op   ? determinant
                                     : log_determinant)(matrix, n, scratch, result));
        store(tensor, type, i * each, result, each);
    }
    return memory_write(device, operand_at(out), tensor, type, outputs);
}

static dim_set matrix_dims(const eg_shape *shape)
{
    return dim_bit(shape->rank - 1) | dim_bit(shape->rank);
}

static eg_expr inverse_gradient(const struct backward_step *step)
{
    eg_expr left = matmul_transposed(step->result, true, step->upstream, false);
    return eg_neg(matmul_transposed(left, false, step->result, true));
}

static eg_expr logdet_gradient(const struct backward_step *step)
{
    eg_expr a = step->arguments[0];
    const int rank = expr_shape(a)->rank;
    eg_axes order = {.count = rank};
    for (int axis = 0; axis < rank; axis++)
        order.list[axis] = axis < rank - 2 ? axis : 2 * rank - 3 - axis;
    eg_expr slope = eg_transpose(eg_inverse(a), order);
    return eg_mul(repeat_over(step->upstream, matrix_dims(expr_shape(a)), a), slope);
}

static eg_expr det_gradient(const struct backward_step *step)
{
    struct backward_step of_log = *step;
    of_log.upstream = eg_mul(step->upstream, step->result);
    return logdet_gradient(&of_log);
}

static const struct op det_op = {"det", 1, .lower = compute_on_host, det_gradient};
static const struct op inverse_op = {"inverse", 1, .lower = compute_on_host, inverse_gradient};
static const struct op logdet_op = {"logdet", 1, .lower = compute_on_host, logdet_gradient};

static eg_expr of_squares(const struct op *op, eg_expr a)
{
    REQUIRE_LIVE(op->name, a);
    eg_shape shape = *expr_shape(a);
    if (shape.rank < 2 || shape.sizes[shape.rank - 2] != shape.sizes[shape.rank - 1])
        return REFUSE("%s: a has shape %s, whose last two axes are not a square", op->name,
                      SHAPE_TEXT(&shape));
    if (op != &inverse_op)
        shape = shape_without(&shape, matrix_dims(&shape));
    return graph_add(a.graph_, &shape, &(struct node){.op = op, .arguments = {a.node_}});
}

eg_expr eg_inverse(eg_expr a)
{
    return of_squares(&inverse_op, a);
}

eg_expr eg_det(eg_expr a)
{
    return of_squares(&det_op, a);
}

eg_expr eg_logdet(eg_expr a)
{
    return of_squares(&logdet_op, a);
}
