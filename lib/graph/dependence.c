/* Whether a gradient would flow from one expression to another. */
#include "graph/indices.h"
#include "graph/walk.h"

eg_status eg_depends_on(eg_expr y, eg_expr x, bool *depends)
{
    if (!depends)
        return FAIL(EG_INVALID_ARGUMENT, "depends_on: depends is NULL");
    *depends = false;
    TRY(tensors_check((eg_expr[]){y, x}, 2, "depends_on"));
    eg_graph *graph = y.graph_;
    struct walk walk;
    if (walk_begin(&walk, graph) != EG_OK)
        return FAIL_IN(EG_OUT_OF_MEMORY, "depends_on");
    walk_mark_root(&walk, y.node_);
    while (walk.waiting > 0) {
        const struct node *node = walk_next(&walk);
        *depends |= node == node_of(x) && !node->holds_indices;
        for (int which = 0; !node->holds_indices && which < node_arity(node); which++)
            if (passes_gradient(node, which) && argument_id(graph, node, which) >= x.node_)
                walk_mark(&walk, argument_id(graph, node, which));
    }
    return EG_OK;
}
