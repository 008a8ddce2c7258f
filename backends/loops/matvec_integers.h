/* A MATVEC in integers on a GPU. Integers add in any order, so a thread takes a block of Q_BLOCK
 * terms, and a warp's loads are coalesced as they are. The thread rounds its block of the vector,
 * and meets that with the weights of several columns. Only the scaling is a chain, which runs in
 * local memory. */
#ifdef BUILD_matvec_integers
#if LANES == 1

enum { TERM_PITCH = GROUP_SIZE + 1 };

struct matvec_memory {
    float dots[MATVEC_INTEGER_COLUMNS * TERM_PITCH], scales[MATVEC_INTEGER_COLUMNS * TERM_PITCH];
    float totals[MATVEC_INTEGER_COLUMNS * GROUP_SIZE];
};

MATH_FUNCTION struct rounded_block load_and_round(int type, const GLOBAL float *from, int64_t left)
{
    float x[Q_BLOCK];
    if (left >= Q_BLOCK && ((int64_t)from & (PIECE_BYTES - 1)) == 0) {
        UNROLLED
        for (int at = 0; at < Q_BLOCK; at += 4) {
            const float4 quad = *(const GLOBAL float4 *)(from + at);
            x[at] = quad.x, x[at + 1] = quad.y, x[at + 2] = quad.z, x[at + 3] = quad.w;
        }
    } else {
        UNROLLED
        for (int at = 0; at < Q_BLOCK; at++)
            x[at] = at < left ? from[at] : 0.0f;
    }
    return round_block(type, x);
}

/* One block of each of a thread's columns. A q4 block is only its first piece. */
struct blocks_of_weights {
    float4 firsts[MATVEC_INTEGER_COLUMNS], seconds[MATVEC_INTEGER_COLUMNS];
    unsigned scales[MATVEC_INTEGER_COLUMNS];
};

MATH_FUNCTION void load_blocks(struct row_format format, struct matvec_share share, int column,
                               int64_t block, bool is_aligned, struct blocks_of_weights *weights)
{
    const int second = format.type == ROWS_OF_Q8 ? PIECE_BYTES : 0;
    UNROLLED
    for (int i = 0; i < MATVEC_INTEGER_COLUMNS; i++) {
        const GLOBAL stored_byte *row =
            share.matrix + (share.column + lesser(column + i, share.columns - 1)) * format.bytes;
        const GLOBAL stored_byte *integers =
            row + format.scale_bytes + block * (PIECE_BYTES + second);
        weights->firsts[i] = load_piece(integers, is_aligned);
        weights->seconds[i] = load_piece(integers + second, is_aligned);
        weights->scales[i] = ((const GLOBAL stored_half *)row)[block];
    }
}

MATH_FUNCTION void multiply_blocks(struct matvec_layout layout, struct matvec_share share,
                                   int column, int64_t block, LOCAL float *dots,
                                   LOCAL float *scales)
{
    const int type = (int)layout.format.type;
    struct blocks_of_weights weights;
    if (has_aligned_pieces(layout.format, share.matrix))
        load_blocks(layout.format, share, column, block, true, &weights);
    else
        load_blocks(layout.format, share, column, block, false, &weights);
    const struct rounded_block x =
        load_and_round(type, share.vectors + block * Q_BLOCK, layout.depth - block * Q_BLOCK);
    UNROLLED
    for (int i = 0; i < MATVEC_INTEGER_COLUMNS; i++) {
        struct piece first = piece_of(weights.firsts[i]), second = piece_of(weights.seconds[i]);
        if (type == ROWS_OF_Q4) {
            first = nibbles_of(first, 0);
            second = nibbles_of(second, 1);
        }
        dots[i * TERM_PITCH] = dot_of_block(first, second, &x);
        scales[i * TERM_PITCH] = x.scale * v_from_float16(weights.scales[i]);
    }
}

MATH_FUNCTION void multiply_share(struct matvec_layout layout, struct matvec_share share, int slot,
                                  LOCAL struct matvec_memory *memory)
{
    const int round_blocks = GROUP_SIZE / (share.width / MATVEC_INTEGER_COLUMNS);
    const int column = slot / round_blocks * MATVEC_INTEGER_COLUMNS;
    const int64_t blocks = (layout.depth - 1) / Q_BLOCK + 1;
    for (int64_t first = 0; first < blocks; first += round_blocks) {
        const int count = (int)lesser(round_blocks, blocks - first);
        if (column < share.columns && slot % round_blocks < count)
            multiply_blocks(layout, share, column, first + slot % round_blocks, &memory->dots[slot],
                            &memory->scales[slot]);
        group_barrier();
        for (int i = slot; i < share.columns; i += GROUP_SIZE) {
            const int start =
                i % MATVEC_INTEGER_COLUMNS * TERM_PITCH + i / MATVEC_INTEGER_COLUMNS * round_blocks;
            float sum = first > 0 ? memory->totals[i] : 0.0f;
            for (int at = start; at < start + count; at++)
                sum = v_fma(memory->dots[at], memory->scales[at], sum);
            memory->totals[i] = sum;
        }
        group_barrier();
    }
}

#endif
#endif
