/* If, Loop and Scan. A branch is chosen, and a loop unrolled, as the model is applied. */
#include "onnx/builder.h"

#include "onnx/types.h"

#include <stdlib.h>

/* A subgraph that runs many times. Its inputs and outputs start with `skipped` of the loop's own,
 * and go on with the state, which each iteration passes to the next. */
struct loop {
    struct call *call;
    const struct body *body;
    size_t skipped_inputs, skipped_outputs, state_count, stack_count;
    struct value *state;
    ARRAY(eg_expr) rows; /* of the further outputs, which are stacked: by iteration, then output */
    size_t iterations;
};

static const struct body *find_body(struct call *call, const char *name)
{
    const struct attribute *attribute = find_attribute(call->node->attributes, name);
    if (!attribute || !attribute->body)
        (void)refuse(call, "it has no graph %s", name);
    return attribute ? attribute->body : NULL;
}

static eg_expr import_if(struct call *call)
{
    (void)input_type(call, 0);
    const struct body *body =
        find_body(call, integer_input(call, 0, 0) ? "then_branch" : "else_branch");
    if (!body || has_failed(call))
        return (eg_expr){0};
    if (body->inputs.count != 0 || body->outputs.count != call->output_count)
        return refuse(call, "its branch has inputs, or another number of outputs");
    if (run_body(call->builder, body))
        for (size_t i = 0; i < call->output_count; i++)
            set_output_value(call, i, *value_at(call->builder, body->outputs.items[i]));
    return (eg_expr){0};
}

static bool begin_loop(struct loop *loop, size_t first_state)
{
    struct call *call = loop->call;
    const struct body *body = loop->body = find_body(call, "body");
    if (!body || !(loop->state = scratch(call, (int64_t)loop->state_count, sizeof *loop->state)))
        return false;
    if (body->inputs.count != call->input_count || call->output_count < loop->state_count ||
        body->outputs.count != loop->skipped_outputs + call->output_count) {
        (void)refuse(call, "its body has other numbers of inputs or outputs than it has");
        return false;
    }
    loop->stack_count = call->output_count - loop->state_count;
    for (size_t i = 0; i < loop->state_count; i++)
        loop->state[i] = *any_input_value(call, first_state + i);
    return !has_failed(call);
}

static void set_body_input(struct loop *loop, size_t number, struct value value)
{
    if (succeeded(loop->call, eg_expr_status(value.expr)))
        loop->call->builder->values[loop->body->inputs.items[number]] = value;
}

static struct value *body_output(const struct loop *loop, size_t number)
{
    return value_at(loop->call->builder, loop->body->outputs.items[number]);
}

static bool iterate(struct loop *loop)
{
    struct call *call = loop->call;
    for (size_t i = 0; i < loop->state_count; i++)
        set_body_input(loop, loop->skipped_inputs + i, loop->state[i]);
    if (!take_steps(call, 1 + (int64_t)call->output_count) || !run_body(call->builder, loop->body))
        return false;
    for (size_t i = 0; i < call->output_count; i++) {
        struct value *output = body_output(loop, loop->skipped_outputs + i);
        if (i < loop->state_count)
            loop->state[i] = *output;
        else
            (void)succeeded(call, ARRAY_APPEND(&loop->rows, value_expr(call, output)));
    }
    loop->iterations++;
    return !has_failed(call);
}

/* After no iterations, only the body's declaration can give a stack's type and shape. */
static eg_expr empty_stack(const struct loop *loop, size_t number, int64_t axis)
{
    struct call *call = loop->call;
    const Onnx__TypeProto__Tensor *row = declared_tensor(loop->body->proto->output[number]);
    const size_t rank = row && row->shape ? row->shape->n_dim : 0;
    const size_t stacked = (size_t)checked_axis(call, axis, (int)rank + 1);
    int64_t sizes[EG_MAX_RANK + 1] = {0};
    for (size_t i = 0; i < rank; i++)
        sizes[i + (i >= stacked)] =
            declared_size(row->shape, i) < 0 ? 0 : declared_size(row->shape, i);
    const eg_type type = row && row->elem_type ? type_of_number(row->elem_type) : EG_FLOAT32;
    call->float_type = eg_type_is_integer(type) ? EG_FLOAT32 : type;
    return eg_input_typed(call->graph, checked_shape(call, (struct integers){sizes, rank + 1}),
                          type, sizes);
}

