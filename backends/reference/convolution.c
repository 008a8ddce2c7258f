/* The oracle's CONVOLVE: a term at a time, with nothing from backends/loops. */
#include "convolution.h"

#include "operands.h"
#include "total.h"

enum { OUTSIDE = -1 };

static int64_t place_read(const struct convolution_axis *axis, bool is_transposed, int64_t position,
                          int64_t term)
{
    int64_t place =
        position * (is_transposed ? 0 : axis->stride) + term * axis->dilation - axis->before;
    if (is_transposed) {
        if ((position - place) % axis->stride != 0)
            return OUTSIDE;
        place = (position - place) / axis->stride;
    }
    return place >= 0 && place < axis->size ? place : OUTSIDE;
}

static int64_t next_digit(int64_t *number, int64_t radix)
{
    const int64_t digit = *number % radix;
    *number /= radix;
    return digit;
}

static double sum_for(const struct command *command, int64_t element)
{
    const struct convolution_layout *layout = &command->convolution;
    const struct convolution_axis *rows = &layout->rows, *columns = &layout->columns;
    const int64_t in = layout->groups * layout->group_in, out = layout->groups * layout->group_out;
    const bool sums_images = layout->sums_images;
    const int64_t channel = next_digit(&element, out);
    const int64_t own_channel = next_digit(&element, sums_images ? layout->group_in : 1);
    const int64_t column = next_digit(&element, columns->count);
    const int64_t row = next_digit(&element, rows->count);
    const int64_t own_image = next_digit(&element, sums_images ? 1 : layout->images);
    const int64_t part = next_digit(&element, layout->parts), set = element;

    const int64_t channels = sums_images ? 1 : layout->group_in;
    const int64_t taps = (sums_images ? layout->images : 1) * rows->span * columns->span;
    const double *source =
        input_of(command, CONVOLUTION_SOURCE) +
        set % layout->source_sets * layout->images * rows->size * columns->size * in +
        channel / layout->group_out * layout->group_in + own_channel;
    const double *weights =
        input_of(command, CONVOLUTION_WEIGHTS) + set % layout->weight_sets * taps * channels * out +
        channel / layout->panel * layout->panel * taps * channels + channel % layout->panel;
    struct total total = {0, 0};
    double sum = 0;
    const int64_t first = part * layout->part_terms;
    for (int64_t tap = first; tap < taps && tap < first + layout->part_terms; tap++) {
        int64_t image = tap;
        const int64_t across =
            place_read(columns, layout->is_transposed, column, next_digit(&image, columns->span));
        const int64_t down =
            place_read(rows, layout->is_transposed, row, next_digit(&image, rows->span));
        if (down == OUTSIDE || across == OUTSIDE)
            continue;
        const double *pixel =
            source + (((own_image + image) * rows->size + down) * columns->size + across) * in;
        for (int64_t i = 0; i < channels; i++)
            sum = add_to(&total, pixel[i] * weights[(tap * channels + i) * layout->panel]);
    }
    return sum;
}

void reference_convolve(const struct command *command)
{
    double *out = command->out;
    const int64_t count = command_types[COMMAND_CONVOLVE].outputs(command);
    for (int64_t element = 0; element < count; element++)
        out[element] = sum_for(command, element);
}
