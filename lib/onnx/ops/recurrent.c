/* Recurrent layers, unrolled. One product gives the inputs' share of every step, and each step is
 * then a product with the state and a fused chain of elementwise ops. */
#include "onnx/positions.h"

#include <math.h>

enum { X, W, R, B, LENGTHS, INITIAL_H, INITIAL_C, PEEPHOLES };
enum cell { RNN, GRU, LSTM };
enum { FORWARD, REVERSE, BIDIRECTIONAL };
enum { MOST_ACTIVATIONS = 3, MOST_STEPS = 1 << 18 };

#define ACTIVATIONS                                                                              \
    "activations=Sigmoid|Tanh|Relu|Softsign|Softplus|LeakyRelu|ThresholdedRelu|Elu|HardSigmoid|" \
    "Affine|ScaledTanh"

/* Those from LEAKY_RELU on take an alpha, and those from HARD_SIGMOID on a beta too. */
enum function {
    SIGMOID,
    TANH,
    RELU,
    SOFTSIGN,
    SOFTPLUS,
    LEAKY_RELU,
    THRESHOLDED_RELU,
    ELU,
    HARD_SIGMOID,
    AFFINE,
    SCALED_TANH
};

struct activation {
    enum function function;
    float alpha, beta;
};

struct layer {
    struct call *call;
    enum cell cell;
    int64_t steps, batch, hidden, directions, gates;
    bool is_batch_first, resets_after_product, couples_gates;
    float clip; /* or 0 */
    struct activation activations[2][MOST_ACTIVATIONS];
};

/* What one direction's steps share. */
struct pass {
    const struct layer *layer;
    const struct activation *activations;
    eg_expr weights;                         /* {hidden, gates * hidden} */
    eg_expr gate_weights, candidate_weights; /* a GRU's parts of those */
    eg_expr candidate_bias;                  /* a GRU's, where the reset gate scales it */
    eg_expr peepholes;
    bool has_peepholes;
};

struct state {
    eg_expr h, c;
};

static eg_expr activate(struct activation by, eg_expr x)
{
    switch (by.function) {
    case SIGMOID:
        return eg_sigmoid(x);
    case TANH:
        return eg_tanh(x);
    case RELU:
        return eg_relu(x);
    case SOFTSIGN:
        return eg_softsign(x);
    case SOFTPLUS:
        return eg_neg(eg_log_sigmoid(eg_neg(x)));
    case LEAKY_RELU:
        return eg_where(eg_less(x, scalar_like(x, 0)), eg_mul_const(x, by.alpha), x);
    case THRESHOLDED_RELU:
        return eg_where(eg_less(x, scalar_like(x, by.alpha)), scalar_like(x, 0), x);
    case ELU:
        return eg_elu(x, by.alpha);
    case HARD_SIGMOID:
        return clamped(eg_add_const(eg_mul_const(x, by.alpha), by.beta), 0, 1);
    case AFFINE:
        return eg_add_const(eg_mul_const(x, by.alpha), by.beta);
    default:
        return eg_mul_const(eg_tanh(eg_mul_const(x, by.beta)), by.alpha);
    }
}

/* Clips the sums, and applies activation number `which`. */
static eg_expr gate(const struct pass *pass, int which, eg_expr sums)
{
    const float clip = pass->layer->clip;
    return activate(pass->activations[which], clip > 0 ? clamped(sums, -clip, clip) : sums);
}

static eg_expr blocks(const struct layer *layer, eg_expr x, int64_t first, int64_t count)
{
    return range_along(x, -1, first * layer->hidden, (first + count) * layer->hidden);
}

static struct state rnn_step(const struct pass *pass, eg_expr from_x, struct state state)
{
    state.h = gate(pass, 0, eg_add(eg_matmul(state.h, pass->weights), from_x));
    return state;
}

static struct state gru_step(const struct pass *pass, eg_expr from_x, struct state state)
{
    enum { UPDATE, RESET, CANDIDATE };
    const struct layer *layer = pass->layer;
    eg_expr from_h =
        eg_matmul(state.h, layer->resets_after_product ? pass->weights : pass->gate_weights);
    eg_expr reset =
        gate(pass, 0, eg_add(blocks(layer, from_h, RESET, 1), blocks(layer, from_x, RESET, 1)));
    eg_expr recalled =
        layer->resets_after_product
            ? eg_mul(reset, eg_add(blocks(layer, from_h, CANDIDATE, 1), pass->candidate_bias))
            : eg_matmul(eg_mul(reset, state.h), pass->candidate_weights);
    eg_expr candidate = gate(pass, 1, eg_add(recalled, blocks(layer, from_x, CANDIDATE, 1)));
    eg_expr update =
        gate(pass, 0, eg_add(blocks(layer, from_h, UPDATE, 1), blocks(layer, from_x, UPDATE, 1)));
    state.h = eg_add(eg_mul(eg_const_sub(1, update), candidate), eg_mul(update, state.h));
    return state;
}

