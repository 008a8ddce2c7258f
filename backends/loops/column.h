/* Sums and running sums of one column on a GPU, in the order of sum.h and scan.h. Their stack of
 * subtotals would lie in private memory, so here each size of subtotal has a register. Rows
 * have cooperative kernels on a GPU, so a task there is always of a column. */
#if TILE == 1

/* Level n is the subtotal of 2^n chunks. It counts while bit n of the number of chunks is set. */
enum { CHUNK_LEVELS = LEVELS - 3 };

/* Merges equal sizes as a binary counter carries. `chunks` came before this one. */
MATH_FUNCTION void carry_subtotal(float *levels, int chunks, float subtotal)
{
    UNROLLED
    for (int level = 0; level < CHUNK_LEVELS; level++) {
        const int below = (1 << level) - 1;
        const float merged = levels[level] + subtotal;
        levels[level] = (chunks & below) == below ? subtotal : levels[level];
        subtotal = merged;
    }
}

/* Loads a chunk, of which `rows` exist. The padding changes no sum. */
MATH_FUNCTION void load_column_chunk(const GLOBAL float *from, int64_t step, int rows, float *x)
{
    UNROLLED
    for (int i = 0; i < CHUNK; i++)
        x[i] = i < rows ? from[i * step] : -0.0f;
}

MATH_FUNCTION void sum_column(struct line_task task, const GLOBAL float *in, GLOBAL float *sums)
{
    float levels[CHUNK_LEVELS] = {0.0f}, x[CHUNK];
    int chunks = 0;
    in += task.start;
    for (int left = (int)task.length; left > 0; left -= CHUNK, in += CHUNK * task.stride) {
        load_column_chunk(in, task.stride, left, x);
        carry_subtotal(levels, chunks++,
                       ((x[0] + x[1]) + (x[2] + x[3])) + ((x[4] + x[5]) + (x[6] + x[7])));
    }
    float sum = -0.0f;
    UNROLLED
    for (int level = 0; level < CHUNK_LEVELS; level++)
        sum = chunks >> level & 1 ? sum + levels[level] : sum;
    sums[task.partial] = sum;
}

MATH_FUNCTION void scan_column(struct line_task task, const GLOBAL float *in,
                               const GLOBAL float *tree, GLOBAL float *out)
{
    const int64_t step = task.reverse ? -task.stride : task.stride;
    int64_t first = task.start + (task.reverse ? task.length - 1 : 0) * task.stride;
    float levels[CHUNK_LEVELS] = {0.0f}, x[CHUNK];
    int chunks = 0;
    for (int left = (int)task.length; left > 0; left -= CHUNK, first += CHUNK * step) {
        load_column_chunk(in + first, step, left, x);
        scan_vectors(x, CHUNK, false);
        const float subtotal = x[CHUNK - 1];
        UNROLLED
        for (int level = 0; level < CHUNK_LEVELS; level++)
            if (chunks >> level & 1)
                add_to_all(x, CHUNK, levels[level]);
        for (int64_t blocks = task.block; blocks; blocks &= blocks - 1)
            add_to_all(x, CHUNK, tree[tree_offset(task, blocks)]);
        UNROLLED
        for (int i = 0; i < CHUNK; i++)
            if (i < left)
                out[first + i * step] = x[i];
        carry_subtotal(levels, chunks++, subtotal);
    }
}

#endif
