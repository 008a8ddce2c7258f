/* The commands of a trainer's update at one instruction set's vector width. */
#include "kernels.h"

#include "lanes.h"
#include "math/hypot.h"
#include "math/selection.h"

#define TILE CORE_TILE
#define LOCAL

struct update_pass;
struct update_lanes;
static int64_t update_quickly(const struct update_pass *pass, const struct update_lanes *run);
#define UPDATE_QUICKLY(pass, run) update_quickly(pass, &(run))

#include "loops/joint_norm.h"
#include "loops/update.h"

/* Copies of the rule and the pointers stay in registers, since no store can reach them. */
MATH_FUNCTION int64_t update_whole_vectors(const struct update_pass *general, int kind,
                                           unsigned roles, struct update_lanes run)
{
    const struct update_rule rule = *general->rule;
    const struct part_arrays arrays = *general->arrays;
    const float *clipping = general->clipping;
    const struct update_pass pass = {&rule, &arrays, kind,
                                     roles, false,   {clipping[0], clipping[1], clipping[2]}};
    int64_t done = 0;
    for (; done + LANES <= run.count; done += LANES) {
        const struct update_lanes lanes = {run.at + done, run.source + done, LANES};
        store_role(&pass, WEIGHTS_ROLE, lanes,
                   apply_rule(&pass, lanes, load_role(&pass, WEIGHTS_ROLE, lanes)));
    }
    return done;
}

/* The usual rules get loops of their own, for steps with no remainder or average. */
static int64_t update_quickly(const struct update_pass *pass, const struct update_lanes *run)
{
    enum {
        NO_MOMENT = 1 << GRADIENT_ROLE | 1 << WEIGHTS_ROLE,
        ONE_MOMENT = NO_MOMENT | 1 << MOMENT_ROLE,
        TWO_MOMENTS = ONE_MOMENT | 2 << MOMENT_ROLE
    };
    const unsigned roles = pass->roles & ~(1U << ENTRIES_ROLE | 1U << ORDER_ROLE);
    if (run->source < 0)
        return 0;
    if (pass->kind == ADAM_RULE && roles == TWO_MOMENTS)
        return update_whole_vectors(pass, ADAM_RULE, TWO_MOMENTS, *run);
    if (pass->kind == MOMENTUM_RULE && roles == ONE_MOMENT)
        return update_whole_vectors(pass, MOMENTUM_RULE, ONE_MOMENT, *run);
    if (pass->kind == RMSPROP_RULE && roles == ONE_MOMENT)
        return update_whole_vectors(pass, RMSPROP_RULE, ONE_MOMENT, *run);
    if (pass->kind == ADADELTA_RULE && roles == TWO_MOMENTS)
        return update_whole_vectors(pass, ADADELTA_RULE, TWO_MOMENTS, *run);
    if (pass->kind == SGD_RULE && roles == NO_MOMENT)
        return update_whole_vectors(pass, SGD_RULE, NO_MOMENT, *run);
    return 0;
}

static void run_entry_sums(const struct command *command, int64_t begin, int64_t end)
{
    const int *entries = operand_address(command->in[ENTRY_INDICES], sizeof(int));
    const int *order = operand_address(command->in[ENTRY_ORDER], sizeof(int));
    for (; begin < end; begin++)
        entry_sums_task(command->entry_sums, begin, input_of(command, ENTRY_ROWS), entries, order,
                        input_of(command, ENTRY_CARRIES), command->out);
}

static void run_squares(const struct command *command, int64_t begin, int64_t end)
{
    _Alignas(vfloat) float chains[SQUARE_CHAINS];
    for (; begin < end; begin++)
        squares_task(&command->squares, (int)begin, command->arrays.of, chains, 0);
}

static void run_norm(const struct command *command)
{
    int64_t number;
    norm_task(command->norm, command->in[0].memory, command->in[1].memory, command->out, &number,
              0);
}

static void run_update(const struct command *command, int64_t begin, int64_t end)
{
    struct part_arrays arrays;
    for (; begin < end; begin++)
        update_task(&command->update.rule, command->update.parts, (int)begin, command->arrays.of,
                    &arrays, 0);
}

void UPDATES(const struct command *command, int64_t begin, int64_t end)
{
    if (command->kind == COMMAND_ENTRY_SUMS)
        run_entry_sums(command, begin, end);
    else if (command->kind == COMMAND_SQUARES)
        run_squares(command, begin, end);
    else if (command->kind == COMMAND_NORM)
        run_norm(command);
    else
        run_update(command, begin, end);
}
