/* How kernels are declared. */

/* Every kernel has these parameters, and a fixed group size, which spares PoCL a recompilation. */
#define KERNEL(name)                                                          \
    kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void name( \
        const long16 layout_start, const long16 layout_end, const long work,  \
        const global float *first, const global float *second, global float *out)

/* The layout arrives as plain words, since some drivers refuse a struct as an argument. */
#define LAYOUT(kind) (((union packed_layout){{layout_start, layout_end}}).kind)

union packed_layout {
    long16 words[2];
    struct map_layout map;
    struct line_layout line;
};
