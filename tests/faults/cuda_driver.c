/* The emulator asks before each call. */
#include "../backends/cuda/emulator.h"
#include "driver.h"

#include <string.h>

static CUresult answer(const char *function)
{
    static const struct {
        const char *prefix;
        enum driver_call call;
    } kinds[] = {{"cuMemAlloc", ALLOCATION},        {"nvrtcCompileProgram", COMPILATION},
                 {"cuModuleLoadData", COMPILATION}, {"cuModuleGetFunction", LOAD},
                 {"cuLaunchKernel", LAUNCH},        {"enqueue_copy", TRANSFER},
                 {"cuGraphCreate", ALLOCATION},     {"cuGraphInstantiate", ALLOCATION},
                 {"cuGraphAddKernelNode", LAUNCH},  {"cuGraphExecKernelNodeSetParams", LAUNCH},
                 {"cuGraphLaunch", LAUNCH}};
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (strncmp(function, kinds[i].prefix, strlen(kinds[i].prefix)) == 0 &&
            refuses(kinds[i].call))
            return kinds[i].call == ALLOCATION ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_ERROR_UNKNOWN;
    return CUDA_SUCCESS;
}

void watch_driver(void)
{
    emulator_controls.answer = answer;
}

long count_live_objects(void)
{
    return emulator_controls.live_objects;
}
