/* The public calls on stored types, and changing a parameter's. */
#include "base/float_mode.h"
#include "lower/stored.h"
#include "store/parameter.h"
#include <equigrad/ops/integers.h>
#include <equigrad/stored.h>

const char *eg_type_name(eg_type type)
{
    return is_type(type) ? type_traits[type].name : NULL;
}

bool eg_type_is_integer(eg_type type)
{
    return is_integer(type);
}

size_t eg_type_bytes(eg_type type, eg_shape shape)
{
    if (!is_type(type) || shape_check(&shape) != EG_OK)
        return 0;
    const struct storage storage = storage_of(type, &shape);
    size_t bytes;
    return __builtin_mul_overflow((size_t)storage.rows, row_bytes(type, storage.length), &bytes)
               ? 0
               : bytes;
}

eg_type eg_parameter_type(const eg_parameter *parameter)
{
    if (!parameter)
        return EG_NO_TYPE;
    const eg_type type = parameter->type;
    return is_narrow(type) ? type : parameter->device->traits.type;
}

/* From one narrow type to another, through a few rows of floats at a time. */
static eg_status convert_in_pieces(struct stream *stream, const struct buffer *from,
                                   const struct buffer *to)
{
    enum { PIECE_ELEMENTS = 1 << 18 };
    const struct storage *storage = &to->storage;
    if (storage->rows == 0)
        return EG_OK;
    const int64_t height = divide_up(PIECE_ELEMENTS, storage->length);
    struct buffer *piece;
    TRY(buffer_acquire(stream, (height < storage->rows ? height : storage->rows) * storage->length,
                       &piece));
    eg_status status = EG_OK;
    for (int64_t first = 0; first < storage->rows && status == EG_OK; first += height) {
        const int64_t rows = storage->rows - first < height ? storage->rows - first : height;
        status = lower_widen(stream, from, first, rows, piece->memory);
        if (status == EG_OK)
            status = lower_narrow(stream, operand_at(piece->memory), rows, to, first);
    }
    buffer_release(stream, piece);
    return status;
}

static eg_status convert(eg_device *device, const struct buffer *from, const struct buffer *to)
{
    struct stream stream = {.device = device};
    float_mode callers = float_mode_enter();
    const eg_status status =
        !buffer_is_narrow(to) ? lower_widen(&stream, from, 0, from->storage.rows, to->memory)
        : !buffer_is_narrow(from)
            ? lower_narrow(&stream, operand_at(from->memory), to->storage.rows, to, 0)
            : convert_in_pieces(&stream, from, to);
    float_mode_leave(&callers);
    stream_end(&stream);
    return status;
}

eg_status check_stored_type(eg_type type)
{
    if (type == EG_FLOAT32 || is_narrow(type))
        return EG_OK;
    return FAIL(EG_INVALID_ARGUMENT,
                "type is %d, but must be EG_FLOAT32, EG_BFLOAT16, EG_FLOAT16, EG_Q8 or EG_Q4",
                (int)type);
}

static eg_status convert_parameter(eg_parameter *parameter, eg_type type)
{
    TRY(check_stored_type(type));
    eg_device *device = parameter->device;
    struct buffer *from = parameter_hold(parameter), *to = NULL;
    eg_status status = EG_OK;
    if (from->storage.type != (is_narrow(type) ? type : EG_NO_TYPE)) {
        const struct storage storage = storage_of(type, &parameter->shape);
        status = pool_take_stored(device, &storage, &to);
    }
    if (to)
        status = convert(device, from, to);
    pool_release(device, from);
    if (to && status == EG_OK)
        parameter_replace(parameter, to);
    else
        pool_release(device, to);
    return status;
}

eg_status eg_parameter_convert(eg_parameter *parameter, eg_type type)
{
    static const char call[] = "parameter_convert";
    TRY(parameter_check(parameter, NULL, call, NULL));
    return parameter_outcome(convert_parameter(parameter, type), call, parameter);
}
