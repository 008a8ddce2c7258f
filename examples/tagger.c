/* Tags each word of a sentence, from an LSTM that reads forwards and one that reads backwards. Each
 * sentence builds a graph of its own length. */
#include "support/training.h"
#include "support/treebank.h"

#include <stdio.h>
#include <stdlib.h>

struct network {
    eg_layer *embedding, *mixer, *output;
    eg_rnn *forwards, *backwards;
    eg_expr *inputs, *outputs; /* room for a sentence */
};

static size_t length_of(const struct treebank *bank, size_t sentence)
{
    return bank->starts[sentence + 1] - bank->starts[sentence];
}

/* Gives {words, tags}. */
static eg_expr score(const struct network *network, eg_graph *graph, const struct treebank *bank,
                     size_t sentence, eg_random *random)
{
    const int32_t *words = bank->words.numbers + bank->starts[sentence];
    const size_t length = length_of(bank, sentence);
    eg_expr *inputs = network->inputs, *outputs = network->outputs, halves[2];
    for (size_t i = 0; i < length; i++)
        inputs[i] = eg_layer_apply(network->embedding, eg_index(graph, words[i]));

    eg_rnn_state left = {0}, right = {0};
    for (size_t i = 0; i < length; i++)
        outputs[i] = eg_rnn_step(network->forwards, &left, inputs[i], random);
    halves[0] = eg_stack(outputs, length, 0);
    for (size_t i = length; i-- > 0;)
        outputs[i] = eg_rnn_step(network->backwards, &right, inputs[i], random);
    halves[1] = eg_stack(outputs, length, 0);

    eg_expr mixed = eg_tanh(eg_layer_apply(network->mixer, eg_concat(halves, 2, 1)));
    return eg_layer_apply(network->output, mixed);
}

static void learn_batch(struct run *run, const struct network *network, const struct treebank *bank)
{
    eg_expr total = eg_constant(run->graph, EG_SCALAR, 0);
    size_t words = 0;
    for (size_t i = 0; i < run->batch_size; i++) {
        const size_t sentence = run->batch[i], length = length_of(bank, sentence);
        eg_expr scores = score(network, run->graph, bank, sentence, &run->random);
        eg_expr tags =
            eg_input_indices(run->graph, EG_SHAPE(length), bank->labels + bank->starts[sentence]);
        total = eg_add(total, eg_sum(eg_cross_entropy(scores, tags), EG_ALL_AXES));
        words += length;
    }
    learn(run, total, words);
}

static double accuracy(const struct network *network, eg_graph *graph, const struct treebank *bank)
{
    size_t correct = 0, words = 0;
    for (size_t i = bank->corpus.training; i < bank->corpus.count; i++) {
        correct +=
            count_correct(score(network, graph, bank, i, NULL), bank->labels + bank->starts[i]);
        words += length_of(bank, i);
        eg_graph_clear(graph);
    }
    return (double)correct / (double)words;
}

int main(int argc, char **argv)
{
    struct plan plan = {.seed = 1, .epochs = 5, .batch = 16, .rate = 0.01};
    int64_t width = 128, hidden = 50, mixed = 32;
    double dropout = 0.2;
    const struct setting settings[] = {
        PLAN_SETTINGS(plan),
        {"embedding", "a word's width", .integer = &width, .least = 1, .most = 1e5},
        {"hidden", "each LSTM's width", .integer = &hidden, .least = 1, .most = 1e5},
        {"mixer", "the width of the layer above them", .integer = &mixed, .least = 1, .most = 1e5},
        {"dropout", "of the LSTMs' inputs", .real = &dropout, .most = 1},
        {0}};
    const struct usage usage = {"TRAIN [TEST]",
                                "Learns to tag words, from lines such as \"Mary|I-PER sang|O\". "
                                "Without TEST, it tests\nitself on the last tenth of TRAIN.",
                                1, 2, .settings = settings};
    char **paths = read_command_line(argc, argv, &usage);
    struct treebank bank = read_tagged(paths[0], paths[1]);
    const int64_t words = (int64_t)bank.words.vocabulary.count;

    struct run run = open_run(&plan);
    struct network network = {.inputs = resize(NULL, bank.longest, sizeof(eg_expr)),
                              .outputs = resize(NULL, bank.longest, sizeof(eg_expr))};
    eg_rnn_options options = {sizeof options, .dropout = (float)dropout};
    network.embedding = eg_model_add_embedding(run.model, "embedding", words, width, NULL);
    network.forwards = eg_model_add_lstm(run.model, "forwards", width, hidden, &options);
    network.backwards = eg_model_add_lstm(run.model, "backwards", width, hidden, &options);
    network.mixer = eg_model_add_linear(run.model, "mixer", 2 * hidden, mixed, NULL);
    network.output = eg_model_add_linear(run.model, "output", mixed, bank.label_count, NULL);
    note_treebank(&run, &bank);
    begin_training(&run, bank.corpus.training, "words");
    do {
        while (next_batch(&run))
            learn_batch(&run, &network, &bank);
        printf("test accuracy: %.4f\n", accuracy(&network, run.graph, &bank));
    } while (has_epochs_left(&run));

    close_run(&run);
    free(network.inputs);
    free(network.outputs);
    free_treebank(&bank);
    return 0;
}
