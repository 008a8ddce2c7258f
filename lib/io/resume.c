/* Loading a checkpoint. All that can fail comes before anything changes. */
#include "base/decimal.h"
#include "base/float_mode.h"
#include "base/quote.h"
#include "io/checkpoint.h"
#include "io/format.h"
#include "io/pending.h"
#include "nn/methods.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* What a checkpoint has for one parameter, beside its weights. */
struct loaded_state {
    struct parameter_state state;
    struct pending pending;
    bool is_frozen;
};

struct checkpoint_load {
    eg_trainer *trainer;
    struct load load;
    uint64_t version;
    struct scalars scalars;
    struct loaded_state *loaded; /* for each parameter */
};

static eg_status read_field(const eg_file *file, const struct field *field)
{
    const char *text = file_note(file, field->key);
    if (field->count || !text)
        return file_note_count(file, field->key, field->count);
    if (!parse_double(text, field->real) || isnan(*field->real))
        return FAIL(EG_BAD_FILE, "%s is %s, not a number", field->key, QUOTED(text));
    return EG_OK;
}

static eg_status read_scalars(const eg_file *file, eg_method method, bool with_random,
                              struct scalars *scalars)
{
    const char *saved = file_note(file, NOTE_METHOD);
    if (!saved || !file_note(file, NOTE_FORMAT))
        return FAIL(EG_BAD_FILE, "it holds no trainer's state; eg_model_load reads weights alone");
    if (strcmp(saved, method_name(method)) != 0)
        return FAIL(
            EG_BAD_FILE,
            "its method is %s, but the trainer's is \"%s\"; eg_model_load reads weights alone",
            QUOTED(saved), method_name(method));
    if (with_random && !file_note(file, "equigrad.random.seed"))
        return FAIL(EG_BAD_FILE, "it holds no random state");

    struct fields fields = list_fields(scalars, with_random);
    for (size_t i = 0; i < fields.count; i++)
        TRY(read_field(file, &fields.items[i]));
    const struct progress *progress = &scalars->progress;
    for (eg_setting setting = 0; (int)setting < SETTING_COUNT; setting++)
        if (!isnan(progress->settings[setting]) &&
            setting_check(method, setting, progress->settings[setting]) != EG_OK)
            return EG_BAD_FILE;
    if (progress->average_weight < 0 || isinf(progress->average_weight))
        return FAIL(EG_BAD_FILE, "its moving average has the weight %g", progress->average_weight);
    return EG_OK;
}

static eg_status check_run_notes(const eg_file *file, const eg_trainer *trainer)
{
    for (size_t i = 0; i < trainer->notes.count; i++) {
        const struct run_note *note = &trainer->notes.items[i];
        char key[sizeof RUN_NOTE_PREFIX + LONGEST_NOTE_KEY];
        (void)snprintf(key, sizeof key, RUN_NOTE_PREFIX "%s", note->key);
        const char *saved = file_note(file, key);
        if (saved && note->value && strcmp(saved, note->value) != 0)
            return FAIL(EG_BAD_FILE, "it was saved with %s %s, but this run has %s", note->key,
                        QUOTED(saved), QUOTED(note->value));
    }
    return EG_OK;
}

/* A table's update is sparse, so a table and a dense parameter train differently. */
static eg_status check_tables(const struct load *load)
{
    for (size_t i = 0; i < load->file->tensors.count; i++) {
        const eg_file_tensor *about = &load->file->tensors.items[i].about;
        const eg_parameter *parameter = eg_model_parameter(load->model, load->parameter_of[i]);
        if (parameter && parameter->is_table != about->is_table)
            return FAIL(EG_BAD_FILE, "tensor %s is %s table, but its parameter is %s",
                        QUOTED(about->name), about->is_table ? "a" : "no",
                        about->is_table ? "not" : "one");
    }
    return EG_OK;
}

