/* Named arrays on the host: a model's inputs and outputs, and the values of its nodes. */
#ifndef EG_TOOL_ONNX_ARRAY_H
#define EG_TOOL_ONNX_ARRAY_H

#include "harness/basics.h"
#include "harness/compare.h"

#include <equigrad/equigrad.h>

/* The elements are row-major, in an integer type, float32, float16 or bfloat16. */
struct array {
    char *name;
    eg_type type;
    eg_shape shape;
    size_t count;
    void *data;
};

struct arrays {
    struct array *items;
    size_t count;
};

size_t element_size(eg_type type);

/* The elements are not set. `name` is copied. */
struct array array_new(const char *name, eg_type type, eg_shape shape);
void array_free(struct array *array);

void arrays_add(struct arrays *arrays, struct array array);
const struct array *arrays_find(const struct arrays *arrays, const char *name);
void arrays_free(struct arrays *arrays);

/* Numbers are read as the type that the model declares, if that is a floating one. The array must
 * be freed after a failure too. */
eg_status array_of_tensor(eg_tensor *tensor, const char *name, eg_type declared,
                          struct array *array);
eg_status array_of_expr(eg_expr x, const char *name, struct array *array);

/* The array must outlive the tensor. */
eg_status array_wrap(const struct array *array, eg_device *device, eg_tensor **tensor);

/* An integer of 64 bits may be rounded. */
double array_number(const struct array *array, size_t index);
eg_short_text array_element_text(const struct array *array, size_t index);
eg_short_text array_form_text(const struct array *array); /* "float32 {2,3}" */

/* FROZEN, since digests hold these hashes. The first covers the type, the shape and the bits, with
 * all NaNs alike, and the second adds the order of the arrays. */
uint64_t array_hash(const struct array *array);
uint64_t arrays_hash(const struct arrays *arrays);

bool have_same_form(const struct array *a, const struct array *b);

struct difference {
    size_t count, first; /* of the elements that differ */
    double largest;      /* of their distances */
};

/* For arrays of one form. Integers must be equal. Without a tolerance numbers must have the same
 * bits, and a NaN always equals a NaN. */
struct difference array_compare(const struct array *got, const struct array *want,
                                const struct tolerance *tolerance);

/* A name from a file, cut short and made safe for a terminal. */
eg_short_text printable(const char *name);

#endif
