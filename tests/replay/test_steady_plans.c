/* A steady run allocates nothing, waits for nothing, and on CUDA is one launch. */
#include "heap.h"
#include "learner.h"

#include <dlfcn.h>

enum { RUNS = 20, MOST_CALLERS = 1 << 16 };

static const void *callers[MOST_CALLERS];
static atomic_size_t caller_count;

static void note_caller(const void *caller)
{
    const size_t place = caller_count++;
    if (place < MOST_CALLERS)
        callers[place] = caller;
}

/* A driver allocates as it likes, so only the calls from our own binaries count. */
static size_t count_own_allocations(void)
{
    size_t own = 0;
    CHECK(caller_count <= MOST_CALLERS);
    for (size_t i = 0; i < caller_count && i < MOST_CALLERS; i++) {
        Dl_info found;
        own += dladdr(callers[i], &found) && strstr(found.dli_fname, "libequigrad");
    }
    return own;
}

typedef eg_status stepper(void *context, int step);

static void check_steady(stepper *take_step, void *context, uint64_t inputs)
{
    caller_count = 0;
    heap.observe = note_caller;
    eg_plan_free(new_plan());
    heap.observe = NULL;
    CHECK(count_own_allocations() > 0);

    for (int step = 0; step < 3; step++)
        CHECK_OK(take_step(context, step));
    const uint64_t allocations = counted(EG_ALLOCATIONS), waits = counted(EG_WAITS);
    const uint64_t launches = counted(EG_LAUNCHES), transfers = counted(EG_TRANSFERS);
    bool is_right = true;
    caller_count = 0;
    heap.observe = note_caller;
    for (int step = 0; step < RUNS; step++)
        is_right &= take_step(context, step) == EG_OK;
    heap.observe = NULL;
    CHECK(is_right && count_own_allocations() == 0);
    CHECK(counted(EG_ALLOCATIONS) == allocations && counted(EG_WAITS) == waits);
    CHECK(counted(EG_TRANSFERS) - transfers == (is_on("cpu") ? 0 : inputs * RUNS));
    CHECK(!is_on("cuda") || counted(EG_LAUNCHES) - launches == RUNS);
}

struct training {
    struct learner learner;
    struct step_plan step;
};

static eg_status train(void *context, int step)
{
    const struct training *training = context;
    const eg_status status = eg_trainer_set(training->learner.trainer, EG_RATE, 0.01 / (step + 1));
    return status == EG_OK ? replay_step(&training->step, examples_of(step)) : status;
}

static void training_is_steady(void)
{
    struct training training;
    open_learner(&training.learner, EG_ADAM);
    training.step = recorded_step(&training.learner);
    check_steady(train, &training, 3);
    CHECK(eg_trainer_steps(training.learner.trainer) == 3 + RUNS);
    eg_plan_free(training.step.plan);
    close_learner(&training.learner);
}

static eg_status decode(void *context, int step)
{
    const struct step_plan *decoder = context;
    const eg_status status = eg_plan_set_indices(decoder->plan, decoder->words, INTS(step % 2), 1);
    return status == EG_OK ? eg_plan_run(decoder->plan) : status;
}

static void decoding_is_steady(void)
{
    eg_kv_cache *cache;
    CHECK_OK(eg_kv_cache_new(device, 1, EG_FLOAT32, 64, &cache));
    struct step_plan decoder = {.plan = new_plan()};
    decoder.words = eg_plan_input_indices(decoder.plan, EG_SHAPE(1));
    const eg_expr table =
        eg_input(eg_plan_graph(decoder.plan), EG_SHAPE(2, 2, 32), random_floats(128, -1, 1));
    const eg_expr x = eg_take(table, 0, decoder.words);
    const eg_kv_span span = {eg_plan_cache(decoder.plan, cache), 0, 1};
    const eg_expr y = eg_attend_cached(x, x, x, &span, 1, 0, NULL);
    CHECK_OK(eg_plan_record(decoder.plan, &y, 1));
    check_steady(decode, &decoder, 1);
    CHECK(eg_kv_cache_length(cache) == 3 + RUNS);
    eg_plan_free(decoder.plan);
    eg_kv_cache_free(cache);
}

const struct test tests[] = {TEST(training_is_steady), TEST(decoding_is_steady), {0}};
