/* A product is a nest of loops over its dimensions. They merge into the four of a command. */
#include "plan/lower_product.h"

#include "device/packed.h"

enum { A, B, RESULT, TENSORS };
enum { ROWS = MAX_DIMS, COLUMNS, DEPTH, LOOPS };

/* A stride is 0 in a tensor that lacks the dimension. */
struct loop {
    int64_t size, strides[TENSORS];
};

static const struct loop no_loop = {1, {0}};

/* The batch comes first, then the leading axes, which end just before ROWS. */
static void lay_over(struct loop *loops, int tensor, const eg_shape *shape, unsigned form, int last,
                     int second_last)
{
    static const unsigned absence[LOOPS] = {
        [ROWS] = NO_ROWS, [COLUMNS] = NO_COLUMNS, [DEPTH] = NO_DEPTH};
    int order[2 + MAX_DIMS], count = 0;
    if (!(form & absence[last]))
        order[count++] = last;
    if (!(form & absence[second_last]))
        order[count++] = second_last;
    for (int leading = ROWS - 1; count < shape->rank; leading--)
        order[count++] = leading;
    order[count] = 0;

    int64_t stride = 1;
    for (int i = 0; i <= shape->rank; i++) {
        int64_t size = dim_size(shape, shape->rank - i);
        if (size > 1) {
            loops[order[i]].size = size;
            loops[order[i]].strides[tensor] = stride;
            stride *= size;
        }
    }
}

/* Makes `outer` part of `inner`, if the same strides serve for both. */
static bool absorb(struct loop *inner, const struct loop *outer)
{
    if (inner->size == 1) {
        *inner = *outer;
        return true;
    }
    for (int operand = A; operand <= B; operand++)
        if (outer->strides[operand] != inner->strides[operand] * inner->size)
            return false;
    inner->size *= outer->size;
    return true;
}

static bool describe_factor(struct factor_layout *factor, int operand, const struct loop *count,
                            const struct loop *own, const struct loop *depth)
{
    *factor =
        (struct factor_layout){depth->size > 1 ? depth->strides[operand] : 1,
                               own->size > 1 ? own->strides[operand] : 1, count->strides[operand]};
    return factor->along == 1 || factor->across == 1;
}

bool describe_product(const struct product *product, struct product_layout *layout, bool *swapped)
{
    struct loop loops[LOOPS] = {0};
    unsigned form = product->form;
    lay_over(loops, A, product->a, form, form & TRANSPOSED_A ? ROWS : DEPTH,
             form & TRANSPOSED_A ? DEPTH : ROWS);
    lay_over(loops, B, product->b, form, form & TRANSPOSED_B ? DEPTH : COLUMNS,
             form & TRANSPOSED_B ? COLUMNS : DEPTH);
    lay_over(loops, RESULT, product->result, form, COLUMNS, ROWS);

    struct loop count = no_loop, rows = no_loop, columns = no_loop, depth = no_loop;
    int left = A, right = B;
    for (int i = LOOPS; i-- > 0;) {
        const struct loop *loop = &loops[i];
        if (loop->size == 0)
            continue;
        if (loop->strides[RESULT] == 1 && !loop->strides[B])
            left = B, right = A;
        if (!loop->strides[RESULT]) {
            if (!absorb(&depth, loop))
                return false;
        } else if (!(count.size == 1 && rows.size == 1 && !loop->strides[left] &&
                     absorb(&columns, loop)) &&
                   !(count.size == 1 && !loop->strides[right] && absorb(&rows, loop)) &&
                   !absorb(&count, loop)) {
            return false;
        }
    }
    *swapped = left == B;
    layout->count = count.size;
    layout->rows = rows.size;
    layout->columns = columns.size;
    layout->depth = depth.size;
    return describe_factor(&layout->a, left, &count, &rows, &depth) &&
           describe_factor(&layout->b, right, &count, &columns, &depth);
}

static eg_status submit_with_scratch(struct allocator *allocator, struct command *command,
                                     int64_t count)
{
    if (count == 0)
        return submit(allocator, command);
    struct buffer *scratch;
    TRY(buffer_acquire(allocator, count, &scratch));
    command->aids.scratch = scratch->memory;
    eg_status status = submit(allocator, command);
    buffer_release(allocator, scratch);
    return status;
}

static struct packed_key key_of(const struct product_layout *layout, int factor)
{
    return factor == A ? (struct packed_key){layout->depth, layout->rows, layout->a.across != 1}
                       : (struct packed_key){layout->depth, layout->columns, layout->b.across != 1};
}

/* A packed form only saves time, so the product goes without if there is no room for one. */
static eg_status submit_with_aids(struct allocator *allocator, struct command *command,
                                  struct buffer *const *factors)
{
    const eg_device *device = allocator->device;
    command->aids = (struct product_aids){0};
    if (!device->backend->product_needs)
        return submit(allocator, command);
    struct product_needs needs = device->backend->product_needs(device->state, &command->product);
    if (needs.packed == 0)
        return submit_with_scratch(allocator, command, needs.scratch);

    struct buffer *source = factors[needs.factor];
    struct packed_key key = key_of(&command->product, needs.factor);
    struct buffer *form = packed_find(source, key);
    command->aids.must_pack = !form && packed_is_due(source, key) &&
                              buffer_acquire(allocator, needs.packed, &form) == EG_OK;
    if (!form)
        return submit_with_scratch(allocator, command, needs.scratch);

    command->aids.packed = form->memory;
    eg_status status = submit_with_scratch(allocator, command, needs.scratch_if_packed);
    if (command->aids.must_pack && status == EG_OK)
        packed_keep(allocator, source, key, form);
    else if (command->aids.must_pack)
        buffer_release(allocator, form);
    return status;
}

eg_status lower_product(struct allocator *allocator, const struct product *product,
                        struct buffer *a, struct buffer *b, void *out)
{
    struct command command;
    bool swapped = false;
    (void)describe_product(product, &command.product, &swapped);
    struct buffer *factors[] = {swapped ? b : a, swapped ? a : b};
    command.kind = COMMAND_PRODUCT;
    command.in[A] = factors[A]->memory;
    command.in[B] = factors[B]->memory;
    command.out = out;
    return submit_with_aids(allocator, &command, factors);
}
