/* The layouts of the commands of a trainer's update. Like layout.h, this file is kernel source too.
 */
#ifndef EG_UPDATE_LAYOUT_H
#define EG_UPDATE_LAYOUT_H

/* With a layout of 512 bytes, this many arrays fit in the 1,024 that OpenCL promises to arguments.
 */
enum { LISTED_ARRAYS = 56 };

/* Rows of `length` elements, and the entry of each in a table. The first `carried` rows are sums
 * already, of distinct entries. Sums go to the table itself if `table_rows` is not 0. */
struct entry_sums_layout {
    int64_t rows, length, carried, table_rows;
};

enum { ENTRY_ROWS, ENTRY_INDICES, ENTRY_ORDER, ENTRY_CARRIES, ENTRY_INPUTS };

/* A task sums the squares of one block of one row, and gives a partial of this many words, in a
 * form of the backend's own. */
enum { SQUARES_BLOCK = 8192, PARTIAL_WORDS = 2, SQUARES_PARTS = 31 };

/* An array whose rows have `length` elements. */
struct squares_part {
    int64_t length;
    int first_task; /* the layout's `tasks` for a part that is not there */
    int culprit;
};

/* Array 0 has `partials` partials, of which this command writes those from `first_partial` on. Part
 * i is array i + 1. */
struct squares_layout {
    struct squares_part parts[SQUARES_PARTS];
    int tasks, first_partial, partials;
};

/* A norm is its root times 2 to its exponent. Clipping multiplies by three factors in turn, since
 * their product may lie far below float32's range. The kind and the culprit are as in a fault
 * record, but are numbers. */
enum {
    NORM_ROOT,
    NORM_EXPONENT,
    NORM_CLIPPING,
    NORM_KIND = NORM_CLIPPING + 3,
    NORM_CULPRIT,
    NORM_WORDS
};

/* Gradients are clipped to a norm of `limit` times 2 to `limit_exponent`, unless that is 0. */
struct norm_layout {
    int64_t partials;
    float limit; /* from 1/2 to 1 */
    int limit_exponent;
};

/* docs/training.md has the rules. The last tracks a momentum, and takes weights from a proposal. */
enum {
    SGD_RULE,
    MOMENTUM_RULE,
    ADAGRAD_RULE,
    RMSPROP_RULE,
    ADADELTA_RULE,
    ADAM_RULE,
    AMSGRAD_RULE,
    PROPOSED_RULE
};

/* A product of two floats, which may lie below their range. */
struct tiny_factor {
    float first, second;
};

/* Takes x to kept * x, or if `lost` is not 0 to x - lost * x, since 1 - lost would round most of a
 * small decay away. */
struct decay {
    float kept, lost;
};

/* An exponential moving average loses a fraction of itself, and gains a weighted term. */
struct update_rule {
    int kind;
    int covers_tables; /* nonzero if a sparse part's other rows decay, or join the average */

    /* What a step's direction is multiplied by: usually, and where the weights owe their decay. */
    struct tiny_factor rate, rate_if_owed;
    struct decay weight_decay;

    float mean_loss;
    struct decay mean_decay;
    struct tiny_factor mean_weight;

    /* A mean square is stored as its root. */
    float squares_kept, squares_loss, squares_weight, root_weight;
    struct decay root_decay;

    float epsilon;        /* on the scale of that root */
    float average_weight; /* the sum of the average's weights with this step, or 0 to skip it */
};

/* The arrays that a part may have. Those from the weights on are written. A sparse gradient comes
 * as the output and the inputs of an ENTRY_SUMS. A part without a gradient has one of zeros.
 *
 * A remainder holds what rounding has dropped: a running mean or sum is value + remainder, and one
 * of squares is value^2 (1 + remainder), whose range and precision both exceed a float's. */
enum {
    GRADIENT_ROLE,
    ENTRIES_ROLE,
    ORDER_ROLE,
    PROPOSAL_ROLE, /* laid out as the gradient */
    WEIGHTS_ROLE,
    MOMENT_ROLE,
    REMAINDER_ROLE = MOMENT_ROLE + 3,
    AVERAGE_ROLE = REMAINDER_ROLE + 2,
    AVERAGE_REMAINDER_ROLE,
    OWED_DECAY_ROLE,
    UPDATE_ROLES
};

/* A dense part is one row. A sparse part's moments are written in place, and so are its weights
 * unless the rule covers tables. A frozen part's weights are only read, for its average. */
enum { DENSE_PART, SPARSE_PART, FROZEN_PART };

/* A task is a block of one row, or as many whole rows as fit in a block. */
enum { UPDATE_BLOCK = 2048, UPDATE_PARTS = 12 };

/* The arrays that come before those of the parts. The fault record may be NULL. */
enum { UPDATE_NORM, UPDATE_FAULT, UPDATE_SHARED_ARRAYS };

/* A part is a parameter. `roles` has a bit for each of its arrays, which are listed in that order.
 * One with a bit in `moved` too is followed by the array that gets its new values. */
struct update_part {
    int64_t length;
    int rows, gradient_rows;
    int first_task; /* the layout's `tasks` for a part that is not there */
    int kind, first_array;
    unsigned short roles, moved;
};

struct update_layout {
    struct update_rule rule;
    struct update_part parts[UPDATE_PARTS];
    int tasks, part_count;
};

#endif
