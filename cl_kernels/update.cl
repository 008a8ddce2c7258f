/* OpenCL's definitions of the macros that backends/loops/update_entry_points.h adds. */

#define LISTED(n) , global float *array##n
#define LISTED_NAME(n) , array##n
#define LISTING_PARAMETERS(each) WIDE_WORDS, const long work each(LISTED)
#define LISTING_NAMES(each) words0, words1, words2, words3, work each(LISTED_NAME)
#define LISTING_KERNEL(name, type) KERNEL_HEAD(name, LISTING_PARAMETERS, LISTING_NAMES, EACH_LISTED)

#define DECLARE_OPEN_LAYOUT(type) \
    SHARED union {                \
        long16 packed[4];         \
        struct type unpacked;     \
    } wide;                       \
    if (thread_in_group() == 0) { \
        wide.packed[0] = words0;  \
        wide.packed[1] = words1;  \
        wide.packed[2] = words2;  \
        wide.packed[3] = words3;  \
    }                             \
    const LOCAL struct type *type = &wide.unpacked

#define LAYOUT_START(type) UNPACK(type, words0)
