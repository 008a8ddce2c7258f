/* What joins a product, or another op that takes an epilogue. Each stage of that is an addition, a
 * multiplication or a mask, and then an activation, with any reshapes between them. Where launches
 * are dear, products of the same few vectors also join each other, and so does the multiplication
 * of two of them, as in a gated activation. */
#include "lower/matvec.h"
#include "ops/product.h"
#include "plan/join.h"
#include "plan/node_commands.h"

enum { LONGEST_TAIL = 8 };

/* A product, and then the nodes of its epilogue. */
struct tail {
    struct node *nodes[LONGEST_TAIL];
    struct epilogue_offer offer;
    int last[1 + EPILOGUE_STAGES]; /* the place of the last node, by the number of stages taken */
};

static struct node *last_of(const struct tail *tail)
{
    return tail->nodes[tail->last[tail->offer.taken]];
}

/* A device that never fuses is slow to build math, so its epilogues have none. */
static unsigned short activation_of(const eg_device *device, const struct node *node)
{
    static const unsigned short activations[MAP_OP_COUNT] = {
        [MAP_MAXIMUM] = ACTIVATE_MAXIMUM, [MAP_SIGMOID] = ACTIVATE_SIGMOID,
        [MAP_TANH] = ACTIVATE_TANH,       [MAP_SILU] = ACTIVATE_SILU,
        [MAP_GELU] = ACTIVATE_GELU,       [MAP_GELU_TANH] = ACTIVATE_GELU_TANH};
    if (device->traits.never_fuses && node->op->primitive != MAP_MAXIMUM)
        return NO_ACTIVATION;
    return node_operands(node) == 1 && !(node->op->flags & CONSTANT_FIRST)
               ? activations[node->op->primitive]
               : NO_ACTIVATION;
}

/* Sets the stage's `inner` and `length`, if the operand's axes are neighbours among the result's.
 */
static bool find_repetition(const eg_shape *operand, const eg_shape *result,
                            struct offered_stage *stage)
{
    const dim_set repeated = shape_broadcast_dims(operand, result);
    bool has_ended = false;
    stage->inner = stage->length = 1;
    for (int dim = result->rank; dim >= 0; dim--) {
        const int64_t size = dim_size(result, dim);
        if (!(repeated & dim_bit(dim))) {
            if (has_ended && size > 1)
                return false;
            stage->length *= size;
        } else if (stage->length == 1) {
            stage->inner *= size;
        } else {
            has_ended = true;
        }
    }
    return true;
}

/* Makes `user` the stage's first step, if it combines `sums` with a value that exists. */
static bool offer_combination(const struct window *window, const struct node *sums,
                              const struct node *user, struct offered_stage *stage)
{
    const eg_graph *graph = window->graph;
    if (node_operands(user) != 2)
        return false;
    const bool is_second = node_argument(graph, user, 1) == sums;
    const struct node *operand = node_argument(graph, user, !is_second);
    const enum map_op op = user->op->primitive;
    const unsigned char combination = op == MAP_ADD                    ? COMBINE_ADD
                                      : op == MAP_MUL                  ? COMBINE_MUL
                                      : op == MAP_KEEP_IF && is_second ? COMBINE_KEEP_IF
                                                                       : NO_COMBINATION;
    if (combination == NO_COMBINATION || !is_plain_array(window, operand) ||
        !find_repetition(node_shape(graph, operand), node_shape(graph, user), stage))
        return false;
    stage->steps.combination = combination;
    stage->operand = node_operand(graph, operand);
    return true;
}

/* Adds `user` to the offer's last stage, or else as a new one. */
static bool offer_step(const struct window *window, const struct node *sums,
                       const struct node *user, struct epilogue_offer *offer)
{
    const eg_device *device = window->graph->stream.device;
    const unsigned short activation = activation_of(device, user);
    const bool continues = activation != NO_ACTIVATION && offer->count > 0 &&
                           offer->stages[offer->count - 1].steps.activation == NO_ACTIVATION;
    if (!continues && offer->count == device->traits.epilogue_stages)
        return false;
    struct offered_stage *stage = &offer->stages[offer->count - continues];
    if (activation != NO_ACTIVATION) {
        stage->steps.activation = activation;
        stage->steps.parameter = user->constant;
    } else if (!offer_combination(window, sums, user, stage)) {
        return false;
    }
    offer->count += !continues;
    return true;
}

/* A tail never ends in a reshape, which costs nothing as a view. */
static struct tail find_tail(const struct window *window, struct node *product)
{
    struct tail tail = {.nodes = {product}};
    for (int place = 1; place < LONGEST_TAIL; place++) {
        const struct node *last = tail.nodes[place - 1];
        struct node *user = tail.nodes[place] = find_only_map(window, last);
        if (!user)
            break;
        if (user->op->primitive == MAP_COPY)
            continue;
        if (!offer_step(window, last, user, &tail.offer))
            break;
        tail.last[tail.offer.count] = place;
    }
    return tail;
}

