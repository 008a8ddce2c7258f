/* Each of a device's allocations, compilations, launches and transfers fails in turn. */
#include "driver.h"
#include "life.h"
#include "scratch.h"

#include <limits.h>
#include <pthread.h>

static struct {
    enum driver_call call;
    long granted;
    bool is_paused, has_struck;
} plan;

/* The library tries a failed allocation again, and compiles what it cannot load, so those outages
 * last. Only a kernel that has been loaded counts as granted. */
static bool is_refused(enum driver_call call)
{
    if (plan.is_paused)
        return false;
    if (call == LOAD && plan.call == COMPILATION)
        plan.granted--;
    if (call != plan.call)
        return false;
    if (plan.granted > 0) {
        plan.granted -= call != COMPILATION;
        return false;
    }
    plan.has_struck = true;
    plan.call = call >= LAUNCH ? NO_CALL : call;
    return true;
}

bool refuses(enum driver_call call)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&mutex);
    const bool answer = is_refused(call);
    pthread_mutex_unlock(&mutex);
    return answer;
}

static void pause_outage(bool is_paused)
{
    plan.is_paused = is_paused;
}

/* A device keeps its kernels, so one life can meet a failure at each. */
static void end_outage(void)
{
    plan.granted = plan.call == COMPILATION ? 1 : LONG_MAX;
}

static int live_with(eg_device *on, enum driver_call call, long granted)
{
    plan.call = call;
    plan.granted = granted;
    plan.has_struck = false;
    return live_through(&(struct outage){on, false, pause_outage, end_outage,
                                         call == ALLOCATION ? EG_OUT_OF_MEMORY : EG_DEVICE_FAILED});
}

static void any_kernel_may_fail_to_build(void)
{
    watch_driver();
    const long before = count_live_objects();
    CHECK(live_with(NULL, NO_CALL, 0) == 0);
    const int kernels = live_with(NULL, COMPILATION, 0);
    printf("%d kernels ", kernels);
    CHECK(kernels > 8 && count_live_objects() == before);
}

/* Asking for what cannot be had makes the pool give back its buffers. */
static void empty_the_pool(eg_device *own)
{
    eg_parameter *never;
    plan.call = ALLOCATION;
    plan.granted = 0;
    plan.is_paused = false;
    CHECK(eg_parameter_new(own, NULL, EG_SHAPE(1 << 20), NULL, &never) == EG_OUT_OF_MEMORY);
    CHECK(eg_device_counter(own, EG_BYTES_HELD) == 0);
}

static void fail_each(enum driver_call call)
{
    const long before = count_live_objects();
    eg_device *own;
    CHECK_OK(eg_device_open(NULL, &own));
    long granted = 0;
    do {
        empty_the_pool(own);
        const int failures = live_with(own, call, granted++);
        CHECK(failures == plan.has_struck);
    } while (plan.has_struck);
    eg_device_close(own);
    printf("%ld calls ", granted - 1);
    CHECK(granted > 10 && count_live_objects() == before);
}

static void any_allocation_may_fail(void)
{
    fail_each(ALLOCATION);
}

static void any_launch_may_fail(void)
{
    fail_each(LAUNCH);
}

static void any_transfer_may_fail(void)
{
    fail_each(TRANSFER);
}

static void any_call_may_fail_with_a_published_checkpoint(void)
{
    const long before = count_live_objects();
    const enum driver_call calls[] = {ALLOCATION, LAUNCH, TRANSFER};
    eg_device *own;
    CHECK_OK(eg_device_open(NULL, &own));
    for (size_t i = 0; i < COUNT(calls); i++) {
        long granted = 0;
        do {
            empty_the_pool(own);
            plan.call = calls[i];
            plan.granted = granted++;
            plan.has_struck = false;
            const int failures = live_with_published(
                &(struct outage){own, false, pause_outage, end_outage,
                                 calls[i] == ALLOCATION ? EG_OUT_OF_MEMORY : EG_DEVICE_FAILED});
            CHECK(failures == plan.has_struck);
        } while (plan.has_struck);
        CHECK(granted > 1);
    }
    eg_device_close(own);
    CHECK(count_live_objects() == before);
}

/* Returns a hash of the weights after two updates, in the first of which a launch may fail. */
static uint64_t update_tables(eg_device *own, long granted)
{
    enum { TABLES = 14 };
    eg_model *model;
    eg_trainer *trainer;
    plan.call = LAUNCH;
    plan.granted = granted;
    plan.has_struck = false;
    plan.is_paused = true;
    CHECK_OK(eg_model_new(own, 1, &model));
    CHECK_OK(eg_trainer_new(model, EG_MOMENTUM, &trainer));
    for (int i = 0; i < TABLES; i++)
        (void)eg_model_add_table(model, NULL, 3, EG_SHAPE(1), eg_init_constant(1));
    for (int step = 0; step < 2; step++) {
        for (size_t i = 0; i < TABLES; i++)
            CHECK_OK(eg_gradients_add_rows(eg_default_gradients(own), eg_model_parameter(model, i),
                                           INTS(2, 2), 2, FLOATS(1, 2), 2));
        plan.is_paused = step > 0;
        const eg_status status = eg_trainer_update(trainer);
        plan.is_paused = true;
        CHECK(status == EG_OK || (plan.has_struck && is_ok(eg_trainer_update(trainer))));
    }
    const uint64_t hash = hash_of(model);
    eg_trainer_free(trainer);
    eg_model_free(model);
    return hash;
}

/* Tables are written in place, and these take two launches. */
static void a_failed_update_puts_back_the_rows_of_earlier_launches(void)
{
    eg_device *own;
    plan.call = NO_CALL;
    CHECK_OK(eg_device_open(NULL, &own));
    const uint64_t want = update_tables(own, LONG_MAX);
    long granted = 0;
    do
        CHECK(update_tables(own, granted++) == want);
    while (plan.has_struck);
    CHECK(granted > 30);
    eg_device_close(own);
}

/* With no cache, opening a device runs its trials. One that cannot be run is no pass. */
static void any_call_may_fail_while_a_device_opens(void)
{
    CHECK(setenv("EQUIGRAD_CACHE_DIR", "/dev/null/cache", 1) == 0);
    const long before = count_live_objects();
    const enum driver_call calls[] = {ALLOCATION, COMPILATION, LOAD, LAUNCH, TRANSFER};
    for (size_t i = 0; i < COUNT(calls); i++) {
        long granted = 0;
        do {
            eg_device *own;
            plan.call = calls[i];
            plan.granted = granted++;
            plan.has_struck = plan.is_paused = false;
            const eg_status status = eg_device_open(NULL, &own);
            CHECK(status == (!plan.has_struck         ? EG_OK
                             : calls[i] == ALLOCATION ? EG_OUT_OF_MEMORY
                                                      : EG_DEVICE_FAILED));
            eg_device_close(own);
            CHECK(count_live_objects() == before);
        } while (plan.has_struck);
        CHECK(granted > 1);
    }
    plan.call = NO_CALL;
}

const struct test tests[] = {TEST(any_kernel_may_fail_to_build),
                             TEST(any_allocation_may_fail),
                             TEST(any_launch_may_fail),
                             TEST(any_transfer_may_fail),
                             TEST(any_call_may_fail_with_a_published_checkpoint),
                             TEST(a_failed_update_puts_back_the_rows_of_earlier_launches),
                             TEST(any_call_may_fail_while_a_device_opens),
                             {0}};
