/* How a command's elements lie in memory. Kernels take these structs as they are, so this file is
 * also kernel source, and its fields have the same size and alignment everywhere. */
#ifndef EG_LAYOUT_H
#define EG_LAYOUT_H

/* The batch is one more dimension, the slowest. */
enum { MAX_DIMS = 9, MAP_INPUTS = 8, MAP_STEPS = 24, TREE_RADIX = 32 };

struct map_layout {
    int64_t count; /* of the elements of each result */
    float constants[MAP_STEPS];
};

/* How a broadcast input is laid over a map's elements. Neighbouring dimensions are merged, so that
 * the input moves along every other one, and is dense in those. The fastest comes first. */
struct stretch {
    int64_t rank;
    int64_t first_moves; /* 1 or 0 */
    int64_t sizes[MAX_DIMS];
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
    int64_t streams; /* for a backend to set, if the output is to bypass the cache */
};

/* A product's element is a chain of FMAs from +0 over each block of this many terms, in order. The
 * blocks' results are then added in order, starting from the first. */
enum { PRODUCT_BLOCK = 256 };

/* Distances in elements. `along` or `across` is 1, and `next` is 0 if one matrix serves all. */
struct factor_layout {
    int64_t along;  /* between the terms of one sum */
    int64_t across; /* between a's rows, or b's columns */
    int64_t next;   /* between matrices */
};

/* `count` products of a {rows, depth} and b {depth, columns}, into a dense {count, rows, columns}.
 */
struct product_layout {
    int64_t count, rows, columns, depth;
    struct factor_layout a, b;
};

#endif
