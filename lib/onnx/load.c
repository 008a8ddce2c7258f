/* Loading a model, stage by stage. */
#include "onnx/analysis.h"
#include "onnx/compile.h"
#include "onnx/describe.h"
#include "onnx/survey.h"
#include "onnx/weights.h"

static eg_status open_host(eg_onnx *onnx, eg_device *device)
{
    onnx->owns_host =
        eg_device_native(device)->kind != EG_HOST_MEMORY || eg_device_type(device) != EG_FLOAT32;
    if (onnx->owns_host)
        return eg_device_open("cpu", &onnx->host);
    onnx->host = device;
    return EG_OK;
}

/* Without a device, stops once the model is described. */
static eg_status load_stages(eg_onnx *onnx, eg_device *device, struct location where,
                             struct block_pool *pool)
{
    TRY(parse_file(where, &onnx__model_proto__descriptor, pool, &onnx->proto));
    TRY(compile_model(onnx, pool));
    TRY(describe_model(onnx));
    if (!device)
        return EG_OK;
    TRY(require_nothing_missing(onnx));
    TRY(analyse_model(onnx));
    TRY(eg_model_new(device, 0, &onnx->parameters));
    TRY(open_host(onnx, device));
    return weights_load(onnx, where.path, pool);
}

static eg_status load(const char *call, eg_device *device, struct location where, eg_onnx **loaded)
{
    eg_onnx *onnx = allocate_zeroed(1, sizeof *onnx);
    if (!onnx)
        return FAIL_IN(EG_OUT_OF_MEMORY, "%s", call);
    atomic_init(&onnx->users, 1);
    struct block_pool pool = {0};
    const eg_status status = load_stages(onnx, device, where, &pool);
    block_pool_close(&pool);
    if (status == EG_OK) {
        *loaded = onnx;
        return EG_OK;
    }
    eg_onnx_free(onnx);
    return where.path ? FAIL_IN(status, "%s: %s", call, QUOTED(where.path))
                      : FAIL_IN(status, "%s", call);
}

eg_status eg_onnx_load(eg_device *device, const char *path, eg_onnx **onnx)
{
    if (onnx)
        *onnx = NULL;
    if (!device || !path || !onnx)
        return FAIL(EG_INVALID_ARGUMENT, "onnx_load: device, path or onnx is NULL");
    return load("onnx_load", device, (struct location){.path = path}, onnx);
}

eg_status eg_onnx_load_bytes(eg_device *device, const void *bytes, size_t size, eg_onnx **onnx)
{
    if (onnx)
        *onnx = NULL;
    if (!device || !bytes || !onnx)
        return FAIL(EG_INVALID_ARGUMENT, "onnx_load_bytes: device, bytes or onnx is NULL");
    return load("onnx_load_bytes", device, (struct location){NULL, bytes, size}, onnx);
}

eg_status eg_onnx_inspect(const char *path, eg_onnx **onnx)
{
    if (onnx)
        *onnx = NULL;
    if (!path || !onnx)
        return FAIL(EG_INVALID_ARGUMENT, "onnx_inspect: path or onnx is NULL");
    return load("onnx_inspect", NULL, (struct location){.path = path}, onnx);
}
