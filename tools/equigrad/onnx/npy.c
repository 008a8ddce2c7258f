/* Reading and writing .npy files: a magic string, a Python dictionary and the elements. Debian has
 * no C library for the format. */
#include "npy.h"

#include "base/atomic_file.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char magic[] = "\x93NUMPY";
enum { MAGIC_LENGTH = sizeof magic - 1, LONGEST_HEADER = 1 << 16, ALIGNMENT = 64 };

/* The ml_dtypes package saves bfloat16 as two raw bytes. */
static const struct code {
    char text[3];
    eg_type type;
} codes[] = {{"f2", EG_FLOAT16}, {"f4", EG_FLOAT32}, {"f8", EG_FLOAT64}, {"b1", EG_BOOL},
             {"i1", EG_INT8},    {"i2", EG_INT16},   {"i4", EG_INT32},   {"i8", EG_INT64},
             {"u1", EG_UINT8},   {"u2", EG_UINT16},  {"u4", EG_UINT32},  {"u8", EG_UINT64},
             {"V2", EG_BFLOAT16}};

struct header {
    eg_type type;
    size_t size, count; /* the bytes of an element, and the number of elements */
    bool is_big_endian, is_fortran;
    eg_shape shape;
};

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " \t\r\n");
}

/* The text of the key's value in the dictionary, or "". */
static const char *value_of(const char *text, const char *key)
{
    const char *at = strstr(text, key);
    if (!at || (at[strlen(key)] != '\'' && at[strlen(key)] != '"'))
        return "";
    at = skip_spaces(at + strlen(key) + 1);
    return *at == ':' ? skip_spaces(at + 1) : "";
}

static char *parse_type(const char *text, eg_type wanted, struct header *header)
{
    if (*text != '\'' && *text != '"')
        return must_format(*text == '[' ? "it holds records, not numbers"
                                        : "its header has no type");
    char *name = must_format("%.*s", (int)strcspn(text + 1, "'\""), text + 1);
    const char *code = name + (*name && strchr("<>|=", *name));
    header->is_big_endian = *name == '>';
    for (size_t i = 0; i < COUNT(codes); i++) {
        if (strcmp(code, codes[i].text) == 0 && (*code != 'V' || wanted == EG_BFLOAT16)) {
            header->type = codes[i].type;
            header->size = (size_t)(code[1] - '0');
        }
    }
    char *error = header->size ? NULL
                               : must_format("its type is \"%s\", but must be float16, float32, "
                                             "float64, an integer type or bool",
                                             printable(name).chars);
    free(name);
    return error;
}

static char *parse_shape(const char *text, struct header *header)
{
    int64_t sizes[EG_MAX_RANK], product = 1;
    int rank = 0;
    if (*text != '(')
        return must_format("its header has no shape");
    for (text = skip_spaces(text + 1); *text != ')'; rank++) {
        if (*text < '0' || *text > '9')
            return must_format("its shape is damaged");
        if (rank == EG_MAX_RANK)
            return must_format("it has more than %d axes", EG_MAX_RANK);
        char *end;
        sizes[rank] = strtoll(text, &end, 10);
        if (__builtin_mul_overflow(product, sizes[rank] ? sizes[rank] : 1, &product) ||
            product > INT64_MAX / 16)
            return must_format("its shape is too large");
        text = skip_spaces(end + (*end == 'L')); /* Python 2's long integers */
        if (*text != ',' && *text != ')')
            return must_format("its shape is damaged");
        text = skip_spaces(text + (*text == ','));
    }
    header->shape = eg_shape_from(rank, sizes);
    header->count = eg_shape_count(header->shape);
    bool is_empty = false;
    for (int axis = 0; axis < rank; axis++)
        is_empty |= sizes[axis] == 0;
    return header->count == 0 && !is_empty ? must_format("its shape is too large") : NULL;
}

static char *cut_short(FILE *file, const char *part)
{
    return ferror(file) ? must_format("%s", strerror(errno))
                        : must_format("it is cut short in its %s", part);
}

static char *read_header(FILE *file, eg_type wanted, struct header *header)
{
    unsigned char start[MAGIC_LENGTH + 2] = {0};
    const size_t got = fread(start, 1, sizeof start, file);
    if (!ferror(file) && memcmp(start, magic, MAGIC_LENGTH) != 0)
        return must_format(memcmp(start, "PK", 2) == 0
                               ? "it is an archive; save one array with numpy.save"
                               : "it is not a .npy file");
    if (got < sizeof start)
        return cut_short(file, "header");
    const int version = start[MAGIC_LENGTH];
    if (version < 1 || version > 3)
        return must_format("its version is %d, but only 1 to 3 are known", version);
    uint32_t length = 0;
    if (fread(&length, version == 1 ? 2 : 4, 1, file) != 1)
        return cut_short(file, "header");
    if (length > LONGEST_HEADER)
        return must_format("its header has more than %d bytes", LONGEST_HEADER);

    char *text = memset(must_resize(NULL, length + 1, 1), 0, length + 1);
    char *error = fread(text, 1, length, file) < length ? cut_short(file, "header") : NULL;
    const char *order = value_of(text, "fortran_order");
    header->is_fortran = starts_with(order, "True");
    if (!error)
        error = parse_type(value_of(text, "descr"), wanted, header);
    if (!error && !header->is_fortran && !starts_with(order, "False"))
        error = must_format("its header has no fortran_order");
    if (!error)
        error = parse_shape(value_of(text, "shape"), header);
    free(text);
    return error;
}

