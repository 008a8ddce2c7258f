/* Gives each node of a pass a signature, or finds that it is an alias.
 *
 * Two sigmoids of one cell could run as one, but they would then part company with the ops around
 * them, which they fuse with. So a signature also has a context: the weights that the node reads,
 * and the signature of its newest other operand. Products and lists start afresh. */
#include "batch/batcher.h"

#include "plan/lower_move.h"

enum {
    /* Work that does not wait for a loop is done before it, and its results held. A window of this
     * many elements bounds those. */
    WINDOW = 1 << 25,
    /* With so many readers, a tensor is a table or a sequence rather than one example's value. */
    MANY_USES = 8,
    LARGEST_JOINT_DRAW = 1 << 20
};

struct classifier {
    struct batcher *batcher;
    eg_graph *graph;
    const struct node *nodes;
    struct slot *slots;
    int64_t elements;
    node_id draw; /* the latest random node that is no alias, or NO_NODE */

    /* The backward step in hand. */
    node_id served, mirrored;
    uint32_t ordinal;
};

static unsigned as_context(uint64_t hash)
{
    return hash_end(hash) >> 4;
}

static void set_outside(struct slot *slot, node_id id, bool is_weight)
{
    *slot = (struct slot){id, id, .signature = NO_ENTRY, .is_weight = is_weight};
    slot->context = (is_weight ? as_context(id + 1) : 0) & 0xfffffff;
}

/* Values that the graph holds are not walked, so they get their slots when they are read. */
static const struct slot *meet(const struct classifier *classifier, node_id id)
{
    const struct node *node = &classifier->nodes[id];
    if (node->kept)
        set_outside(&classifier->slots[id], id,
                    !node_is_leaf(node) ? node->pending_uses >= MANY_USES
                                        : node->op->attributes & HAS_PARAMETER);
    return &classifier->slots[id];
}

static void set_alias(const struct classifier *classifier, node_id id, node_id of, int64_t offset)
{
    const struct slot *original = &classifier->slots[of];
    struct slot *slot = &classifier->slots[id];
    *slot = *original;
    slot->offset = (original->base == of ? 0 : original->offset) + (int32_t)offset;
}

static bool classify_alias(const struct classifier *classifier, node_id id)
{
    const eg_graph *graph = classifier->graph;
    const struct node *node = &classifier->nodes[id];
    const struct op *op = node->op;
    const bool is_copy = op->attributes & IS_MAP && op->primitive == MAP_COPY && op->arity > 0;
    if (!is_copy && !(op->attributes & IS_RANGE))
        return false;
    const struct node *whole = &classifier->nodes[node->arguments[0]];
    const struct slot *slot = meet(classifier, node->arguments[0]);
    if (is_copy) {
        set_alias(classifier, id, node->arguments[0], 0);
        return node_count(graph, whole) == node_count(graph, node);
    }
    /* Part of a weight is copied once, rather than for each batch that reads it. */
    if (slot->is_weight || node_count(graph, whole) > MOST_STACKED)
        return false;
    const int64_t start = ((const struct pattern *)node_details(graph, node))->start;
    set_alias(classifier, id, node->arguments[0], start);
    if (whole->pending_uses < MANY_USES)
        classifier->slots[id].context =
            as_context(hash_mix(slot->context + 1U, (uint64_t)start)) & 0xfffffff;
    return true;
}

static eg_status classify_indices(const struct classifier *classifier, node_id id)
{
    struct batcher *batcher = classifier->batcher;
    const struct node *node = &classifier->nodes[id];
    const size_t count = (size_t)node_count(classifier->graph, node),
                 start = batcher->indices.count;
    TRY(ARRAY_RESERVE(&batcher->indices, start + count));
    memcpy(batcher->indices.items + start, node_details(classifier->graph, node),
           count * sizeof(int32_t));
    batcher->indices.count += count;
    set_alias(classifier, id, batcher->table, (int64_t)start);
    return EG_OK;
}

/* A draw that starts where the one before it ended is the rest of a longer draw. */
static bool continue_draw(const struct classifier *classifier, node_id id)
{
    if (classifier->draw == NO_NODE)
        return false;
    const eg_graph *graph = classifier->graph;
    const struct random_layout *first = node_details(graph, &classifier->nodes[classifier->draw]);
    const struct random_layout *next = node_details(graph, &classifier->nodes[id]);
    int64_t *drawn =
        &classifier->batcher->signatures.items[classifier->slots[classifier->draw].signature].drawn;
    const int64_t blocks = count_random_blocks(*drawn);
    if (next->seed != first->seed || next->stream != first->stream ||
        (uint64_t)next->counter - (uint64_t)first->counter != (uint64_t)blocks ||
        next->count == 0 || *drawn + next->count > LARGEST_JOINT_DRAW)
        return false;
    set_alias(classifier, id, classifier->draw, blocks * RANDOM_WORDS);
    *drawn = blocks * RANDOM_WORDS + next->count;
    return true;
}

