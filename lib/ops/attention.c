/* Attention as one command, and its first derivatives as another. */
#include "ops/attention.h"

#include "base/float_mode.h"
#include "base/options.h"
#include "lower/pattern.h"
#include "lower/stored.h"
#include "ops/attention_nodes.h"
#include "ops/movement.h"

#include <math.h>

static eg_status submit_attention(struct stream *stream, struct command *command)
{
    const eg_device *device = stream->device;
    struct buffer *scratch = NULL;
    if (device->backend->attention_scratch) {
        const int64_t count = device->backend->attention_scratch(device->state, command);
        TRY(buffer_acquire(stream, count, &scratch));
        command->in[ATTENTION_SCRATCH] = operand_at(scratch->memory);
    }
    const eg_status status = submit(stream, command);
    buffer_release(stream, scratch);
    return status;
}

/* Kernels read narrow keys and values in place, if they are a buffer's own rows from the first on.
 * Any other narrow operand gets a copy of floats, which the caller releases. */
static eg_status bind_operand(eg_graph *graph, const struct node *operand, int which,
                              struct command *command, struct buffer **copy)
{
    command->in[which] = node_operand(graph, operand);
    if (!node_is_narrow(operand))
        return EG_OK;
    const struct storage *storage = &operand->value->storage;
    const eg_shape *shape = node_shape(graph, operand);
    if ((which == ATTENTION_KEYS || which == ATTENTION_VALUES) && command->in[which].offset == 0 &&
        storage->length == shape->sizes[shape->rank - 1]) {
        *(which == ATTENTION_KEYS ? &command->attention.key_type : &command->attention.value_type) =
            (int)storage->type;
        return EG_OK;
    }
    const struct view view = node_view(graph, operand);
    const int64_t count = node_count(graph, operand);
    TRY(buffer_acquire(&graph->stream, count, copy));
    command->in[which] = operand_at((*copy)->memory);
    return count > 0 ? lower_widened_copy(&graph->stream, &view, (*copy)->memory, count) : EG_OK;
}

/* Finds how many rows apart the items, the tokens and the heads of keys or values lie. Returns
 * false unless those are whole numbers, and each row is contiguous. */
static bool find_row_steps(const eg_graph *graph, const struct node *node, int which, int64_t *rows)
{
    const struct node *operand = listed(graph, node, which);
    const int64_t *sizes = sizes_of(graph, node, which), count = node_count(graph, operand);
    if (count == 0 || node_is_narrow(operand))
        return false;
    const eg_shape shape =
        EG_SHAPE(count / (sizes[0] * sizes[1] * sizes[2]), sizes[0], sizes[1], sizes[2]);
    const struct strides dense = {0, 1, {{count, 1}}}, *strides = node_strides(graph, operand);
    int64_t steps[MAX_DIMS];
    if (!steps_by_dim(strides ? strides : &dense, &shape, steps) || (sizes[2] > 1 && steps[4] != 1))
        return false;
    for (int i = 0; i < 3; i++) {
        if (steps[i + 1] < 0 || steps[i + 1] % sizes[2] != 0)
            return false;
        rows[i] = steps[i + 1] / sizes[2];
    }
    return true;
}

/* Kernels read keys and values through their strides if both lie alike, as they do when they are
 * cut from one projection, or are both stored head by head. */
static bool find_shared_steps(const eg_graph *graph, const struct node *node, int64_t *steps)
{
    int64_t of_values[3];
    return find_row_steps(graph, node, ATTENTION_KEYS, steps) &&
           find_row_steps(graph, node, ATTENTION_VALUES, of_values) &&
           memcmp(steps, of_values, sizeof of_values) == 0;
}

static bool reads_view(const eg_graph *graph, const struct node *node, const struct node *operand)
{
    const struct node *keys = listed(graph, node, ATTENTION_KEYS),
                      *values = listed(graph, node, ATTENTION_VALUES);
    for (int which = 0; which < node_arity(node); which++) {
        const struct node *own = listed(graph, node, which);
        if (which != ATTENTION_KEYS && which != ATTENTION_VALUES && (own == keys || own == values))
            return false;
    }
    int64_t steps[3];
    return (operand == keys || operand == values) && find_shared_steps(graph, node, steps);
}

