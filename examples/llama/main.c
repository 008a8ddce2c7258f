/* Runs and tunes language models of the Llama architecture. docs/language-models.md is the manual.
 * This file finds the command, and reads the options that all commands have. */
#include "commands.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct command {
    const char *name, *operands, *summary;
    void (*run)(void);
} commands[] = {
    {"generate", "FOLDER PROMPT", "Continues a text.", generate},
    {"tokenize", "FOLDER FILE", "Prints a text's token ids, separated by commas.", tokenize},
    {"score", "FOLDER", "Computes the logits of each token of some sequences.", score},
    {"perplexity", "FOLDER FILE", "Measures how well the model predicts a text.", perplexity},
    {"compress", "FOLDER IN OUT", "Compresses any file, with the model's predictions.", compress},
    {"decompress", "FOLDER IN OUT", "Restores such a file, with its recorded settings.",
     decompress},
    {"quantize", "FOLDER OUT", "Saves a folder with the weights in another type.", quantize},
    {"finetune", "FOLDER TEXT", "Trains LoRA adapters, or all the weights, on a text.", finetune},
    {"bench", "FOLDER", "Measures the speed of a prompt and of generating.", bench},
    {0}};

static const char footer[] =
    "FOLDER is a Hugging Face model's folder, as downloaded.\n"
    "Exit status: 0, or 1 for a mismatch, or 2 for bad usage or a bad file.";

static struct {
    const struct command *command;
    int argc;
    char **argv, name[32];
} running;

char **read_given_arguments(struct options *options, const struct setting *settings)
{
    *options =
        (struct options){.weights = -1, .activations = -1, .cache = -1, .step = DEFAULT_STEP};
    static struct setting all[24];
    const struct setting shared[] = {
        {"weights", "the weights' type (default stored)", &options->weights,
         .choices = WEIGHT_CHOICES},
        {"activations", "int8 is faster, and needs q8 or q4 weights (default f32)",
         &options->activations, .choices = ACTIVATION_CHOICES},
        {"cache", "the type of the keys and values (default f32)", &options->cache,
         .choices = CACHE_CHOICES},
        {"step", "the most tokens to a pass, which changes no result", &options->step, .least = 1,
         .most = 1e18},
        {"random", "use seeded random weights, in the shapes of config.json",
         .flag = &options->is_random},
        {0}};
    size_t count = 0;
    for (; settings && settings[count].name; count++)
        all[count] = settings[count];
    memcpy(all + count, shared, sizeof shared);

    int operands = 1;
    for (const char *c = running.command->operands; *c; c++)
        operands += *c == ' ';
    const struct usage usage = {running.command->operands,
                                running.command->summary,
                                operands,
                                operands,
                                all,
                                footer,
                                BAD_INPUT};
    return read_command_line(running.argc, running.argv, &usage);
}

char **read_arguments(struct options *options, const struct setting *settings)
{
    char **operands = read_given_arguments(options, settings);
    options->weights += options->weights < 0;
    options->activations += options->activations < 0;
    options->cache += options->cache < 0;
    return operands;
}

void mismatch(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)fprintf(stderr, "%s: ", running.name);
    (void)vfprintf(stderr, format, arguments);
    (void)fputc('\n', stderr);
    va_end(arguments);
    exit(MISMATCH);
}

static void print_commands(FILE *file)
{
    (void)fprintf(file, "Usage: llama COMMAND [OPTION...] FOLDER ...\n\n");
    for (const struct command *command = commands; command->name; command++)
        (void)fprintf(file, "  %-10s %-14s %s\n", command->name, command->operands,
                      command->summary);
    (void)fprintf(file, "\n`llama COMMAND --help` lists the options. %s\n", footer);
}

int main(int argc, char **argv)
{
    const char *name = argc > 1 ? argv[1] : "";
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0) {
        print_commands(stdout);
        return 0;
    }
    const struct command *command = commands;
    while (command->name && strcmp(command->name, name) != 0)
        command++;
    if (!command->name) {
        if (argc > 1)
            (void)fprintf(stderr, "llama: there is no command \"%s\"\n", name);
        print_commands(stderr);
        return BAD_INPUT;
    }

    /* PoCL would compile each kernel a second time, to no gain. The library leaves the environment
     * to the program, which knows that no thread is reading it. */
    (void)setenv("POCL_WORK_GROUP_SPECIALIZATION", "0", 0);
    (void)snprintf(running.name, sizeof running.name, "llama %s", name);
    argv[1] = running.name;
    running.command = command;
    running.argc = argc - 1;
    running.argv = argv + 1;
    command->run();
    if (fflush(stdout) != 0 || ferror(stdout))
        fail("cannot write the output");
}
