/* The operations. Each works at any rank and batch size, on every backend, and has gradients of
 * every order. docs/ops.md lists them. */
#ifndef EQUIGRAD_OPS_H
#define EQUIGRAD_OPS_H

#include <equigrad/ops/attention.h>
#include <equigrad/ops/constants.h>
#include <equigrad/ops/conversion.h>
#include <equigrad/ops/convolution.h>
#include <equigrad/ops/elementwise.h>
#include <equigrad/ops/indices.h>
#include <equigrad/ops/integers.h>
#include <equigrad/ops/layout.h>
#include <equigrad/ops/linear.h>
#include <equigrad/ops/losses.h>
#include <equigrad/ops/lstm.h>
#include <equigrad/ops/norms.h>
#include <equigrad/ops/pooling.h>
#include <equigrad/ops/quantization.h>
#include <equigrad/ops/random.h>
#include <equigrad/ops/reductions.h>
#include <equigrad/ops/resizing.h>
#include <equigrad/ops/rotary.h>
#include <equigrad/ops/softmax.h>

#endif
