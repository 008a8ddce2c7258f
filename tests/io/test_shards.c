/* Sharded checkpoints, and the folders that hold checkpoints. */
#include "scratch.h"

#include <sys/stat.h>
#include <unistd.h>

#define INDEX "model.safetensors.index.json"
#define PAIR(name, offsets) "'" name "':{'dtype':'F32','shape':[2],'data_offsets':" offsets "}"
#define WHOLE_MAP "'weight_map':{'net.a':'one','net.c':'two','net.b':'one'}"

static void put(const char *name, const char *path)
{
    CHECK(rename(path, scratch(name)) == 0);
}

/* The text's single quotes become double ones. */
static const char *index_of(const char *text)
{
    const struct bytes file = read_bytes(safetensors_file(text, 0));
    put(INDEX, file_of(file.start + 8, file.length - 8));
    return scratch(INDEX);
}

static void write_shards(void)
{
    put("one", safetensors_with("{'__metadata__':{'format':'pt','part':'1'}," PAIR(
                                    "net.a", "[0,8]") "," PAIR("net.b", "[8,16]") "}",
                                FLOATS(1, 2, 3, 4), 16));
    put("two",
        safetensors_with("{'__metadata__':{'format':'pt','part':'2'}," PAIR("net.c", "[0,8]") "}",
                         FLOATS(5, 6), 8));
}

static void check_loads(const char *path)
{
    eg_model *model = empty_model();
    for (const char *name = "cab"; *name; name++)
        eg_model_add(model, (char[]){*name, 0}, EG_SHAPE(2), eg_init_constant(0));
    CHECK_OK(eg_model_load(model, path, "net", EG_BY_NAME));
    CHECK_WEIGHTS(eg_model_find(model, "b"), 3, 4);
    CHECK_WEIGHTS(eg_model_find(model, "c"), 5, 6);
}

static void an_index_opens_as_one_file(void)
{
    write_shards();
    const char *path = index_of("{'metadata':{'total_size':24,'head':'net.c'}," WHOLE_MAP "}");
    check_loads(path);
    CHECK_FAILS(eg_model_load(empty_model(), path, NULL, EG_BY_POSITION), EG_BAD_FILE,
                "records no position");

    eg_file *file;
    CHECK_OK(eg_file_open(path, &file));
    CHECK_TEXT(eg_file_format(file), "sharded safetensors");
    CHECK(eg_file_find(file, "net.c") == 2 && eg_file_find(file, "head") == 2);
    CHECK(!eg_file_tensor_at(file, 3) && !eg_file_note_at(file, 2));
    CHECK_TEXT(eg_file_find_note(file, "format"), "pt");
    CHECK(!eg_file_find_note(file, "part"));
    for (int maps = 0; maps < 2; maps++) {
        eg_model *model;
        CHECK_OK(eg_model_of_file(device, file, &FILE_OPTIONS(.maps = maps), &model));
        CHECK_WEIGHTS(eg_model_find(model, "net.a"), 1, 2);
        CHECK_WEIGHTS(eg_model_find(model, "head"), 5, 6);
        eg_model_free(model);
    }
    eg_file_close(file);
}

static void an_index_may_be_saved_by_any_editor(void)
{
    write_shards();
    check_loads(index_of("\xef\xbb\xbf\r\n\r\n{\r\n\t'more':[{}],\r\n" WHOLE_MAP "\r\n}\r\n\r\n"));
    check_loads(index_of("{'abcde':{}," WHOLE_MAP "}"));
    check_loads(index_of("{'abcd':{}," WHOLE_MAP "}"));
}

static void a_folder_stands_for_its_checkpoint(void)
{
    write_shards();
    (void)index_of("{" WHOLE_MAP "}");
    check_loads(scratch(""));
    put("model.safetensors", text_file("version https://git-lfs.github.com/spec/v1"));
    CHECK_FAILS(read_through(scratch("")), EG_BAD_FILE, "model.safetensors: it is a Git LFS");
    CHECK(remove(scratch("model.safetensors")) == 0 && remove(scratch(INDEX)) == 0);
    CHECK_FAILS(read_through(scratch("")), EG_FILE_FAILED, "without model.safetensors or " INDEX);
}

/* The index's own link must not be followed to find the shards. */
static void links_are_followed_as_in_hugging_faces_cache(void)
{
    write_shards();
    (void)index_of("{'weight_map':{'net.a':'first','net.c':'..second','net.b':'first'}}");
    CHECK(mkdir(scratch("snapshot"), 0700) == 0);
    CHECK(symlink("../" INDEX, scratch("snapshot/" INDEX)) == 0);
    CHECK(symlink("../one", scratch("snapshot/first")) == 0);
    CHECK(symlink("../two", scratch("snapshot/..second")) == 0);
    check_loads(scratch("snapshot"));
    check_loads(scratch("snapshot/" INDEX));
}

