/* Sums, scans, maxima and sorts as commands over blocks of lines. A line of several blocks is first
 * reduced to partials, a much shorter line, so the recursion here is a few levels deep at most. */
#include "lower/lines.h"

#include "lower/move.h"

/* NOLINTBEGIN(misc-no-recursion) */

struct axis_shape lines_along(const eg_shape *shape, dim_set dims)
{
    struct axis_shape lines = {1, 1, 1};
    for (int dim = 0; dim <= shape->rank; dim++) {
        int64_t *part = dims & dim_bit(dim) ? &lines.length
                        : dims >> dim       ? &lines.outer
                                            : &lines.inner;
        *part *= dim_size(shape, dim);
    }
    return lines;
}

/* Leaves the rest of the command alone: clearing a map's room would show in tiny graphs. */
static void begin(struct command *command, const eg_device *device, enum command_kind kind,
                  struct axis_shape lines, struct operand in, void *out)
{
    command->kind = kind;
    command->in[0] = in;
    command->in[1] = NO_OPERAND;
    command->out = out;
    command->line = (struct line_layout){
        lines, .block = device->backend->choose_block(device->state, kind, &lines)};
}

static struct axis_shape partials_shape(const struct line_layout *line)
{
    return (struct axis_shape){line->lines.outer, divide_up(line->lines.length, line->block),
                               line->lines.inner};
}

static eg_status acquire_lines(struct stream *stream, struct axis_shape lines,
                               struct buffer **buffer)
{
    return buffer_acquire(stream, lines.outer * lines.length * lines.inner, buffer);
}

/* Reduces each of the command's blocks into `*partials`, which the caller releases. */
static eg_status reduce_blocks(struct stream *stream, enum command_kind kind,
                               struct command command, struct buffer **partials)
{
    TRY(acquire_lines(stream, partials_shape(&command.line), partials));
    command.kind = kind;
    command.out = (*partials)->memory;
    return submit(stream, &command);
}

static eg_status reduce(struct stream *stream, enum command_kind kind, struct axis_shape lines,
                        struct operand in, void *out)
{
    struct command command;
    begin(&command, stream->device, kind, lines, in, out);
    if (stream->has_strips)
        command.line.block = strips_block(&stream->list->plan, &lines, command.line.block);
    if (command.line.block >= lines.length)
        return submit(stream, &command);
    struct buffer *partials = NULL;
    eg_status status = reduce_blocks(stream, kind, command, &partials);
    if (status == EG_OK)
        status =
            reduce(stream, kind, partials_shape(&command.line), operand_at(partials->memory), out);
    buffer_release(stream, partials);
    return status;
}

eg_status lower_sum_of_lines(struct stream *stream, struct axis_shape lines, struct operand in,
                             void *out)
{
    return reduce(stream, COMMAND_SUM, lines, in, out);
}

eg_status lower_max(struct stream *stream, struct axis_shape lines, struct operand in, void *out)
{
    return reduce(stream, COMMAND_MAX, lines, in, out);
}

dim_set innermost_run(const eg_shape *shape, dim_set dims)
{
    dim_set run = 0;
    for (int dim = shape->rank; dim >= 0; dim--) {
        if (dim_size(shape, dim) > 1 && dims & dim_bit(dim))
            run |= dim_bit(dim);
        else if (dim_size(shape, dim) > 1 && run)
            break;
    }
    return run;
}

bool is_sum_of_rows(const eg_shape *shape, dim_set dims, struct axis_shape *rows)
{
    dim_set run = innermost_run(shape, dims);
    *rows = lines_along(shape, run);
    return run && rows->inner == 1 && !innermost_run(shape, dims & ~run);
}

eg_status lower_sum(struct stream *stream, const eg_shape *shape, dim_set dims, struct operand in,
                    void *out)
{
    dim_set run = innermost_run(shape, dims);
    if (!run)
        return lower_primitive(stream, MAP_COPY, in, NO_OPERAND, out, shape_count(shape));
    eg_shape rest = shape_flattened(shape, run);
    if (!innermost_run(&rest, dims))
        return lower_sum_of_lines(stream, lines_along(shape, run), in, out);

    struct buffer *partial;
    TRY(buffer_acquire(stream, shape_count(&rest), &partial));
    eg_status status = lower_sum_of_lines(stream, lines_along(shape, run), in, partial->memory);
    if (status == EG_OK)
        status = lower_sum(stream, &rest, dims, operand_at(partial->memory), out);
    buffer_release(stream, partial);
    return status;
}

