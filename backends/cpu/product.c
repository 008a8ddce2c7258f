/* Planning a matrix product, and sharing it among threads. No choice made here changes a bit. */
#include "product.h"

#include "stored_product.h"
#include "threads.h"

/* A packed block of b stays in half of a small second-level cache. */
enum { BLOCK_ELEMENTS = 1 << 16, PAGE_ELEMENTS = 1 << 10 };

/* An a of up to this size is near enough that prefetching it costs more than it saves. */
enum { NEARBY_ELEMENTS = 1 << 19 };

/* With up to this many rows, a is cheap to read again, so b's blocks can be narrow. */
enum { FEW_ROWS = 64 };

/* With more rows than this, packing b costs too little to be worth keeping. */
enum { MANY_ROWS = 256 };

/* In multiply-adds: what pays for a thread, and for several pieces each in case one is held up. */
enum { THREAD_WORK = 1 << 18, BALANCED_WORK = 1 << 27 };

enum { MATRICES, TERMS, ROWS, COLUMNS, DIMENSIONS };

struct plan {
    const struct product_kernels *kernels;
    struct product_layout layout; /* flipped, if the method says so */
    struct product_method method;
    bool is_stored; /* b is narrow, so it is widened as it is packed */

    int threads;
    int64_t piece[DIMENSIONS], cuts[DIMENSIONS], pieces;

    /* The scratch has a part for each thread, and then each block's result if the depth is cut. */
    int64_t scratch_each, partial_sums;
};

static int64_t round_up(int64_t count, int64_t power_of_two)
{
    return (count + power_of_two - 1) & -power_of_two;
}

static int64_t panel_columns(const struct plan *plan)
{
    return (int64_t)PANEL_VECTORS * plan->kernels->lanes;
}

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

static enum source source_of_unpacked(const struct product_layout *layout)
{
    enum { COMPACT = 4096, NARROW = 64, SLICED_ROWS = 12 };
    if (layout->b.across != 1)
        return layout->rows == 1 && layout->a.along == 1 ? B_TRANSPOSED_IN_REGISTERS
                                                         : B_PACKED_BY_BLOCK;
    if (least(layout->depth, PRODUCT_BLOCK) * layout->b.along <= COMPACT)
        return B_IN_PLACE;
    if (layout->rows > SLICED_ROWS)
        return B_PACKED_BY_BLOCK;
    bool is_narrow = layout->b.along <= NARROW;
    bool stays_in_cache = layout->depth * layout->b.along < BLOCK_ELEMENTS;
    return is_narrow || stays_in_cache ? B_IN_PLACE : B_IN_SLICES;
}

static int64_t choose_block_columns(const struct plan *plan, int64_t depth)
{
    const struct product_layout *layout = &plan->layout;
    int64_t panel = panel_columns(plan);
    if (plan->method.source == B_PACKED_WHOLE && layout->rows <= TILE_ROWS)
        return 8 * panel;
    if (plan->method.source == B_IN_SLICES)
        return layout->rows == 1 ? 4 * PAGE_ELEMENTS : PAGE_ELEMENTS;
    /* Such a block is in the first-level cache when the tiles come to it. */
    if (plan->method.source == B_PACKED_BY_BLOCK && layout->b.across != 1 &&
        layout->rows <= FEW_ROWS && !plan->method.packs_a && depth > PRODUCT_BLOCK / 4)
        return 2 * panel;
    return depth > PRODUCT_BLOCK / 2 ? BLOCK_ELEMENTS / PRODUCT_BLOCK
                                     : (BLOCK_ELEMENTS / 2 / (int)depth) & -panel;
}

