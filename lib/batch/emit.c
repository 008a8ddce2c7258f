/* Adds a batched node for each batch: the same op, on tensors whose batch counts the members. The
 * members' own batch becomes the first axis. A node that is better left alone is simply copied. */
#include "batch/batcher.h"

#include "batch/join.h"
#include "batch/lstm_pairs.h"
#include "batch/padding.h"
#include "lower/pattern.h"
#include "ops/lstm.h"
#include "ops/product.h"

enum {
    LONGEST_LIST = 8,
    /* Copying an operand of more elements than this takes longer than a command saves. A product
     * gains more than a command's time. */
    MOST_COPIED_ON_HOST = 1 << 12,
    MOST_COPIED_ON_DEVICE = 1 << 16,
    GAIN_OF_PRODUCTS = 16,
    LARGEST_MERGED_DRAW = 1 << 20
};

/* Sets an operand of a node that has yet to be added. A variadic node needs renew_list first. */
static void set_operand(eg_graph *graph, struct node *node, int which, node_id operand)
{
    if (node->op->arity == VARIADIC)
        graph->lists.items[node->arguments[0] + (uint32_t)which] = operand;
    else
        node->arguments[which] = operand;
}

static eg_status renew_list(eg_graph *graph, struct node *node)
{
    node_id *list;
    return node->op->arity == VARIADIC ? graph_add_list(graph, node->arguments[1], node, &list)
                                       : EG_OK;
}

static eg_status emit_copy(struct batcher *batcher, node_id id, node_id *batched)
{
    eg_graph *graph = batcher->graph;
    struct node node = *node_at(batcher, id);
    TRY(renew_list(graph, &node));
    for (int which = 0; which < (int)signature_of(batcher, id)->arity; which++) {
        node_id operand;
        TRY(batched_node_for(batcher, argument_id(graph, node_at(batcher, id), which), &operand));
        set_operand(graph, &node, which, operand);
    }
    return take_node_id(graph_append(graph, node.shape, &node), batched);
}

static bool is_shared(const struct batcher *batcher, struct members members, uint32_t which)
{
    const struct slot *slots = batcher->slots.items;
    const struct slot *first = operand_slot(batcher, &slots[members.nodes[0]], which);
    for (uint32_t i = 1; i < members.count; i++) {
        const struct slot *own = operand_slot(batcher, &slots[members.nodes[i]], which);
        if (own->location.source != first->location.source ||
            own->location.offset != first->location.offset || own->shape != first->shape)
            return false;
    }
    return true;
}

/* Finds the operands that all members share. If they share both, the smaller is repeated, since
 * some operand must carry the members' axis. */
static struct batch_info find_batch_info(const struct batcher *batcher, struct members members)
{
    const eg_graph *graph = batcher->graph;
    const struct node *node = node_at(batcher, members.nodes[0]);
    struct batch_info info = {.count = members.count};
    if (node->op->arity != 2 || node_operands(node) != 2 || node->op->flags & SHARES_NO_OPERAND)
        return info;
    for (uint32_t which = 0; which < 2; which++)
        info.is_shared[which] = is_shared(batcher, members, which);
    if (info.is_shared[0] && info.is_shared[1])
        info.is_shared[node_count(graph, node_argument(graph, node, 1)) <
                       node_count(graph, node_argument(graph, node, 0))] = false;
    return info;
}

void align_ranks(const eg_graph *graph, const struct node *node, int *ranks)
{
    const int arity = node_arity(node);
    int own[MAX_OPERANDS + 1] = {0}, leading = 0;
    for (int i = 0; i <= arity; i++)
        ranks[i] = node_shape(graph, i < arity ? node_argument(graph, node, i) : node)->rank;
    if (node->op->flags & IS_PRODUCT)
        count_matrix_axes(node, own);
    else if ((node->op->flags & (IS_MAP | HAS_CUSTOM_GRADIENT)) != IS_MAP || arity != 2)
        return;
    for (int i = 0; i <= MAX_OPERANDS; i++)
        leading = ranks[i] - own[i] > leading ? ranks[i] - own[i] : leading;
    for (int i = 0; i <= MAX_OPERANDS; i++)
        ranks[i] = leading + own[i];
}

