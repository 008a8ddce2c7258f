/* Computing and verifying a file's checksums, with XXH3. */
#include "io/checksum.h"

#include "base/error.h"
#include "io/format.h"
#include "io/stored_notes.h"

#include <stdlib.h>

_Static_assert(XXH_VERSION_NUMBER >= 800, "XXH3 gave other hashes before xxHash 0.8");

static const char hex_digits[] = "0123456789abcdef";

static uint64_t hash(const void *bytes, size_t length, uint64_t seed)
{
    return XXH3_64bits_withSeed(bytes, length, seed);
}

static uint64_t hash_pair(const char *first, const char *second)
{
    return hash(second, strlen(second), hash(first, strlen(first), 0));
}

uint64_t checksum_of_note(const char *key, const char *value)
{
    const bool is_covered = has_prefix(key, OUR_PREFIX) && strcmp(key, NOTE_CHECKSUM) != 0;
    return is_covered ? hash_pair(key, value) : 0;
}

uint64_t checksum_of_entry(const char *name, const char *type, const eg_shape *shape)
{
    const size_t rank = (size_t)(shape->rank < EG_MAX_RANK ? shape->rank : EG_MAX_RANK);
    return hash(shape->sizes, rank * sizeof *shape->sizes, hash_pair(name, type));
}

void checksum_format(uint64_t checksum, char digits[CHECKSUM_DIGITS])
{
    for (int i = CHECKSUM_DIGITS; i-- > 0; checksum >>= 4)
        digits[i] = hex_digits[checksum & 15];
}

static uint64_t parse(const char digits[CHECKSUM_DIGITS])
{
    char text[CHECKSUM_DIGITS + 1] = "";
    return strtoull(memcpy(text, digits, CHECKSUM_DIGITS), NULL, 16);
}

static int by_value(const void *first, const void *second)
{
    const uint64_t a = *(const uint64_t *)first, b = *(const uint64_t *)second;
    return (a > b) - (a < b);
}

static eg_status mismatch(const char *part)
{
    return FAIL(EG_BAD_FILE,
                "its %s does not match its checksum, so the file is damaged or was edited; after "
                "a deliberate edit, drop the key \"" NOTE_CHECKSUM "\" from its metadata",
                part);
}

uint64_t checksum_of_stored(const struct stored_tensor *tensor)
{
    const eg_file_tensor *about = &(tensor->original ? tensor->original : tensor)->about;
    if (!has_scales(about->loads_as))
        return checksum_of_entry(about->name, about->type, &about->shape);
    const eg_shape shape = shape_in_bytes(about->loads_as, about->shape);
    return checksum_of_entry(about->name, "U8", &shape);
}

static uint64_t checksum_of_header(const eg_file *file)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < file->notes.count; i++)
        sum += checksum_of_note(file->notes.items[i].key, file->notes.items[i].value);
    for (size_t i = 0; i < file->tensors.count; i++)
        sum += checksum_of_stored(&file->tensors.items[i]);
    return sum;
}

eg_status checksum_verify_header(eg_file *file)
{
    const char *text = file_note(file, NOTE_CHECKSUM);
    if (!text)
        return EG_OK;
    const size_t count = file->tensors.count, length = (1 + count) * CHECKSUM_DIGITS;
    if (strspn(text, hex_digits) != length || text[length] ||
        parse(text) != checksum_of_header(file))
        return mismatch("header");

    TRY(ARRAY_RESERVE(&file->checksums, count));
    for (size_t i = 0; i < count; i++)
        file->checksums.items[i] = parse(text + (1 + i) * CHECKSUM_DIGITS);
    file->checksums.count = count;
    ARRAY_SORT(&file->checksums, by_value);
    return EG_OK;
}

void checksum_start(running_checksum *checksum, uint64_t entry)
{
    XXH3_INITSTATE(checksum);
    (void)XXH3_64bits_reset_withSeed(checksum, entry);
}

void checksum_add(running_checksum *checksum, const void *data, size_t bytes)
{
    if (bytes > 0)
        (void)XXH3_64bits_update(checksum, data, bytes);
}

uint64_t checksum_result(const running_checksum *checksum)
{
    return XXH3_64bits_digest(checksum);
}

eg_status checksum_verify_data(const eg_file *file, const running_checksum *checksum)
{
    const uint64_t sum = checksum_result(checksum);
    return ARRAY_SEARCH(&file->checksums, &sum, by_value) ? EG_OK : mismatch("data");
}
