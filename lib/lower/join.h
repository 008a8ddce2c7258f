/* Writing many tensors side by side into one, with a command for every COMMAND_INPUTS of them. */
#ifndef EG_LOWER_JOIN_H
#define EG_LOWER_JOIN_H

#include "lower/move.h"

/* A matrix that is being written from left to right. */
struct joiner {
    struct stream *stream;
    int waiting; /* parts in the command */
    struct command command;
};

/* `width` columns of the matrix. Their rows lie `step` apart in `in`, or are zeros if it is
 * NO_OPERAND. */
struct joined_part {
    struct operand in;
    int64_t width, step;
};

/* Starts a matrix that is not empty. If the join `adds`, each element is +0 plus the part's, as in
 * a sum of scatters. */
void join_begin(struct joiner *joiner, struct stream *stream, void *out, int64_t rows,
                int64_t row_length, bool adds);

/* Adds the next part, whose memory must stay until join_flush. */
eg_status join_append(struct joiner *joiner, struct joined_part part);

/* Submits the parts that wait. More may follow. */
eg_status join_flush(struct joiner *joiner);

/* Whether a join is quicker than a scatter for a part of this width. On a CPU, a join copies a row
 * at a time, where a scatter takes several short ones. */
static inline bool is_worth_joining(const struct stream *stream, int64_t width)
{
    enum { SHORT_ROW = 16 };
    return width >= SHORT_ROW || !stream->device->traits.host_memory;
}

/* Finds the step between the rows of a view that is cut into rows of this width. Returns false if
 * the rows are not dense, or not evenly spaced. */
bool step_between_rows(const struct strides *strides, int64_t width, int64_t *step);

#endif
