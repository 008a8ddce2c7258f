/* Models and tensors that are made from a file, and looking into one by name. */
#include "scratch.h"

static const char *published_file(void)
{
    static const struct {
        int64_t positions[2];
        double wide[2];
        uint16_t embedding[4], norm[2];
        uint8_t mask[2], eighth[2];
    } data = {{1, 0},           {0.5, -3}, {0x3f80, 0x4000, 0x4040, 0xc080},
              {0x3c00, 0x3800}, {1, 0},    {0x38, 0x40}};
    return safetensors_with(
        "{'__metadata__':{'format':'pt','lm_head.weight':'model.embed.weight','a..b':'model.wide'},"
        "'model.position_ids':{'dtype':'I64','shape':[1,2],'data_offsets':[0,16]},"
        "'model.wide':{'dtype':'F64','shape':[2],'data_offsets':[16,32]},"
        "'model.embed.weight':{'dtype':'BF16','shape':[2,2],'data_offsets':[32,40]},"
        "'model.layers.0.norm':{'dtype':'F16','shape':[2],'data_offsets':[40,44]},"
        "'model.mask':{'dtype':'BOOL','shape':[2],'data_offsets':[44,46]},"
        "'model.layers.0.norm.scale':{'dtype':'F8_E4M3','shape':[2],'data_offsets':[46,48]}}",
        &data, sizeof data);
}

static eg_type type_of(const eg_model *model, const char *name)
{
    return eg_parameter_type(eg_model_find(model, name));
}

static void parameters_take_the_files_names_shapes_and_types(void)
{
    for (int maps = 0; maps < 2; maps++) {
        eg_model *model;
        CHECK_OK(model_of_path(published_file(), &FILE_OPTIONS(.maps = maps), &model));
        eg_parameter *embedding = eg_model_find(model, "model.embed.weight");
        CHECK(eg_model_parameter_count(model) == 4 && !eg_model_find(model, "model.position_ids"));
        CHECK(eg_model_find(model, "lm_head.weight") == embedding);
        CHECK(eg_parameter_type(embedding) == EG_BFLOAT16 && !eg_parameter_is_table(embedding));
        CHECK(type_of(model, "model.layers.0.norm") == EG_FLOAT16);
        CHECK(type_of(model, "model.wide") == eg_device_type(device));
        CHECK_SHAPE(eg_use(graph, embedding), "{2,2}");
        CHECK_WEIGHTS(embedding, 1, 2, 3, -4);
        CHECK_WEIGHTS(eg_model_find(model, "model.wide"), 0.5F, -3);
        CHECK_WEIGHTS(eg_model_find(model, "model.layers.0.norm"), 1, 0.5F);
        CHECK_WEIGHTS(eg_model_find(eg_model_find_nested(model, "model.layers"), "0.norm.scale"), 1,
                      2);
        CHECK(eg_model_add(model, "model.layers.0.lora", EG_SHAPE(2), eg_init_normal(0, 1)));
        CHECK_OK(eg_model_status(model));
        eg_model_free(model);
    }
}

static void choose(const eg_file_tensor *tensor, eg_weight_choice *choice, void *calls)
{
    ++*(int *)calls;
    choice->is_left_out = strcmp(tensor->name, "model.wide") == 0;
    choice->is_table = tensor->shape.rank == 2;
    if (tensor->shape.rank < 2)
        choice->type = EG_FLOAT32;
}

static void the_caller_may_choose_for_each_tensor(void)
{
    int calls = 0;
    eg_model *model;
    CHECK_OK(model_of_path(published_file(),
                           &FILE_OPTIONS(.type = EG_FLOAT16, .choose = choose, .context = &calls),
                           &model));
    eg_parameter *table = eg_model_find(model, "model.embed.weight");
    CHECK(calls == 4 && eg_model_parameter_count(model) == 3);
    CHECK(eg_parameter_type(table) == EG_FLOAT16 && eg_parameter_is_table(table));
    CHECK(type_of(model, "model.layers.0.norm") == eg_device_type(device));
    CHECK_OK(eg_parameter_write_entry(table, 1, FLOATS(7, 8), 2));
    CHECK_WEIGHTS(table, 1, 2, 7, 8);
    eg_model_free(model);
}

static void ties_tables_and_layer_options_survive_a_second_save(void)
{
    eg_model *model = empty_model(), *again;
    eg_model_add_embedding(model, "net.words", 3, 4, NULL);
    eg_model_add_attention(model, "net.attention", 4, 2, NULL);
    const eg_file_note tie = {"net.head", "net.words.weight"};
    CHECK_OK(eg_model_save_with_notes(model, scratch("first"), &tie, 1));
    CHECK_OK(model_of_path(scratch("first"), NULL, &again));
    CHECK_OK(eg_model_save(again, scratch("second")));
    CHECK(same_bytes(read_bytes(scratch("first")), read_bytes(scratch("second"))));
    CHECK_OK(eg_model_save(eg_model_find_nested(again, "net"), scratch("part")));
    eg_model_free(again);
    CHECK_OK(model_of_path(scratch("part"), NULL, &again));
    CHECK(eg_parameter_is_table(eg_model_find(again, "head")) && hash_of(again) == hash_of(model));
    eg_model_free(again);
}

