/* Interval arithmetic. Bounds that stay within int32 spare a 64-bit tensor its high words, and an
 * index its check. */
#include "ops/integer_ranges.h"
#include "base/bounds.h"

/* Just beyond int32, so that a product of two bounds fits in 64 bits. */
#define BEYOND ((INT64_C(1) << 31) + 1)

static const struct bounds unbounded = {-BEYOND, BEYOND};

struct bounds bounds_of(eg_expr x)
{
    const struct integer_traits traits = traits_of(x);
    if (traits.range.lowest > traits.range.highest)
        return (struct bounds){0, 0};
    if (is_unsigned(traits.type) && traits.range.lowest < 0)
        return (struct bounds){0, BEYOND};
    return traits.is_pair ? unbounded : (struct bounds){traits.range.lowest, traits.range.highest};
}

static int64_t size_of(struct bounds x)
{
    return greatest(-x.lowest, x.highest);
}

static struct bounds of_product(struct bounds a, struct bounds b)
{
    const int64_t w = a.lowest * b.lowest, x = a.lowest * b.highest, y = a.highest * b.lowest,
                  z = a.highest * b.highest;
    return (struct bounds){least(least(w, x), least(y, z)),
                           greatest(greatest(w, x), greatest(y, z))};
}

/* The bounds of whatever has no more significant bits than a and b. */
static struct bounds of_bits(struct bounds a, struct bounds b)
{
    int64_t end = 1;
    while (end <= greatest(size_of(a), size_of(b)))
        end *= 2;
    return (struct bounds){a.lowest >= 0 && b.lowest >= 0 ? 0 : -end, end - 1};
}

static struct bounds with_zero(struct bounds x)
{
    return (struct bounds){least(x.lowest, 0), greatest(x.highest, 0)};
}

static int64_t toward_zero(int64_t bound)
{
    return bound >= BEYOND || bound <= -BEYOND ? bound : bound - (bound > 0) + (bound < 0);
}

struct bounds bounds_of_result(enum integer_op op, struct bounds a, struct bounds b)
{
    switch (op) {
    case INTEGER_COPY:
        return a;
    case INTEGER_NEG:
        return (struct bounds){-a.highest, -a.lowest};
    case INTEGER_ABS:
        return (struct bounds){0, size_of(a)};
    case INTEGER_SIGN:
        return (struct bounds){a.lowest < 0 ? -1 : 0, 1};
    case INTEGER_NOT:
        return (struct bounds){~a.highest, ~a.lowest};
    case INTEGER_ADD:
        return (struct bounds){a.lowest + b.lowest, a.highest + b.highest};
    case INTEGER_SUB:
        return (struct bounds){a.lowest - b.highest, a.highest - b.lowest};
    case INTEGER_MUL:
        return of_product(a, b);
    case INTEGER_DIV:
        if (b.lowest > 0 && size_of(a) < BEYOND)
            return with_zero((struct bounds){a.lowest / b.lowest, a.highest / b.lowest});
        return b.lowest >= 0 ? with_zero(a) : (struct bounds){-size_of(a), size_of(a)};
    case INTEGER_FMOD:
        return with_zero((struct bounds){greatest(a.lowest, toward_zero(-size_of(b))),
                                         least(a.highest, toward_zero(size_of(b)))});
    case INTEGER_REMAINDER:
        return with_zero((struct bounds){toward_zero(b.lowest), toward_zero(b.highest)});
    case INTEGER_MINIMUM:
        return (struct bounds){least(a.lowest, b.lowest), least(a.highest, b.highest)};
    case INTEGER_MAXIMUM:
        return (struct bounds){greatest(a.lowest, b.lowest), greatest(a.highest, b.highest)};
    case INTEGER_AND:
        if (a.lowest < 0 && b.lowest < 0)
            return of_bits(a, b);
        return (struct bounds){
            0, least(a.lowest < 0 ? BEYOND : a.highest, b.lowest < 0 ? BEYOND : b.highest)};
    case INTEGER_OR:
    case INTEGER_XOR:
        return of_bits(a, b);
    case INTEGER_SHIFT_RIGHT:
        return with_zero(a);
    default:
        return unbounded;
    }
}

struct bounds bounds_of_lines(enum integer_op op, struct bounds x, int64_t length)
{
    if (op == INTEGER_MUL)
        return unbounded;
    return op == INTEGER_ADD ? of_product(x, (struct bounds){0, least(length, BEYOND)}) : x;
}

bool bounds_fit(struct bounds bounds, eg_type type, struct index_range *range)
{
    *range = range_of_type(type);
    if (bounds.lowest < (is_unsigned(type) ? 0 : range->lowest) || bounds.highest > range->highest)
        return false;
    *range = (struct index_range){(int32_t)bounds.lowest, (int32_t)bounds.highest, false};
    return true;
}
