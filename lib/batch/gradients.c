/* The gradients of a batched pass, built without gradient nodes for each example.
 *
 * Groups are taken from the last to the first, and each op's own rule is applied to the group's
 * batched node. A member's contributions are then rows of the cotangents that rules have returned,
 * and batch/cotangents.c adds them up. */
#include "batch/cotangents.h"

#include "batch/lstm_pairs.h"
#include "batch/padding.h"
#include "ops/gather.h"
#include "ops/gradient_helpers.h"
#include "ops/movement.h"
#include "store/parameter.h"

/* Returns the operand to show to a rule. A rule would sum over the members for an operand that they
 * share, so that operand is broadcast to them. A gather needs no such thing, since its gradient is
 * only ever combined. */
static eg_expr target_of(const struct batcher *batcher, const struct member_group *group, int which)
{
    eg_graph *graph = batcher->graph;
    const struct node *node = node_at(batcher, group->batched);
    const struct node *own = node_argument(graph, node_at(batcher, group->members.nodes[0]), which);
    const eg_expr operand = expr_at(graph, argument_id(graph, node, which));
    if (group->members.count == 1 || node->op->flags & IS_GATHER ||
        node_count(graph, node_of(operand)) > node_count(graph, own))
        return operand;
    int ranks[MAX_OPERANDS + 1];
    align_ranks(graph, node_at(batcher, group->members.nodes[0]), ranks);
    const eg_shape shape =
        batched_shape(node_shape(graph, own), ranks[which], group->members.count);
    return broadcast_to(operand, &shape);
}

/* Returns a gate's value as a new node, and any other operand as it is. The gate's own gradient
 * reads its argument, so computing it again spares a fused kernel one of its few inputs. */
static eg_expr with_gate_again(const struct batcher *batcher, eg_expr operand)
{
    const struct node node = *node_of(operand);
    const bool is_gate = operand.node_ > batcher->table && node.op->flags & IS_MAP &&
                         (node.op->primitive == MAP_SIGMOID || node.op->primitive == MAP_TANH);
    return is_gate ? graph_add_like(operand, &node) : operand;
}

static eg_status apply_rule(struct batcher *batcher, const struct member_group *group, int which,
                            struct cotangent *cotangent)
{
    eg_graph *graph = batcher->graph;
    const eg_expr target = target_of(batcher, group, which);
    TRY(eg_expr_status(target));
    struct backward_step step = backward_step_of(graph, group->batched, which, group->gradient);
    step.arguments[step.op->arity == VARIADIC ? 0 : which] = target;
    if (batcher->saves_launches && step.op->flags & IS_MAP && step.op->primitive == MAP_MUL &&
        step.op->arity == 2) {
        step.arguments[!which] = with_gate_again(batcher, step.arguments[!which]);
        TRY(eg_expr_status(step.arguments[!which]));
    }
    const size_t first_new = graph->nodes.count;
    TRY(take_node_id(step.op->gradient(&step), &cotangent->start.source));

    const struct node *result = node_at(batcher, cotangent->start.source);
    cotangent->op = cotangent->start.source >= first_new && result->op->combine ? result->op : NULL;
    cotangent->has_rows = node_count(graph, result) == cotangent->step * group->members.count;
    /* Padding between the terms of a combined product would move the ends of its blocks. */
    cotangent->has_rows &= !(group->padded && cotangent->op && !(group->padded >> which & 1));
    return !cotangent->op || step.op->flags & IS_GATHER ||
                   (step.op->flags & IS_PRODUCT && step.op->arity == 2)
               ? EG_OK
               : fall_back(batcher, "a rule gave a term that only the graph can combine");
}

/* Whether the group is one concatenation of many equal parts, which interleave. Their gradients are
 * then better copied out together than as a slice each. */
static bool has_interleaved_parts(const struct batcher *batcher, const struct member_group *group)
{
    enum { MANY_PARTS = 8 };
    const eg_graph *graph = batcher->graph;
    const struct node *node = node_at(batcher, group->members.nodes[0]);
    const int64_t count = node_count(graph, node);
    bool has = node->op == &concat_op && !group->is_stack && group->members.count == 1 &&
               node_arity(node) >= MANY_PARTS && count > 0 && count <= MOST_STACKED;
    for (int which = 0; has && which < node_arity(node); which++)
        has = node_count(graph, node_argument(graph, node, which)) == count / node_arity(node);
    return has;
}

