/* Finding, reading and drawing a model's inputs, and running it on them. */
#include "data_set.h"

#include "base/integer.h"
#include "harness/random.h"
#include "npy.h"

#include <dirent.h>
#include <sys/stat.h>

/* The sizes of dynamic axes that no option sets. Images must survive five halvings. */
enum { BATCH_SIZE = 2, OTHER_SIZE = 32 };
enum { MOST_DRAWN = 1 << 30 };

typedef const eg_onnx_port *port_getter(const eg_onnx *onnx, size_t number);

const char *last_cause(void)
{
    const char *text = eg_last_error();
    const char *end = text + strspn(text, "abcdefghijklmnopqrstuvwxyz_");
    return starts_with(end, ": ") ? end + 2 : text;
}

struct numbered_files {
    char **paths;
    size_t *numbers, count;
};

/* Lists the folder's entries that are named PREFIX, a number and SUFFIX, by their numbers. */
static char *list_numbered(const char *folder, const char *prefix, const char *suffix,
                           struct numbered_files *files)
{
    *files = (struct numbered_files){0};
    struct dirent **entries;
    const int count = scandir(folder, &entries, NULL, versionsort);
    if (count < 0)
        return must_format("%s: %s", printable(folder).chars, strerror(errno));
    files->paths = must_resize(NULL, (size_t)count, sizeof *files->paths);
    files->numbers = must_resize(NULL, (size_t)count, sizeof *files->numbers);
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        const char *digits = starts_with(name, prefix) ? name + strlen(prefix) : "";
        const size_t length = strspn(digits, "0123456789");
        if (length > 0 && strcmp(digits + length, suffix) == 0) {
            files->paths[files->count] = must_format("%s%s%s", folder, slash, name);
            files->numbers[files->count++] = strtoull(digits, NULL, 10);
        }
        free(entries[i]);
    }
    free(entries);
    return NULL;
}

static void free_paths(char **paths, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(paths[i]);
    free(paths);
}

char *model_files_find(const char *path, const struct input_options *options,
                       struct model_files *files)
{
    struct stat status;
    const bool is_folder = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    const char *tail = !is_folder                      ? ""
                       : path[strlen(path) - 1] == '/' ? "model.onnx"
                                                       : "/model.onnx";
    *files = (struct model_files){.model = must_format("%s%s", path, tail)};
    if (!is_folder || options->input_count > 0)
        return NULL;
    struct numbered_files sets;
    char *error = list_numbered(path, "test_data_set_", "", &sets);
    files->data_sets = sets.paths;
    files->data_set_count = sets.count;
    free(sets.numbers);
    return error;
}

void model_files_free(struct model_files *files)
{
    free(files->model);
    free_paths(files->data_sets, files->data_set_count);
}

static const eg_onnx_port *port_named(const eg_onnx *onnx, port_getter *port_at, const char *name)
{
    const eg_onnx_port *port;
    for (size_t i = 0; (port = port_at(onnx, i)) && strcmp(port->name, name) != 0; i++)
        continue;
    return port;
}

static char *read_tensor_files(const struct numbered_files *files, struct arrays *arrays)
{
    eg_device *host = NULL;
    eg_status status = eg_device_open("cpu", &host);
    for (size_t i = 0; i < files->count && status == EG_OK; i++) {
        eg_tensor *tensor = NULL;
        char *name = NULL;
        status = eg_onnx_read_tensor(host, files->paths[i], &tensor, &name);
        if (status == EG_OK) {
            struct array array;
            status = array_of_tensor(tensor, name ? name : "", EG_NO_TYPE, &array);
            arrays_add(arrays, array);
        }
        eg_tensor_free(tensor);
        free(name);
    }
    char *error = status == EG_OK ? NULL : must_format("%s", last_cause());
    eg_device_close(host);
    return error;
}

/* An input that is no port keeps its name, since it may replace an initializer. */
static char *name_after_port(const eg_onnx *onnx, port_getter *port_at, struct arrays *arrays,
                             size_t index, size_t number, const char *path)
{
    struct array *array = &arrays->items[index];
    const bool is_repeated = arrays_find(arrays, array->name) != array;
    if (port_named(onnx, port_at, array->name) && !is_repeated)
        return NULL;
    const eg_onnx_port *port = port_at(onnx, number);
    if (port && !arrays_find(arrays, port->name)) {
        free(array->name);
        array->name = must_format("%s", port->name);
        return NULL;
    }
    /* A model may list one value as two outputs. */
    if (port && strcmp(port->name, array->name) == 0 && port_at == eg_onnx_output_at)
        return NULL;
    if (port_at == eg_onnx_input_at && *array->name && !is_repeated)
        return NULL;
    return must_format("%s: the model has no %s for it, by its name \"%s\" or by its number",
                       printable(path).chars, port_at == eg_onnx_input_at ? "input" : "output",
                       printable(array->name).chars);
}