static void set_steps(const eg_graph *graph, const struct node *node,
                      struct attention_layout *layout)
{
    int64_t steps[3];
    if (is_contiguous(node_strides(graph, listed(graph, node, ATTENTION_KEYS))) ||
        !find_shared_steps(graph, node, steps))
        return;
    layout->item_step = steps[0];
    layout->key_step = steps[1];
    layout->head_step = steps[2];
}

static eg_status lower_attention_node(eg_graph *graph, const struct node *node, void *out)
{
    const int first = place_of_queries(node);
    struct command command;
    command.kind = first > 0 ? COMMAND_ATTEND_GRADIENTS : COMMAND_ATTEND;
    command.attention = attention_layout_of(graph, node);
    command.out = out;
    for (int i = 0; i < ATTENTION_INPUTS; i++)
        command.in[i] = NO_OPERAND;
    if (first > 0) {
        command.in[ATTENTION_RESULTS] = node_operand(graph, listed(graph, node, OWN_RESULTS));
        command.in[ATTENTION_UPSTREAM] = node_operand(graph, listed(graph, node, OWN_UPSTREAM));
    } else {
        set_steps(graph, node, &command.attention);
    }
    struct buffer *copies[ATTENTION_MASK + 1] = {0};
    eg_status status = EG_OK;
    for (int i = 0; status == EG_OK && first + i < node_arity(node); i++)
        status = bind_operand(graph, listed(graph, node, first + i), i, &command, &copies[i]);
    if (status == EG_OK)
        status = submit_attention(&graph->stream, &command);
    for (int i = 0; i <= ATTENTION_MASK; i++)
        buffer_release(&graph->stream, copies[i]);
    return status;
}

static const struct op gradients_op = {"attend_gradients", VARIADIC, 0,
                                       .lower = lower_attention_node, attention_second_gradient};

/* Returns part of each item's flat array, in this shape. */
static eg_expr part_of(eg_expr flat, int64_t start, int64_t count, eg_shape shape)
{
    if (!expr_is_live(flat))
        return flat;
    return reshape_to(slice_of(flat, dim_bit(expr_shape(flat)->rank), start, count, 1), &shape);
}

/* The three gradients share one node, whenever each is asked for. A rule runs soon after its
 * upstream was built, so the search is short. */
static eg_expr gradients_node(eg_expr results, eg_expr upstream)
{
    eg_graph *graph = results.graph_;
    for (node_id id = (node_id)graph->nodes.count - 1; id > upstream.node_; id--) {
        const struct node *node = &graph->nodes.items[id];
        if (node->op == &gradients_op && listed_id(graph, node, OWN_RESULTS) == results.node_ &&
            listed_id(graph, node, OWN_UPSTREAM) == upstream.node_)
            return expr_at(graph, id);
    }
    const struct attention_layout layout = attention_layout_of(graph, node_of(results));
    eg_shape shape = *expr_shape(results);
    shape.sizes[shape.rank - 1] = count_attention_gradients(&layout);
    REQUIRE(gradients_op.name, shape_check(&shape));

    struct node node = {&gradients_op, .index = node_of(results)->index, .zero_gradient = true};
    const int arity = node_arity(node_of(results));
    node_id *arguments;
    REQUIRE(gradients_op.name,
            graph_add_list(graph, (size_t)(BEFORE_QUERIES + arity), &node, &arguments));
    arguments[OWN_RESULTS] = results.node_;
    arguments[OWN_UPSTREAM] = upstream.node_;
    for (int which = 0; which < arity; which++)
        arguments[BEFORE_QUERIES + which] = listed_id(graph, node_of(results), which);
    return graph_add(graph, &shape, &node);
}

/* Nothing but the second node reads the highest scores and the totals, so their upstream is 0. */
static eg_expr first_gradient(const struct backward_step *step)
{
    if (step->which == ATTENTION_MASK)
        return attention_bias_gradient(step);
    int64_t start = 0, count = 0;
    for (int which = 0; which <= step->which; which++) {
        const int64_t *sizes = sizes_of(step->result.graph_, node_of(step->result), which);
        start += count;
        count = sizes[0] * sizes[1] * sizes[2];
    }
    const eg_expr gradients = gradients_node(step->result, step->upstream);
    return part_of(gradients, start, count, *expr_shape(step->arguments[0]));
}

