/* A trial: one op on given inputs, and its outcome on one device. */
#ifndef EG_HARNESS_TRIAL_H
#define EG_HARNESS_TRIAL_H

#include "ops.h"

/* Owns its data. Doubles hold float32 values exactly, so one type serves every device. */
struct tensor {
    eg_shape shape;
    size_t count;
    double *data;
};

struct trial {
    const struct op_record *op;
    struct attributes attributes;
    struct tensor inputs[MAX_INPUTS];
    struct tensor upstream;
    bool wants_gradients;
    bool is_ordinary; /* its inputs lie in the op's ordinary range */
    bool has_subnormals;
    char name[160]; /* empty unless it has one from a file */
};

enum { VALUE, FIRST_GRADIENT, MAX_RESULTS = FIRST_GRADIENT + MAX_INPUTS };

struct outcome {
    int count;
    struct tensor results[MAX_RESULTS];
};

/* realloc, for a tool: ends the program if memory has run out. */
void *must_resize(void *memory, size_t count, size_t size);

/* The shape is valid. The data is unspecified. */
void tensor_resize(struct tensor *tensor, eg_shape shape);
void tensor_copy(struct tensor *to, const struct tensor *from);

void trial_free(struct trial *trial);
void outcome_free(struct outcome *outcome);

/* Clears the graph, and builds the trial's inputs and its op there. */
eg_expr trial_build(const struct trial *trial, eg_graph *graph, eg_expr *inputs);

/* `outcome` is zeroed, or an earlier one whose memory is reused. */
eg_status trial_run(const struct trial *trial, eg_graph *graph, struct outcome *outcome);

/* Prints "cumsum(v0, axis=1) of {3,4}", after the trial's name if it has one. Clears the graph. */
void trial_print(const struct trial *trial, eg_graph *graph);

#endif
