/* A parameter's life, and reading and replacing its value. */
#include "store/parameter.h"

#include "base/array.h"
#include "base/float_mode.h"
#include "base/lock.h"
#include "device/loan.h"
#include "device/transfer.h"
#include "lower/stored.h"
#include "store/borrowed.h"
#include <equigrad/model.h>
#include <inttypes.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

eg_status parameter_outcome(eg_status status, const char *call, const eg_parameter *parameter)
{
    return status == EG_OK ? EG_OK : FAIL_IN(status, "%s: \"%.200s\"", call, parameter->name);
}

eg_status parameter_check(const eg_parameter *parameter, const eg_device *device, const char *call,
                          const char *owner)
{
    if (!parameter)
        return FAIL(EG_INVALID_ARGUMENT, "%s: parameter is NULL", call);
    if (device && parameter->device != device)
        return parameter_outcome(FAIL(EG_INVALID_ARGUMENT,
                                      "it lives on one device (%s), and %s on another (%s)",
                                      parameter->device->name, owner, device->name),
                                 call, parameter);
    return EG_OK;
}

eg_status upload_values(eg_device *device, const eg_shape *shape, const void *values, eg_type type,
                        struct buffer **value)
{
    struct stream stream = {.device = device};
    eg_status status = transfer_in(&stream, values, type, shape_count(shape), value);
    stream_end(&stream);
    return status;
}

bool parameter_is_claimed(const eg_parameter *parameter)
{
    return parameter->claimed_in && parameter->claimed_in == process_generation();
}

/* A claim lasts only for a write or an update, so it is worth waiting for. */
void parameters_lock_unclaimed(eg_parameter *const *parameters, size_t count)
{
    for (eg_parameter *awaited = NULL;; sched_yield()) {
        shared_lock();
        if (awaited)
            awaited->awaited_in = 0;
        size_t unclaimed = 0;
        while (unclaimed < count && !parameter_is_claimed(parameters[unclaimed]))
            unclaimed++;
        if (unclaimed == count)
            return;
        awaited = parameters[unclaimed];
        awaited->awaited_in = process_generation();
        shared_unlock();
    }
}

void parameters_lock_to_claim(eg_parameter *const *parameters, size_t count)
{
    for (;; sched_yield()) {
        parameters_lock_unclaimed(parameters, count);
        size_t unwanted = 0;
        while (unwanted < count && parameters[unwanted]->awaited_in != process_generation())
            unwanted++;
        if (unwanted == count)
            return;
        shared_unlock();
    }
}

struct buffer *parameter_hold(eg_parameter *parameter)
{
    parameters_lock_unclaimed(&parameter, 1);
    struct buffer *value = buffer_share(parameter->value);
    shared_unlock();
    return value;
}

void parameter_abandon_locked(eg_parameter *parameter, struct buffer *next)
{
    parameter->claimed_in = 0;
    pool_release_locked(parameter->device, next);
}

static eg_status download(eg_parameter *parameter, void *out, eg_type type)
{
    struct buffer *value = parameter_hold(parameter);
    eg_status status =
        transfer_out(parameter->device, value, out, type, shape_count(&parameter->shape));
    pool_release(parameter->device, value);
    return status;
}

eg_status parameter_adopt(eg_device *device, const char *name, const eg_shape *shape,
                          struct buffer *value, eg_parameter **created)
{
    size_t name_size = strlen(name) + 1;
    eg_parameter *parameter = allocate_zeroed(1, sizeof *parameter + name_size);
    if (!parameter) {
        pool_release(device, value);
        return EG_OUT_OF_MEMORY;
    }
    parameter->value = value;
    parameter->type = value ? value->storage.type : EG_NO_TYPE;
    parameter->device = device_retain(device);
    parameter->shape = *shape;
    atomic_init(&parameter->users, 1);
    memcpy(parameter->name, name, name_size);

    shared_lock();
    parameter->link = &device->parameters;
    parameter->next = device->parameters;
    if (parameter->next)
        parameter->next->link = &parameter->next;
    device->parameters = parameter;
    shared_unlock();
    *created = parameter;
    return EG_OK;
}

eg_status parameter_new_unset(eg_device *device, const char *name, const eg_shape *shape,
                              eg_parameter **created)
{
    struct buffer *value;
    const eg_status status = pool_take_weights(device, shape_count(shape), false, &value);
    return status == EG_OK ? parameter_adopt(device, name, shape, value, created)
                           : FAIL_IN(status, "shape %s", SHAPE_TEXT(shape));
}

static eg_status create(eg_device *device, const char *name, const eg_shape *shape,
                        const void *values, eg_type type, eg_parameter **created)
{
    eg_parameter *parameter;
    TRY(parameter_new_unset(device, name, shape, &parameter));
    const eg_status status =
        transfer_to(device, operand_at(parameter->value->memory), values, type, shape_count(shape));
    if (status != EG_OK) {
        parameter_release(parameter);
        return FAIL_IN(status, "shape %s", SHAPE_TEXT(shape));
    }
    *created = parameter;
    return EG_OK;
}

