/* What the files of records share. A row is an op's name, its callee, its attributes, the function
 * that draws its calls, the range of its inputs, and its bounds. */
#ifndef EG_HARNESS_RECORDS_H
#define EG_HARNESS_RECORDS_H

#include "harness/draw.h"
#include "harness/sampler.h"

struct family {
    const struct op_record *records;
    int count;
};

extern const struct family elementwise_family, reduction_family, layout_family, linear_family,
    loss_family, attention_family, integer_family, conversion_family, convolution_family,
    random_family, rotary_family, spatial_family;

extern const struct family quantization_family;

/* clang-format off */
#define ADAPTED(fewest, most, function) {fewest, most, .adapter = (function)}
#define UNARY(function) {1, 1, call_unary, .unary = (function)}
#define BINARY(function) {2, 2, call_binary, .binary = (function)}
#define ALONG(function) {1, 1, call_along, .along = (function)}
#define OVER(function) {1, 1, call_over, .over = (function)}
#define LIST(function) {1, MAX_INPUTS, call_list, .list = (function)}

#define BOUND(of, most) {of, .ulp = (most)}
/* clang-format on */

/* The bounds of an op that moves or picks elements; of a sum of products; and of any other. */
#define SELECTS .gradient = BOUND(ROUTED, 0), .selects = true
#define PRODUCTS(ulp) .value = BOUND(CHAINED, ulp), .gradient = BOUND(CHAINED, ulp)
#define COMPOSITE .value = BOUND(CONDITIONED, 16), .gradient = BOUND(CONDITIONED, 32)

/* For a result that is a difference of terms near 1 which move together, as x - logsumexp(x) is. */
#define CANCELS .value = {CONDITIONED, 8, .floor = 1}, .gradient = {CONDITIONED, 16, .floor = 1}

eg_expr call_unary(const struct call *call);
eg_expr call_binary(const struct call *call);
eg_expr call_along(const struct call *call);
eg_expr call_over(const struct call *call);
eg_expr call_list(const struct call *call);

static inline int32_t as_int32(int64_t n)
{
    clamp_size(&n, INT32_MIN, INT32_MAX);
    return (int32_t)n;
}

eg_expr indices_of(const struct call *call);
const eg_expr *bias_of(const struct call *call); /* the last input, if the call has them all */

#endif
