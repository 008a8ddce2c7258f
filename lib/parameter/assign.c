/* Making an expression's value a parameter's next version. */
#include "parameter/parameter.h"
#include "run/evaluate.h"

static eg_status check_shape(const eg_parameter *parameter, eg_expr value)
{
    if (!eg_shape_equal(parameter->shape, *expr_shape(value)))
        return FAIL(EG_INVALID_ARGUMENT, "its shape is %s, but value has shape %s",
                    SHAPE_TEXT(&parameter->shape), SHAPE_TEXT(expr_shape(value)));
    return EG_OK;
}

eg_status parameter_compute(const eg_parameter *parameter, eg_expr value, struct buffer **held)
{
    TRY(check_shape(parameter, value));
    TRY(evaluate_and_keep(&value, 1));
    return hold_value(value.graph_, node_of(value), held);
}

eg_status eg_parameter_assign(eg_parameter *parameter, eg_expr value)
{
    TRY(expr_check(value, "parameter_assign", "value"));
    TRY(parameter_check(parameter, value.graph_->stream.device, "parameter_assign", "value"));
    struct buffer *held;
    eg_status status = check_shape(parameter, value);
    if (status == EG_OK)
        status = evaluate_and_hold(value, &held);
    if (status == EG_OK)
        parameter_replace(parameter, held);
    return parameter_outcome(status, "parameter_assign", parameter);
}
