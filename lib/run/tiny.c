/* Tiny nodes. This loop is most of the time of a graph of small vectors. */
#include "run/tiny.h"
#include "graph/values.h"

/* Up to this many elements, planning takes longer than the work that fusion would save. */
enum { TINY = 1024 };

bool can_compute_tiny(const eg_graph *graph)
{
    const eg_device *device = graph->stream.device;
    return device->traits.map_loops && device->fusion != FUSE_ALWAYS && !device->is_profiled &&
           !graph->watches_nan && !graph->stream.is_guarded && !graph->stream.recording;
}

bool is_tiny(const eg_graph *graph, const struct node *node)
{
    return (node->op->flags & (IS_MAP | IS_VIEW)) == IS_MAP && node_count(graph, node) <= TINY;
}

__attribute__((noinline)) static const float *
other_elements(const eg_graph *graph, const struct node *argument, uint32_t shape)
{
    if (argument->group || node_is_narrow(argument) ||
        !is_contiguous(node_strides(graph, argument)) ||
        node_count(graph, argument) != graph->shapes.items[shape].count)
        return NULL;
    return operand_address(node_operand(graph, argument), sizeof(float));
}

/* The elements of an argument, or NULL unless they are there, contiguous and as many as the
 * shape's. */
static inline const float *elements_of(const eg_graph *graph, const struct node *argument,
                                       uint32_t shape)
{
    if (__builtin_expect(argument->shape == shape && !argument->group && !argument->is_view, 1))
        return argument->value->memory;
    return other_elements(graph, argument, shape);
}

/* Out of line, so that the loop has the registers to itself. */
__attribute__((noinline)) size_t compute_tiny(eg_graph *graph, size_t left)
{
    struct stream *stream = &graph->stream;
    map_loop *const *loops = stream->device->traits.map_loops;
    struct node *nodes = graph->nodes.items;
    const node_id *visited = graph->visited.items;
    const size_t left_before = left;

    /* Neighbours mostly share a shape. */
    uint32_t shape = UINT32_MAX;
    int64_t count = 0;
    uint8_t size_class = 0;
    for (; left > 0; left--) {
        struct node *node = &nodes[visited[left - 1]];
        const struct op *op = node->op;
        if ((op->flags & (IS_MAP | IS_VIEW)) != IS_MAP)
            break;
        if (node->shape != shape) {
            shape = node->shape;
            count = node_count(graph, node);
            if (count == 0 || count > TINY)
                break;
            size_class = size_class_of((size_t)count * sizeof(float));
        }
        struct node *a = op->arity > 0 ? &nodes[node->arguments[0]] : NULL;
        struct node *b = op->arity > 1 ? &nodes[node->arguments[1]] : NULL;
        const float *first = NULL, *second = NULL;
        if ((a && !(first = elements_of(graph, a, shape))) ||
            (b && !(second = elements_of(graph, b, shape))))
            break;
        if (!node->value && a && can_overwrite(a, 1)) {
            node->value = a->value;
            a->value = NULL;
            a->pending_uses = 0;
            a = NULL;
        }
        if (!node->value && !(node->value = buffer_reuse(stream, size_class)) &&
            buffer_acquire(stream, count, &node->value) != EG_OK)
            break;

        if (op->flags & CONSTANT_FIRST)
            loops[op->primitive](NULL, first, node->constant, node->value->memory, count);
        else
            loops[op->primitive](first, second, node->constant, node->value->memory, count);
        count_computation(node);
        if (a)
            end_use(graph, a);
        if (b)
            end_use(graph, b);
    }
    if (left < left_before)
        atomic_fetch_add_explicit(&stream->device->commands, left_before - left,
                                  memory_order_relaxed);
    return left;
}
