/* Element types, and converting between them on the host. */
#ifndef EG_BASE_TYPES_H
#define EG_BASE_TYPES_H

#include <equigrad/device.h>

/* A narrow tensor is stored as rows, one after another. A row of a type with scales holds a float16
 * scale for each block, padding to a whole word, and then each block's integers. */
enum { SCALED_ELEMENTS = 32 };

struct type_traits {
    const char *name;
    size_t size; /* of an element, or of a block's integers if the type has scales */
    bool has_scales;
    /* To and from float64, which holds every other type exactly. `load` takes a whole row of a
     * narrow type. Only a device rounds to those, so they have no `store`. Packed types have
     * neither. */
    void (*load)(const void *from, double *to, size_t count);
    void (*store)(const double *from, void *to, size_t count);
};

extern const struct type_traits type_traits[];

static inline bool is_type(eg_type type)
{
    return type >= EG_FLOAT32 && type <= EG_UINT64;
}

static inline bool is_integer(eg_type type)
{
    return type == EG_INT32 || (type >= EG_BOOL && type <= EG_UINT64);
}

static inline bool is_unsigned(eg_type type)
{
    return type == EG_BOOL || type == EG_UINT8 || type == EG_UINT16 || type == EG_UINT32 ||
           type == EG_UINT64;
}

/* Outside a graph, integers of these types are packed: their bytes lie side by side in words. */
static inline bool is_packed(eg_type type)
{
    return is_integer(type) && type != EG_INT32;
}

static inline bool is_narrow(eg_type type)
{
    return type >= EG_BFLOAT16 && type <= EG_Q4;
}

/* For a type without scales. */
static inline size_t type_size(eg_type type)
{
    return type_traits[type].size;
}

/* The bytes of a row's scales with their padding, and of the whole row. */
size_t scale_bytes(eg_type type, int64_t length);
size_t row_bytes(eg_type type, int64_t length);

static inline int64_t packed_words(eg_type type, int64_t count)
{
    return (int64_t)(((size_t)count * type_size(type) + sizeof(int32_t) - 1) / sizeof(int32_t));
}

/* Element i of an array of any integer type, which need not be aligned. A uint64 keeps its bits,
 * and a store keeps the low ones. */
int64_t load_integer(eg_type type, const void *array, size_t i);
void store_integer(eg_type type, void *array, size_t i, int64_t value);

static inline int64_t join_words(int32_t low, int32_t high)
{
    return high * (INT64_C(1) << 32) + (uint32_t)low;
}

float widen_float16(uint16_t bits);

/* Widens element `at` of a narrow row of this length. */
double load_element(eg_type type, const void *row, int64_t length, int64_t at);

/* Neither type is narrow. For a caller in the default float mode. */
void convert_elements(void *to, eg_type to_type, const void *from, eg_type from_type, size_t count);

/* Checks for a type that the typed inputs and reads take. */
eg_status check_element_type(eg_type type);

#endif
