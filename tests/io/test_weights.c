/* Saving a model's weights, and matching a file's tensors with its parameters. */
#include "scratch.h"

#define ODD_NAME "größe \"\\\""

/* Its order is not that of its names, and a table comes first. */
static eg_model *new_model(eg_device *on, float first)
{
    float values[] = {first, -0.0F, 0x1p-126F, INFINITY, -NAN, 6};
    eg_model *model;
    CHECK_OK(eg_model_new(on, 1, &model));
    eg_model_add_table(model, "words", 3, EG_SHAPE(2), eg_init_values(values));
    eg_model *inner = eg_model_nest(model, "enc");
    eg_model_add(inner, "w", EG_SHAPE(2, 3), eg_init_values(values));
    eg_model_add(inner, "b", EG_SCALAR, eg_init_constant(first + 1));
    eg_model_add(eg_model_nest(model, "encoder"), ODD_NAME, EG_SHAPE(0, 2), eg_init_constant(0));
    CHECK_OK(eg_model_status(model));
    return model;
}

static eg_model *flat_model(size_t count, const char *const *names, const eg_shape *shapes)
{
    eg_model *model;
    CHECK_OK(eg_model_new(device, 1, &model));
    for (size_t i = 0; i < count; i++)
        eg_model_add(model, names[i], shapes[i], eg_init_constant(9));
    return model;
}

#define NAMES(...) COUNT(((const char *[]){__VA_ARGS__})), ((const char *[]){__VA_ARGS__})
#define SHAPES(...) ((const eg_shape[]){__VA_ARGS__})

static const char *saved_model(eg_device *on, const char *name)
{
    eg_model *model = new_model(on, 1);
    CHECK_OK(eg_model_save(model, scratch(name)));
    eg_model_free(model);
    return scratch(name);
}

static void weights_come_back(void)
{
    eg_model *saved = new_model(device, 1);
    const char *path = saved_model(device, "model");
    for (eg_matching matching = EG_BY_NAME; matching <= EG_BY_NAME_SUBSET; matching++) {
        eg_model *model = new_model(device, 2);
        CHECK(hash_of(model) != hash_of(saved));
        CHECK_OK(eg_model_load(model, path, NULL, matching));
        CHECK(hash_of(model) == hash_of(saved));
        CHECK(eg_parameter_version(eg_model_parameter(model, 0)) == 1);
        eg_model_free(model);
    }
    eg_model_free(saved);
}

static void every_backend_writes_the_same_bytes(void)
{
    eg_device *reference;
    CHECK_OK(eg_device_open("reference", &reference));
    struct bytes ours = read_bytes(saved_model(device, "ours"));
    CHECK(same_bytes(ours, read_bytes(saved_model(reference, "theirs"))));
    CHECK(ours.start[0] % 8 == 0);
    CHECK(memmem(ours.start, ours.length, &(uint32_t){0x7fc00000}, sizeof(uint32_t)));
    eg_device_close(reference);
}

static void a_prefix_is_a_path_of_whole_names(void)
{
    const char *path = saved_model(device, "model");
    const char *prefixes[] = {"enc", "enc.", "/enc", "/enc/"};
    for (size_t i = 0; i < 2 * COUNT(prefixes); i++) {
        eg_model *part = flat_model(NAMES("w", "b"), SHAPES(EG_SHAPE(2, 3, 1), EG_SHAPE(1)));
        CHECK_OK(eg_model_load(part, path, prefixes[i / 2], i % 2 ? EG_BY_NAME : EG_BY_POSITION));
        CHECK_WEIGHTS(eg_model_find(part, "b"), 2);
        CHECK_FAILS(eg_model_load(part, path, "en", EG_BY_NAME), EG_BAD_FILE,
                    "no tensor lies under the prefix \"en\"; the first is \"words\"");
        eg_model_free(part);
    }
}

