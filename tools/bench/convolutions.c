/* Convolution and pooling of square images, padded as EG_SAME_PADDING, with their gradients. A
 * setup's sizes are the batch, the side, the channels, the window's side, and for a convolution the
 * channels out and the groups. Convolutions have a stride of 1, and pooling one of 2. So has
 * a transposed convolution, which doubles the side. */
#include "problem.h"

#include <string.h>

enum { BATCH, SIDE, CHANNELS, SPAN, CHANNELS_OUT, GROUPS };
enum { POOL_STRIDE = 2, UP_STRIDE = 2, PADDING = -1 };

/* The pixel in a window's cell. Windows and pixels count through the batch. */
static int64_t pixel_at(const int64_t *sizes, int64_t stride, int64_t window, int64_t cell)
{
    int64_t side = sizes[SIDE], count = side / stride, before = (sizes[SPAN] - stride) / 2;
    int64_t down = window / count % count * stride - before + cell / sizes[SPAN];
    int64_t across = window % count * stride - before + cell % sizes[SPAN];
    if (down < 0 || down >= side || across < 0 || across >= side)
        return PADDING;
    return (window / count / count * side + down) * side + across;
}

static void clear_outputs(const struct problem *problem, const struct array *outputs)
{
    for (int i = 0; i < problem->output_count; i++)
        memset(outputs[i].data, 0, outputs[i].count * sizeof(float));
}

static eg_expr build_conv2d(const struct problem *problem, const eg_expr *inputs)
{
    (void)problem;
    return eg_conv2d(inputs[0], inputs[1], NULL, 1, 1, EG_SAME_PADDING);
}

/* Multiplies an input element by one tap of each filter. Returns those taps' share of the input's
 * gradient. */
static float apply_taps(float x, const float *taps, const float *upstream, int64_t count,
                        float *restrict y, float *restrict tap_gradients)
{
    float gradient = 0;
    for (int64_t i = 0; i < count; i++) {
        y[i] += x * taps[i];
        tap_gradients[i] += x * upstream[i];
        gradient += taps[i] * upstream[i];
    }
    return gradient;
}

static eg_shape lay_out_grouped(struct problem *problem, const int64_t *n, int64_t side)
{
    problem_add_input(problem, EG_SHAPE(n[BATCH], n[SIDE], n[SIDE], n[CHANNELS]));
    problem_add_input(problem,
                      EG_SHAPE(n[SPAN], n[SPAN], n[CHANNELS] / n[GROUPS], n[CHANNELS_OUT]));
    problem->usual_size = 2;
    problem->multiply_adds = 3 * (size_t)(n[BATCH] * n[SIDE] * n[SIDE]) * problem->inputs[1].count;
    return EG_SHAPE(n[BATCH], side, side, n[CHANNELS_OUT]);
}

static eg_shape lay_out_conv(struct problem *problem, eg_shape s)
{
    return lay_out_grouped(problem, s.sizes, s.sizes[SIDE]);
}

static eg_shape lay_out_conv_transpose(struct problem *problem, eg_shape s)
{
    return lay_out_grouped(problem, s.sizes, UP_STRIDE * s.sizes[SIDE]);
}

static eg_conv_options options_for(const int64_t *n, int64_t stride)
{
    const int64_t padding = (n[SPAN] - stride) / 2;
    return (eg_conv_options){sizeof(eg_conv_options), .strides = {stride, stride},
                             .padding_before = {padding, padding},
                             .padding_after = {padding, padding}, .groups = n[GROUPS]};
}

static eg_expr build_conv(const struct problem *problem, const eg_expr *inputs)
{
    const eg_conv_options options = options_for(problem->setup.sizes, 1);
    return eg_conv(inputs[0], inputs[1], NULL, &options);
}

static eg_expr build_conv_transpose(const struct problem *problem, const eg_expr *inputs)
{
    const eg_conv_options options = options_for(problem->setup.sizes, UP_STRIDE);
    return eg_conv_transpose(inputs[0], inputs[1], NULL, &options);
}

