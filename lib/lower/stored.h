/* Commands that convert between floats and the rows of a narrow buffer. */
#ifndef EG_LOWER_STORED_H
#define EG_LOWER_STORED_H

#include "lower/move.h"

/* Also for EG_FLOAT32, whose rows kernels can read in the same way. */
struct row_format row_format_of(eg_type type, int64_t length);

/* These convert `rows` dense rows, which may be none, to and from a narrow buffer's rows from
 * number `first` on. */
eg_status lower_narrow(struct stream *stream, struct operand in, int64_t rows,
                       const struct buffer *to, int64_t first);
eg_status lower_widen(struct stream *stream, const struct buffer *from, int64_t first, int64_t rows,
                      void *out);

/* Acquires a buffer with this storage. Leaves `*buffer` alone on failure. */
eg_status acquire_stored(struct stream *stream, const struct storage *storage,
                         struct buffer **buffer);

/* The same elements as a view of a narrow buffer has, in a copy of the rows that they span. */
struct widened {
    struct view view;
    struct strides strides;
};

/* Replaces a narrow view, which is not empty, by one of `copy`. The caller releases the copy's
 * buffer, even on failure; it is NULL if the view was not narrow. */
eg_status widen_if_narrow(struct stream *stream, struct view *view, struct widened *copy);

/* As lower_copy and lower_gather, for a view whose buffer may be narrow. A gather's is contiguous.
 */
eg_status lower_widened_copy(struct stream *stream, const struct view *view, void *out,
                             int64_t count);
eg_status lower_widened_gather(struct stream *stream, const struct pattern *pattern,
                               const struct view *whole, struct operand indices, void *part);

#endif