/* The memory grows with what the file holds, whatever its header claims. */
static char *read_elements(FILE *file, size_t wanted, char **bytes)
{
    *bytes = must_resize(NULL, 1, 1);
    for (size_t done = 0; done < wanted;) {
        const size_t most = done + (1 << 20), step = wanted - done < most ? wanted - done : most;
        *bytes = must_resize(*bytes, done + step, 1);
        if (fread(*bytes + done, 1, step, file) < step)
            return cut_short(file, "elements");
        done += step;
    }
    return getc(file) == EOF ? NULL : must_format("it has more elements than its shape says");
}

static size_t place_in_file(const struct header *header, size_t index)
{
    if (!header->is_fortran)
        return index;
    size_t place = 0;
    for (int axis = header->shape.rank; axis-- > 0;) {
        const size_t size = (size_t)header->shape.sizes[axis];
        place = place * size + index % size;
        index /= size;
    }
    return place;
}

static bool is_signed(eg_type type)
{
    return type == EG_INT8 || type == EG_INT16 || type == EG_INT32 || type == EG_INT64;
}

/* The value of an element's low bytes, in 64 bits. */
static uint64_t extended(uint64_t bits, eg_type type, size_t size)
{
    const size_t spare = (64 - 8 * size) % 64;
    if (type == EG_BOOL)
        return (uint8_t)bits != 0;
    return is_signed(type) ? (uint64_t)((int64_t)(bits << spare) >> spare) : bits << spare >> spare;
}

static char *convert(const struct header *header, const char *bytes, struct array *array)
{
    const size_t size = element_size(array->type);
    const bool is_integer = eg_type_is_integer(header->type);
    for (size_t i = 0; i < array->count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, bytes + place_in_file(header, i) * header->size, header->size);
        if (header->is_big_endian)
            bits = __builtin_bswap64(bits) >> (64 - 8 * header->size);
        if (header->type == EG_FLOAT64) {
            double wide;
            memcpy(&wide, &bits, sizeof wide);
            ((float *)array->data)[i] = (float)wide;
            continue;
        }
        bits = is_integer ? extended(bits, header->type, header->size) : bits;
        if (is_integer && (extended(bits, array->type, size) != bits ||
                           (bits >> 63 && is_signed(header->type) != is_signed(array->type))))
            return must_format("its element %zu does not fit the input's type, %s", i,
                               eg_type_name(array->type));
        memcpy((char *)array->data + i * size, &bits, size);
    }
    return NULL;
}

static char *read_array(FILE *file, const char *name, eg_type wanted, struct array *array)
{
    struct header header = {0};
    char *bytes = NULL, *error = read_header(file, wanted, &header);
    const bool is_integer = !error && eg_type_is_integer(header.type);
    if (!error && wanted && is_integer != eg_type_is_integer(wanted))
        error = must_format("it holds %s, but the input is %s; convert it with astype",
                            eg_type_name(header.type), eg_type_name(wanted));
    if (!error)
        error = read_elements(file, header.count * header.size, &bytes);
    if (!error) {
        const eg_type own = header.type == EG_FLOAT64 ? EG_FLOAT32 : header.type;
        *array = array_new(name, is_integer && wanted ? wanted : own, header.shape);
        error = convert(&header, bytes, array);
    }
    free(bytes);
    return error;
}

char *npy_read(const char *path, const char *name, eg_type wanted, struct array *array)
{
    *array = (struct array){0};
    FILE *file = fopen(path, "rbe");
    char *cause = file ? read_array(file, name, wanted, array) : must_format("%s", strerror(errno));
    if (file)
        (void)fclose(file);
    if (!cause)
        return NULL;
    array_free(array);
    char *error = must_format("%s: %s", printable(path).chars, cause);
    free(cause);
    return error;
}

static bool write_header(struct atomic_file *file, eg_type type, eg_shape shape)
{
    const struct code *code = codes;
    while (code->type != type)
        code++;
    struct text text;
    FILE *out = text_begin(&text);
    put(out, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
        code->text[1] == '1' ? '|' : '<', code->text);
    for (int axis = 0; axis < shape.rank; axis++)
        put(out, "%s%" PRId64, axis ? ", " : "", shape.sizes[axis]);
    put(out, "%s), }", shape.rank == 1 ? "," : "");
    const long unpadded = MAGIC_LENGTH + 4 + ftell(out) + 1;
    put(out, "%*s\n", (int)(-unpadded & (ALIGNMENT - 1)), "");
    char *header = text_end(&text);
    const uint8_t version_and_length[] = {1, 0, (uint8_t)text.length, (uint8_t)(text.length >> 8)};
    const bool is_written =
        atomic_file_write(file, magic, MAGIC_LENGTH) &&
        atomic_file_write(file, version_and_length, sizeof version_and_length) &&
        atomic_file_write(file, header, text.length);
    free(header);
    return is_written;
}

static bool write_elements(struct atomic_file *file, const struct array *array)
{
    if (array->type != EG_BFLOAT16)
        return atomic_file_write(file, array->data, array->count * element_size(array->type));
    for (size_t i = 0; i < array->count; i++)
        if (!atomic_file_write(file, &(float){(float)array_number(array, i)}, sizeof(float)))
            return false;
    return true;
}

char *npy_write(const char *path, const struct array *array)
{
    struct atomic_file file;
    const bool is_saved =
        atomic_file_open(&file, path, ATOMIC_USER_FILE) &&
        write_header(&file, array->type == EG_BFLOAT16 ? EG_FLOAT32 : array->type, array->shape) &&
        write_elements(&file, array) && atomic_file_commit(&file);
    const int number = errno;
    atomic_file_close(&file);
    return is_saved ? NULL
                    : must_format("cannot write %s: %s", printable(path).chars, strerror(number));
}
