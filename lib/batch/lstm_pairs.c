/* In the graph, an LSTM's step is two nodes, and its gradient is four nodes and two additions. A
 * batched pass runs each direction as one command, whose results lie one after the other in its
 * value. Each result is rounded as it would have been, so no bit changes. */
#include "batch/lstm_pairs.h"

#include "batch/cotangents.h"
#include "ops/lstm.h"

enum { CELL, SUMS };

/* Returns the batched node of the cells that a batched node of outputs reads, if both have the same
 * sums; or else NO_NODE. */
static node_id cells_of(const struct batcher *batcher, node_id outputs)
{
    const struct node *output = node_at(batcher, outputs);
    const node_id cells = output->arguments[CELL];
    const struct node *cell = node_at(batcher, cells);
    return cells > batcher->table && is_lstm_cell(cell) && node_count(batcher->graph, cell) > 0 &&
                   node_count(batcher->graph, cell) <= MOST_STACKED / (LSTM_BLOCKS + 1) &&
                   unreshaped(batcher, cell->arguments[SUMS]) ==
                       unreshaped(batcher, output->arguments[SUMS])
               ? cells
               : NO_NODE;
}

/* Adds a view of `whole`, from element `start` on, with the shape of `like`. */
static eg_status add_part(struct batcher *batcher, node_id whole, int64_t start, node_id like,
                          node_id *part)
{
    const eg_shape shape = *node_shape(batcher->graph, node_at(batcher, like));
    return add_range(batcher, (struct location){whole, (int32_t)start}, &shape, part);
}

eg_status pair_with_cells(struct batcher *batcher, const struct member_group *outputs,
                          node_id *values)
{
    const node_id cells = cells_of(batcher, outputs->batched);
    if (cells == NO_NODE)
        return EG_OK;
    node_id both, new_cells;
    TRY(take_node_id(lstm_step(expr_at(batcher->graph, cells)), &both));
    TRY(add_part(batcher, both, 0, cells, &new_cells));
    TRY(add_part(batcher, both, count_of(batcher->graph, cells), cells, values));
    for (uint32_t i = 0; i < outputs->members.count; i++) {
        struct slot *cell =
            operand_slot(batcher, &batcher->slots.items[outputs->members.nodes[i]], CELL);
        if (cell->location.source == cells)
            cell->location.source = new_cells;
    }
    return EG_OK;
}

/* Counts the uses that send a node gradients, up to 3. */
static int count_uses(const struct batcher *batcher, const struct slot *slot)
{
    int count = 0;
    for (uint32_t use = slot->last_use; use != NO_ENTRY && count < 3;
         use = batcher->uses.items[use].earlier)
        count++;
    return count;
}

/* The command adds two contributions to the cell, and two to the sums. With more, the order of the
 * additions would matter. */
bool has_paired_gradients(const struct batcher *batcher, uint32_t number)
{
    const struct member_group *outputs = &batcher->groups.items[number];
    if (number == 0 || !is_lstm_output(node_at(batcher, outputs->members.nodes[0])))
        return false;
    const struct member_group *cells = outputs - 1;
    if (cells->members.count != outputs->members.count || cells->batched == NO_NODE ||
        cells->batched != cells_of(batcher, outputs->batched))
        return false;
    for (uint32_t i = 0; i < outputs->members.count; i++) {
        const struct node *output = node_at(batcher, outputs->members.nodes[i]);
        const node_id cell = cells->members.nodes[i], sums = output->arguments[SUMS];
        if (batcher->slots.items[outputs->members.nodes[i]].row == NO_ENTRY ||
            output->arguments[CELL] != cell || node_at(batcher, cell)->arguments[SUMS] != sums ||
            count_uses(batcher, &batcher->slots.items[cell]) > 2 ||
            count_uses(batcher, &batcher->slots.items[sums]) != 2)
            return false;
    }
    return true;
}

static void unlink_use(struct batcher *batcher, uint32_t use)
{
    struct use *uses = batcher->uses.items;
    uint32_t *link = &batcher->slots.items[uses[use].node].last_use;
    while (*link != use)
        link = &uses[*link].earlier;
    *link = uses[use].earlier;
}

static eg_status add_cotangent(struct batcher *batcher, const struct member_group *cells, int which,
                               struct location start)
{
    const node_id operand = node_at(batcher, cells->batched)->arguments[which];
    struct cotangent cotangent = {.step = count_of(batcher->graph, operand) / cells->members.count,
                                  .has_rows = true,
                                  .combined = NO_NODE};
    TRY(add_part(batcher, start.source, start.offset, operand, &cotangent.start.source));
    return ARRAY_APPEND(&batcher->cotangents, cotangent);
}

/* The cells' group sends the gradients of both, and the outputs' uses are forgotten. */
eg_status pass_paired_gradients(struct batcher *batcher, uint32_t number)
{
    eg_graph *graph = batcher->graph;
    const struct member_group *outputs = &batcher->groups.items[number];
    struct member_group *cells = &batcher->groups.items[number - 1];
    struct slot *slots = batcher->slots.items;
    for (uint32_t i = 0; i < outputs->members.count; i++) {
        unlink_use(batcher, slots[outputs->members.nodes[i]].operands + CELL);
        unlink_use(batcher, slots[outputs->members.nodes[i]].operands + SUMS);
    }
    bool has_single_use;
    TRY(sum_cotangents(batcher, cells->members, &cells->gradient, &has_single_use));
    for (uint32_t i = 0; i < cells->members.count; i++) {
        slots[cells->members.nodes[i]].group = number - 1;
        slots[cells->members.nodes[i]].row = i;
    }

    node_id both;
    TRY(take_node_id(
        lstm_step_gradients(expr_at(graph, cells->batched), outputs->gradient, cells->gradient),
        &both));
    const int64_t sums = LSTM_BLOCKS * count_of(graph, cells->batched);
    cells->cotangents = (uint32_t)batcher->cotangents.count;
    TRY(add_cotangent(batcher, cells, CELL, (struct location){both, (int32_t)sums}));
    return add_cotangent(batcher, cells, SUMS, (struct location){both, 0});
}
