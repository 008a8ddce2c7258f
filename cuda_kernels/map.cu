/* COMMAND_MAP, for the chain that backends/gpu/program.h describes. A warp's threads take
 * neighbouring quads, and each loads all of its quads before it uses one, to keep the memory busy.
 */
enum { MAP_QUADS = MAP_ELEMENTS / QUAD };

/* Loads a quad element by element, for when its elements are not neighbours in memory. */
MATH_RARE_FUNCTION struct quad gather(const struct strides *strides, const float *from,
                                      int64_t position, int64_t count)
{
    struct quad x = quad_of(1.0f);
    struct cursor cursor = {0, 0, 0};
    for (int i = 0; i < QUAD && i < count; i++) {
        if (cursor.run == 0)
            cursor = cursor_next_run(strides, cursor, position + i);
        float element = from[cursor.offset];
        UNROLLED
        for (int lane = 0; lane < QUAD; lane++)
            x.at[lane] = lane == i ? element : x.at[lane];
        cursor = cursor_advance(strides, cursor, 1);
    }
    return x;
}

MATH_FUNCTION struct quad load_strided(const struct strides *strides, const float *from,
                                       int64_t position, int64_t count)
{
    if (count <= 0)
        return quad_of(1.0f);
    struct cursor cursor = cursor_at(strides, position);
    const int64_t step = strides->dims[0].step;
    if (cursor.run < QUAD || (step != 0 && step != 1))
        return gather(strides, from, position, count);
    return step ? load_quad(from, cursor.offset, QUAD, false, 1.0f) : quad_of(from[cursor.offset]);
}

MATH_FUNCTION float sum_quad(struct quad x, int64_t count)
{
    UNROLLED
    for (int i = 1; i < QUAD; i++)
        x.at[i] = i < count ? x.at[i] : -0.0f;
    return (x.at[0] + x.at[1]) + (x.at[2] + x.at[3]);
}

/* No pointer is __restrict__, since a result may replace an input. */
#define STRIDES_PARAMETER(n) , const __grid_constant__ struct strides strides##n
#define INPUT_PARAMETER(n) , const float *from##n
#define STORED_PARAMETER(n) , float *to##n
#define SUMMED_PARAMETER(n) , float *sums

#define LOAD_DENSE(n) inputs[q][n] = load_quad(from##n, position, count, false, 1.0f);
#define LOAD_STRIDED(n) inputs[q][n] = load_strided(&strides##n, from##n, position, count);
#define NAME_INPUT(n) const float input##n = inputs[q][n].at[i];
#define KEEP(n) results[n].at[i] = result##n;
#define STORE(n) store_quad(to##n, position, count, false, results[n]);
#define SUM(n)     \
    if (count > 0) \
        sums[position / QUAD] = sum_quad(results[n], count);

/* With no least number of blocks, the assembler may spill to fit one more on a multiprocessor. */
#define MAP_ENTRY extern "C" __global__ void __launch_bounds__(GROUP_SIZE, 1)

/* clang-format off */
MAP_ENTRY map(const __grid_constant__ struct map_layout layout EACH_WIDE(STRIDES_PARAMETER)
              EACH_NARROW(STRIDES_PARAMETER),
              const int64_t work EACH_INPUT(INPUT_PARAMETER)
              EACH_STORED(STORED_PARAMETER) EACH_SUMMED(SUMMED_PARAMETER))
{
    const int64_t start = ((int64_t)blockIdx.x * GROUP_SIZE * MAP_QUADS + threadIdx.x) * QUAD;
    struct quad inputs[MAP_QUADS][MAP_INPUTS], results[MAP_STEPS];
    UNROLLED
    for (int q = 0; q < MAP_QUADS; q++) {
        const int64_t position = start + q * GROUP_SIZE * QUAD, count = layout.count - position;
        EACH_DENSE(LOAD_DENSE)
        EACH_STRIDED(LOAD_STRIDED)
    }
    UNROLLED
    for (int q = 0; q < MAP_QUADS; q++) {
        const int64_t position = start + q * GROUP_SIZE * QUAD, count = layout.count - position;
        UNROLLED
        for (int i = 0; i < QUAD; i++) {
            EACH_INPUT(NAME_INPUT)
            CHAIN
            EACH_STORED(KEEP)
            EACH_SUMMED(KEEP)
        }
        EACH_STORED(STORE)
        EACH_SUMMED(SUM)
    }
}
/* clang-format on */
