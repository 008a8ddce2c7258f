/* Fourier transforms. A short one is a product with a table. A longer one is cut into short ones
 * by Cooley and Tukey's rule, or where its length has no small factor, turned into a convolution by
 * Bluestein's. So the time grows as n log n.
 *
 * Signals here are {rows, length, parts}, with a real part and perhaps an imaginary one. */
#include "base/integer.h"
#include "onnx/positions.h"
#include "onnx/series.h"

enum { LONGEST_PRODUCT = 512, LARGEST_RADIX = 64, LONGEST_TRANSFORM = 1 << 24 };

/* A transform without scaling, of which the first `bins` frequencies and `parts` are wanted. */
struct transform {
    int sign; /* of the exponent */
    int64_t length, bins, parts;
};

static struct transform whole_transform(int sign, int64_t length)
{
    return (struct transform){sign, length, length, 2};
}

static eg_expr transformed(struct call *call, eg_expr x, struct transform transform);

/* x, cut or padded with zeros to this length. */
static eg_expr fitted(eg_expr x, int axis, int64_t length)
{
    const eg_shape shape = eg_shape_of(x);
    if (shape.rank < 0 || length == shape.sizes[axis])
        return x;
    if (length < shape.sizes[axis])
        return range_along(x, axis, 0, length);
    return joined(x, filled_like(x, resized(shape, axis, length - shape.sizes[axis]), 0), axis);
}

static eg_expr by_product(struct call *call, eg_expr x, struct transform transform)
{
    const eg_shape shape = eg_shape_of(x);
    const int64_t n = transform.length, parts = shape.sizes[2];
    const int64_t width = transform.bins * transform.parts;
    struct turn *turns = scratch(call, n, sizeof *turns);
    float *table = scratch(call, n * parts * width, sizeof *table);
    if (has_failed(call))
        return x;
    for (int64_t i = 0; i < n; i++)
        turns[i] = turn_of(i, n);
    for (int64_t row = 0; row < n * parts; row++) {
        const int64_t time = row / parts;
        const bool is_imaginary = row % parts;
        for (int64_t bin = 0, at = 0; bin < transform.bins; bin++) {
            const float c = (float)turns[at].cosine, s = (float)(transform.sign * turns[at].sine);
            float *entry = table + row * width + bin * transform.parts;
            entry[0] = is_imaginary ? -s : c;
            if (transform.parts == 2)
                entry[1] = is_imaginary ? c : s;
            at += at + time < n ? time : time - n;
        }
    }
    eg_expr y = eg_matmul(reshape_item(x, EG_SHAPE(shape.sizes[0], n * parts)),
                          eg_input(call->graph, EG_SHAPE(n * parts, width), table));
    return reshape_item(y, EG_SHAPE(shape.sizes[0], transform.bins, transform.parts));
}

/* The product of complex numbers, whose parts lie along the last axis. */
static eg_expr complex_product(eg_expr a, eg_expr b)
{
    eg_expr a_real = range_along(a, -1, 0, 1), a_imaginary = range_along(a, -1, 1, 2);
    eg_expr b_real = range_along(b, -1, 0, 1), b_imaginary = range_along(b, -1, 1, 2);
    return joined(eg_sub(eg_mul(a_real, b_real), eg_mul(a_imaginary, b_imaginary)),
                  eg_add(eg_mul(a_real, b_imaginary), eg_mul(a_imaginary, b_real)), -1);
}

static void set_turn(float *entry, int sign, int64_t part, int64_t whole)
{
    const struct turn turn = turn_of(part, whole);
    entry[0] = (float)turn.cosine;
    entry[1] = (float)(sign * turn.sine);
}

/* Reads each row as a matrix of these sizes, and transposes it. */
static eg_expr exchanged(eg_expr x, int64_t rows, int64_t height, int64_t width)
{
    const int64_t parts = eg_shape_of(x).sizes[2];
    x = eg_transpose(reshape_item(x, EG_SHAPE(rows, height, width, parts)), EG_AXES(0, 2, 1, 3));
    return reshape_item(x, EG_SHAPE(rows * width, height, parts));
}

/* NOLINTBEGIN(misc-no-recursion): each level divides the length, but for one that makes it a power
 * of two */

