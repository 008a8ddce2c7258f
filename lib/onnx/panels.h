/* Large filters are stored in panels, which eg_conv reads faster: the last axis of the stored order
 * is split in two, and the slower half comes before all others. */
#ifndef EG_ONNX_PANELS_H
#define EG_ONNX_PANELS_H

#include "onnx/importer.h"

enum { PANEL_CHANNELS = 64 };

/* `shape` is as in the file. */
bool can_be_in_panels(eg_shape shape, eg_axes order);

/* The file's shape with that axis split, and the order of axes that makes panels of it. */
eg_shape split_for_panels(eg_shape shape, eg_axes order);
eg_axes order_of_panels(eg_axes order);

/* A view of panels in the order that the importer asked for. */
eg_expr filter_of_panels(eg_expr panels);

#endif
