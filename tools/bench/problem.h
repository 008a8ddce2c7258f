/* A formula says what to compute. A problem is a formula with its sizes and its arrays, which all
 * implementations share. */
#ifndef EG_BENCH_PROBLEM_H
#define EG_BENCH_PROBLEM_H

#include <equigrad/equigrad.h>

enum { MAX_SIZES = 8, MAX_ARRAYS = 4 };

struct array {
    eg_shape shape;
    size_t count;
    float *data;
};

struct problem;

struct formula {
    const char *name;
    float low, high; /* the inputs are uniform between these */

    eg_expr (*build)(const struct problem *problem, const eg_expr *inputs);

    /* The same in plain C, which shares nothing with the library. It gives the expected results. */
    void (*plain)(const struct problem *problem, const struct array *outputs);

    /* Optional. Adds the inputs, and returns the value's shape; it may also set `usual_size`.
     * `sizes` are the setup's. Without it, they are the shape of x and of the value. */
    eg_shape (*lay_out)(struct problem *problem, eg_shape sizes);

    /* For a function of one number. */
    eg_expr (*function)(eg_expr x);
    double (*exact)(double x);

    /* OpenCL C that sets y from x and c, and dx from dy if a workload has the gradient. */
    const char *builtins;

    enum { NO_OPERAND, ROW_OPERAND, FULL_OPERAND } operand; /* the input after x */
    enum { NO_SUMS, RUNNING_SUMS, ONE_SUM } sums;
    bool has_steps; /* so that a last bit, or a rule for ties, can change a result by much */
};

#define FORMULA(f, from, to) \
    .name = #f, .low = (from), .high = (to), .build = build_##f, .plain = plain_##f

/* The formulas of each source file. An entry without a name ends a list. */
extern const struct formula basic_formulas[];
extern const struct formula convolution_formulas[];
extern const struct formula product_formulas[];
extern const struct formula statistics_formulas[];

/* The formula that a workload's name begins with: "sin" for "sin.grad". */
const struct formula *formula_for(const char *name);

struct setup {
    int64_t sizes[MAX_SIZES]; /* x's; a zero ends them */
    int threads;              /* 0 is the library's default */
    int axis;
    int ops;       /* in a graph of many small ops, where time is given per op */
    int gradients; /* also those of the first inputs, for an upstream that is the last input */
    bool replays;  /* the step is recorded once, as a plan */
};

struct problem {
    const struct formula *formula;
    struct setup setup;
    const char *spec;          /* of the device under test; NULL reads EQUIGRAD_BACKEND */
    const char *device_name;   /* set once it is open */
    const struct model *model; /* these two are NULL unless the work is training one */
    const struct dataset *dataset;
    float constant;
    float usual_size; /* of an output's elements: a small one may be as far off as one like this */
    size_t multiply_adds; /* in a step; if this is set, time is given for a thousand FLOPs */
    int parameter_count;  /* the first inputs stay on the device, even on the CPU */

    int input_count, output_count;
    struct array inputs[MAX_ARRAYS], outputs[MAX_ARRAYS], expected[MAX_ARRAYS];
};

struct problem problem_new(const char *name, struct setup setup, const char *spec);
void problem_free(struct problem *problem);

/* For a formula's `lay_out`. The elements are random. */
void problem_add_input(struct problem *problem, eg_shape shape);

/* Allocates the outputs and computes what is expected. Timing resident data needs neither. */
void problem_prepare_outputs(struct problem *problem);

/* The size of the inputs and outputs. */
size_t problem_bytes(const struct problem *problem);

/* The formula's own count, or else one for each element and op. */
size_t problem_multiply_adds(const struct problem *problem);

/* Fills the outputs with NaNs, so that one left unwritten shows. */
void problem_poison(const struct problem *problem);

/* Whether the outputs are near the expected ones. If not, prints where the named implementation
 * went wrong. */
bool problem_is_solved(const struct problem *problem, const char *implementation);

#endif
