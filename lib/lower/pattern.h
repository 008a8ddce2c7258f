/* Patterns, which say where one tensor lies in another, and the strides that they give a view. */
#ifndef EG_LOWER_PATTERN_H
#define EG_LOWER_PATTERN_H

#include "base/shape.h"
#include "device/view.h"

/* Where the elements of a dense part lie in a whole. The part's position (i, j, ...) is at start +
 * i * dims[0].whole + j * dims[1].whole ..., plus `per_index` times the index at i * dims[0].index
 * + j * dims[1].index ... Without indices, no two positions of a scatter may meet. */
struct pattern {
    int64_t start, per_index, rank;
    struct pattern_dim {
        int64_t size, whole, index;
    } dims[MAX_DIMS]; /* the slowest first; a stored pattern has only `rank` of them */
};

static inline size_t pattern_bytes(const struct pattern *pattern)
{
    return offsetof(struct pattern, dims) + (size_t)pattern->rank * sizeof *pattern->dims;
}

/* The pattern of all of a tensor, in its own order, with a dimension for each of its own. */
struct pattern pattern_of(const eg_shape *whole);

/* The pattern of `count` whole entries along a table's first axis. */
struct pattern row_pattern(int64_t count, const eg_shape *table);

/* If the pattern's fastest dimensions cover `per_index` elements, and the others the indices, both
 * in order, returns the number of indices. Otherwise returns -1. */
int64_t count_whole_entries(const struct pattern *pattern);

/* The pattern of a tensor that is repeated along the `broadcast` dimensions of `whole`. */
struct pattern broadcast_pattern(const eg_shape *whole, dim_set broadcast);

/* The strides of what a pattern without indices takes from a view, which is dense if `base` is
 * NULL. Returns false if no strides can express it. */
bool strides_through(const struct strides *base, const struct pattern *pattern,
                     struct strides *result);

/* The same for broadcast_pattern(whole, dims), where `whole` has several elements. */
bool strides_of_broadcast(const struct strides *base, const eg_shape *whole, dim_set dims,
                          struct strides *result);

/* The step along each dimension of a shape; 0 for a size of 1. Returns false if the view cannot be
 * cut into those dimensions, as a transposed matrix cannot be into a single row. */
bool steps_by_dim(const struct strides *strides, const eg_shape *shape, int64_t *steps);

#endif
