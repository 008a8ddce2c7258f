/* Copying a factor of a product from global memory, through registers, into panels in local memory.
 *
 * A line of a factor is a row of a, or a column of b. A panel holds PANEL_DEPTH terms of `width`
 * lines, term by term. Work-items copy runs of elements that are neighbours in global memory, so a
 * run lies along a line or across lines, as the factor does. */
#ifdef BUILD_product_groups

/* On a CPU or with a software FMA this kernel is slow anyway, and unrolling only slows its
 * build. */
#if defined(ON_HOST) || defined(SOFTWARE_FMA)
#undef UNROLLED
#define UNROLLED _Pragma("nounroll")
#endif

enum {
    GROUP_ROWS = GROUP_SIZE / GROUP_COLUMNS,
    TILE_ROWS = GROUP_ROWS * THREAD_ROWS,
    A_WIDTH = TILE_ROWS < RUN ? RUN : TILE_ROWS,
    B_WIDTH = GROUP_COLUMNS * THREAD_COLUMNS,
    MOST_RUNS = (B_WIDTH * PANEL_DEPTH / RUN + GROUP_SIZE - 1) / GROUP_SIZE, /* of a work-item */
    /* Each RUN terms start this much later, so that runs along lines go to different banks. */
    SKEW = PANEL_PADDING * RUN / PANEL_DEPTH
};

MATH_FUNCTION int term_start(int term, int width)
{
    return term * width + term / RUN * SKEW;
}

/* A place in local memory is counted in bytes, so that it joins an address at no cost. */
MATH_FUNCTION int place_of(int floats)
{
    return floats * (int)sizeof(float);
}

MATH_FUNCTION LOCAL float *at_place(LOCAL float *panels, int place)
{
    return (LOCAL float *)((LOCAL char *)panels + place);
}

#define READ_RUN(to, run)    \
    do {                     \
        float4 read = (run); \
        (to)[0] = read.x;    \
        (to)[1] = read.y;    \
        (to)[2] = read.z;    \
        (to)[3] = read.w;    \
    } while (0)

/* A work-item's runs of the next panel of one factor. */
struct loader {
    const GLOBAL float *from[MOST_RUNS];
    int place[MOST_RUNS]; /* in the panel that was stored last */
    float x[MOST_RUNS][RUN];
    int64_t step;    /* to the next panel, in bytes */
    int lines;       /* that exist */
    bool runs_along; /* a line's terms are neighbours */
    bool is_aligned; /* each run of a full panel can be one access, for the whole group */
};

struct run_start {
    int line, term;
};

/* Neighbouring work-items take neighbouring runs, so that their loads are coalesced. */
MATH_FUNCTION struct run_start start_of_run(bool runs_along, int width, int slot, int i)
{
    const int run = slot + i * GROUP_SIZE;
    struct run_start start;
    start.line = runs_along ? run / (PANEL_DEPTH / RUN) : run % (width / RUN) * RUN;
    start.term = runs_along ? run % (PANEL_DEPTH / RUN) * RUN : run / (width / RUN);
    return start;
}

/* A narrow panel has no run for some work-items. */
MATH_FUNCTION int count_runs(int width, int slot)
{
    const int runs = width * PANEL_DEPTH / RUN;
    return runs >= GROUP_SIZE ? runs / GROUP_SIZE : slot < runs;
}

#define EACH_RUN(i, width, slot)        \
    UNROLLED                            \
    for (int i = 0; i < MOST_RUNS; i++) \
        if (i < count_runs(width, slot))

/* A run past the last line reads an earlier one instead, which spares the loop a test. The sums
 * that come of it are not stored. */
MATH_FUNCTION void start_loader(struct loader *loader, const GLOBAL float *from,
                                struct factor_layout factor, int64_t step, int lines, int width,
                                int slot, int panel)
{
    const bool runs_along = factor.along == 1;
    const int last = runs_along ? lines - 1 : (lines - 1) / RUN * RUN;
    loader->step = step;
    loader->lines = lines;
    loader->runs_along = runs_along;
    loader->is_aligned = (int64_t)from % sizeof(float4) == 0 &&
                         (runs_along ? factor.across : factor.along | lines) % RUN == 0;
    UNROLLED
    for (int i = 0; i < MOST_RUNS; i++) {
        const struct run_start start = start_of_run(runs_along, width, slot, i);
        const int line = start.line < last ? start.line : last;
        loader->from[i] = from + line * factor.across + start.term * factor.along;
        loader->place[i] = place_of(panel + term_start(start.term, width) + start.line);
    }
}

MATH_FUNCTION void advance_run(struct loader *loader, int i)
{
    loader->from[i] = (const GLOBAL float *)((const GLOBAL char *)loader->from[i] + loader->step);
}

/* Loads a full panel of an aligned loader. */
MATH_FUNCTION void load_runs(struct loader *loader, int width, int slot)
{
    EACH_RUN (i, width, slot) {
        READ_RUN(loader->x[i], *(const GLOBAL float4 *)loader->from[i]);
        advance_run(loader, i);
    }
}

/* Loads any panel, of which `terms` exist, perhaps 0 or fewer. The others become `padding`. */
MATH_FUNCTION void load_elements(struct loader *loader, int width, int slot, int terms,
                                 float padding)
{
    EACH_RUN (i, width, slot) {
        const struct run_start start = start_of_run(loader->runs_along, width, slot, i);
        const int count = loader->runs_along   ? terms - start.term
                          : start.term < terms ? loader->lines - start.line
                                               : 0;
        UNROLLED
        for (int k = 0; k < RUN; k++)
            loader->x[i][k] = k < count ? loader->from[i][k] : padding;
        advance_run(loader, i);
    }
}

/* Stores into the panel that lies `distance` bytes after the last one. */
MATH_FUNCTION void store_runs(struct loader *loader, int width, int slot, LOCAL float *panels,
                              int distance)
{
    EACH_RUN (i, width, slot) {
        const float *x = loader->x[i];
        LOCAL float *to = at_place(panels, loader->place[i] += distance);
        if (loader->runs_along) {
            UNROLLED
            for (int k = 0; k < RUN; k++)
                to[k * width] = x[k];
        } else {
            *(LOCAL float4 *)to = make_float4(x[0], x[1], x[2], x[3]);
        }
    }
}

#endif
