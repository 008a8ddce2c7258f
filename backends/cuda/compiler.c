/* Finding NVRTC, and compiling with it. */
#include "compiler.h"

#include "driver.h"

#include <dlfcn.h>
#include <pthread.h>

enum { MAX_TARGETS = 256 };

const struct kernel_shape cuda_kernel_shape = {.group_size = 256,
                                               .local_bytes = 48 << 10,
                                               .map_lanes = 1,
                                               .line_lanes = 1,
                                               .map_elements = 8,
                                               .chain_elements = 4,
                                               .summed_elements = 4,
                                               .thread_elements = 16};

static const char *const options[] = {"--std=c++17", "--fmad=false", "--ftz=false",
                                      "--prec-div=true", "--prec-sqrt=true"};
enum { OPTION_COUNT = sizeof options / sizeof *options };

/* From nvrtc.h, which pip could give a build only with 90 MB of libraries. */
typedef int nvrtcResult;
typedef struct nvrtc_program *nvrtcProgram;
enum { NVRTC_SUCCESS = 0, NVRTC_ERROR_OUT_OF_MEMORY = 1 };

/* clang-format off */
#define NVRTC_FUNCTIONS(X)                                                                     \
    X(nvrtcResult, nvrtcVersion, int *major, int *minor)                                       \
    X(const char *, nvrtcGetErrorString, nvrtcResult result)                                   \
    X(nvrtcResult, nvrtcGetNumSupportedArchs, int *count)                                      \
    X(nvrtcResult, nvrtcGetSupportedArchs, int *targets)                                       \
    X(nvrtcResult, nvrtcCreateProgram, nvrtcProgram *program, const char *source,              \
      const char *name, int header_count, const char *const *headers, const char *const *names) \
    X(nvrtcResult, nvrtcDestroyProgram, nvrtcProgram *program)                                 \
    X(nvrtcResult, nvrtcCompileProgram, nvrtcProgram program, int count,                       \
      const char *const *chosen)                                                               \
    X(nvrtcResult, nvrtcGetProgramLogSize, nvrtcProgram program, size_t *size)                 \
    X(nvrtcResult, nvrtcGetProgramLog, nvrtcProgram program, char *log)                        \
    X(nvrtcResult, nvrtcGetCUBINSize, nvrtcProgram program, size_t *size)                      \
    X(nvrtcResult, nvrtcGetCUBIN, nvrtcProgram program, char *cubin)                           \
    X(nvrtcResult, nvrtcGetPTXSize, nvrtcProgram program, size_t *size)                        \
    X(nvrtcResult, nvrtcGetPTX, nvrtcProgram program, char *ptx)
/* clang-format on */

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declaration */
#define NVRTC_POINTER(result, name, ...) result (*name)(__VA_ARGS__);

static struct {
    NVRTC_FUNCTIONS(NVRTC_POINTER)
    bool is_loaded;
    int major, minor;
    int target_count, targets[MAX_TARGETS];
    struct message identity;
    char builtins[PATH_MAX + 64];
} nvrtc;

static eg_status check(nvrtcResult result, const char *call, struct message *why)
{
    if (result == NVRTC_SUCCESS)
        return EG_OK;
    return EXPLAIN(why, result == NVRTC_ERROR_OUT_OF_MEMORY ? EG_OUT_OF_MEMORY : EG_DEVICE_FAILED,
                   "%s failed with %s", call, nvrtc.nvrtcGetErrorString(result));
}

#define NVRTC(why, function, ...) check(nvrtc.function(__VA_ARGS__), #function, why)

/* NVRTC opens its builtins library by bare name at the first compilation, and has no search path of
 * its own. If that library is not beside NVRTC, the compilation finds it or reports the failure. */
static void preload_builtins(void *library)
{
    char folder[PATH_MAX];
    if (dlinfo(library, RTLD_DI_ORIGIN, folder) != 0)
        return;
    (void)snprintf(nvrtc.builtins, sizeof nvrtc.builtins, "%s/libnvrtc-builtins.so.%d.%d", folder,
                   nvrtc.major, nvrtc.minor);
    (void)dlopen(nvrtc.builtins, RTLD_NOW | RTLD_LOCAL);
}

