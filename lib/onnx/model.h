/* A loaded model: the file's messages, and the program that was compiled from them.
 *
 * In the program, functions are expanded, nodes are sorted, and every value of every subgraph has a
 * number of its own. Constant and Identity leave no nodes. */
#ifndef EG_ONNX_MODEL_H
#define EG_ONNX_MODEL_H

#include "base/error.h"
#include "base/quote.h"
#include "onnx/importer.h"
#include "onnx/parse.h"

#include <equigrad/onnx.h>

#include <stdatomic.h>

typedef uint32_t value_id;
#define NO_VALUE UINT32_MAX

struct id_list {
    value_id *items;
    size_t count;
};

struct attribute {
    const char *name;
    Onnx__AttributeProto *proto;
    struct body *body; /* of a graph */
    value_id tensor;
};

struct attributes {
    struct attribute *items;
    size_t count;
};

struct node {
    const struct importer *importer; /* NULL if we lack the op */
    const char *name;
    int opset;
    struct id_list inputs, outputs; /* NO_VALUE where one is left out */
    struct attributes attributes;

    struct body *owner;
    ARRAY(value_id) captures; /* the values of its own graph that its subgraphs read */
    uint32_t number;          /* in the order of execution */
    uint32_t sorted_inputs;   /* see sort.c */
    enum { UNSEEN, OPEN, SORTED } state;
};

/* The main graph, or a subgraph. */
struct body {
    const Onnx__GraphProto *proto;
    struct id_list inputs, outputs;
    ARRAY(struct node *) nodes;
};

/* A tensor of the file: an initializer, or an attribute. */
struct weight {
    Onnx__TensorProto *proto;
    bool is_initializer;

    /* How the model uses it; see analysis.c. */
    bool is_used, is_fixed, is_weight, is_in_angle;
    eg_axes order;     /* in which it is stored, or EG_NO_AXES */
    bool is_in_panels; /* see panels.h */

    /* One of these holds its elements. */
    eg_parameter *parameter;
    eg_tensor *tensor;
    bool is_on_host;

    void *unrounded; /* the block of a float64 tensor's own elements, for saving */
};

struct definition {
    const char *name;
    struct body *owner;
    struct node *producer; /* or NULL */
    struct weight *weight; /* or NULL; an input may have one too */
    value_id same_as;      /* itself, unless it is an Identity's */
    bool is_input;
    bool is_float64; /* of a node's output; see float64.h */

    /* See analysis.c. */
    bool depends_on_data, is_fixed;
    bool is_activation;    /* it depends on more of the data than integers, such as positions */
    bool is_in_angle;      /* it is no activation, and leads to a Sin or a Cos through none */
    uint32_t needed_until; /* the number of the last node that reads it */
};

struct eg_onnx {
    atomic_size_t users;
    eg_model *parameters; /* NULL for a model that is only inspected */
    eg_device *host;      /* where constants are folded */
    bool owns_host;

    Onnx__ModelProto *proto;
    struct body *main;
    void *names; /* a tsearch tree of the main graph's values; see scope.h */
    ARRAY(struct definition) values;
    ARRAY(struct weight *) weights;

    eg_onnx_summary summary;
    eg_onnx_port *inputs, *outputs;
    eg_file_note *notes;
    ARRAY(eg_onnx_op_count) op_counts;
    ARRAY(const char *) missing;

    /* What is freed with the model. */
    ARRAY(struct node *) nodes;
    ARRAY(struct body *) bodies;
    ARRAY(void *) messages;
    struct chunk *chunks;
    size_t program_bytes;
};

/* Zeroed memory that lasts as long as the model. `memory` points to a pointer. */
eg_status model_allocate(eg_onnx *onnx, size_t count, size_t item_size, void *memory);

/* Counts work that expanding functions could multiply, against the same limit as that memory. */
eg_status model_charge(eg_onnx *onnx, size_t bytes);

/* A copy of the text, that lasts as long as the model. */
eg_status model_copy_text(eg_onnx *onnx, const char *text, const char **copy);

eg_onnx *model_retain(eg_onnx *onnx);

/* Fails unless the model is there, and has its weights. */
eg_status model_check(const eg_onnx *onnx);

bool is_op(const struct node *node, const char *op); /* false for NULL */
const struct attribute *find_attribute(struct attributes attributes, const char *name);

/* For tdestroy, where the model's memory holds the entries. */
void keep_entry(void *entry);

/* Orders entries that start with a name. */
int compare_names(const void *a, const void *b);

#endif
