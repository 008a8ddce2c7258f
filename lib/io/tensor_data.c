/* Reading a tensor's values from an open file, and verifying their checksum. */
#include "io/tensor_data.h"

#include "base/error.h"
#include "base/float_mode.h"
#include "base/quote.h"

#include <inttypes.h>
#include <stdlib.h>

/* In bytes of the file, for types that must be decoded. */
enum { CHUNK = 16384 };

eg_status stored_check_type(const struct stored_tensor *tensor)
{
    if (tensor->about.loads_as != EG_NO_TYPE && tensor->about.loads_as != EG_INT32)
        return EG_OK;
    return FAIL(EG_BAD_FILE, "tensor %s has the type %s, but only real floats of 8 to 64 bits load",
                QUOTED(tensor->about.name), QUOTED(tensor->about.type));
}

void reader_start(struct tensor_reader *reader, const struct stored_tensor *tensor, bool verifies)
{
    reader->tensor = tensor;
    reader->done = 0;
    reader->verifies = verifies && tensor->holder && tensor->holder->checksums.count > 0;
    if (reader->verifies)
        checksum_start(&reader->checksum, checksum_of_stored(tensor));
}

eg_status reader_pass(struct tensor_reader *reader, const void *bytes, size_t length)
{
    const struct stored_tensor *tensor = reader->tensor;
    reader->done += length;
    if (!reader->verifies)
        return EG_OK;
    checksum_add(&reader->checksum, bytes, length);
    return reader->done < tensor->end - tensor->begin
               ? EG_OK
               : checksum_verify_data(tensor->holder, &reader->checksum);
}

eg_status reader_next_bytes(struct tensor_reader *reader, void *out, size_t length)
{
    const eg_file *holder = reader->tensor->holder;
    TRY(source_read(&holder->source, holder->data_start + reader->tensor->begin + reader->done, out,
                    length));
    return reader_pass(reader, out, length);
}

static eg_status next_rows(struct tensor_reader *reader, float *out, size_t count)
{
    const eg_file_tensor *about = &reader->tensor->about;
    const size_t length = (size_t)row_length(&about->shape),
                 width = row_bytes(about->loads_as, (int64_t)length),
                 most = width < CHUNK ? CHUNK / width : 1;
    char *chunk = allocate_zeroed(most, width);
    double *row = chunk ? allocate_zeroed(length, sizeof *row) : NULL;
    eg_status status = row ? EG_OK : EG_OUT_OF_MEMORY;
    float_mode callers = float_mode_enter();
    for (size_t left = count / length, rows; status == EG_OK && left > 0; left -= rows) {
        rows = left < most ? left : most;
        status = reader_next_bytes(reader, chunk, rows * width);
        for (size_t i = 0; i < rows; i++, out += length) {
            type_traits[about->loads_as].load(chunk + i * width, row, length);
            type_traits[EG_FLOAT32].store(row, out, length);
        }
    }
    float_mode_leave(&callers);
    free(row);
    free(chunk);
    return status;
}

/* `out` has floats, or indices for a tensor of integers. */
static eg_status next_elements(struct tensor_reader *reader, void *out, size_t count)
{
    const struct dtype *dtype = reader->tensor->dtype;
    union {
        double doubles[CHUNK / 8];
        uint64_t longs[CHUNK / 8];
        uint32_t words[CHUNK / 4];
        uint16_t halves[CHUNK / 2];
    } chunk;
    const size_t width = dtype->bits / 8, most = CHUNK / width;
    for (size_t done = 0; done < count; done += most) {
        const size_t length = count - done < most ? count - done : most;
        TRY(reader_next_bytes(reader, &chunk, length * width));
        TRY(dtype->loads_as == EG_INT32
                ? dtype_to_indices(dtype, &chunk, length, (int32_t *)out + done)
                : dtype_to_floats(dtype, &chunk, length, (float *)out + done));
    }
    return EG_OK;
}

