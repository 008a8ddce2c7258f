/* An LSTM's next cell and its output as one batched node, and their gradients as another. */
#ifndef EG_BATCH_LSTM_PAIRS_H
#define EG_BATCH_LSTM_PAIRS_H

#include "batch/batcher.h"

/* Call for a group of LSTM outputs, which has its batched node. If one batched node holds their
 * cells, of the same sums, computes both together, and changes `*values` to the new outputs. */
eg_status pair_with_cells(struct batcher *batcher, const struct member_group *outputs,
                          node_id *values);

/* Whether the gradients of group `number`, which has its own, and of the group before it can be one
 * node, with the same bits. */
bool has_paired_gradients(const struct batcher *batcher, uint32_t number);

/* Passes the gradients of both groups on. */
eg_status pass_paired_gradients(struct batcher *batcher, uint32_t number);

#endif
