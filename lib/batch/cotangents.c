/* Adds up the contributions to each member's gradient, just as autodiff/differentiate.c would: in
 * the order of their users, with terms that combine standing in the place of the first. */
#include "batch/cotangents.h"

#include "batch/join.h"
#include "batch/padding.h"
#include "ops/accumulate.h"
#include "ops/movement.h"

static struct location row_at(struct location start, int64_t step, uint32_t row)
{
    return (struct location){start.source, (int32_t)(start.offset + row * step)};
}

static bool was_combined_so(const struct batcher *batcher, const struct cotangent *first)
{
    bool is_same = first->combined != NO_NODE && first->combined_count == batcher->combinable.count;
    for (size_t i = 0; is_same && i < batcher->combinable.count; i++)
        is_same = batcher->combined.items[first->first_combined + i].cotangent ==
                  batcher->combinable.items[i].cotangent;
    return is_same;
}

/* Combines terms that are the same row of equally shaped cotangents. The whole cotangents are
 * combined once, for all their rows. */
static eg_status combine_rows(struct batcher *batcher, struct location *sum)
{
    eg_graph *graph = batcher->graph;
    const struct cotangent_row *combinable = batcher->combinable.items;
    const size_t count = batcher->combinable.count;
    struct cotangent *cotangents = batcher->cotangents.items,
                     *first = &cotangents[combinable->cotangent];
    if (count > 1 && !was_combined_so(batcher, first)) {
        TRY(ARRAY_RESERVE(&graph->terms, count));
        first->first_combined = (uint32_t)batcher->combined.count;
        first->combined_count = (uint32_t)count;
        for (size_t i = 0; i < count; i++) {
            graph->terms.items[i] = cotangents[combinable[i].cotangent].start.source;
            TRY(ARRAY_APPEND(&batcher->combined, combinable[i]));
        }
        TRY(take_node_id(first->op->combine(graph, graph->terms.items, count), &first->combined));
    }
    *sum = row_at(count > 1 ? (struct location){first->combined, 0} : first->start, first->step,
                  combinable->row);
    return EG_OK;
}

/* Returns the term that the rule of a product or a gather would have made for this user alone. */
static struct term term_of(const struct batcher *batcher, struct cotangent_row entry)
{
    const node_id id = batcher->uses.items[entry.use].user;
    const struct slot *slot = &batcher->slots.items[id];
    const struct member_group *group = &batcher->groups.items[slot->group];
    const int64_t count = count_of(batcher->graph, group->members.nodes[0]);
    const struct term_operand upstream = {
        row_at((struct location){group->gradient, 0}, count, entry.row), id};
    const node_id other =
        signature_of(batcher, id)->arity == 2
            ? batcher->uses.items[slot->operands + (entry.use == slot->operands)].node
            : NO_NODE;
    const struct term_operand operand = operand_for(batcher->graph, other);
    const struct node *whole =
        node_at(batcher, batcher->cotangents.items[entry.cotangent].start.source);
    if (!(whole->op->flags & IS_PRODUCT))
        return (struct term){{upstream, operand}, node_at(batcher, id)->index};
    return whole->arguments[0] == group->gradient ? (struct term){{upstream, operand}, whole->dims}
                                                  : (struct term){{operand, upstream}, whole->dims};
}

static eg_status combine_terms(struct batcher *batcher, node_id target, struct location *sum)
{
    const struct cotangent_row *combinable = batcher->combinable.items;
    const struct cotangent *cotangents = batcher->cotangents.items,
                           *first = &cotangents[combinable->cotangent];
    bool are_alike = true;
    for (size_t i = 0; are_alike && i < batcher->combinable.count; i++) {
        const struct cotangent *cotangent = &cotangents[combinable[i].cotangent];
        are_alike = cotangent->has_rows && combinable[i].row == combinable->row &&
                    node_at(batcher, cotangent->start.source)->shape ==
                        node_at(batcher, first->start.source)->shape;
    }
    if (are_alike)
        return combine_rows(batcher, sum);
    TRY(ARRAY_RESERVE(&batcher->terms, batcher->combinable.count));
    for (size_t i = 0; i < batcher->combinable.count; i++)
        batcher->terms.items[i] = term_of(batcher, combinable[i]);
    sum->offset = 0;
    return join_terms(batcher->graph, first->op, batcher->terms.items, batcher->combinable.count,
                      target, &sum->source);
}

