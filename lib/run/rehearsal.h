/* A pass would compile its kernels one by one, as it came to them. So where some are likely to be
 * missing, it is first recorded on a copy of its graph, and the backend builds them together. */
#ifndef EG_RUN_REHEARSAL_H
#define EG_RUN_REHEARSAL_H

#include "graph/graph.h"

/* Takes a graph whose needed nodes have been found, and does not change it. A failure here costs
 * only time, so none is reported. */
void rehearse_if_cold(eg_graph *graph);

#endif
