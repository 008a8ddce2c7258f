/* The oracle's POOL and RESAMPLE: a term at a time, with nothing from backends/loops. Even the
 * transposes go window by window. */
#include "spatial.h"
#include "operands.h"

#include <math.h>
#include <string.h>

enum { AXES = 3 };

/* The pixels of a window along one axis: from `first`, short of `end`. */
struct reach {
    int64_t first, end, step, size;
};

static struct reach reach_of(const struct pool_axis *axis, int64_t window)
{
    const int64_t start = window * axis->stride - axis->before;
    const int64_t end = start + (int64_t)axis->span * axis->dilation;
    const int64_t skipped = start < 0 ? divide_up(-start, axis->dilation) : 0;
    return (struct reach){start + skipped * axis->dilation, end < axis->size ? end : axis->size,
                          axis->dilation, axis->size};
}

/* One channel of one window. */
struct pooling {
    const struct command *command;
    int64_t window, image; /* the offsets of the window's element, and of pixel 0's */
    int64_t winner;
    double value;
};

static void meet_pixel(struct pooling *pooling, int64_t pixel)
{
    const struct command *command = pooling->command;
    const int op = command->pool.op;
    const double *in = input_of(command, 0), *winners = input_of(command, 1);
    const int64_t at = pooling->image + pixel * command->pool.channels;
    if (winners && winners[pooling->window] != (double)pixel)
        return;
    if (op >= POOL_SUM_BACK) {
        ((double *)command->out)[at] += in[pooling->window];
    } else if (op >= POOL_SUM) {
        pooling->value += in[at];
    } else if (pooling->winner < 0 || in[at] > pooling->value ||
               (isnan(in[at]) && !isnan(pooling->value))) {
        pooling->value = in[at];
        pooling->winner = pixel;
    }
}

static void walk_window(struct pooling *pooling, const struct reach *reach)
{
    for (int64_t z = reach[0].first; z < reach[0].end; z += reach[0].step)
        for (int64_t y = reach[1].first; y < reach[1].end; y += reach[1].step)
            for (int64_t x = reach[2].first; x < reach[2].end; x += reach[2].step)
                meet_pixel(pooling, (z * reach[1].size + y) * reach[2].size + x);
}

void reference_pool(const struct command *command)
{
    const struct pool_layout *layout = &command->pool;
    const struct pool_axis *axes[AXES] = {&layout->planes, &layout->rows, &layout->columns};
    int64_t of_image = layout->channels, results = layout->images * layout->channels;
    for (int axis = 0; axis < AXES; axis++) {
        of_image *= axes[axis]->size;
        results *= axes[axis]->count;
    }
    double *out = command->out;
    if (layout->op >= POOL_SUM_BACK)
        memset(out, 0, (size_t)(layout->images * of_image) * sizeof *out);
    for (int64_t i = 0; i < results; i++) {
        struct reach reach[AXES];
        int64_t rest = i / layout->channels;
        for (int axis = AXES - 1; axis >= 0; axis--) {
            reach[axis] = reach_of(axes[axis], rest % axes[axis]->count);
            rest /= axes[axis]->count;
        }
        struct pooling pooling = {command, i, rest * of_image + i % layout->channels, -1,
                                  layout->op == POOL_MAX ? -INFINITY : 0};
        walk_window(&pooling, reach);
        if (layout->op < POOL_SUM_BACK)
            out[i] = layout->op == POOL_WINNERS ? (double)pooling.winner : pooling.value + 0.0;
    }
}

void reference_resample(const struct command *command)
{
    const struct resample_layout *layout = &command->resample;
    const double *in = input_of(command, 0), *starts = input_of(command, 1);
    const double *columns = starts + layout->length + 1, *weights = input_of(command, 2);
    double *out = command->out;
    for (int64_t i = 0; i < layout->outer * layout->length * layout->inner; i++) {
        const int64_t row = i / layout->inner % layout->length;
        const int64_t first = i / layout->inner / layout->length * layout->source_length;
        out[i] = 0;
        for (int64_t entry = (int64_t)starts[row]; entry < (int64_t)starts[row + 1]; entry++)
            out[i] += weights[entry] *
                      in[(first + (int64_t)columns[entry]) * layout->inner + i % layout->inner];
    }
}
