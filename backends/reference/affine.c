/* Affine quantisation, an element at a time. A quotient that decides an integer is rounded to
 * float32 first, since that is part of the op's meaning. */
#include "affine.h"

#include "operands.h"

#include <math.h>

static double quantized(double x, double scale, double zero, double lowest)
{
    const double rounded = nearbyintf((float)x / (float)scale) + zero;
    return isnan(rounded) ? 0 : fmin(fmax(rounded, lowest), lowest + 255);
}

static void find_range(const double *x, int64_t count, double *range)
{
    range[0] = range[1] = 0;
    for (int64_t i = 0; i < count; i++) {
        range[0] = isnan(x[i]) || x[i] < range[0] ? x[i] : range[0];
        range[1] = isnan(x[i]) || x[i] > range[1] ? x[i] : range[1];
    }
}

/* A packed word is a double that holds an int32. */
static void quantize_to_words(const struct command *command)
{
    const struct quantize_layout *layout = &command->quantize;
    uint32_t word = 0;
    for (int64_t i = 0; i < layout->items * layout->length; i++) {
        const int64_t item = i / layout->length;
        const double integer =
            quantized(input_of(command, 0)[i], input_of(command, 1)[item * layout->scale_step],
                      input_of(command, 2)[item * layout->zero_step], layout->is_signed ? -128 : 0);
        word = (i % 4 ? word : 0) | (uint32_t)(uint8_t)(int)integer << i % 4 * 8;
        ((double *)command->out)[i / 4] = (int32_t)word;
    }
}

void reference_quantize(const struct command *command)
{
    const struct quantize_layout *layout = &command->quantize;
    if (layout->stage == QUANTIZE_BYTES) {
        quantize_to_words(command);
        return;
    }
    double *out = command->out;
    for (int64_t item = 0; item < layout->items; item++) {
        for (int64_t first = 0; first < layout->length; first += RANGE_BLOCK, out += 2) {
            const int64_t left = layout->length - first;
            find_range(input_of(command, 0) + item * layout->length + first,
                       left < RANGE_BLOCK ? left : RANGE_BLOCK, out);
            if (layout->stage == QUANTIZE_RANGES)
                continue;
            const double low = out[0], high = out[1];
            out[0] = high == low ? 1 : (high - low) / 255;
            out[1] = quantized(-low, high == low ? 1 : (float)(high - low) / 255, 0, 0);
        }
    }
}

static int byte_at(const struct command *command, int which, const struct byte_factor *factor,
                   int64_t place)
{
    const uint32_t word = (uint32_t)(int32_t)input_of(command, which)[place / 4];
    const uint8_t byte = (uint8_t)(word >> place % 4 * 8);
    return factor->is_signed && byte > INT8_MAX ? byte - 256 : byte;
}

static int centred(const struct command *command, bool is_b, int64_t matrix, int64_t line,
                   int64_t term)
{
    const struct byte_factor *own = is_b ? &command->bytes.b : &command->bytes.a;
    return byte_at(command, is_b ? BYTES_B : BYTES_A, own,
                   matrix * own->next + line * own->across + term * own->along) -
           byte_at(command, is_b ? BYTES_B_ZEROS : BYTES_A_ZEROS, own,
                   matrix * own->zeros_next + line * own->zeros_across);
}

void reference_byte_product(const struct command *command)
{
    const struct byte_product_layout *layout = &command->bytes;
    double *out = command->out;
    for (int64_t i = 0; i < layout->count * layout->rows * layout->columns; i++) {
        const int64_t column = i % layout->columns, row = i / layout->columns % layout->rows;
        const int64_t matrix = i / layout->columns / layout->rows;
        uint32_t sum = 0;
        for (int64_t k = 0; k < layout->depth; k++)
            sum += (uint32_t)(centred(command, false, matrix, row, k) *
                              centred(command, true, matrix, column, k));
        out[i] = (int32_t)sum;
        if (layout->has_scales)
            out[i] *= input_of(
                command,
                BYTES_SCALES)[matrix * layout->scales.next + column * layout->scales.across];
        if (layout->has_biases)
            out[i] += input_of(
                command,
                BYTES_BIASES)[matrix * layout->biases.next + column * layout->biases.across];
    }
}
