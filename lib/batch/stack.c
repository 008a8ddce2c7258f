/* Stacking values as rows. Rows that lie evenly in one source are a view. Any other stack is a node
 * whose arguments are the table of indices and then the sources, and whose attributes are a struct
 * stack_part for each command. */
#include "batch/stack.h"

#include "batch/batcher.h"
#include "ops/gather.h"
#include "ops/gradient_helpers.h"
#include "ops/movement.h"

/* A source of a stack, and how many rows it gives. */
struct source_rows {
    node_id source;
    uint32_t rows;
};

/* The table is a command's first input. */
enum { SOURCES_PER_COMMAND = COMMAND_INPUTS - 1 };

/* The rows that one command copies, and where the table lists them. */
struct stack_part {
    int64_t rows, length, start;
};

static eg_status lower_stack(eg_graph *graph, const struct node *node, void *out)
{
    const struct stack_part *part = node_attributes(graph, node);
    struct command command;
    command.kind = COMMAND_STACK;
    command.out = out;
    for (int which = 1; which < node_arity(node); part++) {
        command.stack = (struct stack_layout){part->rows, part->length, node_count(graph, node)};
        command.in[0] = (struct operand){node_argument(graph, node, 0)->value->memory, part->start};
        for (int input = 1; input < COMMAND_INPUTS; input++, which++)
            command.in[input] =
                which < node_arity(node) ? argument_operand(graph, node, which) : NO_OPERAND;
        TRY(submit(&graph->stream, &command));
    }
    return EG_OK;
}

static const struct op stack_op = {"stack", VARIADIC, MOVES_ELEMENTS, .lower = lower_stack};

eg_shape batched_shape(const eg_shape *shape, int rank, int64_t members)
{
    eg_shape result = {.rank = rank + 1, .batch = members, .sizes = {shape->batch}};
    for (int axis = 1; axis <= rank; axis++)
        result.sizes[axis] =
            axis > rank - shape->rank ? shape->sizes[axis - 1 - rank + shape->rank] : 1;
    return result;
}

/* Whether the locations are in one source, and `step` elements apart. */
static bool have_step(const struct location *locations, size_t rows, int64_t step)
{
    for (size_t i = 1; i < rows; i++)
        if (locations[i].source != locations[0].source ||
            locations[i].offset - locations[i - 1].offset != step)
            return false;
    return true;
}

/* Counts the rows of each source. Until forget_sources, `source_numbers` holds each source's index
 * in `sources`, plus one. */
static eg_status find_sources(struct batcher *batcher)
{
    TRY(ARRAY_RESERVE(&batcher->source_numbers, batcher->graph->nodes.count));
    TRY(ARRAY_RESERVE(&batcher->sources, batcher->locations.count));
    struct source_rows *sources = batcher->sources.items;
    batcher->sources.count = 0;
    for (size_t i = 0; i < batcher->locations.count; i++) {
        const node_id source = batcher->locations.items[i].source;
        uint32_t *number = &batcher->source_numbers.items[source];
        if (*number == 0) {
            sources[batcher->sources.count++] = (struct source_rows){source, .rows = 0};
            *number = (uint32_t)batcher->sources.count;
        }
        sources[*number - 1].rows++;
    }
    return EG_OK;
}

static void forget_sources(struct batcher *batcher)
{
    for (size_t i = 0; i < batcher->sources.count; i++)
        batcher->source_numbers.items[batcher->sources.items[i].source] = 0;
}

/* Appends the rows to the table of indices, which has room. Each part's rows are in order, so its
 * command writes from front to back. */
