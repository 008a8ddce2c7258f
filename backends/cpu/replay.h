/* A replay on the CPU is a list of stages: single commands, strips and tapes. */
#ifndef EG_CPU_REPLAY_H
#define EG_CPU_REPLAY_H

#include "base/array.h"
#include "tape.h"

/* A stage with neither a command nor strips is its tape. */
struct stage {
    const struct command *command;
    const struct strips *strips;
    struct tape tape;
};

struct stages {
    ARRAY(struct stage) list;
};

/* Returns NULL if memory ran out. */
struct stages *stages_new(const struct replay *replay, int lanes);
void stages_free(struct stages *stages);

#endif
