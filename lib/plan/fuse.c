/* Greedy fusion of elementwise nodes. Nodes are taken in creation order. An elementwise node joins
 * the open group that it reads from, and waits there. A group closes when it is full, or when a
 * node that cannot join it needs a member. An open group reads only values that exist, so groups
 * can run in any order.
 *
 * A sum waits with the group that it reads, as its epilogue, and so does a little arithmetic on the
 * sum. Thus a loss does not part the forward pass from the backward one, which seldom needs its
 * value. */
#include "plan/fuse.h"
#include "graph/values.h"

static struct open_group *group_of(struct fuser *fuser, node_id id)
{
    return fuser->nodes[id].group ? &fuser->groups[fuser->nodes[id].group - 1] : NULL;
}

static void label(struct fuser *fuser, const node_id *nodes, int count,
                  const struct open_group *open)
{
    for (int i = 0; i < count; i++)
        fuser->nodes[nodes[i]].group = open ? (uint8_t)(open - fuser->groups + 1) : 0;
}

static void close_group(struct fuser *fuser, struct open_group *open)
{
    if (!open || open->group.member_count == 0)
        return;
    struct group *group = &open->group;
    label(fuser, group->members, group->member_count, NULL);
    label(fuser, group->epilogue, group->epilogue_count, NULL);
    fuser->ready[fuser->ready_count++] = *group;
    group->member_count = 0;
}

static bool is_read(const struct reads *reads, node_id id)
{
    for (int i = 0; i < reads->count; i++)
        if (reads->nodes[i] == id)
            return true;
    return false;
}

/* Adds `more` to `reads`. Returns whether one map command can still read them all. */
static bool add_reads(const struct fuser *fuser, struct reads *reads, const struct reads *more)
{
    reads->broadcast_count += more->broadcast_count;
    int slots = reads->broadcast_slots += more->broadcast_slots;
    for (int i = 0; i < more->count && reads->count <= MAP_INPUTS; i++)
        if (!is_read(reads, more->nodes[i]))
            reads->nodes[reads->count++] = more->nodes[i];
    /* No input takes more than two slots. */
    const int inputs = reads->count + reads->broadcast_count;
    for (int i = 0; 2 * inputs > STRIDE_SLOTS && i < reads->count; i++) {
        const struct strides *strides = node_strides(fuser->graph, &fuser->nodes[reads->nodes[i]]);
        slots += !strides ? 0 : strides->rank > NARROW_DIMS ? 2 : 1;
    }
    return inputs <= MAP_INPUTS && slots <= STRIDE_SLOTS;
}

/* Returns what the node reads from outside any open group. */
static struct reads reads_of(const struct fuser *fuser, const struct node *node)
{
    const eg_graph *graph = fuser->graph;
    struct reads reads;
    reads.count = reads.broadcast_count = reads.broadcast_slots = 0;
    for (int which = 0; which < node_operands(node); which++) {
        const struct node *argument = &fuser->nodes[node->arguments[which]];
        if (node_count(graph, argument) != node_count(graph, node)) {
            const bool is_narrow = node_shape(graph, node)->rank < NARROW_DIMS &&
                                   is_contiguous(node_strides(graph, argument));
            reads.broadcast_count++;
            reads.broadcast_slots += is_narrow ? 1 : 2;
        } else if (!argument->group) {
            reads.nodes[reads.count++] = node->arguments[which];
        }
    }
    return reads;
}

/* Adds the node to the group, and returns true, if there is room. */
static bool join(struct fuser *fuser, struct open_group *open, node_id id)
{
    struct reads reads = open->reads, own = reads_of(fuser, &fuser->nodes[id]);
    if (open->group.member_count == MAP_STEPS || !add_reads(fuser, &reads, &own))
        return false;
    open->reads = reads;
    open->newest = open->group.members[open->group.member_count++] = id;
    label(fuser, &id, 1, open);
    return true;
}

/* Moves `from` to the end of `into`, if that leaves room for a node that reads both. */
static bool merge(struct fuser *fuser, struct open_group *into, struct open_group *from)
{
    struct group *to = &into->group, *moved = &from->group;
    struct reads reads = into->reads;
    if (to->member_count + moved->member_count >= MAP_STEPS ||
        (to->epilogue_count && moved->epilogue_count) || !add_reads(fuser, &reads, &from->reads))
        return false;
    into->reads = reads;
    label(fuser, moved->members, moved->member_count, into);
    label(fuser, moved->epilogue, moved->epilogue_count, into);
    for (int i = 0; i < moved->member_count; i++)
        to->members[to->member_count++] = moved->members[i];
    for (int i = 0; i < moved->epilogue_count; i++)
        to->epilogue[to->epilogue_count++] = moved->epilogue[i];
    moved->member_count = 0;
    return true;
}

/* Opens a group for the node. If all are in use, closes the one that has been idle longest. */
static void start_group(struct fuser *fuser, node_id id)
{
    struct open_group *open = fuser->groups;
    for (int i = 1; i < OPEN_GROUPS && open->group.member_count > 0; i++)
        if (fuser->groups[i].group.member_count == 0 || fuser->groups[i].newest < open->newest)
            open = &fuser->groups[i];
    close_group(fuser, open);
    open->group.epilogue_count = open->reads.count = open->reads.broadcast_count =
        open->reads.broadcast_slots = 0;
    open->count = node_count(fuser->graph, &fuser->nodes[id]);
    (void)join(fuser, open, id);
}

static bool is_in_epilogue(const struct open_group *open, node_id id)
{
    for (int i = 0; i < open->group.epilogue_count; i++)
        if (open->group.epilogue[i] == id)
            return true;
    return false;
}

