/* Choosing where a file's tensor goes on a device, and reading, converting or mapping it there. */
#include "io/placing.h"

#include "base/float_mode.h"
#include "device/arena_buffers.h"
#include "device/transfer.h"
#include "io/tensor_data.h"
#include "lower/stored.h"

#include <stdlib.h>

/* A piece is still in the cache when its checksum is taken. */
enum { PIECE_ELEMENTS = 1 << 16, PIECE_BYTES = PIECE_ELEMENTS * sizeof(float) };

static uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static size_t bytes_as(const struct stored_tensor *tensor, eg_type type)
{
    const struct storage storage = storage_of(type, &tensor->about.shape);
    return storage_bytes(&storage);
}

static size_t offset_in_file(const struct stored_tensor *tensor)
{
    return tensor->holder->data_start + tensor->begin;
}

/* Commands need whole words, as for eg_tensor_wrap. */
static bool is_mapped(const struct placer *placer, const struct stored_tensor *tensor, eg_type type)
{
    return placer->maps && device_can_borrow(placer->device, EG_FLOAT32) &&
           stored_is_as(tensor, type) && tensor->about.count > 0 && !tensor->holder->source.bytes &&
           offset_in_file(tensor) % sizeof(float) == 0;
}

static size_t room_in_arena(const struct placer *placer, const struct stored_tensor *tensor,
                            eg_type type)
{
    return device_can_borrow(placer->device, EG_FLOAT32) && !is_mapped(placer, tensor, type)
               ? arena_room_for(bytes_as(tensor, type))
               : 0;
}

void placer_expect(struct placer *placer, const struct stored_tensor *tensor, eg_type type)
{
    placer->room += room_in_arena(placer, tensor, type);
}

static eg_status map_tensor(struct placer *placer, struct tensor_reader *reader,
                            struct buffer **value)
{
    const struct stored_tensor *tensor = reader->tensor;
    const struct source *source = &tensor->holder->source;
    if (placer->mapped != tensor->holder) {
        arena_release(placer->mapping);
        placer->mapping = NULL;
        TRY(arena_of_file(source->descriptor, source->size, &placer->mapping));
        placer->mapped = tensor->holder;
    }
    const size_t bytes = tensor->end - tensor->begin;
    TRY(arena_wrap(placer->device, placer->mapping, offset_in_file(tensor), bytes, value));
    return reader_pass(reader, (*value)->memory, bytes);
}

static eg_status take_buffer(struct placer *placer, const struct stored_tensor *tensor,
                             const struct storage *storage, struct buffer **value)
{
    const size_t room = room_in_arena(placer, tensor, storage->type);
    if (room == 0 || room > placer->room)
        return pool_take_stored(placer->device, storage, value);
    TRY(buffer_check_size(placer->device, storage_count(storage)));
    if (!placer->arena)
        TRY(arena_new(placer->room, &placer->arena));
    placer->room -= room;
    TRY(arena_take(placer->device, placer->arena, storage_bytes(storage), value));
    buffer_set_storage(*value, storage);
    return EG_OK;
}

/* For a tensor that the file has in the buffer's narrow type. */
static eg_status copy_bytes(struct placer *placer, struct tensor_reader *reader,
                            const struct buffer *value)
{
    const bool is_direct = placer->device->traits.host_memory;
    const size_t bytes = storage_bytes(&value->storage);
    if (!is_direct)
        TRY(ARRAY_RESERVE(&placer->piece, least(bytes / sizeof(float) + 1, PIECE_ELEMENTS)));
    for (size_t first = 0; first < bytes; first += PIECE_BYTES) {
        const size_t length = least(bytes - first, PIECE_BYTES);
        void *piece = is_direct ? (void *)((char *)value->memory + first) : placer->piece.items;
        TRY(reader_next_bytes(reader, piece, length));
        if (!is_direct)
            TRY(memory_write_bytes(placer->device, value->memory, first, piece, length));
    }
    return EG_OK;
}

/* Reads `count` elements into the device's floats, or with no memory only verifies them. */
static eg_status read_floats(struct placer *placer, struct tensor_reader *reader, struct operand to,
                             uint64_t count)
{
    if (to.memory && device_can_borrow(placer->device, EG_FLOAT32))
        return reader_next(reader, (float *)to.memory + to.offset, count);
    TRY(ARRAY_RESERVE(&placer->piece, count));
    TRY(reader_next(reader, placer->piece.items, count));
    return to.memory
               ? transfer_to(placer->device, to, placer->piece.items, EG_FLOAT32, (int64_t)count)
               : EG_OK;
}

