/* An LSTM language model. It learns from batches of windows of a text, then writes its own. */
#include "support/text.h"
#include "support/training.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_WINDOW = 1024 };

struct network {
    eg_layer *embedding, *output;
    eg_rnn *lstm;
    double dropout;
};

/* Window w reads `length` tokens from w * length on, and predicts the one after each. */
struct text {
    struct numbering tokens;
    size_t length, windows, training_windows;
};

/* Text from the web has no-break spaces between some of its words. */
static void break_at_all_spaces(char *text)
{
    while ((text = strstr(text, "\xc2\xa0")))
        text[0] = text[1] = ' ';
}

static struct words split(const struct corpus *corpus, bool by_character)
{
    struct words tokens = {0};
    for (size_t i = 0; i < corpus->count; i++) {
        if (!by_character)
            break_at_all_spaces(corpus->lines[i].text);
        const char *rest = corpus->lines[i].text;
        while (by_character && *rest) {
            size_t length = 1;
            while ((rest[length] & 0xc0) == 0x80) /* a UTF-8 continuation byte */
                length++;
            add_word(&tokens, (struct word){rest, length});
            rest += length;
        }
        for (struct word word; (word = take_word(&rest, SPACES)).length > 0;)
            add_word(&tokens, word);
        add_word(&tokens, (struct word){"\n", 1});
    }
    return tokens;
}

static struct text cut_into_windows(struct words tokens, size_t length, size_t vocabulary)
{
    if (tokens.count < 3)
        fail("the text is too short: it needs two words");
    struct text text = {.length =
                            length < (tokens.count - 1) / 2 ? length : (tokens.count - 1) / 2};
    text.windows = (tokens.count - 1) / text.length;
    text.training_windows = text.windows * 19 / 20;
    text.tokens = number_words(&tokens, text.training_windows * text.length + 1, 2, vocabulary);
    free(tokens.items);
    return text;
}

static eg_expr loss_of(const struct network *network, eg_graph *graph, const struct text *text,
                       const size_t *windows, size_t count, eg_random *random)
{
    int32_t *numbers = resize(NULL, count, sizeof *numbers);
    eg_expr tokens[LONGEST_WINDOW + 1], outputs[LONGEST_WINDOW];
    for (size_t t = 0; t <= text->length; t++) {
        for (size_t i = 0; i < count; i++)
            numbers[i] = text->tokens.numbers[windows[i] * text->length + t];
        tokens[t] = eg_input_indices(graph, eg_batched(EG_SCALAR, (int64_t)count), numbers);
    }
    free(numbers);

    eg_rnn_state state = {0};
    for (size_t t = 0; t < text->length; t++) {
        eg_expr x = eg_layer_apply(network->embedding, tokens[t]);
        outputs[t] = eg_rnn_step(network->lstm, &state, x, random);
    }
    eg_expr h = eg_stack(outputs, text->length, 0);
    if (random)
        h = eg_dropout(h, (float)network->dropout, EG_NO_AXES, random);
    eg_expr following = eg_stack(tokens + 1, text->length, 0);
    return eg_sum(eg_cross_entropy(eg_layer_apply(network->output, h), following), EG_ALL_AXES);
}

static double perplexity(const struct network *network, eg_graph *graph, const struct text *text)
{
    double total = 0;
    for (size_t next = text->training_windows; next < text->windows; eg_graph_clear(graph)) {
        size_t windows[16], count = 0;
        while (count < sizeof windows / sizeof *windows && next < text->windows)
            windows[count++] = next++;
        float loss;
        must(eg_read(loss_of(network, graph, text, windows, count, NULL), &loss, 1));
        total += loss;
    }
    return exp(total / (double)((text->windows - text->training_windows) * text->length));
}

