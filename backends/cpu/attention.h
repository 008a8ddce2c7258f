/* Attention on the CPU. A thread takes QUERY_BLOCK rows of one head at a time, and passes the keys
 * and values by them a block at a time. loops/attention_head.h has the words. */
#ifndef EG_CPU_ATTENTION_H
#define EG_CPU_ATTENTION_H

#include "threads.h"

/* A part of one head's gradients: those of some rows, and of some keys. Both ranges start at a
 * block. */
struct gradient_part {
    int64_t head;
    int64_t first_row, end_row, first_key, end_key;
};

struct attention_kernels {
    /* Some tiles of a head. Unless `packed` is NULL, its keys and values are first copied there. */
    void (*attend)(const struct command *command, int64_t head, int64_t first_row, int64_t end_row,
                   float *packed, float *scratch);
    /* For few rows: some blocks of an item, counted from the first that is seen; and a head. */
    void (*record_blocks)(const struct command *command, int64_t item, int64_t first, int64_t end,
                          float *scratch);
    void (*join_records)(const struct command *command, int64_t head);
    void (*find_gradients)(const struct command *command, struct gradient_part part,
                           float *scratch);
};

extern const struct attention_kernels portable_attention, avx2_attention, avx512_attention,
    neon_attention;

/* A thread's scratch holds some arrays of up to KEY_BLOCK by this many elements. */
static inline int64_t scratch_width(const struct attention_layout *layout)
{
    const int64_t size =
        layout->key_size > layout->value_size ? layout->key_size : layout->value_size;
    return divide_up(size > KEY_BLOCK ? size : KEY_BLOCK, 16) * 16 + 16;
}

/* The elements that a head's packed keys or values take, with room for a last whole vector. */
static inline int64_t packed_size(const struct attention_layout *layout, int64_t length)
{
    return divide_up(layout->keys * length, 16) * 16 + 16;
}

enum { ARRAYS_TO_ATTEND = 4, ARRAYS_FOR_GRADIENTS = 7 };

/* Heads of up to this many rows, and more keys, leave a record for each row and block of keys, at
 * the start of the command's scratch: the block's peak, total weight and weighted sums. */
enum { FEW_ROWS = 12, RECORD_PEAK = 0, RECORD_TOTAL = 1, RECORD_SUMS = 16 };

static inline int64_t record_size(const struct attention_layout *layout)
{
    return RECORD_SUMS + divide_up(layout->value_size, 16) * 16;
}

/* The last query sees the last key. */
static inline int64_t first_seen_key(const struct attention_layout *layout)
{
    return layout->first_seen > 0 ? layout->first_seen : 0;
}

static inline int64_t count_seen_blocks(const struct attention_layout *layout)
{
    return divide_up(layout->keys, KEY_BLOCK) - first_seen_key(layout) / KEY_BLOCK;
}

int64_t attention_scratch(int threads, const struct command *command);
void attention_run(const struct attention_kernels *kernels, int threads, struct thread_pool *pool,
                   const struct command *command);

#endif
