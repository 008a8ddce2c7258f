/* Models and tensors that are made from a file, and take their shapes and types from it. */
#include "base/options.h"
#include "base/quote.h"
#include "device/transfer.h"
#include "graph/indices.h"
#include "io/format.h"
#include "io/placing.h"
#include "nn/model.h"
#include "store/tensor.h"

#include <stdlib.h>

struct making {
    const eg_file *file;
    eg_model_file_options options;
    eg_model *model;
    eg_weight_choice *choices; /* for each listed tensor */
    struct placer placer;
    struct text name;
};

static eg_status check_shape(const eg_shape *shape)
{
    return shape_check(shape) == EG_OK ? EG_OK : EG_BAD_FILE;
}

/* Leaves the name in `making->name`, with dots for its slashes. */
static eg_status take_name(struct making *making, const char *name)
{
    text_set_path(&making->name, name);
    const char *path = text_result(&making->name);
    if (!path)
        return EG_OUT_OF_MEMORY;
    if (!*path)
        return FAIL(EG_BAD_FILE, "a parameter needs a name");
    return model_check_name(making->model, path) == EG_OK ? EG_OK : EG_BAD_FILE;
}

static eg_status check_choice(struct making *making, const struct stored_tensor *tensor,
                              const eg_weight_choice *choice)
{
    const eg_shape *shape = &tensor->about.shape;
    if (tensor->is_duplicate)
        return FAIL(EG_BAD_FILE, "it is given twice");
    TRY(take_name(making, tensor->about.name));
    TRY(check_shape(shape));
    TRY(check_stored_type(choice->type));
    if (choice->is_table && (shape->rank == 0 || shape->sizes[0] > INT32_MAX))
        return FAIL(tensor->about.is_table ? EG_BAD_FILE : EG_INVALID_ARGUMENT,
                    "shape %s cannot be a table's", SHAPE_TEXT(shape));
    return EG_OK;
}

static eg_status choose(struct making *making, const struct stored_tensor *tensor,
                        eg_weight_choice *choice)
{
    const eg_model_file_options *options = &making->options;
    const eg_file_tensor *about = &tensor->about;
    *choice = (eg_weight_choice){options->type != EG_NO_TYPE ? options->type : about->loads_as,
                                 about->is_table, about->is_state || about->loads_as == EG_INT32};
    if (!choice->is_left_out && options->choose)
        options->choose(about, choice, options->context);
    if (choice->is_left_out)
        return EG_OK;
    TRY(stored_check_type(tensor));
    TRY(with_tensor_context(check_choice(making, tensor, choice), about->name));
    placer_expect(&making->placer, tensor, choice->type);
    return EG_OK;
}

static eg_status add_parameter(struct making *making, const struct stored_tensor *tensor,
                               const eg_weight_choice *choice)
{
    const struct storage storage = storage_of(choice->type, &tensor->about.shape);
    struct buffer *value;
    eg_parameter *parameter;
    TRY(take_name(making, tensor->about.name));
    TRY(placer_make(&making->placer, tensor, &storage, &value));
    TRY(parameter_adopt(making->placer.device, text_result(&making->name), &tensor->about.shape,
                        value, &parameter));
    parameter->is_table = choice->is_table;
    const eg_status status = model_adopt(making->model, parameter);
    if (status != EG_OK)
        parameter_release(parameter);
    return status;
}

/* The parameter that a tensor of this name became, or NULL. */
static eg_status find_parameter(struct making *making, const char *name, eg_parameter **parameter)
{
    text_set_path(&making->name, name);
    *parameter = eg_model_find(making->model, text_result(&making->name));
    return text_result(&making->name) ? EG_OK : EG_OUT_OF_MEMORY;
}

/* A note whose key could be no parameter's name is only a note. */
static eg_status add_tie(struct making *making, const struct stored_tensor *alias)
{
    eg_parameter *parameter;
    TRY(find_parameter(making, alias->original->about.name, &parameter));
    if (!parameter || alias->is_duplicate)
        return EG_OK;
    const eg_status status = take_name(making, alias->about.name);
    if (status != EG_OK)
        return status == EG_BAD_FILE ? EG_OK : status;
    return model_tie(making->model, text_result(&making->name), parameter);
}

/* A later save then records the layers' options again. */
static eg_status keep_layer_options(struct making *making, const eg_file_note *note)
{
    eg_parameter *parameter = NULL;
    if (has_prefix(note->key, OPTIONS_PREFIX))
        TRY(find_parameter(making, note->key + strlen(OPTIONS_PREFIX), &parameter));
    if (!parameter)
        return EG_OK;
    const size_t size = strlen(note->value) + 1;
    free(parameter->layer_options);
    if (!(parameter->layer_options = allocate_zeroed(size, 1)))
        return EG_OUT_OF_MEMORY;
    memcpy(parameter->layer_options, note->value, size);
    return EG_OK;
}

