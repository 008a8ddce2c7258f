/* The table of attributes, and their printed forms. The defaults are DyNet's. */
#include "attributes.h"

#include "escape.h"

#include <inttypes.h>

#define AT(field) .offset = offsetof(struct attributes, field)

/* Digests depend on the ranges. */
const struct attribute attribute_table[ATTRIBUTE_END] = {
    [WITH_C] = {"c", NUMBER, AT(c), NULL, -4, 4},
    [WITH_ALPHA] = {"alpha", NUMBER, AT(c), "1", 0.25, 2},
    [WITH_BETA] = {"beta", NUMBER, AT(c), "1", 0.25, 2},
    [WITH_FACTOR] = {"factor", NUMBER, AT(c), "1", -2, 2},
    [WITH_MARGIN] = {"margin", NUMBER, AT(c), "1", 0.25, 2},
    [WITH_DELTA] = {"delta", NUMBER, AT(c), "1.345", 0.25, 2},
    [WITH_EPSILON] = {"epsilon", NUMBER, AT(c), "1e-16", 0.001, 0.1},
    [WITH_FORGET_BIAS] = {"forget_bias", NUMBER, AT(c), "1", -1, 2},
    [WITH_COUNT] = {"count", NUMBER, AT(c), NULL, 0, 6},
    [WITH_VALUE] = {"value", NUMBER, AT(c), NULL, -4, 4},
    [WITH_FILL] = {"fill", NUMBER, AT(c), "0", -4, 4},
    [WITH_LOW] = {"low", NUMBER, AT(c), "0", -3, 0},
    [WITH_HIGH] = {"high", NUMBER, AT(d), "1", 0.25, 3},
    [WITH_MEAN] = {"mean", NUMBER, AT(c), "0", -2, 2},
    [WITH_DEVIATION] = {"deviation", NUMBER, AT(d), "1", 0.25, 2},
    [WITH_LOCATION] = {"location", NUMBER, AT(c), "0", -2, 2},
    [WITH_SCALE] = {"scale", NUMBER, AT(d), "1", 0.25, 2},
    [WITH_P] = {"p", NUMBER, AT(c), NULL, 0.1, 0.7},
    [WITH_BASE] = {"base", NUMBER, AT(c), NULL, 10, 100000},
    [WITH_TEMPERATURE] = {"temperature", NUMBER, AT(c), "1", 0.25, 2},
    [WITH_TOP_P] = {"top_p", NUMBER, AT(d), "1", 0.1, 1},
    [WITH_REAL_START] = {"start", NUMBER, AT(c), "0", -4, 4},
    [WITH_REAL_STOP] = {"stop", NUMBER, AT(d), NULL, -4, 40},
    [WITH_REAL_STEP] = {"step", NUMBER, AT(e), "1", 0.125, 2},
    [WITH_TOP_K] = {"top_k", INTEGER, AT(n), "0", 0, 6},
    [WITH_IGNORED] = {"ignored", INTEGER, AT(n), "-100", -2, 1},
    [WITH_SCORE_SCALE] = {"scale", NUMBER, AT(c), "0", 0.25, 2},
    [WITH_CAUSAL] = {"causal", INTEGER, AT(start), "0", 0, 1},
    [WITH_KEY_WINDOW] = {"window", INTEGER, AT(n), "0", 1, 4},
    [WITH_BIASED] = {"biased", INTEGER, AT(stop), "0"},
    [WITH_K] = {"k", INTEGER, AT(n), NULL},
    [WITH_N] = {"n", INTEGER, AT(n), NULL, 1, 4},
    [WITH_N_OR_2] = {"n", INTEGER, AT(n), "2", 1, 4},
    [WITH_SIZE] = {"size", INTEGER, AT(n), NULL, 1, 9},
    [WITH_POWER] = {"order", INTEGER, AT(n), NULL, 1, 5},
    [WITH_START] = {"start", INTEGER, AT(start), "0"},
    [WITH_STOP] = {"stop", INTEGER, AT(stop), NULL},
    [WITH_STEP] = {"step", INTEGER, AT(step), "1", 1, 3},
    [WITH_SEED] = {"seed", INTEGER, AT(seed), "0", 0, 0x1p40},
    [WITH_STREAM] = {"stream", INTEGER, AT(stream), "0", 0, 0x1p40},
    [WITH_COUNTER] = {"counter", INTEGER, AT(counter), "0", 0, 0x1p40},
    [WITH_WINDOW] = {"window", PAIR, AT(window), NULL, 1, 3},
    [WITH_STRIDE] = {"stride", PAIR, AT(stride), "1", 1, 3},
    [WITH_PADDING] = {"padding", CHOICE, AT(padding), "\"valid\"", .choices = {"valid", "same"}},
    [WITH_OUTPUT_PADDING] = {"output_padding", PAIR, AT(spatial.extra), "0", 0, 2},
    [WITH_CHANNEL_GROUPS] = {"groups", INTEGER, AT(n), "1", 1, 3},
    [WITH_GRADIENT] = {"gradient", CHOICE, AT(gradient), "\"zero\"",
                       .choices = {"zero", "straight_through"}},
    [WITH_TYPE] = {"type", CHOICE, AT(type), NULL,
                   .choices = {"q8", "q4", "bfloat16", "float16", "float32"}},
    [WITH_INTEGER_TYPE] = {"type", CHOICE, AT(type), NULL, .choices = {"q8", "q4"}},
    [WITH_CAST_TYPE] = {"type", CHOICE, AT(type), NULL,
                        .choices = {"int64", "uint64", "int32", "uint32", "int16", "uint16", "int8",
                                    "uint8", "bool"}},
    [WITH_SHIFTED_TYPE] = {"type", CHOICE, AT(type), NULL,
                           .choices = {"int64", "uint64", "int32", "uint32", "int16", "uint16",
                                       "int8", "uint8"}},
    [WITH_ARITHMETIC] = {"then", CHOICE, AT(arithmetic), "\"mul\"",
                         .choices = {"mul", "minimum", "maximum", "less", "equal", "add", "sub",
                                     "div", "fmod", "remainder", "pow", "cumsum"}},
    [WITH_INTEGER_VALUE] = {"value", INTEGER, AT(n), NULL, -0x1p40, 0x1p40},
    [WITH_QUANTIZED_TYPE] = {"type", CHOICE, AT(type), NULL,
                             .choices = {"uint8", "int8", "uint16", "int16"}},
    /* Each factor is unsigned or signed, and the second may be a transpose. */
    [WITH_FACTOR_TYPES] = {"types", CHOICE, AT(type), NULL,
                           .choices = {"uu", "su", "us", "ss", "uut", "sut", "ust", "sst"}},
    [WITH_PAIRING] = {"pairing", CHOICE, AT(pairing), "\"halves\"",
                      .choices = {"halves", "interleaved"}},
    [WITH_GENERATORS] = {"generators", CHOICE, AT(generators), "\"one\"",
                         .choices = {"one", "each"}},
    [WITH_POOLED_DIMENSIONS] = {"dimensions", INTEGER, AT(spatial.dimensions), "2", 1, 3},
    [WITH_POOL_DILATION] = {"dilation", PAIR, AT(spatial.dilation), "1", 1, 2},
    [WITH_PAD_BEFORE] = {"before", PAIR, AT(spatial.before), "0", 0, 2},
    [WITH_PAD_AFTER] = {"after", PAIR, AT(spatial.after), "0", 0, 2},
    [WITH_CEIL_MODE] = {"ceil_mode", INTEGER, AT(spatial.ceil_mode), "0", 0, 1},
    [WITH_EXCLUDE_PADDING] = {"exclude_padding", INTEGER, AT(spatial.excludes), "0", 0, 1},
    [WITH_PAD_MODE] = {"mode", CHOICE, AT(spatial.mode), "\"constant\"",
                       .choices = {"constant", "reflect", "edge", "wrap"}},
    [WITH_NEW_SIZES] = {"sizes", PAIR, AT(spatial.sizes), NULL, 1, 9},
    [WITH_INTERPOLATION] = {"interpolation", CHOICE, AT(spatial.mode), "\"linear\"",
                            .choices = {"linear", "cubic", "half_up", "half_down", "floor",
                                        "ceil"}},
    [WITH_COORDINATES] = {"coordinates", CHOICE, AT(spatial.coordinates), "\"half_pixel\"",
                          .choices = {"half_pixel", "align_corners", "asymmetric",
                                      "pytorch_half_pixel"}},
    [WITH_CUBIC_A] = {"cubic_a", NUMBER, AT(c), "-0.75", -1, -0.25},
    [WITH_ANTIALIAS] = {"antialias", INTEGER, AT(spatial.antialias), "0", 0, 1},
    [WITH_EXCLUDE_OUTSIDE] = {"exclude_outside", INTEGER, AT(spatial.excludes), "0", 0, 1},
    [WITH_NORM_GROUPS] = {"groups", INTEGER, AT(n), NULL, 1, 3},
    [WITH_SCATTER_MODE] = {"mode", CHOICE, AT(scatter_mode), "\"replace\"",
                           .choices = {"replace", "add", "multiply", "max", "min"}},
    [WITH_AXIS] = {"axis", AXIS, AT(axis), NULL},
    [WITH_AXIS_OR_0] = {"axis", AXIS, AT(axis), "0"},
    [WITH_AXIS_OR_1] = {"axis", AXIS, AT(axis), "1"},
    [WITH_AXES] = {"axes", AXES, AT(axes), NULL},
    [WITH_AXES_OR_0] = {"axes", AXES, AT(axes), "[0]"},
    [WITH_SHARED] = {"shared", AXES, AT(axes), "[]"},
    [WITH_ORDER] = {"order", AXES, AT(axes), "[1, 0]"},
    [WITH_SHAPE] = {"shape", SIZES, AT(shape), NULL},
    [WITH_BATCH] = {"batch", INTEGER, AT(shape.batch), "1"},
    [WITH_INDEX_LIST] = {"indices", INDICES, AT(indices), NULL},
    [WITH_INDEX_PER_ITEM] = {"indices", INDICES, AT(indices), NULL},
    [WITH_INDEX_PER_LINE] = {"indices", INDICES, AT(indices), NULL},
};

