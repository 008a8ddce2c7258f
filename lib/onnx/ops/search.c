/* Ops that look for elements. Where the result's shape depends on the data, the host reads it. */
#include "onnx/positions.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Turns the order around, but leaves NaNs above all numbers. */
static eg_expr in_opposite_order(eg_expr x)
{
    if (is_integer(x))
        return eg_bitwise_not(x);
    return eg_where(eg_equal(x, x), eg_neg(x), scalar_like(x, -INFINITY));
}

static eg_expr top_k(struct call *call)
{
    eg_expr x = input(call, 0);
    const int axis =
        checked_axis(call, integer_attribute(call, "axis", -1), input_shape(call, 0).rank);
    const int64_t k = integer_input(call, 1, integer_attribute(call, "k", -1));
    eg_expr at =
        eg_top_indices(integer_attribute(call, "largest", 1) ? x : in_opposite_order(x), axis, k);
    set_output(call, 1, eg_cast(at, EG_INT64));
    return eg_take_along(x, axis, at);
}

/* The row-major positions at which the input is not 0. */
static struct integers find_hits(struct call *call, size_t number)
{
    const struct integers flags = read_integers(call, eg_cast(input(call, number), EG_BOOL));
    int64_t *hits = scratch(call, (int64_t)flags.count, sizeof *hits);
    size_t count = 0;
    for (size_t i = 0; hits && i < flags.count; i++) {
        hits[count] = (int64_t)i;
        count += flags.items[i] != 0;
    }
    return (struct integers){hits, count};
}

static eg_expr non_zero(struct call *call)
{
    const eg_shape shape = input_shape(call, 0);
    const struct integers hits = find_hits(call, 0);
    int64_t *places = scratch(call, (int64_t)hits.count * shape.rank, sizeof *places);
    if (has_failed(call))
        return (eg_expr){0};
    for (size_t i = 0; i < hits.count; i++) {
        int64_t rest = hits.items[i];
        for (int axis = shape.rank; axis-- > 0; rest /= shape.sizes[axis])
            places[(size_t)axis * hits.count + i] = rest % shape.sizes[axis];
    }
    return eg_input_typed(call->graph, EG_SHAPE(shape.rank, hits.count), EG_INT64, places);
}

/* Input 0, and its axis. Without that attribute, the input becomes one list. */
static eg_expr input_with_axis(struct call *call, int *axis)
{
    const eg_shape shape = input_shape(call, 0);
    *axis = 0;
    if (!has_attribute(call, "axis"))
        return reshape_item(input(call, 0), EG_SHAPE(size_between(shape, 0, shape.rank)));
    *axis = checked_axis(call, integer_attribute(call, "axis", 0), shape.rank);
    return input(call, 0);
}

static eg_expr compress(struct call *call)
{
    int axis;
    eg_expr x = input_with_axis(call, &axis);
    if (input_shape(call, 1).rank != 1)
        return refuse(call, "the condition must be a list");
    const struct integers hits = find_hits(call, 1);
    return eg_take(x, axis, listed_indices(call, EG_SHAPE(hits.count), hits.items));
}

/* Integers in the order of x's elements. Zeros are equal, and so are NaNs, which come last. */
static struct integers ordering_keys(struct call *call, eg_expr x)
{
    if (eg_type_of(x) == EG_UINT64) {
        eg_expr top_bit = eg_constant_integer(call->graph, EG_SCALAR, EG_INT64, INT64_MIN);
        x = eg_bitwise_xor(eg_bit_cast(x, EG_INT64), top_bit);
    }
    if (is_integer(x))
        return read_integers(call, x);
    const struct floats numbers = read_floats(call, x);
    int64_t *keys = scratch(call, (int64_t)numbers.count, sizeof *keys);
    for (size_t i = 0; keys && i < numbers.count; i++) {
        int32_t bits;
        memcpy(&bits, &numbers.items[i], sizeof bits);
        keys[i] = isnan(numbers.items[i]) ? INT64_MAX : bits < 0 ? -(bits & INT32_MAX) : bits;
    }
    return (struct integers){keys, keys ? numbers.count : 0};
}

