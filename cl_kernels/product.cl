/* The entry points of a matrix product. backends/gpu/product.c plans their launches. */

#define PRODUCT_KERNEL(name)                                             \
    ENTRY_POINT name(const long16 layout_words, const long16 pass_words, \
                     const long16 offset_words EACH_OF_3(INPUT), global float *out)

#define PRODUCT(part) UNPACK(product_##part, part##_words)

#ifdef BUILD_product_groups
PRODUCT_KERNEL(product_groups)
{
    local struct panels panels __attribute__((aligned(16)));
    multiply_tile(PRODUCT(layout), PRODUCT(pass), (long)get_group_id(0), (int)get_local_id(0),
                  &panels, IN(0), IN(1), IN(2), out);
}
#endif

#ifdef BUILD_product_cores
PRODUCT_KERNEL(product_cores)
{
    multiply_on_core(PRODUCT(layout), PRODUCT(pass), (long)get_group_id(0), IN(0), IN(1), IN(2),
                     out);
}
#endif

#ifdef BUILD_product_blocks
PRODUCT_KERNEL(product_blocks)
{
    add_blocks(PRODUCT(layout), PRODUCT(pass), (long)get_group_id(0), (int)get_local_id(0), IN(0),
               IN(2), out);
}
#endif
