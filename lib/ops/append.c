/* A node that appends to a token log. Its value is its first argument's first tokens, and then its
 * second argument in the log's type. In the graph that built it, that value lies in the log's own
 * buffer. A check's copy of the node may be given other values, and so takes a buffer like any
 * other node. */
#include "ops/append.h"

#include "device/recording.h"
#include "lower/stored.h"
#include "ops/compose.h"
#include "ops/movement.h"
#include "ops/rotary.h"

/* The attributes. Nodes before this one hold the buffers. */
struct append {
    uint64_t graph; /* the serial number of the graph that has the claim */
    struct buffer *from, *to;
    int64_t start, capacity, type;
};

/* Copies `count` elements into an array of `total`, from `start` on. */
static eg_status copy_into(struct stream *stream, struct operand from, int64_t count, void *to,
                           int64_t start, int64_t total)
{
    const struct pattern pattern = {start, .rank = 1, .dims = {{count, 1, 0}}};
    return count > 0 ? lower_scatter(stream, &pattern, false, from, NO_OPERAND, to, total) : EG_OK;
}

/* Copies the earlier tokens, if the log has moved to another buffer. */
static eg_status copy_earlier(eg_graph *graph, const struct node *node)
{
    const struct append *append = node_attributes(graph, node);
    const int64_t *sizes = node_shape(graph, node)->sizes;
    if (!append->from || append->from == append->to)
        return EG_OK;
    return log_copy_rows(&graph->stream, append->from, append->to, append->start * sizes[1],
                         sizes[2]);
}

/* Other graphs may read the new tokens as soon as they count as written. */
static eg_status end_writing(eg_graph *graph, const struct node *node)
{
    const struct append *append = node_attributes(graph, node);
    TRY(stream_finish(&graph->stream));
    if (!is_rehearsing(&graph->stream))
        append->to->written_tokens = node_shape(graph, node)->sizes[0];
    return EG_OK;
}

static eg_status show_log(eg_graph *graph, struct node *node)
{
    const struct append *append = node_attributes(graph, node);
    return node_set_value(graph, node, buffer_share(append->to));
}

static eg_status write_in_log(eg_graph *graph, const struct node *node, const struct append *append,
                              struct operand tokens)
{
    const int64_t *sizes = node_shape(graph, node)->sizes;
    const int64_t first = append->start * sizes[1], rows = sizes[0] * sizes[1] - first;
    struct buffer *to = append->to;
    TRY(copy_earlier(graph, node));
    TRY(buffer_is_narrow(to) ? lower_narrow(&graph->stream, tokens, rows, to, first)
                             : copy_into(&graph->stream, tokens, rows * sizes[2], to->memory,
                                         first * sizes[2], append->capacity * sizes[1] * sizes[2]));
    return end_writing(graph, node);
}

/* Copies the first `count` elements of an argument, as floats. */
static eg_status widen_argument(eg_graph *graph, const struct node *node, int which, int64_t count,
                                void *out)
{
    const struct strides first = {argument_operand(graph, node, which).offset, 1, {{count, 1}}};
    struct view view = node_view(graph, node_argument(graph, node, which));
    view.strides = &first;
    return count > 0 ? lower_widened_copy(&graph->stream, &view, out, count) : EG_OK;
}

/* Rounds floats to a narrow type and back, into `out`. */
static eg_status round_tokens(struct stream *stream, struct operand tokens,
                              const struct storage *storage, void *out)
{
    struct buffer *narrow;
    TRY(acquire_stored(stream, storage, &narrow));
    eg_status status = lower_narrow(stream, tokens, storage->rows, narrow, 0);
    if (status == EG_OK)
        status = lower_widen(stream, narrow, 0, storage->rows, out);
    if (status == EG_OK)
        status = stream_finish(stream);
    buffer_release(stream, narrow);
    return status;
}

