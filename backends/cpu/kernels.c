/* Every command at one instruction set's vector width. The build names the entry point, RUN. */
#include "kernels.h"

#include "lanes.h"
#include "loops/partition.h"

#define IS_FLAT false
#define TILE CORE_TILE
#define LEVELS CORE_LEVELS

#include "loops/argmax.h"
#include "loops/cursor.h"
#include "loops/scan.h"
#include "math/functions.h"

/* An operand of a run. One that stays put is read again and again from one vector. */
struct stream {
    const float *data;
    int64_t step; /* LANES or 0 */
};

typedef void map_loop(struct stream a, struct stream b, float *out, int64_t count);

MATH_FUNCTION void apply(vfloat (*function)(vfloat, vfloat), struct stream a, struct stream b,
                         float *out, int64_t count)
{
    for (; count >= LANES; count -= LANES, out += LANES) {
        v_store(out, function(v_load(a.data), v_load(b.data)));
        a.data += a.step;
        b.data += b.step;
    }
    if (count > 0) {
        vfloat last = function(v_load_first(a.data, (int)count, 1.0f),
                               v_load_first(b.data, (int)count, 1.0f));
        v_store_first(out, last, (int)count);
    }
}

#define OPERANDS_1 (a)
#define OPERANDS_2 (a, b)
#define MAP_LOOP(constant, name, operands, cost)                                        \
    MATH_FUNCTION vfloat binary_##name(vfloat a, __attribute__((unused)) vfloat b)      \
    {                                                                                   \
        return math_##name OPERANDS_##operands;                                         \
    }                                                                                   \
    static void map_##name(struct stream a, struct stream b, float *out, int64_t count) \
    {                                                                                   \
        apply(binary_##name, a, b, out, count);                                         \
    }
MAP_OPS(MAP_LOOP)

#define MAP_LOOP_NAME(constant, name, operands, cost) map_##name,
static map_loop *const map_loops[MAP_OP_COUNT] = {MAP_OPS(MAP_LOOP_NAME)};

MATH_FUNCTION struct stream stream_at(const struct command *command, struct cursor cursor,
                                      int operand, float *repeated)
{
    const float *data = command->in[operand];
    data = data ? data + cursor_offset(&command->map, cursor, operand)
                : &command->map.constants[operand];
    if (command->map.strides[operand][0])
        return (struct stream){data, LANES};
    v_store(repeated, v_splat(*data));
    return (struct stream){repeated, 0};
}

static void run_map(const struct command *command, int64_t begin, int64_t end)
{
    const struct map_layout *map = &command->map;
    float repeated[MAX_OPERANDS][LANES];
    for (struct cursor at = cursor_at(map, begin); at.position < end; at = cursor_next_row(map, at))
        map_loops[command->op](stream_at(command, at, 0, repeated[0]),
                               stream_at(command, at, 1, repeated[1]),
                               (float *)command->out + at.position, cursor_run(map, at, end));
}

/* Out of line, so that a map does not pay for the large stack frame. */
__attribute__((noinline)) static void run_lines(const struct command *command, int64_t begin,
                                                int64_t end)
{
    const struct line_layout layout = command->line;
    for (int64_t number = begin; number < end; number++) {
        if (command->kind == COMMAND_TREE)
            tree_unit(layout, number, command->out);
        else if (command->kind == COMMAND_SUM)
            sum_unit(unit_at(layout, number), command->in[0], command->out);
        else if (command->kind == COMMAND_MAX)
            max_unit(unit_at(layout, number), command->in[0], command->out);
        else if (command->kind == COMMAND_SCAN)
            scan_unit(unit_at(layout, number), command->in[0], command->in[1], command->out);
        else
            argmax_unit(unit_at(layout, number), command->in[0], command->in[1], command->out);
    }
}

void RUN(const struct command *command, int64_t begin, int64_t end)
{
    if (command->kind == COMMAND_MAP)
        run_map(command, begin, end);
    else
        run_lines(command, begin, end);
}
