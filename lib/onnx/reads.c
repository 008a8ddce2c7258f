/* Reading values on the host, for the shapes and branches that depend on them. */
#include "onnx/builder.h"

#include <stdlib.h>

/* A pass keeps only what it is asked for. So reading the data also computes the values that later
 * nodes will need, which would otherwise be computed again. */
static eg_status compute_with_pending(struct builder *builder, const struct node *reader, eg_expr x)
{
    eg_expr *wanted = allocate_zeroed(builder->pending.count + 1, sizeof *wanted);
    if (!wanted)
        return EG_OUT_OF_MEMORY;
    size_t count = 0;
    wanted[count++] = x;
    for (size_t i = 0; i < builder->pending.count; i++) {
        const value_id id = builder->pending.items[i];
        if (builder->onnx->values.items[id].needed_until >= reader->number &&
            builder->values[id].is_set && !builder->values[id].is_constant)
            wanted[count++] = builder->values[id].stored;
    }
    builder->pending.count = 0;
    builder->reads++;
    const eg_status status = eg_eval(wanted, count);
    free(wanted);
    return status == EG_OK ? EG_OK
                           : FAIL_IN(status, "it must read a value that depends on the data");
}

/* Returns the elements, and sets `count`, or else returns NULL. */
static void *read_as(struct call *call, eg_expr x, eg_type type, size_t item_size, size_t *count)
{
    struct builder *builder = call->builder;
    *count = 0;
    if (has_failed(call) || !succeeded(call, eg_expr_status(x)))
        return NULL;
    if (eg_shape_of(x).batch != 1) {
        (void)refuse(call, "a shape or a branch depends on a value that has a batch");
        return NULL;
    }
    void *items = scratch(call, (int64_t)eg_count_of(x), item_size);
    if (!items)
        return NULL;
    const eg_status status = eg_graph_of(x) == builder->host
                                 ? eg_eval(&x, 1)
                                 : compute_with_pending(builder, call->node, x);
    const bool has_type = is_integer(x) ? eg_type_of(x) == type : type == EG_FLOAT32;
    if (!succeeded(call, status) || !succeeded(call, eg_read_typed(has_type ? x : eg_cast(x, type),
                                                                   type, items, eg_count_of(x))))
        return NULL;
    *count = eg_count_of(x);
    return items;
}

struct integers read_integers(struct call *call, eg_expr x)
{
    struct integers list;
    list.items = read_as(call, x, EG_INT64, sizeof *list.items, &list.count);
    return list;
}

struct floats read_floats(struct call *call, eg_expr x)
{
    struct floats list;
    list.items = read_as(call, x, EG_FLOAT32, sizeof *list.items, &list.count);
    return list;
}

struct integers integers_input(struct call *call, size_t number)
{
    return has_input(call, number) ? read_integers(call, input_value(call, number)->expr)
                                   : (struct integers){0};
}

struct floats floats_input(struct call *call, size_t number)
{
    return has_input(call, number) ? read_floats(call, input_value(call, number)->expr)
                                   : (struct floats){0};
}

static bool is_single(struct call *call, size_t number, size_t count)
{
    if (has_input(call, number) && count != 1)
        (void)refuse(call, "input %zu must hold one element, not %zu", number, count);
    return count == 1;
}

int64_t integer_input(struct call *call, size_t number, int64_t otherwise)
{
    const struct integers list = integers_input(call, number);
    return is_single(call, number, list.count) ? list.items[0] : otherwise;
}

float float_input(struct call *call, size_t number, float otherwise)
{
    const struct floats list = floats_input(call, number);
    return is_single(call, number, list.count) ? list.items[0] : otherwise;
}

bool is_constant_scalar(struct call *call, size_t number, float *value)
{
    if (!is_constant(call, number) || eg_count_of(input_value(call, number)->expr) != 1)
        return false;
    *value = float_input(call, number, 0);
    return !has_failed(call);
}
