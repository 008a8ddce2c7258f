/* Lowering products with a narrow factor. A command reads whole stored rows of whole blocks; any
 * other such factor is widened first. */
#include "lower/stored_product.h"

#include "lower/matvec.h"
#include "lower/product_command.h"
#include "lower/product_loops.h"
#include "lower/stored.h"

/* A product seen with its narrow factor on the right. */
struct oriented {
    struct stored_product_layout layout;
    struct factor_layout a;
    const struct view *floats, *stored;
    bool is_flipped; /* the narrow factor is on the left, so this gives the result's transpose */
};

static bool orient(const struct product *product, const eg_shape *result, struct oriented *oriented)
{
    struct loop loops[LOOPS];
    struct product_layout plain;
    int left;
    find_loops(product, result, loops);
    if (!merge_loops(loops, &plain, &left) || plain.count > 1)
        return false;
    const bool is_flipped = !buffer_is_narrow(product->factors[!left].buffer);
    const struct view *stored = &product->factors[is_flipped ? left : !left];
    const struct storage *storage = &stored->buffer->storage;
    const struct factor_layout b = is_flipped ? plain.a : plain.b;
    const int64_t rows = is_flipped ? plain.columns : plain.rows;
    const int64_t columns = is_flipped ? plain.rows : plain.columns;
    const int64_t length = storage->length, offset = view_operand(stored).offset;
    const bool is_transposed =
        b.along == 1 && plain.depth == length && (columns == 1 || b.across == length);
    const bool is_plain =
        b.across == 1 && columns == length && (plain.depth == 1 || b.along == length);
    *oriented = (struct oriented){{row_format_of(storage->type, length), rows, columns, plain.depth,
                                   (is_flipped ? plain.b : plain.a).across, offset / length,
                                   .is_transposed = is_transposed},
                                  is_flipped ? plain.b : plain.a,
                                  &product->factors[is_flipped ? !left : left],
                                  stored,
                                  is_flipped};
    return length % Q_BLOCK == 0 && offset % length == 0 &&
           (is_plain || (is_transposed && plain.depth <= DEEPEST_COMMAND)) &&
           !buffer_is_narrow(oriented->floats->buffer);
}

/* On a backend whose tiled kernels take only floats, many rows repay a copy of bounded size. */
static bool is_quicker_widened(const eg_device *device, const struct stored_product_layout *layout)
{
    enum { MANY_ROWS = 16, LARGEST_COPY = 1 << 26 };
    return !device->backend->product_needs && layout->rows > MANY_ROWS &&
           layout->columns * layout->depth <= LARGEST_COPY;
}

static eg_status gather_matrix(struct stream *stream, struct operand from, struct pattern_dim rows,
                               struct pattern_dim columns, void *out)
{
    const struct pattern pattern = {.rank = 2, .dims = {rows, columns}};
    return lower_gather(stream, &pattern, from, NO_OPERAND, out);
}

static bool can_read_floats(const eg_device *device, const struct oriented *oriented)
{
    return oriented->a.along == 1 &&
           (!device->traits.joins ||
            are_vectors_aligned(&oriented->layout, view_operand(oriented->floats)));
}

static bool oriented_as_matvec(const eg_device *device, const struct oriented *oriented,
                               struct command *command)
{
    if (!device->traits.joins || oriented->is_flipped || oriented->layout.depth > DEEPEST_COMMAND ||
        !can_read_floats(device, oriented))
        return false;
    matvec_of_stored(&oriented->layout, view_operand(oriented->floats),
                     oriented->stored->buffer->memory, command);
    return true;
}

bool stored_product_as_matvec(const eg_device *device, const struct product *product,
                              const eg_shape *result, struct command *command)
{
    struct oriented oriented;
    return shape_count(product->shapes[A]) > 0 && orient(product, result, &oriented) &&
           !is_quicker_widened(device, &oriented.layout) &&
           oriented_as_matvec(device, &oriented, command);
}

/* The command wants the float factor's terms side by side, and writes a dense result. The caller
 * releases the two copies that this may take, even on failure. */
static eg_status submit_oriented(struct stream *stream, const struct oriented *oriented,
                                 struct epilogue_offer *epilogue, struct buffer **copies, void *out)
{
    struct command command;
    command.out = out;
    if (oriented_as_matvec(stream->device, oriented, &command)) {
        matvec_take_epilogue(&command, epilogue);
        return submit(stream, &command);
    }
    command.kind = COMMAND_STORED_PRODUCT;
    command.stored = oriented->layout;

