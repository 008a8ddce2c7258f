/* Labels each node of a parse tree with a Tree-LSTM. Each tree builds a graph of its own shape. */
#include "support/training.h"
#include "support/treebank.h"

#include <stdio.h>
#include <stdlib.h>

struct network {
    eg_layer *embedding, *output;
    eg_tree_lstm *lstm;

    /* Room for a tree. */
    eg_rnn_state *stack;
    eg_expr *outputs;
};

/* Fills in the outputs, and returns their number. Nodes come in post-order, so a node's children
 * are on top of the stack, and the root is last. */
static size_t encode(const struct network *network, eg_graph *graph, const struct treebank *bank,
                     size_t tree, eg_random *random)
{
    const size_t first = bank->starts[tree], count = bank->starts[tree + 1] - first;
    eg_rnn_state *top = network->stack;
    for (size_t i = 0; i < count; i++, top++) {
        const size_t children = bank->children[first + i];
        eg_expr word;
        if (children == 0)
            word =
                eg_layer_apply(network->embedding, eg_index(graph, bank->words.numbers[first + i]));
        top -= children;
        network->outputs[i] =
            eg_tree_lstm_step(network->lstm, top, top, children, children ? NULL : &word, random);
    }
    return count;
}

static void learn_batch(struct run *run, const struct network *network, const struct treebank *bank)
{
    eg_expr total = eg_constant(run->graph, EG_SCALAR, 0);
    for (size_t i = 0; i < run->batch_size; i++) {
        const size_t tree = run->batch[i];
        const size_t nodes = encode(network, run->graph, bank, tree, &run->random);
        eg_expr scores = eg_layer_apply(network->output, eg_stack(network->outputs, nodes, 0));
        eg_expr labels =
            eg_input_indices(run->graph, EG_SHAPE(nodes), bank->labels + bank->starts[tree]);
        total = eg_add(total, eg_sum(eg_cross_entropy(scores, labels), EG_ALL_AXES));
    }
    learn(run, total, run->batch_size);
}

static double root_accuracy(const struct network *network, eg_graph *graph,
                            const struct treebank *bank)
{
    size_t correct = 0;
    for (size_t i = bank->corpus.training; i < bank->corpus.count; i++) {
        eg_expr root = network->outputs[encode(network, graph, bank, i, NULL) - 1];
        correct += count_correct(eg_layer_apply(network->output, root),
                                 &bank->labels[bank->starts[i + 1] - 1]);
        eg_graph_clear(graph);
    }
    return (double)correct / (double)(bank->corpus.count - bank->corpus.training);
}

int main(int argc, char **argv)
{
    struct plan plan = {.seed = 1, .epochs = 4, .batch = 16, .rate = 0.004, .anneals = true};
    int64_t width = 128, hidden = 128;
    double dropout = 0.5;
    const struct setting settings[] = {
        PLAN_SETTINGS(plan),
        {"embedding", "a word's width", .integer = &width, .least = 1, .most = 1e5},
        {"hidden", "the Tree-LSTM's width", .integer = &hidden, .least = 1, .most = 1e5},
        {"dropout", "of its inputs", .real = &dropout, .most = 1},
        {0}};
    const struct usage usage = {"TRAIN [TEST]",
                                "Learns the labels of trees such as \"(3 (2 It) (4 works))\". "
                                "Without TEST, it tests itself\non the last tenth of TRAIN. The "
                                "rate falls to 0 over the epochs.",
                                1, 2, .settings = settings};
    char **paths = read_command_line(argc, argv, &usage);
    struct treebank bank = read_trees(paths[0], paths[1]);
    const int64_t words = (int64_t)bank.words.vocabulary.count;

    struct run run = open_run(&plan);
    struct network network = {.stack = resize(NULL, bank.longest, sizeof(eg_rnn_state)),
                              .outputs = resize(NULL, bank.longest, sizeof(eg_expr))};
    eg_tree_lstm_options options = {sizeof options, .dropout = (float)dropout,
                                    .no_peepholes = true};
    network.embedding = eg_model_add_embedding(run.model, "embedding", words, width, NULL);
    network.lstm = eg_model_add_tree_lstm(run.model, "lstm", width, hidden, &options);
    network.output = eg_model_add_linear(run.model, "output", hidden, bank.label_count, NULL);
    note_treebank(&run, &bank);
    begin_training(&run, bank.corpus.training, "trees");
    do {
        while (next_batch(&run))
            learn_batch(&run, &network, &bank);
        printf("test accuracy at the root: %.4f\n", root_accuracy(&network, run.graph, &bank));
    } while (has_epochs_left(&run));

    close_run(&run);
    free(network.stack);
    free(network.outputs);
    free_treebank(&bank);
    return 0;
}
