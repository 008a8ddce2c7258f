/* Builds a node's key, and finds or adds its signature.
 *
 * Two sigmoids of one cell could run as one, but they would then part company with the ops around
 * them, which they fuse with. So a signature also has a context: the weights that the node reads,
 * and the signature of its newest other operand. Products and lists start afresh. */
#include "batch/signature.h"

#include "batch/padding.h"
#include "graph/parameter_uses.h"
#include "lower/pattern.h"

/* Where a key's flags hold the bits of batch/padding.h. */
enum { PADDED_SHIFT = 33 };

static uint32_t context_for(uint64_t identity)
{
    return hash_end(identity + 1) & ~(uint32_t)CONTEXT_FLAGS;
}

static bool has_many_uses(const struct classifier *classifier, node_id id)
{
    const struct batcher *batcher = classifier->batcher;
    return (batcher->seeks_gradients ? batcher->readers.items[id]
                                     : classifier->nodes[id].pending_uses) >= MANY_USES;
}

eg_status register_external(const struct classifier *classifier, node_id id)
{
    const struct node *node = &classifier->nodes[id];
    const bool seeks_gradients = classifier->batcher->seeks_gradients;
    uint32_t context = 0;
    if (node->op->flags & HAS_PARAMETER)
        context =
            context_for(id) | IS_WEIGHT |
            (seeks_gradients && !parameter_use_is_frozen(classifier->graph, node) ? REQUIRES_GRAD
                                                                                  : 0);
    else if (!node->kept)
        return fall_back(classifier->batcher, "an input of a custom rule is no part of the value");
    else if (node->op->flags & HAS_TYPE || (!node_is_leaf(node) && has_many_uses(classifier, id)))
        context = context_for(id) | IS_WEIGHT;
    set_external(classifier, id, (struct location){id, 0}, context);
    return EG_OK;
}

static int arity_of(const struct classifier *classifier, const struct node *node)
{
    return classifier->batcher->seeks_gradients ? node_arity(node) : node_operands(node);
}

/* Returns the part of an operand's context that goes into the key of a product or a gather. A
 * matrix with many readers counts as a weight, since copying it for each would not pay. */
static uint32_t context_of_factor(const struct classifier *classifier, node_id id, node_id other)
{
    enum { WORTH_SHARING = 256 };
    const struct counted_shape *shapes = classifier->graph->shapes.items;
    const struct slot *slot = &classifier->slots[id];
    const int64_t count = shapes[slot->shape].count;
    if (slot->context & IS_WEIGHT)
        return slot->context;
    const bool is_popular = count >= WORTH_SHARING &&
                            count > shapes[classifier->slots[other].shape].count &&
                            has_many_uses(classifier, id);
    return (is_popular ? context_for(id) : 0) | (slot->context & CONTEXT_FLAGS);
}

static eg_status describe_operands(const struct classifier *classifier, const struct node *node,
                                   operand_key *operands)
{
    const int arity = arity_of(classifier, node);
    if (arity == 0)
        return EG_OK;
    const node_id a = node->arguments[0], b = node->arguments[arity - 1];
    TRY(ensure_slot(classifier, a));
    TRY(ensure_slot(classifier, b));
    uint32_t of_a = classifier->slots[a].context, of_b = classifier->slots[b].context;
    if (classifier->forward_node != NO_NODE) {
        /* A backward step follows the batch of its forward node, so contexts do not count. */
        of_a &= CONTEXT_FLAGS;
        of_b &= CONTEXT_FLAGS;
    } else if (node->op->flags & (IS_PRODUCT | IS_GATHER) && arity == 2) {
        const uint32_t as_factor = context_of_factor(classifier, a, b);
        of_a = node->op->flags & IS_GATHER && as_factor <= CONTEXT_FLAGS ? of_a : as_factor;
        of_b = context_of_factor(classifier, b, a);
    } else if (!((of_a | of_b) & IS_WEIGHT) && a != b) {
        of_a &= a > b ? UINT32_MAX : CONTEXT_FLAGS;
        of_b &= a > b ? CONTEXT_FLAGS : UINT32_MAX;
    }
    operands[0] = pair_of(of_a, classifier->slots[a].shape);
    operands[1] = pair_of(of_b, classifier->slots[b].shape);
    return EG_OK;
}

/* Writes the two words that must be equal for argument `which` of two variadic nodes. Such a node
 * has a word of attributes for each argument, unless it runs alone. */
