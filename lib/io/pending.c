/* Saving and restoring pending gradients, so that later terms add up as in the unbroken run. */
#include "io/pending.h"

#include "base/float_mode.h"
#include "base/lock.h"
#include "base/quote.h"
#include "device/transfer.h"
#include "graph/indices.h"
#include "parameter/lookups.h"

#include <inttypes.h>
#include <stdlib.h>

const char *pending_part_name(enum pending_part part)
{
    static const char *const names[PENDING_PARTS] = {"gradient",         "gradient_excess",
                                                     "gradient_terms",   "gradient_rows",
                                                     "gradient_entries", "gradient_carries"};
    return names[part];
}

static eg_shape shape_of_part(const eg_parameter *parameter, enum pending_part part, int64_t rows)
{
    if (part == PENDING_VALUE || part == PENDING_EXCESS)
        return parameter->shape;
    eg_shape shape = parameter->shape;
    shape.sizes[0] = rows;
    return part == PENDING_ROWS      ? shape
           : part == PENDING_ENTRIES ? EG_SHAPE(rows)
                                     : EG_SHAPE(CARRY_ARRAYS, shape_count(&shape));
}

/* Whether a set other than the default has a gradient that awaits an update. A gradient for an
 * earlier version of the parameter has been applied, and merely not cleared. */
static bool awaits_elsewhere(eg_parameter *parameter)
{
    bool awaits = false;
    shared_lock();
    for (const struct gradient *entry = parameter->gradients; entry; entry = entry->next)
        awaits |= entry->set != parameter->device->default_gradients && entry->last_change.thread &&
                  entry->last_change.version == parameter->version && !entry->is_discarded;
    shared_unlock();
    return awaits && !parameter->is_frozen;
}

/* Refuses a gradient that a load could not restore: one in another set, or one from another thread,
 * whose progress the resumed program could not know. */
static eg_status check_restorable(eg_parameter *parameter, const char *name,
                                  const struct gradient *gradient)
{
    if (awaits_elsewhere(parameter))
        return FAIL(EG_INVALID_ARGUMENT,
                    "the gradient of %s awaits an update in a set other than the default one; "
                    "first update from that set, clear it, or merge it into the default",
                    QUOTED(name));
    if (!gradient)
        return EG_OK;
    TRY(gradient_check_order(gradient));
    if (gradient->last_change.thread && gradient->last_change.thread != thread_serial())
        return FAIL(EG_INVALID_ARGUMENT,
                    "another thread is in the middle of a step, and its gradient of %s awaits an "
                    "update; save from that thread, or after the update",
                    QUOTED(name));
    return EG_OK;
}

static eg_status save_part(struct save *save, const char *name, const struct gradient *gradient,
                           enum pending_part part, struct buffer *buffer)
{
    const int64_t rows = (int64_t)gradient->set->scratch.unique.count;
    const eg_shape shape = shape_of_part(gradient->parameter, part, rows);
    TRY(snapshot_add_buffer(&save->copies, gradient->set->device, &shape, buffer));
    save_last_copy(save, pending_part_name(part), name);
    return EG_OK;
}

static eg_status save_integers(struct save *save, const char *name, enum pending_part part,
                               const int32_t *integers, size_t count)
{
    TRY(ARRAY_MAKE_ROOM(&save->indices));
    int32_t *copy = allocate_zeroed(count, sizeof *copy);
    if (!copy)
        return EG_OUT_OF_MEMORY;
    save->indices.items[save->indices.count++] = copy;
    copy_items(copy, integers, count * sizeof *copy);
    writer_add_state(
        &save->writer, pending_part_name(part), name,
        (struct tensor_source){.integers = copy, .type = EG_INT32, .shape = EG_SHAPE(count)});
    return EG_OK;
}

static eg_status save_dense(struct save *save, const char *name, const struct gradient *gradient)
{
    const struct dense_sum *sum = &gradient->dense;
    TRY(save_part(save, name, gradient, PENDING_VALUE, sum->value));
    if (sum->compensation)
        TRY(save_part(save, name, gradient, PENDING_EXCESS, sum->compensation));
    return sum->terms > 1 ? save_integers(save, name, PENDING_TERMS, &sum->terms, 1) : EG_OK;
}

