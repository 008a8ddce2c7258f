/* From a recording to commands that can run. */
#include "replay/program.h"

#include "replay/lifetimes.h"

#include <stdlib.h>

static uint32_t hash_of_memory(const void *memory)
{
    return hash_end(hash_mix(0, (uintptr_t)memory));
}

static struct binding *find_binding(const struct program *program, const void *memory)
{
    const struct hash_index *index = &program->binding_index;
    uint32_t i = hash_first(index, hash_of_memory(memory));
    while (i != NO_ENTRY && program->bindings.items[i].memory != memory)
        i = hash_next(index, i);
    return i == NO_ENTRY ? NULL : &program->bindings.items[i];
}

eg_status program_bind(struct program *program, const struct buffer *buffer)
{
    struct binding *twin = find_binding(program, buffer->memory);
    if (twin)
        twin->is_aliased = true;
    TRY(ARRAY_APPEND(&program->bindings,
                     (struct binding){buffer->memory, buffer->serial, NO_ENTRY, twin != NULL}));
    return hash_add(&program->binding_index, hash_of_memory(buffer->memory));
}

eg_status program_keep(struct program *program, void *temporary, size_t *result)
{
    const struct binding *known = find_binding(program, temporary);
    if (known) {
        *result = (size_t)(known - program->bindings.items) - program->results.items[0].binding;
        return EG_OK;
    }
    const struct buffer *buffer = program->recording.temporaries.items[temporary_number(temporary)];
    const struct result own = {(uint32_t)program->bindings.count,
                               (int64_t)(buffer->bytes / type_size(program->device->traits.type)),
                               .memory = temporary};
    *result = program->results.count;
    TRY(ARRAY_APPEND(&program->results, own));
    return program_bind(program, buffer);
}

static void *memory_of(const struct program *program, const void *temporary)
{
    return program->parts.items[temporary_number(temporary)];
}

/* A field that holds memory, and the commands that are under way while it is used. */
struct use {
    void **place;
    uint32_t first, last;
};

typedef eg_status use_visitor(struct program *program, struct use use, void *context);

/* The commands of one set of strips take turns, so all their arrays are in use throughout. */
static eg_status visit_uses(struct program *program, use_visitor *visit, void *context)
{
    struct recording *recording = &program->recording;
    for (uint32_t i = 0; i < recording->commands.count; i++) {
        void **places[MOST_ACCESSES];
        for (int which = command_memories(program_command(program, i), places); which-- > 0;)
            if (*places[which])
                TRY(visit(program, (struct use){places[which], i, i}, context));
    }
    for (size_t i = 0; i < recording->strips.count; i++) {
        struct strips *strips = &recording->strips.items[i];
        const uint32_t first = (uint32_t)recording->strip_starts.items[i];
        const uint32_t last = first + (uint32_t)strips->command_count - 1;
        strips->commands = program_command(program, first);
        for (int array = 0; array < strips->array_count; array++)
            TRY(visit(program, (struct use){&strips->arrays[array].memory, first, last}, context));
    }
    return EG_OK;
}

static void extend_lifetime(struct lifetime *lifetime, uint32_t first, uint32_t last)
{
    lifetime->first = first < lifetime->first ? first : lifetime->first;
    lifetime->last = last > lifetime->last ? last : lifetime->last;
}

static eg_status note_use(struct program *program, struct use use, void *lifetimes)
{
    if (is_temporary(*use.place))
        extend_lifetime((struct lifetime *)lifetimes + temporary_number(*use.place), use.first,
                        use.last);
    struct binding *binding = find_binding(program, *use.place);
    if (!binding)
        return EG_OK;
    TRY(ARRAY_APPEND(&program->sites, (struct site){use.place, use.first, binding->first_site}));
    binding->first_site = (uint32_t)program->sites.count - 1;
    return EG_OK;
}

static eg_status give_memory(struct program *program, struct use use, void *context)
{
    (void)context;
    if (is_temporary(*use.place))
        *use.place = memory_of(program, *use.place);
    return EG_OK;
}

