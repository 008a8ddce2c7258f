/* The tables of signal processing: windows, and the filters of the mel scale. */
#include "onnx/positions.h"
#include "onnx/series.h"

#include <math.h>

enum window { HANN, HAMMING, BLACKMAN };
enum { LARGEST_TABLE = 1 << 24 };

static eg_expr table_of(struct call *call, eg_shape shape, const float *values)
{
    const eg_type type = type_attribute(call, "output_datatype", EG_FLOAT32);
    eg_expr table = eg_input(call->graph, shape, values);
    if (eg_type_is_integer(type))
        return eg_cast(table, type);
    call->float_type = type;
    return table;
}

static eg_expr window(struct call *call)
{
    double terms[][3] = {[HANN] = {0.5, 0.5, 0},
                         [HAMMING] = {25.0 / 46, 21.0 / 46, 0},
                         [BLACKMAN] = {0.42, 0.5, 0.08}};
    double *own = terms[call->importer->variant];
    if (call->importer->variant == HAMMING && call->opset >= 29) {
        own[0] = float_attribute(call, "alpha", 0.54F);
        own[1] = float_attribute(call, "beta", 0.46F);
    }
    const int64_t size = integer_input(call, 0, -1);
    if (size < 0 || size > LARGEST_TABLE)
        return refuse(call, "the size is %" PRId64 ", but must be from 0 to %d", size,
                      LARGEST_TABLE);
    const int64_t period = size - (size > 1 && !integer_attribute(call, "periodic", 1));
    float *values = scratch(call, size, sizeof *values);
    for (int64_t i = 0; values && i < size; i++)
        values[i] = (float)(own[0] - own[1] * turn_of(i % period, period).cosine +
                            own[2] * turn_of(2 * i % period, period).cosine);
    return table_of(call, EG_SHAPE(size), values);
}

/* The triangles' corners are evenly spaced in log(1 + hertz / 700), and rounded down to bins. */
static eg_expr mel_weight_matrix(struct call *call)
{
    const int64_t bands = integer_input(call, 0, -1), length = integer_input(call, 1, -1);
    const int64_t rate = integer_input(call, 2, 0), bins = length / 2 + 1;
    const double lowest = float_input(call, 3, NAN), highest = float_input(call, 4, NAN);
    if (bands < 0 || length < 0 || bands > LARGEST_TABLE / bins)
        return refuse(call, "the sizes must not be negative, nor the matrix over %d elements",
                      LARGEST_TABLE);
    if (rate < 1 || !(lowest >= 0 && lowest <= highest && highest <= (double)rate))
        return refuse(call, "the edges must be in order, from 0 to the sample rate");
    float *weights = scratch(call, bins * bands, sizeof *weights);
    int64_t *corners = scratch(call, bands + 2, sizeof *corners);
    if (has_failed(call))
        return (eg_expr){0};

    const double start = series_log1p(lowest / 700);
    const double step = (series_log1p(highest / 700) - start) / (double)(bands + 2);
    for (int64_t i = 0; bands > 0 && i < bands + 2; i++) {
        const double hertz = i == 0 ? lowest : 700 * series_expm1(start + (double)i * step);
        corners[i] = (int64_t)((double)(length + 1) * hertz / (double)rate);
    }
    for (int64_t band = 0; band < bands; band++) {
        const int64_t low = corners[band], peak = corners[band + 1], high = corners[band + 2];
        if (peak >= bins || high > bins)
            return refuse(call, "band %" PRId64 " lies beyond the last frequency", band);
        for (int64_t bin = low; bin < high; bin++)
            weights[bin * bands + band] = bin < peak ? (float)(bin - low) / (float)(peak - low)
                                                     : (float)(high - bin) / (float)(high - peak);
        weights[peak * bands + band] = 1;
    }
    return table_of(call, EG_SHAPE(bins, bands), weights);
}

#define WINDOW "output_datatype:type periodic"

const struct importer signal_importers[] = {
    {"HannWindow", 17, window, WINDOW, .variant = HANN},
    {"HammingWindow", 17, window, WINDOW " alpha beta", .variant = HAMMING},
    {"BlackmanWindow", 17, window, WINDOW, .variant = BLACKMAN},
    {"MelWeightMatrix", 17, mel_weight_matrix, "output_datatype:type",
     .fixed_inputs = INPUT(3) | INPUT(4)},
    {0},
};
