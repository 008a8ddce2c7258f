/* Reading whole files, and writing files that appear whole or not at all. */
#include "files.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct path path_in(const char *folder, const char *name)
{
    struct path path;
    if (snprintf(path.chars, sizeof path.chars, "%s/%s", folder, name) >= (int)sizeof path.chars)
        fail("the path %.60s... is too long", folder);
    return path;
}

bool exists(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0;
}

bool is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && !S_ISCHR(first.st_mode) &&
           !S_ISSOCK(first.st_mode) && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

void protect_inputs(const char *output, const char *folder, const char *input)
{
    const char *written = strcmp(output, "-") == 0 ? "/dev/stdout" : output;
    if (input && is_same_file(written, strcmp(input, "-") == 0 ? "/dev/stdin" : input))
        fail("%s is both the input and the output", written);
    const char *pattern = "@(*.safetensors*|*config.json|tokenizer.json)";
    DIR *files = opendir(folder);
    for (const struct dirent *file; files && (file = readdir(files));)
        if (fnmatch(pattern, file->d_name, FNM_EXTMATCH) == 0 &&
            is_same_file(written, path_in(folder, file->d_name).chars))
            fail("cannot write %s, which is the model's %s", written, file->d_name);
    if (files)
        (void)closedir(files);
}

FILE *open_input(const char *path)
{
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "rb");
    if (!file)
        fail("cannot open %s: %s", path, strerror(errno));
    return file;
}

size_t read_input(FILE *file, const char *path, void *bytes, size_t size)
{
    const size_t count = fread(bytes, 1, size, file);
    if (ferror(file))
        fail("cannot read %s: %s", path, strerror(errno));
    return count;
}

char *read_rest(FILE *file, const char *path, char *bytes, size_t *size)
{
    for (size_t room = 1 << 16; !bytes || !feof(file); room *= 2) {
        bytes = resize(bytes, room + 1, 1);
        *size += read_input(file, path, bytes + *size, room - *size);
    }
    (void)fclose(file);
    bytes[*size] = '\0';
    return bytes;
}

char *read_file(const char *path, size_t *size)
{
    *size = 0;
    return read_rest(open_input(path), path, NULL, size);
}

/* The open output's temporary name, or "". */
static char unfinished[PATH_MAX + 16];

static void remove_unfinished(void)
{
    if (*unfinished)
        (void)unlink(unfinished);
}

static void end_on_signal(int number)
{
    remove_unfinished();
    (void)signal(number, SIG_DFL);
    (void)raise(number);
}

static FILE *open_temporary(const char *path, mode_t mode)
{
    static const int signals[] = {SIGHUP, SIGINT, SIGTERM, SIGPIPE, SIGXFSZ};
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
        if (signal(signals[i], end_on_signal) == SIG_IGN)
            (void)signal(signals[i], SIG_IGN);
    (void)atexit(remove_unfinished);
    (void)snprintf(unfinished, sizeof unfinished, "%.*s.llama-XXXXXX", (int)(basename(path) - path),
                   path);
    const int descriptor = mkstemp(unfinished);
    return descriptor >= 0 && fchmod(descriptor, mode) == 0 ? fdopen(descriptor, "wb") : NULL;
}

static _Noreturn void fail_to_write(const struct output *output)
{
    fail("cannot write %s: %s", output->path.chars, strerror(errno));
}

void open_output(struct output *output, const char *path)
{
    *output = (struct output){0};
    (void)XXH3_64bits_reset(&output->hash);
    if (!realpath(path, output->path.chars))
        (void)snprintf(output->path.chars, sizeof output->path.chars, "%s", path);
    const mode_t mask = umask(0);
    (void)umask(mask);

    struct stat old;
    if (strcmp(path, "-") == 0 || is_same_file(path, "/dev/stdout"))
        output->file = stdout;
    else if (stat(path, &old) != 0)
        output->file = errno == ENOENT && *path ? open_temporary(path, 0666 & ~mask) : NULL;
    else if (!S_ISREG(old.st_mode))
        output->file = fopen(path, "wb");
    else if (access(path, W_OK) == 0)
        output->file = open_temporary(output->path.chars, old.st_mode & 0777);
    if (!output->file)
        fail_to_write(output);
}

void write_output(struct output *output, const void *bytes, size_t size)
{
    (void)XXH3_64bits_update(&output->hash, bytes, size);
    if (fwrite(bytes, 1, size, output->file) != size)
        fail_to_write(output);
}

void finish_output(struct output *output)
{
    if (fflush(output->file) != 0 || (*unfinished && fsync(fileno(output->file)) != 0) ||
        (output->file != stdout && fclose(output->file) != 0) ||
        (*unfinished && rename(unfinished, output->path.chars) != 0))
        fail_to_write(output);
    *unfinished = '\0';
}
