/* The nodes that a join may take. */
#include "plan/join.h"

/* Returns the window's count if the node is not in it. */
static int find_place(const struct window *window, const struct node *node)
{
    int place = 0;
    while (place < window->count && window_at(window, place) != node)
        place++;
    return place;
}

bool is_computed(const struct window *window, const struct node *operand)
{
    return operand->value && !operand->group && find_place(window, operand) == window->count;
}

bool is_plain_array(const struct window *window, const struct node *operand)
{
    return is_computed(window, operand) && !node_is_narrow(operand) &&
           is_contiguous(node_strides(window->graph, operand));
}

bool has_computed_operands(const struct window *window, const struct node *node)
{
    for (int which = 0; which < node_operands(node); which++)
        if (!is_computed(window, node_argument(window->graph, node, which)))
            return false;
    return true;
}

void window_take(struct window *window, const struct node *node)
{
    node_id *taken = window->end - 1 - find_place(window, node);
    const node_id id = *taken;
    memmove(taken, taken + 1, (size_t)(window->end - 1 - taken) * sizeof *taken);
    *--window->end = id;
    window->count--;
}

struct node *find_only_map(const struct window *window, const struct node *node)
{
    const eg_graph *graph = window->graph;
    for (int place = 1; place < window->count && has_one_use(node); place++) {
        struct node *user = window_at(window, place);
        if (!(user->op->flags & IS_MAP) || user->op->pattern || user->value ||
            node_count(graph, user) != node_count(graph, node))
            continue;
        for (int which = 0; which < node_operands(user); which++)
            if (node_argument(graph, user, which) == node)
                return user;
    }
    return NULL;
}

bool is_in_window(const struct window *window, const struct node *node)
{
    return find_place(window, node) < window->count;
}
