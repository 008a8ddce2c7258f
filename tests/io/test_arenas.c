/* Where a file's weights lie on `cpu`: in shared huge pages, or in a mapping of the file. */
#include "scratch.h"

#include <sys/mman.h>
#include <unistd.h>

enum { MATRICES = 4, SIDE = 1024, ELEMENTS = SIDE * SIDE, MATRIX_BYTES = 2 * ELEMENTS };

static const char *saved_model(float value)
{
    eg_model *model;
    CHECK_OK(eg_model_new(device, 1, &model));
    for (int i = 0; i < MATRICES; i++)
        CHECK_OK(eg_parameter_convert(
            eg_model_add(model, NULL, EG_SHAPE(SIDE, SIDE), eg_init_constant(value + (float)i)),
            EG_BFLOAT16));
    CHECK_OK(eg_model_save(model, scratch("weights")));
    eg_model_free(model);
    return scratch("weights");
}

static uint64_t held(void)
{
    eg_device_trim(device);
    return eg_device_counter(device, EG_BYTES_HELD);
}

static char *address_of(const eg_model *model, size_t number)
{
    eg_tensor *tensor;
    CHECK_OK(eg_tensor_of_parameter(eg_model_parameter(model, number), &tensor));
    char *address = eg_tensor_memory(tensor)->handle;
    eg_tensor_free(tensor);
    return address;
}

static bool is_resident(char *page)
{
    unsigned char state = 0;
    return mincore(page, 1, &state) == 0 && (state & 1);
}

static bool maps_a_file_named(const char *name)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    bool is_found = false;
    for (char line[4096]; maps && fgets(line, sizeof line, maps);)
        is_found |= strstr(line, name) != NULL;
    CHECK(maps && fclose(maps) == 0);
    return is_found;
}

static float first_value(const eg_model *model, size_t number)
{
    const float value = *value_of(eg_use(graph, eg_model_parameter(model, number)));
    eg_graph_clear(graph);
    return value;
}

static void each_weight_gives_its_own_pages_back(void)
{
    const char *path = saved_model(1);
    const uint64_t before = held();
    eg_model *model;
    CHECK_OK(model_of_path(path, NULL, &model));
    CHECK(eg_device_counter(device, EG_BYTES_HELD) == before + (uint64_t)MATRICES * MATRIX_BYTES);
    char *start = address_of(model, 0), *second = address_of(model, 1),
         *third = address_of(model, 2);
    CHECK((uintptr_t)start % (2 << 20) == 0 && second == start + MATRIX_BYTES);
    CHECK(is_resident(second) && is_resident(third));

    CHECK_OK(eg_parameter_convert(eg_model_parameter(model, 1), EG_FLOAT32));
    CHECK(!is_resident(second) && !is_resident(third - getpagesize()) && is_resident(third));
    CHECK(held() == before + (uint64_t)(MATRICES + 1) * MATRIX_BYTES);
    for (size_t i = 0; i < MATRICES; i++)
        CHECK(first_value(model, i) == (float)i + 1);

    eg_tensor *kept;
    CHECK_OK(eg_tensor_of_parameter(eg_model_parameter(model, 2), &kept));
    eg_model_free(model);
    CHECK(held() == before + MATRIX_BYTES && !is_resident(start) && is_resident(third));
    CHECK(value_of(eg_use_tensor(graph, kept))[ELEMENTS - 1] == 3);
    eg_tensor_free(kept);
    eg_graph_clear(graph);
    CHECK(held() == before);
}

static void a_mapped_model_holds_nothing_and_survives_a_save_over_its_file(void)
{
    const char *path = saved_model(1);
    const uint64_t before = held();
    eg_model *model;
    CHECK_OK(model_of_path(path, &FILE_OPTIONS(.maps = true), &model));
    CHECK(held() == before && maps_a_file_named("/weights"));
    CHECK((uintptr_t)address_of(model, 1) % 64 == 0);
    const uint64_t hash = hash_of(model);
    CHECK_OK(eg_model_save(model, path));
    (void)saved_model(5);
    CHECK(hash_of(model) == hash);
    eg_model_free(model);
    CHECK(!maps_a_file_named("/weights"));
}

static void training_a_mapped_table_leaves_the_file_alone(void)
{
    eg_model *model = empty_model();
    eg_model_add_table(model, "words", 2, EG_SHAPE(2), eg_init_constant(1));
    CHECK_OK(eg_model_save(model, scratch("table")));
    const struct bytes saved = read_bytes(scratch("table"));
    CHECK_OK(model_of_path(scratch("table"), &FILE_OPTIONS(.maps = true), &model));
    eg_trainer *trainer;
    CHECK_OK(eg_trainer_new(model, EG_SGD, &trainer));
    CHECK_OK(eg_backward(
        eg_sum(eg_lookup(eg_model_parameter(model, 0), eg_index(graph, 0)), EG_ALL_AXES)));
    CHECK_OK(eg_trainer_update(trainer));
    CHECK(first_value(model, 0) < 1 && !maps_a_file_named("/table"));
    CHECK(same_bytes(saved, read_bytes(scratch("table"))));
    eg_trainer_free(trainer);
    eg_model_free(model);
}

static void a_misaligned_tensor_is_read_instead(void)
{
    for (int spaces = 0; spaces < 4; spaces++) {
        char header[100];
        (void)snprintf(header, sizeof header,
                       "{'w':{'dtype':'F32','shape':[2],'data_offsets':[0,8]}}%*s", spaces, "");
        eg_model *model;
        CHECK_OK(model_of_path(safetensors_with(header, FLOATS(1, 2), 8),
                               &FILE_OPTIONS(.maps = true), &model));
        CHECK((uintptr_t)address_of(model, 0) % sizeof(float) == 0);
        CHECK_WEIGHTS(eg_model_find(model, "w"), 1, 2);
        eg_model_free(model);
    }
}

const struct test tests[] = {
    TEST(each_weight_gives_its_own_pages_back),
    TEST(a_mapped_model_holds_nothing_and_survives_a_save_over_its_file),
    TEST(training_a_mapped_table_leaves_the_file_alone),
    TEST(a_misaligned_tensor_is_read_instead),
    {0},
};
