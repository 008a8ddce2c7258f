/* What all parts of the benchmark use. */
#include "support.h"

#include "base/integer.h"
#include "equigrad/commands.h"
#include "support/memory.h"

#include <dlfcn.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void say(const char *format, va_list arguments)
{
    (void)fputs("equigrad: bench: ", stderr);
    (void)vfprintf(stderr, format, arguments);
    (void)fputc('\n', stderr);
}

void remark(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
}

void quit(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
    exit(EXIT_CANNOT_RUN);
}

/* The examples' readers of data call this on an error. */
__attribute__((alias("quit"))) void fail(const char *format, ...);

void must(eg_status status)
{
    if (status != EG_OK)
        quit("%s", eg_last_error());
}

int default_threads(void)
{
    const char *wanted = getenv("EQUIGRAD_THREADS");
    uint64_t threads;
    if (wanted && parse_unsigned(wanted, 1, INT_MAX, &threads))
        return (int)threads;
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

eg_device *open_with_threads(const char *spec, int threads)
{
    char number[16];
    (void)snprintf(number, sizeof number, "%d", threads);
    (void)setenv("EQUIGRAD_THREADS", number, 1);
    eg_device *device;
    must(eg_device_open(spec, &device));
    return device;
}

void *allocate(size_t count, size_t size)
{
    void *memory;
    if (count > PTRDIFF_MAX / size || posix_memalign(&memory, 64, count * size) != 0)
        quit("there is no memory for %zu items of %zu bytes", count, size);
    return memset(memory, 0, count * size);
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

any_function *find_function(const char *library, const char *symbol)
{
    void *handle = dlopen(library, RTLD_NOW);
    void *address = handle ? dlsym(handle, symbol) : NULL;
    any_function *function;
    memcpy(&function, &address, sizeof function);
    return function;
}
