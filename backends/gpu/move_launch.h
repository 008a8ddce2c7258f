/* The launches of gathers, scatters, unfolds and folds on a GPU. */
#ifndef EG_GPU_MOVE_LAUNCH_H
#define EG_GPU_MOVE_LAUNCH_H

#include "launch.h"

static inline bool has_grid(const struct kernel_shape *shape, enum command_kind kind)
{
    return !shape->cores && (kind == COMMAND_GATHER || kind == COMMAND_SCATTER ||
                             kind == COMMAND_UNFOLD || kind == COMMAND_FOLD);
}

/* Sets the launch's grid, its variant, its work and its groups. */
void plan_grid(const struct command *command, int group_size, struct launch *launch);

#endif