static void choose_method(struct plan *plan, bool is_packed)
{
    const struct product_layout *layout = &plan->layout;
    struct product_method *method = &plan->method;
    int64_t panel = panel_columns(plan), depth = least(layout->depth, PRODUCT_BLOCK);
    method->source = is_packed         ? B_PACKED_WHOLE
                     : plan->is_stored ? B_PACKED_BY_BLOCK
                                       : source_of_unpacked(layout);
    method->packs_a = !method->is_flipped && method->source != B_IN_SLICES &&
                      layout->a.along > INT64_C(2) * LINE_ELEMENTS && layout->rows > TILE_ROWS &&
                      layout->columns > panel && depth > 8;
    method->prefetches_a =
        layout->rows > FEW_ROWS && layout->rows * layout->depth > NEARBY_ELEMENTS;
    method->packed_columns = round_up(layout->columns, panel);
    int64_t width = least(choose_block_columns(plan, depth), method->packed_columns);
    method->block_columns = width;

    int64_t packed_width = is_packed ? 0 : method->source == B_PACKED_BY_BLOCK ? width : panel;
    int64_t a_block_rows =
        method->packs_a ? least(divide_up(plan->piece[ROWS], TILE_ROWS) * TILE_ROWS, A_BLOCK_ROWS)
                        : 0;
    method->a_block_offset = packed_width * depth;
    method->chains_offset = method->a_block_offset + a_block_rows * band_stride(depth);
    method->flipped_offset =
        method->chains_offset + (method->source == B_IN_SLICES ? layout->rows * width : 0);
    plan->scratch_each = round_up(
        method->flipped_offset + (method->is_flipped ? layout->rows * width : 1), LINE_ELEMENTS);
}

/* Reading b counts as a few rows' work, and writing the result as a few terms'. */
static double estimate_work(const struct product_layout *layout)
{
    return (double)layout->count * (double)(layout->rows + 3) * (double)(layout->columns + 3) *
           (double)(layout->depth + 8);
}

