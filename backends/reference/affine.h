/* The oracle's commands for affine quantisation. */
#ifndef EG_REFERENCE_AFFINE_H
#define EG_REFERENCE_AFFINE_H

#include "device/command_table.h"

void reference_quantize(const struct command *command);
void reference_byte_product(const struct command *command);

#endif
