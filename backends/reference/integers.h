/* The oracle's COMMAND_INTEGER. */
#ifndef EG_REFERENCE_INTEGERS_H
#define EG_REFERENCE_INTEGERS_H

#include "device/command.h"

void reference_integer(const struct command *command);

#endif