static void describe_argument(const struct classifier *classifier, const struct node *node,
                              int which, uint64_t *words)
{
    const struct slot *slot = &classifier->slots[argument_id(classifier->graph, node, which)];
    words[0] = pair_of(slot->context & (slot->context & IS_WEIGHT ? UINT32_MAX : CONTEXT_FLAGS),
                       slot->shape);
    words[1] = node->op->flags & RUNS_ALONE
                   ? 0
                   : ((const uint64_t *)node_attributes(classifier->graph, node))[which];
}

static eg_status describe_list(const struct classifier *classifier, const struct node *node,
                               uint64_t *words)
{
    uint64_t hash = 0, own[2];
    for (int which = 0; which < node_arity(node); which++) {
        TRY(ensure_slot(classifier, argument_id(classifier->graph, node, which)));
        describe_argument(classifier, node, which, own);
        hash = hash_mix(hash + own[0], own[1]);
    }
    words[0] = (uint64_t)node_arity(node);
    words[1] = hash;
    return EG_OK;
}

static bool have_equal_lists(const struct classifier *classifier, const struct node *a,
                             const struct node *b)
{
    for (int which = 0; which < node_arity(a); which++) {
        uint64_t of_a[2], of_b[2];
        describe_argument(classifier, a, which, of_a);
        describe_argument(classifier, b, which, of_b);
        if (of_a[0] != of_b[0] || of_a[1] != of_b[1])
            return false;
    }
    return true;
}

/* Replaces the shape in the low half of a key's word with one in which an axis has no size. */
static eg_status forget_size(eg_graph *graph, int axis, uint64_t *word)
{
    eg_shape shape = graph->shapes.items[(uint32_t)*word].shape;
    shape.sizes[axis] = 0;
    uint32_t found;
    TRY(graph_find_shape(graph, &shape, NULL, &found));
    *word = pair_of((uint32_t)(*word >> 32), found);
    return EG_OK;
}

static unsigned padded_in_key(const struct key *key)
{
    return key->flags >> PADDED_SHIFT & PADDED_BITS;
}

/* Lets the key fit nodes with any number of rows, if the node can be padded. A list is then short
 * enough for the key to hold its shapes and its attributes. */
static eg_status allow_padding(const struct classifier *classifier, const struct node *node,
                               struct key *key)
{
    eg_graph *graph = classifier->batcher->graph;
    const int arity = arity_of(classifier, node);
    const unsigned padded = find_padded_axes(classifier->batcher, node, arity);
    key->flags |= (uint64_t)padded << PADDED_SHIFT;
    for (int which = 0; padded && which < MAX_OPERANDS; which++) {
        const int argument = which < arity ? which : 0;
        if (node->op->arity == VARIADIC) {
            key->size_and_attribute = pair_of(node->index, plain_shape(graph, node));
            key->operands[which] =
                operand_key_of(&classifier->slots[argument_id(graph, node, argument)]);
        }
        if (padded >> argument & 1)
            TRY(forget_size(graph, 0, &key->operands[which]));
    }
    return padded & (PADDED_RESULT | PADDED_COLUMNS)
               ? forget_size(graph, !(padded & PADDED_RESULT), &key->size_and_attribute)
               : EG_OK;
}

static eg_status make_key(const struct classifier *classifier, const struct node *node,
                          struct key *key)
{
    const uint32_t shape = plain_shape(classifier->graph, node);
    /* A rule's node is only a copy. */
    const uint32_t attribute = node->op->flags & HAS_RULE ? 0 : node->index;
    *key = (struct key){node->op, pair_of(attribute, shape), flags_in_key(classifier, node), {0}};
    if (node->op->arity == VARIADIC) {
        key->size_and_attribute = shape;
        TRY(describe_list(classifier, node, key->operands));
    } else if (!(node->op->flags & IS_DRAW)) {
        TRY(describe_operands(classifier, node, key->operands));
    }
    if (!(node->op->flags & IS_DRAW))
        return classifier->batcher->saves_launches ? allow_padding(classifier, node, key) : EG_OK;
    const struct random_layout *layout = node_attributes(classifier->graph, node);
    key->size_and_attribute = 0;
    key->operands[0] = (uint64_t)layout->seed;
    key->operands[1] = (uint64_t)layout->stream;
    return EG_OK;
}

static uint32_t flags_of(const struct classifier *classifier, const struct node *node)
{
    uint32_t flags = (node->op->flags & IS_DRAW ? 0 : IS_WEIGHT) |
                     (classifier->forward_node != NO_NODE ? IS_BACKWARD : 0);
    for (int which = 0; which < arity_of(classifier, node); which++) {
        const uint32_t own = classifier->slots[argument_id(classifier->graph, node, which)].context;
        flags &= own | ~(uint32_t)IS_WEIGHT;
        flags |= own &
                 (passes_gradient(node, which) && !node->holds_indices ? IS_BACKWARD | REQUIRES_GRAD
                                                                       : IS_BACKWARD);
    }
    return flags;
}

