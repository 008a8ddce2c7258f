/* Testing a device's built-in FMA, divide and square root. The device's flags do not settle the
 * matter: some drivers use an FMA unit without saying so, and a driver's own settings can break a
 * promise. */
#include "gpu/disk_cache.h"
#include "opencl.h"

#include <math.h>

extern const char trial_source[];

enum { A, B, C, OPERANDS };
enum { PRODUCT, FUSED, QUOTIENT, ROOT, RESULTS };

/* The kinds of case. Those from SUBNORMAL_FACTOR on meet subnormals. */
enum kind {
    ORDINARY,
    CANCELLING,
    NEAR_A_TIE,
    HUGE_DIVISOR,
    SUBNORMAL_FACTOR,
    SUBNORMAL_TERMS,
    SUBNORMAL_QUOTIENT,
    SUBNORMAL_REMAINDER,
    KINDS
};

enum { CASES = 64 * KINDS };

struct trial {
    float operands[OPERANDS][CASES];
    float results[RESULTS][CASES];
};

static void draw_case(struct trial *trial, int i, uint32_t *random)
{
    static const uint32_t biased_exponents[KINDS][OPERANDS] = {
        [ORDINARY] = {127, 127, 127},        [CANCELLING] = {128, 127},
        [NEAR_A_TIE] = {[C] = 127},          [HUGE_DIVISOR] = {253, 253, 127},
        [SUBNORMAL_FACTOR] = {0, 140, 10},   [SUBNORMAL_TERMS] = {60, 60, 0},
        [SUBNORMAL_QUOTIENT] = {10, 140, 5}, [SUBNORMAL_REMAINDER] = {70, 70}};
    const enum kind kind = (enum kind)(i % KINDS);
    float x[OPERANDS];
    for (int which = 0; which < OPERANDS; which++) {
        *random = *random * 747796405U + 2891336453U;
        const uint32_t bits = biased_exponents[kind][which] << 23 | *random >> 9;
        memcpy(&x[which], &bits, sizeof bits);
    }
    if (kind == CANCELLING || kind == SUBNORMAL_REMAINDER)
        x[C] = -(x[A] * x[B]);
    /* A product just short of half an ULP of c, which a sum in float64 would round twice. */
    if (kind == NEAR_A_TIE) {
        const float offset = (float)(i % 100 + 1) * 0x1p-23F;
        x[A] = (1 + offset) * 0x1p-24F;
        x[B] = 1 - offset;
    }
    for (int which = 0; which < OPERANDS; which++)
        trial->operands[which][i] = x[which];
}

static eg_status run_kernel(const struct opencl *opencl, cl_kernel kernel, cl_mem *buffers,
                            struct trial *trial, struct message *why)
{
    cl_int code;
    buffers[0] = loader.clCreateBuffer(opencl->context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR,
                                       sizeof trial->operands, trial->operands, &code);
    TRY(opencl_check_allocation(code, why));
    buffers[1] = loader.clCreateBuffer(opencl->context, CL_MEM_WRITE_ONLY, sizeof trial->results,
                                       NULL, &code);
    TRY(opencl_check_allocation(code, why));
    for (cl_uint i = 0; i < 2; i++)
        TRY(opencl_check(loader.clSetKernelArg(kernel, i, sizeof(cl_mem), &buffers[i]),
                         "clSetKernelArg", why));
    TRY(opencl_check(loader.clEnqueueNDRangeKernel(opencl->queue, kernel, 1, NULL, &(size_t){CASES},
                                                   NULL, 0, NULL, NULL),
                     "clEnqueueNDRangeKernel", why));
    return opencl_check(loader.clEnqueueReadBuffer(opencl->queue, buffers[1], CL_TRUE, 0,
                                                   sizeof trial->results, trial->results, 0, NULL,
                                                   NULL),
                        "clEnqueueReadBuffer", why);
}

static eg_status run(struct opencl *opencl, struct trial *trial, struct message *why)
{
    cl_kernel kernel;
    cl_mem buffers[2] = {NULL, NULL};
    TRY(opencl_compile(opencl, "trial", trial_source, NULL, &kernel, why));
    const eg_status status = run_kernel(opencl, kernel, buffers, trial, why);
    for (int i = 0; i < 2; i++)
        if (buffers[i])
            loader.clReleaseMemObject(buffers[i]);
    loader.clReleaseKernel(kernel);
    return status;
}

static bool is_right(const struct trial *trial, int result, bool counts_subnormals)
{
    for (int i = 0; i < CASES; i++) {
        const float a = trial->operands[A][i], b = trial->operands[B][i], c = trial->operands[C][i];
        const float wanted[RESULTS] = {a * b, fmaf(a, b, c), a / b, sqrtf(a)};
        if ((counts_subnormals || i % KINDS < SUBNORMAL_FACTOR) &&
            !have_same_bits(trial->results[result][i], wanted[result]))
            return false;
    }
    return true;
}

/* Our own routines cannot save the subnormals of a device that flushes them in every product. */
static struct built_ins judge(const struct trial *trial)
{
    const bool has_subnormals = is_right(trial, PRODUCT, true);
    return (struct built_ins){is_right(trial, FUSED, has_subnormals),
                              is_right(trial, QUOTIENT, has_subnormals) &&
                                  is_right(trial, ROOT, has_subnormals)};
}

eg_status opencl_try_built_ins(struct opencl *opencl, struct built_ins *found, struct message *why)
{
    struct trial trial;
    uint32_t random = 1;
    for (int i = 0; i < CASES; i++)
        draw_case(&trial, i, &random);
    uint64_t key = fnv1a(opencl_cache_key(opencl), trial_source, strlen(trial_source));
    key = fnv1a(key, trial.operands, sizeof trial.operands);
    if (disk_cache_load_into(key, found, sizeof *found))
        return EG_OK;
    TRY(run(opencl, &trial, why));
    *found = judge(&trial);
    disk_cache_store(key, (const unsigned char *)found, sizeof *found);
    return EG_OK;
}
