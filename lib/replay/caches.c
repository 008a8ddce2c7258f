/* Stand-in caches, and the commands that were recorded on them. */
#include "replay/caches.h"

#include "ops/append.h"

#include <inttypes.h>
#include <stdlib.h>

static eg_status add_cache(eg_plan *plan, eg_kv_cache *cache, eg_kv_cache **stand_in)
{
    if (!plan || !cache)
        return FAIL(EG_INVALID_ARGUMENT, "%s is NULL", plan ? "cache" : "plan");
    if (plan->is_recorded)
        return FAIL(EG_INVALID_ARGUMENT, "the plan has been recorded");
    if (cache->settings.device != plan_device(plan))
        return FAIL(EG_INVALID_ARGUMENT,
                    "the cache lives on one device (%s), and the plan on another (%s)",
                    cache->settings.device->name, plan_device(plan)->name);
    if (cache->planned_in)
        return FAIL(EG_INVALID_ARGUMENT, "the cache is a stand-in");
    for (size_t i = 0; i < plan->caches.caches.count; i++)
        if (plan->caches.caches.items[i].cache == cache)
            return FAIL(EG_INVALID_ARGUMENT, "the cache has a stand-in already");
    TRY(ARRAY_MAKE_ROOM(&plan->caches.caches));
    TRY(eg_kv_cache_new(plan_device(plan), cache->layers, cache->settings.type, 0, stand_in));
    (*stand_in)->planned_in = plan->graph;
    cache->plans++;
    plan->caches.caches.items[plan->caches.caches.count++] =
        (struct bound_cache){cache, .stand_in = *stand_in};
    return EG_OK;
}

eg_kv_cache *eg_plan_cache(eg_plan *plan, eg_kv_cache *cache)
{
    eg_kv_cache *stand_in = NULL;
    if (add_cache(plan, cache, &stand_in) != EG_OK)
        error_add_context("plan_cache");
    return stand_in;
}

static eg_status bind_log(eg_plan *plan, struct bound_cache *owner, int64_t number)
{
    const struct token_log *stand_in = &owner->stand_in->logs[number];
    if (stand_in->states.count == 0)
        return EG_OK;
    const struct buffer *buffer = stand_in->states.items[0].buffer;
    if (buffer->written_tokens == 0)
        return EG_OK;
    TRY(ARRAY_APPEND(&plan->caches.logs,
                     (struct bound_log){owner, &owner->cache->logs[number], stand_in,
                                        buffer->written_tokens, plan->program.bindings.count}));
    return program_bind(&plan->program, buffer);
}

eg_status caches_bind(eg_plan *plan)
{
    struct plan_caches *own = &plan->caches;
    own->logs.count = own->uses.count = 0;
    for (size_t i = 0; i < own->caches.count; i++)
        for (int64_t log = 0; log < 2 * own->caches.items[i].cache->layers; log++)
            TRY(bind_log(plan, &own->caches.items[i], log));
    return EG_OK;
}

void caches_forget_recording(eg_plan *plan)
{
    for (size_t i = 0; i < plan->caches.caches.count; i++) {
        const eg_kv_cache *stand_in = plan->caches.caches.items[i].stand_in;
        for (int64_t log = 0; log < 2 * stand_in->layers; log++)
            for (size_t state = 0; state < stand_in->logs[log].states.count; state++)
                stand_in->logs[log].states.items[state].buffer->written_tokens = 0;
    }
}

/* Attention and an append use two logs each, and are listed under the keys'. */
static eg_status add_use(eg_plan *plan, uint32_t log, const struct site *site)
{
    const struct command *command = program_command(&plan->program, site->command);
    const struct attention_layout *attention = &command->attention;
    struct cache_use use = {site->command, .log = log};
    if (command->kind == COMMAND_ATTEND) {
        use.window = attention->end_seen - attention->first_seen;
        return site->place == &command->in[ATTENTION_KEYS].memory
                   ? ARRAY_APPEND(&plan->caches.uses, use)
                   : EG_OK;
    }
    if (site->place == &command->out)
        return ARRAY_APPEND(&plan->caches.uses, use);
    return command->kind == COMMAND_APPEND
               ? EG_OK
               : FAIL(EG_UNAVAILABLE, "attend_cached: the size of its gradient grows with the "
                                      "cache, so it cannot be replayed");
}