static bool is_alias(const struct classifier *classifier, const struct node *node, uint32_t flags)
{
    const struct op *op = node->op;
    const bool is_copy = op->flags & IS_MAP && op->primitive == MAP_COPY && op->arity > 0;
    if (!is_copy && !(op->flags & IS_RANGE))
        return false;
    /* Part of a weight is copied once, rather than for each batch that reads it. */
    const int64_t whole = node_count(classifier->graph, &classifier->nodes[node->arguments[0]]);
    return is_copy ? whole == node_count(classifier->graph, node)
                   : !(flags & IS_WEIGHT) && whole <= MOST_STACKED;
}

/* Returns a context for part of a padded value that does not depend on the number of rows, as one
 * of the part's own signature would. */
static uint32_t context_of_alias(const struct classifier *classifier, const struct node *node)
{
    const struct pattern *range =
        node->op->flags & IS_RANGE ? node_attributes(classifier->graph, node) : NULL;
    const int64_t part = range ? range->start / node_count(classifier->graph, node) : -1;
    return context_for(hash_mix(classifier->slots[node->arguments[0]].context, (uint64_t)part));
}

static eg_status add_signature(const struct classifier *classifier, node_id id,
                               const struct key *key)
{
    struct batcher *batcher = classifier->batcher;
    const struct node *node = &classifier->nodes[id];
    const uint32_t flags = flags_of(classifier, node);
    if (flags & REQUIRES_GRAD && node->op->flags & HAS_RULE)
        return fall_back(batcher, "a gradient passes through a custom rule");
    const int64_t count = node_count(classifier->graph, node);
    struct signature signature = {*key,
                                  .context = context_for(~batcher->signatures.count) | flags,
                                  .arity = (uint32_t)arity_of(classifier, node),
                                  .elements = count < WINDOW / 64 ? (uint32_t)count : WINDOW / 64,
                                  .edges = NO_ENTRY,
                                  .latest = {NO_ENTRY, NO_ENTRY},
                                  .first = id,
                                  .zero_gradient = node->zero_gradient,
                                  .padded = (uint8_t)padded_in_key(key),
                                  .is_alias = is_alias(classifier, node, flags)};
    signature.spreads_padding = signature.padded & (PADDED_RESULT | PADDED_COLUMNS);
    if (signature.is_alias && !signature.padded && count > 0 && reads_padded(batcher, node, 1)) {
        signature.spreads_padding = true;
        signature.context = context_of_alias(classifier, node) | flags;
    }
    signature.is_predictable =
        node->op->arity != VARIADIC && signature.arity > 0 && !signature.padded;
    for (int which = 0; which < MAX_OPERANDS; which++)
        signature.masks[which] = key->operands[which] >> 32 > CONTEXT_FLAGS
                                     ? UINT64_MAX
                                     : pair_of(CONTEXT_FLAGS, UINT32_MAX);
    /* The steps of a sequence are alike, whichever slice each reads. */
    if (node->op->flags & IS_GATHER && !(flags & IS_WEIGHT) && node->op->arity == 1 &&
        has_many_uses(classifier, node->arguments[0]))
        signature.context = flags;
    return ARRAY_APPEND(&batcher->signatures, signature);
}

eg_status find_signature(const struct classifier *classifier, node_id id, uint32_t *found)
{
    struct batcher *batcher = classifier->batcher;
    const struct node *node = &classifier->nodes[id];
    struct key key;
    TRY(make_key(classifier, node, &key));
    const uint32_t hash =
        hash_end(hash_mix(hash_mix((uintptr_t)key.op, key.size_and_attribute), key.flags) +
                 hash_mix(hash_mix(1, key.operands[0]), key.operands[1]));
    struct hash_index *index = &batcher->signature_index;
    for (*found = hash_first(index, hash); *found != NO_ENTRY; *found = hash_next(index, *found)) {
        const struct signature *known = &batcher->signatures.items[*found];
        if (memcmp(&known->key, &key, sizeof key) == 0 &&
            (node->op->arity != VARIADIC || padded_in_key(&key) ||
             have_equal_lists(classifier, node, &classifier->nodes[known->first])))
            return EG_OK;
    }
    *found = (uint32_t)batcher->signatures.count;
    TRY(hash_add(index, hash));
    return add_signature(classifier, id, &key);
}
