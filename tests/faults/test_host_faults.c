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

const struct test tests[] = {TEST(any_one_allocation_may_fail),
                             TEST(memory_may_run_out_anywhere),
                             TEST(any_allocation_of_the_probe_may_fail),
                             {0}};
