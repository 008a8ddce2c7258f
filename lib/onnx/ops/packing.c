/* Codes of a few bits, packed into words. */
#include "onnx/importer.h"

enum { WIDEST = 64, MOST_DIGITS = 62 };

static eg_expr integer_like(eg_expr x, int64_t value)
{
    return eg_constant_integer(eg_graph_of(x), EG_SCALAR, eg_type_of(x), value);
}

static int64_t divide_up(int64_t count, int64_t size)
{
    return count / size + (count % size > 0);
}

/* Reads each row of x, a matrix of int64, as a stream of items `from` bits wide, the lowest bit
 * first. Returns its first `count` items `to` bits wide, with zeros past its end. */
static eg_expr regroup(struct call *call, eg_expr x, int64_t from, int64_t to, int64_t count)
{
    const int64_t length = eg_shape_of(x).sizes[1], span = divide_up(to - 1, from) + 1;
    int64_t *sources = scratch(call, count, 3 * (size_t)span * sizeof *sources);
    if (!sources)
        return x;
    int64_t *downs = sources + count * span, *ups = downs + count * span;
    for (int64_t i = 0; i < count * span; i++) {
        const int64_t start = i / span * to, source = start / from + i % span;
        const int64_t offset = source * from - start;
        sources[i] = source < length ? source : 0;
        downs[i] = offset < 0 ? -offset : 0;
        ups[i] = source >= length ? WIDEST : offset > 0 ? offset : 0;
    }
    const eg_shape shape = EG_SHAPE(count, span);
    eg_expr parts = eg_take(x, 1, eg_input_typed(call->graph, shape, EG_INT64, sources));
    parts = eg_shift_right(parts, eg_input_typed(call->graph, shape, EG_INT64, downs));
    parts = eg_shift_left(parts, eg_input_typed(call->graph, shape, EG_INT64, ups));
    const int64_t mask = (int64_t)((UINT64_C(1) << to) - 1);
    return eg_sum(eg_bitwise_and(parts, integer_like(x, mask)), EG_AXES(2));
}

/* A group of `digits` codes is one number in base `radix`, which takes `bits`. */
struct grouping {
    int64_t radix, digits, bits;
    int64_t powers[MOST_DIGITS];
};

static bool read_grouping(struct call *call, struct grouping *grouping)
{
    const bool has_bits = has_attribute(call, "bits");
    const int64_t bits = integer_attribute(call, "bits", 1);
    const int64_t radix = integer_attribute(call, "radix", 2);
    const int64_t digits = integer_attribute(call, "group_size", 1);
    if (has_attribute(call, "radix") == has_bits || has_attribute(call, "group_size") == has_bits)
        refuse(call, "it needs either bits, or both radix and group_size");
    else if (bits < 1 || bits > 8 || radix < 2 || radix > 256 || digits < 1)
        refuse(call, "bits must be from 1 to 8, radix from 2 to 256, and group_size positive");
    if (has_failed(call))
        return false;
    *grouping = (struct grouping){has_bits ? 1 << bits : radix, digits, .bits = 1};
    int64_t power = 1;
    for (int64_t i = 0; i < digits; i++, power *= grouping->radix) {
        if (power > INT64_MAX / grouping->radix) {
            refuse(call, "radix to the power of group_size is beyond 2^63 - 1");
            return false;
        }
        grouping->powers[i] = power;
    }
    while ((power - 1) >> grouping->bits)
        grouping->bits++;
    return true;
}

static eg_expr powers_of(struct call *call, const struct grouping *grouping)
{
    return eg_input_typed(call->graph, EG_SHAPE(grouping->digits), EG_INT64, grouping->powers);
}

/* The first input's lines along its axis, as the rows of a matrix. */
struct lines {
    eg_shape shape; /* with that axis last */
    eg_axes order, back;
    int64_t count, length;
};

static struct lines find_lines(struct call *call)
{
    const eg_shape shape = input_shape(call, 0);
    const int axis = checked_axis(call, integer_attribute(call, "axis", -1), shape.rank);
    struct lines lines = {shape, plain_order(shape.rank), plain_order(shape.rank), 0, 0};
    if (has_failed(call))
        return lines;
    for (int i = 0; i < shape.rank; i++) {
        const int source = i == shape.rank - 1 ? axis : i + (i >= axis);
        lines.order.list[i] = source;
        lines.back.list[source] = i;
        lines.shape.sizes[i] = shape.sizes[source];
    }
    lines.count = size_between(lines.shape, 0, shape.rank - 1);
    lines.length = shape.sizes[axis];
    return lines;
}

