/* Models: creating and nesting them, and naming and finding their parameters. */
#include "nn/model.h"

#include "nn/init.h"

#include <search.h>
#include <stdalign.h>
#include <stdlib.h>

struct allocation {
    struct allocation *next;
    alignas(max_align_t) char bytes[];
};

struct model_root {
    eg_device *device;
    uint64_t seed, skipped_positions;
    atomic_size_t users;
    eg_model *top;
    ARRAY(eg_model *) models;
    void *shared; /* a tsearch tree of the parts whose parameters were made elsewhere */
    struct allocation *allocations;
    eg_status status;
    struct message cause;
};

/* A parameter or a nested model, in the tree of its parent. With "a" and "a.b", part "a" is both.
 */
struct part {
    const char *name;
    size_t length, repeats;
    eg_parameter *parameter;
    eg_model *model;
};

enum { SUFFIX_ROOM = 24 };

eg_device *eg_model_device(const eg_model *model)
{
    return model ? model->root->device : NULL;
}

eg_model *model_retain(eg_model *model)
{
    atomic_fetch_add(&model->root->users, 1);
    return model;
}

void *model_fail(eg_model *model, eg_status status)
{
    if (model->root->status == EG_OK) {
        model->root->status = status;
        model->root->cause = *last_error();
    }
    return NULL;
}

static void *allocate_in(struct model_root *root, size_t bytes)
{
    struct allocation *allocation = allocate_zeroed(1, sizeof *allocation + bytes);
    if (!allocation)
        return NULL;
    allocation->next = root->allocations;
    root->allocations = allocation;
    return allocation->bytes;
}

void *model_allocate(eg_model *model, size_t bytes)
{
    void *memory = allocate_in(model->root, bytes);
    return memory ? memory : model_fail(model, EG_OUT_OF_MEMORY);
}

/* `name` is the full name, from the top model down. */
static eg_model *new_model(struct model_root *root, eg_model *parent, const char *name)
{
    const size_t size = strlen(name) + 2;
    eg_model *model = allocate_in(root, sizeof *model + size);
    if (!model || ARRAY_APPEND(&root->models, model) != EG_OK)
        return NULL;
    model->parent = parent;
    model->root = root;
    (void)snprintf(model->prefix, size, "%s%s", name, parent ? "." : "");
    return model;
}

/* For tdestroy: parts are freed with the root's allocations. */
static void keep_part(void *part)
{
    (void)part;
}

static void free_root(struct model_root *root)
{
    for (size_t i = 0; root->top && i < root->top->parameters.count; i++)
        parameter_release(root->top->parameters.items[i]);
    for (size_t i = 0; i < root->models.count; i++) {
        free(root->models.items[i]->ties.items);
        tdestroy(root->models.items[i]->names, keep_part);
        free(root->models.items[i]->parameters.items);
    }
    tdestroy(root->shared, keep_part);
    for (struct allocation *next; root->allocations; root->allocations = next) {
        next = root->allocations->next;
        free(root->allocations);
    }
    eg_device_trim(root->device);
    eg_device_close(root->device);
    free(root->models.items);
    free(root);
}

eg_status eg_model_new(eg_device *device, uint64_t seed, eg_model **model)
{
    if (model)
        *model = NULL;
    if (!device || !model)
        return FAIL(EG_INVALID_ARGUMENT, "model_new: %s is NULL", device ? "model" : "device");
    struct model_root *root = allocate_zeroed(1, sizeof *root);
    if (!root)
        return FAIL_IN(EG_OUT_OF_MEMORY, "model_new");
    root->device = device_retain(device);
    root->seed = seed;
    atomic_init(&root->users, 1);
    if ((*model = root->top = new_model(root, NULL, "")))
        return EG_OK;
    free_root(root);
    return FAIL_IN(EG_OUT_OF_MEMORY, "model_new");
}

void model_release(eg_model *model)
{
    if (atomic_fetch_sub(&model->root->users, 1) == 1)
        free_root(model->root);
}

void eg_model_free(eg_model *model)
{
    if (model && !model->parent)
        model_release(model);
}

