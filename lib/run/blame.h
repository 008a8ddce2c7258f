/* Naming the node that a finding is about. */
#ifndef EG_RUN_BLAME_H
#define EG_RUN_BLAME_H

#include "device/finding.h"
#include "graph/graph.h"

/* Names the node in the report and before the message. Returns EG_CHECK_FAILED. */
eg_status blame(const eg_graph *graph, const struct node *node);

/* Adds the node's inputs at the finding's element to the report and after the message, if the op is
 * one whose elements line up with its inputs'. The arguments must have their values. */
void report_inputs(const eg_graph *graph, const struct node *node);

/* Names an input or a parameter in the report. Returns its name for a message. */
struct message report_variable(const eg_graph *graph, const struct node *leaf, size_t element);

/* Downloads a node's dense numbers or words. The caller frees `*values`, even on failure. */
eg_status node_to_doubles(const eg_graph *graph, const struct node *node, double **values);

#endif
