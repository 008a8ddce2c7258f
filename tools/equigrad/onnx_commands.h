/* The commands that take ONNX models, and the options that choose a model's inputs. The commands
 * are in the folder onnx; or, in a build without libequigrad-onnx, in no_onnx.c. */
#ifndef EG_TOOL_ONNX_COMMANDS_H
#define EG_TOOL_ONNX_COMMANDS_H

#include "commands.h"

#include <stdbool.h>
#include <stdint.h>

/* The strings are the program's arguments. */
struct input_options {
    const char **inputs; /* NAME=FILE */
    const char **dims;   /* NAME=SIZE */
    bool *are_dims_used; /* set as models with such axes are met */
    int input_count, dim_count;
    uint64_t seed;
};

/* input_options.c */
enum exit_code add_input_option(const char *command, const char *value,
                                struct input_options *options);
enum exit_code add_dim_option(const char *command, const char *value,
                              struct input_options *options);
enum exit_code read_seed_option(const char *command, const char *value,
                                struct input_options *options);
void input_options_free(struct input_options *options);

/* NULL, or a message for the caller to free if a --dim had no effect. */
char *unused_dim_error(const struct input_options *options);

struct run;

/* Adds a row for each data set. Returns NULL, or a message for the caller to free. */
char *check_models(struct run *run);

enum exit_code bench_onnx(char *const *paths, int count, const struct input_options *given,
                          double seconds, bool wants_json);
enum exit_code inspect_onnx(const char *path);

#endif