static eg_expr by_factors(struct call *call, eg_expr x, int sign, int64_t n, int64_t radix)
{
    const int64_t rows = eg_shape_of(x).sizes[0], rest = n / radix;
    float *twiddles = scratch(call, 2 * n, sizeof *twiddles);
    if (!twiddles)
        return x;
    for (int64_t i = 0; i < n; i++)
        set_turn(twiddles + 2 * i, sign, i / radix * (i % radix), n);
    x = transformed(call, exchanged(x, rows, radix, rest), whole_transform(sign, radix));
    x = complex_product(reshape_item(x, EG_SHAPE(rows, n, 2)),
                        eg_input(call->graph, EG_SHAPE(n, 2), twiddles));
    x = transformed(call, exchanged(x, rows, rest, radix), whole_transform(sign, rest));
    return reshape_item(exchanged(x, rows, radix, rest), EG_SHAPE(rows, n, 2));
}

static eg_expr by_convolution(struct call *call, eg_expr x, int sign, int64_t n)
{
    int64_t padded = 1;
    while (padded < 2 * n - 1)
        padded *= 2;
    float *chirp = scratch(call, 2 * (n + padded), sizeof *chirp);
    if (!chirp)
        return x;
    float *filter = chirp + 2 * n;
    for (int64_t i = 0; i < n; i++) {
        set_turn(chirp + 2 * i, sign, i * i % (2 * n), 2 * n);
        const int64_t mirror = (padded - i) % padded;
        filter[2 * i] = filter[2 * mirror] = chirp[2 * i];
        filter[2 * i + 1] = filter[2 * mirror + 1] = -chirp[2 * i + 1];
    }
    const struct transform forward = whole_transform(-1, padded);
    eg_expr turns = eg_input(call->graph, EG_SHAPE(n, 2), chirp);
    eg_expr response =
        transformed(call, eg_input(call->graph, EG_SHAPE(1, padded, 2), filter), forward);
    x = transformed(call, fitted(complex_product(fitted(x, 2, 2), turns), 1, padded), forward);
    x = complex_product(x, eg_div_const(response, (float)padded));
    return complex_product(fitted(transformed(call, x, whole_transform(1, padded)), 1, n), turns);
}

static eg_expr transformed(struct call *call, eg_expr x, struct transform transform)
{
    const int64_t n = transform.length;
    if (has_failed(call) || eg_expr_status(x) != EG_OK)
        return x;
    if (n <= LONGEST_PRODUCT)
        return by_product(call, x, transform);
    int64_t radix = LARGEST_RADIX;
    while (radix * radix > n || n % radix != 0)
        radix--;
    x = radix > 1 ? by_factors(call, x, transform.sign, n, radix)
                  : by_convolution(call, x, transform.sign, n);
    return fitted(fitted(x, 1, transform.bins), 2, transform.parts);
}

/* NOLINTEND(misc-no-recursion) */

/* The whole spectrum of a real signal of this length, from its first half. */
static eg_expr mirrored(struct call *call, eg_expr half, int64_t length)
{
    half = fitted(half, 1, length / 2 + 1);
    eg_expr conjugate = eg_input(call->graph, EG_SHAPE(2), (const float[]){1, -1});
    return joined(half, eg_mul(eg_slice(half, 1, (length - 1) / 2, 0, -1), conjugate), 1);
}

static void require_signal(struct call *call, eg_shape shape, int64_t length)
{
    if (shape.rank < 2 || shape.sizes[shape.rank - 1] < 1 || shape.sizes[shape.rank - 1] > 2)
        (void)refuse(call, "a signal of shape %s does not end in a real or a complex number",
                     eg_shape_text(shape).chars);
    if (length < 1 || length > LONGEST_TRANSFORM)
        (void)refuse(call, "a transform's length is %" PRId64 ", but must be from 1 to %d", length,
                     LONGEST_TRANSFORM);
}