/* Adds the terms of one cell, which links a pixel of x with one of the result. */
static void apply_cell(const struct problem *problem, const struct array *outputs, int64_t from,
                       int64_t to, int64_t cell)
{
    const int64_t *n = problem->setup.sizes, groups = n[GROUPS];
    const int64_t group_in = n[CHANNELS] / groups, group_out = n[CHANNELS_OUT] / groups;
    const struct array *inputs = problem->inputs;
    for (int64_t channel = 0; channel < n[CHANNELS]; channel++) {
        const int64_t in = from * n[CHANNELS] + channel, first = channel / group_in * group_out;
        const int64_t tap = (cell * group_in + channel % group_in) * n[CHANNELS_OUT] + first;
        const int64_t out = to * n[CHANNELS_OUT] + first;
        outputs[1].data[in] +=
            apply_taps(inputs[0].data[in], inputs[1].data + tap, inputs[2].data + out, group_out,
                       outputs[0].data + out, outputs[2].data + tap);
    }
}

/* A transposed convolution's windows are x's pixels, and lie over the result. */
static void convolve_plainly(const struct problem *problem, const struct array *outputs,
                             bool is_transposed)
{
    const int64_t *n = problem->setup.sizes, stride = is_transposed ? UP_STRIDE : 1;
    const int64_t image[] = {[SIDE] = stride * n[SIDE], [SPAN] = n[SPAN]};
    clear_outputs(problem, outputs);
    for (int64_t window = 0; window < n[BATCH] * n[SIDE] * n[SIDE]; window++) {
        for (int64_t cell = 0; cell < n[SPAN] * n[SPAN]; cell++) {
            const int64_t pixel = pixel_at(image, stride, window, cell);
            if (pixel != PADDING)
                apply_cell(problem, outputs, is_transposed ? window : pixel,
                           is_transposed ? pixel : window, cell);
        }
    }
}

static void plain_conv(const struct problem *problem, const struct array *outputs)
{
    convolve_plainly(problem, outputs, false);
}

static void plain_conv_transpose(const struct problem *problem, const struct array *outputs)
{
    convolve_plainly(problem, outputs, true);
}

static eg_shape lay_out_max_pool2d(struct problem *problem, eg_shape s)
{
    const int64_t *n = s.sizes;
    problem_add_input(problem, EG_SHAPE(n[BATCH], n[SIDE], n[SIDE], n[CHANNELS]));
    problem->constant = (float)n[SPAN]; /* for pytorch_peer.py */
    return EG_SHAPE(n[BATCH], n[SIDE] / POOL_STRIDE, n[SIDE] / POOL_STRIDE, n[CHANNELS]);
}

static eg_expr build_max_pool2d(const struct problem *problem, const eg_expr *inputs)
{
    int64_t span = problem->setup.sizes[SPAN];
    return eg_max_pool2d(inputs[0], span, span, POOL_STRIDE, POOL_STRIDE, EG_SAME_PADDING);
}

static void plain_max_pool2d(const struct problem *problem, const struct array *outputs)
{
    const int64_t *n = problem->setup.sizes;
    const float *x = problem->inputs[0].data;
    clear_outputs(problem, outputs);
    for (int64_t out = 0; out < (int64_t)outputs[0].count; out++) {
        int64_t best = PADDING;
        for (int64_t cell = 0; cell < n[SPAN] * n[SPAN]; cell++) {
            int64_t pixel = pixel_at(n, POOL_STRIDE, out / n[CHANNELS], cell);
            int64_t in = pixel * n[CHANNELS] + out % n[CHANNELS];
            if (pixel != PADDING && (best == PADDING || x[in] > x[best]))
                best = in;
        }
        outputs[0].data[out] = x[best];
        outputs[1].data[best] += problem->inputs[1].data[out];
    }
}

const struct formula convolution_formulas[] = {
    {"conv2d", -1, 1, build_conv2d, plain_conv, .lay_out = lay_out_conv},
    {FORMULA(conv, -1, 1), .lay_out = lay_out_conv},
    {FORMULA(conv_transpose, -1, 1), .lay_out = lay_out_conv_transpose},
    {FORMULA(max_pool2d, -1, 1), .lay_out = lay_out_max_pool2d},
    {0},
};
