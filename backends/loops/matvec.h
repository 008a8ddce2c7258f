/* What the kernels of a MATVEC share, for OpenCL and CUDA: a group's share of the work, and the
 * arithmetic on a piece, which is 16 bytes of a stored row. A lane is a column. */

#if defined(BUILD_matvec_transposed) || defined(BUILD_matvec_plain) || \
    defined(BUILD_matvec_integers)
#define IS_MATVEC
#endif

#define ROLLED _Pragma("nounroll")

/* Our own FMA is long, and each copy of it slows the build. */
#ifdef SOFTWARE_FMA
#define UNROLLED_FMAS ROLLED
#else
#define UNROLLED_FMAS UNROLLED
#endif

/* A group's rows and columns of one part's result. */
struct matvec_share {
    const GLOBAL float *vectors;      /* from its first row on */
    const GLOBAL stored_byte *matrix; /* all of it */
    int64_t column;
    int rows, columns;
    int width; /* the columns of a full share */
};

enum { PIECE_BYTES = 16, BLOCK_SCALES = PRODUCT_BLOCK / Q_BLOCK };

struct piece {
    vuint x, y, z, w;
};

MATH_FUNCTION int terms_in_piece(int type)
{
    return type == ROWS_OF_FLOAT32 ? 4 : type == ROWS_OF_Q8 ? 16 : type == ROWS_OF_Q4 ? 32 : 8;
}

/* Four neighbouring weights. */
struct quad_of_weights {
    vfloat x, y, z, w;
};

MATH_FUNCTION struct quad_of_weights widen_floats(struct piece piece)
{
    const struct quad_of_weights quad = {v_from_bits(piece.x), v_from_bits(piece.y),
                                         v_from_bits(piece.z), v_from_bits(piece.w)};
    return quad;
}

MATH_FUNCTION struct quad_of_weights widen_pairs(int type, vuint low, vuint high)
{
    const struct quad_of_weights quad = {widen_halves(type, low), widen_halves(type, low >> 16),
                                         widen_halves(type, high), widen_halves(type, high >> 16)};
    return quad;
}

/* Widens a word's bytes, or their low halves for q4, with the bits of widen_integers. A GPU
 * converts integers at an eighth of the rate of its FMAs, so each is made unsigned and set into the
 * bits of 4096. Taking away what that adds is exact, since a scale has only 11 significant bits. */
MATH_FUNCTION struct quad_of_weights widen_bytes(int type, vuint word, vfloat scale)
{
    const unsigned base = 0x45800000u, field = (type == ROWS_OF_Q8 ? 255u : 15u) << 11;
    const vuint bytes = type == ROWS_OF_Q8 ? word ^ 0x80808080u : word;
    const vfloat excess = scale * -(float)(4096 + (type == ROWS_OF_Q8 ? Q8_ZERO : Q4_ZERO));
    const struct quad_of_weights quad = {
        v_fma(v_from_bits((bytes << 11 & field) | base), scale, excess),
        v_fma(v_from_bits((bytes << 3 & field) | base), scale, excess),
        v_fma(v_from_bits((bytes >> 5 & field) | base), scale, excess),
        v_fma(v_from_bits((bytes >> 13 & field) | base), scale, excess)};
    return quad;
}

MATH_FUNCTION vfloat add_quad(const GLOBAL float *x, struct quad_of_weights weights, vfloat chain)
{
    const float4 terms = *(const GLOBAL float4 *)x;
    chain = v_fma(terms.x, weights.x, chain);
    chain = v_fma(terms.y, weights.y, chain);
    chain = v_fma(terms.z, weights.z, chain);
    return v_fma(terms.w, weights.w, chain);
}

MATH_FUNCTION vfloat add_bytes(int type, struct piece piece, int shift, vfloat scale,
                               const GLOBAL float *x, vfloat chain)
{
    chain = add_quad(x, widen_bytes(type, piece.x >> shift, scale), chain);
    chain = add_quad(x + 4, widen_bytes(type, piece.y >> shift, scale), chain);
    chain = add_quad(x + 8, widen_bytes(type, piece.z >> shift, scale), chain);
    return add_quad(x + 12, widen_bytes(type, piece.w >> shift, scale), chain);
}

