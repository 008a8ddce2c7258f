/* DequantizePacked: GGUF's blocks of small codes, each with its own scales. The formats that need
 * a fitted codebook are left out. */
#include "onnx/importer.h"

#include <string.h>

/* In the order of the importer's row. */
enum { Q4_0, Q4_1, Q5_0, Q5_1, Q8_0, Q8_1, MXFP4, Q2_K, Q3_K, Q4_K, Q5_K, Q6_K, Q8_K };

/* Some of a block's bytes, which hold numbers of `bits` each. Each run of bytes gives first the
 * lowest bits of all its bytes, then the next, and so on. Numbers of 8 bits are signed. */
struct field {
    int first, bytes, run, bits;
};

enum { NO_OFFSET = -1 };

static const struct block_format {
    int elements, bytes;
    int scale, offset; /* the places of these two numbers */
    int zero;
    struct field low, high; /* the codes' bits */
} formats[] = {
    [Q4_0] = {32, 18, 0, NO_OFFSET, 8, .low = {2, 16, 16, 4}},
    [Q4_1] = {32, 20, 0, 2, 0, .low = {4, 16, 16, 4}},
    [Q5_0] = {32, 22, 0, NO_OFFSET, 16, .low = {6, 16, 16, 4}, {2, 4, 1, 1}},
    [Q5_1] = {32, 24, 0, 2, 0, .low = {8, 16, 16, 4}, {4, 4, 1, 1}},
    [Q8_0] = {32, 34, 0, NO_OFFSET, 0, .low = {2, 32, 32, 8}},
    [Q8_1] = {32, 36, 0, NO_OFFSET, 0, .low = {4, 32, 32, 8}},
    [MXFP4] = {32, 17, 0, NO_OFFSET, 0, .low = {1, 16, 16, 4}},
    [Q2_K] = {256, 84, 80, 82, 0, .low = {16, 64, 32, 2}},
    [Q3_K] = {256, 110, 108, NO_OFFSET, 4, .low = {32, 64, 32, 2}, {0, 32, 32, 1}},
    [Q4_K] = {256, 144, 0, 2, 0, .low = {16, 128, 32, 4}},
    [Q5_K] = {256, 176, 0, 2, 0, .low = {48, 128, 32, 4}, {16, 32, 32, 1}},
    [Q6_K] = {256, 210, 208, NO_OFFSET, 32, .low = {0, 128, 64, 4}, {128, 64, 32, 2}},
    [Q8_K] = {256, 292, 0, NO_OFFSET, 0, .low = {4, 256, 256, 8}},
};

enum { TABLE_CODES = 16 };

static const float doubled_e2m1[TABLE_CODES] = {0, 1,  2,  3,  4,  6,  8,  12,
                                                0, -1, -2, -3, -4, -6, -8, -12};

/* `blocks` is {count, bytes}, as int32. */
static eg_expr bytes_at(eg_expr blocks, int first, int count)
{
    return eg_slice(blocks, 1, first, first + count, 1);
}

static eg_expr bits_of(eg_expr x, int first, int count)
{
    return eg_bitwise_and(eg_shift_right(x, scalar_like(x, first)),
                          scalar_like(x, (1 << count) - 1));
}

static eg_expr join_bits(eg_expr low, int bits, eg_expr high)
{
    return eg_bitwise_or(low, eg_shift_left(high, scalar_like(high, bits)));
}

static eg_expr read_field(eg_expr blocks, struct field field)
{
    const eg_expr bytes = bytes_at(blocks, field.first, field.bytes);
    if (field.bits == 8)
        return eg_cast(bytes, EG_INT8);
    const eg_expr runs = reshape_item(bytes, EG_SHAPE(-1, 1, field.run));
    const eg_expr shifts = eg_arange_indices(eg_graph_of(blocks), 0, 8, field.bits);
    const eg_expr moved = eg_shift_right(runs, reshape_item(shifts, EG_SHAPE(-1, 1)));
    return reshape_item(eg_bitwise_and(moved, scalar_like(moved, (1 << field.bits) - 1)),
                        EG_SHAPE(-1, field.bytes * 8 / field.bits));
}

static eg_expr half_word_at(eg_expr blocks, int first)
{
    return join_bits(bytes_at(blocks, first, 1), 8, bytes_at(blocks, first + 1, 1));
}

/* The fields move to a float32's places, and a product then makes up the exponent's bias. */
static eg_expr float16_at(eg_expr blocks, int first)
{
    const eg_expr bits = half_word_at(blocks, first), size = bits_of(bits, 0, 15);
    const eg_expr moved =
        join_bits(eg_shift_left(size, scalar_like(size, 13)), 31, bits_of(bits, 15, 1));
    const eg_expr special = eg_bitwise_or(moved, scalar_like(moved, 0x7f800000));
    return eg_where(eg_less(size, scalar_like(size, 0x7c00)),
                    eg_mul_const(eg_bit_cast(moved, EG_FLOAT32), 0x1p112F),
                    eg_bit_cast(special, EG_FLOAT32));
}

static eg_expr look_up(eg_expr codes, const float *table, int64_t count)
{
    return eg_take(eg_input(eg_graph_of(codes), EG_SHAPE(count), table), 0, codes);
}

