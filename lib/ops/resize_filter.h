/* The filter that resizes one axis, as a sparse matrix. The host computes it in float64 from the
 * four basic operations alone, so it is the same on every machine. Call these functions in the
 * library's float mode. */
#ifndef EG_OPS_RESIZE_FILTER_H
#define EG_OPS_RESIZE_FILTER_H

#include "base/error.h"
#include <equigrad/ops/resizing.h>

/* The most entries of a matrix, and so the longest result. */
enum { MOST_FILTER_ENTRIES = 1 << 27 };

/* A node's attributes, so the struct has no padding. */
struct resize_filter {
    int64_t from, to;     /* the axis's sizes */
    int64_t first, count; /* the result's positions that lie within the source, and get rows */
    double scale;         /* or 0 for to / from */
    double start, end, cubic_a;
    int32_t interpolation, coordinates, antialias, exclude_outside;
};

/* Checks the filter's numbers and its size, and sets `first` and `count`. Neither size is 0. */
eg_status filter_prepare(struct resize_filter *filter);

/* The position that a row of a nearest filter takes. */
int32_t filter_nearest(const struct resize_filter *filter, int64_t row);

/* `table` is as in resample_layout. */
struct filter_matrix {
    int32_t *table;
    double *weights;
    int64_t rows, entries, longest_row;
};

/* Lists a linear or cubic filter's weights that are not 0. Free the matrix even after a failure. */
eg_status filter_matrix_new(const struct resize_filter *filter, bool is_transposed,
                            struct filter_matrix *matrix);
void filter_matrix_free(struct filter_matrix *matrix);

#endif
