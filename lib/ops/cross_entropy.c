/* The cross-entropy, from the label's score and the total weight of its rivals. A total that held
 * the label's own weight would round a confident prediction's loss and gradient away.
 *
 * That is a dozen nodes, which fuse well. For a short vector of scores they take longer to build
 * and batch than to run, so that case is one node, with the same value. */
#include "graph/indices.h"
#include "lower/move.h"
#include "ops/primitives.h"
#include "ops/reductions.h"
#include "ops/rows.h"

enum { SHORT_VECTOR = 128 };

static const char call[] = "cross_entropy";

static struct axis_shape lines_of_scores(const eg_shape *scores)
{
    return lines_along(scores, dim_bit(scores->rank));
}

static struct pattern pattern_of_labels(struct axis_shape lines)
{
    return (struct pattern){.per_index = 1, .rank = 1, .dims = {{lines.outer, lines.length, 1}}};
}

/* The temporary arrays, each as large as the scores. */
enum { SHIFTED, FIRST_SPARE, SECOND_SPARE, ARRAYS };

static eg_status lower_losses(struct stream *stream, struct axis_shape lines, struct operand scores,
                              struct operand labels, struct buffer *const *arrays, void *out)
{
    const struct operand shifted = operand_at(arrays[SHIFTED]->memory);
    const struct operand a = operand_at(arrays[FIRST_SPARE]->memory),
                         b = operand_at(arrays[SECOND_SPARE]->memory);
    const int64_t rows = lines.outer, count = rows * lines.length;
    const struct pattern repeated = {.rank = 2, .dims = {{rows, 1, 0}, {lines.length, 0, 0}}};
    TRY(lower_max(stream, lines, scores, a.memory));
    TRY(lower_after_constant(stream, MAP_MAXIMUM, -FLT_MAX, a, b.memory, rows));
    TRY(lower_gather(stream, &repeated, b, NO_OPERAND, a.memory));
    TRY(lower_primitive(stream, MAP_GAP, scores, a, shifted.memory, count));

    const struct pattern labelled = pattern_of_labels(lines);
    TRY(lower_primitive(stream, MAP_EXP, shifted, NO_OPERAND, a.memory, count));
    TRY(lower_fill(stream, 0, b.memory, rows));
    TRY(lower_scatter(stream, &labelled, false, b, labels, a.memory, count));
    TRY(lower_sum_of_lines(stream, lines, a, b.memory));
    TRY(lower_gather(stream, &labelled, shifted, labels, a.memory));
    return lower_primitive(stream, MAP_CROSS_ENTROPY, b, a, out, rows);
}

static eg_status lower_losses_node(eg_graph *graph, const struct node *node, void *out)
{
    const struct node *scores = node_argument(graph, node, 0);
    if (prefers_row_commands(graph)) {
        const struct axis_shape rows = lines_of_scores(node_shape(graph, scores));
        return submit(
            &graph->stream,
            &(struct command){
                COMMAND_ROWS, .in = {node_operand(graph, scores), argument_operand(graph, node, 1)},
                .out = out,
                .row = {rows.outer, rows.length, rows.outer, ROW_CROSS_ENTROPY, .statistics = 1}});
    }
    struct buffer *arrays[ARRAYS] = {NULL};
    eg_status status = EG_OK;
    for (int i = 0; i < ARRAYS && status == EG_OK; i++)
        status = buffer_acquire(&graph->stream, node_count(graph, scores), &arrays[i]);
    if (status == EG_OK)
        status = lower_losses(&graph->stream, lines_of_scores(node_shape(graph, scores)),
                              node_operand(graph, scores), argument_operand(graph, node, 1), arrays,
                              out);
    for (int i = ARRAYS; i-- > 0;)
        buffer_release(&graph->stream, arrays[i]);
    return status;
}

/* The weights of the scores, but 0 at the labels. */
static eg_expr rival_weights(eg_expr scores, eg_expr shift, eg_expr one_hot, dim_set dim)
{
    static const struct op op = CUSTOM_GRADIENT_OP("rival_weights", weight_gradient);
    return custom_gradient(&op, keep_unless(one_hot, weights_below(scores, shift, dim)), scores,
                           dim, 0);
}

/* A sum of losses repeats one upstream, which a row command can read without a copy. A kept value
 * may outlast the parameters that its source was computed from. */
static eg_expr unrepeated(eg_expr upstream)
{
    const struct node *node = node_of(upstream);
    if (!(node->op->flags & IS_VIEW) || node->op->arity != 1 || node->kept)
        return upstream;
    const eg_expr source = expr_at(upstream.graph_, node->arguments[0]);
    return shape_count(expr_shape(source)) == 1 ? source : upstream;
}

