/* Compiling graphs: naming their values, expanding their functions, and listing their tensors. */
#include "onnx/compile.h"

#include "onnx/float64.h"
#include "onnx/functions.h"
#include "onnx/scope.h"
#include "onnx/sort.h"
#include "onnx/survey.h"
#include "onnx/table.h"
#include "onnx/types.h"

#include <search.h>

enum { MAX_DEPTH = 24 }; /* of subgraphs and calls together */

struct compiler {
    eg_onnx *onnx;
    struct block_pool *pool;
    struct survey survey;
    struct functions functions;
    void *weights; /* a tsearch tree by message, since each call of a function meets its tensors */
};

static eg_status compile_graph(struct compiler *compiler, struct scope *scope,
                               const Onnx__GraphProto *graph);
static eg_status compile_nodes(struct compiler *compiler, struct scope *scope,
                               Onnx__NodeProto *const *nodes, size_t count);

static eg_status new_list(eg_onnx *onnx, size_t count, struct id_list *list)
{
    list->count = count;
    return model_allocate(onnx, count, sizeof *list->items, &list->items);
}

static eg_status resolve_all(eg_onnx *onnx, const struct scope *scope, char *const *names,
                             size_t count, struct id_list *list)
{
    TRY(new_list(onnx, count, list));
    for (size_t i = 0; i < count; i++)
        TRY(scope_resolve(onnx, scope, names[i], &list->items[i]));
    return EG_OK;
}

static int compare_weights(const void *a, const void *b)
{
    const uintptr_t first = (uintptr_t)((const struct weight *)a)->proto,
                    second = (uintptr_t)((const struct weight *)b)->proto;
    return (first > second) - (first < second);
}

static eg_status attach_weight(struct compiler *compiler, Onnx__TensorProto *proto,
                               bool is_initializer, value_id id)
{
    eg_onnx *onnx = compiler->onnx;
    struct weight *weight;
    TRY(model_allocate(onnx, 1, sizeof *weight, &weight));
    *weight = (struct weight){proto, .is_initializer = is_initializer};
    struct weight **found = tsearch(weight, &compiler->weights, compare_weights);
    if (!found)
        return FAIL(EG_OUT_OF_MEMORY, "out of host memory");
    onnx->values.items[id].weight = *found;
    if (*found != weight)
        return EG_OK;
    TRY(ARRAY_APPEND(&onnx->weights, weight));
    return survey_tensor(&compiler->survey, proto);
}

/* Makes the tensor that a Constant gives as one number or a list of them. */
static eg_status tensor_of_numbers(struct compiler *compiler, const Onnx__AttributeProto *numbers,
                                   Onnx__TensorProto **made)
{
    const bool is_float = numbers->type == ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__FLOAT ||
                          numbers->type == ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__FLOATS;
    const bool is_list = numbers->type == ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__FLOATS ||
                         numbers->type == ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__INTS;
    int64_t count = !is_list ? 1 : (int64_t)(is_float ? numbers->n_floats : numbers->n_ints);
    Onnx__TensorProto tensor = ONNX__TENSOR_PROTO__INIT;
    tensor.has_data_type = tensor.has_raw_data = true;
    tensor.data_type = is_float ? ONNX_FLOAT : ONNX_INT64;
    tensor.n_dims = is_list;
    tensor.dims = &count;
    tensor.raw_data.len = (size_t)count * (is_float ? sizeof(float) : sizeof(int64_t));
    tensor.raw_data.data = is_float ? (uint8_t *)(is_list ? numbers->floats : &numbers->f)
                                    : (uint8_t *)(is_list ? numbers->ints : &numbers->i);

    eg_onnx *onnx = compiler->onnx;
    TRY(model_charge(onnx, sizeof tensor + tensor.raw_data.len));
    TRY(ARRAY_MAKE_ROOM(&onnx->messages));
    TRY(parse_again(&tensor.base, &onnx__tensor_proto__descriptor, compiler->pool, made));
    onnx->messages.items[onnx->messages.count++] = *made;
    return EG_OK;
}

