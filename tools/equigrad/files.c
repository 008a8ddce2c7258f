/* `equigrad inspect` and `equigrad convert`. */
#include "commands.h"

#include "harness/basics.h"
#include "harness/escape.h"
#include "onnx_commands.h"

#include <equigrad/equigrad.h>

#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const char *kind_of(const eg_file_tensor *tensor)
{
    return tensor->is_state ? "state" : tensor->is_table ? "table" : "dense";
}

static eg_short_text shape_of(const eg_file_tensor *tensor)
{
    eg_short_text text = eg_shape_text(tensor->shape);
    if (tensor->shape.rank > EG_MAX_RANK)
        (void)snprintf(text.chars, sizeof text.chars, "rank %d", tensor->shape.rank);
    return text;
}

static void print_notes(const eg_file *file)
{
    const eg_file_note *note;
    for (size_t i = 0; (note = eg_file_note_at(file, i)); i++) {
        /* The list of tensors shows these. */
        if (strcmp(note->key, "equigrad.order") == 0 || strcmp(note->key, "equigrad.tables") == 0 ||
            strncmp(note->key, "equigrad.stored.", strlen("equigrad.stored.")) == 0)
            continue;
        printf("  ");
        write_terminal_text(stdout, note->key);
        printf(" = ");
        const bool is_long = strcmp(note->key, "equigrad.checksum") == 0;
        write_terminal_text(stdout, is_long ? "..." : note->value);
        printf("\n");
    }
}

static void print_tensors(const eg_file *file)
{
    const eg_file_tensor *tensor;
    int width = (int)strlen("shape");
    for (size_t i = 0; (tensor = eg_file_tensor_at(file, i)); i++) {
        int length = (int)strlen(shape_of(tensor).chars);
        width = length > width ? length : width;
    }
    printf("kind   type     %-*s  name\n", width, "shape");

    size_t count = 0;
    uint64_t weights = 0, state = 0;
    for (; (tensor = eg_file_tensor_at(file, count)); count++) {
        printf("%s  ", kind_of(tensor));
        write_terminal_text(stdout, tensor->type);
        size_t length = strlen(tensor->type);
        printf("%*s %-*s  ", length < 8 ? (int)(8 - length) : 0, "", width, shape_of(tensor).chars);
        write_terminal_text(stdout, tensor->name);
        printf("\n");
        *(tensor->is_state ? &state : &weights) += tensor->count;
    }
    printf("tensors: %zu; weights: %" PRIu64, count, weights);
    if (state > 0)
        printf("; trainer state: %" PRIu64, state);
    printf("\n");
}

/* For a subcommand without options. Returns the operands, or NULL unless there are `wanted`. */
static char **read_paths(int argc, char **argv, int wanted)
{
    opterr = 0;
    if (getopt_long(argc, argv, "", (struct option[]){{0}}, NULL) != -1 || argc - optind != wanted)
        return NULL;
    for (int i = optind; i < argc; i++)
        if (strcmp(argv[i], "-") == 0) /* which is no name for a standard stream here */
            return NULL;
    return argv + optind;
}

/* Reports the library's error, with the subcommand's name in place of the call's. */
static enum exit_code fail_as(const char *command)
{
    return give_up("%s%s", command, strchr(eg_last_error(), ':'));
}

static bool is_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static bool has_onnx_suffix(const char *path)
{
    const char *suffix = strrchr(path, '.');
    return suffix && strcasecmp(suffix, ".onnx") == 0;
}

/* ONNX has no magic number, but its writers all start with the field of the IR version. */
static bool starts_like_onnx(const char *path)
{
    FILE *file = is_file(path) ? fopen(path, "rbe") : NULL;
    unsigned char start[3] = {0};
    if (file) {
        (void)!fread(start, 1, sizeof start, file);
        (void)fclose(file);
    }
    return start[0] == 0x08 && start[1] > 0 && start[1] < 0x20 && start[2] != 0;
}

/* For a path that eg_file_open refused. */
static enum exit_code inspect_other(const char *path)
{
    char *inside = must_format("%s/model.onnx", path);
    const char *model = is_file(inside) ? inside : starts_like_onnx(path) ? path : NULL;
    const enum exit_code code = model ? inspect_onnx(model) : fail_as("inspect");
    free(inside);
    return code;
}

enum exit_code inspect_command(int argc, char **argv)
{
    char **paths = read_paths(argc, argv, 1);
    if (!paths)
        return give_up("inspect takes one file and no options: equigrad inspect FILE");
    if (has_onnx_suffix(paths[0]) && is_file(paths[0]))
        return inspect_onnx(paths[0]);
    eg_file *file;
    if (eg_file_open(paths[0], &file) != EG_OK)
        return inspect_other(paths[0]);
    printf("format: %s\n", eg_file_format(file));
    print_notes(file);
    print_tensors(file);
    eg_file_close(file);
    return EXIT_AGREEMENT;
}

/* Whether saving would replace a file that has contents, and is not safetensors. */
static bool is_of_another_kind(const char *path)
{
    struct stat old;
    if (stat(path, &old) != 0 || !S_ISREG(old.st_mode) || old.st_size == 0)
        return false;
    eg_file *file;
    const bool is_ours =
        eg_file_open(path, &file) == EG_OK && strcmp(eg_file_format(file), "safetensors") == 0;
    eg_file_close(file);
    return !is_ours;
}

enum exit_code convert_command(int argc, char **argv)
{
    char **paths = read_paths(argc, argv, 2);
    if (!paths)
        return give_up("convert takes two files and no options: equigrad convert IN OUT");
    if (is_of_another_kind(paths[1]))
        return give_up("convert: %s is not a safetensors file, and the output would replace it; "
                       "remove it first if you mean that",
                       paths[1]);
    return eg_file_convert(paths[0], paths[1]) == EG_OK ? EXIT_AGREEMENT : fail_as("convert");
}
