/* Einstein's summation, as transposes, sums and matrix products; and determinants.
 *
 * The operands are contracted in an order that depends on the equation alone, so that no size of a
 * batch decides a bit. */
#include "onnx/ops/linear.h"
#include "onnx/positions.h"

/* An axis's label is a letter, in ASCII's order, or one of the axes of an ellipsis, which are
 * aligned at their last. */
enum { LETTERS = 52, LABELS = LETTERS + EG_MAX_RANK, MOST_OPERANDS = 256 };

typedef uint64_t label_set;

struct labels {
    int count, of[EG_MAX_RANK];
};

struct operand {
    eg_expr x;
    struct labels labels;
};

struct einsum {
    struct call *call;
    int64_t sizes[LABELS];
};

static label_set bit_of(int label)
{
    return (label_set)1 << label;
}

static label_set set_of(struct labels labels)
{
    label_set set = 0;
    for (int i = 0; i < labels.count; i++)
        set |= bit_of(labels.of[i]);
    return set;
}

static int place_of(struct labels labels, int label)
{
    int place = 0;
    while (place < labels.count && labels.of[place] != label)
        place++;
    return place;
}

static void append(struct call *call, struct labels *labels, int label)
{
    if (labels->count == EG_MAX_RANK)
        (void)refuse(call, "a term or a partial result has more than %d axes", EG_MAX_RANK);
    else
        labels->of[labels->count++] = label;
}

/* Appends those of `source` that are in the set. */
static void append_among(struct call *call, struct labels *labels, struct labels source,
                         label_set set)
{
    for (int i = 0; i < source.count; i++)
        if (set & bit_of(source.of[i]))
            append(call, labels, source.of[i]);
}

static int label_of(char letter)
{
    return letter >= 'A' && letter <= 'Z'   ? letter - 'A'
           : letter >= 'a' && letter <= 'z' ? letter - 'a' + LETTERS / 2
                                            : -1;
}

static int count_letters(const char *term)
{
    int count = 0;
    for (; *term && *term != ',' && *term != '-' && count <= EG_MAX_RANK; term++)
        count += label_of(*term) >= 0;
    return count;
}

/* Reads a term, and moves `*text` to what ends it. An ellipsis stands for `hidden` axes. */
static struct labels read_term(struct call *call, const char **text, int hidden)
{
    struct labels labels = {0};
    bool has_ellipsis = false;
    const char *at = *text;
    for (; *at && *at != ',' && *at != '-' && !has_failed(call); at++) {
        if (label_of(*at) >= 0) {
            append(call, &labels, label_of(*at));
        } else if (at[0] == '.' && at[1] == '.' && at[2] == '.' && !has_ellipsis) {
            for (int left = hidden; left > 0; left--)
                append(call, &labels, LABELS - left);
            has_ellipsis = true;
            at += 2;
        } else if (*at != ' ') {
            (void)refuse(call, "a term of the equation is not letters with at most one ellipsis");
        }
    }
    *text = at;
    return labels;
}

/* Reads the operands' terms, and finds each label's size. A size of 1 broadcasts. */
static const char *read_operands(struct einsum *einsum, const char *text, struct operand *operands)
{
    struct call *call = einsum->call;
    for (size_t i = 0; i < call->input_count && !has_failed(call); i++) {
        const eg_shape shape = input_shape(call, i);
        if (i > 0 && *text != ',') {
            (void)refuse(call, "the equation has fewer terms than there are inputs");
            break;
        }
        text += i > 0;
        const int hidden = shape.rank - count_letters(text);
        operands[i] = (struct operand){input(call, i), read_term(call, &text, hidden)};
        if (operands[i].labels.count != shape.rank)
            (void)refuse(call, "term %zu of the equation does not fit an input of shape %s", i,
                         eg_shape_text(shape).chars);
        for (int axis = 0; axis < shape.rank && !has_failed(call); axis++) {
            int64_t *size = &einsum->sizes[operands[i].labels.of[axis]];
            if (*size != 1 && shape.sizes[axis] != 1 && shape.sizes[axis] != *size)
                (void)refuse(call, "axis %d of input %zu has size %" PRId64 ", and not %" PRId64,
                             axis, i, shape.sizes[axis], *size);
            *size = *size == 1 ? shape.sizes[axis] : *size;
        }
    }
    return text;
}

