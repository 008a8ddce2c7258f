/* A MATVEC on a CPU device, where a group is one work-item and a lane is a column. Each
 * `multiply_share` is as loops/matvec_groups.h describes. */
#if defined(IS_MATVEC) && LANES == 8

struct matvec_memory {
    float totals[MATVEC_CORE_COLUMNS];
};

/* The rows of LANES neighbouring columns. Lanes past the last column repeat it. */
struct rows_of_lanes {
    const global stored_byte *of[LANES];
};

MATH_FUNCTION struct rows_of_lanes rows_from(struct row_format format, struct matvec_share share,
                                             int column)
{
    struct rows_of_lanes rows;
    UNROLLED
    for (int lane = 0; lane < LANES; lane++)
        rows.of[lane] =
            share.matrix + (share.column + min(column + lane, share.columns - 1)) * format.bytes;
    return rows;
}

/* Loads a piece of each row, and transposes them. */
MATH_FUNCTION struct piece load_pieces(const struct rows_of_lanes *rows, long byte)
{
    uint8 pairs[4];
    UNROLLED
    for (int i = 0; i < 4; i++)
        pairs[i] = (uint8)(vload4(0, (const global uint *)(rows->of[i] + byte)),
                           vload4(0, (const global uint *)(rows->of[i + 4] + byte)));
    const uint16 a = (uint16)(pairs[0], pairs[1]), b = (uint16)(pairs[2], pairs[3]);
    const uint16 xy = (uint16)(a.s08194c5d, b.s08194c5d), zw = (uint16)(a.s2a3b6e7f, b.s2a3b6e7f);
    const struct piece piece = {xy.s018945cd, xy.s23ab67ef, zw.s018945cd, zw.s23ab67ef};
    return piece;
}

MATH_FUNCTION vfloat load_lane_scales(const struct rows_of_lanes *rows, long block)
{
    uint bits[LANES];
    UNROLLED
    for (int lane = 0; lane < LANES; lane++)
        bits[lane] = ((const global stored_half *)rows->of[lane])[block];
    return v_from_float16(v_load(bits));
}

#ifdef BUILD_matvec_transposed
MATH_FUNCTION vfloat run_chain(int type, struct row_format format, const struct rows_of_lanes *rows,
                               const global float *x, int first, int end)
{
    const int terms = terms_in_piece(type);
    vfloat chain = 0.0f, scale = 0.0f;
    for (int at = first; at < end; at += terms) {
        if (terms > 8 && at % Q_BLOCK == 0)
            scale = load_lane_scales(rows, at / Q_BLOCK);
        chain = add_piece(type, load_pieces(rows, format.scale_bytes + at / terms * PIECE_BYTES),
                          scale, x + at, chain);
    }
    return chain;
}

MATH_FUNCTION void multiply_share(struct matvec_layout layout, struct matvec_share share, int slot,
                                  LOCAL struct matvec_memory *memory)
{
    const struct row_format format = layout.format;
    for (int column = 0; column < share.columns; column += LANES) {
        const struct rows_of_lanes rows = rows_from(format, share, column);
        for (int first = 0; first < layout.depth; first += PRODUCT_BLOCK) {
            const int end = (int)lesser(first + PRODUCT_BLOCK, layout.depth);
            for (int row = 0; row < share.rows; row++) {
                const global float *x = share.vectors + row * layout.a_stride;
                const vfloat chain = format.type == ROWS_OF_FLOAT32
                                         ? run_chain(ROWS_OF_FLOAT32, format, &rows, x, first, end)
                                     : format.type == ROWS_OF_BFLOAT16
                                         ? run_chain(ROWS_OF_BFLOAT16, format, &rows, x, first, end)
                                     : format.type == ROWS_OF_FLOAT16
                                         ? run_chain(ROWS_OF_FLOAT16, format, &rows, x, first, end)
                                     : format.type == ROWS_OF_Q8
                                         ? run_chain(ROWS_OF_Q8, format, &rows, x, first, end)
                                         : run_chain(ROWS_OF_Q4, format, &rows, x, first, end);
                LOCAL float *total = &memory->totals[row * share.width + column];
                v_store(total, first == 0 ? chain : v_load(total) + chain);
            }
        }
    }
}
#endif

