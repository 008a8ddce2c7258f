/* The rows of a convolution's tile in OpenCL and CUDA. */
#ifdef ON_CORES
#define CONVOLUTION_ROWS CONVOLUTION_CORE_ROWS
#else
#define CONVOLUTION_ROWS CONVOLUTION_THREAD_ROWS
#endif
