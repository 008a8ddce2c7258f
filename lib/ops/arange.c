/* Evenly spaced numbers and indices. The host lists them, and the graph takes them as an input. */
#include "base/float_mode.h"
#include "ops/compose.h"

#include <math.h>
#include <stdlib.h>

/* Allocates the host's list, unless the device could not hold it. */
static eg_status allocate_list(const eg_graph *graph, double length, size_t size, void **list)
{
    if (length > 0x1p56)
        return FAIL(EG_INVALID_ARGUMENT, "a length of %g is over the limit of 2^56", length);
    TRY(buffer_check_size(graph->stream.device, (int64_t)length));
    *list = allocate_zeroed((size_t)length, size);
    return *list ? EG_OK : EG_OUT_OF_MEMORY;
}

/* Out of line, so that no arithmetic moves past the caller's changes of the float mode. */
__attribute__((noinline)) static eg_expr list_numbers(eg_graph *graph, double start, double stop,
                                                      double step)
{
    if (!isfinite(start) || !isfinite(stop) || !isfinite(step) || step == 0)
        return REFUSE("arange: start, stop and step are %g, %g and %g, but must be finite, with a "
                      "step other than 0",
                      start, stop, step);
    const double length = fmax(0, ceil((stop - start) / step));
    void *list;
    REQUIRE("arange", allocate_list(graph, length, sizeof(double), &list));
    double *numbers = list;
    for (int64_t i = 0; i < (int64_t)length; i++)
        numbers[i] = start + (double)i * step;
    const eg_expr result = eg_input_double(graph, EG_SHAPE(length), numbers);
    free(list);
    return named("arange", result);
}

eg_expr eg_arange(eg_graph *graph, double start, double stop, double step)
{
    const eg_status status = graph_check(graph, "arange");
    if (status != EG_OK)
        return error_expr(status);
    const float_mode callers = float_mode_enter();
    const eg_expr result = list_numbers(graph, start, stop, step);
    float_mode_leave(&callers);
    return result;
}

eg_expr eg_arange_indices(eg_graph *graph, int32_t start, int32_t stop, int32_t step)
{
    static const char call[] = "arange_indices";
    const eg_status status = graph_check(graph, call);
    if (status != EG_OK)
        return error_expr(status);
    if (step == 0)
        return REFUSE("%s: step is 0", call);
    const int64_t span = step > 0 ? (int64_t)stop - start : (int64_t)start - stop;
    const int64_t length = span > 0 ? divide_up(span, llabs(step)) : 0;
    void *list;
    REQUIRE(call, allocate_list(graph, (double)length, sizeof(int32_t), &list));
    int32_t *indices = list;
    for (int64_t i = 0; i < length; i++)
        indices[i] = (int32_t)(start + i * step);
    const eg_expr result = eg_input_indices(graph, EG_SHAPE(length), indices);
    free(list);
    return named(call, result);
}
