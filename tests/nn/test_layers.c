/* The linear, embedding, layer norm and attention layers. */
#include "layer_support.h"

enum { WIDTH = 4, OUTPUTS = 3, WORDS = 6, BATCH = 2 };

static const int32_t words[WORDS] = {3, 0, 3, 1, 4, 4};

static void plain_classifier(weight_list weights, const void *context, double *results)
{
    (void)context;
    for (int i = 0; i < WORDS; i++, results += OUTPUTS) {
        double x[WIDTH];
        memcpy(x, weights[0] + (ptrdiff_t)words[i] * WIDTH, sizeof x);
        normalise(x, weights[1], weights[2], WIDTH, 0.25);
        memcpy(results, weights[4], OUTPUTS * sizeof *results);
        add_product(results, weights[3], x, OUTPUTS, WIDTH);
    }
}

static void plain_layers_match_a_loop(void)
{
    eg_model *model = empty_model();
    eg_layer_options options = {sizeof options, .epsilon = 0.25F};
    eg_layer *embedding = eg_model_add_embedding(model, "words", 5, WIDTH, NULL);
    eg_layer *norm = eg_model_add_layer_norm(model, "norm", WIDTH, &options);
    eg_layer *linear = eg_model_add_linear(model, "out", WIDTH, OUTPUTS, NULL);
    CHECK_TEXT(parameter_list(model),
               "words.weight{5,4}* norm.weight{4} norm.bias{4} out.weight{3,4} out.bias{3}");
    CHECK_VALUE(eg_use(graph, eg_model_find(model, "norm.weight")), 1, 1, 1, 1);
    CHECK_VALUE(eg_use(graph, eg_model_find(model, "out.bias")), 0, 0, 0);
    splitmix64_mix(model);
    eg_expr indices = eg_input_indices(graph, eg_batched(EG_SHAPE(WORDS / BATCH), BATCH), words);
    eg_expr y = eg_layer_apply(linear, eg_layer_apply(norm, eg_layer_apply(embedding, indices)));
    CHECK_SHAPE(y, "{3,3} batch 2");
    check_against(plain_classifier, NULL, model, y);
}

static void options_choose_the_start_and_drop_the_bias(void)
{
    eg_model *model = empty_model();
    const eg_init twos = eg_init_constant(2);
    eg_layer_options options = {sizeof options, .no_bias = true, .init = &twos};
    eg_layer *linear = eg_model_add_linear(model, "a", 2, 1, &options);
    eg_layer *norm = eg_model_add_layer_norm(model, "b", 2, &options);
    CHECK_TEXT(parameter_list(model), "a.weight{1,2} b.weight{2}");
    CHECK_VALUE(eg_layer_apply(linear, VECTOR(1, 3)), 8);
    CHECK_VALUE(eg_layer_apply(norm, VECTOR(-512, 512)), -2, 2);

    struct {
        eg_layer_options known;
        double later;
    } newer = {{sizeof newer, .no_bias = true}, 0};
    CHECK(eg_model_add_linear(model, "c", 1, 1, &newer.known) &&
          eg_model_parameter_count(model) == 3);
}

#define CHECK_REFUSED(added, part)                                      \
    do {                                                                \
        eg_model *model = empty_model();                                \
        CHECK((added) == NULL);                                         \
        CHECK_FAILS(eg_model_status(model), EG_INVALID_ARGUMENT, part); \
    } while (0)

static void a_layer_that_cannot_be_added_is_null(void)
{
    CHECK_REFUSED(eg_model_add_linear(model, "a", 0, 1, NULL), "model_add_linear: inputs is 0");
    CHECK_REFUSED(eg_model_add_linear(model, "a/b", 1, 1, NULL), "a/b");
    CHECK_REFUSED(eg_model_add_embedding(model, "a", INT64_MAX, 1, NULL),
                  "model_add_embedding: entries is");
    CHECK_REFUSED(eg_model_add_layer_norm(model, "a", 1, &(eg_layer_options){.no_bias = true}),
                  "model_add_layer_norm: options.size is 0");
    CHECK_REFUSED(eg_model_add_attention(model, "a", 6, 4, NULL),
                  "model_add_attention: 4 heads do not divide a width of 6");
    eg_rnn_options options = {sizeof options, .layer_norm = true};
    CHECK_REFUSED(eg_model_add_gru(model, "a", 1, 1, &options), "for an LSTM only");
    options.coupled = true;
    CHECK_REFUSED(eg_model_add_lstm(model, "a", 1, 1, &options), "model_add_lstm: a coupled LSTM");
    options.dropout = NAN;
    CHECK_REFUSED(eg_model_add_lstm(model, "a", 1, 1, &options), "options.dropout is nan");
    options.layers = EG_MAX_RNN_LAYERS + 1;
    CHECK_REFUSED(eg_model_add_simple_rnn(model, "a", 1, 1, &options), "options.layers is 9");
    eg_tree_lstm_options tree = {sizeof tree, .arity = -1};
    CHECK_REFUSED(eg_model_add_tree_lstm(model, "a", 1, 1, &tree), "options.arity is -1");

    CHECK(!eg_model_add_linear(NULL, "a", 1, 1, NULL) && !eg_model_add_gru(NULL, "a", 1, 1, NULL));
    CHECK_ERROR(eg_layer_apply(NULL, VECTOR(1)), EG_INVALID_ARGUMENT,
                "layer_apply: the layer is NULL");
}

