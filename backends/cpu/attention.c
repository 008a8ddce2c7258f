/* Sharing attention out among threads. Tasks differ in length, so each thread takes the next one
 * when it is free, and the longest come first. */
#include "attention.h"

#include <stdatomic.h>
#include <sys/param.h>

struct attention_job {
    const struct attention_kernels *kernels;
    const struct command *command;
    void (*run_task)(const struct attention_job *job, int64_t task, float *scratch);
    int64_t threads, work, tasks;
    int64_t heads, rows;
    int64_t whole_heads; /* whose gradients are one task each */
    int64_t parts;       /* that a head or an item is cut into */
    int64_t records;     /* the elements of scratch that all threads share */
    int64_t packed;      /* the elements of each thread's copy of a head, or 0 */
    _Atomic int64_t taken;
};

static int64_t thread_scratch(const struct attention_job *job)
{
    const int arrays =
        job->command->kind == COMMAND_ATTEND ? ARRAYS_TO_ATTEND : ARRAYS_FOR_GRADIENTS;
    return job->packed + arrays * scratch_width(&job->command->attention) * KEY_BLOCK;
}

static void run_blocks(const struct attention_job *job, int64_t task, float *scratch)
{
    const int64_t blocks = count_seen_blocks(&job->command->attention), part = task % job->parts;
    job->kernels->record_blocks(job->command, task / job->parts, blocks * part / job->parts,
                                blocks * (part + 1) / job->parts, scratch);
}

/* NOLINTNEXTLINE(readability-non-const-parameter) */
static void run_join(const struct attention_job *job, int64_t task, float *scratch)
{
    (void)scratch;
    job->kernels->join_records(job->command, task);
}

/* Where a part starts, if `count` elements are cut into whole blocks. */
static int64_t start_of_part(const struct attention_job *job, int64_t count, int64_t block,
                             int64_t part)
{
    return MIN(count, divide_up(count, block) * part / job->parts * block);
}

static void run_tiles(const struct attention_job *job, int64_t task, float *scratch)
{
    const int64_t part = job->parts - 1 - task % job->parts;
    job->kernels->attend(job->command, task / job->parts,
                         start_of_part(job, job->rows, QUERY_BLOCK, part),
                         start_of_part(job, job->rows, QUERY_BLOCK, part + 1),
                         job->packed ? scratch : NULL, scratch + job->packed);
}

/* Early keys and late rows have the most work, if attention is causal. */
static void run_gradients(const struct attention_job *job, int64_t task, float *scratch)
{
    const int64_t keys = job->command->attention.keys, cut = task - job->whole_heads;
    struct gradient_part part = {task, 0, job->rows, 0, keys};
    if (cut >= 0) {
        const int64_t number = cut / 2 % job->parts;
        part = (struct gradient_part){.head = job->whole_heads + cut / (2 * job->parts)};
        if (cut % 2 == 0) {
            part.first_key = start_of_part(job, keys, KEY_BLOCK, number);
            part.end_key = start_of_part(job, keys, KEY_BLOCK, number + 1);
        } else {
            part.first_row = start_of_part(job, job->rows, QUERY_BLOCK, job->parts - number - 1);
            part.end_row = start_of_part(job, job->rows, QUERY_BLOCK, job->parts - number);
        }
    }
    job->kernels->find_gradients(job->command, part, scratch);
}

/* One task finds a whole head's gradients with five products. Tasks that find only those of rows or
 * of keys need seven between them, so only the heads that would leave threads idle are cut up. */
static void plan_gradients(struct attention_job *job)
{
    const int64_t left_over = job->heads % job->threads;
    job->run_task = run_gradients;
    job->whole_heads = job->heads - (left_over * 7 < job->threads * 5 ? left_over : 0);
    job->parts = 2 * job->threads;
    job->tasks = job->whole_heads + (job->heads - job->whole_heads) * 2 * job->parts;
}