static void print_word(FILE *out, const char *word, bool as_json)
{
    put(out, as_json ? "\"%s\"" : "%s", word);
}

static void print_axis(FILE *out, int axis, bool as_json)
{
    if (axis == EG_BATCH_AXIS)
        print_word(out, "batch", as_json);
    else
        put(out, "%d", axis);
}

/* Prints a list of axes, or of sizes. */
static void print_list(FILE *out, int count, const int *axes, const int64_t *sizes, bool as_json)
{
    put(out, "%s", as_json ? "[" : "{");
    for (int i = 0; i < count; i++) {
        put(out, "%s", i == 0 ? "" : as_json ? ", " : ",");
        if (axes)
            print_axis(out, axes[i], as_json);
        else if (sizes)
            put(out, "%" PRId64, sizes[i]);
    }
    put(out, "%s", as_json ? "]" : "}");
}

void attribute_print(FILE *out, enum attribute_id id, const struct attributes *with, bool as_json)
{
    const struct attribute *attribute = &attribute_table[id];
    const void *field = attribute_field(id, with);
    put(out, as_json ? "\"%s\": " : "%s=", attribute->name);
    switch (attribute->kind) {
    case NUMBER:
        if (as_json)
            write_json_number(out, *(const float *)field);
        else
            put(out, "%.9g", *(const float *)field);
        break;
    case INTEGER:
        put(out, "%" PRId64, *(const int64_t *)field);
        break;
    case PAIR:
        print_list(out, 2, NULL, field, as_json);
        break;
    case CHOICE:
        print_word(out, attribute->choices[*(const unsigned *)field], as_json);
        break;
    case AXIS:
        print_axis(out, with->axis, as_json);
        break;
    case AXES:
        print_list(out, with->axes.count, with->axes.list, NULL, as_json);
        break;
    case SIZES:
        print_list(out, with->shape.rank, NULL, with->shape.sizes, as_json);
        break;
    case INDICES:
        if (as_json)
            tensor_write(out, &with->indices, true);
        else
            tensor_describe(out, &with->indices);
        if (with->index_views)
            put(out, as_json ? ", \"%s\": %" PRId64 : ", %s=%" PRId64, INDEX_VIEWS_KEY,
                with->index_views);
        break;
    }
}
