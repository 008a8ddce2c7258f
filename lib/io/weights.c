/* Loading weights: matching a file's tensors with a model's parameters. */
#include "io/weights.h"

#include "base/error.h"
#include "base/quote.h"
#include "base/shape.h"
#include "device/loan.h"
#include "io/format.h"

#include <equigrad/stored.h>

#include <stdlib.h>

/* The matching of tensors to parameters: the prefix that selects tensors, and the progress of a
 * match by position. */
struct search {
    const eg_file *file;
    eg_matching matching;
    const char *prefix;
    size_t prefix_length;
    size_t next[2]; /* among dense tensors, and among tables */
    struct text name;
};

static bool is_selected(const struct search *search, const struct stored_tensor *tensor)
{
    const char *name = path_start(tensor->about.name);
    for (size_t i = 0; i < search->prefix_length; i++, name++)
        if (path_char(*name) != path_char(search->prefix[i]))
            return false;
    if (tensor->original && search->matching == EG_BY_POSITION)
        return false;
    return !tensor->about.is_state &&
           (search->prefix_length == 0 || *name == '\0' || path_char(*name) == '.');
}

static eg_status check_search(const struct search *search)
{
    const eg_file *file = search->file;
    bool is_empty = true;
    for (size_t i = 0; i < file->tensors.count; i++) {
        const struct stored_tensor *tensor = &file->tensors.items[i];
        if (!is_selected(search, tensor))
            continue;
        is_empty = false;
        if (search->matching == EG_BY_POSITION && tensor->position == NO_INDEX)
            return FAIL(EG_BAD_FILE, "it records no position for tensor %s; load it by name",
                        QUOTED(tensor->about.name));
    }
    if (is_empty && search->prefix_length > 0 && file->tensors.count > 0)
        return FAIL(EG_BAD_FILE, "no tensor lies under the prefix %s; the first is %s",
                    QUOTED(search->prefix), QUOTED(file->tensors.items[0].about.name));
    return EG_OK;
}

static const struct stored_tensor *next_by_position(struct search *search, bool is_table)
{
    for (size_t *next = &search->next[is_table]; *next < search->file->tensors.count;) {
        const struct stored_tensor *tensor = &search->file->tensors.items[(*next)++];
        if (tensor->about.is_table == is_table && is_selected(search, tensor))
            return tensor;
    }
    return NULL;
}

static eg_status find_by_name(struct search *search, const char *name,
                              const struct stored_tensor **found)
{
    text_reset(&search->name);
    text_add(&search->name, "%.*s%s%s", (int)search->prefix_length, search->prefix,
             search->prefix_length > 0 ? "." : "", name);
    if (!text_result(&search->name))
        return EG_OUT_OF_MEMORY;
    *found = file_find(search->file, text_result(&search->name));
    if (*found && (*found)->is_duplicate)
        return FAIL(EG_BAD_FILE, "tensor %s is given twice", QUOTED((*found)->about.name));
    return EG_OK;
}

/* A tied weight needs a parameter under only one of its names. */
static bool is_matched(const struct load *load, const struct stored_tensor *tensor)
{
    while (tensor && load->parameter_of[tensor - load->file->tensors.items] == NO_INDEX)
        tensor = tensor->next_alias;
    return tensor != NULL;
}

/* Returns the first selected tensor that has no parameter. Integer tensors are ignored, since
 * PyTorch keeps counters and indices among its parameters. */
static const struct stored_tensor *first_unmatched(const struct load *load,
                                                   const struct search *search)
{
    for (size_t i = 0; i < load->file->tensors.count; i++) {
        const struct stored_tensor *tensor = &load->file->tensors.items[i];
        if (!tensor->original && !is_matched(load, tensor) && is_selected(search, tensor) &&
            tensor->about.loads_as != EG_INT32)
            return tensor;
    }
    return NULL;
}

static const char *kind_name(bool is_table)
{
    return is_table ? "table" : "dense tensor";
}

