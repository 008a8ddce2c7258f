/* Parts and replays, at the level of the backend's contract. */
#include "device/device.h"

#include "support.h"

#include <dlfcn.h>
#include <pthread.h>

#ifdef HAS_TEST_HEAP
#include "heap.h"
#endif

/* A product this deep is split along its depth, and so uses the scratch memory. */
enum {
    LENGTH = 1 << 15,
    SIDE = 32,
    DEEP = LENGTH / SIDE,
    SHALLOW = 8,
    BYTES = LENGTH * sizeof(float)
};

enum { X, SHIFTED, SQUARE, RESULT, PARTS };
enum { SHIFT, MULTIPLY, FINISH, COMMANDS };

/* result = (x + shift) (x + shift)^T + 1, in parts of one arena. */
struct fixture {
    void *arena, *parts[PARTS];
    struct command commands[COMMANDS];
    struct replay replay;
    struct message why;
    int seed;
    float x[LENGTH];
};

#define BACKEND(function, ...) device->backend->function(device->state, __VA_ARGS__)
#define SUCCEEDS(f, function, ...) succeeded(f, BACKEND(function, __VA_ARGS__, &(f)->why))

static bool succeeded(const struct fixture *f, eg_status status)
{
    if (status != EG_OK)
        printf("%s\n", f->why.text);
    return status == EG_OK;
}

static uint64_t counter(eg_counter which)
{
    return eg_device_counter(device, which);
}

static struct command adding(void *in, float constant, void *out, int64_t count)
{
    return (struct command){COMMAND_MAP,
                            .map = {{1, 1, 1, .steps = {{MAP_ADD, {0, FIRST_CONSTANT}, STORED}}},
                                    {count, {constant}},
                                    {in},
                                    .out = {out}}};
}

static void describe(struct fixture *f, float shift, int64_t depth)
{
    const struct factor_layout rows = {.along = 1, .across = depth};
    f->commands[SHIFT] = adding(f->parts[X], shift, f->parts[SHIFTED], SIDE * depth);
    f->commands[MULTIPLY] = (struct command){COMMAND_PRODUCT, .out = f->parts[SQUARE],
                                             .in = {{f->parts[SHIFTED], 0}, {f->parts[SHIFTED], 0}},
                                             .product = {.count = 1,
                                                         .rows = SIDE,
                                                         .columns = SIDE,
                                                         .depth = depth,
                                                         .a = rows,
                                                         .b = rows,
                                                         .group_size = 1}};
    f->commands[FINISH] = adding(f->parts[SQUARE], 1, f->parts[RESULT], (int64_t)SIDE * SIDE);
}

static void change(struct fixture *f, float shift, int64_t depth)
{
    static const uint32_t changed[] = {SHIFT, MULTIPLY};
    describe(f, shift, depth);
    f->replay.changed = changed;
    f->replay.changed_count = COUNT(changed);
}

/* Small integers, whose sums are exact in any order. */
static bool upload(struct fixture *f, int seed)
{
    for (int i = 0; i < LENGTH; i++)
        f->x[i] = (float)((i * (seed + 3) + i / 7) % 5);
    return SUCCEEDS(f, upload, f->parts[X], 0, f->x, BYTES);
}

static bool is_right(struct fixture *f, float shift, int depth)
{
    float got[SIDE * SIDE], want[SIDE * SIDE];
    for (int i = 0; i < SIDE * SIDE; i++) {
        want[i] = 1;
        for (int k = 0; k < depth; k++)
            want[i] += (f->x[i / SIDE * depth + k] + shift) * (f->x[i % SIDE * depth + k] + shift);
    }
    return SUCCEEDS(f, download, f->parts[RESULT], 0, got, sizeof got) &&
           same_floats(got, want, COUNT(want));
}

static struct fixture *set_up(int64_t depth)
{
    struct fixture *f = calloc(1, sizeof *f);
    const size_t gap = device->traits.part_alignment;
    CHECK(gap >= 16 && BYTES % gap == 0);
    CHECK(SUCCEEDS(f, allocate, gap + (size_t)PARTS * BYTES, &f->arena));
    for (size_t i = 0; i < PARTS; i++)
        CHECK(SUCCEEDS(f, carve, f->arena, gap + i * BYTES, BYTES, &f->parts[i]));
    describe(f, 0, depth);
    f->replay = (struct replay){f->commands, .count = COMMANDS};
    const uint64_t launches = counter(EG_LAUNCHES);
    CHECK(SUCCEEDS(f, prepare_replay, &f->replay) && counter(EG_LAUNCHES) == launches);
    return f;
}