static eg_expr losses_gradient(const struct backward_step *step)
{
    const eg_expr scores = step->arguments[0], labels = step->arguments[1];
    const dim_set dim = dim_bit(expr_shape(scores)->rank);
    const eg_shape shape = *expr_shape(scores);
    const struct pattern labelled = pattern_of_labels(lines_of_scores(&shape));
    eg_expr one_hot = count_at(labels, &labelled, &shape);
    eg_expr shift = shift_for(max_over(scores, dim));
    eg_expr score = gap(sum_over(keep_if(one_hot, scores), dim), shift);
    eg_expr weights = rival_weights(scores, shift, one_hot, dim);
    eg_expr rivals = sum_over(weights, dim);
    eg_expr by_rivals = mul_no_nan(step->upstream, binary(MAP_RIVALS_SLOPE, rivals, score));
    eg_expr by_score = mul_no_nan(step->upstream, binary(MAP_SCORE_SLOPE, rivals, score));
    eg_expr to_rivals = weigh(weights, repeat_over(by_rivals, dim, scores));
    eg_expr gradient = eg_add(to_rivals, weigh(one_hot, repeat_over(by_score, dim, scores)));
    if (!runs_by_rows(gradient, dim))
        return gradient;
    const struct row_call rows = {ROW_CROSS_ENTROPY_GRADIENT, dim, 3,
                                  .arguments = {scores, labels, unrepeated(step->upstream)}};
    return shortcut(row_node(&rows), gradient);
}

/* Whether to use the single node. The choice ignores the batch size, which must not decide the bits
 * of an item's gradient. One vector with many labels is the exception, since its gradient is a sum
 * over the batch. */
static bool is_one_node(const eg_shape *scores, const eg_shape *labels)
{
    return scores->rank == 1 && scores->sizes[0] <= SHORT_VECTOR && labels->rank == 0 &&
           (labels->batch == scores->batch || labels->batch == 1);
}

static eg_expr one_node(eg_expr scores, eg_expr labels)
{
    static const struct op op = {"cross_entropy", 2, SHARES_NO_OPERAND, .lower = lower_losses_node,
                                 losses_gradient};
    eg_graph *graph = scores.graph_;
    const int64_t batch = expr_shape(scores)->batch;
    if (expr_shape(labels)->batch != batch)
        labels = untagged(eg_broadcast(tagged(labels), eg_batched(EG_SCALAR, batch)));
    if (!expr_is_live(labels))
        return labels;
    graph->shape_changes++;
    return graph_append(graph, graph->shapes.items[node_of(labels)->shape].plain,
                        &(struct node){.op = &op, .arguments = {scores.node_, labels.node_}});
}

/* Compares the labels again. Sharing the forward pass's one-hot mask would store it, and it is as
 * large as the scores. */
static eg_expr labelled_score_gradient(const struct backward_step *step)
{
    eg_expr one_hot = step->arguments[0];
    const struct node comparison = *node_of(one_hot);
    if (comparison.op == &map_ops[MAP_EQUAL])
        one_hot = graph_add_like(one_hot, &comparison);
    return sum_like(weigh(step->upstream, one_hot), step->arguments[1]);
}

/* The scores at the labels, and 0 elsewhere. */
static eg_expr labelled_scores(eg_expr one_hot, eg_expr scores)
{
    static const struct op op = {"weigh", 2, IS_MAP, MAP_WEIGH,
                                 .gradient = labelled_score_gradient};
    const struct node node = {
        .op = &op, .arguments = {one_hot.node_, scores.node_}, .zero_gradient = true};
    return add_broadcast(op.name, one_hot, scores, &node);
}

static eg_expr composition(eg_expr scores, eg_expr labels, dim_set dim)
{
    static const struct op op = CUSTOM_GRADIENT_OP("label_score", unchanged_gradient);
    eg_expr chosen = eg_pick(scores, -1, labels);
    if (!expr_is_live(chosen))
        return chosen;
    /* Labels that share a line would each need rivals of their own. */
    if (!eg_shape_equal(*expr_shape(chosen), shape_without(expr_shape(scores), dim)))
        return eg_const_sub(0, eg_pick(log_softmax_over(scores, dim), -1, labels));

    eg_expr one_hot = one_hot_along(call, scores, dim, tagged(labels));
    if (runs_by_rows(scores, dim))
        labels = untagged(eg_broadcast(tagged(labels), *expr_shape(chosen)));
    eg_expr found;
    const eg_expr *statistics = find_statistics(
        &(struct row_call){ROW_CROSS_ENTROPY, dim, 2, .arguments = {scores, labels}}, &found);
    eg_expr shift = shortcut_to_statistic(statistics, ROW_SHIFT, shift_for(max_over(scores, dim)));
    eg_expr rivals = sum_over(rival_weights(scores, shift, one_hot, dim), dim);
    rivals = shortcut_to_statistic(statistics, ROW_WEIGHT, rivals);
    /* The score's gradient goes through the mask, which fuses, and needs no scatter. */
    eg_expr masked_score = sum_over(labelled_scores(one_hot, scores), dim);
    eg_expr score = shortcut_to_statistic(statistics, ROW_SCORE, gap(chosen, shift));
    eg_expr losses =
        binary(MAP_CROSS_ENTROPY, rivals, custom_gradient(&op, score, masked_score, 0, 0));
    return shortcut_to_statistic(statistics, ROW_RESULT, losses);
}

eg_expr eg_cross_entropy(eg_expr scores, eg_expr labels)
{
    REQUIRE_LIVE(call, scores);
    dim_set dim;
    REQUIRE(call, shape_find_axis(expr_shape(scores), -1, &dim));
    labels = indices_below(call, scores, labels, dim_size(expr_shape(scores), only_dim(dim)));
    if (!expr_is_live(labels))
        return labels;
    return named(call, is_one_node(expr_shape(scores), expr_shape(labels))
                           ? one_node(scores, labels)
                           : composition(scores, labels, dim));
}
