/* The oracle's UNFOLD and FOLD. */
#ifndef EG_REFERENCE_WINDOWS_H
#define EG_REFERENCE_WINDOWS_H

#include "device/command.h"

void reference_windows(const struct command *command);

#endif
