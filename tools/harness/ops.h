/* The table of ops. Each public op has a record: how to call it, what inputs to give it, and its
 * error bounds. The records lie in records/, a file for each family. */
#ifndef EG_HARNESS_OPS_H
#define EG_HARNESS_OPS_H

#include "attributes.h"

enum { MAX_OPS = 256, MAX_INPUTS = 127, MAX_ATTRIBUTES = 8 };

struct call {
    const struct op_record *op;
    eg_graph *graph;
    const eg_expr *x;
    size_t count;
    const struct attributes *with;
};

/* An op with a common signature names its function, and shares an adapter. */
struct callee {
    int fewest, most; /* inputs */
    eg_expr (*adapter)(const struct call *call);
    union {
        eg_expr (*unary)(eg_expr x);
        eg_expr (*binary)(eg_expr a, eg_expr b);
        eg_expr (*with_number)(eg_expr x, float c);
        eg_expr (*binary_with_number)(eg_expr a, eg_expr b, float c);
        eg_expr (*with_integer)(eg_expr x, int64_t n);
        eg_expr (*rounding)(eg_expr x, eg_gradient_mode mode);
        eg_expr (*along)(eg_expr x, int axis);
        eg_expr (*over)(eg_expr x, eg_axes axes);
        eg_expr (*with_shape)(eg_expr x, eg_shape shape);
        eg_expr (*indexed_along)(eg_expr x, int axis, eg_expr indices);
        eg_expr (*list)(const eg_expr *xs, size_t n);
        eg_expr (*list_along)(const eg_expr *xs, size_t n, int axis);
        eg_expr (*random)(eg_graph *graph, eg_shape shape, float c, float d, eg_random *random);
    };
};

/* What an error is measured in ULP of. */
enum scale {
    RESULT,
    PAIRWISE,    /* the terms' magnitudes, summed; each doubling of their number may cost 1 more */
    CHAINED,     /* the same, in any order: each term after the first may cost 1/2 more */
    ROUTED,      /* as CHAINED, for a gradient whose terms are elements of the upstream */
    CONDITIONED, /* the result, plus its response to relative changes of the inputs */
    SPREAD,      /* the result, plus the op's two numbers */
    SCALE_COUNT
};

struct bound {
    enum scale scale;
    float ulp;
    float floor;        /* is added to the scale, for a result that is a difference of such sizes */
    float negative_ulp; /* if not 0, where a function's input is negative; the floor is then 1 */
    float later_ulp;    /* if not 0, for the gradients of the inputs after the first */
};

/* What the gradient must be: the true derivative, zero, whatever the op's eg_gradient_mode says,
 * the upstream times the op's factor, or that of the op without its rounding. */
enum gradient_kind { DERIVATIVE, ZERO, BY_MODE, BY_FACTOR, AS_UNROUNDED };

struct range {
    float low, high;
};

struct draw;
struct sampler;

struct op_record {
    const char *name;
    struct callee callee;
    enum attribute_id attributes[MAX_ATTRIBUTES + 1]; /* ends with 0 */

    /* Digests depend on these two. */
    void (*draw)(struct draw *draw); /* see draw.h; NULL if the op takes any one tensor */
    struct range range;              /* of ordinary inputs */

    /* An elementwise op's gradient is scaled by its result, unless the input was stretched. */
    struct bound value, gradient;
    enum gradient_kind slope;
    bool is_elementwise;
    bool selects; /* only compares and moves its inputs, so ties and NaNs are safe to check */
    void (*sample)(struct sampler *sampler);       /* samples beyond the drawn ones, or NULL */
    eg_expr (*unrounded)(const struct call *call); /* for AS_UNROUNDED */
};

int op_count(void);
const struct op_record *op_at(int number);
int op_number(const struct op_record *op);

/* Returns NULL for an unknown name. */
const struct op_record *op_named(const char *name);

bool op_takes(const struct op_record *op, enum attribute_kind kind);

/* Whether a call with that many inputs reads an attribute that its op lists. */
bool op_reads(const struct op_record *op, enum attribute_id id, int input_count);

/* Whether each element is a function of one input element. */
bool op_is_pointwise(const struct op_record *op);

/* Builds the call. A result of indices is converted to floats. */
eg_expr op_build(const struct call *call);

#endif
