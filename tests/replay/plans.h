/* What the suites of plans share. */
#ifndef EG_TESTS_REPLAY_PLANS_H
#define EG_TESTS_REPLAY_PLANS_H

#include "support.h"

static inline eg_plan *new_plan(void)
{
    eg_plan *plan;
    CHECK_OK(eg_plan_new(device, &plan));
    return plan;
}

static inline uint64_t counted(eg_counter counter)
{
    return eg_device_counter(device, counter);
}

static inline bool is_on(const char *backend)
{
    return strncmp(eg_device_name(device), backend, strlen(backend)) == 0;
}

/* Whether the output of the latest run has the bits of the plain expression. */
static inline bool replays_as(eg_plan *plan, eg_expr output, eg_expr plain)
{
    const size_t count = eg_count_of(plain);
    float *got = new_floats(count);
    return is_ok(eg_plan_read(plan, output, got, count)) &&
           same_floats(got, value_of(plain), count);
}

#endif
