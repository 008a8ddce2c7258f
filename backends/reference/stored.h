/* The commands on stored rows. */
#ifndef EG_REFERENCE_STORED_H
#define EG_REFERENCE_STORED_H

#include "operands.h"

void reference_narrow(const struct command *command);
void reference_widen(const struct command *command);
void reference_round(const struct command *command);
void reference_stored_product(const struct command *command);
void reference_integer_product(const struct command *command);

#endif