static eg_status write_apart(eg_graph *graph, struct node *node, eg_type type, void *tokens)
{
    const struct storage storage =
        storage_of(type, node_shape(graph, node_argument(graph, node, NEW_TOKENS)));
    const int64_t total = node_count(graph, node), count = storage.rows * storage.length;
    if (is_narrow(type))
        TRY(round_tokens(&graph->stream, operand_at(tokens), &storage, tokens));
    TRY(buffer_acquire(&graph->stream, total, &node->value));
    TRY(widen_argument(graph, node, EARLIER_TOKENS, total - count, node->value->memory));
    return copy_into(&graph->stream, operand_at(tokens), count, node->value->memory, total - count,
                     total);
}

/* Goes by way of a copy of the new tokens, as floats. */
static eg_status write_from_copy(eg_graph *graph, struct node *node, const struct append *append)
{
    const int64_t count = node_count(graph, node_argument(graph, node, NEW_TOKENS));
    struct buffer *copy;
    TRY(buffer_acquire(&graph->stream, count, &copy));
    eg_status status = widen_argument(graph, node, NEW_TOKENS, count, copy->memory);
    if (status == EG_OK)
        status = append->graph == graph->serial
                     ? write_in_log(graph, node, append, operand_at(copy->memory))
                     : write_apart(graph, node, (eg_type)append->type, copy->memory);
    buffer_release(&graph->stream, copy);
    return status;
}

static eg_status lower_append_node(eg_graph *graph, const struct node *node, void *out)
{
    (void)out;
    struct node *own = &graph->nodes.items[node - graph->nodes.items];
    const struct append *append = node_attributes(graph, node);
    if (append->graph != graph->serial)
        return write_from_copy(graph, own, append);
    if (append->to->written_tokens < node_shape(graph, node)->sizes[0])
        TRY(node_is_narrow(node_argument(graph, node, NEW_TOKENS))
                ? write_from_copy(graph, own, append)
                : write_in_log(graph, node, append, argument_operand(graph, node, NEW_TOKENS)));
    return show_log(graph, own);
}

bool is_append(const struct node *node)
{
    return node->op->lower == lower_append_node;
}

bool is_to_be_written(const eg_graph *graph, const struct node *node)
{
    const struct append *append = node_attributes(graph, node);
    return append->graph == graph->serial &&
           append->to->written_tokens < node_shape(graph, node)->sizes[0];
}

bool can_append_together(const eg_graph *graph, const struct node *keys, const struct node *values)
{
    const struct append *a = node_attributes(graph, keys), *b = node_attributes(graph, values);
    const int64_t *key_sizes = node_shape(graph, keys)->sizes,
                  *sizes = node_shape(graph, values)->sizes;
    return is_to_be_written(graph, keys) && is_to_be_written(graph, values) && a->to != b->to &&
           a->type == b->type && a->type != EG_Q8 && a->type != EG_Q4 && a->start == b->start &&
           key_sizes[0] == sizes[0] && key_sizes[1] == sizes[1];
}

void set_first_token(struct command *command, int64_t token, int64_t heads, int64_t size)
{
    if (command->kind == COMMAND_APPEND)
        command->append.first = token;
    else if (command->kind == COMMAND_NARROW)
        command->conversion.first = token * heads;
    else
        command->move.whole.start = token * heads * size;
}

/* Fills in all but the memory of the turned queries. */
static void describe_appends(const eg_graph *graph, const struct appends *appends,
                             struct command *command)
{
    const struct append *keys = node_attributes(graph, appends->keys);
    const struct append *values = node_attributes(graph, appends->values);
    const int64_t *sizes = node_shape(graph, appends->keys)->sizes;
    const struct node *turned = appends->turned_keys, *queries = appends->turned_queries;
    command->kind = COMMAND_APPEND;
    command->append = (struct append_layout){
        turned ? rotary_layout_of(graph, turned)
               : (struct rotary_layout){sizes[0] - keys->start, sizes[1], .size = sizes[2]},
        queries ? rotary_layout_of(graph, queries).heads : 0,
        node_shape(graph, appends->values)->sizes[2],
        keys->type,
        .key_capacity = keys->capacity,
        values->capacity};
    set_first_token(command, keys->start, sizes[1], sizes[2]);
    command->in[APPEND_TABLE] = turned ? argument_operand(graph, turned, 1) : NO_OPERAND;
    command->in[APPEND_QUERIES] = queries ? argument_operand(graph, queries, 0) : NO_OPERAND;
    command->in[APPEND_KEYS] = turned ? argument_operand(graph, turned, 0)
                                      : argument_operand(graph, appends->keys, NEW_TOKENS);
    command->in[APPEND_VALUES] = argument_operand(graph, appends->values, NEW_TOKENS);
    command->in[APPEND_VALUE_CACHE] = operand_at(values->to->memory);
    command->in[APPEND_TURNED_QUERIES] = NO_OPERAND;
    command->out = keys->to->memory;
}

