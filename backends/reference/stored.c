/* Stored rows in plain scalar code. The rows have the same bytes as on any other backend, so each
 * rounding starts from the nearest float32. Products are in float64. */
#include "stored.h"

#include "base/types.h"
#include "total.h"
#include <math.h>
#include <string.h>

/* Returns the bits of the nearest 16-bit float that has this many bits of fraction. */
static uint16_t half_of(float x, int fraction_bits)
{
    const int bias = (1 << (14 - fraction_bits)) - 1, infinity = (2 * bias + 1) << fraction_bits;
    if (isnan(x))
        return (uint16_t)(infinity | 1 << (fraction_bits - 1));
    const double size = fmin(fabsf(x), ldexp(1, bias + 1));
    const int exponent = size < ldexp(1, 1 - bias) ? 1 - bias : ilogb(size);
    const int bits =
        ((exponent + bias - 1) << fraction_bits) + (int)rint(ldexp(size, fraction_bits - exponent));
    return (uint16_t)((signbit(x) ? 0x8000 : 0) | bits);
}

enum { FLOAT16_FRACTION = 10, BFLOAT16_FRACTION = 7 };

static float nearest_float16(float x)
{
    return widen_float16(half_of(x, FLOAT16_FRACTION));
}

/* The product of two floats is exact in float64, so this rounds once. */
static double integer_of(float x, float scale, double lowest, double highest)
{
    return scale == 0 ? 0 : fmin(fmax(rint((double)x * (1 / scale)), lowest), highest);
}

static float q8_scale(float extreme)
{
    const float exact = fabsf(extreme) / 127, nearest = nearest_float16(exact);
    return nearest < exact ? widen_float16((uint16_t)(half_of(exact, FLOAT16_FRACTION) + 1))
                           : nearest;
}

static float q4_scale(const float *block, float extreme)
{
    static const float places[] = {-6.5F, -6.75F, -7, -7.25F, -7.5F, -7.75F, -8, -8.25F,
                                   -8.5F, -8.75F, -9, -9.25F, 6.5F,  6.75F,  7,  7.25F};
    if (extreme == 0)
        return 0;
    float total = 0, best = NAN, best_fit = 0;
    for (int k = 0; k < Q_BLOCK; k++)
        total += block[k] / extreme * (block[k] / extreme);
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        float products = 0, squares = 0;
        for (int k = 0; k < Q_BLOCK; k++) {
            const float share = block[k] / extreme;
            const float integer = (float)fmin(fmax(rint((double)share * places[i]), -8), 7);
            const float weighted = integer * (share * share + total / Q_BLOCK);
            products = fmaf(weighted, share, products);
            squares = fmaf(weighted, integer, squares);
        }
        const float scale = products / squares;
        if (scale * products > best_fit)
            best = scale, best_fit = scale * products;
    }
    return nearest_float16(best * extreme);
}

/* Pads the block with zeros. Returns its element of the largest size, the negative one of a pair,
 * or NaN if any is not finite. */
static float read_block(const double *in, int64_t left, float *block)
{
    float extreme = -0.0F;
    for (int k = 0; k < Q_BLOCK; k++) {
        const float x = block[k] = k < left ? (float)in[k] : 0;
        if (!isfinite(x) || fabsf(x) > fabsf(extreme) || (x < 0 && x == -extreme))
            extreme = isfinite(x) ? x : NAN;
    }
    return extreme;
}

static void narrow_block(const struct row_format *format, const double *in, int64_t first,
                         uint8_t *row)
{
    float block[Q_BLOCK];
    const float extreme = read_block(in + first, format->length - first, block);
    const bool is_q8 = format->type == ROWS_OF_Q8;
    float scale = is_q8 ? q8_scale(extreme) : q4_scale(block, extreme);
    ((uint16_t *)row)[first / Q_BLOCK] = half_of(isfinite(scale) ? scale : NAN, FLOAT16_FRACTION);
    scale = isfinite(scale) ? scale : 0;
    uint8_t *integers = row + format->scale_bytes;
    for (int k = 0; k < Q_BLOCK; k++) {
        if (is_q8)
            integers[first + k] = (uint8_t)(int)integer_of(block[k], scale, -127, 127);
        else
            integers[first / 2 + k % 16] |=
                (uint8_t)((int)(integer_of(block[k], scale, -8, 7) + Q4_ZERO) << k / 16 * 4);
    }
}