static eg_status explain_missing(const struct load *load, const struct search *search,
                                 const eg_parameter *parameter,
                                 const struct stored_tensor *unmatched)
{
    eg_short_text name =
        quote(name_within(load->model, parameter), strlen(name_within(load->model, parameter)));
    const char *kind =
        search->matching == EG_BY_POSITION ? kind_name(parameter->is_table) : "tensor";
    if (!unmatched)
        return FAIL(EG_BAD_FILE, "it has no %s for parameter %s", kind, name.chars);
    return FAIL(EG_BAD_FILE, "it has no %s for parameter %s, and no parameter takes its %s %s",
                kind, name.chars, kind_name(unmatched->about.is_table),
                QUOTED(unmatched->about.name));
}

static eg_status match(struct load *load, struct search *search)
{
    TRY(check_search(search));
    const eg_parameter *missing = NULL;
    for (size_t i = 0; i < load->model->parameters.count; i++) {
        const eg_parameter *parameter = load->model->parameters.items[i];
        const struct stored_tensor *tensor;
        if (search->matching == EG_BY_POSITION)
            tensor = next_by_position(search, parameter->is_table);
        else
            TRY(find_by_name(search, name_within(load->model, parameter), &tensor));
        if (tensor)
            load->parameter_of[tensor - load->file->tensors.items] = i;
        else if (!missing)
            missing = parameter;
    }
    const struct stored_tensor *unmatched = first_unmatched(load, search);
    if (missing)
        return explain_missing(load, search, missing, unmatched);
    if (unmatched && search->matching != EG_BY_NAME_SUBSET)
        return FAIL(EG_BAD_FILE, "no parameter takes its %s %s",
                    kind_name(unmatched->about.is_table), QUOTED(unmatched->about.name));
    return EG_OK;
}

/* DyNet has no rank 0, and reads sizes past the rank as 1. */
static eg_shape without_trailing_ones(eg_shape shape)
{
    while (shape.rank > 0 && shape.rank <= EG_MAX_RANK && shape.sizes[shape.rank - 1] == 1)
        shape.rank--;
    return shape;
}

eg_status load_check_fit(const struct load *load, const struct stored_tensor *tensor,
                         const eg_parameter *parameter)
{
    const eg_file_tensor *about = &tensor->about;
    if (about->shape.rank > EG_MAX_RANK)
        return FAIL(EG_BAD_FILE, "tensor %s has rank %d, but the limit is %d", QUOTED(about->name),
                    about->shape.rank, EG_MAX_RANK);
    if (!eg_shape_equal(without_trailing_ones(about->shape),
                        without_trailing_ones(parameter->shape)))
        return FAIL(EG_BAD_FILE, "tensor %s has shape %s, but parameter %s has shape %s",
                    QUOTED(about->name), SHAPE_TEXT(&about->shape),
                    QUOTED(name_within(load->model, parameter)), SHAPE_TEXT(&parameter->shape));
    return stored_check_type(tensor);
}

eg_status load_read(struct load *load, const struct stored_tensor *tensor, float **values)
{
    if ((*values = tensor->values))
        return EG_OK;
    TRY(stored_check_type(tensor));
    TRY(ARRAY_RESERVE(&load->scratch, tensor->about.count));
    return stored_read(tensor, *values = load->scratch.items);
}

/* A load changes no value, so it may widen a tensor, but never narrows one. Sizes of 1 at the end
 * of a shape would cut q8 and q4 into other blocks. */
static eg_type type_to_take(const struct stored_tensor *tensor, eg_parameter *parameter)
{
    const eg_type type = tensor->about.loads_as;
    if (!is_narrow(type) ||
        (has_scales(type) && row_length(&tensor->about.shape) != row_length(&parameter->shape)))
        return EG_FLOAT32;
    return file_note(tensor->holder, NOTE_FORMAT) || eg_parameter_type(parameter) == type
               ? type
               : EG_FLOAT32;
}

