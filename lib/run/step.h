/* A step of a pass: planning a group of nodes, running its commands, and releasing what it read. */
#ifndef EG_RUN_STEP_H
#define EG_RUN_STEP_H

#include "plan/join.h"
#include "plan/map_command.h"

/* Runs a group whose inputs have their values. An error names the node that failed. */
eg_status run_step(eg_graph *graph, const struct group *group);

/* Replaces a node's value by a dense copy, which all its later users read. */
eg_status make_dense(eg_graph *graph, node_id id);

/* Runs the window's head, which may be joined and whose operands exist, and what joins it. Takes
 * the nodes that have run out of the window. */
eg_status run_joined(struct window *window);

#endif
