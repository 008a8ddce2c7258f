/* From operations on tensors to commands. No tensor here is empty, and the caller has entered the
 * default float mode. */
#ifndef EG_LOWER_LINES_H
#define EG_LOWER_LINES_H

#include "lower/map.h"

/* The lines that run through `dims`, which are neighbours. */
struct axis_shape lines_along(const eg_shape *shape, dim_set dims);

/* The innermost run of neighbours in `dims`. Dimensions of size 1 neither make nor break one. */
dim_set innermost_run(const eg_shape *shape, dim_set dims);

eg_status lower_sum(struct stream *stream, const eg_shape *shape, dim_set dims, struct operand in,
                    void *out);

/* Whether a sum over `dims` is one pass along rows, and their layout if so. */
bool is_sum_of_rows(const eg_shape *shape, dim_set dims, struct axis_shape *rows);
eg_status lower_sum_of_lines(struct stream *stream, struct axis_shape lines, struct operand in,
                             void *out);

eg_status lower_max(struct stream *stream, struct axis_shape lines, struct operand in, void *out);
eg_status lower_scan(struct stream *stream, struct axis_shape lines, bool reverse,
                     struct operand in, void *out);
eg_status lower_argmax(struct stream *stream, struct axis_shape lines, struct operand in,
                       void *out);

/* A sort takes the bits of larger indices for NaNs, which all tie. */
enum { LARGEST_SORTED_INDEX = 0x7f800000 };

/* lower_locate gives the index of each line's only element that is not zero, and lower_top the
 * indices of its first k elements in the order of COMMAND_MERGE. */
eg_status lower_locate(struct stream *stream, struct axis_shape lines, struct operand in,
                       void *out);
eg_status lower_top(struct stream *stream, struct axis_shape lines, int64_t k, struct operand in,
                    void *out);

#endif
