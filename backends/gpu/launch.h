/* From a command to a kernel launch, for the backends that compile kernels. */
#ifndef EG_GPU_LAUNCH_H
#define EG_GPU_LAUNCH_H

#include "device/command_table.h"
#include "loops/move_grid.h"

/* Identifies a kernel. Equal keys have equal bytes. */
struct kernel_key {
    uint8_t kind;
    bool of_rows, is_cooperative;
    struct chain chain;
    uint8_t variant; /* of a product, or of attention */
};

/* LEVELS on a GPU, where a work-item takes this much of one column. */
enum { GPU_LEVELS = 7, GPU_COLUMN_BLOCK = 1 << (GPU_LEVELS - 1) };

/* How a backend's kernels spread their work over a device. */
struct kernel_shape {
    int cores; /* of a CPU device, which gets a few long loops each; 0 for a GPU */
    int group_size;
    int map_lanes, line_lanes;
    int map_elements;       /* a work-item's share of a short map, on a GPU */
    int chain_elements;     /* and of a long one */
    int summed_elements;    /* how many a map can add into one sum, or 0 */
    int thread_elements;    /* a thread's share of a row in a cooperative kernel, on a GPU */
    int processors;         /* the device's compute units */
    int local_bytes;        /* that a group may take */
    bool has_few_registers; /* under 256 for a work-item, so a large tile would spill */
    bool has_slow_products; /* products then get one small kernel, in short launches */
};

struct launch {
    struct kernel_key key;
    int64_t groups;
    int64_t work; /* elements for each work-item of a map; else the number of tasks */
    struct offsets offsets;

    /* What a move's kernel takes in place of the command's layout, on a GPU. */
    bool has_grid;
    union {
        struct move_grid move;
        struct window_grid windows;
    } grid;
};

/* A kernel's argument: 8 bytes, or a struct of layout.h. */
struct argument {
    const void *value;
    size_t size;
    size_t padded_size; /* as OpenCL takes it: a struct comes as vectors of 8 or 16 words */
};

/* A struct of more than one vector is a WIDE_KERNEL's, which takes four. */
static inline struct argument argument_at(const void *value, size_t size)
{
    enum { VECTOR = 16 * sizeof(int64_t), WIDE = 4 * VECTOR };
    return (struct argument){value, size,
                             size <= sizeof(int64_t) ? size
                             : size <= VECTOR        ? VECTOR
                                                     : WIDE};
}

#define ARGUMENT(field) argument_at(&(field), sizeof(field))

enum { MOST_ARGUMENTS = 2 + LISTED_ARRAYS };
_Static_assert(MOST_ARGUMENTS >= 3 + MAP_INPUTS + STRIDE_SLOTS + MAP_STEPS, "a map's fit");

/* Halves the group size until it is within the limit, or 1. Returns whether it changed. */
bool narrow_groups(struct kernel_shape *shape, size_t limit);

/* Small groups spread a small matrix over more processors, and halve a stage's local memory. */
enum { LARGEST_MATVEC_GROUP = 128 };

/* The group size that a kernel is first built for. */
static inline int group_size_of(const struct kernel_shape *shape, const struct kernel_key *key)
{
    const bool is_narrowed =
        key->kind == COMMAND_MATVEC && shape->group_size > LARGEST_MATVEC_GROUP;
    return is_narrowed ? LARGEST_MATVEC_GROUP : shape->group_size;
}

/* Whether a line command's kernel gives each block to several threads, which must fit in a group.
 */
bool runs_cooperatively(const struct kernel_shape *shape, enum command_kind kind,
                        const struct axis_shape *lines);

int64_t choose_kernel_block(const struct kernel_shape *shape, enum command_kind kind,
                            const struct axis_shape *lines);
struct launch plan_launch(const struct kernel_shape *shape, const struct command *command);

/* Lists a kernel's arguments, which point into the command and the launch. Returns their number. */
int list_arguments(const struct command *command, const struct launch *launch,
                   struct argument *arguments);

/* A work-item's share of this chain, on a GPU. */
int map_elements(const struct kernel_shape *shape, const struct chain *chain);

#endif
