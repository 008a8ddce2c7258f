/* The commands that a backend runs. On a GPU, each but a product is one kernel launch.
 *
 * Every sum follows the pairwise order of docs/numerics.md, which a cut at a power of two does not
 * disturb. Only SUM and SCAN may be in reverse. */
#ifndef EG_DEVICE_COMMAND_H
#define EG_DEVICE_COMMAND_H

#include <equigrad/shape.h>

#include "affine_layout.h"
#include "map.h"
#include "spatial_layout.h"
#include "update_layout.h"

_Static_assert(MAX_DIMS == EG_MAX_RANK + 1, "a layout holds every axis and the batch");

enum command_kind {
    /* See map.h. */
    COMMAND_MAP,
    /* `out` gets the partials: each block's sum. In reverse, a last short block's is
     * unspecified. */
    COMMAND_SUM,
    /* `out` gets the partials: each block's maximum. A NaN beats all. */
    COMMAND_MAX,
    /* Works in place on `out`. For each power of two s from `block` up to `block` * TREE_RADIX / 2
     * in turn, the last element of every whole group of 2s adds the one s before it. Once every s
     * is done, element i holds the sum of the 2^ctz(i + 1) that end at i: a Fenwick tree. */
    COMMAND_TREE,
    /* Inclusive running sums. Lines of several blocks have a second input: the tree of their sums.
     */
    COMMAND_SCAN,
    /* One-hot at each block's first maximum. Lines of several blocks have a second input, with an
     * element for each block, which is zero if the block is to be all zero. */
    COMMAND_ARGMAX,
    /* Matrix products of in[0] and in[1]. The inputs after them are the operands of the epilogue's
     * stages, or NULL. A vendor's product gets no epilogue. */
    COMMAND_PRODUCT,
    /* From the whole in[0] to the part `out`, and from the part in[0] to the whole `out`. in[1]
     * holds the indices, which are in range, or is NULL. A scatter updates its carries in in[2],
     * unless that is NULL. If its tasks are single elements, in[3] may hold a stable order of the
     * indices along the serial loops, and the iterations are then places in that order. */
    COMMAND_GATHER,
    COMMAND_SCATTER,
    /* Copies rows from the inputs after in[0], which holds their table; see stack_layout. */
    COMMAND_STACK,
    /* Copies its inputs side by side; see join_layout. */
    COMMAND_JOIN,
    /* in[1] holds positions along each line of in[0], sorted within blocks, or is NULL if the
     * blocks are 1 long. `out` has them sorted within pairs of blocks: NaNs first, then from the
     * largest down, and the first of equals first. */
    COMMAND_MERGE,
    /* The start of each line of in[0], in the order of a merge sort. in[1] is scratch space.
     * Either the line is no longer than the backend's block for this kind, or k is at most half. */
    COMMAND_TOP,
    /* `out` holds the position of the one element of each line that is not zero. */
    COMMAND_LOCATE,
    /* Uniform numbers, as docs/numerics.md describes them. */
    COMMAND_RANDOM,
    /* From the images in[0] to their windows, and back. Each element of a fold starts from +0 and
     * adds its cells in the order of their windows, in blocks if they are many. */
    COMMAND_UNFOLD,
    COMMAND_FOLD,
    /* See pool_layout. in[1] has the windows' winners for a pick, and is otherwise NULL. Sums start
     * from +0 and run in row-major order, in blocks as a fold's. */
    COMMAND_POOL,
    /* See resample_layout. in[1] is the table, and in[2] the entries' weights. */
    COMMAND_RESAMPLE,
    /* See convolution_layout. A step without an array has a NULL operand. Only a float32 device
     * gets steps. */
    COMMAND_CONVOLVE,
    /* See ops/lstm.h. The inputs are the cell, the sums and, for a gradient, the upstream. For
     * a step's gradients that is the output's, and in[3] is the next cell's, or NULL. */
    COMMAND_LSTM,
    /* Arithmetic on integers; see integer_layout. An input that the op lacks is NULL. */
    COMMAND_INTEGER,
    /* From the floats in[0] to stored rows, and from the stored rows in[0] to floats. For the
     * latter, in[1] holds indices that are in range, or is NULL. */
    COMMAND_NARROW,
    COMMAND_WIDEN,
    /* Rounds the rows of in[0] to blocks of 8-bit activations. */
    COMMAND_ROUND,
    /* As PRODUCT, of the floats in[0] and the stored rows in[1], whose length is whole blocks.
     * in[2] is the scratch that the backend asked for. */
    COMMAND_STORED_PRODUCT,
    /* Of the rounded activations in[0] and the transposed q8 or q4 rows in[1]. Only a backend that
     * `joins` gets an epilogue, of one stage, whose operand is in[2]. */
    COMMAND_INTEGER_PRODUCT,
    /* See affine_layout.h. The scales and the biases may be NULL. */
    COMMAND_QUANTIZE,
    COMMAND_BYTE_PRODUCT,
    /* See matvec_layout. A backend that `joins` gets this for all products of a few vectors, and in
     * place of every STORED_PRODUCT. */
    COMMAND_MATVEC,
    /* See append_layout. Only for a backend that `joins`. The table is NULL without pairs, and both
     * arrays of queries are NULL without query heads. */
    COMMAND_APPEND,
    /* Normalises the rows of in[0], and multiplies by the gains in[1] unless they are NULL. For a
     * gradient, in[1] is the upstream of the normalised rows. */
    COMMAND_RMS_NORM,
    /* A softmax, a loss or a layer normalisation of each row of in[0]; see row_op. Only a
     * float32 device gets these. */
    COMMAND_ROWS,
    /* Turns the pairs of in[0] by the angles of the table in[1]. */
    COMMAND_ROTARY,
    /* See attention_layout. The mask may be NULL, and so is the scratch unless it was asked for. */
    COMMAND_ATTEND,
    COMMAND_ATTEND_GRADIENTS,
    /* Sums the rows in[0] that have the same entry in in[1], as a scatter would. in[2] holds the
     * rows' numbers as TOP sorts them by entry, and in[3] the carries of the carried rows, or is
     * NULL. An entry's sum takes the place of its first row, and its other rows become zeros; or
     * the sum is added to that entry of the table `out`. */
    COMMAND_ENTRY_SUMS,
    /* Sums of squares; see squares_layout. */
    COMMAND_SQUARES,
    /* From the partials in[0] to the words of a norm. in[1] is a fault record, which the command
     * fills if a partial is not finite; if it then holds a fault, `out` stays as it was. Where
     * in[1] is NULL, the kind and the culprit go to `out`. */
    COMMAND_NORM,
    /* See update_layout. Does nothing if its fault record holds a fault. */
    COMMAND_UPDATE,
    /* Copies the indices in[0], with 0 for any that is out of range or ignored. Each of the notes
     * in[1] gets the first bad index of its run, or 0. in[2] has their high words, or is NULL. */
    COMMAND_CHECK,
    /* Unless the fault record `out` holds a fault, enters the step there, and the first note of
     * in[0] that is not 0. */
    COMMAND_VERDICT,
    COMMAND_KIND_COUNT
};

