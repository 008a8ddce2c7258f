/* Filling in MATVEC commands. */
#include "lower/matvec.h"

static void begin_matvec(struct command *command, struct operand vectors, struct operand matrix)
{
    command->kind = COMMAND_MATVEC;
    for (int input = 0; input < MATVEC_INPUTS; input++)
        command->in[input] = NO_OPERAND;
    command->in[MATVEC_VECTORS] = vectors;
    command->in[MATVEC_MATRICES] = matrix;
}

static bool is_aligned(int64_t floats)
{
    return floats % MATVEC_ALIGNMENT == 0;
}

bool are_vectors_aligned(const struct stored_product_layout *layout, struct operand vectors)
{
    return !layout->is_transposed ||
           (is_aligned(vectors.offset) && (layout->rows == 1 || is_aligned(layout->a_stride)));
}

/* A tiled product shares each load among more vectors, and can spread the depth of a few columns
 * over the whole device. */
static bool suits_matvec(const struct product_layout *layout)
{
    enum { FEW_VECTORS = 4, LEAST_SIDE = 16, DEEPEST = 1 << 15 };
    return layout->count == 1 && layout->rows <= FEW_VECTORS && layout->columns >= LEAST_SIDE &&
           layout->depth >= LEAST_SIDE && layout->depth <= DEEPEST && layout->a.along == 1;
}

bool matvec_of_floats(const eg_device *device, const struct product_layout *layout,
                      struct operand a, struct operand b, struct command *command)
{
    if (!device->traits.joins || device->blas != EG_BLAS_EXACT || !suits_matvec(layout))
        return false;
    const bool is_transposed = layout->b.along == 1;
    const int64_t length = is_transposed ? layout->depth : layout->columns;
    const int64_t stride = is_transposed ? layout->b.across : layout->b.along;
    const struct stored_product_layout stored = {
        {ROWS_OF_FLOAT32, length, stride * (int64_t)sizeof(float), 0},
        layout->rows,
        layout->columns,
        layout->depth,
        layout->a.across,
        .is_transposed = is_transposed};
    if (stride > LONGEST_MATVEC_STRIDE || !is_aligned(length) || !is_aligned(stride) ||
        !is_aligned(b.offset) || !are_vectors_aligned(&stored, a))
        return false;
    matvec_of_stored(&stored, a, b.memory, command);
    command->in[MATVEC_MATRICES].offset = b.offset;
    return true;
}

void matvec_of_stored(const struct stored_product_layout *layout, struct operand vectors,
                      void *matrix, struct command *command)
{
    const int64_t offset = layout->first * layout->format.bytes / (int64_t)sizeof(float);
    begin_matvec(command, vectors, (struct operand){matrix, offset});
    command->matvec = (struct matvec_layout){layout->format,
                                             layout->rows,
                                             layout->depth,
                                             layout->rows > 1 ? layout->a_stride : 0,
                                             .columns = {layout->columns},
                                             .is_transposed = layout->is_transposed != 0};
}

void matvec_take_epilogue(struct command *command, struct epilogue_offer *offer)
{
    struct matvec_layout *layout = &command->matvec;
    take_epilogue(offer, 1, layout->rows, layout->columns[0], 1, &layout->epilogues[0],
                  &command->in[MATVEC_OPERANDS]);
}

static bool have_same_format(const struct matvec_layout *a, const struct matvec_layout *b)
{
    return a->format.type == b->format.type && a->format.length == b->format.length &&
           a->format.bytes == b->format.bytes && a->is_transposed == b->is_transposed &&
           a->rounds == b->rounds;
}

bool matvec_add_part(struct command *command, int part, const struct command *other)
{
    struct matvec_layout *layout = &command->matvec;
    const struct operand vectors = other->in[MATVEC_VECTORS];
    if (vectors.memory != command->in[MATVEC_VECTORS].memory ||
        vectors.offset != command->in[MATVEC_VECTORS].offset ||
        layout->rows != other->matvec.rows || layout->depth != other->matvec.depth ||
        layout->a_stride != other->matvec.a_stride || !have_same_format(layout, &other->matvec))
        return false;
    layout->columns[part] = other->matvec.columns[0];
    layout->epilogues[part] = other->matvec.epilogues[0];
    command->in[MATVEC_MATRICES + part] = other->in[MATVEC_MATRICES];
    command->in[MATVEC_OPERANDS + part] = other->in[MATVEC_OPERANDS];
    return true;
}
