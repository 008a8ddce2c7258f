/* Appending to a token log, as a node. */
#ifndef EG_OPS_APPEND_H
#define EG_OPS_APPEND_H

#include "graph/graph.h"
#include "store/token_log.h"

/* Returns the log's first `start` tokens and then `tokens` {count, heads, size}, which is live and
 * not empty. Unless that fails, the caller may then call log_commit. */
eg_expr append_tokens(struct log_settings *settings, struct token_log *log, int64_t start,
                      eg_expr tokens);

/* The arguments of such a node. */
enum { EARLIER_TOKENS, NEW_TOKENS };

bool is_append(const struct node *node);

/* Whether such a node's log still waits for its tokens. */
bool is_to_be_written(const eg_graph *graph, const struct node *node);

/* Sets the token at which an APPEND, a NARROW or a SCATTER writes to a log of tokens {heads, size}.
 */
void set_first_token(struct command *command, int64_t token, int64_t heads, int64_t size);

/* Nodes that run as one APPEND. The last two are rotary embeddings with one table, or NULL. The
 * turned keys are the new tokens of `keys`, and get no value of their own. */
struct appends {
    struct node *keys, *values, *turned_keys, *turned_queries;
};

bool can_append_together(const eg_graph *graph, const struct node *keys, const struct node *values);

/* Submits the commands, and gives the nodes their values. */
eg_status lower_appends(eg_graph *graph, const struct appends *appends);

#endif
