/* A table's sparse gradient: rows, and the entries that they belong to. */
#ifndef EG_PARAMETER_LOOKUPS_H
#define EG_PARAMETER_LOOKUPS_H

#include "device/stream.h"
#include "parameter/gradients.h"

/* In all of these, the caller holds the set's lock, and has entered the default float mode. */

/* Sums the gradient's rows for each entry, in their order, as one scatter would. The entries are
 * left in the set's `scratch.unique`, in order of first appearance. The caller releases `*sums`,
 * even on failure. */
eg_status lookups_sum(struct stream *stream, const struct gradient *gradient, const eg_shape *table,
                      struct buffer **sums);

/* As lookups_sum, and also gives the sums' Kahan state (the carries of device/layout.h), which
 * the caller releases too. A gradient can resume from the sums and carries with the same bits as
 * from all the rows. */
eg_status lookups_sum_with_carries(struct stream *stream, const struct gradient *gradient,
                                   const eg_shape *table, struct buffer **sums,
                                   struct buffer **carries);

/* Replaces the lookups with their sums once they outgrow the table. This bounds the memory of a
 * gradient that no trainer clears. */
eg_status lookups_coalesce(struct stream *stream, struct gradient *gradient, const eg_shape *table);

#endif
