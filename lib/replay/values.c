/* Setting a plan's inputs and reading its outputs, as arrays or as tensors. */
#include "base/float_mode.h"
#include "device/transfer.h"
#include "lower/stored.h"
#include "replay/run.h"
#include "run/evaluate.h"
#include "run/tensor.h"
#include <stdlib.h>

static eg_status check_graph(const eg_plan *plan, eg_expr x, const char *call, const char *name)
{
    if (!plan)
        return FAIL(EG_INVALID_ARGUMENT, "%s: plan is NULL", call);
    TRY(expr_check(untagged(x), call, name));
    if (x.graph_ != plan->graph)
        return FAIL(EG_INVALID_ARGUMENT, "%s: %s is not in the plan's graph", call, name);
    return EG_OK;
}

static eg_status check_own(const eg_plan *plan, eg_expr x, eg_type type, const char *call,
                           const char *name)
{
    if (plan)
        TRY(type_check(x, type, call, name));
    return check_graph(plan, x, call, name);
}

static eg_status find_input(eg_plan *plan, eg_expr x, struct plan_input **input)
{
    *input = plan->inputs.count == 0 ? NULL
                                     : bsearch(&x.node_, plan->inputs.items, plan->inputs.count,
                                               sizeof **input, compare_nodes);
    if (!*input)
        return FAIL(EG_INVALID_ARGUMENT, "input did not come from eg_plan_input%s",
                    node_of(x)->holds_indices ? "_indices" : "");
    return EG_OK;
}

static void mark_as_set(eg_plan *plan, struct plan_input *input)
{
    plan->unset_inputs -= !input->is_set;
    input->is_set = true;
}

static eg_status set_input(eg_plan *plan, eg_expr x, const void *data, eg_type type, size_t count)
{
    struct plan_input *input;
    TRY(find_input(plan, x, &input));
    TRY(shape_check_array(expr_shape(x), "data", data, count));
    TRY(transfer_to(plan_device(plan), operand_at(node_of(x)->value->memory), data, type,
                    (int64_t)count));
    mark_as_set(plan, input);
    return EG_OK;
}

static eg_status checked_set(const char *call, eg_plan *plan, eg_expr input, const void *data,
                             eg_type type, size_t count)
{
    TRY(check_own(plan, input, type, call, "input"));
    const eg_status status = set_input(plan, input, data, type, count);
    return status == EG_OK ? EG_OK : FAIL_IN(status, "%s", call);
}

eg_status eg_plan_set(eg_plan *plan, eg_expr input, const float *data, size_t count)
{
    return checked_set("plan_set", plan, input, data, EG_FLOAT32, count);
}

eg_status eg_plan_set_indices(eg_plan *plan, eg_expr input, const int32_t *data, size_t count)
{
    return checked_set("plan_set_indices", plan, input, data, EG_INT32, count);
}

/* Copies `count` elements or words on the device, and widens narrow ones. */
static eg_status copy_on_device(eg_device *device, struct buffer *from, void *to, int64_t count)
{
    if (count == 0)
        return EG_OK;
    struct stream stream = {.device = device};
    float_mode callers = float_mode_enter();
    const eg_status status =
        lower_widened_copy(&stream, &(struct view){from, .type = device->traits.type}, to, count);
    float_mode_leave(&callers);
    stream_end(&stream);
    return status;
}

static eg_status copy_tensor(eg_tensor *tensor, void *to, int64_t count)
{
    if (tensor_is_dense(tensor))
        return copy_on_device(tensor->device, tensor->buffer, to, count);
    eg_graph *graph;
    TRY(eg_graph_new(tensor->device, &graph));
    const eg_expr x = untagged(eg_use_tensor(graph, tensor));
    eg_status status = eg_expr_status(x);
    if (status == EG_OK)
        status = evaluate_and_keep(&x, 1);
    if (status == EG_OK)
        status = copy_on_device(tensor->device, node_of(x)->value, to, count);
    eg_graph_free(graph);
    return status;
}

static eg_status set_tensor(eg_plan *plan, eg_expr x, eg_tensor *tensor)
{
    struct plan_input *input;
    TRY(find_input(plan, x, &input));
    if (!tensor)
        return FAIL(EG_INVALID_ARGUMENT, "tensor is NULL");
    if (tensor->device != plan_device(plan))
        return FAIL(EG_INVALID_ARGUMENT,
                    "the tensor lives on one device (%s), and the plan on another (%s)",
                    tensor->device->name, plan_device(plan)->name);
    if (tensor->integers != integer_type_of(x) || !eg_shape_equal(tensor->shape, *expr_shape(x)))
        return FAIL(EG_INVALID_ARGUMENT, "the tensor is %s %s, but the input is %s %s",
                    type_traits[eg_tensor_type(tensor)].name, SHAPE_TEXT(&tensor->shape),
                    type_traits[eg_type_of(x)].name, SHAPE_TEXT(expr_shape(x)));
    const struct node *stored = &plan->graph->nodes.items[input->stored];
    TRY(copy_tensor(tensor, stored->value->memory, node_count(plan->graph, stored)));
    mark_as_set(plan, input);
    return EG_OK;
}