static eg_expr lstm_gate(const struct pass *pass, eg_expr sums, int block, eg_expr cell)
{
    eg_expr own = blocks(pass->layer, sums, block, 1);
    if (pass->has_peepholes)
        own = eg_add(own, eg_mul(blocks(pass->layer, pass->peepholes, block, 1), cell));
    return gate(pass, 0, own);
}

/* eg_lstm_fused_cell wants the gates in another order, which would cost a copy at each step. As in
 * ONNX Runtime, the cell is not clipped. */
static struct state lstm_step(const struct pass *pass, eg_expr from_x, struct state state)
{
    enum { IN, OUT, FORGET, CANDIDATE };
    eg_expr sums = eg_add(eg_matmul(state.h, pass->weights), from_x);
    eg_expr in = lstm_gate(pass, sums, IN, state.c);
    eg_expr forget =
        pass->layer->couples_gates ? eg_const_sub(1, in) : lstm_gate(pass, sums, FORGET, state.c);
    eg_expr added = eg_mul(in, gate(pass, 1, blocks(pass->layer, sums, CANDIDATE, 1)));
    state.c = eg_add(added, eg_mul(forget, state.c));
    eg_expr out = lstm_gate(pass, sums, OUT, state.c);
    state.h = eg_mul(out, activate(pass->activations[2], state.c));
    return state;
}

/* Alphas and betas go in turn to the functions that take them. */
static void read_activations(struct layer *layer)
{
    static const enum function usual[][MOST_ACTIVATIONS] = {
        [RNN] = {TANH}, [GRU] = {SIGMOID, TANH}, [LSTM] = {SIGMOID, TANH, TANH}};
    struct call *call = layer->call;
    const struct integers named = choices_attribute(call, "activations");
    const struct floats alphas = floats_attribute(call, "activation_alpha");
    const struct floats betas = floats_attribute(call, "activation_beta");
    const size_t each = (size_t)layer->cell + 1, count = each * (size_t)layer->directions;
    if (named.count > 0 && named.count != count && named.count != 2 * each) {
        (void)refuse(call, "there are %zu activations, but must be %zu", named.count, count);
        return;
    }
    for (size_t i = 0, alpha = 0, beta = 0; i < count; i++) {
        const enum function f =
            named.count > 0 ? (enum function)named.items[i] : usual[layer->cell][i % each];
        struct activation own = {f, 1, f == SCALED_TANH ? 1.0F : 0.0F};
        if (f == LEAKY_RELU || f == HARD_SIGMOID)
            own = (struct activation){f, f == LEAKY_RELU ? 0.01F : 0.2F, 0.5F};
        if (f >= LEAKY_RELU && alpha < alphas.count)
            own.alpha = alphas.items[alpha++];
        if (f >= HARD_SIGMOID && beta < betas.count)
            own.beta = betas.items[beta++];
        layer->activations[i / each][i % each] = own;
    }
}

static void require_shape(struct call *call, size_t number, eg_shape shape)
{
    static const char *const names[] = {"X",         "W",         "R", "B", "sequence_lens",
                                        "initial_h", "initial_c", "P"};
    if (number > R && !has_input(call, number))
        return;
    const eg_shape given = eg_batched(input_shape(call, number), 1);
    if (!eg_shape_equal(given, shape))
        (void)refuse(call, "%s has shape %s, but must have %s", names[number],
                     eg_shape_text(given).chars, eg_shape_text(shape).chars);
}

