/* Concatenating and stacking. A node's arguments have its rank and its other sizes, and its
 * attributes hold where each of them starts along the joined dimension. */
#include "graph/indices.h"
#include "lower/join.h"
#include "ops/compose.h"
#include "ops/integer_nodes.h"
#include "ops/movement.h"
#include <equigrad/stored.h>

static eg_status scatter_parts(eg_graph *graph, const struct node *node, void *out)
{
    const int64_t *starts = node_attributes(graph, node);
    const int dim = only_dim(node->dims);
    struct pattern pattern = pattern_of(node_shape(graph, node));
    for (int which = 0; which < node_arity(node); which++) {
        const struct node *part = node_argument(graph, node, which);
        pattern.dims[dim].size = dim_size(node_shape(graph, part), dim);
        pattern.start = starts[which] * pattern.dims[dim].whole;
        int64_t steps[MAX_DIMS];
        const bool is_strided = part->is_view && steps_by_dim(node_strides(graph, part),
                                                              node_shape(graph, part), steps);
        if (pattern.dims[dim].size > 0)
            TRY(lower_strided_scatter(&graph->stream, &pattern, node_operand(graph, part),
                                      is_strided ? steps : NULL, out, node_count(graph, node)));
    }
    return EG_OK;
}

/* Describes a part as columns of a matrix of `rows` rows. Returns false if it is a view whose
 * strides do not allow that. */
static bool as_columns(const eg_graph *graph, const struct node *part, int64_t rows,
                       struct joined_part *columns)
{
    *columns = (struct joined_part){.width = node_count(graph, part) / rows};
    if (columns->width == 0)
        return true;
    columns->in = node_operand(graph, part);
    return step_between_rows(node_strides(graph, part), columns->width, &columns->step);
}

static eg_status lower_concat_node(eg_graph *graph, const struct node *node, void *out)
{
    const int64_t rows = lines_along(node_shape(graph, node), node->dims).outer;
    struct joined_part columns;
    for (int which = 0; which < node_arity(node); which++) {
        const struct node *part = node_argument(graph, node, which);
        if (part->is_view && !as_columns(graph, part, rows, &columns))
            return scatter_parts(graph, node, out);
    }
    struct joiner joiner;
    join_begin(&joiner, &graph->stream, out, rows, node_count(graph, node) / rows, false);
    for (int which = 0; which < node_arity(node); which++) {
        (void)as_columns(graph, node_argument(graph, node, which), rows, &columns);
        TRY(join_append(&joiner, columns));
    }
    return join_flush(&joiner);
}

static eg_expr concat_gradient(const struct backward_step *step)
{
    const int64_t *starts = node_attributes(step->result.graph_, node_of(step->result));
    return slice_of(step->upstream, step->dims, starts[step->which],
                    dim_size(expr_shape(step->arguments[0]), only_dim(step->dims)), 1);
}

const struct op concat_op = {"concat", VARIADIC, MOVES_ELEMENTS | HAS_AXIS | READS_STRIDES,
                             .lower = lower_concat_node, concat_gradient};

struct concatenation {
    const eg_expr *xs;
    size_t n;
    int dim;
    bool is_new; /* the inputs lack this dimension */
    eg_shape shape;
};

static eg_shape part_shape(const struct concatenation *concat, size_t i)
{
    const eg_shape *own = expr_shape(concat->xs[i]);
    return concat->is_new && own->rank < EG_MAX_RANK && own->rank + 1 >= concat->dim
               ? shape_inserted(own, concat->dim, 1)
               : *own;
}

static bool fits(const struct concatenation *concat, size_t i)
{
    const eg_shape part = part_shape(concat, i), *whole = &concat->shape;
    bool is_alike =
        expr_shape(concat->xs[i])->rank == expr_shape(concat->xs[0])->rank &&
        (concat->dim == 0 || part.batch == whole->batch || part.batch == 1 || whole->batch == 1);
    for (int dim = 1; is_alike && dim <= part.rank; dim++)
        is_alike = dim == concat->dim || dim_size(&part, dim) == dim_size(whole, dim);
    return is_alike;
}

static eg_status find_shape(struct concatenation *concat)
{
    eg_shape *whole = &concat->shape;
    *whole = part_shape(concat, 0);
    for (size_t i = 1; i < concat->n; i++) {
        if (node_of(concat->xs[i])->holds_indices != node_of(concat->xs[0])->holds_indices)
            return FAIL(EG_INVALID_ARGUMENT, "only one of xs[0] and xs[%zu] holds indices", i);
        if (integer_type_of(concat->xs[i]) != integer_type_of(concat->xs[0]))
            return FAIL(EG_INVALID_ARGUMENT, "xs[0] holds %s and xs[%zu] holds %s; see eg_cast",
                        eg_type_name(eg_type_of(concat->xs[0])), i,
                        eg_type_name(eg_type_of(concat->xs[i])));
        if (!fits(concat, i))
            return FAIL(EG_INVALID_ARGUMENT,
                        "xs[%zu] has shape %s, which does not fit those before it, together %s", i,
                        SHAPE_TEXT(expr_shape(concat->xs[i])), SHAPE_TEXT(whole));
        const eg_shape part = part_shape(concat, i);
        set_dim_size(whole, concat->dim,
                     dim_size(whole, concat->dim) + dim_size(&part, concat->dim));
        whole->batch = concat->dim > 0 && part.batch != 1 ? part.batch : whole->batch;
        TRY(shape_check(whole));
    }
    return EG_OK;
}

