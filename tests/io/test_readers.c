/* The readers, on files that are odd, wrong, cut short or damaged. */
#include "scratch.h"

#include <fenv.h>
#include <float.h>
#include <unistd.h>

#define ONE_FLOAT "'dtype':'F32','shape':[],'data_offsets'"
#define TEN_DEEP "[[[[[[[[[["

static uint32_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*state >> 32);
}

static bool tensor_is(const char *path, size_t number, const char *name, const char *shape,
                      const float *want)
{
    eg_file *file;
    if (!is_ok(eg_file_open(path, &file)))
        return false;
    const eg_file_tensor *tensor = eg_file_tensor_at(file, number);
    float *got = new_floats(tensor ? tensor->count : 0);
    bool matches = tensor && is_text(tensor->name, name) &&
                   is_text(eg_shape_text(tensor->shape).chars, shape) &&
                   is_ok(eg_file_read(file, number, got, tensor->count)) &&
                   same_floats(got, want, tensor->count);
    eg_file_close(file);
    return matches;
}

static void odd_headers_are_read(void)
{
    CHECK_OK(read_through(safetensors_file("{}", 0)));
    CHECK_OK(read_through(safetensors_file(" {\r\n\t'__metadata__' : null } \n", 0)));
    CHECK_OK(read_through(
        safetensors_file("{'a':{'dtype':'F128','shape':[1,1,1,1,1,1,1,1,1],'data_offsets':[0,3]},"
                         "'b':{'dtype':'F4','shape':[2],'data_offsets':[3,4]}}",
                         4)));
    const char *path = safetensors_file(
        "{'late':{" ONE_FLOAT ":[4,8],'more':[true,false,null,-0.5e+3,{'a':'b'}]},"
        "'\\'\\\\\\/\\b\\f\\n\\r\\t\\u0041\\u00e9\\u20AC\\ud83d\\ude00\xc3\xa9\\u0000':{" ONE_FLOAT
        ":[0,4]},'none':{'data_offsets':[4,4],'shape':[0,5],'dtype':'F16'}}",
        8);
    CHECK(tensor_is(path, 0, "\"\\/\b\f\n\r\tAé€😀é\xc0\x80", "{}", FLOATS(0)));
    CHECK(tensor_is(path, 1, "none", "{0,5}", FLOATS(0)));
    CHECK(tensor_is(path, 2, "late", "{}", FLOATS(0)));
}

