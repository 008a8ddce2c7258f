/* test_onnx_rules CASES: each model of cases/patterns.py builds its fast op, or does not, as its
 * name says: NUMBER_OP_yes_... or NUMBER_OP_no_... */
#include <equigrad/equigrad.h>
#include <equigrad/onnx.h>

#include <glob.h>
#include <stdio.h>
#include <string.h>

enum { MOST_INPUTS = 8, SKIPPED = 77 };

/* What the graph's text has for each op. A group norm shows in its statistics for each channel. */
static const struct {
    const char *op, *text;
} signs[] = {{"attend", "= attend("},       {"layer_norm", "= standardised("},
             {"rms_norm", "= rms_norm"},    {"gelu", "= gelu("},
             {"gelu_tanh", "= gelu_tanh("}, {"silu", "= silu("},
             {"group_norm", ": {2,1,6}"}};

static eg_status apply(const eg_onnx *onnx, eg_graph *graph)
{
    eg_onnx_expr inputs[MOST_INPUTS], output = {.name = eg_onnx_output_at(onnx, 0)->name};
    size_t count = 0;
    for (const eg_onnx_port *port; count < MOST_INPUTS && (port = eg_onnx_input_at(onnx, count));) {
        const eg_expr ones = eg_constant(graph, eg_shape_from(port->rank, port->sizes), 1);
        inputs[count++] = (eg_onnx_expr){port->name, eg_cast(ones, port->type)};
    }
    return eg_onnx_apply(onnx, graph, inputs, count, &output, 1, NULL);
}

/* Returns NULL if the text is as the path says. */
static const char *problem_with(const char *path, const char *text)
{
    for (size_t i = 0; i < sizeof signs / sizeof *signs; i++) {
        char yes[32], no[32];
        (void)snprintf(yes, sizeof yes, "_%s_yes_", signs[i].op);
        (void)snprintf(no, sizeof no, "_%s_no_", signs[i].op);
        if (strstr(path, yes))
            return strstr(text, signs[i].text) ? NULL : "the rule did not fire";
        if (strstr(path, no))
            return strstr(text, signs[i].text) ? "the rule fired" : NULL;
    }
    return "its name has no op";
}

static bool check(eg_device *device, const char *path)
{
    eg_onnx *onnx = NULL;
    eg_graph *graph = NULL;
    const bool is_built = eg_onnx_load(device, path, &onnx) == EG_OK &&
                          eg_graph_new(device, &graph) == EG_OK && apply(onnx, graph) == EG_OK;
    const char *problem = is_built ? problem_with(path, eg_graph_text(graph)) : eg_last_error();
    if (problem)
        printf("FAILED %s: %s\n", path, problem);
    eg_graph_free(graph);
    eg_onnx_free(onnx);
    return !problem;
}

int main(int argc, char **argv)
{
    char pattern[4096];
    glob_t found;
    (void)snprintf(pattern, sizeof pattern, "%s/patterns/*/model.onnx", argc > 1 ? argv[1] : ".");
    if (glob(pattern, 0, NULL, &found) != 0) {
        printf("No cases were made, as where Python lacks the onnx package.\n");
        return SKIPPED;
    }
    eg_device *device = NULL;
    size_t passed = 0;
    if (eg_device_open("cpu", &device) != EG_OK)
        printf("%s\n", eg_last_error());
    for (size_t i = 0; device && i < found.gl_pathc; i++)
        passed += check(device, found.gl_pathv[i]);
    printf("%zu of %zu cases passed\n", passed, found.gl_pathc);
    const int status = passed == found.gl_pathc ? 0 : 1;
    eg_device_close(device);
    globfree(&found);
    return status;
}
