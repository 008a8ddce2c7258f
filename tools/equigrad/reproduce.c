/* The command that runs one failure again. */
#include "run.h"

#include "harness/escape.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

/* Whether an environment variable belongs in the command: ours do, and those by which drivers
 * choose their devices or add compiler options. */
static bool matters(const char *setting)
{
    static const char *const theirs[] = {
        "CUDA_VISIBLE_DEVICES=",  "OCL_ICD_VENDORS=",      "OCL_ICD_FILENAMES=",
        "POCL_DEVICES=",          "RUSTICL_ENABLE=",       "POCL_EXTRA_BUILD_FLAGS=",
        "NVRTC_APPEND_FLAGS=",    "AMD_OCL_BUILD_OPTIONS", "CLOVER_EXTRA_",
        "OCLGRIND_BUILD_OPTIONS="};
    size_t length = strspn(setting, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
    for (size_t i = 0; i < COUNT(theirs); i++)
        if (starts_with(setting, theirs[i]))
            return true;
    return starts_with(setting, "EQUIGRAD_") && setting[length] == '=' && setting[length + 1] &&
           !starts_with(setting, "EQUIGRAD_BACKEND=") &&
           !starts_with(setting, "EQUIGRAD_CACHE_DIR=") &&
           !starts_with(setting, "EQUIGRAD_PROFILE=");
}

static void put_settings(FILE *out)
{
    for (char **setting = environ; *setting; setting++) {
        if (matters(*setting)) {
            int length = (int)strcspn(*setting, "=") + 1;
            put(out, "%.*s", length, *setting);
            write_shell_word(out, *setting + length);
            put(out, " ");
        }
    }
}

/* After an equals sign, a path may start with dashes. */
static void put_path(FILE *out, const char *option, const char *path)
{
    put(out, " %s%c", option, starts_with(path, "--") ? '=' : ' ');
    write_shell_word(out, path);
}

/* Names the row's op; or, since a random graph depends on all the ops that it could use, those that
 * were selected. */
static void put_ops(FILE *out, const struct run *run)
{
    const char *before = " --ops ";
    if (op_named(run->row->name.chars)) {
        put(out, "%s%s", before, run->row->name.chars);
        return;
    }
    for (int i = 0; run->options.has_ops && i < op_count(); i++) {
        if (run->options.ops[i]) {
            put(out, "%s%s", before, op_at(i)->name);
            before = ",";
        }
    }
}

static void put_trial(FILE *out, const struct run *run, struct origin origin)
{
    const struct check_options *options = &run->options;
    put_ops(out, run);
    if (options->mode == CASES)
        put_path(out, "--cases", origin.test->path);
    else if (options->mode == DIGEST && options->against)
        put_path(out, "--against", options->against);
    else if (options->mode == DIGEST)
        put_path(out, "--save-digest", "/dev/null");
    else
        put(out, " --seed %" PRIu64, options->seed);
    if (options->mode == SWEEP)
        put(out, " --stride %" PRIu64, options->stride);
    if (options->mode == FUZZ)
        put(out, " --fuzz %zu", origin.number);
    if (origin.number)
        put(out, " --trial %zu", origin.number);
}

static void put_model(FILE *out, const struct check_options *options, const char *path)
{
    put_path(out, "--onnx", path);
    for (int i = 0; i < options->given.input_count; i++)
        put_path(out, "--input", options->given.inputs[i]);
    for (int i = 0; i < options->given.dim_count; i++)
        put_path(out, "--dim", options->given.dims[i]);
    if (options->seed)
        put(out, " --seed %" PRIu64, options->seed);
    if (options->rtol)
        put_path(out, "--rtol", options->rtol);
    if (options->atol)
        put_path(out, "--atol", options->atol);
    if (options->against)
        put_path(out, "--against", options->against);
}

char *reproducing_command(const struct run *run, const struct runner *runner,
                          const struct fault *fault, struct origin origin)
{
    struct text text;
    FILE *out = text_begin(&text);
    put_settings(out);
    write_shell_word(out, program_invocation_name);
    put(out, " check --backends ");
    if (fault->peer && fault->peer != &run->checker.baseline)
        put(out, "%s,", fault->peer->spec);
    put(out, "%s", runner->spec);
    if (fault->kind == NOT_EXACT)
        put(out, " --exact --ops %s --trial 1", op_at(0)->name);
    else if (origin.model)
        put_model(out, &run->options, origin.model);
    else
        put_trial(out, run, origin);
    return text_end(&text);
}
