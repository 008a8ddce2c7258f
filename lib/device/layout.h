/* How a command's elements lie in memory. Kernels take these structs as they are, so this file is
 * also kernel source, and its fields have the same size and alignment everywhere. */
#ifndef EG_LAYOUT_H
#define EG_LAYOUT_H

/* The batch is one more dimension, the slowest. */
enum { MAX_DIMS = 9, MAX_OPERANDS = 2, TREE_RADIX = 32 };

/* A map's dense output, and where each operand's elements are. The fastest dimension comes first.
 * Neighbours are merged where strides allow, so the rank is 1 unless an operand is part stretched.
 */
struct map_layout {
    int64_t rank, count;
    int64_t sizes[MAX_DIMS];
    int64_t strides[MAX_OPERANDS][MAX_DIMS]; /* 0 where it is stretched; the first is 0 or 1 */
    float constants[MAX_OPERANDS];           /* for operands that have no memory */
};

/* A dense array of shape {outer, length, inner}, as outer * inner lines along the middle axis.
 * They are rows if `inner` is 1, and else columns. */
struct lines {
    int64_t outer, length, inner;
};

/* Lines cut into blocks that can run in parallel. A summary has one element for each block, in the
 * shape {outer, blocks, inner}. */
struct line_layout {
    struct lines lines;
    int64_t block;
    int64_t reverse; /* nonzero if positions and blocks count from the far end */
};

#endif
