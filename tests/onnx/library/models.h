/* The models that models.py has written, for the library's suites. */
#ifndef EG_TESTS_ONNX_MODELS_H
#define EG_TESTS_ONNX_MODELS_H

#include "scratch.h"

#include <equigrad/onnx.h>

#include <unistd.h>

/* The path lasts until the next call. */
static inline const char *model_path(const char *name)
{
    enum { SKIPPED = 77 };
    if (access(MODELS_FOLDER, F_OK) != 0)
        exit(SKIPPED);
    static char path[4096];
    (void)snprintf(path, sizeof path, "%s/%s.onnx", MODELS_FOLDER, name);
    return path;
}

static inline eg_onnx *loaded(const char *name)
{
    eg_onnx *onnx;
    CHECK_OK(eg_onnx_load(device, model_path(name), &onnx));
    return onnx;
}

/* Most of the models take "x" and give "y". */
static inline eg_expr applied(const eg_onnx *onnx, eg_expr x)
{
    eg_onnx_expr y = {.name = "y"};
    CHECK_OK(eg_onnx_apply(onnx, eg_graph_of(x), &(eg_onnx_expr){"x", x}, 1, &y, 1, NULL));
    return y.expr;
}

static inline eg_expr random_input(eg_shape shape)
{
    return eg_input(graph, shape, random_floats(eg_shape_count(shape), -1, 1));
}

static inline bool have_one_value(eg_expr a, eg_expr b)
{
    return eg_shape_equal(eg_shape_of(a), eg_shape_of(b)) &&
           has_value(a, value_of(b), eg_count_of(b));
}

#endif
