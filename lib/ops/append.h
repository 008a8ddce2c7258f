/* Appending to a token log, as a node. */
#ifndef EG_OPS_APPEND_H
#define EG_OPS_APPEND_H

#include "graph/graph.h"
#include "store/token_log.h"

/* Returns the log's first `start` tokens and then `tokens` {count, heads, size}, which is live and
 * not empty. Unless that fails, the caller may then call log_commit. */
eg_expr append_tokens(struct log_settings *settings, struct token_log *log, int64_t start,
                      eg_expr tokens);

#endif