static eg_status save_rows(struct save *save, const char *name, struct gradient *gradient)
{
    struct stream stream = {.device = gradient->set->device};
    const struct coalesce_scratch *scratch = &gradient->set->scratch;
    struct buffer *sums = NULL, *carries = NULL;
    float_mode callers = float_mode_enter();
    eg_status status =
        lookups_sum_with_carries(&stream, gradient, &gradient->parameter->shape, &sums, &carries);
    float_mode_leave(&callers);
    if (status == EG_OK)
        status = save_part(save, name, gradient, PENDING_ROWS, sums);
    if (status == EG_OK)
        status = save_integers(save, name, PENDING_ENTRIES, scratch->unique.items,
                               scratch->unique.count);
    if (status == EG_OK)
        status = save_part(save, name, gradient, PENDING_CARRIES, carries);
    pool_release(stream.device, sums);
    pool_release(stream.device, carries);
    stream_end(&stream);
    return status;
}

eg_status pending_save(struct save *save, const eg_model *model)
{
    for (size_t i = 0; i < model->parameters.count; i++) {
        eg_parameter *parameter = model->parameters.items[i];
        shared_lock();
        struct gradient *gradient = gradients_find(parameter->device->default_gradients, parameter);
        shared_unlock();
        const char *name = name_within(model, parameter);
        TRY(check_restorable(parameter, full_name_in(model, parameter), gradient));
        if (gradient && gradient->dense.value)
            TRY(save_dense(save, name, gradient));
        if (gradient && gradient->lookups.count > 0)
            TRY(save_rows(save, name, gradient));
    }
    return EG_OK;
}

static int by_value(const void *first, const void *second)
{
    const int32_t a = *(const int32_t *)first, b = *(const int32_t *)second;
    return (a > b) - (a < b);
}

/* Checks that the entries are distinct and within the table, and leaves them sorted. */
static eg_status check_entries(int32_t *entries, int64_t count, const eg_parameter *table)
{
    if (range_check(range_of(entries, count), table->shape.sizes[0]) != EG_OK)
        return EG_BAD_FILE;
    qsort(entries, (size_t)count, sizeof *entries, by_value);
    for (int64_t i = 1; i < count; i++)
        if (entries[i - 1] == entries[i])
            return FAIL(EG_BAD_FILE, "entry %" PRId32 " is given twice", entries[i]);
    return EG_OK;
}

static eg_status upload_entries(struct pending *pending, const eg_parameter *table)
{
    const struct stored_tensor *tensor = pending->tensors[PENDING_ENTRIES];
    const int64_t count = (int64_t)tensor->about.count;
    struct stream stream = {.device = table->device};
    int32_t *entries = allocate_zeroed((size_t)count, sizeof *entries);
    eg_status status = entries ? stored_read_indices(tensor, entries) : EG_OUT_OF_MEMORY;
    if (status == EG_OK)
        status = transfer_in(&stream, entries, EG_INT32, count, &pending->buffers[PENDING_ENTRIES]);
    if (status == EG_OK)
        status = with_tensor_context(check_entries(entries, count, table), tensor->about.name);
    stream_end(&stream);
    free(entries);
    return status;
}

static eg_status upload_floats(struct load *load, struct pending *pending,
                               const eg_parameter *parameter, enum pending_part part, int64_t rows)
{
    const struct stored_tensor *tensor = pending->tensors[part];
    const eg_shape shape = shape_of_part(parameter, part, rows);
    if (!eg_shape_equal(tensor->about.shape, shape))
        return FAIL(EG_BAD_FILE, "tensor %s must have shape %s", QUOTED(tensor->about.name),
                    SHAPE_TEXT(&shape));
    float *values;
    TRY(load_read(load, tensor, &values));
    return upload_values(parameter->device, &shape, values, EG_FLOAT32, &pending->buffers[part]);
}