eg_status eg_model_status(const eg_model *model)
{
    if (!model)
        return FAIL(EG_INVALID_ARGUMENT, "model_status: model is NULL");
    if (model->root->status != EG_OK)
        *last_error() = model->root->cause;
    return model->root->status;
}

static int compare_parts(const void *a, const void *b)
{
    const struct part *first = a, *second = b;
    if (first->length != second->length)
        return first->length < second->length ? -1 : 1;
    return memcmp(first->name, second->name, first->length);
}

static struct part *find_part(const eg_model *model, const char *name, size_t length)
{
    void *found = tfind(&(struct part){name, .length = length}, &model->names, compare_parts);
    return found ? *(struct part **)found : NULL;
}

/* Allocates a part with a unique name, without entering it in the tree. The part's full name is
 * stored after the struct, and its own name is the tail of that. */
static eg_status new_part(eg_model *model, const char *name, size_t length, struct part **made)
{
    const size_t start = strlen(model->prefix), end = start + length;
    struct part *part = *made = allocate_in(model->root, sizeof *part + end + SUFFIX_ROOM);
    if (!part)
        return EG_OUT_OF_MEMORY;
    char *full = (char *)(part + 1);
    (void)snprintf(full, end + 1, "%s%.*s", model->prefix, (int)length, name);
    part->name = full + start;
    struct part *first = find_part(model, name, length);
    for (bool is_taken = first || length == 0; is_taken;) {
        (void)snprintf(full + end, SUFFIX_ROOM, "_%zu",
                       first ? ++first->repeats : model->unnamed_parts++);
        is_taken = find_part(model, part->name, strlen(part->name));
    }
    part->length = strlen(part->name);
    return EG_OK;
}

static const char *full_name(const struct part *part)
{
    return (const char *)(part + 1);
}

static eg_status enter_part(eg_model *model, struct part *part)
{
    return tsearch(part, &model->names, compare_parts)
               ? EG_OK
               : FAIL(EG_OUT_OF_MEMORY, "out of host memory");
}

static eg_status find_or_enter(eg_model *model, const char *name, size_t length, struct part **part)
{
    if ((*part = find_part(model, name, length)))
        return EG_OK;
    TRY(new_part(model, name, length, part));
    return enter_part(model, *part);
}

/* Checks a name, and moves down to the model that holds its last piece, making those on the way. */
static eg_status descend(eg_model **model, const char **name)
{
    TRY(model_check_name(*model, *name));
    for (const char *dot; (dot = strchr(*name, '.')); *name = dot + 1) {
        struct part *part;
        TRY(find_or_enter(*model, *name, (size_t)(dot - *name), &part));
        if (!part->model && !(part->model = new_model((*model)->root, *model, full_name(part))))
            return EG_OUT_OF_MEMORY;
        *model = part->model;
    }
    return EG_OK;
}

/* A new part, for the tree of the model that this leaves in `*model`. */
static eg_status name_part(eg_model **model, const char *name, struct part **named)
{
    name = name ? name : "";
    TRY(descend(model, &name));
    return new_part(*model, name, strlen(name), named);
}

eg_model *eg_model_nest(eg_model *model, const char *name)
{
    if (!model)
        return NULL;
    struct part *part;
    eg_status status = name_part(&model, name, &part);
    if (status == EG_OK)
        status = (part->model = new_model(model->root, model, full_name(part)))
                     ? enter_part(model, part)
                     : EG_OUT_OF_MEMORY;
    return status == EG_OK ? part->model : model_fail(model, FAIL_IN(status, "model_nest"));
}

static eg_status make_room_for_parameter(eg_model *model)
{
    do
        TRY(ARRAY_MAKE_ROOM(&model->parameters));
    while ((model = model->parent));
    return EG_OK;
}

static void list_parameter(eg_model *model, eg_parameter *parameter)
{
    for (; model; model = model->parent)
        model->parameters.items[model->parameters.count++] = parameter;
}