struct slice {
    const int64_t *keys;
    int64_t width, position;
};

static int compare_keys(const struct slice *a, const struct slice *b)
{
    for (int64_t i = 0; i < a->width; i++)
        if (a->keys[i] != b->keys[i])
            return a->keys[i] < b->keys[i] ? -1 : 1;
    return 0;
}

static int compare_slices(const void *first, const void *second)
{
    const struct slice *a = first, *b = second;
    const int order = compare_keys(a, b);
    return order ? order : (a->position > b->position) - (a->position < b->position);
}

static eg_expr unique(struct call *call)
{
    int axis;
    eg_expr x = input_with_axis(call, &axis);
    if (has_failed(call) || eg_expr_status(x) != EG_OK)
        return x;
    eg_axes order = plain_order(rank_of(x));
    for (int i = 0; i <= axis; i++)
        order.list[i] = i == 0 ? axis : i - 1;
    const struct integers keys = ordering_keys(call, eg_transpose(x, order));
    const int64_t count = eg_shape_of(x).sizes[axis];
    if (keys.count == 0 && count > 0)
        return refuse(call, "the slices are empty");
    struct slice *slices = scratch(call, count, sizeof *slices);
    int64_t *leaders = scratch(call, 4 * count, sizeof *leaders);
    if (has_failed(call))
        return x;
    int64_t *firsts = leaders + count, *groups = firsts + count, *sizes = groups + count;

    /* A slice's leader is the first that equals it. */
    const int64_t width = count > 0 ? (int64_t)keys.count / count : 0;
    for (int64_t i = 0; i < count; i++)
        slices[i] = (struct slice){keys.items + i * width, width, i};
    qsort(slices, (size_t)count, sizeof *slices, compare_slices);
    for (int64_t i = 0; i < count; i++)
        leaders[slices[i].position] = i > 0 && compare_keys(&slices[i - 1], &slices[i]) == 0
                                          ? leaders[slices[i - 1].position]
                                          : slices[i].position;

    const bool is_sorted = integer_attribute(call, "sorted", 1);
    int64_t found = 0;
    for (int64_t i = 0; i < count; i++) {
        const int64_t at = is_sorted ? slices[i].position : i;
        if (leaders[at] == at) {
            groups[at] = found;
            firsts[found++] = at;
        }
        groups[at] = groups[leaders[at]];
        sizes[groups[at]]++;
    }
    set_output(call, 1, eg_input_typed(call->graph, EG_SHAPE(found), EG_INT64, firsts));
    set_output(call, 2, eg_input_typed(call->graph, EG_SHAPE(count), EG_INT64, groups));
    set_output(call, 3, eg_input_typed(call->graph, EG_SHAPE(found), EG_INT64, sizes));
    return eg_take(x, axis, listed_indices(call, EG_SHAPE(found), firsts));
}

struct candidate {
    float score, low[2], high[2];
    int64_t box;
};

static struct candidate candidate_of(const float *corners, bool is_centred, float score,
                                     int64_t box)
{
    struct candidate candidate = {score, .box = box};
    for (int i = 0; i < 2; i++) {
        const float a = is_centred ? corners[i] - corners[i + 2] / 2 : corners[i];
        const float b = is_centred ? corners[i] + corners[i + 2] / 2 : corners[i + 2];
        candidate.low[i] = a < b ? a : b;
        candidate.high[i] = a < b ? b : a;
    }
    return candidate;
}

static int compare_candidates(const void *first, const void *second)
{
    const struct candidate *a = first, *b = second;
    return a->score != b->score ? (a->score > b->score ? -1 : 1)
                                : (a->box > b->box) - (a->box < b->box);
}

