/* The methods' defaults, and the constants of their rules at each step. */
#ifndef EG_NN_METHODS_H
#define EG_NN_METHODS_H

#include "nn/trainer.h"

struct method {
    const char *name;
    int moment_count;
    int first_root;                     /* moments from this index on are stored as square roots */
    int rule;                           /* as in device/update_layout.h */
    double rate, beta1, beta2, epsilon; /* defaults; NaN where the method has no such setting */
};

extern const struct method methods[METHOD_COUNT];

/* What all the parameters of one update share. */
struct schedule {
    struct update_rule rule;
    double rate;
    bool needs_remainders;
    bool has_fine_decay;   /* weights without noisy gradients must keep the decay that they owe */
    double average_weight; /* as in struct progress, after this update; 0 for no average */
};

/* These describe the next update. The caller has entered the default float mode. */
struct schedule next_schedule(const eg_trainer *trainer);
double next_average_weight(const struct progress *progress);

struct tiny_factor tiny_factor_of(double factor);

#endif