/* Puts the parts of such a group's gradient one after another, as a stack's are. */
static eg_status separate_parts(struct batcher *batcher, struct member_group *group)
{
    static const struct op op = {"gather", 1, MOVES_ELEMENTS, .lower = lower_gather_node};
    eg_graph *graph = batcher->graph;
    const struct node *node = node_at(batcher, group->members.nodes[0]);
    const int64_t parts = node_arity(node), count = node_count(graph, node);
    const int64_t rows = lines_along(node_shape(graph, node), node->dims).outer;
    const int64_t width = count / rows / parts;
    const struct pattern pattern = {
        .rank = 3, .dims = {{parts, width, 0}, {rows, parts * width, 0}, {width, 1, 0}}};
    struct node gathered = {.op = &op, .arguments = {group->gradient}};
    TRY(graph_add_attributes(graph, &pattern, pattern_bytes(&pattern), &gathered));
    group->is_stack = true;
    const eg_shape shape = EG_SHAPE(count);
    return add_batched_node(graph, &shape, &gathered, &group->gradient);
}

static eg_status pass_gradient_on(struct batcher *batcher, struct member_group *group)
{
    eg_graph *graph = batcher->graph;
    const node_id first = group->members.nodes[0];
    const uint32_t arity = signature_of(batcher, first)->arity;
    if (has_interleaved_parts(batcher, group))
        TRY(separate_parts(batcher, group));
    if (!group->is_stack) {
        TRY(ensure_batched_node(batcher, group));
        const eg_shape shape = *node_shape(graph, node_at(batcher, group->batched));
        TRY(take_node_id(reshape_to(expr_at(graph, group->gradient), &shape), &group->gradient));
    }
    if (group->padded)
        TRY(pad_gradient(batcher, group));
    group->cotangents = (uint32_t)batcher->cotangents.count;
    TRY(ARRAY_RESERVE(&batcher->cotangents, batcher->cotangents.count + arity));
    batcher->cotangents.count += arity;
    for (uint32_t which = arity; which-- > 0;) {
        const struct slot *operand = operand_slot(batcher, &batcher->slots.items[first], which);
        const int64_t count = graph->shapes.items[operand->shape].count;
        struct cotangent *cotangent = &batcher->cotangents.items[group->cotangents + which];
        *cotangent = (struct cotangent){.step = count, .combined = NO_NODE};
        if (group->is_stack) {
            cotangent->start = (struct location){group->gradient, (int32_t)(which * count)};
            cotangent->step = arity * count;
        } else if (operand->context & REQUIRES_GRAD &&
                   passes_gradient(node_at(batcher, first), (int)which)) {
            TRY(apply_rule(batcher, group, (int)which, cotangent));
        }
    }
    return EG_OK;
}

eg_status emit_gradients(struct batcher *batcher, node_id loss)
{
    batcher->cotangents.count = batcher->combined.count = 0;
    batcher->padded_gradient = NO_NODE;
    for (uint32_t number = (uint32_t)batcher->groups.count; number-- > 0;) {
        struct member_group *group = &batcher->groups.items[number];
        const eg_expr first = expr_at(batcher->graph, group->members.nodes[0]);
        bool has_single_use;
        TRY(sum_cotangents(batcher, group->members, &group->gradient, &has_single_use));
        if (first.node_ == loss) {
            TRY(take_node_id(fill_like(first, 1), &group->gradient));
            batcher->slots.items[loss].row = 0;
        }
        /* A transpose's rule rewrites a single contribution that is a product, and the result might
         * combine. A row of a cotangent hides that product. */
        eg_expr original;
        if (has_single_use && is_matrix_transpose(first, &original))
            return fall_back(batcher, "a transposed matrix has a single use");
        for (uint32_t i = 0; i < group->members.count; i++)
            batcher->slots.items[group->members.nodes[i]].group = number;
        if (group->gradient == NO_NODE)
            continue;
        if (has_paired_gradients(batcher, number))
            TRY(pass_paired_gradients(batcher, number--));
        else
            TRY(pass_gradient_on(batcher, group));
    }
    return EG_OK;
}

eg_status gradient_of_parameter(struct batcher *batcher, node_id parameter, node_id *gradient)
{
    const struct slot *slot = &batcher->slots.items[parameter];
    *gradient = NO_NODE;
    if (slot->pass != batcher->pass || !(slot->context & REQUIRES_GRAD))
        return EG_OK;
    bool has_single_use;
    TRY(sum_cotangents(batcher, (struct members){&parameter, 1}, gradient, &has_single_use));

    /* A table's gradient is sparse if it is a scatter of rows. Where a single user passes its own
     * gradient on, only gradient nodes can tell. */
    const eg_parameter *owner =
        batcher->graph->parameter_uses.items[node_at(batcher, parameter)->index].parameter;
    if (!owner->is_table || !has_single_use || batcher->incoming.items->cotangent == NO_ENTRY)
        return EG_OK;
    const node_id user = batcher->uses.items[batcher->incoming.items->use].user;
    return node_at(batcher, user)->op->flags & MOVES_ELEMENTS
               ? EG_OK
               : fall_back(batcher, "a table has a single use, which is no lookup");
}
