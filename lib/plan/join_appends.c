/* A layer's two appends join each other, and so do the rotary embeddings of its keys and queries.
 */
#include "ops/append.h"
#include "ops/rotary.h"
#include "plan/join.h"

/* Returns the first append from `*place` on, and moves past it. */
static struct node *next_append(const struct window *window, int *place)
{
    while (*place < window->count)
        if (is_append(window_at(window, (*place)++)))
            return window_at(window, *place - 1);
    return NULL;
}

static bool can_turn_now(const struct window *window, const struct node *node)
{
    const eg_graph *graph = window->graph;
    return is_forward_rotary(node) && !node->value && !node->group && node_count(graph, node) > 0 &&
           is_plain_array(window, node_argument(graph, node, 0)) &&
           is_plain_array(window, node_argument(graph, node, 1));
}

static bool turn_alike(const eg_graph *graph, const struct node *a, const struct node *b)
{
    const struct rotary_layout of_a = rotary_layout_of(graph, a), of_b = rotary_layout_of(graph, b);
    const struct operand table = argument_operand(graph, a, 1),
                         other = argument_operand(graph, b, 1);
    return a->op == b->op && table.memory == other.memory && table.offset == other.offset &&
           of_a.tokens == of_b.tokens && of_a.size == of_b.size && of_a.pairs == of_b.pairs;
}

static struct node *find_queries(const struct window *window, const struct node *keys)
{
    for (int place = 0; place < window->count; place++) {
        struct node *node = window_at(window, place);
        if (node != keys && can_turn_now(window, node) && turn_alike(window->graph, node, keys))
            return node;
    }
    return NULL;
}

static bool find_appends(const struct window *window, struct appends *appends)
{
    eg_graph *graph = window->graph;
    int place = 0;
    struct node *keys = next_append(window, &place), *values = next_append(window, &place);
    if (!values || !can_append_together(graph, keys, values) ||
        !is_computed(window, node_argument(graph, keys, EARLIER_TOKENS)) ||
        !is_computed(window, node_argument(graph, values, EARLIER_TOKENS)) ||
        !is_plain_array(window, node_argument(graph, values, NEW_TOKENS)))
        return false;
    *appends = (struct appends){keys, values, NULL, NULL};
    struct node *new_keys = &graph->nodes.items[keys->arguments[NEW_TOKENS]];
    if (is_plain_array(window, new_keys))
        return true;
    if (!has_one_use(new_keys) || !can_turn_now(window, new_keys))
        return false;
    appends->turned_keys = new_keys;
    appends->turned_queries = find_queries(window, new_keys);
    return true;
}

bool may_join_appends(const struct node *head)
{
    return is_forward_rotary(head) || is_append(head);
}

eg_status join_appends(const struct window *window, struct joined *joined)
{
    const struct node *head = window_at(window, 0);
    struct appends appends;
    if (!find_appends(window, &appends) ||
        (head != appends.turned_queries && head != appends.turned_keys && head != appends.keys))
        return EG_OK;
    enum { MOST_MEMBERS = 4 };
    struct node *const members[MOST_MEMBERS] = {appends.turned_queries, appends.turned_keys,
                                                appends.keys, appends.values};
    for (int i = 0; i < MOST_MEMBERS; i++)
        if (members[i])
            joined->members[joined->count++] = members[i];
    return lower_appends(window->graph, &appends);
}
