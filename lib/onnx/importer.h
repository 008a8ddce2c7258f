/* All that the importer of an op needs. An importer is a row in its family's table, and a function
 * that builds the op from ours. The function runs each time that the model is applied, with every
 * shape known.
 *
 * A node whose inputs are all constant is folded: the same function builds it, in a graph on the
 * host. So `call->graph` is the graph to use, and the inputs always come in it.
 *
 * An accessor that fails records the cause, and returns something harmless: an error expression, an
 * empty list, axis 0. Only the first cause is reported. So an importer may carry on, and needs to
 * ask `has_failed` only before it relies on a count, a rank or a size. */
#ifndef EG_ONNX_IMPORTER_H
#define EG_ONNX_IMPORTER_H

#include <equigrad/ops.h>

#include <inttypes.h>

enum { NEWEST_OPSET = 29 };
enum { MOST_WINDOW_AXES = 3 }; /* of a convolution or a pooling */

/* A node that is being applied. */
struct call {
    eg_graph *graph;
    int opset;
    size_t input_count, output_count; /* those that are left out included */
    const struct importer *importer;

    /* ONNX's type for results that are numbers, though all are computed in float32. It starts as
     * that of the first such input. */
    eg_type float_type;

    /* `weight_order` may set this for a filter, whose last axis is then stored in panels. */
    bool wants_panels;

    /* The rest is the builder's. */
    struct builder *builder;
    const struct node *node;
    eg_axes operand_order;
    struct {
        eg_expr expr, stored;
        eg_axes order;
    } latest_ordered;
};

enum importer_flag {
    /* The inputs broadcast, and no attribute names an axis. `input` then gives them in the order of
     * axes in which the largest lies in memory, and the result stays in that order. */
    ELEMENTWISE = 1 << 0,
    NEVER_FOLDED = 1 << 1, /* the op draws random numbers, or runs a subgraph */
    TAKES_WEIGHTS = 1 << 2 /* a float initializer among the inputs is a weight, however small */
};

#define INPUT(number) (1U << (number))

struct importer {
    const char *name; /* after its domain and a dot, unless that is ONNX's own */
    int since;        /* the first opset whose definition `import` follows */

    /* Returns the first output, unless it has set that. */
    eg_expr (*import)(struct call *call);

    /* Those of any opset from `since` on, with spaces between; a model with another is refused.
     * "mode=a|b" and "flag=0|1" allow only these values, "to:type" only a type that we have, and
     * "kernel_shape:axes" only a list of up to MOST_WINDOW_AXES. */
    const char *attributes;

    unsigned flags;

    /* Inputs that are read on the host, or that training must leave alone, such as a scale or a
     * running mean. An initializer that reaches one is a constant, and not a parameter. */
    unsigned fixed_inputs;
    unsigned unread_inputs; /* only their shape and type are used */

    /* Optional, and called at loading, so only attributes can be read. Returns the order of axes in
     * which to store an initializer that is this input, or EG_NO_AXES. */
    eg_axes (*weight_order)(struct call *call, size_t input, eg_shape shape);

    /* For a function that serves several rows. */
    union {
        int variant;
        eg_expr (*unary)(eg_expr x);
        eg_expr (*binary)(eg_expr a, eg_expr b);
    };
};

/* A rule builds a pattern that ends at a node from a faster op. It looks back with `producer`, and
 * the nodes that it replaces never run, unless something else reads them. Rules decide bits, so
 * none may depend on the device, or on the size of a batch or a sequence. */
struct rule {
    const char *op;
    bool (*match)(struct call *call, eg_expr *result);
};

/* Failures and memory */

/* Records that the node is not valid, and returns an error expression. */
__attribute__((format(printf, 2, 3))) eg_expr refuse(struct call *call, const char *format, ...);

/* The error expression to return once a failure has been recorded. */
static inline eg_expr failure(struct call *call)
{
    return refuse(call, "it is not valid");
}

/* Records the failure of a call of the library, and returns whether there was none. */
bool succeeded(struct call *call, eg_status status);
bool has_failed(const struct call *call);

/* Zeroed memory that lasts until the importer returns, or NULL after recording a failure. */
void *scratch(struct call *call, int64_t count, size_t item_size);

/* Lists on the host, which last as long as scratch memory. */
struct integers {
    const int64_t *items;
    size_t count;
};

struct floats {
    const float *items;
    size_t count;
};

/* Inputs. Asking for the expression, shape or type of one that is left out is a failure. */

bool has_input(const struct call *call, size_t number);
eg_expr input(struct call *call, size_t number);
eg_shape input_shape(struct call *call, size_t number); /* a scalar's, after a failure */
eg_type input_type(struct call *call, size_t number);   /* ONNX's, so perhaps EG_FLOAT16 */

/* Whether the input is known on the host. A parameter is not. */
bool is_constant(struct call *call, size_t number);

/* Whether the input is a constant of one element, which `value` then gets. */
bool is_constant_scalar(struct call *call, size_t number, float *value);

/* An input's values, converted. One that is left out gives an empty list, or `otherwise`. Reading
 * what is not constant waits for the device, and keeps a session from using a plan. */
