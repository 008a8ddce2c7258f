/* OpenCL's definitions of the macros that backends/loops/entry_points.h declares kernels with. */

/* A fixed group size spares PoCL a recompilation. */
#define ENTRY_POINT kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void

/* Structs arrive as plain words, since some drivers refuse a struct as an argument. */
#define UNPACK(type, words)    \
    (((union {                 \
         long16 packed;        \
         struct type unpacked; \
     }){words})                \
         .unpacked)

#define INPUT(n) , global float *in##n
#define IN(n) (in##n + UNPACK(offsets, offset_words).of[n])
#define LAYOUT(type) UNPACK(type, layout_words)

/* KERNEL_HEAD takes macros that list a kernel's parameters and their names, from `list`.
 *
 * PoCL compiles three copies of a kernel, and inlines in each every function that asks for the
 * work-item's number. So on a CPU device a kernel only calls its body, and passes the number. */
#ifdef ON_CORES
#define KERNEL_HEAD(name, parameters, names, list)                                        \
    MATH_RARE_FUNCTION void name##_body(long own_item, long all_items, parameters(list)); \
    ENTRY_POINT name(parameters(list))                                                    \
    {                                                                                     \
        name##_body((long)get_global_id(0), (long)get_global_size(0), names(list));       \
    }                                                                                     \
    MATH_RARE_FUNCTION void name##_body(long own_item, long all_items, parameters(list))
#else
#define KERNEL_HEAD(name, parameters, names, list) ENTRY_POINT name(parameters(list))
#define own_item ((long)get_global_id(0))
#define all_items ((long)get_global_size(0))
#endif

/* `work` is the number of tasks. */
#define INPUT_NAME(n) , in##n
#define PARAMETERS(each)                                                               \
    const long16 layout_words, const long work, const long16 offset_words each(INPUT), \
        global float *out
#define NAMES(each) layout_words, work, offset_words each(INPUT_NAME), out
#define KERNEL(name, type, inputs) KERNEL_HEAD(name, PARAMETERS, NAMES, EACH_OF_##inputs)

#define DECLARE_WIDE_LAYOUT(type)                \
    const union {                                \
        long16 packed[4];                        \
        struct type unpacked;                    \
    } wide = {{words0, words1, words2, words3}}; \
    const struct type *type = &wide.unpacked

#define WIDE_WORDS \
    const long16 words0, const long16 words1, const long16 words2, const long16 words3
#define WIDE_PARAMETERS(each) \
    WIDE_WORDS, const long work, const long16 offset_words each(INPUT), global float *out
#define WIDE_NAMES(each) words0, words1, words2, words3, work, offset_words each(INPUT_NAME), out
#define WIDE_KERNEL(name, type, inputs) \
    KERNEL_HEAD(name, WIDE_PARAMETERS, WIDE_NAMES, EACH_OF_##inputs)

/* A work-item runs a range of tasks on a CPU device. On a GPU it runs one, so that loads are
 * coalesced. */
#define EACH_OWN_TASK(number)                                              \
    for (long each = (work - 1) / all_items + 1, number = own_item * each, \
              end = min(number + each, work);                              \
         number < end; number++)