static int64_t result_size(const struct product_layout *layout)
{
    return layout->count * layout->rows * layout->columns;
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
    int wanted = work < (double)threads * BALANCED_WORK ? threads : 4 * threads;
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

static void begin_plan(struct plan *plan, const struct product_resources *resources,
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

/* Whether a product's kernel takes whole columns, with no plan and no scratch. */
static bool runs_by_columns(const struct command *command)
{
    return command->kind == COMMAND_INTEGER_PRODUCT ||
           (command->kind == COMMAND_STORED_PRODUCT && command->stored.rows <= FEW_STORED_ROWS &&
            command->stored.columns >= STORED_COLUMNS);
}

struct column_call {
    column_kernel *kernel;
    const struct command *command;
};

static void call_column_kernel(void *context, int64_t begin, int64_t end)
{
    const struct column_call *call = context;
    call->kernel(call->command, begin, end);
}

/* Pieces are long, since a kernel prefetches only within its own. */
static void run_by_columns(const struct product_resources *resources, const struct command *command)
{
    enum { THREAD_WEIGHTS = 1 << 15, BALANCED_WEIGHTS = 1 << 22 };
    struct column_call call = {command->kind == COMMAND_INTEGER_PRODUCT
                                   ? resources->multiply_integers
                                   : resources->stored->multiply_few_rows,
                               command};
    const struct stored_product_layout *layout = &command->stored;
    /* Loading a weight takes as long as using it for several rows. */
    const int64_t work = layout->columns * layout->depth * (1 + layout->rows / 16);
    const int64_t threads = least(resources->threads, work / THREAD_WEIGHTS);
    if (threads < 2) {
        call.kernel(command, 0, layout->columns);
        return;
    }
    const int64_t pieces = threads * least(1 + work / threads / BALANCED_WEIGHTS, 8);
    thread_pool_run(resources->pool,
                    &(struct job){call_column_kernel, &call, layout->columns,
                                  round_up(divide_up(layout->columns, pieces), STORED_COLUMNS),
                                  .is_short = work < PARALLEL_WORK});
}

static bool is_worth_keeping(const struct plan *plan)
{
    enum { SMALL = 256 };
    const struct product_layout *layout = &plan->layout;
    return !plan->is_stored && layout->b.next == 0 && layout->b.next_group == 0 &&
           layout->rows <= MANY_ROWS && 2 * layout->columns >= panel_columns(plan) &&
           layout->depth * layout->columns >= (layout->b.across == 1 ? 32 * SMALL : SMALL);
}

struct product_needs product_needs(const struct product_resources *resources,
                                   const struct command *command)
{
    if (runs_by_columns(command))
        return (struct product_needs){0};
    struct plan plan;
    begin_plan(&plan, resources, command);
    choose_method(&plan, false);
    struct product_needs needs = {.scratch = scratch_elements(&plan)};
    if (is_worth_keeping(&plan)) {
        choose_method(&plan, true);
        needs.factor = !plan.method.is_flipped;
        needs.packed = plan.layout.depth * plan.method.packed_columns;
        needs.scratch_if_packed = scratch_elements(&plan);
    }
    return needs;
}

struct product_call {
    struct plan plan;
    struct factor a, b;
    struct stored_factor stored;
    const struct stored_kernels *stored_kernels;
    float *out, *scratch, *packed;
    _Atomic int64_t next_piece;
};

static void run_part(const struct product_call *call, const int64_t *begin, const int64_t *end,
                     int64_t first_term, int64_t end_term, float *out, float *scratch)
{
    const struct product_layout *layout = &call->plan.layout;
    const struct product_method *method = &call->plan.method;
    struct product_piece piece = {call->a,
                                  call->b,
                                  out,
                                  end[ROWS] - begin[ROWS],
                                  end_term - first_term,
                                  begin[COLUMNS],
                                  end[COLUMNS],
                                  method->is_flipped ? layout->rows : layout->columns,
                                  .stored = NULL};
    const float *a = piece.a.data + begin[ROWS] * piece.a.across + first_term * piece.a.along;
    out += begin[ROWS] * (method->is_flipped ? 1 : layout->columns);
    if (call->plan.is_stored) {
        piece.a.data = a;
        piece.out = out;
        piece.stored = &call->stored;
        piece.stored_kernels = call->stored_kernels;
        piece.first_term = first_term;
        call->plan.kernels->multiply(method, &piece, scratch);
        return;
    }
    const float *b = method->source == B_PACKED_WHOLE
                         ? call->packed + first_term * method->packed_columns
                         : piece.b.data + first_term * piece.b.along;
    if (layout->rows == 1 && layout->columns == 1 && layout->group_size == layout->count) {
        call->plan.kernels->multiply_pairs(
            moved((struct factor){a, layout->a.along, layout->a.next}, 0, begin[MATRICES]),
            moved((struct factor){b, layout->b.along, layout->b.next}, 0, begin[MATRICES]),
            piece.depth, end[MATRICES] - begin[MATRICES], out + begin[MATRICES]);
        return;
    }
    for (int64_t matrix = begin[MATRICES]; matrix < end[MATRICES]; matrix++) {
        piece.a.data = a + matrix_start(layout, &layout->a, matrix);
        piece.b.data = b + matrix_start(layout, &layout->b, matrix);
        piece.out = out + matrix * layout->rows * layout->columns;
        call->plan.kernels->multiply(method, &piece, scratch);
    }
}

static float *partial_sums(const struct product_call *call)
{
    return call->scratch + call->plan.threads * call->plan.scratch_each;
}

static void run_piece(const struct product_call *call, int64_t number, float *scratch)
{
    const struct plan *plan = &call->plan;
    const struct product_layout *layout = &plan->layout;
    int64_t begin[DIMENSIONS] = {0};
    int64_t end[DIMENSIONS] = {layout->count, layout->depth, layout->rows, layout->columns};
    for (int i = DIMENSIONS; plan->pieces > 1 && i-- > 0; number /= plan->cuts[i]) {
        begin[i] = number % plan->cuts[i] * plan->piece[i];
        end[i] = least(begin[i] + plan->piece[i], end[i]);
    }
    if (!plan->partial_sums) {
        run_part(call, begin, end, 0, layout->depth, call->out, scratch);
        return;
    }
    for (int64_t term = begin[TERMS]; term < end[TERMS]; term += PRODUCT_BLOCK)
        run_part(call, begin, end, term, least(term + PRODUCT_BLOCK, layout->depth),
                 partial_sums(call) + term / PRODUCT_BLOCK * result_size(layout), scratch);
}

/* Each worker number has its own scratch and first piece, so a thread tends to meet the same part
 * of a weight every time, in its own cache. */
static void run_workers(void *context, int64_t worker, int64_t end)
{
    struct product_call *call = context;
    for (; worker < end; worker++) {
        float *scratch = call->scratch + worker * call->plan.scratch_each;
        run_piece(call, worker, scratch);
        if (call->plan.pieces > call->plan.threads)
            for (int64_t number; (number = call->next_piece++) < call->plan.pieces;)
                run_piece(call, number, scratch);
    }
}

static void pack_panels(void *context, int64_t begin, int64_t end)
{
    const struct product_call *call = context;
    const struct plan *plan = &call->plan;
    int64_t column = begin * panel_columns(plan);
    int64_t columns = least(end * panel_columns(plan), plan->layout.columns) - column;
    for (int64_t term = 0; term < plan->layout.depth; term += PRODUCT_BLOCK) {
        int64_t depth = least(plan->layout.depth - term, PRODUCT_BLOCK);
        plan->kernels->pack(moved(call->b, term, column), depth, columns,
                            call->packed + term * plan->method.packed_columns + column * depth);
    }
}

static void add_blocks(void *context, int64_t begin, int64_t end)
{
    const struct product_call *call = context;
    const struct product_layout *layout = &call->plan.layout;
    call->plan.kernels->add_in_order(partial_sums(call) + begin,
                                     divide_up(layout->depth, PRODUCT_BLOCK), result_size(layout),
                                     end - begin, call->out + begin);
}

static void run_in_parallel(const struct product_resources *resources, struct product_call *call,
                            job_part *run, int64_t count)
{
    if (call->plan.threads == 1)
        run(call, 0, count);
    else
        thread_pool_run(
            resources->pool,
            &(struct job){run, call, count, .piece = divide_up(count, call->plan.threads)});
}

/* A weight that is too large for the cache still has its last columns there from the step before,
 * so such products run from either end in turn. */
static bool goes_backwards(const struct plan *plan)
{
    static _Thread_local bool went_backwards;
    const struct product_layout *layout = &plan->layout;
    if (plan->method.source != B_PACKED_WHOLE || layout->rows > TILE_ROWS ||
        layout->depth * layout->columns < BLOCK_ELEMENTS)
        return false;
    return went_backwards = !went_backwards;
}

void product_run(const struct product_resources *resources, const struct command *command)
{
    if (runs_by_columns(command)) {
        run_by_columns(resources, command);
        return;
    }
    struct product_call call;
    struct plan *plan = &call.plan;
    const struct product_layout *layout = &plan->layout;
    begin_plan(plan, resources, command);
    const struct product_aids aids =
        plan->is_stored ? (struct product_aids){.scratch = command->in[2].memory} : command->aids;
    choose_method(plan, aids.packed != NULL);
    plan->method.goes_backwards = goes_backwards(plan);
    bool is_flipped = plan->method.is_flipped;
    call.a = (struct factor){operand_address(command->in[is_flipped], sizeof(float)),
                             layout->a.along, layout->a.across};
    call.b = (struct factor){operand_address(command->in[!is_flipped], sizeof(float)),
                             layout->b.along, layout->b.across};
    if (plan->is_stored) {
        call.stored = stored_factor_of(command);
        call.stored_kernels = resources->stored;
    }
    call.out = command->out;
    call.scratch = aids.scratch;
    call.packed = aids.packed;
    atomic_init(&call.next_piece, plan->threads);

    if (aids.must_pack)
        run_in_parallel(resources, &call, pack_panels,
                        plan->method.packed_columns / panel_columns(plan));
    run_in_parallel(resources, &call, run_workers, plan->threads);
    if (plan->partial_sums >= BLOCK_ELEMENTS && result_size(layout) >= PAGE_ELEMENTS)
        run_in_parallel(resources, &call, add_blocks, result_size(layout));
    else if (plan->partial_sums)
        add_blocks(&call, 0, result_size(layout));
}
