/* In any order, a sum of n products is within about n * 2^-24 * |a| |b| of the truth. */
#include "check/product_bound.h"

#include "device/transfer.h"
#include "plan/lower_product.h"

#include <float.h>
#include <math.h>

static eg_status take_magnitudes(eg_graph *graph, const struct node *factor, struct buffer **buffer)
{
    double *values;
    int64_t count = node_count(graph, factor);
    eg_status status = transfer_to_doubles(graph->allocator.device, factor->value, count, &values);
    for (int64_t i = 0; status == EG_OK && i < count; i++)
        values[i] = fabs(values[i]);
    if (status == EG_OK)
        status = transfer_in(&graph->allocator, values, EG_FLOAT64, count, buffer);
    free(values);
    return status;
}

/* The caller frees `*scales`, even on failure. */
static eg_status multiply_magnitudes(eg_graph *graph, const struct node *node,
                                     const struct product *product, double **scales)
{
    struct allocator *allocator = &graph->allocator;
    struct buffer *a = NULL, *b = NULL, *out = NULL;
    int64_t count = node_count(graph, node);
    eg_status status = take_magnitudes(graph, node_argument(graph, node, 0), &a);
    if (status == EG_OK)
        status = take_magnitudes(graph, node_argument(graph, node, 1), &b);
    if (status == EG_OK)
        status = transfer_in(allocator, NULL, EG_FLOAT32, count, &out);
    if (status == EG_OK)
        status = lower_product(allocator, product, a, b, out->memory);
    if (status == EG_OK)
        status = transfer_to_doubles(allocator->device, out, count, scales);
    buffer_release(allocator, a);
    buffer_release(allocator, b);
    buffer_release(allocator, out);
    return status;
}

/* Both may be off, and either may flush subnormals. Where the magnitudes overflow, one order may
 * and another may not. */
static bool is_within_bound(double got, double want, double scale, int64_t depth)
{
    return !isfinite(scale) ||
           fabs(got - want) <= (double)(depth + 2) * (FLT_EPSILON * scale + 2 * FLT_MIN);
}

eg_status first_beyond_product_bound(eg_graph *graph, const struct node *node, const double *got,
                                     const double *want, size_t *element)
{
    const struct product product = {node_shape(graph, node_argument(graph, node, 0)),
                                    node_shape(graph, node_argument(graph, node, 1)),
                                    node_shape(graph, node), node->dims};
    struct product_layout layout;
    bool swapped;
    (void)describe_product(&product, &layout, &swapped);
    double *scales = NULL;
    eg_status status = multiply_magnitudes(graph, node, &product, &scales);
    size_t i = 0, count = (size_t)node_count(graph, node);
    while (status == EG_OK && i < count &&
           is_within_bound(got[i], want[i], scales[i], layout.depth))
        i++;
    *element = i;
    free(scales);
    return status;
}
