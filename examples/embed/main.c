/* Fine-tunes a sentence embedding model that was exported to ONNX, such as all-MiniLM-L6-v2, and
 * writes it back. Each sentence learns to pick its partner from among the batch's. */
#include "support/training.h"
#include "wordpiece.h"

#include <equigrad/onnx.h>

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Cosines are multiplied by this before the softmax, as sentence-transformers does. */
static const float sharpness = 20;

/* Pair i is sentences 2i and 2i + 1. */
struct pairs {
    struct sentence *sentences;
    size_t count;
};

static struct sentence read_sentence(const struct wordpiece *tokenizer, const struct line *line,
                                     const char *start, size_t size, size_t length)
{
    const struct sentence sentence = encode_sentence(tokenizer, (struct text){start, size}, length);
    if (!sentence.ids)
        fail_at(line, start, "this sentence is not UTF-8");
    if (sentence.count == 2)
        fail_at(line, start, "this sentence is empty");
    return sentence;
}

static struct pairs read_pairs(const char *folder, const char *path, size_t length)
{
    struct wordpiece tokenizer = read_wordpiece(folder);
    struct corpus corpus = {0};
    read_lines(&corpus, path);
    struct pairs pairs = {resize(NULL, 2 * corpus.count, sizeof(struct sentence)), corpus.count};
    for (size_t i = 0; i < corpus.count; i++) {
        const struct line *line = &corpus.lines[i];
        const char *tab = strchr(line->text, '\t'), *extra = tab ? strchr(tab + 1, '\t') : NULL;
        if (!tab || (extra && extra[strspn(extra, SPACES)]))
            fail_at(line, tab ? extra : line->text, "expected two sentences, with a tab between");
        pairs.sentences[2 * i] =
            read_sentence(&tokenizer, line, line->text, (size_t)(tab - line->text), length);
        pairs.sentences[2 * i + 1] =
            read_sentence(&tokenizer, line, tab + 1, strlen(tab + 1), length);
    }
    free_corpus(&corpus);
    free_wordpiece(&tokenizer);
    return pairs;
}

static void free_pairs(struct pairs *pairs)
{
    for (size_t i = 0; i < 2 * pairs->count; i++)
        free(pairs->sentences[i].ids);
    free(pairs->sentences);
}

static bool has_input(const eg_onnx *onnx, const char *name)
{
    const eg_onnx_port *port;
    for (size_t i = 0; (port = eg_onnx_input_at(onnx, i)); i++)
        if (strcmp(port->name, name) == 0)
            return true;
    return false;
}

/* The unit vectors of one side of the batch's pairs. Sentences are padded on the right. */
static eg_expr embed(const eg_onnx *onnx, const struct run *run, const struct pairs *pairs,
                     size_t side)
{
    size_t length = 1;
    for (size_t row = 0; row < run->batch_size; row++) {
        const size_t count = pairs->sentences[2 * run->batch[row] + side].count;
        length = count > length ? count : length;
    }
    const eg_shape shape = EG_SHAPE(run->batch_size, length);
    const size_t count = eg_shape_count(shape);
    int64_t *ids = resize(NULL, 2 * count, sizeof *ids), *is_token = ids + count;
    for (size_t i = 0; i < count; i++) {
        const struct sentence *sentence = &pairs->sentences[2 * run->batch[i / length] + side];
        is_token[i] = i % length < sentence->count;
        ids[i] = is_token[i] ? sentence->ids[i % length] : 0;
    }
    const eg_onnx_expr inputs[] = {
        {"input_ids", eg_input_typed(run->graph, shape, EG_INT64, ids)},
        {"attention_mask", eg_input_typed(run->graph, shape, EG_INT64, is_token)},
        {"token_type_ids", eg_constant_integer(run->graph, shape, EG_INT64, 0)}};
    free(ids);
    eg_onnx_expr states = {.name = eg_onnx_output_at(onnx, 0)->name};
    must(eg_onnx_apply(onnx, run->graph, inputs, has_input(onnx, inputs[2].name) ? 3 : 2, &states,
                       1, NULL));

    /* Once it is normalised, the sum over the tokens is as good as their mean. */
    eg_expr vectors = states.expr;
    if (eg_shape_of(vectors).rank == 3) {
        eg_expr mask =
            eg_reshape(eg_cast(inputs[1].expr, EG_FLOAT32), EG_SHAPE(run->batch_size, length, 1));
        vectors = eg_sum(eg_mul(vectors, mask), EG_AXES(1));
    }
    eg_expr squares = eg_sum(eg_square(vectors), eg_kept_axes(EG_AXES(-1)));
    return eg_div(vectors, eg_sqrt(eg_add_const(squares, 1e-12F)));
}

