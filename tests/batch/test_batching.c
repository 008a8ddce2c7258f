/* Automatic batching: the bits of a run without it, in fewer commands. */
#include "support.h"

enum { EXAMPLES = 12, WIDTH = 20, WORDS = 30, MOST_READS = 256 };

struct rig {
    eg_graph *graph;
    eg_model *model;
    eg_random random;
    eg_expr reads[MOST_READS];
    size_t read_count;
};

static void will_read(struct rig *rig, eg_expr x)
{
    CHECK_OK(eg_expr_status(x));
    rig->reads[rig->read_count++] = x;
}

static eg_expr example(const struct rig *rig, eg_shape shape, int number)
{
    float *values = new_floats(eg_shape_count(shape));
    for (size_t i = 0; i < eg_shape_count(shape); i++)
        values[i] = (float)((i * 37 + (size_t)number * 11) % 41) / 16 - 1.25F;
    return eg_input(rig->graph, shape, values);
}

static eg_expr weight(const struct rig *rig, eg_shape shape)
{
    return eg_use(rig->graph, eg_model_add(rig->model, NULL, shape, eg_init_glorot(1)));
}

static void learn(struct rig *rig, const eg_expr *losses, size_t count)
{
    const eg_expr loss = eg_add_n(losses, count);
    CHECK_OK(eg_backward(loss));
    will_read(rig, loss);
    for (size_t i = 0; i < eg_model_parameter_count(rig->model); i++)
        will_read(rig, eg_use_gradient(rig->graph, eg_default_gradients(device),
                                       eg_model_parameter(rig->model, i)));
}

typedef void scenario(struct rig *rig);

static uint64_t play(scenario *run, eg_autobatch mode, struct rig *rig)
{
    *rig = (struct rig){.model = empty_model(), .random = {.seed = 5}};
    CHECK_OK(eg_graph_new(device, &rig->graph));
    CHECK_OK(eg_graph_set_autobatch(rig->graph, mode));
    const uint64_t before = eg_device_counter(device, EG_COMMANDS);
    run(rig);
    CHECK_OK(eg_eval(rig->reads, rig->read_count));
    return eg_device_counter(device, EG_COMMANDS) - before;
}

/* Returns how many times fewer commands it took. */
static double saving_with_same_bits(scenario *run, eg_autobatch mode)
{
    struct rig off, on;
    const uint64_t unbatched = play(run, EG_AUTOBATCH_OFF, &off), batched = play(run, mode, &on);
    CHECK(on.read_count > 0);
    for (size_t i = 0; i < on.read_count; i++)
        CHECK(has_value(on.reads[i], value_of(off.reads[i]), eg_count_of(off.reads[i])));
    eg_graph_free(on.graph);
    eg_graph_free(off.graph);
    return (double)unbatched / (double)batched;
}

/* DyNet merges the first two, and ignores the attributes of the others. */
static void ops_that_differ_in_attributes(struct rig *rig)
{
    for (int i = 0; i < 4; i++) {
        const eg_expr x = example(rig, EG_SHAPE(3, 3, 3), i);
        const eg_expr results[] = {eg_relu(x),
                                   eg_elu(x, 1),
                                   eg_elu(x, 2),
                                   eg_silu(x, (float)(1 + i % 2)),
                                   eg_softmax(x, i % 3),
                                   eg_transpose(x, i % 2 ? EG_AXES(1, 0, 2) : EG_AXES(2, 1, 0)),
                                   eg_concat((eg_expr[]){x, eg_neg(x)}, 2, i % 3),
                                   eg_slice(x, i % 3, i / 3, 2 + i / 3, 1),
                                   eg_mul_const(x, i % 2 ? 0.0F : -0.0F),
                                   eg_cumsum(x, i % 2)};
        for (size_t j = 0; j < COUNT(results); j++) {
            will_read(rig, results[j]);
            will_read(rig, eg_vjp(results[j], x, results[j]));
        }
    }
}

static void attributes_keep_nodes_apart(void)
{
    (void)saving_with_same_bits(ops_that_differ_in_attributes, EG_AUTOBATCH_ALWAYS);
}

