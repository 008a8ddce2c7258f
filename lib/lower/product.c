/* Lowering products and sums of products. Where a product's loops do not merge into a command's, or
 * several products are to be one, each factor is first copied to a stage: dense matrices whose
 * depth is in the order of the terms. */
#include "lower/product.h"

#include "lower/join.h"
#include "lower/matvec.h"
#include "lower/product_command.h"
#include "lower/product_loops.h"
#include "lower/stored.h"

/* How a factor of a sum is laid out when it is copied. */
struct stage {
    bool is_stacked;     /* a matrix for each of the result's, rather than one for all */
    bool depth_is_inner; /* as in the first product, so that the copies are of long runs */
    int64_t breadth;     /* the factor's rows or columns */
};

struct sum {
    int64_t count, depth;
    struct stage stages[2];
};

static bool is_empty(const struct product *product)
{
    return shape_count(product->shapes[A]) == 0;
}

static int64_t size_of(const struct loop *loop)
{
    return loop->size ? loop->size : 1;
}

static int64_t depth_of(const struct loop *loops)
{
    int64_t depth = 1;
    for (int i = 0; i < LOOPS; i++)
        depth *= loops[i].strides[RESULT] ? 1 : size_of(&loops[i]);
    return depth;
}

int64_t product_depth(const struct product *product, const eg_shape *result)
{
    if (is_empty(product))
        return 0;
    struct loop loops[LOOPS];
    find_loops(product, result, loops);
    return depth_of(loops);
}

static struct sum describe_sum(const struct product_list *list, const eg_shape *result)
{
    struct sum sum = {.count = 1};
    for (int number = list->count; number-- > 0;) {
        const struct product product = list->product_at(list->context, number);
        if (is_empty(&product))
            continue;
        struct loop loops[LOOPS];
        find_loops(&product, result, loops);
        sum.depth += depth_of(loops);
        for (int factor = A; factor <= B; factor++) {
            struct stage *stage = &sum.stages[factor];
            stage->breadth = size_of(&loops[ROWS + factor]);
            stage->depth_is_inner = loops[DEPTH].strides[factor] == 1;
            for (int i = 0; i < ROWS; i++)
                stage->is_stacked |= loops[i].strides[RESULT] && loops[i].strides[factor];
        }
        sum.count = shape_count(result) / sum.stages[A].breadth / sum.stages[B].breadth;
    }
    return sum;
}

static struct factor_layout layout_of_stage(const struct stage *stage, int64_t depth)
{
    return (struct factor_layout){stage->depth_is_inner ? 1 : stage->breadth,
                                  stage->depth_is_inner ? depth : 1,
                                  stage->is_stacked ? depth * stage->breadth : 0, 0};
}

static void append_loop(struct pattern *pattern, const struct loop *loop, int factor)
{
    if (loop->size)
        pattern->dims[pattern->rank++] = (struct pattern_dim){loop->size, loop->strides[factor], 0};
}

/* Where a factor's elements lie, in the order of its stage. */
static struct pattern pattern_of_factor(const struct loop *loops, int factor,
                                        const struct stage *stage)
{
    struct pattern pattern = {0};
    for (int i = 0; i < ROWS; i++)
        if (stage->is_stacked && loops[i].strides[RESULT])
            append_loop(&pattern, &loops[i], factor);
    if (stage->depth_is_inner)
        append_loop(&pattern, &loops[ROWS + factor], factor);
    for (int i = 0; i < LOOPS; i++)
        if (!loops[i].strides[RESULT])
            append_loop(&pattern, &loops[i], factor);
    if (!stage->depth_is_inner)
        append_loop(&pattern, &loops[ROWS + factor], factor);
    return pattern;
}

static bool is_dense(const struct pattern *pattern)
{
    int64_t stride = 1;
    for (int64_t i = pattern->rank; i-- > 0; stride *= pattern->dims[i].size)
        if (pattern->dims[i].whole != stride)
            return false;
    return true;
}

static eg_status acquire_stage(struct stream *stream, const struct sum *sum,
                               const struct stage *stage, int64_t depth, struct buffer **buffer)
{
    int64_t count;
    if (__builtin_mul_overflow(depth, stage->breadth * (stage->is_stacked ? sum->count : 1),
                               &count) ||
        count > INT64_MAX / 16)
        return FAIL(EG_OUT_OF_MEMORY, "a factor is too large to broadcast");
    return buffer_acquire(stream, count, buffer);
}

