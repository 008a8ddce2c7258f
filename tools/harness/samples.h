/* The trials that the harness makes up for an op. They are the same in every run. */
#ifndef EG_HARNESS_SAMPLES_H
#define EG_HARNESS_SAMPLES_H

#include "trial.h"

struct sampler {
    eg_graph *graph; /* for finding the shapes of results */
    void (*visit)(const struct trial *trial, void *context);
    void *context;

    struct trial trial;
    uint64_t random;
};

/* Shapes on both sides of every boundary in the backends, then special values. */
void sample_op(struct sampler *sampler, const struct op_record *op);

/* Every `stride`th float, in the order of their bits. Only ops of one elementwise input have any.
 */
void sweep_op(struct sampler *sampler, const struct op_record *op, uint32_t stride);

#endif
