/* Tensors whose last axis holds an LSTM's four blocks. The expressions here are live. */
#ifndef EG_OPS_LSTM_H
#define EG_OPS_LSTM_H

#include "graph/graph.h"

eg_status check_lstm_blocks(eg_expr cell, const char *name, eg_expr blocks);
eg_expr lstm_block(eg_expr blocks, int number);

#endif
