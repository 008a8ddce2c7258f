/* Matrix products, an element at a time. */
#ifndef EG_CPU_PRODUCT_H
#define EG_CPU_PRODUCT_H

#include "kernels.h"

#include <math.h>

static void run_product(const struct command *command, int64_t begin, int64_t end)
{
    const struct product_layout *layout = &command->product;
    float *out = command->out;
    for (int64_t i = begin; i < end; i++) {
        int64_t row = i / layout->columns % layout->rows, column = i % layout->columns;
        int64_t matrix = i / layout->columns / layout->rows;
        const float *a = command->in[0], *b = command->in[1];
        a += matrix * layout->a.next + row * layout->a.across;
        b += matrix * layout->b.next + column * layout->b.across;
        for (int64_t first = 0; first < layout->depth; first += PRODUCT_BLOCK) {
            float chain = 0;
            for (int64_t k = first; k < layout->depth && k < first + PRODUCT_BLOCK; k++)
                chain = fmaf(a[k * layout->a.along], b[k * layout->b.along], chain);
            out[i] = first ? out[i] + chain : chain;
        }
    }
}

#endif
