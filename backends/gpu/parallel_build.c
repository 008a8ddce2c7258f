/* Building the kernels of many commands at the same time. */
#include "gpu.h"
#include "process.h"

#include <sched.h>
#include <signal.h>

/* A compiler may take some hundreds of megabytes. */
enum { MOST_HELPERS = 15 };

/* Threads that take commands in turn, and build the kernels that no other is building. The device's
 * mutex guards this. */
struct team {
    struct gpu *gpu;
    const struct command *next, *end;
    pthread_t helpers[MOST_HELPERS];
    int helper_count, most_helpers;
    eg_status status; /* of the first failure */
    struct message *why;
};

struct builder {
    struct team *team;
    bool has_skipped;
};

static void build_commands(struct team *team);

static void *help(void *argument)
{
    struct team *team = argument;
    pthread_mutex_lock(&team->gpu->mutex);
    build_commands(team);
    pthread_mutex_unlock(&team->gpu->mutex);
    return NULL;
}

/* A helper takes none of the program's signals. If it cannot start, the others do its share. */
static void add_helper(struct team *team)
{
    if (team->next == team->end || team->helper_count == team->most_helpers)
        return;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    team->helper_count += pthread_create(&team->helpers[team->helper_count], NULL, help, team) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static eg_status build_or_skip(void *state, const struct kernel_key *key, struct kernel **built,
                               struct message *why)
{
    struct builder *builder = state;
    struct gpu *gpu = builder->team->gpu;
    const struct kernel *kernel = kernel_find(&gpu->kernels, key);
    builder->has_skipped = kernel && kernel->is_building;
    if (builder->has_skipped)
        return EG_UNAVAILABLE;
    if (kernel && !kernel->function)
        add_helper(builder->team);
    return gpu_build(gpu, key, built, why);
}

static eg_status allocate(void *state, size_t bytes, void **memory, struct message *why)
{
    struct gpu *gpu = ((struct builder *)state)->team->gpu;
    return gpu->calls->allocate(gpu, bytes, memory, why);
}

static eg_status launch_nothing(void *state, const struct kernel *kernel, int64_t groups,
                                const struct argument *arguments, int count, struct message *why)
{
    (void)state, (void)kernel, (void)groups, (void)arguments, (void)count, (void)why;
    return EG_OK;
}

static void build_commands(struct team *team)
{
    struct gpu *gpu = team->gpu;
    while (team->next < team->end) {
        struct builder builder = {team, false};
        const struct launcher launcher = {&builder, gpu->shape,    &gpu->scratch,
                                          allocate, build_or_skip, launch_nothing};
        struct message why;
        const eg_status status = gpu_dispatch(gpu, &launcher, team->next++, &why);
        if (status != EG_OK && !builder.has_skipped && team->status == EG_OK) {
            team->status = status;
            *team->why = why;
            team->next = team->end;
        }
    }
}

static int count_helpers(const struct gpu *gpu)
{
    cpu_set_t cores;
    if (gpu->compiles_alone || sched_getaffinity(0, sizeof cores, &cores) != 0)
        return 0;
    return CPU_COUNT(&cores) > MOST_HELPERS ? MOST_HELPERS : CPU_COUNT(&cores) - 1;
}

/* The later kernels of a command that was skipped are left for its first use. */
eg_status gpu_build_in_parallel(struct gpu *gpu, const struct command *commands, size_t count,
                                struct message *why)
{
    struct team team = {gpu, commands, commands + count, .most_helpers = count_helpers(gpu),
                        .why = why};
    build_commands(&team);
    pthread_mutex_unlock(&gpu->mutex);
    for (int i = 0; i < team.helper_count; i++)
        pthread_join(team.helpers[i], NULL);
    pthread_mutex_lock(&gpu->mutex);
    return team.status;
}

/* A kernel that fails here fails again when its command runs, and the error then names the op. */
void gpu_build_ahead(void *state, struct command *commands, size_t count)
{
    struct gpu *gpu = state;
    struct message ignored;
    if (is_forked() || count_helpers(gpu) == 0)
        return;
    pthread_mutex_lock(&gpu->mutex);
    size_t certain = 0;
    for (size_t i = 0; i < count; i++)
        if (gpu_runs_as_in_replay(gpu, &commands[i]))
            commands[certain++] = commands[i];
    (void)gpu_build_in_parallel(gpu, commands, certain, &ignored);
    pthread_mutex_unlock(&gpu->mutex);
}
