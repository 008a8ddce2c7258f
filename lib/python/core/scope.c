/* Scopes, and when their graphs are collected.
 *
 * A collection takes time for each node and tensor that survives, so it waits until as many have
 * been added. A call that leaves memory in the graph earns credit, which counts as nodes. With few
 * survivors, each read is therefore followed by a collection, and a dead tensor's memory is reused
 * at once. */
#include "python/core/lock.h"
#include "python/core/objects.h"

enum { FEWEST_NEW_NODES = 8192, NODE_BYTES = 64, CREDIT_FOR_A_CALL = 256 };

PyTypeObject *scope_type;
static struct scope *devices;

/* Tensors that are held, since other threads run while the library works on their expressions. */
struct roots {
    struct tensor **tensors;
    eg_expr *xs;
    size_t count, tracked;
};

static void list_roots(struct link *list, struct roots *roots, size_t *untracked)
{
    for (struct link *link = list->next; link != list; link = link->next) {
        struct tensor *tensor = tensor_at(link);
        const bool needs_no_history =
            tensor->history == UNTRACKED || tensor->lineage == ACROSS_PLAN;
        const size_t place = needs_no_history ? --*untracked : roots->tracked++;
        roots->tensors[place] = (struct tensor *)Py_NewRef((PyObject *)tensor);
        roots->xs[place] = tensor->expr;
    }
}

/* A tensor of a subclass stays in its list while its weak references' callbacks run. */
static size_t count_living(struct link *list)
{
    size_t count = 0;
    for (struct link *link = list->next, *next; link != list; link = next) {
        next = link->next;
        if (Py_REFCNT((PyObject *)tensor_at(link)) > 0)
            count++;
        else
            unlink_from_list(link);
    }
    return count;
}

/* Lists the tensors that are younger than `end`, with the untracked ones last. */
static bool roots_begin(struct scope *scope, enum age end, struct roots *roots)
{
    *roots = (struct roots){0};
    for (enum age age = NEW; age < end; age++)
        roots->count += count_living(&scope->tensors[age]);
    if (!(roots->xs = PyMem_Malloc(roots->count * (sizeof *roots->xs + sizeof(void *))))) {
        PyErr_NoMemory();
        return false;
    }
    roots->tensors = (struct tensor **)(roots->xs + roots->count);
    size_t untracked = roots->count;
    for (enum age age = NEW; age < end; age++)
        list_roots(&scope->tensors[age], roots, &untracked);
    return true;
}

static bool roots_end(struct roots *roots, eg_status status)
{
    const bool is_done = succeeds(status);
    for (size_t i = 0; i < roots->count; i++)
        Py_DECREF((PyObject *)roots->tensors[i]);
    PyMem_Free(roots->xs);
    return is_done;
}

bool scope_collect(struct scope *scope)
{
    struct roots roots;
    if (!roots_begin(scope, AGES, &roots))
        return false;
    const eg_status status =
        COMPUTE(eg_graph_collect(scope->graph, roots.xs, roots.count, roots.tracked));
    for (size_t i = 0; i < roots.count; i++)
        roots.tensors[i]->expr = roots.xs[i];
    scope->survivors = eg_graph_size(scope->graph);
    scope->cost = scope->survivors + roots.count;
    scope->credit = 0;
    return roots_end(&roots, status);
}

bool scope_collect_if_due(struct scope *scope)
{
    if (scope != scope->home)
        return true;
    const size_t added = eg_graph_size(scope->graph) - scope->survivors;
    const bool is_due =
        added + scope->credit > scope->cost && (scope->credit > added || added > FEWEST_NEW_NODES);
    return !is_due || scope_collect(scope);
}

void scope_note_memory(struct scope *scope, size_t bytes)
{
    scope->credit += bytes / NODE_BYTES;
}

void scope_note_pass(struct scope *scope)
{
    scope->credit += CREDIT_FOR_A_CALL;
}

