/* Each of the host's allocations fails in turn, while a model is loaded, run and saved. */
#include "heap.h"
#include "models.h"

struct life {
    const char *model, *copy;
    eg_shape shape;
    const float *x;
    float y[8];
};

static eg_status run_once(eg_device *own, eg_onnx_session *session, struct life *life)
{
    const eg_memory memory = {sizeof memory, EG_HOST_MEMORY, EG_FLOAT32, (void *)life->x,
                              .bytes = eg_type_bytes(EG_FLOAT32, life->shape)};
    eg_onnx_tensor x = {.name = "x"}, y = {.name = "y"};
    eg_status status = eg_tensor_wrap(own, life->shape, &memory, NULL, NULL, &x.tensor);
    if (status == EG_OK)
        status = eg_onnx_run(session, &x, 1, &y, 1);
    if (status == EG_OK)
        status = eg_tensor_read(y.tensor, life->y, eg_shape_count(eg_tensor_shape(y.tensor)));
    eg_tensor_free(x.tensor);
    eg_tensor_free(y.tensor);
    return status;
}

static eg_status live(struct life *life)
{
    eg_device *own = NULL;
    eg_onnx *onnx = NULL;
    eg_onnx_session *session = NULL;
    eg_status status = eg_device_open("cpu", &own);
    if (status == EG_OK)
        status = eg_onnx_load(own, model_path(life->model), &onnx);
    if (status == EG_OK)
        status = eg_onnx_session_new(onnx, NULL, &session);
    for (int run = 0; run < 2 && status == EG_OK; run++)
        status = run_once(own, session, life);
    if (status == EG_OK)
        status = eg_onnx_save(onnx, life->copy);
    eg_onnx_session_free(session);
    eg_onnx_free(onnx);
    eg_device_close(own);
    return status;
}

/* The library keeps the shells of freed graphs, so the first lives leave some memory behind. */
static void fail_each_allocation(const char *model, eg_shape shape)
{
    struct life first = {model, scratch("copy.onnx"), shape,
                         .x = random_floats(eg_shape_count(shape), -1, 1)};
    CHECK_OK(live(&first));
    const long start = heap.calls;
    CHECK_OK(live(&first));
    const long calls = heap.calls - start, blocks = heap.live_blocks;
    long failures = 0;
    for (long call = 0; call < calls; call++) {
        struct life life = {model, first.copy, shape, .x = first.x};
        heap_fail_once(call);
        const eg_status status = live(&life);
        heap_recover();
        const bool is_failure = status == EG_OUT_OF_MEMORY || status == EG_FILE_FAILED;
        CHECK(is_failure || (is_ok(status) && same_floats(life.y, first.y, COUNT(life.y))));
        CHECK(heap.live_blocks == blocks);
        failures += is_failure;
    }
    CHECK(calls > 100 && failures > calls / 2);
}

static void any_one_allocation_may_fail(void)
{
    fail_each_allocation("network", EG_SHAPE(2, 4));
    fail_each_allocation("branch", EG_SHAPE(3));
    fail_each_allocation("external/inside", EG_SHAPE(2));
}

const struct test tests[] = {TEST(any_one_allocation_may_fail), {0}};
