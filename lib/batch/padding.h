/* Batches whose members differ in the size of their first axis, such as a sentence's words. */
#ifndef EG_BATCH_PADDING_H
#define EG_BATCH_PADDING_H

#include "batch/batcher.h"

/* Bits of a signature's `padded`: which tensors of a node have that axis. The first bits are those
 * of the operands. */
enum {
    PADDED_RESULT = 1 << MAX_OPERANDS,
    PADDED_COLUMNS = PADDED_RESULT << 1, /* the result is a matrix with a column for each row */
    /* Products whose gradients add in different orders. */
    FEW_ROWS = PADDED_RESULT << 2,
    MANY_ROWS = PADDED_RESULT << 3,
    PADDED_BITS = (PADDED_RESULT << 4) - 1
};

/* Returns those bits for a node whose `arity` operands have slots, or 0 if it cannot be padded. */
unsigned find_padded_axes(const struct batcher *batcher, const struct node *node, int arity);

/* Whether one of those operands comes from a node that can be padded. */
bool reads_padded(const struct batcher *batcher, const struct node *node, int arity);

/* Moves to the front the members that are to be padded together, the longest first, and returns
 * their number. That is all, unless the padding would be large and dwarf their rows. */
uint32_t take_padded_group(const struct batcher *batcher, node_id *members, uint32_t count);

/* Returns the members' bits, or 0 if all have as many rows. */
unsigned padded_in(const struct batcher *batcher, struct members members);

/* What the rows beyond a member's own must hold. */
enum padding { ANY_PADDING, ZERO_PADDING, NEGATIVE_ZERO_PADDING };

/* As stack_locations, for a value of each member, of which `like` is the first's. */
eg_status stack_padded(struct batcher *batcher, struct members members, node_id like,
                       enum padding padding, const eg_shape *shape, node_id *stacked);

eg_status stack_padded_operand(struct batcher *batcher, struct members members, int which,
                               const eg_shape *shape, node_id *stacked);

/* Gives the members of a group with PADDED_COLUMNS their values, without the padding. */
eg_status remove_padded_columns(struct batcher *batcher, const struct member_group *group);

/* Pads a group's gradient with -0, if a weight's gradient will add up its rows. */
eg_status pad_gradient(struct batcher *batcher, struct member_group *group);

#endif
