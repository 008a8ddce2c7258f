/* Creating, locking, clearing and freeing gradient sets. */
#include "base/lock.h"
#include "device/loan.h"
#include "parameter/parameter.h"

#include <equigrad/model.h>

#include <stdlib.h>

/* The link to the set's entry in the parameter's list, or the list's end. The caller holds the
 * shared lock. */
static struct gradient **find_link(const eg_gradients *set, eg_parameter *parameter)
{
    struct gradient **link = &parameter->gradients;
    while (*link && (*link)->set != set)
        link = &(*link)->next;
    return link;
}

struct gradient *gradients_find(const eg_gradients *set, eg_parameter *parameter)
{
    return *find_link(set, parameter);
}

void gradient_drop_sum(const struct gradient *gradient, struct dense_sum *sum)
{
    pool_release_locked(gradient->set->device, sum->value);
    pool_release_locked(gradient->set->device, sum->compensation);
    *sum = (struct dense_sum){0};
}

void gradient_drop_lookups(struct gradient *gradient)
{
    while (gradient->lookups.count > 0) {
        const struct lookups *lookups = &gradient->lookups.items[--gradient->lookups.count];
        pool_release_locked(gradient->set->device, lookups->rows);
        pool_release_locked(gradient->set->device, lookups->entries);
    }
    gradient->row_count = 0;
    pool_release_locked(gradient->set->device, gradient->carries);
    gradient->carries = NULL;
}

void gradient_empty(struct gradient *gradient)
{
    if (!gradient)
        return;
    gradient_drop_sum(gradient, &gradient->dense);
    gradient_drop_lookups(gradient);
    gradient->last_change = (struct last_change){0};
    gradient->is_discarded = false;
}

void gradient_reset(const eg_gradients *set, eg_parameter *parameter)
{
    shared_lock();
    gradient_empty(gradients_find(set, parameter));
    shared_unlock();
}

static void remove_entry(struct gradient **link)
{
    struct gradient *entry = *link;
    *link = entry->next;
    gradient_empty(entry);
    free(entry->lookups.items);
    free(entry);
}

struct gradient *gradients_entry(eg_gradients *set, eg_parameter *parameter)
{
    shared_lock();
    struct gradient **link = find_link(set, parameter);
    if (!*link && (*link = allocate_zeroed(1, sizeof **link)))
        **link = (struct gradient){set, .parameter = parameter};
    struct gradient *entry = *link;
    shared_unlock();
    return entry;
}

static void gradients_forget(eg_parameter *parameter)
{
    shared_lock();
    while (parameter->gradients)
        remove_entry(&parameter->gradients);
    shared_unlock();
}

static void gradients_init(eg_gradients *set, eg_device *device)
{
    *set = (eg_gradients){device, PTHREAD_MUTEX_INITIALIZER, .generation = process_generation()};
}

/* Resets a set in a child of fork, where a thread that was changing it no longer exists. */
static void abandon_change(eg_gradients *set)
{
    set->mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    set->generation = process_generation();
    set->scratch = (struct coalesce_scratch){0};
    for (eg_parameter *parameter = set->device->parameters; parameter;
         parameter = parameter->next) {
        struct gradient *entry = gradients_find(set, parameter);
        if (entry) {
            entry->pending = (struct dense_sum){0};
            entry->pending_lookups = 0;
        }
    }
}

/* The caller holds the shared lock, after which no set's lock may be taken. So the entries are
 * only marked here, and gradients_lock empties them. */
void gradients_discard(eg_parameter *parameter)
{
    for (struct gradient *entry = parameter->gradients; entry; entry = entry->next)
        entry->set->has_discards = entry->is_discarded = true;
}

static void empty_discards(eg_gradients *set)
{
    shared_lock();
    set->has_discards = false;
    for (eg_parameter *parameter = set->device->parameters; parameter;
         parameter = parameter->next) {
        struct gradient *entry = gradients_find(set, parameter);
        if (entry && entry->is_discarded)
            gradient_empty(entry);
    }
    shared_unlock();
}

