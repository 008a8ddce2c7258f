/* reload LIBRARY BACKEND: loads, uses and unloads the library many times, as a host of plugins
 * would. It must really go, and leave no threads, files, memory or fork handlers behind. */
#include <equigrad/equigrad.h>

#include <dirent.h>
#include <dlfcn.h>
#include <malloc.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WARM_ROUNDS = 3, ROUNDS = 30, COUNT = 1 << 20 };

#define CALL(function, ...) ((__typeof__(function) *)dlsym(library, #function))(__VA_ARGS__)

static bool works(void *library, const char *spec)
{
    const eg_shape shape = {1, 1, {COUNT}};
    eg_device *device;
    eg_graph *graph = NULL;
    float sum = 0;
    if (CALL(eg_device_open, spec, &device) == EG_OK && CALL(eg_graph_new, device, &graph) == EG_OK)
        (void)CALL(eg_read,
                   CALL(eg_sum, CALL(eg_cos, CALL(eg_constant, graph, shape, 0)),
                        CALL(eg_every_axis, true)),
                   &sum, 1);
    CALL(eg_graph_free, graph);
    CALL(eg_device_close, device);
    return sum == COUNT;
}

static int count_entries(const char *path)
{
    int count = 0;
    DIR *folder = opendir(path);
    while (folder && readdir(folder))
        count++;
    if (folder)
        closedir(folder);
    return count;
}

static bool can_fork(void)
{
    int status = 1;
    const pid_t child = fork();
    if (child == 0)
        _exit(0);
    return waitpid(child, &status, 0) == child && status == 0;
}

/* A driver has its own ideas of what to keep, so only the CPU's memory is counted. */
int main(int argc, char **argv)
{
    int handles = 0;
    size_t bytes = 0;
    for (int round = 0; argc == 3 && round < ROUNDS; round++) {
        void *library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
        if (!library || !works(library, argv[2]) || dlclose(library) != 0)
            return printf("Round %d failed.\n", round), 1;
        if (dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD) || !can_fork())
            return puts("The library, or a part of it, stayed."), 1;
        const int now = count_entries("/proc/self/task") + count_entries("/proc/self/fd");
        const size_t used = strcmp(argv[2], "cpu") == 0 ? mallinfo2().uordblks : 0;
        if (round <= WARM_ROUNDS)
            handles = now, bytes = used;
        if (now > handles || used > bytes + 4096)
            return printf("Round %d left %d handles and %zu bytes.\n", round, now, used), 1;
    }
    return argc == 3 ? 0 : 2;
}