static void add_members(struct joined *joined, const struct tail *tail)
{
    for (int place = 0; place <= tail->last[tail->offer.taken]; place++)
        joined->members[joined->count++] = tail->nodes[place];
}

/* The lowering says how much of the epilogue it took, and so whose value the buffer is. */
static eg_status join_tail(eg_graph *graph, struct tail *tail, struct joined *joined)
{
    struct node *product = tail->nodes[0];
    if (tail->offer.count == 0)
        return EG_OK;
    TRY(buffer_acquire(&graph->stream, node_count(graph, product), &product->value));
    struct buffer *out = product->value;
    TRY(product->op->lower_with(graph, product, &tail->offer, out->memory));
    product->value = NULL;
    last_of(tail)->value = out;
    add_members(joined, tail);
    return EG_OK;
}

/* The products of one MATVEC. */
struct parts {
    int count;
    struct tail tails[MATVEC_PARTS];
    struct node *gate; /* the multiplication of the first two, or NULL */
    struct command command;
};

static bool reads_in_place(const eg_graph *graph, const struct node *node)
{
    for (int which = 0; which < node_operands(node); which++) {
        const struct node *argument = node_argument(graph, node, which);
        if (argument->is_view && needs_dense_copy(graph, node, argument))
            return false;
    }
    return true;
}

/* Adds the product, if it is a MATVEC of the same vectors. A value that is kept must not hold on to
 * the other parts'. */
static bool add_part(const struct window *window, struct node *product, struct parts *parts)
{
    struct command other, *command = parts->count == 0 ? &parts->command : &other;
    if (!(product->op->flags & IS_PRODUCT) || !may_join_product(product) ||
        node_count(window->graph, product) == 0 || !has_computed_operands(window, product) ||
        !reads_in_place(window->graph, product) ||
        !product_node_as_matvec(window->graph, product, command))
        return false;
    struct tail tail = find_tail(window, product);
    matvec_take_epilogue(command, &tail.offer);
    if (last_of(&tail)->keep_after_pass ||
        (parts->count > 0 && !matvec_add_part(&parts->command, parts->count, command)))
        return false;
    parts->tails[parts->count++] = tail;
    return true;
}

static struct node *find_gate(const struct window *window, const struct parts *parts)
{
    struct node *user = find_only_map(window, last_of(&parts->tails[0]));
    return user && user->op->primitive == MAP_MUL &&
                   user == find_only_map(window, last_of(&parts->tails[1]))
               ? user
               : NULL;
}

static void find_parts(const struct window *window, struct parts *parts)
{
    parts->count = 0;
    parts->gate = NULL;
    if (!window->graph->stream.device->traits.joins ||
        !add_part(window, window_at(window, 0), parts))
        return;
    for (int place = 1; place < window->count && parts->count < MATVEC_PARTS && !parts->gate;
         place++)
        if (add_part(window, window_at(window, place), parts) && parts->count == 2)
            parts->gate = find_gate(window, parts);
}

/* Makes each part's last node a view of the command's output. */
static eg_status share_output(eg_graph *graph, const struct parts *parts, struct buffer *out)
{
    struct strides strides = {.rank = 1};
    for (int part = 0; part < parts->count; part++) {
        struct node *last = last_of(&parts->tails[part]);
        strides.dims[0] = (struct stride){node_count(graph, last), 1};
        TRY(node_set_view(graph, last, &(struct view){out, &strides, EG_FLOAT32, true}));
        strides.offset += strides.dims[0].size;
    }
    return EG_OK;
}

static eg_status join_parts(eg_graph *graph, struct parts *parts, struct joined *joined)
{
    for (int part = 0; part < parts->count; part++)
        add_members(joined, &parts->tails[part]);
    struct command *command = &parts->command;
    command->matvec.is_gated = parts->gate != NULL;
    struct buffer *out;
    TRY(buffer_acquire(&graph->stream, command_types[COMMAND_MATVEC].outputs(command), &out));
    command->out = out->memory;
    eg_status status = submit(&graph->stream, command);
    if (parts->gate) {
        parts->gate->value = out;
        joined->members[joined->count++] = parts->gate;
        return status;
    }
    if (status == EG_OK)
        status = share_output(graph, parts, out);
    buffer_release(&graph->stream, out);
    return status;
}

eg_status join_product(const struct window *window, struct joined *joined)
{
    struct parts parts;
    find_parts(window, &parts);
    if (parts.count > 1)
        return join_parts(window->graph, &parts, joined);
    struct tail tail = find_tail(window, window_at(window, 0));
    return join_tail(window->graph, &tail, joined);
}
