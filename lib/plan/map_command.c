/* Describes a group of elementwise nodes as a map command, and finds buffers for its results. */
#include "plan/map_command.h"

#include "graph/values.h"
#include "lower/lines.h"
#include "lower/move.h"

struct builder {
    eg_graph *graph;
    const struct group *group;
    struct map *map;
    struct map_bindings *bindings;
    uint8_t values[MAP_STEPS], uses[MAP_STEPS]; /* of each member, within the group */
};

static bool broadcast_strides(const eg_graph *graph, const struct node *map,
                              const struct node *input, struct strides *strides)
{
    const eg_shape *shape = node_shape(graph, map);
    return strides_of_broadcast(node_strides(graph, input), shape,
                                shape_broadcast_dims(node_shape(graph, input), shape), strides);
}

bool map_can_read(const eg_graph *graph, const struct node *map, const struct node *view)
{
    /* A backend might treat indices as numbers while it gathers them. */
    if (view->holds_indices)
        return false;
    if (node_count(graph, view) == node_count(graph, map))
        return true;
    struct strides strides;
    return broadcast_strides(graph, map, view, &strides);
}

/* Returns the node's index among the group's members, or -1. */
static int find_member(const struct builder *builder, node_id id)
{
    int place = builder->graph->nodes.items[id].index_in_group;
    return place < builder->group->member_count && builder->group->members[place] == id ? place
                                                                                        : -1;
}

static uint8_t add_operand(struct builder *builder, const struct node *user, node_id id)
{
    int member = find_member(builder, id);
    if (member >= 0)
        return builder->values[member];

    const eg_graph *graph = builder->graph;
    struct map *map = builder->map;
    struct map_bindings *bindings = builder->bindings;
    struct node *source = &graph->nodes.items[id];
    bool is_dense = node_count(graph, source) == map->layout.count;
    for (uint8_t input = 0; is_dense && input < map->chain.input_count; input++) {
        if (bindings->inputs[input] == source) {
            bindings->input_uses[input]++;
            return input;
        }
    }
    uint8_t input = add_input(map, source->value->memory);
    bindings->inputs[input] = source;
    bindings->input_uses[input] = 1;

    if (is_dense && source->is_view) {
        map->strides[input] = *node_strides(graph, source);
        mark_strided(map);
    } else if (!is_dense) {
        if (broadcast_strides(graph, user, source, &map->strides[input])) {
            mark_strided(map);
        } else {
            bindings->expanded |= 1U << input;
            bindings->expanded_for[input] = user;
        }
    }
    return input;
}

static struct map_step describe_step(struct builder *builder, const struct node *node,
                                     uint8_t flags)
{
    const struct op *op = node->op;
    uint8_t operands[MAX_OPERANDS] = {0};
    int count = 0;
    if (op->flags & CONSTANT_FIRST)
        operands[count++] = add_constant(builder->map, node->constant);
    for (int which = 0; which < node_operands(node); which++)
        operands[count++] = add_operand(builder, node, node->arguments[which]);
    if (count < map_op_operands(op->primitive))
        operands[count++] = add_constant(builder->map, node->constant);
    return (struct map_step){(uint8_t)op->primitive, {operands[0], operands[count - 1]}, flags};
}

/* Drops a copy of a result that is neither stored nor summed itself: the step that computes the
 * result stores or sums it instead. Returns whether that was possible. */
static bool elide_copy(struct builder *builder, const struct map_step *copy, struct node *node)
{
    const int source = copy->operands[0] - FIRST_RESULT;
    if (source < 0 || builder->map->chain.steps[source].flags)
        return false;
    builder->map->chain.steps[source].flags = copy->flags;
    builder->bindings->results[source] = node;
    return true;
}

static void add_member(struct builder *builder, int member)
{
    struct chain *chain = &builder->map->chain;
    struct map_bindings *bindings = builder->bindings;
    node_id id = builder->group->members[member];
    struct node *node = &builder->graph->nodes.items[id];
    bool is_stored = node->keep_after_pass || node->pending_uses > builder->uses[member];
    bool is_summed = bindings->sum && bindings->sum->arguments[0] == id;
    struct map_step step =
        describe_step(builder, node, (is_stored ? STORED : 0) | (is_summed ? SUMMED : 0));

    /* Fills, reshapes and rules' nodes need no step unless they are stored or summed. */
    if (step.op == MAP_COPY && !step.flags) {
        builder->values[member] = step.operands[0];
        return;
    }
    if (step.op == MAP_COPY && elide_copy(builder, &step, node)) {
        builder->values[member] = step.operands[0];
        return;
    }
    for (int which = 0; which < MAX_OPERANDS; which++)
        if (step.operands[which] < FIRST_CONSTANT)
            bindings->last_readers[step.operands[which]] = chain->step_count;
    builder->values[member] = (uint8_t)(FIRST_RESULT + chain->step_count);
    bindings->results[chain->step_count] = node;
    chain->steps[chain->step_count++] = step;
}

static struct node *fuse_sum(eg_graph *graph, struct node *sum, struct map *map)
{
    const eg_device *device = graph->stream.device;
    struct axis_shape rows;
    if (!is_sum_of_rows(node_shape(graph, node_argument(graph, sum, 0)), sum->dims, &rows))
        return NULL;
    map->row_length = rows.length;
    map->block = device->backend->choose_block(device->state, COMMAND_MAP, &rows);
    return map->block ? sum : NULL;
}

static void count_uses(struct builder *builder, const struct node *user)
{
    for (int which = 0; which < node_operands(user); which++) {
        int member = find_member(builder, user->arguments[which]);
        if (member >= 0)
            builder->uses[member]++;
    }
}