#ifdef BUILD_matvec_plain
/* Adds one term to each chain of the share. Only a row of float32 may end within a vector. */
MATH_FUNCTION void add_row(int type, struct row_format format, struct matvec_share share, long term,
                           vfloat *chains)
{
    const global stored_byte *row = share.matrix + term * format.bytes;
    const float x = share.vectors[term];
    const int whole = share.columns / LANES;
    ROLLED
    for (int i = 0; i < whole; i++)
        chains[i] = v_fma(x, load_stored(type, format, row, share.column + i * LANES), chains[i]);
    if (type == ROWS_OF_FLOAT32 && share.columns % LANES) {
        const float4 last = vload4(0, (const global float *)row + share.column + whole * LANES);
        chains[whole] = v_fma(x, (float8)(last, last), chains[whole]);
    }
}

MATH_FUNCTION void multiply_share(struct matvec_layout layout, struct matvec_share share, int slot,
                                  LOCAL struct matvec_memory *memory)
{
    const struct row_format format = layout.format;
    const int vectors = (share.columns - 1) / LANES + 1;
    for (long first = 0; first < layout.depth; first += PRODUCT_BLOCK) {
        vfloat chains[MATVEC_CORE_COLUMNS / LANES];
        for (int i = 0; i < vectors; i++)
            chains[i] = 0.0f;
        for (long term = first; term < lesser(first + PRODUCT_BLOCK, layout.depth); term++) {
            if (format.type == ROWS_OF_FLOAT32)
                add_row(ROWS_OF_FLOAT32, format, share, term, chains);
            else if (format.type == ROWS_OF_BFLOAT16)
                add_row(ROWS_OF_BFLOAT16, format, share, term, chains);
            else if (format.type == ROWS_OF_FLOAT16)
                add_row(ROWS_OF_FLOAT16, format, share, term, chains);
            else if (format.type == ROWS_OF_Q8)
                add_row(ROWS_OF_Q8, format, share, term, chains);
            else
                add_row(ROWS_OF_Q4, format, share, term, chains);
        }
        for (int i = 0; i < vectors; i++) {
            LOCAL float *total = &memory->totals[i * LANES];
            v_store(total, first == 0 ? chains[i] : v_load(total) + chains[i]);
        }
    }
}
#endif

#ifdef BUILD_matvec_integers
/* A run of blocks is rounded once for all of the share's columns. */
MATH_FUNCTION void multiply_share(struct matvec_layout layout, struct matvec_share share, int slot,
                                  LOCAL struct matvec_memory *memory)
{
    enum { RUN_BLOCKS = 128 };
    const struct row_format format = layout.format;
    const bool is_q8 = format.type == ROWS_OF_Q8;
    const long blocks = (layout.depth - 1) / Q_BLOCK + 1;
    for (long first = 0; first < blocks; first += RUN_BLOCKS) {
        const int count = (int)lesser(RUN_BLOCKS, blocks - first);
        struct rounded_block rounded[RUN_BLOCKS];
        for (int i = 0; i < count; i++) {
            const long start = (first + i) * Q_BLOCK;
            float x[Q_BLOCK];
            UNROLLED
            for (int at = 0; at < Q_BLOCK; at += LANES)
                v_store(x + at, load_padded(share.vectors + start + at, layout.depth - start - at));
            rounded[i] = round_block((int)format.type, x);
        }
        for (int column = 0; column < share.columns; column += LANES) {
            const struct rows_of_lanes rows = rows_from(format, share, column);
            vfloat sum = first > 0 ? v_load(&memory->totals[column]) : 0.0f;
            for (int i = 0; i < count; i++) {
                const long byte =
                    format.scale_bytes + (first + i) * (is_q8 ? Q_BLOCK : Q_BLOCK / 2);
                struct piece low = load_pieces(&rows, byte), high;
                if (is_q8) {
                    high = load_pieces(&rows, byte + PIECE_BYTES);
                } else {
                    high = nibbles_of(low, 1);
                    low = nibbles_of(low, 0);
                }
                sum = v_fma(dot_of_block(low, high, &rounded[i]),
                            rounded[i].scale * load_lane_scales(&rows, first + i), sum);
            }
            v_store(&memory->totals[column], sum);
        }
    }
}
#endif

#endif