static void sentences(struct rig *rig)
{
    const eg_rnn_options options = {sizeof options, 2, .dropout = 0.25F, .state_dropout = 0.25F};
    const eg_layer *words = eg_model_add_embedding(rig->model, NULL, WORDS, WIDTH, NULL);
    const eg_rnn *lstm = eg_model_add_lstm(rig->model, NULL, WIDTH, WIDTH, &options);
    const eg_layer *output = eg_model_add_linear(rig->model, NULL, WIDTH, WORDS, NULL);
    eg_expr losses[EXAMPLES * 8];
    size_t count = 0;
    for (int i = 0; i < EXAMPLES; i++) {
        eg_rnn_state state = {0};
        for (int t = 0; t < 3 + i * 5 % 6; t++) {
            eg_expr x = eg_layer_apply(words, eg_index(rig->graph, (i * 7 + t) % WORDS));
            eg_expr h = eg_dropout(eg_rnn_step(lstm, &state, x, &rig->random), 0.1F, EG_NO_AXES,
                                   &rig->random);
            losses[count++] =
                eg_cross_entropy(eg_layer_apply(output, h), eg_index(rig->graph, (i + t) % WORDS));
        }
    }
    learn(rig, losses, count);
}

static void sentences_of_any_length_are_batched(void)
{
    CHECK(saving_with_same_bits(sentences, EG_AUTOBATCH_ON) > 4);
}

static void trees(struct rig *rig)
{
    enum { TREES = 32, LEAVES = 8 };
    const eg_layer *words = eg_model_add_embedding(rig->model, NULL, WORDS, WIDTH, NULL);
    const eg_tree_lstm *lstm = eg_model_add_tree_lstm(rig->model, NULL, WIDTH, WIDTH, NULL);
    const eg_layer *output = eg_model_add_linear(rig->model, NULL, WIDTH, 5, NULL);
    eg_expr losses[TREES * 2 * LEAVES];
    size_t count = 0;
    for (unsigned i = 0, choices = 1; i < TREES; i++) {
        eg_rnn_state stack[LEAVES], *top = stack;
        for (int left = LEAVES; left > 0 || top > stack + 1; top++) {
            choices = choices * 1103515245 + 12345;
            const size_t children = top > stack + 1 && (left == 0 || choices >> 30 & 1) ? 2 : 0;
            const eg_expr word =
                eg_layer_apply(words, eg_index(rig->graph, (int)(choices % WORDS)));
            left -= children == 0;
            top -= children;
            eg_expr h = eg_tree_lstm_step(lstm, top, top, children, children ? NULL : &word, NULL);
            losses[count++] =
                eg_cross_entropy(eg_layer_apply(output, h), eg_index(rig->graph, left % 5));
        }
    }
    learn(rig, losses, count);
}

static void trees_take_a_tenth_of_the_commands(void)
{
    CHECK(saving_with_same_bits(trees, EG_AUTOBATCH_ON) > 10);
}

static enum { PLAIN_CELLS, CELLS_IN_LOSS, STOPPED_OUTPUTS, CELL_USES } cell_use;

/* Sequences that are batches themselves. Their outputs are stacked, so the parts interleave. */
static void batches_of_sequences(struct rig *rig)
{
    enum { STEPS = 19 };
    const eg_rnn *lstm = eg_model_add_lstm(rig->model, NULL, 3, WIDTH, NULL);
    eg_expr losses[2 * STEPS];
    size_t count = 0;
    for (int i = 0; i < 2; i++) {
        eg_rnn_state state = {0};
        eg_expr outputs[STEPS];
        const int length = STEPS - 5 * i;
        for (int t = 0; t < length; t++) {
            outputs[t] =
                eg_rnn_step(lstm, &state, example(rig, eg_batched(EG_SHAPE(3), 2), i + t), NULL);
            if (cell_use == CELLS_IN_LOSS && t % 3 == i)
                losses[count++] = eg_sum(eg_sin(state.c[0]), EG_ALL_AXES);
            if (cell_use == STOPPED_OUTPUTS && t % 3 == i)
                state.h[0] = outputs[t] = eg_stop_gradient(outputs[t]);
        }
        losses[count++] = eg_sum(eg_relu(eg_stack(outputs, (size_t)length, 0)), EG_ALL_AXES);
    }
    learn(rig, losses, count);
}

static void an_lstm_step_is_one_command_each_way(void)
{
    cell_use = PLAIN_CELLS;
    CHECK(saving_with_same_bits(batches_of_sequences, EG_AUTOBATCH_ON) > 3);
    while (++cell_use < CELL_USES)
        (void)saving_with_same_bits(batches_of_sequences, EG_AUTOBATCH_ALWAYS);
}