static eg_status emit_operand(struct batcher *batcher, struct members members, int which, int rank,
                              node_id *operand)
{
    eg_graph *graph = batcher->graph;
    const node_id id = argument_id(graph, node_at(batcher, members.nodes[0]), which);
    const eg_shape *shape = node_shape(graph, node_at(batcher, id));
    if (members.count == 1 && shape->batch == 1)
        return batched_node_for(batcher, id, operand);
    const eg_shape wanted = batched_shape(shape, rank, members.count);
    if (which < MAX_OPERANDS && padded_in(batcher, members) >> which & 1)
        return stack_padded_operand(batcher, members, which, &wanted, operand);
    return stack_operands(graph, members, (struct operand_run){(uint32_t)which, 1}, &wanted,
                          operand);
}

static eg_status emit_vectorised(struct batcher *batcher, struct members members, node_id *batched)
{
    eg_graph *graph = batcher->graph;
    struct node node = *node_at(batcher, members.nodes[0]);
    const struct batch_info info = find_batch_info(batcher, members);
    int ranks[LONGEST_LIST + 1] = {0};
    align_ranks(graph, &node, ranks);
    if (node.op->batch_rule)
        TRY(node.op->batch_rule(graph, &info, &node));
    if (!(node.op->flags & IS_PRODUCT))
        node.dims = (dim_set)(node.dims << 1);

    TRY(renew_list(graph, &node));
    for (int which = 0; which < (int)signature_of(batcher, members.nodes[0])->arity; which++) {
        const bool shares = which < MAX_OPERANDS && info.is_shared[which];
        node_id operand;
        TRY(emit_operand(batcher, (struct members){members.nodes, shares ? 1 : members.count},
                         which, ranks[which], &operand));
        set_operand(graph, &node, which, operand);
    }
    const eg_shape shape =
        batched_shape(node_shape(graph, &node), ranks[node_arity(&node)], members.count);
    return add_batched_node(graph, &shape, &node, batched);
}

eg_status ensure_batched_node(struct batcher *batcher, struct member_group *group)
{
    if (group->batched != NO_NODE)
        return EG_OK;
    return group->members.count == 1 ? emit_copy(batcher, group->members.nodes[0], &group->batched)
                                     : emit_vectorised(batcher, group->members, &group->batched);
}

/* Sets each member's location, and adds a batched node unless the values already lie somewhere. */
static eg_status find_values(struct batcher *batcher, struct member_group *group)
{
    eg_graph *graph = batcher->graph;
    const struct members members = group->members;
    const struct node *node = node_at(batcher, members.nodes[0]);
    struct slot *slots = batcher->slots.items;
    if (signature_of(batcher, members.nodes[0])->is_alias) {
        const int64_t start = node->op->flags & IS_RANGE
                                  ? ((const struct pattern *)node_attributes(graph, node))->start
                                  : 0;
        for (uint32_t i = 0; i < members.count; i++) {
            const struct location whole = operand_location(batcher, members.nodes[i], 0);
            slots[members.nodes[i]].location =
                (struct location){whole.source, whole.offset + (int32_t)start};
        }
        return EG_OK;
    }
    const struct op *op = node->op;
    const int64_t count = node_count(graph, node);
    node_id values = NO_NODE;
    if (op->arity == VARIADIC)
        TRY(join_members(graph, members, &values));
    group->is_stack = values != NO_NODE && op->flags & HAS_AXIS;
    if (values == NO_NODE) {
        TRY(ensure_batched_node(batcher, group));
        values = group->batched;
        if (is_lstm_output(node_at(batcher, values)))
            TRY(pair_with_cells(batcher, group, &values));
    }
    if (group->padded & PADDED_COLUMNS)
        return remove_padded_columns(batcher, group);
    for (uint32_t i = 0; i < members.count; i++)
        slots[members.nodes[i]].location = (struct location){values, (int32_t)(i * count)};
    return EG_OK;
}

