/* Automatic batching: running a pass's nodes through a few large stand-ins. */
#ifndef EG_BATCH_H
#define EG_BATCH_H

#include "graph/graph.h"

eg_status default_autobatch(eg_autobatch *mode);

/* Spares small passes, and chains of elementwise ops, even the planning. */
static inline bool may_batch(const eg_graph *graph)
{
    enum { FEWEST_NODES = 32, FEWEST_JOINTS = 8 };
    return !graph->watches_nan &&
           (graph->autobatch == EG_AUTOBATCH_ALWAYS ||
            (graph->autobatch == EG_AUTOBATCH_ON && graph->walked.count >= FEWEST_NODES &&
             graph->joints >= FEWEST_JOINTS));
}

/* Runs a pass over the graph's requests. */
typedef eg_status pass_runner(eg_graph *graph);

/* For a pass whose nodes have been found and counted. If batching pays, leaves them as computing
 * them would, and sets `*is_done`. */
eg_status run_batched(eg_graph *graph, pass_runner *run, bool *is_done);

void batcher_free(struct batcher *batcher);

#endif
