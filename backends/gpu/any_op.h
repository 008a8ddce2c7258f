/* One kernel for all the cheap primitives, which takes the choice of op as an argument.
 *
 * A model uses dozens of them on a few numbers each, and a compilation takes as long as a hundred
 * thousand launches. So a map of one step runs here until it has earned a kernel of its own. */
#ifndef EG_GPU_ANY_OP_H
#define EG_GPU_ANY_OP_H

#include "device/command.h"

/* The op of the kernel's only step. */
enum { ANY_OP = MAP_OP_COUNT };

/* What the kernel finds among its constants. The last counts from 1, or is 0 for neither. */
enum { ANY_OP_CONSTANT, ANY_OP_CHOICE, ANY_OP_CONSTANT_OPERAND };

static const struct chain any_op_chain = {
    2, 3, 1, .strided = 3, .wide = 3, .steps = {{ANY_OP, {0, 1}, STORED}}};

/* The commonest of the dearer ops come too. Each adds a tenth of the cost of a program. */
static inline bool is_shared_op(enum map_op op)
{
    return map_op_cost(op) <= 2 || op == MAP_EXP || op == MAP_LOG || op == MAP_SIN || op == MAP_COS;
}

static inline bool suits_any_op(const struct command *command)
{
    const struct chain *chain = &command->map.chain;
    return command->kind == COMMAND_MAP && chain->step_count == 1 &&
           chain->steps[0].flags == STORED && is_shared_op(chain->steps[0].op) &&
           (chain->steps[0].operands[0] < FIRST_CONSTANT ||
            chain->steps[0].operands[1] < FIRST_CONSTANT);
}

/* The kernel loads both operands, so in place of a constant it is given the other one again. */
static inline struct map as_any_op(const struct map *map)
{
    const uint8_t *operands = map->chain.steps[0].operands;
    struct map any = {any_op_chain, {.count = map->layout.count}, .out = {map->out[0]}};
    any.layout.constants[ANY_OP_CHOICE] = map->chain.steps[0].op;
    for (int which = 0; which < MAX_OPERANDS; which++) {
        int input = operands[which];
        if (input >= FIRST_CONSTANT) {
            any.layout.constants[ANY_OP_CONSTANT] = map->layout.constants[input - FIRST_CONSTANT];
            any.layout.constants[ANY_OP_CONSTANT_OPERAND] = (float)(which + 1);
            input = operands[!which];
        }
        any.in[which] = map->in[input];
        any.strides[which] = is_strided(&map->chain, input)
                                 ? map->strides[input]
                                 : (struct strides){.rank = 1, .dims = {{map->layout.count, 1}}};
    }
    return any;
}

#endif