static uint32_t plain_shape(const eg_graph *graph, const struct node *node)
{
    return graph->shapes.items[node->shape].plain;
}

/* A matrix that many read, though it is not a weight: copying it for each would not pay. */
static bool is_popular(const struct classifier *classifier, const struct node *user, int which)
{
    enum { WORTH_SHARING = 256 };
    const eg_graph *graph = classifier->graph;
    const struct node *operand = &classifier->nodes[user->arguments[which]];
    const struct node *other = &classifier->nodes[user->arguments[!which]];
    return operand->pending_uses >= MANY_USES && node_count(graph, operand) >= WORTH_SHARING &&
           node_count(graph, operand) > node_count(graph, other);
}

/* Fills in the slot's flags, and the key's operands. Returns the context. */
static uint64_t describe_operands(const struct classifier *classifier, const struct node *node,
                                  struct slot *slot, struct key *key)
{
    const unsigned attributes = node->op->attributes;
    uint64_t weights = 0, inherited = 0;
    node_id newest = 0;
    slot->operands = (unsigned)node_operands(node) & 3;
    for (int which = 0; which < slot->operands; which++) {
        const node_id id = node->arguments[which];
        const struct slot *operand = meet(classifier, id);
        key->operand_shapes[which] = plain_shape(classifier->graph, &classifier->nodes[id]);
        slot->is_late |= operand->is_late;
        slot->is_weight &= operand->is_weight;
        if (operand->is_weight) {
            weights = hash_mix(weights + (unsigned)which, operand->context);
        } else if (attributes & (IS_PRODUCT | IS_GATHER) && slot->operands == 2 &&
                   is_popular(classifier, node, which)) {
            weights = hash_mix(weights, id + UINT64_C(1));
        } else if (id >= newest && !(attributes & IS_PRODUCT)) {
            newest = id;
            inherited = operand->context;
        }
    }
    return weights + inherited;
}

/* Each argument of a list has one word of details, if the op has any. */
static int64_t word_of(const eg_graph *graph, const struct node *node, int which)
{
    return node->op->attributes & RUNS_ALONE ? 0
                                             : ((const int64_t *)node_details(graph, node))[which];
}

static uint64_t describe_list(const struct classifier *classifier, const struct node *node,
                              struct slot *slot, struct key *key)
{
    const eg_graph *graph = classifier->graph;
    uint64_t hash = 0, weights = 0;
    slot->operands = LIST_OF_OPERANDS;
    for (int which = 0; which < node_arity(node); which++) {
        const node_id id = argument_id(graph, node, which);
        const struct slot *operand = meet(classifier, id);
        slot->is_late |= operand->is_late;
        slot->is_weight &= operand->is_weight;
        weights = hash_mix(weights, operand->is_weight ? operand->context : 0);
        hash = hash_mix(hash, (uint64_t)word_of(graph, node, which) << 32 ^
                                  plain_shape(graph, &classifier->nodes[id]));
    }
    key->attribute = hash_end(hash);
    key->operand_shapes[0] = (uint32_t)node_arity(node);
    return weights;
}

static bool have_equal_lists(const eg_graph *graph, const struct node *a, const struct node *b)
{
    for (int which = 0; which < node_arity(a); which++)
        if (word_of(graph, a, which) != word_of(graph, b, which) ||
            plain_shape(graph, node_argument(graph, a, which)) !=
                plain_shape(graph, node_argument(graph, b, which)))
            return false;
    return true;
}

static eg_status find_signature(const struct classifier *classifier, const struct key *key,
                                node_id id, uint32_t *found)
{
    struct batcher *batcher = classifier->batcher;
    struct hash_index *index = &batcher->signature_index;
    const uint32_t hash =
        hash_end(hash_mix((uintptr_t)key->op, (uint64_t)key->attribute << 32 | key->context) +
                 hash_mix((uint64_t)key->shape << 32 | key->flags,
                          (uint64_t)key->operand_shapes[0] << 32 | key->operand_shapes[1]));
    for (*found = hash_first(index, hash); *found != NO_ENTRY; *found = hash_next(index, *found)) {
        const struct signature *known = &batcher->signatures.items[*found];
        if (memcmp(&known->key, key, sizeof *key) == 0 &&
            (key->op->arity != LISTED ||
             have_equal_lists(classifier->graph, &classifier->nodes[known->first],
                              &classifier->nodes[id])))
            return EG_OK;
    }
    *found = (uint32_t)batcher->signatures.count;
    TRY(hash_add(index, hash));
    return ARRAY_APPEND(
        &batcher->signatures,
        (struct signature){*key,
                           id,
                           NO_ENTRY,
                           {NO_ENTRY, NO_ENTRY},
                           .drawn = node_count(classifier->graph, &classifier->nodes[id])});
}

