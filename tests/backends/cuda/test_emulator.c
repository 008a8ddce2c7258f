/* The emulator enforces its rules: each is broken here on purpose. */
#include "support.h"

#include "emulator.h"

#include <unistd.h>

enum misdeed {
    NONE,
    OVERRUN,
    UNDERRUN,
    MISALIGNED,
    DIVERGENT_BARRIER,
    DIVERGENT_SHUFFLE,
    SIGNATURE
};

static const char source[] =
    "#define BUILD_misbehave\n"
    "#define GROUP_SIZE 64\n"
    "extern \"C\" __global__ void misbehave(int misdeed, float *out) {\n"
    "    int thread = threadIdx.x;\n"
    "    out[thread + (misdeed == 1) - (misdeed == 2)] = thread;\n"
    "    if (misdeed == 3) *(float4 *)(out + 1) = make_float4(1, 2, 3, 4);\n"
    "    if (misdeed == 4 && thread < 32) __syncthreads();\n"
    "    if (misdeed == 5 && thread < 7) __shfl_sync(~0u, 0, 0);\n"
    "    if (misdeed >= 6) out[thread] = misdeed;\n"
    "}\n";

static CUdevice handle;
static CUstream stream;
static CUfunction kernel;
static CUdeviceptr memory;

static void enter_context(void)
{
    CUcontext context;
    CHECK(cuInit(0) == CUDA_SUCCESS && cuDeviceGet(&handle, 0) == CUDA_SUCCESS);
    CHECK(cuDevicePrimaryCtxRetain(&context, handle) == CUDA_SUCCESS &&
          cuCtxPushCurrent(context) == CUDA_SUCCESS);
    CHECK(cuStreamCreate(&stream, 0) == CUDA_SUCCESS &&
          cuMemAlloc(&memory, 64 * sizeof(float)) == CUDA_SUCCESS);
    if (kernel)
        return;
    static struct cubin_header cubin[1 << 14];
    nvrtcProgram program;
    size_t size = SIZE_MAX;
    CUmodule module;
    CHECK(nvrtcCreateProgram(&program, source, "test", 0, NULL, NULL) == NVRTC_SUCCESS);
    CHECK(nvrtcCompileProgram(program, 1, (const char *[]){"--gpu-architecture=sm_90"}) ==
          NVRTC_SUCCESS);
    CHECK(nvrtcGetCUBINSize(program, &size) == NVRTC_SUCCESS && size <= sizeof cubin &&
          nvrtcGetCUBIN(program, (char *)cubin) == NVRTC_SUCCESS);
    CHECK(cuModuleLoadData(&module, cubin) == CUDA_SUCCESS &&
          cuModuleGetFunction(&kernel, module, "misbehave") == CUDA_SUCCESS);
}

static void leave_context(void)
{
    CHECK(cuCtxPopCurrent(NULL) == CUDA_SUCCESS &&
          cuDevicePrimaryCtxRelease(handle) == CUDA_SUCCESS);
}

static CUresult launch(enum misdeed misdeed, unsigned blocks_x, unsigned blocks_y, unsigned threads,
                       CUdeviceptr out)
{
    return cuLaunchKernel(kernel, blocks_x, blocks_y, 1, threads, 1, 1, 0, stream,
                          (void *[]){&misdeed, &out}, NULL);
}

static void calls_need_a_context(void)
{
    CHECK(cuMemAlloc(&memory, 4) == CUDA_ERROR_NOT_INITIALIZED);
    enter_context();
    leave_context();
    CHECK(cuMemAlloc(&memory, 4) == CUDA_ERROR_INVALID_CONTEXT);
    CHECK(launch(NONE, 1, 1, 64, memory) == CUDA_ERROR_INVALID_CONTEXT);
}