static void errors_name_the_call_and_the_layer(void)
{
    eg_model *encoder = eg_model_nest(empty_model(), "encoder");
    eg_layer *linear = eg_model_add_linear(encoder, "out", 2, 1, NULL);
    eg_layer *embedding = eg_model_add_embedding(encoder, "words", 2, 1, NULL);
    CHECK_ERROR(eg_layer_apply(linear, VECTOR(1, 2, 3)), EG_INVALID_ARGUMENT,
                "layer_apply: \"encoder.out\": x has shape {3}, but its last axis must be 2");
    CHECK_ERROR(eg_layer_apply(linear, INDEX_LIST(1, 0)), EG_INVALID_ARGUMENT, "x holds indices");
    CHECK_ERROR(eg_layer_apply(embedding, eg_index(graph, 2)), EG_INVALID_ARGUMENT,
                "layer_apply: \"encoder.words\": ");
    CHECK(eg_expr_status(eg_layer_apply(linear, eg_cumsum(VECTOR(1), 3))) != EG_OK);
    CHECK(strncmp(eg_last_error(), "cumsum:", 7) == 0);
    eg_expr elsewhere = eg_constant(graph_on("reference", NULL, NULL), EG_SHAPE(2), 1);
    CHECK_ERROR(eg_layer_apply(linear, elsewhere), EG_INVALID_ARGUMENT, "layer_apply: ");
    eg_expr stale = VECTOR(1, 2);
    eg_graph_clear(graph);
    CHECK_ERROR(eg_layer_apply(linear, stale), EG_STALE, "x is stale");
}

enum { HEADS = 2, SHARE = WIDTH / HEADS, QUERIES = 3, MOST_KEYS = 5 };

struct attending {
    const float *queries, *memory; /* only the queries have a batch, unless they are the memory */
    int keys, memory_width;
    bool causal;
    const float *mask; /* {keys} for each item */
};

static void project(weight_list weights, const float *x, int width, double *projection)
{
    double wide[MOST_WIDTH];
    for (int i = 0; i < width; i++)
        wide[i] = x[i];
    memcpy(projection, weights[1], WIDTH * sizeof *projection);
    add_product(projection, weights[0], wide, WIDTH, width);
}

static void attend_from(weight_list weights, const struct attending *task, int item, int position,
                        double *result)
{
    const float *own = task->queries + (ptrdiff_t)item * QUERIES * WIDTH;
    const float *memory = task->memory == task->queries ? own : task->memory;
    double query[WIDTH], mixed[WIDTH] = {0}, totals[HEADS] = {0};
    project(weights, own + (ptrdiff_t)position * WIDTH, WIDTH, query);
    for (int k = 0; k < task->keys; k++, memory += task->memory_width) {
        if ((task->causal && k > position + task->keys - QUERIES) ||
            (task->mask && task->mask[item * task->keys + k] == 0))
            continue;
        double key[WIDTH], value[WIDTH], scores[HEADS] = {0};
        project(weights + 2, memory, task->memory_width, key);
        project(weights + 4, memory, task->memory_width, value);
        for (int i = 0; i < WIDTH; i++)
            scores[i / SHARE] += query[i] * key[i] / sqrt(SHARE);
        for (int i = 0; i < WIDTH; i++)
            mixed[i] += exp(scores[i / SHARE]) * value[i];
        for (int head = 0; head < HEADS; head++)
            totals[head] += exp(scores[head]);
    }
    for (int i = 0; i < WIDTH; i++)
        mixed[i] = totals[i / SHARE] > 0 ? mixed[i] / totals[i / SHARE] : 0;
    memcpy(result, weights[7], WIDTH * sizeof *result);
    add_product(result, weights[6], mixed, WIDTH, WIDTH);
}