/* An epilogue is up to this many of `struct epilogue`, in turn. Those after the last are zeros. */
enum { EPILOGUE_STAGES = 3 };

/* What a backend asks for to run a product, in elements. */
struct product_needs {
    int64_t scratch;
    bool declines_epilogue;

    /* If `packed` is not 0, the backend can use a packed copy of in[factor] of that size, and then
     * needs `scratch_if_packed`. The copy depends only on that matrix, its sizes, and whether its
     * `across` is 1. */
    int factor;
    int64_t packed, scratch_if_packed;
};

/* The memory that the library gives a product. `packed` may be NULL even if it was asked for. */
struct product_aids {
    void *scratch, *packed;
    bool must_pack; /* `packed` is still empty, and the command must fill it */
};

/* An input of a command: a backend's memory, from an element on. NULL memory has an offset of 0. */
struct operand {
    void *memory;
    int64_t offset;
};

/* The memory of a command that has the trait LISTS_ARRAYS, in place of `in` and `out`. Those after
 * the first `count` are NULL. The masks have a bit for each array, as in struct access. */
struct array_list {
    void *of[LISTED_ARRAYS];
    int count;
    uint64_t is_written, is_updated;
};

struct command {
    enum command_kind kind;
    union {
        struct map map;
        struct {
            void *out;
            struct operand in[COMMAND_INPUTS]; /* as many as the command table gives its kind */
            union {
                char layout; /* the start of whichever follows */
                struct line_layout line;
                struct {
                    struct product_layout product;
                    struct product_aids aids;
                    struct epilogue epilogue[EPILOGUE_STAGES];
                };
                struct move move;
                struct stack_layout stack;
                struct join_layout join;
                struct random_layout random;
                struct window_layout windows;
                struct pool_layout pool;
                struct resample_layout resample;
                struct convolution_layout convolution;
                struct lstm_layout lstm;
                struct conversion_layout conversion;
                struct stored_product_layout stored;
                struct quantize_layout quantize;
                struct byte_product_layout bytes;
                struct matvec_layout matvec;
                struct append_layout append;
                struct rms_layout rms;
                struct row_layout row;
                struct rotary_layout rotary;
                struct top_layout top;
                struct attention_layout attention;
                struct entry_sums_layout entry_sums;
                struct norm_layout norm;
                struct {
                    union {
                        struct squares_layout squares;
                        struct update_layout update;
                    };
                    struct array_list arrays;
                };
                struct integer_layout integer;
                struct check_layout check;
                struct verdict_layout verdict;
            };
        };
    };
};