static float area_of(const struct candidate *box)
{
    return (box->high[0] - box->low[0]) * (box->high[1] - box->low[1]);
}

static bool overlaps(const struct candidate *a, const struct candidate *b, float threshold)
{
    float shared = 1;
    for (int i = 0; i < 2; i++) {
        const float low = a->low[i] > b->low[i] ? a->low[i] : b->low[i];
        const float high = a->high[i] < b->high[i] ? a->high[i] : b->high[i];
        if (!(high > low))
            return false;
        shared *= high - low;
    }
    return shared / (area_of(a) + area_of(b) - shared) > threshold;
}

/* Moves the best candidates that overlap no better choice to the front, and returns their count. */
static int64_t suppress(struct candidate *candidates, int64_t count, int64_t most, float threshold)
{
    qsort(candidates, (size_t)count, sizeof *candidates, compare_candidates);
    int64_t kept = 0;
    for (int64_t i = 0; i < count && kept < most; i++) {
        int64_t other = 0;
        while (other < kept && !overlaps(&candidates[other], &candidates[i], threshold))
            other++;
        if (other == kept)
            candidates[kept++] = candidates[i];
    }
    return kept;
}

static eg_expr non_max_suppression(struct call *call)
{
    const eg_shape shape = input_shape(call, 1);
    if (shape.rank != 3 ||
        !eg_shape_equal(input_shape(call, 0), EG_SHAPE(shape.sizes[0], shape.sizes[2], 4)))
        return refuse(call, "boxes of shape %s do not go with scores of shape %s",
                      eg_shape_text(input_shape(call, 0)).chars, eg_shape_text(shape).chars);
    const struct floats boxes = floats_input(call, 0), scores = floats_input(call, 1);
    const int64_t asked = integer_input(call, 2, 0), classes = shape.sizes[1];
    const float threshold = float_input(call, 3, 0), least = float_input(call, 4, -INFINITY);
    if (!(threshold >= 0 && threshold <= 1))
        return refuse(call, "iou_threshold is %g, but must be from 0 to 1", (double)threshold);
    const bool is_centred = integer_attribute(call, "center_point_box", 0);
    const bool has_least = has_input(call, 4);

    const int64_t count = scores.count > 0 ? shape.sizes[2] : 0;
    const int64_t lines = count > 0 ? (int64_t)scores.count / count : 0;
    const int64_t most = asked < 0 ? 0 : asked < count ? asked : count;
    struct candidate *candidates = scratch(call, count, sizeof *candidates);
    int64_t *chosen = scratch(call, 3 * lines * most, sizeof *chosen), found = 0;
    for (int64_t line = 0; line < lines && !has_failed(call); line++) {
        int64_t listed = 0;
        for (int64_t box = 0; box < count; box++) {
            const float score = scores.items[line * count + box];
            if (has_least ? score > least : !isnan(score))
                candidates[listed++] = candidate_of(
                    boxes.items + 4 * (line / classes * count + box), is_centred, score, box);
        }
        const int64_t kept = suppress(candidates, listed, most, threshold);
        for (int64_t i = 0; i < kept; i++, found++)
            memcpy(chosen + 3 * found,
                   (int64_t[]){line / classes, line % classes, candidates[i].box},
                   3 * sizeof *chosen);
    }
    return eg_input_typed(call->graph, EG_SHAPE(found, 3), EG_INT64, chosen);
}

const struct importer search_importers[] = {
    {"TopK", 1, top_k, .attributes = "axis k largest sorted"},
    {"NonZero", 9, non_zero, .attributes = NULL},
    {"Compress", 9, compress, .attributes = "axis"},
    {"Unique", 11, unique, .attributes = "axis sorted"},
    {"NonMaxSuppression", 10, non_max_suppression, "center_point_box=0|1",
     .fixed_inputs = INPUT(2) | INPUT(3) | INPUT(4)},
    {0},
};
