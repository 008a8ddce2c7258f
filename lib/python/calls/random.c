/* Generators, which are handles of kind R to arrays of eg_random, and the ops that draw from them.
 */
#include "python/core/call.h"
#include "python/core/recording.h"

CALL(new_generators, "n")
{
    eg_random *randoms = a[0].n > 0 ? PyMem_Calloc((size_t)a[0].n, sizeof *randoms) : NULL;
    if (!randoms)
        return PyErr_Format(PyExc_ValueError, "%lld generators cannot be made", (long long)a[0].n);
    PyObject *handle = handle_new('R', randoms, PyMem_Free, NULL);
    if (handle)
        ((struct handle *)handle)->count = (size_t)a[0].n;
    return handle;
}

static eg_random *generator_at(const struct argument *a)
{
    if (current_recording() && !recording_refuses("seed a generator, or read its state"))
        return NULL;
    if ((uint64_t)a[1].n >= a[0].count)
        return (void *)PyErr_Format(PyExc_IndexError, "there is no generator %R", a[1].object);
    return (eg_random *)a[0].handle + a[1].n;
}

CALL(generator_state, "Rn")
{
    const eg_random *random = generator_at(a);
    return random ? Py_BuildValue("KKK", random->seed, random->stream, random->counter) : NULL;
}

CALL(set_generator_state, "Rnuuu")
{
    eg_random *random = generator_at(a);
    if (!random)
        return NULL;
    *random = (eg_random){a[2].u, a[3].u, a[4].u};
    Py_RETURN_NONE;
}

#define DRAW(name)    \
    OP(name, "ghddR", \
       eg_##name(call->scope->graph, a[1].shape, (float)a[2].d, (float)a[3].d, a[4].handle))

DRAW(random_uniform)
DRAW(random_normal)
DRAW(random_gumbel)
DRAW(random_bernoulli)

OP(noise, "fdR", eg_noise(a[0].x, (float)a[1].d, a[2].handle))
OP(dropout, "fdaR", eg_dropout(a[0].x, (float)a[1].d, a[2].axes, a[3].handle))
OP(sample, "fdndR",
   eg_cast(eg_sample(a[0].x, (float)a[1].d, a[2].n, (float)a[3].d, a[4].handle, a[4].count),
           EG_INT64))
