/* A model's memory and lifetime. */
#include "onnx/model.h"

#include <search.h>
#include <stdalign.h>
#include <stdlib.h>

struct chunk {
    struct chunk *next;
    size_t used, size;
    alignas(max_align_t) char bytes[];
};

enum { CHUNK_BYTES = 64 << 10, MAX_PROGRAM_BYTES = 256 << 20 };

eg_status model_charge(eg_onnx *onnx, size_t bytes)
{
    onnx->program_bytes += bytes;
    return onnx->program_bytes <= MAX_PROGRAM_BYTES
               ? EG_OK
               : FAIL(EG_BAD_FILE, "its graph takes more than %d MiB, with its functions expanded",
                      MAX_PROGRAM_BYTES >> 20);
}

eg_status model_allocate(eg_onnx *onnx, size_t count, size_t item_size, void *memory)
{
    const size_t bytes = (count * item_size + alignof(max_align_t) - 1) & -alignof(max_align_t);
    TRY(model_charge(onnx, bytes));
    struct chunk *chunk = onnx->chunks;
    if (!chunk || bytes > chunk->size - chunk->used) {
        const size_t size = bytes > CHUNK_BYTES ? bytes : CHUNK_BYTES;
        if (!(chunk = allocate_zeroed(1, sizeof *chunk + size)))
            return EG_OUT_OF_MEMORY;
        *chunk = (struct chunk){onnx->chunks, .size = size};
        onnx->chunks = chunk;
    }
    const void *start = chunk->bytes + chunk->used;
    memcpy(memory, &start, sizeof start);
    chunk->used += bytes;
    return EG_OK;
}

eg_status model_copy_text(eg_onnx *onnx, const char *text, const char **copy)
{
    const size_t size = strlen(text) + 1;
    char *chars;
    TRY(model_allocate(onnx, size, 1, &chars));
    *copy = memcpy(chars, text, size);
    return EG_OK;
}

bool is_op(const struct node *node, const char *op)
{
    return node && node->importer && strcmp(node->importer->name, op) == 0;
}

const struct attribute *find_attribute(struct attributes attributes, const char *name)
{
    for (size_t i = 0; i < attributes.count; i++)
        if (strcmp(attributes.items[i].name, name) == 0)
            return &attributes.items[i];
    return NULL;
}

void keep_entry(void *entry)
{
    (void)entry;
}

int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

eg_status model_check(const eg_onnx *onnx)
{
    if (!onnx)
        return FAIL(EG_INVALID_ARGUMENT, "onnx is NULL");
    return onnx->parameters ? EG_OK : FAIL(EG_INVALID_ARGUMENT, "the model was only inspected");
}

eg_onnx *model_retain(eg_onnx *onnx)
{
    atomic_fetch_add(&onnx->users, 1);
    return onnx;
}

static void free_program(eg_onnx *onnx)
{
    for (size_t i = 0; i < onnx->nodes.count; i++)
        free(onnx->nodes.items[i]->captures.items);
    for (size_t i = 0; i < onnx->bodies.count; i++)
        free(onnx->bodies.items[i]->nodes.items);
    for (size_t i = 0; i < onnx->messages.count; i++)
        message_free(onnx->messages.items[i]);
    tdestroy(onnx->names, keep_entry);
    for (struct chunk *next; onnx->chunks; onnx->chunks = next) {
        next = onnx->chunks->next;
        free(onnx->chunks);
    }
    void *const arrays[] = {onnx->values.items,  onnx->weights.items, onnx->op_counts.items,
                            onnx->missing.items, onnx->nodes.items,   onnx->bodies.items,
                            onnx->messages.items};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        free(arrays[i]);
}

void eg_onnx_free(eg_onnx *onnx)
{
    if (!onnx || atomic_fetch_sub(&onnx->users, 1) > 1)
        return;
    for (size_t i = 0; i < onnx->weights.count; i++) {
        eg_tensor_free(onnx->weights.items[i]->tensor);
        block_free(onnx->weights.items[i]->unrounded);
    }
    eg_model_free(onnx->parameters);
    if (onnx->owns_host)
        eg_device_close(onnx->host);
    free_program(onnx);
    message_free(onnx->proto);
    free(onnx);
}

static eg_status list_weights(const eg_onnx *onnx, void (*visit)(eg_tensor *weight, void *context),
                              void *context)
{
    TRY(model_check(onnx));
    if (!visit)
        return FAIL(EG_INVALID_ARGUMENT, "visit is NULL");
    for (size_t i = 0; i < onnx->weights.count; i++) {
        const struct weight *weight = onnx->weights.items[i];
        eg_tensor *tensor;
        if (weight->parameter)
            TRY(eg_tensor_of_parameter(weight->parameter, &tensor));
        else
            tensor = eg_tensor_retain(weight->tensor);
        if (tensor)
            visit(tensor, context);
        eg_tensor_free(tensor);
    }
    return EG_OK;
}

eg_status eg_onnx_list_weights(const eg_onnx *onnx, void (*visit)(eg_tensor *weight, void *context),
                               void *context)
{
    const eg_status status = list_weights(onnx, visit, context);
    return status == EG_OK ? EG_OK : FAIL_IN(status, "onnx_list_weights");
}

eg_model *eg_onnx_model(const eg_onnx *onnx)
{
    return onnx ? onnx->parameters : NULL;
}