static void our_own_files_keep_their_checksums_as_shards(void)
{
    for (const char *name = "xy"; *name; name++) {
        eg_model *model = empty_model();
        eg_model_add_table(model, (char[]){*name, 0}, 2, EG_SCALAR, eg_init_constant(1));
        CHECK_OK(eg_model_save(model, scratch((char[]){*name, 0})));
    }
    const char *path = index_of("{'weight_map':{'x':'x','y':'y'}}");
    CHECK_OK(read_through(path));
    const struct bytes shard = read_bytes(scratch("y"));
    shard.start[shard.length - 1] ^= 1;
    put("y", file_of(shard.start, shard.length));
    CHECK_FAILS(read_through(path), EG_BAD_FILE, "tensor \"y\": its data does not match");
}

static void a_bad_index_is_refused_with_its_cause(void)
{
    static const char *const cases[][2] = {
        {"{'hidden_size':576}", "no index of shards"},
        {"{'weight_map':[]}", "expected an object at byte 14 of the index"},
        {"{'weight_map':{'net.a':1}}", "tensor \"net.a\": expected a string"},
        {"{'weight_map':{'net.a':'on", "expected the rest of a string"},
        {"{" WHOLE_MAP "}{}", "expected the end"},
        {"{" WHOLE_MAP "," WHOLE_MAP "}", "weight_map is given twice"},
        {"{'a':[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[", "the index nests over 32 deep"},
        {"{'weight_map':{'net.c':'two','net.c':'one'}}", "tensor \"net.c\" is given twice"},
        {"{'weight_map':{'net.c':'../two'}}", "\"../two\" is no file within the index's folder"},
        {"{'weight_map':{'net.c':'a/../../two'}}", "no file within"},
        {"{'weight_map':{'net.c':'\\u002e.'}}", "no file within"},
        {"{'weight_map':{'net.c':'/two'}}", "no file within"},
        {"{'weight_map':{'net.c':''}}", "no file within"},
        {"{'weight_map':{'net.c':'" INDEX "'}}", "it is not safetensors"},
        {"{'weight_map':{'net.c':'cut'}}", "shard \"cut\": it is truncated"},
        {"{'weight_map':{'net.a':'one'}}", "\"net.b\", which the index does not list"},
        {"{'weight_map':{'net.c':'two','net.d':'two'}}",
         "shard \"two\": it lacks tensor \"net.d\""},
        {"{'weight_map':{'net.a':'one','net.b':'two','net.c':'two'}}",
         "shard \"one\": it has tensor \"net.b\", which the index puts in shard \"two\""},
        {"{'weight_map':{'net.a':'./one','net.b':'./one','net.c':'one'}}",
         "shard \"one\": it has tensor \"net.a\", which is also in shard \"./one\""},
    };
    write_shards();
    const struct bytes whole = read_bytes(scratch("two"));
    put("cut", file_of(whole.start, whole.length - 1));
    for (size_t i = 0; i < COUNT(cases); i++)
        CHECK_FAILS(read_through(index_of(cases[i][0])), EG_BAD_FILE, cases[i][1]);

    CHECK(mkfifo(scratch("pipe"), 0600) == 0);
    CHECK_FAILS(read_through(index_of("{'weight_map':{'a':'pipe'}}")), EG_FILE_FAILED, "a pipe");
    CHECK_FAILS(read_through(index_of("{'weight_map':{'a':'.'}}")), EG_FILE_FAILED, "a directory");
    CHECK_FAILS(read_through(index_of("{'weight_map':{'a':'three'}}")), EG_FILE_FAILED,
                "shard \"three\": cannot open it: No such file");
    CHECK(truncate(scratch(INDEX), 100000001) == 0);
    CHECK_FAILS(read_through(scratch(INDEX)), EG_BAD_FILE, "an index's limit is 100000000");
}

static void an_index_in_memory_has_no_folder(void)
{
    static const char text[] = "{\"weight_map\":{\"net.c\":\"two\"}}";
    eg_trainer *trainer;
    write_shards();
    CHECK_OK(eg_trainer_new(empty_model(), EG_ADAM, &trainer));
    CHECK_FAILS(eg_trainer_load_bytes(trainer, NULL, text, strlen(text), scratch(INDEX)),
                EG_BAD_FILE, "must be read in their folder");
    eg_trainer_free(trainer);
}

const struct test tests[] = {
    TEST(an_index_opens_as_one_file),
    TEST(an_index_may_be_saved_by_any_editor),
    TEST(a_folder_stands_for_its_checkpoint),
    TEST(links_are_followed_as_in_hugging_faces_cache),
    TEST(our_own_files_keep_their_checksums_as_shards),
    TEST(a_bad_index_is_refused_with_its_cause),
    TEST(an_index_in_memory_has_no_folder),
    {0},
};