/* All that the header can get wrong is found before any data is read. */
static eg_status make_model(struct making *making, eg_device *device)
{
    const eg_file *file = making->file;
    const struct stored_tensor *tensors = file->tensors.items;
    const size_t count = file_listed_count(file);
    if (making->options.type != EG_NO_TYPE)
        TRY(check_stored_type(making->options.type));
    making->placer = (struct placer){device, .maps = making->options.maps,
                                     .skips_checksums = making->options.skips_checksums};
    TRY(eg_model_new(device, making->options.seed, &making->model));
    if (!(making->choices = allocate_zeroed(count, sizeof *making->choices)))
        return EG_OUT_OF_MEMORY;
    for (size_t i = 0; i < count; i++)
        TRY(choose(making, &tensors[i], &making->choices[i]));
    for (size_t i = 0; i < count; i++)
        if (!making->choices[i].is_left_out)
            TRY(with_tensor_context(add_parameter(making, &tensors[i], &making->choices[i]),
                                    tensors[i].about.name));
    for (size_t i = count; i < file->tensors.count; i++)
        TRY(add_tie(making, &tensors[i]));
    for (size_t i = 0; i < file->notes.count; i++)
        TRY(keep_layer_options(making, &file->notes.items[i]));
    return EG_OK;
}

eg_status eg_model_of_file(eg_device *device, const eg_file *file,
                           const eg_model_file_options *options, eg_model **model)
{
    if (model)
        *model = NULL;
    if (!device || !file || !model)
        return FAIL(EG_INVALID_ARGUMENT, "model_of_file: %s is NULL",
                    !device ? "device"
                    : !file ? "file"
                            : "model");
    struct making making = {.file = file};
    eg_status status = READ_OPTIONS(options, &making.options, context);
    if (status == EG_OK)
        status = make_model(&making, device);
    placer_end(&making.placer);
    free(making.choices);
    free(making.name.chars.items);
    if (status != EG_OK) {
        eg_model_free(making.model);
        return FAIL_IN(status, "model_of_file: %s", file->quoted_path.chars);
    }
    *model = making.model;
    return EG_OK;
}

static eg_status make_indices(eg_device *device, const struct stored_tensor *stored,
                              int32_t *indices, eg_tensor **tensor)
{
    const eg_shape *shape = &stored->about.shape;
    const struct tensor_layout layout = dense_layout(shape);
    struct buffer *value;
    TRY(stored_read_integers(stored, indices));
    TRY(upload_values(device, shape, indices, EG_INT32, &value));
    TRY(tensor_adopt(device, shape, EG_INT32, value, &layout, tensor));
    const struct index_range range = range_of(indices, shape_count(shape));
    (*tensor)->has_bounds = true;
    (*tensor)->lowest_index = range.lowest;
    (*tensor)->highest_index = range.highest;
    return EG_OK;
}

static eg_status make_numbers(eg_device *device, const struct stored_tensor *stored,
                              eg_tensor **tensor)
{
    TRY(stored_check_type(stored));
    const struct tensor_layout layout = dense_layout(&stored->about.shape);
    const struct storage storage = storage_of(stored->about.loads_as, &stored->about.shape);
    struct placer placer = {.device = device};
    struct buffer *value;
    const eg_status status = placer_make(&placer, stored, &storage, &value);
    placer_end(&placer);
    TRY(with_tensor_context(status, stored->about.name));
    return tensor_adopt(device, &stored->about.shape, EG_NO_TYPE, value, &layout, tensor);
}

static eg_status make_tensor(eg_device *device, const eg_file *file, size_t number,
                             eg_tensor **tensor)
{
    const struct stored_tensor *stored;
    TRY(file_listed_tensor(file, number, &stored));
    TRY(with_tensor_context(check_shape(&stored->about.shape), stored->about.name));
    if (stored->about.loads_as != EG_INT32)
        return make_numbers(device, stored, tensor);
    int32_t *indices = allocate_zeroed(stored->about.count, sizeof *indices);
    const eg_status status =
        indices ? make_indices(device, stored, indices, tensor) : EG_OUT_OF_MEMORY;
    free(indices);
    return status;
}

eg_status eg_tensor_of_file(eg_device *device, const eg_file *file, size_t number,
                            eg_tensor **tensor)
{
    if (tensor)
        *tensor = NULL;
    if (!device || !file || !tensor)
        return FAIL(EG_INVALID_ARGUMENT, "tensor_of_file: %s is NULL",
                    !device ? "device"
                    : !file ? "file"
                            : "tensor");
    const eg_status status = make_tensor(device, file, number, tensor);
    return status == EG_OK ? EG_OK : FAIL_IN(status, "tensor_of_file: %s", file->quoted_path.chars);
}
