/* Gradient sets: their life, and reading from them. */
#include "base/lock.h"
#include "device/transfer.h"
#include "ops/internal.h"
#include "parameter/parameter.h"

#include <stdlib.h>

/* Where the entry is linked, or the end of the list. The caller holds the shared lock. */
static struct gradient **find_link(const eg_gradients *set, eg_parameter *parameter)
{
    struct gradient **link = &parameter->gradients;
    while (*link && (*link)->set != set)
        link = &(*link)->next;
    return link;
}

static void remove_entry(eg_device *device, struct gradient **link)
{
    struct gradient *entry = *link;
    *link = entry->next;
    pool_release_locked(device, entry->value);
    free(entry);
}

struct gradient *gradients_entry(const eg_gradients *set, eg_parameter *parameter)
{
    shared_lock();
    struct gradient **link = find_link(set, parameter);
    if (!*link && (*link = allocate_zeroed(1, sizeof **link)))
        (*link)->set = set;
    struct gradient *entry = *link;
    shared_unlock();
    return entry;
}

void gradients_forget(eg_parameter *parameter)
{
    shared_lock();
    while (parameter->gradients)
        remove_entry(parameter->device, &parameter->gradients);
    shared_unlock();
}

void gradients_init(eg_gradients *set, eg_device *device)
{
    *set = (eg_gradients){device, PTHREAD_MUTEX_INITIALIZER, process_generation()};
}

/* After a fork, the thread that was changing the set is gone, and its change never happens. */
static void abandon_change(eg_gradients *set)
{
    set->changing = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    set->generation = process_generation();
    for (eg_parameter *parameter = set->device->parameters; parameter;
         parameter = parameter->next) {
        struct gradient *entry = *find_link(set, parameter);
        if (entry)
            entry->pending = NULL;
    }
}

void gradients_lock(eg_gradients *set)
{
    shared_lock();
    if (set->generation != process_generation())
        abandon_change(set);
    shared_unlock();
    pthread_mutex_lock(&set->changing);
}

void gradients_unlock(eg_gradients *set)
{
    pthread_mutex_unlock(&set->changing);
}

void gradients_destroy(eg_gradients *set)
{
    shared_lock();
    for (eg_parameter *parameter = set->device->parameters; parameter;
         parameter = parameter->next) {
        struct gradient **link = find_link(set, parameter);
        if (*link)
            remove_entry(set->device, link);
    }
    shared_unlock();
    pthread_mutex_destroy(&set->changing);
}

eg_gradients *eg_default_gradients(eg_device *device)
{
    return device ? &device->default_gradients : NULL;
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
    if (!set || set == &set->device->default_gradients)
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
    for (eg_parameter *parameter = set->device->parameters; parameter;
         parameter = parameter->next) {
        struct gradient *entry = *find_link(set, parameter);
        if (entry) {
            pool_release_locked(set->device, entry->value);
            entry->value = NULL;
        }
    }
    shared_unlock();
    gradients_unlock(set);
}

static eg_status check_pair(const eg_gradients *set, const eg_parameter *parameter,
                            const char *call)
{
    if (!set)
        return FAIL(EG_INVALID_ARGUMENT, "%s: set is NULL", call);
    return parameter_check(parameter, set->device, call, "the gradient set");
}

/* A hold on the gradient's current value; NULL is zero. */
static struct buffer *hold_gradient(const eg_gradients *set, eg_parameter *parameter)
{
    shared_lock();
    const struct gradient *entry = *find_link(set, parameter);
    struct buffer *value = entry && entry->value ? buffer_share(entry->value) : NULL;
    shared_unlock();
    return value;
}

static eg_status read_gradient(eg_gradients *set, eg_parameter *parameter, float *out, size_t count)
{
    TRY(check_output(&parameter->shape, out, count, sizeof *out));
    struct buffer *value = hold_gradient(set, parameter);
    if (!value) {
        for (size_t i = 0; i < count; i++)
            out[i] = 0;
        return EG_OK;
    }
    eg_status status = transfer_out(set->device, value, out, EG_FLOAT32, (int64_t)count);
    pool_release(set->device, value);
    return status;
}

eg_status eg_gradients_read(eg_gradients *set, eg_parameter *parameter, float *out, size_t count)
{
    TRY(check_pair(set, parameter, "gradients_read"));
    return parameter_outcome(read_gradient(set, parameter, out, count), "gradients_read",
                             parameter);
}

eg_expr eg_use_gradient(eg_graph *graph, eg_gradients *set, eg_parameter *parameter)
{
    static const struct op op = {.name = "use_gradient"};
    eg_status status = graph_check(graph, op.name);
    if (status == EG_OK)
        status = check_pair(set, parameter, op.name);
    if (status == EG_OK)
        status = parameter_check(parameter, graph->allocator.device, op.name, "the graph");
    if (status != EG_OK)
        return error_expr(status);
    struct buffer *value = hold_gradient(set, parameter);
    return value ? graph_set_value(
                       graph, graph_add(graph, &parameter->shape, &(struct node){.op = &op}), value)
                 : fill_like(eg_use(graph, parameter), 0);
}
