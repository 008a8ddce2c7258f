/* Stored types: bfloat16, float16, q8 and q4. Arithmetic is always float32, so an op has the same
 * bits on a narrow value as on its widened copy. docs/types.md has the layouts. */
#ifndef EQUIGRAD_STORED_H
#define EQUIGRAD_STORED_H

#include <equigrad/ops/conversion.h>
#include <equigrad/parameter.h>

/* "float32", "bfloat16", "q8" and so on. NULL for what is no type. */
EG_API const char *eg_type_name(eg_type type);

/* The size of a dense tensor. 0 if the type or the shape is not valid. */
EG_API size_t eg_type_bytes(eg_type type, eg_shape shape);

/* The type of the current version: a narrow one, or else the device's. Writing to a parameter or
 * training it gives it the device's type, so that no small change is rounded away. */
EG_API eg_type eg_parameter_type(const eg_parameter *parameter);

/* Makes eg_convert of the parameter its next version, unless it has that type already. */
EG_API eg_status eg_parameter_convert(eg_parameter *parameter, eg_type type);

#endif
