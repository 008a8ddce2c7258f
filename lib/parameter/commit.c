/* Committing a change to a gradient, and detecting additions from several threads, whose order
 * would decide its bits. A caller's own locks and joins are invisible here, so two threads count
 * as ordered only if they use the same graph. The error is raised when the gradient is read, so
 * that it does not depend on which thread came second. */
#include "parameter/parameter.h"

uint64_t thread_serial(void)
{
    static _Atomic uint64_t threads;
    static _Thread_local uint64_t serial;
    if (serial == 0)
        serial = ++threads;
    return serial;
}

void gradient_replace(struct gradient *gradient, struct buffer *value)
{
    gradient_empty(gradient);
    gradient->dense = (struct dense_sum){value, .terms = 1};
    gradient->last_change =
        (struct last_change){thread_serial(), .version = gradient->parameter->version};
}

static void note_addition(struct gradient *gradient, const eg_graph *graph)
{
    const struct last_change last = gradient->last_change;
    const uint64_t thread = thread_serial();
    const bool follows = !last.was_addition || last.thread == thread ||
                         (graph && !graph->binding.is_shared && last.graph == graph->serial);
    gradient->last_change =
        (struct last_change){thread, graph ? graph->serial : 0, gradient->parameter->version,
                             .was_addition = true, .is_unordered = last.is_unordered || !follows};
}

void gradient_end_addition(struct gradient *gradient, const eg_graph *graph, bool commit)
{
    eg_device *device = gradient->set->device;
    if (commit)
        note_addition(gradient, graph);
    for (; gradient->pending_lookups > 0; gradient->pending_lookups--) {
        if (commit) {
            gradient->row_count += gradient->lookups.items[gradient->lookups.count++].count;
            continue;
        }
        const size_t last = gradient->lookups.count + gradient->pending_lookups - 1;
        pool_release_locked(device, gradient->lookups.items[last].rows);
        pool_release_locked(device, gradient->lookups.items[last].entries);
    }
    if (!gradient->pending.value)
        return;
    gradient_drop_sum(gradient, commit ? &gradient->dense : &gradient->pending);
    if (commit)
        gradient->dense = gradient->pending;
    gradient->pending = (struct dense_sum){0};
}

eg_status gradient_check_order(const struct gradient *gradient)
{
    if (!gradient->last_change.is_unordered)
        return EG_OK;
    return FAIL(EG_INVALID_ARGUMENT,
                "several threads have added to the gradient of \"%.200s\" in one set, so its bits "
                "depend on their timing; give each thread a set for eg_backward_into, and add "
                "those in a fixed order with eg_gradients_merge",
                gradient->parameter->name);
}