eg_status eg_parameter_new(eg_device *device, const char *name, eg_shape shape, const float *values,
                           eg_parameter **parameter)
{
    if (parameter)
        *parameter = NULL;
    if (!device || !parameter)
        return FAIL(EG_INVALID_ARGUMENT, "parameter_new: %s is NULL",
                    device ? "parameter" : "device");
    name = name ? name : "";
    eg_status status = shape_check_given(&shape);
    if (status == EG_OK)
        status = create(device, name, &shape, values, EG_FLOAT32, parameter);
    return status == EG_OK ? EG_OK : FAIL_IN(status, "parameter_new: \"%.200s\"", name);
}

static eg_status clone_wide(const eg_parameter *source, const struct buffer *value,
                            eg_device *device, eg_parameter **clone)
{
    const eg_type type = source->device->traits.type;
    const int64_t count = shape_count(&source->shape);
    void *values = allocate_zeroed((size_t)count, type_size(type));
    eg_status status =
        values ? transfer_out(source->device, value, values, type, count) : EG_OUT_OF_MEMORY;
    if (status == EG_OK)
        status = create(device, source->name, &source->shape, values, type, clone);
    free(values);
    return status;
}

static eg_status clone_narrow(const eg_parameter *source, const struct buffer *value,
                              eg_device *device, eg_parameter **clone)
{
    struct buffer *copy;
    TRY(transfer_narrow(source->device, value, device, &copy));
    return parameter_adopt(device, source->name, &source->shape, copy, clone);
}

eg_status eg_parameter_clone(eg_parameter *source, eg_device *device, eg_parameter **clone)
{
    if (clone)
        *clone = NULL;
    if (!source || !device || !clone)
        return FAIL(EG_INVALID_ARGUMENT, "parameter_clone: %s is NULL",
                    !source   ? "source"
                    : !device ? "device"
                              : "clone");
    struct buffer *value = parameter_hold(source);
    const eg_status status =
        (buffer_is_narrow(value) ? clone_narrow : clone_wide)(source, value, device, clone);
    if (status == EG_OK)
        (*clone)->is_table = source->is_table;
    pool_release(source->device, value);
    return parameter_outcome(status, "parameter_clone", source);
}

eg_parameter *parameter_retain(eg_parameter *parameter)
{
    atomic_fetch_add(&parameter->users, 1);
    return parameter;
}

void parameter_release(eg_parameter *parameter)
{
    if (atomic_fetch_sub(&parameter->users, 1) > 1)
        return;
    shared_lock();
    *parameter->link = parameter->next;
    if (parameter->next)
        parameter->next->link = parameter->link;
    shared_unlock();
    parameter->device->forget_gradients(parameter);
    pool_release_weights(parameter->device, parameter->value, shape_count(&parameter->shape));
    eg_device_close(parameter->device);
    free(parameter->layer_options);
    free(parameter->initialiser);
    free(parameter);
}

void eg_parameter_free(eg_parameter *parameter)
{
    if (parameter && !parameter->has_owner)
        parameter_release(parameter);
}

const char *eg_parameter_name(const eg_parameter *parameter)
{
    return parameter ? parameter->name : "";
}

eg_shape eg_parameter_shape(const eg_parameter *parameter)
{
    return parameter ? parameter->shape : (eg_shape){.rank = -1};
}

bool eg_parameter_is_table(const eg_parameter *parameter)
{
    return parameter && parameter->is_table;
}

void eg_parameter_freeze(eg_parameter *parameter, bool frozen)
{
    if (parameter)
        parameter->is_frozen = frozen;
}

bool eg_parameter_is_frozen(const eg_parameter *parameter)
{
    return parameter && parameter->is_frozen;
}

uint64_t eg_parameter_version(const eg_parameter *parameter)
{
    return parameter ? parameter->version - parameter->void_versions : 0;
}

eg_status eg_parameter_read(eg_parameter *parameter, float *out, size_t count)
{
    TRY(parameter_check(parameter, NULL, "parameter_read", NULL));
    eg_status status = check_output(&parameter->shape, out, count, sizeof *out);
    if (status == EG_OK)
        status = download(parameter, out, EG_FLOAT32);
    return parameter_outcome(status, "parameter_read", parameter);
}

void parameter_replace_locked(eg_parameter *parameter, struct buffer *value)
{
    pool_release_locked(parameter->device, parameter->value);
    parameter->value = value;
    parameter->type = value ? value->storage.type : EG_NO_TYPE;
    parameter->version++;
    parameter->claimed_in = 0;
}

void parameter_replace(eg_parameter *parameter, struct buffer *value)
{
    shared_lock();
    parameter_replace_locked(parameter, value);
    shared_unlock();
    pool_tidy(parameter->device);
}

