/* Gives each node of a pass a slot and a signature, and records the uses of nodes and the edges
 * between signatures. */
#include "batch/signature.h"

/* Moves a small index input into the pass's one table, so that all share an upload. */
static eg_status classify_indices(const struct classifier *classifier, node_id id)
{
    struct batcher *batcher = classifier->batcher;
    const struct node *node = &classifier->nodes[id];
    const size_t count = (size_t)node_count(classifier->graph, node),
                 start = batcher->indices.count;
    TRY(ARRAY_RESERVE(&batcher->indices, start + count));
    memcpy(batcher->indices.items + start, node_attributes(classifier->graph, node),
           count * sizeof(int32_t));
    batcher->indices.count += count;
    set_external(classifier, id, (struct location){batcher->table, (int32_t)start}, 0);
    return EG_OK;
}

/* Whether the node has this signature. The test is quicker than find_signature, but may miss a
 * match. */
static inline bool fits(const struct classifier *classifier, const struct node *node,
                        const struct signature *signature)
{
    const struct key *key = &signature->key;
    if (node->op != key->op || !signature->is_predictable ||
        pair_of(node->index, node->shape) != key->size_and_attribute ||
        flags_in_key(classifier, node) != key->flags)
        return false;
    const struct slot *a = &classifier->slots[node->arguments[0]];
    const struct slot *b = &classifier->slots[node->arguments[signature->arity - 1]];
    return a->pass == classifier->batcher->pass && b->pass == a->pass &&
           (operand_key_of(a) & signature->masks[0]) == key->operands[0] &&
           (operand_key_of(b) & signature->masks[1]) == key->operands[1];
}

static eg_status add_edge(struct batcher *batcher, struct signature *from, uint32_t which,
                          uint32_t to)
{
    from->latest[which % MAX_OPERANDS] = to;
    if (to == NO_ENTRY || from->context & IS_BACKWARD)
        return EG_OK;
    TRY(ARRAY_APPEND(&batcher->edges, (struct edge){to, from->edges}));
    from->edges = (uint32_t)batcher->edges.count - 1;
    return EG_OK;
}

static inline eg_status add_use(const struct classifier *classifier, node_id user,
                                struct signature *signature, uint32_t which, node_id id)
{
    struct batcher *batcher = classifier->batcher;
    const struct slot *operand = &classifier->slots[id];
    batcher->uses.items[batcher->uses.count++] = (struct use){id, user, NO_ENTRY};
    return operand->signature == signature->latest[which % MAX_OPERANDS]
               ? EG_OK
               : add_edge(batcher, signature, which, operand->signature);
}

static inline eg_status add_uses(const struct classifier *classifier, node_id id,
                                 struct signature *signature)
{
    const struct node *node = &classifier->nodes[id];
    if (signature->is_predictable) {
        TRY(add_use(classifier, id, signature, 0, node->arguments[0]));
        return signature->arity == 1 ? EG_OK
                                     : add_use(classifier, id, signature, 1, node->arguments[1]);
    }
    for (uint32_t which = 0; which < signature->arity; which++)
        TRY(add_use(classifier, id, signature, which,
                    argument_id(classifier->graph, node, (int)which)));
    return EG_OK;
}

static eg_status begin_backward_step(struct classifier *classifier, node_id built_for)
{
    classifier->built_for = built_for;
    classifier->forward_node = NO_NODE;
    classifier->ordinal = 0;
    classifier->phase &= ~IN_BACKWARD_STEP;
    if (built_for == NO_NODE || classifier->batcher->seeks_gradients)
        return EG_OK;
    const struct slot *slot = &classifier->slots[built_for];
    const bool is_parameter = classifier->nodes[built_for].op->flags & HAS_PARAMETER;
    if (is_parameter || (slot->pass == classifier->batcher->pass && slot->signature != NO_ENTRY &&
                         !(slot->context & IS_BACKWARD))) {
        classifier->forward_node = built_for;
        classifier->phase |= IN_BACKWARD_STEP;
    }
    return is_parameter ? ensure_slot(classifier, built_for) : EG_OK;
}

