/* Affine quantisation, as in ONNX: an integer q stands for (q - zero_point) * scale. A zero point
 * has the type of its integers. Scales get gradients, and integers pass none. */
#ifndef EQUIGRAD_OPS_QUANTIZATION_H
#define EQUIGRAD_OPS_QUANTIZATION_H

#include <equigrad/ops/convolution.h>

/* x / scale, rounded to the nearest integer, ties to even, plus the zero point, whose type of 8 or
 * 16 bits the result has. It saturates, and a NaN gives 0. The three broadcast. */
EG_API eg_expr eg_quantize(eg_expr x, eg_expr scale, eg_expr zero_point);

/* (x - zero_point) * scale, for integers of 8 or 16 bits, or EG_INT32. The three broadcast. */
EG_API eg_expr eg_dequantize(eg_expr x, eg_expr scale, eg_expr zero_point);

/* The scale and the zero point with which EG_UINT8 spans 0 and all of an item of x, as a vector of
 * two numbers. The scale is that span over 255, or 1 if the span is 0; a NaN in x makes it NaN. */
EG_API eg_expr eg_fit_quantization(eg_expr x);

/* eg_matmul(a - a_zero, b - b_zero), exactly, as EG_INT32, whose sums wrap around. Each factor is
 * EG_INT8 or EG_UINT8. Its zero points broadcast to it, and do not vary along the axis that is
 * summed: so a {m,k} may have {m,1}, and b {k,n} may have {n}. A tensor is read as it is stored,
 * and b is read fastest as the transpose of one. */
EG_API eg_expr eg_integer_matmul(eg_expr a, eg_expr a_zero, eg_expr b, eg_expr b_zero);

/* That product as numbers, times `scale`, plus `bias` unless it is NULL, with the bits of eg_cast,
 * eg_mul and eg_add. It all takes one pass if neither varies from row to row. */
EG_API eg_expr eg_scaled_integer_matmul(eg_expr a, eg_expr a_zero, eg_expr b, eg_expr b_zero,
                                        eg_expr scale, const eg_expr *bias);

/* Likewise eg_conv(x - x_zero, filter - filter_zero), exactly, as EG_INT32. x has one zero point,
 * and the filter one, or one for each channel out. Where a sum has over 256 terms, the windows are
 * copied out, as bytes. */
EG_API eg_expr eg_integer_conv(eg_expr x, eg_expr x_zero, eg_expr filter, eg_expr filter_zero,
                               const eg_conv_options *options);

#endif
