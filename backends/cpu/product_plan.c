/* Planning a matrix product. No choice made here changes a bit. */
#include "product_plan.h"

/* An array of up to this size is near enough that prefetching it costs more than it saves. */
enum { NEARBY_ELEMENTS = 1 << 17 };

/* With up to this many rows, packing b cannot pay. */
enum { FEW_ROWS = 12 };

/* With up to this many rows, b's way from memory counts. Its blocks are then slices that stay in
 * the first-level cache, and each is prefetched during the one before. */
enum { SLICED_ROWS = 320, SLICE_TERMS = PRODUCT_BLOCK / 2, LEAST_SLICE_COLUMNS = 32 };

/* With more rows than this, packing b costs too little to be worth keeping. */
enum { MANY_ROWS = 256 };

/* In multiply-adds: what pays for a thread, and for several pieces each in case one is held up. */
enum { THREAD_WORK = 1 << 18, BALANCED_WORK = 1 << 27 };

/* Vectors run along the result's rows, unless those would leave half of the lanes idle. */
static void orient(struct plan *plan, const struct product_layout *layout)
{
    plan->layout = *layout;
    plan->method.is_flipped = !plan->is_stored && 2 * layout->columns <= plan->kernels->lanes &&
                              layout->rows >= panel_columns(plan);
    if (plan->method.is_flipped)
        plan->layout = (struct product_layout){layout->count,     layout->columns, layout->rows,
                                               layout->depth,     layout->b,       layout->a,
                                               layout->group_size};
}

static bool is_compact(const struct product_layout *layout)
{
    enum { COMPACT = 4096 };
    return least(layout->depth, PRODUCT_BLOCK) * layout->b.along <= COMPACT;
}

static enum source source_of_unpacked(const struct product_layout *layout)
{
    if (layout->b.across != 1)
        return layout->rows == 1 && layout->a.along == 1 ? B_TRANSPOSED_IN_REGISTERS
                                                         : B_PACKED_BY_BLOCK;
    return is_compact(layout) || layout->rows <= FEW_ROWS ? B_IN_PLACE : B_PACKED_BY_BLOCK;
}

/* Memory is fast only if read in long runs, so a large b that is read in place goes a few of its
 * rows at a time. */
static bool goes_in_long_runs(const struct plan *plan)
{
    enum { NARROW = 64 };
    const struct product_layout *layout = &plan->layout;
    return plan->method.source == B_IN_PLACE && !is_compact(layout) && layout->b.along > NARROW &&
           layout->depth * layout->b.along >= BLOCK_ELEMENTS;
}

static bool goes_in_slices(const struct plan *plan)
{
    return plan->method.source == B_PACKED_BY_BLOCK && !plan->method.packs_a &&
           plan->piece[ROWS] <= SLICED_ROWS && plan->layout.depth > PRODUCT_BLOCK / 4 &&
           plan->layout.depth * plan->layout.columns > BLOCK_ELEMENTS;
}

static void choose_blocks(struct plan *plan, int64_t depth)
{
    const struct product_layout *layout = &plan->layout;
    struct product_method *method = &plan->method;
    int64_t panel = panel_columns(plan), width;
    method->block_terms = PRODUCT_BLOCK;
    if (method->source == B_PACKED_WHOLE && layout->rows <= TILE_ROWS) {
        width = 8 * panel;
    } else if (goes_in_long_runs(plan)) {
        method->block_terms = layout->rows == 1 ? 8 : 16;
        width = layout->rows == 1 ? 4 * PAGE_ELEMENTS : PAGE_ELEMENTS;
    } else if (goes_in_slices(plan)) {
        method->block_terms = SLICE_TERMS;
        width = 2 * panel < LEAST_SLICE_COLUMNS ? LEAST_SLICE_COLUMNS : 2 * panel;
    } else {
        width = depth > PRODUCT_BLOCK / 2 ? BLOCK_ELEMENTS / PRODUCT_BLOCK
                                          : (BLOCK_ELEMENTS / 2 / (int)depth) & -panel;
    }
    method->block_columns = least(width, method->packed_columns);
}

static enum prefetch choose_prefetch(const struct plan *plan)
{
    const struct product_layout *layout = &plan->layout;
    if (plan->method.is_flipped)
        return PREFETCH_NOTHING;
    if (plan->piece[ROWS] > SLICED_ROWS) {
        const int64_t nearby =
            (layout->columns < 2 * panel_columns(plan) ? 4 : 2) * (int64_t)NEARBY_ELEMENTS;
        return plan->piece[ROWS] * (layout->depth + layout->columns) > nearby ? PREFETCH_ROWS
                                                                              : PREFETCH_NOTHING;
    }
    const int64_t weights = layout->depth * layout->columns;
    const bool pays =
        plan->method.source == B_TRANSPOSED_IN_REGISTERS
            ? weights > 2 * (int64_t)NEARBY_ELEMENTS && layout->depth <= PAGE_ELEMENTS
            : weights > NEARBY_ELEMENTS && plan->method.source != B_IN_PLACE && layout->rows > 3;
    return pays ? PREFETCH_BLOCK : PREFETCH_NOTHING;
}

