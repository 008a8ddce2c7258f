/* eg_model_hash: a fingerprint of the weights' bits, by which runs are compared. */
#include "base/hash.h"
#include "device/transfer.h"
#include "nn/model.h"
#include "parameter/snapshot.h"

#include <stdlib.h>

/* In elements. A narrow type is read in whole rows, and so at least one at a time. */
enum { PIECE = 1 << 18 };

static void hash_values(const float *values, int64_t count, uint64_t *hash)
{
    uint64_t sum = *hash;
    for (int64_t i = 0; i < count; i++) {
        uint32_t bits;
        memcpy(&bits, &values[i], sizeof bits);
        bits = (bits & 0x7fffffff) > 0x7f800000 ? 0x7fc00000 : bits;
        sum = fnv1a(sum, &bits, sizeof bits);
    }
    *hash = sum;
}

static eg_status hash_parameter(const eg_parameter *copy, uint64_t *hash)
{
    const struct buffer *value = copy->value;
    const int64_t count = shape_count(&copy->shape);
    if (count == 0)
        return EG_OK;
    const int64_t row = buffer_is_narrow(value) ? value->storage.length : 1,
                  most = count < PIECE ? count : divide_up(PIECE, row) * row;
    float *values = allocate_zeroed((size_t)most, sizeof *values);
    eg_status status = values ? EG_OK : EG_OUT_OF_MEMORY;
    for (int64_t first = 0; status == EG_OK && first < count; first += most) {
        const int64_t length = count - first < most ? count - first : most;
        status =
            buffer_is_narrow(value)
                ? transfer_rows(copy->device, value, first / row, length / row, values, EG_FLOAT32)
                : transfer_from(copy->device, (struct operand){value->memory, first}, values,
                                EG_FLOAT32, length);
        hash_values(values, length, hash);
    }
    free(values);
    return status;
}

eg_status eg_model_hash(const eg_model *model, uint64_t *hash)
{
    if (!model || !hash)
        return FAIL(EG_INVALID_ARGUMENT, "model_hash: %s is NULL", model ? "hash" : "model");
    *hash = FNV1A_START;
    snapshot copies = {0};
    eg_status status = snapshot_add(&copies, model->parameters.items, model->parameters.count);
    for (size_t i = 0; status == EG_OK && i < copies.count; i++)
        status = hash_parameter(copies.items[i], hash);
    snapshot_free(&copies);
    return status == EG_OK ? EG_OK : FAIL_IN(status, "model_hash");
}
