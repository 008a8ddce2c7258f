/* Giving the same elements another shape. */
#include "graph/indices.h"
#include "ops/compose.h"
#include "ops/movement.h"

static eg_expr reshape_gradient(const struct backward_step *step)
{
    const eg_shape shape = *expr_shape(step->arguments[0]);
    return reshape_to(step->upstream, &shape);
}

static const struct op op = {"reshape", 1, IS_MAP | MOVES_ELEMENTS | IS_VIEW, MAP_COPY,
                             .gradient = reshape_gradient};

bool is_reshape(const struct node *node)
{
    return node->op == &op;
}

eg_expr reshape_to(eg_expr x, const eg_shape *shape)
{
    if (!expr_is_live(x) || eg_shape_equal(*shape, *expr_shape(x)))
        return x;
    return graph_add_moved(x, shape, true, &(struct node){.op = &op, .arguments = {x.node_}});
}

/* Replaces a size of -1, if the shape has one, with the size that makes room for `old`. */
static eg_status infer_size(eg_shape *shape, const eg_shape *old)
{
    int unknown = 0;
    const int rank = shape->rank <= EG_MAX_RANK ? shape->rank : 0;
    while (unknown < rank && shape->sizes[unknown] != -1)
        unknown++;
    if (unknown >= rank)
        return EG_OK;
    for (int axis = unknown + 1; axis < rank; axis++)
        if (shape->sizes[axis] == -1)
            return FAIL(EG_INVALID_ARGUMENT, "shape %s has more than one -1", SHAPE_TEXT(shape));
    eg_shape known = *shape;
    known.sizes[unknown] = 1;
    TRY(shape_check_given(&known));
    const eg_shape whole = shape->batch == 1 ? eg_batched(*old, 1) : *old;
    const int64_t count = shape_count(&whole), others = shape_count(&known);
    if (others == 0 || count % others != 0)
        return FAIL(EG_INVALID_ARGUMENT, "%s size fits the -1 in shape %s, for x's %s",
                    others == 0 && count == 0 ? "any" : "no", SHAPE_TEXT(shape), SHAPE_TEXT(old));
    shape->sizes[unknown] = count / others;
    return EG_OK;
}

eg_expr eg_reshape(eg_expr x, eg_shape shape)
{
    x = untagged(x);
    REQUIRE_LIVE("reshape", x);
    REQUIRE("reshape", infer_size(&shape, expr_shape(x)));
    REQUIRE("reshape", shape_check_given(&shape));
    const eg_shape *old = expr_shape(x), item = eg_batched(*old, 1);
    if (shape.batch == 1 && shape_count(&shape) == shape_count(&item))
        shape.batch = old->batch;
    if (shape_count(&shape) != shape_count(old))
        return REFUSE("reshape: shape %s holds neither as many elements as x, %s, nor as one item",
                      SHAPE_TEXT(&shape), SHAPE_TEXT(old));
    REQUIRE("reshape", shape_check(&shape));
    return tagged(reshape_to(x, &shape));
}
