/* The arithmetic of patterns and strides. */
#include "lower/pattern.h"

#include <stdlib.h>

struct pattern pattern_of(const eg_shape *whole)
{
    return broadcast_pattern(whole, 0);
}

struct pattern row_pattern(int64_t count, const eg_shape *table)
{
    int64_t entry = 1;
    for (int axis = 1; axis < table->rank; axis++)
        entry *= table->sizes[axis];
    return (struct pattern){.per_index = entry, .rank = 2, .dims = {{count, 0, 1}, {entry, 1, 0}}};
}

struct pattern broadcast_pattern(const eg_shape *whole, dim_set broadcast)
{
    struct pattern pattern;
    pattern.start = pattern.per_index = 0;
    pattern.rank = whole->rank + 1;
    int64_t step = 1;
    for (int dim = whole->rank; dim >= 0; dim--) {
        const bool moves = !(broadcast & dim_bit(dim));
        pattern.dims[dim] = (struct pattern_dim){dim_size(whole, dim), moves ? step : 0, 0};
        step *= moves ? dim_size(whole, dim) : 1;
    }
    return pattern;
}

/* Adds a slower dimension, merged with the last if that can be. Returns false if there is no room.
 */
static bool append_stride(struct strides *strides, int64_t size, int64_t step)
{
    if (size == 1)
        return true;
    if (strides->rank > 0) {
        struct stride *last = &strides->dims[strides->rank - 1];
        if (step == last->size * last->step) {
            last->size *= size;
            return true;
        }
    }
    if (strides->rank == VIEW_DIMS)
        return false;
    strides->dims[strides->rank++] = (struct stride){size, step};
    return true;
}

/* An element's number, written in the sizes of a view's dimensions, has a digit for each. These are
 * the lowest and the highest digits that a pattern reaches. Strides exist only if no digit
 * carries. */
struct digit_ranges {
    int64_t lowest[VIEW_DIMS], highest[VIEW_DIMS];
};

/* Appends the strides of `size` positions that lie `step` elements apart in `base`. Returns false
 * unless they run along one of its dimensions, or through whole dimensions in turn. */
static bool follow(const struct strides *base, int64_t size, int64_t step,
                   struct digit_ranges *ranges, struct strides *result)
{
    for (int64_t dim = 0; size > 1 && step != 0; dim++) {
        if (dim == base->rank)
            return false;
        const struct stride along = base->dims[dim];
        if (step % along.size == 0) {
            step /= along.size;
            continue;
        }
        int64_t count = size;
        if ((size - 1) * llabs(step) >= along.size) {
            count = along.size / llabs(step);
            if (along.size % step != 0 || size % count != 0)
                return false;
        }
        *(step > 0 ? &ranges->highest[dim] : &ranges->lowest[dim]) += (count - 1) * step;
        if (ranges->lowest[dim] < 0 || ranges->highest[dim] >= along.size ||
            !append_stride(result, count, step * along.step))
            return false;
        size /= count;
        step = step > 0 ? 1 : -1;
    }
    return append_stride(result, size, 0);
}

static bool through_several(const struct strides *base, const struct pattern *pattern,
                            struct strides *result)
{
    struct digit_ranges ranges;
    int64_t start = pattern->start;
    for (int64_t dim = 0; dim < base->rank; start /= base->dims[dim++].size) {
        ranges.lowest[dim] = ranges.highest[dim] = start % base->dims[dim].size;
        result->offset += ranges.lowest[dim] * base->dims[dim].step;
    }
    for (int64_t i = pattern->rank; i-- > 0;)
        if (!follow(base, pattern->dims[i].size, pattern->dims[i].whole, &ranges, result))
            return false;
    return true;
}

static bool through_one(int64_t step, const struct pattern *pattern, struct strides *result)
{
    result->offset += pattern->start * step;
    for (int64_t i = pattern->rank; i-- > 0;)
        if (!append_stride(result, pattern->dims[i].size, pattern->dims[i].whole * step))
            return false;
    return true;
}

bool strides_through(const struct strides *base, const struct pattern *pattern,
                     struct strides *result)
{
    result->offset = base ? base->offset : 0;
    result->rank = 0;
    const bool fits = base && base->rank > 1
                          ? through_several(base, pattern, result)
                          : through_one(base ? base->dims[0].step : 1, pattern, result);
    if (result->rank == 0)
        result->dims[result->rank++] = (struct stride){1, 1};
    return fits;
}

bool strides_of_broadcast(const struct strides *base, const eg_shape *whole, dim_set dims,
                          struct strides *result)
{
    if (base) {
        const struct pattern pattern = broadcast_pattern(whole, dims);
        return strides_through(base, &pattern, result);
    }
    result->offset = result->rank = 0;
    int64_t step = 1;
    for (int dim = whole->rank; dim >= 0; dim--) {
        const bool moves = !(dims & dim_bit(dim));
        if (!append_stride(result, dim_size(whole, dim), moves ? step : 0))
            return false;
        step *= moves ? dim_size(whole, dim) : 1;
    }
    return true;
}

bool steps_by_dim(const struct strides *strides, const eg_shape *shape, int64_t *steps)
{
    const struct stride *next = strides->dims;
    struct stride left = {1, 0};
    for (int dim = shape->rank; dim >= 0; dim--) {
        const int64_t size = dim_size(shape, dim);
        if (size > 1 && left.size == 1)
            left = *next++;
        if (size > 1 && left.size % size != 0)
            return false;
        steps[dim] = size > 1 ? left.step : 0;
        left = size > 1 ? (struct stride){left.size / size, left.step * size} : left;
    }
    return true;
}

int64_t count_whole_entries(const struct pattern *pattern)
{
    int64_t elements = 1, indices = 1;
    for (int64_t i = pattern->rank; i-- > 0;) {
        const struct pattern_dim dim = pattern->dims[i];
        if (dim.whole == elements && dim.index == 0 && indices == 1)
            elements *= dim.size;
        else if (dim.whole == 0 && dim.index == indices)
            indices *= dim.size;
        else if (dim.size != 1)
            return -1;
    }
    return elements == pattern->per_index ? indices : -1;
}
