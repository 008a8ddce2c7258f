/* Running a matrix product by its plan, and sharing it among threads. */
#include "byte_product.h"
#include "product_plan.h"
#include "stored_product.h"
#include "threads.h"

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
                                   ? resources->integers->multiply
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

struct product_needs product_needs(const struct product_resources *resources,
                                   const struct command *command)
{
    if (runs_by_columns(command))
        return (struct product_needs){0};
    return plan_needs(resources, command);
}

struct product_call {
    struct plan plan;
    struct factor a, b;
    struct stored_factor stored;
    const struct stored_kernels *stored_kernels;
    struct finisher finisher;
    float *out, *scratch, *packed;
    _Atomic int64_t next_piece;
};

static void run_part(const struct product_call *call, const int64_t *begin, const int64_t *end,
                     int64_t first_term, int64_t end_term, float *out, float *scratch)
{
    const struct product_layout *layout = &call->plan.layout;
    const struct product_method *method = &call->plan.method;
    struct product_piece piece = {
        call->a,
        call->b,
        out,
        end[ROWS] - begin[ROWS],
        end_term - first_term,
        begin[COLUMNS],
        end[COLUMNS],
        method->is_flipped ? layout->rows : layout->columns,
        .adds = first_term > 0 && !call->plan.partial_sums,
        .finisher = call->finisher.count > 0 && end_term == layout->depth ? &call->finisher : NULL};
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
        for (int64_t term = 0; term < layout->depth; term += plan->span)
            run_part(call, begin, end, term, least(term + plan->span, layout->depth), call->out,
                     scratch);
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
    if (command->kind == COMMAND_BYTE_PRODUCT) {
        byte_product_run(resources->integers->bytes, resources->threads, resources->pool, command);
        return;
    }
    if (runs_by_columns(command)) {
        run_by_columns(resources, command);
        return;
    }
    struct product_call call;
    struct plan *plan = &call.plan;
    const struct product_layout *layout = &plan->layout;
    plan_pieces(plan, resources, command);
    const struct product_aids aids =
        plan->is_stored ? (struct product_aids){.scratch = command->in[2].memory} : command->aids;
    plan_method(plan, aids.packed != NULL);
    plan->method.goes_backwards = goes_backwards(plan);
    bool is_flipped = plan->method.is_flipped;
    call.a = (struct factor){operand_address(command->in[is_flipped], sizeof(float)),
                             layout->a.along, layout->a.across};
    call.b = (struct factor){operand_address(command->in[!is_flipped], sizeof(float)),
                             layout->b.along, layout->b.across};
    if (plan->is_stored) {
        call.stored = stored_factor_of(command);
        call.stored_kernels = resources->stored;
        call.finisher.count = 0;
    } else {
        call.finisher = finisher_of(command->epilogue, &command->in[2], command->out, layout->rows,
                                    layout->columns);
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
