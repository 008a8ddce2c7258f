/* Where a model's inputs come from: a folder in ONNX's test layout, .npy files, or a seed. A
 * function here that returns `char *` returns an error message for the caller to free, or NULL. */
#ifndef EG_TOOL_ONNX_DATA_SET_H
#define EG_TOOL_ONNX_DATA_SET_H

#include "../onnx_commands.h"
#include "array.h"

#include <equigrad/onnx.h>

/* The arrays have the names of the model's ports. */
struct data_set {
    struct arrays inputs, expected;
    bool is_seeded; /* in part or in whole */
};

/* A model's file, and its folders test_data_set_N in order. */
struct model_files {
    char *model;
    char **data_sets;
    size_t data_set_count; /* 0 for a bare file, or if options name the inputs */
};

/* `path` is a folder or a model's file. The files must be freed after a failure too. */
char *model_files_find(const char *path, const struct input_options *options,
                       struct model_files *files);
void model_files_free(struct model_files *files);

/* These add to a zeroed set. A file belongs to the port that it names, or else to the one at its
 * place. */
char *read_test_inputs(const eg_onnx *onnx, const char *folder, struct data_set *set);
char *read_test_outputs(const eg_onnx *onnx, const char *folder, struct data_set *set);
char *read_given_inputs(const eg_onnx *onnx, const struct input_options *options,
                        struct data_set *set);

/* Draws the inputs that the set still lacks. */
char *draw_inputs(const eg_onnx *onnx, const struct input_options *options, struct data_set *set);

/* The inputs of `folder`; or, if that is NULL, those that are given and drawn. */
char *find_inputs(const eg_onnx *onnx, const char *folder, const struct input_options *options,
                  struct data_set *set);

void data_set_free(struct data_set *set);

/* Runs the model on host arrays. `results` has a place for each output, and the caller frees their
 * tensors. */
eg_status run_to_tensors(const eg_onnx *onnx, eg_onnx_session *session, eg_device *device,
                         const struct arrays *inputs, eg_onnx_tensor *results);

/* The same to host arrays, which must be freed after a failure too. */
eg_status run_to_arrays(const eg_onnx *onnx, eg_onnx_session *session, eg_device *device,
                        const struct arrays *inputs, struct arrays *outputs);

/* eg_last_error without the name of the call, which a user of the command did not make. */
const char *last_cause(void);

#endif
