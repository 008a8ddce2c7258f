/* A gather or a scatter as a GPU's threads see it. backends/gpu/move_launch.c derives this from the
 * command, so this file is both C and kernel source. */
#ifndef EG_LOOPS_MOVE_GRID_H
#define EG_LOOPS_MOVE_GRID_H

/* What moves as one: an element, an aligned quad, or a group's square of a transposition. */
enum { MOVES_SINGLY, MOVES_QUADS, MOVES_SQUARES };
enum { QUAD_ELEMENTS = 4, SQUARE_SIDE = 32 };

/* A kernel's variants. The first counts in 32 bits, and serves where numbers and offsets allow. */
enum { COUNTS_IN_32_BITS, COUNTS_IN_64_BITS, COUNTING_VARIANTS };

/* For n below 2^31, n / size is (n + the high half of n * multiplier) >> shift. */
struct radix {
    int64_t size;
    unsigned multiplier;
    int shift;
};

/* The number of a thread, or of a square's group, is read as digits of the first `parallel_rank`
 * dimensions. What is left over is a scatter's shard, or its place in the sorted order. The serial
 * dimensions count down from the last, so a kernel finds both lists at constant positions. */
struct move_grid {
    struct grid_dim {
        struct radix radix;
        int64_t from, to, index; /* steps */
    } dims[MAX_DIMS];
    int64_t from, to, index; /* starts */
    int64_t per_index, whole_count, first_iteration, end_iteration;
    int64_t columns, rows; /* of a transposition, whose output and input they are dense in */
    int parallel_rank, serial_rank, unit, shards, adds;
};

/* The digits of a thread's number, the fastest first. A FOLD has only three: the channel and the
 * pixel. */
enum { WINDOW_DIGITS = 5 };

struct window_grid {
    struct window_layout layout;
    struct radix radices[WINDOW_DIGITS], row_stride, column_stride;
    int unit;
};

#endif
