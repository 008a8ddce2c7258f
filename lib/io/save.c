/* Saving a model's weights, with its ties and the caller's notes and integers. */
#include "base/error.h"
#include "base/quote.h"
#include "io/format.h"
#include "io/weights.h"

#include <stdlib.h>

eg_status save_note(struct save *save, const char *prefix, const char *name, const char *value)
{
    struct text key = {0};
    text_add(&key, "%s%s", prefix, name);
    const bool has_key = text_result(&key) != NULL;
    if (has_key)
        writer_note(&save->writer, text_result(&key), value);
    free(key.chars.items);
    return has_key ? EG_OK : EG_OUT_OF_MEMORY;
}

eg_status save_start(struct save *save, const eg_model *model, int version)
{
    *save = (struct save){0};
    TRY(snapshot_add(&save->copies, model->parameters.items, model->parameters.count));
    for (size_t i = 0; i < save->copies.count; i++)
        if (buffer_is_narrow(save->copies.items[i]->value))
            version = NARROW_VERSION;
    writer_start(&save->writer, version);
    for (size_t i = 0; i < model->parameters.count; i++) {
        const eg_parameter *parameter = model->parameters.items[i];
        const char *name = name_within(model, parameter);
        writer_add_weights(
            &save->writer, name, parameter->is_table,
            (struct tensor_source){.parameter = save->copies.items[i], .shape = parameter->shape});
        if (parameter->layer_options)
            TRY(save_note(save, OPTIONS_PREFIX, name, parameter->layer_options));
    }
    return EG_OK;
}

void save_ties(struct save *save, const eg_model *model, const eg_file_note *notes, size_t count)
{
    const eg_model *top = model;
    while (top->parent)
        top = top->parent;
    for (size_t i = 0; i < top->ties.count; i++) {
        const struct tie *tie = &top->ties.items[i];
        if (!has_prefix(tie->name, model->prefix) ||
            !has_prefix(full_name_in(model, tie->parameter), model->prefix))
            continue;
        const eg_file_note note = {tie->name + strlen(model->prefix),
                                   name_within(model, tie->parameter)};
        if (!has_prefix(note.key, OUR_PREFIX) &&
            (count == 0 || !bsearch(&note, notes, count, sizeof note, compare_notes)))
            writer_note(&save->writer, note.key, note.value);
    }
}

void save_last_copy(struct save *save, const char *slot, const char *name)
{
    eg_parameter *copy = save->copies.items[save->copies.count - 1];
    writer_add_state(&save->writer, slot, name,
                     (struct tensor_source){.parameter = copy, .shape = copy->shape});
}

eg_status save_end(struct save *save, eg_status status, const char *path)
{
    if (status != EG_OK)
        save->writer.status = status;
    status = writer_save(&save->writer, path);
    snapshot_free(&save->copies);
    for (size_t i = 0; i < save->indices.count; i++)
        free(save->indices.items[i]);
    free(save->indices.items);
    return status;
}

/* A model that failed to make a part would be saved or loaded without it. */
eg_status check_model_and_path(const eg_model *model, const char *path, const char *call)
{
    if (!model || !path)
        return FAIL(EG_INVALID_ARGUMENT, "%s: %s is NULL", call, model ? "path" : "model");
    return with_file_context(eg_model_status(model), call, path);
}

