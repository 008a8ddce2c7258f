/* The library's layers. A layer's handle keeps its model's. The kinds are L for a linear layer, N
 * for a recurrent one, E for a Tree-LSTM and A for attention. */
#include "python/calls/models.h"

/* Adds a layer to a new model, and gives its handle. `count` is its depth. */
#define RETURN_LAYER(kind, count, add)                                                  \
    do {                                                                                \
        eg_model *model = model_begin(a);                                               \
        if (!model)                                                                     \
            return NULL;                                                                \
        void *layer;                                                                    \
        const eg_status status = COMPUTE((layer = (add), eg_model_status(model)));      \
        return layer_handle(kind, layer, (size_t)(count), model_end(a, model, status)); \
    } while (0)

/* The kind M stands for a layer that is only made for its parameters. */
static PyObject *layer_handle(char kind, void *layer, size_t count, PyObject *model)
{
    if (!model || kind == 'M')
        return model;
    PyObject *handle = handle_new(kind, layer, NULL, model);
    if (handle)
        ((struct handle *)handle)->count = count ? count : 1;
    Py_DECREF(model);
    return handle;
}

CALL(new_linear, NEW_MODEL "nnb" INIT)
{
    const eg_init init = init_of(&a[5]);
    const eg_layer_options options = {sizeof options, .no_bias = !a[4].b, .init = &init};
    RETURN_LAYER('L', 1, eg_model_add_linear(model, "linear", a[2].n, a[3].n, &options));
}

CALL(new_embedding, NEW_MODEL "nn" INIT)
{
    const eg_init init = init_of(&a[4]);
    const eg_layer_options options = {sizeof options, .init = &init};
    RETURN_LAYER('M', 1, eg_model_add_embedding(model, "embedding", a[2].n, a[3].n, &options));
}

CALL(new_layer_norm, NEW_MODEL "ndb" INIT)
{
    const eg_init init = init_of(&a[5]);
    const eg_layer_options options = {sizeof options, !a[4].b, (float)a[3].d, &init};
    RETURN_LAYER('M', 1, eg_model_add_layer_norm(model, "layer_norm", a[2].n, &options));
}

static eg_parameter *parameter_of(PyObject *object)
{
    return is_tensor(object) ? ((struct tensor *)object)->parameter : NULL;
}

/* The linear layer that has just this weight and this bias, or NULL. */
static const eg_layer *layer_with(PyObject *weight, PyObject *bias)
{
    if (!parameter_of(weight) || (bias != Py_None && !parameter_of(bias)))
        return NULL;
    const struct handle *layer = (struct handle *)((struct tensor *)weight)->owner;
    if (Py_TYPE((PyObject *)layer) != handle_type || layer->kind != 'L')
        return NULL;
    const eg_model *model = ((struct handle *)layer->owner)->pointer;
    return eg_model_parameter(model, 0) == parameter_of(weight) &&
                   eg_model_parameter(model, 1) == parameter_of(bias)
               ? layer->pointer
               : NULL;
}

/* A program may replace the weight or the bias, as when it ties them. Otherwise the library's layer
 * runs, so that gradients are summed in the order of a C program's. */
CALL(linear, "ff?f")
{
    const eg_layer *layer = layer_with(a[1].object, a[2].object);
    if (layer)
        return op_result(call, eg_layer_apply(layer, a[0].x));
    const eg_expr product = eg_matmul(a[0].x, eg_transpose(a[1].x, EG_AXES(1, 0)));
    return op_result(call, a[2].is_given ? eg_add(product, a[2].x) : product);
}

CALL(lookup, "xj")
{
    eg_parameter *table = parameter_of(a[0].object);
    return op_result(call, eg_parameter_is_table(table) ? eg_lookup(table, a[1].x)
                                                        : eg_take(a[0].x, 0, a[1].x));
}

enum { SIMPLE_RNN, GRU, LSTM };

CALL(new_rnn, NEW_MODEL "inniddbb?d")
{
    const float forget_bias = (float)a[10].d;
    const eg_rnn_options options = {sizeof options,
                                    a[5].i,
                                    (float)a[6].d,
                                    (float)a[7].d,
                                    a[8].b,
                                    a[9].b,
                                    a[10].is_given ? &forget_bias : NULL};
    const int64_t inputs = a[3].n, hidden = a[4].n;
    RETURN_LAYER('N', options.layers,
                 a[2].i == LSTM  ? eg_model_add_lstm(model, "lstm", inputs, hidden, &options)
                 : a[2].i == GRU ? eg_model_add_gru(model, "gru", inputs, hidden, &options)
                                 : eg_model_add_simple_rnn(model, "rnn", inputs, hidden, &options));
}

