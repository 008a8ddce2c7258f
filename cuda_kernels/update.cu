/* CUDA's definitions of the macros that backends/loops/update_entry_points.h adds. */

#define LISTED(n) , float *array##n
#define LISTING_KERNEL(name, type)                               \
    ENTRY_POINT name(const __grid_constant__ struct type layout, \
                     const int64_t work EACH_LISTED(LISTED))

#define DECLARE_OPEN_LAYOUT DECLARE_WIDE_LAYOUT
#define LAYOUT_START(type) (*(const struct type *)&layout)