/* Gives a node its signature and its slot. Programs repeat themselves, so the signature that last
 * followed the previous node's is tried first. */
static inline eg_status classify(struct classifier *classifier, node_id id)
{
    struct batcher *batcher = classifier->batcher;
    const struct node *node = &classifier->nodes[id];
    if (node->built_for != classifier->built_for)
        TRY(begin_backward_step(classifier, node->built_for));
    uint32_t number = classifier->previous == NO_ENTRY
                          ? NO_ENTRY
                          : batcher->signatures.items[classifier->previous].successor;
    if (number == NO_ENTRY || !fits(classifier, node, &batcher->signatures.items[number])) {
        TRY(find_signature(classifier, id, &number));
        if (classifier->previous != NO_ENTRY)
            batcher->signatures.items[classifier->previous].successor = number;
    }
    struct signature *signature = &batcher->signatures.items[classifier->previous = number];
    classifier->slots[id] = (struct slot){{id, 0},
                                          number,
                                          (uint32_t)batcher->uses.count,
                                          NO_ENTRY,
                                          signature->context & REQUIRES_GRAD ? NOT_YET_REACHED : 0,
                                          .pass = batcher->pass,
                                          .shape = (uint32_t)signature->key.size_and_attribute,
                                          .context = signature->context};
    if (signature->context & IS_BACKWARD) {
        const bool is_rule =
            classifier->forward_node != NO_NODE && !(node->op->flags & ADDS_CONTRIBUTIONS);
        batcher->backward.items[batcher->backward.count++] = (struct backward_node){
            id, classifier->forward_node, is_rule ? ++classifier->ordinal : 0};
    } else {
        batcher->forward.items[batcher->forward.count++] = id;
        classifier->room -= signature->elements;
    }
    if (classifier->room < 0) {
        classifier->room = WINDOW;
        classifier->phase += NEXT_WINDOW;
    }
    if (node->op->flags & IS_DRAW || signature->padded)
        classifier->slots[id].shape = node->shape;
    return add_uses(classifier, id, signature);
}

/* Empties the batcher. A pass's number has the top bit set, so no round, batch or group that an
 * earlier pass left in a slot can equal it. */
static void begin_pass(struct batcher *batcher)
{
    if (batcher->pass == 0 || batcher->pass == UINT32_MAX) {
        memset(batcher->slots.items, 0, batcher->slots.capacity * sizeof(struct slot));
        batcher->pass = INT32_MAX;
    }
    batcher->pass++;
    batcher->forward.count = batcher->backward.count = batcher->uses.count = 0;
    batcher->edges.count = batcher->indices.count = 0;
    hash_truncate(&batcher->signature_index, batcher->signatures.count = 0);
}

eg_status classify_nodes(struct batcher *batcher)
{
    const eg_graph *graph = batcher->graph;
    TRY(ARRAY_RESERVE(&batcher->slots, graph->nodes.count));
    TRY(ARRAY_RESERVE(&batcher->forward, graph->visited.count));
    TRY(ARRAY_RESERVE(&batcher->backward, graph->visited.count));
    TRY(ARRAY_RESERVE(&batcher->uses, MAX_OPERANDS * graph->visited.count + graph->lists.count));
    begin_pass(batcher);
    struct classifier classifier = {batcher,
                                    graph,
                                    graph->nodes.items,
                                    batcher->slots.items,
                                    .room = WINDOW,
                                    .previous = NO_ENTRY,
                                    .built_for = NO_NODE,
                                    .forward_node = NO_NODE};
    for (size_t i = graph->visited.count; i-- > 0;) {
        const node_id id = graph->visited.items[i];
        const unsigned flags = classifier.nodes[id].op->flags;
        if (flags & HAS_PARAMETER)
            TRY(ensure_slot(&classifier, id));
        else if (flags & HOLDS_INLINE_INDICES && batcher->indices.count < MOST_STACKED)
            TRY(classify_indices(&classifier, id));
        else
            TRY(classify(&classifier, id));
    }
    return EG_OK;
}