static eg_expr block_scales(eg_expr blocks, int choice)
{
    if (choice == Q8_K)
        return eg_bit_cast(join_bits(half_word_at(blocks, 0), 16, half_word_at(blocks, 2)),
                           EG_FLOAT32);
    if (choice != MXFP4)
        return float16_at(blocks, formats[choice].scale);
    /* Half of 2^(e - 127) for the byte e, made from bits so that no float mode can flush it. */
    float powers[UINT8_MAX + 1];
    for (uint32_t e = 0; e <= UINT8_MAX; e++)
        memcpy(&powers[e], &(uint32_t){e < 2 ? 1U << (21 + e) : (e - 1) << 23}, sizeof *powers);
    return look_up(bytes_at(blocks, 0, 1), powers, UINT8_MAX + 1);
}

static eg_expr code_values(eg_expr blocks, int choice)
{
    const struct block_format *format = &formats[choice];
    eg_expr codes = read_field(blocks, format->low);
    if (format->high.bits > 0)
        codes = join_bits(codes, format->low.bits, read_field(blocks, format->high));
    if (choice == MXFP4)
        return look_up(codes, doubled_e2m1, TABLE_CODES);
    return eg_add_const(eg_cast(codes, EG_FLOAT32), (float)-format->zero);
}

/* The integers by which each equal part of a long block multiplies its scale, or its offset. */
static eg_expr part_factors(eg_expr blocks, int choice, bool of_offset)
{
    if (choice == Q2_K)
        return bits_of(bytes_at(blocks, 0, 16), of_offset ? 4 : 0, 4);
    if (choice == Q3_K) {
        const eg_expr factors = join_bits(read_field(blocks, (struct field){96, 8, 8, 4}), 4,
                                          read_field(blocks, (struct field){104, 4, 4, 2}));
        return eg_sub(factors, scalar_like(factors, 32));
    }
    if (choice == Q6_K)
        return read_field(blocks, (struct field){192, 16, 16, 8});
    const eg_expr own = bytes_at(blocks, of_offset ? 8 : 4, 4);
    const eg_expr halves[] = {
        bits_of(own, 0, 6),
        join_bits(bits_of(bytes_at(blocks, 12, 4), of_offset ? 4 : 0, 4), 4, bits_of(own, 6, 2))};
    return eg_concat(halves, 2, 1);
}

/* A number for each block, as {blocks, parts, 1}. */
static eg_expr for_each_part(eg_expr x, eg_expr blocks, int choice, bool of_offset)
{
    if (choice >= Q2_K && choice < Q8_K) {
        x = eg_mul(x, eg_cast(part_factors(blocks, choice, of_offset), EG_FLOAT32));
        x = of_offset ? eg_neg(x) : x;
    }
    return eg_stack(&x, 1, -1);
}

static eg_expr decode_blocks(eg_expr blocks, int choice)
{
    const eg_expr scales = for_each_part(block_scales(blocks, choice), blocks, choice, false);
    if (eg_expr_status(scales) != EG_OK)
        return scales;
    eg_shape parts = eg_shape_of(scales);
    parts.sizes[2] = formats[choice].elements / parts.sizes[1];
    const eg_expr scaled = eg_mul(reshape_item(code_values(blocks, choice), parts), scales);
    if (formats[choice].offset == NO_OFFSET)
        return scaled;
    return eg_add(scaled,
                  for_each_part(float16_at(blocks, formats[choice].offset), blocks, choice, true));
}

static eg_expr import_dequantize_packed(struct call *call)
{
    const int choice = choice_attribute(call, "format");
    const eg_shape shape = checked_shape(call, integers_attribute(call, "shape"));
    const eg_shape payload = input_shape(call, 0);
    const int elements = formats[choice].elements, bytes = formats[choice].bytes;
    call->float_type = type_attribute(call, "output_dtype", EG_FLOAT32);
    if (!has_attribute(call, "format") || eg_type_is_integer(call->float_type))
        return refuse(call, "it needs a format, and an output type of numbers");
    if (shape.rank == 0 || shape.sizes[shape.rank - 1] % elements != 0)
        return refuse(call, "the shape's last size must be a multiple of %d", elements);
    const int64_t count = size_between(shape, 0, shape.rank) / elements;
    if (input_type(call, 0) != EG_UINT8 || payload.rank != 1 || payload.sizes[0] % bytes != 0 ||
        payload.sizes[0] / bytes != count)
        return refuse(call, "x must be a vector of uint8, with %" PRId64 " blocks of %d bytes",
                      count, bytes);
    if (count == 0)
        return eg_constant(call->graph, shape, 0);
    const eg_expr blocks = eg_cast(reshape_item(input(call, 0), EG_SHAPE(count, bytes)), EG_INT32);
    return reshape_item(decode_blocks(blocks, choice), shape);
}

const struct importer gguf_importers[] = {
    {"DequantizePacked", 29, import_dequantize_packed,
     .attributes = "format=gguf:q4_0|gguf:q4_1|gguf:q5_0|gguf:q5_1|gguf:q8_0|gguf:q8_1|"
                   "gguf:mxfp4|gguf:q2_k|gguf:q3_k|gguf:q4_k|gguf:q5_k|gguf:q6_k|gguf:q8_k "
                   "output_dtype:type shape"},
    {0},
};
