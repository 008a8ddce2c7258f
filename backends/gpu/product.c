/* Planning a matrix product's launches.
 *
 * A work-group computes one tile of the result. Where that would leave the device idle, the product
 * is split-K: each block of the depth has its own groups, which write to scratch memory, and a
 * second kernel adds their results in order. */
#include "product.h"

#include "loops/product_pass.h"
#include "product_kernels.h"

enum {
    SCRATCH_PER_PROCESSOR = 1 << 15, /* floats: two large tiles */
    BUSY_GROUPS = 4,                 /* for each processor of a GPU */
    MOST_GROUPS = 1 << 22,           /* in a launch, so that work-items can be counted in 32 bits */
    /* In a launch. llvmpipe silently ends a work-item's loops after 65,535 iterations. */
    MOST_BLOCKS = 1 << 12,
    MOST_SLOW_BLOCKS = 8,
    /* A CPU device's tiles are made smaller until each core has a few, unless they get too quick.
     */
    TILES_PER_CORE = 4,
    LEAST_CUT_FMAS = 1 << 19,
    CORE_ADDED_RESULTS = 1024,
    FEW_LINES = 16
};

struct job {
    struct product_layout layout;
    struct product_pass pass;
    struct operand a, b, operand;
    void *out;
};

static int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int64_t count_results(const struct product_layout *layout)
{
    return layout->count * layout->rows * layout->columns;
}

static int64_t count_tiles(const struct product_layout *layout, int64_t rows, int64_t columns)
{
    return layout->count * divide_up(layout->rows, rows) * divide_up(layout->columns, columns);
}

/* Every kernel's tiles are at least as wide as they are high, so a result with few columns is
 * computed as its transpose. */
static struct job describe_job(const struct command *command)
{
    const struct product_layout *wanted = &command->product;
    if (wanted->columns >= FEW_LINES || wanted->columns >= wanted->rows)
        return (struct job){*wanted,        {.row_stride = wanted->columns, .column_stride = 1},
                            command->in[0], command->in[1],
                            command->in[2], command->out};
    return (struct job){{wanted->count, wanted->columns, wanted->rows, wanted->depth, wanted->b,
                         wanted->a, wanted->group_size},
                        {.row_stride = 1, .column_stride = wanted->columns, .is_transposed = true},
                        command->in[1],
                        command->in[0],
                        command->in[2],
                        command->out};
}

static int64_t scratch_floats(const struct kernel_shape *shape)
{
    return (int64_t)shape->processors * SCRATCH_PER_PROCESSOR;
}

/* How many blocks a split-K pass could take. */
static int64_t splittable_blocks(const struct kernel_shape *shape,
                                 const struct product_layout *layout)
{
    return least(least(divide_up(layout->depth, PRODUCT_BLOCK), MOST_BLOCKS),
                 scratch_floats(shape) / count_results(layout));
}

static enum product_kernel choose_kernel(const struct kernel_shape *shape,
                                         const struct product_layout *layout)
{
    if (shape->has_slow_products)
        return PRODUCT_THIN;
    if (shape->cores)
        return PRODUCT_CORES;
    struct group_tiling medium = tile_group(PRODUCT_MEDIUM, shape->group_size);
    struct group_tiling large = tile_group(PRODUCT_LARGE, shape->group_size);
    if (layout->rows <= medium.tile_rows / 2)
        return PRODUCT_THIN;
    if (shape->has_few_registers || large.local_bytes > shape->local_bytes)
        return PRODUCT_MEDIUM;
    int64_t blocks = splittable_blocks(shape, layout);
    int64_t groups =
        count_tiles(layout, large.tile_rows, large.tile_columns) * (blocks ? blocks : 1);
    bool fills_tiles = layout->rows > medium.tile_rows && layout->columns > medium.tile_columns;
    return fills_tiles && groups >= shape->processors ? PRODUCT_LARGE : PRODUCT_MEDIUM;
}

/* The length of each of the fewest equal pieces of at most `most`, in whole units. */
static int64_t even_piece(int64_t length, int64_t most, int64_t unit)
{
    return divide_up(divide_up(length, divide_up(length, most)), unit) * unit;
}

struct tiles {
    int64_t rows, columns, count;
    bool are_too_few;
};

static struct tiles tile_for_cores(int cores, const struct product_layout *layout)
{
    struct tiles tiles = {.rows = even_piece(layout->rows, CORE_TILE_ROWS, CORE_MICRO_ROWS)};
    for (int64_t most = CORE_TILE_COLUMNS;; most /= 2) {
        tiles.columns = even_piece(layout->columns, most, CORE_MICRO_COLUMNS);
        tiles.count = count_tiles(layout, tiles.rows, tiles.columns);
        bool is_long = layout->depth >= LEAST_CUT_FMAS / (tiles.rows * tiles.columns);
        /* Each tile copies its rows, which a narrow one would not repay. */
        bool is_narrow = most == CORE_MICRO_COLUMNS || tiles.columns <= tiles.rows;
        tiles.are_too_few = is_long && tiles.count < cores;
        if (!is_long || is_narrow || tiles.count >= (int64_t)TILES_PER_CORE * cores)
            return tiles;
    }
}