static void tear_down(struct fixture *f)
{
    if (f->replay.prepared)
        BACKEND(end_replay, &f->replay);
    for (int i = 0; i < PARTS; i++)
        BACKEND(release_part, f->parts[i]);
    BACKEND(release, f->arena);
    free(f);
}

static void a_replay_has_the_effect_of_its_commands(void)
{
    struct fixture *f = set_up(DEEP);
    const uint64_t compilations = counter(EG_COMPILATIONS), start = counter(EG_LAUNCHES);
    CHECK(upload(f, 0));
    for (int i = 0; i < COMMANDS; i++)
        CHECK(SUCCEEDS(f, run, &f->commands[i]));
    CHECK(is_right(f, 0, DEEP));
    const uint64_t plain = counter(EG_LAUNCHES) - start;
    const bool is_graph = device->traits.native.kind == EG_CUDA_MEMORY;
    for (int seed = 1; seed < 3; seed++) {
        const uint64_t before = counter(EG_LAUNCHES);
        CHECK(upload(f, seed) && SUCCEEDS(f, replay, &f->replay) && is_right(f, 0, DEEP));
        CHECK(counter(EG_LAUNCHES) - before == (is_graph ? 1 : plain));
    }
    CHECK(counter(EG_COMPILATIONS) == compilations);
    tear_down(f);
}

static void parts_overlap_each_other_and_their_whole(void)
{
    struct fixture *f = set_up(SHALLOW);
    const size_t gap = device->traits.part_alignment;
    void *later = NULL;
    float got = 0;
    CHECK(upload(f, 0) && SUCCEEDS(f, carve, f->arena, 2 * gap, sizeof got, &later));
    const struct command add = adding(later, 10, later, 1);
    const float want = f->x[gap / sizeof got] + 10;
    CHECK(SUCCEEDS(f, run, &add));
    BACKEND(release_part, later);
    CHECK(SUCCEEDS(f, download, f->parts[X], gap, &got, sizeof got) && got == want);
    CHECK(SUCCEEDS(f, download, f->arena, 2 * gap, &got, sizeof got) && got == want);
    tear_down(f);
}

static void a_change_may_alter_constants_grids_and_kernels(void)
{
    struct fixture *f = set_up(SHALLOW);
    const int depths[] = {SHALLOW, 100, DEEP, DEEP - 100, SHALLOW};
    CHECK(upload(f, 0));
    for (size_t i = 0; i < COUNT(depths); i++) {
        const void *prepared = f->replay.prepared;
        change(f, (float)i, depths[i]);
        CHECK(SUCCEEDS(f, replay, &f->replay) && is_right(f, (float)i, depths[i]));
        CHECK(i > 1 || f->replay.prepared == prepared);
    }
    tear_down(f);
}

static void a_run_under_way_outlasts_a_change_and_the_end(void)
{
    struct fixture *f = set_up(DEEP);
    CHECK(upload(f, 0) && SUCCEEDS(f, replay, &f->replay));
    change(f, 2, DEEP);
    f->commands[FINISH].map.out[0] = f->parts[X];
    f->replay.changed = (const uint32_t[]){SHIFT, FINISH};
    CHECK(SUCCEEDS(f, replay, &f->replay));
    BACKEND(end_replay, &f->replay);
    CHECK(is_right(f, 0, DEEP));
    f->parts[X] = f->parts[RESULT];
    f->parts[RESULT] = f->commands[FINISH].map.out[0];
    CHECK(is_right(f, 2, DEEP));
    tear_down(f);
}

#ifdef HAS_TEST_HEAP
static _Thread_local bool is_watched;
static long own_allocations;

/* A driver allocates as it likes. */
static void count_if_ours(const void *caller)
{
    Dl_info object;
    if (is_watched && dladdr(caller, &object) && strstr(object.dli_fname, "libequigrad"))
        own_allocations++;
}

static void a_steady_loop_neither_allocates_nor_waits(void)
{
    heap.observe = count_if_ours;
    is_watched = true;
    struct fixture *f = set_up(SHALLOW);
    CHECK(upload(f, 0) && eg_device_wait(device) == EG_OK && own_allocations > 0);
    own_allocations = 0;
    for (int round = 0; round < 3; round++) {
        const uint64_t waits = counter(EG_WAITS);
        for (int step = 0; step < 20; step++) {
            change(f, (float)step, SHALLOW + step);
            CHECK(upload(f, step) && SUCCEEDS(f, replay, &f->replay));
        }
        CHECK(counter(EG_WAITS) == waits && is_right(f, 19, SHALLOW + 19));
    }
    is_watched = false;
    CHECK(own_allocations == 0);
    tear_down(f);
}
#endif

