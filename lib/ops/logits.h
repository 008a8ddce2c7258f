/* Finding the arguments of the sigmoids that some probabilities come from. */
#ifndef EG_OPS_LOGITS_H
#define EG_OPS_LOGITS_H

#include "ops/gradient_helpers.h"

/* Whether some of p, which is live, is a sigmoid's result that has only been moved, selected or
 * taken from 1. */
bool has_logits(eg_expr p);

/* Returns those sigmoids' arguments, in p's shape. Any other element is 0, and sets
 * `*is_partial`. */
eg_expr logits_of(eg_expr p, bool *is_partial);

/* Adds to the list the nodes whose arguments that would read, from p down to the sigmoids. */
eg_status list_path_to_logits(eg_expr p, node_list *path);

#endif
