/* The importers of all the families. */
#ifndef EG_ONNX_TABLE_H
#define EG_ONNX_TABLE_H

#include "onnx/importer.h"

/* NULL if we lack the op. */
const struct importer *find_importer(const char *name);

#endif
