/* The layouts of the commands for affine quantisation. As layout.h is, this file is kernel source.
 */
#ifndef EG_AFFINE_LAYOUT_H
#define EG_AFFINE_LAYOUT_H

enum quantize_stage {
    /* `out` gets the least and the largest of each block of an item, with 0 among them. Both are
     * NaN if an element is. */
    QUANTIZE_RANGES,
    /* From items of one block to the two results of eg_fit_quantization. */
    QUANTIZE_FIT,
    /* `out` gets packed words. in[1] has the items' scales, and in[2] their zero points, as
     * numbers.
     */
    QUANTIZE_BYTES
};

enum { RANGE_BLOCK = 4096 };

struct quantize_layout {
    int64_t items, length;
    int stage;
    int is_signed;             /* of the bytes */
    int scale_step, zero_step; /* 1, or 0 where one number serves all items */
};

/* One factor of a BYTE_PRODUCT and its zero points, both packed words of one 8-bit type. The
 * strides count bytes, and are named as in factor_layout. */
struct byte_factor {
    int64_t along, across, next;
    int64_t zeros_across, zeros_next;
    int64_t is_signed;
};

/* The strides of floats that vary only with a result's column and matrix. */
struct column_steps {
    int64_t across, next; /* `across` is 0 or 1 */
};

enum { BYTES_A, BYTES_B, BYTES_A_ZEROS, BYTES_B_ZEROS, BYTES_SCALES, BYTES_BIASES, BYTES_INPUTS };

/* `count` products of a {rows, depth} and b {depth, columns}, each less its zero points, summed in
 * 32 bits that wrap around. a's terms are neighbours. `out` is a dense {count, rows, columns} of
 * those integers; or of floats, which are each multiplied by a scale and then added to a bias. */
struct byte_product_layout {
    int64_t count, rows, columns, depth;
    struct byte_factor a, b;
    struct column_steps scales, biases;
    int has_scales, has_biases; /* there are biases only with scales */
};

#endif