/* Adds a piece's terms to a chain. Only q8 and q4 have a scale. */
MATH_FUNCTION vfloat add_piece(int type, struct piece piece, vfloat scale, const GLOBAL float *x,
                               vfloat chain)
{
    if (type == ROWS_OF_FLOAT32)
        return add_quad(x, widen_floats(piece), chain);
    if (type == ROWS_OF_BFLOAT16 || type == ROWS_OF_FLOAT16)
        return add_quad(x + 4, widen_pairs(type, piece.z, piece.w),
                        add_quad(x, widen_pairs(type, piece.x, piece.y), chain));
    chain = add_bytes(type, piece, 0, scale, x, chain);
    return type == ROWS_OF_Q8 ? chain : add_bytes(type, piece, 4, scale, x + 16, chain);
}

/* A block of activations, as ROUND writes it for weights of that type. */
struct rounded_block {
    int words[Q_BLOCK / 4];
    float scale;
    int correction;
};

/* Has the bits of round_blocks in conversion.h, for one block in registers. */
MATH_FUNCTION struct rounded_block round_block(int type, const float *x)
{
    vfloat size = v_splat(0.0f), sum = size;
    UNROLLED
    for (int at = 0; at < Q_BLOCK; at += LANES)
        size = v_max(v_abs(v_load(x + at)), size);
    const vfloat scale = scale_of_activations(greatest_lane(size)),
                 inverse = inverse_or_zero(scale);
    unsigned bits[Q_BLOCK];
    UNROLLED_FMAS
    for (int at = 0; at < Q_BLOCK; at += LANES) {
        const vfloat shifted = v_fma(v_load(x + at), inverse, INTEGER_SHIFT);
        v_store(bits + at, v_bits(shifted) & 255u);
        sum += shifted - INTEGER_SHIFT;
    }
    struct rounded_block block;
    UNROLLED
    for (int at = 0; at < Q_BLOCK; at += 4)
        block.words[at / 4] =
            (int)(bits[at] | bits[at + 1] << 8 | bits[at + 2] << 16 | bits[at + 3] << 24);
    const vfloat total = v_splat(v_total(sum));
    const vmask is_finite = v_abs(total) < INFINITY;
    block.scale = v_first(v_select(is_finite, scale, NAN));
    block.correction = type == ROWS_OF_Q4 ? (int)v_first(v_keep(is_finite, total)) * -Q4_ZERO : 0;
    return block;
}

MATH_FUNCTION vint dot_of_piece(struct piece piece, const int *words, vint dot)
{
    dot = v_dot4(v_signed(piece.x), v_splat_int(words[0]), dot);
    dot = v_dot4(v_signed(piece.y), v_splat_int(words[1]), dot);
    dot = v_dot4(v_signed(piece.z), v_splat_int(words[2]), dot);
    return v_dot4(v_signed(piece.w), v_splat_int(words[3]), dot);
}

/* The bytes of one half of a q4 block, which are unsigned. */
MATH_FUNCTION struct piece nibbles_of(struct piece piece, int half_number)
{
    const int shift = 4 * half_number;
    const unsigned low = 0x0f0f0f0fu;
    const struct piece bytes = {piece.x >> shift & low, piece.y >> shift & low,
                                piece.z >> shift & low, piece.w >> shift & low};
    return bytes;
}

/* The dot product of a block, whose integers are the bytes of two pieces. */
MATH_FUNCTION vfloat dot_of_block(struct piece first, struct piece second,
                                  const struct rounded_block *x)
{
    const vint dot = dot_of_piece(first, x->words, v_splat_int(x->correction));
    return v_to_float(dot_of_piece(second, x->words + 4, dot));
}

#if LANES == 1
MATH_FUNCTION struct piece piece_of(float4 words)
{
    const struct piece piece = {v_bits(words.x), v_bits(words.y), v_bits(words.z), v_bits(words.w)};
    return piece;
}

/* The scales at the start of a row leave its pieces aligned only to words, unless the row is whole
 * blocks of a product. */
MATH_FUNCTION bool has_aligned_pieces(struct row_format format, const GLOBAL stored_byte *matrix)
{
    return (((int64_t)matrix | format.bytes | format.scale_bytes) & (PIECE_BYTES - 1)) == 0;
}

MATH_FUNCTION float4 load_piece(const GLOBAL stored_byte *from, bool is_aligned)
{
    const GLOBAL float *words = (const GLOBAL float *)from;
    if (is_aligned)
        return *(const GLOBAL float4 *)from;
    return make_float4(words[0], words[1], words[2], words[3]);
}
#endif
