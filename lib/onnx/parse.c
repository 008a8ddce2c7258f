/* Parsing with protobuf-c. That library has no limits of its own, but allocates for each message
 * that it enters, so its allocator enforces ours. */
#include "onnx/parse.h"

#include "base/error.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    /* A message takes about 1 KiB of stack, and a subgraph is three of them. */
    STACK_BYTES = 96 << 10,
    /* A byte of a packed list may become 8, and the allowance is for the structs around them. */
    BYTES_PER_BYTE = 8,
    ALLOWANCE = 1 << 30,
    PAGES_TO_HOLD = 4 << 20
};

struct parser {
    struct block_pool *pool;
    const struct arena *file; /* or NULL */
    uintptr_t stack_top;
    size_t budget, copied;
    eg_status status;
};

/* What has been copied out of a mapped file need not stay resident. */
static void drop_read_pages(struct parser *parser, size_t bytes)
{
    if (parser->file && parser->copied >= PAGES_TO_HOLD) {
        arena_drop_pages(parser->file, 0, parser->file->size);
        parser->copied = 0;
    }
    parser->copied += bytes;
}

static void *allocate(void *context, size_t bytes)
{
    struct parser *parser = context;
    if (parser->stack_top - (uintptr_t)__builtin_frame_address(0) > STACK_BYTES) {
        parser->status = FAIL(EG_BAD_FILE, "its messages are nested too deeply");
        return NULL;
    }
    if (bytes > parser->budget) {
        parser->status = FAIL(EG_BAD_FILE, "it has too many parts for a file of its size");
        return NULL;
    }
    parser->budget -= bytes;
    drop_read_pages(parser, bytes);
    void *block = block_new(parser->pool, bytes);
    if (!block)
        parser->status = EG_OUT_OF_MEMORY;
    return block;
}

static void release(void *context, void *block)
{
    (void)context;
    block_free(block);
}

void message_free(void *message)
{
    protobuf_c_message_free_unpacked(message, &(ProtobufCAllocator){.free = release});
}

static eg_status parse(struct parser parser, const ProtobufCMessageDescriptor *descriptor,
                       const void *bytes, size_t size, void *message)
{
    parser.stack_top = (uintptr_t)__builtin_frame_address(0);
    parser.budget = BYTES_PER_BYTE * size + ALLOWANCE;
    ProtobufCAllocator allocator = {allocate, release, &parser};
    void *parsed = protobuf_c_message_unpack(descriptor, &allocator, size, bytes);
    memcpy(message, &parsed, sizeof parsed);
    if (parsed || parser.status != EG_OK)
        return parser.status;

    static const char pointer[] = "version https://git-lfs";
    if (size >= sizeof pointer && memcmp(bytes, pointer, sizeof pointer - 1) == 0)
        return FAIL(EG_BAD_FILE, "it is a Git LFS pointer; fetch the file with git lfs pull");
    return FAIL(EG_BAD_FILE, "it is not an ONNX %s, or it is damaged or cut short",
                descriptor->short_name);
}

/* Reading the file instead of mapping it would hold the weights twice. */
static eg_status parse_source(const struct source *source,
                              const ProtobufCMessageDescriptor *descriptor, struct block_pool *pool,
                              void *message)
{
    if (source->size == 0)
        return FAIL(EG_BAD_FILE, "it is empty");
    if (source->size > INT32_MAX)
        return FAIL(EG_BAD_FILE, "it has %" PRIu64 " bytes, but protobuf's limit is 2 GiB",
                    source->size);
    struct arena *file = NULL;
    const char *bytes = source->bytes;
    if (!bytes) {
        TRY(arena_of_file(source->descriptor, source->size, &file));
        bytes = file->start;
    }
    const eg_status status =
        parse((struct parser){pool, .file = file}, descriptor, bytes, source->size, message);
    arena_release(file);
    return status;
}

eg_status parse_file(struct location where, const ProtobufCMessageDescriptor *descriptor,
                     struct block_pool *pool, void *message)
{
    struct source source;
    eg_status status = source_open(where, &source);
    if (status == EG_OK)
        status = parse_source(&source, descriptor, pool, message);
    source_close(&source);
    return status;
}

eg_status parse_again(const ProtobufCMessage *original,
                      const ProtobufCMessageDescriptor *descriptor, struct block_pool *pool,
                      void *message)
{
    uint8_t *bytes = allocate_zeroed(protobuf_c_message_get_packed_size(original), 1);
    if (!bytes)
        return EG_OUT_OF_MEMORY;
    const eg_status status = parse((struct parser){.pool = pool}, descriptor, bytes,
                                   protobuf_c_message_pack(original, bytes), message);
    free(bytes);
    return status;
}