eg_status caches_find_uses(eg_plan *plan)
{
    const struct program *program = &plan->program;
    for (uint32_t log = 0; log < plan->caches.logs.count; log++) {
        const size_t binding = plan->caches.logs.items[log].binding;
        for (uint32_t i = program->bindings.items[binding].first_site; i != NO_ENTRY;
             i = program->sites.items[i].next)
            TRY(add_use(plan, log, &program->sites.items[i]));
    }
    return EG_OK;
}

/* Sets the log's `next`, and brings the earlier tokens along if that is a new buffer. */
static eg_status find_room(const struct bound_log *bound)
{
    const struct log_settings *settings = &bound->owner->cache->settings;
    const struct token_log *stand_in = bound->stand_in;
    struct token_log *log = bound->log;
    const struct log_state before = log_state_with(log, bound->owner->start);
    if (log->states.count > 0 && (log->heads != stand_in->heads || log->size != stand_in->size))
        return FAIL(EG_INVALID_ARGUMENT,
                    "the step's tokens are {%" PRId64 ",%" PRId64 "}, but the cache's are {%" PRId64
                    ",%" PRId64 "}",
                    stand_in->heads, stand_in->size, log->heads, log->size);
    if (!is_written(&before))
        return FAIL(EG_INVALID_ARGUMENT, "a graph has yet to compute the cache's last tokens");
    log->heads = stand_in->heads;
    log->size = stand_in->size;
    TRY(log_prepare(settings, log, before.length, bound->tokens));
    if (before.length == 0 || before.buffer == log->next.buffer)
        return EG_OK;
    struct stream stream = {.device = settings->device};
    const eg_status status = log_copy_rows(&stream, before.buffer, log->next.buffer,
                                           before.length * log->heads, log->size);
    if (status != EG_OK)
        pool_release(settings->device, log->next.buffer);
    return status;
}

/* The queries are the last of the keys. */
static void set_keys(struct attention_layout *layout, int64_t keys, int64_t window)
{
    layout->keys = keys;
    layout->end_seen = keys - layout->queries + 1;
    layout->first_seen = window < keys ? layout->end_seen - window : -layout->queries;
}

/* The scratch grows to what a full log would need, so it grows no more often than the log. */
static eg_status reserve_scratch(eg_plan *plan, const struct cache_use *use,
                                 const struct command *command)
{
    eg_device *device = plan_device(plan);
    struct buffer **scratch = &plan->caches.scratch;
    if (!command->in[ATTENTION_SCRATCH].memory)
        return EG_OK;
    const int64_t needed = device->backend->attention_scratch(device->state, command);
    if (!*scratch || (size_t)needed * type_size(device->traits.type) > (*scratch)->bytes) {
        struct command full;
        command_copy(&full, command);
        const int64_t capacity = plan->caches.logs.items[use->log].log->next.capacity;
        set_keys(&full.attention, capacity, use->window);
        const int64_t most = device->backend->attention_scratch(device->state, &full);
        struct buffer *larger;
        TRY(pool_take_weights(device, most > needed ? most : 2 * needed, false, &larger));
        pool_release(device, *scratch);
        *scratch = larger;
    }
    return EG_OK;
}

static eg_status shift(eg_plan *plan, const struct cache_use *use)
{
    const struct bound_log *bound = &plan->caches.logs.items[use->log];
    const int64_t start = bound->owner->start;
    struct command *command = program_amend(&plan->program, use->command);
    if (command->kind != COMMAND_ATTEND) {
        set_first_token(command, start, bound->log->heads, bound->log->size);
        return EG_OK;
    }
    set_keys(&command->attention, start + bound->tokens, use->window);
    return reserve_scratch(plan, use, command);
}

