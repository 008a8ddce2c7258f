/* The oracle's pooling and resampling. */
#ifndef EG_REFERENCE_SPATIAL_H
#define EG_REFERENCE_SPATIAL_H

#include "device/command.h"

void reference_pool(const struct command *command);
void reference_resample(const struct command *command);

#endif
