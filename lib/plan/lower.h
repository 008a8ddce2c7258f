/* From operations on tensors to commands. No tensor here is empty, and the caller has entered the
 * default float mode. */
#ifndef EG_LOWER_H
#define EG_LOWER_H

#include "base/shape.h"
#include "check/guard.h"

static inline eg_status submit(struct allocator *allocator, const struct command *command)
{
    if (allocator->queue)
        return strips_submit(allocator, command);
    return allocator->is_guarded ? run_guarded(allocator->device, command)
                                 : device_run(allocator->device, command);
}

/* One primitive on dense operands. NULL stands for zero. */
eg_status lower_primitive(struct allocator *allocator, enum map_op op, void *a, void *b, void *out,
                          int64_t count);
eg_status lower_after_constant(struct allocator *allocator, enum map_op op, float a, void *b,
                               void *out, int64_t count);
eg_status lower_fill(struct allocator *allocator, float value, void *out, int64_t count);

/* The lines that run through `dims`, which are neighbours. */
struct lines lines_along(const eg_shape *shape, dim_set dims);

/* The innermost run of neighbours in `dims`. Dimensions of size 1 neither make nor break one. */
dim_set innermost_run(const eg_shape *shape, dim_set dims);

eg_status lower_sum(struct allocator *allocator, const eg_shape *shape, dim_set dims, void *in,
                    void *out);

/* Whether a sum over `dims` is one pass along rows, and their layout if so. */
bool is_sum_of_rows(const eg_shape *shape, dim_set dims, struct lines *rows);
eg_status lower_sum_of_lines(struct allocator *allocator, struct lines lines, void *in, void *out);

eg_status lower_max(struct allocator *allocator, struct lines lines, void *in, void *out);
eg_status lower_scan(struct allocator *allocator, struct lines lines, bool reverse, void *in,
                     void *out);
eg_status lower_argmax(struct allocator *allocator, struct lines lines, void *in, void *out);

/* These give indices: of the one element of each line that is not zero, and of all its elements in
 * the order of COMMAND_MERGE. */
eg_status lower_locate(struct allocator *allocator, struct lines lines, void *in, void *out);
eg_status lower_sort(struct allocator *allocator, struct lines lines, void *in, void *out);

#endif