eg_status reader_next(struct tensor_reader *reader, float *out, size_t count)
{
    const struct stored_tensor *tensor = reader->tensor;
    if (tensor->values) {
        copy_items(out, tensor->values + reader->done, count * sizeof *out);
        reader->done += count;
        return EG_OK;
    }
    if (count == 0 || stored_is_as(tensor, EG_FLOAT32))
        return reader_next_bytes(reader, out, count * sizeof *out);
    return has_scales(tensor->about.loads_as) ? next_rows(reader, out, count)
                                              : next_elements(reader, out, count);
}

eg_status stored_read(const struct stored_tensor *tensor, float *out)
{
    TRY(stored_check_type(tensor));
    struct tensor_reader reader;
    reader_start(&reader, tensor, true);
    return with_tensor_context(reader_next(&reader, out, tensor->about.count), tensor->about.name);
}

static eg_status check_holds_integers(const struct stored_tensor *tensor)
{
    if (tensor->about.loads_as == EG_INT32)
        return EG_OK;
    return FAIL(EG_BAD_FILE, "tensor %s has the type %s, and holds no integers",
                QUOTED(tensor->about.name), QUOTED(tensor->about.type));
}

eg_status stored_read_integers(const struct stored_tensor *tensor, int32_t *out)
{
    TRY(check_holds_integers(tensor));
    struct tensor_reader reader;
    reader_start(&reader, tensor, true);
    return with_tensor_context(next_elements(&reader, out, tensor->about.count),
                               tensor->about.name);
}

eg_status stored_read_indices(const struct stored_tensor *tensor, int32_t *out)
{
    if (strcmp(tensor->about.type, "I32") != 0)
        return FAIL(EG_BAD_FILE, "tensor %s has the type %s, not I32", QUOTED(tensor->about.name),
                    QUOTED(tensor->about.type));
    return stored_read_integers(tensor, out);
}

static eg_status read_as_stored(const struct stored_tensor *tensor, void *out, size_t size)
{
    TRY(check_holds_integers(tensor));
    if (size != tensor->end - tensor->begin)
        return FAIL(EG_INVALID_ARGUMENT, "size is %zu, but tensor %s has %" PRIu64 " bytes", size,
                    QUOTED(tensor->about.name), tensor->end - tensor->begin);
    struct tensor_reader reader;
    reader_start(&reader, tensor, true);
    return with_tensor_context(reader_next_bytes(&reader, out, size), tensor->about.name);
}

enum reading { AS_FLOATS, AS_INDICES, AS_STORED };

static eg_status read_numbered(const eg_file *file, size_t number, void *out, size_t count,
                               enum reading reading)
{
    const struct stored_tensor *tensor;
    TRY(file_listed_tensor(file, number, &tensor));
    if (reading == AS_STORED)
        return read_as_stored(tensor, out, count);
    if (count != tensor->about.count)
        return FAIL(EG_INVALID_ARGUMENT, "count is %zu, but tensor %s has %" PRIu64 " elements",
                    count, QUOTED(tensor->about.name), tensor->about.count);
    return reading == AS_INDICES ? stored_read_integers(tensor, out) : stored_read(tensor, out);
}

static eg_status read_call(const char *call, const eg_file *file, size_t number, void *out,
                           size_t count, enum reading reading)
{
    if (!file || (!out && count > 0))
        return FAIL(EG_INVALID_ARGUMENT, "%s: %s is NULL", call, file ? "out" : "file");
    float empty;
    const eg_status status = read_numbered(file, number, out ? out : &empty, count, reading);
    return status == EG_OK ? EG_OK : FAIL_IN(status, "%s: %s", call, file->quoted_path.chars);
}

eg_status eg_file_read(const eg_file *file, size_t number, float *out, size_t count)
{
    return read_call("file_read", file, number, out, count, AS_FLOATS);
}

eg_status eg_file_read_indices(const eg_file *file, size_t number, int32_t *out, size_t count)
{
    return read_call("file_read_indices", file, number, out, count, AS_INDICES);
}

eg_status eg_file_read_integers(const eg_file *file, size_t number, void *out, size_t size)
{
    return read_call("file_read_integers", file, number, out, size, AS_STORED);
}
