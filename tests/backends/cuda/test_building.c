/* Kernels compile beside each other and beside other work, and a replay survives failed calls. */
#include "device/device.h"

#include "emulator.h"
#include "support.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <time.h>

static sem_t has_begun, may_end;
static atomic_int compilations;
static atomic_bool was_joined;

static bool arrives(sem_t *signal)
{
    const struct timespec deadline = {.tv_sec = time(NULL) + 60};
    return sem_timedwait(signal, &deadline) == 0;
}

/* Holds the first compilation until a second begins. */
static CUresult hold_first_compilation(const char *function)
{
    if (strcmp(function, "nvrtcCompileProgram") != 0)
        return CUDA_SUCCESS;
    if (compilations++ == 0) {
        sem_post(&has_begun);
        was_joined = arrives(&may_end);
    } else {
        sem_post(&may_end);
    }
    return CUDA_SUCCESS;
}

static struct command in_place(enum map_op op, void *memory)
{
    return (struct command){COMMAND_MAP,
                            .map = {{1, 0, 1, .steps = {{(uint8_t)op, {0, 0}, STORED}}},
                                    {.count = 1},
                                    {memory},
                                    .out = {memory}}};
}

static void *memory;
static struct message why;

static bool holds(float want)
{
    float got;
    return device->backend->download(device->state, memory, 0, &got, sizeof got, &why) == EG_OK &&
           got == want;
}

static void begin(float value)
{
    CHECK(setenv("EQUIGRAD_CACHE_DIR", "/dev/null/cache", 1) == 0);
    CHECK(sem_init(&has_begun, 0, 0) == 0 && sem_init(&may_end, 0, 0) == 0);
    compilations = 0;
    was_joined = false;
    CHECK(device->backend->allocate(device->state, sizeof value, &memory, &why) == EG_OK &&
          device->backend->upload(device->state, memory, 0, &value, sizeof value, &why) == EG_OK);
}

static void end(void)
{
    emulator_controls.answer = NULL;
    device->backend->release(device->state, memory);
}

/* With one core, no second compilation will come. */
static void expect_parallel_compilations(void)
{
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) != 0 || CPU_COUNT(&cores) == 1)
        sem_post(&may_end);
    emulator_controls.answer = hold_first_compilation;
}

static void a_long_pass_compiles_its_kernels_together(void)
{
    begin(0);
    expect_parallel_compilations();
    eg_expr x = VECTOR(0, 0);
    for (int i = 0; i < 40; i++)
        x = eg_sinh(eg_cumsum(x, 0));
    CHECK_VALUE(x, 0, 0);
    CHECK(was_joined && compilations == 2);
    CHECK(eg_device_counter(device, EG_LAUNCHES) == 80);
    end();
}

static void a_replay_compiles_its_kernels_together_and_each_once(void)
{
    begin(0);
    expect_parallel_compilations();
    const struct command commands[] = {in_place(MAP_TAN, memory), in_place(MAP_TAN, memory),
                                       in_place(MAP_COSH, memory)};
    struct replay replay = {commands, .count = COUNT(commands)};
    CHECK(device->backend->prepare_replay(device->state, &replay, &why) == EG_OK);
    CHECK(was_joined && compilations == 2);
    CHECK(device->backend->replay(device->state, &replay, &why) == EG_OK && holds(1));
    device->backend->end_replay(device->state, &replay);
    end();
}

static void *run_tanh(void *status)
{
    const struct command command = in_place(MAP_TANH, memory);
    struct message own;
    *(eg_status *)status = device->backend->run(device->state, &command, &own);
    return NULL;
}

static void a_compilation_holds_up_no_other_thread(void)
{
    pthread_t thread;
    eg_status status;
    begin(1);
    emulator_controls.answer = hold_first_compilation;
    const struct command command = in_place(MAP_ACOSH, memory);
    CHECK(pthread_create(&thread, NULL, run_tanh, &status) == 0 && arrives(&has_begun));
    CHECK(device->backend->run(device->state, &command, &why) == EG_OK);
    CHECK(pthread_join(thread, NULL) == 0 && status == EG_OK && was_joined);
    end();
}

static int calls_left;

static CUresult fail_a_graph_call(const char *function)
{
    const bool is_counted =
        strncmp(function, "cuGraph", strlen("cuGraph")) == 0 && !strstr(function, "Destroy");
    return is_counted && calls_left-- == 0 ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS;
}

static void any_call_of_a_replay_may_fail(void)
{
    const struct backend *backend = device->backend;
    int granted = 0;
    for (bool has_failed = true; has_failed; granted++) {
        begin(0);
        struct command commands[] = {in_place(MAP_COSH, memory), in_place(MAP_COSH, memory)};
        struct replay replay = {commands, .count = COUNT(commands)};
        const long before = emulator_controls.live_objects;
        calls_left = granted;
        emulator_controls.answer = fail_a_graph_call;
        int failures = 0;
        while (backend->prepare_replay(device->state, &replay, &why) == EG_OUT_OF_MEMORY)
            failures++;

        /* The first change fits the graph, and the second needs a new one. */
        commands[1] = in_place(MAP_ACOSH, memory);
        replay.changed = (const uint32_t[]){0, 1};
        replay.changed_count = 2;
        while (backend->replay(device->state, &replay, &why) == EG_OUT_OF_MEMORY)
            failures++;
        has_failed = calls_left < 0;
        CHECK(failures == has_failed && holds(0));
        backend->end_replay(device->state, &replay);
        CHECK(emulator_controls.live_objects == before);
        end();
    }
    CHECK(granted > 10);
}

const struct test tests[] = {TEST(a_long_pass_compiles_its_kernels_together),
                             TEST(a_replay_compiles_its_kernels_together_and_each_once),
                             TEST(a_compilation_holds_up_no_other_thread),
                             TEST(any_call_of_a_replay_may_fail),
                             {0}};
