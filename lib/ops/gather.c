/* Gather and scatter nodes, which share a file because each one's rule builds the other.
 *
 * A scatter adds any number of parts, so that many slices or lookups of one tensor cost its
 * gradient one dense array. Each part is an argument, followed by its indices if it has any. A word
 * of attributes for each argument says where its pattern is stored, or is INDEX_ARGUMENT. */
#include "ops/gather.h"

#include "lower/stored.h"
#include "ops/scatter_sum.h"
#include "ops/slice_sum.h"

enum { INDEX_ARGUMENT = -1 };

static struct operand operand_of(const eg_graph *graph, node_id id)
{
    return id == NO_NODE ? NO_OPERAND : node_operand(graph, &graph->nodes.items[id]);
}

static struct placement placement_of_gather(const eg_graph *graph, const struct node *node)
{
    return (struct placement){node_attributes(graph, node),
                              node->op->arity == 2 ? node->arguments[1] : NO_NODE};
}

struct placement placement_of_part(const eg_graph *graph, const struct node *node, int which)
{
    const int64_t *patterns = node_attributes(graph, node);
    bool has_indices = which + 1 < node_arity(node) && patterns[which + 1] == INDEX_ARGUMENT;
    return (struct placement){(const struct pattern *)(graph->attributes.items + patterns[which]),
                              has_indices ? argument_id(graph, node, which + 1) : NO_NODE};
}

/* Stores the pattern as the node's attributes, unless it already lies among the graph's. */
static eg_status keep_pattern(eg_graph *graph, const struct pattern *pattern, struct node *node)
{
    uintptr_t offset = (uintptr_t)pattern - (uintptr_t)graph->attributes.items;
    if (offset >= graph->attributes.count * sizeof(int64_t))
        return graph_add_attributes(graph, pattern, pattern_bytes(pattern), node);
    node->index = (uint32_t)(offset / sizeof(int64_t));
    return EG_OK;
}

eg_status lower_gather_node(eg_graph *graph, const struct node *node, void *out)
{
    struct placement placement = placement_of_gather(graph, node);
    const struct view whole = node_view(graph, node_argument(graph, node, 0));
    return lower_widened_gather(&graph->stream, placement.pattern, &whole,
                                operand_of(graph, placement.indices), out);
}

void stored_pattern(const eg_graph *graph, const struct node *node, struct pattern *pattern)
{
    const struct pattern *stored = node_attributes(graph, node);
    memcpy(pattern, stored, pattern_bytes(stored));
}

/* Gives `node` the pattern, with a slowest dimension before its own. */
static eg_status add_batched_pattern(eg_graph *graph, const struct pattern *pattern,
                                     struct pattern_dim slowest, struct node *node)
{
    struct pattern batched;
    batched.start = pattern->start;
    batched.per_index = pattern->per_index;
    batched.rank = pattern->rank + 1;
    batched.dims[0] = slowest;
    memcpy(batched.dims + 1, pattern->dims, (size_t)pattern->rank * sizeof slowest);
    return graph_add_attributes(graph, &batched, pattern_bytes(&batched), node);
}

eg_status batch_gather(eg_graph *graph, const struct batch_info *info, struct node *node)
{
    const struct placement placement = placement_of_gather(graph, node);
    const struct pattern_dim members = {
        info->count, info->is_shared[0] ? 0 : count_of(graph, node->arguments[0]),
        info->is_shared[1] ? 0 : count_of(graph, placement.indices)};
    return add_batched_pattern(graph, placement.pattern, members, node);
}

eg_expr gather(const struct op *op, eg_expr whole, struct placement placement,
               const eg_shape *shape, dim_set dims)
{
    struct node node = {.op = op, .arguments = {whole.node_, placement.indices}, .dims = dims};
    REQUIRE(op->name, keep_pattern(whole.graph_, placement.pattern, &node));
    return graph_add_moved(whole, shape, false, &node);
}

eg_expr gather_gradient(const struct backward_step *step)
{
    const eg_shape whole = *expr_shape(step->arguments[0]);
    return scatter(step->upstream, placement_of_gather(step->result.graph_, node_of(step->result)),
                   &whole);
}

static bool next_part(const eg_graph *graph, const struct node *node, struct scatter_part *part)
{
    while (part->next < node_arity(node)) {
        const node_id id = argument_id(graph, node, part->next);
        const struct placement placement = placement_of_part(graph, node, part->next);
        part->next += 1 + (placement.indices != NO_NODE);
        if (count_of(graph, id) == 0)
            continue;
        *part = (struct scatter_part){placement.pattern, operand_of(graph, id),
                                      operand_of(graph, placement.indices),
                                      count_of(graph, placement.indices), part->next};
        return true;
    }
    return false;
}

