/* Digests as text. The last line is "end", so that a file cut short is not taken for one that has
 * fewer ops. */
#include "digest.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { HASH_DIGITS = 16 };

static const char spaces[] = " \t\r\n";

void digest_add(struct digest *digest, const char *op, uint64_t hash)
{
    digest->entries = must_resize(digest->entries, digest->count + 1, sizeof *digest->entries);
    struct digest_entry *entry = &digest->entries[digest->count++];
    (void)snprintf(entry->op.chars, sizeof entry->op.chars, "%s", op);
    entry->hash = hash;
}

const struct digest_entry *digest_find(const struct digest *digest, const char *op)
{
    for (size_t i = 0; i < digest->count; i++)
        if (strcmp(digest->entries[i].op.chars, op) == 0)
            return &digest->entries[i];
    return NULL;
}

static const char *kind_of(const struct digest *digest)
{
    return digest->is_of_models ? "equigrad-onnx-digest" : "equigrad-digest";
}

void digest_write(FILE *out, const struct digest *digest)
{
    put(out, "# A hash of each %s's results. Compare with: equigrad check %s--against FILE\n",
        digest->is_of_models ? "node" : "op", digest->is_of_models ? "--onnx DIR... " : "");
    put(out, "%s %d\nnumerics %d\n", kind_of(digest), DIGEST_FORMAT, digest->numerics_version);
    for (size_t i = 0; i < digest->count; i++)
        put(out, "%-10s %016" PRIx64 "\n", digest->entries[i].op.chars, digest->entries[i].hash);
    put(out, "end\n");
}

static bool is_made_of(const char *word, const char *characters)
{
    return word[strspn(word, characters)] == '\0';
}

/* Returns the version in a line "KEY VERSION", or 0 for any other line. */
static int version_in(const char *key, const char *first, const char *second)
{
    bool has_one =
        strcmp(first, key) == 0 && strlen(second) < 9 && is_made_of(second, "0123456789");
    return has_one ? (int)strtol(second, NULL, 10) : 0;
}

static char *read_entry(struct digest *digest, const char *op, const char *hash)
{
    if (strlen(op) >= sizeof(struct op_name) ||
        !is_made_of(op, "abcdefghijklmnopqrstuvwxyz0123456789_"))
        return must_format("\"%.80s\" is not the name of an op", op);
    if (strlen(hash) != HASH_DIGITS || !is_made_of(hash, "0123456789abcdefABCDEF"))
        return must_format("the hash of %s must be %d hex digits, but is \"%.80s\"", op,
                           HASH_DIGITS, hash);
    if (!digest->is_of_models && digest_find(digest, op))
        return must_format("%s is listed twice", op);
    digest_add(digest, op, strtoull(hash, NULL, 16));
    return NULL;
}

enum part { FORMAT, NUMERICS, ENTRIES, ENDED };

/* Returns an error message, or NULL. */
static char *read_line(struct digest *digest, enum part *part, char *line)
{
    char *rest;
    line[strcspn(line, "#")] = '\0';
    const char *first = strtok_r(line, spaces, &rest);
    if (!first)
        return NULL;
    const char *second = strtok_r(NULL, spaces, &rest), *third = strtok_r(NULL, spaces, &rest);
    second = second ? second : "";

    if (*part == FORMAT) {
        int format = version_in(kind_of(digest), first, second);
        if (format == 0 &&
            strcmp(first, digest->is_of_models ? "equigrad-digest" : "equigrad-onnx-digest") == 0)
            return must_format(digest->is_of_models
                                   ? "the digest is of ops, and not of ONNX models"
                                   : "the digest is of ONNX models, so name them with --onnx");
        if (format == 0)
            return must_format("not a digest, which starts with \"%s %d\"", kind_of(digest),
                               DIGEST_FORMAT);
        if (format != DIGEST_FORMAT)
            return must_format("the format is %d, but this version reads only %d", format,
                               DIGEST_FORMAT);
    } else if (*part == NUMERICS) {
        if (!(digest->numerics_version = version_in("numerics", first, second)))
            return must_format("\"numerics\" and its version must come here");
    } else if (*part == ENDED) {
        return must_format("there is more after \"end\"");
    } else if (!third && (strcmp(first, "end") != 0 || *second)) {
        return read_entry(digest, first, second);
    }
    ++*part;
    return third ? must_format("\"%.80s\" is one word too many", third) : NULL;
}

/* `text` was read up to a LF, so it holds several lines in a file whose lines end with a CR alone.
 */
static char *read_text(struct digest *digest, enum part *part, char *text, size_t *number)
{
    for (;; ++*number) {
        char *cause = read_line(digest, part, strsep(&text, "\r"));
        if (cause || !text || *text == '\n' || *text == '\0')
            return cause;
    }
}

static char *read_lines(struct digest *digest, FILE *file, size_t *number)
{
    enum part part = FORMAT;
    char *line = NULL, *cause = NULL;
    size_t size = 0;
    for (ssize_t length; !cause && (length = getline(&line, &size, file)) >= 0;) {
        size_t mark = ++*number == 1 && strncmp(line, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
        if (strlen(line) != (size_t)length)
            cause = must_format("the file is binary, or in UTF-16; save it as UTF-8");
        else
            cause = read_text(digest, &part, line + mark, number);
    }
    free(line);
    if (cause)
        return cause;
    if (ferror(file))
        return must_format("%s", strerror(errno));
    if (part != ENDED)
        return must_format(part == FORMAT ? "the file holds no digest"
                                          : "the file is cut short: its last line must be \"end\"");
    return NULL;
}

char *digest_read(struct digest *digest, const char *path)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        return must_format("%s: %s", path, strerror(errno));
    size_t line = 0;
    char *cause = read_lines(digest, file, &line), *problem = NULL;
    (void)fclose(file);
    if (cause && line == 0)
        problem = must_format("%s: %s", path, cause);
    else if (cause)
        problem = must_format("%s: line %zu: %s", path, line, cause);
    free(cause);
    return problem;
}