static eg_status compile_constant(struct compiler *compiler, const struct node *node)
{
    if (node->attributes.count != 1 || node->outputs.count != 1)
        return FAIL(EG_BAD_FILE, "it must have one value and one output");
    const struct attribute *value = node->attributes.items;
    if (node->outputs.items[0] == NO_VALUE || !value->proto->type)
        return FAIL(EG_BAD_FILE, "its output has no name, or its value no type");
    Onnx__TensorProto *tensor = value->proto->t;
    if (!tensor)
        TRY(tensor_of_numbers(compiler, value->proto, &tensor));
    return attach_weight(compiler, tensor, false, node->outputs.items[0]);
}

static eg_status add_node(eg_onnx *onnx, const struct scope *scope, struct node *node)
{
    node->owner = scope->body;
    for (size_t i = 0; i < node->outputs.count; i++)
        if (node->outputs.items[i] != NO_VALUE)
            onnx->values.items[node->outputs.items[i]].producer = node;
    return ARRAY_APPEND(&scope->body->nodes, node);
}

static eg_status new_node(eg_onnx *onnx, const char *name, struct node **node)
{
    TRY(model_allocate(onnx, 1, sizeof **node, node));
    (*node)->name = text_of(name);
    return ARRAY_APPEND(&onnx->nodes, *node);
}

/* An attribute that refers to one of its function's takes that value, or is left out. */
static eg_status bind_attributes(eg_onnx *onnx, const struct scope *scope,
                                 const Onnx__NodeProto *proto, struct attributes *bound)
{
    TRY(model_allocate(onnx, proto->n_attribute, sizeof *bound->items, &bound->items));
    for (size_t i = 0; i < proto->n_attribute; i++) {
        Onnx__AttributeProto *value = proto->attribute[i];
        const char *name = text_of(value->name), *reference = text_of(value->ref_attr_name);
        TRY(model_charge(onnx, strlen(name) + strlen(reference)));
        if (*reference) {
            const struct attribute *given = search_attributes(scope->arguments, reference);
            given = given ? given : search_attributes(scope->defaults, reference);
            value = given ? given->proto : NULL;
        }
        if (value)
            bound->items[bound->count++] = (struct attribute){name, value, .tensor = NO_VALUE};
    }
    sort_attributes(*bound);
    for (size_t i = 1; i < bound->count; i++)
        if (compare_names(&bound->items[i - 1], &bound->items[i]) == 0)
            return FAIL(EG_BAD_FILE, "it has attribute %s twice", QUOTED(bound->items[i].name));
    return EG_OK;
}

static eg_status check_depth(const struct scope *scope)
{
    return scope->depth <= MAX_DEPTH
               ? EG_OK
               : FAIL(EG_BAD_FILE,
                      "subgraphs and functions are nested over %d deep, or a function calls itself",
                      MAX_DEPTH);
}

/* Each result reaches the caller's value through an Identity. */
static eg_status return_results(eg_onnx *onnx, const struct scope *scope,
                                const Onnx__FunctionProto *function, const struct node *call)
{
    for (size_t i = 0; i < call->outputs.count; i++) {
        struct node *identity;
        TRY(new_node(onnx, call->name, &identity));
        identity->importer = find_importer("Identity");
        identity->outputs = (struct id_list){&call->outputs.items[i], 1};
        TRY(resolve_all(onnx, scope, &function->output[i], 1, &identity->inputs));
        TRY(add_node(onnx, scope, identity));
    }
    return EG_OK;
}

/* NOLINTBEGIN(misc-no-recursion): MAX_DEPTH bounds it. */
static eg_status expand_in(struct compiler *compiler, struct scope *scope,
                           const Onnx__FunctionProto *function, const struct node *call)
{
    TRY(check_depth(scope));
    if (call->inputs.count > function->n_input || call->outputs.count > function->n_output)
        return FAIL(EG_BAD_FILE, "it has more inputs or outputs than its function");
    for (size_t i = 0; i < function->n_input; i++)
        TRY(scope_bind(compiler->onnx, scope, function->input[i],
                       i < call->inputs.count ? call->inputs.items[i] : NO_VALUE));
    TRY(compile_nodes(compiler, scope, function->node, function->n_node));
    return return_results(compiler->onnx, scope, function, call);
}

