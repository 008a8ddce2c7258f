/* A sharded checkpoint: reading its index, opening the shards, and checking that they agree. */
#include "base/error.h"
#include "base/quote.h"
#include "io/checksum.h"
#include "io/file.h"
#include "io/format.h"
#include "io/json.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

/* A member of the index's "weight_map". */
struct placement {
    const char *tensor, *shard;
    bool is_found;
};

struct index {
    eg_file *file;
    bool has_map;
    ARRAY(struct placement) placements; /* sorted by tensor */
    ARRAY(struct placement *) by_shard;
    struct text path;
    size_t folder_length; /* of the path's start, with its slash */
};

/* Only the name is checked, since Hugging Face's cache makes every shard a link to elsewhere. */
static bool stays_in_folder(const char *name)
{
    if (*name == '/')
        return false;
    for (const char *dots = name; (dots = strstr(dots, "..")); dots++)
        if ((dots == name || dots[-1] == '/') && (dots[2] == '/' || !dots[2]))
            return false;
    return *name != '\0';
}

static eg_status read_placement(struct json *json, const char *key, void *context)
{
    struct index *index = context;
    struct placement placement = {.tensor = key};
    TRY(with_tensor_context(json_string(json, &placement.shard), key));
    if (!stays_in_folder(placement.shard))
        return FAIL(EG_BAD_FILE, "tensor %s: its shard %s is no file within the index's folder",
                    QUOTED(key), QUOTED(placement.shard));
    return ARRAY_APPEND(&index->placements, placement);
}

/* Strings are notes, among which huggingface_hub records tied weights. The rest are totals. */
static eg_status read_note(struct json *json, const char *key, void *context)
{
    eg_file *file = context;
    eg_file_note note = {.key = key};
    if (json_peek(json) != '"')
        return json_skip(json);
    TRY(json_string(json, &note.value));
    return ARRAY_APPEND(&file->notes, note);
}

static eg_status read_member(struct json *json, const char *key, void *context)
{
    struct index *index = context;
    if (strcmp(key, "metadata") == 0 && json_peek(json) == '{')
        return json_object(json, read_note, index->file);
    if (strcmp(key, "weight_map") != 0)
        return json_skip(json);
    if (index->has_map)
        return FAIL(EG_BAD_FILE, "weight_map is given twice");
    index->has_map = true;
    return json_object(json, read_placement, index);
}

static eg_status read_index(struct index *index)
{
    eg_file *file = index->file;
    const uint64_t length = file->source.size;
    if (length > MAX_HEADER_BYTES)
        return FAIL(EG_BAD_FILE, "it is JSON of %" PRIu64 " bytes, but an index's limit is %d",
                    length, MAX_HEADER_BYTES);
    if (!(file->header = allocate_zeroed(length + 1, 1)))
        return EG_OUT_OF_MEMORY;
    TRY(source_read(&file->source, 0, file->header, length));
    struct json json = {"index", file->header, file->header + length, .next = file->header};
    (void)json_accept(&json, BYTE_ORDER_MARK);
    TRY(json_object(&json, read_member, index));
    TRY(json_finish(&json));
    if (!index->has_map)
        return FAIL(EG_BAD_FILE, "it is JSON, but no index of shards: it has no weight_map");
    if (file->source.bytes)
        return FAIL(EG_BAD_FILE, "it is an index of shards, which must be read in their folder");
    return EG_OK;
}

static int by_tensor(const void *a, const void *b)
{
    return strcmp(((const struct placement *)a)->tensor, ((const struct placement *)b)->tensor);
}

static int by_shard(const void *first, const void *second)
{
    const struct placement *a = *(struct placement *const *)first,
                           *b = *(struct placement *const *)second;
    const int order = strcmp(a->shard, b->shard);
    return order != 0 ? order : by_tensor(a, b);
}

static eg_status sort_placements(struct index *index)
{
    ARRAY_SORT(&index->placements, by_tensor);
    TRY(ARRAY_RESERVE(&index->by_shard, index->placements.count));
    for (size_t i = 0; i < index->placements.count; i++) {
        struct placement *placement = &index->placements.items[i];
        if (i > 0 && by_tensor(placement - 1, placement) == 0)
            return FAIL(EG_BAD_FILE, "tensor %s is given twice", QUOTED(placement->tensor));
        index->by_shard.items[index->by_shard.count++] = placement;
    }
    ARRAY_SORT(&index->by_shard, by_shard);
    return EG_OK;
}

