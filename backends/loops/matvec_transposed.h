/* A MATVEC of transposed matrices on a GPU. A thread has one chain, whose weights are neighbours.
 * For the loads to be coalesced, the group copies a stage of each chain to local memory: 128 bytes,
 * which 8 threads load. The next stage waits in registers meanwhile. A ninth piece holds the
 * chain's scales, and keeps the chains in different banks. */
#ifdef BUILD_matvec_transposed
#if LANES == 1

enum { STAGE_PIECES = 8, STAGE_BYTES = STAGE_PIECES * PIECE_BYTES, STAGE_PITCH = STAGE_PIECES + 1 };

struct matvec_memory {
    float4 stages[GROUP_SIZE * STAGE_PITCH];
    float chains[MATVEC_VECTORS_OF_GROUP * GROUP_SIZE],
        totals[MATVEC_VECTORS_OF_GROUP * GROUP_SIZE];
};

/* What a thread copies. Loads past the end of a row go on into the next, and are not used. */
struct stage_loader {
    const GLOBAL stored_byte *first_piece;    /* of the share */
    unsigned bytes[STAGE_PIECES], last_piece; /* counted from there */
    bool is_aligned;
    float4 pieces[STAGE_PIECES], scales;
};

MATH_FUNCTION unsigned row_of_chain(struct row_format format, struct matvec_share share, int chain)
{
    const int column = chain % share.width;
    return (unsigned)(column < share.columns ? column : share.columns - 1) * (unsigned)format.bytes;
}

MATH_FUNCTION void load_stage(struct stage_loader *loader, int first_byte, bool is_aligned)
{
    UNROLLED
    for (int i = 0; i < STAGE_PIECES; i++) {
        const unsigned byte = (unsigned)first_byte + loader->bytes[i];
        loader->pieces[i] = load_piece(loader->first_piece +
                                           (byte < loader->last_piece ? byte : loader->last_piece),
                                       is_aligned);
    }
}

MATH_FUNCTION float4 load_scales_of_block(struct row_format format, const GLOBAL stored_byte *row,
                                          int block)
{
    const GLOBAL float *words = (const GLOBAL float *)row;
    const int first = block * (BLOCK_SCALES / 2), last = (int)format.scale_bytes / 4 - 1;
    return make_float4(words[lesser(first, last)], words[lesser(first + 1, last)],
                       words[lesser(first + 2, last)], words[lesser(first + 3, last)]);
}

MATH_FUNCTION float staged_scale(const LOCAL float4 *own, int term)
{
    const float pair = ((const LOCAL float *)(own + STAGE_PIECES))[term >> 6];
    return v_from_float16(v_bits(pair) >> (term >> 1 & 16));
}

#ifdef SOFTWARE_FMA
/* Our own FMA is so long that a loop for each type would take minutes to build. */
MATH_FUNCTION float add_stage(int type, const LOCAL float4 *own, int stage, int pieces,
                              const GLOBAL float *x, float chain)
{
    const LOCAL float *words = (const LOCAL float *)own;
    const int terms = terms_in_piece(type);
    ROLLED
    for (int at = 0; at < pieces * terms; at += 4) {
        const int word = type == ROWS_OF_Q4 ? at / 32 * 4 + at / 4 % 4 : at * 4 / terms;
        struct quad_of_weights weights;
        if (type == ROWS_OF_FLOAT32)
            weights = widen_floats(piece_of(own[at / 4]));
        else if (type == ROWS_OF_BFLOAT16 || type == ROWS_OF_FLOAT16)
            weights = widen_pairs(type, v_bits(words[word]), v_bits(words[word + 1]));
        else
            weights =
                widen_bytes(type, v_bits(words[word]) >> (type == ROWS_OF_Q4 ? at / 4 & 4 : 0),
                            staged_scale(own, stage * STAGE_PIECES * terms + at));
        chain = add_quad(x + at, weights, chain);
    }
    return chain;
}
#else
/* Takes 16 terms at a time, or the 32 of a piece of q4. Only a row of float32 may end within them.
 */
MATH_FUNCTION float add_stage_of_type(int type, const LOCAL float4 *own, int stage, int pieces,
                                      const GLOBAL float *x, float chain)
{
    const int terms = terms_in_piece(type), run = terms < 16 ? 16 / terms : 1;
    int first = 0;
    ROLLED
    for (; first + run <= pieces; first += run) {
        const float scale = staged_scale(own, (stage * STAGE_PIECES + first) * terms);
        UNROLLED
        for (int i = 0; i < run; i++)
            chain =
                add_piece(type, piece_of(own[first + i]), scale, x + (first + i) * terms, chain);
    }
    ROLLED
    for (; type == ROWS_OF_FLOAT32 && first < pieces; first++)
        chain = add_piece(type, piece_of(own[first]), 0.0f, x + first * terms, chain);
    return chain;
}

