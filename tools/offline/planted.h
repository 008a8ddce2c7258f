/* Kernels for OpenCL and CUDA that the check must fail, and a clean one that it must pass. */
#ifdef __OPENCL_C_VERSION__
#define HEAD kernel __attribute__((reqd_work_group_size(256, 1, 1))) void
#define GLOBAL global
#define SLOT get_local_id(0)
#else
#define HEAD extern "C" __global__ void __launch_bounds__(256)
#define GLOBAL
#define SLOT threadIdx.x
#endif

/* No target has 640 registers for a thread. */
#ifdef PLANT_clean
enum { VALUES = 8 };
#else
enum { VALUES = 640 };
#endif

HEAD planted(volatile GLOBAL float *x, const GLOBAL int *indices)
{
    float values[VALUES];
    x += SLOT;
#ifdef PLANT_array
#pragma unroll 1
    for (int i = 0; i < VALUES; i++)
        values[i] = x[i * 256];
    *x = values[indices[SLOT]];
#else
#pragma unroll
    for (int i = 0; i < VALUES; i++)
        values[i] = x[i * 256];
#pragma unroll
    for (int i = 0; i < VALUES; i++)
        x[i * 256] = values[VALUES - 1 - i];
#endif
}
