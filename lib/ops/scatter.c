/* Putting updates into a tensor at indices. Replacing, and adding numbers, are one scatter command.
 * The other modes sort the indices, combine each run of equal ones, and then replace. */
#include "ops/gather.h"
#include "ops/masks.h"
#include "ops/movement.h"

/* Operands of one rank. x and the updates agree off the axis, and the indices broadcast to the
 * updates. The indices are in range, and all three are tagged. */
struct scattering {
    eg_expr x, indices, updates;
    int axis, dim;
};

enum { BASE, INDICES, UPDATES, OPERANDS };

static int64_t size_along(eg_expr x, int dim)
{
    const eg_shape shape = eg_shape_of(x);
    return dim_size(&shape, dim);
}

static struct pattern pattern_of_updates(const eg_shape *x, const eg_shape *indices, int dim)
{
    struct pattern pattern = pattern_of(x);
    const struct pattern of_indices = pattern_of(indices);
    pattern.per_index = pattern.dims[dim].whole;
    pattern.dims[dim] = (struct pattern_dim){dim_size(indices, dim), 0, 0};
    for (int i = 0; i <= x->rank; i++)
        pattern.dims[i].index = dim_size(indices, i) > 1 ? of_indices.dims[i].whole : 0;
    return pattern;
}

static eg_status lower_overwrite_node(eg_graph *graph, const struct node *node, void *out)
{
    const int64_t count = node_count(graph, node);
    const struct pattern all = {.rank = 1, .dims = {{count, 1, 0}}};
    const struct pattern pattern = pattern_of_updates(
        node_shape(graph, node), node_shape(graph, node_argument(graph, node, INDICES)),
        only_dim(node->dims));
    TRY(lower_gather(&graph->stream, &all, argument_operand(graph, node, BASE), NO_OPERAND, out));
    return lower_scatter(&graph->stream, &pattern, false, argument_operand(graph, node, UPDATES),
                         argument_operand(graph, node, INDICES), out, count);
}

static eg_expr overwrite_gradient(const struct backward_step *step);

/* Replaces elements of numbers, or else of indices that all lie in `range`. */
static eg_expr overwrite(struct scattering of, const struct index_range *range)
{
    static const struct op op = {"overwrite", VARIADIC, MOVES_ELEMENTS | HAS_AXIS | RUNS_ALONE,
                                 .lower = lower_overwrite_node, overwrite_gradient};
    const eg_expr x = untagged(of.x), indices = untagged(of.indices),
                  updates = untagged(of.updates);
    REQUIRE_LIVE(op.name, x, indices, updates);
    struct node node = {.op = &op, .dims = dim_bit(of.dim)};
    node_id *list;
    REQUIRE(op.name, graph_add_list(x.graph_, OPERANDS, &node, &list));
    list[BASE] = x.node_;
    list[INDICES] = indices.node_;
    list[UPDATES] = updates.node_;
    const eg_shape shape = *expr_shape(x);
    return range ? tagged(graph_add_indices(x.graph_, &shape, *range, &node))
                 : graph_add(x.graph_, &shape, &node);
}

/* The indices from `start` up to `stop` along the axis, and repeated along the indices' others. */
static eg_expr count_up(struct scattering of, int64_t start, int64_t stop)
{
    if (!of.indices.graph_)
        return of.indices;
    eg_shape shape = eg_shape_of(of.indices);
    set_dim_size(&shape, of.dim, stop - start);
    const eg_shape line = shape_flattened(&shape, (dim_set)~dim_bit(of.dim));
    eg_expr list = eg_arange_indices(of.x.graph_, (int32_t)start, (int32_t)stop, 1);
    return eg_broadcast(tagged(reshape_to(untagged(list), &line)), shape);
}

/* Where each element of a replacement comes from, along x and the updates joined. */
static eg_expr find_sources(struct scattering of, eg_expr *of_updates)
{
    const int64_t length = size_along(of.x, of.dim), end = length + size_along(of.indices, of.dim);
    eg_expr of_x = count_up(of, 0, length);
    *of_updates = count_up(of, length, end);
    return overwrite((struct scattering){of_x, of.indices, *of_updates, of.axis, of.dim},
                     &(struct index_range){0, (int32_t)end - 1, false});
}

static eg_expr overwrite_gradient(const struct backward_step *step)
{
    eg_graph *graph = step->result.graph_;
    const struct node *node = node_of(step->result);
    const int dim = only_dim(step->dims);
    struct scattering of = {
        step->upstream, tagged(expr_at(graph, argument_id(graph, node, INDICES))),
        expr_at(graph, argument_id(graph, node, UPDATES)), dim == 0 ? EG_BATCH_AXIS : dim - 1, dim};
    if (step->which == BASE) {
        of.updates = fill_like(of.updates, 0);
        return overwrite(of, NULL);
    }
    eg_expr own, sources = find_sources(of, &own);
    eg_expr is_last = eg_equal(eg_take_along(sources, of.axis, of.indices), own);
    return keep_if(eg_cast(is_last, EG_FLOAT32), eg_take_along(of.x, of.axis, of.indices));
}

