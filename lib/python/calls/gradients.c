/* Gradients, rules that are written in Python, and cutting history. */
#include "python/core/recording.h"
#include "python/extension.h"

static bool has_history(const struct call *call, const struct argument *y)
{
    return !is_tensor(y->object) || ((struct tensor *)y->object)->history == TRACKED ||
           PyErr_Format(PyExc_ValueError,
                        "%s: the result has no history: it was detached, or made under no_grad",
                        call->function->name);
}

/* A recorded function may differentiate by its arguments, whatever lies behind those. */
static bool stays_within_plan(const struct call *call, PyObject *y, PyObject *x)
{
    if (!is_tensor(y) || lineage_in((struct tensor *)y, call->scope) != ACROSS_PLAN)
        return true;
    if (!call->scope->recording)
        return PyErr_Format(
            PyExc_RuntimeError,
            "%s: no gradient passes through a recorded function's result, or a move to another "
            "device; take the gradient before that, or detach the tensor",
            call->function->name);
    return (x && !(is_tensor(x) && ((struct tensor *)x)->parameter)) ||
           recording_refuses("pass a gradient on to the parameters behind a tensor from outside "
                             "it; detach that tensor, or compute it inside");
}

static bool prepare_gradient(const struct call *call, const struct argument *y,
                             const struct argument *x)
{
    if (call->scope->recording)
        recording_gradient(call->scope->recording, x->x);
    return has_history(call, y) && stays_within_plan(call, y->object, x->object);
}

CALL(grad, "xx")
{
    return prepare_gradient(call, &a[0], &a[1]) ? op_result(call, eg_grad(a[0].x, a[1].x)) : NULL;
}

CALL(vjp, "xxf")
{
    return prepare_gradient(call, &a[0], &a[1]) ? op_result(call, eg_vjp(a[0].x, a[1].x, a[2].x))
                                                : NULL;
}

bool prepare_backward(struct call *call, const struct argument *loss)
{
    if (!has_history(call, loss) || !stays_within_plan(call, loss->object, NULL) ||
        !scope_keep_tensors(call->scope))
        return false;
    scope_note_pass(call->scope);
    return true;
}

/* The handles of kind G are gradient sets. */
CALL(backward, "x?G")
{
    if (!prepare_backward(call, &a[0]))
        return NULL;
    if (call->scope->recording)
        return (a[1].is_given ? recording_refuses("add to stored gradients; use eg.grad")
                              : recording_backward(call->scope->recording, a[0].x))
                   ? Py_NewRef(Py_None)
                   : NULL;
    return none_or_error(
        COMPUTE(a[1].is_given ? eg_backward_into(a[0].x, a[1].handle) : eg_backward(a[0].x)));
}

CALL(detach, "x")
{
    const struct tensor *source = is_tensor(a[0].object) ? (struct tensor *)a[0].object : NULL;
    PyObject *result = typed_result(call, a[0].x, source ? tensor_element_type(source, a[0].x) : 0);
    if (result) {
        ((struct tensor *)result)->history = UNTRACKED;
        Py_CLEAR(((struct tensor *)result)->rules);
    }
    return result;
}

/* Notes that the first tensor is a copy of the second on another device, so that a gradient which
 * should go on to parameters is refused. */
CALL(note_move, "vv")
{
    const struct tensor *source = (struct tensor *)a[1].object;
    struct tensor *copy = (struct tensor *)a[0].object;
    if (lineage_in(source, source->scope) >= FROM_PARAMETERS &&
        !eg_type_is_integer(eg_type_of(a[0].x)))
        copy->lineage = ACROSS_PLAN;
    return Py_NewRef(a[0].object);
}

/* Gives the mode before. */
CALL(swap_grad_mode, "b")
{
    const bool was_enabled = !modes.skips_gradients;
    modes.skips_gradients = !a[0].b;
    return PyBool_FromLong(was_enabled);
}

CALL(is_grad_enabled, "")
{
    return PyBool_FromLong(!modes.skips_gradients);
}

struct rule {
    struct release release;
    PyObject *function;
    struct scope *scope; /* which outlives its graph's passes */
    bool is_weak;        /* `function` is a weak reference, and tensors hold the function */
};

static void free_rule(struct release *release)
{
    Py_DECREF(((struct rule *)release)->function);
    PyMem_Free(release);
}