static void a_nested_model_has_its_own_names(void)
{
    eg_model *whole = flat_model(NAMES("w"), SHAPES(EG_SCALAR));
    eg_model *first = eg_model_nest(whole, "first"), *second = eg_model_nest(whole, "second");
    eg_model_add(first, "w", EG_SCALAR, eg_init_constant(1));
    eg_model_add(second, "w", EG_SCALAR, eg_init_constant(2));
    CHECK_OK(eg_model_save(first, scratch("part")));
    CHECK_OK(eg_model_load(second, scratch("part"), NULL, EG_BY_NAME));
    CHECK_WEIGHTS(eg_model_find(whole, "second.w"), 1);
    CHECK_WEIGHTS(eg_model_find(whole, "w"), 9);
    eg_model_free(whole);
}

static void positions_count_tables_apart(void)
{
    eg_model *model =
        flat_model(NAMES("x", "y", "z"), SHAPES(EG_SHAPE(2, 3), EG_SCALAR, EG_SHAPE(0, 2)));
    const char *path = saved_model(device, "model");
    CHECK_FAILS(eg_model_load(model, path, NULL, EG_BY_POSITION), EG_BAD_FILE,
                "no parameter takes its table \"words\"");
    eg_parameter *table = eg_model_add_table(model, NULL, 3, EG_SHAPE(2), eg_init_constant(9));
    CHECK_OK(eg_model_load(model, path, NULL, EG_BY_POSITION));
    CHECK_WEIGHTS(table, 1, -0.0F, 0x1p-126F, INFINITY, NAN, 6);
    CHECK_WEIGHTS(eg_model_find(model, "y"), 2);
    eg_model_free(model);
}

/* Frees the model. */
static bool is_refused(eg_model *model, const char *path, const char *prefix, eg_matching matching,
                       const char *message)
{
    bool holds = fails_with(eg_model_load(model, path, prefix, matching), EG_BAD_FILE, message);
    for (size_t i = 0; i < eg_model_parameter_count(model); i++)
        holds &= eg_parameter_version(eg_model_parameter(model, i)) == 0;
    eg_model_free(model);
    return holds;
}

static void a_mismatch_is_named_and_changes_nothing(void)
{
    const char *path = saved_model(device, "model");
    const eg_shape *fitting = SHAPES(EG_SHAPE(2, 3), EG_SCALAR, EG_SCALAR);
    CHECK(is_refused(flat_model(NAMES("w", "b"), SHAPES(EG_SHAPE(2, 3), EG_SHAPE(2))), path, "enc",
                     EG_BY_NAME,
                     "tensor \"enc.b\" has shape {}, but parameter \"b\" has shape {2}"));
    CHECK(is_refused(flat_model(NAMES("w", "b"), SHAPES(EG_SHAPE(3, 2), EG_SCALAR)), path, "enc",
                     EG_BY_POSITION, "has shape {2,3}, but parameter \"w\" has shape {3,2}"));
    CHECK(is_refused(flat_model(NAMES("w", "bias"), fitting), path, "enc", EG_BY_NAME_SUBSET,
                     "no tensor for parameter \"bias\", and no parameter takes its dense tensor "
                     "\"enc.b\""));
    CHECK(is_refused(flat_model(NAMES("w", "b", "c"), fitting), path, "enc", EG_BY_POSITION,
                     "no dense tensor for parameter \"c\""));
    CHECK(is_refused(flat_model(NAMES("w"), fitting), path, "enc", EG_BY_NAME,
                     "no parameter takes its dense tensor \"enc.b\""));

    eg_model *subset = flat_model(NAMES("b"), SHAPES(EG_SCALAR));
    CHECK_OK(eg_model_load(subset, path, "enc", EG_BY_NAME_SUBSET));
    CHECK_WEIGHTS(eg_model_find(subset, "b"), 2);
    eg_model_free(subset);
}