/* From round to round of a batched pass, the same input may be a view or a whole node. Each mixture
 * would be a kernel of its own, so a small chain with some strided inputs takes strides for all. */
static void give_all_strides(const eg_graph *graph, struct map *map)
{
    enum { SMALL_MAP = 1 << 16 };
    struct chain *chain = &map->chain;
    if (graph->stream.device->traits.host_memory || graph->first_batched == NO_NODE ||
        !chain->strided || chain->wide || map->layout.count > SMALL_MAP)
        return;
    _Static_assert((int)MAP_INPUTS <= STRIDE_SLOTS, "each input has a slot");
    for (int input = 0; input < chain->input_count; input++)
        if (!is_strided(chain, input))
            map->strides[input] = (struct strides){0, 1, {{map->layout.count, 1}}};
    chain->strided = (uint8_t)((1U << chain->input_count) - 1);
}

void describe_map(eg_graph *graph, const struct group *group, struct command *command,
                  struct map_bindings *bindings)
{
    struct node *nodes = graph->nodes.items;
    struct builder builder = {graph, group, &command->map, bindings, .uses = {0}};
    bindings->expanded = 0;
    begin_map(command, node_count(graph, &nodes[group->members[0]]));
    for (int member = 0; member < group->member_count; member++) {
        nodes[group->members[member]].index_in_group = (uint8_t)member;
        count_uses(&builder, &nodes[group->members[member]]);
    }
    bindings->sum =
        group->epilogue_count ? fuse_sum(graph, &nodes[group->epilogue[0]], &command->map) : NULL;
    if (bindings->sum)
        count_uses(&builder, bindings->sum);
    for (int member = 0; member < group->member_count; member++)
        add_member(&builder, member);
    if (command->map.chain.step_count > 1)
        give_all_strides(graph, &command->map);
}

/* Takes the buffer of an input that dies at or before this step, or returns NULL. */
static struct buffer *take_dead_input(const eg_graph *graph, const struct map *map,
                                      const struct map_bindings *bindings, int step)
{
    for (int input = 0; input < map->chain.input_count; input++) {
        struct node *node = bindings->inputs[input];
        struct buffer *buffer = node->value;
        if (buffer && can_overwrite(node, bindings->input_uses[input]) &&
            bindings->last_readers[input] <= step && node_count(graph, node) == map->layout.count) {
            node->value = NULL;
            return buffer;
        }
    }
    return NULL;
}

static eg_status submit_with_sum(eg_graph *graph, struct command *command, struct node *sum)
{
    struct stream *stream = &graph->stream;
    struct map *map = &command->map;
    struct axis_shape blocks = {node_count(graph, sum), divide_up(map->row_length, map->block), 1};
    if (!sum->value)
        TRY(buffer_acquire(stream, blocks.outer, &sum->value));
    map->sums = sum->value->memory;
    if (blocks.length == 1)
        return submit(stream, command);

    struct buffer *sums;
    TRY(buffer_acquire(stream, blocks.outer * blocks.length, &sums));
    map->sums = sums->memory;
    eg_status status = submit(stream, command);
    if (status == EG_OK)
        status = lower_sum_of_lines(stream, blocks, operand_at(sums->memory), sum->value->memory);
    buffer_release(stream, sums);
    return status;
}

static eg_status submit_map(eg_graph *graph, struct command *command,
                            const struct map_bindings *bindings)
{
    struct map *map = &command->map;
    /* The debug modes look at the inputs afterwards. */
    bool may_overwrite = !graph->stream.is_guarded && !graph->watches_nan;
    for (int step = 0; step < map->chain.step_count; step++) {
        struct node *node = bindings->results[step];
        if (!(map->chain.steps[step].flags & STORED))
            continue;
        if (!node->value && may_overwrite)
            node->value = take_dead_input(graph, map, bindings, step);
        if (!node->value)
            TRY(buffer_acquire(&graph->stream, map->layout.count, &node->value));
        map->out[step] = node->value->memory;
    }
    return bindings->sum ? submit_with_sum(graph, command, bindings->sum)
                         : submit(&graph->stream, command);
}

static eg_status submit_with_copies(eg_graph *graph, const struct command *described,
                                    const struct map_bindings *bindings)
{
    struct command command = *described; /* which the gathers overwrite */
    struct map *map = &command.map;
    struct buffer *copies[MAP_INPUTS];
    int copied = 0;
    eg_status status = EG_OK;
    for (int input = 0; input < map->chain.input_count && status == EG_OK; input++) {
        if (!(bindings->expanded >> input & 1))
            continue;
        const struct node *source = bindings->inputs[input];
        const eg_shape *shape = node_shape(graph, bindings->expanded_for[input]);
        const struct pattern pattern =
            broadcast_pattern(shape, shape_broadcast_dims(node_shape(graph, source), shape));
        status = buffer_acquire(&graph->stream, map->layout.count, &copies[copied]);
        if (status != EG_OK)
            break;
        map->in[input] = copies[copied++]->memory;
        status = lower_gather(&graph->stream, &pattern, node_operand(graph, source), NO_OPERAND,
                              map->in[input]);
    }
    if (status == EG_OK)
        status = submit_map(graph, &command, bindings);
    while (copied > 0)
        buffer_release(&graph->stream, copies[--copied]);
    return status;
}

eg_status plan_map(eg_graph *graph, struct command *command, const struct map_bindings *bindings)
{
    return bindings->expanded ? submit_with_copies(graph, command, bindings)
                              : submit_map(graph, command, bindings);
}
