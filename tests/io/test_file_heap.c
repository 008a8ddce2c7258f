/* What files make the library ask of the heap. */
#include "heap.h"
#include "scratch.h"

/* Counts all that is asked for, as if nothing were freed. */
static bool is_modest(const char *path, eg_status want)
{
    size_t size = read_bytes(path).length;
    heap.bytes_asked = 0;
    return read_through(path) == want && heap.bytes_asked < 32 * size + 100000;
}

static void claims_cost_nothing(void)
{
    CHECK(is_modest(file_of("\xff\xff\xff\x04\0\0\0\0{}", 10), EG_BAD_FILE));
    CHECK(is_modest(safetensors_file("{'a':{'dtype':'F32','shape':[250000000],"
                                     "'data_offsets':[0,1000000000]}}",
                                     4),
                    EG_BAD_FILE));
    CHECK(is_modest(text_file("#Parameter# /a {10000,10000} 1600000001 ZERO_GRAD\n1 2 3 \n"),
                    EG_BAD_FILE));
}

static void the_densest_files_cost_a_multiple_of_their_size(void)
{
    enum { RECORDS = 10000 };
    char *text = (char *)new_floats((size_t)RECORDS * 16), *end = text;
    for (int i = 0; i < RECORDS; i++)
        end = stpcpy(end, "#Parameter# a {0} 0\n");
    CHECK(is_modest(text_file(text), EG_OK));
    end = stpcpy(text, "{'__metadata__':{");
    for (int i = 0; i < RECORDS; i++)
        end = stpcpy(end, "'':'',");
    CHECK(is_modest(safetensors_file(text, 0), EG_BAD_FILE));
    end = stpcpy(text, "{\"weight_map\":{");
    for (int i = 0; i < RECORDS; i++)
        end = stpcpy(end, "\"\":\"a\",");
    memcpy(end - 1, "}}", 3);
    CHECK(is_modest(text_file(text), EG_BAD_FILE));
}

static void making_and_saving_a_model_hold_a_piece_at_a_time(void)
{
    const char *path = safetensors_file(
        "{'w':{'dtype':'BF16','shape':[4096,1024],'data_offsets':[0,8388608]}}", 8388608);
    static const eg_type types[] = {EG_NO_TYPE, EG_FLOAT32, EG_Q4};
    for (size_t i = 0; i < COUNT(types); i++) {
        eg_model *model;
        heap.bytes_asked = 0;
        CHECK_OK(model_of_path(path, &FILE_OPTIONS(.type = types[i]), &model));
        CHECK_OK(eg_model_save(model, scratch("out")));
        CHECK(heap.bytes_asked < 2000000);
        eg_model_free(model);
    }
}

static void any_allocation_may_fail(void)
{
    eg_model *model;
    eg_trainer *trainer;
    CHECK_OK(eg_model_new(device, 1, &model));
    eg_model_add_table(model, "words", 5, EG_SHAPE(2), eg_init_constant(1));
    eg_model_add(eg_model_nest(model, "trainer"), "gain", EG_SHAPE(2), eg_init_constant(1));
    CHECK_OK(eg_trainer_new(model, EG_ADAM, &trainer));
    const char *path = scratch("out");
    eg_parameter *words = eg_model_parameter(model, 0);

    for (int job = 0; job < 3; job++) {
        int failures = 0;
        for (long call = 0;; call++) {
            (void)remove(path);
            uint64_t version = eg_parameter_version(words), steps = eg_trainer_steps(trainer);
            heap_fail_once(call);
            eg_status status = job == 0
                                   ? eg_trainer_load(trainer, NULL, DATA("version1.safetensors"))
                               : job == 1 ? eg_trainer_save(trainer, NULL, path)
                                          : eg_file_convert(DATA("xor.model"), path);
            bool was_reached = heap.calls > heap.first_failure;
            heap_recover();
            failures += status != EG_OK;
            CHECK(status == EG_OK || status == EG_OUT_OF_MEMORY);
            if (job > 0)
                CHECK(read_through(path) == (status == EG_OK ? EG_OK : EG_FILE_FAILED));
            else if (status != EG_OK)
                CHECK(eg_parameter_version(words) == version && eg_trainer_steps(trainer) == steps);
            if (!was_reached)
                break;
        }
        CHECK(failures > 5);
    }
    eg_trainer_free(trainer);
    eg_model_free(model);
}

const struct test tests[] = {
    TEST(claims_cost_nothing),
    TEST(the_densest_files_cost_a_multiple_of_their_size),
    TEST(making_and_saving_a_model_hold_a_piece_at_a_time),
    TEST(any_allocation_may_fail),
    {0},
};
