/* OpenCL's definitions of the macros that backends/loops/update_entry_points.h adds. */

#define LISTED(n) , global float *array##n
#define LISTING_KERNEL(name, type)                                                  \
    ENTRY_POINT name(const long16 words0, const long16 words1, const long16 words2, \
                     const long16 words3, const long work EACH_LISTED(LISTED))