static void launches_and_copies_have_limits(void)
{
    float host[65] = {0};
    enter_context();
    CHECK(launch(NONE, 0, 1, 64, memory) == CUDA_ERROR_INVALID_VALUE);
    CHECK(launch(NONE, 1U << 31, 1, 64, memory) == CUDA_ERROR_INVALID_VALUE);
    CHECK(launch(NONE, 1, 65536, 64, memory) == CUDA_ERROR_INVALID_VALUE);
    CHECK(launch(NONE, 1, 1, 96, memory) == CUDA_ERROR_INVALID_VALUE);
    CHECK(cuMemcpyDtoHAsync(host, memory, sizeof host, stream) == CUDA_ERROR_INVALID_VALUE);
    CHECK(cuMemcpyDtoHAsync(host, memory, sizeof *host, stream) == CUDA_SUCCESS && *host == 0);
    CHECK(cuStreamSynchronize(stream) == CUDA_SUCCESS && isnan(*host));
    CHECK(launch(NONE, 1, 1, 64, memory) == CUDA_SUCCESS);
    CHECK(cuMemcpyDtoHAsync(host, memory, 64 * sizeof *host, stream) == CUDA_SUCCESS);
    CHECK(cuStreamSynchronize(stream) == CUDA_SUCCESS && host[63] == 63);
    leave_context();
}

static void a_misbehaving_kernel_breaks_the_context(void)
{
    const CUresult want[] = {[NONE] = CUDA_SUCCESS,
                             [OVERRUN] = CUDA_ERROR_ILLEGAL_ADDRESS,
                             [UNDERRUN] = CUDA_ERROR_ILLEGAL_ADDRESS,
                             [MISALIGNED] = CUDA_ERROR_MISALIGNED_ADDRESS,
                             [DIVERGENT_BARRIER] = CUDA_ERROR_LAUNCH_FAILED,
                             [DIVERGENT_SHUFFLE] = CUDA_ERROR_LAUNCH_FAILED};
    for (int misdeed = COUNT(want) - 1; misdeed >= 0; misdeed--) {
        enter_context();
        CHECK(launch((enum misdeed)misdeed, 1, 1, 64, memory) == CUDA_SUCCESS);
        CHECK(cuStreamSynchronize(stream) == want[misdeed] && cuMemFree(memory) == want[misdeed]);
        leave_context();
    }
}

static void a_kernel_cannot_use_host_or_freed_memory(void)
{
    enter_context();
    CHECK(launch(NONE, 1, 1, 64, (CUdeviceptr)new_floats(64)) == CUDA_SUCCESS);
    CHECK(cuStreamSynchronize(stream) == CUDA_ERROR_ILLEGAL_ADDRESS);
    leave_context();
    enter_context();
    CHECK(launch(NONE, 1, 1, 64, memory) == CUDA_SUCCESS && cuMemFree(memory) == CUDA_SUCCESS);
    CHECK(cuStreamSynchronize(stream) == CUDA_ERROR_ILLEGAL_ADDRESS);
    leave_context();
}

static void the_host_cannot_touch_device_memory(void)
{
    int ends[2];
    const void *pointer;
    enter_context();
    memcpy(&pointer, &memory, sizeof pointer);
    CHECK(pipe(ends) == 0 && write(ends[1], &memory, 1) == 1 && write(ends[1], pointer, 1) == -1);
    close(ends[0]);
    close(ends[1]);
    leave_context();
}

/* The kernel fills its output with any number from SIGNATURE up. Each call reuses the arguments. */
static CUDA_KERNEL_NODE_PARAMS *signing(int signature)
{
    static int argument;
    static void *arguments[] = {&argument, &memory};
    static CUDA_KERNEL_NODE_PARAMS node;
    argument = signature;
    node = (CUDA_KERNEL_NODE_PARAMS){kernel, 1, 1, 1, 64, 1, 1, .kernelParams = arguments};
    return &node;
}

static CUgraphNode add_node(CUgraph to, CUgraphNode after, int signature)
{
    CUgraphNode node = NULL;
    CHECK(cuGraphAddKernelNode(&node, to, &after, after != NULL, signing(signature)) ==
          CUDA_SUCCESS);
    return node;
}

static float last_signature(void)
{
    float host = 0;
    CHECK(cuMemcpyDtoHAsync(&host, memory, sizeof host, stream) == CUDA_SUCCESS);
    CHECK(cuStreamSynchronize(stream) == CUDA_SUCCESS);
    return host;
}

static float signature_of(CUgraph of)
{
    CUgraphExec executable;
    CHECK(cuGraphInstantiate(&executable, of, 0) == CUDA_SUCCESS);
    CHECK(cuGraphLaunch(executable, stream) == CUDA_SUCCESS);
    CHECK(cuGraphExecDestroy(executable) == CUDA_SUCCESS);
    return last_signature();
}