static eg_status read_terms(struct pending *pending)
{
    const struct stored_tensor *tensor = pending->tensors[PENDING_TERMS];
    pending->terms = 1;
    if (!tensor)
        return EG_OK;
    const bool is_one_number = tensor->dtype && tensor->about.count == 1;
    if (is_one_number)
        TRY(stored_read_indices(tensor, &pending->terms));
    if (!is_one_number || pending->terms < 1 || pending->terms > PLAIN_TERMS)
        return FAIL(EG_BAD_FILE, "tensor %s must hold one I32 from 1 to %d",
                    QUOTED(tensor->about.name), PLAIN_TERMS);
    return EG_OK;
}

static eg_status prepare_dense(struct load *load, struct pending *pending,
                               const eg_parameter *parameter)
{
    const bool has_excess = pending->tensors[PENDING_EXCESS] != NULL;
    TRY(read_terms(pending));
    if (!pending->tensors[PENDING_VALUE] || (has_excess && pending->terms < PLAIN_TERMS))
        return FAIL(EG_BAD_FILE, "the dense gradient of %s is incomplete", QUOTED(parameter->name));
    TRY(upload_floats(load, pending, parameter, PENDING_VALUE, 0));
    return has_excess ? upload_floats(load, pending, parameter, PENDING_EXCESS, 0) : EG_OK;
}

static eg_status prepare_rows(struct load *load, struct pending *pending, const eg_parameter *table)
{
    const struct stored_tensor *entries = pending->tensors[PENDING_ENTRIES];
    if (!table->is_table || !entries || !pending->tensors[PENDING_ROWS] ||
        !pending->tensors[PENDING_CARRIES] || !entries->dtype || entries->about.count == 0 ||
        entries->about.count > (uint64_t)table->shape.sizes[0] || shape_count(&table->shape) == 0)
        return FAIL(EG_BAD_FILE, "the rows of the gradient of %s are incomplete, or do not fit it",
                    QUOTED(table->name));
    const int64_t rows = (int64_t)entries->about.count;
    TRY(upload_entries(pending, table));
    TRY(upload_floats(load, pending, table, PENDING_ROWS, rows));
    TRY(upload_floats(load, pending, table, PENDING_CARRIES, rows));
    return ARRAY_RESERVE(&pending->entry->lookups, 1);
}

eg_status pending_prepare(struct load *load, struct pending *pending, eg_parameter *parameter)
{
    const struct stored_tensor **tensors = pending->tensors;
    const bool has_dense =
        tensors[PENDING_VALUE] || tensors[PENDING_EXCESS] || tensors[PENDING_TERMS];
    const bool has_rows =
        tensors[PENDING_ROWS] || tensors[PENDING_ENTRIES] || tensors[PENDING_CARRIES];
    if (!has_dense && !has_rows)
        return EG_OK;
    if (!(pending->entry = gradients_entry(parameter->device->default_gradients, parameter)))
        return EG_OUT_OF_MEMORY;
    if (has_dense)
        TRY(prepare_dense(load, pending, parameter));
    return has_rows ? prepare_rows(load, pending, parameter) : EG_OK;
}

/* The restored gradient belongs to no thread, so any thread may add to it. */
void pending_commit(struct pending *pending)
{
    struct gradient *gradient = pending->entry;
    struct buffer **buffers = pending->buffers;
    if (!gradient)
        return;
    shared_lock();
    gradient_empty(gradient);
    gradient->dense =
        (struct dense_sum){buffers[PENDING_VALUE], buffers[PENDING_EXCESS], pending->terms};
    if (buffers[PENDING_ROWS]) {
        gradient->row_count = (int64_t)pending->tensors[PENDING_ENTRIES]->about.count;
        gradient->lookups.items[gradient->lookups.count++] =
            (struct lookups){buffers[PENDING_ROWS], buffers[PENDING_ENTRIES], gradient->row_count};
        gradient->carries = buffers[PENDING_CARRIES];
    }
    shared_unlock();
    *pending = (struct pending){0};
}

void pending_end(struct pending *pending, eg_device *device)
{
    for (enum pending_part part = 0; part < PENDING_PARTS; part++)
        pool_release(device, pending->buffers[part]);
}
