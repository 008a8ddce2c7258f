/* Lowering conversions, and copies and lookups that widen. */
#include "lower/stored.h"

_Static_assert(ROWS_OF_FLOAT32 == (int)EG_FLOAT32 && ROWS_OF_BFLOAT16 == (int)EG_BFLOAT16 &&
                   ROWS_OF_FLOAT16 == (int)EG_FLOAT16 && ROWS_OF_Q8 == (int)EG_Q8 &&
                   ROWS_OF_Q4 == (int)EG_Q4 && Q_BLOCK == (int)SCALED_ELEMENTS,
               "kernels cannot include the library's headers");

struct row_format row_format_of(eg_type type, int64_t length)
{
    return (struct row_format){type, length, (int64_t)row_bytes(type, length),
                               (int64_t)scale_bytes(type, length)};
}

static void begin_conversion(struct command *command, enum command_kind kind,
                             const struct storage *storage, int64_t first, int64_t rows)
{
    command->kind = kind;
    command->in[1] = NO_OPERAND;
    command->conversion = (struct conversion_layout){row_format_of(storage->type, storage->length),
                                                     rows, first, storage->rows, 1};
}

eg_status lower_narrow(struct stream *stream, struct operand in, int64_t rows,
                       const struct buffer *to, int64_t first)
{
    struct command command;
    begin_conversion(&command, COMMAND_NARROW, &to->storage, first, rows);
    command.in[0] = in;
    command.out = to->memory;
    return rows > 0 ? submit(stream, &command) : EG_OK;
}

eg_status lower_widen(struct stream *stream, const struct buffer *from, int64_t first, int64_t rows,
                      void *out)
{
    struct command command;
    begin_conversion(&command, COMMAND_WIDEN, &from->storage, first, rows);
    command.in[0] = operand_at(from->memory);
    command.out = out;
    return rows > 0 ? submit(stream, &command) : EG_OK;
}

eg_status acquire_stored(struct stream *stream, const struct storage *storage,
                         struct buffer **buffer)
{
    /* A buffer that waiting strips still read cannot become shared. */
    TRY(stream_finish(stream));
    TRY(buffer_acquire(stream, storage_count(storage), buffer));
    buffer_set_storage(*buffer, storage);
    return EG_OK;
}

static struct strides strides_of(const struct view *view)
{
    const struct storage *storage = &view->buffer->storage;
    return view->strides ? *view->strides
                         : (struct strides){0, 1, {{storage->rows * storage->length, 1}}};
}

static eg_status widen_span(struct stream *stream, const struct view *view, struct widened *copy)
{
    const int64_t length = view->buffer->storage.length;
    copy->view = (struct view){NULL, &copy->strides, view->type, .is_part = true};
    copy->strides = strides_of(view);
    int64_t lowest = copy->strides.offset, highest = lowest;
    for (int64_t dim = 0; dim < copy->strides.rank; dim++) {
        const int64_t reach = (copy->strides.dims[dim].size - 1) * copy->strides.dims[dim].step;
        *(reach < 0 ? &lowest : &highest) += reach;
    }
    const int64_t first = lowest / length, rows = highest / length + 1 - first;
    copy->strides.offset -= first * length;
    TRY(buffer_acquire(stream, rows * length, &copy->view.buffer));
    return lower_widen(stream, view->buffer, first, rows, copy->view.buffer->memory);
}

eg_status widen_if_narrow(struct stream *stream, struct view *view, struct widened *copy)
{
    copy->view.buffer = NULL;
    if (!buffer_is_narrow(view->buffer))
        return EG_OK;
    TRY(widen_span(stream, view, copy));
    *view = copy->view;
    return EG_OK;
}

eg_status lower_widened_copy(struct stream *stream, const struct view *view, void *out,
                             int64_t count)
{
    if (!buffer_is_narrow(view->buffer))
        return lower_copy(stream, view, out, count);
    const int64_t length = view->buffer->storage.length, offset = view_operand(view).offset;
    if (is_contiguous(view->strides) && offset % length == 0 && count % length == 0)
        return lower_widen(stream, view->buffer, offset / length, count / length, out);
    struct widened copy;
    eg_status status = widen_span(stream, view, &copy);
    if (status == EG_OK)
        status = lower_copy(stream, &copy.view, out, count);
    buffer_release(stream, copy.view.buffer);
    return status;
}

eg_status lower_widened_gather(struct stream *stream, const struct pattern *pattern,
                               const struct view *whole, struct operand indices, void *part)
{
    if (!buffer_is_narrow(whole->buffer))
        return lower_gather(stream, pattern, view_operand(whole), indices, part);
    const struct storage *storage = &whole->buffer->storage;
    const int64_t start = view_operand(whole).offset + pattern->start;
    const int64_t entries = indices.memory ? count_whole_entries(pattern) : 0;
    if (entries > 0 && pattern->per_index % storage->length == 0 && start % storage->length == 0) {
        const int64_t rows_per_index = pattern->per_index / storage->length;
        struct command command;
        begin_conversion(&command, COMMAND_WIDEN, storage, start / storage->length,
                         entries * rows_per_index);
        command.conversion.rows_per_index = rows_per_index;
        command.in[0] = operand_at(whole->buffer->memory);
        command.in[1] = indices;
        command.out = part;
        return submit(stream, &command);
    }
    struct widened copy;
    eg_status status = widen_span(stream, whole, &copy);
    if (status == EG_OK)
        status = lower_gather(stream, pattern, view_operand(&copy.view), indices, part);
    buffer_release(stream, copy.view.buffer);
    return status;
}
