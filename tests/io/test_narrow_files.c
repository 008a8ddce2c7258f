/* Saving and loading bfloat16, float16, q8 and q4. */
#include "scratch.h"

static const eg_type types[] = {EG_BFLOAT16, EG_FLOAT16, EG_Q8, EG_Q4, EG_FLOAT32};

/* Odd sizes, rows that end within a block, and tensors and rows of several pieces. */
static eg_model *model_in(eg_device *on, eg_type type)
{
    const eg_shape shapes[] = {EG_SHAPE(3),       EG_SCALAR,      EG_SHAPE(2, 3, 33),
                               EG_SHAPE(0, 5),    EG_SHAPE(5, 0), EG_SHAPE(2801, 100),
                               EG_SHAPE(2, 70001)};
    eg_model *model;
    CHECK_OK(eg_model_new(on, 1, &model));
    for (size_t i = 0; i < COUNT(shapes); i++) {
        const size_t count = eg_shape_count(shapes[i]);
        float *values = new_floats(count + 1);
        for (size_t j = 0; j < count; j++)
            values[j] = (float)((j + 1) * 2654435761U % 20011) / 7001 - 1.5F;
        CHECK_OK(eg_parameter_convert(eg_model_add(model, NULL, shapes[i], eg_init_values(values)),
                                      type));
    }
    return model;
}

/* Frees the model. */
static bool saves_as(eg_model *model, struct bytes want)
{
    const bool is_saved = is_ok(eg_model_save(model, scratch("again")));
    eg_model_free(model);
    return is_saved && same_bytes(read_bytes(scratch("again")), want);
}

static struct bytes save_from_cpu(eg_type type, const char *path, uint64_t *hash)
{
    eg_device *cpu;
    CHECK_OK(eg_device_open("cpu", &cpu));
    eg_model *model = model_in(cpu, type);
    CHECK_OK(eg_model_save(model, path));
    *hash = hash_of(model);
    eg_model_free(model);
    eg_device_close(cpu);
    return read_bytes(path);
}

static void check_reads(const char *path, const eg_model *model)
{
    eg_file *file;
    CHECK_OK(eg_file_open(path, &file));
    for (size_t i = 0; i < eg_model_parameter_count(model); i++) {
        eg_parameter *parameter = eg_model_parameter(model, i);
        const eg_file_tensor *tensor = eg_file_tensor_at(file, i);
        float *values = new_floats(tensor->count + 1);
        CHECK(eg_shape_equal(tensor->shape, eg_parameter_shape(parameter)));
        CHECK_OK(eg_file_read(file, i, values, tensor->count));
        CHECK(has_value(eg_use(graph, parameter), values, tensor->count));
    }
    eg_file_close(file);
}

static void every_type_comes_back_by_every_way(void)
{
    const char *path = scratch("narrow"), *wide = scratch("wide");
    uint64_t hash;
    (void)save_from_cpu(EG_FLOAT32, wide, &hash);
    for (size_t i = 0; i < COUNT(types); i++) {
        const struct bytes saved = save_from_cpu(types[i], path, &hash);
        eg_model *model;
        CHECK_OK(model_of_path(path, NULL, &model));
        check_reads(path, model);
        CHECK(hash_of(model) == hash && saves_as(model, saved));
        CHECK_OK(model_of_path(path, &FILE_OPTIONS(.maps = true), &model));
        CHECK(saves_as(model, saved));
        CHECK_OK(model_of_path(wide, &FILE_OPTIONS(.type = types[i], .maps = true), &model));
        CHECK(saves_as(model, saved));

        CHECK_OK(model_of_path(path, &FILE_OPTIONS(.type = EG_FLOAT32), &model));
        CHECK(hash_of(model) == hash);
        CHECK_OK(eg_model_load(model, path, NULL, EG_BY_POSITION));
        CHECK(saves_as(model, saved));
    }
}