static eg_expr replace(struct scattering of)
{
    if (!eg_type_is_integer(eg_type_of(of.x)))
        return overwrite(of, NULL);
    eg_expr unused;
    return eg_take_along(eg_concat((eg_expr[]){of.x, of.updates}, 2, of.axis), of.axis,
                         find_sources(of, &unused));
}

static eg_expr add_numbers(struct scattering of)
{
    const eg_shape shape = *expr_shape(of.x);
    const eg_expr indices = untagged(of.indices);
    const struct pattern pattern = pattern_of_updates(&shape, expr_shape(indices), of.dim);
    return eg_add(of.x, scatter(of.updates, (struct placement){&pattern, indices.node_}, &shape));
}

typedef eg_expr combiner(eg_expr earlier, eg_expr later);

/* Values with sorted keys. A run is neighbours with one key. */
struct keyed {
    eg_expr keys, values;
};

static struct keyed slice_keyed(struct keyed of, int axis, int64_t start, int64_t stop,
                                int64_t step)
{
    return (struct keyed){eg_slice(of.keys, axis, start, stop, step),
                          eg_slice(of.values, axis, start, stop, step)};
}

static eg_expr combine_if_same_key(combiner *combine, struct keyed earlier, struct keyed later)
{
    return eg_where(eg_equal(earlier.keys, later.keys), combine(earlier.values, later.values),
                    later.values);
}

/* Gives each run's last element the run's total, in an order that depends on the run alone: Hillis
 * and Steele's scan. Products of numbers need that, and pay a factor of log n for it. */
static eg_expr scan_in_fixed_order(combiner *combine, struct keyed of, int axis, int64_t length)
{
    for (int64_t gap = 1; gap < length; gap *= 2) {
        eg_expr parts[2];
        parts[0] = eg_slice(of.values, axis, 0, gap, 1);
        parts[1] = combine_if_same_key(combine, slice_keyed(of, axis, 0, length - gap, 1),
                                       slice_keyed(of, axis, gap, length, 1));
        of.values = eg_concat(parts, 2, axis);
    }
    return of.values;
}

/* Where each position lies in a list that has the odd positions first, and then the even ones. */
static eg_expr interleaving(eg_graph *graph, int64_t length)
{
    const int32_t pairs = (int32_t)(length / 2), evens = (int32_t)length - pairs;
    eg_expr columns[2];
    columns[0] = eg_arange_indices(graph, pairs, pairs + evens, 1);
    columns[1] = eg_arange_indices(graph, 0, evens, 1);
    return eg_slice(eg_reshape(eg_stack(columns, 2, 1), EG_SHAPE(-1)), 0, 0, length, 1);
}

/* As scan_in_fixed_order, but in linear time, for a `combine` that is exact in any order: Brent
 * and Kung's scan. */
/* NOLINTNEXTLINE(misc-no-recursion): the length halves */
static eg_expr scan_in_linear_time(combiner *combine, struct keyed of, int axis, int64_t length)
{
    if (length == 1)
        return of.values;
    const int64_t pairs = length / 2;
    struct keyed odd = slice_keyed(of, axis, 1, length, 2);
    odd.values = combine_if_same_key(combine, slice_keyed(of, axis, 0, 2 * pairs, 2), odd);
    odd.values = scan_in_linear_time(combine, odd, axis, pairs);

    eg_expr parts[3];
    parts[0] = odd.values;
    parts[1] = eg_slice(of.values, axis, 0, 1, 1);
    parts[2] = combine_if_same_key(combine, slice_keyed(odd, axis, 0, (length - 1) / 2, 1),
                                   slice_keyed(of, axis, 2, length, 2));
    return eg_take(eg_concat(parts, 3, axis), axis, interleaving(of.keys.graph_, length));
}

static eg_expr combine_sorted(combiner *combine, bool is_exact, struct scattering of)
{
    const int64_t length = size_along(of.indices, of.dim);
    eg_expr order = eg_top_indices(of.indices, of.axis, length);
    const struct keyed sorted = {eg_take_along(of.indices, of.axis, order),
                                 eg_take_along(of.updates, of.axis, order)};
    eg_expr totals =
        (is_exact ? scan_in_linear_time : scan_in_fixed_order)(combine, sorted, of.axis, length);
    of.indices = sorted.keys;
    of.updates = combine(eg_take_along(of.x, of.axis, sorted.keys), totals);
    return replace(of);
}

/* Stretches `x` to `shape`, with this size along `dim`. */
static eg_expr stretched(eg_expr x, eg_shape shape, int dim, int64_t size)
{
    set_dim_size(&shape, dim, size);
    shape_mark(&shape);
    return eg_broadcast(tagged(x), shape);
}

