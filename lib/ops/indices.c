/* Ops that take indices, and the check of their range. */
#include "graph/shape_cache.h"
#include "lower/index_check.h"
#include "ops/gather.h"
#include "ops/index_check.h"
#include "ops/integer_nodes.h"
#include "ops/movement.h"

/* Where the range proves nothing, the indices are checked once they are computed: by the host, or
 * in a plan by the device. */
eg_expr indices_below(const char *call, eg_expr x, eg_expr indices, int64_t size)
{
    indices = untagged(indices);
    REQUIRE_LIVE(call, x, indices);
    eg_status status = indices_check(indices, call, "indices");
    if (status != EG_OK)
        return error_expr(status);
    const struct index_range range = index_range_of(indices);
    if (range.lowest >= 0 && range.highest < size)
        return indices;
    /* An unsigned type's negative words are not its values. */
    if (size == 0 ||
        (range.is_tight && !(is_unsigned(integer_type_of(indices)) && range.lowest < 0)))
        REQUIRE(call, range_check(range, size));
    return checked_indices(call, indices, (struct check_layout){.size = size, NO_IGNORED_INDEX});
}

/* Finds the strides through a tensor of `shape` that is broadcast to `result`. */
static void find_steps(const eg_shape *shape, const eg_shape *result, int64_t *steps)
{
    const dim_set broadcast = shape_broadcast_dims(shape, result);
    int64_t step = 1;
    for (int dim = result->rank; dim >= 0; dim--) {
        steps[dim] = broadcast & dim_bit(dim) ? 0 : step;
        step *= broadcast & dim_bit(dim) ? 1 : dim_size(result, dim);
    }
}

/* How x and the indices line up: a shape for each, in which x's own dimension is left out or has
 * size 1, and which broadcast to the result's. */
struct alignment {
    eg_shape x, indices;
};

typedef eg_status aligner(const eg_shape *x, int dim, const eg_shape *indices,
                          struct alignment *alignment);

static eg_expr look_up(const struct op *op, aligner *align, eg_expr x, int axis, eg_expr indices)
{
    x = untagged(x);
    indices = untagged(indices);
    REQUIRE_LIVE(op->name, x, indices);
    const eg_shape whole = *expr_shape(x);
    dim_set along;
    REQUIRE(op->name, shape_find_axis(&whole, axis, &along));
    const struct axis_shape lines = lines_along(&whole, along);
    indices = indices_below(op->name, x, indices, lines.length);
    if (!expr_is_live(indices))
        return indices;
    eg_graph *graph = x.graph_;
    const struct shape_key key = {
        op,
        {both_shapes(x, graph->shapes.items[node_of(indices)->shape].plain), along,
         node_of(x)->holds_indices}};
    struct shape_cache_entry *cached = shape_cache_slot(graph, &key);
    if (shape_cache_hit(graph, cached, &key))
        return tagged(add_like_cached(graph, cached, x.node_, indices.node_));

    struct alignment aligned;
    eg_shape shape;
    eg_status status = align(&whole, only_dim(along), expr_shape(indices), &aligned);
    if (status == EG_OK)
        status = shape_broadcast(&aligned.x, &aligned.indices, &shape);
    if (status != EG_OK)
        return error_expr(FAIL_IN(status, "%s: x has shape %s and indices has shape %s", op->name,
                                  SHAPE_TEXT(&whole), SHAPE_TEXT(expr_shape(indices))));

    struct pattern pattern = {.per_index = lines.inner, .rank = shape.rank + 1};
    int64_t x_steps[MAX_DIMS], index_steps[MAX_DIMS];
    find_steps(&aligned.x, &shape, x_steps);
    find_steps(&aligned.indices, &shape, index_steps);
    /* Steps from before the axis must cross it too. */
    for (int dim = 0; dim <= shape.rank; dim++)
        pattern.dims[dim] = (struct pattern_dim){
            dim_size(&shape, dim), x_steps[dim] * (x_steps[dim] >= lines.inner ? lines.length : 1),
            index_steps[dim]};
    return tagged(shape_cache_store(
        cached, &key, gather(op, x, (struct placement){&pattern, indices.node_}, &shape, along)));
}