static int classes;

/* The lengths fall on both sides of each size of the weights, and of a block of terms. The first
 * examples share their rows. A tiny scale makes products underflow to -0. */
static void matrices_of_any_length(struct rig *rig)
{
    static const int lengths[] = {9, 14, 11, 1,  2,  3,  5,   6,   7,
                                  8, 13, 17, 20, 21, 40, 256, 257, 300};
    const eg_layer *hidden = eg_model_add_linear(rig->model, NULL, 6, WIDTH, NULL);
    const eg_layer *output = eg_model_add_linear(rig->model, NULL, WIDTH, classes, NULL);
    const eg_expr shared = example(rig, EG_SHAPE(14, 6), 0), tiny = weight(rig, EG_SHAPE(6, 2));
    eg_expr losses[2 * COUNT(lengths)];
    int32_t labels[300];
    for (int i = 0; i < (int)COUNT(lengths); i++) {
        const int length = lengths[i];
        for (int t = 0; t < length; t++)
            labels[t] = (t + i) % classes;
        const eg_expr x =
            i < 3 ? eg_slice(shared, 0, 0, length, 1) : example(rig, EG_SHAPE(length, 6), i);
        const eg_expr h = eg_tanh(eg_layer_apply(hidden, x));
        const eg_expr scores = eg_layer_apply(output, eg_mul(h, eg_exp(h)));
        const eg_expr of_labels =
            eg_cross_entropy(scores, eg_input_indices(rig->graph, EG_SHAPE(length), labels));
        losses[i] = eg_add(eg_sum(of_labels, EG_ALL_AXES), eg_squared_norm(eg_sum(h, EG_AXES(0))));
        const eg_expr faint = eg_matmul(eg_mul_const(eg_abs(x), 1e-30F), tiny);
        losses[COUNT(lengths) + (size_t)i] = eg_mul_const(eg_sum(faint, EG_ALL_AXES), -1e-30F);
    }
    learn(rig, losses, COUNT(losses));
    will_read(rig, eg_stack(losses, COUNT(losses), 0));
}

enum { SHORT_MATRICES = 200, LONG_ROWS = 255, COLUMNS = 64 };

static void one_long_matrix_among_short_ones(struct rig *rig)
{
    const eg_expr w = weight(rig, EG_SHAPE(COLUMNS, COLUMNS));
    const eg_expr rows = example(rig, EG_SHAPE(LONG_ROWS, COLUMNS), 0);
    eg_expr losses[SHORT_MATRICES + 1];
    for (int i = 0; i <= SHORT_MATRICES; i++) {
        const eg_expr x = i == 7 ? rows : eg_slice(rows, 0, i, i + 1 + i % 3, 1);
        losses[i] = eg_sum(eg_tanh(eg_matmul(eg_neg(x), w)), EG_ALL_AXES);
    }
    learn(rig, losses, COUNT(losses));
}

static void short_examples_are_not_padded_to_a_long_one(void)
{
    eg_device_trim(device);
    const uint64_t before = eg_device_counter(device, EG_BYTES_HELD);
    CHECK(saving_with_same_bits(one_long_matrix_among_short_ones, EG_AUTOBATCH_ALWAYS) > 2);
    CHECK(eg_device_counter(device, EG_BYTES_HELD) - before <
          sizeof(float) * SHORT_MATRICES * LONG_ROWS * COLUMNS / 2);
}

static void padding_changes_no_bit(void)
{
    for (classes = 5; classes <= 30; classes += 25)
        CHECK(saving_with_same_bits(matrices_of_any_length, EG_AUTOBATCH_ALWAYS) > 1);
}

/* A matrix that is no table, a transposed weight, and examples that are batches themselves. */
static void uncommon_weights(struct rig *rig)
{
    const eg_expr rows = weight(rig, EG_SHAPE(WORDS, WIDTH)), w = weight(rig, EG_SHAPE(WIDTH, 7));
    const eg_expr filter = weight(rig, EG_SHAPE(2, 2, 1, 3));
    eg_expr losses[EXAMPLES];
    for (int i = 0; i < EXAMPLES; i++) {
        eg_expr x = eg_take(rows, 0, eg_index(rig->graph, i % 5));
        x = eg_mul(x, example(rig, eg_batched(EG_SCALAR, 2 + i / 8), i));
        x = eg_tanh(eg_matmul(eg_transpose(w, EG_AXES(1, 0)), x));
        x = eg_conv2d(eg_broadcast(eg_reshape(x, EG_SHAPE(7, 1, 1)),
                                   eg_batched(EG_SHAPE(7, 3, 1), 2 + i / 8)),
                      filter, NULL, 1, 1, EG_VALID_PADDING);
        losses[i] = eg_sum(eg_square(x), EG_ALL_AXES);
    }
    learn(rig, losses, EXAMPLES);
}