static void age_roots(struct scope *scope, const struct roots *roots, enum age age)
{
    for (size_t i = 0; i < roots->count; i++) {
        unlink_from_list(&roots->tensors[i]->link);
        link_last(&scope->tensors[age], &roots->tensors[i]->link);
        scope_note_memory(scope, eg_count_of(roots->xs[i]) * sizeof(float));
    }
}

bool scope_keep_tensors(struct scope *scope)
{
    struct roots roots;
    if (scope != scope->home || lock_is_nested())
        return true;
    if (!roots_begin(scope, TO_BE_KEPT, &roots))
        return false;
    age_roots(scope, &roots, TO_BE_KEPT);
    return roots_end(&roots, eg_keep(roots.xs, roots.count));
}

bool materialize_tensors(void)
{
    for (struct scope *scope = devices; scope; scope = scope->next) {
        struct roots roots;
        if (!roots_begin(scope, MATERIALIZED, &roots))
            return false;
        const eg_status status = COMPUTE(eg_graph_materialize(scope->graph, roots.xs, roots.count));
        if (status == EG_OK)
            age_roots(scope, &roots, MATERIALIZED);
        if (!roots_end(&roots, status))
            return false;
    }
    return true;
}

void end_tensors(struct link *list)
{
    while (list->next != list) {
        tensor_at(list->next)->expr = (eg_expr){0};
        unlink_from_list(list->next);
    }
}

void move_tensors(struct link *from, struct link *to)
{
    link_last(from, to);
    unlink_from_list(from);
}

static struct scope *scope_new(PyTypeObject *type)
{
    struct scope *scope = (struct scope *)PyType_GenericAlloc(type, 0);
    for (enum age age = NEW; scope && age < AGES; age++)
        scope->tensors[age] = (struct link){&scope->tensors[age], &scope->tensors[age]};
    return scope;
}

PyObject *scope_adopt(PyTypeObject *class, eg_device *device)
{
    for (struct scope *scope = devices; scope; scope = scope->next) {
        if (strcmp(eg_device_name(scope->device), eg_device_name(device)) == 0) {
            eg_device_close(device);
            return Py_NewRef((PyObject *)scope);
        }
    }
    const eg_binding_options options = {sizeof options, .is_shared = true, is_interrupted, NULL};
    eg_graph *graph;
    struct scope *scope = NULL;
    if (!succeeds(eg_graph_new(device, &graph)) || !succeeds(eg_graph_bind(graph, &options)) ||
        !(scope = scope_new(class))) {
        eg_graph_free(graph);
        eg_device_close(device);
        return NULL;
    }
    scope->device = device;
    scope->graph = graph;
    scope->next = devices;
    devices = scope->home = scope;
    return Py_NewRef((PyObject *)scope);
}

struct scope *scope_of_device(const eg_device *device)
{
    for (struct scope *scope = devices; scope; scope = scope->next)
        if (scope->device == device)
            return scope;
    return (void *)PyErr_Format(PyExc_ValueError, "%s was not opened as a Device",
                                eg_device_name(device));
}

struct scope *temporary_scope(struct scope *home, eg_graph *graph, PyObject *owner)
{
    struct scope *scope = scope_new(scope_type);
    if (!scope)
        return NULL;
    scope->home = home;
    scope->device = home->device;
    scope->graph = graph;
    scope->owner = Py_XNewRef(owner);
    if (!(scope->captured = PyDict_New()))
        Py_CLEAR(scope);
    return scope;
}

/* Only a temporary scope is ever freed, and its tensors have held it until now. */
static void scope_dealloc(PyObject *self)
{
    struct scope *scope = (struct scope *)self;
    Py_XDECREF(scope->owner);
    Py_XDECREF(scope->captured);
    PyObject_Free(self);
    Py_DECREF((PyObject *)scope_type);
}

PyType_Spec scope_spec = {"equigrad._core.Scope", sizeof(struct scope), 0,
                          Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE |
                              Py_TPFLAGS_DISALLOW_INSTANTIATION,
                          (PyType_Slot[]){{Py_tp_dealloc, scope_dealloc}, {0, NULL}}};
