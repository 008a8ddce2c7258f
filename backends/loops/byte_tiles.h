/* A BYTE_PRODUCT for OpenCL and CUDA. As in integer_tiles.h, a group computes a tile, and each
 * thread a square of it, whose columns are vectors on a CPU device. A line is a row of a or a
 * column of b. Both pass through local memory as words of signed bytes, so an unsigned factor and
 * its zero points lose 128. With zero points y and z:
 *
 *   sum of (a - y)(b - z) = sum of ab - y * (sum of b) - z * (sum of (a - y)) */
#ifdef BUILD_byte_matmul_tasks

enum {
    THREADS_ACROSS = GROUP_SIZE < INTEGER_GROUP_WIDTH ? GROUP_SIZE : INTEGER_GROUP_WIDTH,
    TILE_ROWS = GROUP_SIZE / THREADS_ACROSS * INTEGER_SQUARE,
    TILE_COLUMNS = THREADS_ACROSS * INTEGER_SQUARE * LANES,
    TILE_LINES = TILE_ROWS + TILE_COLUMNS,
    PANEL_WORDS = 16,
    WORD_PITCH = TILE_LINES + 4 /* spreads a line's words over the banks */
};

/* The rows come first, and then the columns. */
struct byte_panel {
    int words[PANEL_WORDS * WORD_PITCH];
    unsigned sums[TILE_LINES];
} __attribute__((aligned(16)));

/* A factor's lines in this tile. */
struct byte_lines {
    const GLOBAL stored_byte *first;
    int64_t along, across;
    int count;
    unsigned flips;
};

MATH_FUNCTION struct byte_lines lines_of(struct byte_factor factor, const GLOBAL float *memory,
                                         int64_t matrix, int64_t first, int64_t count)
{
    const struct byte_lines lines = {
        (const GLOBAL stored_byte *)memory + matrix * factor.next + first * factor.across,
        factor.along, factor.across, (int)count, factor.is_signed ? 0u : 0x80808080u};
    return lines;
}

/* Neighbouring threads read neighbouring bytes. Whatever lies beyond the factor is zeros. */
MATH_FUNCTION void stage_lines(struct byte_lines lines, int height, int64_t first_term,
                               int64_t depth, LOCAL int *words)
{
    for (int i = thread_in_group(); i < height * PANEL_WORDS; i += GROUP_SIZE) {
        const int line = lines.along == 1 ? i / PANEL_WORDS : i % height;
        const int place = lines.along == 1 ? i % PANEL_WORDS : i / height;
        const int64_t term = first_term + 4 * place, left = line < lines.count ? depth - term : 0;
        const GLOBAL stored_byte *from = lines.first + line * lines.across + term * lines.along;
        unsigned word = 0;
        if (left >= 4 && lines.along == 1 && ((int64_t)from & 3) == 0) {
            word = *(const GLOBAL unsigned *)from ^ lines.flips;
        } else {
            UNROLLED
            for (int k = 0; k < 4; k++)
                if (k < left)
                    word |= ((from[k * lines.along] ^ lines.flips) & 0xffu) << 8 * k;
        }
        words[place * WORD_PITCH + line] = (int)word;
    }
}

/* A panel's sums cannot overflow; the callers add them as unsigned numbers, which wrap around. */
MATH_FUNCTION void sum_lines(LOCAL struct byte_panel *panel, bool is_first)
{
    for (int line = thread_in_group(); line < TILE_LINES; line += GROUP_SIZE) {
        int sum = 0;
        UNROLLED
        for (int place = 0; place < PANEL_WORDS; place++)
            sum = v_dot4(panel->words[place * WORD_PITCH + line], 0x01010101, sum);
        panel->sums[line] = (is_first ? 0u : panel->sums[line]) + (unsigned)sum;
    }
}