static void a_graph_refuses_bad_nodes(void)
{
    CUgraph own = NULL, other = NULL;
    CUgraphNode node;
    CUgraphExec executable;
    enter_context();
    CHECK(cuGraphCreate(&own, 1) == CUDA_ERROR_INVALID_VALUE);
    CHECK(cuGraphCreate(&own, 0) == CUDA_SUCCESS && cuGraphCreate(&other, 0) == CUDA_SUCCESS);
    CUgraphNode first = add_node(own, NULL, SIGNATURE), twice[] = {first, first};
    CHECK(cuGraphAddKernelNode(&node, own, twice, 2, signing(7)) == CUDA_ERROR_INVALID_VALUE);
    CHECK(cuGraphAddKernelNode(&node, other, &first, 1, signing(7)) == CUDA_ERROR_INVALID_VALUE);
    CHECK(cuGraphInstantiate(&executable, own, 1 << 20) == CUDA_ERROR_INVALID_VALUE);
    CHECK(cuGraphInstantiate(&executable, own, 0) == CUDA_SUCCESS);

    CUDA_KERNEL_NODE_PARAMS bad[] = {*signing(7), *signing(7), *signing(7)};
    bad[0].gridDimX = 0;
    bad[1].blockDimX = 96;
    bad[2].extra = (void *[]){CU_LAUNCH_PARAM_END};
    for (size_t i = 0; i < COUNT(bad); i++) {
        CHECK(cuGraphAddKernelNode(&node, own, NULL, 0, &bad[i]) == CUDA_ERROR_INVALID_VALUE);
        CHECK(cuGraphExecKernelNodeSetParams(executable, first, &bad[i]) ==
              CUDA_ERROR_INVALID_VALUE);
    }
    CUgraphNode strangers[] = {add_node(other, NULL, 7), add_node(own, first, 7), first};
    for (size_t i = 0; i < COUNT(strangers); i++) {
        CHECK(strangers[i] != first || cuGraphDestroy(own) == CUDA_SUCCESS);
        CHECK(cuGraphExecKernelNodeSetParams(executable, strangers[i], signing(7)) ==
              CUDA_ERROR_INVALID_VALUE);
    }
    CHECK(cuGraphLaunch(executable, NULL) == CUDA_ERROR_INVALID_HANDLE);
    CHECK(cuGraphLaunch(executable, stream) == CUDA_SUCCESS && last_signature() == SIGNATURE);
    leave_context();
    CHECK(cuGraphLaunch(executable, stream) == CUDA_ERROR_INVALID_CONTEXT);
}

static void only_dependencies_order_a_graph(void)
{
    enter_context();
    for (int is_chained = 0; is_chained < 2; is_chained++) {
        CUgraph own;
        CHECK(cuGraphCreate(&own, 0) == CUDA_SUCCESS);
        CUgraphNode first = add_node(own, NULL, 10);
        add_node(own, is_chained ? first : NULL, 20);
        CHECK(signature_of(own) == (is_chained ? 20 : 10));
    }
    leave_context();
}

static void setting_a_node_affects_only_later_launches(void)
{
    CUgraph own;
    CUgraphExec executable;
    enter_context();
    CHECK(cuGraphCreate(&own, 0) == CUDA_SUCCESS);
    CUgraphNode node = add_node(own, NULL, 10);
    signing(20);
    CHECK(cuGraphInstantiate(&executable, own, 0) == CUDA_SUCCESS);
    CHECK(cuGraphLaunch(executable, stream) == CUDA_SUCCESS);
    CHECK(cuGraphExecKernelNodeSetParams(executable, node, signing(30)) == CUDA_SUCCESS);
    signing(40);
    CHECK(last_signature() == 10);
    CHECK(cuGraphLaunch(executable, stream) == CUDA_SUCCESS && last_signature() == 30);
    CHECK(signature_of(own) == 10);
    leave_context();
}

const struct test tests[] = {
    TEST(calls_need_a_context),
    TEST(launches_and_copies_have_limits),
    TEST(a_misbehaving_kernel_breaks_the_context),
    TEST(a_kernel_cannot_use_host_or_freed_memory),
    TEST(the_host_cannot_touch_device_memory),
    TEST(a_graph_refuses_bad_nodes),
    TEST(only_dependencies_order_a_graph),
    TEST(setting_a_node_affects_only_later_launches),
    {0},
};
