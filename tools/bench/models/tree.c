/* A binary Tree-LSTM, written with ops, and a loss at every node. */
#include "networks.h"

enum { HIDDEN = 128 };
enum { INPUT, OUTPUT, CANDIDATE, GATES };
enum {
    FROM_WORD,
    FROM_BOTH = FROM_WORD + GATES,
    FROM_CHILD = FROM_BOTH + GATES,
    BIASES = FROM_CHILD + 2,
    FORGET_BIAS = BIASES + GATES,
    SCORER,
    WEIGHTS
};

static void add_tree(struct network *network, eg_model *model, const struct dataset *dataset)
{
    for (int i = 0; i < WEIGHTS; i++) {
        const eg_shape shape = i < FROM_BOTH    ? EG_SHAPE(HIDDEN, EMBEDDING)
                               : i < FROM_CHILD ? EG_SHAPE(HIDDEN, 2 * HIDDEN)
                               : i < BIASES     ? EG_SHAPE(HIDDEN, HIDDEN)
                               : i < SCORER     ? EG_SHAPE(HIDDEN)
                                                : EG_SHAPE(dataset->labels, HIDDEN);
        network->weights[i] = eg_model_add(model, NULL, shape, eg_init_glorot(1));
    }
}

static eg_expr affine(const eg_expr *w, int bias, int weight, eg_expr x)
{
    return eg_add(w[bias], eg_matmul(w[weight], x));
}

static void tree_losses(const struct network *network, struct sentence tree, eg_expr *losses)
{
    eg_expr w[WEIGHTS], *h = network->room, *c = h + tree.length; /* the tops of two stacks */
    for (int i = 0; i < WEIGHTS; i++)
        w[i] = eg_use(network->graph, network->weights[i]);
    for (size_t n = 0; n < tree.length; n++, h++, c++) {
        const struct token node = tree.tokens[n];
        h -= node.children;
        c -= node.children;
        const int from = node.children ? FROM_BOTH : FROM_WORD;
        const eg_expr x = node.children
                              ? eg_concat(h, 2, 0)
                              : eg_lookup(network->table, eg_index(network->graph, node.word));
        const eg_expr input = eg_sigmoid(affine(w, BIASES + INPUT, from + INPUT, x));
        const eg_expr output = eg_sigmoid(affine(w, BIASES + OUTPUT, from + OUTPUT, x));
        eg_expr cell = eg_mul(input, eg_tanh(affine(w, BIASES + CANDIDATE, from + CANDIDATE, x)));
        for (int k = 0; k < node.children; k++)
            cell = eg_add(cell,
                          eg_mul(eg_sigmoid(affine(w, FORGET_BIAS, FROM_CHILD + k, h[k])), c[k]));
        *c = cell;
        *h = eg_mul(output, eg_tanh(cell));
        const eg_expr scores = eg_matmul(w[SCORER], *h);
        losses[n] = eg_cross_entropy(scores, eg_index(network->graph, node.label));
    }
}

const struct model tree_model = {"tree", "tree", dataset_of_trees, add_tree, tree_losses, NULL};