/* The best score after Gumbel noise is a draw from the softmax. UNKNOWN is left out. */
static void write_sample(const struct network *network, struct run *run, const struct text *text,
                         int64_t count, bool by_character)
{
    const struct words *vocabulary = &text->tokens.vocabulary;
    eg_rnn_state state = {0};
    int32_t token = text->tokens.numbers[0];
    bool is_new_line = true;
    for (int64_t i = 0; i < count && vocabulary->count > 1; i++) {
        eg_expr x = eg_layer_apply(network->embedding, eg_index(run->graph, token));
        eg_expr scores =
            eg_layer_apply(network->output, eg_rnn_step(network->lstm, &state, x, NULL));
        scores = eg_slice(scores, 0, FIRST_KNOWN, (int64_t)vocabulary->count, 1);
        eg_expr noise = eg_random_gumbel(run->graph, eg_shape_of(scores), 0, 1, &run->random);
        must(eg_read_indices(eg_argmax_index(eg_add(scores, noise), 0), &token, 1));

        const struct word word = vocabulary->items[token += FIRST_KNOWN];
        const bool is_joined = by_character || *word.start == '\n';
        printf("%s%.*s", is_new_line ? "> " : is_joined ? "" : " ", (int)word.length, word.start);
        is_new_line = *word.start == '\n';
    }
    printf("%s", is_new_line ? "" : "\n");
}

int main(int argc, char **argv)
{
    struct plan plan = {.seed = 1, .epochs = 3, .batch = 16, .rate = 0.005};
    struct network network = {.dropout = 0.2};
    int64_t width = 128, hidden = 256, layers = 1, length = 32, most = 7600, sample = 100;
    bool by_character = false;
    const struct setting settings[] = {
        PLAN_SETTINGS(plan),
        {"embedding", "a token's width", .integer = &width, .least = 1, .most = 1e5},
        {"hidden", "the LSTM's width", .integer = &hidden, .least = 1, .most = 1e5},
        {"layers", "its depth", .integer = &layers, .least = 1, .most = EG_MAX_RNN_LAYERS},
        {"dropout", "of its inputs and outputs", .real = &network.dropout, .most = 1},
        {"length", "tokens in a window", .integer = &length, .least = 1, .most = LONGEST_WINDOW},
        {"vocabulary", "the most tokens to know", .integer = &most, .least = 2, .most = 1e7},
        {"characters", "a token is a character, not a word", .flag = &by_character},
        {"sample", "tokens to write at the end", .integer = &sample, .most = 1e5,
         .may_change = true},
        {0}};
    const struct usage usage = {"FILE",
                                "Learns to predict a text, tests itself on the last twentieth, and "
                                "writes a sample.",
                                1, 1, .settings = settings};
    struct corpus corpus = {0};
    read_lines(&corpus, read_command_line(argc, argv, &usage)[0]);
    struct text text = cut_into_windows(split(&corpus, by_character), (size_t)length, (size_t)most);
    const int64_t known = (int64_t)text.tokens.vocabulary.count;

    struct run run = open_run(&plan);
    eg_rnn_options options = {sizeof options, (int)layers, .dropout = (float)network.dropout};
    network.embedding = eg_model_add_embedding(run.model, "embedding", known, width, NULL);
    network.lstm = eg_model_add_lstm(run.model, "lstm", width, hidden, &options);
    network.output = eg_model_add_linear(run.model, "output", hidden, known, NULL);
    note_words(&run, &text.tokens, text.training_windows * text.length + 1);
    begin_training(&run, text.training_windows, by_character ? "characters" : "words");
    do {
        while (next_batch(&run))
            learn(&run, loss_of(&network, run.graph, &text, run.batch, run.batch_size, &run.random),
                  run.batch_size * text.length);
        printf("test perplexity: %.2f\n", perplexity(&network, run.graph, &text));
    } while (has_epochs_left(&run));
    write_sample(&network, &run, &text, sample, by_character);

    close_run(&run);
    free_numbering(&text.tokens);
    free_corpus(&corpus);
    return 0;
}
