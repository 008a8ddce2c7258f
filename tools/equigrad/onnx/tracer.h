/* A tracer computes the value of every node of a model, for finding the first that differs. */
#ifndef EG_TOOL_ONNX_TRACER_H
#define EG_TOOL_ONNX_TRACER_H

#include "data_set.h"

/* An output of a node. */
struct traced {
    size_t node;
    char *op, *name, *output;
    eg_expr expr;
};

struct tracer {
    eg_onnx *onnx;
    eg_graph *graph;
    struct traced *values; /* in the order of execution */
    size_t count, capacity;

    /* The graph keeps the values from `kept` up to `computed`. The latest window starts at
     * `window`. */
    size_t kept, window, computed;
};

/* Loads the model and applies it. Call tracer_close even if this fails. */
eg_status tracer_open(struct tracer *tracer, eg_device *device, const char *path,
                      const struct arrays *inputs);
void tracer_close(struct tracer *tracer);

/* For indices that rise. The array must be freed after a failure too. */
eg_status tracer_read(struct tracer *tracer, size_t index, struct array *array);

/* Computes one value from the model's inputs, so that the nodes before it fuse as in a run. */
eg_status tracer_read_alone(struct tracer *tracer, size_t index, struct array *array);

/* Whether the model draws random numbers on these inputs. */
bool draws_random_numbers(const eg_onnx *onnx, eg_device *device, const struct arrays *inputs);

#endif
