/* The positions of a line's k largest elements, on a GPU, by sorting in local memory.
 *
 * A task is one part of a line. A group sorts several short parts side by side, or takes a long one
 * in batches, each of which joins the best k so far. A line of several parts takes a second launch,
 * which selects among what the first chose. Elements are compared by the ranks of positions.h. */

enum { SORTED_SLOTS = GROUP_SIZE * THREAD_ENTRIES };

/* The position of no element, which sorts last. */
enum { NO_POSITION = -1 };

/* Entries fall as the rank falls, and among equal ranks as the position grows. */
MATH_FUNCTION int64_t sorted_entry(struct sorted_line line, int position)
{
    const int rank = position == NO_POSITION ? -0x7fffffff : rank_at(line, position);
    return (int64_t)rank * ((int64_t)1 << 32) + (0x7fffffff - (int64_t)position);
}

MATH_FUNCTION int position_of_entry(int64_t entry)
{
    return (int)(0x7fffffff - (entry & 0xffffffffu));
}

/* Batcher's bitonic sort of each run of `width` entries, from the highest down. */
MATH_FUNCTION void sort_runs(LOCAL int64_t *entries, int width, int thread)
{
    int size = 2, gap = 1;
    do {
        group_barrier();
        UNROLLED
        for (int i = 0; i < THREAD_ENTRIES / 2; i++) {
            const int pair = thread + i * GROUP_SIZE, low = 2 * pair - (pair & (gap - 1));
            const int high = low ^ (2 * gap == size ? size - 1 : gap);
            const int64_t a = entries[low], b = entries[high];
            if (a < b) {
                entries[low] = b;
                entries[high] = a;
            }
        }
        size *= gap == 1 ? 2 : 1;
        gap = gap == 1 ? size / 2 : gap / 2;
    } while (size <= width);
    group_barrier();
}

/* Without `chosen`, each line is cut into `parts`, and `out` gets k positions for each, as lines of
 * its own. With `chosen`, which is such an output, `out` gets the best k of each line. */
MATH_FUNCTION void top_of_parts(struct top_layout layout, int64_t parts, const GLOBAL int *keys,
                                const GLOBAL int *chosen, GLOBAL int *out, int64_t group,
                                int thread, LOCAL int64_t *entries)
{
    const int k = (int)layout.k;
    const int64_t stride = layout.lines.inner, length = chosen ? parts * k : layout.lines.length;
    parts = chosen ? 1 : parts;
    const int64_t each = (length + parts - 1) / parts;
    int width = THREAD_ENTRIES;
    while (width < SORTED_SLOTS && width < each)
        width *= 2;

    /* Threads past the last line have no elements, but must reach every barrier. */
    const int threads = width / THREAD_ENTRIES, own = thread % threads;
    LOCAL int64_t *run = entries + thread / threads * width;
    int64_t outer = group * (GROUP_SIZE / threads) + thread / threads;
    const int64_t column = take_digit(&outer, stride), part = take_digit(&outer, parts);
    const bool has_line = outer < layout.lines.outer;
    outer = has_line ? outer : 0;
    const struct sorted_line line = {keys + outer * layout.lines.length * stride + column, 0,
                                     stride};
    const int64_t end = has_line ? lesser((part + 1) * each, length) : 0;

    int kept = 0;
    int64_t done = 0;
    do {
        int64_t fresh[THREAD_ENTRIES];
        UNROLLED
        for (int i = 0; i < THREAD_ENTRIES; i++) {
            const int64_t place = part * each + done + own + i * threads - kept;
            const int position = place >= end ? NO_POSITION
                                 : chosen     ? chosen[(outer * length + place) * stride + column]
                                              : (int)place;
            fresh[i] = sorted_entry(line, position);
        }
        UNROLLED
        for (int i = 0; i < THREAD_ENTRIES; i++)
            if (own + i * threads >= kept)
                run[own + i * threads] = fresh[i];
        sort_runs(entries, width, thread);
        done += width - kept;
        kept = k;
    } while (done < each);

    for (int place = own; has_line && place < k; place += threads)
        out[((outer * parts + part) * k + place) * stride + column] = position_of_entry(run[place]);
}
