/* Tracing a model in bounded memory. Values are computed a window at a time, and only the latest
 * two windows are kept. The graph computes an older value again if a later node needs it. */
#include "tracer.h"

#include <stdlib.h>

enum { WINDOW_BYTES = 32 << 20 };

static void add_value(const eg_onnx_step *step, void *context)
{
    struct tracer *tracer = context;
    if (tracer->count == tracer->capacity) {
        tracer->capacity = 2 * tracer->capacity + 64;
        tracer->values = must_resize(tracer->values, tracer->capacity, sizeof *tracer->values);
    }
    tracer->values[tracer->count++] =
        (struct traced){step->node, must_format("%s", step->op), must_format("%s", step->name),
                        must_format("%s", step->output), step->expr};
}

static eg_status apply(const eg_onnx *onnx, eg_graph *graph, const struct arrays *inputs,
                       const eg_onnx_options *options)
{
    const size_t count = eg_onnx_summarize(onnx)->outputs;
    eg_onnx_expr *given = must_resize(NULL, inputs->count + count, sizeof *given),
                 *outputs = given + inputs->count;
    for (size_t i = 0; i < inputs->count; i++) {
        const struct array *input = &inputs->items[i];
        given[i] = (eg_onnx_expr){input->name,
                                  eg_input_typed(graph, input->shape, input->type, input->data)};
    }
    for (size_t i = 0; i < count; i++)
        outputs[i] = (eg_onnx_expr){.name = eg_onnx_output_at(onnx, i)->name};
    const eg_status status =
        eg_onnx_apply(onnx, graph, given, inputs->count, outputs, count, options);
    free(given);
    return status;
}

eg_status tracer_open(struct tracer *tracer, eg_device *device, const char *path,
                      const struct arrays *inputs)
{
    *tracer = (struct tracer){0};
    const eg_onnx_options options = {sizeof options, .visit = add_value, .context = tracer};
    eg_status status = eg_onnx_load(device, path, &tracer->onnx);
    if (status == EG_OK)
        status = eg_graph_new(device, &tracer->graph);
    return status == EG_OK ? apply(tracer->onnx, tracer->graph, inputs, &options) : status;
}

void tracer_close(struct tracer *tracer)
{
    for (size_t i = 0; i < tracer->count; i++) {
        free(tracer->values[i].op);
        free(tracer->values[i].name);
        free(tracer->values[i].output);
    }
    free(tracer->values);
    eg_graph_free(tracer->graph);
    eg_onnx_free(tracer->onnx);
}

static eg_status release_until(struct tracer *tracer, size_t end)
{
    eg_status status = EG_OK;
    for (; tracer->kept < end && status == EG_OK; tracer->kept++)
        status = eg_release(&tracer->values[tracer->kept].expr, 1);
    return status;
}

static eg_status compute_window(struct tracer *tracer)
{
    eg_status status = release_until(tracer, tracer->window);
    tracer->window = tracer->computed;
    for (size_t bytes = 0; tracer->computed < tracer->count && bytes < WINDOW_BYTES;)
        bytes += eg_count_of(tracer->values[tracer->computed++].expr) * sizeof(float);

    const size_t count = tracer->computed - tracer->window;
    eg_expr *exprs = must_resize(NULL, count, sizeof *exprs);
    for (size_t i = 0; i < count; i++)
        exprs[i] = tracer->values[tracer->window + i].expr;
    if (status == EG_OK)
        status = eg_eval(exprs, count);
    free(exprs);
    return status;
}

eg_status tracer_read(struct tracer *tracer, size_t index, struct array *array)
{
    *array = (struct array){0};
    eg_status status = EG_OK;
    while (status == EG_OK && tracer->computed <= index)
        status = compute_window(tracer);
    const struct traced *value = &tracer->values[index];
    return status == EG_OK ? array_of_expr(value->expr, value->output, array) : status;
}

eg_status tracer_read_alone(struct tracer *tracer, size_t index, struct array *array)
{
    *array = (struct array){0};
    const struct traced *value = &tracer->values[index];
    eg_status status = release_until(tracer, tracer->computed);
    if (status == EG_OK)
        status = array_of_expr(value->expr, value->output, array);
    return status == EG_OK ? eg_release(&value->expr, 1) : status;
}

bool draws_random_numbers(const eg_onnx *onnx, eg_device *device, const struct arrays *inputs)
{
    eg_random random = {0};
    const eg_onnx_options options = {sizeof options, .random = &random};
    eg_graph *graph = NULL;
    if (eg_graph_new(device, &graph) == EG_OK)
        (void)apply(onnx, graph, inputs, &options);
    eg_graph_free(graph);
    return random.counter != 0 || random.stream != 0;
}
