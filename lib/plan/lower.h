/* From operations on tensors to commands. No tensor here is empty, and the caller has entered the
 * default float mode. */
#ifndef EG_LOWER_H
#define EG_LOWER_H

#include "base/shape.h"
#include "check/guard.h"

static inline eg_status submit(struct allocator *allocator, const struct command *command)
{
    return allocator->is_guarded ? run_guarded(allocator->device, command)
                                 : device_run(allocator->device, command);
}

/* An operand of a map. It is dense in the dimensions along which it is not stretched. */
struct source {
    void *memory; /* NULL for a constant */
    float constant;
    dim_set stretched;
};

eg_status lower_map(struct allocator *allocator, enum map_op op, const eg_shape *shape,
                    const struct source sources[MAX_OPERANDS], void *out);

/* The same, where nothing is stretched. */
eg_status lower_flat_map(struct allocator *allocator, enum map_op op, int64_t count,
                         const struct source sources[MAX_OPERANDS], void *out);

/* The lines that run through `dims`, which are neighbours. */
struct lines lines_along(const eg_shape *shape, dim_set dims);

eg_status lower_sum(struct allocator *allocator, const eg_shape *shape, dim_set dims, void *in,
                    void *out);
eg_status lower_scan(struct allocator *allocator, struct lines lines, bool reverse, void *in,
                     void *out);
eg_status lower_argmax(struct allocator *allocator, struct lines lines, void *in, void *out);

#endif
