/* Adds a stand-in for each batch: the same op, on tensors whose batch counts the members. Their own
 * batch becomes the first axis. A node that is better left alone gets a stand-in to itself. */
#include "batch/batcher.h"
#include "ops/product.h"

enum {
    LONGEST_LIST = 8,
    /* Copying an operand of more elements than this takes longer than a command saves. A product
     * gains more than a command's time. */
    MOST_COPIED_ON_HOST = 1 << 12,
    MOST_COPIED_ON_DEVICE = 1 << 16,
    GAIN_OF_PRODUCTS = 16
};

static struct node *node_at(const struct batcher *batcher, node_id id)
{
    return &batcher->graph->nodes.items[id];
}

/* Tells each member where its value is. */
static void settle(const struct batcher *batcher, struct members members, node_id stand_in,
                   int64_t step)
{
    for (uint32_t i = 0; i < members.count; i++) {
        struct slot *slot = &batcher->slots.items[members.nodes[i]];
        slot->source = stand_in;
        slot->offset = (int32_t)(i * step);
    }
}

/* Of a copy, which has yet to be added. A list must have been renewed. */
static void set_operand(eg_graph *graph, struct node *node, int which, node_id operand)
{
    if (node->op->arity == LISTED)
        graph->lists.items[node->arguments[0] + (uint32_t)which] = operand;
    else
        node->arguments[which] = operand;
}

static eg_status renew_list(eg_graph *graph, struct node *node)
{
    node_id *list;
    return node->op->arity == LISTED ? graph_add_list(graph, node->arguments[1], node, &list)
                                     : EG_OK;
}

static eg_status copy_node(struct batcher *batcher, node_id id, node_id *stand_in)
{
    eg_graph *graph = batcher->graph;
    struct node node = *node_at(batcher, id);
    eg_shape shape = *node_shape(graph, &node);
    const int64_t drawn = batcher->signatures.items[batcher->slots.items[id].signature].drawn;
    if (node.op->attributes & IS_DRAW && drawn > node_count(graph, &node)) {
        struct random_layout layout = *(const struct random_layout *)node_details(graph, &node);
        layout.count = drawn;
        shape = EG_SHAPE(drawn);
        TRY(graph_add_details(graph, &layout, sizeof layout, &node));
    }
    TRY(renew_list(graph, &node));
    for (int which = 0; which < node_operands(&node); which++) {
        node_id operand;
        TRY(stand_in_for(batcher, argument_id(graph, node_at(batcher, id), which), &operand));
        set_operand(graph, &node, which, operand);
    }
    return add_stand_in(graph, &shape, &node, stand_in);
}

/* Leaves NO_NODE if the op has no way of its own for these members. */
static eg_status try_join(struct batcher *batcher, struct members members, node_id *stand_in)
{
    const struct op *op = node_at(batcher, members.nodes[0])->op;
    batcher->graph->serving = members.nodes[0];
    *stand_in = NO_NODE;
    return op->join ? op->join(batcher->graph, members, stand_in) : EG_OK;
}

/* All the members have the first one's value. */
static eg_status emit_once(struct batcher *batcher, struct members members)
{
    node_id stand_in;
    TRY(try_join(batcher, (struct members){members.nodes, 1}, &stand_in));
    if (stand_in == NO_NODE)
        TRY(copy_node(batcher, members.nodes[0], &stand_in));
    settle(batcher, members, stand_in, 0);
    return EG_OK;
}

/* They go in creation order, in which they fuse best and hold least. */
static eg_status emit_singles(struct batcher *batcher)
{
    TRY(sort_turns(batcher, batcher->singles.items, batcher->singles.count));
    for (size_t i = 0; i < batcher->singles.count; i++)
        TRY(emit_once(batcher, (struct members){&batcher->singles.items[i].item, 1}));
    batcher->singles.count = 0;
    return EG_OK;
}

static bool is_shared(const struct batcher *batcher, struct members members, uint32_t which)
{
    const struct place first = place_of_operand(batcher, members.nodes[0], which);
    for (uint32_t i = 1; i < members.count; i++) {
        const struct place place = place_of_operand(batcher, members.nodes[i], which);
        if (place.source != first.source || place.offset != first.offset)
            return false;
    }
    return true;
}

/* How a batch's tensors gain their dimension. The result's is the last. */
struct lifting {
    struct widening widening;
    int operands;
    int ranks[LONGEST_LIST + 1]; /* with the axes of size 1 that line them up */
};

/* Where tensors broadcast, those of lower rank need axes between their batch and their own. */
static void line_up(const eg_graph *graph, const struct node *node, struct lifting *lifting)
{
    const int operands = lifting->operands;
    int own[MAX_OPERANDS + 1] = {0}, leading = 0;
    for (int i = 0; i <= operands; i++)
        lifting->ranks[i] =
            node_shape(graph, i < operands ? node_argument(graph, node, i) : node)->rank;
    if (node->op->attributes & IS_PRODUCT)
        count_matrix_axes(node, own);
    else if ((node->op->attributes & (IS_MAP | HAS_AXES)) != IS_MAP)
        return;
    for (int i = 0; i <= operands; i++)
        leading = lifting->ranks[i] - own[i] > leading ? lifting->ranks[i] - own[i] : leading;
    for (int i = 0; i <= operands; i++)
        lifting->ranks[i] = leading + own[i];
}

