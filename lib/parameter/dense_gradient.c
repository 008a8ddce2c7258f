/* Reading a set's gradient as a dense tensor, and replacing it with one. */
#include "base/float_mode.h"
#include "base/lock.h"
#include "device/transfer.h"
#include "ops/compose.h"
#include "parameter/entry_sums.h"
#include "parameter/parameter.h"

/* Gets the gradient as one dense buffer, or NULL if it is zero. The caller releases `*value`,
 * even on failure. */
static eg_status hold_dense(struct stream *stream, const struct gradient *gradient,
                            const eg_shape *shape, struct buffer **value)
{
    *value = NULL;
    if (!gradient)
        return EG_OUT_OF_MEMORY;
    TRY(gradient_check_order(gradient));
    if (gradient->lookups.count == 0) {
        *value = gradient->dense.value ? buffer_share(gradient->dense.value) : NULL;
        return EG_OK;
    }
    TRY(buffer_acquire(stream, shape_count(shape), value));
    float_mode callers = float_mode_enter();
    eg_status status = entry_sums_to_table(stream, gradient, shape, (*value)->memory);
    float_mode_leave(&callers);
    return status;
}

eg_expr gradient_input(eg_graph *graph, const eg_shape *shape, struct buffer *value)
{
    static const struct op op = {.name = "use_gradient"};
    return graph_set_value(graph, graph_add(graph, shape, &(struct node){.op = &op}), value);
}

eg_expr dense_gradient(eg_graph *graph, const struct gradient *gradient,
                       const eg_parameter *parameter)
{
    struct buffer *value;
    eg_status status = hold_dense(&graph->stream, gradient, &parameter->shape, &value);
    if (status != EG_OK) {
        buffer_release(&graph->stream, value);
        return error_expr(status);
    }
    return value ? gradient_input(graph, &parameter->shape, value)
                 : eg_constant(graph, parameter->shape, 0);
}

static eg_status read_gradient(eg_gradients *set, eg_parameter *parameter, float *out, size_t count)
{
    TRY(check_output(&parameter->shape, out, count, sizeof *out));
    struct stream stream = {.device = set->device};
    struct buffer *value;
    gradients_lock(set);
    eg_status status =
        hold_dense(&stream, gradients_entry(set, parameter), &parameter->shape, &value);
    gradients_unlock(set);
    stream_end(&stream);
    if (status == EG_OK && value)
        status = transfer_out(set->device, value, out, EG_FLOAT32, (int64_t)count);
    for (size_t i = 0; status == EG_OK && !value && i < count; i++)
        out[i] = 0;
    pool_release(set->device, value);
    return status;
}

eg_status eg_gradients_read(eg_gradients *set, eg_parameter *parameter, float *out, size_t count)
{
    TRY(gradients_check(set, parameter, "gradients_read"));
    return parameter_outcome(read_gradient(set, parameter, out, count), "gradients_read",
                             parameter);
}

eg_expr eg_use_gradient(eg_graph *graph, eg_gradients *set, eg_parameter *parameter)
{
    static const char call[] = "use_gradient";
    eg_status status = gradients_check_use(graph, set, parameter, call);
    if (status != EG_OK)
        return error_expr(status);
    gradients_lock(set);
    eg_expr gradient = dense_gradient(graph, gradients_entry(set, parameter), parameter);
    gradients_unlock(set);
    return named(call, gradient);
}

static eg_status assign_gradient(eg_gradients *set, eg_parameter *parameter, eg_expr value)
{
    struct gradient *gradient = gradients_entry(set, parameter);
    if (!gradient)
        return EG_OUT_OF_MEMORY;
    struct buffer *held;
    TRY(parameter_compute(parameter, value, &held));
    gradients_lock(set);
    shared_lock();
    gradient_replace(gradient, held);
    shared_unlock();
    gradients_unlock(set);
    return EG_OK;
}

eg_status eg_gradients_assign(eg_gradients *set, eg_parameter *parameter, eg_expr value)
{
    static const char call[] = "gradients_assign";
    TRY(expr_check(value, call, "value"));
    TRY(gradients_check(set, parameter, call));
    TRY(parameter_check(parameter, value.graph_->stream.device, call, "value"));
    return parameter_outcome(assign_gradient(set, parameter, value), call, parameter);
}
