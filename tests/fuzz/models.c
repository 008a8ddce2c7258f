/* The readers of safetensors, of its indexes and of DyNet's text, and loading from them. */
#include "target.h"

/* An index may name any file of its folder, so the input lies in one of its own, with two shards.
 */
static char folder[1024];

static const char *path_of(const char *name)
{
    static char path[sizeof folder + 16];
    (void)snprintf(path, sizeof path, "%s/%s", folder, name);
    return path;
}

static const char *write_file(const char *name, const void *data, size_t size)
{
    (void)unlink(path_of(name)); /* some file systems flush a file that is overwritten */
    FILE *file = fopen(path_of(name), "wb");
    REQUIRE(file && (size == 0 || fwrite(data, 1, size, file) == size) && fclose(file) == 0);
    return path_of(name);
}

static void remove_folder(void)
{
    for (const char *name = "abi"; *name; name++)
        (void)unlink(path_of((char[]){*name, 0}));
    (void)rmdir(folder);
}

enum { SHARD_BYTES = 120, SHARD_HEADER = 88 };

static void write_shard(const char *name, const char *header)
{
    char bytes[SHARD_BYTES] = {SHARD_HEADER};
    (void)snprintf(bytes + 8, SHARD_HEADER + 1, "%-*s", SHARD_HEADER, header);
    (void)write_file(name, bytes, sizeof bytes);
}

static void make_folder(void)
{
    const char *parent = getenv("TMPDIR");
    (void)snprintf(folder, sizeof folder, "%s/equigrad-XXXXXX", parent ? parent : P_tmpdir);
    REQUIRE(mkdtemp(folder) && atexit(remove_folder) == 0);
    write_shard("a", "{\"words\":{\"dtype\":\"BF16\",\"shape\":[6,2],\"data_offsets\":[0,24]}}");
    write_shard("b", "{\"ids\":{\"dtype\":\"I64\",\"shape\":[3],\"data_offsets\":[0,24]}}");
}

static void read_tensors(eg_device *device, const eg_file *file, size_t size)
{
    const eg_file_tensor *tensor;
    for (size_t i = 0; (tensor = eg_file_tensor_at(file, i)); i++) {
        REQUIRE(tensor->count <= 2 * size && eg_file_find(file, tensor->name) != SIZE_MAX);
        void *values = malloc(tensor->count * sizeof(float) + 1);
        eg_status status = tensor->loads_as == EG_INT32
                               ? eg_file_read_indices(file, i, values, tensor->count)
                               : eg_file_read(file, i, values, tensor->count);
        REQUIRE(status == EG_OK || status == EG_BAD_FILE);
        free(values);
        eg_tensor *copy;
        status = eg_tensor_of_file(device, file, i, &copy);
        REQUIRE(status == EG_OK || status == EG_BAD_FILE);
        eg_tensor_free(copy);
    }
}

static uint64_t hash_of(const eg_model *model)
{
    uint64_t hash = 0;
    REQUIRE(eg_model_hash(model, &hash) == EG_OK);
    return hash;
}

/* Reading, mapping and widening must agree. */
static void make_models(eg_device *device, const eg_file *file)
{
    uint64_t hashes[4] = {0};
    for (int way = 0; way < 4; way++) {
        const eg_model_file_options options = {sizeof options, .maps = way == 1,
                                               .type = way == 2   ? EG_FLOAT32
                                                       : way == 3 ? EG_Q4
                                                                  : EG_NO_TYPE};
        eg_model *model;
        const eg_status status = eg_model_of_file(device, file, &options, &model);
        REQUIRE(status == EG_OK || status == EG_BAD_FILE);
        hashes[way] = model ? hash_of(model) : 0;
        eg_model_free(model);
    }
    REQUIRE(hashes[0] == hashes[1] && hashes[0] == hashes[2] && !hashes[0] == !hashes[3]);
}

/* The model is that of the checkpoint among the seeds. */
static void load_in_every_way(eg_device *device, const char *path)
{
    eg_model *model;
    eg_trainer *trainer;
    REQUIRE(eg_model_new(device, 1, &model) == EG_OK);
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
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!*folder)
        make_folder();
    const char *path = write_file("i", data, size);
    eg_file *file;
    const eg_status status = eg_file_open(path, &file);
    REQUIRE(status == EG_OK || status == EG_BAD_FILE ||
            (status == EG_FILE_FAILED && strstr(eg_last_error(), ": shard ")));
    if (status != EG_OK)
        return 0;
    eg_device *device;
    REQUIRE(eg_device_open("cpu", &device) == EG_OK);
    read_tensors(device, file, size);
    make_models(device, file);
    eg_file_close(file);
    load_in_every_way(device, path);
    eg_device_close(device);
    return 0;
}
