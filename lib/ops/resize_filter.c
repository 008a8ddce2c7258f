/* The positions and the weights of resizing. */
#include "ops/resize_filter.h"

#include "base/array.h"
#include "device/command.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static bool is_nearest(const struct resize_filter *filter)
{
    return filter->interpolation >= EG_NEAREST_HALF_UP;
}

/* A scale is mostly a float that stands for a ratio, as 0.6f does. A nearest filter would then miss
 * the ties and the whole positions that were meant, so its quotient is rounded to a float too, if
 * that keeps halves apart. */
static double unscaled(const struct resize_filter *filter, double position)
{
    if (filter->scale == 0)
        return position * (double)filter->from / (double)filter->to;
    const double quotient = position / filter->scale;
    return is_nearest(filter) && quotient < 0x1p21 ? (float)quotient : quotient;
}

/* Where a position of the result lies in the source. */
static double source_of(const struct resize_filter *filter, int64_t position)
{
    const double j = (double)position, from = (double)filter->from, to = (double)filter->to;
    const double centre = unscaled(filter, j + 0.5) - 0.5, region = filter->end - filter->start;
    switch (filter->coordinates) {
    case EG_ALIGN_CORNERS:
        return to > 1 ? j * (from - 1) / (to - 1) : 0;
    case EG_ASYMMETRIC:
        return unscaled(filter, j);
    case EG_TF_HALF_PIXEL_FOR_NN:
        return unscaled(filter, j + 0.5);
    case EG_PYTORCH_HALF_PIXEL:
        return to > 1 ? centre : 0;
    case EG_HALF_PIXEL_SYMMETRIC:
        return (from - unscaled(filter, to)) / 2 + centre;
    case EG_CROP_AND_RESIZE:
        return (to > 1 ? j * region * (from - 1) / (to - 1) : region * (from - 1) / 2) +
               filter->start * (from - 1);
    default:
        return centre;
    }
}

/* What distances are multiplied by before they meet the kernel. */
static double narrowing_of(const struct resize_filter *filter)
{
    const double scale =
        filter->scale != 0 ? filter->scale : (double)filter->to / (double)filter->from;
    return filter->antialias && scale < 1 ? scale : 1;
}

static double radius_of(const struct resize_filter *filter)
{
    return (filter->interpolation == EG_CUBIC ? 2 : 1) / narrowing_of(filter);
}

/* The most entries of a row, counting those that lie beyond the source. */
static double widest_row(const struct resize_filter *filter)
{
    return is_nearest(filter) ? 1 : ceil(2 * radius_of(filter)) + 1;
}

/* A region's ends are mostly floats, so a position may miss an end by their rounding. */
static bool lies_within(const struct resize_filter *filter, int64_t position)
{
    const double source = source_of(filter, position), last = (double)(filter->from - 1);
    const double slack = MIN(last * 0x1p-23, 0.25);
    return filter->coordinates != EG_CROP_AND_RESIZE ||
           (source >= -slack && source <= last + slack);
}

eg_status filter_prepare(struct resize_filter *filter)
{
    if (!isfinite(filter->start) || !isfinite(filter->end) || !isfinite(filter->cubic_a))
        return FAIL(EG_INVALID_ARGUMENT, "starts, ends and cubic_a must be finite");
    if (filter->from > LONGEST_SPATIAL_AXIS ||
        (double)filter->to * widest_row(filter) > MOST_FILTER_ENTRIES)
        return FAIL(EG_INVALID_ARGUMENT,
                    "an axis of %" PRId64 " resized to %" PRId64
                    " is too large: the limits are 2^30 positions, and 2^27 weights",
                    filter->from, filter->to);
    int64_t first = 0, end = filter->to;
    while (first < end && !lies_within(filter, first))
        first++;
    while (first < end && !lies_within(filter, end - 1))
        end--;
    filter->first = first;
    filter->count = end - first;
    return EG_OK;
}

static int32_t clamped(const struct resize_filter *filter, double position)
{
    return (int32_t)(position > 0 ? MIN(position, (double)(filter->from - 1)) : 0);
}

int32_t filter_nearest(const struct resize_filter *filter, int64_t row)
{
    const double source = source_of(filter, filter->first + row);
    const double below = floor(source), fraction = source - below;
    const bool goes_up = filter->interpolation == EG_NEAREST_HALF_UP     ? fraction >= 0.5
                         : filter->interpolation == EG_NEAREST_HALF_DOWN ? fraction > 0.5
                         : filter->interpolation == EG_NEAREST_CEIL      ? fraction > 0
                                                                         : false;
    return clamped(filter, below + goes_up);
}

