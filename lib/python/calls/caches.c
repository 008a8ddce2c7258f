/* Key/value caches, which are handles of kind K.
 *
 * Python's users give no span, so a cache counts its tokens here. A step starts at that count, and
 * ends when each layer has had its turn. The library's own count falls back if computing a token
 * fails, and comparing the two turns that into an error. */
#include "python/calls/caches.h"

#include "python/core/call.h"

struct cache {
    struct release release;
    eg_kv_cache *kv;
    int64_t layers, length;
    int64_t count, done; /* the tokens of the step under way, and the layers that have them */
    eg_expr start;       /* of a stand-in: the plan's input for the real length, if it has one */
    bool is_done[];
};

static void free_released_cache(struct release *release)
{
    lock_enter();
    eg_kv_cache_free(((struct cache *)release)->kv);
    lock_leave();
    PyMem_Free(release);
}

static void free_cache(void *cache)
{
    release_in_turn(cache);
}

static size_t size_of_cache(int64_t layers)
{
    return sizeof(struct cache) + (size_t)layers * sizeof(bool);
}

/* Takes over `kv`, unless that is a stand-in. */
static PyObject *handle_of_cache(eg_kv_cache *kv, int64_t layers, bool is_stand_in)
{
    struct cache *cache = PyMem_Calloc(1, size_of_cache(layers));
    if (!cache) {
        eg_kv_cache_free(is_stand_in ? NULL : kv);
        return PyErr_NoMemory();
    }
    cache->release.run = free_released_cache;
    cache->kv = kv;
    cache->layers = layers;
    return handle_new(is_stand_in ? 0 : 'K', cache, is_stand_in ? PyMem_Free : free_cache, NULL);
}

static struct cache *cache_in(PyObject *handle)
{
    return ((struct handle *)handle)->pointer;
}

static bool is_outside_recording(void)
{
    return !current_recording() ||
           recording_refuses("copy or cut a cache, or read its length; see positions");
}

static bool has_its_tokens(const struct cache *cache)
{
    const int64_t held = eg_kv_cache_length(cache->kv);
    return held == cache->length ||
           PyErr_Format(PyExc_RuntimeError,
                        "computing the cache's last %lld tokens failed; cut it to %lld",
                        (long long)(cache->length - held), (long long)held);
}

CALL(new_cache, "gnin")
{
    eg_kv_cache *kv;
    return succeeds(eg_kv_cache_new(a[0].scope->device, a[1].n, (eg_type)a[2].i, a[3].n, &kv))
               ? handle_of_cache(kv, a[1].n, false)
               : NULL;
}

CALL(cache_length, "K")
{
    const struct cache *cache = a[0].handle;
    return is_outside_recording() && has_its_tokens(cache) ? PyLong_FromLongLong(cache->length)
                                                           : NULL;
}

static void begin_step(struct cache *cache, int64_t length)
{
    cache->length = length;
    cache->done = 0;
    memset(cache->is_done, 0, (size_t)cache->layers * sizeof(bool));
}

CALL(cache_cut, "Kn")
{
    struct cache *cache = a[0].handle;
    if (!is_outside_recording() || !succeeds(eg_kv_cache_cut(cache->kv, a[1].n)))
        return NULL;
    begin_step(cache, a[1].n);
    Py_RETURN_NONE;
}

CALL(cache_branch, "K")
{
    const struct cache *cache = a[0].handle;
    eg_kv_cache *kv;
    if (!is_outside_recording() || !succeeds(eg_kv_cache_branch(cache->kv, &kv)))
        return NULL;
    PyObject *handle = handle_of_cache(kv, cache->layers, false);
    if (handle) {
        memcpy(cache_in(handle), cache, size_of_cache(cache->layers));
        cache_in(handle)->kv = kv;
    }
    return handle;
}

static struct cache *stand_in_for(struct recording *recording, PyObject *handle)
{
    PyObject *known = PyDict_GetItemWithError(recording->caches, handle);
    if (known || PyErr_Occurred())
        return known ? cache_in(known) : NULL;
    eg_kv_cache *kv = eg_plan_cache(recording->plan, cache_in(handle)->kv);
    PyObject *stand_in = kv ? handle_of_cache(kv, cache_in(handle)->layers, true)
                            : raise_status(EG_INVALID_ARGUMENT);
    const bool is_noted = stand_in && PyDict_SetItem(recording->caches, handle, stand_in) == 0;
    Py_XDECREF(stand_in);
    return is_noted ? cache_in(stand_in) : NULL;
}

/* The cache that a call's ops add to. */
static struct cache *cache_for(const struct call *call, PyObject *handle)
{
    struct cache *cache = handle_pointer(handle, 'K');
    if (!cache || call->scope == call->scope->home)
        return cache;
    return call->scope->recording
               ? stand_in_for(call->scope->recording, handle)
               : (void *)PyErr_Format(PyExc_RuntimeError, "a checked function cannot use a cache");
}

