/* The oracle's UNFOLD and FOLD: a cell at a time, with nothing from backends/loops. */
#include "windows.h"
#include "operands.h"

#include <string.h>

enum { PADDING = -1 };

static int64_t position_of(const struct window_axis *axis, int64_t window, int64_t cell)
{
    const int64_t position = window * axis->stride - axis->before + cell;
    return position < 0 || position >= axis->size ? PADDING : position;
}

static int64_t pixel_of(const struct window_layout *layout, int64_t cell)
{
    const struct window_axis *rows = &layout->rows, *columns = &layout->columns;
    const int64_t window = cell / columns->span / rows->span, row = window / columns->count;
    const int64_t down = position_of(rows, row % rows->count, cell / columns->span % rows->span);
    const int64_t across = position_of(columns, window % columns->count, cell % columns->span);
    if (down == PADDING || across == PADDING)
        return PADDING;
    return (row / rows->count * rows->size + down) * columns->size + across;
}

void reference_windows(const struct command *command)
{
    const struct window_layout *layout = &command->windows;
    const int64_t channels = layout->channels;
    const double *in = input_of(command, 0);
    double *out = command->out;
    if (command->kind == COMMAND_FOLD)
        memset(out, 0, (size_t)count_folded(layout) * sizeof *out);
    for (int64_t i = 0; i < count_unfolded(layout); i++) {
        const int64_t pixel = pixel_of(layout, i / channels);
        if (command->kind == COMMAND_UNFOLD)
            out[i] = pixel == PADDING ? 0 : in[pixel * channels + i % channels];
        else if (pixel != PADDING)
            out[pixel * channels + i % channels] += in[i];
    }
}