static eg_expr as_rows(struct call *call, const struct lines *lines)
{
    return reshape_item(eg_cast(eg_transpose(input(call, 0), lines->order), EG_INT64),
                        EG_SHAPE(lines->count, lines->length));
}

/* `rows` may be NULL for an empty result. */
static eg_expr from_rows(struct call *call, struct lines lines, const eg_expr *rows, int64_t length,
                         eg_type type)
{
    lines.shape.sizes[lines.shape.rank - 1] = length;
    return eg_transpose(rows ? reshape_item(eg_cast(*rows, type), lines.shape)
                             : eg_constant_integer(call->graph, lines.shape, type, 0),
                        lines.back);
}

static int64_t word_bits(struct call *call, eg_type type)
{
    if (type != EG_UINT8 && type != EG_UINT32)
        refuse(call, "the words must be uint8 or uint32");
    return type == EG_UINT8 ? 8 : 32;
}

static int64_t count_words(struct call *call, const struct grouping *grouping, int64_t codes,
                           int64_t bits)
{
    if (codes < 0 || codes > INT64_MAX / WIDEST) {
        refuse(call, "a line cannot have %" PRId64 " codes", codes);
        return 0;
    }
    return divide_up(divide_up(codes, grouping->digits) * grouping->bits, bits);
}

static eg_expr import_pack(struct call *call)
{
    const eg_type type = type_attribute(call, "output_type", EG_UINT8);
    const int64_t bits = word_bits(call, type);
    const struct lines lines = find_lines(call);
    struct grouping grouping;
    if (input_type(call, 0) != EG_UINT8 || !read_grouping(call, &grouping))
        return refuse(call, "the codes must be uint8");
    const int64_t words = count_words(call, &grouping, lines.length, bits);
    if (lines.count == 0 || words == 0)
        return from_rows(call, lines, NULL, words, type);
    const int64_t groups = divide_up(lines.length, grouping.digits);
    const eg_shape rest = EG_SHAPE(lines.count, groups * grouping.digits - lines.length);
    const eg_expr parts[] = {as_rows(call, &lines),
                             eg_constant_integer(call->graph, rest, EG_INT64, 0)};
    const eg_expr digits =
        reshape_item(eg_concat(parts, 2, 1), EG_SHAPE(lines.count, groups, grouping.digits));
    const eg_expr numbers = eg_sum(eg_mul(digits, powers_of(call, &grouping)), EG_AXES(2));
    if (eg_expr_status(numbers) != EG_OK)
        return numbers;
    const eg_expr rows = regroup(call, numbers, grouping.bits, bits, words);
    return from_rows(call, lines, &rows, words, type);
}

static eg_expr import_unpack(struct call *call)
{
    const int64_t bits = word_bits(call, input_type(call, 0)), count = integer_input(call, 1, -1);
    const struct lines lines = find_lines(call);
    struct grouping grouping;
    if (!read_grouping(call, &grouping) ||
        count_words(call, &grouping, count, bits) != lines.length || has_failed(call))
        return refuse(call, "%" PRId64 " codes do not take %" PRId64 " words", count, lines.length);
    if (lines.count == 0 || count == 0)
        return from_rows(call, lines, NULL, count, EG_UINT8);
    const int64_t groups = divide_up(count, grouping.digits);
    const eg_expr words = as_rows(call, &lines);
    if (eg_expr_status(words) != EG_OK)
        return words;
    const eg_expr numbers = reshape_item(regroup(call, words, bits, grouping.bits, groups),
                                         EG_SHAPE(lines.count, groups, 1));
    const eg_expr digits =
        eg_fmod(eg_div(numbers, powers_of(call, &grouping)), integer_like(words, grouping.radix));
    const eg_expr rows = eg_slice(
        reshape_item(digits, EG_SHAPE(lines.count, groups * grouping.digits)), 1, 0, count, 1);
    return from_rows(call, lines, &rows, count, EG_UINT8);
}

const struct importer packing_importers[] = {
    {"Pack", 29, import_pack, .attributes = "axis bits group_size output_type:type radix"},
    {"Unpack", 29, import_unpack, "axis bits group_size radix", .fixed_inputs = INPUT(1)},
    {0},
};
