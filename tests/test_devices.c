/* Specs, the CPU's settings, and its threads. */
#include "support.h"

#include <dirent.h>

static bool opens_as(const char *variable, const char *value, const char *spec, const char *part)
{
    eg_device *opened;
    bool matches =
        is_ok(open_with(variable, value, spec, &opened)) && strstr(eg_device_name(opened), part);
    eg_device_close(opened);
    return matches;
}

static void specs_ignore_case_and_outer_spaces(void)
{
    CHECK(opens_as("EQUIGRAD_BACKEND", "", NULL, "cpu:0 "));
    CHECK(opens_as("EQUIGRAD_BACKEND", " \t", NULL, "cpu:0 "));
    CHECK(opens_as("EQUIGRAD_BACKEND", " Reference\r\n", NULL, "reference:0 "));
    CHECK(opens_as("EQUIGRAD_BACKEND", "reference", "CPU:0", "cpu:0 "));
    CHECK(opens_as("EQUIGRAD_BACKEND", "reference", "", "cpu:0 "));
    CHECK(opens_as("EQUIGRAD_BACKEND", "cpu: PORT ", NULL, " portable"));
}

static void a_missing_backend_says_what_exists(void)
{
    eg_device *opened = device;
    CHECK_FAILS(open_with("EQUIGRAD_BACKEND", "vulkan", NULL, &opened), EG_INVALID_ARGUMENT,
                "device_open: EQUIGRAD_BACKEND: \"vulkan\": unknown backend; available: cpu:0 (");
    CHECK(!opened && strstr(eg_last_error(), "reference:0"));
    CHECK_FAILS(eg_device_open("cpu:7", &opened), EG_UNAVAILABLE,
                "no cpu device has that index or name");
    CHECK_FAILS(eg_device_open("cpu:99999999999999999999", &opened), EG_UNAVAILABLE,
                "no cpu device");
    CHECK_FAILS(eg_device_open("cpu:-1", &opened), EG_UNAVAILABLE, "no cpu device");
    CHECK_FAILS(eg_device_open("cpu:", &opened), EG_INVALID_ARGUMENT, "must follow the colon");
    CHECK_FAILS(eg_device_open(":0", &opened), EG_INVALID_ARGUMENT, "unknown backend");
    CHECK_FAILS(eg_device_open("a name that is longer than any backend's", &opened),
                EG_INVALID_ARGUMENT, "unknown backend");
}

static void settings_are_obeyed_or_refused(void)
{
    eg_device *opened;
    CHECK(opens_as("EQUIGRAD_ISA", " Portable", "cpu", "cpu:0 portable"));
    CHECK(opens_as("EQUIGRAD_THREADS", "3", "cpu", ", 3 threads"));
    CHECK_FAILS(open_with("EQUIGRAD_ISA", "mmx", "cpu", &opened), EG_UNAVAILABLE,
                "EQUIGRAD_ISA is \"mmx\", but this processor runs only");
    const char *const counts[] = {"0", "-1", "2x", "1e3", "99999999999999999999"};
    for (size_t i = 0; i < COUNT(counts); i++)
        CHECK_FAILS(open_with("EQUIGRAD_THREADS", counts[i], "cpu", &opened), EG_INVALID_ARGUMENT,
                    "must be a number from 1 to 1024");
}

static void open_listed(const eg_device_info *info, void *opened_count)
{
    eg_device *opened;
    CHECK(!info->name != !info->problem);
    if (info->name && strncmp(info->spec, "cpu", 3) == 0) {
        CHECK_OK(eg_device_open(info->spec, &opened));
        CHECK(strstr(eg_device_name(opened), info->name));
        eg_device_close(opened);
        ++*(int *)opened_count;
    }
}

static void listed_specs_open(void)
{
    int opened_count = 0;
    CHECK_OK(eg_device_list(open_listed, &opened_count));
    CHECK(opened_count > 0);
}

static int count_threads(void)
{
    int count = 0;
    DIR *folder = opendir("/proc/self/task");
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        count += entry->d_name[0] != '.';
    if (folder)
        closedir(folder);
    return count;
}

static eg_graph *threaded;

static bool sums_cosines(size_t count)
{
    eg_expr zeros = eg_input(threaded, EG_SHAPE(count), random_floats(count, 0, 0));
    return has_value(eg_sum(eg_cos(zeros), EG_ALL_AXES), &(float){(float)count}, 1);
}

static void small_tensors_bypass_the_pool(void)
{
    threaded = graph_on("cpu", "EQUIGRAD_THREADS", "3");
    int before = count_threads();
    CHECK(sums_cosines(1000) && count_threads() == before);
    CHECK(sums_cosines(1 << 20) && count_threads() >= before + 2);
}

static bool restarts_the_pool(void)
{
    int before = count_threads();
    bool works = sums_cosines(1 << 20) && count_threads() == before + 2;
    eg_graph_free(threaded);
    return works;
}

static bool closes_without_using_the_pool(void)
{
    eg_graph_free(threaded);
    return eg_graph_size(threaded) == 0;
}

static void the_pool_survives_fork(void)
{
    threaded = graph_on("cpu", "EQUIGRAD_THREADS", "3");
    CHECK(sums_cosines(1 << 20));
    CHECK(holds_in_child(restarts_the_pool));
    CHECK(holds_in_child(closes_without_using_the_pool));
    CHECK(sums_cosines(1 << 20));
}

static void the_probe_finds_flaws(void)
{
    eg_device *opened;
    const char *flaw = "";
    CHECK_OK(eg_device_probe(device, &flaw));
    CHECK(!flaw);
    CHECK_OK(open_with("EQUIGRAD_TEST_FAULT", "flush", "faulty", &opened));
    CHECK_OK(eg_device_probe(opened, &flaw));
    CHECK_TEXT(flaw, "flushes subnormals");
    eg_device_close(opened);
}

const struct test tests[] = {
    TEST(small_tensors_bypass_the_pool),
    TEST(the_pool_survives_fork),
    TEST(specs_ignore_case_and_outer_spaces),
    TEST(a_missing_backend_says_what_exists),
    TEST(settings_are_obeyed_or_refused),
    TEST(listed_specs_open),
    TEST(the_probe_finds_flaws),
    {0},
};