/* Returns an open group that reads one of the node's operands, so that joining it saves a load. */
static struct open_group *find_sibling_group(struct fuser *fuser, const struct node *node)
{
    for (struct open_group *open = fuser->groups; open < fuser->groups + OPEN_GROUPS; open++)
        for (int which = 0; which < node_operands(node); which++)
            if (open->group.member_count > 0 && open->count == node_count(fuser->graph, node) &&
                is_read(&open->reads, node->arguments[which]))
                return open;
    return NULL;
}

static void add_map(struct fuser *fuser, node_id id)
{
    const struct node *node = &fuser->nodes[id];
    int operands = node_operands(node);
    for (int which = 0; which < operands; which++) {
        struct open_group *source = group_of(fuser, node->arguments[which]);
        if (source && (source->count != node_count(fuser->graph, node) ||
                       is_in_epilogue(source, node->arguments[which])))
            close_group(fuser, source);
    }
    struct open_group *open = operands > 0 ? group_of(fuser, node->arguments[0]) : NULL;
    struct open_group *other = operands > 1 ? group_of(fuser, node->arguments[1]) : NULL;
    if (!open || (other && other->group.member_count > open->group.member_count)) {
        struct open_group *smaller = open;
        open = other;
        other = smaller;
    }
    /* Of two groups that cannot merge, the smaller has more room to grow. */
    if (other && other != open && !merge(fuser, open, other)) {
        close_group(fuser, open);
        open = other;
    }
    if (!open)
        open = find_sibling_group(fuser, node);
    if (open && join(fuser, open, id))
        return;
    close_group(fuser, open);
    start_group(fuser, id);
}

/* Adds the node to a group's epilogue, and returns true, if it is a sum or a scalar after one. */
static bool join_epilogue(struct fuser *fuser, node_id id)
{
    const struct node *node = &fuser->nodes[id];
    struct open_group *open = NULL;
    for (int which = 0; which < node_operands(node); which++) {
        struct open_group *source = group_of(fuser, argument_id(fuser->graph, node, which));
        if (source && open && source != open)
            return false;
        open = source ? source : open;
    }
    if (!open || open->count == 1 || open->group.epilogue_count == LONGEST_EPILOGUE)
        return false;
    if (open->group.epilogue_count == 0 ? !(node->op->flags & IS_SUM)
                                        : node_count(fuser->graph, node) != 1)
        return false;
    open->group.epilogue[open->group.epilogue_count++] = id;
    label(fuser, &id, 1, open);
    return true;
}

/* Moves a group that is about to close into another such group, if that has its size and room.
 * Returns the group that now holds it. Unrelated chains gain nothing on a CPU, but on a GPU they
 * share a launch. */
static struct open_group *merge_closing(struct fuser *fuser, struct open_group *into,
                                        struct open_group *open)
{
    if (!open || open->group.member_count == 0 || open == into)
        return into;
    return into && !fuser->graph->stream.device->traits.host_memory && into->count == open->count &&
                   merge(fuser, into, open)
               ? into
               : open;
}

static void merge_operand_groups(struct fuser *fuser, const struct node *node)
{
    struct open_group *into = NULL;
    for (int which = 0; which < node_operands(node); which++)
        into = merge_closing(fuser, into, group_of(fuser, argument_id(fuser->graph, node, which)));
}

/* A view costs nothing by itself, so it joins a group only to let that grow past it. */
static bool is_fusible(struct fuser *fuser, const struct node *node)
{
    if (!(node->op->flags & IS_VIEW))
        return node->op->flags & IS_MAP;
    const struct open_group *source = group_of(fuser, node->arguments[0]);
    return node->op->flags & IS_MAP && source && source->count == node_count(fuser->graph, node) &&
           !is_in_epilogue(source, node->arguments[0]);
}

void fuser_close_operands(struct fuser *fuser, node_id id)
{
    const struct node *node = &fuser->nodes[id];
    fuser->ready_count = 0;
    for (int which = 0; which < node_operands(node); which++)
        close_group(fuser, group_of(fuser, argument_id(fuser->graph, node, which)));
}

void fuser_add(struct fuser *fuser, node_id id)
{
    const struct node *node = &fuser->nodes[id];
    fuser->ready_count = 0;
    /* A tensor that the device could not hold is refused, whether or not fusion would store it. */
    const int64_t count = node_count(fuser->graph, node);
    const bool may_wait = count > 0 && (size_t)count <= fuser->largest_count;
    if (node->op->arity == VARIADIC && !fuser->graph->stream.device->traits.host_memory)
        merge_operand_groups(fuser, node);
    if (may_wait && join_epilogue(fuser, id))
        return;
    if (may_wait && is_fusible(fuser, node)) {
        add_map(fuser, id);
        return;
    }
    fuser_close_operands(fuser, id);
    struct group *alone = &fuser->ready[fuser->ready_count++];
    alone->member_count = 1;
    alone->epilogue_count = 0;
    alone->members[0] = id;
}

void fuser_begin(struct fuser *fuser, eg_graph *graph, bool fuses)
{
    const struct device_traits *traits = &graph->stream.device->traits;
    fuser->graph = graph;
    fuser->nodes = graph->nodes.items;
    fuser->largest_count = fuses ? traits->max_buffer_bytes / type_size(traits->type) : 0;
    for (int i = 0; i < OPEN_GROUPS; i++)
        fuser->groups[i].group.member_count = 0;
}

void fuser_end(struct fuser *fuser)
{
    struct open_group *into = NULL;
    for (int i = 0; i < OPEN_GROUPS; i++)
        into = merge_closing(fuser, into, &fuser->groups[i]);
    fuser->ready_count = 0;
    for (int i = 0; i < OPEN_GROUPS; i++)
        close_group(fuser, &fuser->groups[i]);
}
