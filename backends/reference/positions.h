/* The oracle's commands that work with positions. The oracle holds an index as a double. */
#ifndef EG_REFERENCE_POSITIONS_H
#define EG_REFERENCE_POSITIONS_H

#include "device/command.h"

void reference_move(const struct command *command);
void reference_stack(const struct command *command);
void reference_join(const struct command *command);
void reference_check(const struct command *command);
void reference_verdict(const struct command *command);
void reference_random(const struct command *command);

/* reference_merge and reference_locate take one line at a time. */
void reference_merge(const struct command *command, int64_t start);
double reference_locate(const double *marks, int64_t stride);

#endif
