/* The oracle's integers. Words lie in doubles, and the arithmetic is in 128 bits, where a value of
 * either signedness is just itself. */
#include "integers.h"
#include "operands.h"

#include <math.h>
#include <string.h>

__extension__ typedef __int128 exact;

static exact wrapped(const struct integer_layout *layout, exact x)
{
    const exact modulus = (exact)1 << layout->width, rest = x & (modulus - 1);
    return !layout->is_unsigned && rest >= modulus / 2 ? rest - modulus : rest;
}

static double word_of(exact x, bool is_high)
{
    return (int32_t)(uint32_t)(is_high ? x >> 32 : x);
}

static exact value_at(const struct command *command, int low, int64_t i)
{
    const double *lows = input_of(command, low), *highs = input_of(command, low + 1);
    const int64_t word = lows ? (int64_t)lows[i] : 0;
    const exact x = highs ? (int64_t)highs[i] * ((exact)1 << 32) + (uint32_t)word : word;
    return command->integer.width >= 32 ? wrapped(&command->integer, x) : x;
}

static exact product(exact a, exact b)
{
    return (uint64_t)((uint64_t)a * (uint64_t)b);
}

static exact power(exact base, exact exponent)
{
    if (exponent < 0 && base != 1 && base != -1)
        return 0;
    exact result = 1;
    for (int bit = 63; bit >= 0; bit--)
        result = product(product(result, result), exponent >> bit & 1 ? base : 1);
    return result;
}

static exact apply(int op, exact a, exact b)
{
    const int count = b < 0 || b > 64 ? 64 : (int)b;
    const exact rest = b ? a % b : 0;
    const exact results[INTEGER_OPS] = {
        [INTEGER_COPY] = a,
        [INTEGER_NEG] = -a,
        [INTEGER_ABS] = a < 0 ? -a : a,
        [INTEGER_SIGN] = (a > 0) - (a < 0),
        [INTEGER_NOT] = ~a,
        [INTEGER_ADD] = a + b,
        [INTEGER_SUB] = a - b,
        [INTEGER_MUL] = product(a, b),
        [INTEGER_DIV] = b ? a / b : 0,
        [INTEGER_FMOD] = rest,
        [INTEGER_REMAINDER] = b ? (rest + b) % b : 0,
        [INTEGER_POW] = op == INTEGER_POW ? power(a, b) : 0,
        [INTEGER_MINIMUM] = a < b ? a : b,
        [INTEGER_MAXIMUM] = a > b ? a : b,
        [INTEGER_AND] = a & b,
        [INTEGER_OR] = a | b,
        [INTEGER_XOR] = a ^ b,
        [INTEGER_SHIFT_LEFT] = product(a, (exact)1 << count),
        [INTEGER_SHIFT_RIGHT] = a >> count,
        [INTEGER_LESS] = a < b,
        [INTEGER_LESS_EQUAL] = a <= b,
        [INTEGER_EQUAL] = a == b,
        [INTEGER_NOT_EQUAL] = a != b,
        [INTEGER_WHERE] = b ? a : a >> 32,
    };
    return results[op];
}

static exact saturated(const struct integer_layout *layout, double x)
{
    const exact end = (exact)1 << (layout->width - !layout->is_unsigned);
    const exact lowest = layout->is_unsigned ? 0 : -end;
    return isnan(x) ? 0 : x >= (double)end ? end - 1 : x <= (double)lowest ? lowest : (exact)x;
}

static double of_numbers(const struct integer_layout *layout, double a, double b)
{
    if (layout->op == INTEGER_OF_FLOAT)
        return word_of(saturated(layout, a), layout->gives_high);
    if (layout->op == INTEGER_BITS_OF_FLOAT) {
        int32_t bits;
        memcpy(&bits, &(float){(float)a}, sizeof bits);
        return bits;
    }
    const double rest = fmod(a, b);
    if (layout->op == INTEGER_FLOAT_FMOD)
        return rest;
    return rest == 0 ? copysign(0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
}

static double element(const struct command *command, int64_t i)
{
    const struct integer_layout *layout = &command->integer;
    const int64_t in_a = i * layout->a_step, in_b = i * layout->b_step;
    if (layout->op >= INTEGER_OF_FLOAT && layout->op < INTEGER_TO_FLOAT) {
        const double *b = input_of(command, INTEGER_B_LOW);
        return of_numbers(layout, input_of(command, INTEGER_A_LOW)[in_a], b ? b[in_b] : 0);
    }
    const exact a = value_at(command, INTEGER_A_LOW, in_a);
    if (layout->op == INTEGER_TO_FLOAT)
        return (double)a;
    if (layout->op == INTEGER_BITS_TO_FLOAT) {
        float number;
        memcpy(&number, &(uint32_t){(uint32_t)a}, sizeof number);
        return number;
    }
    const exact result = apply(layout->op, a, value_at(command, INTEGER_B_LOW, in_b));
    return word_of(wrapped(layout, result), layout->gives_high);
}

static double packed(const struct command *command, int64_t word)
{
    const int64_t size = divide_up(command->integer.width, 8);
    exact bits = 0;
    for (int64_t byte = 4 * word; byte < 4 * word + 4; byte++)
        if (byte / size < command->integer.lines.length)
            bits |= (value_at(command, INTEGER_A_LOW, byte / size) >> byte % size * 8 & 0xff)
                    << byte % 4 * 8;
    return word_of(bits, false);
}

static double unpacked(const struct command *command, int64_t i)
{
    const struct integer_layout *layout = &command->integer;
    const int64_t size = divide_up(layout->width, 8);
    exact bits = 0;
    for (int64_t byte = i * size; byte < (i + 1) * size; byte++)
        bits |= ((exact)input_of(command, INTEGER_A_LOW)[byte / 4] >> byte % 4 * 8 & 0xff)
                << byte % size * 8;
    return layout->width == 1 ? bits != 0 : word_of(wrapped(layout, bits), layout->gives_high);
}

/* A scan runs along the whole line, so it needs no partials. */
static void run_line(const struct command *command, int64_t outer, int64_t column)
{
    const struct integer_layout *layout = &command->integer;
    const struct axis_shape lines = layout->lines;
    const bool scans = layout->form == INTEGER_SCAN;
    const int64_t blocks = layout->outputs / lines.outer / lines.inner;
    double *out = command->out;
    exact total = 0;
    if (lines.length == 0)
        out[outer * lines.inner + column] = layout->op == INTEGER_MUL && !layout->gives_high;
    for (int64_t i = 0; i < lines.length; i++) {
        const int64_t at = (outer * lines.length + i) * lines.inner + column;
        const exact x = value_at(command, INTEGER_A_LOW, at);
        const bool starts = scans ? i == 0 : i % INTEGER_BLOCK == 0;
        total = starts ? x : wrapped(layout, apply(layout->op, total, x));
        out[scans ? at : (outer * blocks + i / INTEGER_BLOCK) * lines.inner + column] =
            word_of(total, layout->gives_high);
    }
}

void reference_integer(const struct command *command)
{
    const struct integer_layout *layout = &command->integer;
    double *out = command->out;
    if (layout->form >= INTEGER_REDUCE) {
        for (int64_t line = 0; line < layout->lines.outer * layout->lines.inner; line++)
            run_line(command, line / layout->lines.inner, line % layout->lines.inner);
        return;
    }
    for (int64_t i = 0; i < layout->outputs; i++)
        out[i] = layout->form == INTEGER_PACK     ? packed(command, i)
                 : layout->form == INTEGER_UNPACK ? unpacked(command, i)
                                                  : element(command, i);
}