MATH_FUNCTION void add_panel(const LOCAL int *a, const LOCAL int *b, vuint *sums)
{
    vint dots[INTEGER_SQUARE * INTEGER_SQUARE];
    UNROLLED
    for (int i = 0; i < INTEGER_SQUARE * INTEGER_SQUARE; i++)
        dots[i] = v_splat_int(0);
    for (int at = 0; at < PANEL_WORDS * WORD_PITCH; at += WORD_PITCH) {
        UNROLLED
        for (int i = 0; i < INTEGER_SQUARE * INTEGER_SQUARE; i++) {
            const vint x = v_splat_int(a[at + i / INTEGER_SQUARE]);
            const vint y = v_load_int(b + at + i % INTEGER_SQUARE * LANES);
            dots[i] = v_dot4(x, y, dots[i]);
        }
    }
    UNROLLED
    for (int i = 0; i < INTEGER_SQUARE * INTEGER_SQUARE; i++)
        sums[i] += v_unsigned(dots[i]);
}

MATH_FUNCTION unsigned zero_point_of(struct byte_factor factor, const GLOBAL float *memory,
                                     int64_t matrix, int64_t line)
{
    const unsigned byte = ((
        const GLOBAL stored_byte *)memory)[matrix * factor.zeros_next + line * factor.zeros_across];
    return (factor.is_signed ? byte ^ 0x80u : byte) - 0x80u;
}

WIDE_KERNEL(byte_matmul_tasks, byte_product_layout, 6)
{
    SHARED struct byte_panel panel;
    DECLARE_WIDE_LAYOUT(byte_product_layout);
    const struct byte_product_layout all = *byte_product_layout;
    const int down = thread_in_group() / THREADS_ACROSS * INTEGER_SQUARE;
    const int across = thread_in_group() % THREADS_ACROSS * INTEGER_SQUARE * LANES;
    int64_t matrix = group_number();
    const int64_t first_row = take_digit(&matrix, (all.rows - 1) / TILE_ROWS + 1) * TILE_ROWS;
    const int64_t first_column =
        take_digit(&matrix, (all.columns - 1) / TILE_COLUMNS + 1) * TILE_COLUMNS;
    const struct byte_lines a =
        lines_of(all.a, IN(0), matrix, first_row, lesser(all.rows - first_row, TILE_ROWS));
    const struct byte_lines b = lines_of(all.b, IN(1), matrix, first_column,
                                         lesser(all.columns - first_column, TILE_COLUMNS));

    vuint sums[INTEGER_SQUARE * INTEGER_SQUARE];
    UNROLLED
    for (int i = 0; i < INTEGER_SQUARE * INTEGER_SQUARE; i++)
        sums[i] = v_splat_bits(0u);
    for (int64_t term = 0; term < all.depth; term += 4 * PANEL_WORDS) {
        stage_lines(a, TILE_ROWS, term, all.depth, panel.words);
        stage_lines(b, TILE_COLUMNS, term, all.depth, panel.words + TILE_ROWS);
        group_barrier();
        sum_lines(&panel, term == 0);
        add_panel(panel.words + down, panel.words + TILE_ROWS + across, sums);
        group_barrier();
    }

    /* The sums pass through the first register in turn, so that this loop can stay rolled. */
    ROLLED
    for (int i = 0; i < INTEGER_SQUARE * INTEGER_SQUARE; i++) {
        unsigned lanes[LANES];
        v_store(lanes, sums[0]);
        for (int lane = 0; lane < LANES; lane++) {
            const int own_row = down + i / INTEGER_SQUARE;
            const int own_column = across + i % INTEGER_SQUARE * LANES + lane;
            if (own_row >= a.count || own_column >= b.count)
                continue;
            const int64_t row = first_row + own_row, column = first_column + own_column;
            const unsigned y = zero_point_of(all.a, IN(2), matrix, row);
            const unsigned z = zero_point_of(all.b, IN(3), matrix, column);
            const int sum = (int)(lanes[lane] - y * panel.sums[TILE_ROWS + own_column] -
                                  z * (panel.sums[own_row] - y * (unsigned)all.depth));
            GLOBAL float *to = out + (matrix * all.rows + row) * all.columns + column;
            if (!all.has_scales) {
                *(GLOBAL int *)to = sum;
                continue;
            }
            const float scaled = v_first(v_to_float(v_splat_int(sum))) *
                                 IN(4)[matrix * all.scales.next + column * all.scales.across];
            *to = all.has_biases
                      ? scaled + IN(5)[matrix * all.biases.next + column * all.biases.across]
                      : scaled;
        }
        UNROLLED
        for (int j = 1; j < INTEGER_SQUARE * INTEGER_SQUARE; j++)
            sums[j - 1] = sums[j];
    }
}

#endif
