/* The table of ops, made of its families, and the adapters that they share. */
#include "index_views.h"
#include "records/records.h"

#include <string.h>

static const struct family *const families[] = {&elementwise_family,  &reduction_family,
                                                &layout_family,       &linear_family,
                                                &loss_family,         &convolution_family,
                                                &random_family,       &rotary_family,
                                                &conversion_family,   &attention_family,
                                                &integer_family,      &spatial_family,
                                                &quantization_family, NULL};

int op_count(void)
{
    int count = 0;
    for (size_t i = 0; families[i]; i++)
        count += families[i]->count;
    return count;
}

const struct op_record *op_at(int number)
{
    const struct family *const *family = families;
    while (family[1] && number >= (*family)->count)
        number -= (*family++)->count;
    return &(*family)->records[number];
}

int op_number(const struct op_record *op)
{
    int number = 0;
    while (op_at(number) != op)
        number++;
    return number;
}

const struct op_record *op_named(const char *name)
{
    for (int i = 0; i < op_count(); i++)
        if (strcmp(name, op_at(i)->name) == 0)
            return op_at(i);
    return NULL;
}

bool op_takes(const struct op_record *op, enum attribute_kind kind)
{
    for (const enum attribute_id *id = op->attributes; *id; id++)
        if (attribute_table[*id].kind == kind)
            return true;
    return false;
}

bool op_reads(const struct op_record *op, enum attribute_id id, int input_count)
{
    return id != WITH_COUNT || input_count < op->callee.most;
}

bool op_is_pointwise(const struct op_record *op)
{
    return op->is_elementwise && op->callee.most == 1;
}

eg_expr op_build(const struct call *call)
{
    struct attributes with = *call->with;
    with.shape = eg_batched(with.shape, with.shape.batch); /* a batch of 0 is meant */
    struct call settled = *call;
    settled.with = &with;
    eg_expr result = call->op->callee.adapter(&settled);
    return eg_type_of(result) == EG_INT32 ? eg_to_float(result) : result;
}

eg_expr indices_of(const struct call *call)
{
    return input_indices(call->graph, &call->with->indices, call->with->index_views);
}

const eg_expr *bias_of(const struct call *call)
{
    return call->count == (size_t)call->op->callee.most ? &call->x[call->count - 1] : NULL;
}

eg_expr call_unary(const struct call *call)
{
    return call->op->callee.unary(call->x[0]);
}

eg_expr call_binary(const struct call *call)
{
    return call->op->callee.binary(call->x[0], call->x[1]);
}

eg_expr call_along(const struct call *call)
{
    return call->op->callee.along(call->x[0], call->with->axis);
}

eg_expr call_over(const struct call *call)
{
    return call->op->callee.over(call->x[0], call->with->axes);
}

eg_expr call_list(const struct call *call)
{
    return call->op->callee.list(call->x, call->count);
}
