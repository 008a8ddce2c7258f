/* The oracle's commands that normalise or turn rows. */
#ifndef EG_REFERENCE_ROWS_H
#define EG_REFERENCE_ROWS_H

#include "device/command.h"

void reference_rms_norm(const struct command *command);
void reference_rotary(const struct command *command);

#endif
