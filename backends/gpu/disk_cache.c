/* The disk cache: a file an entry, replaced atomically, with a checksum, since drivers crash on a
 * damaged binary. Entries are code, so a folder is not used if it is another user's, or if everyone
 * may write to it. */
#include "disk_cache.h"

#include <inttypes.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGEST_ENTRY = 64 << 20 };

struct header {
    uint64_t size;
    uint64_t checksum; /* of the data, starting from the key */
};

/* FNV-1a. */
static uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * UINT64_C(0x100000001b3);
    return hash;
}

uint64_t disk_cache_key(const char *const *texts, size_t count)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < count; i++)
        hash = hash_bytes(hash, texts[i], strlen(texts[i]) + 1);
    return hash;
}

static bool find_folder(char *folder, size_t size)
{
    static const struct {
        const char *variable, *below;
    } places[] = {
        {"EQUIGRAD_CACHE_DIR", ""}, {"XDG_CACHE_HOME", "/equigrad"}, {"HOME", "/.cache/equigrad"}};
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        const char *base = secure_getenv(places[i].variable);
        if (base && *base)
            return (size_t)snprintf(folder, size, "%s%s", base, places[i].below) < size;
    }
    return false;
}

static void make_folders(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        (void)mkdir(path, 0700);
    }
    (void)mkdir(path, 0700);
}

static bool find_entry(uint64_t key, bool create, char path[PATH_MAX])
{
    char folder[PATH_MAX - 32];
    if (!find_folder(folder, sizeof folder))
        return false;
    if (create)
        make_folders(folder);
    struct stat status;
    if (stat(folder, &status) != 0 || status.st_uid != geteuid() || status.st_mode & S_IWOTH)
        return false;
    (void)snprintf(path, PATH_MAX, "%s/%016" PRIx64 ".bin", folder, key);
    return true;
}

unsigned char *disk_cache_load(uint64_t key, size_t *size)
{
    char path[PATH_MAX];
    FILE *file = find_entry(key, false, path) ? fopen(path, "rbe") : NULL;
    if (!file)
        return NULL;
    struct header header;
    unsigned char *data = NULL;
    bool is_sound = fread(&header, sizeof header, 1, file) == 1 && header.size > 0 &&
                    header.size <= LARGEST_ENTRY && (data = malloc(header.size)) &&
                    fread(data, header.size, 1, file) == 1 &&
                    hash_bytes(key, data, header.size) == header.checksum;
    (void)fclose(file);
    if (!is_sound) {
        free(data);
        return NULL;
    }
    *size = header.size;
    return data;
}

void disk_cache_store(uint64_t key, const unsigned char *data, size_t size)
{
    char path[PATH_MAX], temporary[PATH_MAX + 8];
    if (size > LARGEST_ENTRY || !find_entry(key, true, path))
        return;
    (void)snprintf(temporary, sizeof temporary, "%s.XXXXXX", path);
    int file = mkstemp(temporary);
    if (file < 0)
        return;
    struct header header = {size, hash_bytes(key, data, size)};
    bool is_whole = write(file, &header, sizeof header) == sizeof header &&
                    write(file, data, size) == (ssize_t)size;
    if (close(file) != 0 || !is_whole || rename(temporary, path) != 0)
        (void)unlink(temporary);
}
