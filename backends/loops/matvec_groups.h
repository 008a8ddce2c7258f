/* A MATVEC on a GPU. Each kernel has a `multiply_share`, which leaves the sum of a share's row r
 * and column c in totals[r * width + c]. That element is the work of thread number (r * width + c)
 * % GROUP_SIZE, so the same thread may read it without a barrier.
 *
 * The order of products leaves a chain of FMAs for each column and block of PRODUCT_BLOCK terms. A
 * group runs the chains of several neighbouring blocks side by side, which is a round, and then
 * adds them in order. */
#if defined(IS_MATVEC) && LANES == 1

/* Adds `count` chains, which lie `stride` apart, to a total, or starts the total with them. */
MATH_FUNCTION void add_chains(const LOCAL float *chains, int stride, int count, bool is_first,
                              LOCAL float *total)
{
    float sum = is_first ? chains[0] : *total + chains[0];
    for (int i = 1; i < count; i++)
        sum += chains[i * stride];
    *total = sum;
}

#endif