struct integers integers_input(struct call *call, size_t number);
struct floats floats_input(struct call *call, size_t number);
int64_t integer_input(struct call *call, size_t number, int64_t otherwise);
float float_input(struct call *call, size_t number, float otherwise);

/* The same for an expression that the importer built. */
struct integers read_integers(struct call *call, eg_expr x);
struct floats read_floats(struct call *call, eg_expr x);

/* Attributes. A list that is left out is empty. */

bool has_attribute(const struct call *call, const char *name);
int64_t integer_attribute(struct call *call, const char *name, int64_t otherwise);
float float_attribute(struct call *call, const char *name, float otherwise);
const char *string_attribute(struct call *call, const char *name, const char *otherwise);
eg_type type_attribute(struct call *call, const char *name, eg_type otherwise);
struct integers integers_attribute(struct call *call, const char *name);
struct floats floats_attribute(struct call *call, const char *name);
eg_expr tensor_attribute(struct call *call, const char *name); /* sets `float_type` too */

/* A string's place among the choices in the importer's row, or 0 if it is left out. For a list of
 * strings, the places of all. */
int choice_attribute(struct call *call, const char *name);
struct integers choices_attribute(struct call *call, const char *name);

/* A list that was an attribute in older opsets, and is this input now. */
struct integers integers_either(struct call *call, const char *name, size_t number);

/* Further outputs */

bool wants_output(const struct call *call, size_t number);
void set_output(struct call *call, size_t number, eg_expr y); /* unless it is not wanted */

/* Orders of axes. A value may lie in memory as eg_transpose(value, order), as images do between
 * convolutions. `input` still gives ONNX's view of it, but ops are faster on the value as it lies,
 * and only those fuse. */

eg_axes input_order(struct call *call, size_t number); /* 0, 1, 2 ... if it is plain */

/* The same, but with these axes together, in ONNX's order. The order in which a value lies may
 * depend on the size of its batch, so the bits of a sum over several axes must not follow it. */
eg_axes order_for_summing(struct call *call, size_t number, eg_axes axes);

/* eg_transpose(input, order), after broadcasting to that rank. */
eg_expr input_in_order(struct call *call, size_t number, eg_axes order);

/* The order in which the largest of the inputs lies, at the highest of their ranks. */
eg_axes common_order(struct call *call, size_t input_count);

/* The reverse of input_in_order: returns ONNX's view of `stored`. If the importer gives that as
 * its next output, later nodes can reach `stored`. */
eg_expr from_order(struct call *call, eg_expr stored, eg_axes order);

bool is_among(eg_axes axes, int axis);
int place_in_order(eg_axes order, int axis); /* where one of ONNX's axes is in the stored value */
bool is_same_order(eg_axes a, eg_axes b);
eg_axes inverse_order(eg_axes order);
eg_axes places_in_order(eg_axes order, eg_axes axes);
eg_axes plain_order(int rank);
eg_axes channels_last(int rank);    /* 0, 2, 3 ... 1 */
eg_axes last_two_swapped(int rank); /* for a rank of 2 or more */

/* Axes, shapes and scalars */

int checked_axis(struct call *call, int64_t axis, int rank);             /* from 0 to rank - 1 */
eg_axes checked_axes(struct call *call, struct integers axes, int rank); /* each at most once */
eg_shape checked_shape(struct call *call, struct integers sizes); /* a scalar's, after a failure */

/* The product of the sizes from axis `first` up to `end`. */
int64_t size_between(eg_shape shape, int first, int end);

/* As eg_reshape and eg_broadcast, but x keeps its batch, whatever that of `shape` is. */
eg_expr reshape_item(eg_expr x, eg_shape shape);
eg_expr broadcast_item(eg_expr x, eg_shape shape);

eg_expr slice_at(eg_expr x, int axis, int64_t position); /* removes the axis */

/* A vector that has each of x's `count` numbers `times` times in a row. */
eg_expr repeat_each(eg_expr x, int64_t count, int64_t times);
eg_expr with_rank(eg_expr x, int rank); /* adds leading axes of size 1, up to that rank */
bool stretches_to(eg_shape shape, eg_shape whole); /* whether it broadcasts, whatever the batches */

static inline int rank_of(eg_expr x)
{
    return eg_shape_of(x).rank;
}

static inline bool is_integer(eg_expr x)
{
    return eg_type_is_integer(eg_type_of(x));
}

static inline eg_expr as_numbers(eg_expr x)
{
    return is_integer(x) ? eg_cast(x, EG_FLOAT32) : x;
}

eg_expr scalar_like(eg_expr x, double value); /* of x's type, in x's graph */
eg_expr cast_like(eg_expr x, eg_expr like);   /* to an integer type, or to numbers */
eg_expr clamped(eg_expr x, double low, double high);

eg_random *call_random(struct call *call);

/* For rules */

/* Whether the input is the first output of a node of this op, or of any op if that is NULL. If so,
 * `source` becomes a call whose inputs and attributes are that node's. It may be `call` itself. */
bool producer(const struct call *call, size_t number, const char *op, struct call *source);

/* Whether two inputs are one value of the model. */
bool is_same_input(const struct call *a, size_t a_number, const struct call *b, size_t b_number);

#endif