/* A task's first block is not fetched ahead, so tasks are long. */
static void plan_blocks(struct attention_job *job)
{
    enum { BLOCKS_PER_TASK = 8 };
    const struct attention_layout *layout = &job->command->attention;
    const int64_t blocks = count_seen_blocks(layout),
                  shares = divide_up(job->threads, layout->items);
    job->run_task = run_blocks;
    job->parts =
        shares == 1 ? 1 : MIN(blocks, shares * divide_up(blocks, shares * BLOCKS_PER_TASK));
    job->tasks = layout->items * job->parts;
    job->records = job->heads * blocks * job->rows * record_size(layout);
}

/* A head's rows lie far apart, where they share few sets of the caches. So a task that has several
 * tiles packs them first, unless a window leaves most of them unread. */
static void plan_tiles(struct attention_job *job)
{
    enum { FEWEST_TILES = 3, TASKS_PER_THREAD = 6, MOST_PACKED = 1 << 19 };
    const struct attention_layout *layout = &job->command->attention;
    const int64_t tiles = divide_up(job->rows, QUERY_BLOCK);
    const int64_t parts =
        job->threads == 1 ? 1 : divide_up(TASKS_PER_THREAD * job->threads, job->heads);
    const int64_t size =
        packed_size(layout, layout->key_size) + packed_size(layout, layout->value_size);
    const bool is_packed_already = layout->key_step == 1 && layout->key_type == ROWS_OF_FLOAT32 &&
                                   layout->value_type == ROWS_OF_FLOAT32;
    const bool packs = tiles >= FEWEST_TILES * parts && size <= MOST_PACKED &&
                       layout->first_seen + layout->queries <= 1 && !is_packed_already;
    job->run_task = run_tiles;
    job->packed = packs ? size : 0;
    job->parts = packs ? parts : tiles;
    job->tasks = job->heads * job->parts;
}

static void plan_job(struct attention_job *job, int threads, const struct command *command)
{
    enum { THREAD_WORK = 1 << 14 };
    const struct attention_layout *layout = &command->attention;
    job->command = command;
    job->work = command_work(command);
    job->threads = MAX(1, MIN(threads, job->work / THREAD_WORK));
    job->heads = layout->items * layout->key_heads;
    job->rows = layout->queries * (layout->heads / layout->key_heads);
    if (command->kind == COMMAND_ATTEND_GRADIENTS) {
        plan_gradients(job);
    } else if (job->rows <= FEW_ROWS && layout->keys >= 3 * job->rows) {
        plan_blocks(job);
    } else {
        plan_tiles(job);
    }
    job->threads = MIN(job->threads, job->tasks);
}

int64_t attention_scratch(int threads, const struct command *command)
{
    struct attention_job job = {0};
    plan_job(&job, threads, command);
    return job.records + job.threads * thread_scratch(&job);
}

static void take_tasks(void *context, int64_t thread, int64_t end)
{
    (void)end;
    struct attention_job *job = context;
    float *scratch =
        input_of(job->command, ATTENTION_SCRATCH) + job->records + thread * thread_scratch(job);
    for (int64_t task; (task = atomic_fetch_add(&job->taken, 1)) < job->tasks;)
        job->run_task(job, task, scratch);
}

static void run_job(struct attention_job *job, struct thread_pool *pool)
{
    job->taken = 0;
    if (job->threads == 1)
        take_tasks(job, 0, 1);
    else
        thread_pool_run(pool, &(struct job){take_tasks, job, job->threads, 1,
                                            .is_short = job->work < PARALLEL_WORK});
}

void attention_run(const struct attention_kernels *kernels, int threads, struct thread_pool *pool,
                   const struct command *command)
{
    enum { SHARED_RECORDS = 1 << 15 };
    struct attention_job job = {.kernels = kernels};
    plan_job(&job, threads, command);
    run_job(&job, pool);
    if (job.run_task != run_blocks)
        return;
    job.run_task = run_join;
    job.tasks = job.heads;
    job.threads = job.records < SHARED_RECORDS ? 1 : job.threads;
    run_job(&job, pool);
}