static struct layer read_layer(struct call *call)
{
    struct layer layer = {call, .cell = (enum cell)call->importer->variant};
    const eg_shape x = input_shape(call, X), r = input_shape(call, R);
    if (x.rank != 3 || r.rank != 3) {
        (void)refuse(call, "X and R must have three axes");
        return layer;
    }
    layer.is_batch_first = integer_attribute(call, "layout", 0);
    layer.resets_after_product = integer_attribute(call, "linear_before_reset", 0);
    layer.couples_gates = integer_attribute(call, "input_forget", 0);
    layer.clip = float_attribute(call, "clip", 0);
    layer.steps = x.sizes[layer.is_batch_first];
    layer.batch = x.sizes[!layer.is_batch_first];
    layer.hidden = r.sizes[2];
    layer.directions = choice_attribute(call, "direction") == BIDIRECTIONAL ? 2 : 1;
    layer.gates = layer.cell == LSTM ? 4 : layer.cell == GRU ? 3 : 1;
    if (integer_attribute(call, "hidden_size", layer.hidden) != layer.hidden)
        (void)refuse(call, "hidden_size is not that of R, %" PRId64, layer.hidden);
    if (has_attribute(call, "clip") && !(layer.clip > 0))
        (void)refuse(call, "clip must be positive");
    if (layer.steps > MOST_STEPS)
        (void)refuse(call, "a sequence of %" PRId64 " steps is over the limit of %d", layer.steps,
                     MOST_STEPS);
    read_activations(&layer);

    const int64_t directions = layer.directions, width = layer.gates * layer.hidden;
    const eg_shape state = layer.is_batch_first ? EG_SHAPE(layer.batch, directions, layer.hidden)
                                                : EG_SHAPE(directions, layer.batch, layer.hidden);
    require_shape(call, W, EG_SHAPE(directions, width, x.sizes[2]));
    require_shape(call, R, EG_SHAPE(directions, width, layer.hidden));
    require_shape(call, B, EG_SHAPE(directions, 2 * width));
    require_shape(call, LENGTHS, EG_SHAPE(layer.batch));
    require_shape(call, INITIAL_H, state);
    require_shape(call, INITIAL_C, state);
    require_shape(call, PEEPHOLES, EG_SHAPE(directions, 3 * layer.hidden));
    return layer;
}

/* Position `at` of an axis, which is removed. */
static eg_expr part_at(struct call *call, eg_expr x, int axis, int64_t at)
{
    return reshape_item(range_along(x, axis, at, at + 1),
                        spliced(call, eg_shape_of(x), axis, axis + 1, EG_SCALAR));
}

/* A product of a few vectors is fastest where the weights of neighbouring results are neighbours.
 */
static eg_axes weight_order(struct call *call, size_t number, eg_shape shape)
{
    (void)call;
    return (number == W || number == R) && shape.rank == 3 ? EG_AXES(0, 2, 1) : EG_NO_AXES;
}

static eg_expr weights_of(struct call *call, size_t number, int direction)
{
    return part_at(call, input_in_order(call, number, EG_AXES(0, 2, 1)), 0, direction);
}

static eg_expr initial(const struct layer *layer, size_t number, int direction)
{
    struct call *call = layer->call;
    return has_input(call, number)
               ? part_at(call, input(call, number), layer->is_batch_first, direction)
               : eg_constant(call->graph, EG_SHAPE(layer->batch, layer->hidden), 0);
}

/* Completes `pass`, and returns the inputs' share of the sums, {steps, batch, gates * hidden}. */
static eg_expr prepare(struct pass *pass, int direction)
{
    const struct layer *layer = pass->layer;
    struct call *call = layer->call;
    pass->activations = layer->activations[direction];
    pass->weights = weights_of(call, R, direction);
    pass->has_peepholes = has_input(call, PEEPHOLES);
    if (pass->has_peepholes)
        pass->peepholes = part_at(call, input(call, PEEPHOLES), 0, direction);

    eg_expr biases = has_input(call, B)
                         ? part_at(call, input(call, B), 0, direction)
                         : eg_constant(call->graph, EG_SHAPE(2 * layer->gates * layer->hidden), 0);
    eg_expr of_state = blocks(layer, biases, layer->gates, layer->gates);
    if (layer->cell == GRU && layer->resets_after_product) {
        pass->candidate_bias = blocks(layer, of_state, 2, 1);
        of_state = joined(blocks(layer, of_state, 0, 2),
                          eg_constant(call->graph, EG_SHAPE(layer->hidden), 0), 0);
    } else if (layer->cell == GRU) {
        pass->gate_weights = blocks(layer, pass->weights, 0, 2);
        pass->candidate_weights = blocks(layer, pass->weights, 2, 1);
    }
    eg_expr bias = eg_add(blocks(layer, biases, 0, layer->gates), of_state);
    eg_expr x =
        input_in_order(call, X, layer->is_batch_first ? EG_AXES(1, 0, 2) : EG_AXES(0, 1, 2));
    return eg_add(eg_matmul(x, weights_of(call, W, direction)), bias);
}

