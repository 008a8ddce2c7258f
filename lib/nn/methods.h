/* The update rules, as expressions, and their defaults. */
#ifndef EG_NN_METHODS_H
#define EG_NN_METHODS_H

#include "nn/trainer.h"

/* What all the parameters of one update share. */
struct schedule {
    double rate, beta1, beta2, epsilon;
    double first_correction, second_correction; /* 1 - beta^t */
    double kept_share;                          /* of a weight, after its decay */
};

/* A parameter, or some entries of a table. A rule replaces the weights and the moments. */
struct step {
    eg_expr weights, gradient, moments[AVERAGE];
    bool is_table;
};

struct method {
    const char *name;
    int moment_count;
    void (*rule)(const struct schedule *schedule, struct step *step);
    double rate, beta1, beta2, epsilon; /* NaN where it has none */
};

extern const struct method methods[METHOD_COUNT];

/* For the next update, in the default float mode. */
struct schedule next_schedule(const eg_trainer *trainer);

#endif
