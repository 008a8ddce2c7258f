/* Tensors whose last axis holds an LSTM's four blocks. The expressions here are live. */
#ifndef EG_OPS_LSTM_H
#define EG_OPS_LSTM_H

#include "graph/graph.h"

eg_status check_lstm_blocks(eg_expr cell, const char *name, eg_expr blocks);
eg_expr lstm_block(eg_expr blocks, int number);

/* Whether the node is of eg_lstm_fused_cell, or of eg_lstm_fused_output. */
bool is_lstm_cell(const struct node *node);
bool is_lstm_output(const struct node *node);

/* For batched passes: flat nodes with no gradient, which take the arguments of the fused `cell`.
 * The first holds the next cells and then their outputs. The second holds the gradients that both
 * send to the sums, and then to the previous cell. `cell_upstream` may be NO_NODE. */
eg_expr lstm_step(eg_expr cell);
eg_expr lstm_step_gradients(eg_expr cell, node_id output_upstream, node_id cell_upstream);

#endif
