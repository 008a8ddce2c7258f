/* Cutting a BYTE_PRODUCT into pieces for the threads. */
#include "byte_product.h"

#include "product.h"
#include "threads.h"

struct byte_call {
    const struct byte_kernels *kernels;
    const struct command *command;
    int64_t height, bands, panels; /* a band is `height` rows of a matrix */
};

/* A task is one panel of one band. The neighbours within a band make one piece. */
static void run_tasks(void *context, int64_t begin, int64_t end)
{
    const struct byte_call *call = context;
    const struct byte_product_layout *layout = &call->command->bytes;
    while (begin < end) {
        const int64_t band = begin / call->panels, panel = begin % call->panels;
        const int64_t panels = least(end - begin, call->panels - panel);
        const int64_t row = band % call->bands * call->height;
        const int64_t column = panel * call->kernels->panel;
        const struct byte_piece piece = {
            band / call->bands, row, least(call->height, layout->rows - row), column,
            least(panels * call->kernels->panel, layout->columns - column)};
        call->kernels->multiply(call->command, &piece);
        begin += panels;
    }
}

/* Each band packs the weights again, so threads get rows of their own only if those are many. Then
 * a thread mostly reads what it wrote itself, in the commands before and after. */
static int64_t count_bands(const struct byte_product_layout *layout, int64_t threads)
{
    enum { MANY_ROWS = 64 };
    const int64_t bands = divide_up(layout->rows, BYTE_PIECE_ROWS);
    const int64_t shared = divide_up(bands, threads) * threads;
    return layout->count == 1 && layout->rows >= shared * MANY_ROWS ? shared : bands;
}

void byte_product_run(const struct byte_kernels *kernels, int threads, struct thread_pool *pool,
                      const struct command *command)
{
    enum { PACKING_ROWS = 8, THREAD_TERMS = 1 << 20, WAKING_TERMS = 1 << 23 };
    enum { BALANCED_TERMS = 1 << 27, MOST_PIECES = 8 };
    const struct byte_product_layout *layout = &command->bytes;
    const double terms = (double)(layout->count * layout->columns) *
                         (double)(layout->rows + PACKING_ROWS) * (double)layout->depth;
    const int64_t workers = (int64_t)fmax(1, fmin(threads, terms / THREAD_TERMS));
    const int64_t height = divide_up(layout->rows, count_bands(layout, workers));
    struct byte_call call = {kernels, command, height, divide_up(layout->rows, height),
                             divide_up(layout->columns, kernels->panel)};
    const int64_t tasks = layout->count * call.bands * call.panels;
    if (workers == 1) {
        run_tasks(&call, 0, tasks);
        return;
    }
    const int64_t each = (int64_t)fmin(1 + terms / (double)workers / BALANCED_TERMS, MOST_PIECES);
    thread_pool_run(pool, &(struct job){run_tasks, &call, tasks, divide_up(tasks, workers * each),
                                        .is_short = terms < WAKING_TERMS});
}
