/* The shapes of OpenCL's kernels, before they are suited to a device. */
#ifndef EG_OPENCL_SHAPES_H
#define EG_OPENCL_SHAPES_H

#include "gpu/launch.h"

static const struct kernel_shape cpu_shape = {.group_size = 1, .map_lanes = 8, .line_lanes = 8};
static const struct kernel_shape gpu_shape = {.group_size = 256,
                                              .map_lanes = 4,
                                              .line_lanes = 1,
                                              .map_elements = 4,
                                              .chain_elements = 4,
                                              .thread_elements = 8};

/* The shape for a CPU driver that vectorises across work-items, as a GPU does. Such a driver
 * compiles each lane of our vectors separately, and is slow to start a work-item. */
static const struct kernel_shape scalar_cpu_shape = {.group_size = 256,
                                                     .map_lanes = 1,
                                                     .line_lanes = 1,
                                                     .map_elements = 32,
                                                     .chain_elements = 32,
                                                     .thread_elements = 8};

#endif