eg_status eg_parameter_write(eg_parameter *parameter, const float *values, size_t count)
{
    TRY(parameter_check(parameter, NULL, "parameter_write", NULL));
    struct buffer *value;
    eg_status status = shape_check_array(&parameter->shape, "values", values, count);
    if (status == EG_OK)
        status = upload_values(parameter->device, &parameter->shape, values, EG_FLOAT32, &value);
    if (status == EG_OK)
        parameter_replace(parameter, value);
    return parameter_outcome(status, "parameter_write", parameter);
}

eg_status parameter_claim(eg_parameter *parameter, struct stream *stream, struct buffer **next)
{
    parameters_lock_unclaimed(&parameter, 1);
    struct buffer *own = buffer_share(parameter->value);
    /* A guard would poison what lies beyond the buffer, and another form would go stale. */
    const bool is_free = own->holders == 2 && !own->loan && !stream->is_guarded &&
                         !own->was_multiplied[0] && !own->was_multiplied[1] && !narrow_form(own);
    parameter->claimed_in = is_free ? process_generation() : 0;
    shared_unlock();
    if (is_free) {
        *next = own;
        return EG_OK;
    }
    const int64_t count = shape_count(&parameter->shape);
    eg_status status = buffer_acquire(stream, count, next);
    if (status == EG_OK)
        status = buffer_is_narrow(own)
                     ? lower_widen(stream, own, 0, own->storage.rows, (*next)->memory)
                     : lower_primitive(stream, MAP_COPY, operand_at(own->memory), NO_OPERAND,
                                       (*next)->memory, count);
    pool_release(parameter->device, own);
    return status;
}

bool parameter_ready_to_overwrite(eg_parameter *parameter)
{
    struct buffer *own = parameter->value;
    if (own->holders != 1 || own->loan || narrow_form(own))
        return false;
    pool_drop_forms_locked(parameter->device, own);
    return true;
}

struct buffer *parameter_claim_own(eg_parameter *parameter)
{
    parameters_lock_unclaimed(&parameter, 1);
    struct buffer *own =
        parameter_ready_to_overwrite(parameter) ? buffer_share(parameter->value) : NULL;
    if (own)
        parameter->claimed_in = process_generation();
    shared_unlock();
    return own;
}

struct buffer *parameter_claim_initial(eg_parameter *parameter)
{
    shared_lock();
    struct buffer *own = parameter->value;
    const bool is_free = parameter->version == 0 && !parameter_is_claimed(parameter) &&
                         own->holders == 1 && !narrow_form(own);
    if (is_free) {
        pool_drop_forms_locked(parameter->device, buffer_share(own));
        parameter->claimed_in = process_generation();
    }
    shared_unlock();
    return is_free ? own : NULL;
}

eg_status copy_into_range(eg_device *device, const struct buffer *part, int64_t count,
                          struct buffer *whole, int64_t first, int64_t whole_count)
{
    const struct pattern pattern = {first, .rank = 1, .dims = {{count, 1, 0}}};
    struct stream stream = {.device = device};
    return lower_scatter(&stream, &pattern, false, operand_at(part->memory), NO_OPERAND,
                         whole->memory, whole_count);
}

static eg_status replace_entry(eg_parameter *table, struct stream *stream, int64_t entry,
                               const struct buffer *row, int64_t count)
{
    struct buffer *next = NULL;
    eg_status status = parameter_claim(table, stream, &next);
    if (status == EG_OK)
        status = copy_into_range(table->device, row, count, next, entry * count,
                                 shape_count(&table->shape));
    shared_lock();
    if (status == EG_OK)
        parameter_replace_locked(table, next);
    else if (next)
        parameter_abandon_locked(table, next);
    shared_unlock();
    pool_tidy(table->device);
    return status;
}

static eg_status write_entry(eg_parameter *table, int64_t entry, const float *values, size_t count)
{
    if (!table->is_table)
        return FAIL(EG_INVALID_ARGUMENT, "it is not a table");
    if (entry < 0 || entry >= table->shape.sizes[0])
        return FAIL(EG_INVALID_ARGUMENT, "entry %" PRId64 " is out of range for size %" PRId64,
                    entry, table->shape.sizes[0]);
    const eg_shape shape = shape_without(&table->shape, dim_bit(1));
    TRY(shape_check_array(&shape, "values", values, count));
    if (count == 0)
        return EG_OK;

    struct stream stream = {.device = table->device};
    struct buffer *row;
    TRY(upload_values(table->device, &shape, values, EG_FLOAT32, &row));
    float_mode callers = float_mode_enter();
    eg_status status = replace_entry(table, &stream, entry, row, (int64_t)count);
    float_mode_leave(&callers);
    pool_release(table->device, row);
    return status;
}

eg_status eg_parameter_write_entry(eg_parameter *table, int64_t entry, const float *values,
                                   size_t count)
{
    static const char call[] = "parameter_write_entry";
    TRY(parameter_check(table, NULL, call, NULL));
    return parameter_outcome(write_entry(table, entry, values, count), call, table);
}
