/* Each of the host's allocations fails in turn. */
#include "heap.h"
#include "life.h"

static long granted;
static bool lasts, is_over;
static int (*live)(const struct outage *outage);

static void pause_outage(bool is_paused)
{
    if (is_paused) {
        granted = heap.first_failure - heap.calls;
        heap_recover();
    } else if (!is_over && granted >= 0) {
        (lasts ? heap_run_out : heap_fail_once)(granted);
    }
}

static void end_outage(void)
{
    is_over = true;
}

static int live_with(long calls)
{
    static const struct outage outage = {NULL, true, pause_outage, end_outage, EG_OUT_OF_MEMORY};
    granted = calls;
    is_over = false;
    return live(&outage);
}

/* The library keeps the shells of freed graphs, so the first life leaves some memory behind. */
static void fail_each_allocation(int (*life)(const struct outage *outage), long fewest_calls)
{
    live = life;
    CHECK(live_with(INT_MAX) == 0 && live_with(INT_MAX) == 0);
    const long calls = INT_MAX - granted, blocks = heap.live_blocks;
    long failures = 0;
    for (long call = 0; call < calls; call++) {
        failures += live_with(call);
        CHECK(heap.live_blocks == blocks);
    }
    printf("%ld of %ld allocations ", failures, calls);
    CHECK(calls > fewest_calls && failures > calls / 2);
}

static void any_one_allocation_may_fail(void)
{
    lasts = false;
    fail_each_allocation(live_through, 300);
    fail_each_allocation(live_with_published, 80);
}

static void memory_may_run_out_anywhere(void)
{
    lasts = true;
    fail_each_allocation(live_through, 300);
    fail_each_allocation(live_with_published, 80);
}

static void any_allocation_of_the_probe_may_fail(void)
{
    const long blocks = heap.live_blocks;
    const char *flaw;
    long call = 0;
    for (eg_status status = EG_OUT_OF_MEMORY; status == EG_OUT_OF_MEMORY; call++) {
        heap_run_out(call);
        status = eg_device_probe(device, &flaw);
        heap_recover();
        CHECK((status == EG_OUT_OF_MEMORY || is_ok(status)) && heap.live_blocks == blocks);
    }
    CHECK(call > 20 && !flaw);
}

/* Each of these ops builds many nodes, and looks at some of them on the way. */
static eg_expr composed_ops(eg_graph *own, eg_type type, eg_scatter_mode mode)
{
    const int64_t margin[] = {9};
    const eg_expr places = eg_input_indices(own, EG_SHAPE(5), (int32_t[]){3, 0, 3, 1, 0});
    eg_expr x = eg_cast(eg_mul(places, places), type);
    x = eg_scatter_slices(eg_cumprod(x, 0), 0, places, x, mode);
    x = eg_pad(x, EG_AXES(0), margin, margin, EG_PAD_REFLECT, NULL);
    x = eg_resize(
        x, EG_AXES(0), margin,
        &(eg_resize_options){sizeof(eg_resize_options), .interpolation = EG_NEAREST_FLOOR});
    return eg_cast(eg_prod(x, EG_ALL_AXES), EG_FLOAT32);
}

static void any_node_of_a_composed_op_may_fail(void)
{
    /* Each node that comes first moves the growth of the graph's arrays to another of the op's. */
    for (int before = 0; before < 32; before++) {
        eg_status status = EG_OUT_OF_MEMORY;
        for (long call = 0; status == EG_OUT_OF_MEMORY; call++) {
            eg_graph *own;
            CHECK_OK(eg_graph_new(device, &own));
            for (int i = 0; i < before; i++)
                (void)eg_constant(own, EG_SHAPE(100 + i), 1);
            heap_fail_once(call);
            status = eg_expr_status(composed_ops(own, EG_INT64, EG_SCATTER_MAX));
            if (status == EG_OK)
                status = eg_expr_status(composed_ops(own, EG_FLOAT32, EG_SCATTER_MULTIPLY));
            heap_recover();
            CHECK(status == EG_OUT_OF_MEMORY || is_ok(status));
            eg_graph_free(own);
        }
    }
}

const struct test tests[] = {TEST(any_one_allocation_may_fail),
                             TEST(memory_may_run_out_anywhere),
                             TEST(any_allocation_of_the_probe_may_fail),
                             TEST(any_node_of_a_composed_op_may_fail),
                             {0}};
