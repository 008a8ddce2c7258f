/* One record for each public op: how to call it, what to feed it, and what it promises. */
#ifndef EG_HARNESS_OPS_H
#define EG_HARNESS_OPS_H

#include <equigrad/equigrad.h>

enum { MAX_INPUTS = 2 };

enum family { FUNCTION, WITH_CONSTANT, ROUNDING, BINARY, ARGMAX, CUMSUM, SUM };

struct op_record {
    const char *name;
    enum family family;
    float low, high; /* of ordinary inputs, where the op is smooth or a step function */
    union {
        eg_expr (*function)(eg_expr x);
        eg_expr (*with_constant)(eg_expr x, float c);
        eg_expr (*rounding)(eg_expr x, eg_gradient_mode mode);
        eg_expr (*binary)(eg_expr a, eg_expr b);
    };
};

struct attributes {
    float c;
    int axis;
    eg_axes axes;
    eg_gradient_mode gradient;
};

/* The fields of `struct attributes` that an op reads. */
enum attribute { TAKES_C = 1, TAKES_AXIS = 2, TAKES_AXES = 4, TAKES_GRADIENT = 8 };

enum { OP_COUNT = 25 };
extern const struct op_record op_records[OP_COUNT];

/* NULL if there is none. */
const struct op_record *op_named(const char *name);

int op_arity(const struct op_record *op);
bool op_takes(const struct op_record *op, unsigned any_of_attributes);
bool op_is_step(const struct op_record *op);

/* Whether each element is a function of one input element. */
bool op_is_pointwise(const struct op_record *op);
eg_expr op_build(const struct op_record *op, const eg_expr *inputs, const struct attributes *with);

#endif