static eg_status emit_group(struct batcher *batcher, struct members members)
{
    struct member_group group = {members, NO_NODE, .padded = (uint8_t)padded_in(batcher, members),
                                 .gradient = NO_NODE};
    batcher->graph->building_for = members.nodes[0];
    TRY(find_values(batcher, &group));
    const bool requires_grad = signature_of(batcher, members.nodes[0])->context & REQUIRES_GRAD;
    return requires_grad ? ARRAY_APPEND(&batcher->groups, group) : EG_OK;
}

/* Emits the nodes that run alone in creation order, in which they fuse best and hold least
 * memory. */
static eg_status emit_singles(struct batcher *batcher)
{
    if (batcher->singles.count > 1)
        TRY(merge_sort(batcher, batcher->singles.items, batcher->singles.count));
    for (size_t i = 0; i < batcher->singles.count; i++)
        TRY(emit_group(
            batcher, (struct members){batcher->members.items + batcher->singles.items[i].item, 1}));
    batcher->singles.count = 0;
    return EG_OK;
}

/* Computes one member for all, since their values are equal. */
static eg_status emit_once(struct batcher *batcher, struct members members)
{
    TRY(emit_group(batcher, (struct members){members.nodes, 1}));
    for (uint32_t i = 1; i < members.count; i++)
        batcher->slots.items[members.nodes[i]].location =
            batcher->slots.items[members.nodes[0]].location;
    return EG_OK;
}

/* Merges random draws: a draw whose counter starts where the previous ended continues it. */
static eg_status emit_draws(struct batcher *batcher, struct members members)
{
    eg_graph *graph = batcher->graph;
    for (uint32_t first = 0, end = 0; first < members.count; first = end) {
        struct node node = *node_at(batcher, graph->building_for = members.nodes[first]);
        struct random_layout all = *(const struct random_layout *)node_attributes(graph, &node);
        for (all.count = 0; end < members.count; end++) {
            const struct random_layout *next =
                node_attributes(graph, node_at(batcher, members.nodes[end]));
            const int64_t blocks = count_random_blocks(all.count);
            if (end > first &&
                ((uint64_t)next->counter - (uint64_t)all.counter != (uint64_t)blocks ||
                 next->count == 0 || all.count + next->count > LARGEST_MERGED_DRAW))
                break;
            batcher->slots.items[members.nodes[end]].location =
                (struct location){(node_id)graph->nodes.count, (int32_t)(blocks * RANDOM_WORDS)};
            all.count = blocks * RANDOM_WORDS + next->count;
        }
        const eg_shape shape = end == first + 1 ? *node_shape(graph, &node) : EG_SHAPE(all.count);
        node_id added;
        TRY(graph_add_attributes(graph, &all, sizeof all, &node));
        TRY(add_batched_node(graph, &shape, &node, &added));
    }
    return EG_OK;
}

static bool can_vectorise(const eg_graph *graph, const struct node *user, const struct node *node,
                          int64_t members)
{
    const int highest_rank = EG_MAX_RANK - (user->op->flags & IS_PRODUCT ? 3 : 1);
    const int64_t count = node_count(graph, node);
    return count > 0 && count <= MOST_STACKED && count * members <= MOST_STACKED &&
           node_shape(graph, node)->rank <= highest_rank &&
           (size_t)(count * members) <=
               graph->stream.device->traits.max_buffer_bytes / sizeof(double);
}

