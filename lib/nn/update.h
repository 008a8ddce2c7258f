/* The stages of an update, and their state. A trainer reuses that, so that steady training
 * allocates nothing. The caller of each stage holds the trainer's lock and the gradient set's, and
 * has entered the default float mode. */
#ifndef EG_NN_UPDATE_H
#define EG_NN_UPDATE_H

#include "nn/methods.h"
#include "parameter/entry_sums.h"

_Static_assert(MOMENT_ROLE + SLOT_COUNT == UPDATE_ROLES && MOMENT_ROLE + AVERAGE == AVERAGE_ROLE,
               "each slot has a role");

/* A parameter that an update changes, or a frozen one that has an average. */
struct target {
    eg_parameter *parameter;
    struct parameter_state *state;
    int number;                /* in the model */
    int kind;                  /* of its part of a command */
    struct gradient *gradient; /* NULL if it is frozen */
    bool has_gradient;

    /* By role: the memory that the command reads, or NULL, and that which it writes. */
    void *from[UPDATE_ROLES], *to[UPDATE_ROLES];

    /* What end_targets releases. */
    struct entry_sums sums; /* of a sparse gradient */
    struct buffer *dense;   /* a dense copy of a table's gradient, or of narrow frozen weights */
};

/* The next version of a parameter or a slot. */
struct change {
    eg_parameter *tensor;
    struct buffer *old, *next; /* `old` is NULL where `next` starts with the old values */
    const struct target *target;
    struct buffer
        *old_rows; /* of a table that is changed in place, if that may have to be undone */
};

struct update {
    eg_graph *graph;              /* whose stream an unrecorded update uses */
    ARRAY(struct target) targets; /* the sparse ones come last */
    ARRAY(struct change) changes;
};

eg_status update_new(eg_device *device, struct update **update);
void update_free(struct update *update);

/* In recorded_update.c. */

/* Checks that the trainer can update from this set. Needs no lock. */
eg_status update_check(const eg_trainer *trainer, const eg_gradients *set);

/* The norm that the words of a COMMAND_NORM hold. */
double norm_of(const double *words);

/* In update_targets.c. */

/* Lists the targets, with no memory yet. end_targets follows, even on failure. */
eg_status list_targets(eg_trainer *trainer, eg_gradients *set);
void end_targets(struct update *update, struct stream *stream);

/* Makes the slots that the next update needs. */
eg_status make_slots(eg_trainer *trainer, const struct schedule *schedule);

/* Whether the next update would make a slot for this parameter's average. */
bool lacks_average(const struct parameter_state *state, bool is_frozen, double average_weight);

/* The parameter or the slot that has this role, from the weights on; or NULL if it has no part in
 * the update. */
eg_parameter *tensor_in_role(const struct target *target, const struct schedule *schedule, int role,
                             bool with_averages);

/* Gives a frozen target its weights, widened if they are narrow. */
eg_status read_frozen_weights(struct stream *stream, struct target *target,
                              const struct buffer *weights);

/* In update_gradients.c. */

/* Gives a sparse target the sums of these lookups, and gives every target its gradient. */
eg_status take_lookups(struct stream *stream, struct target *target, struct lookup_list lookups);
eg_status take_gradients(struct update *update, struct stream *stream);

/* Submits the commands that end in a COMMAND_NORM. */
eg_status submit_norm(const eg_trainer *trainer, struct stream *stream, void *fault, void *norm);
struct norm_layout norm_layout_of(const eg_trainer *trainer, int64_t partials);

/* In update_commands.c. */

/* What all the commands of an update share. */
struct update_context {
    struct stream *stream;
    const struct schedule *schedule;
    void *fault, *norm;
};

/* The first of the targets before `end` that fit in one command with all that follow them. */
const struct target *start_of_last_command(const struct target *first, const struct target *end);

/* Submits the updates of some targets, in as few commands as hold them. */
eg_status submit_updates(const struct update_context *context, const struct target *first,
                         const struct target *end);

/* Sets a command's rule, and numbers its tasks to suit. */
void set_rule(struct update_layout *layout, const struct update_rule *rule);

/* In update_changes.c. Gives every target its next version, or on failure none, unless the trainer
 * is piecewise. */
eg_status change_targets(eg_trainer *trainer, const struct update_context *context);

/* In exponentiated.c. Gives each target its proposal, which lasts until the graph is cleared. */
eg_status propose_weights(eg_trainer *trainer, const struct schedule *schedule, double norm);

#endif