/* Sets `*arranged`, which the caller releases, unless the factor is already in its stage's order.
 */
static eg_status arrange(struct stream *stream, const struct sum *sum,
                         const struct product *product, const struct loop *loops, int factor,
                         struct buffer **arranged)
{
    const struct stage *stage = &sum->stages[factor];
    const struct pattern pattern = pattern_of_factor(loops, factor, stage);
    if (is_dense(&pattern))
        return EG_OK;
    TRY(acquire_stage(stream, sum, stage, depth_of(loops), arranged));
    return lower_gather(stream, &pattern, view_operand(&product->factors[factor]), NO_OPERAND,
                        (*arranged)->memory);
}

/* Copies one factor of every product into a stage. The caller releases `*staged`, even on
 * failure. */
static eg_status fill_stage(struct stream *stream, const struct sum *sum, int factor,
                            const struct product_list *list, const eg_shape *result,
                            struct buffer **staged)
{
    const struct stage *stage = &sum->stages[factor];
    TRY(acquire_stage(stream, sum, stage, sum->depth, staged));
    const int64_t matrices = stage->is_stacked ? sum->count : 1;
    const int64_t per_term = stage->depth_is_inner ? 1 : stage->breadth;
    struct joiner joiner;
    join_begin(&joiner, stream, (*staged)->memory, matrices * stage->breadth / per_term,
               sum->depth * per_term, false);
    for (int number = 0; number < list->count; number++) {
        struct product product = list->product_at(list->context, number);
        if (is_empty(&product))
            continue;
        struct loop loops[LOOPS];
        find_loops(&product, result, loops);
        struct buffer *arranged = NULL;
        struct widened widened;
        eg_status status = widen_if_narrow(stream, &product.factors[factor], &widened);
        if (status == EG_OK)
            status = arrange(stream, sum, &product, loops, factor, &arranged);
        const int64_t width = depth_of(loops) * per_term;
        const struct operand in =
            arranged ? operand_at(arranged->memory) : view_operand(&product.factors[factor]);
        if (status == EG_OK)
            status = join_append(&joiner, (struct joined_part){in, width, width});
        if (status == EG_OK && (arranged || widened.view.buffer))
            status = join_flush(&joiner);
        buffer_release(stream, arranged);
        buffer_release(stream, widened.view.buffer);
        TRY(status);
    }
    return join_flush(&joiner);
}

/* Returns the view of a temporary copy. It is marked as a part so that it is never packed, which
 * would not pay for one product. */
static struct view copy_in(struct buffer *buffer)
{
    return (struct view){buffer, .type = EG_FLOAT32, .is_part = true};
}

static eg_status multiply_stages(struct stream *stream, const struct sum *sum, struct view a,
                                 struct view b, struct epilogue_offer *epilogue, void *out)
{
    const struct stage *stages = sum->stages;
    const struct product_layout layout = {sum->count,
                                          stages[A].breadth,
                                          stages[B].breadth,
                                          sum->depth,
                                          layout_of_stage(&stages[A], sum->depth),
                                          layout_of_stage(&stages[B], sum->depth),
                                          sum->count};
    return submit_product(stream, &layout, &a, &b, epilogue, out);
}

static eg_status fill_with_zeros(struct stream *stream, const eg_shape *result, void *out)
{
    return lower_fill(stream, 0, out, shape_count(result));
}

eg_status lower_product_sum(struct stream *stream, const struct product_list *list,
                            const eg_shape *result, void *out)
{
    struct sum sum = describe_sum(list, result);
    if (sum.depth == 0)
        return fill_with_zeros(stream, result, out);
    struct buffer *a = NULL, *b = NULL;
    eg_status status = fill_stage(stream, &sum, A, list, result, &a);
    if (status == EG_OK)
        status = fill_stage(stream, &sum, B, list, result, &b);
    if (status == EG_OK)
        status = multiply_stages(stream, &sum, copy_in(a), copy_in(b), NULL, out);
    buffer_release(stream, b);
    buffer_release(stream, a);
    return status;
}

static struct product only_product(const void *context, int number)
{
    (void)number;
    return *(const struct product *)context;
}

