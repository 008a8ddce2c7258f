/* Running trials, through the public API alone. */
#include "trial.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *must_resize(void *memory, size_t count, size_t size)
{
    memory = reallocarray(memory, count ? count : 1, size);
    if (!memory) {
        (void)fprintf(stderr, "equigrad: out of memory\n");
        exit(2);
    }
    return memory;
}

void tensor_resize(struct tensor *tensor, eg_shape shape)
{
    tensor->shape = shape;
    tensor->count = eg_shape_count(shape);
    tensor->data = must_resize(tensor->data, tensor->count, sizeof *tensor->data);
}

void tensor_copy(struct tensor *to, const struct tensor *from)
{
    tensor_resize(to, from->shape);
    memcpy(to->data, from->data, from->count * sizeof *from->data);
}

void trial_free(struct trial *trial)
{
    for (int i = 0; i < MAX_INPUTS; i++)
        free(trial->inputs[i].data);
    free(trial->upstream.data);
}

void outcome_free(struct outcome *outcome)
{
    for (int i = 0; i < MAX_RESULTS; i++)
        free(outcome->results[i].data);
}

eg_expr trial_build(const struct trial *trial, eg_graph *graph, eg_expr *inputs)
{
    eg_graph_clear(graph);
    for (int i = 0; i < op_arity(trial->op); i++)
        inputs[i] = eg_input_double(graph, trial->inputs[i].shape, trial->inputs[i].data);
    return op_build(trial->op, inputs, &trial->attributes);
}

/* Reads as a user would, into arrays of NaN, where an element left unwritten shows. */
static eg_status read_floats(const eg_expr *exprs, struct outcome *outcome)
{
    float *arrays[MAX_RESULTS];
    size_t counts[MAX_RESULTS];
    for (int i = 0; i < outcome->count; i++) {
        counts[i] = outcome->results[i].count;
        arrays[i] = must_resize(NULL, counts[i], sizeof(float));
        memset(arrays[i], 0xff, counts[i] * sizeof(float));
    }
    eg_status status = eg_read_many(exprs, arrays, counts, (size_t)outcome->count);
    for (int i = 0; i < outcome->count; i++) {
        for (size_t j = 0; j < counts[i]; j++)
            outcome->results[i].data[j] = arrays[i][j];
        free(arrays[i]);
    }
    return status;
}

eg_status trial_run(const struct trial *trial, eg_graph *graph, struct outcome *outcome)
{
    eg_expr inputs[MAX_INPUTS], exprs[MAX_RESULTS] = {trial_build(trial, graph, inputs)};
    outcome->count = FIRST_GRADIENT;
    if (trial->wants_gradients) {
        eg_expr upstream = eg_input_double(graph, trial->upstream.shape, trial->upstream.data);
        for (int i = 0; i < op_arity(trial->op); i++)
            exprs[outcome->count++] = eg_vjp(exprs[VALUE], inputs[i], upstream);
    }
    for (int i = 0; i < outcome->count; i++) {
        eg_status status = eg_expr_status(exprs[i]);
        if (status != EG_OK)
            return status;
        tensor_resize(&outcome->results[i], eg_shape_of(exprs[i]));
    }
    if (eg_type_of(exprs[VALUE]) == EG_FLOAT32)
        return read_floats(exprs, outcome);

    eg_status status = EG_OK;
    for (int i = 0; i < outcome->count && status == EG_OK; i++)
        status = eg_read_double(exprs[i], outcome->results[i].data, outcome->results[i].count);
    return status;
}

void trial_print(const struct trial *trial, eg_graph *graph)
{
    eg_expr inputs[MAX_INPUTS];
    const char *call = eg_expr_text(trial_build(trial, graph, inputs));
    printf("%s%s%s", trial->name, *trial->name ? ": " : "", call ? call : trial->op->name);
    for (int i = 0; i < op_arity(trial->op); i++)
        printf(" %s %s", i ? "and" : "of", eg_shape_text(trial->inputs[i].shape).chars);
}