static void one_narrow_type_becomes_another_as_by_eg_convert(void)
{
    uint64_t hash;
    (void)save_from_cpu(EG_Q8, scratch("q8"), &hash);
    eg_model *direct, *converted;
    CHECK_OK(model_of_path(scratch("q8"), &FILE_OPTIONS(.type = EG_Q4), &direct));
    CHECK_OK(model_of_path(scratch("q8"), NULL, &converted));
    for (size_t i = 0; i < eg_model_parameter_count(converted); i++)
        CHECK_OK(eg_parameter_convert(eg_model_parameter(converted, i), EG_Q4));
    CHECK(hash_of(direct) == hash_of(converted) && hash_of(direct) != hash);
    eg_model_free(direct);
    eg_model_free(converted);
}

static void a_foreign_file_narrows_no_parameter_that_was_wide(void)
{
    const char *path = safetensors_with("{'w':{'dtype':'BF16','shape':[2],'data_offsets':[0,4]}}",
                                        (uint16_t[]){0x3f81, 0x4000}, 4);
    for (size_t i = 0; i < COUNT(types); i++) {
        eg_model *model = empty_model();
        eg_parameter *w = eg_model_add(model, "w", EG_SHAPE(2), eg_init_values(FLOATS(0, 0)));
        CHECK_OK(eg_parameter_convert(w, types[i]));
        CHECK_OK(eg_model_load(model, path, NULL, EG_BY_NAME));
        CHECK(eg_parameter_type(w) ==
              (types[i] == EG_BFLOAT16 ? EG_BFLOAT16 : eg_device_type(device)));
        CHECK_WEIGHTS(w, 0x1.02p0F, 2);
    }
}

/* The bytes are those that docs/files.md describes. */
static const char *handmade_file(const char *note, const char *shape)
{
    static const uint8_t row[20] = {0x00, 0x38, 0,    0,    0x80, 0x8f, 0x89, 0x88, 0x88, 0x88,
                                    0x88, 0x88, 0x88, 0x88, 0x88, 0x88, 0x88, 0x88, 0x88, 0x88};
    char header[300];
    (void)snprintf(header, sizeof header,
                   "{'__metadata__':{'equigrad.format':'3','equigrad.stored.w':'%s',"
                   "'equigrad.stored.dropped':'Q8 [1]'},'w':{%s,'data_offsets':[0,20]}}",
                   note, shape);
    return safetensors_with(header, row, sizeof row);
}

static void q4_has_the_documented_bytes_whatever_the_shape_that_takes_it(void)
{
    const char *path = handmade_file("Q4 [3]", "'dtype':'U8','shape':[20]");
    for (int rank = 1; rank <= 2; rank++) {
        eg_model *model = empty_model();
        eg_parameter *w = eg_model_add(model, "w", eg_shape_from(rank, (int64_t[]){3, 1}),
                                       eg_init_values(FLOATS(0, 0, 0)));
        CHECK_OK(eg_model_load(model, path, NULL, EG_BY_NAME));
        CHECK(eg_parameter_type(w) == (rank == 1 ? EG_Q4 : eg_device_type(device)));
        CHECK_WEIGHTS(w, -4, 3.5F, 0.5F);
    }
    CHECK_FAILS(eg_model_load(empty_model(), path, NULL, EG_BY_NAME), EG_BAD_FILE,
                "no parameter takes its dense tensor \"w\"");
}

static void a_note_must_fit_its_tensor(void)
{
    static const char *const malformed[] = {"",
                                            "Q4",
                                            "Q5 [3]",
                                            "Q4 [3",
                                            "Q4 [3,]",
                                            "Q4 [,]",
                                            "Q4 [-3]",
                                            "Q4 [3] ",
                                            "Q4 [1][3]",
                                            "Q4 [1,1,1,1,1,1,1,1,3]",
                                            "Q4 [4294967296,4294967296]",
                                            "Q4 [9223372036854775808]"};
    for (size_t i = 0; i < COUNT(malformed); i++)
        CHECK_FAILS(read_through(handmade_file(malformed[i], "'dtype':'U8','shape':[20]")),
                    EG_BAD_FILE, "which is not Q8 or Q4 and a shape");
    CHECK_FAILS(read_through(handmade_file("Q4 [33]", "'dtype':'U8','shape':[20]")), EG_BAD_FILE,
                "tensor \"w\": its note says \"Q4 [33]\", so it must be U8 of shape {36}");
    CHECK_FAILS(read_through(handmade_file("Q4 [3]", "'dtype':'I8','shape':[20]")), EG_BAD_FILE,
                "must be U8");
    CHECK_FAILS(read_through(handmade_file("Q4 [3]", "'dtype':'U8','shape':[1,20]")), EG_BAD_FILE,
                "must be U8");
}