static eg_status make_parameter(eg_model *model, struct part *part, eg_shape shape, bool is_table,
                                eg_init init)
{
    TRY(shape_check_given(&shape));
    if (shape.batch != 1)
        return FAIL(EG_INVALID_ARGUMENT, "shape %s has a batch", SHAPE_TEXT(&shape));
    TRY(make_room_for_parameter(model));
    const struct model_root *root = model->root;
    TRY(parameter_new_unset(root->device, full_name(part), &shape, &part->parameter));
    part->parameter->is_table = is_table;

    /* These streams lie far from those that a user would pick with the same seed. */
    const uint64_t stream =
        (UINT64_C(1) << 63) + root->top->parameters.count + root->skipped_positions;
    const eg_status status =
        initialise(part->parameter, &(struct initialiser){init, {root->seed, .stream = stream}});
    return status == EG_OK ? enter_part(model, part) : status;
}

static eg_status share_tensor(eg_model *model, struct part *part, eg_tensor *tensor)
{
    if (tensor && eg_tensor_device(tensor) != model->root->device)
        return FAIL(EG_INVALID_ARGUMENT, "the tensor is on another device than the model");
    TRY(make_room_for_parameter(model));
    TRY(eg_parameter_of_tensor(tensor, full_name(part), &part->parameter));
    return enter_part(model, part);
}

/* Lists the part's parameter, or after a failure frees it. */
static eg_parameter *finish_adding(const char *call, eg_model *model, struct part *part,
                                   eg_status status)
{
    if (status != EG_OK) {
        eg_parameter_free(part->parameter);
        return model_fail(model, FAIL_IN(status, "%s: \"%.200s\"", call, full_name(part)));
    }
    part->parameter->has_owner = true;
    list_parameter(model, part->parameter);
    return part->parameter;
}

static eg_parameter *add(const char *call, eg_model *model, const char *name, eg_shape shape,
                         bool is_table, eg_init init)
{
    struct part *part;
    const eg_status status = name_part(&model, name, &part);
    if (status != EG_OK)
        return model_fail(model, FAIL_IN(status, "%s", call));
    return finish_adding(call, model, part, make_parameter(model, part, shape, is_table, init));
}

eg_parameter *eg_model_add_tensor(eg_model *model, const char *name, eg_tensor *tensor)
{
    static const char call[] = "model_add_tensor";
    if (!model)
        return NULL;
    struct part *part;
    const eg_status status = name_part(&model, name, &part);
    if (status != EG_OK)
        return model_fail(model, FAIL_IN(status, "%s", call));
    return finish_adding(call, model, part, share_tensor(model, part, tensor));
}

eg_parameter *eg_model_add(eg_model *model, const char *name, eg_shape shape, eg_init init)
{
    return model ? add("model_add", model, name, shape, false, init) : NULL;
}

eg_parameter *eg_model_add_table(eg_model *model, const char *name, int64_t entries, eg_shape entry,
                                 eg_init init)
{
    if (!model)
        return NULL;
    eg_status status = shape_check_given(&entry);
    if (status == EG_OK && entry.rank == EG_MAX_RANK)
        status = FAIL(EG_INVALID_ARGUMENT, "an entry may have at most %d axes", EG_MAX_RANK - 1);
    if (status == EG_OK && entries > INT32_MAX)
        status = FAIL(EG_INVALID_ARGUMENT, "a table may have at most %d entries", INT32_MAX);
    if (status != EG_OK)
        return model_fail(model, FAIL_IN(status, "model_add_table"));
    return add("model_add_table", model, name, shape_inserted(&entry, 1, entries), true, init);
}

eg_status model_adopt(eg_model *model, eg_parameter *parameter)
{
    const char *name = parameter->name;
    struct part *part;
    TRY(descend(&model, &name));
    TRY(make_room_for_parameter(model));
    TRY(find_or_enter(model, name, strlen(name), &part));
    parameter->has_owner = true;
    list_parameter(model, part->parameter = parameter);
    return EG_OK;
}

