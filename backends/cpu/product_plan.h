/* How a matrix product is cut into pieces for the threads, and by what method each runs. */
#ifndef EG_CPU_PRODUCT_PLAN_H
#define EG_CPU_PRODUCT_PLAN_H

#include "product.h"

/* A packed block of b stays in half of a small second-level cache. */
enum { BLOCK_ELEMENTS = 1 << 16, PAGE_ELEMENTS = 1 << 10 };

enum { MATRICES, TERMS, ROWS, COLUMNS, DIMENSIONS };

struct plan {
    const struct product_kernels *kernels;
    struct product_layout layout; /* flipped, if the method says so */
    struct product_method method;
    bool is_stored; /* b is narrow, so it is widened as it is packed */

    int threads;
    int64_t piece[DIMENSIONS], cuts[DIMENSIONS], pieces;
    int64_t span; /* the terms that a piece goes through for all of its columns, before the next */

    /* The scratch has a part for each thread, and then each block's result if the depth is cut. */
    int64_t scratch_each, partial_sums;
};

static inline int64_t round_up(int64_t count, int64_t power_of_two)
{
    return (count + power_of_two - 1) & -power_of_two;
}

static inline int64_t panel_columns(const struct plan *plan)
{
    return (int64_t)PANEL_VECTORS * plan->kernels->lanes;
}

static inline int64_t result_size(const struct product_layout *layout)
{
    return layout->count * layout->rows * layout->columns;
}

/* Plans a PRODUCT or a STORED_PRODUCT: first its pieces, and then, once it is known whether b has a
 * packed form, its method. */
void plan_pieces(struct plan *plan, const struct product_resources *resources,
                 const struct command *command);
void plan_method(struct plan *plan, bool is_packed);

struct product_needs plan_needs(const struct product_resources *resources,
                                const struct command *command);

#endif
