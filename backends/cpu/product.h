/* Matrix products on the CPU. A plan cuts one into pieces for the threads. A piece goes through b a
 * block at a time, and through that in tiles of the result, which stay in registers.
 *
 * The tiles take a's elements one by one, so a is mostly read where it is. They take b's in
 * vectors, along its rows, so b is mostly packed: block after block of the depth, and within each,
 * panel after panel of two vectors' columns. */
#ifndef EG_CPU_PRODUCT_H
#define EG_CPU_PRODUCT_H

#include "finisher.h"

enum { PANEL_VECTORS = 2, TILE_ROWS = 6, LINE_ELEMENTS = 16 };

/* A transposed a is packed in bands, whose height is whole tiles and whole cache lines. A block of
 * A_BLOCK_ROWS packed rows is reused for all of b's columns. */
enum { BAND_ROWS = 48, A_BLOCK_ROWS = 22 * BAND_ROWS };

/* The distance between a band's rows. Its tiles start in different sets of the cache. */
static inline int64_t band_stride(int64_t depth)
{
    return depth + 3;
}

static inline int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

struct factor {
    const float *data;
    int64_t along, across;
};

static inline struct factor moved(struct factor factor, int64_t terms, int64_t others)
{
    factor.data += terms * factor.along + others * factor.across;
    return factor;
}

/* Runs of memory, in bytes. */
struct region {
    const char *first;
    int64_t length, stride, runs;
};

/* How b reaches the tiles. */
enum source {
    B_IN_PLACE,                /* for a small b, or few rows of a */
    B_TRANSPOSED_IN_REGISTERS, /* for a transposed b and one row of a */
    B_PACKED_BY_BLOCK,
    B_PACKED_WHOLE
};

/* What the tiles prefetch: what the next block reads and writes, or the next row of tiles. */
enum prefetch { PREFETCH_NOTHING, PREFETCH_BLOCK, PREFETCH_ROWS };

/* How a thread goes through its pieces. */
struct product_method {
    enum source source;
    enum prefetch prefetch;
    bool packs_a, goes_backwards, is_one_block;
    bool may_lift;   /* see product_lifting.h */
    bool is_flipped; /* a and b have changed places, so the result is to be stored transposed */
    int64_t block_columns;
    int64_t
        block_terms; /* divides PRODUCT_BLOCK. If less, chains wait in the scratch in between. */
    int64_t packed_columns; /* of the whole, with the padding of its last panel */

    /* Places in the thread's scratch, which starts with the packed block. */
    int64_t a_block_offset, chains_offset, flipped_offset;
};

/* A thread's part of one product. With B_PACKED_WHOLE, `b.data` is the packed copy. */
struct product_piece {
    struct factor a, b;
    float *out;
    int64_t rows, depth;
    int64_t first_column, end_column;
    int64_t out_stride;
    bool adds;                       /* to what earlier terms have left */
    const struct finisher *finisher; /* NULL without an epilogue, or if later terms follow */

    /* If not NULL, b is this from `first_term` on, and `stored_kernels` packs it. */
    const struct stored_factor *stored;
    const struct stored_kernels *stored_kernels;
    int64_t first_term;
};

struct product_kernels {
    int lanes;

    void (*multiply)(const struct product_method *method, const struct product_piece *piece,
                     float *scratch);

    /* Products of two vectors each. The pairs lie `across` apart. */
    void (*multiply_pairs)(struct factor a, struct factor b, int64_t depth, int64_t count,
                           float *out);

    /* Packs some columns of one block. */
    void (*pack)(struct factor b, int64_t depth, int64_t columns, float *packed);

    /* Applies an epilogue to a tile of its result, which lies within one matrix. */
    void (*finish)(const struct finisher *finisher, float *tile, int64_t height, int64_t width);

    /* Adds `count` arrays that lie `stride` apart, from the first to the last. */
    void (*add_in_order)(const float *terms, int64_t count, int64_t stride, int64_t size,
                         float *out);
};

extern const struct product_kernels portable_products, avx2_products, avx512_products,
    neon_products;

struct product_resources {
    const struct product_kernels *kernels;
    int threads;
    struct thread_pool *pool; /* may be NULL for one thread */
    const struct stored_kernels *stored;
    const struct integer_kernels *integers;
};

static inline bool is_product(const struct command *command)
{
    return command->kind == COMMAND_PRODUCT || command->kind == COMMAND_STORED_PRODUCT ||
           command->kind == COMMAND_INTEGER_PRODUCT || command->kind == COMMAND_BYTE_PRODUCT;
}

/* These take any of those, but a BYTE_PRODUCT has no needs. */
struct product_needs product_needs(const struct product_resources *resources,
                                   const struct command *command);
void product_run(const struct product_resources *resources, const struct command *command);

#endif
