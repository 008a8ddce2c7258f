/* The commands of a trainer's update in float64. */
#ifndef EG_REFERENCE_UPDATE_H
#define EG_REFERENCE_UPDATE_H

#include "device/command.h"

void reference_entry_sums(const struct command *command);
void reference_squares(const struct command *command);
void reference_norm(const struct command *command);
void reference_update(const struct command *command);

#endif
