/* Comparing two devices on one graph. */
#ifndef EG_CHECK_DEVICES_H
#define EG_CHECK_DEVICES_H

#include "graph/graph.h"

/* Computes `roots` on both, which hold float32, and reports where `other` first departs. */
eg_status compare_devices(eg_graph *graph, const node_list *roots, eg_device *baseline,
                          eg_device *other, bool demands_exact);

#endif
