/* Padded batches. A matrix times a weight, and the ops on its rows that follow, run as if every
 * member had as many rows as the longest. A member's value is the start of its place in the batch.
 *
 * No bit changes. An op on rows may compute anything in the padding, which nothing reads as a
 * value. Wherever rows are added up, the padding is first made to give terms of -0 at the end. */
#include "batch/padding.h"

#include "lower/product.h"
#include "ops/product.h"

/* Larger tensors fill a GPU by themselves, and padding would only waste its time. */
enum { MOST_PADDED = 1 << 16 };

static const struct slot *slot_of_argument(const struct batcher *batcher, const struct node *node,
                                           int which)
{
    return &batcher->slots.items[node->arguments[which]];
}

static const eg_shape *shape_of_argument(const struct batcher *batcher, const struct node *node,
                                         int which)
{
    return node_shape(batcher->graph, node_argument(batcher->graph, node, which));
}

static bool is_small(const eg_shape *shape)
{
    return shape->batch == 1 && shape_count(shape) > 0 && shape_count(shape) <= MOST_PADDED;
}

/* The rows are the depth of the weight's gradient, where a further block of terms would add a +0.
 * Their number also decides whether each gradient joins others; see is_thin in ops/product.c. */
static unsigned axes_of_product(const struct batcher *batcher, const struct node *node)
{
    const eg_shape *x = shape_of_argument(batcher, node, 0),
                   *weight = shape_of_argument(batcher, node, 1);
    if (x->rank != 2 || weight->rank != 2 || weight->batch != 1 || !is_small(x) ||
        node->dims & ~TRANSPOSED_B || x->sizes[0] > PRODUCT_BLOCK ||
        slot_of_argument(batcher, node, 0)->context & IS_WEIGHT ||
        !(slot_of_argument(batcher, node, 1)->context & IS_WEIGHT))
        return 0;
    const int64_t rows = x->sizes[0], inputs = x->sizes[1];
    const int64_t outputs = node_shape(batcher->graph, node)->sizes[1];
    return 1 | PADDED_RESULT | (rows <= inputs && rows <= outputs ? FEW_ROWS : 0) |
           (outputs <= rows && outputs <= inputs ? MANY_ROWS : 0);
}

static bool reads_padded(const struct batcher *batcher, const struct node *node)
{
    for (int which = 0; which < node->op->arity; which++) {
        const uint32_t signature = slot_of_argument(batcher, node, which)->signature;
        if (signature != NO_ENTRY && batcher->signatures.items[signature].padded & PADDED_RESULT)
            return true;
    }
    return false;
}

/* The only broadcast is of a bias, whose gradient is a plain sum of rows. */
static unsigned axes_of_map(const struct batcher *batcher, const struct node *node)
{
    const eg_shape *shape = node_shape(batcher->graph, node);
    unsigned axes = PADDED_RESULT;
    for (int which = 0; which < node->op->arity; which++) {
        const eg_shape *operand = shape_of_argument(batcher, node, which);
        if (eg_shape_equal(*operand, *shape))
            axes |= 1U << which;
        else if (node->op->primitive != MAP_ADD || operand->rank >= shape->rank)
            return 0;
    }
    return axes;
}

unsigned find_padded_axes(const struct batcher *batcher, const struct node *node)
{
    const struct op *op = node->op;
    if (node->holds_indices || node->built_for != NO_NODE ||
        op->flags & (IS_VIEW | HAS_RULE | HAS_CUSTOM_GRADIENT) ||
        !is_small(node_shape(batcher->graph, node)))
        return 0;
    if (op == &product_op)
        return axes_of_product(batcher, node);
    if (!reads_padded(batcher, node))
        return 0;
    if (op->flags & IS_SUM)
        return node->dims & dim_bit(1) ? 1 : 0;
    return op->flags & IS_MAP ? axes_of_map(batcher, node) : 0;
}

static int64_t rows_of(const struct batcher *batcher, node_id member)
{
    const struct node *node = node_at(batcher, member);
    return (node->op->flags & IS_SUM ? shape_of_argument(batcher, node, 0)
                                     : node_shape(batcher->graph, node))
        ->sizes[0];
}