static void bad_headers_are_explained(void)
{
    static const struct {
        const char *header;
        size_t data_bytes;
        const char *message;
    } cases[] = {
        {"[]", 0, "expected an object at byte 0"},
        {"{} x", 0, "expected the end at byte 3"},
        {"{'a':{" ONE_FLOAT ":[0,4]},}", 4, "expected a string"},
        {"{'a' {}}", 0, "expected a colon"},
        {"{'a", 0, "the rest of a string at byte 3 of the header, but found its end"},
        {"{'a\n':1}", 0, "the rest of a string"},
        {"{'\\x41':1}", 0, "a valid escape"},
        {"{'\\u12g4':1}", 0, "a valid escape"},
        {"{'\\ude00':1}", 0, "a valid escape"},
        {"{'\\ud83d\\u0041':1}", 0, "the second half of a surrogate pair"},
        {"{'\xc0\xaf':1}", 0, "expected UTF-8"},
        {"{'\xed\xa0\x80':1}", 0, "expected UTF-8"},
        {"{'\xf4\x90\x80\x80':1}", 0, "expected UTF-8"},
        {"{'\\u001b[2J':1}", 0, "tensor \"\\x1b[2J\": expected an object"},
        {"{'a':{'x':" TEN_DEEP TEN_DEEP TEN_DEEP TEN_DEEP, 0, "nests over 32 deep"},
        {"{'a':{'x':1.}}", 0, "expected a value"},
        {"{'a':{'shape':[],'data_offsets':[0,4]}}", 4, "tensor \"a\": it has no dtype"},
        {"{'a':{'shape':[],'shape':[]}}", 0, "tensor \"a\": shape is given twice"},
        {"{'a':{'shape':[-1]}}", 0, "a whole number"},
        {"{'a':{'shape':[01]}}", 0, "a whole number"},
        {"{'a':{'shape':[2.0]}}", 0, "a whole number"},
        {"{'a':{'shape':[9223372036854775808]}}", 0, "a whole number"},
        {"{'a':{'shape':[18446744073709551617]}}", 0, "a whole number"},
        {"{'a':{'shape':[4294967296,4294967296]}}", 0, "over 2^64 elements"},
        {"{'a':{'dtype':'F32','shape':[4611686018427387905],'data_offsets':[0,4]}}", 4,
         "4611686018427387905 elements of F32, but 4 bytes"},
        {"{'a':{" ONE_FLOAT ":[0,4,4]}}", 4, "3 data_offsets"},
        {"{'a':{" ONE_FLOAT ":[4,0]}}", 4, "ends before it begins"},
        {"{'a':{" ONE_FLOAT ":[0,8]}}", 8, "1 elements of F32, but 8 bytes"},
        {"{'a':{" ONE_FLOAT ":[0,4]}}", 3, "truncated: tensor \"a\" ends at byte"},
        {"{'a':{" ONE_FLOAT ":[0,4]}}", 6, "last 2 bytes belong to no tensor"},
        {"{'a':{" ONE_FLOAT ":[4,8]}}", 8, "tensor \"a\" follows a gap of 4 bytes"},
        {"{'a':{" ONE_FLOAT ":[0,4]},'b':{" ONE_FLOAT ":[2,6]}}", 6, "\"b\" overlaps tensor \"a\""},
        {"{'a':{" ONE_FLOAT ":[0,4]},'\\u0061':{" ONE_FLOAT ":[4,8]}}", 8, "\"a\" is given twice"},
        {"{'__metadata__':{'a':1}}", 0, "metadata \"a\": expected a string"},
        {"{'__metadata__':{'a':'','a':''}}", 0, "metadata \"a\" is given twice"},
        {"{'__metadata__':{},'__metadata__':{}}", 0, "__metadata__ is given twice"},
        {"{'__metadata__':{'equigrad.format':'4'}}", 0, "format version 4, from a newer Equigrad"},
        {"{'__metadata__':{'equigrad.format':'one'}}", 0, "not a whole number"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        CHECK_FAILS(read_through(safetensors_file(cases[i].header, cases[i].data_bytes)),
                    EG_BAD_FILE, cases[i].message);
    CHECK_FAILS(read_through(text_file("\xff\xff\xff\xff\xff\xff\xff\xff{}")), EG_BAD_FILE,
                "header claims 18446744073709551615 bytes");

    struct bytes huge =
        read_bytes(safetensors_file("{'a':{'dtype':'F64','shape':[],'data_offsets':[0,8]}}", 8));
    memcpy(huge.start + huge.length - 8, &(double){1e39}, 8);
    CHECK_FAILS(read_through(file_of(huge.start, huge.length)), EG_BAD_FILE,
                "tensor \"a\": a value is too large for a float");
}

static void dynet_elements_become_row_major(void)
{
    const char *path = text_file("#Parameter# /a {2,3,2} 1 ZERO_GRAD\n0 1 2 3 4 5 6 7 8 9 10 11 \n"
                                 "#LookupParameter# /b {2,3,2} 1 ZERO_GRAD\n"
                                 "0 1 2 3 4 5 6 7 8 9 10 11 \n"
                                 "#LookupParameter# /c {2,0} 1 ZERO_GRAD\n\n");
    CHECK(tensor_is(path, 0, "/a", "{2,3,2}", FLOATS(0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11)));
    CHECK(tensor_is(path, 1, "/b", "{2,2,3}", FLOATS(0, 2, 4, 1, 3, 5, 6, 8, 10, 7, 9, 11)));
    CHECK(tensor_is(path, 2, "/c", "{0,2}", FLOATS(0)));
}

#define FIRST "#Parameter# /a {1} 17 ZERO_GRAD"
#define FIXED "+1.50000000e+00 -2.50000000e-01"

static void dynet_variants_are_read(void)
{
    static const char *const variants[] = {
        FIRST "\n+1.00000000e+00 \n#Parameter# /b {2} 33 ZERO_GRAD\n" FIXED " \n",
        FIRST "\r\n1 \r\n#Parameter# /b {2} 33 ZERO_GRAD\r\n" FIXED " \r\n",
        FIRST "\r1 \r#Parameter# /b {2} 66 FULL_GRAD\r" FIXED " \r3 4 \r",
        "\xef\xbb\xbf" FIRST "\n1\n\xef\xbb\xbf#Parameter# /b {2} 33 ZERO_GRAD\n" FIXED "\n",
        "\n\n" FIRST "\n\n1\n\n\n#Parameter#\t/b  {2} 33 ZERO_GRAD \n\n" FIXED "\n\n\n",
        FIRST "\n1 #Parameter# /b {2} 33 ZERO_GRAD\n" FIXED,
        FIRST "\n+inf \n#Parameter# /b {2} 66 FULL_GRAD\n" FIXED " \n-nan +inf",
        FIRST "\n1 \n#Parameter# /b {2} 11 ZERO_GRAD\n1.5 -0.25",
        "#Parameter# /a {1} 6\n1 \n0 \n#Parameter# /b {2} 16\n1.5 -0.25 \n0 0 \n",
    };
    for (size_t i = 0; i < COUNT(variants); i++)
        CHECK(tensor_is(text_file(variants[i]), 1, "/b", "{2}", FLOATS(1.5F, -0.25F)));
    CHECK(tensor_is(text_file("#Parameter# /a {4} 65 ZERO_GRAD\n1 +inf -nan 3 \n"), 0, "/a", "{4}",
                    FLOATS(1, INFINITY, NAN, 3)));
}

static void bad_text_is_explained(void)
{
    static const char *const cases[][2] = {
        {"", "it is empty"},
        {"weights,biases\n", "neither safetensors nor a DyNet text model"},
        {"22 serialization::archive 12 0 0", "a Boost archive"},
        {"\x80\x04\x95 and so on", "a Python pickle"},
        {"PK\x03\x04 and so on", "a zip archive"},
        {"\xff\xfe and so on", "UTF-16"},
        {"#Parameter# /a {2X3} 1 ZERO_GRAD\n", "tensor \"/a\": expected a shape"},
        {"#Parameter# /a {} 1 ZERO_GRAD\n", "expected a shape"},
        {"#Parameter# /a {1,1,1,1,1,1,1,1,1} 1 ZERO_GRAD\n1\n", "expected a shape"},
        {"#Parameter# /a {4000000000,4000000000} 1 ZERO_GRAD\n", "tensor \"/a\": shape"},
        {"#Parameter# /a {1} ZERO_GRAD\n1\n", "expected a count of bytes"},
        {"#Parameter# /a {1} 1 HALF_GRAD\n1\n", "expected ZERO_GRAD or FULL_GRAD"},
        {FIRST "\r\n1,5\r\n", "line 2: tensor \"/a\": \"1,5\" is not a number"},
        {FIRST "\n1e39\n", "too large for a float"},
        {FIRST "\n1 2\n", "more than the 1 values"},
        {FIRST "\n1\n2\n", "line 3: tensor \"/a\": expected the next #Parameter#"},
        {FIRST "\n" FIRST "\n1\n", "it has 0 values, but its shape {1} needs 1"},
        {"#Parameter# /a {1} 1 FULL_GRAD\n1\n" FIRST "\n1\n", "it has 0 gradients"},
        {"#Parameter# /a {1} 1 FULL_GRAD\n1\nx\n", "\"x\" is not a number"},
        {"#Parameter# /a {2} 11 ZERO_GRAD\n1.5 -0.2", "truncated after 1 of its 2 values"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        CHECK_FAILS(read_through(text_file(cases[i][0])), EG_BAD_FILE, cases[i][1]);
    char endless[5000];
    CHECK_FAILS(read_through(file_of(memset(endless, 'x', sizeof endless), sizeof endless)),
                EG_BAD_FILE, "a word has over 4096 bytes");
}

/* Half of them lie within a hair of the tie between two floats. The text crosses many windows. */
static void decimals_round_as_strtof_does(void)
{
    enum { NUMBERS = 60000 };
    float *want = new_floats(NUMBERS);
    char *text = (char *)new_floats((size_t)NUMBERS * 16);
    char *end = text + sprintf(text, "#Parameter# /a {%d} 1 ZERO_GRAD\n", NUMBERS);
    uint64_t state = 1;
    for (int i = 0; i < NUMBERS; i++) {
        uint32_t bits = next_random(&state) % 0x7f000000;
        float value;
        memcpy(&value, &bits, sizeof value);
        double number = i % 2 ? value : ((double)value + nextafterf(value, FLT_MAX)) / -2;
        const char *word = end;
        end += sprintf(end, i % 3 ? "%+.*e " : "%.*g ", (int)(next_random(&state) % 24), number);
        want[i] = strtof(word, NULL);
    }
    const char *path = text_file(text);
    static const int modes[] = {FE_UPWARD, FE_TOWARDZERO, FE_TONEAREST};
    for (size_t i = 0; i < COUNT(modes); i++) {
        fesetround(modes[i]);
        CHECK(tensor_is(path, 0, "/a", "{60000}", want));
        CHECK(fegetround() == modes[i]);
    }
}

static void every_cut_of_safetensors_is_refused(void)
{
    struct bytes whole = read_bytes(DATA("pytorch.safetensors"));
    for (size_t length = 1; length < whole.length; length++)
        CHECK_FAILS(read_through(file_of(whole.start, length)), EG_BAD_FILE, "truncated");
}

/* The format has no end mark, so a cut between records shows only as a missing parameter. */
static void every_cut_of_a_dynet_model_is_refused(void)
{
    eg_model *model;
    CHECK_OK(eg_model_new(device, 1, &model));
    const eg_shape shapes[] = {EG_SHAPE(8, 2), EG_SHAPE(8), EG_SHAPE(1, 8), EG_SCALAR};
    for (size_t i = 0; i < COUNT(shapes); i++)
        eg_model_add(model, NULL, shapes[i], eg_init_glorot(1));
    uint64_t before = hash_of(model);
    const char *paths[] = {DATA("xor.model"), DATA("xor_fullgrad.model")};
    for (size_t i = 0; i < COUNT(paths); i++) {
        struct bytes whole = read_bytes(paths[i]);
        for (size_t length = 0; length < whole.length - strlen(" \n"); length++)
            CHECK(eg_model_load(model, file_of(whole.start, length), NULL, EG_BY_POSITION) ==
                  EG_BAD_FILE);
    }
    CHECK(hash_of(model) == before);
    eg_model_free(model);
}

static bool is_printable(const char *message)
{
    while ((unsigned char)*message >= ' ')
        message++;
    return *message == '\0';
}

static void damaged_files_are_read_or_refused(void)
{
    static const char likely[] = "0123456789{}[],:\"\\-.e# \n";
    const char *paths[] = {DATA("pytorch.safetensors"), DATA("version1.safetensors"),
                           DATA("xor_fullgrad.model")};
    uint64_t state = 1;
    for (size_t i = 0; i < COUNT(paths); i++) {
        struct bytes whole = read_bytes(paths[i]), copy = read_bytes(paths[i]);
        int refused = 0, trials = 600;
        for (int trial = 0; trial < trials; trial++) {
            memcpy(copy.start, whole.start, whole.length);
            for (int change = 0; change <= trial % 3; change++) {
                uint32_t pick = next_random(&state);
                copy.start[next_random(&state) % copy.length] =
                    (char)(trial % 2 ? likely[pick % sizeof likely] : (char)pick);
            }
            eg_status status = read_through(file_of(copy.start, copy.length));
            CHECK(status == EG_OK || (status == EG_BAD_FILE && is_printable(eg_last_error())));
            refused += status != EG_OK;
        }
        CHECK(refused > 0 && refused < trials);
    }
}

static void pipes_are_read_and_other_things_refused(void)
{
    const char *paths[] = {DATA("pytorch.safetensors"), DATA("xor.model")};
    for (size_t i = 0; i < COUNT(paths); i++) {
        struct bytes whole = read_bytes(paths[i]);
        int ends[2];
        char path[32];
        CHECK(pipe(ends) == 0 && write(ends[1], whole.start, whole.length) > 0 && !close(ends[1]));
        (void)snprintf(path, sizeof path, "/dev/fd/%d", ends[0]);
        CHECK_OK(read_through(path));
        close(ends[0]);
    }
    CHECK_FAILS(read_through(DATA("")), EG_FILE_FAILED, "it is a directory");
    CHECK_FAILS(read_through("/dev/zero"), EG_FILE_FAILED, "it is a device");
    CHECK_FAILS(read_through(DATA("absent")), EG_FILE_FAILED, "absent\": cannot open it");
    CHECK_FAILS(read_through(NULL), EG_INVALID_ARGUMENT, "file_open: path is NULL");
}

static void reading_checks_its_arguments_and_the_file(void)
{
    const char *path = safetensors_file("{'a':{" ONE_FLOAT ":[0,4]}}", 4);
    eg_file *file;
    float value;
    CHECK_OK(eg_file_open(path, &file));
    CHECK_FAILS(eg_file_read(file, 1, &value, 1), EG_INVALID_ARGUMENT, "it has 1 tensors");
    CHECK_FAILS(eg_file_read(file, 0, &value, 2), EG_INVALID_ARGUMENT, "count is 2");
    CHECK_FAILS(eg_file_read(file, 0, NULL, 1), EG_INVALID_ARGUMENT, "out is NULL");
    CHECK(truncate(path, 10) == 0);
    CHECK_FAILS(eg_file_read(file, 0, &value, 1), EG_BAD_FILE, "truncated while");
    eg_file_close(file);
}

static eg_status initialise_from(const char *text)
{
    eg_model *model;
    CHECK_OK(eg_model_new(device, 1, &model));
    eg_parameter *added = eg_model_add(model, "w", EG_SHAPE(3), eg_init_file(text_file(text)));
    if (added)
        CHECK_WEIGHTS(added, 1, -0.5F, 2000);
    eg_status status = eg_model_status(model);
    eg_model_free(model);
    return status;
}

static void initial_values_come_from_text(void)
{
    CHECK_OK(initialise_from("\xef\xbb\xbf+1.\t-.5\r\n\r\n2E3"));
    CHECK_FAILS(initialise_from("1 2\n"), EG_BAD_FILE, "holds 2 numbers, not 3");
    CHECK_FAILS(initialise_from("1 2 3 4"), EG_BAD_FILE, "holds 4 numbers, not 3");
    CHECK_FAILS(initialise_from("1\n2,3"), EG_BAD_FILE, "line 2: \"2,3\" is not a number");
}

/* With quadratic work, this would run for minutes. */
static void many_tensors_are_no_trouble(void)
{
    enum { TENSORS = 100000 };
    char *text = (char *)new_floats((size_t)TENSORS * 16), *end = text;
    eg_model *model;
    CHECK_OK(eg_model_new(device, 1, &model));
    eg_parameter *last = NULL;
    for (int i = 0; i < TENSORS; i++) {
        end += sprintf(end, "#Parameter# /_%d {1} 1 ZERO_GRAD\n%d\n", i, i);
        last = eg_model_add(model, NULL, EG_SCALAR, eg_init_constant(0));
    }
    CHECK_OK(eg_file_convert(text_file(text), scratch("many")));
    CHECK_OK(eg_model_load(model, scratch("many"), NULL, EG_BY_NAME));
    CHECK_OK(eg_model_load(model, scratch("many"), NULL, EG_BY_POSITION));
    CHECK_WEIGHTS(last, TENSORS - 1);
    eg_model_free(model);
}

const struct test tests[] = {
    TEST(odd_headers_are_read),
    TEST(bad_headers_are_explained),
    TEST(dynet_elements_become_row_major),
    TEST(dynet_variants_are_read),
    TEST(bad_text_is_explained),
    TEST(decimals_round_as_strtof_does),
    TEST(every_cut_of_safetensors_is_refused),
    TEST(every_cut_of_a_dynet_model_is_refused),
    TEST(damaged_files_are_read_or_refused),
    TEST(pipes_are_read_and_other_things_refused),
    TEST(reading_checks_its_arguments_and_the_file),
    TEST(initial_values_come_from_text),
    TEST(many_tensors_are_no_trouble),
    {0},
};
