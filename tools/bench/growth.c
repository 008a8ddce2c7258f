/* bench_growth: the time and the peak memory of some jobs at their usual size, and at ten times it.
 * Each is the least of five runs, in processes of their own, on one thread. */
#include "harness/basics.h"
#include "support/program.h"

#include <math.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static eg_graph *graph;
static eg_model *model;

static void differentiate_chain(int64_t ops)
{
    float slopes[8];
    const eg_expr x = eg_constant(graph, EG_SHAPE(8), 0.5F);
    eg_expr y = x;
    for (int64_t i = 0; i < ops; i++)
        y = eg_sin(y);
    must(eg_read(eg_vjp(y, x, x), slopes, 8));
}

static void batch_sentences(int64_t sentences)
{
    enum { LENGTH = 25, WORDS = 1000, WIDTH = 32 };
    const eg_layer *words = eg_model_add_embedding(model, NULL, WORDS, WIDTH, NULL);
    const eg_rnn *lstm = eg_model_add_lstm(model, NULL, WIDTH, WIDTH, NULL);
    eg_expr *losses = resize(NULL, (size_t)sentences, sizeof *losses);
    for (int i = 0; i < sentences; i++) {
        eg_rnn_state state = {0};
        for (int t = 0; t < LENGTH; t++)
            (void)eg_rnn_step(lstm, &state, eg_layer_apply(words, eg_index(graph, i * t % WORDS)),
                              NULL);
        losses[i] = eg_cross_entropy(state.h[0], eg_index(graph, i % WIDTH));
    }
    must(eg_backward(eg_add_n(losses, (size_t)sentences)));
    free(losses);
}

static void scan_tensor(int64_t elements)
{
    const eg_expr x = eg_random_uniform(graph, EG_SHAPE(elements), 0, 1, &(eg_random){0});
    const eg_expr slopes = eg_grad(eg_sum(eg_tanh(eg_cumsum(x, 0)), EG_ALL_AXES), x);
    must(eg_eval(&slopes, 1));
}

static void save_and_load(int64_t parameters)
{
    char path[] = P_tmpdir "/equigrad-growth-XXXXXX";
    for (int64_t i = 0; i < parameters; i++)
        eg_model_add(model, "layer", EG_SHAPE(4), eg_init_constant(1));
    (void)close(mkstemp(path));
    must(eg_model_save(model, path));
    must(eg_model_load(model, path, NULL, EG_BY_NAME));
    (void)remove(path);
}

struct cost {
    double milliseconds, mebibytes;
};

static double peak_mebibytes(void)
{
    struct rusage usage;
    (void)getrusage(RUSAGE_SELF, &usage);
    return (double)usage.ru_maxrss / 1024;
}

static struct cost run_job(void (*job)(int64_t size), int64_t size)
{
    eg_device *device;
    must(eg_device_open("cpu", &device));
    must(eg_graph_new(device, &graph));
    must(eg_model_new(device, 1, &model));
    const double start = now_in_ns(), before = peak_mebibytes();
    job(size);
    return (struct cost){(now_in_ns() - start) / 1e6, peak_mebibytes() - before};
}

static struct cost measure(void (*job)(int64_t size), int64_t size)
{
    struct cost least = {INFINITY, INFINITY}, cost;
    for (int run = 0, ends[2]; run < 5; run++) {
        if (pipe(ends) != 0)
            fail("no pipe");
        if (fork() == 0) {
            cost = run_job(job, size);
            _exit(write(ends[1], &cost, sizeof cost) != sizeof cost);
        }
        (void)close(ends[1]);
        if (read(ends[0], &cost, sizeof cost) != sizeof cost || wait(NULL) < 0)
            fail("a job failed");
        (void)close(ends[0]);
        least = (struct cost){fmin(least.milliseconds, cost.milliseconds),
                              fmin(least.mebibytes, cost.mebibytes)};
    }
    return least;
}

int main(void)
{
    static const struct {
        const char *unit;
        void (*job)(int64_t size);
        int64_t size;
    } jobs[] = {{"ops in a chain", differentiate_chain, 100000},
                {"batched sentences", batch_sentences, 160},
                {"elements", scan_tensor, 10000000},
                {"tensors in a file", save_and_load, 20000}};
    (void)setenv("EQUIGRAD_THREADS", "1", 1);
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    for (size_t i = 0; i < COUNT(jobs); i++) {
        const struct cost usual = measure(jobs[i].job, jobs[i].size);
        const struct cost large = measure(jobs[i].job, 10 * jobs[i].size);
        printf("%9lld %-18s %6.1f ms %6.1f MiB; ten times as many: %4.1fx and %4.1fx\n",
               (long long)jobs[i].size, jobs[i].unit, usual.milliseconds, usual.mebibytes,
               large.milliseconds / usual.milliseconds, large.mebibytes / usual.mebibytes);
    }
    return 0;
}
