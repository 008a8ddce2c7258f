/* A MATVEC of matrices that are not transposed, on a GPU. A thread has the chains of four
 * neighbouring columns, so a warp's loads are coalesced as they are. Many must be in flight, but on
 * a CPU unrolling only slows the build. */
#ifdef BUILD_matvec_plain
#if LANES == 1

#if defined(ON_HOST) || defined(SOFTWARE_FMA) || defined(NO_INLINING)
#define UNROLLED_FOR_LOADS
#else
#define UNROLLED_FOR_LOADS _Pragma("unroll 16")
#endif

struct matvec_memory {
    float4 chains[GROUP_SIZE];
    float totals[MATVEC_QUAD * GROUP_SIZE];
};

MATH_FUNCTION struct quad_of_weights load_weights(int type, struct row_format format,
                                                  const GLOBAL stored_byte *row, int64_t column)
{
    if (type == ROWS_OF_FLOAT32)
        return widen_floats(piece_of(load_piece(row + 4 * column, true)));
    if (type == ROWS_OF_BFLOAT16 || type == ROWS_OF_FLOAT16) {
        const int64_t pairs = *(const GLOBAL int64_t *)(row + 2 * column);
        return widen_pairs(type, (unsigned)pairs, (unsigned)(pairs >> 32));
    }
    const int64_t byte =
        type == ROWS_OF_Q8 ? column : (column >> 5) * (Q_BLOCK / 2) + (column & 15);
    const unsigned word = *(const GLOBAL unsigned *)(row + format.scale_bytes + byte);
    return widen_bytes(type, type == ROWS_OF_Q8 ? word : word >> ((int)(column & 16) >> 2),
                       scale_at(row, column));
}

MATH_FUNCTION float4 run_chains_of_type(int type, struct row_format format,
                                        const GLOBAL stored_byte *row, int64_t column,
                                        const GLOBAL float *x, int terms)
{
    float4 chains = make_float4(0.0f, 0.0f, 0.0f, 0.0f);
    UNROLLED_FOR_LOADS
    for (int term = 0; term < terms; term++, row += format.bytes) {
        const struct quad_of_weights weights = load_weights(type, format, row, column);
        chains.x = v_fma(x[term], weights.x, chains.x);
        chains.y = v_fma(x[term], weights.y, chains.y);
        chains.z = v_fma(x[term], weights.z, chains.z);
        chains.w = v_fma(x[term], weights.w, chains.w);
    }
    return chains;
}

MATH_FUNCTION float4 run_chains(struct row_format format, const GLOBAL stored_byte *row,
                                int64_t column, const GLOBAL float *x, int terms)
{
#ifdef SOFTWARE_FMA
    return run_chains_of_type((int)format.type, format, row, column, x, terms);
#else
    switch (format.type) {
    case ROWS_OF_FLOAT32:
        return run_chains_of_type(ROWS_OF_FLOAT32, format, row, column, x, terms);
    case ROWS_OF_BFLOAT16:
        return run_chains_of_type(ROWS_OF_BFLOAT16, format, row, column, x, terms);
    case ROWS_OF_FLOAT16:
        return run_chains_of_type(ROWS_OF_FLOAT16, format, row, column, x, terms);
    case ROWS_OF_Q8:
        return run_chains_of_type(ROWS_OF_Q8, format, row, column, x, terms);
    default:
        return run_chains_of_type(ROWS_OF_Q4, format, row, column, x, terms);
    }
#endif
}

MATH_FUNCTION void multiply_share(struct matvec_layout layout, struct matvec_share share, int slot,
                                  LOCAL struct matvec_memory *memory)
{
    const int quads = share.width / MATVEC_QUAD, round_blocks = GROUP_SIZE / quads;
    const int blocks = ((int)layout.depth - 1) / PRODUCT_BLOCK + 1;
    const int column = slot % quads * MATVEC_QUAD, own_block = slot / quads;
    for (int first = 0; first < blocks; first += round_blocks) {
        const int term = (first + own_block) * PRODUCT_BLOCK;
        const bool has_chains = column < share.columns && own_block < round_blocks;
        const float4 chains = run_chains(
            layout.format, share.matrix + term * layout.format.bytes, share.column + column,
            share.vectors + term, has_chains ? (int)lesser(layout.depth - term, PRODUCT_BLOCK) : 0);
        group_barrier();
        memory->chains[slot] = chains;
        group_barrier();
        for (int i = slot; i < share.width; i += GROUP_SIZE)
            add_chains((const LOCAL float *)memory->chains + i, share.width,
                       (int)lesser(round_blocks, blocks - first), first == 0, &memory->totals[i]);
    }
}

#endif
#endif