/* Reads which parameters are frozen. Format version 1 does not record that, and changes none. */
static eg_status read_frozen(struct checkpoint_load *restore)
{
    const eg_model *model = restore->load.model;
    const char *list = file_note(restore->load.file, NOTE_FROZEN);
    if (!list && restore->version >= ROOTS_VERSION)
        return FAIL(EG_BAD_FILE, "its metadata lacks " NOTE_FROZEN);
    for (size_t i = 0; !list && i < model->parameters.count; i++)
        restore->loaded[i].is_frozen = model->parameters.items[i]->is_frozen;
    if (!list)
        return EG_OK;

    char *names = allocate_zeroed(strlen(list) + 1, 1), *rest;
    if (!names)
        return EG_OUT_OF_MEMORY;
    eg_status status = EG_OK;
    for (char *name = strtok_r(memcpy(names, list, strlen(list) + 1), "/", &rest);
         name && status == EG_OK; name = strtok_r(NULL, "/", &rest)) {
        const size_t number = load_find_parameter(&restore->load, name);
        if (number == NO_INDEX)
            status = FAIL(EG_BAD_FILE, "it has %s frozen, which is no parameter", QUOTED(name));
        else
            restore->loaded[number].is_frozen = true;
    }
    free(names);
    return status;
}

/* Format version 1 stores second moments, and later versions their square roots. An infinite moment
 * overflowed, so it was at least 2^128. */
static void take_roots(float *values, uint64_t count)
{
    float_mode callers = float_mode_enter();
    for (uint64_t i = 0; i < count; i++)
        values[i] = isinf(values[i]) ? 0x1p64F : sqrtf(values[i]);
    float_mode_leave(&callers);
}

static eg_status read_slot(struct checkpoint_load *restore, const struct stored_tensor *tensor,
                           size_t number, enum slot slot)
{
    const eg_parameter *parameter = restore->load.model->parameters.items[number];
    float *values;
    TRY(load_check_fit(&restore->load, tensor, parameter));
    TRY(load_read(&restore->load, tensor, &values));
    if (restore->version < ROOTS_VERSION &&
        (int)slot >= methods[restore->trainer->method].first_root && (int)slot < MAX_MOMENTS)
        take_roots(values, tensor->about.count);
    return with_tensor_context(eg_parameter_new(parameter->device, parameter->name,
                                                parameter->shape, values,
                                                &restore->loaded[number].state.slots[slot]),
                               tensor->about.name);
}

/* For a tensor named "trainer/KIND/PARAMETER", returns the number of the parameter; else NO_INDEX.
 */
static size_t owner_of(const struct load *load, const struct stored_tensor *tensor,
                       const char *kind)
{
    const char *name = tensor->about.name + strlen(STATE_PREFIX);
    const size_t length = strlen(kind);
    if (strncmp(name, kind, length) != 0 || name[length] != '/' || strchr(name + length + 1, '/'))
        return NO_INDEX;
    return load_find_parameter(load, name + length + 1);
}

static eg_status read_state(struct checkpoint_load *restore, const struct stored_tensor *tensor)
{
    for (enum slot slot = 0; slot < SLOT_COUNT; slot++) {
        const size_t number = owner_of(&restore->load, tensor, slot_name(slot));
        if (number != NO_INDEX)
            return read_slot(restore, tensor, number, slot);
    }
    for (enum pending_part part = 0; part < PENDING_PARTS; part++) {
        const size_t number = owner_of(&restore->load, tensor, pending_part_name(part));
        if (number != NO_INDEX) {
            restore->loaded[number].pending.tensors[part] = tensor;
            return EG_OK;
        }
    }
    return FAIL(EG_BAD_FILE, "tensor %s is the state of no parameter", QUOTED(tensor->about.name));
}

/* A slot without a tensor is zero, so only the count of tensors can show that one was lost. */
static eg_status read_states(struct checkpoint_load *restore)
{
    const eg_file *file = restore->load.file;
    uint64_t count = 0;
    for (size_t i = 0; i < file->tensors.count; i++) {
        if (file->tensors.items[i].about.is_state)
            TRY(read_state(restore, &file->tensors.items[i]));
        count += file->tensors.items[i].about.is_state;
    }
    if (count != restore->scalars.state_tensors)
        return FAIL(EG_BAD_FILE, "it has %" PRIu64 " tensors of state, but was saved with %" PRIu64,
                    count, restore->scalars.state_tensors);
    return EG_OK;
}

