/* What decides a kernel's binary on an OpenCL device, besides its source. */
#include "gpu/disk_cache.h"
#include "gpu/environment.h"
#include "gpu/verdict.h"
#include "opencl.h"

#include <dlfcn.h>

/* Under the ICD loader, a handle starts with a pointer to its driver's table of functions. */
static uint64_t key_with_driver(uint64_t key, cl_platform_id platform)
{
    Dl_info driver;
    return platform && dladdr(*(void **)platform, &driver) ? key_with_file(key, driver.dli_fname)
                                                           : key;
}

uint64_t opencl_cache_key(const struct opencl *opencl)
{
    static const cl_device_info properties[] = {CL_DEVICE_NAME, CL_DEVICE_VENDOR, CL_DEVICE_VERSION,
                                                CL_DRIVER_VERSION};
    char values[5][1024] = {""};
    cl_platform_id platform = NULL;
    for (int i = 0; i < 4; i++)
        (void)loader.clGetDeviceInfo(opencl->device, properties[i], sizeof values[i], values[i],
                                     NULL);
    (void)loader.clGetDeviceInfo(opencl->device, CL_DEVICE_PLATFORM, sizeof(cl_platform_id),
                                 &platform, NULL);
    (void)loader.clGetPlatformInfo(platform, CL_PLATFORM_VERSION, sizeof values[4], values[4],
                                   NULL);
    const char *texts[] = {values[0], values[1], values[2],
                           values[3], values[4], opencl->tuning.build_options};
    return key_with_environment(
        key_with_driver(disk_cache_key(texts, sizeof texts / sizeof *texts), platform));
}

bool opencl_has_passed(void *state, const struct probe_case *probe)
{
    const struct opencl *opencl = state;
    return !is_forked() && verdict_is_pass(opencl_cache_key(opencl), &opencl->tuning.shape, probe);
}

void opencl_record_verdict(void *state, const struct probe_case *probe, bool has_passed)
{
    const struct opencl *opencl = state;
    verdict_store(opencl_cache_key(opencl), &opencl->tuning.shape, probe, has_passed);
}