static eg_status stage_weights(struct load *load)
{
    const struct stored_tensor *tensors = load->file->tensors.items;
    for (size_t i = 0; i < load->file->tensors.count; i++) {
        eg_parameter *parameter = eg_model_parameter(load->model, load->parameter_of[i]);
        if (!parameter)
            continue;
        TRY(load_check_fit(load, &tensors[i], parameter));
        if (is_narrow(type_to_take(&tensors[i], parameter)))
            placer_expect(&load->staging.placer, &tensors[i], tensors[i].about.loads_as);
    }
    for (size_t i = 0; i < load->file->tensors.count; i++) {
        eg_parameter *parameter = eg_model_parameter(load->model, load->parameter_of[i]);
        if (parameter)
            TRY(staging_add(&load->staging, parameter, &tensors[i],
                            type_to_take(&tensors[i], parameter)));
    }
    return EG_OK;
}

size_t load_find_parameter(const struct load *load, const char *name)
{
    const struct stored_tensor *weights = file_find(load->file, name);
    return weights ? load->parameter_of[weights - load->file->tensors.items] : NO_INDEX;
}

/* Compares the layers' options with the saved ones, wherever both are recorded. */
static eg_status check_layer_options(const struct load *load)
{
    for (size_t i = 0; i < load->file->notes.count; i++) {
        const eg_file_note *note = &load->file->notes.items[i];
        if (!has_prefix(note->key, OPTIONS_PREFIX))
            continue;
        const size_t number = load_find_parameter(load, note->key + strlen(OPTIONS_PREFIX));
        const eg_parameter *parameter = eg_model_parameter(load->model, number);
        if (parameter && parameter->layer_options &&
            strcmp(parameter->layer_options, note->value) != 0)
            return FAIL(EG_BAD_FILE,
                        "it was saved from a layer with %s, but the layer of %s has \"%s\"",
                        QUOTED(note->value), QUOTED(name_within(load->model, parameter)),
                        parameter->layer_options);
    }
    return EG_OK;
}

eg_status load_start(struct load *load, eg_model *model, struct location where)
{
    *load = (struct load){.model = model};
    TRY(file_open(where, &load->file));
    load->parameter_of = allocate_zeroed(load->file->tensors.count, sizeof *load->parameter_of);
    load->staging.placer.device = eg_model_device(model);
    if (!load->parameter_of)
        return EG_OUT_OF_MEMORY;
    for (size_t i = 0; i < load->file->tensors.count; i++)
        load->parameter_of[i] = NO_INDEX;
    return EG_OK;
}

eg_status load_prepare(struct load *load, const char *prefix, eg_matching matching)
{
    struct search search = {.file = load->file, .matching = matching};
    search.prefix = path_start(prefix ? prefix : "");
    search.prefix_length = strlen(search.prefix);
    if (search.prefix_length > 0 && path_char(search.prefix[search.prefix_length - 1]) == '.')
        search.prefix_length--;
    eg_status status = match(load, &search);
    free(search.name.chars.items);
    TRY(status);
    TRY(check_layer_options(load));
    return stage_weights(load);
}

eg_status load_commit(struct load *load)
{
    /* A release function might wait for a parameter that the commit has claimed. */
    postpone_loans();
    const eg_status status = staging_commit(&load->staging);
    resume_loans(eg_model_device(load->model));
    return status;
}

void load_end(struct load *load)
{
    staging_free(&load->staging);
    if (load->model)
        pool_tidy(eg_model_device(load->model));
    free(load->parameter_of);
    free(load->scratch.items);
    eg_file_close(load->file);
}

eg_status eg_model_load(eg_model *model, const char *path, const char *prefix, eg_matching matching)
{
    TRY(check_model_and_path(model, path, "model_load"));
    if ((unsigned)matching > EG_BY_NAME_SUBSET)
        return FAIL(EG_INVALID_ARGUMENT, "model_load: matching is %d, which is no eg_matching",
                    (int)matching);
    struct load load;
    eg_status status = load_start(&load, model, (struct location){.path = path});
    if (status == EG_OK)
        status = load_prepare(&load, prefix, matching);
    if (status == EG_OK)
        status = load_commit(&load);
    load_end(&load);
    return with_file_context(status, "model_load", path);
}
