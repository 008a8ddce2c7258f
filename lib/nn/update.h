/* The state of one update. A trainer reuses it, so that steady training allocates nothing. */
#ifndef EG_NN_UPDATE_H
#define EG_NN_UPDATE_H

#include "nn/trainer.h"

/* A parameter that is to be updated. */
struct trainable {
    eg_parameter *parameter;
    struct parameter_state *state;
    eg_expr gradient;
    bool has_gradient; /* if not, `gradient` is zeros */

    /* For a sparse update: which entries the gradient has, each once. */
    bool is_sparse;
    eg_expr entries;
};

/* A new value for a parameter or a slot, or for some of its entries. */
struct change {
    eg_parameter *target;
    eg_expr value;
    bool is_sparse;
    eg_expr entries, old_value; /* for a sparse change */
    struct buffer *next;
};

struct update {
    eg_graph *graph;
    ARRAY(struct trainable) trainables;
    ARRAY(struct change) changes;
    ARRAY(eg_expr) exprs;
    ARRAY(double) squares;
};

eg_status update_new(eg_device *device, struct update **update);
void update_free(struct update *update);

/* Lists the parameters that are not frozen, with their gradients. The caller holds the set's
 * lock. */
eg_status collect_gradients(eg_trainer *trainer, eg_gradients *set);

/* The joint L2 norm of the collected gradients. Fails if a gradient is not finite. */
eg_status gradient_norm(struct update *update, double *norm);

/* Builds the new weights, moments and averages of the trainables from `first` to before `end`, as
 * `changes`. An `average_weight` of 0 takes no average. */
eg_status build_changes(eg_trainer *trainer, double norm, double average_weight, size_t first,
                        size_t end);

#endif
