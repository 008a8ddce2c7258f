/* Claiming, sharing and giving up the buffers of a token log. */
#include "store/token_log.h"

#include "base/lock.h"
#include "base/shape.h"
#include "lower/move.h"

#include <stdlib.h>

/* Narrow rows are copied as the device's elements, whose bits a move keeps. */
eg_status log_copy_rows(struct stream *stream, const struct buffer *from, const struct buffer *to,
                        int64_t rows, int64_t length)
{
    const size_t size = type_size(stream->device->traits.type);
    const struct storage narrow = {to->storage.type, rows, length};
    const int64_t count = buffer_is_narrow(to)
                              ? divide_up((int64_t)storage_bytes(&narrow), (int64_t)size)
                              : rows * length;
    const struct pattern pattern = {0, .rank = 1, .dims = {{count, 1, 0}}};
    return lower_scatter(stream, &pattern, false, operand_at(from->memory), NO_OPERAND, to->memory,
                         (int64_t)(to->bytes / size) - GUARD_ELEMENTS);
}

static struct log_state *newest(const struct token_log *log)
{
    return &log->states.items[log->states.count - 1];
}

static void drop_newest(const struct log_settings *settings, struct token_log *log)
{
    pool_release(settings->device, newest(log)->buffer);
    log->states.count--;
}

/* A writer depends on the one before, so states are written from the oldest on, and lost from the
 * newest back. */
int64_t log_settle(const struct log_settings *settings, struct token_log *log)
{
    while (log->states.count > 0 && !is_written(newest(log)) &&
           !settings->is_live(newest(log)->writer))
        drop_newest(settings, log);
    struct log_state *states = log->states.items;
    size_t outdated = 0;
    while (outdated + 1 < log->states.count && is_written(&states[outdated + 1]))
        pool_release(settings->device, states[outdated++].buffer);
    if (outdated > 0)
        memmove(states, states + outdated, (log->states.count -= outdated) * sizeof *states);
    return log->states.count > 0 ? newest(log)->length : 0;
}

struct log_state log_state_with(const struct token_log *log, int64_t length)
{
    if (log->states.count == 0)
        return (struct log_state){0};
    const struct log_state *state = newest(log);
    while (state > log->states.items && state[-1].length >= length)
        state--;
    struct log_state found = *state;
    found.length = length;
    return found;
}

/* With a quarter to spare, each token is copied four times on average as the log grows. */
static int64_t capacity_for(const struct log_settings *settings, int64_t length)
{
    enum { FEWEST_SPARE = 32 };
    return length <= settings->least_capacity ? settings->least_capacity
                                              : length + length / 4 + FEWEST_SPARE;
}

static bool has_one_holder(const struct buffer *buffer)
{
    shared_lock(); /* orders this thread after whichever released the buffer last */
    const bool has_one = buffer->holders == 1;
    shared_unlock();
    return has_one;
}

/* A log that was cut far back moves to a smaller buffer. Tokens that nothing else can see may be
 * written over. */
static bool claim_in_place(const struct log_settings *settings, struct log_state before,
                           int64_t end)
{
    if (end > before.capacity || before.capacity / 2 > capacity_for(settings, end))
        return false;
    return atomic_compare_exchange_strong(&before.buffer->claimed_tokens, &before.length, end) ||
           has_one_holder(before.buffer);
}

/* The buffer has room for a guard zone, since any graph may come to write to it. */
static eg_status new_buffer(const struct log_settings *settings, const struct token_log *log,
                            struct log_state *state)
{
    const eg_shape shape = EG_SHAPE(state->capacity, log->heads, log->size);
    TRY(shape_check(&shape));
    const struct storage storage = storage_of(settings->type, &shape);
    TRY(pool_take_weights(settings->device, storage_count(&storage) + GUARD_ELEMENTS, false,
                          &state->buffer));
    buffer_set_storage(state->buffer, &storage);
    state->buffer->claimed_tokens = state->length;
    state->buffer->written_tokens = 0;
    return EG_OK;
}

eg_status log_prepare(const struct log_settings *settings, struct token_log *log, int64_t start,
                      int64_t count)
{
    TRY(ARRAY_RESERVE(&log->states, log->states.count + 1));
    const struct log_state before = log_state_with(log, start);
    const int64_t end = start + count;
    log->next_start = start;
    if (claim_in_place(settings, before, end)) {
        log->next =
            (struct log_state){buffer_share(before.buffer), end, .capacity = before.capacity};
        return EG_OK;
    }
    log->next = (struct log_state){NULL, end, .capacity = capacity_for(settings, end)};
    return new_buffer(settings, log, &log->next);
}

static void cut_states(const struct log_settings *settings, struct token_log *log, int64_t length)
{
    while (log->states.count > 1 && newest(log)[-1].length >= length)
        drop_newest(settings, log);
    if (log->states.count > 0 && newest(log)->length > length)
        newest(log)->length = length;
}

void log_commit(const struct log_settings *settings, struct token_log *log)
{
    struct buffer *buffer = log->next.buffer;
    cut_states(settings, log, log->next_start);
    buffer->claimed_tokens = log->next.length;
    if (buffer->written_tokens > log->next_start)
        buffer->written_tokens = log->next_start;
    buffer_share(buffer);
    log->states.items[log->states.count++] = log->next;
}

void log_cut(const struct log_settings *settings, struct token_log *log, int64_t length)
{
    cut_states(settings, log, length);
    if (length == 0 && log->states.count > 0 && newest(log)->capacity > settings->least_capacity)
        drop_newest(settings, log);
}

eg_status log_copy(struct token_log *to, const struct token_log *from)
{
    TRY(ARRAY_COPY(&to->states, &from->states));
    to->heads = from->heads;
    to->size = from->size;
    for (size_t i = 0; i < to->states.count; i++)
        buffer_share(to->states.items[i].buffer);
    return EG_OK;
}

void log_free(const struct log_settings *settings, struct token_log *log)
{
    while (log->states.count > 0)
        drop_newest(settings, log);
    free(log->states.items);
}
