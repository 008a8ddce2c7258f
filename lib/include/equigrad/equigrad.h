/* Equigrad: differentiable tensor operations on dynamic graphs, with the same bits on every
 * backend. Include this header; it brings in the others. */
#ifndef EQUIGRAD_EQUIGRAD_H
#define EQUIGRAD_EQUIGRAD_H

#include <equigrad/base.h>
#include <equigrad/binding.h>
#include <equigrad/check.h>
#include <equigrad/device.h>
#include <equigrad/files.h>
#include <equigrad/graph.h>
#include <equigrad/kv_cache.h>
#include <equigrad/layers.h>
#include <equigrad/model.h>
#include <equigrad/ops.h>
#include <equigrad/parameter.h>
#include <equigrad/plan.h>
#include <equigrad/rule.h>
#include <equigrad/shape.h>
#include <equigrad/stored.h>
#include <equigrad/tensor.h>
#include <equigrad/trainer.h>

#endif