/* In the default float mode both steps are correctly rounded on every host. */
float default_attention_scale(int64_t size)
{
    float_mode callers = float_mode_enter();
    volatile int64_t count = size > 0 ? size : 1;
    volatile float scale = 1 / __builtin_sqrtf((float)count);
    float_mode_leave(&callers);
    return scale;
}

static eg_status check_sizes(const eg_shape *q, const eg_shape *k, const eg_shape *v)
{
    if (q->rank != 3 || k->rank != 3 || v->rank != 3 || q->sizes[2] != k->sizes[2] ||
        k->sizes[0] != v->sizes[0] || k->sizes[1] != v->sizes[1])
        return FAIL(
            EG_INVALID_ARGUMENT,
            "q, k and v have shapes %s, %s and %s, but must be {T,H,D}, {S,G,D} and {S,G,E}",
            SHAPE_TEXT(q), SHAPE_TEXT(k), SHAPE_TEXT(v));
    if (q->sizes[1] > 0 && (k->sizes[1] == 0 || q->sizes[1] % k->sizes[1] != 0))
        return FAIL(EG_INVALID_ARGUMENT,
                    "the %" PRId64 " heads of k and v do not divide the %" PRId64 " of q",
                    k->sizes[1], q->sizes[1]);
    return EG_OK;
}

/* Returns the caller's mask as numbers. */
static eg_expr mask_of(const eg_attend_options *options)
{
    return eg_type_of(*options->mask) == EG_BOOL ? eg_cast(*options->mask, EG_FLOAT32)
                                                 : *options->mask;
}

static eg_status check_mask(const char *name, eg_expr mask, eg_expr q, eg_expr k)
{
    TRY(expr_check(mask, "options", name));
    if (mask.graph_ != q.graph_)
        return FAIL(EG_INVALID_ARGUMENT, "options.%s belongs to another graph", name);
    const int64_t *sizes = expr_shape(q)->sizes;
    const eg_shape scores =
        eg_batched(EG_SHAPE(sizes[1], sizes[0], expr_shape(k)->sizes[0]), expr_shape(mask)->batch);
    bool fits = expr_shape(mask)->rank <= 3;
    for (int axis = 0; fits && axis < expr_shape(mask)->rank; axis++) {
        const int64_t size = expr_shape(mask)->sizes[axis];
        fits = size == 1 || size == scores.sizes[axis + 3 - expr_shape(mask)->rank];
    }
    return fits ? EG_OK
                : FAIL(EG_INVALID_ARGUMENT, "%s has shape %s, which does not stretch to %s", name,
                       SHAPE_TEXT(expr_shape(mask)), SHAPE_TEXT(&scores));
}

eg_status check_attention(eg_expr q, eg_expr k, eg_expr v, const eg_attend_options *given,
                          eg_attend_options *options)
{
    *options = (eg_attend_options){0};
    TRY(READ_OPTIONS(given, options, mask)); /* NOLINT(bugprone-sizeof-expression) */
    TRY(check_sizes(expr_shape(q), expr_shape(k), expr_shape(v)));
    if (!isfinite(options->scale))
        return FAIL(EG_INVALID_ARGUMENT, "options.scale is %g, but must be finite",
                    (double)options->scale);
    if (options->window < 0)
        return FAIL(EG_INVALID_ARGUMENT, "options.window is %" PRId64 ", but must not be negative",
                    options->window);
    options->causal |= options->window > 0;
    if (options->scale == 0)
        options->scale = default_attention_scale(expr_shape(q)->sizes[2]);
    if (options->mask)
        TRY(check_mask("mask", mask_of(options), q, k));
    return options->bias ? check_mask("bias", *options->bias, q, k) : EG_OK;
}

enum { GIVEN_OPERANDS = 5 };

/* The mask and the bias may be NULL. */
static eg_status find_batch(const eg_expr *const xs[GIVEN_OPERANDS], int64_t *batch)
{
    static const char *const names[] = {"q", "k", "v", "mask", "bias"};
    *batch = 1;
    for (int i = 0; i < GIVEN_OPERANDS; i++) {
        const int64_t own = xs[i] ? expr_shape(*xs[i])->batch : 1;
        if (own != 1 && *batch != 1 && own != *batch)
            return FAIL(EG_INVALID_ARGUMENT,
                        "%s has a batch of %" PRId64 ", but an operand before it has %" PRId64,
                        names[i], own, *batch);
        *batch = own == 1 ? *batch : own;
    }
    return EG_OK;
}