static eg_status prepare(struct checkpoint_load *restore, bool with_random)
{
    const eg_file *file = restore->load.file;
    struct number_mode mode;
    TRY(number_mode_enter(&mode));
    const eg_status status =
        read_scalars(file, restore->trainer->method, with_random, &restore->scalars);
    number_mode_leave(&mode);
    TRY(status);
    TRY(file_note_count(file, NOTE_FORMAT, &restore->version));
    TRY(check_run_notes(file, restore->trainer));
    TRY(load_prepare(&restore->load, NULL, EG_BY_NAME));
    TRY(check_tables(&restore->load));
    TRY(read_frozen(restore));
    TRY(read_states(restore));
    return trainer_reserve_states(restore->trainer);
}

/* The caller holds the default set's lock. The trainer's old states are left in `loaded`. */
static eg_status commit(struct checkpoint_load *restore)
{
    eg_trainer *trainer = restore->trainer;
    eg_parameter **parameters = trainer->model->parameters.items;
    for (size_t i = 0; i < trainer->states.count; i++)
        TRY(pending_prepare(&restore->load, &restore->loaded[i].pending, parameters[i]));

    TRY(load_commit(&restore->load));
    for (size_t i = 0; i < trainer->states.count; i++) {
        struct loaded_state *loaded = &restore->loaded[i];
        const struct parameter_state old = trainer->states.items[i];
        trainer->states.items[i] = loaded->state;
        loaded->state = old;
        parameters[i]->is_frozen = loaded->is_frozen;
        pending_commit(&loaded->pending);
    }
    trainer->slot_changes++;
    trainer->progress = restore->scalars.progress;
    trainer->norm = restore->scalars.norm;
    return EG_OK;
}

static eg_status resume(struct checkpoint_load *restore, eg_random *random, struct location where)
{
    eg_model *model = restore->trainer->model;
    TRY(check_trainer_ready(restore->trainer));
    if (!(restore->loaded = allocate_zeroed(model->parameters.count, sizeof *restore->loaded)))
        return EG_OUT_OF_MEMORY;
    TRY(load_start(&restore->load, model, where));
    TRY(prepare(restore, random != NULL));
    eg_gradients *set = eg_default_gradients(eg_model_device(model));
    gradients_lock(set);
    const eg_status status = commit(restore);
    gradients_unlock(set);
    if (status == EG_OK && random)
        *random = restore->scalars.random;
    return status;
}

static eg_status load_checkpoint(eg_trainer *trainer, eg_random *random, struct location where,
                                 const char *call)
{
    if (!trainer || !where.path)
        return FAIL(EG_INVALID_ARGUMENT, "%s: %s is NULL", call, trainer ? "path" : "trainer");
    trainer_lock(trainer);
    eg_status status = trainer_settle(trainer);
    struct checkpoint_load restore = {trainer, .scalars = {.progress = trainer->progress}};
    if (status == EG_OK)
        status = resume(&restore, random, where);
    trainer_unlock(trainer);
    load_end(&restore.load);
    for (size_t i = 0; restore.loaded && i < trainer->model->parameters.count; i++) {
        for (enum slot slot = 0; slot < SLOT_COUNT; slot++)
            eg_parameter_free(restore.loaded[i].state.slots[slot]);
        pending_end(&restore.loaded[i].pending, eg_model_device(trainer->model));
    }
    free(restore.loaded);
    return with_file_context(status, call, where.path);
}

eg_status eg_trainer_load(eg_trainer *trainer, eg_random *random, const char *path)
{
    return load_checkpoint(trainer, random, (struct location){.path = path}, "trainer_load");
}

eg_status eg_trainer_load_bytes(eg_trainer *trainer, eg_random *random, const void *bytes,
                                size_t size, const char *name)
{
    if (!bytes && size > 0)
        return FAIL(EG_INVALID_ARGUMENT, "trainer_load_bytes: bytes is NULL");
    const struct location where = {name ? name : "bytes", bytes ? bytes : "", size};
    return load_checkpoint(trainer, random, where, "trainer_load_bytes");
}