/* The triangle, or Keys's cubic in factors, which are exactly 0 at whole distances. */
static double kernel_at(const struct resize_filter *filter, double distance)
{
    const double d = fabs(distance), a = filter->cubic_a;
    if (filter->interpolation == EG_LINEAR)
        return d < 1 ? 1 - d : 0;
    return d <= 1  ? (d - 1) * (((a + 2) * d - 1) * d - 1)
           : d < 2 ? a * (d - 1) * (d - 2) * (d - 2)
                   : 0;
}

/* Appends a row's entries. Those beyond an end of the source are dropped, or join that end's. */
static void add_row(const struct resize_filter *filter, int64_t row, struct filter_matrix *matrix)
{
    const double narrowing = narrowing_of(filter), radius = radius_of(filter);
    /* All sources further out give the same row. */
    const double source =
        fmax(-radius, fmin(source_of(filter, filter->first + row), (double)filter->from + radius));
    const int64_t lowest = (int64_t)floor(source - radius) + 1, width = (int64_t)widest_row(filter);
    const int64_t first = matrix->entries;
    int32_t *columns = matrix->table + matrix->rows + 1;
    double total = 0;
    for (int64_t at = lowest; at < lowest + width; at++) {
        const double weight = kernel_at(filter, ((double)at - source) * narrowing);
        const int32_t column = clamped(filter, (double)at);
        if (weight == 0 || (filter->exclude_outside && column != at))
            continue;
        if (matrix->entries == first || columns[matrix->entries - 1] != column)
            columns[matrix->entries++] = column;
        matrix->weights[matrix->entries - 1] += weight;
        total += weight;
    }
    for (int64_t entry = first; entry < matrix->entries && total != 0; entry++)
        matrix->weights[entry] /= total;
    matrix->table[row + 1] = (int32_t)matrix->entries;
}

static eg_status allocate_matrix(int64_t rows, int64_t entries, struct filter_matrix *matrix)
{
    *matrix = (struct filter_matrix){.rows = rows};
    matrix->table = allocate_zeroed((size_t)(rows + 1 + entries), sizeof *matrix->table);
    matrix->weights = matrix->table ? allocate_zeroed((size_t)entries + 1, sizeof(double)) : NULL;
    return matrix->weights ? EG_OK : EG_OUT_OF_MEMORY;
}

/* A counting sort by column, which keeps the rows in order. */
static void transpose(const struct filter_matrix *matrix, struct filter_matrix *result)
{
    const int32_t *columns = matrix->table + matrix->rows + 1;
    int32_t *next = result->table, *result_columns = result->table + result->rows + 1;
    result->entries = matrix->entries;
    for (int64_t entry = 0; entry < matrix->entries; entry++)
        next[columns[entry] + 1]++;
    for (int64_t row = 0; row < result->rows; row++)
        next[row + 1] += next[row];
    for (int32_t row = 0; row < matrix->rows; row++) {
        for (int32_t entry = matrix->table[row]; entry < matrix->table[row + 1]; entry++) {
            const int32_t place = next[columns[entry]]++;
            result_columns[place] = row;
            result->weights[place] = matrix->weights[entry];
        }
    }
    memmove(next + 1, next, (size_t)result->rows * sizeof *next);
    next[0] = 0;
}

eg_status filter_matrix_new(const struct resize_filter *filter, bool is_transposed,
                            struct filter_matrix *matrix)
{
    TRY(allocate_matrix(filter->count, filter->count * (int64_t)widest_row(filter), matrix));
    for (int64_t row = 0; row < filter->count; row++)
        add_row(filter, row, matrix);
    if (is_transposed) {
        struct filter_matrix original = *matrix;
        const eg_status status = allocate_matrix(filter->from, original.entries, matrix);
        if (status == EG_OK)
            transpose(&original, matrix);
        filter_matrix_free(&original);
        TRY(status);
    }
    for (int64_t row = 0; row < matrix->rows; row++)
        matrix->longest_row = MAX(matrix->longest_row, matrix->table[row + 1] - matrix->table[row]);
    return EG_OK;
}

void filter_matrix_free(struct filter_matrix *matrix)
{
    free(matrix->table);
    free(matrix->weights);
}
