/* Command lines and failures. An example that cannot go on says why, and exits. */
#ifndef EXAMPLES_PROGRAM_H
#define EXAMPLES_PROGRAM_H

#include "memory.h"

#include <equigrad/equigrad.h>

/* The values of an option that may be repeated. The program frees `items`. */
struct texts {
    const char **items;
    size_t count;
};

/* A command-line option. Exactly one pointer to a variable is set, and that holds the default. A
 * number must lie from `least` to `most`. */
struct setting {
    const char *name, *help;
    int64_t *integer;
    double *real;
    const char **path;
    bool *flag;
    struct texts *texts;
    const char *value;   /* what the help calls the value, if not N, X or FILE */
    const char *choices; /* "red|green": the option is a word, and `integer` its place from 0 */
    double least, most;
    bool is_saved_to; /* a path at which a checkpoint is to be written */
    bool may_change;  /* between a run and its resumption */
};

struct usage {
    const char *operands, *summary;
    int least_operands, most_operands;
    const struct setting *settings; /* ends with an entry of zeros */
    const char *footer;             /* ends the help, if the program prints no hash */
    int failure_status;             /* with which `fail` exits, if not 1 */
};

/* Reads the options, and answers --help. Returns the operands, which end with NULL. */
char **read_command_line(int argc, char **argv, const struct usage *usage);

/* Word `place` of a setting's choices. */
eg_short_text choice_text(const char *choices, int64_t place);

/* Has checkpoints record the settings, so that a run with others cannot resume from them. */
void note_settings(eg_trainer *trainer);

void must(eg_status status);

/* Takes a recording's status. If the step cannot be replayed, as in a debug mode, says so. */
bool is_recorded(eg_status status);

double seconds_now(void);

/* Prints the hash of the weights, which is every example's last line. */
void print_hash(const eg_model *model);

#endif