static void uncommon_weights_are_batched(void)
{
    CHECK(saving_with_same_bits(uncommon_weights, EG_AUTOBATCH_ON) > 1.5);
}

static eg_expr halved(const eg_rule_step *step, void *context)
{
    (void)context;
    return eg_mul_const(step->upstream, 0.5F);
}

static enum { FROZEN, TIED, OWN_RULE, SECOND_DERIVATIVE, TWISTS } twist;

/* Each of these makes eg_backward leave its usual way, or is asked for after it. */
static void twisted_examples(struct rig *rig)
{
    static const eg_rule rule = {sizeof rule, "halved", halved, EG_RULE_IS_ESTIMATE};
    eg_parameter *table =
        eg_model_add_table(rig->model, NULL, WORDS, EG_SHAPE(WIDTH), eg_init_glorot(1));
    const eg_expr w = weight(rig, EG_SHAPE(WIDTH, WIDTH)), all = eg_use(rig->graph, table);
    eg_parameter_freeze(table, twist == FROZEN);
    eg_expr losses[EXAMPLES];
    for (int i = 0; i < EXAMPLES; i++) {
        eg_expr x = eg_tanh(eg_matmul(w, eg_lookup(table, eg_index(rig->graph, i % 7))));
        if (twist == TIED)
            x = eg_matmul(all, eg_matmul(eg_transpose(w, EG_AXES(1, 0)), x));
        if (twist == OWN_RULE)
            x = eg_with_gradient(eg_sin(x), &x, 1, &rule, NULL);
        losses[i] = eg_cross_entropy(x, eg_index(rig->graph, i));
    }
    learn(rig, losses, EXAMPLES);
    if (twist == SECOND_DERIVATIVE)
        will_read(rig, eg_grad(eg_squared_norm(eg_grad(rig->reads[0], w)), w));
}

static void frozen_and_tied_weights_and_rules_keep_their_bits(void)
{
    for (twist = 0; twist < TWISTS; twist++)
        CHECK(saving_with_same_bits(twisted_examples, EG_AUTOBATCH_ON) > 1.5);
}

/* Reads after each step, and looks ahead behind a checkpoint. Then differentiates all of it. */
static void search(struct rig *rig)
{
    const eg_expr w = weight(rig, EG_SHAPE(WIDTH, WIDTH));
    eg_expr states[EXAMPLES], ahead[EXAMPLES];
    for (int i = 0; i < EXAMPLES; i++)
        states[i] = example(rig, EG_SHAPE(WIDTH), i);
    for (int t = 0; t < 6; t++) {
        for (int i = 0; i < EXAMPLES; i++)
            states[i] = eg_noise(eg_tanh(eg_matmul(w, states[i])), 0.1F, &rig->random);
        const eg_mark mark = eg_graph_checkpoint(rig->graph);
        for (int i = 0; i < EXAMPLES; i++)
            ahead[i] = eg_max(eg_matmul(w, eg_sin(states[i])), EG_ALL_AXES);
        const float *scores = value_of(eg_stack(ahead, EXAMPLES, 0));
        CHECK_OK(eg_graph_revert(rig->graph, mark));
        for (int i = 0; i < EXAMPLES; i++)
            states[i] = eg_mul_const(states[i], scores[i] > scores[0] ? 1.0F : 0.5F);
        will_read(rig, eg_input(rig->graph, EG_SHAPE(EXAMPLES), scores));
    }
    for (int i = 0; i < EXAMPLES; i++)
        ahead[i] = eg_squared_norm(states[i]);
    (void)value_of(eg_add_n(ahead, EXAMPLES));
    learn(rig, ahead, EXAMPLES);
}