static eg_status find_last_readers(struct program *program, const struct lifetime *lifetimes)
{
    const uint32_t count = (uint32_t)program->recording.commands.count;
    TRY(ARRAY_RESERVE(&program->last_readers, count));
    for (uint32_t i = 0; i < count; i++) {
        struct access accesses[MOST_ACCESSES];
        uint32_t *latest = &program->last_readers.items[i];
        for (int which = command_accesses(program_command(program, i), accesses); which-- > 0;) {
            const void *memory = accesses[which].memory;
            const uint32_t last =
                is_temporary(memory) ? lifetimes[temporary_number(memory)].last : count;
            if (accesses[which].is_written && last > *latest)
                *latest = last;
        }
    }
    return EG_OK;
}

static eg_status allocate_chunks(struct program *program, const struct arena_shape *arena)
{
    const size_t size = type_size(program->device->traits.type);
    for (uint64_t start = 0; start < arena->end; start += arena->chunk_bytes) {
        const uint64_t left = arena->end - start;
        const uint64_t bytes = left < arena->chunk_bytes ? left : arena->chunk_bytes;
        struct buffer *chunk;
        TRY(ARRAY_MAKE_ROOM(&program->chunks));
        TRY(pool_take_weights(program->device, (int64_t)(bytes / size), false, &chunk));
        program->chunks.items[program->chunks.count++] = chunk;
    }
    return EG_OK;
}

static eg_status carve(struct program *program, const struct arena_shape *arena,
                       const struct lifetime *array, void **part)
{
    const eg_device *device = program->device;
    void *chunk = program->chunks.items[array->place / arena->chunk_bytes]->memory;
    const size_t offset = array->place % arena->chunk_bytes;
    void *made;
    if (device->traits.host_memory)
        made = (char *)chunk + offset;
    else
        TRY(device->backend->carve(device->state, chunk, offset, array->bytes, &made,
                                   last_error()));
    *part = made;
    return EG_OK;
}

static eg_status place_temporaries(struct program *program, struct lifetime *lifetimes)
{
    enum { CACHE_LINE = 64 };
    const struct device_traits *traits = &program->device->traits;
    const struct recording *recording = &program->recording;
    const size_t count = recording->temporaries.count;
    struct arena_shape arena = {
        .alignment = traits->part_alignment > CACHE_LINE ? traits->part_alignment : CACHE_LINE};
    arena.chunk_bytes = traits->max_buffer_bytes / arena.alignment * arena.alignment;
    for (size_t i = 0; i < count; i++) {
        const size_t bytes = recording->temporaries.items[i]->bytes;
        if (bytes > arena.chunk_bytes)
            return FAIL(EG_OUT_OF_MEMORY, "%zu bytes of memory is too large for a plan on %s",
                        bytes, program->device->name);
        lifetimes[i] =
            (struct lifetime){bytes > CACHE_LINE ? bytes : CACHE_LINE, .first = NEVER_USED};
    }
    TRY(visit_uses(program, note_use, lifetimes));
    const uint32_t end = (uint32_t)recording->commands.count;
    struct result *results = program->results.items;
    for (size_t i = 0; i < program->results.count; i++)
        extend_lifetime(&lifetimes[temporary_number(results[i].memory)], end, end);

    TRY(find_last_readers(program, lifetimes));
    TRY(lay_out(lifetimes, count, &arena));
    TRY(allocate_chunks(program, &arena));
    TRY(ARRAY_RESERVE(&program->parts, count));
    program->parts.count = count;
    for (size_t i = 0; i < count; i++)
        if (lifetimes[i].first != NEVER_USED)
            TRY(carve(program, &arena, &lifetimes[i], &program->parts.items[i]));
    for (size_t i = 0; i < program->results.count; i++)
        results[i].memory = memory_of(program, results[i].memory);
    return visit_uses(program, give_memory, NULL);
}

eg_status program_link(struct program *program)
{
    const struct recording *recording = &program->recording;
    TRY(recording->status);
    TRY(ARRAY_RESERVE(&program->changed, recording->commands.count));
    TRY(ARRAY_RESERVE(&program->has_changed, recording->commands.count));
    struct lifetime *lifetimes = allocate_zeroed(recording->temporaries.count, sizeof *lifetimes);
    const eg_status status = lifetimes ? place_temporaries(program, lifetimes) : EG_OUT_OF_MEMORY;
    free(lifetimes);
    return status;
}

/* Commands go one by one for a profile, which times each, and where the vendor's library runs some.
 */