static int64_t most_copied(const eg_graph *graph, const struct op *op)
{
    if (graph->autobatch == EG_AUTOBATCH_ALWAYS)
        return MOST_STACKED;
    return (graph->stream.device->traits.host_memory ? MOST_COPIED_ON_HOST
                                                     : MOST_COPIED_ON_DEVICE) *
           (op->flags & IS_PRODUCT ? GAIN_OF_PRODUCTS : INT64_C(1));
}

static bool gains_from_batching(const struct batcher *batcher, struct members members)
{
    const eg_graph *graph = batcher->graph;
    const struct node *node = node_at(batcher, members.nodes[0]);
    const struct batch_info info = find_batch_info(batcher, members);
    if (node->op->flags & NEEDS_INTEGERS && !info.is_shared[1])
        return false;
    bool fits = can_vectorise(graph, node, node, members.count), follows_batch = false;
    int64_t copied = node->op->flags & IS_PRODUCT ? 0 : node_count(graph, node);
    for (uint32_t which = 0; which < signature_of(batcher, members.nodes[0])->arity; which++) {
        const struct node *operand = node_argument(graph, node, (int)which);
        const bool shares = which < MAX_OPERANDS && info.is_shared[which];
        const int64_t count = node_count(graph, operand);
        fits &= can_vectorise(graph, node, operand, shares ? 1 : members.count);
        if (shares)
            continue;
        const node_id source = operand_location(batcher, members.nodes[0], which).source;
        follows_batch |= node_count(graph, node_at(batcher, source)) > count;
        copied = count > copied ? count : copied;
    }
    return fits && (follows_batch || copied <= most_copied(graph, node->op));
}

typedef eg_status emitter(struct batcher *batcher, struct members members);

/* Returns NULL if the members are to run one by one. */
static emitter *choose_emitter(const struct batcher *batcher, struct members members)
{
    const struct node *node = node_at(batcher, members.nodes[0]);
    const struct signature *signature = signature_of(batcher, members.nodes[0]);
    if (members.count == 1 || signature->arity > LONGEST_LIST || node->op->flags & RUNS_ALONE)
        return NULL;
    if (node->op->flags & IS_DRAW)
        return emit_draws;
    /* A large constant is better fused into each reader than stored. */
    if (signature->arity == 0)
        return node_count(batcher->graph, node) <= most_copied(batcher->graph, node->op) ? emit_once
                                                                                         : NULL;

    /* Equal values still have gradients of their own. */
    bool are_equal = !(signature->context & REQUIRES_GRAD);
    for (uint32_t which = 0; are_equal && which < signature->arity; which++)
        are_equal = is_shared(batcher, members, which);
    return are_equal ? emit_once : gains_from_batching(batcher, members) ? emit_group : NULL;
}

/* `first` is the place of the members in the batcher's list. */
static eg_status emit_members(struct batcher *batcher, uint32_t first, uint32_t count)
{
    const struct members members = {batcher->members.items + first, count};
    emitter *emit = choose_emitter(batcher, members);
    if (emit) {
        TRY(emit_singles(batcher));
        return emit(batcher, members);
    }
    for (uint32_t member = 0; member < count; member++)
        TRY(ARRAY_APPEND(&batcher->singles,
                         (struct sort_item){members.nodes[member], .item = first + member}));
    return EG_OK;
}

eg_status emit_batches(struct batcher *batcher)
{
    batcher->singles.count = batcher->groups.count = batcher->stacked.count = 0;
    hash_truncate(&batcher->stack_index, batcher->stacks.count = 0);
    for (size_t i = 0; i < batcher->order.count; i++) {
        const struct batch *batch = &batcher->batches.items[batcher->order.items[i].item];
        for (uint32_t first = batch->start, count; first < batch->start + batch->size;
             first += count) {
            count = batch->start + batch->size - first;
            if (batcher->signatures.items[batch->signature].padded)
                count = take_padded_group(batcher, batcher->members.items + first, count);
            TRY(emit_members(batcher, first, count));
        }
    }
    return emit_singles(batcher);
}
