/* COMMAND_MAP, for the chain that backends/gpu/program.h describes. A work-item takes `work`
 * elements: a few on a GPU, and a long run on a CPU. */

/* A dense array's vectors are aligned, which vload and vstore may not assume. */
MATH_FUNCTION vfloat load_dense(const global float *from, long count)
{
    return count >= LANES ? *(const global vfloat *)from : v_load_first(from, (int)count, 1.0f);
}

MATH_FUNCTION void store_dense(global float *to, vfloat x, long count)
{
    if (count >= LANES)
        *(global vfloat *)to = x;
    else
        v_store_first(to, x, (int)count);
}

MATH_FUNCTION vfloat load_strided(const struct strides *strides, struct cursor *cursor,
                                  const global float *from, long position, long count)
{
    if (cursor->run == 0)
        *cursor = cursor_next_run(strides, *cursor, position);
    const long step = strides->dims[0].step;
    if (LANES == 1 || (cursor->run >= LANES && (step == 0 || step == 1))) {
        from += cursor->offset;
        *cursor = cursor_advance(strides, *cursor, LANES);
        return step ? v_load(from) : v_splat(*from);
    }
    float lanes[LANES];
    v_store(lanes, v_splat(1.0f));
    for (int i = 0; i < min(count, (long)LANES); i++) {
        if (cursor->run == 0)
            *cursor = cursor_next_run(strides, *cursor, position + i);
        lanes[i] = from[cursor->offset];
        *cursor = cursor_advance(strides, *cursor, 1);
    }
    return v_load(lanes);
}

/* The pairwise sum of the first `count` lanes. */
MATH_FUNCTION float sum_lanes(vfloat x, long count)
{
    float lanes[LANES];
    v_store(lanes, x);
    UNROLLED
    for (int span = 1; span < LANES; span *= 2) {
        UNROLLED
        for (int i = 0; i < LANES; i += 2 * span)
            lanes[i] = i + span < count ? lanes[i] + lanes[i + span] : lanes[i];
    }
    return lanes[0];
}

#define NARROW_PARAMETER(n) , const long8 narrow_words##n
#define WIDE_PARAMETER(n) , const long16 stride_words##n
#define WIDEN(n) const long16 stride_words##n = (long16)(narrow_words##n, (long8)0);
#define INPUT_PARAMETER(n) , const global float *from##n
#define STORED_PARAMETER(n) , global float *to##n
#define SUMMED_PARAMETER(n) , global float *sums

#define START_CURSOR(n)                                                 \
    const struct strides strides##n = UNPACK(strides, stride_words##n); \
    struct cursor cursor##n = {0, 0, 0};

#define LOAD_DENSE(n) const vfloat input##n = load_dense(from##n + position, count);
#define LOAD_STRIDED(n) \
    const vfloat input##n = load_strided(&strides##n, &cursor##n, from##n, position, count);
#define STORE(n) store_dense(to##n + position, result##n, count);
#define SUM(n)               \
    sums[position / LANES] = \
        count >= LANES ? sum_lanes(result##n, LANES) : sum_lanes(result##n, count);

#define NARROW_NAME(n) , narrow_words##n
#define WIDE_NAME(n) , stride_words##n
#define FROM_NAME(n) , from##n
#define STORED_NAME(n) , to##n
#define SUMMED_NAME(n) , sums

/* clang-format off */
#define MAP_PARAMETERS(unused)                                                        \
    const long16 layout_words EACH_WIDE(WIDE_PARAMETER) EACH_NARROW(NARROW_PARAMETER), \
    const long work EACH_INPUT(INPUT_PARAMETER) EACH_STORED(STORED_PARAMETER)          \
    EACH_SUMMED(SUMMED_PARAMETER)
#define MAP_NAMES(unused)                                       \
    layout_words EACH_WIDE(WIDE_NAME) EACH_NARROW(NARROW_NAME), \
    work EACH_INPUT(FROM_NAME) EACH_STORED(STORED_NAME) EACH_SUMMED(SUMMED_NAME)

KERNEL_HEAD(map, MAP_PARAMETERS, MAP_NAMES, 0)
{
    const struct map_layout layout = LAYOUT(map_layout);
    const long begin = own_item * work, end = min(begin + work, layout.count);
    EACH_NARROW(WIDEN)
    EACH_STRIDED(START_CURSOR)
    for (long position = begin; position < end; position += LANES) {
        const long count = end - position;
        EACH_DENSE(LOAD_DENSE)
        EACH_STRIDED(LOAD_STRIDED)
        CHAIN
        EACH_STORED(STORE)
        EACH_SUMMED(SUM)
        /* A GPU's work-item has one vector. Intel's compiler may crash if it sees a loop here. */
        if (MAP_ELEMENTS == LANES)
            break;
    }
}
/* clang-format on */