eg_status eg_plan_set_tensor(eg_plan *plan, eg_expr input, eg_tensor *tensor)
{
    TRY(check_graph(plan, input, "plan_set_tensor", "input"));
    const eg_status status = set_tensor(plan, input, tensor);
    return status == EG_OK ? EG_OK : FAIL_IN(status, "plan_set_tensor");
}

static eg_status find_output(eg_plan *plan, eg_expr x, struct plan_output **output)
{
    *output = plan->is_recorded ? bsearch(&x.node_, plan->outputs.items, plan->outputs.count,
                                          sizeof **output, compare_nodes)
                                : NULL;
    return *output ? EG_OK
                   : FAIL(EG_INVALID_ARGUMENT, "the expression was not recorded as an output");
}

static eg_status check_results(eg_plan *plan)
{
    TRY(plan_report(plan));
    if (!plan->has_results)
        return FAIL(EG_INVALID_ARGUMENT, "the plan has not run, or its last run failed");
    return EG_OK;
}

static eg_status read_output(eg_plan *plan, eg_expr x, void *out, eg_type type, size_t count)
{
    struct plan_output *output;
    TRY(find_output(plan, x, &output));
    TRY(check_output(expr_shape(x), out, count, type_size(type)));
    TRY(check_results(plan));
    return transfer_from(plan_device(plan),
                         operand_at(plan->program.results.items[output->result].memory), out, type,
                         (int64_t)count);
}

static eg_status checked_read(const char *call, eg_plan *plan, eg_expr output, void *out,
                              eg_type type, size_t count)
{
    TRY(check_own(plan, output, type, call, "output"));
    const eg_status status = read_output(plan, output, out, type, count);
    return status == EG_OK ? EG_OK : FAIL_IN(status, "%s", call);
}

eg_status eg_plan_read(eg_plan *plan, eg_expr output, float *out, size_t count)
{
    return checked_read("plan_read", plan, output, out, EG_FLOAT32, count);
}

eg_status eg_plan_read_indices(eg_plan *plan, eg_expr output, int32_t *out, size_t count)
{
    return checked_read("plan_read_indices", plan, output, out, EG_INT32, count);
}

/* Returns a hold on an output's value, which has `count` elements or words. Changing the commands
 * takes longer than copying a small one, and a large one is copied only the first time. */
static eg_status hold_result(struct program *program, size_t number, int64_t count,
                             struct buffer **held)
{
    enum { LEAST_MOVED = 1 << 14 };
    const struct result *result = &program->results.items[number];
    const bool moves = count >= LEAST_MOVED;
    *held = result->buffer;
    if (!*held) {
        TRY(buffer_acquire(&(struct stream){.device = program->device},
                           moves ? result->room : count, held));
        const eg_status status = copy_on_device(
            program->device, &(struct buffer){.memory = result->memory}, (*held)->memory, count);
        if (status != EG_OK)
            pool_release(program->device, *held);
        if (status != EG_OK || !moves)
            return status;
    }
    program_lend(program, number, buffer_share(*held));
    return EG_OK;
}

static eg_status read_tensor(eg_plan *plan, eg_expr x, eg_tensor **tensor)
{
    struct plan_output *output;
    TRY(find_output(plan, x, &output));
    TRY(check_results(plan));
    struct buffer *held;
    TRY(hold_result(&plan->program, output->result, count_of(plan->graph, output->stored), &held));
    const struct tensor_layout layout = dense_layout(expr_shape(x));
    TRY(tensor_adopt(plan_device(plan), expr_shape(x), integer_type_of(x), held, &layout, tensor));
    bound_tensor(*tensor, x);
    return EG_OK;
}

eg_status eg_plan_read_tensor(eg_plan *plan, eg_expr output, eg_tensor **tensor)
{
    static const char call[] = "plan_read_tensor";
    if (!tensor)
        return FAIL(EG_INVALID_ARGUMENT, "%s: tensor is NULL", call);
    *tensor = NULL;
    TRY(check_graph(plan, output, call, "output"));
    const eg_status status = read_tensor(plan, output, tensor);
    return status == EG_OK ? EG_OK : FAIL_IN(status, "%s", call);
}