static void reads_and_reverts_may_come_between(void)
{
    CHECK(saving_with_same_bits(search, EG_AUTOBATCH_ON) > 1);
    (void)saving_with_same_bits(search, EG_AUTOBATCH_ALWAYS);
}

/* The gradients of these ops go through nodes that no value needs. */
static void unvalued_routes(struct rig *rig)
{
    enum { CLASSES = 130 };
    const eg_attention_options options = {sizeof options, .causal = true};
    const eg_attention *attention = eg_model_add_attention(rig->model, NULL, 4, 2, &options);
    const eg_expr gain = weight(rig, EG_SHAPE(4)), output = weight(rig, EG_SHAPE(4, CLASSES));
    eg_expr losses[EXAMPLES];
    for (int i = 0; i < EXAMPLES; i++) {
        const eg_expr x = eg_layer_norm(example(rig, EG_SHAPE(3, 4), i), gain, gain, 1e-5F);
        const eg_expr h = eg_mean(eg_attention_apply(attention, x, x, NULL, NULL), EG_AXES(0));
        const eg_expr of_class = eg_cross_entropy(eg_matmul(h, output), eg_index(rig->graph, i));
        losses[i] = eg_add(of_class, eg_binary_log_loss(eg_sigmoid(h), eg_sigmoid(gain)));
    }
    learn(rig, losses, EXAMPLES);
}

static void gradients_may_take_routes_of_their_own(void)
{
    CHECK(saving_with_same_bits(unvalued_routes, EG_AUTOBATCH_ON) > 2);
}

static unsigned pattern;

/* Each bit of the pattern says whether a pass is batched. What one kind of pass leaves in the nodes
 * that they share must not mislead the other. */
static void mixed_passes(struct rig *rig)
{
    const eg_autobatch usual = eg_graph_autobatch(rig->graph);
    const eg_expr w = weight(rig, EG_SHAPE(3, 3)), turned = eg_transpose(w, EG_AXES(1, 0));
    const eg_expr scale = eg_tanh(eg_sum(w, EG_AXES(0)));
    eg_expr x[3] = {example(rig, EG_SHAPE(3), 0), example(rig, EG_SHAPE(3), 1), scale};
    for (int pass = 0; pass <= 5; pass++) {
        CHECK_OK(
            eg_graph_set_autobatch(rig->graph, pattern >> pass & 1 ? usual : EG_AUTOBATCH_OFF));
        for (int i = 0; i < 3; i++)
            x[i] = eg_mul(eg_sin(eg_matmul(turned, pattern & 64 ? x[i] : scale)), scale);
        const eg_expr loss = eg_squared_norm(eg_add_n(x, 3));
        if (pass < 5)
            will_read(rig, eg_input(rig->graph, EG_SCALAR, value_of(loss)));
        else
            learn(rig, &loss, 1);
    }
}

static void batched_and_plain_passes_may_alternate(void)
{
    for (pattern = 0; pattern < 128; pattern++)
        (void)saving_with_same_bits(mixed_passes, EG_AUTOBATCH_ALWAYS);
}

static uint64_t commands_for(scenario *run)
{
    struct rig rig;
    const uint64_t commands = play(run, EG_AUTOBATCH_ON, &rig);
    eg_graph_free(rig.graph);
    return commands;
}

static int steps;

static void read_each_step(struct rig *rig)
{
    const eg_expr w = weight(rig, EG_SHAPE(WIDTH, WIDTH));
    eg_expr states[EXAMPLES];
    for (int i = 0; i < EXAMPLES; i++)
        states[i] = example(rig, EG_SHAPE(WIDTH), i);
    for (int t = 0; t < steps; t++) {
        for (int i = 0; i < EXAMPLES; i++)
            states[i] = eg_tanh(eg_neg(eg_matmul(w, states[i])));
        (void)value_of(eg_stack(states, EXAMPLES, 0));
    }
}

static void reading_each_step_takes_linear_work(void)
{
    steps = 10;
    const uint64_t few = commands_for(read_each_step);
    steps = 40;
    CHECK(commands_for(read_each_step) < 5 * few);
}