static eg_expr dft(struct call *call)
{
    const eg_shape shape = input_shape(call, 0);
    const int last = shape.rank - 1;
    const int64_t named =
        call->opset < 20 ? integer_attribute(call, "axis", 1) : integer_input(call, 2, -2);
    const int axis = checked_axis(call, named, shape.rank);
    if (has_failed(call) || axis == last)
        return refuse(call, "the last axis holds the parts of a number, and cannot be transformed");
    const bool is_inverse = integer_attribute(call, "inverse", 0);
    const bool is_onesided = integer_attribute(call, "onesided", 0);
    const int64_t given = shape.sizes[axis], parts = shape.sizes[last];
    const int64_t length =
        integer_input(call, 1, is_inverse && is_onesided ? 2 * given - 2 : given);
    require_signal(call, shape, length);
    if (is_onesided && parts != 1 + is_inverse)
        (void)refuse(call,
                     "a one-sided transform goes from a real signal to a complex one, or back");
    if (has_failed(call))
        return (eg_expr){0};

    eg_axes order = plain_order(shape.rank);
    for (int i = axis; i < last; i++)
        order.list[i] = i + 1 < last ? i + 1 : axis;
    const int64_t rows = size_between(shape, 0, axis) * size_between(shape, axis + 1, last);
    eg_expr x = reshape_item(input_in_order(call, 0, order), EG_SHAPE(rows, given, parts));
    x = is_inverse && is_onesided ? mirrored(call, x, length) : fitted(x, 1, length);
    const struct transform transform = {is_inverse ? 1 : -1, length,
                                        is_onesided && !is_inverse ? length / 2 + 1 : length,
                                        is_onesided && is_inverse ? 1 : 2};
    x = transformed(call, x, transform);
    eg_shape stored = spliced(call, spliced(call, shape, axis, axis + 1, EG_SCALAR), last - 1, last,
                              EG_SHAPE(transform.bins, transform.parts));
    return from_order(call, reshape_item(is_inverse ? eg_div_const(x, (float)length) : x, stored),
                      order);
}

/* The frames of signals {batch, samples, parts}. They are looked up in pieces that are as long as
 * the hop and the length allow. */
static eg_expr frames_of(struct call *call, eg_expr x, int64_t frames, int64_t hop, int64_t length)
{
    const eg_shape shape = eg_shape_of(x);
    const int64_t piece = gcd(hop, length), pieces = ((frames - 1) * hop + length) / piece;
    if (pieces > INT32_MAX)
        return refuse(call, "the signal is too long");
    x = reshape_item(range_along(x, 1, 0, pieces * piece),
                     EG_SHAPE(shape.sizes[0], pieces, piece * shape.sizes[2]));
    eg_expr starts = counting(call, frames, 1);
    const int64_t pieces_per_hop = hop / piece;
    starts = eg_mul(starts, scalar_like(starts, (double)pieces_per_hop));
    return reshape_item(eg_take(x, 1, eg_add(starts, counting(call, length / piece, 0))),
                        EG_SHAPE(shape.sizes[0], frames, length, shape.sizes[2]));
}

/* PyTorch exports a real signal without its last axis, which ONNX Runtime accepts. */
static eg_expr stft(struct call *call)
{
    const eg_shape given = input_shape(call, 0);
    const eg_shape shape = given.rank == 2 ? spliced(call, given, 2, 2, EG_SHAPE(1)) : given;
    const eg_shape window = has_input(call, 2) ? input_shape(call, 2) : EG_SHAPE(shape.sizes[1]);
    if (shape.rank != 3 || window.rank != 1)
        return refuse(call, "the signal must have two or three axes, and the window one");
    const int64_t hop = integer_input(call, 1, 0), length = integer_input(call, 3, window.sizes[0]);
    require_signal(call, shape, length);
    if (hop < 1 || length > shape.sizes[1] || (has_input(call, 2) && length != window.sizes[0]))
        (void)refuse(call, "frame_step must be positive, and a frame as long as the window and no "
                           "longer than the signal");
    if (has_failed(call))
        return (eg_expr){0};

    const int64_t frames = (shape.sizes[1] - length) / hop + 1;
    const bool is_onesided = integer_attribute(call, "onesided", 1);
    const struct transform transform = {-1, length, is_onesided ? length / 2 + 1 : length, 2};
    const eg_shape result = EG_SHAPE(shape.sizes[0], frames, transform.bins, 2);
    if (shape.sizes[0] == 0)
        return eg_constant(call->graph, result, 0);
    eg_expr x = frames_of(call, reshape_item(input(call, 0), shape), frames,
                          frames > 1 ? hop : length, length);
    if (has_input(call, 2))
        x = eg_mul(x, with_new_axis(call, input(call, 2), 1));
    x = reshape_item(x, EG_SHAPE(shape.sizes[0] * frames, length, shape.sizes[2]));
    return reshape_item(transformed(call, x, transform), result);
}

const struct importer fourier_importers[] = {
    {"DFT", 17, dft, .attributes = "axis inverse onesided"},
    {"STFT", 17, stft, "onesided", .fixed_inputs = INPUT(2)},
    {0},
};
