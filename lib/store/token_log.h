/* A token log: append-only state on a device, with some rows for each token.
 *
 * The tokens lie one after another in a buffer, which logs and graphs may share. Each sees only its
 * first so many, which never change. New tokens go in place if theirs is the first claim on that
 * place; otherwise the earlier ones are copied to a new buffer.
 *
 * A node writes the new tokens, in some later pass or in none. So the log keeps each of its states
 * until the next has been written, and falls back if the node is dropped first. */
#ifndef EG_STORE_TOKEN_LOG_H
#define EG_STORE_TOKEN_LOG_H

#include "base/array.h"
#include "device/device.h"
#include "device/stream.h"

#include <equigrad/graph.h>

struct log_state {
    struct buffer *buffer;    /* NULL if there is no room at all */
    int64_t length, capacity; /* in tokens */
    eg_expr writer;           /* of the newest tokens */
};

/* What a log is made with. */
struct log_settings {
    eg_device *device;
    eg_type type;
    int64_t least_capacity;
    bool (*is_live)(eg_expr writer); /* set along with the first writer */
};

struct token_log {
    int64_t heads, size;            /* a token's rows and their length; 0 until the first use */
    ARRAY(struct log_state) states; /* the oldest first; all but that may wait for their writers */

    /* Between log_prepare and log_commit. */
    struct log_state next;
    int64_t next_start;
};

static inline bool is_written(const struct log_state *state)
{
    return state->length == 0 || state->buffer->written_tokens >= state->length;
}

/* Copies the first `rows` rows of `length` elements from one of a log's buffers to another. */
eg_status log_copy_rows(struct stream *stream, const struct buffer *from, const struct buffer *to,
                        int64_t rows, int64_t length);

/* Drops the states that are lost or outdated, and returns the length. */
int64_t log_settle(const struct log_settings *settings, struct token_log *log);

/* The oldest state that has this many tokens, which the log holds. */
struct log_state log_state_with(const struct token_log *log, int64_t length);

/* Finds the place of `count` tokens from `start` on, and sets `next`, whose buffer the caller
 * releases. The log's tokens stay as they are. The caller has set `heads` and `size`. */
eg_status log_prepare(const struct log_settings *settings, struct token_log *log, int64_t start,
                      int64_t count);

/* Cuts the log at `next_start` and adds `next`, which has been given its writer. */
void log_commit(const struct log_settings *settings, struct token_log *log);

void log_cut(const struct log_settings *settings, struct token_log *log, int64_t length);
eg_status log_copy(struct token_log *to, const struct token_log *from); /* to an empty log */
void log_free(const struct log_settings *settings, struct token_log *log);

#endif
