/* Packing an update's targets into commands. */
#include "nn/update.h"

static bool is_moved(const struct target *target, int role)
{
    return target->to[role] && target->to[role] != target->from[role];
}

/* A target without weights has nothing to change in this step, and takes no place. */
static int count_arrays(const struct target *target)
{
    int count = 0;
    for (int role = 0; target->from[WEIGHTS_ROLE] && role < UPDATE_ROLES; role++)
        count += (target->from[role] != NULL) + is_moved(target, role);
    return count;
}

const struct target *start_of_last_command(const struct target *first, const struct target *end)
{
    for (int arrays = UPDATE_SHARED_ARRAYS, parts = 0; end > first; end--) {
        const int own = count_arrays(end - 1);
        arrays += own;
        parts += own > 0;
        if (arrays > LISTED_ARRAYS || parts > UPDATE_PARTS)
            break;
    }
    return end;
}

static void add_array(struct array_list *arrays, void *memory, bool is_written, bool is_updated)
{
    arrays->is_written |= (uint64_t)is_written << arrays->count;
    arrays->is_updated |= (uint64_t)is_updated << arrays->count;
    arrays->of[arrays->count++] = memory;
}

static void add_part(struct command *command, const struct target *target)
{
    const eg_shape *shape = &target->parameter->shape;
    const int64_t rows = target->kind == SPARSE_PART ? shape->sizes[0] : 1;
    struct update_part *part = &command->update.parts[command->update.part_count++];
    *part = (struct update_part){shape_count(shape) / rows, (int)rows, (int)target->sums.count,
                                 .kind = target->kind, .first_array = command->arrays.count};
    for (int role = 0; role < UPDATE_ROLES; role++) {
        if (!target->from[role])
            continue;
        const bool is_in_place = target->to[role] == target->from[role];
        part->roles |= (unsigned short)(1U << role);
        add_array(&command->arrays, target->from[role], is_in_place, is_in_place);
        if (is_moved(target, role)) {
            part->moved |= (unsigned short)(1U << role);
            add_array(&command->arrays, target->to[role], true, false);
        }
    }
}

/* A part has a task even if it has no rows, since a command is never empty. */
void set_rule(struct update_layout *layout, const struct update_rule *rule)
{
    layout->rule = *rule;
    layout->tasks = 0;
    for (int i = 0; i < UPDATE_PARTS; i++) {
        struct update_part *part = &layout->parts[i];
        part->first_task = layout->tasks;
        if (i >= layout->part_count)
            continue;
        const int64_t rows = count_updated_rows(layout, part);
        const int64_t tasks = part->length < UPDATE_BLOCK
                                  ? divide_up(rows, UPDATE_BLOCK / part->length)
                                  : rows * divide_up(part->length, UPDATE_BLOCK);
        layout->tasks += tasks > 0 ? (int)tasks : 1;
    }
}

eg_status submit_updates(const struct update_context *context, const struct target *first,
                         const struct target *end)
{
    while (first < end) {
        struct command command = {
            COMMAND_UPDATE,
            .arrays = {{[UPDATE_NORM] = context->norm, [UPDATE_FAULT] = context->fault},
                       .count = UPDATE_SHARED_ARRAYS}};
        for (; first < end; first++) {
            const int arrays = count_arrays(first);
            if (arrays == 0)
                continue;
            if (command.arrays.count + arrays > LISTED_ARRAYS ||
                command.update.part_count == UPDATE_PARTS)
                break;
            add_part(&command, first);
        }
        set_rule(&command.update, &context->schedule->rule);
        if (command.update.part_count > 0)
            TRY(submit(context->stream, &command));
    }
    return EG_OK;
}