    command.in[0] = view_operand(oriented->floats);
    command.in[1] = operand_at(oriented->stored->buffer->memory);
    const int64_t rows = command.stored.rows, columns = command.stored.columns;
    const int64_t depth = command.stored.depth;
    if (!can_read_floats(stream->device, oriented)) {
        TRY(buffer_acquire(stream, rows * depth, &copies[0]));
        TRY(gather_matrix(stream, command.in[0], (struct pattern_dim){rows, oriented->a.across, 0},
                          (struct pattern_dim){depth, oriented->a.along, 0}, copies[0]->memory));
        command.in[0] = operand_at(copies[0]->memory);
        command.stored.a_stride = depth;
    }
    if (!oriented->is_flipped)
        return submit_in_parts(stream, &command);
    TRY(buffer_acquire(stream, rows * columns, &copies[1]));
    command.out = copies[1]->memory;
    TRY(submit_in_parts(stream, &command));
    return gather_matrix(stream, operand_at(command.out), (struct pattern_dim){columns, 1, 0},
                         (struct pattern_dim){rows, columns, 0}, out);
}

static eg_status lower_with_copies(struct stream *stream, struct product product,
                                   const eg_shape *result, struct widened *widened,
                                   struct buffer **copies, void *out)
{
    const int smaller = shape_count(product.shapes[A]) <= shape_count(product.shapes[B]) ? A : B;
    if (buffer_is_narrow(product.factors[!smaller].buffer))
        TRY(widen_if_narrow(stream, &product.factors[smaller], &widened[smaller]));
    struct oriented oriented;
    if (orient(&product, result, &oriented) &&
        !is_quicker_widened(stream->device, &oriented.layout))
        return submit_oriented(stream, &oriented, product.epilogue, copies, out);
    for (int factor = A; factor <= B; factor++)
        if (!widened[factor].view.buffer)
            TRY(widen_if_narrow(stream, &product.factors[factor], &widened[factor]));
    return lower_product(stream, &product, result, out);
}

eg_status lower_stored_product(struct stream *stream, const struct product *product,
                               const eg_shape *result, void *out)
{
    if (shape_count(product->shapes[A]) == 0)
        return lower_product(stream, product, result, out);
    struct widened widened[2];
    struct buffer *copies[2] = {NULL, NULL};
    widened[A].view.buffer = widened[B].view.buffer = NULL;
    const eg_status status = lower_with_copies(stream, *product, result, widened, copies, out);
    for (int i = 0; i < 2; i++) {
        buffer_release(stream, copies[i]);
        buffer_release(stream, widened[i].view.buffer);
    }
    return status;
}

bool integer_product_as_matvec(const eg_device *device, struct operand x, int64_t rows,
                               const struct buffer *weights, struct command *command)
{
    enum { FEW_VECTORS = 4 };
    const struct storage *storage = &weights->storage;
    if (!device->traits.joins || rows > FEW_VECTORS)
        return false;
    matvec_of_stored(&(struct stored_product_layout){row_format_of(storage->type, storage->length),
                                                     rows, storage->rows, storage->length,
                                                     storage->length, .is_transposed = true},
                     x, weights->memory, command);
    command->matvec.rounds = true;
    return true;
}

eg_status lower_integer_product(struct stream *stream, struct operand x, int64_t rows,
                                const struct buffer *weights, struct epilogue_offer *epilogue,
                                void *out)
{
    struct command command;
    if (integer_product_as_matvec(stream->device, x, rows, weights, &command)) {
        matvec_take_epilogue(&command, epilogue);
        command.out = out;
        return submit(stream, &command);
    }
    const struct storage *storage = &weights->storage;
    const struct row_format format = row_format_of(storage->type, storage->length);
    const int64_t row_words = divide_up(format.length, Q_BLOCK) * ROUNDED_WORDS;
    struct buffer *rounded;
    TRY(buffer_acquire(stream, rows * row_words, &rounded));
    command.kind = COMMAND_ROUND;
    command.conversion = (struct conversion_layout){format, .rows = rows};
    command.in[0] = x;
    command.out = rounded->memory;
    eg_status status = submit(stream, &command);

    command.kind = COMMAND_INTEGER_PRODUCT;
    command.stored = (struct stored_product_layout){
        format, rows, storage->rows, format.length, row_words, .is_transposed = true};
    take_epilogue(stream->device->traits.joins ? epilogue : NULL, 1, rows, storage->rows, 1,
                  &command.stored.epilogue, &command.in[2]);
    command.in[0] = operand_at(rounded->memory);
    command.in[1] = operand_at(weights->memory);
    command.out = out;
    if (status == EG_OK)
        status = submit(stream, &command);
    buffer_release(stream, rounded);
    return status;
}
