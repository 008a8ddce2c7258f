/* Graphs and expressions: building, differentiating, reading and printing.
 *
 * Building an expression checks shapes and computes nothing. A read runs only what it needs, and
 * an expression has one value for life. A graph belongs to one thread at a time. */
#ifndef EQUIGRAD_GRAPH_H
#define EQUIGRAD_GRAPH_H

#include <equigrad/device.h>
#include <equigrad/shape.h>

typedef struct eg_graph eg_graph;

/* A value that is copied freely and never freed. Its fields are private.
 *
 * A bad call returns an error expression, and a call that is given one returns it, so calls nest
 * and one check at the end is enough. The rest of the graph stays usable. All zero is an error
 * expression too. */
typedef struct eg_expr {
    eg_graph *graph_;
    uint32_t node_;
    uint32_t stamp_;
} eg_expr;

EG_API eg_status eg_graph_new(eg_device *device, eg_graph **graph);

/* Drops the nodes and keeps the memory. The graph's expressions become stale: using one is an
 * error. NULL is ignored. */
EG_API void eg_graph_clear(eg_graph *graph);

/* Clears the graph and gives up its memory. NULL is ignored. */
EG_API void eg_graph_free(eg_graph *graph);

/* Whether a graph finds like operations, as in different examples, and runs them as one. No choice
 * changes a bit of any result. Later versions may add choices. */
typedef enum eg_autobatch {
    EG_AUTOBATCH_OFF = 0,
    EG_AUTOBATCH_ON = 1,    /* where it is likely to pay */
    EG_AUTOBATCH_ALWAYS = 2 /* wherever it can be done, for tests */
} eg_autobatch;

/* A new graph takes its mode from EQUIGRAD_AUTOBATCH: 0, 1, which is the default, or "always". The
 * mode may change at any time, and outlasts eg_graph_clear. */
EG_API eg_status eg_graph_set_autobatch(eg_graph *graph, eg_autobatch mode);
EG_API eg_autobatch eg_graph_autobatch(const eg_graph *graph);

/* A point in a graph's growth. Its fields are private. */
typedef struct eg_mark {
    eg_expr last_;
} eg_mark;

/* Reverting drops the nodes that were added since the mark, with their memory, and their
 * expressions become stale. Earlier ones keep their values. A mark serves any number of times,
 * until the graph is cleared or reverted to an earlier one. */
EG_API eg_mark eg_graph_checkpoint(eg_graph *graph);
EG_API eg_status eg_graph_revert(eg_graph *graph, eg_mark mark);

/* Activation checkpointing. Makes a block of the nodes that were added since the mark, and returns
 * y, the block's result. A pass then drops the values inside the block after their forward use, and
 * computes them again for the gradients. That trades time for memory, and changes no bit. Blocks
 * that overlap become one.
 *
 *     const eg_mark start = eg_graph_checkpoint(graph);
 *     x = eg_recompute(start, layer(x)); */
EG_API eg_expr eg_recompute(eg_mark start, eg_expr y);

/* The number of nodes, those that gradients added included. */
EG_API size_t eg_graph_size(const eg_graph *graph);

/* Copies `data` now. It may be NULL if the shape is empty. */
EG_API eg_expr eg_input(eg_graph *graph, eg_shape shape, const float *data);

/* Borrows `data`, which must stay unchanged until the graph is cleared. */
EG_API eg_expr eg_input_view(eg_graph *graph, eg_shape shape, const float *data);

/* Like eg_input. Keeps every digit on `reference`, and rounds to float32 elsewhere. */
EG_API eg_expr eg_input_double(eg_graph *graph, eg_shape shape, const double *data);

/* Indices (EG_INT32), copied now; and a single one, as a scalar. ops/integers.h lists the ops that
 * take them. */
EG_API eg_expr eg_input_indices(eg_graph *graph, eg_shape shape, const int32_t *data);
EG_API eg_expr eg_index(eg_graph *graph, int32_t index);

/* Elements of any integer type, or of EG_FLOAT32, EG_FLOAT16 or EG_BFLOAT16, copied now. */
EG_API eg_expr eg_input_typed(eg_graph *graph, eg_shape shape, eg_type type, const void *data);

/* EG_OK, or the status of an error expression, with its first cause in eg_last_error. */
EG_API eg_status eg_expr_status(eg_expr x);

/* For an error expression these give a rank of -1, a count of 0 and EG_NO_TYPE. */
EG_API eg_shape eg_shape_of(eg_expr x);
EG_API size_t eg_count_of(eg_expr x);
EG_API eg_type eg_type_of(eg_expr x);

/* NULL for an error expression. */
EG_API eg_graph *eg_graph_of(eg_expr x);

/* The gradient of a step function. */
typedef enum eg_gradient_mode {
    EG_ZERO_GRADIENT = 0,   /* the path is pruned: exactly zero, even beside infinities */
    EG_STRAIGHT_THROUGH = 1 /* the gradient passes unchanged */
} eg_gradient_mode;

/* The gradient of sum(y * upstream) with respect to x, with `upstream` held constant. `upstream`
 * has y's shape or broadcasts to it. The result is an ordinary expression, shaped like x, and can
 * be differentiated again. It is zero if y does not depend on x. */
EG_API eg_expr eg_vjp(eg_expr y, eg_expr x, eg_expr upstream);

/* The gradient of `loss`, which holds one number. Gradients of one loss share their nodes. */
EG_API eg_expr eg_grad(eg_expr loss, eg_expr x);

/* Computes `n` expressions of one graph together, and keeps their values on the device until the
 * graph is cleared or they are released. Does not wait for the device, unless an op needs the host.
 */
EG_API eg_status eg_eval(const eg_expr *xs, size_t n);

/* Gives up the values that are kept for `n` expressions of one graph. They stay usable, and are
 * computed again if they are needed. An input keeps its value, having no other source. */
EG_API eg_status eg_release(const eg_expr *xs, size_t n);

/* `count` must be x's. `out` must not overlap a borrowed or a wrapped array. On the CPU the
 * value is computed straight into `out`; to keep it for later reads, call eg_eval first. */
EG_API eg_status eg_read(eg_expr x, float *out, size_t count);
EG_API eg_status eg_read_double(eg_expr x, double *out, size_t count);
EG_API eg_status eg_read_indices(eg_expr x, int32_t *out, size_t count);

/* `type` is x's own for integers. Numbers are read as EG_FLOAT32, or rounded to EG_FLOAT16 or
 * EG_BFLOAT16. */
EG_API eg_status eg_read_typed(eg_expr x, eg_type type, void *out, size_t count);

/* Reads `n` expressions of one graph in one pass, into arrays that do not overlap. */
EG_API eg_status eg_read_many(const eg_expr *xs, float *const *outs, const size_t *counts,
                              size_t n);

/* Printed forms. The graph owns the text, until it is next printed or freed. NULL on failure. */
EG_API const char *eg_expr_text(eg_expr x);        /* "cumsum(v3, axis=1)" */
EG_API const char *eg_graph_text(eg_graph *graph); /* lines of "v4 = cumsum(v3, axis=1) : {3,4}" */
EG_API const char *eg_graph_dot(eg_graph *graph);  /* for Graphviz */

#endif
