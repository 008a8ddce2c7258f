/* The process's live views. */
#include "graph/views.h"

#include "base/error.h"
#include "base/lock.h"
#include "base/shape.h"

static struct views *live;

static void note_range(struct views *views, struct byte_range range)
{
    if (views->ranges.count == 0) {
        views->span = range;
        views->link = &live;
        views->next = live;
        if (live)
            live->link = &views->next;
        live = views;
    }
    if (range.begin < views->span.begin)
        views->span.begin = range.begin;
    if (range.end > views->span.end)
        views->span.end = range.end;
    views->ranges.items[views->ranges.count++] = range;
}

eg_status views_add(struct views *views, const void *array, size_t bytes)
{
    if (bytes == 0)
        return EG_OK;
    shared_lock();
    eg_status status = ARRAY_MAKE_ROOM(&views->ranges);
    if (status == EG_OK)
        note_range(views, (struct byte_range){(uintptr_t)array, (uintptr_t)array + bytes});
    shared_unlock();
    return status;
}

void views_truncate(struct views *views, size_t count)
{
    if (views->ranges.count == count)
        return;
    shared_lock();
    if (count == 0) {
        *views->link = views->next;
        if (views->next)
            views->next->link = views->link;
    }
    views->ranges.count = count;
    shared_unlock();
}

static bool is_borrowed(struct byte_range range)
{
    for (const struct views *views = live; views; views = views->next)
        if (ranges_overlap(range, views->span))
            for (size_t i = 0; i < views->ranges.count; i++)
                if (ranges_overlap(range, views->ranges.items[i]))
                    return true;
    return false;
}

eg_status check_output(const eg_shape *shape, const void *out, size_t count, size_t element_size)
{
    TRY(shape_check_array(shape, "out", out, count));
    shared_lock();
    bool overlaps =
        count > 0 &&
        is_borrowed((struct byte_range){(uintptr_t)out, (uintptr_t)out + count * element_size});
    shared_unlock();
    if (overlaps)
        return FAIL(EG_INVALID_ARGUMENT, "out, for shape %s, overlaps a view that a graph borrows",
                    SHAPE_TEXT(shape));
    return EG_OK;
}
