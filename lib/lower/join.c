/* Collects the parts of a join into commands. */
#include "lower/join.h"

void join_begin(struct joiner *joiner, struct stream *stream, void *out, int64_t rows,
                int64_t row_length, bool adds)
{
    struct join_layout *layout = &joiner->command.join;
    joiner->stream = stream;
    joiner->waiting = 0;
    joiner->command.kind = COMMAND_JOIN;
    joiner->command.out = out;
    layout->rows = rows;
    layout->row_length = row_length;
    layout->first_column = layout->width = 0;
    layout->adds = adds;
    layout->zero = 0;
}

eg_status join_flush(struct joiner *joiner)
{
    struct join_layout *layout = &joiner->command.join;
    if (joiner->waiting == 0)
        return EG_OK;
    const int64_t width = layout->width;
    for (int unused = joiner->waiting; unused < COMMAND_INPUTS; unused++) {
        joiner->command.in[unused] = NO_OPERAND;
        layout->parts[unused] = (struct join_part){width, width, 0};
    }
    TRY(submit(joiner->stream, &joiner->command));
    layout->first_column += width;
    layout->width = 0;
    joiner->waiting = 0;
    return EG_OK;
}

static eg_status scatter_part(struct joiner *joiner, struct joined_part part)
{
    struct join_layout *layout = &joiner->command.join;
    TRY(join_flush(joiner));
    const struct pattern pattern = {
        layout->first_column, .rank = 2,
        .dims = {{layout->rows, layout->row_length, 0}, {part.width, 1, 0}}};
    layout->first_column += part.width;
    return lower_strided_scatter(joiner->stream, &pattern, part.in, (const int64_t[]){part.step, 1},
                                 joiner->command.out, layout->rows * layout->row_length);
}

eg_status join_append(struct joiner *joiner, struct joined_part part)
{
    struct join_layout *layout = &joiner->command.join;
    if (part.width == 0)
        return EG_OK;
    if (!layout->adds && layout->rows > 1 && part.in.memory &&
        !is_worth_joining(joiner->stream, part.width))
        return scatter_part(joiner, part);
    const int number = joiner->waiting++;
    joiner->command.in[number] = part.in;
    layout->parts[number] =
        (struct join_part){layout->width, layout->width + part.width, part.step};
    layout->width += part.width;
    return joiner->waiting == COMMAND_INPUTS ? join_flush(joiner) : EG_OK;
}

bool step_between_rows(const struct strides *strides, int64_t width, int64_t *step)
{
    *step = width;
    if (is_contiguous(strides))
        return true;
    *step = strides->dims[strides->rank - 1].step;
    return width == 1
               ? strides->rank == 1
               : strides->rank == 2 && strides->dims[0].size == width && strides->dims[0].step == 1;
}