/* Moves the incoming row at `first`, and all later users' rows with the same op, to
 * `combinable`. */
static eg_status take_combinable(struct batcher *batcher, size_t first)
{
    struct cotangent_row *incoming = batcher->incoming.items;
    const struct op *op = batcher->cotangents.items[incoming[first].cotangent].op;
    TRY(ARRAY_RESERVE(&batcher->combinable, first + 1));
    batcher->combinable.count = 0;
    for (size_t i = first + 1; i-- > 0;) {
        if (incoming[i].cotangent == NO_ENTRY ||
            batcher->cotangents.items[incoming[i].cotangent].op != op)
            continue;
        batcher->combinable.items[batcher->combinable.count++] = incoming[i];
        incoming[i].cotangent = NO_ENTRY;
    }
    return EG_OK;
}

/* Lists a node's contributions in `incoming`, from its last user's back to its first's. */
static inline eg_status list_incoming(struct batcher *batcher, const struct slot *slot)
{
    batcher->incoming.count = 0;
    for (uint32_t use = slot->last_use; use != NO_ENTRY; use = batcher->uses.items[use].earlier) {
        const struct slot *user = &batcher->slots.items[batcher->uses.items[use].user];
        TRY(ARRAY_APPEND(&batcher->incoming,
                         (struct cotangent_row){batcher->groups.items[user->group].cotangents +
                                                    use - user->operands,
                                                user->row, use}));
    }
    return EG_OK;
}

static inline eg_status list_addends(struct batcher *batcher, node_id id)
{
    TRY(list_incoming(batcher, &batcher->slots.items[id]));
    TRY(ARRAY_RESERVE(&batcher->addends, batcher->addends.count + batcher->incoming.count));
    for (size_t i = batcher->incoming.count; i-- > 0;) {
        const struct cotangent_row entry = batcher->incoming.items[i];
        if (entry.cotangent == NO_ENTRY)
            continue;
        const struct cotangent *cotangent = &batcher->cotangents.items[entry.cotangent];
        struct location *addend = &batcher->addends.items[batcher->addends.count++];
        *addend = row_at(cotangent->start, cotangent->step, entry.row);
        if (cotangent->op) {
            TRY(take_combinable(batcher, i));
            TRY(combine_terms(batcher, id, addend));
        }
    }
    return EG_OK;
}

/* Stacks addend number `column` of each member. Members with fewer add -0, which changes no bit. */
static eg_status stack_column(struct batcher *batcher, struct members members, uint32_t column,
                              const eg_shape *shape, node_id *stacked)
{
    const uint32_t *ends = batcher->addend_ends.items;
    const node_id first = members.nodes[0];
    TRY(ARRAY_RESERVE(&batcher->locations, members.count));
    batcher->locations.count = members.count;
    for (uint32_t i = 0, start = 0; i < members.count; start = ends[i++]) {
        struct location *location = &batcher->locations.items[i];
        if (start + column < ends[i])
            *location = batcher->addends.items[start + column];
        else
            TRY(find_zeros(batcher, true, count_of(batcher->graph, first), location));
    }
    return padded_in(batcher, members) & PADDED_RESULT
               ? stack_padded(batcher, members, first, ANY_PADDING, shape, stacked)
               : stack_locations(batcher, first, shape, stacked);
}

/* Adds the many addends of a single node, which are rows of batches, by one stack and one sum. */
static eg_status add_as_rows(struct batcher *batcher, node_id id, node_id *sum)
{
    eg_graph *graph = batcher->graph;
    const eg_shape shape =
        EG_SHAPE(batcher->addends.count, node_count(graph, node_at(batcher, id)));
    TRY(ARRAY_COPY(&batcher->locations, &batcher->addends));
    TRY(stack_locations(batcher, id, &shape, sum));
    return take_node_id(add_terms_in_rows(expr_at(graph, *sum), expr_at(graph, id)), sum);
}

