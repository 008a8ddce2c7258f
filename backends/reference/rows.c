/* RMS normalisation and rotary embedding in float64, whose range holds the square of any float. */
#include "rows.h"
#include "operands.h"

#include <math.h>

/* a b, but 0 if either is, whatever the other. */
static double weighted(double a, double b)
{
    return a == 0 || b == 0 ? 0 : a * b;
}

static void project_row(const double *x, const double *upstream, double inverse, int64_t length,
                        double *out)
{
    double along = 0;
    for (int64_t i = 0; i < length; i++)
        along += upstream[i] == 0 ? 0 : upstream[i] * (x[i] * inverse);
    along /= (double)length;
    for (int64_t i = 0; i < length; i++)
        out[i] = weighted(upstream[i] - weighted(x[i] * inverse, along), inverse);
}

void reference_rms_norm(const struct command *command)
{
    const struct rms_layout *layout = &command->rms;
    const int64_t length = layout->length;
    const double *other = input_of(command, 1);
    for (int64_t row = 0; row < layout->rows; row++) {
        const double *x = input_of(command, 0) + row * length;
        double *out = (double *)command->out + row * length, squares = 0;
        for (int64_t i = 0; i < length; i++)
            squares += x[i] * x[i];
        const double root = sqrt(squares / (double)length + layout->epsilon);
        const double inverse = root == 0 ? 0 : 1 / root;
        if (layout->is_gradient) {
            project_row(x, other + row * length, inverse, length, out);
            continue;
        }
        const int64_t gains = row * layout->gain_rows / layout->rows * length;
        for (int64_t i = 0; i < length; i++)
            out[i] = x[i] * inverse * (other ? other[gains + i] : 1);
    }
}

/* A gradient's zeros stay zeros. */
static double times(const struct rotary_layout *layout, double x, double factor)
{
    return layout->reverse && x == 0 && !isfinite(factor) ? 0 : x * factor;
}

void reference_rotary(const struct command *command)
{
    const struct rotary_layout *layout = &command->rotary;
    const int64_t pairs = layout->pairs;
    for (int64_t head = 0; head < layout->tokens * layout->heads; head++) {
        const double *x = input_of(command, 0) + head * layout->size;
        const double *cosines = input_of(command, 1) + head / layout->heads * 2 * pairs;
        double *out = (double *)command->out + head * layout->size;
        for (int64_t pair = 0; pair < pairs; pair++) {
            const int64_t a = layout->is_interleaved ? 2 * pair : pair;
            const int64_t b = layout->is_interleaved ? a + 1 : a + pairs;
            const double sine = layout->reverse ? -cosines[pairs + pair] : cosines[pairs + pair];
            out[a] = times(layout, x[a], cosines[pair]) - times(layout, x[b], sine);
            out[b] = times(layout, x[b], cosines[pair]) + times(layout, x[a], sine);
        }
        for (int64_t i = 2 * pairs; i < layout->size; i++)
            out[i] = x[i];
    }
}
