/* What the importers of convolutions share. */
#ifndef EG_ONNX_OPS_CONVOLUTION_H
#define EG_ONNX_OPS_CONVOLUTION_H

#include "onnx/importer.h"

#define CONVOLUTION_ATTRIBUTES \
    "auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER dilations group kernel_shape:axes pads strides"

/* Reads those attributes, for an image and a weight with these shapes in ONNX's layouts. Returns
 * false after a failure. Otherwise the ranks are equal, and no stride, dilation or `groups` is 0.
 */
bool read_conv_options(struct call *call, eg_shape x, eg_shape weight, eg_conv_options *options);

/* The same, for an op without `auto_pad`. Ask `has_failed` afterwards. */
eg_conv_options explicit_conv_options(struct call *call, eg_shape x, eg_shape weight);

/* The order of axes that makes a weight {out, in, taps...} our filter. */
eg_axes filter_order(int rank);

#endif