eg_status lower_appends(eg_graph *graph, const struct appends *appends)
{
    struct node *const nodes[] = {appends->keys, appends->values},
                       *queries = appends->turned_queries;
    struct command command;
    describe_appends(graph, appends, &command);
    if (queries) {
        TRY(buffer_acquire(&graph->stream, node_count(graph, queries), &queries->value));
        command.in[APPEND_TURNED_QUERIES] = operand_at(queries->value->memory);
    }
    for (int i = 0; i < 2; i++)
        TRY(copy_earlier(graph, nodes[i]));
    TRY(submit(&graph->stream, &command));
    for (int i = 0; i < 2; i++) {
        TRY(end_writing(graph, nodes[i]));
        TRY(show_log(graph, nodes[i]));
    }
    return EG_OK;
}

static eg_expr append_gradient(const struct backward_step *step)
{
    const int64_t count = expr_shape(step->arguments[NEW_TOKENS])->sizes[0];
    return slice_of(step->upstream, dim_bit(1), expr_shape(step->result)->sizes[0] - count, count,
                    1);
}

/* Adds a leaf that shows a buffer's first tokens. The graph takes over the hold on the buffer. */
static eg_expr add_leaf(eg_graph *graph, const struct token_log *log, int64_t length,
                        struct buffer *buffer)
{
    static const struct op op = {.name = "cache", .flags = SERVES_NEXT};
    const eg_shape shape = {3, 1, {length, log->heads, log->size}};
    const eg_expr leaf = graph_add(graph, &shape, &(struct node){.op = &op});
    return (length == 0 ? graph_set_value : leaf_with_value)(graph, leaf, buffer);
}

static bool is_live(eg_expr writer)
{
    return expr_is_live(writer);
}

eg_expr append_tokens(struct log_settings *settings, struct token_log *log, int64_t start,
                      eg_expr tokens)
{
    enum { FLAGS = RUNS_ALONE | FINDS_OWN_BUFFER | READS_NARROW };
    static const struct op ops[] = {
        {"append", 2, FLAGS, .lower = lower_append_node, append_gradient},
        {"append", 2, FLAGS | HAS_GRADIENT_MODE, .lower = lower_append_node, append_gradient}};
    const struct op *op = &ops[is_narrow(settings->type)];
    eg_graph *graph = tokens.graph_;
    eg_shape shape = *expr_shape(tokens);
    const struct log_state before = log_state_with(log, start);
    settings->is_live = is_live;
    log->heads = shape.sizes[1];
    log->size = shape.sizes[2];
    REQUIRE(op->name, log_prepare(settings, log, start, shape.sizes[0]));

    /* A leaf with no tokens only holds its buffer: no pass replaces its value with a copy. */
    eg_expr earlier = add_leaf(graph, log, 0, log->next.buffer);
    if (expr_is_live(earlier) && start > 0 && before.buffer != log->next.buffer)
        earlier = add_leaf(graph, log, 0, buffer_share(before.buffer));
    if (expr_is_live(earlier) && start > 0)
        earlier = is_written(&before) ? add_leaf(graph, log, start, buffer_share(before.buffer))
                                      : before.writer;
    if (!expr_is_live(earlier))
        return earlier;

    const struct append append = {graph->serial,      start > 0 ? before.buffer : NULL,
                                  log->next.buffer,   start,
                                  log->next.capacity, settings->type};
    struct node node = {op, .arguments = {earlier.node_, tokens.node_}, .zero_gradient = true};
    REQUIRE(op->name, graph_add_attributes(graph, &append, sizeof append, &node));
    shape.sizes[0] += start;
    return log->next.writer = graph_add(graph, &shape, &node);
}