/* Each slice's columns read all of a. If that is larger than the result, and too large for the
 * cache, a piece goes through it in spans. */
static int64_t choose_span(const struct plan *plan)
{
    const int64_t rows = plan->piece[ROWS], depth = plan->layout.depth;
    if (rows * depth <= NEARBY_ELEMENTS || rows <= FEW_ROWS || depth < plan->piece[COLUMNS] ||
        plan->method.is_flipped || !goes_in_slices(plan))
        return depth;
    return round_up(divide_up(depth, divide_up(rows * depth, NEARBY_ELEMENTS)), PRODUCT_BLOCK);
}

/* A b that is read in place has a second block for what is left of a vector. */
static bool is_one_block(const struct plan *plan)
{
    const struct product_method *method = &plan->method;
    const int64_t columns = plan->layout.columns, lanes = plan->kernels->lanes;
    return plan->layout.depth <= method->block_terms && columns <= method->block_columns &&
           !method->packs_a && !method->is_flipped && method->prefetch == PREFETCH_NOTHING &&
           method->source != B_TRANSPOSED_IN_REGISTERS &&
           (method->source != B_IN_PLACE || columns < lanes || (columns & (lanes - 1)) == 0);
}

void plan_method(struct plan *plan, bool is_packed)
{
    const struct product_layout *layout = &plan->layout;
    struct product_method *method = &plan->method;
    int64_t panel = panel_columns(plan), depth = least(layout->depth, PRODUCT_BLOCK);
    method->source = is_packed         ? B_PACKED_WHOLE
                     : plan->is_stored ? B_PACKED_BY_BLOCK
                                       : source_of_unpacked(layout);
    method->packs_a = !method->is_flipped && layout->a.along > INT64_C(2) * LINE_ELEMENTS &&
                      layout->rows > TILE_ROWS && layout->columns > panel && depth > 8 &&
                      !goes_in_long_runs(plan);
    method->packed_columns = round_up(layout->columns, panel);
    choose_blocks(plan, depth);
    method->prefetch = choose_prefetch(plan);
    method->may_lift = method->source == B_PACKED_BY_BLOCK && layout->a.along == 1 &&
                       layout->rows > FEW_ROWS && method->block_columns >= 2 * panel;
    method->is_one_block = is_one_block(plan);
    plan->span = choose_span(plan);

    const int64_t width = method->block_columns;
    int64_t packed_width = is_packed ? 0 : method->source == B_PACKED_BY_BLOCK ? width : panel;
    int64_t a_block_rows =
        method->packs_a ? least(divide_up(plan->piece[ROWS], TILE_ROWS) * TILE_ROWS, A_BLOCK_ROWS)
                        : 0;
    method->a_block_offset = packed_width * least(depth, method->block_terms);
    method->chains_offset = method->a_block_offset + a_block_rows * band_stride(depth);
    method->flipped_offset =
        method->chains_offset + (method->block_terms < depth ? plan->piece[ROWS] * width : 0);
    plan->scratch_each = round_up(
        method->flipped_offset + (method->is_flipped ? layout->rows * width : 1), LINE_ELEMENTS);
}

/* Reading b counts as a few rows' work, and writing the result as a few terms'. */
static double estimate_work(const struct product_layout *layout)
{
    return (double)layout->count * (double)(layout->rows + 3) * (double)(layout->columns + 3) *
           (double)(layout->depth + 8);
}

/* A cut between rows has b packed twice, and one between columns has a read twice. One in the depth
 * has each block's result stored, which costs less if the result is small. */
static int dimension_to_cut(const struct plan *plan, int64_t parts)
{
    enum { SMALL_RESULT = 1 << 15, SHORT_SIDE = 32 };
    const int64_t *piece = plan->piece;
    if (piece[MATRICES] >= 4 * parts || piece[MATRICES] % parts == 0)
        return MATRICES;
    int64_t weight_of_columns = plan->layout.a.along == 1 ? 2 : 1;
    int longer = weight_of_columns * piece[COLUMNS] >= piece[ROWS] ? COLUMNS : ROWS;
    bool is_short = piece[longer] < SHORT_SIDE * parts;
    if (result_size(&plan->layout) <= SMALL_RESULT &&
        piece[TERMS] > (is_short ? 1 : 8 * parts) * PRODUCT_BLOCK)
        return TERMS;
    return is_short && piece[MATRICES] > 1 ? MATRICES : longer;
}

