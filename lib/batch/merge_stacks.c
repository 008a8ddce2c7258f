/* Merges neighbouring stacks into one, of which each becomes a view. The operands of a loop's round
 * then take one launch together.
 *
 * This runs last, when it is known which stacks are needed. A stack joins those before it if its
 * sources precede them all, and the node that was left free before the first computes them. */
#include "batch/batcher.h"

/* Merged stacks live as long as the longest-lived of them, so they stay small. */
enum { MOST_MERGED = 1 << 22 };

/* Stacks whose rows wait in `batcher->locations`: the needed ones from `first` up to `end`. */
struct merger {
    const struct stack *first, *end;
    size_t count;
};

static bool *need_of(const struct batcher *batcher, node_id id)
{
    return &batcher->is_needed.items[id - batcher->table];
}

static void mark_needed(const struct batcher *batcher, node_id id)
{
    if (id > batcher->table)
        *need_of(batcher, id) = true;
}

static eg_status find_needed(struct batcher *batcher)
{
    const eg_graph *graph = batcher->graph;
    const size_t count = graph->nodes.count - batcher->table;
    TRY(ARRAY_RESERVE(&batcher->is_needed, count));
    memset(batcher->is_needed.items, 0, count * sizeof(bool));
    for (size_t i = 0; i < batcher->requests.count; i++)
        mark_needed(batcher, batcher->requests.items[i].node);
    for (node_id id = (node_id)graph->nodes.count; --id > batcher->table;) {
        const struct node *node = node_at(batcher, id);
        for (int which = 0; *need_of(batcher, id) && which < node_operands(node); which++)
            mark_needed(batcher, argument_id(graph, node, which));
    }
    return EG_OK;
}

static bool can_join(const struct batcher *batcher, const struct stack *first,
                     const struct stack *next)
{
    const struct node *node = node_at(batcher, next->node);
    bool can = next->length == first->length &&
               node->holds_indices == node_at(batcher, first->node)->holds_indices &&
               (int64_t)(batcher->locations.count + next->rows) * next->length <= MOST_MERGED;
    for (int which = 0; can && which < node_arity(node); which++)
        can = argument_id(batcher->graph, node, which) < first->node;
    return can;
}

/* Gives a batched node another op, and keeps its shape. */
static void replace_node(struct batcher *batcher, node_id id, const struct node *with)
{
    struct node *node = node_at(batcher, id);
    node->op = with->op;
    node->index = with->index;
    memcpy(node->arguments, with->arguments, sizeof node->arguments);
}

static eg_status finish_stacks(struct batcher *batcher, struct merger merger)
{
    const node_id whole = merger.first->node - (merger.count > 1);
    struct node node = {0};
    TRY(describe_stack(batcher, merger.first->length, &node));
    replace_node(batcher, whole, &node);
    if (merger.count == 1)
        return EG_OK;

    const eg_shape shape = EG_SHAPE(batcher->locations.count, merger.first->length);
    TRY(graph_find_shape(batcher->graph, &shape, NULL, &node_at(batcher, whole)->shape));
    int64_t start = 0;
    for (const struct stack *stack = merger.first; stack < merger.end; stack++) {
        if (!stack->is_waiting || !*need_of(batcher, stack->node))
            continue;
        const int64_t count = stack->rows * stack->length;
        TRY(describe_range(batcher, (struct location){whole, (int32_t)start}, count, &node));
        replace_node(batcher, stack->node, &node);
        start += count;
    }
    return EG_OK;
}

eg_status merge_stacks(struct batcher *batcher)
{
    TRY(find_needed(batcher));
    struct merger merger = {0};
    for (size_t i = 0; i < batcher->stacks.count; i++) {
        const struct stack *stack = &batcher->stacks.items[i];
        if (!stack->is_waiting || !*need_of(batcher, stack->node))
            continue;
        if (merger.count == 0 || !can_join(batcher, merger.first, stack)) {
            if (merger.count > 0)
                TRY(finish_stacks(batcher, merger));
            merger = (struct merger){.first = stack};
            batcher->locations.count = 0;
        }
        TRY(ARRAY_RESERVE(&batcher->locations, batcher->locations.count + stack->rows));
        memcpy(batcher->locations.items + batcher->locations.count,
               batcher->stacked.items + stack->start, stack->rows * sizeof(struct location));
        batcher->locations.count += stack->rows;
        merger.end = stack + 1;
        merger.count++;
    }
    return merger.count > 0 ? finish_stacks(batcher, merger) : EG_OK;
}
