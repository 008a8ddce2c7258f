/* `equigrad run`: runs a model on .npy files, and saves its outputs as such. */
#include "../options.h"
#include "../output_file.h"
#include "data_set.h"
#include "npy.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { LONGEST_STEM = 120 };

struct run_options {
    const char *model, *folder;
    struct input_options given;
};

static enum exit_code read_options(int argc, char **argv, struct run_options *options)
{
    enum { INPUT = FIRST_OPTION, OUTPUT, SEED };
    static const struct option table[] = {{"input", required_argument, NULL, INPUT},
                                          {"output", required_argument, NULL, OUTPUT},
                                          {"seed", required_argument, NULL, SEED},
                                          {0}};
    for (int found, latest = 0;
         (found = next_option(argc, argv, table, "equigrad --help")) != END_OF_ARGUMENTS;) {
        const char *word = optarg ? optarg : "";
        /* As in `check`, one --input may be followed by several values. */
        if (found == OPERAND && latest == INPUT && strchr(word, '='))
            found = INPUT;
        latest = found;
        if (found == BAD_OPTION ||
            (found == INPUT && add_input_option("run", word, &options->given)) ||
            (found == SEED && read_seed_option("run", word, &options->given)))
            return EXIT_CANNOT_RUN;
        if (found == OUTPUT && (options->folder || !*word))
            return give_up("run: --output takes one folder");
        if (found == OPERAND && options->model)
            return give_up("run takes one model, but \"%s\" is a second", printable(word).chars);
        options->folder = found == OUTPUT ? word : options->folder;
        options->model = found == OPERAND ? word : options->model;
    }
    return options->model ? EXIT_AGREEMENT
                          : give_up("run needs a model: equigrad run MODEL.onnx --input "
                                    "NAME=FILE.npy --output DIR");
}

static char *make_folders(const char *folder)
{
    char *path = must_format("%s/", folder);
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        const int number = mkdir(path, 0777) == 0 ? 0 : errno;
        struct stat status;
        if (number && (stat(path, &status) != 0 || !S_ISDIR(status.st_mode))) {
            char *error = must_format("cannot make the folder %s: %s", printable(path).chars,
                                      strerror(number == EEXIST ? ENOTDIR : number));
            free(path);
            return error;
        }
        *slash = '/';
    }
    free(path);
    return NULL;
}

/* The caller frees the stem, which is no path, no hidden file and no option. */
static char *stem_of(const char *name)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";
    char *stem = must_format("%.*s", LONGEST_STEM, *name ? name : "_");
    for (char *at = stem; *at; at++)
        if (!strchr(plain, *at) || (at == stem && (*at == '.' || *at == '-')))
            *at = '_';
    return stem;
}

/* Case is ignored, as some file systems ignore it. */
static bool is_taken(char *const *paths, size_t count, const char *path)
{
    for (size_t i = 0; i < count; i++)
        if (paths[i] && strcasecmp(paths[i], path) == 0)
            return true;
    return false;
}

/* Names that are safe as they stand choose first, so that no other output takes their file. */
static void choose_paths(const eg_onnx *onnx, const char *folder, char **paths, size_t count)
{
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < count; i++) {
            const char *name = eg_onnx_output_at(onnx, i)->name;
            char *stem = stem_of(name), *path = must_format("%s/%s.npy", folder, stem);
            const bool is_its_turn = (strcmp(stem, name) == 0) == (pass == 0);
            for (size_t number = i; is_its_turn && is_taken(paths, count, path); number++) {
                free(path);
                path = must_format("%s/%s-%zu.npy", folder, stem, number);
            }
            if (is_its_turn)
                paths[i] = path;
            else
                free(path);
            free(stem);
        }
    }
}

