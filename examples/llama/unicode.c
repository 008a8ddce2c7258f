/* Unicode as Hugging Face's tokenizers sees it.
 *
 * Version 0.23 of that library has Unicode 16 in its regular expressions, 17 in its Digits step and
 * 9 in its normaliser, where PCRE2 10.42 has 14 and utf8proc 2.8 has 15. The tables list the
 * differences, in order. `tools/dev/llama-check --characters` finds any others. */
#include "unicode.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

struct range {
    int32_t first, last;
};

static const struct range new_letters[] = {
    {0x1c89, 0x1c8a},   {0xa7cb, 0xa7cd},   {0xa7da, 0xa7dc},   {0x105c0, 0x105f3},
    {0x10d4a, 0x10d65}, {0x10d6f, 0x10d85}, {0x10ec2, 0x10ec4}, {0x1123f, 0x11240},
    {0x11380, 0x11389}, {0x1138b, 0x1138b}, {0x1138e, 0x1138e}, {0x11390, 0x113b5},
    {0x113b7, 0x113b7}, {0x113d1, 0x113d1}, {0x113d3, 0x113d3}, {0x11bc0, 0x11be0},
    {0x11f02, 0x11f02}, {0x11f04, 0x11f10}, {0x11f12, 0x11f33}, {0x1342f, 0x1342f},
    {0x13441, 0x13446}, {0x13460, 0x143fa}, {0x16100, 0x1611d}, {0x16d40, 0x16d6c},
    {0x18cff, 0x18cff}, {0x1b132, 0x1b132}, {0x1b155, 0x1b155}, {0x1df25, 0x1df2a},
    {0x1e030, 0x1e06d}, {0x1e4d0, 0x1e4eb}, {0x1e5d0, 0x1e5ed}, {0x1e5f0, 0x1e5f0},
    {0x2b739, 0x2b739}, {0x2ebf0, 0x2ee5d}, {0x31350, 0x323af}};

static const struct range new_numbers[] = {
    {0x10d40, 0x10d49}, {0x116d0, 0x116e3}, {0x11bf0, 0x11bf9}, {0x11f50, 0x11f59},
    {0x16130, 0x16139}, {0x16d70, 0x16d79}, {0x1ccf0, 0x1ccf9}, {0x1d2c0, 0x1d2d3},
    {0x1e4f0, 0x1e4f9}, {0x1e5f1, 0x1e5fa}};

static const struct range newest_numbers[] = {{0x11de0, 0x11de9}, {0x16ff4, 0x16ff6}};

/* Characters that normalisation must leave alone: marks from after Unicode 9, and U+11A7, which
 * utf8proc 2.8 drops after a Hangul syllable. */
static const struct range inert[] = {
    {0x7fd, 0x7fd},     {0x898, 0x89f},     {0x8ca, 0x8d3},     {0x9fe, 0x9fe},
    {0xc3c, 0xc3c},     {0xd3b, 0xd3c},     {0xeba, 0xeba},     {0x11a7, 0x11a7},
    {0x1715, 0x1715},   {0x1abf, 0x1ace},   {0x1df6, 0x1dfa},   {0xa82c, 0xa82c},
    {0x10d24, 0x10d27}, {0x10eab, 0x10eac}, {0x10efd, 0x10eff}, {0x10f46, 0x10f50},
    {0x10f82, 0x10f85}, {0x11070, 0x11070}, {0x1133b, 0x1133b}, {0x1145e, 0x1145e},
    {0x11839, 0x1183a}, {0x11930, 0x11943}, {0x119e0, 0x119e0}, {0x11a34, 0x11a34},
    {0x11a47, 0x11a47}, {0x11a99, 0x11a99}, {0x11d42, 0x11d45}, {0x11d97, 0x11d97},
    {0x11f41, 0x11f42}, {0x16ff0, 0x16ff1}, {0x1e08f, 0x1e08f}, {0x1e130, 0x1e136},
    {0x1e2ae, 0x1e2ae}, {0x1e2ec, 0x1e2ef}, {0x1e4ec, 0x1e4ef}};

