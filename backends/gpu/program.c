/* A program is a few definitions, then the embedded source. */
#include "program.h"

#include "loops/partition.h"

#include <stdio.h>
#include <string.h>

#define CALL(constant, name, operands, cost) \
    (operands) == 1 ? "math_" #name "(a)" : "math_" #name "(a, b)",
static const char *const map_calls[MAP_OP_COUNT] = {MAP_OPS(CALL)};

static const char *const line_kernels[KERNEL_COUNT] = {
    [FIRST_UNIT_KERNEL + COMMAND_SUM] = "sum_units",
    [FIRST_UNIT_KERNEL + COMMAND_MAX] = "max_units",
    [FIRST_UNIT_KERNEL + COMMAND_TREE] = "tree_units",
    [FIRST_UNIT_KERNEL + COMMAND_SCAN] = "scan_units",
    [FIRST_UNIT_KERNEL + COMMAND_ARGMAX] = "argmax_units",
    [FIRST_TEAM_KERNEL + COMMAND_SUM] = "sum_teams",
    [FIRST_TEAM_KERNEL + COMMAND_MAX] = "max_teams",
    [FIRST_TEAM_KERNEL + COMMAND_SCAN] = "scan_teams",
    [FIRST_TEAM_KERNEL + COMMAND_ARGMAX] = "argmax_teams",
};

bool is_kernel(int number)
{
#define MAY_STRETCH(constant, name, operands, cost) (operands) > 1 || MAP_##constant == MAP_COPY,
    static const bool may_stretch[MAP_OP_COUNT] = {MAP_OPS(MAY_STRETCH)};
    if (number >= FIRST_UNIT_KERNEL)
        return line_kernels[number] != NULL;
    return number < FIRST_STRIDED_KERNEL || may_stretch[number - FIRST_STRIDED_KERNEL];
}

struct program generate_program(const struct kernel_shape *shape, int number)
{
    struct program program;
    bool is_map = number < FIRST_UNIT_KERNEL;
    int lanes = is_map ? shape->map_lanes : shape->line_lanes;
    (void)snprintf(program.kernel, sizeof program.kernel, "%s",
                   is_map ? "map" : line_kernels[number]);
    if (asprintf(&program.source,
                 "#define BUILD_%s\n#define MAP_FUNCTION(a, b) %s\n#define IS_FLAT %d\n"
                 "#define LANES %d\n#define TILE %d\n#define LEVELS %d\n#define GROUP_SIZE %d\n"
                 "#define MAP_ELEMENTS %d\n#define MEMBER_ELEMENTS %d\n%s%s",
                 program.kernel, is_map ? map_calls[number % MAP_OP_COUNT] : "",
                 number < FIRST_STRIDED_KERNEL, lanes, shape->cores ? CORE_TILE : lanes,
                 shape->cores ? CORE_LEVELS : GPU_LEVELS, shape->group_size, shape->map_elements,
                 shape->member_elements, common_source, is_map ? map_source : lines_source) < 0)
        program.source = NULL;
    return program;
}
