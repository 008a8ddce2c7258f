/* COMMAND_INTEGER on the CPU. The loops are plain C, so one copy serves every instruction set. */
#include "kernels.h"

#define MATH_FUNCTION static inline __attribute__((always_inline))
#define GLOBAL
#define TILE CORE_TILE

#include "loops/integers.h"

static struct integer_operand operand_from(const struct command *command, int low)
{
    return (struct integer_operand){operand_address(command->in[low], sizeof(int)),
                                    operand_address(command->in[low + 1], sizeof(int))};
}

MATH_FUNCTION void run_tasks(const struct command *command, struct integer_layout layout,
                             int64_t begin, int64_t end)
{
    const struct integer_operand a = operand_from(command, INTEGER_A_LOW),
                                 b = operand_from(command, INTEGER_B_LOW);
    for (; begin < end; begin++)
        integer_task(layout, begin, a, b, command->out);
}

/* What large masks and images go through gets a loop in which the choice has been made. */
#define OWN_LOOP(own_form, own_op)                            \
    if (layout.form == (own_form) && layout.op == (own_op)) { \
        layout.form = own_form;                               \
        layout.op = own_op;                                   \
        run_tasks(command, layout, begin, end);               \
        return;                                               \
    }

void run_integers(const struct command *command, int64_t begin, int64_t end)
{
    struct integer_layout layout = command->integer;
    OWN_LOOP(INTEGER_UNPACK, INTEGER_COPY)
    OWN_LOOP(INTEGER_ELEMENTS, INTEGER_AND)
    OWN_LOOP(INTEGER_ELEMENTS, INTEGER_NOT)
    OWN_LOOP(INTEGER_ELEMENTS, INTEGER_LESS_EQUAL)
    OWN_LOOP(INTEGER_ELEMENTS, INTEGER_NOT_EQUAL)
    run_tasks(command, layout, begin, end);
}
