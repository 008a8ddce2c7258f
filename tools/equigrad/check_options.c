/* The options of `equigrad check`. A list takes values up to the next option. */
#include "check_options.h"

#include "base/integer.h"
#include "options.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* An option, and where its value goes. Exactly one of `list`, `path`, `number` and `flag` is set.
 */
struct option_rule {
    const char *name;
    enum exit_code (*list)(char *value, struct check_options *options);
    const char **path;
    uint64_t *number, least, most;
    bool *flag;
};

const char *mode_name(enum mode mode)
{
    static const char *const names[] = {
        [SAMPLES] = "samples", [CASES] = "cases",   [SWEEP] = "sweep",
        [FUZZ] = "fuzz",       [DIGEST] = "digest", [MODELS] = "onnx"};
    return names[mode];
}

static enum exit_code read_backends(char *list, struct check_options *options)
{
    for (const char *spec; (spec = strsep(&list, ","));) {
        if (spec[strspn(spec, " ")] == '\0')
            continue;
        if (options->backend_count == MAX_RUNNERS)
            return give_up("check: --backends takes at most %d", MAX_RUNNERS);
        options->backends[options->backend_count++] = spec;
    }
    return options->backend_count ? EXIT_AGREEMENT : give_up("check: --backends names none");
}

static enum exit_code read_ops(char *list, struct check_options *options)
{
    for (const char *name; (name = strsep(&list, ", "));) {
        const struct op_record *op = op_named(name);
        if (op) {
            options->has_ops = options->ops[op_number(op)] = true;
        } else if (*name) {
            (void)give_up("check: unknown op \"%s\"; the ops are:", name);
            for (int i = 0; i < op_count(); i++)
                (void)fprintf(stderr, "%s%c", op_at(i)->name, i + 1 < op_count() ? ' ' : '\n');
            return EXIT_CANNOT_RUN;
        }
    }
    return options->has_ops ? EXIT_AGREEMENT : give_up("check: --ops names none");
}

/* NOLINTNEXTLINE(readability-non-const-parameter): as for every list */
static enum exit_code read_file(char *path, struct check_options *options)
{
    options->files[options->file_count++] = path;
    return EXIT_AGREEMENT;
}

/* NOLINTBEGIN(readability-non-const-parameter): as for every list */
static enum exit_code read_model(char *path, struct check_options *options)
{
    options->models[options->model_count++] = path;
    return *path ? EXIT_AGREEMENT : give_up("check: --onnx needs a value");
}

static enum exit_code read_input(char *value, struct check_options *options)
{
    return add_input_option("check", value, &options->given);
}

static enum exit_code read_dim(char *value, struct check_options *options)
{
    return add_dim_option("check", value, &options->given);
}
/* NOLINTEND(readability-non-const-parameter) */

static enum exit_code read_bound(const char *name, const char *text, const char **kept,
                                 double *bound)
{
    char *end;
    *bound = strtod(text, &end);
    if (*kept)
        return give_up("check: %s takes one number", name);
    *kept = text;
    if (end == text || *end || !isfinite(*bound) || *bound < 0)
        return give_up("check: %s is \"%s\", but must be a number that is 0 or more", name, text);
    return EXIT_AGREEMENT;
}

static enum exit_code read_rtol(char *text, struct check_options *options)
{
    return read_bound("--rtol", text, &options->rtol, &options->tolerance.relative);
}

static enum exit_code read_atol(char *text, struct check_options *options)
{
    return read_bound("--atol", text, &options->atol, &options->tolerance.absolute);
}

static enum exit_code read_number(const struct option_rule *option, const char *text)
{
    if (!parse_unsigned(text, option->least, option->most, option->number))
        return give_up("check: %s is \"%s\", but must be a whole number from %" PRIu64
                       " to %" PRIu64,
                       option->name, text, option->least, option->most);
    return EXIT_AGREEMENT;
}

static enum exit_code read_value(const struct option_rule *option, char *value,
                                 struct check_options *options)
{
    if (option->flag)
        return give_up("check: %s takes no value", option->name);
    if (option->list)
        return option->list(value, options);
    if (option->number)
        return read_number(option, value);
    if (*option->path || !*value)
        return give_up("check: %s takes one file", option->name);
    *option->path = value;
    return EXIT_AGREEMENT;
}

/* A word that is no option is a further value of the option before it. */
static enum exit_code read_arguments(int argc, char **argv, const struct option_rule *rules,
                                     const struct option *table, struct check_options *options)
{
    const struct option_rule *rule = NULL;
    for (int found;
         (found = next_option(argc, argv, table, "equigrad --help")) != END_OF_ARGUMENTS;) {
        if (found == BAD_OPTION)
            return EXIT_CANNOT_RUN;
        if (found >= FIRST_OPTION)
            rule = &rules[found - FIRST_OPTION];
        else if (!rule || found != OPERAND)
            return give_up("check: unknown option \"%s\"; see equigrad --help",
                           optarg ? optarg : "-h");
        else if (rule->number)
            return give_up("check: %s takes one number", rule->name);

        if (rule->flag && found != OPERAND)
            *rule->flag = true;
        else if (read_value(rule, optarg, options) != EXIT_AGREEMENT)
            return EXIT_CANNOT_RUN;
    }
    return EXIT_AGREEMENT;
}