static eg_status check_note(const eg_file_note *note, size_t number)
{
    if (!note->key || !note->value)
        return FAIL(EG_INVALID_ARGUMENT, "the %s of note %zu is NULL", note->key ? "value" : "key",
                    number);
    if (!is_utf8(note->key) || !is_utf8(note->value))
        return FAIL(EG_INVALID_ARGUMENT, "note %s is not UTF-8", QUOTED(note->key));
    if (has_prefix(note->key, OUR_PREFIX) && !has_prefix(note->key, RUN_NOTE_PREFIX))
        return FAIL(EG_INVALID_ARGUMENT, "the key %s is reserved", QUOTED(note->key));
    return EG_OK;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static eg_status check_integers(const eg_model *model, const eg_file_integers *tensor)
{
    if (!tensor->name || !*tensor->name)
        return FAIL(EG_INVALID_ARGUMENT, "a tensor of integers needs a name");
    TRY(model_check_name(model, tensor->name));
    if (eg_model_find(model, tensor->name))
        return FAIL(EG_INVALID_ARGUMENT, "%s is a parameter's name", QUOTED(tensor->name));
    TRY(shape_check_given(&tensor->shape));
    if (!is_integer(tensor->type) || tensor->shape.batch != 1 ||
        (!tensor->elements && shape_count(&tensor->shape) > 0))
        return FAIL(EG_INVALID_ARGUMENT,
                    "tensor %s needs a type of integers, a shape with no batch, and its elements",
                    QUOTED(tensor->name));
    return EG_OK;
}

static eg_status check_all_integers(const eg_model *model, const eg_file_integers *integers,
                                    size_t n)
{
    for (size_t i = 0; i < n; i++)
        TRY(check_integers(model, &integers[i]));
    if (n < 2)
        return EG_OK;
    const char **names = (const char **)allocate_zeroed(n, sizeof *names);
    if (!names)
        return EG_OUT_OF_MEMORY;
    for (size_t i = 0; i < n; i++)
        names[i] = integers[i].name;
    qsort((void *)names, n, sizeof *names, compare_names);
    eg_status status = EG_OK;
    for (size_t i = 1; status == EG_OK && i < n; i++)
        if (strcmp(names[i - 1], names[i]) == 0)
            status = FAIL(EG_INVALID_ARGUMENT, "tensor %s is given twice", QUOTED(names[i]));
    free((void *)names);
    return status;
}

/* What a caller saves beside the weights. */
struct extras {
    const eg_file_note *notes;
    size_t note_count;
    const eg_file_integers *integers;
    size_t integer_count;
};

/* `sorted` has room for a copy of the notes. */
static eg_status save_weights(const eg_model *model, const char *path, const struct extras *extras,
                              eg_file_note *sorted)
{
    const size_t count = extras->note_count;
    for (size_t i = 0; i < count; i++) {
        TRY(check_note(&extras->notes[i], i));
        sorted[i] = extras->notes[i];
    }
    qsort(sorted, count, sizeof *sorted, compare_notes);
    for (size_t i = 1; i < count; i++)
        if (compare_notes(&sorted[i - 1], &sorted[i]) == 0)
            return FAIL(EG_INVALID_ARGUMENT, "note %s is given twice", QUOTED(sorted[i].key));
    TRY(check_all_integers(model, extras->integers, extras->integer_count));

    struct save save;
    const eg_status status = save_start(&save, model, WEIGHTS_VERSION);
    for (size_t i = 0; i < extras->integer_count; i++) {
        const eg_file_integers *tensor = &extras->integers[i];
        writer_add_weights(&save.writer, tensor->name, false,
                           (struct tensor_source){.integers = tensor->elements,
                                                  .shape = tensor->shape,
                                                  .type = tensor->type});
    }
    for (size_t i = 0; i < count; i++)
        writer_note(&save.writer, sorted[i].key, sorted[i].value);
    save_ties(&save, model, sorted, count);
    return save_end(&save, status, path);
}

static eg_status save_call(const char *call, const eg_model *model, const char *path,
                           struct extras extras)
{
    TRY(check_model_and_path(model, path, call));
    if (!extras.notes && extras.note_count > 0)
        return FAIL(EG_INVALID_ARGUMENT, "%s: notes is NULL", call);
    if (!extras.integers && extras.integer_count > 0)
        return FAIL(EG_INVALID_ARGUMENT, "%s: integers is NULL", call);
    eg_file_note *sorted = allocate_zeroed(extras.note_count, sizeof *sorted);
    const eg_status status = sorted ? save_weights(model, path, &extras, sorted) : EG_OUT_OF_MEMORY;
    free(sorted);
    return with_file_context(status, call, path);
}

eg_status eg_model_save(const eg_model *model, const char *path)
{
    return save_call("model_save", model, path, (struct extras){0});
}

eg_status eg_model_save_with_notes(const eg_model *model, const char *path,
                                   const eg_file_note *notes, size_t count)
{
    return save_call("model_save_with_notes", model, path, (struct extras){notes, count, NULL, 0});
}

eg_status eg_model_save_with_integers(const eg_model *model, const char *path,
                                      const eg_file_note *notes, size_t count,
                                      const eg_file_integers *integers, size_t n)
{
    return save_call("model_save_with_integers", model, path,
                     (struct extras){notes, count, integers, n});
}
