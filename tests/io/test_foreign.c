/* What other writers put in safetensors files: floats of 8 bits, and tied weights. */
#include "scratch.h"

static eg_model *model_of(const char *const *names, int64_t size)
{
    eg_model *model;
    CHECK_OK(eg_model_new(device, 1, &model));
    for (; *names; names++)
        eg_model_add(model, *names, EG_SHAPE(size), eg_init_constant(9));
    return model;
}

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The values are those of Python's ml_dtypes. */
static void floats_of_8_bits_load_exactly(void)
{
    static const uint8_t bytes[] = {0x00, 0x01, 0x07, 0x08, 0x3b, 0x7b, 0x7c,
                                    0x7e, 0x7f, 0x80, 0xc1, 0xfc, 0xff};
    static const struct {
        const char *type;
        float values[COUNT(bytes)];
    } cases[] = {
        {"F8_E4M3",
         {0, 0x1p-9F, 0x1.cp-7F, 0x1p-6F, 0x1.6p0F, 352, 384, 448, NAN, -0.0F, -0x1.2p1F, -384,
          NAN}},
        {"F8_E5M2",
         {0, 0x1p-16F, 0x1.cp-14F, 0x1p-13F, 0x1.cp-1F, 57344, INFINITY, NAN, NAN, -0.0F, -0x1.4p1F,
          -INFINITY, NAN}},
        {"F8_E4M3FNUZ",
         {0, 0x1p-10F, 0x1.cp-8F, 0x1p-7F, 0x1.6p-1F, 176, 192, 224, 240, NAN, -0x1.2p0F, -192,
          -240}},
        {"F8_E5M2FNUZ",
         {0, 0x1p-17F, 0x1.cp-15F, 0x1p-14F, 0x1.cp-2F, 28672, 32768, 49152, 57344, NAN, -0x1.4p0F,
          -32768, -57344}},
        {"F8_E8M0",
         {0x1p-127F, 0x1p-126F, 0x1p-120F, 0x1p-119F, 0x1p-68F, 0x1p-4F, 0x1p-3F, 0x1p-1F, 1, 2,
          0x1p66F, 0x1p125F, NAN}},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        char header[100];
        (void)snprintf(header, sizeof header,
                       "{'w':{'dtype':'%s','shape':[13],'data_offsets':[0,13]}}", cases[i].type);
        eg_model *model = model_of(NAMES("w"), COUNT(bytes));
        CHECK_OK(
            eg_model_load(model, safetensors_with(header, bytes, sizeof bytes), NULL, EG_BY_NAME));
        CHECK(has_value(eg_use(graph, eg_model_find(model, "w")), cases[i].values, COUNT(bytes)));
        eg_model_free(model);
    }
}

static const char *tied_file(void)
{
    return safetensors_with(
        "{'__metadata__':{'format':'pt','head':'embed','net.out':'embed','pt':'embed',"
        "'lost':'nothing'},"
        "'embed':{'dtype':'F32','shape':[2],'data_offsets':[0,8]},"
        "'pt':{'dtype':'F32','shape':[2],'data_offsets':[8,16]}}",
        FLOATS(1, 2, 3, 4), 4 * sizeof(float));
}

static void a_tied_weight_loads_under_any_of_its_names(void)
{
    const char *const *models[] = {NAMES("pt", "embed", "head"), NAMES("pt", "embed"),
                                   NAMES("pt", "head")};
    for (size_t i = 0; i < COUNT(models); i++) {
        eg_model *model = model_of(models[i], 2);
        CHECK_OK(eg_model_load(model, tied_file(), NULL, EG_BY_NAME));
        CHECK_WEIGHTS(eg_model_find(model, "pt"), 3, 4);
        for (const char *const *name = models[i] + 1; *name; name++)
            CHECK_WEIGHTS(eg_model_find(model, *name), 1, 2);
        eg_model_free(model);
    }

    eg_model *part = model_of(NAMES("out"), 2);
    CHECK_OK(eg_model_load(part, tied_file(), "net", EG_BY_NAME));
    CHECK_WEIGHTS(eg_model_find(part, "out"), 1, 2);
    eg_model_free(part);
}

/* Frees the model. */
static bool is_refused(eg_model *model, const char *prefix, const char *message)
{
    const eg_status status = eg_model_load(model, tied_file(), prefix, EG_BY_NAME);
    eg_model_free(model);
    return fails_with(status, EG_BAD_FILE, message);
}

static void a_tied_weight_must_fit_and_be_taken(void)
{
    CHECK(is_refused(model_of(NAMES("pt"), 2), NULL,
                     "no parameter takes its dense tensor \"embed\""));
    CHECK(is_refused(model_of(NAMES("out"), 3), "net", "tensor \"net.out\" has shape {2}"));
    CHECK(is_refused(model_of(NAMES("pt", "embed", "lost"), 2), NULL,
                     "no tensor for parameter \"lost\""));
}

static void notes_are_not_listed_as_tensors(void)
{
    eg_file *file;
    CHECK_OK(eg_file_open(tied_file(), &file));
    CHECK(eg_file_tensor_at(file, 1) && !eg_file_tensor_at(file, 2));
    CHECK_FAILS(eg_file_read(file, 2, (float[2]){0}, 2), EG_INVALID_ARGUMENT, "it has 2 tensors");
    eg_file_close(file);
}

const struct test tests[] = {
    TEST(floats_of_8_bits_load_exactly),
    TEST(a_tied_weight_loads_under_any_of_its_names),
    TEST(a_tied_weight_must_fit_and_be_taken),
    TEST(notes_are_not_listed_as_tensors),
    {0},
};
