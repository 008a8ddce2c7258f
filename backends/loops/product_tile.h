/* What the product's kernels share: finding a group's tile and its part of an epilogue's operand,
 * and the reduction after split-K. */

struct tile {
    int64_t a, b, out;   /* the offsets of its first elements */
    int64_t row, column; /* of its first element, in its matrix */
    int rows, columns, terms;
    bool adds; /* its first block is not the first of the sum */
};

MATH_FUNCTION int64_t count_results(struct product_layout layout)
{
    return layout.count * layout.rows * layout.columns;
}

MATH_FUNCTION struct tile tile_at(struct product_layout layout, struct product_pass pass,
                                  int64_t group)
{
    group += pass.first_group;
    int64_t column =
        take_digit(&group, (layout.columns - 1) / pass.tile_columns + 1) * pass.tile_columns;
    int64_t row = take_digit(&group, (layout.rows - 1) / pass.tile_rows + 1) * pass.tile_rows;
    int64_t block = take_digit(&group, pass.is_split_k ? pass.blocks : 1);
    int64_t term = (pass.first_block + block) * PRODUCT_BLOCK;
    int64_t batch = group, in_batch = take_digit(&batch, layout.group_size);

    struct tile tile;
    tile.a = batch * layout.a.next_group + in_batch * layout.a.next + row * layout.a.across +
             term * layout.a.along;
    tile.b = batch * layout.b.next_group + in_batch * layout.b.next + column * layout.b.across +
             term * layout.b.along;
    tile.out = block * count_results(layout) + group * layout.rows * layout.columns +
               row * pass.row_stride + column * pass.column_stride;
    tile.row = row;
    tile.column = column;
    tile.rows = (int)lesser(pass.tile_rows, layout.rows - row);
    tile.columns = (int)lesser(pass.tile_columns, layout.columns - column);
    tile.terms =
        (int)lesser((pass.is_split_k ? 1 : pass.blocks) * PRODUCT_BLOCK, layout.depth - term);
    tile.adds = !pass.is_split_k && term > 0;
    return tile;
}

/* The part of a tile's result that starts at this row and column, which may be past its edge. */
MATH_FUNCTION struct tile cut_tile(struct product_pass pass, struct tile tile, int row, int column)
{
    tile.out += row * pass.row_stride + column * pass.column_stride;
    tile.row += row;
    tile.column += column;
    tile.rows -= row;
    tile.columns -= column;
    return tile;
}

struct operand_place {
    int64_t first, row_stride, column_stride;
};

MATH_FUNCTION struct operand_place locate_operand(struct product_pass pass, struct tile tile)
{
    struct operand_place place = {tile.out, pass.row_stride, pass.column_stride};
    if (pass.epilogue.extent != PER_ELEMENT) {
        const bool follows_rows = (pass.epilogue.extent == PER_ROW) != (pass.is_transposed != 0);
        place.first = follows_rows ? tile.row : tile.column;
        place.row_stride = follows_rows;
        place.column_stride = !follows_rows;
    }
    return place;
}

#ifdef BUILD_product_blocks

/* Adds `count` values to `sum` in order, loading CHUNK at a time to hide their latency. */
MATH_FUNCTION float add_in_order(float sum, const GLOBAL float *parts, int64_t stride, int count)
{
    for (; count >= CHUNK; count -= CHUNK, parts += CHUNK * stride) {
        float x[CHUNK];
        UNROLLED
        for (int i = 0; i < CHUNK; i++)
            x[i] = parts[i * stride];
        UNROLLED
        for (int i = 0; i < CHUNK; i++)
            sum += x[i];
    }
    for (int i = 0; i < count; i++)
        sum += parts[i * stride];
    return sum;
}

/* Adds up the blocks' results after a split-K pass. A group takes `tile_columns` elements. The
 * layout is never a transpose. */
MATH_FUNCTION void add_blocks(struct product_layout layout, struct product_pass pass, int64_t group,
                              int slot, const GLOBAL float *parts, const GLOBAL float *operand,
                              GLOBAL float *out)
{
    int64_t results = count_results(layout), start = group * pass.tile_columns;
    int64_t end = lesser(start + pass.tile_columns, results);
    for (int64_t i = start + slot; i < end; i += GROUP_SIZE) {
        float first = pass.first_block ? out[i] + parts[i] : parts[i];
        float sum = add_in_order(first, parts + i + results, results, (int)pass.blocks - 1);
        if (has_epilogue(pass.epilogue))
            sum = finish_sums(pass.epilogue, operand, sum, i, i / layout.columns % layout.rows,
                              i % layout.columns, 1);
        out[i] = sum;
    }
}

#endif
