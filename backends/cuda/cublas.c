/* Vendor products, through cuBLAS, which is found at run time and is not needed to build. */
#include "device.h"
#include "gpu/gemm.h"

/* From cublas_api.h. The pedantic mode and type rule out TF32 and every other narrow format. */
enum { AS_IT_IS = 0, TRANSPOSED = 1, FLOAT32 = 0, PEDANTIC_MATH = 2, PEDANTIC_FLOAT32 = 69 };
enum { ANY_ALGORITHM = -1, SUCCEEDED = 0, ALLOCATION_FAILED = 3 };

static struct {
    int (*create)(void **handle);
    int (*destroy)(void *handle);
    int (*set_stream)(void *handle, CUstream stream);
    int (*set_math_mode)(void *handle, int mode);
    int (*gemm)(void *handle, int a_form, int b_form, int m, int n, int k, const void *alpha,
                const void *a, int a_type, int a_pitch, long long a_next, const void *b, int b_type,
                int b_pitch, long long b_next, const void *beta, void *c, int c_type, int c_pitch,
                long long c_next, int count, int compute_type, int algorithm);
    const char *(*status_name)(int status);
    bool is_loaded;
} cublas;

static eg_status check(int result, const char *call, struct message *why)
{
    if (result == SUCCEEDED)
        return EG_OK;
    return EXPLAIN(why, result == ALLOCATION_FAILED ? EG_OUT_OF_MEMORY : EG_DEVICE_FAILED,
                   "%s failed with %s", call, cublas.status_name(result));
}

static eg_status load(struct message *why)
{
    void *library = open_toolkit_library("cublas", driver.version);
    int major = newest_toolkit(driver.version);
    if (!library)
        return EXPLAIN(why, EG_UNAVAILABLE,
                       "vendor products need cuBLAS, from NVIDIA's package libcublas-%d-*: set "
                       "CUDA_HOME to a toolkit that has it, put libcublas.so.%d on "
                       "LD_LIBRARY_PATH, or pip install nvidia-cublas-cu12",
                       major, major);
    const struct symbol symbols[] = {
        {"cublasCreate_v2", &cublas.create},          {"cublasDestroy_v2", &cublas.destroy},
        {"cublasSetStream_v2", &cublas.set_stream},   {"cublasSetMathMode", &cublas.set_math_mode},
        {"cublasGemmStridedBatchedEx", &cublas.gemm}, {"cublasGetStatusName", &cublas.status_name}};
    const char *missing = find_symbols(library, symbols, sizeof symbols / sizeof *symbols);
    cublas.is_loaded = !missing;
    return missing ? EXPLAIN(why, EG_UNAVAILABLE, "cuBLAS lacks %s", missing) : EG_OK;
}

static eg_status load_once(struct message *why)
{
    static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&loading);
    eg_status status = cublas.is_loaded ? EG_OK : load(why);
    pthread_mutex_unlock(&loading);
    return status;
}

static eg_status make_handle(struct cuda *cuda, struct message *why)
{
    void *handle;
    TRY(load_once(why));
    TRY(check(cublas.create(&handle), "cublasCreate", why));
    eg_status status = check(cublas.set_stream(handle, cuda->stream), "cublasSetStream", why);
    if (status == EG_OK)
        status = check(cublas.set_math_mode(handle, PEDANTIC_MATH), "cublasSetMathMode", why);
    if (status == EG_OK)
        cuda->cublas = handle;
    else
        (void)cublas.destroy(handle);
    return status;
}

eg_status cuda_start_blas(void *state, struct message *why)
{
    struct cuda *cuda = state;
    /* This variable overrides a program's math mode, and only 0 is known to be harmless. */
    struct setting tf32 = read_setting("NVIDIA_TF32_OVERRIDE");
    if (*tf32.text && strcmp(tf32.text, "0") != 0)
        return EXPLAIN(why, EG_INVALID_ARGUMENT,
                       "NVIDIA_TF32_OVERRIDE is \"%s\", which may make cuBLAS round to TF32: unset "
                       "it, or set it to 0",
                       tf32.text);
    TRY(cuda_enter(cuda, why));
    pthread_mutex_lock(&cuda->gpu.mutex);
    eg_status status = cuda->cublas ? EG_OK : make_handle(cuda, why);
    pthread_mutex_unlock(&cuda->gpu.mutex);
    return cuda_leave(status, why);
}

eg_status cuda_stop_blas(const struct cuda *cuda, struct message *why)
{
    return cuda->cublas ? check(cublas.destroy(cuda->cublas), "cublasDestroy", why) : EG_OK;
}

static const float *address_of(struct operand factor, int64_t start)
{
    return (const float *)factor.memory + factor.offset + start;
}

/* cuBLAS is column-major, so it sees every matrix transposed, and takes the factors in the other
 * order. */
eg_status cuda_run_blas(void *state, const struct command *command, struct message *why)
{
    static const float one = 1, zero = 0;
    struct cuda *cuda = state;
    const struct product_layout *layout = &command->product;
    struct gemm_factor a = gemm_a(layout), b = gemm_b(layout);
    if ((layout->count | layout->rows | layout->columns | layout->depth | a.pitch | b.pitch) >
        INT_MAX)
        return refuse_gemm("cuBLAS", layout, why);

    TRY(cuda_enter(cuda, why));
    pthread_mutex_lock(&cuda->gpu.mutex);
    const int64_t area = layout->rows * layout->columns;
    int result = SUCCEEDED;
    for (int64_t first = 0; first < layout->count && result == SUCCEEDED;
         first += layout->group_size)
        result = cublas.gemm(cuda->cublas, b.is_transposed ? TRANSPOSED : AS_IT_IS,
                             a.is_transposed ? TRANSPOSED : AS_IT_IS, (int)layout->columns,
                             (int)layout->rows, (int)layout->depth, &one,
                             address_of(command->in[1], matrix_start(layout, &layout->b, first)),
                             FLOAT32, (int)b.pitch, layout->b.next,
                             address_of(command->in[0], matrix_start(layout, &layout->a, first)),
                             FLOAT32, (int)a.pitch, layout->a.next, &zero,
                             (float *)command->out + first * area, FLOAT32, (int)layout->columns,
                             area, (int)layout->group_size, PEDANTIC_FLOAT32, ANY_ALGORITHM);
    pthread_mutex_unlock(&cuda->gpu.mutex);
    return cuda_leave(check(result, "cublasGemmStridedBatchedEx", why), why);
}