void gradients_lock(eg_gradients *set)
{
    shared_lock();
    if (set->generation != process_generation())
        abandon_change(set);
    shared_unlock();
    pthread_mutex_lock(&set->mutex);
    postpone_loans();
    if (set->has_discards)
        empty_discards(set);
}

void gradients_unlock(eg_gradients *set)
{
    pthread_mutex_unlock(&set->mutex);
    resume_loans(set->device);
}

static void gradients_destroy(eg_gradients *set)
{
    shared_lock();
    for (eg_parameter *parameter = set->device->parameters; parameter;
         parameter = parameter->next) {
        struct gradient **link = find_link(set, parameter);
        if (*link)
            remove_entry(link);
    }
    shared_unlock();
    pthread_mutex_destroy(&set->mutex);
    free(set->scratch.indices.items);
    free(set->scratch.unique.items);
    free(set->scratch.positions.items);
}

eg_status gradients_check(const eg_gradients *set, const eg_parameter *parameter, const char *call)
{
    if (!set)
        return FAIL(EG_INVALID_ARGUMENT, "%s: set is NULL", call);
    return parameter_check(parameter, set->device, call, "the gradient set");
}

eg_status gradients_check_use(const eg_graph *graph, const eg_gradients *set,
                              const eg_parameter *parameter, const char *call)
{
    TRY(graph_check(graph, call));
    TRY(gradients_check(set, parameter, call));
    return parameter_check(parameter, graph->stream.device, call, "the graph");
}

eg_gradient_form eg_gradients_form(eg_gradients *set, eg_parameter *parameter)
{
    if (!set || !parameter)
        return EG_NO_GRADIENT;
    gradients_lock(set);
    shared_lock();
    const struct gradient *entry = gradients_find(set, parameter);
    const eg_gradient_form form = entry && entry->dense.value     ? EG_DENSE_GRADIENT
                                  : entry && entry->lookups.count ? EG_SPARSE_GRADIENT
                                                                  : EG_NO_GRADIENT;
    shared_unlock();
    gradients_unlock(set);
    return form;
}

eg_gradients *eg_default_gradients(eg_device *device)
{
    return device ? device->default_gradients : NULL;
}

eg_status eg_gradients_new(eg_device *device, eg_gradients **set)
{
    if (set)
        *set = NULL;
    if (!device || !set)
        return FAIL(EG_INVALID_ARGUMENT, "gradients_new: %s is NULL", device ? "set" : "device");
    if (!(*set = allocate_zeroed(1, sizeof **set)))
        return FAIL_IN(EG_OUT_OF_MEMORY, "gradients_new");
    gradients_init(*set, device_retain(device));
    return EG_OK;
}

void eg_gradients_free(eg_gradients *set)
{
    if (!set || set == set->device->default_gradients)
        return;
    gradients_destroy(set);
    eg_device_close(set->device);
    free(set);
}

void eg_gradients_clear(eg_gradients *set)
{
    if (!set)
        return;
    gradients_lock(set);
    shared_lock();
    for (eg_parameter *parameter = set->device->parameters; parameter; parameter = parameter->next)
        gradient_empty(gradients_find(set, parameter));
    shared_unlock();
    gradients_unlock(set);
}

eg_status eg_parameter_clear_gradient(eg_parameter *parameter, eg_gradients *set)
{
    TRY(gradients_check(set, parameter, "parameter_clear_gradient"));
    gradients_lock(set);
    gradient_reset(set, parameter);
    gradients_unlock(set);
    return EG_OK;
}

static void free_default(eg_gradients *set)
{
    gradients_destroy(set);
    free(set);
}

eg_status gradients_new_default(eg_device *device)
{
    eg_gradients *set = allocate_zeroed(1, sizeof *set);
    if (!set)
        return EG_OUT_OF_MEMORY;
    gradients_init(set, device);
    device->default_gradients = set;
    device->free_gradients = free_default;
    device->forget_gradients = gradients_forget;
    return EG_OK;
}
