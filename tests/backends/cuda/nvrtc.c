/* The emulator's NVRTC: the host's C++ compiler, with the prelude before the source. A program has
 * one kernel, whose name follows "#define BUILD_", and defines its launch bound as GROUP_SIZE. */
#include "emulator.h"

#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* Each is a file in memory. */
struct _nvrtcProgram { /* NOLINT(bugprone-reserved-identifier) */
    int source, log, object;
};

static const int targets[] = {75, 80, 86, 90, 100};

nvrtcResult nvrtcVersion(int *major, int *minor)
{
    *major = 13;
    *minor = 0;
    return NVRTC_SUCCESS;
}

const char *nvrtcGetErrorString(nvrtcResult result)
{
    return result == NVRTC_SUCCESS ? "NVRTC_SUCCESS" : "an emulated NVRTC error";
}

nvrtcResult nvrtcGetNumSupportedArchs(int *numArchs)
{
    *numArchs = sizeof targets / sizeof *targets;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int *supportedArchs)
{
    memcpy(supportedArchs, targets, sizeof targets);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram *prog, const char *src, const char *name,
                               int numHeaders, const char *const *headers,
                               const char *const *includeNames)
{
    const char *kernel = strstr(src, "#define BUILD_");
    if (!kernel || numHeaders || headers || includeNames)
        return NVRTC_ERROR_INVALID_INPUT;
    kernel += strlen("#define BUILD_");
    if (!(*prog = malloc(sizeof **prog)))
        return NVRTC_ERROR_OUT_OF_MEMORY;
    **prog = (struct _nvrtcProgram){memfd_create(name, 0), memfd_create("log", 0),
                                    memfd_create("object", 0)};
    (void)dprintf((*prog)->source, "%s%s\nEXPORT_KERNEL(%.*s)\n", prelude_source, src,
                  (int)strcspn(kernel, "\n"), kernel);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram *prog)
{
    close((*prog)->source);
    close((*prog)->log);
    close((*prog)->object);
    free(*prog);
    return NVRTC_SUCCESS;
}

static bool has_option(int count, const char *const *options, const char *start)
{
    for (int i = 0; i < count; i++)
        if (strncmp(options[i], start, strlen(start)) == 0)
            return true;
    return false;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram prog, int numOptions, const char *const *options)
{
    if (!has_option(numOptions, options, "--gpu-architecture=sm_"))
        return NVRTC_ERROR_INVALID_OPTION;
    if (emulator_controls.answer && emulator_controls.answer(__func__) != CUDA_SUCCESS)
        return NVRTC_ERROR_COMPILATION;
    /* Like NVRTC, it contracts unless it is told not to. */
    char command[512];
    (void)snprintf(
        command, sizeof command,
        "c++ -std=c++17 -O1 -march=native -fno-math-errno -ffp-contract=%s %s -w -shared "
        "-fPIC -x c++ /proc/self/fd/%d -o /proc/self/fd/%d 2>/proc/self/fd/%d",
        has_option(numOptions, options, "--fmad=false") &&
                !is_set("NVRTC_APPEND_FLAGS", "--fmad=true")
            ? "off"
            : "fast -O2",
        is_set("EMULATOR_REMOVE_BARRIERS", "1") ? "-DREMOVE_BARRIERS" : "", prog->source,
        prog->object, prog->log);
    pid_t child;
    int status = 1;
    if (posix_spawnp(&child, "sh", NULL, NULL, (char *[]){"sh", "-c", command, NULL}, environ) == 0)
        (void)waitpid(child, &status, 0);
    return status == 0 ? NVRTC_SUCCESS : NVRTC_ERROR_COMPILATION;
}

static size_t size_of(int file)
{
    return (size_t)lseek(file, 0, SEEK_END);
}

static nvrtcResult read_whole(int file, char *to)
{
    return pread(file, to, size_of(file), 0) >= 0 ? NVRTC_SUCCESS : NVRTC_ERROR_INTERNAL_ERROR;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram prog, size_t *logSizeRet)
{
    *logSizeRet = size_of(prog->log) + 1;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram prog, char *log)
{
    log[size_of(prog->log)] = '\0';
    return read_whole(prog->log, log);
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram prog, size_t *cubinSizeRet)
{
    *cubinSizeRet = sizeof(struct cubin_header) + size_of(prog->object);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram prog, char *cubin)
{
    struct cubin_header header = {CUBIN_MAGIC, size_of(prog->object)};
    memcpy(cubin, &header, sizeof header);
    return read_whole(prog->object, cubin + sizeof header);
}

nvrtcResult nvrtcGetPTXSize(nvrtcProgram prog, size_t *ptxSizeRet)
{
    (void)prog;
    *ptxSizeRet = 1;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetPTX(nvrtcProgram prog, char *ptx)
{
    (void)prog;
    *ptx = '\0';
    return NVRTC_SUCCESS;
}
