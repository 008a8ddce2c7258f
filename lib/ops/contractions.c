/* Products with vectors. */
#include "ops/compose.h"

eg_expr eg_dot(eg_expr a, eg_expr b)
{
    REQUIRE_LIVE("dot", a, b);
    if (!eg_shape_equal(eg_batched(*expr_shape(a), 1), eg_batched(*expr_shape(b), 1)))
        return REFUSE("dot: a has shape %s, but b has %s", SHAPE_TEXT(expr_shape(a)),
                      SHAPE_TEXT(expr_shape(b)));
    return named("dot", eg_sum(eg_mul(a, b), EG_ITEM_AXES));
}

/* Checks that `vector` pairs with an axis of a, which counts from the end. */
static eg_status check_pair(eg_expr a, int axis, eg_expr vector, const char *name)
{
    const eg_shape *of_a = expr_shape(a), *shape = expr_shape(vector);
    if (of_a->rank < 3)
        return FAIL(EG_INVALID_ARGUMENT, "a has shape %s, with fewer than 3 axes",
                    SHAPE_TEXT(of_a));
    const int64_t size = of_a->sizes[of_a->rank + axis];
    if (shape->rank != 1 || shape->sizes[0] != size)
        return FAIL(EG_INVALID_ARGUMENT, "%s has shape %s, but a of shape %s needs {%" PRId64 "}",
                    name, SHAPE_TEXT(shape), SHAPE_TEXT(of_a), size);
    return EG_OK;
}

eg_expr eg_contract3d_1d(eg_expr a, eg_expr v, const eg_expr *bias)
{
    REQUIRE_LIVE("contract3d_1d", a, v);
    if (bias)
        REQUIRE_LIVE("contract3d_1d", a, *bias);
    REQUIRE("contract3d_1d", check_pair(a, -1, v, "v"));
    eg_expr y = eg_matmul(a, v);
    return named("contract3d_1d", bias ? eg_add(y, *bias) : y);
}

eg_expr eg_contract3d_1d_1d(eg_expr a, eg_expr u, eg_expr v, const eg_expr *bias)
{
    REQUIRE_LIVE("contract3d_1d_1d", a, u, v);
    if (bias)
        REQUIRE_LIVE("contract3d_1d_1d", a, *bias);
    REQUIRE("contract3d_1d_1d", check_pair(a, -1, u, "u"));
    REQUIRE("contract3d_1d_1d", check_pair(a, -2, v, "v"));
    eg_expr y = eg_matmul(eg_matmul(a, u), v);
    return named("contract3d_1d_1d", bias ? eg_add(y, *bias) : y);
}
