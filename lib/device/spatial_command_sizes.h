/* The sizes and tasks of pooling and resampling, for the command table. */
#ifndef EG_DEVICE_SPATIAL_COMMAND_SIZES_H
#define EG_DEVICE_SPATIAL_COMMAND_SIZES_H

#include "command_table.h"

static inline int64_t pooled_size(const struct pool_layout *layout, const struct pool_axis *axis)
{
    return layout->op >= POOL_SUM_BACK ? axis->size : axis->count;
}

static inline int64_t pooled_rows(const struct pool_layout *layout)
{
    return layout->images * pooled_size(layout, &layout->planes) *
           pooled_size(layout, &layout->rows);
}

static inline int64_t pool_outputs(const struct command *command)
{
    const struct pool_layout *layout = &command->pool;
    return pooled_rows(layout) * pooled_size(layout, &layout->columns) * layout->channels;
}

/* The count stops growing where any result is worth a thread, so that it cannot overflow. */
static inline int64_t with_terms(int64_t results, int64_t terms)
{
    return results * (terms < 1 ? 1 : terms < 64 ? terms : 64);
}

static inline int64_t pool_terms(const struct command *command)
{
    return with_terms(pool_outputs(command), most_pooled(&command->pool));
}

/* The tasks of a row of `length` runs of `width` elements; see loops/spatial_task.h. */
static inline int64_t spatial_tasks(int64_t length, int64_t width, int tile)
{
    const int64_t elements = (int64_t)tile * SPATIAL_TILES;
    return tile == 1 ? length * divide_up(width, SPATIAL_VECTORS)
                     : divide_up(length, divide_up(elements, width)) * divide_up(width, elements);
}

static inline int64_t pool_tasks(const struct command *command, int tile)
{
    const struct pool_layout *layout = &command->pool;
    return pooled_rows(layout) *
           spatial_tasks(pooled_size(layout, &layout->columns), layout->channels, tile);
}

static inline int64_t resample_outputs(const struct command *command)
{
    return command->resample.outer * command->resample.length * command->resample.inner;
}

static inline int64_t resample_terms(const struct command *command)
{
    return with_terms(resample_outputs(command), command->resample.longest_row);
}

static inline int64_t resample_tasks(const struct command *command, int tile)
{
    const struct resample_layout *layout = &command->resample;
    return layout->outer * spatial_tasks(layout->length, layout->inner, tile);
}

#endif