static char *try_path(const struct run_options *options, const char *path)
{
    const int number = output_try(path);
    const char *cause = number ? strerror(number) : NULL;
    if (!cause && output_is_of_another_kind(path, "\x93NUMPY"))
        cause = "it holds something that is no .npy file; remove it first";
    for (int i = 0; i < options->given.input_count; i++)
        for (const char *sign = options->given.inputs[i]; (sign = strchr(sign, '='));)
            if (is_same_file(path, ++sign))
                cause = "the run reads it";
    return cause ? must_format("cannot write %s: %s", printable(path).chars, cause) : NULL;
}

static char *demand_inputs(const eg_onnx *onnx, const struct arrays *inputs)
{
    struct text text;
    FILE *out = text_begin(&text);
    const eg_onnx_port *port;
    const char *before = "the model also needs";
    for (size_t i = 0; (port = eg_onnx_input_at(onnx, i)); i++) {
        if (!arrays_find(inputs, port->name)) {
            put(out, "%s --input %s=FILE.npy", before, printable(port->name).chars);
            before = "";
        }
    }
    char *error = text_end(&text);
    if (text.length > 0)
        return error;
    free(error);
    return NULL;
}

static char *compute(const struct run_options *options, eg_onnx *onnx, eg_device *device,
                     struct arrays *outputs)
{
    struct data_set set = {0};
    eg_onnx_session *session = NULL;
    const eg_onnx_session_options settings = {sizeof settings, .seed = options->given.seed};
    char *error = read_given_inputs(onnx, &options->given, &set);
    if (!error)
        error = demand_inputs(onnx, &set.inputs);
    if (!error && (eg_onnx_session_new(onnx, &settings, &session) != EG_OK ||
                   run_to_arrays(onnx, session, device, &set.inputs, outputs) != EG_OK))
        error = must_format("%s", last_cause());
    eg_onnx_session_free(session);
    data_set_free(&set);
    return error;
}

/* Every path is tried before any file is written, so that a bad one leaves the old set whole. */
static char *save_and_print(const struct run_options *options, const eg_onnx *onnx,
                            const struct arrays *outputs)
{
    const size_t count = outputs->count;
    char **paths = memset(must_resize(NULL, count, sizeof *paths), 0, count * sizeof *paths);
    char *error = options->folder ? make_folders(options->folder) : NULL;
    if (options->folder)
        choose_paths(onnx, options->folder, paths, count);
    for (size_t i = 0; i < count && paths[i] && !error; i++)
        error = try_path(options, paths[i]);
    for (size_t i = 0; i < count; i++) {
        const struct array *output = &outputs->items[i];
        if (!error && paths[i])
            error = npy_write(paths[i], output);
        if (!error)
            printf("%s: %s, hash %016" PRIx64 "%s%s\n", printable(output->name).chars,
                   array_form_text(output).chars, array_hash(output), paths[i] ? ", in " : "",
                   paths[i] ? printable(paths[i]).chars : "");
        free(paths[i]);
    }
    free(paths);
    return error;
}

static char *run_model(const struct run_options *options)
{
    struct model_files files;
    struct arrays outputs = {0};
    eg_device *device = NULL;
    eg_onnx *onnx = NULL;
    char *error = model_files_find(options->model, &options->given, &files);
    if (!error && (eg_device_open(NULL, &device) != EG_OK ||
                   eg_onnx_load(device, files.model, &onnx) != EG_OK))
        error = must_format("%s", last_cause());
    if (!error)
        error = compute(options, onnx, device, &outputs);
    if (!error)
        error = save_and_print(options, onnx, &outputs);
    arrays_free(&outputs);
    eg_onnx_free(onnx);
    eg_device_close(device);
    model_files_free(&files);
    return error;
}

enum exit_code run_command(int argc, char **argv)
{
    struct run_options options = {0};
    enum exit_code code = read_options(argc, argv, &options);
    char *error = code == EXIT_AGREEMENT ? run_model(&options) : NULL;
    if (error)
        code = give_up("run: %s", error);
    free(error);
    input_options_free(&options.given);
    return code;
}