static void list_rows(struct batcher *batcher, int64_t length, struct stack_part *parts)
{
    for (size_t i = 0; i < batcher->sources.count; i++) {
        if (i % SOURCES_PER_COMMAND == 0)
            parts[i / SOURCES_PER_COMMAND] =
                (struct stack_part){0, length, (int64_t)batcher->indices.count};
        batcher->indices.count += (size_t)STACK_ENTRIES * batcher->sources.items[i].rows;
    }
    for (size_t i = 0; i < batcher->locations.count; i++) {
        const struct location location = batcher->locations.items[i];
        const uint32_t number = batcher->source_numbers.items[location.source] - 1;
        struct stack_part *part = &parts[number / SOURCES_PER_COMMAND];
        int32_t *row = batcher->indices.items + part->start + STACK_ENTRIES * part->rows++;
        row[STACK_INPUT] = 1 + (int32_t)(number % SOURCES_PER_COMMAND);
        row[STACK_FROM] = location.offset;
        row[STACK_TO] = (int32_t)((int64_t)i * length);
    }
}

static eg_status list_sources(struct batcher *batcher, struct node *node)
{
    node_id *arguments;
    TRY(graph_add_list(batcher->graph, 1 + batcher->sources.count, node, &arguments));
    arguments[0] = batcher->table;
    for (size_t i = 0; i < batcher->sources.count; i++)
        arguments[1 + i] = batcher->sources.items[i].source;
    return EG_OK;
}

static eg_status describe_parts(struct batcher *batcher, int64_t length, struct node *node)
{
    eg_graph *graph = batcher->graph;
    const size_t parts = (size_t)divide_up((int64_t)batcher->sources.count, SOURCES_PER_COMMAND);
    TRY(graph_add_attributes(graph, NULL, parts * sizeof(struct stack_part), node));
    TRY(ARRAY_RESERVE(&batcher->indices,
                      batcher->indices.count + STACK_ENTRIES * batcher->locations.count));
    list_rows(batcher, length, (struct stack_part *)(graph->attributes.items + node->index));
    return EG_OK;
}

static const struct op view_op = SLICE_OP("stack", 0);

static eg_status describe_view(struct batcher *batcher, node_id source,
                               const struct pattern *pattern, struct node *node)
{
    node->op = &view_op;
    node->arguments[0] = source;
    node->arguments[1] = 0;
    TRY(graph_add_attributes(batcher->graph, NULL, pattern_bytes(pattern), node));
    memcpy(batcher->graph->attributes.items + node->index, pattern, pattern_bytes(pattern));
    return EG_OK;
}

eg_status describe_range(struct batcher *batcher, struct location start, int64_t count,
                         struct node *node)
{
    struct pattern pattern;
    pattern.start = start.offset;
    pattern.per_index = 0;
    pattern.rank = 1;
    pattern.dims[0] = (struct pattern_dim){count, 1, 0};
    return describe_view(batcher, start.source, &pattern, node);
}

eg_status add_range(struct batcher *batcher, struct location start, const eg_shape *shape,
                    node_id *added)
{
    struct node node = {0};
    TRY(describe_range(batcher, start, shape_count(shape), &node));
    return add_batched_node(batcher->graph, shape, &node, added);
}

/* The rows of a stack that waits are listed later. */
static eg_status describe_sources(struct batcher *batcher, int64_t length, bool waits,
                                  struct node *node)
{
    node->op = &stack_op;
    TRY(find_sources(batcher));
    eg_status status = list_sources(batcher, node);
    if (status == EG_OK && !waits)
        status = describe_parts(batcher, length, node);
    forget_sources(batcher);
    return status;
}

node_id unreshaped(const struct batcher *batcher, node_id id)
{
    while (id > batcher->table && is_reshape(node_at(batcher, id)))
        id = node_at(batcher, id)->arguments[0];
    return id;
}

/* Returns the same place in the node that the source is a range of, if any. A command reads only
 * so many sources, and ranges of one node would each count. */
static struct location outside_ranges(const struct batcher *batcher, struct location location)
{
    for (;;) {
        const struct node *node = node_at(batcher, unreshaped(batcher, location.source));
        if (node->op != &view_op)
            return location;
        const struct pattern *pattern = node_attributes(batcher->graph, node);
        if (pattern->rank > 1 && pattern->dims[0].size > 1 &&
            pattern->dims[0].whole != pattern->dims[1].size)
            return location;
        location = (struct location){node->arguments[0], location.offset + (int32_t)pattern->start};
    }
}