static void plain_attention(weight_list weights, const void *context, double *results)
{
    for (int i = 0; i < BATCH * QUERIES; i++, results += WIDTH)
        attend_from(weights, context, i / QUERIES, i % QUERIES, results);
}

static void check_attention(int keys, int memory_width, bool causal, const float *mask)
{
    eg_model *model = empty_model();
    eg_attention_options options = {sizeof options, 0.5F, causal, .memory_width = memory_width};
    eg_attention *attention = eg_model_add_attention(model, "a", WIDTH, HEADS, &options);
    splitmix64_mix(model);
    const eg_shape shape = eg_batched(EG_SHAPE(QUERIES, WIDTH), BATCH);
    const float *values = random_floats(eg_shape_count(shape), -1, 1);
    struct attending task = {values, values, keys, WIDTH, causal, mask};
    eg_expr queries = eg_input(graph, shape, values), memory = queries;
    if (memory_width) {
        task.memory = random_floats((size_t)keys * (size_t)memory_width, -1, 1);
        task.memory_width = memory_width;
        memory = eg_input(graph, EG_SHAPE(keys, memory_width), task.memory);
    }
    eg_expr allowed = mask ? eg_input(graph, eg_batched(EG_SHAPE(keys), BATCH), mask) : queries;
    eg_expr y = eg_attention_apply(attention, queries, memory, mask ? &allowed : NULL, NULL);
    CHECK_SHAPE(y, "{3,4} batch 2");
    check_against(plain_attention, &task, model, y);
}

static void attention_matches_a_loop(void)
{
    check_attention(QUERIES, 0, false, NULL);
    check_attention(QUERIES, 0, true, NULL);
    check_attention(MOST_KEYS, 3, false, FLOATS(1, 1, 0, 1, 0, 0, 1, 1, 1, 1));
    /* The second item's first query may look nowhere. */
    check_attention(MOST_KEYS, 3, true, FLOATS(1, 0, 1, 1, 1, 0, 0, 0, 1, 1));
}

static void attention_drops_weights_only_in_training(void)
{
    eg_model *model = empty_model();
    eg_attention_options options = {sizeof options, .dropout = 0.5F, .no_bias = true};
    eg_attention *attention = eg_model_add_attention(model, "a", 1, 1, &options);
    CHECK_TEXT(parameter_list(model), "a.query.weight{1,1} a.key.weight{1,1} a.value.weight{1,1} "
                                      "a.output.weight{1,1}");
    eg_expr x = eg_constant(graph, eg_batched(EG_SHAPE(1, 1), 64), 1);
    eg_random random = {.seed = 1};
    const float *whole = value_of(eg_attention_apply(attention, x, x, NULL, NULL));
    const float *dropped = value_of(eg_attention_apply(attention, x, x, NULL, &random));
    int zeros = 0;
    for (int i = 0; i < 64; i++) {
        zeros += dropped[i] == 0;
        CHECK(dropped[i] == 0 || dropped[i] == 2 * whole[i]);
    }
    CHECK(zeros > 16 && zeros < 48);
}

static void attention_checks_its_operands(void)
{
    eg_attention *attention = eg_model_add_attention(empty_model(), "a", 4, 2, NULL);
    eg_expr x = eg_constant(graph, EG_SHAPE(3, 4), 1), none = eg_constant(graph, EG_SHAPE(0, 4), 1);
    CHECK_SHAPE(eg_attention_apply(attention, none, x, NULL, NULL), "{0,4}");
    CHECK_VALUE(eg_sum(eg_attention_apply(attention, x, none, NULL, NULL), EG_ALL_AXES), 0);
    CHECK_ERROR(eg_attention_apply(attention, x, VECTOR(1, 2, 3, 4), NULL, NULL),
                EG_INVALID_ARGUMENT, "attention_apply: \"a\": memory has shape {4}, but must be");
    eg_expr mask = VECTOR(1, 1);
    CHECK_ERROR(eg_attention_apply(attention, x, x, &mask, NULL), EG_INVALID_ARGUMENT,
                "mask has shape {2}, which does not stretch to {2,3,3}");
}

const struct test tests[] = {
    TEST(plain_layers_match_a_loop),
    TEST(options_choose_the_start_and_drop_the_bias),
    TEST(a_layer_that_cannot_be_added_is_null),
    TEST(errors_name_the_call_and_the_layer),
    TEST(attention_matches_a_loop),
    TEST(attention_drops_weights_only_in_training),
    TEST(attention_checks_its_operands),
    {0},
};