static void pytorchs_types_load(void)
{
    const char *path = DATA("pytorch.safetensors");
    const eg_shape shape = EG_SHAPE(2, 3);
    eg_model *model =
        flat_model(NAMES("half", "brain", "single", "double"), SHAPES(shape, shape, shape, shape));
    CHECK_OK(eg_model_load(model, path, "net", EG_BY_NAME));
    CHECK_WEIGHTS(eg_model_find(model, "half"), 1.5F, -2, 0x1.998p-4F, INFINITY, -0.0F, 0x1p-24F);
    CHECK_WEIGHTS(eg_model_find(model, "brain"), 1.5F, -2, 0x1.9ap-4F, INFINITY, -0.0F, 0x1p-24F);
    CHECK_WEIGHTS(eg_model_find(model, "single"), 1.5F, -2, 0.1F, INFINITY, -0.0F, 0x1p-24F);
    CHECK_WEIGHTS(eg_model_find(model, "double"), 1.5F, -2, 0.1F, INFINITY, -0.0F, 0x1p-24F);
    eg_model_free(model);

    CHECK(is_refused(flat_model(NAMES("steps"), SHAPES(EG_SCALAR)), path, "net", EG_BY_NAME_SUBSET,
                     "tensor \"net.steps\" has the type \"I64\""));
    CHECK(is_refused(flat_model(NAMES("half"), &shape), path, "net", EG_BY_POSITION,
                     "records no position"));
}

static void appended_models_may_repeat_names(void)
{
    const char *path = text_file("#Parameter# /_0 {1} 3 ZERO_GRAD\n1\n"
                                 "#Parameter# /_0 {1} 3 ZERO_GRAD\n2\n"
                                 "#Parameter# /key/_0 {1} 3 ZERO_GRAD\n3\n");
    const eg_shape *scalars = SHAPES(EG_SCALAR, EG_SCALAR, EG_SCALAR);
    eg_model *all = flat_model(NAMES("a", "b", "c"), scalars),
             *one = flat_model(NAMES(""), scalars);
    CHECK_OK(eg_model_load(all, path, NULL, EG_BY_POSITION));
    CHECK_WEIGHTS(eg_model_find(all, "b"), 2);
    CHECK_OK(eg_model_load(one, path, "/key", EG_BY_NAME));
    CHECK_WEIGHTS(eg_model_find(one, "_0"), 3);
    CHECK(is_refused(flat_model(NAMES(""), scalars), path, NULL, EG_BY_NAME_SUBSET,
                     "tensor \"/_0\" is given twice"));
    CHECK_FAILS(eg_file_convert(path, scratch("out")), EG_BAD_FILE, "\"/_0\" is given twice");
    eg_model_free(all);
    eg_model_free(one);
}

static void bad_arguments_are_refused(void)
{
    eg_model *model = new_model(device, 1);
    const char *path = saved_model(device, "model");
    CHECK_FAILS(eg_model_save(NULL, path), EG_INVALID_ARGUMENT, "model_save: model is NULL");
    CHECK_FAILS(eg_model_load(model, NULL, NULL, EG_BY_NAME), EG_INVALID_ARGUMENT, "path is NULL");
    CHECK_FAILS(eg_model_load(model, path, NULL, (eg_matching)3), EG_INVALID_ARGUMENT,
                "matching is 3");
    eg_model_add(model, "a/b", EG_SCALAR, eg_init_constant(0));
    CHECK_FAILS(eg_model_save(model, path), EG_INVALID_ARGUMENT, "no slash");
    eg_model_free(model);
}

const struct test tests[] = {
    TEST(weights_come_back),
    TEST(every_backend_writes_the_same_bytes),
    TEST(a_prefix_is_a_path_of_whole_names),
    TEST(a_nested_model_has_its_own_names),
    TEST(positions_count_tables_apart),
    TEST(a_mismatch_is_named_and_changes_nothing),
    TEST(pytorchs_types_load),
    TEST(appended_models_may_repeat_names),
    TEST(bad_arguments_are_refused),
    {0},
};