static uint64_t rows_in_piece(int64_t length)
{
    return length < PIECE_ELEMENTS ? (uint64_t)(PIECE_ELEMENTS / length) : 1;
}

static eg_status copy_floats(struct placer *placer, struct tensor_reader *reader, void *memory)
{
    const eg_file_tensor *about = &reader->tensor->about;
    const int64_t length = has_scales(about->loads_as) ? row_length(&about->shape) : 1;
    const uint64_t most = rows_in_piece(length) * (uint64_t)length;
    for (uint64_t first = 0; first < about->count; first += most)
        TRY(read_floats(placer, reader, (struct operand){memory, (int64_t)first},
                        least(about->count - first, most)));
    return EG_OK;
}

/* The device rounds, so the bits are those of eg_convert. Waiting after each piece keeps the next
 * upload from being copied on the host. */
static eg_status narrow_pieces(struct placer *placer, struct tensor_reader *reader,
                               const struct buffer *value, void *piece)
{
    struct stream stream = {.device = placer->device};
    const uint64_t all = (uint64_t)value->storage.rows, length = (uint64_t)value->storage.length,
                   most = rows_in_piece(value->storage.length);
    for (uint64_t first = 0; first < all; first += most) {
        const uint64_t rows = least(all - first, most);
        TRY(read_floats(placer, reader, operand_at(piece), rows * length));
        TRY(lower_narrow(&stream, operand_at(piece), (int64_t)rows, value, (int64_t)first));
        TRY(eg_device_wait(placer->device));
    }
    return EG_OK;
}

static eg_status fill(struct placer *placer, struct tensor_reader *reader, struct buffer *value)
{
    if (reader->tensor->about.count == 0)
        return reader_next(reader, NULL, 0);
    if (!value || !buffer_is_narrow(value))
        return copy_floats(placer, reader, value ? value->memory : NULL);
    const struct storage *storage = &value->storage;
    if (stored_is_as(reader->tensor, storage->type))
        return copy_bytes(placer, reader, value);

    const int64_t count =
        (int64_t)least(rows_in_piece(storage->length), (uint64_t)storage->rows) * storage->length;
    struct buffer *piece;
    TRY(buffer_check_size(placer->device, count));
    TRY(pool_take(placer->device,
                  size_class_of((size_t)count * type_size(placer->device->traits.type)), &piece));
    const eg_status status = narrow_pieces(placer, reader, value, piece->memory);
    pool_release(placer->device, piece);
    return status;
}

eg_status placer_fill(struct placer *placer, const struct stored_tensor *tensor,
                      struct buffer *value)
{
    /* A busy device would have its uploads copied on the host, to wait for their turn. */
    if (!placer->has_waited)
        TRY(eg_device_wait(placer->device));
    placer->has_waited = true;
    struct tensor_reader reader;
    reader_start(&reader, tensor, !placer->skips_checksums);
    float_mode callers = float_mode_enter();
    const eg_status status = fill(placer, &reader, value);
    float_mode_leave(&callers);
    return status;
}

static eg_status make(struct placer *placer, const struct stored_tensor *tensor,
                      const struct storage *storage, struct buffer **value)
{
    if (!is_mapped(placer, tensor, storage->type)) {
        TRY(take_buffer(placer, tensor, storage, value));
        return placer_fill(placer, tensor, *value);
    }
    struct tensor_reader reader;
    reader_start(&reader, tensor, !placer->skips_checksums);
    TRY(map_tensor(placer, &reader, value));
    buffer_set_storage(*value, storage);
    return EG_OK;
}

eg_status placer_make(struct placer *placer, const struct stored_tensor *tensor,
                      const struct storage *storage, struct buffer **value)
{
    struct buffer *made = NULL;
    const eg_status status = make(placer, tensor, storage, &made);
    if (status == EG_OK)
        *value = made;
    else
        pool_release(placer->device, made);
    return status;
}

void placer_end(struct placer *placer)
{
    arena_release(placer->arena);
    arena_release(placer->mapping);
    free(placer->piece.items);
}
