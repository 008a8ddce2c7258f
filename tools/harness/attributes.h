/* An op's attributes: its arguments other than tensors. A single table drives reading, printing and
 * drawing them. */
#ifndef EG_HARNESS_ATTRIBUTES_H
#define EG_HARNESS_ATTRIBUTES_H

#include "tensor.h"

struct attributes {
    float c, d, e; /* an op's numbers, whatever it calls them */
    int64_t n;     /* likewise, its whole number */
    int64_t start, stop, step;
    int64_t window[2], stride[2];
    int64_t seed, stream, counter;
    struct {
        int64_t dimensions, dilation[2], before[2], after[2], sizes[2], extra[2];
        int64_t ceil_mode, excludes, antialias;
        unsigned mode, coordinates;
    } spatial; /* of convolution, pooling, padding and resizing */
    unsigned gradient, padding, pairing, generators;
    unsigned scatter_mode;
    unsigned type; /* among the choices of WITH_TYPE, or of another attribute of that name */
    unsigned arithmetic;
    int axis;
    eg_axes axes;
    eg_shape shape;
    struct tensor indices; /* owned */
    int64_t index_views;   /* see index_views.h */
};

/* An attribute has a row for each of its defaults, and `indices` one for each way to list them. */
enum attribute_id {
    WITH_C = 1,
    WITH_ALPHA,
    WITH_BETA,
    WITH_FACTOR,
    WITH_MARGIN,
    WITH_DELTA,
    WITH_EPSILON,
    WITH_FORGET_BIAS,
    WITH_COUNT, /* stands in for the op's last input, where that is left out */
    WITH_VALUE,
    WITH_FILL,
    WITH_LOW,
    WITH_HIGH,
    WITH_MEAN,
    WITH_DEVIATION,
    WITH_LOCATION,
    WITH_SCALE,
    WITH_P,
    WITH_BASE,
    WITH_TEMPERATURE,
    WITH_TOP_P,
    WITH_REAL_START,
    WITH_REAL_STOP,
    WITH_REAL_STEP,
    WITH_TOP_K,
    WITH_IGNORED,
    WITH_SCORE_SCALE,
    WITH_CAUSAL,
    WITH_KEY_WINDOW,
    WITH_BIASED,
    WITH_K,
    WITH_N,
    WITH_N_OR_2,
    WITH_SIZE,
    WITH_POWER,
    WITH_START,
    WITH_STOP,
    WITH_STEP,
    WITH_SEED,
    WITH_STREAM,
    WITH_COUNTER,
    WITH_WINDOW,
    WITH_STRIDE,
    WITH_PADDING,
    WITH_OUTPUT_PADDING,
    WITH_CHANNEL_GROUPS,
    WITH_GRADIENT,
    WITH_TYPE,
    WITH_INTEGER_TYPE,
    WITH_CAST_TYPE,
    WITH_SHIFTED_TYPE,
    WITH_ARITHMETIC,
    WITH_INTEGER_VALUE,
    WITH_PAIRING,
    WITH_QUANTIZED_TYPE,
    WITH_FACTOR_TYPES,
    WITH_GENERATORS,
    WITH_POOLED_DIMENSIONS,
    WITH_POOL_DILATION,
    WITH_PAD_BEFORE,
    WITH_PAD_AFTER,
    WITH_CEIL_MODE,
    WITH_EXCLUDE_PADDING,
    WITH_PAD_MODE,
    WITH_NEW_SIZES,
    WITH_INTERPOLATION,
    WITH_COORDINATES,
    WITH_CUBIC_A,
    WITH_ANTIALIAS,
    WITH_EXCLUDE_OUTSIDE,
    WITH_NORM_GROUPS,
    WITH_SCATTER_MODE,
    WITH_AXIS,
    WITH_AXIS_OR_0,
    WITH_AXIS_OR_1,
    WITH_AXES,
    WITH_AXES_OR_0,
    WITH_SHARED,
    WITH_ORDER,
    WITH_SHAPE,
    WITH_BATCH,
    WITH_INDEX_LIST,
    WITH_INDEX_PER_ITEM,
    WITH_INDEX_PER_LINE,
    ATTRIBUTE_END
};

enum attribute_kind {
    NUMBER,  /* float */
    INTEGER, /* int64_t */
    PAIR,    /* int64_t[2] */
    CHOICE,  /* unsigned */
    AXIS,    /* int */
    AXES,    /* eg_axes */
    SIZES,   /* eg_shape, but for its batch */
    INDICES  /* struct tensor */
};

enum { MOST_CHOICES = 12 };

struct attribute {
    const char *name;
    enum attribute_kind kind;
    size_t offset;
    const char *fallback;                  /* in JSON; NULL if a case must give it */
    double low, high;                      /* of the values that are drawn */
    const char *choices[MOST_CHOICES + 1]; /* ends with NULL */
};

extern const struct attribute attribute_table[ATTRIBUTE_END];

static inline unsigned count_choices(const struct attribute *attribute)
{
    unsigned count = 0;
    while (attribute->choices[count])
        count++;
    return count;
}

/* An optional companion of `indices`, which no record lists or draws. */
#define INDEX_VIEWS_KEY "index_views"

static inline void *attribute_field(enum attribute_id id, const struct attributes *with)
{
    return (char *)with + attribute_table[id].offset;
}

/* Prints `"axes": [0, "batch"]`, or else `axes={0,batch}`. */
void attribute_print(FILE *out, enum attribute_id id, const struct attributes *with, bool as_json);

#endif