static struct tiles tile_for_groups(int processors, const struct kernel *kernel,
                                    const struct product_layout *layout)
{
    struct group_tiling tiling = tile_group(kernel->key.variant, kernel->group_size);
    int64_t count = count_tiles(layout, tiling.tile_rows, tiling.tile_columns);
    return (struct tiles){tiling.tile_rows, tiling.tile_columns, count,
                          count < (int64_t)BUSY_GROUPS * processors};
}

static eg_status build(const struct launcher *launcher, enum product_kernel which,
                       struct kernel **built, struct message *why)
{
    const struct kernel_key key = {.kind = COMMAND_PRODUCT, .variant = (uint8_t)which};
    return launcher->build(launcher->state, &key, built, why);
}

static eg_status launch(const struct launcher *launcher, const struct kernel *kernel,
                        int64_t groups, struct job job, struct message *why)
{
    const struct offsets offsets = {{job.a.offset, job.b.offset, job.operand.offset}};
    const struct argument arguments[] = {ARGUMENT(job.layout),   ARGUMENT(job.pass),
                                         ARGUMENT(offsets),      ARGUMENT(job.a.memory),
                                         ARGUMENT(job.b.memory), ARGUMENT(job.operand.memory),
                                         ARGUMENT(job.out)};
    for (; job.pass.first_group < groups; job.pass.first_group += MOST_GROUPS)
        TRY(launcher->launch(launcher->state, kernel,
                             least(groups - job.pass.first_group, MOST_GROUPS), arguments,
                             sizeof arguments / sizeof *arguments, why));
    return EG_OK;
}

static eg_status launch_split_k(const struct launcher *launcher, const struct kernel *kernel,
                                int64_t tiles, struct job job, struct message *why)
{
    struct kernel *adder;
    TRY(build(launcher, PRODUCT_BLOCKS, &adder, why));
    if (!*launcher->scratch) {
        void *memory;
        size_t bytes = (size_t)scratch_floats(launcher->shape) * sizeof(float);
        TRY(launcher->allocate(launcher->state, bytes, &memory, why));
        *launcher->scratch = memory;
    }
    struct job adding = {job.layout, job.pass,    {*launcher->scratch, 0},
                         {NULL, 0},  job.operand, job.out};
    if (job.pass.is_transposed) {
        adding.layout.rows = job.layout.columns;
        adding.layout.columns = job.layout.rows;
    }
    adding.pass.tile_columns = launcher->shape->cores ? CORE_ADDED_RESULTS : adder->group_size;
    job.out = *launcher->scratch;
    job.pass.epilogue = (struct epilogue){0};
    TRY(launch(launcher, kernel, tiles * job.pass.blocks, job, why));
    return launch(launcher, adder, divide_up(count_results(&job.layout), adding.pass.tile_columns),
                  adding, why);
}

eg_status run_product(const struct launcher *launcher, const struct command *command,
                      struct message *why)
{
    const struct kernel_shape *shape = launcher->shape;
    struct job job = describe_job(command);
    struct product_pass *pass = &job.pass;
    struct kernel *kernel;
    TRY(build(launcher, choose_kernel(shape, &job.layout), &kernel, why));
    struct tiles tiles = kernel->key.variant == PRODUCT_CORES
                             ? tile_for_cores(shape->cores, &job.layout)
                             : tile_for_groups(shape->processors, kernel, &job.layout);
    pass->tile_rows = tiles.rows;
    pass->tile_columns = tiles.columns;
    if (kernel->key.variant != PRODUCT_CORES) {
        const int64_t terms = tile_group(kernel->key.variant, kernel->group_size).panel_depth;
        pass->a_step = terms * job.layout.a.along * (int64_t)sizeof(float);
        pass->b_step = terms * job.layout.b.along * (int64_t)sizeof(float);
    }
    int64_t blocks = divide_up(job.layout.depth, PRODUCT_BLOCK);
    int64_t splittable = splittable_blocks(shape, &job.layout);
    pass->is_split_k = tiles.are_too_few && splittable > 1;

    int64_t most = pass->is_split_k           ? splittable
                   : shape->has_slow_products ? MOST_SLOW_BLOCKS
                                              : MOST_BLOCKS;
    for (; pass->first_block < blocks; pass->first_block += most) {
        pass->blocks = least(most, blocks - pass->first_block);
        if (pass->first_block + pass->blocks == blocks)
            pass->epilogue = command->epilogue[0];
        TRY((pass->is_split_k ? launch_split_k : launch)(launcher, kernel, tiles.count, job, why));
    }
    return EG_OK;
}
