/* Device specs, and lists of them. Lines after the first are the values of the variables. */
#include "target.h"

static eg_expr tiny_model(eg_graph *graph, void *context)
{
    (void)context;
    return eg_square(eg_input(graph, EG_SCALAR, &(float){3}));
}

static void open_and_use(const char *spec)
{
    eg_device *device;
    eg_graph *graph;
    eg_status status = eg_device_open(spec, &device);
    REQUIRE((status == EG_OK) == (device != NULL));
    if (status == EG_OK && (status = eg_graph_new(device, &graph)) == EG_OK) {
        float square = 0;
        REQUIRE(eg_read(tiny_model(graph, NULL), &square, 1) == EG_OK && square == 9);
        eg_graph_free(graph);
    }
    REQUIRE(status == EG_OK || status == EG_INVALID_ARGUMENT || status == EG_UNAVAILABLE);
    eg_device_close(device);

    if (strchr(spec, ',') && eg_device_open("cpu", &device) == EG_OK) {
        const eg_check_options options = {sizeof options, .backends = spec};
        REQUIRE(eg_check_model(device, tiny_model, NULL, &options) != EG_CHECK_FAILED);
        eg_device_close(device);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const variables[] = {"EQUIGRAD_ISA",   "EQUIGRAD_THREADS",
                                            "EQUIGRAD_CHECK", "EQUIGRAD_FUSION",
                                            "EQUIGRAD_BLAS",  "EQUIGRAD_AUTOBATCH"};
    char *text = strndup((const char *)data, size), *rest = text;
    const char *spec = strsep(&rest, "\n");
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++)
        REQUIRE(setenv(variables[i], rest ? strsep(&rest, "\n") : "", 1) == 0);
    open_and_use(spec);
    free(text);
    return 0;
}