void put_longest_first(const struct batcher *batcher, node_id *members, uint32_t count)
{
    uint32_t longest = 0;
    for (uint32_t i = 1; i < count; i++)
        longest = rows_of(batcher, members[i]) > rows_of(batcher, members[longest]) ? i : longest;
    const node_id first = members[longest];
    members[longest] = members[0];
    members[0] = first;
}

unsigned padded_in(const struct batcher *batcher, struct members members)
{
    const unsigned padded = members.count > 1 ? signature_of(batcher, members.nodes[0])->padded : 0;
    for (uint32_t i = 1; padded && i < members.count; i++)
        if (rows_of(batcher, members.nodes[i]) != rows_of(batcher, members.nodes[0]))
            return padded;
    return 0;
}

eg_status stack_padded(struct batcher *batcher, struct members members, node_id like,
                       enum padding padding, const eg_shape *shape, node_id *stacked)
{
    const int64_t count = count_of(batcher->graph, like), most = rows_of(batcher, members.nodes[0]);
    if (padding == ANY_PADDING && is_whole_source(batcher, count))
        return stack_locations(batcher, like, shape, stacked);

    const int64_t length = count / most;
    struct location zeros;
    TRY(find_zeros(batcher, padding != ZERO_PADDING, length, &zeros));
    TRY(ARRAY_RESERVE(&batcher->locations, (size_t)(members.count * most)));
    batcher->locations.count = (size_t)(members.count * most);
    struct location *locations = batcher->locations.items;
    for (uint32_t i = members.count; i-- > 0;) {
        const struct location start = locations[i];
        const int64_t rows = rows_of(batcher, members.nodes[i]);
        for (int64_t row = 0; row < most; row++)
            locations[i * most + row] =
                row < rows ? (struct location){start.source, (int32_t)(start.offset + row * length)}
                           : zeros;
    }
    return stack_rows(batcher, (struct row_type){length, node_at(batcher, like)->holds_indices},
                      shape, stacked);
}

/* A factor's +0 times the upstream's -0 is a term of -0. The bits of +0 are also index 0. */
eg_status stack_padded_operand(struct batcher *batcher, struct members members, int which,
                               const eg_shape *shape, node_id *stacked)
{
    const struct node *node = node_at(batcher, members.nodes[0]);
    const node_id like = node->arguments[which];
    const enum padding padding = node->op->flags & IS_SUM ? NEGATIVE_ZERO_PADDING
                                 : node->op == &product_op || node_at(batcher, like)->holds_indices
                                     ? ZERO_PADDING
                                     : ANY_PADDING;
    TRY(ARRAY_RESERVE(&batcher->locations, members.count));
    batcher->locations.count = members.count;
    for (uint32_t i = 0; i < members.count; i++)
        batcher->locations.items[i] = operand_location(batcher, members.nodes[i], (uint32_t)which);
    return stack_padded(batcher, members, like, padding, shape, stacked);
}

eg_status pad_gradient(struct batcher *batcher, struct member_group *group)
{
    const struct members members = group->members;
    const node_id first = members.nodes[0];
    bool adds_rows = false;
    for (int which = 0; which < node_at(batcher, first)->op->arity; which++)
        adds_rows |=
            !(group->padded >> which & 1) &&
            slot_of_argument(batcher, node_at(batcher, first), which)->context & REQUIRES_GRAD;
    if (!adds_rows)
        return EG_OK;
    const int64_t count = count_of(batcher->graph, first);
    TRY(ARRAY_RESERVE(&batcher->locations, members.count));
    batcher->locations.count = members.count;
    for (uint32_t i = 0; i < members.count; i++)
        batcher->locations.items[i] = (struct location){group->gradient, (int32_t)(i * count)};
    const eg_shape shape = *node_shape(batcher->graph, node_at(batcher, group->gradient));
    return stack_padded(batcher, members, first, NEGATIVE_ZERO_PADDING, &shape, &group->gradient);
}
