/* Building kernels, from the disk cache where possible. */
#include "gpu/program.h"

#include "gpu/disk_cache.h"
#include "opencl.h"

static cl_kernel load_cached(const struct opencl *opencl, const char *name, uint64_t key)
{
    size_t size;
    unsigned char *binary = disk_cache_load(key, &size);
    if (!binary)
        return NULL;
    cl_program built = loader.clCreateProgramWithBinary(
        opencl->context, 1, &opencl->device, &size, (const unsigned char **)&binary, NULL, NULL);
    free(binary);
    if (!built)
        return NULL;
    cl_kernel kernel = NULL;
    if (loader.clBuildProgram(built, 1, &opencl->device, opencl->tuning.build_options, NULL,
                              NULL) == CL_SUCCESS)
        kernel = loader.clCreateKernel(built, name, NULL);
    loader.clReleaseProgram(built);
    return kernel;
}

static void store_in_cache(cl_program built, uint64_t key)
{
    size_t size = 0;
    (void)loader.clGetProgramInfo(built, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
    unsigned char *binary = size ? malloc(size) : NULL;
    if (binary && loader.clGetProgramInfo(built, CL_PROGRAM_BINARIES, sizeof binary, &binary,
                                          NULL) == CL_SUCCESS)
        disk_cache_store(key, binary, size);
    free(binary);
}

static eg_status explain_build_failure(const struct opencl *opencl, cl_program built,
                                       const char *name, struct message *why)
{
    size_t size = 0;
    (void)loader.clGetProgramBuildInfo(built, opencl->device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(size + 1, 1);
    if (log)
        (void)loader.clGetProgramBuildInfo(built, opencl->device, CL_PROGRAM_BUILD_LOG, size, log,
                                           NULL);
    message_set(why, "the OpenCL kernel %s does not build: %s", name, log ? log : "");
    free(log);
    return EG_DEVICE_FAILED;
}

eg_status opencl_compile(struct opencl *opencl, const char *name, const char *source,
                         const uint64_t *key, cl_kernel *kernel, struct message *why)
{
    cl_int code;
    cl_program built = loader.clCreateProgramWithSource(opencl->context, 1, &source, NULL, &code);
    TRY(opencl_check(code, "clCreateProgramWithSource", why));
    opencl->gpu.traits->compilations++;
    code =
        loader.clBuildProgram(built, 1, &opencl->device, opencl->tuning.build_options, NULL, NULL);
    eg_status status = code == CL_BUILD_PROGRAM_FAILURE
                           ? explain_build_failure(opencl, built, name, why)
                           : opencl_check(code, "clBuildProgram", why);
    if (status == EG_OK) {
        if (key)
            store_in_cache(built, *key);
        *kernel = loader.clCreateKernel(built, name, &code);
        status = opencl_check(code, "clCreateKernel", why);
    }
    loader.clReleaseProgram(built);
    return status;
}

static eg_status load_or_compile(struct opencl *opencl, const struct kernel_shape *shape,
                                 const struct kernel_key *wanted, cl_kernel *kernel,
                                 struct message *why)
{
    struct program program = generate_program(shape, wanted);
    if (!program.source)
        return EXPLAIN(why, EG_OUT_OF_MEMORY, "out of host memory");
    uint64_t key = fnv1a(opencl_cache_key(opencl), program.source, strlen(program.source));
    *kernel = load_cached(opencl, program.kernel, key);
    eg_status status =
        *kernel ? EG_OK : opencl_compile(opencl, program.kernel, program.source, &key, kernel, why);
    free(program.source);
    return status;
}

/* A kernel that needs many registers allows smaller groups than its device does. That shows only
 * once it is built, and the size is compiled in, so it is then built again. */
eg_status opencl_build(void *state, struct kernel *kernel, struct message *why)
{
    struct opencl *opencl = state;
    struct kernel_shape shape = opencl->tuning.shape;
    shape.group_size = group_size_of(&shape, &kernel->key);
    while (!kernel->function) {
        cl_kernel built;
        TRY(load_or_compile(opencl, &shape, &kernel->key, &built, why));
        size_t allowed = (size_t)shape.group_size;
        (void)loader.clGetKernelWorkGroupInfo(built, opencl->device, CL_KERNEL_WORK_GROUP_SIZE,
                                              sizeof allowed, &allowed, NULL);
        if (narrow_groups(&shape, allowed))
            loader.clReleaseKernel(built);
        else
            kernel->function = built;
    }
    kernel->group_size = shape.group_size;
    return EG_OK;
}