/* A thread gets several pieces in case another is held up. With few rows, a cut between columns
 * costs next to nothing for as long as the pieces stay wide. */
static int count_pieces_each(const struct product_layout *layout, double work_each, int threads)
{
    enum { MOST = 4, MOST_WIDE = 16, WIDE = 384 };
    const int64_t wide = layout->rows > FEW_ROWS && layout->rows <= SLICED_ROWS
                             ? least(layout->columns / WIDE / threads, MOST_WIDE)
                             : 0;
    const double pieces = wide > 1 ? fmin(work_each * 8 / BALANCED_WORK, (double)wide)
                                   : fmin(work_each / BALANCED_WORK, MOST);
    return pieces < 1 ? 1 : (int)pieces;
}

static void cut_into_pieces(struct plan *plan, int threads)
{
    const struct product_layout *layout = &plan->layout;
    const int64_t whole[DIMENSIONS] = {layout->count, layout->depth, layout->rows, layout->columns};
    const int64_t grain[DIMENSIONS] = {1, PRODUCT_BLOCK, TILE_ROWS, panel_columns(plan)};
    memcpy(plan->piece, whole, sizeof whole);
    plan->pieces = plan->threads = 1;
    plan->partial_sums = 0;
    double work = estimate_work(layout);
    if (threads == 1 || work < 2 * THREAD_WORK)
        return;

    threads = work < (double)threads * THREAD_WORK ? (int)(work / THREAD_WORK) : threads;
    int wanted = threads * count_pieces_each(layout, work / threads, threads);
    for (int parts = 2; wanted > 1; wanted /= parts) {
        while (wanted % parts != 0)
            parts++;
        int cut = dimension_to_cut(plan, parts);
        plan->piece[cut] = divide_up(plan->piece[cut], parts * grain[cut]) * grain[cut];
    }
    for (int i = 0; i < DIMENSIONS; i++)
        plan->pieces *= plan->cuts[i] = divide_up(whole[i], plan->piece[i]);
    plan->threads = (int)least(threads, plan->pieces);
    if (plan->cuts[TERMS] > 1)
        plan->partial_sums = divide_up(layout->depth, PRODUCT_BLOCK) * result_size(layout);
}

static int64_t scratch_elements(const struct plan *plan)
{
    return plan->threads * plan->scratch_each + plan->partial_sums;
}

void plan_pieces(struct plan *plan, const struct product_resources *resources,
                 const struct command *command)
{
    plan->kernels = resources->kernels;
    plan->is_stored = command->kind == COMMAND_STORED_PRODUCT;
    if (plan->is_stored) {
        const struct stored_product_layout *stored = &command->stored;
        const int64_t length = stored->format.length;
        orient(plan, &(struct product_layout){1, stored->rows, stored->columns, stored->depth,
                                              .a = {1, stored->a_stride, 0, 0},
                                              .b = {stored->is_transposed ? 1 : length,
                                                    stored->is_transposed ? length : 1, 0, 0},
                                              .group_size = 1});
    } else {
        orient(plan, &command->product);
    }
    cut_into_pieces(plan, resources->threads);
}

static bool is_worth_keeping(const struct plan *plan)
{
    enum { SMALL = 256 };
    const struct product_layout *layout = &plan->layout;
    return !plan->is_stored && layout->b.next == 0 && layout->b.next_group == 0 &&
           layout->rows <= MANY_ROWS && 2 * layout->columns >= panel_columns(plan) &&
           layout->depth * layout->columns >= (layout->b.across == 1 ? 32 * SMALL : SMALL);
}

/* Only tiles that store whole sums in the result have an epilogue, and narrow ones are slow at it.
 */
static bool can_finish(const struct plan *plan)
{
    return !plan->method.is_flipped && !plan->partial_sums && plan->layout.rows > 1 &&
           plan->layout.columns >= panel_columns(plan);
}

struct product_needs plan_needs(const struct product_resources *resources,
                                const struct command *command)
{
    struct plan plan;
    plan_pieces(&plan, resources, command);
    plan_method(&plan, false);
    struct product_needs needs = {scratch_elements(&plan), .declines_epilogue = !can_finish(&plan)};
    if (is_worth_keeping(&plan)) {
        plan_method(&plan, true);
        needs.factor = !plan.method.is_flipped;
        needs.packed = plan.layout.depth * plan.method.packed_columns;
        needs.scratch_if_packed = scratch_elements(&plan);
    }
    return needs;
}
