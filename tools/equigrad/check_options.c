/* A value follows its option, or an equals sign. A list takes values up to the next option. */
#include "check_options.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* One of `list`, `path`, `number` and `flag` is set. */
struct option {
    const char *name;
    enum exit_code (*list)(char *value, struct check_options *options);
    const char **path;
    uint64_t *number, least, most;
    bool *flag;
};

const char *mode_name(enum mode mode)
{
    static const char *const names[] = {[SAMPLES] = "samples",
                                        [CASES] = "cases",
                                        [SWEEP] = "sweep",
                                        [FUZZ] = "fuzz",
                                        [DIGEST] = "digest"};
    return names[mode];
}

static enum exit_code read_backends(char *list, struct check_options *options)
{
    for (const char *spec; (spec = strsep(&list, ","));) {
        if (spec[strspn(spec, " ")] == '\0')
            continue;
        if (options->backend_count == MAX_SUBJECTS)
            return give_up("check: --backends takes at most %d", MAX_SUBJECTS);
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

static enum exit_code read_number(const struct option *option, const char *text)
{
    char *end;
    errno = 0;
    uint64_t number = strtoull(text, &end, 10);
    if (end == text || *end || errno || strchr(text, '-') || number < option->least ||
        number > option->most)
        return give_up("check: %s is \"%s\", but must be a whole number from %" PRIu64
                       " to %" PRIu64,
                       option->name, text, option->least, option->most);
    *option->number = number;
    return EXIT_AGREEMENT;
}

static enum exit_code read_value(const struct option *option, char *value,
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

/* Reads the option at `*next`, and passes it. */
static enum exit_code read_option(const struct option *table, char ***next, char **end,
                                  struct check_options *options)
{
    char *value = *(*next)++;
    const char *name = strsep(&value, "=");
    const struct option *option = table;
    while (option->name && strcmp(name, option->name) != 0)
        option++;
    if (!option->name)
        return give_up("check: unknown option \"%s\"; see equigrad --help", name);

    bool has_value = value != NULL;
    enum exit_code code = value ? read_value(option, value, options) : EXIT_AGREEMENT;
    for (; !code && *next < end && strncmp(**next, "--", 2) != 0; has_value = true)
        code = has_value && option->number ? give_up("check: %s takes one number", name)
                                           : read_value(option, *(*next)++, options);
    if (option->flag)
        *option->flag = true;
    else if (!has_value)
        code = give_up("check: %s needs a value", name);
    return code;
}

static enum exit_code choose_mode(struct check_options *options)
{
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
    if (options->against && options->outputs[DIGEST_OUTPUT])
        return give_up("check: --against does not go with --save-digest");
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

enum exit_code check_options_read(int count, char **arguments, struct check_options *options)
{
    *options = (struct check_options){.files = must_resize(NULL, (size_t)count, sizeof(char *))};
    bool is_exhaustive = false;
    const struct option table[] = {
        {"--backends", .list = read_backends},
        {"--ops", .list = read_ops},
        {"--cases", .list = read_file},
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
        {"--exhaustive", .flag = &is_exhaustive},
        {0}};
    for (char **next = arguments; next < arguments + count;)
        if (read_option(table, &next, arguments + count, options) != EXIT_AGREEMENT)
            return EXIT_CANNOT_RUN;
    if (is_exhaustive && options->stride)
        return give_up("check: --exhaustive does not go with --stride");
    options->stride += is_exhaustive;
    return choose_mode(options);
}