static eg_status expand(struct compiler *compiler, const struct scope *caller,
                        const struct function *function, const struct node *call)
{
    const Onnx__FunctionProto *proto = function->proto;
    TRY(model_charge(compiler->onnx, proto->n_opset_import * sizeof *call));
    const int64_t opset = find_opset(proto->opset_import, proto->n_opset_import, "");
    struct scope scope = {.body = caller->body,
                          .opset = opset ? opset : caller->opset,
                          .depth = caller->depth + 1,
                          .arguments = call->attributes,
                          .defaults = function->defaults};
    const eg_status status = expand_in(compiler, &scope, proto, call);
    scope_close(&scope);
    return status;
}

static eg_status compile_attribute(struct compiler *compiler, struct scope *scope,
                                   struct attribute *attribute)
{
    if (attribute->proto->t) {
        TRY(scope_add_value(compiler->onnx, scope, attribute->name, &attribute->tensor));
        return attach_weight(compiler, attribute->proto->t, false, attribute->tensor);
    }
    if (!attribute->proto->g)
        return EG_OK;
    struct scope inner = *scope;
    inner.names = NULL;
    inner.outer = scope;
    inner.depth++;
    const eg_status status = compile_graph(compiler, &inner, attribute->proto->g);
    attribute->body = inner.body;
    scope_close(&inner);
    return status;
}

static eg_status compile_node(struct compiler *compiler, struct scope *scope,
                              const Onnx__NodeProto *proto)
{
    eg_onnx *onnx = compiler->onnx;
    struct node *node;
    TRY(new_node(onnx, proto->name, &node));
    TRY(resolve_all(onnx, scope, proto->input, proto->n_input, &node->inputs));
    TRY(resolve_all(onnx, scope, proto->output, proto->n_output, &node->outputs));
    TRY(bind_attributes(onnx, scope, proto, &node->attributes));

    const struct function *function;
    TRY(functions_find(onnx, compiler->pool, compiler->functions, proto, &function));
    if (function)
        return expand(compiler, scope, function, node);

    const char *domain = plain_domain(proto->domain);
    eg_short_text op;
    (void)snprintf(op.chars, sizeof op.chars, "%s%s%s", domain, *domain ? "." : "",
                   text_of(proto->op_type));
    TRY(survey_node(&compiler->survey, op.chars, scope->opset, node));
    if (strcmp(op.chars, "Constant") == 0)
        return compile_constant(compiler, node);
    scope->current = node;
    for (size_t i = 0; i < node->attributes.count; i++)
        TRY(compile_attribute(compiler, scope, &node->attributes.items[i]));
    return add_node(onnx, scope, node);
}

/* Some tools leave nodes unsorted, so all the outputs are declared first. */
static eg_status compile_nodes(struct compiler *compiler, struct scope *scope,
                               Onnx__NodeProto *const *nodes, size_t count)
{
    value_id id;
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < nodes[i]->n_output; j++)
            TRY(scope_declare(compiler->onnx, scope, nodes[i]->output[j], &id));
    for (size_t i = 0; i < count; i++) {
        const eg_status status = compile_node(compiler, scope, nodes[i]);
        if (status != EG_OK && scope->depth == 0)
            return FAIL_IN(status, "node %s, of op %s", QUOTED(text_of(nodes[i]->name)),
                           QUOTED(text_of(nodes[i]->op_type)));
        TRY(status);
    }
    return EG_OK;
}

