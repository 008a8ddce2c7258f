/* The suites' main function and helpers. */
#include "support.h"

#include "harness/compare.h"
#include "harness/trial.h"

#include <CUnit/Basic.h>

#include <sys/wait.h>
#include <unistd.h>

enum { MOST_OWNED = 4096 };

eg_device *device;
eg_graph *graph;

static float *arrays[MOST_OWNED];
static eg_graph *graphs[MOST_OWNED];
static eg_model *models[MOST_OWNED];
static size_t array_count, graph_count, model_count;
static uint32_t random_state;

void record(bool passed, const char *condition, const char *file, unsigned line)
{
    CU_assertImplementation(passed, line, condition, file, "", CU_FALSE);
}

bool is_ok(eg_status status)
{
    if (status != EG_OK)
        printf("\n    status %d: %s\n", status, eg_last_error());
    return status == EG_OK;
}

bool is_text(const char *got, const char *want)
{
    if (got && strcmp(got, want) == 0)
        return true;
    printf("\n    got:  %s\n    want: %s\n", got ? got : eg_last_error(), want);
    return false;
}

bool fails_with(eg_status got, eg_status want, const char *part)
{
    if (got == want && strstr(eg_last_error(), part))
        return true;
    printf("\n    got:  %d, %s\n    want: %d, %s\n", got, eg_last_error(), want, part);
    return false;
}

bool same_floats(const float *got, const float *want, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!same_bits(got[i], want[i])) {
            printf("\n    element %zu: got %.9g, want %.9g\n", i, got[i], want[i]);
            return false;
        }
    }
    return true;
}

bool has_value(eg_expr x, const float *want, size_t count)
{
    float *got = must_resize(NULL, count, sizeof *got);
    bool matches = is_ok(eg_read(x, got, count)) && same_floats(got, want, count);
    free(got);
    return matches;
}

bool is_close(eg_expr x, const float *want, size_t count, double relative, double absolute)
{
    float *got = must_resize(NULL, count, sizeof *got);
    bool matches = is_ok(eg_read(x, got, count));
    for (size_t i = 0; matches && i < count; i++)
        if (isfinite(want[i]) &&
            fabs((double)got[i] - want[i]) <= absolute + relative * fabsf(want[i]))
            got[i] = want[i];
    matches = matches && same_floats(got, want, count);
    free(got);
    return matches;
}

float *new_floats(size_t count)
{
    if (array_count == MOST_OWNED)
        abort();
    float *array = arrays[array_count++] = must_resize(NULL, count, sizeof(float));
    memset(array, 0xff, count * sizeof(float));
    return array;
}

float *random_floats(size_t count, float low, float high)
{
    float *array = new_floats(count);
    for (size_t i = 0; i < count; i++) {
        random_state = random_state * 747796405U + 2891336453U;
        array[i] = low + (high - low) * (float)(random_state >> 8) * 0x1p-24F;
    }
    return array;
}

float *value_of(eg_expr x)
{
    float *value = new_floats(eg_count_of(x));
    CHECK_OK(eg_read(x, value, eg_count_of(x)));
    return value;
}

eg_model *empty_model(void)
{
    CHECK_OK(eg_model_new(device, 1, &models[model_count]));
    return models[model_count++];
}

eg_status open_with(const char *variable, const char *value, const char *spec, eg_device **opened)
{
    const char *current = getenv(variable);
    char *before = current ? strdup(current) : NULL;
    (void)setenv(variable, value, 1);
    eg_status status = eg_device_open(spec, opened);
    (void)(before ? setenv(variable, before, 1) : unsetenv(variable));
    free(before);
    return status;
}

eg_graph *graph_on(const char *spec, const char *variable, const char *value)
{
    eg_device *other;
    CHECK_OK(variable ? open_with(variable, value, spec, &other) : eg_device_open(spec, &other));
    CHECK_OK(eg_graph_new(other, &graphs[graph_count]));
    eg_device_close(other);
    return graphs[graph_count++];
}

bool holds_in_child(bool (*body)(void))
{
    (void)fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        alarm(120);
        bool holds = body();
        (void)fflush(stdout);
        _exit(!holds);
    }
    int status = 1;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

static void set_up(void)
{
    random_state = 1;
    if (!is_ok(eg_graph_new(device, &graph)))
        abort();
}

static void tear_down(void)
{
    eg_graph_free(graph);
    while (array_count > 0)
        free(arrays[--array_count]);
    while (graph_count > 0)
        eg_graph_free(graphs[--graph_count]);
    while (model_count > 0)
        eg_model_free(models[--model_count]);
}

int main(int argc, char **argv)
{
    if (argc < 1 || !is_ok(eg_device_open(NULL, &device)) ||
        CU_initialize_registry() != CUE_SUCCESS)
        return 1;
    printf("%s\n", eg_device_name(device));
    CU_pSuite suite =
        CU_add_suite_with_setup_and_teardown(basename(argv[0]), NULL, NULL, set_up, tear_down);
    for (const struct test *test = tests; test->name; test++)
        if (argc == 1 || strcmp(argv[1], test->name) == 0)
            CU_add_test(suite, test->name, test->run);
    CU_basic_set_mode(CU_BRM_VERBOSE);
    CU_basic_run_tests();
    bool passed = CU_get_error() == CUE_SUCCESS && CU_get_number_of_asserts() > 0 &&
                  CU_get_number_of_failures() == 0;
    CU_cleanup_registry();
    eg_device_close(device);
    return !passed;
}