eg_status describe_stack(struct batcher *batcher, int64_t length, struct node *node)
{
    for (size_t i = 0; i < batcher->locations.count; i++)
        batcher->locations.items[i] = outside_ranges(batcher, batcher->locations.items[i]);
    return describe_sources(batcher, length, false, node);
}

static eg_status add_stack(struct batcher *batcher, struct row_type type, const eg_shape *shape,
                           struct stack *stack)
{
    const struct location *locations = batcher->locations.items;
    const int64_t step = stack->rows > 1 ? locations[1].offset - locations[0].offset : 0;
    struct node node = {.holds_indices = type.holds_indices};
    if (have_step(locations, stack->rows, step)) {
        const struct pattern pattern = {locations->offset, .rank = 2,
                                        .dims = {{stack->rows, step, 0}, {type.length, 1, 0}}};
        TRY(describe_view(batcher, locations->source, &pattern, &node));
    } else {
        stack->is_waiting = batcher->saves_launches;
        TRY(describe_sources(batcher, type.length, stack->is_waiting, &node));
    }
    if (stack->is_waiting)
        TRY(add_batched_node(batcher->graph, shape, &node, &stack->node));
    return add_batched_node(batcher->graph, shape, &node, &stack->node);
}

/* Finds or adds a stack. A backward step mostly wants the stacks that its forward step made. */
static eg_status find_stack(struct batcher *batcher, struct row_type type, const eg_shape *shape,
                            node_id *found)
{
    const eg_graph *graph = batcher->graph;
    const struct location *locations = batcher->locations.items;
    const size_t rows = batcher->locations.count, start = batcher->stacked.count;
    uint64_t mixed = rows;
    for (size_t i = 0; i < rows; i++)
        mixed =
            hash_mix(mixed, (uint64_t)locations[i].source << 32 | (uint32_t)locations[i].offset);
    const uint32_t hash = hash_end(mixed);

    struct hash_index *index = &batcher->stack_index;
    for (uint32_t i = hash_first(index, hash); i != NO_ENTRY; i = hash_next(index, i)) {
        const struct stack *known = &batcher->stacks.items[i];
        *found = known->node;
        if (known->rows == rows &&
            node_count(graph, &graph->nodes.items[*found]) == shape_count(shape) &&
            memcmp(batcher->stacked.items + known->start, locations, rows * sizeof *locations) == 0)
            return EG_OK;
    }
    TRY(ARRAY_RESERVE(&batcher->stacked, start + rows));
    memcpy(batcher->stacked.items + start, locations, rows * sizeof *locations);
    batcher->stacked.count += rows;
    struct stack stack = {.start = (uint32_t)start, (uint32_t)rows, .length = type.length};
    TRY(add_stack(batcher, type, shape, &stack));
    *found = stack.node;
    TRY(hash_add(index, hash));
    return ARRAY_APPEND(&batcher->stacks, stack);
}

bool is_whole_source(const struct batcher *batcher, int64_t length)
{
    const struct location *locations = batcher->locations.items;
    const size_t rows = batcher->locations.count;
    return locations->source != batcher->table &&
           count_of(batcher->graph, locations->source) == (int64_t)rows * length &&
           locations->offset == 0 && have_step(locations, rows, length);
}

eg_status stack_rows(struct batcher *batcher, struct row_type type, const eg_shape *shape,
                     node_id *stacked)
{
    *stacked = batcher->locations.items->source;
    if (!is_whole_source(batcher, type.length))
        TRY(find_stack(batcher, type, shape, stacked));
    return take_node_id(reshape_to(expr_at(batcher->graph, *stacked), shape), stacked);
}

eg_status stack_locations(struct batcher *batcher, node_id like, const eg_shape *shape,
                          node_id *stacked)
{
    const struct row_type type = {count_of(batcher->graph, like),
                                  node_at(batcher, like)->holds_indices};
    return stack_rows(batcher, type, shape, stacked);
}

