/* Padded batches. A matrix times a weight, and the ops on its rows that follow, run as if every
 * member had as many rows as the longest. A member's value is the start of its place in the batch.
 *
 * No bit changes. An op on rows may compute anything in the padding, which nothing reads as a
 * value. Wherever rows are added up, the padding is first made to give terms of -0 at the end. */
#include "batch/padding.h"

#include "lower/product.h"
#include "ops/movement.h"
#include "ops/product.h"
#include "ops/reductions.h"
#include "ops/rows.h"

/* Larger tensors fill a GPU by themselves, and padding would only waste its time. */
enum { MOST_PADDED = 1 << 16 };

#define FIRST_AXIS dim_bit(1)

static const struct slot *slot_of_argument(const struct batcher *batcher, const struct node *node,
                                           int which)
{
    return &batcher->slots.items[argument_id(batcher->graph, node, which)];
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

bool reads_padded(const struct batcher *batcher, const struct node *node, int arity)
{
    for (int which = 0; which < arity; which++) {
        const uint32_t signature = slot_of_argument(batcher, node, which)->signature;
        if (signature != NO_ENTRY && batcher->signatures.items[signature].spreads_padding)
            return true;
    }
    return false;
}

static bool have_same_rows(const eg_shape *a, const eg_shape *b)
{
    return a->rank > 0 && b->rank > 0 && a->batch == 1 && b->batch == 1 &&
           a->sizes[0] == b->sizes[0];
}

/* The only operand that may be broadcast over the rows and get a gradient is a bias, since that
 * gradient is a plain sum of rows. A custom rule might mix rows, unless it is known not to. */
static unsigned axes_of_map(const struct batcher *batcher, const struct node *node, int arity)
{
    const struct op *op = node->op;
    const eg_shape *shape = node_shape(batcher->graph, node);
    if (op->flags & HAS_CUSTOM_GRADIENT && op->gradient != unchanged_gradient &&
        op->gradient != weight_gradient)
        return 0;
    if (arity == 1 && op->flags & IS_VIEW && !(op->flags & HAS_CUSTOM_GRADIENT))
        return have_same_rows(shape_of_argument(batcher, node, 0), shape) &&
                       (is_reshape(node) || (op->flags & HAS_AXES && !(node->dims & FIRST_AXIS)))
                   ? 1 | PADDED_RESULT
                   : 0;
    unsigned axes = 0;
    for (int which = 0; which < arity; which++) {
        const eg_shape *operand = shape_of_argument(batcher, node, which);
        if (operand->rank == shape->rank && have_same_rows(operand, shape))
            axes |= 1U << which | PADDED_RESULT;
        else if (op->flags & HAS_CUSTOM_GRADIENT ||
                 (op->primitive != MAP_ADD &&
                  slot_of_argument(batcher, node, which)->context & REQUIRES_GRAD))
            return 0;
    }
    return axes;
}

static unsigned axes_of_sum(const struct batcher *batcher, const struct node *node)
{
    const eg_shape *x = shape_of_argument(batcher, node, 0);
    if (x->rank == 0 || !is_small(x))
        return 0;
    return node->dims & FIRST_AXIS                               ? 1
           : have_same_rows(x, node_shape(batcher->graph, node)) ? 1 | PADDED_RESULT
                                                                 : 0;
}

static unsigned axes_of_statistics(const struct batcher *batcher, const struct node *node,
                                   int arity)
{
    const eg_shape *x = shape_of_argument(batcher, node, 0);
    return x->rank == 2 && is_small(x) && node->dims == dim_bit(2) &&
                   have_same_rows(x, shape_of_argument(batcher, node, arity - 1))
               ? ((1U << arity) - 1) | PADDED_COLUMNS
               : 0;
}

/* Padding starts at a product, or at labels that become numbers. */
unsigned find_padded_axes(const struct batcher *batcher, const struct node *node, int arity)
{
    const struct op *op = node->op;
    if (arity == 0 || arity > MAX_OPERANDS || node->holds_indices || node->built_for != NO_NODE ||
        op->flags & HAS_RULE || !is_small(node_shape(batcher->graph, node)))
        return 0;
    if (op == &product_op)
        return axes_of_product(batcher, node);
    if (!reads_padded(batcher, node, arity) &&
        !node_argument(batcher->graph, node, 0)->holds_indices)
        return 0;
    return op->flags & IS_MAP        ? axes_of_map(batcher, node, arity)
           : op->flags & IS_SUM      ? axes_of_sum(batcher, node)
           : is_row_statistics(node) ? axes_of_statistics(batcher, node, arity)
                                     : 0;
}

static int64_t rows_of(const struct batcher *batcher, node_id member)
{
    const int which = !(signature_of(batcher, member)->padded & 1);
    return shape_of_argument(batcher, node_at(batcher, member), which)->sizes[0];
}

static void swap_members(node_id *members, uint32_t a, uint32_t b)
{
    const node_id member = members[a];
    members[a] = members[b];
    members[b] = member;
}

uint32_t take_padded_group(const struct batcher *batcher, node_id *members, uint32_t count)
{
    enum { MOST_WASTE = 4 };
    uint32_t longest = 0;
    int64_t rows = 0;
    for (uint32_t i = 0; i < count; i++) {
        longest = rows_of(batcher, members[i]) > rows_of(batcher, members[longest]) ? i : longest;
        rows += rows_of(batcher, members[i]);
    }
    swap_members(members, 0, longest);
    const int64_t most = rows_of(batcher, members[0]);
    const int64_t operand =
        count_of(batcher->graph, argument_id(batcher->graph, node_at(batcher, members[0]), 0));
    const int64_t result = count_of(batcher->graph, members[0]);
    if (count * most <= MOST_WASTE * rows ||
        count * (operand > result ? operand : result) <= MOST_PADDED)
        return count;
    uint32_t taken = 1;
    for (uint32_t i = 1; i < count; i++)
        if (MOST_WASTE * rows_of(batcher, members[i]) >= most)
            swap_members(members, taken++, i);
    return taken;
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
    const node_id like = argument_id(batcher->graph, node, which);
    const enum padding padding =
        node->op->flags & IS_SUM && node->dims & FIRST_AXIS                ? NEGATIVE_ZERO_PADDING
        : node->op == &product_op || node_at(batcher, like)->holds_indices ? ZERO_PADDING
                                                                           : ANY_PADDING;
    TRY(ARRAY_RESERVE(&batcher->locations, members.count));
    batcher->locations.count = members.count;
    for (uint32_t i = 0; i < members.count; i++)
        batcher->locations.items[i] = operand_location(batcher, members.nodes[i], (uint32_t)which);
    return stack_padded(batcher, members, like, padding, shape, stacked);
}

eg_status remove_padded_columns(struct batcher *batcher, const struct member_group *group)
{
    const struct members members = group->members;
    const int64_t count = count_of(batcher->graph, members.nodes[0]);
    const int64_t most = rows_of(batcher, members.nodes[0]);
    TRY(ARRAY_RESERVE(&batcher->locations, (size_t)(members.count * count)));
    batcher->locations.count = 0;
    for (uint32_t i = 0; i < members.count; i++) {
        const int64_t columns = rows_of(batcher, members.nodes[i]);
        batcher->slots.items[members.nodes[i]].location.offset = (int32_t)batcher->locations.count;
        for (int64_t start = i * count; start < (i + 1) * count; start += most)
            for (int64_t column = 0; column < columns; column++)
                batcher->locations.items[batcher->locations.count++] =
                    (struct location){group->batched, (int32_t)(start + column)};
    }
    const eg_shape shape = EG_SHAPE(batcher->locations.count);
    node_id values;
    TRY(stack_rows(batcher, (struct row_type){.length = 1}, &shape, &values));
    for (uint32_t i = 0; i < members.count; i++)
        batcher->slots.items[members.nodes[i]].location.source = values;
    return EG_OK;
}

eg_status pad_gradient(struct batcher *batcher, struct member_group *group)
{
    const struct members members = group->members;
    const node_id first = members.nodes[0];
    bool adds_rows = false;
    for (int which = 0; which < (int)signature_of(batcher, first)->arity; which++)
        adds_rows |=
            !(group->padded >> which & 1) &&
            slot_of_argument(batcher, node_at(batcher, first), which)->context & REQUIRES_GRAD;
    if (!adds_rows || unreshaped(batcher, group->gradient) == batcher->padded_gradient)
        return EG_OK;
    const int64_t count = count_of(batcher->graph, first);
    TRY(ARRAY_RESERVE(&batcher->locations, members.count));
    batcher->locations.count = members.count;
    for (uint32_t i = 0; i < members.count; i++)
        batcher->locations.items[i] = (struct location){group->gradient, (int32_t)(i * count)};
    const eg_shape shape = *node_shape(batcher->graph, node_at(batcher, group->gradient));
    TRY(stack_padded(batcher, members, first, NEGATIVE_ZERO_PADDING, &shape, &group->gradient));
    batcher->padded_gradient = unreshaped(batcher, group->gradient);
    return EG_OK;
}
