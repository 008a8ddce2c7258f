/* Chooses between plain and compensated (Kahan) sums for a scatter. The compensation's carries
 * triple the memory traffic, so the host first bounds how many terms can meet in one element. A
 * loose bound costs only time: no choice made here changes a bit. */
#include "ops/scatter_sum.h"

#include "base/integer.h"
#include "device/memory.h"

/* Terms are counted in bins. The element at `offset` belongs to bin offset % period / run, so one
 * count serves a row of an embedding, or a column of a matrix. */
struct bins {
    int64_t run, period;
};

/* The dimensions along which a part's terms meet or change their bin, with steps in bins. */
struct walk {
    int64_t start, per_index, bin_count, visits;
    int rank;
    struct pattern_dim dims[MAX_DIMS + 1];
    const int32_t *indices;
    int32_t *counts;
};

static int64_t count_turns(const struct pattern *pattern)
{
    int64_t turns = 1;
    for (int64_t i = 0; i < pattern->rank; i++)
        turns *= pattern->dims[i].whole == 0 ? pattern->dims[i].size : 1;
    return turns;
}

/* The length of the dense runs that a pattern moves. `*rank` counts its other dimensions. */
static int64_t dense_run(const struct pattern *pattern, int64_t *rank)
{
    int64_t run = 1;
    for (*rank = pattern->rank; *rank > 0; --*rank) {
        const struct pattern_dim dim = pattern->dims[*rank - 1];
        if (dim.size > 1 && (dim.whole != run || dim.index != 0))
            break;
        run *= dim.size;
    }
    return run;
}

/* Shortens the run and the period until they suit this pattern too. */
static void fit_bins(struct bins *bins, const struct pattern *pattern, int64_t whole_count)
{
    int64_t rank, period = whole_count;
    bins->run = gcd(dense_run(pattern, &rank), bins->run);
    bins->run = gcd(pattern->start, gcd(pattern->per_index, bins->run));
    for (const struct pattern_dim *dim = pattern->dims; dim < pattern->dims + rank; dim++) {
        if (dim->size == 1)
            continue;
        bins->run = gcd(dim->whole, bins->run);
        if (dim->index == 0 && dim->size * dim->whole == period)
            period = dim->whole;
    }
    bins->period = gcd(period, bins->period);
}

static void plan_walk(struct walk *walk, const struct pattern *pattern, struct bins bins)
{
    int64_t rank;
    const int64_t run = dense_run(pattern, &rank);
    *walk = (struct walk){pattern->start / bins.run, pattern->per_index / bins.run,
                          bins.period / bins.run, .visits = run / bins.run};
    for (const struct pattern_dim *dim = pattern->dims; dim < pattern->dims + rank; dim++) {
        if (dim->size == 1 || (dim->index == 0 && dim->whole != 0 && dim->whole % bins.period == 0))
            continue;
        walk->dims[walk->rank++] =
            (struct pattern_dim){dim->size, dim->whole / bins.run, dim->index};
        walk->visits *= dim->size;
    }
    if (run > bins.run || walk->rank == 0)
        walk->dims[walk->rank++] = (struct pattern_dim){run / bins.run, 1, 0};
}

/* Counts the terms from dimension `first` on. Returns true as soon as a bin has too many. */
/* NOLINTNEXTLINE(misc-no-recursion): a level for each dimension */
static bool overfills(const struct walk *walk, int first, int64_t start, int64_t index)
{
    const struct pattern_dim dim = walk->dims[first];
    if (first + 1 < walk->rank) {
        for (int64_t i = 0; i < dim.size; i++)
            if (overfills(walk, first + 1, start + i * dim.whole, index + i * dim.index))
                return true;
        return false;
    }
    for (int64_t i = 0; i < dim.size; i++, start += dim.whole, index += dim.index) {
        const int64_t bin = start + walk->indices[index] * walk->per_index;
        if (++walk->counts[bin < walk->bin_count ? bin : bin % walk->bin_count] > PLAIN_TERMS)
            return true;
    }
    return false;
}

/* A device with its own memory is quick, and reading its indices would mean waiting for it. There
 * the host gives up at a part with indices, or once counting would cost more than the carries.
 * A recording's indices are not known yet. Costs are in visits to a bin. */
static eg_status count_terms(eg_graph *graph, const struct scatter_list *list, bool *is_long)
{
    enum { ELEMENTS_PER_VISIT = 16, LAUNCH_COST = 1 << 8 };
    eg_device *device = graph->stream.device;
    const bool reads_indices = device->traits.host_memory && !graph->stream.recording;
    const int64_t whole_count = node_count(graph, list->node);
    struct bins bins = {whole_count, whole_count};
    int64_t budget = whole_count / ELEMENTS_PER_VISIT;
    for (struct scatter_part part = {0}; list->next_part(graph, list->node, &part);) {
        *is_long = part.indices.memory && !reads_indices;
        if (*is_long)
            return EG_OK;
        fit_bins(&bins, part.pattern, whole_count);
        budget += LAUNCH_COST;
    }
    const size_t bin_count = (size_t)(bins.period / bins.run);
    budget = device->traits.host_memory ? INT64_MAX : budget - (int64_t)bin_count;
    *is_long = budget < 0;
    if (*is_long)
        return EG_OK;

    TRY(stream_finish(&graph->stream));
    TRY(ARRAY_RESERVE(&graph->fetched, bin_count));
    memset(graph->fetched.items, 0, bin_count * sizeof *graph->fetched.items);
    for (struct scatter_part part = {0}; list->next_part(graph, list->node, &part);) {
        static const int32_t no_index = 0;
        struct walk walk;
        plan_walk(&walk, part.pattern, bins);
        budget -= walk.visits;
        *is_long = budget < 0;
        if (*is_long)
            break;
        TRY(ARRAY_RESERVE(&graph->fetched, bin_count + (size_t)part.index_count));
        walk.counts = graph->fetched.items;
        walk.indices = part.indices.memory ? walk.counts + bin_count : &no_index;
        if (part.indices.memory)
            TRY(memory_read(device, part.indices, walk.counts + bin_count, EG_INT32,
                            (size_t)part.index_count));
        *is_long = overfills(&walk, 0, walk.start, 0);
        if (*is_long)
            break;
    }
    return EG_OK;
}

static eg_status add_parts(eg_graph *graph, const struct scatter_list *list,
                           const struct running_sums *whole)
{
    struct stream *stream = &graph->stream;
    TRY(lower_fill(stream, 0, whole->sums, whole->count));
    for (struct scatter_part part = {0}; list->next_part(graph, list->node, &part);)
        TRY(lower_scatter_add(stream, part.pattern, part.values, part.indices, whole));
    return EG_OK;
}

eg_status lower_scatter_sum(eg_graph *graph, const struct scatter_list *list, void *out)
{
    int64_t turns = 0;
    for (struct scatter_part part = {0}; list->next_part(graph, list->node, &part);)
        turns += count_turns(part.pattern);
    bool is_long = false;
    if (turns > PLAIN_TERMS)
        TRY(count_terms(graph, list, &is_long));

    struct running_sums whole = {out, node_count(graph, list->node), NULL};
    eg_status status =
        is_long ? acquire_carries(&graph->stream, whole.count, &whole.carries) : EG_OK;
    if (status == EG_OK)
        status = add_parts(graph, list, &whole);
    buffer_release(&graph->stream, whole.carries);
    return status;
}
