/* Joining neighbouring nodes in one command, which saves a launch or a pass over memory. Where the
 * fuser lets maps wait, a join looks ahead from a product or an append, and runs later nodes early.
 * It takes only those whose other operands exist, so it never parts a group of maps. */
#ifndef EG_PLAN_JOIN_H
#define EG_PLAN_JOIN_H

#include "graph/values.h"

enum { WINDOW_NODES = 32 };

/* The next nodes of a pass, which lists them backwards. The first is the head. */
struct window {
    eg_graph *graph;
    node_id *end;
    int count;
};

static inline struct node *window_at(const struct window *window, int place)
{
    return &window->graph->nodes.items[window->end[-1 - place]];
}

/* Whether an operand of one of the window's nodes has its value. */
bool is_computed(const struct window *window, const struct node *operand);

/* The same, where the value must also be floats that follow one another. */
bool is_plain_array(const struct window *window, const struct node *operand);

bool has_computed_operands(const struct window *window, const struct node *node);

/* Whether a node's value need not be stored if its one user joins it. */
static inline bool has_one_use(const struct node *node)
{
    return node->pending_uses == 1 && !node->keep_after_pass;
}

bool is_in_window(const struct window *window, const struct node *node);

/* Returns the node's only user, if that is an elementwise node of its size in the window. */
struct node *find_only_map(const struct window *window, const struct node *node);

/* Moves one of the window's nodes before the others, and out of the window. */
void window_take(struct window *window, const struct node *node);

/* The nodes that a command has computed, each after those that it reads. */
struct joined {
    int count;
    struct node *members[WINDOW_NODES];
};

/* These submit the commands for the head, whose operands are ready to be read, and for what joins
 * it. They leave `joined` empty if the head is to run as usual. */
static inline bool may_join_product(const struct node *head)
{
    return head->op->lower_with && !head->value;
}

eg_status join_product(const struct window *window, struct joined *joined);

bool may_join_convolution(const eg_graph *graph, const struct node *head);
eg_status join_convolution(const struct window *window, struct joined *joined);

bool may_join_appends(const struct node *head);
eg_status join_appends(const struct window *window, struct joined *joined);

#endif
