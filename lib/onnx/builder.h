/* The state of one application of a model: what each of its values has become. */
#ifndef EG_ONNX_BUILDER_H
#define EG_ONNX_BUILDER_H

#include "onnx/model.h"

struct value {
    bool is_set;
    bool is_constant; /* its expressions are in the host's graph */
    bool has_copy;
    eg_type type;   /* ONNX's */
    eg_expr expr;   /* ONNX's view of it */
    eg_expr stored; /* eg_transpose(expr, order); or `expr`, if the order is EG_NO_AXES */
    eg_axes order;
    eg_expr copy; /* of a constant, in the caller's graph */

    /* A sequence is the first so many values of a list. Otherwise it counts as an empty constant.
     */
    struct value_list *list;
    size_t length;
};

struct value_list {
    struct value_list *earlier; /* among the builder's */
    ARRAY(struct value) values;
};

struct builder {
    const eg_onnx *onnx;
    eg_graph *graph, *host;
    struct value *values;
    eg_onnx_options options;
    eg_random default_random;

    size_t steps;            /* the nodes and iterations so far */
    ARRAY(value_id) pending; /* values of the data, since the host last read any */
    size_t reads;            /* how often it has */
    struct scratch *scratch; /* a stack */
    struct value_list *lists;

    /* The first failure. */
    eg_status status;
    struct message cause;
    const struct node *culprit;
};

static inline bool has_bit(unsigned bits, size_t number)
{
    return number < sizeof bits * CHAR_BIT && (bits >> number & 1);
}

/* Whether the node has this input, and needs its elements. */
static inline bool reads_input(const struct node *node, size_t number)
{
    return node->inputs.items[number] != NO_VALUE &&
           !has_bit(node->importer->unread_inputs, number);
}

/* call.c */

struct call call_of(struct builder *builder, const struct node *node, eg_graph *graph);

/* Records a failure whose cause is the current message, unless there was one before. Returns
 * whether `status` is EG_OK. */
bool builder_check(struct builder *builder, eg_status status);

/* Frees the scratch memory that was taken since `top` was the builder's. */
void release_scratch(struct builder *builder, const struct scratch *top);

/* values.c */

/* An initializer's value is made when it is first asked for. */
struct value *value_at(struct builder *builder, value_id id);
struct value plain_value(const struct builder *builder, eg_expr expr, eg_type float_type);

/* A node's input, or after a failure a value of error expressions. Only the second call takes a
 * sequence. */
struct value *input_value(struct call *call, size_t number);
struct value *any_input_value(struct call *call, size_t number);
void set_output_value(struct call *call, size_t number, struct value value);

/* The value in the call's graph, to which a constant is copied. */
eg_expr value_expr(struct call *call, struct value *value);
eg_expr copy_to_graph(struct call *call, eg_expr constant);

/* run.c */

/* Applies the body's nodes, whose inputs have been set. Returns false after a failure. */
bool run_body(struct builder *builder, const struct body *body);

/* Counts so many steps of a loop against the limit, or only asks whether they would fit. */
bool take_steps(struct call *call, int64_t count);
bool has_room_for_steps(struct call *call, int64_t count);

#endif
