/* A short life with a published checkpoint: shards, conversion, mapping, and narrow types. */
#include "life.h"

#include "scratch.h"

static char index_path[4096], saved_path[4096];

#define PLACE(name) "\"" name "\":\"shard\""

/* On `cpu` the largest tensor gets a place in an arena, and the gain is aligned, and so mapped. */
static void prepare_files(void)
{
    const char *shard = safetensors_file(
        "{'__metadata__':{'head':'net.words'},"
        "'ids':{'dtype':'I64','shape':[2],'data_offsets':[0,16]},"
        "'net.gain':{'dtype':'BF16','shape':[8],'data_offsets':[16,32]},"
        "'net.words':{'dtype':'F16','shape':[2,32],'data_offsets':[32,160]},"
        "'net.wide':{'dtype':'F8_E4M3','shape':[16384],'data_offsets':[160,16544]}}   ",
        16544);
    const struct bytes bytes = read_bytes(shard);
    CHECK((bytes.length - 16544) % 4 == 0 && rename(shard, scratch("shard")) == 0);
    (void)snprintf(index_path, sizeof index_path, "%s", scratch("index"));
    (void)snprintf(saved_path, sizeof saved_path, "%s", scratch("saved"));
    const char *index = text_file("{\"weight_map\":{" PLACE("ids") "," PLACE("net.gain") "," PLACE(
        "net.words") "," PLACE("net.wide") "}}");
    CHECK(rename(index, index_path) == 0);
}

struct published {
    eg_device *device;
    eg_file *file, *saved;
    eg_model *model;
    eg_tensor *ids;
    uint64_t hash;
};

static void quantise_matrices(const eg_file_tensor *tensor, eg_weight_choice *choice, void *context)
{
    (void)context;
    if (tensor->shape.rank == 2)
        choice->type = EG_Q8;
}

enum stage { OPEN, MAKE_MODEL, TAKE_IDS, SAVE, LOAD_BACK, OPEN_SAVED, READ_ROWS, HASH, STAGES };

static eg_status run_stage(struct published *life, enum stage stage)
{
    float rows[64];
    switch (stage) {
    case OPEN:
        return eg_file_open(index_path, &life->file);
    case MAKE_MODEL:
        return eg_model_of_file(life->device, life->file,
                                &FILE_OPTIONS(.maps = true, .choose = quantise_matrices),
                                &life->model);
    case TAKE_IDS:
        return eg_tensor_of_file(life->device, life->file, eg_file_find(life->file, "ids"),
                                 &life->ids);
    case SAVE:
        return eg_model_save_with_notes(life->model, saved_path, &(eg_file_note){"a", "b"}, 1);
    case LOAD_BACK:
        return eg_model_load(life->model, saved_path, NULL, EG_BY_NAME);
    case OPEN_SAVED:
        return eg_file_open(saved_path, &life->saved);
    case READ_ROWS:
        return eg_file_read(life->saved, eg_file_find(life->saved, "head"), rows, COUNT(rows));
    default:
        return eg_model_hash(life->model, &life->hash);
    }
}

int live_with_published(const struct outage *outage)
{
    static uint64_t first_hash;
    if (!*index_path)
        prepare_files();
    struct published life = {.device = outage->device};
    if (!life.device)
        CHECK_OK(eg_device_open(NULL, &life.device));
    int failures = 0;
    for (enum stage stage = OPEN; stage < STAGES;) {
        outage->pause(false);
        const eg_status status = run_stage(&life, stage);
        outage->pause(true);
        if (status == EG_OK) {
            stage++;
            continue;
        }
        CHECK(status == outage->status || is_ok(status));
        CHECK(eg_parameter_version(eg_model_parameter(life.model, 0)) == (stage > LOAD_BACK));
        if (++failures > 100)
            abort();
        outage->end();
    }
    first_hash = first_hash ? first_hash : life.hash;
    CHECK(life.hash == first_hash && eg_model_find(life.model, "head"));
    eg_tensor_free(life.ids);
    eg_model_free(life.model);
    eg_file_close(life.file);
    eg_file_close(life.saved);
    CHECK(eg_device_counter(life.device, EG_BYTES_HELD) < 16384);
    if (!outage->device)
        eg_device_close(life.device);
    return failures;
}