static inline int64_t divide_up(int64_t count, int64_t size)
{
    return (count + size - 1) / size;
}

static inline int64_t count_random_blocks(int64_t count)
{
    return divide_up(count, (int64_t)RANDOM_GROUP * RANDOM_WORDS) * RANDOM_GROUP;
}

static inline int64_t count_folded(const struct window_layout *layout)
{
    return layout->images * layout->rows.size * layout->columns.size * layout->channels;
}

static inline int64_t count_unfolded(const struct window_layout *layout)
{
    return layout->images * layout->rows.count * layout->columns.count * layout->rows.span *
           layout->columns.span * layout->channels;
}

/* The most terms that a result has along an axis. */
static inline int64_t most_pooled_along(const struct pool_layout *layout,
                                        const struct pool_axis *axis)
{
    const bool is_back = layout->op >= POOL_SUM_BACK;
    const int64_t most = is_back ? axis->count : axis->size;
    const int64_t terms =
        is_back && axis->dilation == 1 ? divide_up(axis->span, axis->stride) : axis->span;
    return terms < most ? terms : most;
}

static inline int64_t most_pooled(const struct pool_layout *layout)
{
    return most_pooled_along(layout, &layout->planes) * most_pooled_along(layout, &layout->rows) *
           most_pooled_along(layout, &layout->columns);
}

static inline bool is_attention(enum command_kind kind)
{
    return kind == COMMAND_ATTEND || kind == COMMAND_ATTEND_GRADIENTS;
}

/* The elements of one item's results, and of its gradients. */
static inline int64_t count_attention_results(const struct attention_layout *layout)
{
    return layout->queries * layout->heads * (layout->value_size + 2);
}

static inline int64_t count_attention_gradients(const struct attention_layout *layout)
{
    return layout->queries * layout->heads * layout->key_size +
           layout->keys * layout->key_heads * (layout->key_size + layout->value_size);
}

/* The rows that a part's tasks go through. */
static inline int64_t count_updated_rows(const struct update_layout *layout,
                                         const struct update_part *part)
{
    return part->kind == SPARSE_PART && !layout->rule.covers_tables ? part->gradient_rows
                                                                    : part->rows;
}

/* Where matrix number `matrix` of a factor starts. */
static inline int64_t matrix_start(const struct product_layout *layout,
                                   const struct factor_layout *factor, int64_t matrix)
{
    if (matrix < layout->group_size)
        return matrix * factor->next;
    return matrix / layout->group_size * factor->next_group +
           matrix % layout->group_size * factor->next;
}

/* An operand's first element, on a backend with host memory. */
static inline void *operand_address(struct operand operand, size_t element_size)
{
    return operand.offset ? (char *)operand.memory + operand.offset * (int64_t)element_size
                          : operand.memory;
}

/* Returns an operand that starts at the first element of `memory`. */
static inline struct operand operand_at(void *memory)
{
    return (struct operand){memory, 0};
}

#define NO_OPERAND ((struct operand){NULL, 0})

#endif