/* Gives the queries, the keys and the values the whole batch, and the mask three axes. */
static eg_expr prepared(eg_expr x, int which, int64_t batch)
{
    eg_shape shape = *expr_shape(x);
    if (which != ATTENTION_MASK) {
        const bool is_shared = shape.batch != batch;
        shape.batch = batch;
        return is_shared ? eg_broadcast(x, shape) : x;
    }
    while (shape.rank < 3)
        shape = shape_inserted(&shape, 1, 1);
    return reshape_to(x, &shape);
}

/* Kernels take one array for the pairs, so a mask becomes part of a bias. */
static eg_expr mask_or_bias(const eg_attend_options *options)
{
    if (!options->mask)
        return *options->bias;
    if (!options->bias)
        return eg_stop_gradient(mask_of(options));
    return eg_where(*options->mask, *options->bias,
                    eg_constant(options->bias->graph_, (eg_shape){.batch = 1}, -INFINITY));
}

/* A window that hides no key is none. But a plan's keys will grow, so it needs a number even then.
 */
static int64_t window_of(const eg_attend_options *options, int64_t keys, bool will_grow)
{
    const int64_t endless = INT64_C(1) << 60;
    if (will_grow)
        return options->window > 0 && options->window < endless ? options->window : endless;
    return options->window < keys ? options->window : 0;
}

eg_expr attend(eg_expr q, eg_expr k, eg_expr v, const eg_attend_options *options, bool is_cached)
{
    static const struct op ops[] = {{"attend", VARIADIC, READS_NARROW,
                                     .lower = lower_attention_node, first_gradient,
                                     .reads_view = reads_view},
                                    {"attend", VARIADIC, READS_NARROW | RUNS_ALONE,
                                     .lower = lower_attention_node, first_gradient}};
    const char *call = is_cached ? "attend_cached" : "attend";
    eg_graph *graph = q.graph_;
    const eg_expr *const given[] = {&q, &k, &v, options->mask, options->bias};
    const int arity = ATTENTION_MASK + (options->mask || options->bias);
    const int64_t keys = expr_shape(v)->sizes[0];
    eg_shape shape = *expr_shape(q);
    shape.sizes[2] = expr_shape(v)->sizes[2] + 2;
    REQUIRE(call, find_batch(given, &shape.batch));
    shape_mark(&shape);
    REQUIRE(call, shape_check(&shape));
    shape.sizes[2] -= 2;
    if (keys == 0 || shape_count(&shape) == 0)
        return eg_constant(graph, shape, 0);
    eg_expr xs[] = {q, k, v, arity > ATTENTION_MASK ? mask_or_bias(options) : q};
    for (int which = 0; which < arity; which++)
        if (!expr_is_live(xs[which]) ||
            !expr_is_live(xs[which] = prepared(xs[which], which, shape.batch)))
            return named(call, xs[which]);

    int64_t words[MOST_ARGUMENTS] = {[IS_CAUSAL] = options->causal,
                                     [IS_BIAS] = options->bias != NULL,
                                     [WINDOW] =
                                         window_of(options, keys, is_cached && graph->is_planned)};
    memcpy(&words[SCALE], &options->scale, sizeof options->scale);
    struct node node = {.op = &ops[is_cached]};
    node_id *arguments;
    REQUIRE(call, graph_add_attributes(graph, words, sizeof words, &node));
    REQUIRE(call, graph_add_list(graph, (size_t)arity, &node, &arguments));
    for (int which = 0; which < arity; which++)
        arguments[which] = xs[which].node_;
    const int64_t rows = shape.sizes[0] * shape.sizes[1];
    const eg_shape flat = {1, shape.batch, {rows * (shape.sizes[2] + 2)}};
    return named(call, part_of(graph_add(graph, &flat, &node), 0, rows * shape.sizes[2], shape));
}

eg_expr eg_attend(eg_expr q, eg_expr k, eg_expr v, const eg_attend_options *options)
{
    REQUIRE_LIVE("attend", q, k, v);
    eg_attend_options chosen;
    REQUIRE("attend", check_attention(q, k, v, options, &chosen));
    return attend(q, k, v, &chosen, false);
}