static eg_status add_early(struct batcher *batcher, node_id id)
{
    const struct slot *slot = &batcher->slots.items[id];
    struct signature *signature = &batcher->signatures.items[slot->signature];
    uint32_t count;
    const node_id *operands = operands_of(batcher, slot, &count);
    for (uint32_t which = 0; which < count; which++) {
        const uint32_t to = batcher->slots.items[operands[which]].signature;
        if (to == NO_ENTRY || to == signature->latest[which % MAX_OPERANDS])
            continue;
        signature->latest[which % MAX_OPERANDS] = to;
        TRY(ARRAY_APPEND(&batcher->edges, (struct edge){to, signature->edges}));
        signature->edges = (uint32_t)batcher->edges.count - 1;
    }
    batcher->early.items[batcher->early.count++] = id;
    return EG_OK;
}

static void begin_backward_step(struct classifier *classifier, node_id served)
{
    classifier->served = served;
    classifier->mirrored = NO_NODE;
    classifier->ordinal = 0;
    if (served == NO_NODE)
        return;
    const struct node *node = &classifier->nodes[served];
    if (node->op->attributes & HAS_PARAMETER) {
        set_outside(&classifier->slots[served], served, true);
        classifier->mirrored = served;
    } else if (!node->kept && node->pending_uses > 0) {
        const struct slot *slot = &classifier->slots[served];
        if (!slot->is_late && slot->signature != NO_ENTRY)
            classifier->mirrored = slot->base;
    }
}

static eg_status classify_computed(struct classifier *classifier, node_id id)
{
    struct batcher *batcher = classifier->batcher;
    const struct node *node = &classifier->nodes[id];
    if (node->serves != classifier->served)
        begin_backward_step(classifier, node->serves);
    const bool is_mirrored = classifier->mirrored != NO_NODE;

    struct slot slot = {id, id, .arguments = {node->arguments[0], node->arguments[1]},
                        .is_weight = !(node->op->attributes & IS_DRAW), .is_late = is_mirrored};
    struct key key = {node->op, node->index,
                      (uint32_t)node->dims << 2 | (uint32_t)node->reverse << 1 |
                          node->holds_indices,
                      .shape = plain_shape(classifier->graph, node)};
    const uint64_t context = node->op->arity == LISTED
                                 ? describe_list(classifier, node, &slot, &key)
                                 : describe_operands(classifier, node, &slot, &key);
    if (node->op->attributes & IS_DRAW) {
        key.attribute = id;
        classifier->draw = id;
    }
    if (!is_mirrored)
        key.context = hash_end(context + (uint64_t)(classifier->elements / WINDOW << 40));
    TRY(find_signature(classifier, &key, id, &slot.signature));
    slot.context = (node->op->attributes & IS_DRAW ? 1 : slot.signature + 2) & 0xfffffff;
    classifier->slots[id] = slot;

    if (slot.is_late) {
        const uint32_t ordinal =
            node->op->attributes & ADDS_CONTRIBUTIONS ? 0 : ++classifier->ordinal;
        batcher->late.items[batcher->late.count++] =
            (struct late_node){id, classifier->mirrored, is_mirrored ? ordinal : 0};
        return EG_OK;
    }
    const int64_t count = node_count(classifier->graph, node);
    classifier->elements += count < WINDOW / 64 ? count : WINDOW / 64;
    return add_early(batcher, id);
}

eg_status classify_nodes(struct batcher *batcher)
{
    eg_graph *graph = batcher->graph;
    TRY(ARRAY_RESERVE(&batcher->slots, graph->nodes.count));
    TRY(ARRAY_RESERVE(&batcher->early, graph->walked.count));
    TRY(ARRAY_RESERVE(&batcher->late, graph->walked.count));
    batcher->early.count = batcher->late.count = batcher->edges.count = batcher->indices.count = 0;
    hash_truncate(&batcher->signature_index, batcher->signatures.count = 0);
    set_outside(&batcher->slots.items[batcher->table], batcher->table, false);

    struct classifier classifier = {batcher,
                                    graph,
                                    graph->nodes.items,
                                    batcher->slots.items,
                                    .draw = NO_NODE,
                                    .served = NO_NODE,
                                    .mirrored = NO_NODE};
    for (size_t i = graph->walked.count; i-- > 0;) {
        const node_id id = graph->walked.items[i];
        const unsigned attributes = classifier.nodes[id].op->attributes;
        if (attributes & HAS_PARAMETER)
            set_outside(&classifier.slots[id], id, true);
        else if (attributes & LISTS_INDICES && batcher->indices.count < MOST_STACKED)
            TRY(classify_indices(&classifier, id));
        else if (!(attributes & IS_DRAW ? continue_draw : classify_alias)(&classifier, id))
            TRY(classify_computed(&classifier, id));
    }
    return EG_OK;
}
