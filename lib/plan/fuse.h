/* Deciding which nodes of a pass run together, and when. */
#ifndef EG_PLAN_FUSE_H
#define EG_PLAN_FUSE_H

#include "plan/map_command.h"

enum { OPEN_GROUPS = 4 };

/* What a group reads from outside. Each use of a broadcast input counts as one. */
struct reads {
    int count, broadcast_count;
    int broadcast_slots;                      /* as device/map.h counts them */
    node_id nodes[MAP_INPUTS + MAX_OPERANDS]; /* the inputs that are not broadcast */
};

struct open_group {
    struct group group; /* closed if it has no members */
    struct reads reads;
    int64_t count;
    node_id newest;
};

/* The fuser's state. A waiting node's `group` field is its group's index plus one. */
struct fuser {
    eg_graph *graph;
    struct node *nodes;
    size_t largest_count; /* of a node that may wait; 0 if nothing is fused */
    struct open_group groups[OPEN_GROUPS];

    /* The groups that must run, in order, before the fuser is called again. Any node can be a group
     * of one. */
    int ready_count;
    struct group ready[OPEN_GROUPS + 1];
};

void fuser_begin(struct fuser *fuser, eg_graph *graph, bool fuses);

/* Takes the next node of the pass. This and the next two replace the groups that are ready. */
void fuser_add(struct fuser *fuser, node_id id);
void fuser_close_operands(struct fuser *fuser, node_id id); /* of a node that is not added */
void fuser_end(struct fuser *fuser);

#endif