static char *read_test_files(const eg_onnx *onnx, port_getter *port_at, const char *folder,
                             const char *prefix, struct arrays *arrays)
{
    struct numbered_files files;
    char *error = list_numbered(folder, prefix, ".pb", &files);
    if (!error)
        error = read_tensor_files(&files, arrays);
    for (size_t i = 0; i < files.count && !error; i++)
        error = name_after_port(onnx, port_at, arrays, i, files.numbers[i], files.paths[i]);
    free_paths(files.paths, files.count);
    free(files.numbers);
    return error;
}

char *read_test_inputs(const eg_onnx *onnx, const char *folder, struct data_set *set)
{
    return read_test_files(onnx, eg_onnx_input_at, folder, "input_", &set->inputs);
}

char *read_test_outputs(const eg_onnx *onnx, const char *folder, struct data_set *set)
{
    return read_test_files(onnx, eg_onnx_output_at, folder, "output_", &set->expected);
}

/* A name and a path may both hold an equals sign, so the longest port's name that fits decides. */
static size_t length_of_name(const eg_onnx *onnx, const char *assignment)
{
    size_t longest = strcspn(assignment, "=");
    const eg_onnx_port *port;
    for (size_t i = 0; (port = eg_onnx_input_at(onnx, i)); i++) {
        const size_t length = strlen(port->name);
        if (length > longest && starts_with(assignment, port->name) && assignment[length] == '=')
            longest = length;
    }
    return longest;
}

char *read_given_inputs(const eg_onnx *onnx, const struct input_options *options,
                        struct data_set *set)
{
    char *error = NULL;
    for (int i = 0; i < options->input_count && !error; i++) {
        const char *assignment = options->inputs[i];
        const size_t length = length_of_name(onnx, assignment);
        char *name = must_format("%.*s", (int)length, assignment);
        const eg_onnx_port *port = port_named(onnx, eg_onnx_input_at, name);
        struct array array = {0};
        error =
            arrays_find(&set->inputs, name)
                ? must_format("the input \"%s\" is given twice", printable(name).chars)
                : npy_read(assignment + length + 1, name, port ? port->type : EG_NO_TYPE, &array);
        if (!error)
            arrays_add(&set->inputs, array);
        free(name);
    }
    return error;
}

/* Finds the first input with an axis of this name; among `given`, if that is not NULL. */
static const eg_onnx_port *find_axis(const eg_onnx *onnx, const char *name,
                                     const struct arrays *given, int *axis)
{
    const eg_onnx_port *port;
    for (size_t i = 0; *name && (port = eg_onnx_input_at(onnx, i)); i++) {
        const struct array *array = given ? arrays_find(given, port->name) : NULL;
        if (given && (!array || array->shape.rank != port->rank))
            continue;
        for (*axis = 0; *axis < port->rank; ++*axis)
            if (strcmp(port->size_names[*axis], name) == 0)
                return port;
    }
    return NULL;
}

static int64_t choose_size(const eg_onnx *onnx, const struct input_options *options,
                           const struct arrays *inputs, const eg_onnx_port *port, int axis)
{
    const char *name = port->size_names[axis];
    if (port->sizes[axis] >= 0)
        return port->sizes[axis];
    for (int i = options->dim_count; i-- > 0;) {
        const char *dim = options->dims[i], *sign = strrchr(dim, '=');
        if (dim + strlen(name) == sign && starts_with(dim, name))
            return strtoll(sign + 1, NULL, 10);
    }
    int known_axis;
    const eg_onnx_port *known = find_axis(onnx, name, inputs, &known_axis);
    if (known)
        return arrays_find(inputs, known->name)->shape.sizes[known_axis];
    return axis == 0 ? BATCH_SIZE : OTHER_SIZE;
}

/* FROZEN, since digests depend on the draws. Integers are 0 or 1, which are valid as tokens and as
 * their types. A mask hides nothing, and a lone integer, which may be a length, is 1. */