void reference_narrow(const struct command *command)
{
    const struct row_format *format = &command->conversion.format;
    for (int64_t number = 0; number < command->conversion.rows; number++) {
        const double *in = input_of(command, 0) + number * format->length;
        uint8_t *row =
            (uint8_t *)command->out + (command->conversion.first + number) * format->bytes;
        memset(row, 0, (size_t)format->bytes);
        for (int64_t at = 0; format->scale_bytes > 0 && at < format->length; at += Q_BLOCK)
            narrow_block(format, in, at, row);
        for (int64_t at = 0; format->scale_bytes == 0 && at < format->length; at++)
            ((uint16_t *)row)[at] =
                half_of((float)in[at],
                        format->type == ROWS_OF_FLOAT16 ? FLOAT16_FRACTION : BFLOAT16_FRACTION);
    }
}

static const uint8_t *row_of(const struct command *command, int which,
                             const struct row_format *format, int64_t number)
{
    return (const uint8_t *)command->in[which].memory + number * format->bytes;
}

void reference_widen(const struct command *command)
{
    const struct conversion_layout *layout = &command->conversion;
    const double *indices = input_of(command, 1);
    const int64_t each = layout->rows_per_index, length = layout->format.length;
    for (int64_t row = 0; row < layout->rows; row++) {
        const int64_t source = indices ? (int64_t)indices[row / each] * each + row % each : row;
        type_traits[layout->format.type].load(
            row_of(command, 0, &layout->format, layout->first + source),
            (double *)command->out + row * length, (size_t)length);
    }
}

/* A block of activations, in the room that the library gives its words. */
struct rounded_block {
    double scale;
    int8_t integers[Q_BLOCK];
};

_Static_assert(sizeof(struct rounded_block) <= ROUNDED_WORDS * sizeof(double), "it must fit");

void reference_round(const struct command *command)
{
    const int64_t length = command->conversion.format.length;
    struct rounded_block *out = command->out;
    for (int64_t row = 0; row < command->conversion.rows; row++) {
        for (int64_t at = 0; at < length; at += Q_BLOCK, out++) {
            float block[Q_BLOCK];
            const float size =
                fabsf(read_block(input_of(command, 0) + row * length + at, length - at, block));
            const float scale = size < 0x1p-100F ? 0 : size / 127;
            out->scale = scale;
            for (int k = 0; k < Q_BLOCK; k++)
                out->integers[k] = (int8_t)integer_of(block[k], scale, -127, 127);
        }
    }
}

static double weight_at(const struct command *command, int64_t term, int64_t column)
{
    const struct stored_product_layout *layout = &command->stored;
    const int64_t row = layout->first + (layout->is_transposed ? column : term);
    return load_element((eg_type)layout->format.type, row_of(command, 1, &layout->format, row),
                        layout->format.length, layout->is_transposed ? term : column);
}

static void multiply(const struct command *command, bool of_integers)
{
    const struct stored_product_layout *layout = &command->stored;
    const struct rounded_block *blocks = command->in[0].memory;
    for (int64_t i = 0; i < layout->rows * layout->columns; i++) {
        const int64_t row = i / layout->columns;
        struct total total = {0, 0};
        for (int64_t k = 0; k < layout->depth; k++) {
            const int64_t block = row * divide_up(layout->depth, Q_BLOCK) + k / Q_BLOCK;
            const double a = of_integers ? blocks[block].scale * blocks[block].integers[k % Q_BLOCK]
                                         : input_of(command, 0)[row * layout->a_stride + k];
            ((double *)command->out)[i] =
                add_to(&total, a * weight_at(command, k, i % layout->columns));
        }
    }
}

void reference_stored_product(const struct command *command)
{
    multiply(command, false);
}

void reference_integer_product(const struct command *command)
{
    multiply(command, true);
}
