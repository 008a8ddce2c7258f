/* The calling thread's report, and saying which node is at fault. */
#ifndef EG_REPORT_H
#define EG_REPORT_H

#include "graph/graph.h"

#include <equigrad/check.h>

/* What eg_last_report returns. */
eg_report *last_report(void);

void report_reset(void);

/* Replaces the finding, and leaves the counts. `device` may be NULL. */
void report_finding(eg_finding finding, const eg_device *device, size_t element, double got,
                    double want);

/* Names the node in the report and before the message. Returns EG_CHECK_FAILED. */
eg_status blame(const eg_graph *graph, const struct node *node);

/* Adds the node's inputs at the finding's element to the report and after the message, where the op
 * has such. Its arguments have their values. */
void report_inputs(const eg_graph *graph, const struct node *node);

/* Names an input or a parameter in the report. Returns its name for a message. */
struct message report_variable(const eg_graph *graph, const struct node *leaf, size_t element);

/* The number of float32 values from one to the other; infinite if just one is NaN. */
double ulp_distance(double a, double b);

#endif