static eg_status emit_operand(struct batcher *batcher, struct members members,
                              const struct lifting *lifting, int which, node_id *operand)
{
    const eg_graph *graph = batcher->graph;
    const node_id id = argument_id(graph, node_at(batcher, members.nodes[0]), which);
    const eg_shape *shape = node_shape(graph, node_at(batcher, id));
    if (which < MAX_OPERANDS && lifting->widening.is_shared[which]) {
        if (shape->batch == 1)
            return stand_in_for(batcher, id, operand);
        members.count = 1;
    }
    const eg_shape wanted = lifted(shape, lifting->ranks[which], members.count);
    return stack_operands(batcher->graph, members, (struct operand_run){(uint32_t)which, 0, 1},
                          &wanted, operand);
}

static eg_status emit_lifted(struct batcher *batcher, struct members members, node_id *stand_in)
{
    eg_graph *graph = batcher->graph;
    struct node node = *node_at(batcher, members.nodes[0]);
    const struct op *op = node.op;
    struct lifting lifting = {{.count = members.count}, .operands = node_operands(&node)};
    line_up(graph, &node, &lifting);
    for (int which = 0;
         op->attributes & (IS_MAP | IS_PRODUCT | IS_GATHER) && which < lifting.operands; which++)
        lifting.widening.is_shared[which] = is_shared(batcher, members, (uint32_t)which);
    if (op->widen)
        TRY(op->widen(graph, &lifting.widening, &node));
    if (!(op->attributes & IS_PRODUCT))
        node.dims = (dim_set)(node.dims << 1);

    TRY(renew_list(graph, &node));
    for (int which = 0; which < lifting.operands; which++) {
        node_id operand;
        TRY(emit_operand(batcher, members, &lifting, which, &operand));
        set_operand(graph, &node, which, operand);
    }
    const eg_shape shape =
        lifted(node_shape(graph, &node), lifting.ranks[lifting.operands], members.count);
    return add_stand_in(graph, &shape, &node, stand_in);
}

static eg_status emit_together(struct batcher *batcher, struct members members)
{
    node_id stand_in;
    TRY(try_join(batcher, members, &stand_in));
    if (stand_in == NO_NODE)
        TRY(emit_lifted(batcher, members, &stand_in));
    settle(batcher, members, stand_in,
           node_count(batcher->graph, node_at(batcher, members.nodes[0])));
    return EG_OK;
}

static bool can_lift(const eg_graph *graph, const struct node *user, const struct node *node,
                     uint32_t members)
{
    const int highest_rank = EG_MAX_RANK - (user->op->attributes & IS_PRODUCT ? 3 : 1);
    const int64_t count = node_count(graph, node);
    return count > 0 && count <= MOST_STACKED / members &&
           node_shape(graph, node)->rank <= highest_rank &&
           (size_t)count * members <=
               graph->allocator.device->traits.max_buffer_bytes / sizeof(double);
}

enum way { ONE_BY_ONE, ONCE, TOGETHER };

static enum way choose_way(const struct batcher *batcher, struct members members)
{
    const eg_graph *graph = batcher->graph;
    const struct node *node = node_at(batcher, members.nodes[0]);
    const int operands = node_operands(node);
    if (members.count == 1 || operands > LONGEST_LIST || node->op->attributes & RUNS_ALONE)
        return ONE_BY_ONE;

    const int64_t most_copied =
        graph->autobatch == EG_AUTOBATCH_ALWAYS
            ? MOST_STACKED
            : (graph->allocator.device->traits.host_memory ? MOST_COPIED_ON_HOST
                                                           : MOST_COPIED_ON_DEVICE) *
                  (node->op->attributes & IS_PRODUCT ? GAIN_OF_PRODUCTS : 1);
    /* A large constant is better fused into each reader than stored. */
    if (operands == 0)
        return node_count(graph, node) <= most_copied ? ONCE : ONE_BY_ONE;

    bool is_same = true, fits = can_lift(graph, node, node, members.count), follows_batch = false;
    int64_t copied = node->op->attributes & IS_PRODUCT ? 0 : node_count(graph, node);
    for (int which = 0; which < operands; which++) {
        const struct node *operand = node_argument(graph, node, which);
        const bool shares = is_shared(batcher, members, (uint32_t)which);
        const int64_t count = node_count(graph, operand);
        is_same &= shares;
        fits &=
            can_lift(graph, node, operand, shares && node->op->arity != LISTED ? 1 : members.count);
        if (shares)
            continue;
        const node_id source = place_of_operand(batcher, members.nodes[0], (uint32_t)which).source;
        follows_batch |= node_count(graph, node_at(batcher, source)) > count;
        copied = count > copied ? count : copied;
    }
    return is_same                                            ? ONCE
           : fits && (follows_batch || copied <= most_copied) ? TOGETHER
                                                              : ONE_BY_ONE;
}

eg_status emit_batches(struct batcher *batcher)
{
    batcher->singles.count = batcher->stacked.count = 0;
    hash_truncate(&batcher->stack_index, batcher->stacks.count = 0);
    for (size_t i = 0; i < batcher->order.count; i++) {
        const struct batch *batch = &batcher->batches.items[batcher->order.items[i].item];
        const struct members members = {batcher->members.items + batch->start, batch->size};
        const enum way way = choose_way(batcher, members);
        if (way == ONE_BY_ONE) {
            for (uint32_t member = 0; member < members.count; member++)
                TRY(ARRAY_APPEND(&batcher->singles, (struct turn){members.nodes[member],
                                                                  .item = members.nodes[member]}));
        } else {
            TRY(emit_singles(batcher));
            TRY((way == ONCE ? emit_once : emit_together)(batcher, members));
        }
    }
    return emit_singles(batcher);
}