/* Brings each input to the result's rank and batch. */
static eg_status prepare_parts(const struct concatenation *concat, struct node *node)
{
    eg_graph *graph = concat->xs[0].graph_;
    node_id *list;
    TRY(graph_add_list(graph, concat->n, node, &list));
    TRY(graph_add_attributes(graph, NULL, concat->n * sizeof(int64_t), node));
    int64_t start = 0;
    for (size_t i = 0; i < concat->n; i++) {
        eg_shape shape = part_shape(concat, i);
        eg_expr part = reshape_to(untagged(concat->xs[i]), &shape);
        if (concat->dim > 0 && shape.batch != concat->shape.batch)
            part = untagged(eg_broadcast(part, eg_batched(shape, concat->shape.batch)));
        TRY(eg_expr_status(part));
        list[i] = part.node_;
        graph->attributes.items[node->index + i] = start;
        start += dim_size(&shape, concat->dim);
    }
    return EG_OK;
}

static eg_expr join_parts(const char *call, const struct concatenation *concat, eg_type type)
{
    struct node node = {.op = &concat_op, .dims = dim_bit(concat->dim)};
    REQUIRE(call, prepare_parts(concat, &node));
    eg_graph *graph = concat->xs[0].graph_;
    if (type == EG_NO_TYPE)
        return graph_add(graph, &concat->shape, &node);
    struct index_range range = index_range_of(concat->xs[0]);
    for (size_t i = 1; i < concat->n; i++)
        range = range_of_both(range, index_range_of(concat->xs[i]));
    return graph_add_integers(graph, &concat->shape, type, range, &node);
}

/* `words` has room for each part's. */
static eg_expr join_words_of(const char *call, struct concatenation concat,
                             eg_expr (*words_of)(eg_expr), eg_expr *words)
{
    for (size_t i = 0; i < concat.n; i++)
        if (!expr_is_live(words[i] = words_of(concat.xs[i])))
            return words[i];
    concat.xs = words;
    return join_parts(call, &concat, EG_INT32);
}

static eg_expr join_pairs(const char *call, const struct concatenation *concat)
{
    eg_expr *words = allocate_zeroed(concat->n, sizeof *words);
    REQUIRE(call, words ? EG_OK : EG_OUT_OF_MEMORY);
    const eg_expr low = join_words_of(call, *concat, low_words, words);
    const eg_expr high = join_words_of(call, *concat, high_words, words);
    free(words);
    return graph_add_pair(integer_type_of(concat->xs[0]), low, high);
}

static eg_expr join(const char *call, struct concatenation *concat)
{
    REQUIRE(call, find_shape(concat));
    const eg_type type = integer_type_of(concat->xs[0]);
    for (size_t i = 0; type != EG_NO_TYPE && i < concat->n; i++)
        if (is_pair(concat->xs[i]))
            return tagged(join_pairs(call, concat));
    return tagged(join_parts(call, concat, type));
}

eg_expr eg_concat(const eg_expr *xs, size_t n, int axis)
{
    if (n == 0 || tensors_check(xs, n, "concat") != EG_OK)
        return reject_list("concat", xs, n, true);
    dim_set dim;
    REQUIRE("concat", shape_find_axis(expr_shape(xs[0]), axis, &dim));
    return n == 1 ? xs[0] : join("concat", &(struct concatenation){xs, n, .dim = only_dim(dim)});
}

eg_expr eg_stack(const eg_expr *xs, size_t n, int axis)
{
    if (n == 0 || tensors_check(xs, n, "stack") != EG_OK)
        return reject_list("stack", xs, n, true);
    const int rank = expr_shape(xs[0])->rank + 1;
    if (rank > EG_MAX_RANK)
        return REFUSE("stack: the result would have more than %d axes", EG_MAX_RANK);
    if (axis == EG_BATCH_AXIS)
        return REFUSE("stack: the batch is never a new axis; eg_concat joins along it");
    if (axis < -rank || axis >= rank)
        return REFUSE("stack: axis %d is out of range for a result of rank %d", axis, rank);
    return join("stack", &(struct concatenation){xs, n, 1 + (axis < 0 ? axis + rank : axis),
                                                 .is_new = true});
}
