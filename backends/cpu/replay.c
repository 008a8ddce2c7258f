/* Cutting a replay's commands into stages. */
#include "replay.h"

#include <stdlib.h>

/* Adds the stages of the commands from `first` up to `end`, which no strips have. */
static eg_status add_commands(struct stages *stages, const struct replay *replay, size_t first,
                              size_t end, int lanes)
{
    while (first < end) {
        TRY(ARRAY_APPEND(&stages->list, (struct stage){0}));
        struct stage *stage = &stages->list.items[stages->list.count - 1];
        size_t next = end;
        TRY(tape_make(replay, first, &next, lanes, &stage->tape));
        if (next == first)
            stage->command = &replay->commands[next++];
        first = next;
    }
    return EG_OK;
}

static eg_status add_stages(struct stages *stages, const struct replay *replay, int lanes)
{
    size_t first = 0;
    for (size_t i = 0; i < replay->strip_count; i++) {
        const struct strips *strips = &replay->strips[i];
        const size_t start = (size_t)(strips->commands - replay->commands);
        TRY(add_commands(stages, replay, first, start, lanes));
        TRY(ARRAY_APPEND(&stages->list, (struct stage){.strips = strips}));
        first = start + (size_t)strips->command_count;
    }
    return add_commands(stages, replay, first, replay->count, lanes);
}

struct stages *stages_new(const struct replay *replay, int lanes)
{
    struct stages *stages = calloc(1, sizeof *stages);
    if (!stages || add_stages(stages, replay, lanes) == EG_OK)
        return stages;
    stages_free(stages);
    return NULL;
}

void stages_free(struct stages *stages)
{
    for (size_t i = 0; i < stages->list.count; i++)
        tape_free(&stages->list.items[i].tape);
    free(stages->list.items);
    free(stages);
}
