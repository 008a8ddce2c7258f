/* Transposes that stay in place. */
#include "plan/transposes.h"

#include "plan/compute.h"

/* One that so many passes have wanted is made and kept, or a loop that reads after every step would
 * walk back to it every time. */
enum { MOST_PASSES_IN_PLACE = 3 };

static bool is_transpose(eg_graph *graph, node_id id)
{
    eg_expr original;
    return is_matrix_transpose(expr_at(graph, id), &original);
}

static void insist_on_value(eg_graph *graph, node_id id)
{
    if (is_transpose(graph, id))
        graph->nodes.items[id].transpose.is_in_place = false;
}

void choose_transposes_in_place(eg_graph *graph)
{
    const node_id *walked = graph->walked.items;
    for (size_t i = 0; i < graph->walked.count; i++) {
        struct node *node = &graph->nodes.items[walked[i]];
        if (is_transpose(graph, walked[i]))
            node->transpose.is_in_place = !node->keep_after_pass && !graph->watches_nan;
    }
    for (size_t i = 0; i < graph->walked.count; i++) {
        const struct node *node = &graph->nodes.items[walked[i]];
        if (!(node->op->attributes & IS_PRODUCT))
            for (int which = 0; which < node_operands(node); which++)
                insist_on_value(graph, argument_id(graph, node, which));
    }
    for (size_t i = 0; i < graph->requests.count; i++)
        insist_on_value(graph, graph->requests.items[i].node);
}

void compute_transpose_in_place(eg_graph *graph, struct node *node)
{
    struct node *original = &graph->nodes.items[node->arguments[0]];
    node->value = buffer_share(original->value);
    if (node->transpose.passes + 1 == MOST_PASSES_IN_PLACE)
        node->computed_before = true;
    else
        node->transpose.passes++;
    end_use(graph, original);
}
