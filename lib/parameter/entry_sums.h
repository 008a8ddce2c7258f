/* Summing a sparse gradient's rows for each entry, on the device: the host reads no index. */
#ifndef EG_PARAMETER_ENTRY_SUMS_H
#define EG_PARAMETER_ENTRY_SUMS_H

#include "device/stream.h"
#include "parameter/gradients.h"

/* Lookups in the order of their addition, of which there is at least one, and the first one's
 * carries or NULL. */
struct lookup_list {
    const struct lookups *items;
    size_t count;
    const struct buffer *carries;
};

static inline struct lookup_list lookups_of(const struct gradient *gradient)
{
    return (struct lookup_list){gradient->lookups.items, gradient->lookups.count,
                                gradient->carries};
}

/* The output and the indices of a COMMAND_ENTRY_SUMS, of `count` rows. */
struct entry_sums {
    int64_t count;
    struct buffer *sums, *order;
    void *entries;                 /* the only lookups' own, or else those below */
    struct buffer *joined_entries; /* of several lookups */
};

/* In all of these, the caller holds the set's lock, and has entered the default float mode. */

/* The caller releases `*sums`, even on failure. */
eg_status entry_sums_compute(struct stream *stream, struct lookup_list lookups,
                             const eg_shape *table, struct entry_sums *sums);
void entry_sums_release(struct stream *stream, struct entry_sums *sums);

/* Writes the whole table's gradient to `out`: its dense value, if any, plus the summed rows. */
eg_status entry_sums_to_table(struct stream *stream, const struct gradient *gradient,
                              const eg_shape *table, void *out);

#endif