CALL(cache_positions, "gKi")
{
    struct cache *cache = cache_for(call, a[1].object);
    if (!cache)
        return NULL;
    if (a[2].i < 0 || cache->length > INT32_MAX - a[2].i)
        return PyErr_Format(PyExc_ValueError, "positions: the count %d is out of range", a[2].i);
    const int32_t first = (int32_t)cache->length;
    const eg_expr positions = eg_arange_indices(call->scope->graph, first, first + a[2].i, 1);
    if (!call->scope->recording)
        return op_result(call, positions);
    if (!cache->start.graph_)
        cache->start = eg_plan_input_indices(call->scope->recording->plan, EG_SHAPE(1));
    return op_result(call,
                     a[2].i == 1 && first == 0 ? cache->start : eg_add(cache->start, positions));
}

static bool suits_step(const struct cache *cache, int64_t layer, int64_t count)
{
    if (layer < 0 || layer >= cache->layers)
        return PyErr_Format(PyExc_IndexError,
                            "attend_cached: there is no layer %lld in a cache of %lld",
                            (long long)layer, (long long)cache->layers);
    if (cache->is_done[layer])
        return PyErr_Format(
            PyExc_RuntimeError,
            "attend_cached: layer %lld has had this step's tokens, but %lld of the %lld "
            "layers have not; cache.cut(cache.length) drops an unfinished step",
            (long long)layer, (long long)(cache->layers - cache->done), (long long)cache->layers);
    if (cache->done > 0 && count != cache->count)
        return PyErr_Format(PyExc_ValueError,
                            "attend_cached: layer %lld gets %lld tokens, but the others got %lld",
                            (long long)layer, (long long)count, (long long)cache->count);
    return cache->done > 0 || has_its_tokens(cache);
}

static void count_layer(struct cache *cache, int64_t layer, int64_t count)
{
    cache->count = count;
    cache->is_done[layer] = true;
    if (++cache->done == cache->layers)
        begin_step(cache, cache->length + count);
}

/* Takes q, k and v, a tuple of caches, their counts of tokens, the layer, the scale and the window.
 * A plan computes the result even if its function ignores that, or it would drop the tokens. */
CALL(attend_cached, "fffykndn")
{
    const size_t n = a[4].count;
    const int64_t layer = a[5].n;
    if (!PyTuple_CheckExact(a[3].object) || (size_t)Py_SIZE(a[3].object) != n)
        return PyErr_Format(PyExc_ValueError, "attend_cached: each cache needs a count of tokens");
    eg_kv_span *spans = call_allocate(call, n, sizeof *spans);
    struct cache **caches = spans ? call_allocate(call, n, sizeof(struct cache *)) : NULL;
    if (!caches)
        return NULL;
    for (size_t i = 0; i < n; i++) {
        caches[i] = cache_for(call, PyTuple_GetItem(a[3].object, (Py_ssize_t)i));
        if (!caches[i] || !suits_step(caches[i], layer, a[4].ns[i]))
            return NULL;
        spans[i] = (eg_kv_span){caches[i]->kv, caches[i]->length, a[4].ns[i]};
    }
    const eg_attend_options options = {sizeof options, (float)a[6].d, .window = a[7].n};
    const eg_expr y = eg_attend_cached(a[0].x, a[1].x, a[2].x, spans, n, layer, &options);
    if (!succeeds(eg_expr_status(y)))
        return NULL;
    for (size_t i = 0; i < n; i++)
        count_layer(caches[i], layer, spans[i].count);
    struct recording *recording = call->scope->recording;
    return !recording || add_port(&recording->outputs, (struct port){.x = y}) ? op_result(call, y)
                                                                              : NULL;
}

bool caches_end_recording(const struct recording *recording)
{
    PyObject *stand_in;
    for (Py_ssize_t i = 0; PyDict_Next(recording->caches, &i, NULL, &stand_in);)
        if (cache_in(stand_in)->done > 0)
            return recording_refuses("add tokens to only some of a cache's layers");
    return true;
}

bool caches_begin_run(const struct recording *recording, eg_graph *graph)
{
    if (PyDict_Size(recording->caches) > 0 &&
        !succeeds(COMPUTE(eg_graph_materialize(graph, NULL, 0))))
        return false;
    PyObject *real, *stand_in;
    for (Py_ssize_t i = 0; PyDict_Next(recording->caches, &i, &real, &stand_in);) {
        const struct cache *cache = cache_in(real);
        const eg_expr input = cache_in(stand_in)->start;
        const int32_t start = (int32_t)cache->length;
        if (cache->done > 0)
            return PyErr_Format(PyExc_RuntimeError, "the cache has an unfinished step, which "
                                                    "cache.cut(cache.length) drops");
        if (!has_its_tokens(cache) ||
            (input.graph_ && !succeeds(eg_plan_set_indices(recording->plan, input, &start, 1))))
            return false;
    }
    return true;
}

void caches_end_run(const struct recording *recording)
{
    PyObject *real;
    for (Py_ssize_t i = 0; PyDict_Next(recording->caches, &i, &real, NULL);)
        cache_in(real)->length = eg_kv_cache_length(cache_in(real)->kv);
}
