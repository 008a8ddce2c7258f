/* The commands, and what their command lines share. */
#ifndef LLAMA_COMMANDS_H
#define LLAMA_COMMANDS_H

#include "model.h"
#include "progress.h"
#include "support/program.h"

enum { MISMATCH = 1, BAD_INPUT = 2 }; /* exit statuses */
enum { DEFAULT_STEP = 512 };

/* Reads the running command's line: the options that all commands have, into `options`, and its
 * own `settings`, which end with an entry of zeros. Returns the operands. */
char **read_arguments(struct options *options, const struct setting *settings);

/* The same, but an option for a type that is not given stays -1. */
char **read_given_arguments(struct options *options, const struct setting *settings);

/* As `fail`, with the exit status for a mismatch. */
_Noreturn __attribute__((format(printf, 1, 2))) void mismatch(const char *format, ...);

void generate(void);
void tokenize(void);
void score(void);
void perplexity(void);
void compress(void);
void decompress(void);
void quantize(void);
void finetune(void);
void bench(void);

#endif
