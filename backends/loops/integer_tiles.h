/* An INTEGER_PRODUCT on a GPU. A group computes a tile, of which each thread has a square of sums
 * in registers. Both factors pass through local memory a few blocks at a time, with q4 as bytes. A
 * line is a row of the activations, or a column's weights. */
#ifdef BUILD_integer_matmul_tiles

enum {
    THREADS_ACROSS = GROUP_SIZE < INTEGER_GROUP_WIDTH ? GROUP_SIZE : INTEGER_GROUP_WIDTH,
    THREADS_DOWN = GROUP_SIZE / THREADS_ACROSS,
    TILE_ROWS = THREADS_DOWN * INTEGER_SQUARE,
    TILE_COLUMNS = THREADS_ACROSS * INTEGER_SQUARE,
    PANEL_BLOCKS = 4
};

/* 48 bytes, so that neighbouring lines lie in different banks. */
struct staged_block {
    float4 first, second;
    float scale;
    int correction;
};

struct integer_panels {
    struct staged_block a[PANEL_BLOCKS * TILE_ROWS], b[PANEL_BLOCKS * TILE_COLUMNS];
};

MATH_FUNCTION float4 words_of(struct piece piece)
{
    return make_float4(v_from_bits(piece.x), v_from_bits(piece.y), v_from_bits(piece.z),
                       v_from_bits(piece.w));
}

MATH_FUNCTION void stage_activations(const GLOBAL float *from, bool is_q4,
                                     LOCAL struct staged_block *to)
{
    to->first = load_piece((const GLOBAL stored_byte *)from, false);
    to->second = load_piece((const GLOBAL stored_byte *)from + PIECE_BYTES, false);
    to->scale = from[ROUNDED_SCALE];
    to->correction = is_q4 ? ((const GLOBAL int *)from)[ROUNDED_CORRECTION] : 0;
}

MATH_FUNCTION void stage_weights(struct row_format format, const GLOBAL stored_byte *row,
                                 int64_t block, LOCAL struct staged_block *to)
{
    const bool is_aligned = has_aligned_pieces(format, row);
    const GLOBAL stored_byte *integers = row + format.scale_bytes;
    if (format.type == ROWS_OF_Q8) {
        to->first = load_piece(integers + block * Q_BLOCK, is_aligned);
        to->second = load_piece(integers + block * Q_BLOCK + PIECE_BYTES, is_aligned);
    } else {
        const struct piece both = piece_of(load_piece(integers + block * PIECE_BYTES, is_aligned));
        to->first = words_of(nibbles_of(both, 0));
        to->second = words_of(nibbles_of(both, 1));
    }
    to->scale = scale_at(row, block * Q_BLOCK);
}

MATH_FUNCTION struct rounded_block staged_activations(const LOCAL struct staged_block *from)
{
    const struct piece low = piece_of(from->first), high = piece_of(from->second);
    const struct rounded_block block = {{(int)low.x, (int)low.y, (int)low.z, (int)low.w,
                                         (int)high.x, (int)high.y, (int)high.z, (int)high.w},
                                        from->scale,
                                        from->correction};
    return block;
}

/* A thread's lines lie a side of the group apart. */
MATH_FUNCTION void add_block(const LOCAL struct staged_block *a, const LOCAL struct staged_block *b,
                             float sums[INTEGER_SQUARE][INTEGER_SQUARE])
{
    UNROLLED
    for (int i = 0; i < INTEGER_SQUARE; i++) {
        const struct rounded_block x = staged_activations(a + i * THREADS_DOWN);
        UNROLLED
        for (int j = 0; j < INTEGER_SQUARE; j++) {
            const LOCAL struct staged_block *y = b + j * THREADS_ACROSS;
            sums[i][j] = v_fma(dot_of_block(piece_of(y->first), piece_of(y->second), &x),
                               x.scale * y->scale, sums[i][j]);
        }
    }
}

KERNEL(integer_matmul_tiles, stored_product_layout, 3)
{
    SHARED struct integer_panels panels;
    const struct stored_product_layout all = LAYOUT(stored_product_layout);
    const int slot = thread_in_group(), down = slot / THREADS_ACROSS,
              across = slot % THREADS_ACROSS;
    int64_t tile = group_number();
    const int64_t first_row = take_digit(&tile, (all.rows - 1) / TILE_ROWS + 1) * TILE_ROWS;
    const int64_t first_column = tile * TILE_COLUMNS, blocks = (all.depth - 1) / Q_BLOCK + 1;

    float sums[INTEGER_SQUARE][INTEGER_SQUARE] = {{0.0f}};
    for (int64_t first = 0; first < blocks; first += PANEL_BLOCKS) {
        /* Loads beyond a factor repeat its last line or block. */
        for (int i = slot; i < PANEL_BLOCKS * TILE_COLUMNS; i += GROUP_SIZE) {
            const int line = i / PANEL_BLOCKS, place = i % PANEL_BLOCKS;
            const int64_t block = lesser(first + place, blocks - 1);
            const int64_t row = lesser(first_row + line, all.rows - 1);
            const int64_t column = lesser(first_column + line, all.columns - 1);
            if (line < TILE_ROWS)
                stage_activations(IN(0) + row * all.a_stride + block * ROUNDED_WORDS,
                                  all.format.type == ROWS_OF_Q4,
                                  &panels.a[place * TILE_ROWS + line]);
            stage_weights(all.format, stored_row(all.format, IN(1), all.first + column), block,
                          &panels.b[place * TILE_COLUMNS + line]);
        }
        group_barrier();
        const int count =
            first_row + down < all.rows ? (int)lesser(blocks - first, PANEL_BLOCKS) : 0;
        for (int place = 0; place < count; place++)
            add_block(&panels.a[place * TILE_ROWS + down], &panels.b[place * TILE_COLUMNS + across],
                      sums);
        group_barrier();
    }

    /* The sums pass through the first register in turn, so that this loop can stay rolled. */
    ROLLED
    for (int i = 0; i < INTEGER_SQUARE * INTEGER_SQUARE; i++) {
        const int64_t row = first_row + down + i / INTEGER_SQUARE * THREADS_DOWN;
        const int64_t column = first_column + across + i % INTEGER_SQUARE * THREADS_ACROSS;
        const int64_t element = row * all.columns + column;
        if (row < all.rows && column < all.columns)
            out[element] = finish_sums(all.epilogue, IN(2), sums[0][0], element, row, column, 1);
        UNROLLED
        for (int j = 1; j < INTEGER_SQUARE * INTEGER_SQUARE; j++)
            sums[(j - 1) / INTEGER_SQUARE][(j - 1) % INTEGER_SQUARE] =
                sums[j / INTEGER_SQUARE][j % INTEGER_SQUARE];
    }
}

#endif
