/* PyTorch exports a group norm as an instance norm of {N, groups, rest}, between two reshapes.
 * Those would transpose channels-last images twice. The rule takes images that lie otherwise too,
 * since how they lie may depend on the size of the batch. */
#include "onnx/rules/rules.h"

/* Whether a Reshape of as many elements as x has gives x's shape. */
static bool restores_shape(struct call *call, eg_shape x)
{
    if (!is_constant(call, 1))
        return false;
    const struct integers sizes = integers_input(call, 1);
    const bool copies_zeros = !integer_attribute(call, "allowzero", 0);
    bool restores = sizes.count == (size_t)x.rank;
    int inferred = 0;
    for (int axis = 0; restores && axis < x.rank; axis++) {
        const int64_t size = sizes.items[axis];
        restores = size == x.sizes[axis] || (size == -1 && ++inferred == 1) ||
                   (size == 0 && axis == 0 && copies_zeros);
    }
    return restores;
}

bool match_group_norm(struct call *call, eg_expr *result)
{
    struct call norm, grouping;
    if (!producer(call, 0, "InstanceNormalization", &norm) ||
        !producer(&norm, 0, "Reshape", &grouping))
        return false;
    const eg_shape x = input_shape(&grouping, 0), grouped = input_shape(&norm, 0);
    if (x.rank < 3 || grouped.rank != 3 || grouped.sizes[0] != x.sizes[0] ||
        grouped.sizes[1] == 0 || x.sizes[1] % grouped.sizes[1] != 0 || !restores_shape(call, x))
        return false;
    const int64_t groups = grouped.sizes[1], members = x.sizes[1] / groups;
    const eg_axes order = channels_last(x.rank);
    const eg_expr gain = repeat_each(input(&norm, 1), groups, members);
    const eg_expr bias = repeat_each(input(&norm, 2), groups, members);
    *result = from_order(call,
                         eg_group_norm(input_in_order(&grouping, 0, order), x.rank - 2, groups,
                                       gain, bias, float_attribute(&norm, "epsilon", 1e-5F)),
                         order);
    return true;
}
