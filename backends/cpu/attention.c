/* Sharing attention out among threads. Tasks differ in length, so each thread takes the next one
 * when it is free, and the longest come first. */
#include "attention.h"

#include <stdatomic.h>
#include <sys/param.h>

struct attention_job {
    const struct attention_kernels *kernels;
    const struct command *command;
    int64_t threads, work;
    int64_t heads, rows;
    int64_t whole_heads; /* whose gradients are one task each */
    int64_t parts;       /* of the rows, and of the keys, of each other head */
    int64_t tasks;
    _Atomic int64_t taken;
};

static int64_t thread_scratch(const struct command *command)
{
    return (command->kind == COMMAND_ATTEND ? ARRAYS_TO_ATTEND : ARRAYS_FOR_GRADIENTS) *
           scratch_width(&command->attention) * KEY_BLOCK;
}

/* One task finds a whole head's gradients with five products. Tasks that find only those of rows or
 * of keys need seven between them, so only the heads that would leave threads idle are cut up. */
static void plan_gradients(struct attention_job *job)
{
    const int64_t left_over = job->heads % job->threads;
    job->whole_heads = job->heads - (left_over * 7 < job->threads * 5 ? left_over : 0);
    job->parts = 2 * job->threads;
    job->tasks = job->whole_heads + (job->heads - job->whole_heads) * 2 * job->parts;
}

static void plan_job(struct attention_job *job, int threads, const struct command *command)
{
    enum { THREAD_WORK = 1 << 15 };
    const struct attention_layout *layout = &command->attention;
    job->command = command;
    job->work = command_work(command);
    job->threads = MAX(1, MIN(threads, job->work / THREAD_WORK));
    job->heads = layout->items * layout->key_heads;
    job->rows = layout->queries * (layout->heads / layout->key_heads);
    if (command->kind == COMMAND_ATTEND)
        job->tasks = job->heads * divide_up(job->rows, QUERY_BLOCK);
    else
        plan_gradients(job);
    job->threads = MIN(job->threads, job->tasks);
}

int64_t attention_scratch(int threads, const struct command *command)
{
    struct attention_job job;
    plan_job(&job, threads, command);
    return job.threads * thread_scratch(command);
}

/* Where part number `part` starts, if `count` elements are cut into whole blocks. */
static int64_t start_of_part(int64_t count, int64_t block, int64_t part, int64_t parts)
{
    return MIN(count, divide_up(count, block) * part / parts * block);
}

/* Early keys and late rows have the most work, if attention is causal. */
static struct gradient_part gradient_part_at(const struct attention_job *job, int64_t task)
{
    const int64_t keys = job->command->attention.keys, parts = job->parts;
    if (task < job->whole_heads)
        return (struct gradient_part){task, 0, job->rows, 0, keys};
    task -= job->whole_heads;
    const int64_t head = job->whole_heads + task / (2 * parts), part = task / 2 % parts;
    if (task % 2 == 0)
        return (struct gradient_part){head,
                                      .first_key = start_of_part(keys, KEY_BLOCK, part, parts),
                                      start_of_part(keys, KEY_BLOCK, part + 1, parts)};
    return (struct gradient_part){
        head, start_of_part(job->rows, QUERY_BLOCK, parts - part - 1, parts),
        .end_row = start_of_part(job->rows, QUERY_BLOCK, parts - part, parts)};
}

static void run_task(const struct attention_job *job, int64_t task, float *scratch)
{
    if (job->command->kind == COMMAND_ATTEND) {
        const int64_t tiles = job->tasks / job->heads;
        job->kernels->attend(job->command, task / tiles, (tiles - 1 - task % tiles) * QUERY_BLOCK,
                             scratch);
    } else {
        job->kernels->find_gradients(job->command, gradient_part_at(job, task), scratch);
    }
}

static void take_tasks(void *context, int64_t thread, int64_t end)
{
    (void)end;
    struct attention_job *job = context;
    float *scratch =
        input_of(job->command, ATTENTION_SCRATCH) + thread * thread_scratch(job->command);
    for (int64_t task; (task = atomic_fetch_add(&job->taken, 1)) < job->tasks;)
        run_task(job, task, scratch);
}

void attention_run(const struct attention_kernels *kernels, int threads, struct thread_pool *pool,
                   const struct command *command)
{
    struct attention_job job = {.kernels = kernels};
    plan_job(&job, threads, command);
    if (job.threads == 1)
        take_tasks(&job, 0, 1);
    else
        thread_pool_run(pool, &(struct job){take_tasks, &job, job.threads, 1,
                                            .is_short = job.work < PARALLEL_WORK});
}