static void layers_of_examples(struct rig *rig)
{
    const eg_layer *words = eg_model_add_embedding(rig->model, NULL, WORDS, WIDTH, NULL);
    const eg_layer *layers[] = {eg_model_add_linear(rig->model, NULL, WIDTH, WIDTH, NULL),
                                eg_model_add_linear(rig->model, NULL, WIDTH, WORDS, NULL)};
    eg_expr losses[4 * EXAMPLES];
    for (int i = 0; i < steps; i++) {
        eg_expr x = eg_layer_apply(words, eg_index(rig->graph, i % WORDS));
        x = eg_layer_apply(layers[1], eg_tanh(eg_layer_apply(layers[0], x)));
        losses[i] = eg_cross_entropy(x, eg_index(rig->graph, i * 3 % WORDS));
    }
    CHECK_OK(eg_backward(eg_sum(eg_stack(losses, (size_t)steps, 0), EG_ALL_AXES)));
}

/* So no example's value is copied on its own. A device may begin to fuse in the second run. */
static void commands_do_not_grow_with_the_examples(void)
{
    steps = EXAMPLES;
    const uint64_t few = commands_for(layers_of_examples);
    steps = 4 * EXAMPLES;
    CHECK(commands_for(layers_of_examples) <= few + 2);
}

static void a_failure_names_a_member_and_loses_nothing(void)
{
    CHECK_OK(eg_graph_set_autobatch(graph, EG_AUTOBATCH_ALWAYS));
    const eg_expr table = VECTOR(10, 20);
    eg_expr picked[3];
    for (int i = 0; i < 3; i++)
        picked[i] = eg_pick(table, 0, eg_argmax_index(VECTOR(i == 0, i == 1, i == 2), 0));
    const eg_expr all = eg_stack(picked, 3, 0), sound = eg_stack(picked, 2, 0);
    const size_t size = eg_graph_size(graph);
    CHECK_FAILS(eg_eval(&all, 1), EG_INVALID_ARGUMENT,
                "check_indices (v4, shape {}, or a node batched with it): pick: index 2 is out");
    CHECK(eg_graph_size(graph) == size);
    CHECK_VALUE(sound, 10, 20);
}

static void the_mode_is_a_setting(void)
{
    static const struct {
        const char *text;
        eg_autobatch mode;
    } settings[] = {{"", EG_AUTOBATCH_ON},
                    {" 0 ", EG_AUTOBATCH_OFF},
                    {"1", EG_AUTOBATCH_ON},
                    {"Off", EG_AUTOBATCH_OFF},
                    {"always", EG_AUTOBATCH_ALWAYS}};
    const eg_autobatch usual = eg_graph_autobatch(graph);
    eg_graph *made;
    for (size_t i = 0; i < COUNT(settings); i++) {
        CHECK(setenv("EQUIGRAD_AUTOBATCH", settings[i].text, 1) == 0);
        CHECK_OK(eg_graph_new(device, &made));
        eg_graph_clear(made);
        CHECK(eg_graph_autobatch(made) == settings[i].mode);
        eg_graph_free(made);
    }
    CHECK(setenv("EQUIGRAD_AUTOBATCH", "2", 1) == 0);
    CHECK_FAILS(eg_graph_new(device, &made), EG_INVALID_ARGUMENT, "must be 0, 1 or always");
    CHECK(unsetenv("EQUIGRAD_AUTOBATCH") == 0);
    CHECK_FAILS(eg_graph_set_autobatch(graph, (eg_autobatch)3), EG_INVALID_ARGUMENT, "mode is 3");
    CHECK_FAILS(eg_graph_set_autobatch(NULL, EG_AUTOBATCH_ON), EG_INVALID_ARGUMENT,
                "graph is NULL");
    CHECK(eg_graph_autobatch(graph) == usual);
}

const struct test tests[] = {TEST(attributes_keep_nodes_apart),
                             TEST(sentences_of_any_length_are_batched),
                             TEST(trees_take_a_tenth_of_the_commands),
                             TEST(an_lstm_step_is_one_command_each_way),
                             TEST(padding_changes_no_bit),
                             TEST(short_examples_are_not_padded_to_a_long_one),
                             TEST(uncommon_weights_are_batched),
                             TEST(frozen_and_tied_weights_and_rules_keep_their_bits),
                             TEST(reads_and_reverts_may_come_between),
                             TEST(batched_and_plain_passes_may_alternate),
                             TEST(reading_each_step_takes_linear_work),
                             TEST(gradients_may_take_routes_of_their_own),
                             TEST(commands_do_not_grow_with_the_examples),
                             TEST(a_failure_names_a_member_and_loses_nothing),
                             TEST(the_mode_is_a_setting),
                             {0}};