static void draw(struct array *array, eg_type declared, uint64_t seed)
{
    struct random random = random_stream(seed, array->name, 0);
    const size_t size = element_size(array->type);
    const bool is_all_ones = array->count == 1 || strcasestr(array->name, "mask");
    for (size_t i = 0; i < array->count; i++) {
        if (array->type != EG_FLOAT32)
            memcpy((char *)array->data + i * size,
                   &(uint64_t){is_all_ones ? 1 : random_below(&random, 2)}, size);
        else if (declared == EG_FLOAT32)
            ((float *)array->data)[i] = random_between(&random, -1, 1);
        else /* exact in float16 and in bfloat16 */
            ((float *)array->data)[i] = (float)random_below(&random, 257) / 128 - 1;
    }
}

static char *draw_input(const eg_onnx *onnx, const struct input_options *options,
                        const eg_onnx_port *port, struct data_set *set)
{
    if (port->type == EG_NO_TYPE || port->rank < 0 || port->rank > EG_MAX_RANK)
        return must_format("the input \"%s\" has no declared type or rank, so give it with --input",
                           printable(port->name).chars);
    int64_t sizes[EG_MAX_RANK];
    double count = 1;
    for (int axis = 0; axis < port->rank; axis++) {
        sizes[axis] = choose_size(onnx, options, &set->inputs, port, axis);
        count *= sizes[axis] ? (double)sizes[axis] : 1;
    }
    if (count > MOST_DRAWN)
        return must_format("the input \"%s\" has over 2^30 elements, which is too many to draw",
                           printable(port->name).chars);
    struct array array =
        array_new(port->name, eg_type_is_integer(port->type) ? port->type : EG_FLOAT32,
                  eg_shape_from(port->rank, sizes));
    draw(&array, port->type, options->seed);
    arrays_add(&set->inputs, array);
    set->is_seeded = true;
    return NULL;
}

char *draw_inputs(const eg_onnx *onnx, const struct input_options *options, struct data_set *set)
{
    char *error = NULL;
    const eg_onnx_port *port;
    for (size_t i = 0; !error && (port = eg_onnx_input_at(onnx, i)); i++)
        if (!arrays_find(&set->inputs, port->name))
            error = draw_input(onnx, options, port, set);
    for (int i = 0, axis; i < options->dim_count; i++) {
        const char *dim = options->dims[i];
        char *name = must_format("%.*s", (int)(strrchr(dim, '=') - dim), dim);
        options->are_dims_used[i] |= find_axis(onnx, name, NULL, &axis) != NULL;
        free(name);
    }
    return error;
}

char *find_inputs(const eg_onnx *onnx, const char *folder, const struct input_options *options,
                  struct data_set *set)
{
    if (folder)
        return read_test_inputs(onnx, folder, set);
    char *error = read_given_inputs(onnx, options, set);
    return error ? error : draw_inputs(onnx, options, set);
}

void data_set_free(struct data_set *set)
{
    arrays_free(&set->inputs);
    arrays_free(&set->expected);
}

eg_status run_to_tensors(const eg_onnx *onnx, eg_onnx_session *session, eg_device *device,
                         const struct arrays *inputs, eg_onnx_tensor *results)
{
    const size_t count = eg_onnx_summarize(onnx)->outputs;
    for (size_t i = 0; i < count; i++)
        results[i] = (eg_onnx_tensor){eg_onnx_output_at(onnx, i)->name, NULL};
    eg_onnx_tensor *given = must_resize(NULL, inputs->count, sizeof *given);
    eg_status status = EG_OK;
    for (size_t i = 0; i < inputs->count; i++) {
        given[i] = (eg_onnx_tensor){inputs->items[i].name, NULL};
        if (status == EG_OK)
            status = array_wrap(&inputs->items[i], device, &given[i].tensor);
    }
    if (status == EG_OK)
        status = eg_onnx_run(session, given, inputs->count, results, count);
    for (size_t i = 0; i < inputs->count; i++)
        eg_tensor_free(given[i].tensor);
    free(given);
    return status;
}

eg_status run_to_arrays(const eg_onnx *onnx, eg_onnx_session *session, eg_device *device,
                        const struct arrays *inputs, struct arrays *outputs)
{
    *outputs = (struct arrays){0};
    const size_t count = eg_onnx_summarize(onnx)->outputs;
    eg_onnx_tensor *results = must_resize(NULL, count, sizeof *results);
    eg_status status = run_to_tensors(onnx, session, device, inputs, results);
    for (size_t i = 0; i < count; i++) {
        if (status == EG_OK) {
            struct array array;
            status = array_of_tensor(results[i].tensor, results[i].name,
                                     eg_onnx_output_at(onnx, i)->type, &array);
            arrays_add(outputs, array);
        }
        eg_tensor_free(results[i].tensor);
    }
    free(results);
    return status;
}
