/* The readers of safetensors and of DyNet's text, and loading from them. */
#include "target.h"

static void read_tensors(const eg_file *file, size_t size)
{
    const eg_file_tensor *tensor;
    for (size_t i = 0; (tensor = eg_file_tensor_at(file, i)); i++) {
        REQUIRE(tensor->count <= 2 * size);
        float *values = malloc(tensor->count * sizeof *values + 1);
        const eg_status status = eg_file_read(file, i, values, tensor->count);
        REQUIRE(status == EG_OK || status == EG_BAD_FILE);
        free(values);
    }
}

static uint64_t hash_of(const eg_model *model)
{
    uint64_t hash = 0;
    REQUIRE(eg_model_hash(model, &hash) == EG_OK);
    return hash;
}

/* The model is that of the checkpoint among the seeds. */
static void load_in_every_way(const char *path)
{
    eg_device *device;
    eg_model *model;
    eg_trainer *trainer;
    REQUIRE(!eg_device_open("cpu", &device) && !eg_model_new(device, 1, &model));
    eg_model_add_table(model, "words", 5, EG_SHAPE(2), eg_init_constant(1));
    eg_model_add(eg_model_nest(model, "trainer"), "gain", EG_SHAPE(2), eg_init_constant(1));
    REQUIRE(eg_trainer_new(model, EG_ADAM, &trainer) == EG_OK);
    for (eg_matching way = EG_BY_NAME; way <= EG_BY_NAME_SUBSET + 1; way++) {
        const uint64_t before = hash_of(model);
        const eg_status status = way <= EG_BY_NAME_SUBSET
                                     ? eg_model_load(model, path, NULL, way)
                                     : eg_trainer_load(trainer, &(eg_random){0}, path);
        REQUIRE(status == EG_OK || (status == EG_BAD_FILE && hash_of(model) == before));
    }
    (void)eg_trainer_update(trainer); /* from whatever settings the file had */
    eg_trainer_free(trainer);
    eg_model_free(model);
    eg_device_close(device);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = file_holding(data, size);
    eg_file *file;
    const eg_status status = eg_file_open(path, &file);
    REQUIRE(status == EG_OK || status == EG_BAD_FILE);
    if (status == EG_OK) {
        read_tensors(file, size);
        eg_file_close(file);
        load_in_every_way(path);
    }
    return 0;
}