/* Each run adds its input, so a stage that was reused too early, or a lost launch, shows in the
 * total. */
static void a_host_far_ahead_loses_nothing(void)
{
    enum { RUNS = 6000, PIECE = 1 << 10 };
    struct fixture *f = set_up(SHALLOW);
    BACKEND(end_replay, &f->replay);
    f->commands[0] =
        (struct command){COMMAND_MAP, .map = {{2, 0, 1, .steps = {{MAP_ADD, {0, 1}, STORED}}},
                                              {.count = 1},
                                              {f->parts[RESULT], f->parts[X]},
                                              .out = {f->parts[RESULT]}}};
    f->replay.count = 1;
    float total = 0, got;
    bool is_well = SUCCEEDS(f, upload, f->parts[RESULT], 0, &total, sizeof total) &&
                   SUCCEEDS(f, prepare_replay, &f->replay);
    const uint64_t waits = counter(EG_WAITS);
    for (int run = 0; run < RUNS && is_well; run++) {
        total += f->x[0] = (float)(run % 1001);
        is_well = SUCCEEDS(f, upload, f->parts[X], 0, f->x, PIECE * sizeof(float)) &&
                  SUCCEEDS(f, replay, &f->replay);
    }
    CHECK(is_well && counter(EG_WAITS) - waits <= 2);
    CHECK(SUCCEEDS(f, download, f->parts[RESULT], 0, &got, sizeof got) && got == total);
    tear_down(f);
}

/* Returns NULL if all was right. Replays and plain runs take turns at the scratch memory. */
static void *alternate(void *fixture)
{
    struct fixture *f = fixture;
    bool is_well = true;
    for (int step = 0; step < 4 && is_well; step++) {
        change(f, (float)step, DEEP);
        is_well = upload(f, step + f->seed);
        for (int i = 0; step % 2 && i < COMMANDS; i++)
            is_well = is_well && SUCCEEDS(f, run, &f->commands[i]);
        is_well = is_well && (step % 2 || SUCCEEDS(f, replay, &f->replay)) &&
                  is_right(f, (float)step, DEEP);
    }
    return is_well ? NULL : f;
}

static void threads_replay_beside_other_work(void)
{
    struct fixture *fixtures[] = {set_up(SHALLOW), set_up(DEEP), set_up(DEEP)};
    pthread_t threads[COUNT(fixtures)];
    for (size_t i = 0; i < COUNT(fixtures); i++) {
        fixtures[i]->seed = (int)i;
        CHECK(pthread_create(&threads[i], NULL, alternate, fixtures[i]) == 0);
    }
    for (size_t i = 0; i < COUNT(fixtures); i++) {
        void *failure;
        CHECK(pthread_join(threads[i], &failure) == 0 && !failure);
    }
    for (size_t i = 0; i < COUNT(fixtures); i++)
        tear_down(fixtures[i]);
}

static struct fixture *inherited;

static bool refuses_and_lets_go(void)
{
    struct fixture *f = inherited;
    struct replay another = {f->commands, .count = COMMANDS};
    void *part;
    const bool refuses = BACKEND(replay, &f->replay, &f->why) == EG_UNAVAILABLE &&
                         BACKEND(prepare_replay, &another, &f->why) == EG_UNAVAILABLE &&
                         BACKEND(carve, f->arena, 0, BYTES, &part, &f->why) == EG_UNAVAILABLE;
    tear_down(f);
    return refuses;
}

static void a_forked_child_is_refused(void)
{
    inherited = set_up(SHALLOW);
    CHECK(holds_in_child(refuses_and_lets_go));
    tear_down(inherited);
}

const struct test tests[] = {
    TEST(a_replay_has_the_effect_of_its_commands),
    TEST(parts_overlap_each_other_and_their_whole),
    TEST(a_change_may_alter_constants_grids_and_kernels),
    TEST(a_run_under_way_outlasts_a_change_and_the_end),
#ifdef HAS_TEST_HEAP
    TEST(a_steady_loop_neither_allocates_nor_waits),
#endif
    TEST(a_host_far_ahead_loses_nothing),
    TEST(threads_replay_beside_other_work),
    TEST(a_forked_child_is_refused),
    {0},
};