static struct labels read_output(struct call *call, const char *text,
                                 const struct operand *operands)
{
    label_set seen = 0, repeated = 0;
    for (size_t i = 0; i < call->input_count; i++) {
        for (int axis = 0; axis < operands[i].labels.count; axis++) {
            repeated |= seen & bit_of(operands[i].labels.of[axis]);
            seen |= bit_of(operands[i].labels.of[axis]);
        }
    }
    const int hidden = __builtin_popcountll(seen >> LETTERS);
    struct labels output = {0};
    if (text[0] == '-' && text[1] == '>') {
        text += 2;
        output = read_term(call, &text, hidden);
    } else {
        for (int label = LABELS - hidden; label < LABELS; label++)
            append(call, &output, label);
        for (int label = 0; label < LETTERS; label++)
            if (seen & ~repeated & bit_of(label))
                append(call, &output, label);
    }
    if (*text)
        (void)refuse(call, "the equation has more terms than there are inputs, or a broken arrow");
    if (set_of(output) & ~seen || __builtin_popcountll(set_of(output)) != output.count)
        (void)refuse(call, "the equation's output has a letter twice, or one that no input has");
    return output;
}

static eg_shape shape_of_labels(const struct einsum *einsum, struct labels labels)
{
    eg_shape shape = EG_SCALAR;
    for (; shape.rank < labels.count; shape.rank++)
        shape.sizes[shape.rank] = einsum->sizes[labels.of[shape.rank]];
    return shape;
}

/* Transposes an operand to `labels`, which are all of its own. */
static eg_expr arranged(struct operand operand, struct labels labels)
{
    eg_axes order = {.count = labels.count};
    bool is_plain = true;
    for (int i = 0; i < labels.count; i++) {
        order.list[i] = place_of(operand.labels, labels.of[i]);
        is_plain &= order.list[i] == i;
    }
    return is_plain ? operand.x : eg_transpose(operand.x, order);
}

/* Keeps the diagonal of two axes, which becomes the last. */
static struct operand diagonal(const struct einsum *einsum, struct operand operand, int a, int b)
{
    const int label = operand.labels.of[a];
    const int64_t size = einsum->sizes[label];
    eg_axes order = EG_NO_AXES;
    struct labels labels = {0};
    for (int axis = 0; axis < operand.labels.count; axis++) {
        if (axis != a && axis != b) {
            order.list[order.count++] = axis;
            labels.of[labels.count++] = operand.labels.of[axis];
        }
    }
    order.list[order.count++] = a;
    order.list[order.count++] = b;
    labels.of[labels.count++] = label;
    const eg_shape flat = resized(shape_of_labels(einsum, labels), labels.count - 1, size * size);
    eg_expr squares = reshape_item(eg_transpose(operand.x, order), flat);
    return (struct operand){eg_slice(squares, -1, 0, size * size, size + 1), labels};
}

/* Drops the axes that broadcast, and leaves each label once. */
static struct operand simplified(const struct einsum *einsum, struct operand operand)
{
    const eg_shape shape = eg_shape_of(operand.x);
    struct labels labels = {0};
    for (int axis = 0; axis < operand.labels.count; axis++)
        if (shape.sizes[axis] == einsum->sizes[operand.labels.of[axis]])
            labels.of[labels.count++] = operand.labels.of[axis];
    operand = (struct operand){reshape_item(operand.x, shape_of_labels(einsum, labels)), labels};
    for (int axis = 0; axis < operand.labels.count; axis++) {
        const int first = place_of(operand.labels, operand.labels.of[axis]);
        if (first < axis) {
            operand = diagonal(einsum, operand, first, axis);
            axis = 0;
        }
    }
    return operand;
}