static enum exit_code choose_models(struct check_options *options)
{
    const char *other = options->file_count                 ? "--cases"
                        : options->stride                   ? "--stride or --exhaustive"
                        : options->graphs                   ? "--fuzz"
                        : options->has_ops                  ? "--ops"
                        : options->trial                    ? "--trial"
                        : options->max_elements             ? "--max-elements"
                        : options->outputs[FAILURES_OUTPUT] ? "--save-failures"
                                                            : NULL;
    if (other)
        return give_up("check: %s does not go with --onnx", other);
    options->mode = MODELS;
    options->given.seed = options->seed;
    options->demands_exact |= options->against || options->outputs[DIGEST_OUTPUT];
    return EXIT_AGREEMENT;
}

static enum exit_code choose_mode(struct check_options *options)
{
    if (options->against && options->outputs[DIGEST_OUTPUT])
        return give_up("check: --against does not go with --save-digest");
    if (options->model_count > 0)
        return choose_models(options);
    if (options->rtol || options->atol || options->given.input_count || options->given.dim_count)
        return give_up("check: --rtol, --atol, --input and --dim need --onnx");
    const char *const chosen_by[] = {[CASES] = options->file_count ? "--cases" : NULL,
                                     [SWEEP] = options->stride ? "--stride or --exhaustive" : NULL,
                                     [FUZZ] = options->graphs ? "--fuzz" : NULL,
                                     [DIGEST] = options->against                  ? "--against"
                                                : options->outputs[DIGEST_OUTPUT] ? "--save-digest"
                                                                                  : NULL};
    for (enum mode mode = CASES; mode <= DIGEST; mode++) {
        if (chosen_by[mode] && options->mode != SAMPLES)
            return give_up("check: %s does not go with %s", chosen_by[options->mode],
                           chosen_by[mode]);
        if (chosen_by[mode])
            options->mode = mode;
    }
    if (options->mode == DIGEST && (options->seed || options->trial || options->max_elements))
        return give_up("check: a digest's inputs are fixed, so %s does not go with --seed, --trial "
                       "or --max-elements",
                       chosen_by[DIGEST]);
    options->demands_exact |= options->mode == DIGEST;

    for (int i = 0; i < op_count(); i++) {
        bool applies = options->mode != SWEEP || op_is_pointwise(op_at(i));
        if (options->ops[i] && !applies)
            return give_up("check: %s is not a function of one number, so it has no sweep",
                           op_at(i)->name);
        options->ops[i] |= applies && !options->has_ops;
    }
    return EXIT_AGREEMENT;
}

enum exit_code check_options_read(int argc, char **argv, struct check_options *options)
{
    *options = (struct check_options){.files = must_resize(NULL, (size_t)argc, sizeof(char *)),
                                      .models = must_resize(NULL, (size_t)argc, sizeof(char *)),
                                      .tolerance = {.relative = 1e-3, .absolute = 1e-7}};
    bool is_exhaustive = false;
    const struct option_rule rules[] = {
        {"--backends", .list = read_backends},
        {"--ops", .list = read_ops},
        {"--cases", .list = read_file},
        {"--onnx", .list = read_model},
        {"--input", .list = read_input},
        {"--dim", .list = read_dim},
        {"--rtol", .list = read_rtol},
        {"--atol", .list = read_atol},
        {"--against", .path = &options->against},
        {"--json", .path = &options->outputs[JSON_OUTPUT]},
        {"--junit", .path = &options->outputs[JUNIT_OUTPUT]},
        {"--save-digest", .path = &options->outputs[DIGEST_OUTPUT]},
        {"--save-failures", .path = &options->outputs[FAILURES_OUTPUT]},
        {"--fuzz", .number = &options->graphs, 1, UINT32_MAX},
        {"--max-elements", .number = &options->max_elements, 1, UINT64_MAX},
        {"--seed", .number = &options->seed, 0, UINT64_MAX},
        {"--stride", .number = &options->stride, 1, UINT32_MAX},
        {"--trial", .number = &options->trial, 1, UINT32_MAX},
        {"--exact", .flag = &options->demands_exact},
        {"--exhaustive", .flag = &is_exhaustive}};
    struct option table[COUNT(rules) + 1] = {{0}};
    for (size_t i = 0; i < COUNT(rules); i++)
        table[i] = (struct option){rules[i].name + strlen("--"),
                                   rules[i].flag ? no_argument : required_argument, NULL,
                                   FIRST_OPTION + (int)i};
    if (read_arguments(argc, argv, rules, table, options) != EXIT_AGREEMENT)
        return EXIT_CANNOT_RUN;
    if (is_exhaustive && options->stride)
        return give_up("check: --exhaustive does not go with --stride");
    options->stride += is_exhaustive;
    return choose_mode(options);
}

void check_options_free(struct check_options *options)
{
    free(options->files);
    free(options->models);
    input_options_free(&options->given);
}

/* The library has refused any value but 0 and 1, with or without spaces. */
static bool allows_inexact(void)
{
    const char *setting = getenv("EQUIGRAD_ALLOW_INEXACT");
    return setting && strchr(setting, '1');
}

bool fails_by_flaw(const struct check_options *options, const struct runner *runner)
{
    if (options->mode == DIGEST)
        return runner->flaw;
    return is_flawed_float32(runner) && (options->demands_exact || !allows_inexact());
}
