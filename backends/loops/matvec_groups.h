/* A MATVEC on a GPU. Each kernel has a `multiply_share`, which leaves the sum of a share's row r
 * and column c in totals[r * width + c]. That element is the work of thread number (r * width + c)
 * % GROUP_SIZE, so the same thread may read it without a barrier.
 *
 * The order of products leaves a chain of FMAs for each column and block of PRODUCT_BLOCK terms. A
 * group runs the chains of several neighbouring blocks side by side, which is a round, and then
 * adds them in order. */
#if defined(IS_MATVEC) && LANES == 1

/* Adds `count` chains, which lie `stride` apart, to a total, or starts the total with them. */
MATH_FUNCTION void add_chains(const LOCAL float *chains, int stride, int count, bool is_first,
                              LOCAL float *total)
{
    float sum = is_first ? chains[0] : *total + chains[0];
    for (int i = 1; i < count; i++)
        sum += chains[i * stride];
    *total = sum;
}

#ifdef BUILD_matvec_transposed
/* A thread has one chain, whose weights are neighbours. For the loads to be coalesced, the group
 * copies a stage of each chain to local memory: 128 bytes, which 8 threads load. The next stage
 * waits in registers meanwhile. A ninth piece holds the chain's scales, and keeps the chains in
 * different banks. */
enum { STAGE_PIECES = 8, STAGE_BYTES = STAGE_PIECES * PIECE_BYTES, STAGE_PITCH = STAGE_PIECES + 1 };

struct matvec_memory {
    float4 stages[GROUP_SIZE * STAGE_PITCH];
    float chains[MATVEC_VECTORS_OF_GROUP * GROUP_SIZE],
        totals[MATVEC_VECTORS_OF_GROUP * GROUP_SIZE];
};

/* What a thread copies. Loads beyond the matrix repeat its last row, or a row's last piece. */
struct stage_loader {
    const GLOBAL stored_byte *first_row; /* of the share, from its first piece */
    unsigned rows[STAGE_PIECES];         /* how far after that */
    int bytes[STAGE_PIECES], last_byte;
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
        const int byte = first_byte + loader->bytes[i];
        loader->pieces[i] = load_piece(
            loader->first_row +
                (loader->rows[i] + (unsigned)(byte < loader->last_byte ? byte : loader->last_byte)),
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

/* Takes Q_BLOCK terms at a time. Only a row of float32 may end within them. */
MATH_FUNCTION float add_stage_of_type(int type, const LOCAL float4 *own, int stage, int pieces,
                                      const GLOBAL float *x, float chain)
{
    const int terms = terms_in_piece(type), run = Q_BLOCK / terms;
    int first = 0;
    ROLLED
    for (; first + run <= pieces; first += run) {
        const int number = (stage * STAGE_PIECES + first) / run;
        const float pair = ((const LOCAL float *)(own + STAGE_PIECES))[number >> 1];
        const float scale = v_from_float16(v_bits(pair) >> (number & 1) * 16);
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
        loader.rows[i] = row_of_chain(layout.format, share, chain);
        loader.bytes[i] = (block * block_pieces + number % STAGE_PIECES) * PIECE_BYTES;
        loader.pieces[i] = make_float4(0.0f, 0.0f, 0.0f, 0.0f);
    }
    loader.first_row = first_row + layout.format.scale_bytes;
    loader.last_byte = (row_pieces - 1) * PIECE_BYTES;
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
        const int pieces = (int)lesser(row_pieces - piece, STAGE_PIECES);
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

#ifdef BUILD_matvec_plain
/* A thread has the chains of four neighbouring columns, so a warp's loads are coalesced as they
 * are. Many must be in flight, but on a CPU unrolling only slows the build. */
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

#ifdef BUILD_matvec_integers
/* Integers add in any order, so a thread takes a block of Q_BLOCK terms, and a warp's loads are
 * coalesced as they are. The thread rounds its block of the vector, and meets that with the weights
 * of several columns. Only the scaling is a chain, which runs in local memory. */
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