static eg_status build_tree(struct stream *stream, struct axis_shape lines, void *sums)
{
    struct command command = {COMMAND_TREE, .out = sums, .line = {lines, .block = 1}};
    /* No block needs the last element, which is the sum of all. */
    for (; 2 * command.line.block < lines.length; command.line.block *= TREE_RADIX)
        TRY(submit(stream, &command));
    return EG_OK;
}

eg_status lower_scan(struct stream *stream, struct axis_shape lines, bool reverse,
                     struct operand in, void *out)
{
    struct command command;
    begin(&command, stream->device, COMMAND_SCAN, lines, in, out);
    command.line.reverse = reverse;
    if (command.line.block >= lines.length)
        return submit(stream, &command);

    struct buffer *tree = NULL;
    eg_status status = reduce_blocks(stream, COMMAND_SUM, command, &tree);
    if (status == EG_OK)
        status = build_tree(stream, partials_shape(&command.line), tree->memory);
    if (status == EG_OK) {
        command.in[1] = operand_at(tree->memory);
        status = submit(stream, &command);
    }
    buffer_release(stream, tree);
    return status;
}

/* The first maximum lies in the first block whose own maximum is greatest. */
eg_status lower_argmax(struct stream *stream, struct axis_shape lines, struct operand in, void *out)
{
    struct command command;
    begin(&command, stream->device, COMMAND_ARGMAX, lines, in, out);
    if (command.line.block >= lines.length)
        return submit(stream, &command);

    struct axis_shape blocks = partials_shape(&command.line);
    struct buffer *maxima = NULL, *winners = NULL;
    eg_status status = reduce_blocks(stream, COMMAND_MAX, command, &maxima);
    if (status == EG_OK)
        status = acquire_lines(stream, blocks, &winners);
    if (status == EG_OK)
        status = lower_argmax(stream, blocks, operand_at(maxima->memory), winners->memory);
    if (status == EG_OK) {
        command.in[1] = operand_at(winners->memory);
        status = submit(stream, &command);
    }
    buffer_release(stream, winners);
    buffer_release(stream, maxima);
    return status;
}

/* NOLINTEND(misc-no-recursion) */

eg_status lower_locate(struct stream *stream, struct axis_shape lines, struct operand in, void *out)
{
    return submit(stream, &(struct command){COMMAND_LOCATE, .in = {in}, .out = out,
                                            .line = {.lines = lines}});
}

/* The passes take turns between two buffers, and start with the one that lets them end in `out`. */
static eg_status merge_sort(struct stream *stream, struct axis_shape lines, struct operand in,
                            void *out)
{
    int passes = 1;
    while (INT64_C(1) << passes < lines.length)
        passes++;
    struct buffer *spare;
    TRY(acquire_lines(stream, lines, &spare));
    struct command command = {COMMAND_MERGE, .in = {in}, .line = {lines, .block = 1}};
    eg_status status = EG_OK;
    for (; passes > 0 && status == EG_OK; passes--, command.line.block *= 2) {
        command.out = passes % 2 ? out : spare->memory;
        status = submit(stream, &command);
        command.in[1] = operand_at(command.out);
    }
    buffer_release(stream, spare);
    return status;
}

/* Where a backend cannot select so many, all of the line is sorted, by many tasks. */
eg_status lower_top(struct stream *stream, struct axis_shape lines, int64_t k, struct operand in,
                    void *out)
{
    const eg_device *device = stream->device;
    const int64_t count = lines.outer * lines.length * lines.inner;
    const int64_t block = device->backend->choose_block(device->state, COMMAND_TOP, &lines);
    const bool selects =
        (lines.length <= block || k <= block / 2) &&
        (size_t)count <= device->traits.max_buffer_bytes / sizeof(int32_t) / TOP_SCRATCH;
    if (!selects && k == lines.length)
        return merge_sort(stream, lines, in, out);

    struct buffer *scratch;
    TRY(buffer_acquire(stream, selects ? count * TOP_SCRATCH : count, &scratch));
    const struct operand spare = operand_at(scratch->memory);
    const struct pattern starts = {
        .rank = 2, .dims = {{lines.outer, lines.length * lines.inner, 0}, {k * lines.inner, 1, 0}}};
    eg_status status = selects ? submit(stream, &(struct command){COMMAND_TOP, .in = {in, spare},
                                                                  .out = out, .top = {lines, k}})
                               : merge_sort(stream, lines, in, scratch->memory);
    if (status == EG_OK && !selects)
        status = lower_gather(stream, &starts, spare, NO_OPERAND, out);
    buffer_release(stream, scratch);
    return status;
}
