/* The types of integer tensors, and their ranges, which mostly prove indices safe before they are
 * computed. */
#include "graph/indices.h"
#include "graph/values.h"
#include "lower/move.h"

#include <inttypes.h>

static const struct index_range empty_range = {INT32_MAX, INT32_MIN, true};

eg_status indices_check(eg_expr x, const char *call, const char *name)
{
    TRY(expr_check(untagged(x), call, name));
    if (!node_of(x)->holds_indices)
        return FAIL(EG_INVALID_ARGUMENT,
                    "%s: %s holds numbers, where indices are needed; see eg_input_indices", call,
                    name);
    return EG_OK;
}

struct index_range range_of(const int32_t *indices, int64_t count)
{
    struct index_range range = empty_range;
    for (int64_t i = 0; i < count; i++) {
        range.lowest = indices[i] < range.lowest ? indices[i] : range.lowest;
        range.highest = indices[i] > range.highest ? indices[i] : range.highest;
    }
    return range;
}

eg_status range_check(struct index_range range, int64_t size)
{
    if (range.lowest < 0 || range.highest >= size)
        return FAIL(EG_INVALID_ARGUMENT, "index %" PRId32 " is out of range for size %" PRId64,
                    range.lowest < 0 ? range.lowest : range.highest, size);
    return EG_OK;
}

eg_status type_check(eg_expr x, eg_type type, const char *call, const char *name)
{
    if (!is_integer(type))
        return expr_check(x, call, name);
    TRY(indices_check(x, call, name));
    if (integer_type_of(x) != type)
        return FAIL(EG_INVALID_ARGUMENT, "%s: %s holds %s, where %s is needed; see eg_cast", call,
                    name, type_traits[integer_type_of(x)].name, type_traits[type].name);
    return EG_OK;
}

struct index_range range_of_type(eg_type type)
{
    if (type_size(type) >= sizeof(int32_t))
        return ANY_INDEX;
    const int32_t values = type == EG_BOOL ? 2 : 1 << 8 * type_size(type);
    const int32_t lowest = is_unsigned(type) ? 0 : -values / 2;
    return (struct index_range){lowest, lowest + values - 1, false};
}

static eg_expr add_with_traits(eg_graph *graph, const eg_shape *shape, struct integer_traits traits,
                               const struct node *node)
{
    uint32_t index;
    if (shape_count(shape) == 0)
        traits.range = empty_range;
    eg_status status = graph_find_shape(graph, shape, &traits, &index);
    if (status != EG_OK)
        return error_expr(FAIL_IN(status, "%s", node->op->name));
    eg_expr added = graph_append(graph, index, node);
    if (expr_is_live(added))
        node_of(added)->holds_indices = true;
    return added;
}

eg_expr graph_add_integers(eg_graph *graph, const eg_shape *shape, eg_type type,
                           struct index_range range, const struct node *node)
{
    return add_with_traits(graph, shape, (struct integer_traits){range, (uint8_t)type, false},
                           node);
}

eg_expr graph_add_indices(eg_graph *graph, const eg_shape *shape, struct index_range range,
                          const struct node *node)
{
    return graph_add_integers(graph, shape, EG_INT32, range, node);
}

/* Every node has a value, and a pair's is its low words. */
static eg_status lower_pair_node(eg_graph *graph, const struct node *node, void *out)
{
    const struct view low = node_view(graph, node_argument(graph, node, 0));
    return lower_copy(&graph->stream, &low, out, node_count(graph, node));
}

eg_expr graph_add_pair(eg_type type, eg_expr low, eg_expr high)
{
    static const struct op op = {"pair", 2, RUNS_ALONE, .lower = lower_pair_node};
    if (!low.graph_ || !high.graph_)
        return low.graph_ ? high : low;
    const eg_shape shape = *expr_shape(low);
    return add_with_traits(low.graph_, &shape,
                           (struct integer_traits){ANY_INDEX, (uint8_t)type, true},
                           &(struct node){.op = &op, .arguments = {low.node_, high.node_}});
}

static eg_expr move_pair(eg_expr x, eg_shape shape, struct node node)
{
    eg_expr words[2];
    for (int which = 0; which < 2; which++) {
        node.arguments[0] = node_of(x)->arguments[which];
        words[which] = graph_add_indices(x.graph_, &shape, ANY_INDEX, &node);
    }
    return graph_add_pair(integer_type_of(x), words[0], words[1]);
}

eg_expr graph_add_moved(eg_expr x, const eg_shape *shape, bool has_all, const struct node *node)
{
    if (!node_of(x)->holds_indices)
        return graph_add(x.graph_, shape, node);
    struct integer_traits traits = traits_of(x);
    traits.range.is_tight &= has_all;
    return traits.is_pair ? move_pair(x, *shape, *node)
                          : add_with_traits(x.graph_, shape, traits, node);
}