static eg_expr loss_of(const eg_onnx *onnx, const struct run *run, const struct pairs *pairs)
{
    eg_expr left = embed(onnx, run, pairs, 0), right = embed(onnx, run, pairs, 1);
    eg_expr scores = eg_mul_const(eg_matmul(left, eg_transpose(right, EG_AXES(1, 0))), sharpness);
    int32_t *places = resize(NULL, run->batch_size, sizeof *places);
    for (size_t i = 0; i < run->batch_size; i++)
        places[i] = (int32_t)i;
    eg_expr partners = eg_input_indices(run->graph, EG_SHAPE(run->batch_size), places);
    free(places);
    return eg_sum(eg_cross_entropy(scores, partners), EG_ALL_AXES);
}

/* Fails now, and not after the training, if the model cannot be saved. */
static void check_destination(const char *path, const char *model)
{
    if (is_same_file(path, model))
        fail("--save names the model that is read, whose weights would be lost");
    struct stat status;
    const bool is_there = stat(path, &status) == 0;
    if (is_there && S_ISDIR(status.st_mode))
        fail("--save needs a file's name, but %s is a folder", path);
    eg_onnx *old = NULL;
    if (is_there && status.st_size > 0 && eg_onnx_inspect(path, &old) != EG_OK)
        fail("%s is not an ONNX model, and --save would replace it", path);
    eg_onnx_free(old);
    const char *slash = strrchr(path, '/');
    struct path folder;
    (void)snprintf(folder.chars, sizeof folder.chars, "%.*s.", slash ? (int)(slash + 1 - path) : 0,
                   path);
    if (access(folder.chars, W_OK) != 0)
        fail("cannot write %s: %s", path, strerror(errno));
}

static void train(const struct plan *plan, const char *model, const struct pairs *pairs,
                  const char *destination)
{
    eg_device *device;
    eg_onnx *onnx;
    must(eg_device_open(NULL, &device));
    must(eg_onnx_load(device, model, &onnx));
    if (!has_input(onnx, "input_ids") || !has_input(onnx, "attention_mask") ||
        !eg_onnx_output_at(onnx, 0))
        fail("%s must take input_ids and attention_mask, and give the tokens' states", model);
    struct run run = open_run_of(plan, device, eg_onnx_model(onnx));
    eg_device_close(device);
    must(eg_trainer_set(run.trainer, EG_CLIP_NORM, 1));
    begin_training(&run, pairs->count, "pairs");
    do {
        while (next_batch(&run))
            learn(&run, loss_of(onnx, &run, pairs), run.batch_size);
    } while (has_epochs_left(&run));
    if (destination)
        must(eg_onnx_save(onnx, destination));
    close_run(&run);
    eg_onnx_free(onnx);
}

static void print_tokens(const struct pairs *pairs)
{
    for (size_t i = 0; i < 2 * pairs->count; i++)
        for (size_t j = 0; j < pairs->sentences[i].count; j++)
            printf("%" PRId32 "%c", pairs->sentences[i].ids[j],
                   j + 1 < pairs->sentences[i].count ? ',' : '\n');
}

int main(int argc, char **argv)
{
    struct plan plan = {.seed = 1, .epochs = 1, .batch = 16, .rate = 2e-5};
    const char *model = NULL, *destination = NULL;
    int64_t length = 128;
    bool prints_tokens = false;
    const struct setting settings[] = {
        {"model", "in place of FOLDER's onnx/model.onnx or model.onnx", .path = &model},
        {"save", "write the tuned model, as ONNX", .path = &destination},
        {"seed", "decides the order of the pairs", &plan.seed, .most = 1e15 - 1},
        {"epochs", "passes over the data", &plan.epochs, .least = 1, .most = 1e6},
        {"steps", "stop early, after N updates in all", &plan.steps, .least = 1, .most = 1e12},
        {"batch", "pairs for each update", &plan.batch, .least = 2, .most = 4096},
        {"rate", "Adam's learning rate", .real = &plan.rate, .least = 1e-9, .most = 10},
        {"length", "the most tokens of a sentence", &length, .least = 3, .most = 1 << 16},
        {"tokens", "only print each sentence's ids", .flag = &prints_tokens},
        {0}};
    const struct usage usage = {
        "FOLDER PAIRS",
        "Fine-tunes a BERT-like sentence embedding model. FOLDER has the ONNX file, and\n"
        "tokenizer.json or vocab.txt. A line of PAIRS has two sentences that belong together, "
        "with\n"
        "a tab between them.",
        2, 2, .settings = settings};
    char **operands = read_command_line(argc, argv, &usage);

    struct path found = path_in(operands[0], "onnx/model.onnx");
    if (!exists(found.chars))
        found = path_in(operands[0], "model.onnx");
    model = model ? model : found.chars;
    if (destination)
        check_destination(destination, model);
    struct pairs pairs = read_pairs(operands[0], operands[1], (size_t)length);
    if (prints_tokens) {
        print_tokens(&pairs);
    } else {
        if (pairs.count < 2)
            fail("%s has one pair, but each must be told from another", operands[1]);
        if (!destination)
            (void)fputs("warning: without --save, the tuned weights are not kept\n", stderr);
        train(&plan, model, &pairs, destination);
    }
    free_pairs(&pairs);
    return 0;
}