/* Whether each step lies within each sequence, {steps, batch, 1}. The lookup checks the lengths. */
static eg_expr steps_within(const struct layer *layer)
{
    struct call *call = layer->call;
    eg_expr lengths = eg_take(counting(call, layer->steps + 1, 1), 0, input(call, LENGTHS));
    return eg_less(counting(call, layer->steps, 2), lengths);
}

/* Returns the outputs, {steps, batch, hidden}. Outside its sequence, a row keeps its state and
 * gives zeros. */
static eg_expr run_direction(const struct layer *layer, int direction, struct state *state)
{
    static struct state (*const steps[])(const struct pass *, eg_expr, struct state) = {
        [RNN] = rnn_step, [GRU] = gru_step, [LSTM] = lstm_step};
    struct call *call = layer->call;
    const bool is_reversed = direction == 1 || choice_attribute(call, "direction") == REVERSE;
    const bool has_lengths = has_input(call, LENGTHS);
    state->h = initial(layer, INITIAL_H, direction);
    state->c = layer->cell == LSTM ? initial(layer, INITIAL_C, direction) : state->h;
    eg_expr *outputs = scratch(call, layer->steps, sizeof *outputs);
    if (!outputs || layer->steps == 0 || eg_count_of(state->h) == 0)
        return eg_constant(call->graph, EG_SHAPE(layer->steps, layer->batch, layer->hidden), 0);

    struct pass pass = {.layer = layer};
    eg_expr from_x = prepare(&pass, direction);
    eg_expr within = has_lengths ? eg_cast(steps_within(layer), EG_FLOAT32) : from_x;
    for (int64_t i = 0; i < layer->steps; i++) {
        const int64_t t = is_reversed ? layer->steps - 1 - i : i;
        struct state next = steps[layer->cell](&pass, part_at(call, from_x, 0, t), *state);
        if (has_lengths) {
            eg_expr is_within = part_at(call, within, 0, t);
            next.h = eg_where(is_within, next.h, state->h);
            next.c = layer->cell == LSTM ? eg_where(is_within, next.c, state->c) : next.h;
        }
        *state = next;
        outputs[t] = next.h;
        if (eg_expr_status(next.h) != EG_OK)
            return next.h;
    }
    eg_expr y = eg_stack(outputs, (size_t)layer->steps, 0);
    return has_lengths ? eg_where(within, y, scalar_like(y, 0)) : y;
}

static eg_expr recurrent(struct call *call)
{
    const struct layer layer = read_layer(call);
    if (has_failed(call))
        return (eg_expr){0};
    eg_expr ys[2], hs[2], cs[2];
    for (int direction = 0; direction < layer.directions; direction++) {
        struct state state;
        ys[direction] = run_direction(&layer, direction, &state);
        if (eg_expr_status(ys[direction]) != EG_OK)
            return ys[direction];
        hs[direction] = state.h;
        cs[direction] = state.c;
    }
    const size_t directions = (size_t)layer.directions;
    set_output(call, 1, eg_stack(hs, directions, layer.is_batch_first));
    if (layer.cell == LSTM)
        set_output(call, 2, eg_stack(cs, directions, layer.is_batch_first));

    /* Exporters go on to put the directions side by side, so they are stored that way. */
    eg_expr y = directions == 1 ? with_new_axis(call, ys[0], 2) : eg_stack(ys, directions, 2);
    return from_order(call, y, layer.is_batch_first ? EG_AXES(1, 0, 2, 3) : EG_AXES(0, 2, 1, 3));
}

#define SHARED                                                                                   \
    ACTIVATIONS " activation_alpha activation_beta clip direction=forward|reverse|bidirectional" \
                " hidden_size layout=0|1"

const struct importer recurrent_importers[] = {
    {"RNN", 7, recurrent, SHARED, TAKES_WEIGHTS, .weight_order = weight_order, .variant = RNN},
    {"GRU", 7, recurrent, SHARED " linear_before_reset", TAKES_WEIGHTS,
     .weight_order = weight_order, .variant = GRU},
    {"LSTM", 7, recurrent, SHARED " input_forget", TAKES_WEIGHTS, .weight_order = weight_order,
     .variant = LSTM},
    {0},
};
