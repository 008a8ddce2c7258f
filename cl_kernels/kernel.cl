/* How kernels are declared. */

/* A fixed group size spares PoCL a recompilation. */
#define ENTRY_POINT kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void

/* Structs arrive as plain words, since some drivers refuse a struct as an argument. */
#define UNPACK(kind, words) (((union packed){words}).kind)

union packed {
    long16 words;
    struct map_layout map;
    struct stretch stretch;
    struct line_layout line;
    struct move_layout move;
    struct strides strides;
    struct random_layout random;
    struct window_layout windows;
    struct lstm_layout lstm;
};

/* Every line kernel has these parameters. */
#define KERNEL(name)                                                                        \
    ENTRY_POINT name(const long16 layout_words, const long work, const global float *first, \
                     const global float *second, global float *out)

#define LAYOUT(kind) UNPACK(kind, layout_words)