static void damage_is_found_unless_the_caller_waives_that(void)
{
    for (size_t i = 0; i < COUNT(types); i++) {
        uint64_t hash;
        const struct bytes file = save_from_cpu(types[i], scratch("whole"), &hash);
        const char *version = types[i] == EG_FLOAT32 ? "format\":\"1\"" : "format\":\"3\"";
        CHECK(memmem(file.start, file.length, version, strlen(version)) != NULL);
        file.start[file.length / 2] ^= 0x10;
        const char *path = file_of(file.start, file.length);
        CHECK_FAILS(read_through(path), EG_BAD_FILE, "does not match its checksum");
        eg_model *model;
        for (int maps = 0; maps < 2; maps++) {
            CHECK_FAILS(model_of_path(path, &FILE_OPTIONS(.maps = maps), &model), EG_BAD_FILE,
                        "does not match its checksum");
            CHECK_OK(
                model_of_path(path, &FILE_OPTIONS(.maps = maps, .skips_checksums = true), &model));
            eg_model_free(model);
        }
    }
}

/* A frozen q8 matrix and bfloat16 table, beside a gain that is trained. */
static eg_trainer *new_run(bool is_narrow)
{
    eg_model *model = empty_model();
    eg_trainer *trainer;
    eg_parameter *words = eg_model_add_table(model, "base.words", 3, EG_SHAPE(40),
                                             eg_init_uniform(-1, 1)),
                 *matrix = eg_model_add(model, "base.w", EG_SHAPE(3, 40), eg_init_uniform(-1, 1));
    eg_model_add(model, "gain", EG_SHAPE(40), eg_init_uniform(0, 1));
    if (is_narrow) {
        CHECK_OK(eg_parameter_convert(words, EG_BFLOAT16));
        CHECK_OK(eg_parameter_convert(matrix, EG_Q8));
        eg_model_freeze(eg_model_find_nested(model, "base"), true);
    }
    CHECK_OK(eg_trainer_new(model, EG_MOMENTUM, &trainer));
    return trainer;
}

static uint64_t step(eg_trainer *trainer)
{
    const eg_model *model = eg_trainer_model(trainer);
    eg_expr product = eg_use(graph, eg_model_parameter(model, 0));
    for (size_t i = 1; i < 3; i++)
        product = eg_mul(product, eg_use(graph, eg_model_parameter(model, i)));
    CHECK_OK(eg_backward(eg_sum(product, EG_ALL_AXES)));
    CHECK_OK(eg_trainer_update(trainer));
    eg_graph_clear(graph);
    return hash_of(model);
}

static void check_resumes(const char *path, uint64_t next_hash)
{
    eg_trainer *resumed = new_run(false);
    CHECK_OK(eg_trainer_load(resumed, NULL, path));
    CHECK(step(resumed) == next_hash);
    CHECK(eg_parameter_type(eg_model_find(eg_trainer_model(resumed), "base.w")) == EG_Q8);
    eg_trainer_free(resumed);
}

static void a_run_over_frozen_narrow_weights_resumes(void)
{
    eg_trainer *trainer = new_run(true);
    const uint64_t first = step(trainer);
    CHECK_OK(eg_trainer_save(trainer, NULL, scratch("run")));
    const uint64_t second = step(trainer);
    CHECK(second != first);
    check_resumes(scratch("run"), second);
    check_resumes(DATA("version3.safetensors"), second);
    eg_trainer_free(trainer);
}

const struct test tests[] = {
    TEST(every_type_comes_back_by_every_way),
    TEST(one_narrow_type_becomes_another_as_by_eg_convert),
    TEST(a_foreign_file_narrows_no_parameter_that_was_wide),
    TEST(q4_has_the_documented_bytes_whatever_the_shape_that_takes_it),
    TEST(a_note_must_fit_its_tensor),
    TEST(damage_is_found_unless_the_caller_waives_that),
    TEST(a_run_over_frozen_narrow_weights_resumes),
    {0},
};