eg_status model_tie(eg_model *model, const char *name, eg_parameter *parameter)
{
    eg_model *holder = model;
    struct part *part;
    TRY(descend(&holder, &name));
    TRY(find_or_enter(holder, name, strlen(name), &part));
    TRY(ARRAY_APPEND(&model->ties, (struct tie){full_name(part), parameter}));
    part->parameter = parameter;
    return EG_OK;
}

static int compare_parameters(const void *a, const void *b)
{
    const uintptr_t first = (uintptr_t)((const struct part *)a)->parameter,
                    second = (uintptr_t)((const struct part *)b)->parameter;
    return (first > second) - (first < second);
}

static const struct part *find_shared(const struct model_root *root, const eg_parameter *parameter)
{
    const struct part key = {.parameter = (eg_parameter *)parameter};
    void *found = tfind(&key, &root->shared, compare_parameters);
    return found ? *(struct part **)found : NULL;
}

const char *full_name_in(const eg_model *model, const eg_parameter *parameter)
{
    const struct part *part = find_shared(model->root, parameter);
    return part ? full_name(part) : parameter->name;
}

static eg_status share(eg_model *model, const char *name, eg_parameter *parameter)
{
    struct model_root *root = model->root;
    if (!name || !*name)
        return FAIL(EG_INVALID_ARGUMENT, "a shared parameter needs a name");
    struct part *part;
    TRY(descend(&model, &name));
    TRY(make_room_for_parameter(model));
    TRY(find_or_enter(model, name, strlen(name), &part));
    if (part->parameter)
        return FAIL(EG_INVALID_ARGUMENT, "\"%.200s\" names a parameter already", full_name(part));
    if (eg_model_find(root->top, full_name_in(model, parameter)) == parameter) {
        TRY(ARRAY_APPEND(&root->top->ties, (struct tie){full_name(part), parameter}));
        part->parameter = parameter;
        return EG_OK;
    }
    part->parameter = parameter;
    if (!tsearch(part, &root->shared, compare_parameters)) {
        part->parameter = NULL;
        return FAIL(EG_OUT_OF_MEMORY, "out of host memory");
    }
    list_parameter(model, parameter_retain(parameter));
    return EG_OK;
}

eg_parameter *eg_model_share(eg_model *model, const char *name, eg_parameter *parameter)
{
    static const char call[] = "model_share";
    if (!model)
        return NULL;
    eg_status status = parameter_check(parameter, model->root->device, call, "the model");
    if (status != EG_OK)
        return model_fail(model, status);
    status = share(model, name, parameter);
    return status == EG_OK ? parameter : model_fail(model, FAIL_IN(status, "%s", call));
}

void eg_model_set_position(eg_model *model, uint64_t position)
{
    if (model)
        model->root->skipped_positions = position - model->root->top->parameters.count;
}

size_t eg_model_parameter_count(const eg_model *model)
{
    return model ? model->parameters.count : 0;
}

eg_parameter *eg_model_parameter(const eg_model *model, size_t number)
{
    return number < eg_model_parameter_count(model) ? model->parameters.items[number] : NULL;
}

static struct part find_dotted(const eg_model *model, const char *name)
{
    while (model && name) {
        const size_t length = strcspn(name, ".");
        const struct part *part = find_part(model, name, length);
        if (part && !name[length])
            return *part;
        model = part ? part->model : NULL;
        name += length + 1;
    }
    return (struct part){0};
}

eg_parameter *eg_model_find(const eg_model *model, const char *name)
{
    return find_dotted(model, name).parameter;
}

eg_model *eg_model_find_nested(const eg_model *model, const char *name)
{
    return find_dotted(model, name).model;
}

size_t eg_model_element_count(const eg_model *model)
{
    size_t count = 0;
    for (size_t i = 0; i < eg_model_parameter_count(model); i++)
        count += (size_t)shape_count(&model->parameters.items[i]->shape);
    return count;
}

void eg_model_freeze(eg_model *model, bool frozen)
{
    for (size_t i = 0; i < eg_model_parameter_count(model); i++)
        eg_parameter_freeze(model->parameters.items[i], frozen);
}
