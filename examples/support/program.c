/* Command lines and failures. */
#include "program.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

enum { MAX_SETTINGS = 24, HELP = 'h', HELP_COLUMN = 19, FIRST_SETTING = 256, BAD_USAGE = 2 };

static const char *program = "example";
static const struct setting *all_settings;
static int failure_status = EXIT_FAILURE;

void fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)fprintf(stderr, "%s: ", program);
    (void)vfprintf(stderr, format, arguments);
    (void)fputc('\n', stderr);
    va_end(arguments);
    exit(failure_status);
}

void must(eg_status status)
{
    if (status != EG_OK)
        fail("%s", eg_last_error());
}

bool is_recorded(eg_status status)
{
    if (status == EG_UNAVAILABLE)
        (void)fprintf(stderr, "each step will be built anew: %s\n", eg_last_error());
    else
        must(status);
    return status == EG_OK;
}

double seconds_now(void)
{
    struct timespec time;
    (void)clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

void print_hash(const eg_model *model)
{
    uint64_t hash;
    must(eg_model_hash(model, &hash));
    printf("weights: %016" PRIx64 "\n", hash);
    if (fflush(stdout) != 0 || ferror(stdout))
        fail("cannot write the output");
}

eg_short_text choice_text(const char *choices, int64_t place)
{
    for (; place > 0 && *choices; choices++)
        place -= *choices == '|';
    eg_short_text word;
    (void)snprintf(word.chars, sizeof word.chars, "%.*s", (int)strcspn(choices, "|"), choices);
    return word;
}

static _Noreturn void print_help(const struct usage *usage)
{
    printf("Usage: %s [OPTION...]%s%s\n\n%s\n\n", program, *usage->operands ? " " : "",
           usage->operands, usage->summary);
    for (const struct setting *setting = usage->settings; setting->name; setting++) {
        const char *value = setting->value     ? setting->value
                            : setting->choices ? setting->choices
                            : setting->integer ? "N"
                            : setting->real    ? "X"
                            : setting->path    ? "FILE"
                                               : "";
        const int width = printf("  --%s %s", setting->name, value);
        const bool fits = width < HELP_COLUMN;
        printf("%s%*s%s", fits ? "" : "\n", HELP_COLUMN - (fits ? width : 0), "", setting->help);
        const double given = setting->integer ? (double)*setting->integer
                             : setting->real  ? *setting->real
                                              : -1;
        if (setting->choices && given >= 0)
            printf(" (default %s)", choice_text(setting->choices, (int64_t)given).chars);
        else if (given >= setting->least)
            printf(" (default %g)", given);
        printf("\n");
    }
    printf("  --help           show this text\n\nEQUIGRAD_BACKEND chooses the device. %s\n",
           usage->footer
               ? usage->footer
               : "The last line is a hash of the weights, which is the same\non every backend.");
    exit(EXIT_SUCCESS);
}

static _Noreturn void point_to_help(void)
{
    (void)fprintf(stderr, "Try '%s --help'.\n", program);
    exit(BAD_USAGE);
}

static void read_number(const struct setting *setting, const char *text)
{
    char *end;
    errno = 0;
    const double value = setting->integer ? (double)(*setting->integer = strtoll(text, &end, 10))
                                          : (*setting->real = strtod(text, &end));
    if (end > text && !*end && !errno && value >= setting->least && value <= setting->most)
        return;
    (void)fprintf(stderr, "%s: --%s is \"%s\", but must be a %snumber from %.15g to %.15g\n",
                  program, setting->name, text, setting->integer ? "whole " : "", setting->least,
                  setting->most);
    point_to_help();
}

static void read_choice(const struct setting *setting, const char *text)
{
    for (int64_t place = 0; choice_text(setting->choices, place).chars[0]; place++) {
        *setting->integer = place;
        if (strcmp(choice_text(setting->choices, place).chars, text) == 0)
            return;
    }
    (void)fprintf(stderr, "%s: --%s is \"%s\", but must be one of %s\n", program, setting->name,
                  text, setting->choices);
    point_to_help();
}

static void add_text(struct texts *texts, const char *text)
{
    texts->items = grow(texts->items, texts->count, sizeof *texts->items);
    texts->items[texts->count++] = text;
}

static bool is_checkpoint(const char *path)
{
    eg_file *file;
    bool has_trainer = false;
    if (eg_file_open(path, &file) == EG_OK)
        for (size_t i = 0; !has_trainer && eg_file_note_at(file, i); i++)
            has_trainer = strcmp(eg_file_note_at(file, i)->key, "equigrad.trainer.method") == 0;
    eg_file_close(file);
    return has_trainer;
}

/* In `--save train.txt dev.txt`, the checkpoint's own name was forgotten. */
static void check_saving(const struct setting *setting, const char *path)
{
    struct stat old;
    const bool has_contents = stat(path, &old) == 0 && S_ISREG(old.st_mode) && old.st_size > 0;
    if (strcmp(path, "-") == 0)
        (void)fprintf(stderr, "%s: --%s needs a file, and cannot use the standard output\n",
                      program, setting->name);
    else if (has_contents && !is_checkpoint(path))
        (void)fprintf(stderr, "%s: --%s would replace %s, which is not a checkpoint\n", program,
                      setting->name, path);
    else
        return;
    point_to_help();
}

char **read_command_line(int argc, char **argv, const struct usage *usage)
{
    program = argv[0] = basename(argv[0]);
    all_settings = usage->settings;
    failure_status = usage->failure_status ? usage->failure_status : EXIT_FAILURE;
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    struct option options[MAX_SETTINGS + 2] = {{"help", no_argument, NULL, HELP}};
    for (int i = 0; i < MAX_SETTINGS && usage->settings[i].name; i++)
        options[i + 1] = (struct option){usage->settings[i].name,
                                         usage->settings[i].flag ? no_argument : required_argument,
                                         NULL, FIRST_SETTING + i};

    /* The help shows the defaults, so it comes before any is changed. */
    for (int found; (found = getopt_long(argc, argv, "h", options, NULL)) != -1;)
        if (found < FIRST_SETTING)
            found == HELP ? print_help(usage) : point_to_help();
    optind = 0;
    for (int found; (found = getopt_long(argc, argv, "", options, NULL)) >= FIRST_SETTING;) {
        const struct setting *setting = &usage->settings[found - FIRST_SETTING];
        if (setting->flag)
            *setting->flag = true;
        else if (setting->path)
            *setting->path = optarg;
        else if (setting->texts)
            add_text(setting->texts, optarg);
        else if (setting->choices)
            read_choice(setting, optarg);
        else
            read_number(setting, optarg);
        if (setting->is_saved_to)
            check_saving(setting, optarg);
    }

    if (argc - optind < usage->least_operands)
        (void)fprintf(stderr, "%s: expected %s\n", program, usage->operands);
    else if (argc - optind > usage->most_operands)
        (void)fprintf(stderr, "%s: unexpected argument \"%s\"\n", program,
                      argv[optind + usage->most_operands]);
    else
        return argv + optind;
    point_to_help();
}

void note_settings(eg_trainer *trainer)
{
    for (const struct setting *setting = all_settings; setting->name; setting++) {
        if (setting->path || setting->texts || setting->may_change)
            continue;
        char value[32];
        (void)snprintf(value, sizeof value, "%.15g",
                       setting->integer ? (double)*setting->integer
                       : setting->real  ? *setting->real
                                        : *setting->flag);
        must(eg_trainer_set_note(trainer, setting->name, value));
    }
}