/* Each type gets a loop without branches, whose loads the compiler can issue early. */
MATH_FUNCTION float add_stage(int type, const LOCAL float4 *own, int stage, int pieces,
                              const GLOBAL float *x, float chain)
{
    switch (type) {
    case ROWS_OF_FLOAT32:
        return add_stage_of_type(ROWS_OF_FLOAT32, own, stage, pieces, x, chain);
    case ROWS_OF_BFLOAT16:
        return add_stage_of_type(ROWS_OF_BFLOAT16, own, stage, pieces, x, chain);
    case ROWS_OF_FLOAT16:
        return add_stage_of_type(ROWS_OF_FLOAT16, own, stage, pieces, x, chain);
    case ROWS_OF_Q8:
        return add_stage_of_type(ROWS_OF_Q8, own, stage, pieces, x, chain);
    default:
        return add_stage_of_type(ROWS_OF_Q4, own, stage, pieces, x, chain);
    }
}
#endif

MATH_FUNCTION void multiply_share(struct matvec_layout layout, struct matvec_share share, int slot,
                                  LOCAL struct matvec_memory *memory)
{
    const int type = (int)layout.format.type, terms = terms_in_piece(type);
    const int row_pieces = (int)layout.depth / terms, block_pieces = PRODUCT_BLOCK / terms;
    const int blocks = (row_pieces - 1) / block_pieces + 1, round_blocks = GROUP_SIZE / share.width;
    const int stages = ((int)lesser(row_pieces, block_pieces) - 1) / STAGE_PIECES + 1;
    const int own_block = slot / share.width;

    const GLOBAL stored_byte *first_row = share.matrix + share.column * layout.format.bytes;
    struct stage_loader loader;
    UNROLLED
    for (int i = 0; i < STAGE_PIECES; i++) {
        const int number = i * GROUP_SIZE + slot, chain = number / STAGE_PIECES;
        const int block = (int)lesser(chain / share.width, round_blocks - 1);
        loader.bytes[i] = row_of_chain(layout.format, share, chain) +
                          (unsigned)((block * block_pieces + number % STAGE_PIECES) * PIECE_BYTES);
        loader.pieces[i] = make_float4(0.0f, 0.0f, 0.0f, 0.0f);
    }
    loader.first_piece = first_row + layout.format.scale_bytes;
    loader.last_piece = row_of_chain(layout.format, share, share.columns - 1) +
                        (unsigned)(row_pieces - 1) * PIECE_BYTES;
    loader.is_aligned = has_aligned_pieces(layout.format, share.matrix);
    loader.scales = make_float4(0.0f, 0.0f, 0.0f, 0.0f);

    /* The first turn only loads. */
    for (int first = -round_blocks, stage = stages - 1; first < blocks;) {
        const bool ends_round = stage == stages - 1;
        const int next_first = ends_round ? first + round_blocks : first;
        const int next_stage = ends_round ? 0 : stage + 1;
        UNROLLED
        for (int i = 0; i < STAGE_PIECES; i++) {
            const int number = i * GROUP_SIZE + slot;
            memory->stages[number + number / STAGE_PIECES] = loader.pieces[i];
        }
        memory->stages[slot * STAGE_PITCH + STAGE_PIECES] = loader.scales;

        const int next_byte = next_first * block_pieces * PIECE_BYTES + next_stage * STAGE_BYTES;
        if (next_first < blocks && loader.is_aligned)
            load_stage(&loader, next_byte, true);
        else if (next_first < blocks)
            load_stage(&loader, next_byte, false);
        if (next_first < blocks && ends_round && layout.format.scale_bytes > 0)
            loader.scales = load_scales_of_block(
                layout.format, first_row + row_of_chain(layout.format, share, slot),
                next_first + own_block);
        group_barrier();

        const int piece = (first + own_block) * block_pieces + stage * STAGE_PIECES;
        /* Mesa 22 takes the 64-bit minimum of an int and a constant to be the constant. */
        const int left = row_pieces - piece, pieces = left < STAGE_PIECES ? left : STAGE_PIECES;
        ROLLED
        for (int row = 0; first >= 0 && own_block < round_blocks && row < share.rows; row++) {
            LOCAL float *chain = &memory->chains[row * GROUP_SIZE + slot];
            *chain = add_stage(type, &memory->stages[slot * STAGE_PITCH], stage, pieces,
                               share.vectors + row * layout.a_stride + piece * terms,
                               stage > 0 ? *chain : 0.0f);
        }
        group_barrier();

        for (int i = slot; first >= 0 && ends_round && i < share.rows * share.width;
             i += GROUP_SIZE)
            add_chains(&memory->chains[i / share.width * GROUP_SIZE + i % share.width], share.width,
                       (int)lesser(round_blocks, blocks - first), first == 0, &memory->totals[i]);
        first = next_first;
        stage = next_stage;
    }
}

#endif
#endif
