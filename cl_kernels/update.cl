/* OpenCL's definitions of the macros that backends/loops/update_entry_points.h adds. */

#define LISTED(n) , global float *array##n
#define LISTED_NAME(n) , array##n
#define LISTING_PARAMETERS(each) WIDE_WORDS, const long work each(LISTED)
#define LISTING_NAMES(each) words0, words1, words2, words3, work each(LISTED_NAME)
#define LISTING_KERNEL(name, type) KERNEL_HEAD(name, LISTING_PARAMETERS, LISTING_NAMES, EACH_LISTED)
