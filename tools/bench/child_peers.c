/* PyTorch, in a child process that runs pytorch_peer.py, which describes the requests. The child
 * is suspended between requests: its idle threads spin, and would take cores from the others. */
#include "contender.h"
#include "support.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

extern const char pytorch_script[];

static struct {
    const char *python;
    pid_t id;
    FILE *requests, *replies;
} child;

struct call {
    const struct problem *problem;
    const char *mode;
};

static _Noreturn void lose_child(void)
{
    quit("the PyTorch peer gave no answer; can %s import torch and numpy?", child.python);
}

static void resume(void)
{
    (void)kill(child.id, SIGCONT);
}

static void suspend(void)
{
    (void)kill(child.id, SIGSTOP);
    (void)waitpid(child.id, NULL, WUNTRACED);
}

/* Valid until the next reply. */
static const char *await_reply(void)
{
    static char line[128];
    if (fflush(child.requests) != 0 || !fgets(line, sizeof line, child.replies))
        lose_child();
    line[strcspn(line, "\n")] = '\0';
    return line;
}

static _Noreturn void become_child(int requests, int replies)
{
    /* A suspended child would never notice that its parent has gone. */
    (void)prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (dup2(requests, STDIN_FILENO) >= 0 && dup2(replies, STDOUT_FILENO) >= 0)
        execlp(child.python, child.python, "-c", pytorch_script, (char *)NULL);
    remark("%s: %s", child.python, strerror(errno));
    _exit(EXIT_FAILURE);
}

const char *pytorch_start(const char *python)
{
    int requests[2], replies[2];
    child.python = python;
    if (pipe2(requests, O_CLOEXEC) != 0 || pipe2(replies, O_CLOEXEC) != 0)
        quit("no pipe to %s: %s", python, strerror(errno));
    child.id = fork();
    if (child.id == 0)
        become_child(requests[0], replies[1]);
    child.requests = fdopen(requests[1], "w");
    child.replies = fdopen(replies[0], "r");
    if (child.id < 0 || !child.requests || !child.replies)
        quit("%s could not be started: %s", python, strerror(errno));
    (void)close(requests[0]);
    (void)close(replies[1]);
    (void)signal(SIGPIPE, SIG_IGN);

    static char version[64];
    if (sscanf(await_reply(), "torch %63s", version) != 1)
        lose_child();
    suspend();
    return version;
}

void pytorch_stop(void)
{
    if (!child.id)
        return;
    resume();
    (void)fclose(child.requests);
    (void)fclose(child.replies);
    (void)waitpid(child.id, NULL, 0);
    child.id = 0;
}

static void *call_open(const struct problem *problem, const char *mode)
{
    if (!child.id)
        return NULL;
    const struct setup *setup = &problem->setup;
    resume();
    (void)fprintf(child.requests, "open %s %s %d %d %d %d %a", mode, problem->formula->name,
                  setup->threads, setup->axis, setup->ops, setup->gradients, problem->constant);
    for (int i = 0; i < problem->input_count; i++)
        (void)fprintf(child.requests, " %s", eg_shape_text(problem->inputs[i].shape).chars);
    (void)fputc('\n', child.requests);
    for (int i = 0; i < problem->input_count; i++)
        (void)fwrite(problem->inputs[i].data, sizeof(float), problem->inputs[i].count,
                     child.requests);
    bool is_ready = strcmp(await_reply(), "ready") == 0;
    suspend();
    if (!is_ready)
        return NULL;
    struct call *call = allocate(1, sizeof *call);
    *call = (struct call){problem, mode};
    return call;
}

static double call_time(void *state, int calls)
{
    const struct call *call = state;
    resume();
    (void)fprintf(child.requests, "time %s %d\n", call->mode, calls);
    double time = strtod(await_reply(), NULL);
    if (!(time > 0))
        lose_child();
    suspend();
    return time;
}

static void call_fetch(void *state)
{
    const struct call *call = state;
    resume();
    (void)fprintf(child.requests, "fetch %s\n", call->mode);
    for (int i = 0; i < call->problem->output_count; i++) {
        const struct array *output = &call->problem->outputs[i];
        if (strtoull(await_reply(), NULL, 10) != output->count ||
            fread(output->data, sizeof(float), output->count, child.replies) != output->count)
            lose_child();
    }
    suspend();
}

static void *open_eager(const struct problem *problem)
{
    return call_open(problem, "eager");
}

static void *open_compiled(const struct problem *problem)
{
    return call_open(problem, "compiled");
}

const struct contender pytorch_eager = {"PyTorch", open_eager, call_time, .fetch = call_fetch,
                                        .close = free};
const struct contender pytorch_compiled = {"torch.compile", open_compiled, call_time,
                                           .fetch = call_fetch, .close = free};
