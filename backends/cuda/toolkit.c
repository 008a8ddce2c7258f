/* Finding the toolkit's libraries, wherever NVIDIA's installer, conda or pip put them. */
#include "driver.h"

#include <dlfcn.h>
#include <glob.h>

enum { OLDEST_TOOLKIT = 12, NEWEST_TOOLKIT = 13 };

int newest_toolkit(int driver_version)
{
    return driver_version / 1000 < NEWEST_TOOLKIT ? driver_version / 1000 : NEWEST_TOOLKIT;
}

/* `prefix` has `length` chars, and `folders` is a pattern for glob. */
static void *open_below(const char *prefix, size_t length, const char *folders, const char *name)
{
    char pattern[2 * PATH_MAX], *end = pattern;
    glob_t found;
    void *library = NULL;
    if (length >= PATH_MAX)
        return NULL;
    for (size_t i = 0; i < length; i++) {
        if (strchr("*?[]{}\\", prefix[i]))
            *end++ = '\\';
        *end++ = prefix[i];
    }
    const size_t room = (size_t)(pattern + sizeof pattern - end);
    if ((size_t)snprintf(end, room, "/%s/%s", folders, name) >= room)
        return NULL;
    if (glob(pattern, GLOB_BRACE, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc && !library; i++)
            library = dlopen(found.gl_pathv[i], RTLD_NOW | RTLD_LOCAL);
    globfree(&found);
    return library;
}

/* pip's packages have a folder each for toolkit 12, and share one from 13 on. */
#define NVIDIA_FOLDERS "nvidia/*/lib"
#define PIP_FOLDERS "lib/python3*/{site,dist}-packages/" NVIDIA_FOLDERS

/* A Python whose programs are on the PATH counts, whether or not its environment was activated.
 * Relative folders do not, since code must not come from wherever the program happens to run. */
static void *open_from_python(const char *name)
{
    static const struct {
        const char *variable, *folders;
    } places[] = {{"EQUIGRAD_SITE_PACKAGES", NVIDIA_FOLDERS}, /* the Python package sets it */
                  {"VIRTUAL_ENV", PIP_FOLDERS},
                  {"CONDA_PREFIX", "{lib," PIP_FOLDERS "}"},
                  {"PATH", "../" PIP_FOLDERS},
                  {"HOME", ".local/" PIP_FOLDERS}};
    void *library = NULL;
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        for (const char *next = secure_getenv(places[i].variable); next && *next && !library;) {
            const size_t length = strcspn(next, ":");
            if (*next == '/')
                library = open_below(next, length, places[i].folders, name);
            next += length + (next[length] == ':');
        }
    }
    return library;
}

void *open_toolkit_library(const char *stem, int driver_version)
{
    const char *home = secure_getenv("CUDA_HOME");
    home = home && *home ? home : "/usr/local/cuda";
    void *library = NULL;
    for (int major = newest_toolkit(driver_version); major >= OLDEST_TOOLKIT && !library; major--) {
        char name[32];
        (void)snprintf(name, sizeof name, "lib%s.so.%d", stem, major);
        if (!(library = dlopen(name, RTLD_NOW | RTLD_LOCAL)) &&
            !(library = open_below(home, strlen(home), "{lib64,lib}", name)))
            library = open_from_python(name);
    }
    return library;
}