static eg_status align_take(const eg_shape *x, int dim, const eg_shape *indices,
                            struct alignment *alignment)
{
    *alignment = (struct alignment){shape_without(x, dim_bit(dim)), *indices};
    if (dim == 0 && (indices->rank > 1 || indices->batch != 1))
        return FAIL(EG_INVALID_ARGUMENT, "a batch is taken by one list of indices");
    if (dim == 0) {
        alignment->indices = (eg_shape){.batch = shape_count(indices)};
        return EG_OK;
    }
    if (x->rank - 1 + indices->rank > EG_MAX_RANK)
        return FAIL(EG_INVALID_ARGUMENT, "the result would have more than %d axes", EG_MAX_RANK);
    for (int i = 0; i < indices->rank; i++)
        alignment->x = shape_inserted(&alignment->x, dim, 1);
    for (int i = dim; i < x->rank; i++)
        alignment->indices.sizes[alignment->indices.rank++] = 1;
    return EG_OK;
}

static eg_status align_pick(const eg_shape *x, int dim, const eg_shape *indices,
                            struct alignment *alignment)
{
    *alignment = (struct alignment){shape_without(x, dim_bit(dim)), *indices};
    return EG_OK;
}

static eg_status align_take_along(const eg_shape *x, int dim, const eg_shape *indices,
                                  struct alignment *alignment)
{
    *alignment = (struct alignment){shape_flattened(x, dim_bit(dim)), *indices};
    return x->rank == indices->rank ? EG_OK : FAIL(EG_INVALID_ARGUMENT, "their ranks differ");
}

static const struct op take_op = GATHER_OP("take", HAS_AXIS);

/* A quantised table is stored packed. Where its rows are whole words, only those that are taken
 * are unpacked. Returns a node with the value of `taken`, which is live. */
static eg_expr take_packed_rows(eg_expr x, int axis, eg_expr indices, eg_expr taken)
{
    const eg_type type = integer_type_of(x);
    const eg_shape shape = *expr_shape(taken);
    eg_shape rows = *expr_shape(x);
    const int kept = (axis < 0 ? axis + rows.rank : axis) + 1;
    if (axis == EG_BATCH_AXIS || kept == rows.rank || shape_count(&shape) == 0)
        return taken;
    const int64_t length = lines_along(&rows, dim_bit(kept)).inner;
    if (type_size(type) >= sizeof(int32_t) || (size_t)length * type_size(type) % sizeof(int32_t))
        return taken;
    rows.sizes[kept] = packed_words(type, length);
    rows.rank = kept + 1;
    const eg_expr words =
        look_up(&take_op, align_take, reshape_to(packed_words_of(x), &rows), kept - 1, indices);
    const eg_shape vector = EG_SHAPE(packed_words(type, shape_count(&shape)));
    const struct index_range range = index_range_of(taken);
    return tagged(unpack_words(reshape_to(untagged(words), &vector), type, &shape, &range));
}

eg_expr eg_take(eg_expr x, int axis, eg_expr indices)
{
    const eg_expr taken = look_up(&take_op, align_take, x, axis, indices);
    return is_tagged(taken) && is_stored_packed(x) ? take_packed_rows(x, axis, indices, taken)
                                                   : taken;
}

eg_expr look_up_rows(eg_expr table, eg_expr indices)
{
    static const struct op op = GATHER_OP("lookup", 0);
    return look_up(&op, align_take, table, 0, indices);
}

eg_expr eg_pick(eg_expr x, int axis, eg_expr indices)
{
    static const struct op op = GATHER_OP("pick", HAS_AXIS);
    return look_up(&op, align_pick, x, axis, indices);
}

eg_expr eg_take_along(eg_expr x, int axis, eg_expr indices)
{
    static const struct op op = GATHER_OP("take_along", HAS_AXIS);
    return look_up(&op, align_take_along, x, axis, indices);
}
