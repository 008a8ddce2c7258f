/* The table of kernels, and the choice of which chains to compile.
 *
 * Dynamic graphs keep making new chains, and a compilation takes as long as a hundred thousand
 * launches. So a chain runs on its primitives' kernels until it has proved large or frequent, and
 * the threshold rises with the number of chains that have passed it. */
#include "kernel_table.h"

#include <stdlib.h>
#include <string.h>

/* Each launch that fusion would have spared earns the chain its elements, plus LAUNCH_CREDIT. */
enum { LAUNCH_CREDIT = 1 << 11, FIRST_THRESHOLD = 1 << 19 };

/* A primitive that shares a kernel earns as much with each run. */
enum { PRIMITIVE_THRESHOLD = 1 << 22 };

enum { CHAINS_PER_DOUBLING = 16, MOST_DOUBLINGS = 12, MOST_CHAINS = 1024 };

static uint32_t hash_key(const struct kernel_key *key)
{
    uint32_t hash = key->kind + 256U * key->chain.strided;
    for (int i = 0; i < key->chain.step_count; i++) {
        uint32_t step;
        _Static_assert(sizeof step == sizeof *key->chain.steps, "a step is one word");
        memcpy(&step, &key->chain.steps[i], sizeof step);
        hash = (hash ^ hash >> 15 ^ step) * 0x9e3779b1U;
    }
    return hash ^ hash >> 16;
}

/* The link that leads to the key's kernel, or the empty one at the end of its list. */
static struct kernel **find_link(struct kernel_table *table, const struct kernel_key *key)
{
    struct kernel **link = &table->buckets[hash_key(key) % KERNEL_BUCKETS];
    while (*link && memcmp(&(*link)->key, key, sizeof *key) != 0)
        link = &(*link)->next;
    return link;
}

struct kernel *kernel_find(struct kernel_table *table, const struct kernel_key *key)
{
    struct kernel **link = find_link(table, key);
    if (!*link && (*link = calloc(1, sizeof **link)))
        (*link)->key = *key;
    return *link;
}

/* Adds to a chain's credit, and returns whether it has reached the bar. */
static bool earns(struct kernel_table *table, const struct kernel_key *key, int64_t gain,
                  int64_t bar)
{
    uint32_t hash = hash_key(key);
    struct candidate *candidate = &table->candidates[hash % CANDIDATES];
    if (candidate->hash != hash)
        *candidate = (struct candidate){hash, 0};
    int64_t credit = candidate->credit + gain;
    candidate->credit = (uint32_t)(credit < bar ? credit : bar);
    return credit >= bar;
}

static int64_t credit_of(const struct map *map)
{
    const int spared = map->chain.step_count > 1 ? map->chain.step_count - 1 : 1;
    return spared * (map->layout.count + LAUNCH_CREDIT);
}

static int64_t threshold_of(const struct kernel_table *table)
{
    const int doublings = table->accepted_chains / CHAINS_PER_DOUBLING;
    return (int64_t)FIRST_THRESHOLD << (doublings < MOST_DOUBLINGS ? doublings : MOST_DOUBLINGS);
}

bool kernel_pays_at_once(const struct kernel_table *table, const struct map *map)
{
    return credit_of(map) >= threshold_of(table) && table->accepted_chains < MOST_CHAINS;
}

bool kernel_pays(struct kernel_table *table, const struct map *map)
{
    const struct kernel_key key = {COMMAND_MAP, .chain = map->chain};
    if (*find_link(table, &key))
        return true;
    if (!earns(table, &key, credit_of(map), threshold_of(table)) ||
        table->accepted_chains == MOST_CHAINS)
        return false;
    table->accepted_chains++;
    return true;
}

bool primitive_pays(struct kernel_table *table, const struct map *map)
{
    const struct kernel_key key = {COMMAND_MAP, .chain = map->chain};
    return *find_link(table, &key) ||
           earns(table, &key, map->layout.count + LAUNCH_CREDIT, PRIMITIVE_THRESHOLD);
}

struct kernel *kernel_list(struct kernel_table *table)
{
    for (int i = 1; i < KERNEL_BUCKETS; i++) {
        for (struct kernel *kernel; (kernel = table->buckets[i]);) {
            table->buckets[i] = kernel->next;
            kernel->next = table->buckets[0];
            table->buckets[0] = kernel;
        }
    }
    return table->buckets[0];
}

void kernel_table_free(struct kernel_table *table)
{
    for (struct kernel *kernel = kernel_list(table), *next; kernel; kernel = next) {
        next = kernel->next;
        free(kernel);
    }
}
