/* Finding OpenCL devices. */
#include "opencl.h"

#include <CL/cl_ext.h>

enum { MAX_PLATFORMS = 16 };

eg_status opencl_check(cl_int code, const char *call, struct message *why)
{
    if (code == CL_SUCCESS)
        return EG_OK;
    if (code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_HOST_MEMORY ||
        code == CL_INVALID_BUFFER_SIZE)
        return EXPLAIN(why, EG_OUT_OF_MEMORY, "%s ran out of memory (OpenCL error %d)", call, code);
    return EXPLAIN(why, EG_DEVICE_FAILED, "%s failed with OpenCL error %d", call, code);
}

/* From clCreateBuffer, CL_OUT_OF_RESOURCES means that the device lacks what the buffer needs. */
eg_status opencl_check_allocation(cl_int code, struct message *why)
{
    const eg_status status = opencl_check(code, "clCreateBuffer", why);
    return code == CL_OUT_OF_RESOURCES ? EG_OUT_OF_MEMORY : status;
}

static bool is_gpu(cl_device_id device)
{
    cl_device_type type = 0;
    QUERY(device, CL_DEVICE_TYPE, type);
    return type & CL_DEVICE_TYPE_GPU;
}

static bool is_usable(cl_device_id device)
{
    cl_bool is_available = CL_FALSE, compiles = CL_FALSE, is_little_endian = CL_TRUE;
    QUERY(device, CL_DEVICE_ENDIAN_LITTLE, is_little_endian);
    QUERY(device, CL_DEVICE_AVAILABLE, is_available);
    QUERY(device, CL_DEVICE_COMPILER_AVAILABLE, compiles);
    char language[256] = "", profile[64] = "";
    QUERY(device, CL_DEVICE_OPENCL_C_VERSION, language);
    QUERY(device, CL_DEVICE_PROFILE, profile);
    /* The embedded profile may lack 64-bit integers, and no runtime converts a buffer's bytes. */
    return is_available && compiles && is_little_endian && strcmp(language, "OpenCL C 1.2") >= 0 &&
           strcmp(profile, "FULL_PROFILE") == 0;
}

static void add_devices(cl_platform_id platform, bool gpus, cl_device_id *devices, int *count)
{
    cl_device_id found[MAX_DEVICES];
    cl_uint found_count = 0;
    if (loader.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MAX_DEVICES, found, &found_count) !=
        CL_SUCCESS)
        return;
    for (cl_uint i = 0; i < found_count && i < MAX_DEVICES && *count < MAX_DEVICES; i++)
        if (is_gpu(found[i]) == gpus && is_usable(found[i]))
            devices[(*count)++] = found[i];
}

/* The GPUs of all platforms come first. */
static eg_status find_devices(cl_device_id *devices, int *count, struct message *why)
{
    /* Some drivers start up in their first call, and are not ready for a second thread. */
    static pthread_mutex_t discovery = PTHREAD_MUTEX_INITIALIZER;
    TRY(loader_start(why));
    TRY(refuse_if_forked(why));
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint platform_count = 0;
    *count = 0;
    pthread_mutex_lock(&discovery);
    cl_int code = loader.clGetPlatformIDs(MAX_PLATFORMS, platforms, &platform_count);
    for (int gpus = 1; gpus >= 0 && code == CL_SUCCESS; gpus--)
        for (cl_uint i = 0; i < platform_count && i < MAX_PLATFORMS; i++)
            add_devices(platforms[i], gpus, devices, count);
    pthread_mutex_unlock(&discovery);

    if (code == CL_PLATFORM_NOT_FOUND_KHR || (code == CL_SUCCESS && platform_count == 0))
        return EXPLAIN(why, EG_UNAVAILABLE,
                       "no OpenCL platform was found: install your GPU's OpenCL driver, or PoCL");
    TRY(opencl_check(code, "clGetPlatformIDs", why));
    if (*count == 0)
        return EXPLAIN(why, EG_UNAVAILABLE,
                       "no OpenCL platform has a full-profile device that compiles OpenCL C 1.2");
    return EG_OK;
}

eg_status opencl_list(struct device_list *list, struct message *why)
{
    cl_device_id devices[MAX_DEVICES];
    TRY(find_devices(devices, &list->count, why));
    for (int i = 0; i < list->count; i++) {
        char name[512] = "unnamed", platform_name[512] = "unnamed";
        cl_platform_id platform = NULL;
        QUERY(devices[i], CL_DEVICE_NAME, name);
        (void)loader.clGetDeviceInfo(devices[i], CL_DEVICE_PLATFORM, sizeof(cl_platform_id),
                                     &platform, NULL);
        (void)loader.clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof platform_name,
                                       platform_name, NULL);
        /* Users know PoCL by its short name. */
        bool is_pocl = strcmp(platform_name, "Portable Computing Language") == 0;
        (void)snprintf(list->entries[i].name, DEVICE_NAME_SIZE, "%.100s on %.50s", name,
                       is_pocl ? "PoCL" : platform_name);
        list->entries[i].is_gpu = is_gpu(devices[i]);
    }
    return EG_OK;
}

eg_status opencl_find_device(int index, cl_device_id *device, struct message *why)
{
    cl_device_id devices[MAX_DEVICES];
    int count;
    TRY(find_devices(devices, &count, why));
    if (index >= count)
        return EXPLAIN(why, EG_UNAVAILABLE, "the device has gone");
    *device = devices[index];
    return EG_OK;
}