static PyObject *call_function_of(const struct rule *rule, PyObject *arguments)
{
    PyObject *function =
        rule->is_weak ? PyObject_CallNoArgs(rule->function) : Py_NewRef(rule->function);
    if (function == Py_None)
        PyErr_SetString(PyExc_RuntimeError,
                        "a gradient rule has been freed with the tensor that it was given to");
    PyObject *result =
        function && function != Py_None ? PyObject_CallObject(function, arguments) : NULL;
    Py_XDECREF(function);
    return result;
}

/* Calls function(which, upstream, result, *inputs). */
static PyObject *call_rule(const struct rule *rule, const eg_rule_step *step)
{
    const eg_expr first[] = {step->upstream, step->result};
    const size_t count = sizeof first / sizeof *first;
    PyObject *arguments = PyTuple_New((Py_ssize_t)(1 + count + step->input_count));
    for (size_t i = 0; arguments && i <= count + step->input_count; i++) {
        PyObject *item = i == 0 ? PyLong_FromSize_t(step->which)
                                : tensor_new(rule->scope, i <= count ? first[i - 1]
                                                                     : step->inputs[i - 1 - count]);
        if (!item || PyTuple_SetItem(arguments, (Py_ssize_t)i, item) < 0)
            Py_CLEAR(arguments);
    }
    PyObject *gradient = arguments ? call_function_of(rule, arguments) : NULL;
    Py_XDECREF(arguments);
    if (gradient && !is_tensor(gradient)) {
        PyErr_Format(PyExc_TypeError, "a gradient rule gave %R, and no Tensor", Py_TYPE(gradient));
        Py_CLEAR(gradient);
    }
    return gradient;
}

/* An exception stays set, and the call that is differentiating raises it. */
static eg_expr apply_rule(const eg_rule_step *step, void *context)
{
    const struct rule *rule = context;
    struct scope *scope = rule->scope;
    const PyGILState_STATE state = PyGILState_Ensure();
    lock_enter();
    const struct modes outer = modes;
    struct scope *temporary = scope == scope->home ? NULL : scope;
    modes = (struct modes){false, outer.running_rules + 1,
                           (struct scope *)Py_XNewRef((PyObject *)temporary)};

    /* The tensors that were there are set aside, since a plan drops the nodes of a rule. */
    struct link earlier = {&earlier, &earlier};
    if (temporary)
        move_tensors(&scope->tensors[NEW], &earlier);
    PyObject *gradient = PyErr_Occurred() ? NULL : call_rule(rule, step);
    eg_expr x = {0};
    if (gradient && !tensor_operand((struct tensor *)gradient, scope, &x))
        x = (eg_expr){0};
    Py_XDECREF(gradient);
    if (temporary) {
        end_tensors(&scope->tensors[NEW]);
        move_tensors(&earlier, &scope->tensors[NEW]);
    }

    Py_XDECREF((PyObject *)modes.temporary);
    modes = outer;
    lock_leave();
    PyGILState_Release(state);
    return x;
}

/* The graph holds a rule that another rule attaches, since a cached gradient has no tensor. */
CALL(with_gradient, "fmysb")
{
    const bool is_weak = call->scope == call->scope->home && !modes.running_rules;
    if (is_weak && !add_call_rules(a[2].object))
        return NULL;
    PyObject *function = is_weak ? PyWeakref_NewRef(a[2].object, NULL) : Py_NewRef(a[2].object);
    struct rule *context = function ? PyMem_Malloc(sizeof *context) : NULL;
    if (!context) {
        Py_XDECREF(function);
        return function ? PyErr_NoMemory() : NULL;
    }
    *context = (struct rule){{.run = free_rule}, function, call->scope, is_weak};
    const eg_rule rule = {sizeof rule, a[3].text, apply_rule, a[4].b ? EG_RULE_IS_ESTIMATE : 0};
    const eg_expr y =
        eg_with_owned_gradient(a[0].x, a[1].xs, a[1].count, &rule, context, release_later);
    PyObject *result = op_result(call, y);
    if (!eg_graph_of(y))
        free_rule(&context->release);
    return result;
}

/* The function runs inside this call, since a collection would make the mark stale. */
CALL(recompute, "gy")
{
    eg_graph *graph = call->scope->graph;
    const eg_mark start = eg_graph_checkpoint(graph);
    PyObject *result = PyObject_CallNoArgs(a[1].object);
    if (result && !succeeds(eg_expr_status(eg_recompute(start, eg_constant(graph, EG_SCALAR, 0)))))
        Py_CLEAR(result);
    return result;
}
