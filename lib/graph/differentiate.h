/* Reverse-mode differentiation, which builds ordinary nodes. */
#ifndef EG_DIFFERENTIATE_H
#define EG_DIFFERENTIATE_H

#include "graph/graph.h"

/* Checks that `loss` is live and holds one number. */
eg_status loss_check(eg_expr loss, const char *call);

/* Builds the gradient of `loss` for the parameters that it depends on. Those are then the
 * parameter nodes in `graph->walked`, each with its `gradient` set. */
eg_status differentiate_parameters(eg_expr loss);

#endif