static eg_status shift_all(eg_plan *plan)
{
    const struct plan_caches *own = &plan->caches;
    for (size_t i = 0; i < own->uses.count; i++)
        TRY(shift(plan, &own->uses.items[i]));
    for (size_t i = 0; own->scratch && i < own->uses.count; i++) {
        struct command *command = program_command(&plan->program, own->uses.items[i].command);
        if (command->kind == COMMAND_ATTEND && command->in[ATTENTION_SCRATCH].memory)
            command->in[ATTENTION_SCRATCH] = operand_at(own->scratch->memory);
    }
    return EG_OK;
}

/* Another plan's steps on the cache must be known to have succeeded. */
static eg_status adopt(eg_plan *plan, eg_kv_cache *cache)
{
    if (cache->ledger == plan->ledger)
        return EG_OK;
    TRY(ledger_report(cache->ledger));
    ledger_release(cache->ledger);
    cache->ledger = plan->ledger ? ledger_retain(plan->ledger) : NULL;
    return EG_OK;
}

eg_status caches_begin(eg_plan *plan)
{
    const struct plan_caches *own = &plan->caches;
    for (size_t i = 0; i < own->caches.count; i++) {
        TRY(adopt(plan, own->caches.items[i].cache));
        own->caches.items[i].start = INT64_MAX;
    }
    for (size_t i = 0; i < own->logs.count; i++) {
        const struct bound_log *bound = &own->logs.items[i];
        const int64_t length = log_settle(&bound->owner->cache->settings, bound->log);
        bound->owner->start = length < bound->owner->start ? length : bound->owner->start;
    }
    eg_status status = EG_OK;
    size_t ready = 0;
    for (; ready < own->logs.count && (status = find_room(&own->logs.items[ready])) == EG_OK;
         ready++)
        program_move(&plan->program, own->logs.items[ready].binding,
                     own->logs.items[ready].log->next.buffer);
    if (status == EG_OK)
        status = shift_all(plan);
    while (status != EG_OK && ready-- > 0)
        pool_release(plan_device(plan), own->logs.items[ready].log->next.buffer);
    return status;
}

static void undo_tokens(const struct ledger_entry *entry)
{
    const struct plan_caches *own = entry->object;
    const struct bound_cache *owner = &own->caches.items[entry->counts[0]];
    for (size_t i = 0; i < own->logs.count; i++)
        if (own->logs.items[i].owner == owner)
            log_cut(&owner->cache->settings, own->logs.items[i].log, (int64_t)entry->counts[1]);
}

void caches_end(eg_plan *plan, bool were_written)
{
    const struct plan_caches *own = &plan->caches;
    for (size_t i = 0; i < own->logs.count; i++) {
        struct token_log *log = own->logs.items[i].log;
        if (were_written) {
            log_commit(&own->logs.items[i].owner->cache->settings, log);
            log->next.buffer->written_tokens = log->next.length;
        }
        pool_release(plan_device(plan), log->next.buffer);
    }
    for (size_t i = 0; were_written && plan->ledger && i < own->caches.count; i++)
        ledger_add(plan->ledger,
                   (struct ledger_entry){undo_tokens, .object = &plan->caches,
                                         .counts = {i, (uint64_t)own->caches.items[i].start}});
}

void caches_free(eg_plan *plan)
{
    struct plan_caches *own = &plan->caches;
    for (size_t i = 0; i < own->caches.count; i++) {
        own->caches.items[i].stand_in->planned_in = NULL;
        eg_kv_cache_free(own->caches.items[i].stand_in);
        eg_kv_cache_free(own->caches.items[i].cache);
    }
    pool_release(plan_device(plan), own->scratch);
    free(own->caches.items);
    free(own->logs.items);
    free(own->uses.items);
}
