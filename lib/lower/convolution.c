/* A convolution is one command. A filter's gradient may be cut into parts, which a sum then adds.
 */
#include "lower/convolution.h"

#include "lower/lines.h"

static int64_t greatest_common_divisor(int64_t a, int64_t b)
{
    while (b != 0) {
        const int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

static struct convolution_axis axis_for(const struct window_geometry *axis,
                                        enum convolution_result result)
{
    if (result == TO_WINDOWS)
        return (struct convolution_axis){axis->size,     axis->count,  axis->span, axis->stride,
                                         axis->dilation, axis->before, 1,          1};
    if (result == TO_FILTER)
        return (struct convolution_axis){axis->size,   axis->span,   axis->count, axis->dilation,
                                         axis->stride, axis->before, 1,           1};
    return (struct convolution_axis){
        axis->count,
        axis->size,
        axis->span,
        axis->stride,
        axis->dilation,
        axis->before,
        .phases = axis->stride < axis->size ? axis->stride : axis->size,
        .period = axis->stride / greatest_common_divisor(axis->stride, axis->dilation)};
}

static bool is_pointwise(const struct convolution_axis *axis)
{
    return axis->span == 1 && axis->stride == 1 && axis->before == 0 && axis->count == axis->size;
}

static bool sums_all_pixels(const struct convolution_axis *axis)
{
    return axis->count == 1 && axis->dilation == 1 && axis->before == 0 && axis->span == axis->size;
}

/* Makes all the pixels one row where a filter has one tap, which gives the longest runs. */
static void flatten(struct convolution_layout *layout)
{
    const int64_t pixels = layout->images * layout->rows.size * layout->columns.size;
    if (layout->sums_images && sums_all_pixels(&layout->rows) && sums_all_pixels(&layout->columns))
        layout->columns.span = pixels;
    else if (!layout->sums_images && is_pointwise(&layout->rows) && is_pointwise(&layout->columns))
        layout->columns.count = pixels;
    else
        return;
    layout->columns.size = pixels;
    layout->images = layout->rows.size = layout->rows.count = layout->rows.span = 1;
}

/* A small filter has too few elements to keep a device busy, so its parts are short. A large one's
 * parts are long, so that they take little memory. Bits depend on this. */
static int64_t terms_of_part(int64_t filter_size)
{
    enum { ELEMENTS_PER_TERM = 16, LONGEST_PART = 8192 };
    int64_t terms = PRODUCT_BLOCK;
    while (terms < LONGEST_PART && terms * ELEMENTS_PER_TERM < filter_size)
        terms *= 2;
    return terms;
}

static eg_status submit_filter_gradient(struct stream *stream, struct command *command,
                                        int64_t filter_size)
{
    struct convolution_layout *layout = &command->convolution;
    layout->part_terms = terms_of_part(filter_size);
    layout->parts =
        divide_up(layout->images * layout->rows.span * layout->columns.span, layout->part_terms);
    if (layout->parts == 1)
        return submit(stream, command);
    const struct axis_shape lines = {layout->sets, layout->parts, filter_size};
    struct buffer *parts;
    TRY(buffer_acquire(stream, lines.outer * lines.length * lines.inner, &parts));
    void *out = command->out;
    command->out = parts->memory;
    eg_status status = submit(stream, command);
    if (status == EG_OK)
        status = lower_sum_of_lines(stream, lines, operand_at(parts->memory), out);
    buffer_release(stream, parts);
    return status;
}

static void set_steps(struct command *command, const struct finishing *finishing)
{
    command->convolution.swapped = finishing->swapped;
    for (int step = 0; step < FINISH_STEPS; step++) {
        command->convolution.steps[step] = finishing->steps[step];
        command->convolution.constants[step] = finishing->constants[step];
        command->in[CONVOLUTION_OPERANDS + step] = finishing->operands[step];
    }
}

eg_status lower_convolution(struct stream *stream, const struct convolution *convolution,
                            const struct convolution_call *call, void *out)
{
    const struct window_geometry *rows = &convolution->rows, *columns = &convolution->columns;
    const int64_t lines = convolution->images * convolution->groups;
    const int64_t image = lines * rows->size * columns->size * convolution->image_channels;
    const int64_t windows = lines * rows->count * columns->count * convolution->window_channels;
    const int64_t filter = rows->span * columns->span * convolution->groups *
                           convolution->image_channels * convolution->window_channels;
    const bool to_image = call->result == TO_IMAGE, to_filter = call->result == TO_FILTER;

    struct command command;
    command.kind = COMMAND_CONVOLVE;
    command.in[CONVOLUTION_SOURCE] = call->arguments[0];
    command.in[CONVOLUTION_WEIGHTS] = call->arguments[1];
    command.out = out;
    struct convolution_layout *layout = &command.convolution;
    *layout = (struct convolution_layout){
        axis_for(rows, call->result),
        axis_for(columns, call->result),
        convolution->images,
        convolution->groups,
        .group_in = to_image ? convolution->window_channels : convolution->image_channels,
        .group_out = to_image ? convolution->image_channels : convolution->window_channels,
        .sets = call->count / (to_filter  ? filter
                               : to_image ? image
                                          : windows),
        .source_sets = call->argument_counts[0] / (to_image ? windows : image),
        .weight_sets = call->argument_counts[1] / (to_filter ? windows : filter),
        .parts = 1,
        .is_transposed = to_image,
        .sums_images = to_filter};
    layout->panel = call->has_panels ? FILTER_PANEL : layout->groups * layout->group_out;
    set_steps(&command, call->finishing ? call->finishing : &(struct finishing){0});
    if (!to_filter && layout->weight_sets == 1 && layout->source_sets == layout->sets) {
        layout->images *= layout->sets;
        layout->sets = layout->source_sets = 1;
    }
    flatten(layout);
    if (to_filter)
        return submit_filter_gradient(stream, &command, filter);
    layout->part_terms = rows->span * columns->span * layout->group_in;
    return submit(stream, &command);
}
