/* `equigrad bench --onnx`: times a session from inputs on the host to outputs that the host can
 * read, which is what ONNX Runtime's `run` does. */
#include "data_set.h"

#include "bench/support.h"
#include "harness/escape.h"

#include <inttypes.h>
#include <malloc.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* The first run computes, and the second has recorded a plan at the latest. */
enum { WARM_UP_RUNS = 2, FEWEST_RUNS = 3 };

/* Times are in ns. */
struct timing {
    const char *path;
    double load, first, least, median, least_processor, load_processor;
    size_t runs, plans, peak_bytes;
    uint64_t hash;
};

struct bench {
    eg_device *device;
    eg_onnx *onnx;
    eg_onnx_session *session;
    struct data_set set;
    eg_onnx_tensor *results;
};

static double processor_ns(void)
{
    struct timespec time;
    (void)clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

/* A line of /proc/self/status, in bytes. */
static size_t memory_figure(const char *key)
{
    FILE *file = fopen("/proc/self/status", "re");
    size_t kibibytes = 0;
    for (char line[256]; file && fgets(line, sizeof line, file);)
        if (starts_with(line, key))
            kibibytes = strtoull(line + strlen(key), NULL, 10);
    if (file)
        (void)fclose(file);
    return kibibytes << 10;
}

/* Returns the memory in use, and makes that the peak, so that an earlier model does not count. */
static size_t reset_peak(void)
{
    (void)malloc_trim(0);
    FILE *file = fopen("/proc/self/clear_refs", "we");
    if (file) {
        put(file, "5");
        (void)fclose(file);
    }
    return memory_figure("VmRSS:");
}

static bool is_dense_on_host(const eg_tensor *tensor)
{
    const eg_memory *memory = eg_tensor_memory(tensor);
    const eg_shape shape = eg_tensor_shape(tensor);
    int64_t stride = 1;
    for (int axis = shape.rank; axis-- > 0; stride *= shape.sizes[axis])
        if (shape.sizes[axis] > 1 && memory->strides[axis] != stride)
            return false;
    return memory->kind == EG_HOST_MEMORY;
}

/* An output that is not yet row-major on the host, in its declared type, is copied there. */
static eg_status run_once(struct bench *bench)
{
    eg_status status = run_to_tensors(bench->onnx, bench->session, bench->device,
                                      &bench->set.inputs, bench->results);
    if (status == EG_OK)
        status = eg_device_wait(bench->device);
    const eg_onnx_port *port;
    for (size_t i = 0; (port = eg_onnx_output_at(bench->onnx, i)); i++) {
        eg_tensor *tensor = bench->results[i].tensor;
        struct array copy = {0};
        if (status == EG_OK && (!is_dense_on_host(tensor) || eg_tensor_type(tensor) != port->type))
            status = array_of_tensor(tensor, "", port->type, &copy);
        array_free(&copy);
        eg_tensor_free(tensor);
    }
    return status;
}

static eg_status time_runs(struct bench *bench, double seconds, struct timing *timing)
{
    eg_status status = EG_OK;
    for (int run = 0; run < WARM_UP_RUNS && status == EG_OK; run++) {
        const double start = now_in_ns();
        status = run_once(bench);
        timing->first = run == 0 ? now_in_ns() - start : timing->first;
    }
    double *times = NULL;
    timing->least = timing->least_processor = INFINITY;
    const double end = now_in_ns() + seconds * 1e9;
    while (status == EG_OK && (timing->runs < FEWEST_RUNS || now_in_ns() < end)) {
        if ((timing->runs & (timing->runs - 1)) == 0)
            times = must_resize(times, 2 * timing->runs, sizeof *times);
        const double processor_start = processor_ns(), start = now_in_ns();
        status = run_once(bench);
        times[timing->runs] = now_in_ns() - start;
        timing->least_processor = fmin(timing->least_processor, processor_ns() - processor_start);
        timing->least = fmin(timing->least, times[timing->runs++]);
    }
    timing->median = times ? median(times, timing->runs) : NAN;
    timing->plans = eg_onnx_session_plans(bench->session);
    free(times);
    return status;
}

static char *time_model(struct bench *bench, const struct model_files *files,
                        const struct input_options *given, double seconds, struct timing *timing)
{
    const size_t baseline = reset_peak();
    const double processor_start = processor_ns(), start = now_in_ns();
    if (eg_onnx_load(bench->device, files->model, &bench->onnx) != EG_OK ||
        eg_onnx_session_new(bench->onnx, NULL, &bench->session) != EG_OK ||
        eg_device_wait(bench->device) != EG_OK)
        return must_format("%s", last_cause());
    timing->load = now_in_ns() - start;
    timing->load_processor = processor_ns() - processor_start;

    char *error = find_inputs(bench->onnx, files->data_set_count ? files->data_sets[0] : NULL,
                              given, &bench->set);
    if (error)
        return error;
    bench->results =
        must_resize(NULL, eg_onnx_summarize(bench->onnx)->outputs, sizeof *bench->results);
    if (time_runs(bench, seconds, timing) != EG_OK)
        return must_format("%s", last_cause());
    const size_t peak = memory_figure("VmHWM:");
    timing->peak_bytes = peak > baseline ? peak - baseline : 0;

    struct arrays outputs;
    if (run_to_arrays(bench->onnx, bench->session, bench->device, &bench->set.inputs, &outputs) ==
        EG_OK)
        timing->hash = arrays_hash(&outputs);
    else
        error = must_format("%s", last_cause());
    arrays_free(&outputs);
    return error;
}

static bool time_path(eg_device *device, const struct input_options *given, double seconds,
                      struct timing *timing)
{
    struct bench bench = {.device = device};
    struct model_files files;
    char *error = model_files_find(timing->path, given, &files);
    if (!error)
        error = time_model(&bench, &files, given, seconds, timing);
    if (error)
        remark("%s: %s", printable(timing->path).chars, error);
    const bool has_succeeded = !error;
    free(error);
    free(bench.results);
    eg_onnx_session_free(bench.session);
    eg_onnx_free(bench.onnx);
    data_set_free(&bench.set);
    model_files_free(&files);
    eg_device_trim(device);
    return has_succeeded;
}

static void print_json(const struct timing *timing, const char *device)
{
    printf("{\"name\": ");
    write_json_string(stdout, timing->path);
    printf(", \"group\": \"onnx\", \"rate\": %.6g, \"unit\": \"runs/s\", \"ns\": %.0f,\n   "
           "\"least_ns\": %.0f, \"least_processor_ns\": %.0f, \"first_ns\": %.0f, \"load_ns\": "
           "%.0f, \"load_processor_ns\": %.0f,\n   \"peak_bytes\": %zu, \"rounds\": %zu, "
           "\"plans\": %zu, \"hash\": \"%016" PRIx64 "\", \"threads\": %d, \"device\": ",
           1e9 / timing->median, timing->median, timing->least, timing->least_processor,
           timing->first, timing->load, timing->load_processor, timing->peak_bytes, timing->runs,
           timing->plans, timing->hash, default_threads());
    write_json_string(stdout, device);
    printf("}");
}

static void print_line(const struct timing *timing)
{
    printf("%9.4g %9.3f %9.3f %9.3f %9.1f %9.1f %9.1f  %-6s  %016" PRIx64 "  %s\n",
           1e9 / timing->median, timing->median / 1e6, timing->least / 1e6,
           timing->least_processor / 1e6, timing->first / 1e6, timing->load / 1e6,
           (double)timing->peak_bytes / (1 << 20), timing->plans ? "yes" : "no", timing->hash,
           printable(timing->path).chars);
}

enum exit_code bench_onnx(char *const *paths, int count, const struct input_options *given,
                          double seconds, bool wants_json)
{
    eg_device *device;
    must(eg_device_open(NULL, &device));
    if (wants_json)
        printf("{\"version\": \"%s\",\n \"results\": [", eg_version());
    else
        printf(
            "%s; threads: %d; times are in ms\n%9s %9s %9s %9s %9s %9s %9s  %-6s  %-16s  model\n",
            eg_device_name(device), default_threads(), "runs/s", "median", "least", "processor",
            "first run", "loading", "peak MiB", "replay", "hash");
    int timed = 0;
    for (int i = 0; i < count; i++) {
        struct timing timing = {.path = paths[i]};
        if (!time_path(device, given, seconds, &timing))
            continue;
        if (wants_json) {
            printf("%s", timed ? ",\n  " : "\n  ");
            print_json(&timing, eg_device_name(device));
        } else {
            print_line(&timing);
        }
        timed++;
    }
    if (wants_json)
        printf("]}\n");
    eg_device_close(device);
    char *error = timed == count ? unused_dim_error(given) : NULL;
    const enum exit_code code = error            ? give_up("bench: %s", error)
                                : timed == count ? EXIT_AGREEMENT
                                                 : EXIT_CANNOT_RUN;
    free(error);
    return code;
}