static eg_status add_addends(struct batcher *batcher, struct members members, uint32_t most,
                             node_id *sum)
{
    enum { MANY_ADDENDS = 4 };
    eg_graph *graph = batcher->graph;
    const struct node *node = node_at(batcher, members.nodes[0]);
    const int64_t count = node_count(graph, node);
    if (members.count == 1 && most >= MANY_ADDENDS && count <= MOST_STACKED / most &&
        node_count(graph, node_at(batcher, batcher->addends.items->source)) > count)
        return add_as_rows(batcher, members.nodes[0], sum);

    const eg_shape *own = node_shape(graph, node);
    const eg_shape shape = members.count == 1 ? *own : batched_shape(own, own->rank, members.count);
    TRY(ARRAY_RESERVE(&graph->addends, most));
    for (uint32_t column = 0; column < most; column++)
        TRY(stack_column(batcher, members, column, &shape, &graph->addends.items[column]));
    return take_node_id(add_terms_as_tree(graph, graph->addends.items, most), sum);
}

/* Whether member i gets row i of the same cotangents as every other member, in the same order. */
static bool have_aligned_cotangents(const struct batcher *batcher, struct members members)
{
    const struct slot *slots = batcher->slots.items;
    const struct use *uses = batcher->uses.items;
    for (uint32_t use = slots[members.nodes[0]].last_use; use != NO_ENTRY;
         use = uses[use].earlier) {
        const struct slot *user = &slots[uses[use].user];
        const struct member_group *group = &batcher->groups.items[user->group];
        if (user->row != 0 || group->members.count != members.count ||
            !batcher->cotangents.items[group->cotangents + use - user->operands].has_rows)
            return false;
    }
    for (uint32_t i = 1; i < members.count; i++) {
        uint32_t own = slots[members.nodes[i]].last_use, first = slots[members.nodes[0]].last_use;
        for (; own != NO_ENTRY && first != NO_ENTRY;
             own = uses[own].earlier, first = uses[first].earlier) {
            const struct slot *user = &slots[uses[own].user], *model = &slots[uses[first].user];
            if (user->group != model->group || user->row != i ||
                own - user->operands != first - model->operands)
                return false;
        }
        if (own != first)
            return false;
    }
    return slots[members.nodes[0]].last_use != NO_ENTRY;
}

/* Adds aligned cotangents whole, which is the usual case: nothing is listed by member, and nothing
 * is copied. Leaves NO_NODE if some contributions were combined for the first member alone. */
static eg_status add_whole_addends(struct batcher *batcher, struct members members, node_id *sum)
{
    eg_graph *graph = batcher->graph;
    const eg_shape *own = node_shape(graph, node_at(batcher, members.nodes[0]));
    const eg_shape shape = batched_shape(own, own->rank, members.count);
    TRY(list_addends(batcher, members.nodes[0]));
    const size_t count = batcher->addends.count;
    batcher->addends.count = 0;
    TRY(ARRAY_RESERVE(&graph->addends, count));
    for (size_t i = 0; i < count; i++) {
        const eg_expr addend = expr_at(graph, batcher->addends.items[i].source);
        if (node_count(graph, node_of(addend)) != shape_count(&shape))
            return EG_OK;
        TRY(take_node_id(reshape_to(addend, &shape), &graph->addends.items[i]));
    }
    for (uint32_t i = 0; i < members.count; i++)
        batcher->slots.items[members.nodes[i]].row = i;
    return take_node_id(add_terms_as_tree(graph, graph->addends.items, count), sum);
}

eg_status sum_cotangents(struct batcher *batcher, struct members members, node_id *sum,
                         bool *has_single_use)
{
    TRY(ARRAY_RESERVE(&batcher->addend_ends, members.count));
    batcher->graph->building_for = members.nodes[0];
    batcher->addends.count = 0;
    *sum = NO_NODE;
    if (members.count > 1 && have_aligned_cotangents(batcher, members))
        TRY(add_whole_addends(batcher, members, sum));
    *has_single_use = *sum != NO_NODE && batcher->incoming.count == 1;
    if (*sum != NO_NODE)
        return EG_OK;

    uint32_t most = 0;
    for (uint32_t i = 0; i < members.count; i++) {
        const size_t start = batcher->addends.count;
        TRY(list_addends(batcher, members.nodes[i]));
        const uint32_t count = (uint32_t)(batcher->addends.count - start);
        batcher->addend_ends.items[i] = (uint32_t)batcher->addends.count;
        batcher->slots.items[members.nodes[i]].row = count > 0 ? i : NO_ENTRY;
        most = count > most ? count : most;
        *has_single_use |= batcher->incoming.count == 1;
    }
    return most > 0 ? add_addends(batcher, members, most, sum) : EG_OK;
}