/* The nodes come first, so that any stack may read them, and grow to the longest request. */
eg_status add_zeros_nodes(struct batcher *batcher)
{
    const eg_expr empty = expr_at(batcher->graph, batcher->table);
    TRY(eg_expr_status(fill_like(empty, 0.0F)));
    return eg_expr_status(fill_like(empty, -0.0F));
}

eg_status find_zeros(struct batcher *batcher, bool is_negative, int64_t count,
                     struct location *zeros)
{
    *zeros = (struct location){batcher->table + 1 + is_negative, 0};
    struct node *node = node_at(batcher, zeros->source);
    if (count <= node_count(batcher->graph, node))
        return EG_OK;
    node->built_for = batcher->graph->building_for;
    const eg_shape shape = EG_SHAPE(count);
    return graph_find_shape(batcher->graph, &shape, NULL, &node->shape);
}

/* Returns the source that holds exactly this operand of all the members, in order; or NO_NODE. */
static node_id find_whole(const struct batcher *batcher, struct members members, uint32_t which,
                          int64_t count)
{
    const node_id source = operand_location(batcher, members.nodes[0], which).source;
    if (source == batcher->table || node_count(batcher->graph, node_at(batcher, source)) != count)
        return NO_NODE;
    const int64_t length = count / members.count;
    for (uint32_t i = 0; i < members.count; i++) {
        const struct location location = operand_location(batcher, members.nodes[i], which);
        if (location.source != source || location.offset != i * length)
            return NO_NODE;
    }
    return source;
}

eg_status stack_operands(eg_graph *graph, struct members members, struct operand_run run,
                         const eg_shape *shape, node_id *stacked)
{
    struct batcher *batcher = graph->batcher;
    if (run.count == 1 &&
        (*stacked = find_whole(batcher, members, run.first, shape_count(shape))) != NO_NODE)
        return take_node_id(reshape_to(expr_at(graph, *stacked), shape), stacked);
    TRY(ARRAY_RESERVE(&batcher->locations, (size_t)members.count * run.count));
    struct location *location = batcher->locations.items;
    for (uint32_t member = 0; member < members.count; member++)
        for (uint32_t i = 0; i < run.count; i++)
            *location++ = operand_location(batcher, members.nodes[member], run.first + i);
    batcher->locations.count = (size_t)members.count * run.count;
    return stack_locations(
        batcher, argument_id(graph, &graph->nodes.items[members.nodes[0]], (int)run.first), shape,
        stacked);
}

struct term_operand operand_for(const eg_graph *graph, node_id node)
{
    return node == NO_NODE
               ? (struct term_operand){.like = NO_NODE}
               : (struct term_operand){graph->batcher->slots.items[node].location, node};
}

eg_status room_for_terms(eg_graph *graph, size_t count, struct term **terms)
{
    TRY(ARRAY_RESERVE(&graph->batcher->terms, count));
    *terms = graph->batcher->terms.items;
    return EG_OK;
}

eg_status stack_terms(eg_graph *graph, const struct term *terms, size_t count, int which,
                      const eg_shape *shape, node_id *stacked)
{
    struct batcher *batcher = graph->batcher;
    TRY(ARRAY_RESERVE(&batcher->locations, count));
    for (size_t i = 0; i < count; i++)
        batcher->locations.items[i] = terms[i].operands[which].location;
    batcher->locations.count = count;
    return stack_locations(batcher, terms->operands[which].like, shape, stacked);
}

eg_status batched_node_for(struct batcher *batcher, node_id node, node_id *batched)
{
    const eg_graph *graph = batcher->graph;
    const struct location location = batcher->slots.items[node].location;
    *batched = location.source;
    if (location.source != batcher->table &&
        graph->nodes.items[location.source].shape == graph->nodes.items[node].shape)
        return EG_OK;
    batcher->locations.count = 0;
    TRY(ARRAY_APPEND(&batcher->locations, location));
    const eg_shape shape = *node_shape(graph, &graph->nodes.items[node]);
    return stack_locations(batcher, node, &shape, batched);
}