eg_status program_prepare(struct program *program)
{
    const eg_device *device = program->device;
    const struct recording *recording = &program->recording;
    program->replay = (struct replay){recording->commands.items,
                                      recording->commands.count,
                                      program->changed.items,
                                      .last_readers = program->last_readers.items,
                                      .strips = recording->strips.items,
                                      .strip_count = recording->strips.count};
    if (!device->backend->prepare_replay || device->is_profiled || device->blas == EG_BLAS_VENDOR ||
        recording->commands.count == 0)
        return EG_OK;
    TRY(device->backend->prepare_replay(device->state, &program->replay, last_error()));
    program->is_prepared = true;
    return EG_OK;
}

struct command *program_amend(struct program *program, uint32_t number)
{
    if (!program->has_changed.items[number])
        program->changed.items[program->changed.count++] = number;
    program->has_changed.items[number] = true;
    return program_command(program, number);
}

void program_move(struct program *program, size_t binding, const struct buffer *buffer)
{
    struct binding *own = &program->bindings.items[binding];
    if (own->serial == buffer->serial)
        return;
    own->serial = buffer->serial;
    for (uint32_t i = own->first_site; i != NO_ENTRY; i = program->sites.items[i].next) {
        (void)program_amend(program, program->sites.items[i].command);
        *program->sites.items[i].place = buffer->memory;
    }
}

void program_lend(struct program *program, size_t result, struct buffer *buffer)
{
    struct result *own = &program->results.items[result];
    own->buffer = buffer;
    own->memory = buffer->memory;
    own->needs_buffer = true;
}

/* Releasing comes first, so a buffer whose tensor has been freed comes back, and nothing moves. */
eg_status program_renew_results(struct program *program)
{
    struct stream stream = {.device = program->device};
    for (size_t i = 0; i < program->results.count; i++) {
        struct result *result = &program->results.items[i];
        if (!result->needs_buffer)
            continue;
        pool_release(program->device, result->buffer);
        result->buffer = NULL;
        TRY(buffer_acquire(&stream, result->room, &result->buffer));
        program_move(program, result->binding, result->buffer);
        result->memory = result->buffer->memory;
        result->needs_buffer = false;
    }
    return EG_OK;
}

static void set_packing(struct program *program, bool must_pack)
{
    const struct recording *recording = &program->recording;
    for (size_t i = 0; i < recording->packers.count; i++)
        if (program_command(program, recording->packers.items[i])->aids.must_pack != must_pack)
            program_amend(program, recording->packers.items[i])->aids.must_pack = must_pack;
}

void program_repack(struct program *program)
{
    set_packing(program, true);
}

static eg_status run_prepared(struct program *program)
{
    eg_device *device = program->device;
    program->replay.changed_count = program->changed.count;
    eg_status status = device->backend->replay(device->state, &program->replay, last_error());
    if (status == EG_OUT_OF_MEMORY) {
        pool_trim(device);
        status = device->backend->replay(device->state, &program->replay, last_error());
    }
    atomic_fetch_add_explicit(&device->commands, program->replay.count, memory_order_relaxed);
    return status;
}

eg_status program_run(struct program *program)
{
    if (program->is_prepared)
        TRY(run_prepared(program));
    for (uint32_t i = 0; !program->is_prepared && i < program->replay.count; i++)
        TRY(device_run(program->device, program_command(program, i)));
    while (program->changed.count > 0)
        program->has_changed.items[program->changed.items[--program->changed.count]] = false;
    set_packing(program, false);
    return EG_OK;
}

void program_clear(struct program *program)
{
    eg_device *device = program->device;
    if (program->is_prepared)
        device->backend->end_replay(device->state, &program->replay);
    for (size_t i = 0; !device->traits.host_memory && i < program->parts.count; i++)
        if (program->parts.items[i])
            device->backend->release_part(device->state, program->parts.items[i]);
    for (size_t i = 0; i < program->chunks.count; i++)
        pool_release(device, program->chunks.items[i]);
    for (size_t i = 0; i < program->results.count; i++)
        pool_release(device, program->results.items[i].buffer);
    recording_free(&program->recording, device);
    hash_free(&program->binding_index);
    void *arrays[] = {program->chunks.items,       program->parts.items,
                      program->bindings.items,     program->sites.items,
                      program->changed.items,      program->has_changed.items,
                      program->last_readers.items, program->results.items};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        free(arrays[i]);
    *program = (struct program){.device = device};
}
