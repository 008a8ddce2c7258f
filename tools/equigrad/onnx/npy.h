/* NumPy's .npy files. Both functions return NULL, or a message for the caller to free. */
#ifndef EG_TOOL_ONNX_NPY_H
#define EG_TOOL_ONNX_NPY_H

#include "array.h"

/* Reads versions 1 to 3, in either order of axes and of bytes, for an input of type `wanted`, which
 * may be EG_NO_TYPE. float64 is rounded to float32. Integers become the wanted integer type, and
 * must all fit it. */
char *npy_read(const char *path, const char *name, eg_type wanted, struct array *array);

/* bfloat16, which NumPy lacks, is widened to float32. The file is replaced at once or not at all.
 */
char *npy_write(const char *path, const struct array *array);

#endif