static eg_status lower_rearranged(struct stream *stream, const struct product *product,
                                  const struct loop *loops, const eg_shape *result, void *out)
{
    struct sum sum = describe_sum(&(struct product_list){1, only_product, product}, result);
    struct buffer *a = NULL, *b = NULL;
    eg_status status = arrange(stream, &sum, product, loops, A, &a);
    if (status == EG_OK)
        status = arrange(stream, &sum, product, loops, B, &b);
    if (status == EG_OK)
        status = multiply_stages(stream, &sum, a ? copy_in(a) : product->factors[A],
                                 b ? copy_in(b) : product->factors[B], product->epilogue, out);
    buffer_release(stream, b);
    buffer_release(stream, a);
    return status;
}

/* Whether a slice of a batch has too few rows in each item to pay for reading a shared matrix
 * again. A dense copy's items would be one matrix. */
static bool has_too_few_rows(const struct product *product, const struct product_layout *layout,
                             int left)
{
    enum { FEW_ROWS = 32 };
    const struct view *a = &product->factors[left];
    return layout->count > 1 && a->is_part && !is_contiguous(a->strides) && layout->a.along == 1 &&
           layout->b.next == 0 && layout->b.next_group == 0 && layout->rows < FEW_ROWS &&
           layout->rows < layout->columns;
}

static bool can_merge(const struct product *product, const eg_shape *result,
                      struct product_layout *layout, int *left)
{
    struct loop loops[LOOPS];
    find_loops(product, result, loops);
    return merge_loops(loops, layout, left) && !has_too_few_rows(product, layout, *left);
}

bool product_as_matvec(const eg_device *device, const struct product *product,
                       const eg_shape *result, struct command *command)
{
    struct product_layout layout;
    int left;
    return !is_empty(product) && can_merge(product, result, &layout, &left) &&
           matvec_of_floats(device, &layout, view_operand(&product->factors[left]),
                            view_operand(&product->factors[!left]), command);
}

/* Returns the product as it would be with dense copies of the factors that have a bit in
 * `copied`. */
static struct product with_copies(const struct product *product, unsigned copied)
{
    struct product changed = *product;
    for (int factor = A; factor <= B; factor++)
        if (copied >> factor & 1)
            changed.factors[factor] = copy_in(NULL);
    return changed;
}

static eg_status lower_with_copies(struct stream *stream, const struct product *product,
                                   unsigned copied, const struct product_layout *layout, int left,
                                   void *out)
{
    struct product changed = with_copies(product, copied);
    eg_status status = EG_OK;
    for (int factor = A; factor <= B && status == EG_OK; factor++) {
        if (!(copied >> factor & 1))
            continue;
        const int64_t count = shape_count(product->shapes[factor]);
        status = buffer_acquire(stream, count, &changed.factors[factor].buffer);
        if (status == EG_OK)
            status = lower_copy(stream, &product->factors[factor],
                                changed.factors[factor].buffer->memory, count);
    }
    if (status == EG_OK)
        status = submit_product(stream, layout, &changed.factors[left], &changed.factors[!left],
                                product->epilogue, out);
    for (int factor = B; factor >= A; factor--)
        if (copied >> factor & 1)
            buffer_release(stream, changed.factors[factor].buffer);
    return status;
}

eg_status lower_product(struct stream *stream, const struct product *product,
                        const eg_shape *result, void *out)
{
    if (is_empty(product))
        return fill_with_zeros(stream, result, out);
    struct product_layout layout;
    int left;
    if (can_merge(product, result, &layout, &left))
        return submit_product(stream, &layout, &product->factors[left], &product->factors[!left],
                              product->epilogue, out);

    /* Copies as little as lets the loops merge. */
    const unsigned smaller =
        shape_count(product->shapes[A]) <= shape_count(product->shapes[B]) ? 1U << A : 1U << B;
    const unsigned both = 1U << A | 1U << B, choices[] = {smaller, both ^ smaller, both};
    for (size_t i = 0; i < sizeof choices / sizeof *choices; i++) {
        const struct product changed = with_copies(product, choices[i]);
        if (can_merge(&changed, result, &layout, &left))
            return lower_with_copies(stream, product, choices[i], &layout, left, out);
    }
    struct loop loops[LOOPS];
    find_loops(product, result, loops);
    return lower_rearranged(stream, product, loops, result, out);
}