static void dynet_models_and_checkpoints_make_models_too(void)
{
    eg_model *model;
    CHECK_OK(model_of_path(DATA("lstm_lm.model"), &FILE_OPTIONS(.maps = true), &model));
    CHECK(eg_model_element_count(model) == 684 && eg_model_find(model, "vanilla-lstm-builder._0"));
    CHECK(eg_parameter_is_table(eg_model_find(model, "emb")));
    const uint64_t hash = hash_of(model);
    CHECK_OK(eg_model_load(model, DATA("lstm_lm.model"), NULL, EG_BY_POSITION));
    CHECK(hash_of(model) == hash);
    eg_model_free(model);
    CHECK_OK(model_of_path(DATA("version2.safetensors"), NULL, &model));
    CHECK(eg_model_parameter_count(model) == 2);
    eg_model_free(model);
}

static void what_can_be_no_parameter_is_refused(void)
{
#define ENTRY(name, type, shape, offsets) \
    "'" name "':{'dtype':'" type "','shape':" shape ",'data_offsets':" offsets "}"
    static const char *const cases[][2] = {
        {"{" ENTRY("a", "C64", "[1]", "[0,8]") "}", "tensor \"a\" has the type \"C64\""},
        {"{" ENTRY("a", "Q8", "[1]", "[0,8]") "}", "tensor \"a\" has the type \"Q8\""},
        {"{" ENTRY("a..b", "F64", "[]", "[0,8]") "}", "a dot must stand between two names"},
        {"{" ENTRY("a\\n", "F64", "[]", "[0,8]") "}", "without control characters"},
        {"{" ENTRY("", "F64", "[]", "[0,8]") "}", "a parameter needs a name"},
        {"{" ENTRY("a", "F64", "[1,1,1,1,1,1,1,1,1]", "[0,8]") "}", "rank"},
        {"{" ENTRY("a.b", "F32", "[]", "[0,4]") "," ENTRY("a/b", "F32", "[]", "[4,8]") "}",
         "it is given twice"},
        {"{'__metadata__':{'equigrad.format':'1','equigrad.tables':'a/'}," ENTRY("a", "F64", "[]",
                                                                                 "[0,8]") "}",
         "cannot be a table's"},
    };
    eg_model *model;
    for (size_t i = 0; i < COUNT(cases); i++) {
        CHECK_FAILS(model_of_path(safetensors_file(cases[i][0], 8), NULL, &model), EG_BAD_FILE,
                    cases[i][1]);
        CHECK(!model);
    }
    CHECK_FAILS(model_of_path(published_file(), &FILE_OPTIONS(.type = EG_INT32), &model),
                EG_INVALID_ARGUMENT, "type is 3");
    CHECK_FAILS(model_of_path(published_file(), &(eg_model_file_options){0}, &model),
                EG_INVALID_ARGUMENT, "options.size");
    CHECK_FAILS(eg_model_of_file(device, NULL, NULL, &model), EG_INVALID_ARGUMENT, "file is NULL");
}

static void tensors_are_found_by_name_and_outlive_the_file(void)
{
    eg_file *file;
    eg_tensor *positions, *embedding, *none;
    int32_t mask[2];
    CHECK_OK(eg_file_open(published_file(), &file));
    CHECK_OK(eg_tensor_of_file(device, file, eg_file_find(file, "model.position_ids"), &positions));
    CHECK_OK(eg_tensor_of_file(device, file, eg_file_find(file, "lm_head.weight"), &embedding));
    CHECK_OK(eg_file_read_indices(file, eg_file_find(file, "/model/mask"), mask, 2));
    CHECK(mask[0] == 1 && mask[1] == 0);
    CHECK(eg_file_find(file, "model") == SIZE_MAX && eg_file_find(NULL, "a") == SIZE_MAX);
    CHECK_FAILS(eg_tensor_of_file(device, file, eg_file_find(file, "absent"), &none),
                EG_INVALID_ARGUMENT, "found no such tensor");
    CHECK_FAILS(eg_file_read_indices(file, eg_file_find(file, "model.wide"), mask, 2), EG_BAD_FILE,
                "holds no integers");
    eg_file_close(file);

    CHECK(eg_tensor_type(positions) == EG_INT32 && eg_tensor_type(embedding) == EG_BFLOAT16);
    CHECK_VALUE(eg_take(eg_use_tensor(graph, embedding), 0, eg_use_tensor(graph, positions)), 3, -4,
                1, 2);
    eg_tensor_free(positions);
    eg_tensor_free(embedding);

    CHECK_OK(eg_file_open(DATA("version1.safetensors"), &file));
    CHECK(eg_file_tensor_at(file, eg_file_find(file, "trainer/moment1/words"))->is_state);
    eg_file_close(file);
}

