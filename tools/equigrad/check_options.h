/* The options of `equigrad check`. */
#ifndef EG_TOOL_CHECK_OPTIONS_H
#define EG_TOOL_CHECK_OPTIONS_H

#include "commands.h"
#include "harness/checker.h"
#include "harness/compare.h"
#include "onnx_commands.h"

/* Where the trials come from. */
enum mode { SAMPLES, CASES, SWEEP, FUZZ, DIGEST, MODELS };

enum output { JSON_OUTPUT, JUNIT_OUTPUT, FAILURES_OUTPUT, DIGEST_OUTPUT, OUTPUT_COUNT };

/* The strings are the program's arguments. A number that was not given is 0. */
struct check_options {
    enum mode mode;
    const char *backends[MAX_RUNNERS];
    int backend_count;
    bool demands_exact;
    bool has_ops, ops[MAX_OPS]; /* all are set if none was named */
    const char **files;         /* of cases */
    int file_count;
    const char *against, *outputs[OUTPUT_COUNT];
    uint64_t seed, stride, graphs, trial, max_elements;

    const char **models; /* the paths after --onnx */
    int model_count;
    struct input_options given;
    struct tolerance tolerance;
    const char *rtol, *atol; /* the texts of the tolerance, or NULL */
};

/* The options must be freed after a failure too. */
enum exit_code check_options_read(int argc, char **argv, struct check_options *options);
void check_options_free(struct check_options *options);

/* Whether the device fails the check for not being bit-exact. */
bool fails_by_flaw(const struct check_options *options, const struct runner *runner);

const char *mode_name(enum mode mode);

#endif
