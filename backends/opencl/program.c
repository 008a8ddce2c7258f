/* Building kernels, from the disk cache where possible. Each is a program of its own, so a user
 * waits only for those in use. Neither sizes nor constants appear in a program's source. */
#include "gpu/disk_cache.h"
#include "loops/partition.h"
#include "opencl.h"

enum { PARTS = 3 };

struct recipe {
    char kernel[32];
    char options[64];
    char prologue[512];
    const char *body;
};

static void write_recipe(const struct tuning *tuning, int number, struct recipe *recipe)
{
#define CALL(constant, name, operands, cost) \
    (operands) == 1 ? "math_" #name "(a)" : "math_" #name "(a, b)",
    static const char *const calls[MAP_OP_COUNT] = {MAP_OPS(CALL)};
    static const char *const kinds[COMMAND_KIND_COUNT] = {
        [COMMAND_SUM] = "sum",   [COMMAND_MAX] = "max",       [COMMAND_TREE] = "tree",
        [COMMAND_SCAN] = "scan", [COMMAND_ARGMAX] = "argmax",
    };
    bool is_map = number < FIRST_UNIT_KERNEL, by_teams = number >= FIRST_TEAM_KERNEL;
    const char *kind =
        is_map ? "map" : kinds[number - (by_teams ? FIRST_TEAM_KERNEL : FIRST_UNIT_KERNEL)];
    (void)snprintf(recipe->kernel, sizeof recipe->kernel, "%s%s", kind,
                   is_map     ? ""
                   : by_teams ? "_teams"
                              : "_units");
    (void)snprintf(recipe->options, sizeof recipe->options, "-cl-std=CL1.2 -w %s",
                   tuning->software_divide ? "-DSOFTWARE_DIVIDE"
                                           : "-cl-fp32-correctly-rounded-divide-sqrt");
    int lanes = !tuning->for_gpu ? CORE_LANES : is_map ? GPU_LANES : 1;
    (void)snprintf(recipe->prologue, sizeof recipe->prologue,
                   "#define LANES %d\n#define TILE %d\n#define LEVELS %d\n#define GROUP_SIZE %d\n"
                   "#define BUILD_%s\n#define MAP_FUNCTION(a, b) %s\n",
                   lanes, tuning->for_gpu ? lanes : CORE_TILE,
                   tuning->for_gpu ? GPU_LEVELS : CORE_LEVELS, tuning->group_size, recipe->kernel,
                   is_map ? calls[number] : "");
    recipe->body = is_map ? opencl_map_source : opencl_lines_source;
}

static uint64_t cache_key(const struct opencl *opencl, const struct recipe *recipe)
{
    static const cl_device_info properties[] = {CL_DEVICE_NAME, CL_DEVICE_VENDOR, CL_DEVICE_VERSION,
                                                CL_DRIVER_VERSION};
    char values[4][512] = {""};
    for (int i = 0; i < 4; i++)
        (void)clGetDeviceInfo(opencl->device, properties[i], sizeof values[i], values[i], NULL);
    const char *texts[] = {values[0],
                           values[1],
                           values[2],
                           values[3],
                           recipe->options,
                           recipe->prologue,
                           opencl_common_source,
                           recipe->body};
    return disk_cache_key(texts, sizeof texts / sizeof *texts);
}

static cl_kernel load_cached(const struct opencl *opencl, const struct recipe *recipe, uint64_t key)
{
    size_t size;
    unsigned char *binary = disk_cache_load(key, &size);
    if (!binary)
        return NULL;
    cl_program program = clCreateProgramWithBinary(opencl->context, 1, &opencl->device, &size,
                                                   (const unsigned char **)&binary, NULL, NULL);
    free(binary);
    if (!program)
        return NULL;
    cl_kernel kernel = NULL;
    if (clBuildProgram(program, 1, &opencl->device, recipe->options, NULL, NULL) == CL_SUCCESS)
        kernel = clCreateKernel(program, recipe->kernel, NULL);
    clReleaseProgram(program);
    return kernel;
}

static void store_in_cache(cl_program program, uint64_t key)
{
    size_t size = 0;
    (void)clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
    unsigned char *binary = size ? malloc(size) : NULL;
    if (binary &&
        clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL) == CL_SUCCESS)
        disk_cache_store(key, binary, size);
    free(binary);
}

static eg_status explain_build_failure(const struct opencl *opencl, cl_program program,
                                       const struct recipe *recipe, struct message *why)
{
    size_t size = 0;
    (void)clGetProgramBuildInfo(program, opencl->device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(size + 1, 1);
    if (log)
        (void)clGetProgramBuildInfo(program, opencl->device, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    message_set(why, "the OpenCL kernel %s does not build: %s", recipe->kernel, log ? log : "");
    free(log);
    return EG_DEVICE_FAILED;
}

static eg_status compile(struct opencl *opencl, const struct recipe *recipe, uint64_t key,
                         cl_kernel *kernel, struct message *why)
{
    const char *parts[PARTS] = {recipe->prologue, opencl_common_source, recipe->body};
    cl_int code;
    cl_program program = clCreateProgramWithSource(opencl->context, PARTS, parts, NULL, &code);
    TRY(opencl_check(code, "clCreateProgramWithSource", why));
    opencl->traits->compilations++;
    code = clBuildProgram(program, 1, &opencl->device, recipe->options, NULL, NULL);
    eg_status status = code == CL_BUILD_PROGRAM_FAILURE
                           ? explain_build_failure(opencl, program, recipe, why)
                           : opencl_check(code, "clBuildProgram", why);
    if (status == EG_OK) {
        store_in_cache(program, key);
        *kernel = clCreateKernel(program, recipe->kernel, &code);
        status = opencl_check(code, "clCreateKernel", why);
    }
    clReleaseProgram(program);
    return status;
}

eg_status opencl_kernel(struct opencl *opencl, int number, cl_kernel *kernel, struct message *why)
{
    if (!opencl->kernels[number]) {
        struct recipe recipe;
        write_recipe(&opencl->tuning, number, &recipe);
        uint64_t key = cache_key(opencl, &recipe);
        if (!(opencl->kernels[number] = load_cached(opencl, &recipe, key)))
            TRY(compile(opencl, &recipe, key, &opencl->kernels[number], why));
    }
    *kernel = opencl->kernels[number];
    return EG_OK;
}
