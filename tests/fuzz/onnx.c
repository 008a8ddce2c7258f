/* The ONNX loader, and the readers of .pb and .npy files. A model that loads is applied to seeded
 * inputs, and run if its values are small. */
#include "equigrad/onnx/data_set.h"
#include "equigrad/onnx/npy.h"
#include "target.h"

enum { MOST_ELEMENTS = 1 << 16, MOST_PORTS = 32, OPEN_SIZE = 32 };

static eg_device *device;

static bool has_small_ports(const eg_onnx *onnx)
{
    const eg_onnx_port *port;
    double total = 0;
    for (size_t i = 0; (port = eg_onnx_input_at(onnx, i)); i++) {
        double count = 1;
        for (int axis = 0; axis < port->rank; axis++)
            count *= port->sizes[axis] < 0 ? OPEN_SIZE : (double)port->sizes[axis];
        total += count;
    }
    const eg_onnx_summary *summary = eg_onnx_summarize(onnx);
    return total <= MOST_ELEMENTS && summary->inputs <= MOST_PORTS &&
           summary->outputs <= MOST_PORTS;
}

static void add_size(const eg_onnx_step *step, void *total)
{
    *(double *)total += (double)eg_count_of(step->expr);
}

static bool applies_to_small_values(const eg_onnx *onnx, const struct arrays *given)
{
    eg_graph *graph;
    REQUIRE(eg_graph_new(device, &graph) == EG_OK);
    eg_onnx_expr inputs[MOST_PORTS], outputs[MOST_PORTS];
    for (size_t i = 0; i < given->count; i++) {
        const struct array *x = &given->items[i];
        inputs[i] = (eg_onnx_expr){x->name, eg_input_typed(graph, x->shape, x->type, x->data)};
    }
    const size_t count = eg_onnx_summarize(onnx)->outputs;
    for (size_t i = 0; i < count; i++)
        outputs[i] = (eg_onnx_expr){.name = eg_onnx_output_at(onnx, i)->name};
    double total = 0;
    const eg_onnx_options options = {sizeof options, .visit = add_size, .context = &total};
    const eg_status status =
        eg_onnx_apply(onnx, graph, inputs, given->count, outputs, count, &options);
    REQUIRE(status == EG_OK || *eg_last_error());
    for (size_t i = 0; i < count && status == EG_OK; i++) {
        REQUIRE(eg_expr_status(outputs[i].expr) == EG_OK);
        total += (double)eg_count_of(outputs[i].expr);
    }
    eg_graph_free(graph);
    return status == EG_OK && total <= 16 * MOST_ELEMENTS;
}

static void run_model(eg_onnx *onnx)
{
    struct data_set set = {0};
    char *problem = draw_inputs(onnx, &(struct input_options){0}, &set);
    eg_onnx_session *session = NULL;
    if (!problem && applies_to_small_values(onnx, &set.inputs))
        REQUIRE(eg_onnx_session_new(onnx, NULL, &session) == EG_OK);
    /* The second run records a plan. An index may be out of range, but not in one run alone. */
    eg_status first = EG_OK;
    for (int run = 0; run < 2 && session; run++) {
        struct arrays outputs;
        const eg_status status = run_to_arrays(onnx, session, device, &set.inputs, &outputs);
        REQUIRE(run == 0 || first != EG_OK || status == EG_OK || status == EG_OUT_OF_MEMORY);
        first = status;
        arrays_free(&outputs);
    }
    eg_onnx_session_free(session);
    data_set_free(&set);
    free(problem);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!device)
        REQUIRE(eg_device_open("cpu", &device) == EG_OK);
    eg_onnx *onnx = NULL;
    if (eg_onnx_load_bytes(device, data, size, &onnx) == EG_OK && has_small_ports(onnx))
        run_model(onnx);
    eg_onnx_free(onnx);

    const char *path = file_holding(data, size);
    eg_tensor *tensor = NULL;
    struct array array = {0};
    if (eg_onnx_read_tensor(device, path, &tensor, NULL) == EG_OK)
        REQUIRE(array_of_tensor(tensor, "", EG_NO_TYPE, &array) == EG_OK);
    eg_tensor_free(tensor);
    array_free(&array);

    static const eg_type wanted[] = {EG_NO_TYPE, EG_INT8, EG_UINT64, EG_BFLOAT16};
    for (size_t i = 0; i < COUNT(wanted); i++) {
        free(npy_read(path, "", wanted[i], &array));
        array_free(&array);
    }
    return 0;
}
