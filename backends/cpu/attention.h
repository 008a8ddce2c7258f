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
    void (*attend)(const struct command *command, int64_t head, int64_t first_row, float *scratch);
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
    return size > KEY_BLOCK ? divide_up(size, 16) * 16 : KEY_BLOCK;
}

enum { ARRAYS_TO_ATTEND = 4, ARRAYS_FOR_GRADIENTS = 7 };

int64_t attention_scratch(int threads, const struct command *command);
void attention_run(const struct attention_kernels *kernels, int threads, struct thread_pool *pool,
                   const struct command *command);

#endif
