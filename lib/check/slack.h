/* A rule's constants are float32, so the rule is the derivative only up to their rounding. Where
 * its terms cancel, as they do near a zero of the derivative, that exceeds any relative tolerance.
 * The slack of a gradient is how far such rounding can move it. */
#ifndef EG_SLACK_H
#define EG_SLACK_H

#include "graph/graph.h"

struct slack {
    double **of_node; /* NULL if no rule has a rounded constant */
    size_t node_count;
};

/* Measures it for `nodes`, whose values `mirror` holds. `needed` lists their ancestors. */
eg_status slack_measure(struct slack *slack, eg_graph *source, const eg_graph *mirror,
                        const node_list *nodes, const node_list *needed, uint64_t *random);

static inline const double *slack_of(const struct slack *slack, node_id node)
{
    return slack->of_node ? slack->of_node[node] : NULL;
}

void slack_free(struct slack *slack);

#endif
