/* A compiler parses and checks all the functions of a program, of which a kernel calls a tenth.
 * No driver offers precompiled headers, so the others are cut out of the text beforehand. This
 * relies on the layout that clang-format gives a function, and keeps whatever is in doubt. */
#include "prune.h"

#include "base/hash.h"

#include <stdbool.h>
#include <string.h>

/* A bit for each name's hash. A collision only keeps a function that could have gone. */
enum { NAME_BITS = 1 << 16 };

struct names {
    unsigned char bits[NAME_BITS / 8];
};

/* Bytes that no source holds: one fills what is to be removed, and the other stands for the first
 * letter of a function that may be. */
enum { CUT = 1, FUNCTION };

static bool is_in_name(char c)
{
    return ((c | 32) >= 'a' && (c | 32) <= 'z') || (c >= '0' && c <= '9') || c == '_';
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static char *next_line(char *line)
{
    char *end = strchrnul(line, '\n');
    return *end ? end + 1 : end;
}

static size_t bit_of(const char *name, const char *end)
{
    return (fnv1a(FNV1A_START, name, (size_t)(end - name)) >> 16) % NAME_BITS;
}

static void note_names(struct names *names, const char *text, const char *end)
{
    while (text < end) {
        const char *start = text;
        while (text < end && is_in_name(*text))
            text++;
        if (text > start) {
            const size_t bit = bit_of(start, text);
            names->bits[bit / 8] |= (unsigned char)(1U << bit % 8);
        } else {
            /* AddressSanitizer's strstr would measure the rest of the source at each comment. */
            const char *comment_end = text[0] == '/' && text[1] == '*'
                                          ? memmem(text, (size_t)(end - text), "*/", 2)
                                          : NULL;
            text = comment_end ? comment_end : text + 1;
        }
    }
}

static bool is_called(const struct names *names, const char *function)
{
    const char *end = strchr(function, '('), *name = end;
    while (is_in_name(name[-1]))
        name--;
    const size_t bit = bit_of(name, end);
    return names->bits[bit / 8] >> bit % 8 & 1;
}

/* Returns the end of another kernel's block, if one starts at this line and has no other branch. */
static char *end_of_other_kernel(char *line, const char *kernel)
{
    static const char guard[] = "#ifdef BUILD_";
    if (!starts_with(line, guard))
        return NULL;
    const char *name = line + strlen(guard);
    if (starts_with(name, kernel) && !is_in_name(name[strlen(kernel)]))
        return NULL;
    for (int depth = 0; *line && !(depth == 1 && starts_with(line, "#el"));
         line = next_line(line)) {
        depth += starts_with(line, "#if") - starts_with(line, "#endif");
        if (depth == 0)
            return next_line(line);
    }
    return NULL;
}

/* Returns the end of a function's definition, if one starts at this line and holds no directive. */
static char *end_of_function(char *line)
{
    if (!starts_with(line, "MATH_"))
        return NULL;
    char *brace = line + strcspn(line, "{;#");
    if (*brace != '{' || brace[-1] != '\n' || brace[-2] != ')')
        return NULL;
    for (line = brace; *line && *line != '#'; line = next_line(line))
        if (*line == '}')
            return next_line(line);
    return NULL;
}

void prune_source(char *source, const char *kernel)
{
    /* A macro may call a function that follows it, so all that is outside functions comes first. */
    struct names names = {{0}};
    char *outside = source, *line = source;
    while (*line) {
        char *block_end = end_of_other_kernel(line, kernel);
        char *end = block_end ? block_end : end_of_function(line);
        if (end) {
            note_names(&names, outside, line);
            memset(line, block_end ? CUT : FUNCTION, block_end ? (size_t)(end - line) : 1);
            outside = end;
        }
        line = end ? end : next_line(line);
    }
    note_names(&names, outside, line);

    /* A function calls only earlier ones, or those with a prototype, which counted as a call. */
    for (char *start = line; (start = memrchr(source, FUNCTION, (size_t)(start - source)));) {
        *start = 'M';
        const char *end = end_of_function(start);
        if (is_called(&names, start))
            note_names(&names, start, end);
        else
            memset(start, CUT, (size_t)(end - start));
    }

    char *to = source;
    for (const char *from = source; from < line;) {
        const size_t kept = (size_t)(strchrnul(from, CUT) - from);
        memmove(to, from, kept);
        to += kept;
        from += kept + strspn(from + kept, (const char[]){CUT, 0});
    }
    *to = '\0';
}
