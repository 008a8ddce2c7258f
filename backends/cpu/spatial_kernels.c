/* Pooling and resampling at one instruction set's vector width. */
#include "kernels.h"

#include "lanes.h"

#define TILE CORE_TILE
#define LEVELS CORE_LEVELS

/* Loops for one channel and for two vectors are worth their code where no user waits for it. */
#define POOLS_MORE_WIDTHS

#include "loops/pool.h"
#include "loops/resample.h"

MATH_FUNCTION void run_pool_as(int op, bool in_blocks, const struct command *command, int64_t begin,
                               int64_t end)
{
    const struct pool_layout layout = command->pool;
    const float *in = input_of(command, 0), *winners = input_of(command, 1);
    for (; begin < end; begin++)
        pool_task(op, in_blocks, layout, begin, in, winners, command->out);
}

/* The usual ops get loops of their own. */
static void run_pool(const struct command *command, int64_t begin, int64_t end)
{
    const int op = command->pool.op;
    if (pools_in_blocks(command->pool) || op == POOL_PICK)
        run_pool_as(op, true, command, begin, end);
    else if (op == POOL_MAX)
        run_pool_as(POOL_MAX, false, command, begin, end);
    else if (op == POOL_WINNERS)
        run_pool_as(POOL_WINNERS, false, command, begin, end);
    else if (op == POOL_SUM)
        run_pool_as(POOL_SUM, false, command, begin, end);
    else if (op == POOL_SUM_BACK)
        run_pool_as(POOL_SUM_BACK, false, command, begin, end);
    else
        run_pool_as(POOL_PICK_BACK, false, command, begin, end);
}

static void run_resample(const struct command *command, int64_t begin, int64_t end)
{
    const struct resample_layout layout = command->resample;
    const int *table = operand_address(command->in[1], sizeof(int));
    for (; begin < end; begin++)
        resample_task(layout, begin, input_of(command, 0), table, input_of(command, 2),
                      command->out);
}

void SPATIAL(const struct command *command, int64_t begin, int64_t end)
{
    (command->kind == COMMAND_POOL ? run_pool : run_resample)(command, begin, end);
}
