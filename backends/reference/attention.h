/* Attention and its gradients, by the textbook's formulas. */
#ifndef EG_REFERENCE_ATTENTION_H
#define EG_REFERENCE_ATTENTION_H

#include "operands.h"

void reference_attend(const struct command *command);
void reference_attend_gradients(const struct command *command);

#endif
