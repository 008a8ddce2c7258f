/* Saving a model: its own messages again, with the weights' current elements put back in. */
#include "base/atomic_file.h"
#include "base/hash.h"
#include "onnx/weights.h"

#include <equigrad/stored.h>

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

/* A model of MAX_INLINE_BYTES or more has its larger tensors in a second file. */
enum { MAX_INLINE_BYTES = 2000000000, LEAST_EXTERNAL_BYTES = 1024, KEYS = 3 };

struct output {
    ProtobufCBuffer buffer;
    struct atomic_file file;
    int error; /* the errno of the first write that failed */
};

/* The entries that tell where a tensor's external data lies. */
struct reference {
    Onnx__StringStringEntryProto entries[KEYS], *list[KEYS], **original;
    char offset[24], length[24];
};

struct saver {
    eg_onnx *onnx;
    struct reference *references; /* one for each weight, if there is external data */
    size_t filled;                /* the weights whose messages have been changed */
    char data_path[PATH_MAX];
    struct output output;
};

static void append(ProtobufCBuffer *buffer, size_t length, const uint8_t *bytes)
{
    struct output *output = (struct output *)buffer;
    if (!output->error && length > 0 && !atomic_file_write(&output->file, bytes, length))
        output->error = errno;
}

static eg_status write_file(struct saver *saver, const char *path, void (*fill)(struct saver *))
{
    struct output *output = &saver->output;
    output->buffer.append = append;
    output->error = atomic_file_open(&output->file, path, ATOMIC_USER_FILE) ? 0 : errno;
    if (!output->error)
        fill(saver);
    if (!output->error && !atomic_file_commit(&output->file))
        output->error = errno;
    const char *action = output->file.failed_action;
    atomic_file_close(&output->file);
    errno = output->error;
    return errno ? system_failure(action) : EG_OK;
}

static eg_status fill_tensors(struct saver *saver)
{
    for (; saver->filled < saver->onnx->weights.count; saver->filled++) {
        const struct weight *weight = saver->onnx->weights.items[saver->filled];
        struct elements elements;
        TRY(weight_read(saver->onnx, weight, &elements));
        weight->proto->raw_data =
            (ProtobufCBinaryData){eg_type_bytes(elements.type, elements.shape), elements.data};
        weight->proto->has_raw_data = true;
    }
    return EG_OK;
}

static void empty_tensors(struct saver *saver)
{
    for (size_t i = 0; i < saver->filled; i++) {
        Onnx__TensorProto *proto = saver->onnx->weights.items[i]->proto;
        free(proto->raw_data.data);
        proto->raw_data = (ProtobufCBinaryData){0};
        if (proto->n_external_data > 0)
            proto->external_data = saver->references[i].original;
        proto->n_external_data = 0;
        proto->has_raw_data = proto->has_data_location = false;
    }
}

static void refer_to_data(Onnx__TensorProto *proto, struct reference *reference, char *location,
                          size_t offset)
{
    (void)snprintf(reference->offset, sizeof reference->offset, "%zu", offset);
    (void)snprintf(reference->length, sizeof reference->length, "%zu", proto->raw_data.len);
    char *keys[KEYS] = {"location", "offset", "length"};
    char *values[KEYS] = {location, reference->offset, reference->length};
    for (size_t i = 0; i < KEYS; i++) {
        onnx__string_string_entry_proto__init(reference->list[i] = &reference->entries[i]);
        reference->entries[i].key = keys[i];
        reference->entries[i].value = values[i];
    }
    reference->original = proto->external_data;
    proto->external_data = reference->list;
    proto->n_external_data = KEYS;
    proto->data_location = ONNX__TENSOR_PROTO__DATA_LOCATION__EXTERNAL;
    proto->has_data_location = true;
    proto->has_raw_data = false;
}

static void write_data(struct saver *saver)
{
    char *slash = strrchr(saver->data_path, '/');
    for (size_t i = 0, offset = 0; i < saver->filled; i++) {
        Onnx__TensorProto *proto = saver->onnx->weights.items[i]->proto;
        if (proto->raw_data.len < LEAST_EXTERNAL_BYTES)
            continue;
        append(&saver->output.buffer, proto->raw_data.len, proto->raw_data.data);
        refer_to_data(proto, &saver->references[i], slash ? slash + 1 : saver->data_path, offset);
        offset += proto->raw_data.len;
    }
}

static void write_model(struct saver *saver)
{
    (void)protobuf_c_message_pack_to_buffer(&saver->onnx->proto->base, &saver->output.buffer);
}

/* The data's name holds its hash, so an older model at this path keeps its own data until the new
 * model has replaced it. */
static eg_status save_data(struct saver *saver, const char *path)
{
    uint64_t hash = FNV1A_START;
    for (size_t i = 0; i < saver->filled; i++) {
        const ProtobufCBinaryData data = saver->onnx->weights.items[i]->proto->raw_data;
        hash = fnv1a(hash, data.data, data.len);
    }
    if (snprintf(saver->data_path, PATH_MAX, "%s.%016" PRIx64 ".data", path, hash) >= PATH_MAX)
        return FAIL(EG_FILE_FAILED, "the path is too long");
    if (!(saver->references = allocate_zeroed(saver->filled, sizeof *saver->references)))
        return EG_OUT_OF_MEMORY;
    return write_file(saver, saver->data_path, write_data);
}

static eg_status save(struct saver *saver, const char *path)
{
    TRY(fill_tensors(saver));
    if (protobuf_c_message_get_packed_size(&saver->onnx->proto->base) >= MAX_INLINE_BYTES)
        TRY(save_data(saver, path));
    return write_file(saver, path, write_model);
}

eg_status eg_onnx_save(eg_onnx *onnx, const char *path)
{
    /* A save changes the model's messages for the while. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    eg_status status = path ? model_check(onnx) : FAIL(EG_INVALID_ARGUMENT, "path is NULL");
    struct saver *saver = status == EG_OK ? allocate_zeroed(1, sizeof *saver) : NULL;
    if (!saver)
        return FAIL_IN(status == EG_OK ? EG_OUT_OF_MEMORY : status, "onnx_save");
    saver->onnx = onnx;
    (void)pthread_mutex_lock(&lock);
    status = save(saver, path);
    empty_tensors(saver);
    (void)pthread_mutex_unlock(&lock);
    free(saver->references);
    free(saver);
    return status == EG_OK ? EG_OK : FAIL_IN(status, "onnx_save: %s", QUOTED(path));
}
