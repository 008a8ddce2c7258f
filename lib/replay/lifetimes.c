/* Arrays are placed in the order of their first use. A large one takes the gap that fits it best.
 * Small ones are many, and would cut the gaps up, so they lie apart and reuse places of their own
 * size class, the latest first, since that is still in the cache. */
#include "replay/lifetimes.h"

#include "base/array.h"
#include "base/message.h"
#include "device/size_class.h"

#include <stdlib.h>

struct gap {
    uint64_t start, end;
};

/* An array's first use, or the end of its last. */
struct event {
    uint64_t time;
    struct lifetime *array;
};

struct layout {
    struct arena_shape *arena;
    struct event *events;
    ARRAY(struct gap) gaps; /* in order */
    ARRAY(uint64_t) idle[SMALL_CLASSES];
};

static bool is_small(const struct lifetime *array)
{
    return size_class_of(array->bytes) < SMALL_CLASSES;
}

static uint64_t aligned(const struct layout *layout, size_t bytes)
{
    const size_t alignment = layout->arena->alignment;
    return (bytes + alignment - 1) / alignment * alignment;
}

/* Takes room at the arena's end. */
static uint64_t extend(struct arena_shape *arena, uint64_t bytes)
{
    const uint64_t left = arena->chunk_bytes - arena->end % arena->chunk_bytes;
    arena->end += (bytes > left ? left : 0) + bytes;
    return arena->end - bytes;
}

static void remove_gap(struct layout *layout, struct gap *gap)
{
    const struct gap *end = layout->gaps.items + --layout->gaps.count;
    memmove(gap, gap + 1, (size_t)(end - gap) * sizeof *gap);
}

static uint64_t take_gap(struct layout *layout, uint64_t bytes)
{
    struct gap *best = NULL, *last = NULL;
    for (size_t i = 0; i < layout->gaps.count; i++) {
        last = &layout->gaps.items[i];
        const uint64_t room = last->end - last->start;
        if (room >= bytes && (!best || room < best->end - best->start))
            best = last;
    }
    if (!best && last && last->end == layout->arena->end) {
        layout->arena->end = last->start;
        remove_gap(layout, last);
    }
    if (!best)
        return extend(layout->arena, bytes);
    const uint64_t place = best->start;
    if ((best->start += bytes) == best->end)
        remove_gap(layout, best);
    return place;
}

static bool touch(const struct layout *layout, const struct gap *low, const struct gap *high)
{
    return low->end == high->start && low->end % layout->arena->chunk_bytes != 0;
}

static eg_status add_gap(struct layout *layout, struct gap freed)
{
    TRY(ARRAY_MAKE_ROOM(&layout->gaps));
    struct gap *first = layout->gaps.items, *gap = first + layout->gaps.count++;
    for (; gap > first && gap[-1].start > freed.start; gap--)
        *gap = gap[-1];
    *gap = freed;
    if (gap + 1 < first + layout->gaps.count && touch(layout, gap, gap + 1)) {
        gap->end = gap[1].end;
        remove_gap(layout, gap + 1);
    }
    if (gap > first && touch(layout, gap - 1, gap)) {
        gap[-1].end = gap->end;
        remove_gap(layout, gap);
    }
    return EG_OK;
}

static eg_status follow_large(struct layout *layout, struct lifetime *array, bool is_end)
{
    const uint64_t bytes = aligned(layout, array->bytes);
    if (is_end)
        return add_gap(layout, (struct gap){array->place, array->place + bytes});
    array->place = take_gap(layout, bytes);
    return EG_OK;
}

static eg_status follow_small(struct layout *layout, struct lifetime *array, bool is_end)
{
    const uint8_t size_class = size_class_of(array->bytes);
    if (is_end)
        return ARRAY_APPEND(&layout->idle[size_class], array->place);
    array->place = layout->idle[size_class].count > 0
                       ? layout->idle[size_class].items[--layout->idle[size_class].count]
                       : extend(layout->arena, aligned(layout, bytes_of_class(size_class)));
    return EG_OK;
}

/* Of arrays that begin together the largest goes first. The last test makes the order total. */
static int compare_events(const void *first, const void *second)
{
    const struct event *a = first, *b = second;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    if (a->array->bytes != b->array->bytes)
        return a->array->bytes > b->array->bytes ? -1 : 1;
    return a->array < b->array ? -1 : a->array > b->array;
}

static eg_status place_all(struct layout *layout, struct lifetime *arrays, size_t count)
{
    struct event *events = layout->events, *end = events;
    for (struct lifetime *array = arrays; array < arrays + count; array++) {
        if (array->first == NEVER_USED)
            continue;
        *end++ = (struct event){2 * (uint64_t)array->first, array};
        *end++ = (struct event){2 * (uint64_t)array->last + 1, array};
    }
    qsort(events, (size_t)(end - events), sizeof *events, compare_events);
    for (const struct event *event = events; event < end; event++)
        if (!is_small(event->array))
            TRY(follow_large(layout, event->array, event->time % 2));
    for (const struct event *event = events; event < end; event++)
        if (is_small(event->array))
            TRY(follow_small(layout, event->array, event->time % 2));
    return EG_OK;
}

eg_status lay_out(struct lifetime *arrays, size_t count, struct arena_shape *arena)
{
    struct layout layout = {arena, .events = allocate_zeroed(2 * count, sizeof(struct event))};
    arena->end = 0;
    const eg_status status = layout.events ? place_all(&layout, arrays, count) : EG_OUT_OF_MEMORY;
    free(layout.events);
    free(layout.gaps.items);
    for (int size_class = 0; size_class < SMALL_CLASSES; size_class++)
        free(layout.idle[size_class].items);
    return status;
}
