/* From patterns to gathers and scatters. */
#ifndef EG_LOWER_MOVE_H
#define EG_LOWER_MOVE_H

#include "lower/lines.h"
#include "lower/pattern.h"

static inline void begin_move(struct command *command, enum command_kind kind, struct operand in,
                              struct operand indices, void *out)
{
    command->kind = kind;
    command->in[0] = in;
    command->in[1] = indices;
    command->in[2] = command->in[3] = NO_OPERAND;
    command->out = out;
}

/* Gives a command that was begun its layout, and returns the number of its iterations. The part is
 * dense if `part_steps` is NULL. */
int64_t describe_move(const eg_device *device, const struct pattern *pattern,
                      const int64_t *part_steps, struct command *command);

/* `indices` may be NO_OPERAND. A scatter writes only where the pattern leads. */
eg_status lower_gather(struct stream *stream, const struct pattern *pattern, struct operand whole,
                       struct operand indices, void *part);
eg_status lower_scatter(struct stream *stream, const struct pattern *pattern, bool adds,
                        struct operand part, struct operand indices, void *whole,
                        int64_t whole_count);

/* The whole that a series of scatters add to. While no element gets more than PLAIN_TERMS terms,
 * the carries change no bit, and may be NULL. */
struct running_sums {
    void *sums;
    int64_t count;
    struct buffer *carries;
};

/* The carries of sums that have no terms yet. The caller releases them, even on failure. */
eg_status acquire_carries(struct stream *stream, int64_t whole_count, struct buffer **carries);
eg_status lower_scatter_add(struct stream *stream, const struct pattern *pattern,
                            struct operand part, struct operand indices,
                            const struct running_sums *whole);

/* Copies a part whose dimensions, which are the pattern's, lie these steps apart. */
eg_status lower_strided_scatter(struct stream *stream, const struct pattern *pattern,
                                struct operand part, const int64_t *steps, void *whole,
                                int64_t whole_count);

/* Makes a dense copy of a view of `count` elements. */
eg_status lower_copy(struct stream *stream, const struct view *view, void *out, int64_t count);

#endif