/* Takes untagged operands, and `indices` has x's rank and is in range. */
static eg_expr scatter_along(eg_expr x, int axis, int dim, eg_expr indices, eg_expr updates,
                             eg_scatter_mode mode)
{
    static combiner *const combiners[] = {[EG_SCATTER_ADD] = eg_add,
                                          [EG_SCATTER_MULTIPLY] = eg_mul,
                                          [EG_SCATTER_MAX] = eg_maximum,
                                          [EG_SCATTER_MIN] = eg_minimum};
    const eg_shape whole = *expr_shape(x), part = *expr_shape(updates);
    const eg_shape places = *expr_shape(indices), lines = shape_flattened(&whole, dim_bit(dim));
    const int64_t length = dim_size(&whole, dim), count = dim_size(&places, dim);
    eg_shape taken, all;
    if (shape_broadcast(&lines, &places, &taken) != EG_OK ||
        shape_broadcast(&taken, &part, &all) != EG_OK || all.rank != whole.rank ||
        dim_size(&all, dim) != count)
        return REFUSE("x has shape %s, indices has %s and updates has %s", SHAPE_TEXT(&whole),
                      SHAPE_TEXT(&places), SHAPE_TEXT(&part));
    if (length + count > LARGEST_SORTED_INDEX)
        return REFUSE("the axis and the indices are together longer than the limit of %d",
                      LARGEST_SORTED_INDEX);

    struct scattering of = {stretched(x, all, dim, length), tagged(indices), .axis = axis, dim};
    if (shape_count(&all) == 0 || eg_expr_status(of.x) != EG_OK)
        return of.x;
    of.updates = stretched(updates, all, dim, count);
    if (eg_expr_status(of.updates) != EG_OK)
        return of.updates;
    const bool is_integer = eg_type_is_integer(eg_type_of(of.x));
    if (mode == EG_SCATTER_REPLACE)
        return replace(of);
    if (mode == EG_SCATTER_ADD && !is_integer)
        return add_numbers(of);
    return combine_sorted(combiners[mode], is_integer || mode != EG_SCATTER_MULTIPLY, of);
}

static eg_status check_call(eg_expr x, int axis, eg_expr updates, eg_scatter_mode mode, int *dim)
{
    const eg_type types[] = {eg_type_of(tagged(x)), eg_type_of(tagged(updates))};
    if (types[0] != types[1] && (eg_type_is_integer(types[0]) || eg_type_is_integer(types[1])))
        return FAIL(EG_INVALID_ARGUMENT, "x and updates have different types");
    if ((unsigned)mode > EG_SCATTER_MIN)
        return FAIL(EG_INVALID_ARGUMENT, "mode is %d, which is no eg_scatter_mode", (int)mode);
    dim_set along;
    TRY(shape_find_axis(expr_shape(x), axis, &along));
    *dim = only_dim(along);
    return EG_OK;
}

eg_expr eg_scatter(eg_expr x, int axis, eg_expr indices, eg_expr updates, eg_scatter_mode mode)
{
    static const char call[] = "scatter";
    x = untagged(x);
    updates = untagged(updates);
    REQUIRE_LIVE(call, x, updates);
    int dim;
    REQUIRE(call, check_call(x, axis, updates, mode, &dim));
    indices = indices_below(call, x, indices, dim_size(expr_shape(x), dim));
    if (!expr_is_live(indices))
        return indices;
    if (expr_shape(indices)->rank != expr_shape(x)->rank)
        return REFUSE("%s: x has shape %s and indices has shape %s: their ranks differ", call,
                      SHAPE_TEXT(expr_shape(x)), SHAPE_TEXT(expr_shape(indices)));
    return named(call, scatter_along(x, axis, dim, indices, updates, mode));
}

eg_expr eg_scatter_slices(eg_expr x, int axis, eg_expr indices, eg_expr updates,
                          eg_scatter_mode mode)
{
    static const char call[] = "scatter_slices";
    x = untagged(x);
    updates = untagged(updates);
    REQUIRE_LIVE(call, x, updates);
    int dim;
    REQUIRE(call, check_call(x, axis, updates, mode, &dim));
    indices = indices_below(call, x, indices, dim_size(expr_shape(x), dim));
    if (!expr_is_live(indices))
        return indices;
    eg_expr taken = eg_take(tagged(x), axis, indices);
    if (eg_expr_status(taken) != EG_OK)
        return named(call, taken);

    /* The indices' axes merge into one, in the indices and in the updates. */
    eg_shape slices = eg_shape_of(taken), merged = *expr_shape(x);
    if (dim > 0 && slices.batch == 1)
        slices = eg_batched(slices, expr_shape(updates)->batch);
    const eg_shape item = shape_flattened(expr_shape(indices), dim_bit(0));
    eg_shape list = shape_flattened(&merged, (dim_set)~0U);
    list.batch = expr_shape(indices)->batch;
    merged.batch = slices.batch;
    set_dim_size(&list, dim, shape_count(&item));
    set_dim_size(&merged, dim, shape_count(&item));
    shape_mark(&list);
    shape_mark(&merged);
    updates = reshape_to(untagged(eg_broadcast(tagged(updates), slices)), &merged);
    if (!expr_is_live(updates))
        return named(call, named("updates", updates));
    indices = reshape_to(indices, &list);
    return named(call, expr_is_live(indices) ? scatter_along(x, axis, dim, indices, updates, mode)
                                             : indices);
}
