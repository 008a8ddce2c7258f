/* The ops whose arguments a signature describes in full, in the order of their headers. */
#include "python/core/call.h"

#define FLOAT(number) ((float)a[number].d)

#define UNARY(name) OP(name, "f", eg_##name(a[0].x))
#define BINARY(name) OP(name, "ff", eg_##name(a[0].x, a[1].x))
#define ROUNDING(name) OP(name, "fb", eg_##name(a[0].x, (eg_gradient_mode)a[1].b))
#define REDUCTION(name, letter) \
    OP(name, letter "ab", eg_##name(a[0].x, a[2].b ? eg_kept_axes(a[1].axes) : a[1].axes))

/* One row for each line reads best, and clang-format would join them. */
/* clang-format off */
OP(constant, "ghd", eg_constant(call->scope->graph, a[1].shape, FLOAT(2)))
OP(arange, "gddd", eg_arange(call->scope->graph, a[1].d, a[2].d, a[3].d))
OP(arange_indices, "giii", eg_arange_indices(call->scope->graph, a[1].i, a[2].i, a[3].i))
OP(one_hot, "jn", eg_one_hot(a[0].x, a[1].n))
OP(sparse, "hjfd", eg_sparse(a[0].shape, a[1].x, a[2].x, FLOAT(3)))
OP(integer_product, "ff", eg_integer_product(a[0].x, a[1].x))

UNARY(sin) UNARY(cos) UNARY(tan) UNARY(asin) UNARY(acos) UNARY(atan)
UNARY(sinh) UNARY(cosh) UNARY(tanh) UNARY(asinh) UNARY(acosh) UNARY(atanh)
UNARY(exp) UNARY(log) UNARY(expm1) UNARY(log1p) UNARY(sqrt) UNARY(erf) UNARY(lgamma)
UNARY(sigmoid) UNARY(log_sigmoid) UNARY(relu) UNARY(selu) UNARY(softsign)
UNARY(gelu) UNARY(gelu_tanh) UNARY(square) UNARY(cube) UNARY(stop_gradient)
BINARY(hypot)
ROUNDING(round) ROUNDING(round_even) ROUNDING(ceil) ROUNDING(floor)
OP(elu, "fd", eg_elu(a[0].x, FLOAT(1)))
OP(silu, "fd", eg_silu(a[0].x, FLOAT(1)))
OP(abs, "x", eg_abs(a[0].x))
OP(sign, "x", eg_sign(a[0].x))
OP(minimum, "pp", eg_minimum(a[0].x, a[1].x))
OP(maximum, "pp", eg_maximum(a[0].x, a[1].x))
OP(where, "xpp", eg_where(a[0].x, a[1].x, a[2].x))
OP(scale_gradient, "fd", eg_scale_gradient(a[0].x, FLOAT(1)))

OP(take, "xij", eg_take(a[0].x, a[1].i, a[2].x))
OP(pick, "xij", eg_pick(a[0].x, a[1].i, a[2].x))
OP(take_along, "xij", eg_take_along(a[0].x, a[1].i, a[2].x))
OP(scatter, "pijpi", eg_scatter(a[0].x, a[1].i, a[2].x, a[3].x, (eg_scatter_mode)a[4].i))
OP(scatter_slices, "pijpi", eg_scatter_slices(a[0].x, a[1].i, a[2].x, a[3].x, (eg_scatter_mode)a[4].i))
OP(argmax_index, "xi", eg_cast(eg_argmax_index(a[0].x, a[1].i), EG_INT64))
OP(top_indices, "xin", eg_cast(eg_top_indices(a[0].x, a[1].i, a[2].n), EG_INT64))

OP(constant_integer, "ghin", eg_constant_integer(call->scope->graph, a[1].shape, (eg_type)a[2].i, a[3].n))
OP(bit_cast, "xi", eg_bit_cast(a[0].x, (eg_type)a[1].i))
OP(fmod, "pp", eg_fmod(a[0].x, a[1].x))
OP(bitwise_not, "x", eg_bitwise_not(a[0].x))

/* The package gives a batch only to the operands of ops that take no further axes. */
OP(reshape, "xh", eg_reshape(a[0].x, a[1].shape))
OP(reshape_to_batch, "xhn", eg_reshape(a[0].x, eg_batched(a[1].shape, a[2].n)))
OP(broadcast, "xh", eg_broadcast(a[0].x, a[1].shape))
OP(transpose, "xa", eg_transpose(a[0].x, a[1].axes))
OP(slice, "xinnn", eg_slice(a[0].x, a[1].i, a[2].n, a[3].n, a[4].n))
OP(concat, "li", eg_concat(a[0].xs, a[0].count, a[1].i))
OP(stack, "li", eg_stack(a[0].xs, a[0].count, a[1].i))

OP(affine, "l", eg_affine(a[0].xs, a[0].count))
BINARY(dot) UNARY(inverse) UNARY(det) UNARY(logdet)
OP(contract3d_1d, "ff?f", eg_contract3d_1d(a[0].x, a[1].x, optional(&a[2])))
OP(contract3d_1d_1d, "fff?f", eg_contract3d_1d_1d(a[0].x, a[1].x, a[2].x, optional(&a[3])))

OP(cross_entropy, "fj", eg_cross_entropy(a[0].x, a[1].x))
OP(cross_entropy_ignoring, "fji", eg_cross_entropy_ignoring(a[0].x, a[1].x, a[2].i))
OP(hinge, "fijd", eg_hinge(a[0].x, a[1].i, a[2].x, FLOAT(3)))
OP(sparsemax_loss, "fj", eg_sparsemax_loss(a[0].x, a[1].x))
OP(pairwise_rank_loss, "ffd", eg_pairwise_rank_loss(a[0].x, a[1].x, FLOAT(2)))
OP(huber_distance, "ffd", eg_huber_distance(a[0].x, a[1].x, FLOAT(2)))
BINARY(poisson_loss) BINARY(squared_distance) BINARY(l1_distance) BINARY(binary_log_loss)

OP(lstm_gates, "fffff", eg_lstm_gates(a[0].x, a[1].x, a[2].x, a[3].x, a[4].x))
OP(lstm_fused_cell, "ffd", eg_lstm_fused_cell(a[0].x, a[1].x, FLOAT(2)))
BINARY(lstm_cell) BINARY(lstm_output) BINARY(lstm_fused_output)

OP(layer_norm, "fffd", eg_layer_norm(a[0].x, a[1].x, a[2].x, FLOAT(3)))
OP(rms_norm, "ffd", eg_rms_norm(a[0].x, a[1].x, FLOAT(2)))
OP(batch_norm, "fffffd", eg_batch_norm(a[0].x, a[1].x, a[2].x, a[3].x, a[4].x, FLOAT(5)))
OP(group_norm, "finffd", eg_group_norm(a[0].x, a[1].i, a[2].n, a[3].x, a[4].x, FLOAT(5)))
OP(instance_norm, "fiffd", eg_instance_norm(a[0].x, a[1].i, a[2].x, a[3].x, FLOAT(4)))
BINARY(weight_norm) UNARY(batch_statistics)

OP(quantize, "ffx", eg_quantize(a[0].x, a[1].x, a[2].x))
OP(dequantize, "xfx", eg_dequantize(a[0].x, a[1].x, a[2].x))
UNARY(fit_quantization)
OP(integer_matmul, "xxxx", eg_integer_matmul(a[0].x, a[1].x, a[2].x, a[3].x))
OP(scaled_integer_matmul, "xxxxf?f",
   eg_scaled_integer_matmul(a[0].x, a[1].x, a[2].x, a[3].x, a[4].x, optional(&a[5])))

REDUCTION(sum, "x") REDUCTION(prod, "x") REDUCTION(min, "x") REDUCTION(max, "x")
REDUCTION(mean, "f") REDUCTION(std, "f") REDUCTION(logsumexp, "f")
OP(moment, "fabi", eg_moment(a[0].x, a[2].b ? eg_kept_axes(a[1].axes) : a[1].axes, a[3].i))
UNARY(squared_norm) UNARY(l2_norm)
OP(argmax, "fib", eg_argmax(a[0].x, a[1].i, (eg_gradient_mode)a[2].b))
OP(cumsum, "xi", eg_cumsum(a[0].x, a[1].i))
OP(cumprod, "xi", eg_cumprod(a[0].x, a[1].i))
OP(add_n, "l", eg_add_n(a[0].xs, a[0].count))
OP(mean_n, "l", eg_mean_n(a[0].xs, a[0].count))
OP(maximum_n, "l", eg_maximum_n(a[0].xs, a[0].count))
OP(logsumexp_n, "l", eg_logsumexp_n(a[0].xs, a[0].count))

OP(rotary_frequencies, "gnd", eg_rotary_frequencies(call->scope->graph, a[1].n, FLOAT(2)))
OP(rotary_table, "xf", eg_rotary_table(a[0].x, a[1].x))
OP(rotary, "ffb", eg_rotary(a[0].x, a[1].x, a[2].b ? EG_ROTARY_INTERLEAVED : EG_ROTARY_HALVES))

OP(softmax, "fi", eg_softmax(a[0].x, a[1].i))
OP(log_softmax, "fi", eg_log_softmax(a[0].x, a[1].i))
OP(restricted_log_softmax, "fj", eg_restricted_log_softmax(a[0].x, a[1].x))
UNARY(sparsemax) BINARY(constrained_softmax)

OP(conv2d, "ff?fnnb", eg_conv2d(a[0].x, a[1].x, optional(&a[2]), a[3].n, a[4].n,
                                a[5].b ? EG_SAME_PADDING : EG_VALID_PADDING))
OP(max_pool2d, "fnnnnb", eg_max_pool2d(a[0].x, a[1].n, a[2].n, a[3].n, a[4].n,
                                       a[5].b ? EG_SAME_PADDING : EG_VALID_PADDING))
OP(kmax_pool, "fin", eg_kmax_pool(a[0].x, a[1].i, a[2].n))
OP(fold_rows, "fn", eg_fold_rows(a[0].x, a[1].n))
OP(kmh_ngram, "fn", eg_kmh_ngram(a[0].x, a[1].n))
BINARY(filter1d_narrow) BINARY(circ_conv) BINARY(circ_corr)
    /* clang-format on */

    CALL(cast, "xi")
{
    /* Bools that have yet to be computed go back to their comparison, which each cast would share.
     * A node of its own gives the result its own gradient, and no history. */
    const eg_expr x = eg_cast(a[0].x, (eg_type)a[1].i);
    const bool may_be_shared = eg_type_of(a[0].x) == EG_BOOL && a[1].i == EG_FLOAT32;
    return typed_result(call, may_be_shared ? eg_detach(x) : x, (eg_type)a[1].i);
}

CALL(convert, "fi")
{
    return typed_result(call, eg_convert(a[0].x, (eg_type)a[1].i), (eg_type)a[1].i);
}

CALL(attend, "fffdbn?x?f")
{
    const eg_attend_options options = {sizeof options, FLOAT(3),        a[4].b,
                                       a[5].n,         optional(&a[6]), optional(&a[7])};
    return op_result(call, eg_attend(a[0].x, a[1].x, a[2].x, &options));
}