CALL(new_tree_lstm, NEW_MODEL "nnidbn")
{
    const eg_tree_lstm_options options = {sizeof options, a[4].i, (float)a[5].d, !a[6].b, a[7].n};
    RETURN_LAYER('E', options.layers,
                 eg_model_add_tree_lstm(model, "tree_lstm", a[2].n, a[3].n, &options));
}

/* A collection renumbers expressions, so Python holds a state as tuples of tensors and Nones: the h
 * and c of each layer in turn, and its dropout masks. */
enum { MASKS = sizeof((eg_rnn_state *)NULL)->private_[0] / sizeof(eg_expr) };

static eg_expr *value_at(eg_rnn_state *state, size_t i)
{
    return &(i % 2 ? state->c : state->h)[i / 2];
}

static eg_expr *mask_at(eg_rnn_state *state, size_t i)
{
    return &state->private_[i / MASKS][i % MASKS];
}

typedef eg_expr *state_part(eg_rnn_state *state, size_t i);

static bool read_state(struct call *call, PyObject *items, size_t count, state_part *at,
                       eg_rnn_state *state)
{
    if (!PyTuple_Check(items))
        return PyErr_Format(PyExc_TypeError, "%s: a State is needed, not %R", call->function->name,
                            Py_TYPE(items));
    if ((size_t)Py_SIZE(items) != count)
        return PyErr_Format(PyExc_ValueError,
                            "%s: the state has %zd parts, but the layer's have %zu",
                            call->function->name, Py_SIZE(items), count);
    for (size_t i = 0; i < count; i++) {
        PyObject *item = PyTuple_GetItem(items, (Py_ssize_t)i);
        struct argument part;
        if (item == Py_None)
            continue;
        if (!call_convert(call, 'f', item, &part))
            return false;
        *at(state, i) = part.x;
    }
    return true;
}

static PyObject *write_state(struct call *call, size_t count, state_part *at, eg_rnn_state *state)
{
    PyObject *items = PyTuple_New((Py_ssize_t)count);
    for (size_t i = 0; items && i < count; i++) {
        const eg_expr x = *at(state, i);
        PyObject *item = x.graph_ ? tensor_new(call->scope, x) : Py_NewRef(Py_None);
        if (!item || PyTuple_SetItem(items, (Py_ssize_t)i, item) < 0)
            Py_CLEAR(items);
    }
    return items;
}

/* Gives the output, the state, and the masks or None. */
CALL(rnn_step, "gNf?y?y?R")
{
    const size_t depth = a[1].count;
    eg_rnn_state state = {0};
    if ((a[3].is_given && !read_state(call, a[3].object, 2 * depth, value_at, &state)) ||
        (a[4].is_given && !read_state(call, a[4].object, MASKS * depth, mask_at, &state)))
        return NULL;
    PyObject *output = op_result(call, eg_rnn_step(a[1].handle, &state, a[2].x, a[5].handle));
    PyObject *values = output ? write_state(call, 2 * depth, value_at, &state) : NULL;
    PyObject *masks = !values         ? NULL
                      : a[5].is_given ? write_state(call, MASKS * depth, mask_at, &state)
                                      : Py_NewRef(a[4].object);
    PyObject *result = masks ? PyTuple_Pack(3, output, values, masks) : NULL;
    Py_XDECREF(output);
    Py_XDECREF(values);
    Py_XDECREF(masks);
    return result;
}

CALL(tree_lstm_step, "gE?fy?R")
{
    enum { FEW = 2 };
    if (!PyTuple_Check(a[3].object))
        return PyErr_Format(PyExc_TypeError, "tree_lstm_step: the children must be a tuple");
    const size_t n = (size_t)Py_SIZE(a[3].object), parts = 2 * a[1].count;
    eg_rnn_state few[FEW], node;
    eg_rnn_state *children =
        n <= FEW ? memset(few, 0, n * sizeof *few) : call_allocate(call, n, sizeof *few);
    if (!children)
        return NULL;
    for (size_t i = 0; i < n; i++)
        if (!read_state(call, PyTuple_GetItem(a[3].object, (Py_ssize_t)i), parts, value_at,
                        &children[i]))
            return NULL;
    const eg_expr output =
        eg_tree_lstm_step(a[1].handle, &node, children, n, optional(&a[2]), a[4].handle);
    return succeeds(eg_expr_status(output)) ? write_state(call, parts, value_at, &node) : NULL;
}

CALL(new_attention, NEW_MODEL "nndbbn")
{
    const eg_attention_options options = {sizeof options, (float)a[4].d, a[5].b, !a[6].b, a[7].n};
    RETURN_LAYER('A', 1, eg_model_add_attention(model, "attention", a[2].n, a[3].n, &options));
}

OP(attention, "gAff?f?R",
   eg_attention_apply(a[1].handle, a[2].x, a[3].x, optional(&a[4]), a[5].handle))