static eg_status compile_inputs(struct compiler *compiler, struct scope *scope,
                                const Onnx__GraphProto *graph)
{
    eg_onnx *onnx = compiler->onnx;
    struct id_list *inputs = &scope->body->inputs;
    TRY(new_list(onnx, graph->n_input, inputs));
    for (size_t i = 0; i < graph->n_input; i++) {
        TRY(scope_declare(onnx, scope, text_of(graph->input[i]->name), &inputs->items[i]));
        if (inputs->items[i] == NO_VALUE)
            return FAIL(EG_BAD_FILE, "an input has no name");
        onnx->values.items[inputs->items[i]].is_input = true;
        TRY(survey_type(&compiler->survey, graph->input[i]->type, scope->outer));
    }
    return EG_OK;
}

static eg_status compile_initializers(struct compiler *compiler, struct scope *scope,
                                      const Onnx__GraphProto *graph)
{
    eg_onnx *onnx = compiler->onnx;
    for (size_t i = 0; i < graph->n_initializer; i++) {
        const char *name = text_of(graph->initializer[i]->name);
        value_id id = find_value(&scope->names, name);
        if (id == NO_VALUE || onnx->values.items[id].weight)
            TRY(scope_declare(onnx, scope, name, &id));
        if (id == NO_VALUE)
            return FAIL(EG_BAD_FILE, "an initializer has no name");
        TRY(attach_weight(compiler, graph->initializer[i], true, id));
    }
    for (size_t i = 0; i < graph->n_sparse_initializer; i++) {
        const Onnx__TensorProto *values = graph->sparse_initializer[i]->values;
        value_id id;
        TRY(note_missing(&compiler->survey, "type sparse tensor"));
        TRY(scope_declare(onnx, scope, values ? text_of(values->name) : "", &id));
    }
    return EG_OK;
}

static eg_status compile_outputs(struct compiler *compiler, const struct scope *scope,
                                 const Onnx__GraphProto *graph)
{
    struct id_list *outputs = &scope->body->outputs;
    TRY(new_list(compiler->onnx, graph->n_output, outputs));
    for (size_t i = 0; i < graph->n_output; i++) {
        TRY(scope_resolve(compiler->onnx, scope, text_of(graph->output[i]->name),
                          &outputs->items[i]));
        if (outputs->items[i] == NO_VALUE)
            return FAIL(EG_BAD_FILE, "an output has no name");
        TRY(survey_type(&compiler->survey, graph->output[i]->type, scope->outer));
    }
    return EG_OK;
}

static eg_status compile_graph(struct compiler *compiler, struct scope *scope,
                               const Onnx__GraphProto *graph)
{
    eg_onnx *onnx = compiler->onnx;
    TRY(check_depth(scope));
    TRY(model_allocate(onnx, 1, sizeof *scope->body, &scope->body));
    TRY(ARRAY_APPEND(&onnx->bodies, scope->body));
    scope->body->proto = graph;
    TRY(compile_inputs(compiler, scope, graph));
    TRY(compile_initializers(compiler, scope, graph));
    TRY(compile_nodes(compiler, scope, graph->node, graph->n_node));
    TRY(compile_outputs(compiler, scope, graph));
    return sort_nodes(onnx, scope->body);
}
/* NOLINTEND(misc-no-recursion) */

eg_status compile_model(eg_onnx *onnx, struct block_pool *pool)
{
    const Onnx__ModelProto *proto = onnx->proto;
    if (!proto->graph)
        return FAIL(EG_BAD_FILE, "it is not an ONNX model: it has no graph");
    struct compiler compiler = {onnx, pool, .survey = {.onnx = onnx}};
    struct scope scope = {.opset = find_opset(proto->opset_import, proto->n_opset_import, "")};
    onnx->summary.opset = scope.opset;
    eg_status status = functions_list(onnx, pool, &compiler.functions);
    if (status == EG_OK)
        status = compile_graph(&compiler, &scope, proto->graph);
    if (status == EG_OK)
        status = survey_float64(&compiler.survey, scope.body);
    onnx->main = scope.body;
    onnx->names = scope.names;
    survey_close(&compiler.survey);
    tdestroy(compiler.weights, keep_entry);
    return status;
}
