/* Giving the parameters and their slots new versions, all or none. A tensor is changed in place if
 * no failure can follow, or if that can be undone, and else in a new buffer. */
#include "base/lock.h"
#include "lower/move.h"
#include "nn/update.h"

/* A backend with strips runs on the host, where a command cannot fail. A profile's file can. */
static bool commands_may_fail(const struct stream *stream)
{
    return !stream->device->backend->run_strips || stream->device->is_profiled ||
           stream->is_guarded;
}

/* Whether only the rows that were looked up are written. */
static bool is_partial(const struct target *target, const struct schedule *schedule, int role)
{
    return target->kind == SPARSE_PART && role < AVERAGE_ROLE &&
           (role != WEIGHTS_ROLE || !schedule->rule.covers_tables);
}

/* A pass on another thread would find weights stale while they are claimed, but sees no slot. */
static bool may_overwrite(const eg_trainer *trainer, const struct stream *stream, int role)
{
    return trainer->is_piecewise || (role != WEIGHTS_ROLE && !commands_may_fail(stream));
}

static eg_status begin_change(const eg_trainer *trainer, const struct update_context *context,
                              int role, struct change *change)
{
    struct stream *stream = context->stream;
    eg_parameter *tensor = change->tensor;
    const bool is_part = is_partial(change->target, context->schedule, role);
    /* A guard would poison what lies beyond the tensor's own buffer. */
    if ((is_part || may_overwrite(trainer, stream, role)) && !stream->is_guarded &&
        (change->next = parameter_claim_own(tensor)))
        return EG_OK;
    if (!is_part) {
        change->old = parameter_hold(tensor);
        if (!buffer_is_narrow(change->old))
            return buffer_acquire(stream, shape_count(&tensor->shape), &change->next);
        pool_release(tensor->device, change->old);
        change->old = NULL;
    }
    return parameter_claim(tensor, stream, &change->next);
}

static struct change *add_change(struct update *update, const struct target *target,
                                 eg_parameter *tensor)
{
    struct change *change = &update->changes.items[update->changes.count++];
    *change = (struct change){tensor, .target = target};
    return change;
}

/* Gives a target all its memory, and counts the elements that take a second buffer. */
static eg_status begin_changes(eg_trainer *trainer, const struct update_context *context,
                               struct target *target, int64_t *copied)
{
    struct update *update = trainer->update;
    const struct schedule *schedule = context->schedule;
    const bool averages = schedule->average_weight > 0;
    if (target->kind == FROZEN_PART
            ? !averages
            : target->kind == SPARSE_PART && !target->has_gradient && !schedule->rule.covers_tables)
        return EG_OK;
    TRY(ARRAY_RESERVE(&update->changes, update->changes.count + UPDATE_ROLES));
    if (target->kind == FROZEN_PART) {
        struct change *reading = add_change(update, target, target->parameter);
        reading->old = parameter_hold(target->parameter);
        TRY(read_frozen_weights(context->stream, target, reading->old));
    }
    for (int role = WEIGHTS_ROLE; role < UPDATE_ROLES; role++) {
        eg_parameter *tensor = tensor_in_role(target, schedule, role, averages);
        if (!tensor)
            continue;
        struct change *change = add_change(update, target, tensor);
        TRY(begin_change(trainer, context, role, change));
        target->from[role] = (change->old ? change->old : change->next)->memory;
        target->to[role] = change->next->memory;
        *copied += change->old || is_narrow(tensor->type) ? shape_count(&tensor->shape) : 0;
    }
    return EG_OK;
}

static struct pattern rows_of(const struct change *change)
{
    return row_pattern(change->target->sums.count, &change->tensor->shape);
}

/* Saves the rows that will be overwritten by the commands of the targets before `end`. */
static eg_status save_rows(struct update *update, struct stream *stream, const struct target *end)
{
    for (size_t i = 0; i < update->changes.count; i++) {
        struct change *change = &update->changes.items[i];
        const struct entry_sums *sums = &change->target->sums;
        if (change->target >= end || change->old || sums->count == 0)
            continue;
        const struct pattern rows = rows_of(change);
        TRY(buffer_acquire(stream, sums->count * rows.per_index, &change->old_rows));
        TRY(lower_gather(stream, &rows, operand_at(change->next->memory), operand_at(sums->entries),
                         change->old_rows->memory));
    }
    return EG_OK;
}

static void restore_rows(const struct update *update, struct stream *stream)
{
    for (size_t i = 0; i < update->changes.count; i++) {
        const struct change *change = &update->changes.items[i];
        if (!change->old_rows)
            continue;
        const struct pattern rows = rows_of(change);
        (void)lower_scatter(stream, &rows, false, operand_at(change->old_rows->memory),
                            operand_at(change->target->sums.entries), change->next->memory,
                            shape_count(&change->tensor->shape));
    }
}

/* Tables come last, and a command that fails has done nothing. So only the tables that do not fit
 * in the last command may need their rows back; or all of them, if a profile fails after it. */
static eg_status run_changes(eg_trainer *trainer, const struct update_context *context,
                             const struct target *first, const struct target *end)
{
    struct stream *stream = context->stream;
    const struct target *last = start_of_last_command(first, end);
    if (!trainer->is_piecewise && commands_may_fail(stream))
        TRY(save_rows(trainer->update, stream, stream->device->is_profiled ? end : last));
    eg_status status = submit_updates(context, first, last);
    if (status == EG_OK)
        status = submit_updates(context, last, end);
    if (status != EG_OK)
        restore_rows(trainer->update, stream);
    return status;
}

static void end_changes(struct update *update, struct stream *stream, bool commits)
{
    struct change *changes = update->changes.items;
    shared_lock();
    for (size_t i = 0; i < update->changes.count; i++) {
        const struct change *change = &changes[i];
        if (change->next && commits)
            parameter_replace_locked(change->tensor, change->next);
        else if (change->next && !change->old)
            parameter_abandon_locked(change->tensor, change->next);
        else
            pool_release_locked(stream->device, change->next);
        pool_release_locked(stream->device, change->old);
    }
    shared_unlock();
    while (update->changes.count > 0)
        buffer_release(stream, changes[--update->changes.count].old_rows);
    pool_free_retired(stream->device);
}

/* A piecewise trainer's piece ends with as many targets as a command holds, or once it has copied
 * much. */
static bool is_full_piece(const eg_trainer *trainer, ptrdiff_t targets, int64_t copied)
{
    enum { PIECE_ELEMENTS = 1 << 16 };
    return trainer->is_piecewise && (targets == UPDATE_PARTS || copied >= PIECE_ELEMENTS);
}

eg_status change_targets(eg_trainer *trainer, const struct update_context *context)
{
    struct update *update = trainer->update;
    eg_status status = EG_OK;
    for (size_t next = 0; status == EG_OK && next < update->targets.count;) {
        struct target *first = &update->targets.items[next], *end = first;
        for (int64_t copied = 0; status == EG_OK && next < update->targets.count &&
                                 !is_full_piece(trainer, end - first, copied);
             next++, end++) {
            status = begin_changes(trainer, context, end, &copied);
            if (status != EG_OK)
                status =
                    FAIL_IN(status, "\"%.200s\"", full_name_in(trainer->model, end->parameter));
        }
        if (status == EG_OK)
            status = run_changes(trainer, context, first, end);
        end_changes(update, context->stream, status == EG_OK);
    }
    return status;
}
