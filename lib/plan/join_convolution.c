/* What joins a convolution: a bias, a batch norm's scale and shift, a residual, and the bounds of a
 * relu or a clip, with any reshapes between them. Each may be missing, but they come in that order.
 */
#include "ops/convolution_nodes.h"
#include "plan/join.h"

static const enum map_op step_ops[FINISH_STEPS] = {MAP_ADD, MAP_MUL,     MAP_ADD,
                                                   MAP_ADD, MAP_MAXIMUM, MAP_MINIMUM};

/* Returns NO_STEP unless the operand has one element, or one for each channel or element. */
static int kind_of_array(const eg_graph *graph, const struct node *operand, const struct node *user,
                         int64_t channels)
{
    const int64_t count = node_count(graph, operand);
    const eg_shape *own = node_shape(graph, operand);
    if (count == node_count(graph, user))
        return BY_ELEMENT;
    if (count == 1)
        return BY_SCALAR;
    return count == channels && own->rank > 0 && own->sizes[own->rank - 1] == channels ? BY_CHANNEL
                                                                                       : NO_STEP;
}

/* Makes `user` a step, if its other operand exists or is a constant. A tensor of one value that
 * nothing else reads joins too, and is never stored. */
static bool take_step(const struct window *window, const struct node *sums, const struct node *user,
                      int step, struct finishing *finishing, struct joined *joined)
{
    eg_graph *graph = window->graph;
    if (node_operands(user) == 1) {
        finishing->constants[step] = user->constant;
        finishing->steps[step] = user->op->flags & CONSTANT_FIRST ? NO_STEP : BY_CONSTANT;
        return finishing->steps[step] != NO_STEP;
    }
    const bool is_second = node_argument(graph, user, 1) == sums;
    struct node *operand = &graph->nodes.items[user->arguments[!is_second]];
    finishing->swapped |= is_second << step;
    if (operand->op == &fill_op && !operand->value && has_one_use(operand) &&
        is_in_window(window, operand)) {
        finishing->constants[step] = operand->constant;
        finishing->steps[step] = BY_CONSTANT;
        joined->members[joined->count++] = operand;
    } else if (operand->value && is_plain_array(window, operand)) {
        finishing->steps[step] =
            kind_of_array(graph, operand, user, finishable_channels(graph, joined->members[0]));
        if (finishing->steps[step] != NO_STEP)
            finishing->operands[step] = node_operand(graph, operand);
    }
    return finishing->steps[step] != NO_STEP;
}

bool may_join_convolution(const eg_graph *graph, const struct node *head)
{
    return head->op->flags & MOVES_ELEMENTS && !head->value &&
           finishable_channels(graph, head) > 0 && graph->stream.device->traits.type == EG_FLOAT32;
}

eg_status join_convolution(const struct window *window, struct joined *joined)
{
    eg_graph *graph = window->graph;
    struct node *head = window_at(window, 0), *last = head;
    struct finishing finishing = {0};
    joined->members[joined->count++] = head;
    int taken = 1; /* a reshape at the end is left out, since it costs nothing as a view */
    for (int step = 0; (last = find_only_map(window, last));) {
        if (last->op->primitive != MAP_COPY) {
            while (step < FINISH_STEPS && step_ops[step] != last->op->primitive)
                step++;
            if (step == FINISH_STEPS || !take_step(window, joined->members[joined->count - 1], last,
                                                   step++, &finishing, joined))
                break;
            taken = joined->count + 1;
        }
        joined->members[joined->count++] = last;
    }
    joined->count = taken;
    last = joined->members[taken - 1];
    TRY(buffer_acquire(&graph->stream, node_count(graph, last), &last->value));
    return lower_convolution_with(graph, head, &finishing, last->value->memory);
}