static int compare_to_range(const void *character, const void *range)
{
    const int32_t c = *(const int32_t *)character;
    return (c > ((const struct range *)range)->last) - (c < ((const struct range *)range)->first);
}

#define IS_IN(ranges, c)       \
    ((c) >= (ranges)->first && \
     bsearch(&(c), ranges, sizeof(ranges) / sizeof *(ranges), sizeof *(ranges), compare_to_range))

/* Returns the size of the character at `at`, or 0 if there is no valid one. */
static size_t read_character(struct text text, size_t at, int32_t *c)
{
    const ssize_t size =
        utf8proc_iterate((const uint8_t *)text.bytes + at, (ssize_t)(text.size - at), c);
    return size > 0 ? (size_t)size : 0;
}

size_t valid_utf8_size(struct text text)
{
    size_t at = 0;
    int32_t c;
    for (size_t size; (size = read_character(text, at, &c));)
        at += size;
    return at;
}

char *with_old_characters(struct text text, bool for_digits)
{
    char *copy = NULL;
    int32_t c;
    for (size_t at = 0, size; (size = read_character(text, at, &c)); at += size) {
        int32_t old = 0;
        if (c == 0x180e) /* the Mongolian vowel separator, which is white space to PCRE2 alone */
            old = 0x200b;
        else if (IS_IN(new_letters, c))
            old = size == 3 ? 0x4e00 : 0x20000;
        else if (IS_IN(new_numbers, c) || (for_digits && IS_IN(newest_numbers, c)))
            old = 0x104a0;
        if (old && !copy)
            copy = memcpy(resize(NULL, text.size, 1), text.bytes, text.size);
        if (old)
            (void)utf8proc_encode_char(old, (uint8_t *)copy + at);
    }
    return copy;
}

static int combining_class(int32_t c)
{
    return utf8proc_get_property(c)->combining_class;
}

/* Puts each run of marks in the order of their classes, in linear time. utf8proc's own sort is
 * quadratic, which takes minutes on a megabyte of marks. */
static void order_marks(int32_t *characters, size_t count)
{
    for (size_t start = 0, end; start < count; start = end + 1) {
        for (end = start; end < count && combining_class(characters[end]) != 0;)
            end++;
        if (end - start < 2)
            continue;
        size_t places[257] = {0};
        for (size_t i = start; i < end; i++)
            places[combining_class(characters[i]) + 1]++;
        for (size_t i = 1; i < 256; i++)
            places[i] += places[i - 1];
        int32_t *sorted = resize(NULL, end - start, sizeof *sorted);
        for (size_t i = start; i < end; i++)
            sorted[places[combining_class(characters[i])]++] = characters[i];
        memcpy(characters + start, sorted, (end - start) * sizeof *sorted);
        free(sorted);
    }
}

/* Composes decomposed characters in place, and returns their new number. */
static size_t compose(int32_t *characters, size_t count)
{
    order_marks(characters, count);
    return (size_t)utf8proc_normalize_utf32(characters, (ssize_t)count,
                                            UTF8PROC_COMPOSE | UTF8PROC_STABLE);
}

char *to_nfc(struct text text, size_t *size)
{
    enum { MOST_PARTS = 4 }; /* of a character; no character has over two for each of its bytes */
    int32_t *characters = resize(NULL, 2 * text.size + MOST_PARTS, sizeof *characters), c;
    size_t composed = 0, count = 0;
    for (size_t at = 0, step; (step = read_character(text, at, &c)); at += step) {
        if (IS_IN(inert, c)) {
            count = composed + compose(characters + composed, count - composed);
            characters[count++] = c;
            composed = count;
        } else {
            count += (size_t)utf8proc_decompose_char(c, characters + count, MOST_PARTS,
                                                     UTF8PROC_DECOMPOSE, NULL);
        }
    }
    count = composed + compose(characters + composed, count - composed);
    *size = (size_t)utf8proc_reencode(characters, (ssize_t)count, 0);
    return (char *)characters;
}
