/* Saving a model as a folder that the commands can read. */
#include "folder.h"

#include "json.h"
#include "support/program.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define WEIGHTS_FILE "model.safetensors"
#define COMMAND_NOTE "equigrad.note.llama_command"

static const char *new_folder;

static void remove_folder_if_empty(void)
{
    (void)rmdir(new_folder);
}

static bool is_empty(const char *path)
{
    DIR *folder = opendir(path);
    if (!folder)
        fail("cannot save in %s: %s", path, strerror(errno));
    int entries = 0;
    while (entries <= 2 && readdir(folder))
        entries++;
    (void)closedir(folder);
    return entries <= 2; /* . and .. */
}

static bool is_own_work(const struct destination *destination)
{
    eg_file *file;
    if (eg_file_open(path_in(destination->folder, WEIGHTS_FILE).chars, &file) != EG_OK)
        return false;
    const char *command = eg_file_find_note(file, COMMAND_NOTE);
    const bool is_own = command && strcmp(command, destination->command) == 0;
    eg_file_close(file);
    return is_own;
}

void claim_folder(const struct destination *destination)
{
    const char *folder = destination->folder;
    if (mkdir(folder, 0777) == 0) {
        new_folder = folder;
        (void)atexit(remove_folder_if_empty);
    } else if (errno != EEXIST || access(folder, W_OK) != 0) {
        fail("cannot save in %s: %s", folder, strerror(errno));
    } else if (is_same_file(folder, destination->source)) {
        fail("cannot save in %s, since the model is read from there", folder);
    } else if (!is_empty(folder) && !is_own_work(destination)) {
        fail("cannot save in %s, which holds files that `llama %s` did not write", folder,
             destination->command);
    }
}

static void remove_file(const char *path)
{
    if (unlink(path) != 0 && errno != ENOENT)
        fail("cannot remove %s: %s", path, strerror(errno));
}

static void write_file(const char *path, const char *bytes, size_t size)
{
    struct output output;
    open_output(&output, path);
    write_output(&output, bytes, size);
    finish_output(&output);
}

static void copy_file(const struct destination *destination, const char *name)
{
    const struct path from = path_in(destination->source, name);
    const struct path to = path_in(destination->folder, name);
    if (!exists(from.chars)) {
        remove_file(to.chars);
        return;
    }
    size_t size;
    char *bytes = read_file(from.chars, &size);
    write_file(to.chars, bytes, size);
    free(bytes);
}

/* transformers rounds the weights to the type that the config names. */
static void declare_float32(const char *path)
{
    json_t *config = read_json(path).value;
    (void)json_object_del(config, "dtype");
    char *text = json_object_set_new(config, "torch_dtype", json_string("float32")) == 0
                     ? json_dumps(config, JSON_INDENT(2))
                     : NULL;
    if (!text)
        fail("out of memory");
    write_file(path, text, strlen(text));
    free(text);
    json_decref(config);
}

void save_folder(const struct destination *destination, const struct llama *llama)
{
    static const char *const copied[] = {
        "config.json",           "generation_config.json",  "tokenizer.json",
        "tokenizer_config.json", "special_tokens_map.json", "chat_template.jinja"};
    const char *folder = destination->folder;
    const eg_file_note notes[] = {{"format", "pt"}, {COMMAND_NOTE, destination->command}};
    must(eg_model_save_with_notes(llama->weights, path_in(folder, WEIGHTS_FILE).chars, notes, 2));
    if (llama->adapters)
        must(eg_model_save(llama->adapters, path_in(folder, ADAPTERS_FILE).chars));
    else
        remove_file(path_in(folder, ADAPTERS_FILE).chars);
    for (size_t i = 0; i < sizeof copied / sizeof *copied; i++)
        copy_file(destination, copied[i]);
    if (eg_parameter_type(llama->embedding) == EG_FLOAT32 && llama->config.type != EG_FLOAT32)
        declare_float32(path_in(folder, "config.json").chars);
}