static eg_status lower_scatter_node(eg_graph *graph, const struct node *node, void *out)
{
    const struct scatter_list list = {node, next_part};
    bool is_done;
    TRY(try_lower_slice_sum(graph, &list, out, &is_done));
    return is_done ? EG_OK : lower_scatter_sum(graph, &list, out);
}

static eg_expr scatter_gradient(const struct backward_step *step)
{
    static const struct op ops[] = {SLICE_OP("gather", 0), GATHER_OP("gather", 0)};
    struct placement placement =
        placement_of_part(step->result.graph_, node_of(step->result), step->which);
    const eg_shape part = *expr_shape(step->arguments[0]);
    return gather(&ops[placement.indices != NO_NODE], step->upstream, placement, &part, 0);
}

eg_status begin_scatter(eg_graph *graph, size_t arity, struct node *node, node_id **arguments,
                        int64_t **patterns)
{
    *node = (struct node){.op = &scatter_op};
    TRY(graph_add_attributes(graph, NULL, arity * sizeof **patterns, node));
    *patterns = graph->attributes.items + node->index;
    return graph_add_list(graph, arity, node, arguments);
}

eg_expr scatter(eg_expr part, struct placement placement, const eg_shape *shape)
{
    struct node node;
    node_id *arguments;
    int64_t *patterns;
    REQUIRE("scatter", keep_pattern(part.graph_, placement.pattern, &node));
    const uint32_t pattern = node.index;
    const bool has_indices = placement.indices != NO_NODE;
    REQUIRE("scatter", begin_scatter(part.graph_, 1 + has_indices, &node, &arguments, &patterns));
    arguments[0] = part.node_;
    patterns[0] = pattern;
    if (has_indices) {
        arguments[1] = placement.indices;
        patterns[1] = INDEX_ARGUMENT;
    }
    return graph_add(part.graph_, shape, &node);
}

static eg_expr combine_scatters(eg_graph *graph, const node_id *terms, size_t count)
{
    size_t arity = 0;
    for (size_t i = 0; i < count; i++)
        arity += (size_t)node_arity(&graph->nodes.items[terms[i]]);
    struct node node;
    node_id *arguments;
    int64_t *patterns;
    REQUIRE("scatter", begin_scatter(graph, arity, &node, &arguments, &patterns));
    for (size_t i = 0; i < count; i++) {
        const struct node *term = &graph->nodes.items[terms[i]];
        for (int which = 0; which < node_arity(term); which++) {
            *arguments++ = argument_id(graph, term, which);
            *patterns++ = graph->attributes.items[term->index + (uint32_t)which];
        }
    }
    return graph_add_like(expr_at(graph, terms[0]), &node);
}

int arguments_of_part(const eg_graph *graph, const struct node *node, int which)
{
    return 1 + (placement_of_part(graph, node, which).indices != NO_NODE);
}

eg_status set_batched_part(eg_graph *graph, const struct node *node, uint32_t which,
                           int64_t pattern, struct pattern_dim slowest, bool has_indices)
{
    struct node holder = {.index = (uint32_t)pattern};
    if (slowest.size > 1)
        TRY(add_batched_pattern(graph, node_attributes(graph, &holder), slowest, &holder));
    graph->attributes.items[node->index + which] = holder.index;
    if (has_indices)
        graph->attributes.items[node->index + which + 1] = INDEX_ARGUMENT;
    return EG_OK;
}

static eg_status batch_scatter(eg_graph *graph, const struct batch_info *info, struct node *node)
{
    const struct node original = *node;
    TRY(graph_add_attributes(graph, NULL, (size_t)node_arity(node) * sizeof(int64_t), node));
    for (int which = 0; which < node_arity(node);
         which += arguments_of_part(graph, &original, which)) {
        const node_id indices = placement_of_part(graph, &original, which).indices;
        const struct pattern_dim members = {info->count, node_count(graph, node),
                                            count_of(graph, indices)};
        TRY(set_batched_part(graph, node, (uint32_t)which,
                             graph->attributes.items[original.index + (uint32_t)which], members,
                             indices != NO_NODE));
    }
    return EG_OK;
}

const struct op scatter_op = {"scatter_add",
                              VARIADIC,
                              MOVES_ELEMENTS | LISTS_ATTRIBUTES,
                              .lower = lower_scatter_node,
                              scatter_gradient,
                              combine_scatters,
                              batch_scatter};
