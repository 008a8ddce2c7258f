/* Submitting a product's commands. Scratch space and packed factors come from the pool, so a steady
 * step allocates nothing. */
#include "lower/product_command.h"

#include "device/packed.h"
#include "device/recording.h"
#include "lower/matvec.h"

static eg_status submit_with_scratch(struct stream *stream, struct command *command, int64_t count)
{
    struct buffer *scratch = NULL;
    if (count > 0)
        TRY(buffer_acquire(stream, count, &scratch));
    if (command->kind == COMMAND_PRODUCT)
        command->aids.scratch = scratch ? scratch->memory : NULL;
    else
        command->in[2] = operand_at(scratch ? scratch->memory : NULL);
    eg_status status = submit(stream, command);
    buffer_release(stream, scratch);
    return status;
}

static struct packed_key key_of(const struct product_layout *layout, int factor)
{
    return factor == 0 ? (struct packed_key){layout->depth, layout->rows, layout->a.across != 1}
                       : (struct packed_key){layout->depth, layout->columns, layout->b.across != 1};
}

static struct product_needs needs_of(const eg_device *device, const struct command *command)
{
    return device->backend->product_needs ? device->backend->product_needs(device->state, command)
                                          : (struct product_needs){0};
}

/* A packed form only saves time, so the product goes without if there is no room for one. */
static eg_status submit_with_aids(struct stream *stream, struct command *command,
                                  struct product_needs needs, const struct view *const *factors)
{
    command->aids = (struct product_aids){0};
    if (needs.packed == 0 || factors[needs.factor]->is_part)
        return submit_with_scratch(stream, command, needs.scratch);

    struct buffer *source = factors[needs.factor]->buffer;
    struct packed_key key = key_of(&command->product, needs.factor);
    if (stream->recording) {
        TRY(stream_finish(stream));
        TRY(recording_pack(stream->recording, stream->device, source, key, needs.packed,
                           &command->aids));
        return submit_with_scratch(stream, command,
                                   command->aids.packed ? needs.scratch_if_packed : needs.scratch);
    }
    struct buffer *form = packed_find(source, key);
    command->aids.must_pack = !form && packed_is_due(stream, source, key) &&
                              buffer_acquire(stream, needs.packed, &form) == EG_OK;
    if (!form)
        return submit_with_scratch(stream, command, needs.scratch);

    command->aids.packed = form->memory;
    eg_status status = submit_with_scratch(stream, command, needs.scratch_if_packed);
    /* Other threads may use the form as soon as it is kept. */
    if (command->aids.must_pack && status == EG_OK)
        status = stream_finish(stream);
    if (command->aids.must_pack && status == EG_OK)
        packed_keep(stream, source, key, form);
    else if (command->aids.must_pack)
        buffer_release(stream, form);
    return status;
}

/* A packed form is of a whole matrix, so a part of the depth goes without. */
static eg_status submit_part(struct stream *stream, struct command *command)
{
    if (command->kind == COMMAND_STORED_PRODUCT && stream->device->traits.joins) {
        const struct stored_product_layout layout = command->stored;
        matvec_of_stored(&layout, command->in[0], command->in[1].memory, command);
        return submit(stream, command);
    }
    if (command->kind == COMMAND_PRODUCT)
        command->aids = (struct product_aids){0};
    return submit_with_scratch(stream, command, needs_of(stream->device, command).scratch);
}

static int64_t *depth_of(struct command *command)
{
    return command->kind == COMMAND_PRODUCT ? &command->product.depth : &command->stored.depth;
}

static void skip_terms(struct command *command, int64_t terms)
{
    *depth_of(command) -= terms;
    if (command->kind == COMMAND_PRODUCT) {
        command->in[0].offset += terms * command->product.a.along;
        command->in[1].offset += terms * command->product.b.along;
    } else {
        command->in[0].offset += terms;
        command->stored.first += terms;
    }
}

/* Adds the results of the parts pairwise. Each level of the recursion holds one result. */
/* NOLINTNEXTLINE(misc-no-recursion) */
eg_status submit_in_parts(struct stream *stream, const struct command *command)
{
    struct command front, back;
    command_copy(&front, command);
    const int64_t depth = *depth_of(&front);
    if (depth <= DEEPEST_COMMAND)
        return submit_part(stream, &front);
    int64_t front_depth = DEEPEST_COMMAND;
    while (2 * front_depth < depth)
        front_depth *= 2;
    *depth_of(&front) = front_depth;
    TRY(submit_in_parts(stream, &front));

    const int64_t count = command_types[command->kind].outputs(command);
    struct buffer *rest;
    TRY(buffer_acquire(stream, count, &rest));
    command_copy(&back, command);
    skip_terms(&back, front_depth);
    back.out = rest->memory;
    eg_status status = submit_in_parts(stream, &back);
    if (status == EG_OK)
        status = lower_primitive(stream, MAP_ADD, operand_at(front.out), operand_at(back.out),
                                 front.out, count);
    buffer_release(stream, rest);
    return status;
}

eg_status submit_product(struct stream *stream, const struct product_layout *layout,
                         const struct view *a, const struct view *b,
                         struct epilogue_offer *epilogue, void *out)
{
    struct command command;
    command.out = out;
    if (stream->device->traits.joins &&
        matvec_of_floats(stream->device, layout, view_operand(a), view_operand(b), &command)) {
        matvec_take_epilogue(&command, epilogue);
        return submit(stream, &command);
    }
    command.kind = COMMAND_PRODUCT;
    command.in[0] = view_operand(a);
    command.in[1] = view_operand(b);

    command.product = *layout;
    const bool is_exact = stream->device->blas == EG_BLAS_EXACT,
               is_deep = layout->depth > DEEPEST_COMMAND;
    const struct product_needs needs = needs_of(stream->device, &command);
    take_epilogue(is_exact && !is_deep && !needs.declines_epilogue ? epilogue : NULL, layout->count,
                  layout->rows, layout->columns, EPILOGUE_STAGES, command.epilogue, &command.in[2]);
    if (is_exact && is_deep)
        return submit_in_parts(stream, &command);
    return submit_with_aids(stream, &command, needs, (const struct view *[]){a, b});
}
