/* The oracle's CONVOLVE. */
#ifndef EG_REFERENCE_CONVOLUTION_H
#define EG_REFERENCE_CONVOLUTION_H

#include "device/command_table.h"

void reference_convolve(const struct command *command);

#endif
