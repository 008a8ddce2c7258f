/* The entry points of a matrix product. backends/gpu/product.c plans their launches. */

#define PRODUCT_PARAMETERS                                \
    const __grid_constant__ struct product_layout layout, \
        const __grid_constant__ struct product_pass pass, \
        const __grid_constant__ struct offsets offsets EACH_OF_3(INPUT), float *__restrict__ out

#ifdef BUILD_product_groups
/* A large tile takes a multiprocessor's registers, and its pipeline hides its own waits. */
#define RESIDENT_BLOCKS (THREAD_ROWS * THREAD_COLUMNS > 32 ? 1 : 2)

extern "C" __global__ void __launch_bounds__(GROUP_SIZE, RESIDENT_BLOCKS)
    product_groups(PRODUCT_PARAMETERS)
{
    alignas(16) __shared__ struct panels panels;
    multiply_tile(layout, pass, blockIdx.x, threadIdx.x, &panels, IN(0), IN(1), IN(2), out);
}
#endif

#ifdef BUILD_product_blocks
ENTRY_POINT product_blocks(PRODUCT_PARAMETERS)
{
    add_blocks(layout, pass, blockIdx.x, threadIdx.x, IN(0), IN(2), out);
}
#endif
