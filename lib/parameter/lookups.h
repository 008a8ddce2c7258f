/* A table's sparse gradient: rows, and the entries that they belong to. */
#ifndef EG_LOOKUPS_H
#define EG_LOOKUPS_H

#include "device/buffer.h"
#include "parameter/gradients.h"

/* In both, the caller holds the set's lock, and has entered the default float mode. */

/* Sums the gradient's rows for each entry, in their order. The entries are then in the set's
 * `tally.distinct`, as they first came. The caller releases `*sums`, even on failure. */
eg_status lookups_sum(struct allocator *allocator, struct gradient *gradient, const eg_shape *table,
                      struct buffer **sums);

/* Replaces the lookups with those sums once they outgrow the table, as they would without end if no
 * trainer took them. */
eg_status lookups_condense(struct allocator *allocator, struct gradient *gradient,
                           const eg_shape *table);

#endif
