/* Saving a checkpoint: a model's weights, with all that its trainer needs to go on. */
#include "io/checkpoint.h"

#include "base/decimal.h"
#include "io/format.h"
#include "io/pending.h"

#include <math.h>
#include <stdlib.h>

static void add_field(struct fields *fields, const char *group, const char *name, uint64_t *count,
                      double *real)
{
    struct field *field = &fields->items[fields->count++];
    (void)snprintf(field->key, sizeof field->key, "equigrad.%s.%s", group, name);
    field->count = count;
    field->real = real;
}

struct fields list_fields(struct scalars *scalars, bool with_random)
{
    struct fields fields = {0};
    struct progress *progress = &scalars->progress;
    for (eg_setting setting = 0; (int)setting < SETTING_COUNT; setting++)
        if (!isnan(progress->settings[setting]))
            add_field(&fields, "setting", setting_name(setting), NULL,
                      &progress->settings[setting]);
    add_field(&fields, "trainer", "steps", &progress->steps, NULL);
    add_field(&fields, "trainer", "averages", &progress->averages, NULL);
    add_field(&fields, "trainer", "average_weight", NULL, &progress->average_weight);
    add_field(&fields, "trainer", "norm", NULL, &scalars->norm);
    add_field(&fields, "trainer", "tensors", &scalars->state_tensors, NULL);
    if (with_random) {
        add_field(&fields, "random", "seed", &scalars->random.seed, NULL);
        add_field(&fields, "random", "stream", &scalars->random.stream, NULL);
        add_field(&fields, "random", "counter", &scalars->random.counter, NULL);
    }
    return fields;
}

eg_status check_trainer_ready(const eg_trainer *trainer)
{
    if (trainer->uses_average)
        return FAIL(EG_INVALID_ARGUMENT, "the moving average is in use");
    return eg_model_status(trainer->model);
}

static eg_status save_slots(struct save *save, const eg_trainer *trainer)
{
    for (size_t i = 0; i < trainer->states.count; i++) {
        const char *name = name_within(trainer->model, trainer->model->parameters.items[i]);
        for (enum slot slot = 0; slot < SLOT_COUNT; slot++) {
            if (!trainer->states.items[i].slots[slot])
                continue;
            TRY(snapshot_add(&save->copies, &trainer->states.items[i].slots[slot], 1));
            save_last_copy(save, slot_name(slot), name);
        }
    }
    return EG_OK;
}

static eg_status save_frozen(struct save *save, const eg_model *model)
{
    struct text names = {0};
    text_reset(&names);
    for (size_t i = 0; i < model->parameters.count; i++)
        if (model->parameters.items[i]->is_frozen)
            text_add(&names, "%s/", name_within(model, model->parameters.items[i]));
    const bool has_names = text_result(&names) != NULL;
    if (has_names)
        writer_note(&save->writer, NOTE_FROZEN, text_result(&names));
    free(names.chars.items);
    return has_names ? EG_OK : EG_OUT_OF_MEMORY;
}

static void save_scalars(struct writer *writer, const eg_trainer *trainer, const eg_random *random)
{
    struct scalars scalars = {trainer->progress, trainer->norm,
                              writer->tensors.count - trainer->model->parameters.count,
                              random ? *random : (eg_random){0}};
    const struct fields fields = list_fields(&scalars, random != NULL);
    writer_note(writer, NOTE_METHOD, method_name(trainer->method));
    for (const struct field *field = fields.items; field < fields.items + fields.count; field++) {
        if (field->count)
            writer_note_count(writer, field->key, *field->count);
        else
            writer_note(writer, field->key, double_text(*field->real).chars);
    }
}

/* The caller holds the trainer's lock and the default set's. */
static eg_status capture(struct save *save, eg_trainer *trainer, const eg_random *random)
{
    TRY(save_start(save, trainer->model, ROOTS_VERSION));
    TRY(trainer_settle(trainer));
    TRY(check_trainer_ready(trainer));
    save_ties(save, trainer->model, NULL, 0);
    TRY(save_slots(save, trainer));
    TRY(pending_save(save, trainer->model));
    TRY(save_frozen(save, trainer->model));
    for (size_t i = 0; i < trainer->notes.count; i++) {
        const struct run_note *note = &trainer->notes.items[i];
        if (note->value)
            TRY(save_note(save, RUN_NOTE_PREFIX, note->key, note->value));
    }
    save_scalars(&save->writer, trainer, random);
    return EG_OK;
}

eg_status eg_trainer_save(eg_trainer *trainer, const eg_random *random, const char *path)
{
    if (!trainer || !path)
        return FAIL(EG_INVALID_ARGUMENT, "trainer_save: %s is NULL", trainer ? "path" : "trainer");
    eg_gradients *set = eg_default_gradients(eg_model_device(trainer->model));
    struct save save;
    trainer_lock(trainer);
    gradients_lock(set);
    const eg_status status = capture(&save, trainer, random);
    gradients_unlock(set);
    trainer_unlock(trainer);
    return with_file_context(save_end(&save, status, path), "trainer_save", path);
}