static struct operand summed_to(struct operand operand, label_set kept)
{
    eg_axes axes = EG_NO_AXES;
    struct labels labels = {0};
    for (int axis = 0; axis < operand.labels.count; axis++) {
        if (kept & bit_of(operand.labels.of[axis]))
            labels.of[labels.count++] = operand.labels.of[axis];
        else
            axes.list[axes.count++] = axis;
    }
    return (struct operand){axes.count > 0 ? eg_sum(operand.x, axes) : operand.x, labels};
}

/* An operand as three axes, each of which merges a set's labels in the order of its source. */
static eg_expr as_matrices(const struct einsum *einsum, struct operand operand,
                           const struct labels *sources, const label_set *sets)
{
    struct labels labels = {0};
    int64_t sizes[3];
    for (int i = 0; i < 3; i++) {
        const int first = labels.count;
        append_among(einsum->call, &labels, sources[i], sets[i]);
        sizes[i] = size_between(shape_of_labels(einsum, labels), first, labels.count);
    }
    return reshape_item(arranged(operand, labels), eg_shape_from(3, sizes));
}

/* The product of two operands, summed over the labels that are not `needed`. */
static struct operand contract(const struct einsum *einsum, struct operand a, struct operand b,
                               label_set needed)
{
    a = summed_to(a, needed | set_of(b.labels));
    b = summed_to(b, needed | set_of(a.labels));
    const label_set both = set_of(a.labels) & set_of(b.labels);
    const label_set stacked = both & needed, depth = both & ~needed;
    struct labels labels = {0};
    append_among(einsum->call, &labels, a.labels, stacked);
    append_among(einsum->call, &labels, a.labels, ~both);
    append_among(einsum->call, &labels, b.labels, ~both);

    eg_expr left = as_matrices(einsum, a, (struct labels[]){a.labels, a.labels, a.labels},
                               (label_set[]){stacked, ~both, depth});
    eg_expr right = as_matrices(einsum, b, (struct labels[]){a.labels, a.labels, b.labels},
                                (label_set[]){stacked, depth, ~both});
    eg_expr product = depth ? any_matmul(einsum->call, left, right) : eg_mul(left, right);
    return (struct operand){reshape_item(product, shape_of_labels(einsum, labels)), labels};
}

/* Moves the first operand that shares a label with the total, if any does, to the front. So an
 * outer product waits for as long as it can. */
static void choose_next(struct operand total, struct operand *rest, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (set_of(rest[i].labels) & set_of(total.labels)) {
            const struct operand chosen = rest[i];
            rest[i] = rest[0];
            rest[0] = chosen;
            return;
        }
    }
}

static eg_expr einsum(struct call *call)
{
    const size_t count = call->input_count;
    if (count == 0 || count > MOST_OPERANDS || !has_attribute(call, "equation"))
        return refuse(call, "there must be an equation, and from 1 to %d inputs", MOST_OPERANDS);
    struct einsum einsum = {.call = call};
    for (int label = 0; label < LABELS; label++)
        einsum.sizes[label] = 1;
    struct operand *operands = scratch(call, (int64_t)count, sizeof *operands);
    const char *rest = read_operands(&einsum, string_attribute(call, "equation", ""), operands);
    if (has_failed(call))
        return (eg_expr){0};
    const struct labels output = read_output(call, rest, operands);
    for (size_t i = 0; i < count; i++)
        operands[i] = simplified(&einsum, operands[i]);

    struct operand total = operands[0];
    for (size_t i = 1; i < count && !has_failed(call); i++) {
        choose_next(total, operands + i, count - i);
        label_set needed = set_of(output);
        for (size_t later = i + 1; later < count; later++)
            needed |= set_of(operands[later].labels);
        total = contract(&einsum, total, operands[i], needed);
        if (eg_expr_status(total.x) != EG_OK)
            return total.x;
    }
    return arranged(summed_to(total, set_of(output)), output);
}

static eg_expr det(struct call *call)
{
    return eg_det(input(call, 0));
}

const struct importer einsum_importers[] = {
    {"Einsum", 12, einsum, .attributes = "equation"},
    {"Det", 11, det, .attributes = NULL},
    {0},
};
