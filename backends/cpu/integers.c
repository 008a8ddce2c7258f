/* COMMAND_INTEGER on the CPU. The loops are plain C, so one copy serves every instruction set. */
#include "kernels.h"

#define MATH_FUNCTION static inline __attribute__((always_inline))
#define GLOBAL
#define TILE CORE_TILE

#include "loops/integers.h"
#include <math.h>

static struct integer_operand operand_from(const struct command *command, int low)
{
    return (struct integer_operand){operand_address(command->in[low], sizeof(int)),
                                    operand_address(command->in[low + 1], sizeof(int))};
}

/* A loop that the compiler can vectorise, over the words a and b. */
#define EACH_WORD(formula)                                 \
    for (int64_t i = 0; i < count; i++) {                  \
        const uint32_t a = first[i], b = second[i * step]; \
        (void)b;                                           \
        out[i] = (formula);                                \
    }                                                      \
    return true

MATH_FUNCTION int32_t saturated_int32(float x)
{
    return fabsf(x) < 0x1p31F ? (int32_t)x : x > 0 ? INT32_MAX : x < 0 ? INT32_MIN : 0;
}

/* Returns false for an op that has no such loop. */
MATH_FUNCTION bool run_on_words(const struct integer_layout *layout, const uint32_t *first,
                                const uint32_t *second, int step, uint32_t *out, int64_t count)
{
    const uint32_t bias = layout->is_unsigned ? 0 : UINT32_C(1) << 31;
    const bool is_whole = layout->width >= 32;
    const uint32_t ones = is_whole || !layout->is_unsigned ? UINT32_MAX : (1U << layout->width) - 1;
    switch (layout->op) {
    case INTEGER_NOT:
        EACH_WORD(a ^ ones);
    case INTEGER_AND:
        EACH_WORD(a & b);
    case INTEGER_OR:
        EACH_WORD(a | b);
    case INTEGER_XOR:
        EACH_WORD(a ^ b);
    case INTEGER_LESS:
        EACH_WORD((a ^ bias) < (b ^ bias));
    case INTEGER_LESS_EQUAL:
        EACH_WORD((a ^ bias) <= (b ^ bias));
    case INTEGER_EQUAL:
        EACH_WORD(a == b);
    case INTEGER_NOT_EQUAL:
        EACH_WORD(a != b);
    case INTEGER_ADD:
        if (!is_whole)
            return false;
        EACH_WORD(a + b);
    case INTEGER_SUB:
        if (!is_whole)
            return false;
        EACH_WORD(a - b);
    case INTEGER_OF_FLOAT:
        if (layout->width == 32 && !layout->is_unsigned) {
            EACH_WORD((uint32_t)saturated_int32(float_of_word((int)a)));
        }
        if (layout->width != 1)
            return false;
        EACH_WORD(float_of_word((int)a) >= 1);
    default:
        return false;
    }
}

static void unpack_bytes(const struct integer_layout *layout, const uint8_t *restrict bytes,
                         int *restrict out, int64_t count)
{
    const int sign = layout->is_unsigned ? 0 : 0x80;
    for (int64_t i = 0; layout->width == 1 && i < count; i++)
        out[i] = bytes[i] != 0;
    for (int64_t i = 0; layout->width == 8 && i < count; i++)
        out[i] = (bytes[i] ^ sign) - sign;
}

/* Masks, images and positions are large, and need no more than 32 bits. Returns whether the command
 * was of that kind. */
static bool run_quickly(const struct command *command, int64_t start, int64_t count)
{
    const struct integer_layout *layout = &command->integer;
    const struct integer_operand a = operand_from(command, INTEGER_A_LOW),
                                 b = operand_from(command, INTEGER_B_LOW);
    if (layout->form == INTEGER_UNPACK && layout->width <= 8) {
        unpack_bytes(layout, (const uint8_t *)a.low + start, (int *)command->out + start, count);
        return true;
    }
    if (layout->form != INTEGER_ELEMENTS || a.high || b.high || layout->gives_high ||
        !layout->a_step)
        return false;
    const uint32_t *first = (const uint32_t *)a.low + start;
    uint32_t *out = (uint32_t *)command->out + start;
    const uint32_t single = b.low ? (uint32_t)*b.low : 0;
    return b.low && layout->b_step
               ? run_on_words(layout, first, (const uint32_t *)b.low + start, 1, out, count)
               : run_on_words(layout, first, &single, 0, out, count);
}

void run_integers(const struct command *command, int64_t begin, int64_t end)
{
    const struct integer_layout layout = command->integer;
    const int64_t start = begin * TILE,
                  stop = end * TILE < layout.outputs ? end * TILE : layout.outputs;
    if (begin == end || run_quickly(command, start, stop - start))
        return;
    const struct integer_operand a = operand_from(command, INTEGER_A_LOW),
                                 b = operand_from(command, INTEGER_B_LOW);
    for (; begin < end; begin++)
        integer_task(layout, begin, a, b, command->out);
}
