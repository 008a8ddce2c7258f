/* A device's kernels, and which chains deserve one. The caller holds the device's mutex. */
#ifndef EG_GPU_KERNEL_TABLE_H
#define EG_GPU_KERNEL_TABLE_H

#include "launch.h"

struct kernel {
    struct kernel_key key;
    struct kernel *next;

    /* The backend's handles. */
    void *function; /* NULL until it is built */
    void *module;
    int group_size;
    bool is_building;
};

enum { KERNEL_BUCKETS = 256, CANDIDATES = 4096 };

struct kernel_table {
    struct kernel *buckets[KERNEL_BUCKETS];
    int accepted_chains;

    /* Chains that have run unfused. A newcomer displaces the one in its place. */
    struct candidate {
        uint32_t hash;
        uint32_t credit;
    } candidates[CANDIDATES];
};

/* Returns the key's kernel, adding an unbuilt one if there is none. NULL if memory ran out. */
struct kernel *kernel_find(struct kernel_table *table, const struct kernel_key *key);

/* Whether to run the map as one kernel. If not, notes what that would have saved. */
bool kernel_pays(struct kernel_table *table, const struct map *map);

/* Whether one run of the map is enough for that. */
bool kernel_pays_at_once(const struct kernel_table *table, const struct map *map);

/* The same for a map of one step, which would otherwise run as any_op.h describes. */
bool primitive_pays(struct kernel_table *table, const struct map *map);

/* Returns all the kernels as one list. After this the table can only be freed. */
struct kernel *kernel_list(struct kernel_table *table);

void kernel_table_free(struct kernel_table *table);

#endif