static void integers_are_exact_or_an_error(void)
{
    static const struct {
        const char *type;
        size_t bytes;
        int64_t value;
        const char *error;
    } cases[] = {
        {"I8", 1, -128, NULL},
        {"U8", 1, 255, NULL},
        {"I16", 2, -32768, NULL},
        {"U16", 2, 65535, NULL},
        {"I32", 4, INT32_MIN, NULL},
        {"U32", 4, INT32_MAX, NULL},
        {"I64", 8, INT32_MIN, NULL},
        {"I64", 8, 16777217, NULL},
        {"U32", 4, INT64_C(1) << 31, "it holds 2147483648, which does not fit int32"},
        {"I64", 8, INT32_MIN - INT64_C(1), "it holds -2147483649,"},
        {"I64", 8, INT64_MIN, "it holds -9223372036854775808,"},
        {"U64", 8, -1, "it holds 18446744073709551615,"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        char header[100];
        (void)snprintf(header, sizeof header, "{" ENTRY("n", "%s", "[]", "[0,%zu]") "}",
                       cases[i].type, cases[i].bytes);
        eg_file *file;
        int32_t value;
        CHECK_OK(eg_file_open(safetensors_with(header, &cases[i].value, cases[i].bytes), &file));
        const eg_status status = eg_file_read_indices(file, 0, &value, 1);
        CHECK(cases[i].error ? fails_with(status, EG_BAD_FILE, cases[i].error)
                             : is_ok(status) && value == cases[i].value);
        eg_file_close(file);
    }
}

static void a_save_carries_the_callers_notes(void)
{
    const eg_file_note notes[] = {{"format", "pt"}, {"equigrad.note.base", "größe\n\"1\""}};
    const char *path = scratch("noted");
    eg_file *file;
    CHECK_OK(eg_model_save_with_notes(empty_model(), path, notes, 2));
    static const struct {
        eg_file_note notes[2];
        const char *error;
    } cases[] = {{{{"a", "1"}, {"a", "2"}}, "note \"a\" is given twice"},
                 {{{"a", "1"}, {"equigrad.format", "9"}}, "is reserved"},
                 {{{"a", "1"}, {"b", "\xff"}}, "is not UTF-8"},
                 {{{"a", "1"}, {"b", NULL}}, "the value of note 1 is NULL"}};
    for (size_t i = 0; i < COUNT(cases); i++)
        CHECK_FAILS(eg_model_save_with_notes(empty_model(), path, cases[i].notes, 2),
                    EG_INVALID_ARGUMENT, cases[i].error);
    CHECK_OK(eg_file_open(path, &file));
    for (size_t i = 0; i < COUNT(notes); i++)
        CHECK_TEXT(eg_file_find_note(file, notes[i].key), notes[i].value);
    eg_file_close(file);

    const struct bytes bytes = read_bytes(path);
    *(char *)memmem(bytes.start, bytes.length, "grö", 4) = 'G';
    CHECK_FAILS(read_through(file_of(bytes.start, bytes.length)), EG_BAD_FILE, "checksum");
}

static void a_save_carries_the_callers_integers(void)
{
    const int64_t counts[] = {INT64_MIN, INT64_MAX};
    const eg_file_integers good = {"counts", EG_INT64, EG_SHAPE(2), counts};
    const struct {
        eg_file_integers second;
        const char *error;
    } cases[] = {{good, "given twice"},
                 {{NULL, EG_INT8, EG_SHAPE(2), counts}, "needs a name"},
                 {{"b", EG_FLOAT32, EG_SHAPE(2), counts}, "a type of integers"},
                 {{"b", (eg_type)99, EG_SHAPE(2), counts}, "a type of integers"},
                 {{"b", EG_INT8, EG_SHAPE(2), NULL}, "its elements"}};
    const char *path = scratch("integers");
    eg_model *empty;
    CHECK_OK(eg_model_new(device, 0, &empty));
    CHECK_OK(eg_model_save_with_integers(empty, path, NULL, 0, &good, 1));
    for (size_t i = 0; i < COUNT(cases); i++)
        CHECK_FAILS(eg_model_save_with_integers(empty, path, NULL, 0,
                                                (eg_file_integers[]){good, cases[i].second}, 2),
                    EG_INVALID_ARGUMENT, cases[i].error);
    eg_model_free(empty);

    eg_file *file;
    int64_t back[2];
    CHECK_OK(eg_file_open(path, &file));
    CHECK_FAILS(eg_file_read_integers(file, 0, back, 2), EG_INVALID_ARGUMENT, "has 16 bytes");
    CHECK_OK(eg_file_read_integers(file, 0, back, sizeof back));
    CHECK(back[0] == INT64_MIN && back[1] == INT64_MAX);
    eg_file_close(file);
}

const struct test tests[] = {
    TEST(parameters_take_the_files_names_shapes_and_types),
    TEST(the_caller_may_choose_for_each_tensor),
    TEST(ties_tables_and_layer_options_survive_a_second_save),
    TEST(dynet_models_and_checkpoints_make_models_too),
    TEST(what_can_be_no_parameter_is_refused),
    TEST(tensors_are_found_by_name_and_outlive_the_file),
    TEST(integers_are_exact_or_an_error),
    TEST(a_save_carries_the_callers_notes),
    TEST(a_save_carries_the_callers_integers),
    {0},
};
