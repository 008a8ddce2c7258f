/* What the parts of `equigrad check --onnx` share. A function here that returns `char *` returns an
 * error message for the caller to free, or NULL. */
#ifndef EG_TOOL_ONNX_CHECK_H
#define EG_TOOL_ONNX_CHECK_H

#include "../run.h"
#include "tracer.h"

/* What a digest knows a data set by. */
struct identity {
    uint64_t model, weights, inputs;
};

/* A data set's part of a digest. */
struct saved_set {
    uint64_t outputs;
    const struct digest_entry *nodes;
    size_t node_count;
};

/* What one device made of one data set. */
struct observation {
    bool has_run, met_expectations;
    uint64_t hash;           /* of the outputs */
    struct fault failed;     /* the device could not load or run the model */
    struct fault unsteady;   /* a replay differed from the first run */
    struct fault unexpected; /* an output is not the expected one */
};

/* A data set of a model, and what came of it. */
struct model_trial {
    const char *path;   /* as the user gave it */
    const char *model;  /* the model's file */
    const char *folder; /* of the data set, or NULL */
    struct data_set set;
    struct identity identity;
    char *error; /* why it cannot be checked, or NULL */
    double seconds;
    struct observation *observations; /* one for each device */
};

/* observe.c: runs the trial plainly, then as a replay, and compares the expected outputs. `*shared`
 * is NULL, or the session of an earlier trial, whose plan must serve these inputs too. */
eg_status observe(const struct check_options *options, eg_onnx *onnx, eg_device *device,
                  const struct model_trial *trial, eg_onnx_session **shared,
                  struct observation *observation);

/* Sets a fault that says how `got` differs from `want`, if it does. `source` follows the wanted
 * value in the text, as " on cpu:0" does. */
bool find_difference(struct fault *fault, enum fault_kind kind, const struct array *got,
                     const struct array *want, const struct tolerance *tolerance,
                     const char *source);

/* blame.c: these fill in the fault and the node of a failure whose outputs have the wrong hash. */
void blame_by_peer(const struct model_trial *trial, struct runner *peer, struct failure *failure);
void blame_by_digest(const struct model_trial *trial, struct saved_set saved,
                     struct failure *failure);

/* digest.c */
char *identify_model(const eg_onnx *onnx, const char *path, struct identity *identity);
uint64_t identify_inputs(const struct arrays *inputs);
char *find_saved_set(const struct digest *digest, struct identity identity,
                     struct saved_set *saved);
char *save_set(struct digest *digest, const struct model_trial *trial, eg_device *device,
               uint64_t outputs);

#endif
