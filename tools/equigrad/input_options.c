/* The options that choose an ONNX model's inputs, which `check`, `bench` and `run` share. */
#include "onnx_commands.h"

#include "base/integer.h"
#include "harness/basics.h"

enum exit_code add_input_option(const char *command, const char *value,
                                struct input_options *options)
{
    const char *sign = strchr(value, '=');
    if (!sign || sign == value || !sign[1])
        return give_up("%s: --input is \"%s\", but must be NAME=FILE.npy", command, value);
    options->inputs = must_resize(options->inputs, (size_t)options->input_count + 1, sizeof value);
    options->inputs[options->input_count++] = value;
    return EXIT_AGREEMENT;
}

enum exit_code add_dim_option(const char *command, const char *value, struct input_options *options)
{
    const char *sign = strrchr(value, '=');
    uint64_t size;
    if (!sign || sign == value || !parse_unsigned(sign + 1, 0, INT32_MAX, &size))
        return give_up("%s: --dim is \"%s\", but must be NAME=N, with N from 0 to %d", command,
                       value, INT32_MAX);
    const size_t count = (size_t)++options->dim_count;
    options->dims = must_resize(options->dims, count, sizeof value);
    options->are_dims_used = must_resize(options->are_dims_used, count, sizeof(bool));
    options->dims[count - 1] = value;
    options->are_dims_used[count - 1] = false;
    return EXIT_AGREEMENT;
}

enum exit_code read_seed_option(const char *command, const char *value,
                                struct input_options *options)
{
    return parse_unsigned(value, 0, UINT64_MAX, &options->seed)
               ? EXIT_AGREEMENT
               : give_up("%s: --seed is \"%s\", but must be a whole number below 2^64", command,
                         value);
}

void input_options_free(struct input_options *options)
{
    free(options->inputs);
    free(options->dims);
    free(options->are_dims_used);
}

char *unused_dim_error(const struct input_options *options)
{
    for (int i = 0; i < options->dim_count; i++)
        if (!options->are_dims_used[i])
            return must_format("--dim %s had no effect: no input that was drawn has an axis of "
                               "that name",
                               options->dims[i]);
    return NULL;
}
