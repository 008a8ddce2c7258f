/* Linked into an example with the linker's --wrap, this prints each training step's launches and
 * transfers. A step lasts from one clearing of the graph to the next, and has an update in it. */
#include <equigrad/equigrad.h>

#include <inttypes.h>
#include <stdio.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
eg_status __real_eg_graph_new(eg_device *device, eg_graph **graph);
void __real_eg_graph_clear(eg_graph *graph);
eg_status __real_eg_trainer_update(eg_trainer *trainer);

static eg_device *counted;
static bool has_updated;

eg_status __wrap_eg_graph_new(eg_device *device, eg_graph **graph)
{
    counted = device;
    return __real_eg_graph_new(device, graph);
}

eg_status __wrap_eg_trainer_update(eg_trainer *trainer)
{
    has_updated = true;
    return __real_eg_trainer_update(trainer);
}

void __wrap_eg_graph_clear(eg_graph *graph)
{
    static uint64_t launches, transfers;
    const uint64_t launches_now = eg_device_counter(counted, EG_LAUNCHES),
                   transfers_now = eg_device_counter(counted, EG_TRANSFERS);
    if (has_updated)
        printf("step: %" PRIu64 " launches, %" PRIu64 " transfers\n", launches_now - launches,
               transfers_now - transfers);
    launches = launches_now;
    transfers = transfers_now;
    has_updated = false;
    __real_eg_graph_clear(graph);
}

/* An example whose plan is refused builds each step anew, and those are the steps to count. */
eg_status __wrap_eg_plan_record_training(void)
{
    return EG_UNAVAILABLE;
}
/* NOLINTEND(bugprone-reserved-identifier) */
