/* A node's call: its failures and its scratch memory. */
#include "onnx/builder.h"

#include <stdalign.h>
#include <stdlib.h>

struct scratch {
    struct scratch *below;
    alignas(max_align_t) char bytes[];
};

enum { MAX_SCRATCH_BYTES = 1 << 30 };

struct call call_of(struct builder *builder, const struct node *node, eg_graph *graph)
{
    return (struct call){graph,          node->opset, node->inputs.count, node->outputs.count,
                         node->importer, EG_FLOAT32,  .builder = builder, .node = node};
}

bool builder_check(struct builder *builder, eg_status status)
{
    if (status != EG_OK && builder->status == EG_OK) {
        builder->status = status;
        message_set(&builder->cause, "%s", eg_last_error());
    }
    return status == EG_OK;
}

bool succeeded(struct call *call, eg_status status)
{
    return builder_check(call->builder, status);
}

eg_expr refuse(struct call *call, const char *format, ...)
{
    struct builder *builder = call->builder;
    if (builder->status == EG_OK) {
        va_list arguments;
        va_start(arguments, format);
        (void)vsnprintf(builder->cause.text, sizeof builder->cause.text, format, arguments);
        va_end(arguments);
        builder->status = EG_INVALID_ARGUMENT;
    }
    return (eg_expr){0};
}

bool has_failed(const struct call *call)
{
    return call->builder->status != EG_OK;
}

void *scratch(struct call *call, int64_t count, size_t item_size)
{
    if ((uint64_t)count > MAX_SCRATCH_BYTES / item_size) {
        (void)refuse(call, "it needs a list of %" PRId64 " items, which is too long", count);
        return NULL;
    }
    struct scratch *top = allocate_zeroed(1, sizeof *top + (size_t)count * item_size);
    if (!top) {
        (void)succeeded(call, EG_OUT_OF_MEMORY);
        return NULL;
    }
    top->below = call->builder->scratch;
    call->builder->scratch = top;
    return top->bytes;
}

void release_scratch(struct builder *builder, const struct scratch *top)
{
    while (builder->scratch != top) {
        struct scratch *below = builder->scratch->below;
        free(builder->scratch);
        builder->scratch = below;
    }
}

eg_random *call_random(struct call *call)
{
    struct builder *builder = call->builder;
    return builder->options.random ? builder->options.random : &builder->default_random;
}

bool has_input(const struct call *call, size_t number)
{
    return number < call->input_count && call->node->inputs.items[number] != NO_VALUE;
}

bool wants_output(const struct call *call, size_t number)
{
    return number < call->output_count && call->node->outputs.items[number] != NO_VALUE;
}

bool producer(const struct call *call, size_t number, const char *op, struct call *source)
{
    if (!has_input(call, number))
        return false;
    const value_id id = call->node->inputs.items[number];
    const struct node *node = call->builder->onnx->values.items[id].producer;
    if (!node || node->outputs.items[0] != id || (op && !is_op(node, op)))
        return false;
    *source = call_of(call->builder, node, call->graph);
    return true;
}

bool is_same_input(const struct call *a, size_t a_number, const struct call *b, size_t b_number)
{
    return has_input(a, a_number) && has_input(b, b_number) &&
           a->node->inputs.items[a_number] == b->node->inputs.items[b_number];
}