static eg_status open_shard(struct index *index, const char *name, eg_file **opened)
{
    index->path.chars.count = index->folder_length;
    text_add(&index->path, "%s", name);
    const char *path = text_result(&index->path);
    TRY(ARRAY_MAKE_ROOM(&index->file->shards));
    eg_file *shard = *opened = path ? allocate_zeroed(1, sizeof *shard) : NULL;
    if (!shard)
        return EG_OUT_OF_MEMORY;
    shard->source.descriptor = -1;
    index->file->shards.items[index->file->shards.count++] = shard;

    /* Opening a pipe would wait for a writer. */
    struct stat entry;
    if (stat(path, &entry) == 0 && S_ISFIFO(entry.st_mode))
        return FAIL(EG_FILE_FAILED, "it is a pipe, not a file");
    TRY(file_identify(shard, (struct location){.path = path}));
    return shard->format == SAFETENSORS ? safetensors_scan(shard)
                                        : FAIL(EG_BAD_FILE, "it is not safetensors");
}

static eg_status take_tensor(struct index *index, const char *shard, struct stored_tensor tensor)
{
    const char *name = tensor.about.name;
    struct placement *placement =
        ARRAY_SEARCH(&index->placements, &(struct placement){.tensor = name}, by_tensor);
    if (!placement)
        return FAIL(EG_BAD_FILE, "it has tensor %s, which the index does not list", QUOTED(name));
    if (strcmp(placement->shard, shard) != 0)
        return FAIL(EG_BAD_FILE, "it has tensor %s, which %s shard %s", QUOTED(name),
                    placement->is_found ? "is also in" : "the index puts in",
                    QUOTED(placement->shard));
    placement->is_found = true;
    tensor.position = NO_INDEX;
    return ARRAY_APPEND(&index->file->tensors, tensor);
}

static bool describes_shard_alone(const char *key)
{
    return strcmp(key, NOTE_CHECKSUM) == 0 || strcmp(key, NOTE_ORDER) == 0 ||
           strcmp(key, NOTE_TABLES) == 0;
}

/* Takes the shard that the placements from `*next` on name, and moves past those. */
static eg_status take_shard(struct index *index, size_t *next)
{
    struct placement **placements = index->by_shard.items;
    const char *name = placements[*next]->shard;
    eg_file *shard;
    TRY(open_shard(index, name, &shard));
    for (size_t i = 0; i < shard->tensors.count; i++)
        TRY(take_tensor(index, name, shard->tensors.items[i]));
    for (; *next < index->by_shard.count && strcmp(placements[*next]->shard, name) == 0; ++*next)
        if (!placements[*next]->is_found)
            return FAIL(EG_BAD_FILE, "it lacks tensor %s, which the index puts there",
                        QUOTED(placements[*next]->tensor));
    for (size_t i = 0; i < shard->notes.count; i++)
        if (!describes_shard_alone(shard->notes.items[i].key))
            TRY(ARRAY_APPEND(&index->file->notes, shard->notes.items[i]));
    return EG_OK;
}

static int by_key_and_value(const void *a, const void *b)
{
    const int order = compare_notes(a, b);
    return order != 0 ? order
                      : strcmp(((const eg_file_note *)a)->value, ((const eg_file_note *)b)->value);
}

/* Keeps one note for each key on whose value the index and the shards agree. */
static void merge_notes(eg_file *file)
{
    ARRAY_SORT(&file->notes, by_key_and_value);
    eg_file_note *notes = file->notes.items;
    size_t kept = 0;
    for (size_t first = 0, end = 0; first < file->notes.count; first = end) {
        while (end < file->notes.count && compare_notes(&notes[first], &notes[end]) == 0)
            end++;
        if (strcmp(notes[first].value, notes[end - 1].value) == 0)
            notes[kept++] = notes[first];
    }
    file->notes.count = kept;
}

static eg_status scan(struct index *index)
{
    TRY(read_index(index));
    TRY(sort_placements(index));
    for (size_t next = 0; next < index->by_shard.count;) {
        const char *name = index->by_shard.items[next]->shard;
        const eg_status status = take_shard(index, &next);
        if (status != EG_OK)
            return FAIL_IN(status, "shard %s", QUOTED(name));
    }
    merge_notes(index->file);
    return EG_OK;
}

eg_status index_scan(eg_file *file, const char *path)
{
    const char *slash = strrchr(path, '/');
    struct index index = {file, .folder_length = slash ? (size_t)(slash - path) + 1 : 0};
    text_add(&index.path, "%s", path);
    const eg_status status = text_result(&index.path) ? scan(&index) : EG_OUT_OF_MEMORY;
    free(index.placements.items);
    free(index.by_shard.items);
    free(index.path.chars.items);
    return status;
}