static eg_expr stack(const struct loop *loop, size_t which, int64_t axis, bool is_reversed)
{
    struct call *call = loop->call;
    const size_t number = loop->skipped_outputs + loop->state_count + which;
    if (!loop->rows.items)
        return empty_stack(loop, number, axis);
    eg_expr *rows = scratch(call, (int64_t)loop->iterations, sizeof *rows);
    if (!rows)
        return (eg_expr){0};
    for (size_t i = 0; i < loop->iterations; i++)
        rows[is_reversed ? loop->iterations - 1 - i : i] =
            loop->rows.items[i * loop->stack_count + which];
    call->float_type = body_output(loop, number)->type;
    return eg_stack(rows, loop->iterations, checked_axis(call, axis, rank_of(rows[0]) + 1));
}

static int64_t entry_or_zero(struct integers list, size_t number)
{
    return number < list.count ? list.items[number] : 0;
}

static eg_expr end_loop(struct loop *loop, struct integers axes, struct integers directions)
{
    struct call *call = loop->call;
    for (size_t i = 0; i < loop->state_count; i++)
        set_output_value(call, i, loop->state[i]);
    for (size_t i = 0; i < loop->stack_count && !has_failed(call); i++)
        set_output(call, loop->state_count + i,
                   stack(loop, i, entry_or_zero(axes, i), entry_or_zero(directions, i)));
    free(loop->rows.items);
    return (eg_expr){0};
}

static struct value host_scalar(const struct builder *builder, eg_type type, int64_t value)
{
    return plain_value(builder, eg_constant_integer(builder->host, EG_SCALAR, type, value), type);
}

/* Reading the condition has computed and kept the new state, so the old one can go. */
static void release_old_state(const struct loop *loop)
{
    const struct value *values = loop->call->builder->values;
    for (size_t i = 0; loop->iterations > 1 && i < loop->state_count; i++) {
        const struct value *old = &values[loop->body->inputs.items[loop->skipped_inputs + i]];
        if (!old->is_constant && memcmp(&old->stored, &loop->state[i].stored, sizeof(eg_expr)) != 0)
            (void)succeeded(loop->call, eg_release(&old->stored, 1));
    }
}

static bool goes_on(struct loop *loop, const struct value *condition)
{
    struct builder *builder = loop->call->builder;
    const struct scratch *top = builder->scratch;
    const struct integers flag = read_integers(loop->call, condition->expr);
    if (flag.count != 1)
        (void)refuse(loop->call, "its condition must hold one element");
    const bool is_true = flag.count == 1 && flag.items[0];
    release_scratch(builder, top);
    if (!condition->is_constant)
        release_old_state(loop);
    return is_true;
}

/* Whether the body gives the same condition in every iteration, as in PyTorch's `for` loops. */
static bool has_steady_condition(const struct loop *loop)
{
    const struct body *body = loop->body;
    const struct definition *values = loop->call->builder->onnx->values.items;
    value_id id = body->outputs.items[0];
    const struct node *node = values[id].producer;
    if (is_op(node, "Cast"))
        id = node->inputs.items[0];
    return id == body->inputs.items[1] || values[id].owner != body ||
           (values[id].weight && !values[id].is_input);
}

