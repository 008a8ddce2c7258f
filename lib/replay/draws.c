/* Stand-in generators, and the draws that were built with them. */
#include "replay/draws.h"

#include <stdlib.h>

static eg_random stand_in_for(const eg_plan *plan, uint64_t generator)
{
    return (eg_random){hash_mix(hash_mix(1, plan->graph->serial), generator), generator, 0};
}

static bool overlaps_generator(const struct plan_draws *own, const eg_random *randoms, size_t count)
{
    for (size_t i = 0; i < own->generators.count; i++)
        if ((uintptr_t)own->generators.items[i].random - (uintptr_t)randoms <
            count * sizeof *randoms)
            return true;
    return false;
}

static eg_status add_generators(eg_plan *plan, eg_random *randoms, size_t count, eg_random **made)
{
    enum { MOST_GENERATORS = 1 << 16 };
    if (!plan || !randoms)
        return FAIL(EG_INVALID_ARGUMENT, "%s is NULL", plan ? "randoms" : "plan");
    struct plan_draws *own = &plan->draws;
    if (plan->is_recorded)
        return FAIL(EG_INVALID_ARGUMENT, "the plan has been recorded");
    if (count == 0 || count > MOST_GENERATORS - own->generators.count)
        return FAIL(EG_INVALID_ARGUMENT, "count is %zu, but a plan takes from 1 to %d generators",
                    count, MOST_GENERATORS);
    if (overlaps_generator(own, randoms, count))
        return FAIL(EG_INVALID_ARGUMENT, "the generator has a stand-in already");
    TRY(ARRAY_RESERVE(&own->generators, own->generators.count + count));
    TRY(ARRAY_MAKE_ROOM(&own->stand_ins));
    eg_random *stand_ins = allocate_zeroed(count, sizeof *stand_ins);
    if (!stand_ins)
        return EG_OUT_OF_MEMORY;
    for (size_t i = 0; i < count; i++) {
        stand_ins[i] = stand_in_for(plan, own->generators.count);
        own->generators.items[own->generators.count++] =
            (struct generator){&randoms[i], .stand_in = &stand_ins[i]};
    }
    *made = own->stand_ins.items[own->stand_ins.count++] = stand_ins;
    return EG_OK;
}

eg_random *eg_plan_random(eg_plan *plan, eg_random *randoms, size_t count)
{
    eg_random *stand_ins = NULL;
    if (add_generators(plan, randoms, count, &stand_ins) != EG_OK)
        error_add_context("plan_random");
    return stand_ins;
}

eg_status draws_find(eg_plan *plan)
{
    struct plan_draws *own = &plan->draws;
    own->draws.count = 0;
    for (uint32_t i = 0; i < plan->program.recording.commands.count; i++) {
        const struct command *command = program_command(&plan->program, i);
        if (command->kind != COMMAND_RANDOM)
            continue;
        const uint64_t generator = (uint64_t)command->random.stream;
        if (generator >= own->generators.count ||
            (uint64_t)command->random.seed != stand_in_for(plan, generator).seed)
            return FAIL(EG_UNAVAILABLE,
                        "random: a draw would be the same in every run, so it cannot be replayed; "
                        "build it with a generator from eg_plan_random");
        TRY(ARRAY_APPEND(&own->draws,
                         (struct draw){i, (uint32_t)generator, (uint64_t)command->random.counter}));
    }
    return EG_OK;
}

void draws_measure(eg_plan *plan)
{
    for (size_t i = 0; i < plan->draws.generators.count; i++) {
        struct generator *generator = &plan->draws.generators.items[i];
        generator->step = generator->stand_in->counter;
    }
}

bool draws_are_as_measured(const eg_plan *plan)
{
    for (size_t i = 0; i < plan->draws.generators.count; i++) {
        const struct generator *generator = &plan->draws.generators.items[i];
        if (generator->step != generator->stand_in->counter)
            return false;
    }
    return true;
}

void draws_amend(eg_plan *plan)
{
    for (size_t i = 0; i < plan->draws.draws.count; i++) {
        const struct draw *draw = &plan->draws.draws.items[i];
        const eg_random *random = plan->draws.generators.items[draw->generator].random;
        struct random_layout *layout = &program_amend(&plan->program, draw->command)->random;
        layout->seed = (int64_t)random->seed;
        layout->stream = (int64_t)random->stream;
        layout->counter = (int64_t)(random->counter + draw->offset);
    }
}

/* A generator that the user has set since is left alone. */
static void undo_advance(const struct ledger_entry *entry)
{
    const struct generator *generator = entry->object;
    eg_random *random = generator->random;
    if (random->seed == entry->counts[0] && random->stream == entry->counts[1] &&
        random->counter == entry->counts[2] + generator->step)
        random->counter = entry->counts[2];
}

void draws_advance(eg_plan *plan)
{
    for (size_t i = 0; i < plan->draws.generators.count; i++) {
        struct generator *generator = &plan->draws.generators.items[i];
        eg_random *random = generator->random;
        if (plan->ledger)
            ledger_add(plan->ledger, (struct ledger_entry){undo_advance, .object = generator,
                                                           .counts = {random->seed, random->stream,
                                                                      random->counter}});
        random->counter += generator->step;
    }
}

void draws_free(struct plan_draws *draws)
{
    for (size_t i = 0; i < draws->stand_ins.count; i++)
        free(draws->stand_ins.items[i]);
    free(draws->stand_ins.items);
    free(draws->generators.items);
    free(draws->draws.items);
}
