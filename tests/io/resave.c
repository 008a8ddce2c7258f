/* resave IN OUT: loads a file into a model of float32 that is built to fit, and saves that.
 * resave IN OUT TYPE: saves the model that is made from the file, in a type or as it is "stored".
 */
#include <equigrad/equigrad.h>

#include <stdio.h>
#include <string.h>

static bool build_and_load(eg_device *device, const eg_file *file, const char *path,
                           eg_model **model)
{
    if (eg_model_new(device, 1, model) != EG_OK)
        return false;
    const eg_file_tensor *tensor;
    for (size_t i = 0; (tensor = eg_file_tensor_at(file, i)); i++)
        if (tensor->loads_as != EG_INT32)
            eg_model_add(*model, tensor->name, tensor->shape, eg_init_constant(0));
    return eg_model_load(*model, path, NULL, EG_BY_NAME) == EG_OK;
}

static bool make(eg_device *device, const eg_file *file, const char *name, eg_model **model)
{
    eg_model_file_options options = {.size = sizeof options};
    for (eg_type type = EG_FLOAT32; eg_type_name(type); type++)
        if (strcmp(name, eg_type_name(type)) == 0)
            options.type = type;
    return eg_model_of_file(device, file, &options, model) == EG_OK;
}

int main(int argc, char **argv)
{
    eg_device *device = NULL;
    eg_file *file = NULL;
    eg_model *model = NULL;
    const bool is_done = argc >= 3 && eg_device_open(NULL, &device) == EG_OK &&
                         eg_file_open(argv[1], &file) == EG_OK &&
                         (argc == 3 ? build_and_load(device, file, argv[1], &model)
                                    : make(device, file, argv[3], &model)) &&
                         eg_model_save(model, argv[2]) == EG_OK;
    if (!is_done)
        (void)fprintf(stderr, "resave: %s\n", eg_last_error());
    eg_model_free(model);
    eg_file_close(file);
    eg_device_close(device);
    return !is_done;
}