/* Refuses at once a loop that would reach the limit, with its memory, only after seconds. */
static bool has_room_for_iterations(const struct loop *loop, int64_t count)
{
    const size_t each = 1 + loop->call->output_count + loop->body->nodes.count;
    int64_t steps;
    return count <= 0 ||
           has_room_for_steps(loop->call,
                              __builtin_mul_overflow(count, each, &steps) ? INT64_MAX : steps);
}

/* Without a condition among the inputs, the body's own is ignored. */
static eg_expr import_loop(struct call *call)
{
    if (call->input_count < 2)
        return refuse(call, "it needs inputs for a count and a condition, even if they are empty");
    struct builder *builder = call->builder;
    struct loop loop = {call, .skipped_inputs = 2, .skipped_outputs = 1,
                        .state_count = call->input_count - 2};
    const int64_t count = integer_input(call, 0, INT64_MAX);
    const bool has_condition = has_input(call, 1);
    if (!begin_loop(&loop, 2) || !(has_condition || has_room_for_iterations(&loop, count)))
        return (eg_expr){0};
    struct value condition =
        has_condition ? *input_value(call, 1) : host_scalar(builder, EG_BOOL, true);
    for (int64_t i = 0; i < count && (!has_condition || goes_on(&loop, &condition)); i++) {
        if (i == 1 && has_steady_condition(&loop) && !has_room_for_iterations(&loop, count - 1))
            break;
        set_body_input(&loop, 0, host_scalar(builder, EG_INT64, i));
        set_body_input(&loop, 1, condition);
        if (!iterate(&loop))
            break;
        condition = *body_output(&loop, 0);
    }
    return end_loop(&loop, (struct integers){0}, (struct integers){0});
}

static eg_expr import_scan(struct call *call)
{
    const int64_t scanned = integer_attribute(call, "num_scan_inputs", 0);
    if (scanned < 1 || (uint64_t)scanned > call->input_count)
        return refuse(call, "it cannot scan %" PRId64 " of its inputs", scanned);
    const struct integers axes = integers_attribute(call, "scan_input_axes"),
                          directions = integers_attribute(call, "scan_input_directions");
    struct loop loop = {call, .state_count = call->input_count - (size_t)scanned};
    int *scanned_axes = scratch(call, scanned, sizeof *scanned_axes);
    int64_t length = 0;
    for (size_t i = 0; scanned_axes && i < (size_t)scanned; i++) {
        const eg_shape shape = input_shape(call, loop.state_count + i);
        scanned_axes[i] = checked_axis(call, entry_or_zero(axes, i), shape.rank);
        if (i > 0 && shape.sizes[scanned_axes[i]] != length)
            return refuse(call, "the inputs that it scans have different lengths");
        length = shape.sizes[scanned_axes[i]];
    }
    if (!scanned_axes || !begin_loop(&loop, 0) || !has_room_for_iterations(&loop, length))
        return (eg_expr){0};
    for (int64_t row = 0; row < length && take_steps(call, scanned); row++) {
        for (size_t i = 0; i < (size_t)scanned; i++) {
            const struct value *whole = input_value(call, loop.state_count + i);
            const eg_expr part = slice_at(whole->expr, scanned_axes[i],
                                          entry_or_zero(directions, i) ? length - 1 - row : row);
            set_body_input(&loop, loop.state_count + i,
                           plain_value(call->builder, part, whole->type));
        }
        (void)iterate(&loop);
    }
    return end_loop(&loop, integers_attribute(call, "scan_output_axes"),
                    integers_attribute(call, "scan_output_directions"));
}

const struct importer control_importers[] = {
    {"If", 1, import_if, "then_branch else_branch", NEVER_FOLDED, .fixed_inputs = INPUT(0)},
    {"Loop", 1, import_loop, "body", NEVER_FOLDED, .fixed_inputs = INPUT(0) | INPUT(1)},
    {"Scan", 9, import_scan,
     "body num_scan_inputs scan_input_axes scan_input_directions scan_output_axes "
     "scan_output_directions",
     .flags = NEVER_FOLDED},
    {0},
};
