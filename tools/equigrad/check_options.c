/* Each option takes values up to the next option, or after an equals sign. */
#include "check_options.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef enum exit_code value_reader(char *value, struct check_options *options);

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
            options->has_ops = options->ops[op - op_records] = true;
        } else if (*name) {
            (void)give_up("check: unknown op \"%s\"; the ops are:", name);
            for (int i = 0; i < OP_COUNT; i++)
                (void)fprintf(stderr, "%s%c", op_records[i].name, i + 1 < OP_COUNT ? ' ' : '\n');
            return EXIT_CANNOT_RUN;
        }
    }
    return options->has_ops ? EXIT_AGREEMENT : give_up("check: --ops names none");
}

/* NOLINTNEXTLINE(readability-non-const-parameter): a value_reader */
static enum exit_code read_file(char *path, struct check_options *options)
{
    options->files[options->file_count++] = path;
    return EXIT_AGREEMENT;
}

static enum exit_code read_stride(char *text, struct check_options *options)
{
    char *end;
    long long stride = strtoll(text, &end, 10);
    if (*end || stride < 1 || stride > UINT32_MAX)
        return give_up("check: --stride is \"%s\", but must be a number from 1 to 2^32 - 1", text);
    options->stride = (uint32_t)stride;
    return EXIT_AGREEMENT;
}

static enum exit_code read_max_elements(char *text, struct check_options *options)
{
    char *end;
    long long most = strtoll(text, &end, 10);
    if (*end || most < 1)
        return give_up("check: --max-elements is \"%s\", but must be a number from 1 up", text);
    options->max_elements = (size_t)most;
    return EXIT_AGREEMENT;
}

static bool read_flag(const char *option, struct check_options *options)
{
    if (strcmp(option, "--exhaustive") == 0)
        options->stride = 1;
    else if (strcmp(option, "--exact") == 0)
        options->demands_exact = true;
    else
        return false;
    return true;
}

static value_reader *find_reader(const char *option)
{
    static const struct {
        const char *name;
        value_reader *read;
    } readers[] = {{"--backends", read_backends},
                   {"--ops", read_ops},
                   {"--cases", read_file},
                   {"--max-elements", read_max_elements},
                   {"--stride", read_stride}};
    for (size_t i = 0; i < sizeof readers / sizeof *readers; i++)
        if (strcmp(option, readers[i].name) == 0)
            return readers[i].read;
    return NULL;
}

enum exit_code check_options_read(int count, char **arguments, struct check_options *options)
{
    *options = (struct check_options){.files = must_resize(NULL, (size_t)count, sizeof(char *))};
    for (int next = 0; next < count;) {
        if (read_flag(arguments[next], options)) {
            next++;
            continue;
        }
        char *value = arguments[next++];
        const char *option = strsep(&value, "=");
        value_reader *read = find_reader(option);
        if (!read)
            return give_up("check: unknown option \"%s\"; see equigrad --help", option);
        bool has_value = value != NULL;
        enum exit_code code = value ? read(value, options) : EXIT_AGREEMENT;
        for (; code == EXIT_AGREEMENT && next < count && strncmp(arguments[next], "--", 2) != 0;
             has_value = true)
            code = read(arguments[next++], options);
        if (code != EXIT_AGREEMENT)
            return code;
        if (!has_value)
            return give_up("check: %s needs a value", option);
    }
    for (int i = 0; i < OP_COUNT; i++)
        if (options->stride > 0 && options->ops[i] && !op_is_pointwise(&op_records[i]))
            return give_up("check: %s is not a function of one number, so it has no sweep",
                           op_records[i].name);
    if (options->file_count > 0 && options->stride > 0)
        return give_up("check: --cases does not go with --stride or --exhaustive");
    return EXIT_AGREEMENT;
}
