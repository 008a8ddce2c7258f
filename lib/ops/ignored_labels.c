/* The cross-entropy with a label that stands for no target. No range can prove that such labels are
 * in bounds, so they are checked once they are computed. */
#include "graph/indices.h"
#include "ops/compose.h"
#include "ops/index_check.h"
#include "ops/masks.h"

static const char call[] = "cross_entropy_ignoring";

static eg_status check_label(const struct check_layout *filter, int32_t label)
{
    if (label == filter->ignored || (label >= 0 && label < filter->size))
        return EG_OK;
    return refuse_label(label, filter->size, filter->ignored);
}

eg_expr eg_cross_entropy_ignoring(eg_expr scores, eg_expr labels, int32_t ignored)
{
    labels = untagged(labels);
    REQUIRE_LIVE(call, scores, labels);
    const eg_status status = indices_check(labels, call, "labels");
    if (status != EG_OK)
        return error_expr(status);
    dim_set dim;
    REQUIRE(call, shape_find_axis(expr_shape(scores), -1, &dim));
    struct check_layout filter = {.size = dim_size(expr_shape(scores), only_dim(dim)), ignored};

    const struct index_range range = index_range_of(labels);
    /* With no classes, no label can take an ignored one's place. */
    if (ignored < range.lowest || ignored > range.highest || filter.size == 0 ||
        (ignored < 0 && is_unsigned(integer_type_of(labels))))
        return named(call, eg_cross_entropy(scores, tagged(labels)));
    if (range.is_tight) {
        REQUIRE(call, check_label(&filter, range.lowest));
        REQUIRE(call, check_label(&filter, range.highest));
    }
    /* The losses' rules give 0 under an upstream of 0, whatever the scores are. */
    const eg_expr losses = eg_cross_entropy(scores, tagged(checked_indices(call, labels, filter)));
    filter.gives_mask = true;
    return named(call, keep_unless(eg_to_float(checked_indices(call, labels, filter)), losses));
}
