/* The entry points of a MATVEC, which find a group's share, multiply it and finish its sums. Groups
 * are numbered by their rows, which is the fastest, then by their columns, and then by their part.
 * `work` is the width of a share. */

#ifdef IS_MATVEC

struct matvec_part {
    const GLOBAL float *matrix, *operand;
    GLOBAL float *out;
    int64_t columns;
    struct epilogue epilogue;
};

/* A selection keeps the parts in registers, where an array of them would be in private memory. */
#define PART_OF(number, first, second, third) \
    ((number) == 0 ? (first) : (number) == 1 ? (second) : (third))

/* The second half of a gated product multiplies what the same thread has stored for the first. */
MATH_FUNCTION void finish_share(struct matvec_part part, struct matvec_share share,
                                int64_t first_row, bool multiplies, int slot,
                                const LOCAL float *totals)
{
    ROLLED
    for (int i = slot * LANES; i < share.rows * share.width; i += GROUP_SIZE * LANES) {
        const int count = share.columns - i % share.width;
        const int64_t row = first_row + i / share.width, column = share.column + i % share.width;
        const int64_t element = row * part.columns + column;
        if (count <= 0)
            continue;
        vfloat x = finish_sums(part.epilogue, part.operand, v_load(totals + i), element, row,
                               column, count);
        if (multiplies)
            x = math_mul(load_up_to(part.out + element, count, 0.0f), x);
        store_up_to(part.out + element, x, count);
    }
}

#if defined(BUILD_matvec_transposed)
KERNEL(matvec_transposed, matvec_layout, 7)
#elif defined(BUILD_matvec_plain)
KERNEL(matvec_plain, matvec_layout, 7)
#else
KERNEL(matvec_integers, matvec_layout, 7)
#endif
{
    SHARED struct matvec_memory memory;
    const struct matvec_layout all = LAYOUT(matvec_layout);
    const int64_t columns0 = all.columns[0], columns1 = all.columns[1], columns2 = all.columns[2];
    const struct epilogue epilogue0 = all.epilogues[0], epilogue1 = all.epilogues[1],
                          epilogue2 = all.epilogues[2];
    const int height = all.is_transposed && !all.rounds ? MATVEC_VECTORS_OF_GROUP : 1;
    int64_t tile = group_number();
    const int64_t row = take_digit(&tile, (all.rows - 1) / height + 1) * height;
    const int64_t end0 = (columns0 + work - 1) / work, end1 = end0 + (columns1 + work - 1) / work;
    const int first = (tile >= end0) + (tile >= end1);

    ROLLED
    for (int number = first; number <= first + all.is_gated; number++) {
        struct matvec_part part;
        part.matrix = PART_OF(number, IN(1), IN(2), IN(3));
        part.operand = PART_OF(number, IN(4), IN(5), IN(6));
        part.out = out + all.rows * PART_OF(first, 0, columns0, columns0 + columns1);
        part.columns = PART_OF(number, columns0, columns1, columns2);
        part.epilogue.combination =
            PART_OF(number, epilogue0.combination, epilogue1.combination, epilogue2.combination);
        part.epilogue.extent =
            PART_OF(number, epilogue0.extent, epilogue1.extent, epilogue2.extent);
        part.epilogue.activation =
            PART_OF(number, epilogue0.activation, epilogue1.activation, epilogue2.activation);
        part.epilogue.parameter =
            PART_OF(number, epilogue0.parameter, epilogue1.parameter, epilogue2.parameter);

        struct matvec_share share;
        share.vectors = IN(0) + row * all.a_stride;
        share.matrix = (const GLOBAL stored_byte *)part.matrix;
        share.column = (tile - PART_OF(first, 0, end0, end1)) * work;
        share.rows = (int)lesser(all.rows - row, height);
        share.columns = (int)lesser(part.columns - share.column, work);
        share.width = (int)work;
        multiply_share(all, share, thread_in_group(), &memory);
        finish_share(part, share, row, number > first, thread_in_group(), memory.totals);
    }
}
#endif
