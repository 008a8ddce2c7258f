/* From a command to a kernel launch, for the backends that compile kernels. */
#ifndef EG_GPU_LAUNCH_H
#define EG_GPU_LAUNCH_H

#include "device/command.h"

/* A kernel for each map op at rank 1, where it needs half the registers, and one at any rank. Then
 * one for each line command by units, and one by teams. */
enum {
    FIRST_STRIDED_KERNEL = MAP_OP_COUNT,
    FIRST_UNIT_KERNEL = FIRST_STRIDED_KERNEL + MAP_OP_COUNT,
    FIRST_TEAM_KERNEL = FIRST_UNIT_KERNEL + COMMAND_KIND_COUNT,
    KERNEL_COUNT = FIRST_TEAM_KERNEL + COMMAND_KIND_COUNT
};

/* LEVELS on a GPU, where a work-item takes this much of one column. */
enum { GPU_LEVELS = 7, GPU_COLUMN_BLOCK = 1 << (GPU_LEVELS - 1) };

/* How a backend's kernels spread their work over a device. */
struct kernel_shape {
    int cores; /* of a CPU device, which gets a few long loops each; 0 for a GPU */
    int group_size;
    int map_lanes, line_lanes;
    int map_elements;    /* a work-item's share of a map, on a GPU */
    int member_elements; /* a team member's share of a row, on a GPU */
};

/* Every kernel takes the command's layout, `work`, its two inputs and its output. */
struct launch {
    int kernel;
    int64_t groups;
    int64_t work; /* elements for each work-item of a map; else the number of units */
    int64_t elements;
};

/* Halves the group size until it is within the limit, or 1. Returns whether it changed. */
bool narrow_groups(struct kernel_shape *shape, size_t limit);

/* Whether a line command's kernel gives each block to a team, which must fit in a group. */
bool runs_by_teams(const struct kernel_shape *shape, enum command_kind kind,
                   const struct lines *lines);

int64_t choose_kernel_block(const struct kernel_shape *shape, enum command_kind kind,
                            const struct lines *lines);
struct launch plan_launch(const struct kernel_shape *shape, const struct command *command);

#endif