static eg_status load(int driver_version, struct message *why)
{
    int newest = newest_toolkit(driver_version);
    void *library = open_toolkit_library("nvrtc", driver_version);
    if (!library)
        return EXPLAIN(
            why, EG_UNAVAILABLE,
            "no NVRTC was found for this driver: set CUDA_HOME to a CUDA %d toolkit, put "
            "libnvrtc.so.%d on LD_LIBRARY_PATH, or pip install nvidia-cuda-nvrtc-cu12",
            newest, newest);
#define NVRTC_SYMBOL(result, name, ...) {#name, &nvrtc.name},
    const struct symbol symbols[] = {NVRTC_FUNCTIONS(NVRTC_SYMBOL)};
    const char *missing = find_symbols(library, symbols, sizeof symbols / sizeof *symbols);
    if (missing)
        return EXPLAIN(why, EG_UNAVAILABLE, "NVRTC lacks %s", missing);

    TRY(NVRTC(why, nvrtcVersion, &nvrtc.major, &nvrtc.minor));
    preload_builtins(library);
    TRY(NVRTC(why, nvrtcGetNumSupportedArchs, &nvrtc.target_count));
    if (nvrtc.target_count > MAX_TARGETS)
        return EXPLAIN(why, EG_UNAVAILABLE, "NVRTC lists %d targets", nvrtc.target_count);
    TRY(NVRTC(why, nvrtcGetSupportedArchs, nvrtc.targets));
    message_set(&nvrtc.identity, "NVRTC %d.%d", nvrtc.major, nvrtc.minor);
    for (int i = 0; i < OPTION_COUNT; i++)
        message_add(&nvrtc.identity, " %s", options[i]);
    nvrtc.is_loaded = true;
    return EG_OK;
}

eg_status compiler_start(int driver_version, struct message *why)
{
    static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&loading);
    eg_status status = nvrtc.is_loaded ? EG_OK : load(driver_version, why);
    pthread_mutex_unlock(&loading);
    return status;
}

const char *compiler_identity(void)
{
    return nvrtc.identity.text;
}

const char *compiler_file(void)
{
    return nvrtc.builtins;
}

/* A cubin runs on later devices of its own major version. */
eg_status compiler_choose_target(int capability, int *target, struct message *why)
{
    *target = 0;
    for (int i = 0; i < nvrtc.target_count; i++) {
        int candidate = nvrtc.targets[i];
        if (candidate / 10 == capability / 10 && candidate <= capability && candidate > *target)
            *target = candidate;
    }
    if (capability < OLDEST_TARGET)
        return EXPLAIN(why, EG_UNAVAILABLE, "the device is sm_%d, but sm_%d or later is needed",
                       capability, OLDEST_TARGET);
    if (*target == 0)
        return EXPLAIN(why, EG_UNAVAILABLE,
                       "NVRTC %d.%d cannot compile for this device, which is sm_%d", nvrtc.major,
                       nvrtc.minor, capability);
    return EG_OK;
}

static eg_status explain_compilation(nvrtcProgram program, struct message *why)
{
    size_t size;
    TRY(NVRTC(why, nvrtcGetProgramLogSize, program, &size));
    char *log = calloc(size + 1, 1);
    bool has_log = log && NVRTC(why, nvrtcGetProgramLog, program, log) == EG_OK;
    message_set(why, "a CUDA kernel does not compile: %s", has_log ? log : "");
    free(log);
    return EG_DEVICE_FAILED;
}

static eg_status build(nvrtcProgram program, int target, const char *override,
                       struct compiled *compiled, struct message *why)
{
    char architecture[48];
    (void)snprintf(architecture, sizeof architecture, "--gpu-architecture=sm_%d", target);
    const char *chosen[OPTION_COUNT + 1] = {[OPTION_COUNT] = architecture};
    for (int i = 0; i < OPTION_COUNT; i++)
        chosen[i] = override && strncmp(override, options[i], strcspn(override, "=")) == 0
                        ? override
                        : options[i];
    nvrtcResult result = nvrtc.nvrtcCompileProgram(program, OPTION_COUNT + 1, chosen);
    if (result != NVRTC_SUCCESS && result != NVRTC_ERROR_OUT_OF_MEMORY)
        return explain_compilation(program, why);
    TRY(check(result, "nvrtcCompileProgram", why));

    size_t ptx_size;
    TRY(NVRTC(why, nvrtcGetCUBINSize, program, &compiled->cubin_size));
    TRY(NVRTC(why, nvrtcGetPTXSize, program, &ptx_size));
    compiled->cubin = malloc(compiled->cubin_size);
    compiled->ptx = malloc(ptx_size);
    if (!compiled->cubin || !compiled->ptx)
        return EXPLAIN(why, EG_OUT_OF_MEMORY, "out of host memory");
    TRY(NVRTC(why, nvrtcGetCUBIN, program, (char *)compiled->cubin));
    return NVRTC(why, nvrtcGetPTX, program, compiled->ptx);
}

eg_status compiler_compile(const char *source, int target, const char *override,
                           struct compiled *compiled, struct message *why)
{
    nvrtcProgram program;
    *compiled = (struct compiled){0};
    TRY(NVRTC(why, nvrtcCreateProgram, &program, source, "equigrad.cu", 0, NULL, NULL));
    eg_status status = build(program, target, override, compiled, why);
    nvrtcResult result = nvrtc.nvrtcDestroyProgram(&program);
    return status == EG_OK ? check(result, "nvrtcDestroyProgram", why) : status;
}
